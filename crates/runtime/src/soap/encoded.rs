//! What SOAP encoding adds to a reply: references, and the places of an array's items.

use foldhash::{HashMap, HashSet};
use toolkiln_base::wire::soap::{QName, SOAP_ENCODING};
use toolkiln_document::xml::{Document, Element};

pub(super) const ENCODING_12: &str = "http://www.w3.org/2003/05/soap-encoding";
const RPC_12: &str = "http://www.w3.org/2003/05/soap-rpc";
/// How long an array may be that leaves places empty.
const MAX_SPARSE_ITEMS: usize = 100_000;

pub(super) struct References<'a> {
    /// The elements that something refers to, by their ids.
    targets: HashMap<&'a str, Element<'a>>,
    /// The reply itself says that it is encoded.
    pub(super) is_encoded: bool,
}

impl<'a> References<'a> {
    pub(super) fn new(document: &'a Document<'a>) -> Self {
        let wanted: HashSet<_> = document.root().descendants().filter_map(reference).collect();
        let targets = document
            .root()
            .descendants()
            .filter_map(|node| Some((id(node).filter(|id| wanted.contains(id))?, node)))
            .collect();
        let is_encoded =
            document.root().descendants().flat_map(|node| node.attributes()).any(|said| {
                let is_encoding =
                    |uri: &str| uri.contains(SOAP_ENCODING) || uri.contains(ENCODING_12);
                match said.local() {
                    "encodingStyle" => is_encoding(said.value()),
                    "root" | "ref" => is_encoding(said.namespace()),
                    _ => false,
                }
            });
        Self { targets, is_encoded }
    }

    pub(super) fn target(&self, id: &str) -> Option<Element<'a>> {
        self.targets.get(id).copied()
    }

    pub(super) fn is_target(&self, element: Element<'a>) -> bool {
        id(element).is_some_and(|id| self.targets.contains_key(id))
    }

    /// Whether it stands in the body only for others to refer to.
    pub(super) fn is_aside(&self, element: Element<'a>) -> bool {
        is_marked_aside(element)
            || (is_in_body(element)
                && self.is_target(element)
                && element.attribute(SOAP_ENCODING, "root").is_none())
    }
}

pub(super) fn is_marked_aside(element: Element<'_>) -> bool {
    match element.attribute(SOAP_ENCODING, "root") {
        Some(root) => matches!(root, "0" | "false"),
        None => element.local() == "multiRef" && is_in_body(element),
    }
}

/// Whether it only says which of its siblings is the return value, as in SOAP 1.2.
pub(super) fn is_result_label(element: Element<'_>) -> bool {
    element.is(RPC_12, "result")
}

pub(super) fn is_in_body(element: Element<'_>) -> bool {
    element.parent().and_then(Element::parent).is_some_and(|it| it.parent().is_none())
}

fn id(element: Element<'_>) -> Option<&str> {
    element.attribute(ENCODING_12, "id").or_else(|| element.attribute("", "id"))
}

/// The id that an element seems to refer to.
pub(super) fn reference(element: Element<'_>) -> Option<&str> {
    let newer = element.attribute(ENCODING_12, "ref").map(|id| id.trim_start_matches('#'));
    newer.or_else(|| element.attribute("", "href")?.strip_prefix('#'))
}

pub(super) fn is_array(element: Element<'_>, named_type: Option<&QName>) -> bool {
    let marks =
        [(SOAP_ENCODING, "arrayType"), (ENCODING_12, "arraySize"), (ENCODING_12, "itemType")];
    marks.into_iter().any(|(namespace, local)| element.attribute(namespace, local).is_some())
        || named_type.is_some_and(|name| name.local == "Array" && name.namespace == SOAP_ENCODING)
}

/// The type of those items of an array that name none, as it is written.
pub(super) fn item_type(array: Element<'_>) -> Option<&str> {
    let older = array.attribute(SOAP_ENCODING, "arrayType");
    older
        .and_then(|written| Some(written.rsplit_once('[')?.0))
        .or_else(|| array.attribute(ENCODING_12, "itemType"))
}

/// The numbers of `int[2,3]`, `[2,3]` or `2 3`.
fn numbers(written: &str) -> Vec<Option<usize>> {
    let list = written.rsplit('[').next().unwrap_or_default().trim().trim_end_matches(']');
    list.split([',', ' ']).filter(|part| !part.is_empty()).map(|part| part.parse().ok()).collect()
}

/// An array's size in each dimension, where it gives one.
pub(super) fn sizes(array: Element<'_>) -> Vec<Option<usize>> {
    let older = array.attribute(SOAP_ENCODING, "arrayType");
    numbers(older.or_else(|| array.attribute(ENCODING_12, "arraySize")).unwrap_or_default())
}

/// An array's items in one run, each where its `position` or the array's `offset` puts it.
pub(super) fn places(array: Element<'_>) -> Result<Vec<Option<Element<'_>>>, &'static str> {
    const MISPLACED: &str = "an array's positions are unreadable, repeated or too large";
    let sizes = sizes(array);
    let index = |written| {
        let at = numbers(written);
        let (first, inner) = at.split_first().filter(|_| at.len() == sizes.len().max(1))?;
        let index =
            inner.iter().zip(sizes.iter().skip(1)).try_fold((*first)?, |index, (at, size)| {
                index.checked_mul((*size)?)?.checked_add(at.filter(|_| at < size)?)
            });
        index.filter(|index| *index < MAX_SPARSE_ITEMS)
    };
    let mut next =
        array.attribute(SOAP_ENCODING, "offset").map_or(Some(0), index).ok_or(MISPLACED)?;
    let (mut places, mut is_sparse) = (Vec::new(), next > 0);
    for item in array.children() {
        if let Some(position) = item.attribute(SOAP_ENCODING, "position") {
            (next, is_sparse) = (index(position).ok_or(MISPLACED)?, true);
        }
        places.resize(places.len().max(next + 1), None);
        if places[next].replace(item).is_some() {
            return Err(MISPLACED);
        }
        next += 1;
    }
    if is_sparse {
        let whole =
            sizes.iter().fold(1, |whole: usize, size| whole.saturating_mul(size.unwrap_or(0)));
        if whole > MAX_SPARSE_ITEMS {
            return Err(MISPLACED);
        }
        places.resize(places.len().max(whole), None);
    }
    Ok(places)
}
