//! The rules that give an operation an effect, and the verbs that they know.

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_ir::Confidence;

/// Below this, an effect is reported as a guess.
const SURE: u8 = 75;

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Rule {
    #[serde(rename = "rule")]
    pub id: &'static str,
    /// How far the rule is to be trusted, in percent. It is a judgement, and not a measurement.
    pub confidence: Confidence,
}

impl Rule {
    const fn new<const N: u8>(id: &'static str) -> Self {
        Self { id, confidence: Confidence::percent::<N>() }
    }

    pub fn is_guess(self) -> bool {
        self.confidence.get() < SURE
    }
}

pub(super) const ITEM: Rule = Rule::new::<90>("path.item");
pub(super) const COLLECTION: Rule = Rule::new::<85>("path.collection");
pub(super) const SINGLE: Rule = Rule::new::<75>("path.single");
pub(super) const NAME: Rule = Rule::new::<70>("name.verb");
pub(super) const PATH_VERB: Rule = Rule::new::<65>("path.verb");
pub(super) const KEY_ARGUMENT: Rule = Rule::new::<60>("path.key_argument");
pub(super) const SETS_STATE: Rule = Rule::new::<55>("action.sets_state");
pub(super) const SAVES: Rule = Rule::new::<50>("save.without_key");
pub(super) const UNREAD: Rule = Rule::new::<50>("path.unread");
pub(super) const SETS_FIELDS: Rule = Rule::new::<40>("action.sets_fields");

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Get,
    List,
    Create,
    /// Changes the fields that are sent.
    Merge,
    /// The same, and makes a record that is not there.
    Save,
    /// Also resets the fields that are not sent.
    Replace,
    Delete,
    /// Any other word, such as `cancel`.
    Act(String),
}

const VERBS: &[(Verb, &[&str])] = &[
    (Verb::Get, &["describe", "fetch", "get", "lookup", "retrieve", "show"]),
    (Verb::List, &["find", "list", "search"]),
    (Verb::Create, &["add", "create", "insert", "register"]),
    (Verb::Merge, &["edit", "modify", "patch", "rename", "update"]),
    (Verb::Save, &["put", "save", "set", "upsert"]),
    (Verb::Delete, &["delete", "destroy", "erase", "remove"]),
];

impl Verb {
    pub(super) fn of(word: &str) -> Option<Self> {
        VERBS.iter().find(|(_, words)| words.contains(&word)).map(|(verb, _)| verb.clone())
    }

    pub(super) fn reads(&self) -> bool {
        matches!(self, Self::Get | Self::List)
    }
}
