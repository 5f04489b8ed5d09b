//! The components of a WSDL and all that it imports, by name.

mod load;

use foldhash::HashMap;
use toolkiln_base::wire::soap::XSD;

use super::WSDL;
pub(super) use super::element::{Element, Identity, Name};
use super::element::{File, root_of};
use crate::access::Unresolved;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Message,
    PortType,
    Binding,
    Service,
    Element,
    Type,
    Attribute,
    Group,
    AttributeGroup,
}

/// A component's kind, namespace and local name.
type Key<'a> = (Kind, &'a str, &'a str);

pub(super) struct Files<'a> {
    pub(super) root: Element<'a>,
    loaded: Vec<&'a File<'a>>,
    /// The artifact's name for each source, whether or not it could be parsed.
    paths: Vec<String>,
    by_name: HashMap<Key<'a>, Element<'a>>,
    in_order: Vec<(Kind, Element<'a>)>,
    /// Why the components of a namespace may be missing.
    failed_imports: HashMap<&'a str, (&'a str, Unresolved)>,
    /// What each redefinition means where it names itself.
    originals: HashMap<Identity<'a>, Element<'a>>,
    /// Imports that name only a namespace.
    unlocated: Vec<(Element<'a>, &'a str)>,
}

/// What a component is found by; none if `element` is no component.
fn key_of(element: Element<'_>) -> Option<Key<'_>> {
    let kind = match (element.namespace(), element.local()) {
        (WSDL, "message") => Kind::Message,
        (WSDL, "portType") => Kind::PortType,
        (WSDL, "binding") => Kind::Binding,
        (WSDL, "service") => Kind::Service,
        (XSD, "element") => Kind::Element,
        (XSD, "complexType" | "simpleType") => Kind::Type,
        (XSD, "attribute") => Kind::Attribute,
        (XSD, "group") => Kind::Group,
        (XSD, "attributeGroup") => Kind::AttributeGroup,
        _ => return None,
    };
    Some((kind, element.target, element.attribute("name")?))
}

/// Where a redefinition builds on its original: a type's derivation, or a group's reference to itself.
fn own_uses(new: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    let steps = new.children().flat_map(|child| child.children().chain([child]));
    let bases = steps.filter_map(|step| Some((step, step.attribute("base")?)));
    let groups = new.descendants().filter(move |site| site.local() == new.local());
    let uses = bases.chain(groups.filter_map(|site| Some((site, site.attribute("ref")?))));
    uses.filter_map(move |(site, written)| {
        let name = site.expand(written)?;
        let is_ours = name.namespace == new.target || !written.contains(':');
        (is_ours && new.attribute("name") == Some(name.local)).then_some(site)
    })
}

impl<'a> Files<'a> {
    fn declare(&mut self, element: Element<'a>) {
        if let Some(key) = key_of(element).filter(|key| !self.by_name.contains_key(key)) {
            self.in_order.push((key.0, element));
            self.by_name.insert(key, element);
        }
    }

    /// Puts each component in `changes` in the place of its namesake, for everyone who names it.
    /// Without that namesake it stays unknown, since its file was not read.
    fn redefine(&mut self, changes: Element<'a>) {
        for (key, new) in changes.children().filter_map(|new| Some((key_of(new)?, new))) {
            let Some(known) = self.by_name.get_mut(&key) else { continue };
            let original = std::mem::replace(known, new);
            let uses = own_uses(new).filter(|_| changes.local() == "redefine");
            self.originals.extend(uses.map(|site| (site.identity(), original)));
        }
        for (_, found) in &mut self.in_order {
            *found =
                key_of(*found).and_then(|key| self.by_name.get(&key).copied()).unwrap_or(*found);
        }
    }

    pub(super) fn paths(&self) -> Vec<String> {
        self.paths.clone()
    }

    pub(super) fn node_count(&self) -> usize {
        self.loaded.iter().map(|file| file.node_count()).sum()
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Element<'a>> {
        self.loaded.iter().map(|file| root_of(file, ""))
    }

    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = Element<'a>> {
        self.in_order.iter().filter(move |(found, _)| *found == kind).map(|(_, element)| *element)
    }

    /// The component that `written` names at `from`, without consuming it.
    pub(super) fn peek(&self, kind: Kind, from: Element<'a>, written: &str) -> Option<Element<'a>> {
        self.peek_expanded(kind, from, written, from.expand(written))
    }

    /// The same, for a caller who has expanded `written` already.
    pub(super) fn peek_expanded(
        &self,
        kind: Kind,
        from: Element<'a>,
        written: &str,
        name: Option<Name<'_>>,
    ) -> Option<Element<'a>> {
        if !self.originals.is_empty()
            && let Some(original) = self.originals.get(&from.identity())
        {
            return Some(*original);
        }
        let Name { namespace, local } = name?;
        // An included schema, or a careless one, leaves its own namespace off.
        let own = || {
            (local.len() == written.len())
                .then(|| self.by_name.get(&(kind, from.target, written)))?
        };
        self.by_name.get(&(kind, namespace, local)).or_else(own).copied()
    }

    /// An error has the target to name, and why it is not there.
    pub(super) fn find(
        &self,
        kind: Kind,
        from: Element<'a>,
        written: &str,
    ) -> Result<Element<'a>, (String, Unresolved)> {
        self.peek(kind, from, written).inspect(|found| found.consume()).ok_or_else(|| {
            let namespace = from.expand(written).map(|name| name.namespace);
            let failed = namespace.and_then(|namespace| self.failed_imports.get(namespace));
            match failed
                .or_else(|| self.failed_imports.get(from.target).filter(|_| !written.contains(':')))
            {
                Some((location, why)) => (
                    (*location).to_owned(),
                    Unresolved {
                        cause: format!("{}, and `{written}` may be in it", why.cause),
                        ..why.clone()
                    },
                ),
                None if namespace.is_none() => {
                    (written.to_owned(), Unresolved::dangling("has a prefix that is not declared"))
                }
                None => (written.to_owned(), Unresolved::dangling("does not exist")),
            }
        })
    }
}
