//! The attributes and the children of a complex type.

use std::cell::LazyCell;

use serde_json::Value;
use toolkiln_base::wire::soap::{Complex, Layout, Particle, TEXT_KEY, XSD, XSI};
use toolkiln_document::xml::{self, Dtd};
use toolkiln_schema::Keyword;

use super::tags::Open;
use super::{Fields, Writer};
use crate::soap::{groups, mixed};

impl Writer<'_> {
    pub(super) fn complex(
        &mut self,
        open: Open,
        complex: &Complex,
        fields: &Fields<'_>,
    ) -> Result<(), String> {
        for attribute in &complex.attributes {
            match (fields.values.get(attribute.key.as_str()), &attribute.fixed) {
                (Some((value, schemas, path)), _) => self
                    .simple(value, schemas)
                    .and_then(|text| self.attribute(&attribute.name, &text))
                    .map_err(|problem| format!("`{path}` {problem}"))?,
                (None, _) if attribute.optional => {}
                (None, fixed) => self.attribute(
                    &attribute.name,
                    fixed.as_ref().ok_or_else(|| fields.missing(&attribute.key))?,
                )?,
            }
        }
        match fields.values.get(TEXT_KEY).filter(|_| complex.has_text) {
            Some((Value::Array(pieces), _, path)) if !complex.content.is_empty() => {
                self.out.push('>');
                let start = self.out.len();
                self.children(complex, fields)?;
                let elements = self.out.split_off(start);
                self.out += &mixed::write(pieces, &elements)
                    .map_err(|problem| format!("`{path}` {problem}"))?;
            }
            Some((value, schemas, path)) => {
                let at_path = |problem| format!("`{path}` {problem}");
                if value.is_object() && self.lacks_media_type(complex, fields, schemas) {
                    self.media_type(value).map_err(at_path)?;
                }
                self.simple_content(value, schemas).map_err(at_path)?;
                self.children(complex, fields)?;
            }
            None => {
                self.out.push('>');
                self.children(complex, fields)?;
            }
        }
        self.end(open);
        Ok(())
    }

    pub(super) fn children(
        &mut self,
        complex: &Complex,
        fields: &Fields<'_>,
    ) -> Result<(), String> {
        let graph = self.graph;
        let member = |key: &str| {
            let found = fields.members.iter().find(|(known, _)| *known == key);
            found.map(|(_, schemas)| schemas.to_vec()).unwrap_or_default()
        };
        let names = LazyCell::new(|| groups::declared(graph, complex, &member));
        let is_declared = |name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        complex
            .content
            .iter()
            .try_for_each(|particle| self.particle(particle, &is_declared, fields))
    }

    fn particle(
        &mut self,
        particle: &Particle,
        is_declared: &dyn Fn(&str) -> bool,
        fields: &Fields<'_>,
    ) -> Result<(), String> {
        if let Particle::Element(member) = particle {
            return self.member(member, fields);
        }
        let given = fields.given(particle);
        if given.is_empty() && particle.may_be_empty() {
            return Ok(());
        }
        let field = || {
            particle
                .key()
                .and_then(|key| fields.values.get(key))
                .ok_or_else(|| fields.missing(particle.key().unwrap_or_default()))
        };
        let here = || {
            if fields.path.is_empty() {
                "the call".to_owned()
            } else {
                format!("`{}`", fields.path)
            }
        };
        match particle {
            Particle::Any { .. } => {
                let (xml, _, path) = field()?;
                self.fragment(xml, is_declared).map_err(|problem| format!("`{path}` {problem}"))
            }
            Particle::Rounds { .. } => {
                let (rounds, schemas, path) = field()?;
                let schemas = self.graph.certain(schemas).each(Keyword::Items);
                let Some(Layout::Complex(round)) = self.graph.certain(&schemas).layout() else {
                    return Ok(());
                };
                (0..).zip(rounds.as_array().into_iter().flatten()).try_for_each(|(at, value)| {
                    let fields = self.fields(value, &schemas, &format!("{path}[{at}]"))?;
                    round
                        .content
                        .iter()
                        .try_for_each(|part| self.particle(part, is_declared, &fields))
                })
            }
            Particle::Choice { .. } if given.is_empty() => {
                Err(format!("{} needs one of {}", here(), particle.branches()))
            }
            Particle::Choice { parts, .. } => {
                let covering =
                    parts.iter().filter(|part| given.iter().all(|key| part.keys().contains(key)));
                let lacking = |part: &&Particle| {
                    part.least_keys().iter().filter(|key| !given.contains(key)).count()
                };
                match covering.min_by_key(lacking) {
                    Some(part) => self.particle(part, is_declared, fields),
                    None => Err(format!("{} may have only one of {}", here(), particle.branches())),
                }
            }
            _ => particle
                .parts()
                .iter()
                .try_for_each(|part| self.particle(part, is_declared, fields)),
        }
    }

    /// XML for a wildcard. It cannot close an element of ours, or pose as one that is declared beside it.
    pub(super) fn fragment(
        &mut self,
        value: &Value,
        is_declared: &dyn Fn(&str) -> bool,
    ) -> Result<(), String> {
        let fragment = value.as_str().ok_or("must be XML, as text")?;
        let wrapped = format!("<any xmlns:xsi=\"{XSI}\" xmlns:xsd=\"{XSD}\">{fragment}</any>");
        let document = xml::parse(&wrapped, Dtd::Refused).map_err(|refusal| {
            format!("must be well-formed XML that declares its own prefixes ({})", refusal.message)
        })?;
        let root = document.root();
        if root.children().next().is_none() || root.texts().any(|it| !it.trim_ascii().is_empty()) {
            return Err("must be one or more XML elements, with no text around them".to_owned());
        }
        if let Some(twin) = root.children().find(|child| is_declared(child.local())) {
            return Err(format!("cannot hold `{}`, which is a field of its own", twin.local()));
        }
        self.out.push_str(fragment);
        Ok(())
    }
}
