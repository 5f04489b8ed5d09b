//! The members of the object that is being written.

use foldhash::HashMap;
use serde_json::Value;
use toolkiln_base::wire::soap::Particle;
use toolkiln_schema::{Ids, SchemaId};

use super::Writer;

/// The members of one object, each with its schemas and with its path for messages.
#[derive(Default)]
pub(in crate::soap) struct Fields<'v> {
    pub(in crate::soap) path: String,
    /// Every member that its type has, given or not.
    pub(in crate::soap) members: Vec<(&'v str, Ids)>,
    pub(in crate::soap) values: HashMap<&'v str, (&'v Value, Vec<SchemaId>, String)>,
}

impl Fields<'_> {
    pub(super) fn missing(&self, key: &str) -> String {
        format!(
            "`{}{}{key}` is required here",
            self.path,
            if self.path.is_empty() { "" } else { "." }
        )
    }

    pub(super) fn given<'p>(&self, particle: &'p Particle) -> Vec<&'p str> {
        let is_given = |leaf: &&Particle| {
            // An empty `xs:list` or SOAP array is still one element, where no repeats are none.
            let is_one = matches!(leaf, Particle::Element(member) if !member.repeats);
            leaf.key().and_then(|key| self.values.get(key)).is_some_and(|(value, ..)| {
                is_one || value.as_array().is_none_or(|items| !items.is_empty())
            })
        };
        particle.leaves().into_iter().filter(is_given).filter_map(Particle::key).collect()
    }
}

impl<'a> Writer<'a> {
    pub(super) fn fields<'v>(
        &self,
        value: &'v Value,
        schemas: &[SchemaId],
        path: &str,
    ) -> Result<Fields<'v>, String>
    where
        'a: 'v,
    {
        let view = self.graph.certain(schemas);
        let members = value.as_object().ok_or_else(|| format!("`{path}` must be an object"))?;
        let field = |(key, member): (&'v String, &'v Value)| match view.member(key) {
            schemas if schemas.iter().all(|id| *id == SchemaId::NOTHING) => {
                Err(format!("`{path}.{key}` is not a field"))
            }
            schemas => Ok((key.as_str(), (member, schemas, format!("{path}.{key}")))),
        };
        Ok(Fields {
            path: path.to_owned(),
            members: view.properties(),
            values: members.iter().map(field).collect::<Result<_, _>>()?,
        })
    }
}
