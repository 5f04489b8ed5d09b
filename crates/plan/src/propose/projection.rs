//! The few fields by which a model tells the records of a long list apart.

use toolkiln_base::Risk;
use toolkiln_ir::Api;
use toolkiln_overlay::Change;

use super::records::{self, Field};
use super::{Proposal, Rule, Subject};

const WIDE_LIST: Rule = Rule::new::<60>("projection.main_fields");
const LEAST_FIELDS: usize = 14;
/// Fields that may be about something else are kept only to make up this many.
const ENOUGH: usize = 6;
const MAX_KEPT: usize = 10;

/// By the last word of a field's name: what identifies a record, what labels it, and how it stands.
const IDENTITIES: &[&str] = &["id", "key", "number", "sha", "slug", "uid", "uuid"];
const LABELS: &[&str] =
    &["email", "login", "name", "path", "subject", "summary", "title", "username"];
const STANDING: &[&str] = &[
    "active",
    "amount",
    "body",
    "content",
    "message",
    "text",
    "conclusion",
    "created",
    "currency",
    "description",
    "enabled",
    "kind",
    "state",
    "status",
    "total",
    "type",
    "updated",
];

const CLASSES: [&[&str]; 3] = [IDENTITIES, LABELS, STANDING];

pub(super) fn propose(api: &Api, subject: &Subject<'_>) -> Option<Proposal> {
    let records = records::of(api, subject.operation).filter(|_| subject.risk == Risk::Read)?;
    let all = records.fields.len();
    let mut kept: Vec<_> =
        records.fields.iter().filter_map(|it| Some((rank(it)?, it.name))).collect();
    kept.sort_by_key(|(rank, _)| *rank);
    let own = kept.iter().filter(|(rank, _)| *rank < CLASSES.len()).count();
    kept.truncate(own.clamp(ENOUGH, MAX_KEPT));
    if all < LEAST_FIELDS || kept.len() < 3 || kept[0].0 > 1 {
        return None;
    }
    let reason = format!("each record has {all} fields, and these {} tell them apart", kept.len());
    let change = Change::Projection {
        operation: subject.key(),
        member: records.member.map(str::to_owned),
        fields: kept.into_iter().map(|(_, name)| name.to_owned()).collect(),
    };
    Some(WIDE_LIST.proposes(subject.tool.stable_name(), change, reason))
}

/// Lower is more telling. `name` is about the record itself, where `owner_name` may not be.
fn rank(field: &Field<'_>) -> Option<usize> {
    let words: Vec<_> = field.words.iter().map(String::as_str).collect();
    let (word, is_own) = match words[..] {
        _ if !field.is_plain() => return None,
        [word] | ["display" | "full" | "is", word] | [word, "at" | "on" | "time"] => (word, true),
        [_, word] => (word, false),
        _ => return None,
    };
    let class = CLASSES.iter().position(|words| words.contains(&word))?;
    Some(if is_own { class } else { class + CLASSES.len() })
}
