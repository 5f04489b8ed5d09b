//! The list of records that a read answers with.

use toolkiln_base::{secret, words};
use toolkiln_ir::{Api, Operation};
use toolkiln_schema::{Keyword, SchemaId, Types};

/// An object with more members than this is a record itself, and no mere wrapper.
const MAX_WRAPPER_MEMBERS: usize = 10;

pub(super) struct Records<'a> {
    /// The member that holds the list. None when the reply is the list.
    pub(super) member: Option<&'a str>,

    pub(super) fields: Vec<Field<'a>>,
}

pub(super) struct Field<'a> {
    pub(super) name: &'a str,
    pub(super) words: Vec<String>,
    pub(super) types: Types,
}

impl Field<'_> {
    /// A scalar that redaction leaves alone.
    pub(super) fn is_plain(&self) -> bool {
        self.types & (Types::ARRAY | Types::OBJECT) == Types::NONE
            && !secret::is_secret_name(self.name)
    }
}

pub(super) fn of<'a>(api: &'a Api, operation: &Operation) -> Option<Records<'a>> {
    let graph = &api.schemas;
    let reply = operation.replies.iter().find(|reply| reply.is_success())?;
    let fields = |ids: &[SchemaId]| {
        let items = graph.certain(ids).each(Keyword::Items);
        let fields = graph.possible(&items).properties().into_iter().map(|(name, ids)| Field {
            name,
            words: words::lower(name),
            types: graph.either_type(&ids),
        });
        Some(fields.collect::<Vec<_>>()).filter(|fields| !fields.is_empty())
    };
    if let Some(fields) = fields(&[reply.schema?]) {
        return Some(Records { member: None, fields });
    }
    let members = graph.certain(&[reply.schema?]).properties();
    if members.len() > MAX_WRAPPER_MEMBERS || members.iter().any(|(name, _)| *name == "id") {
        return None;
    }
    let is_aside = |name: &str| {
        ["errors", "included", "links", "messages", "warnings"].contains(&&*words::folded(name))
    };
    let mut lists = members
        .iter()
        .filter(|(name, _)| !is_aside(name))
        .filter_map(|(name, ids)| Some((*name, fields(ids)?)));
    let (member, fields) = lists.next().filter(|_| lists.next().is_none())?;
    Some(Records { member: Some(member), fields })
}
