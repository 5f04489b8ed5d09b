//! Plain English about what tasks do. Nothing here belongs to one API.

use std::sync::LazyLock;

use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Read,
    Create,
    Change,
    Remove,
}

const VERBS: &[(Effect, &str)] = &[
    (
        Effect::Read,
        "get list show find fetch retrieve read view display describe search look lookup see check browse query count inspect obtain return tell give what which who how",
    ),
    (
        Effect::Create,
        "create add make new register insert post open start upload submit generate attach",
    ),
    (Effect::Change, "update change edit modify set rename replace patch adjust alter configure"),
    (Effect::Change, STATE_VERBS),
    (
        Effect::Remove,
        "delete remove erase destroy drop clear purge discard revoke detach unregister deregister",
    ),
];

/// Where an API has no tool of such a name, the task is done by setting a field.
pub(super) const STATE_VERBS: &str =
    "archive close complete mark reassign reopen reschedule resolve unarchive";
pub(super) const SETTING_VERBS: &str = "update edit modify patch";

/// The words of a row may stand for each other, at a discount.
pub(super) const SYNONYMS: &[&str] = &[
    "get retrieve fetch show view display describe read return obtain",
    "list enumerate show display browse all",
    "search find lookup query",
    "create add make new insert register generate",
    "update change edit modify set patch rename adjust",
    "delete remove erase destroy clear discard",
    "start begin launch run trigger",
    "stop halt cancel abort end terminate",
    "enable activate",
    "disable deactivate",
    "attach associate link assign",
    "detach disassociate unlink unassign",
    "send post submit publish",
    "check verify validate test",
    "copy duplicate clone",
    "info information detail metadata",
    "me my mine current authenticated own",
    "user person people member",
    "image picture photo",
    "folder directory",
    "repo repository",
    "org organization",
    "app application",
    "config configuration setting preference",
    "id identifier",
    "stats statistics metrics",
];

pub(super) fn effect(word: &str) -> Option<Effect> {
    static EFFECTS: LazyLock<HashMap<&str, Effect>> = LazyLock::new(|| {
        let rows = VERBS.iter().map(|(effect, verbs)| verbs.split(' ').map(|verb| (verb, *effect)));
        rows.flatten().collect()
    });
    let forms = [Some(word), word.strip_suffix('s'), word.strip_suffix("es")];
    forms.into_iter().flatten().find_map(|verb| EFFECTS.get(verb).copied())
}
