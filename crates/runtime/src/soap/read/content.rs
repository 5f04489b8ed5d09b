//! Elements that hold others: complex types and SOAP-encoded arrays.

use foldhash::HashSet;
use serde_json::Value;
use toolkiln_base::wire::soap::{Complex, Particle, ROUNDS_KEY, TEXT_KEY};
use toolkiln_schema::{Keyword, View};

use super::node::{is_blank, resolved};
use super::{Element, Object, Reader, Way, bare_attachment};
use crate::soap::mtom::XOP;
use crate::soap::{encoded, mixed};

/// Whether a name comes back after another.
fn alternate(elements: &[Element<'_>]) -> bool {
    let mut seen = HashSet::default();
    let mut runs = elements.chunk_by(|a, b| a.local() == b.local());
    runs.any(|run| !seen.insert(run.first().map(|first| first.local())))
}

impl<'a> Reader<'a> {
    pub(super) fn complex(
        &self,
        element: Element<'a>,
        complex: &Complex,
        view: &View<'_>,
        mut object: Object,
        way: &Way<'_>,
    ) -> Result<String, &'static str> {
        self.attributes(element, complex, view, &mut object);
        let has_elements = element.children().any(|child| !child.is(XOP, "Include"));
        if !has_elements {
            if (complex.has_text && complex.content.is_empty()) || !is_blank(element) {
                let schema = self.graph.certain(&view.member(TEXT_KEY));
                let text = self.content(element, &schema, bare_attachment(element, view))?;
                object.push(TEXT_KEY, text, false);
            }
            return Ok(object.json());
        }
        // Encoded values that others refer to stand beside the result, and are not part of it.
        let is_aside = |child| {
            encoded::is_marked_aside(child)
                || encoded::is_result_label(child)
                || (self.references.is_encoded && self.references.is_aside(child))
        };
        let elements: Vec<_> = element.children().filter(|child| !is_aside(*child)).collect();
        let text = mixed::read(element, &elements, complex.has_text);
        let is_in_pieces = text.as_ref().is_some_and(Value::is_array);
        if let Some(text) = text {
            object.push(TEXT_KEY, text.to_string(), false);
        }
        let mut leaves = complex.content.iter().flat_map(Particle::leaves);
        if is_in_pieces
            && leaves.all(|leaf| matches!(leaf, Particle::Any { .. }))
            && alternate(&elements)
        {
            // The pieces go by the order of the elements, which one list for each name would lose.
            for child in elements {
                let mut round = Object::default();
                round.push(child.local(), self.within(child, &[], Some(&way.deeper()))?, false);
                object.push(ROUNDS_KEY, round.json(), true);
            }
        } else {
            self.elements(&elements, complex, view, &mut object, way)?;
        }
        Ok(object.json())
    }

    /// A SOAP-encoded array, whose items come in one run whatever its dimensions.
    pub(super) fn array(
        &self,
        element: Element<'a>,
        schema: &View<'_>,
        dimensions: usize,
        way: &Way<'_>,
    ) -> Result<String, &'static str> {
        let schemas = (0..dimensions)
            .fold(schema.ids().to_vec(), |ids, _| self.graph.certain(&ids).each(Keyword::Items));
        let item_type = encoded::item_type(element).map(|written| resolved(element, written));
        let way = Way { item_type: item_type.as_ref(), ..*way };
        let read = |place| match place {
            Some(item) => self.within(item, &schemas, Some(&way)),
            None => self.spend("null,".len()).map(|()| "null".to_owned()),
        };
        let mut items =
            encoded::places(element)?.into_iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let inner = encoded::sizes(element).into_iter().rev().take(dimensions.saturating_sub(1));
        for size in inner.flatten().filter(|size| *size > 0) {
            items = items.chunks(size).map(|row| format!("[{}]", row.join(","))).collect();
        }
        Ok(format!("[{}]", items.join(",")))
    }
}
