//! Tags, attributes and the prefixes that they need.

use quick_xml::escape::escape;
use toolkiln_base::wire::soap::{QName, SOAP_ENCODING, SoapVersion, XML, XSD, XSI};

use super::Writer;
use crate::http::xml_text::escaped;
use crate::soap::encoded::ENCODING_12;

/// An element whose start tag is still open for attributes.
pub(super) struct Open {
    name: String,
    outer_scope: usize,
}

impl Writer<'_> {
    pub(super) fn start(&mut self, name: &QName) -> Open {
        let outer_scope = self.scope.len();
        let (name, declaration) = self.prefixed(name);
        self.out.extend(["<", &name, &declaration]);
        // SOAP 1.2 allows the style only from here inward, and its servers know only its own encoding.
        if self.is_encoded && self.depth == 0 {
            let style = match self.soap.version {
                SoapVersion::V11 => SOAP_ENCODING,
                SoapVersion::V12 => ENCODING_12,
            };
            self.out.extend([" soap:encodingStyle=\"", style, "\""]);
        }
        self.depth += 1;
        Open { name, outer_scope }
    }

    pub(super) fn end(&mut self, open: Open) {
        self.out.extend(["</", &open.name, ">"]);
        self.scope.truncate(open.outer_scope);
        self.depth -= 1;
    }

    pub(super) fn text(&mut self, open: Open, text: &str) -> Result<(), String> {
        self.out.extend([">", &escaped(text, false)?]);
        self.end(open);
        Ok(())
    }

    /// The name with its prefix, and the declaration that the open tag needs for it.
    fn prefixed(&mut self, name: &QName) -> (String, String) {
        let fixed = match name.namespace.as_str() {
            "" => return (name.local.clone(), String::new()),
            XML => Some("xml"),
            XSI => Some("xsi"),
            XSD => Some("xsd"),
            _ => None,
        };
        if let Some(prefix) = fixed {
            return (format!("{prefix}:{}", name.local), String::new());
        }
        let known = self.scope.iter().position(|namespace| *namespace == name.namespace);
        let index = known.unwrap_or(self.scope.len());
        self.scope.extend(known.is_none().then(|| name.namespace.clone()));
        let declaration =
            known.is_none().then(|| format!(" xmlns:n{index}=\"{}\"", escape(&name.namespace)));
        (format!("n{index}:{}", name.local), declaration.unwrap_or_default())
    }

    /// A name to use inside a value, declared on the open tag.
    pub(super) fn mention(&mut self, name: &QName) -> String {
        let (name, declaration) = self.prefixed(name);
        self.out.push_str(&declaration);
        name
    }

    pub(super) fn attribute(&mut self, name: &QName, text: &str) -> Result<(), String> {
        if name.namespace.is_empty() && name.local == "xmlns" {
            return Err("cannot be sent, since XML keeps the name `xmlns` for itself".to_owned());
        }
        let name = self.mention(name);
        self.out.extend([" ", &name, "=\"", &escaped(text, true)?, "\""]);
        Ok(())
    }

    pub(super) fn name_type(&mut self, name: Option<&QName>) -> Result<(), String> {
        let Some(name) = name.map(|name| self.mention(name)) else { return Ok(()) };
        self.attribute(&QName::new(XSI, "type"), &name)
    }
}
