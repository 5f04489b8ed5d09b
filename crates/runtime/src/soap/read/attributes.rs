//! Tells the attributes that are data from those of SOAP and XML Schema, and reads them.

use std::cell::LazyCell;

use foldhash::HashSet;
use toolkiln_base::wire::soap::{Complex, Layout, NIL_KEY, QName, SOAP_ENCODING, TEXT_KEY};
use toolkiln_document::xml::Attribute;
use toolkiln_schema::{Keyword, View};

use super::node::{INSTANCE, is_media_type};
use super::{Element, Object, Reader, bare_attachment, declares, is_typed};
use crate::soap::encoded;

impl<'a> Reader<'a> {
    /// The attributes that are data, and not part of SOAP's or XML Schema's machinery.
    pub(super) fn data_attributes(
        &self,
        element: Element<'a>,
        view: &View<'_>,
    ) -> impl Iterator<Item = Attribute<'a>> + use<'a> {
        let references = &self.references;
        let is_scalar = matches!(view.layout(), Some(Layout::Scalar(_) | Layout::List));
        let is_label = references.is_aside(element)
            || element.attribute(SOAP_ENCODING, "root").is_some()
            || (references.is_target(element) && (references.is_encoded || is_scalar));
        let hides_id = encoded::is_marked_aside(element) || (is_label && !declares(view, "id"));
        let hides_href = bare_attachment(element, view).is_some() && is_scalar;
        element.attributes().filter(move |attribute| {
            match (attribute.namespace(), attribute.local()) {
                ("", "id") => !hides_id,
                ("", "href") => !hides_href,
                (uri, _) => {
                    !INSTANCE.contains(&uri)
                        && !uri.contains("/soap/en")
                        && !uri.contains("/soap-en")
                }
            }
        })
    }

    pub(super) fn attributes(
        &self,
        element: Element<'a>,
        complex: &Complex,
        view: &View<'_>,
        object: &mut Object,
    ) {
        let names =
            LazyCell::new(|| element.children().map(|child| child.local()).collect::<HashSet<_>>());
        let is_exact = |at: Attribute<'_>, name: &QName| {
            at.local() == name.local && at.namespace() == name.namespace
        };
        for attribute in self.data_attributes(element, view) {
            // Services get namespaces wrong, but a namesake never displaces the declared attribute.
            let mut namesakes =
                complex.attributes.iter().filter(|known| known.name.local == attribute.local());
            let known =
                namesakes.clone().find(|known| is_exact(attribute, &known.name)).or_else(|| {
                    namesakes
                        .find(|known| !element.attributes().any(|at| is_exact(at, &known.name)))
                });
            // Binary text has its media type in it.
            let is_binary = || self.graph.certain(&view.member(TEXT_KEY)).has(Keyword::File);
            if known.is_none() && is_media_type(attribute) && is_binary() {
                continue;
            }
            let name = attribute.local();
            let is_taken = || {
                object.has(name)
                    || names.contains(name)
                    || is_typed(&self.graph.certain(&view.member(name)))
            };
            let (key, schemas) = match known {
                Some(known) => (known.key.clone(), view.member(&known.key)),
                None if is_taken() => (format!("@{name}"), Vec::new()),
                None => (name.to_owned(), Vec::new()),
            };
            let value = self.simple(element, attribute.value(), &self.graph.certain(&schemas));
            object.push(&key, value, false);
        }
    }

    /// A nil element is `null`, unless it has attributes to keep.
    pub(super) fn nil(&self, element: Element<'a>, view: &View<'_>, mut object: Object) -> String {
        if self.data_attributes(element, view).next().is_none() {
            return "null".to_owned();
        }
        object.push(NIL_KEY, true.to_string(), false);
        match view.layout() {
            Some(Layout::Complex(complex)) => self.attributes(element, complex, view, &mut object),
            _ => self.attributes(element, &Complex::default(), view, &mut object),
        }
        object.json()
    }
}
