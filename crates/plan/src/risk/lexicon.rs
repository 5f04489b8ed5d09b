//! The words that risk rules are about. Each row is a rule, and its id is what reports cite.

use std::sync::LazyLock;

use foldhash::HashMap;
use toolkiln_base::Risk;

/// What a verb says that an operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    /// Usually reads, but too often changes something to be proposed as a read.
    Examines,
    Exports,
    Changes(Risk),
}

#[derive(Debug)]
pub(super) struct VerbRule {
    pub(super) id: &'static str,
    pub(super) effect: Effect,
    /// Completes "`verb` …".
    pub(super) says: &'static str,
    /// Words that are nearly always verbs.
    pub(super) verbs: &'static str,
    /// Words that are as often nouns. They count only where nothing says that the operation reads.
    pub(super) nounlike: &'static str,
}

pub(super) const VERB_RULES: &[VerbRule] = &[
    VerbRule {
        id: "verb.reads",
        effect: Effect::Reads,
        says: "reads",
        verbs: "autocomplete browse calculate compare compute count describe discover enumerate \
            estimate exists fetch find get inspect list lookup obtain preview query retrieve return \
            search show simulate suggest summarize",
        nounlike: "analyze classify detect display download explain filter head info look parse \
            predict read recognize recommend render translate view",
    },
    VerbRule {
        id: "verb.examines",
        effect: Effect::Examines,
        says: "examines",
        verbs: "check determine validate",
        nounlike: "evaluate ping poll scan stream test verify watch",
    },
    VerbRule {
        id: "verb.exports",
        effect: Effect::Exports,
        says: "exports data in bulk",
        verbs: "",
        nounlike: "backup dump export takeout",
    },
    VerbRule {
        id: "verb.changes",
        effect: Effect::Changes(Risk::Write),
        says: "changes state",
        verbs: "acknowledge activate add allocate amend append apply approve assign associate \
            attach confirm configure create deactivate decline decrement dequeue deselect disable \
            disconnect dismiss edit enable enqueue enroll execute increment initialize initiate \
            insert invoke modify move pause persist publish reactivate reassign reboot \
            rebuild redeliver redeploy register reindex reject rename reopen reorder replace \
            reprocess rerun reschedule resend reset restart restore resubmit retry revert rollback \
            save send submit subscribe unarchive unassign undelete undo unfollow unlike unlink \
            unlock unmute unpause unpin unpublish unstar unsubscribe untag unwatch upsert",
        nounlike: "accept archive book bookmark cast change checkin claim clone close commit complete \
            connect convert copy deploy dispatch duplicate enter exchange exit finalize finish flag \
            follow fork generate hide import install join launch leave like link lock make mark \
            merge migrate mute notify open patch pin play post process provision push put receive record \
            refresh reload renew reply report request reserve resize resolve resume run scale \
            schedule set skip snooze star start stop store swap switch sync synchronize tag toggle \
            trigger turn update upgrade upload vote write",
    },
    VerbRule {
        id: "verb.moves_money",
        effect: Effect::Changes(Risk::Financial),
        says: "moves money",
        verbs: "buy disburse redeem reimburse sell withdraw",
        nounlike: "charge checkout debit deposit donate pay payout purchase refund remit topup transfer",
    },
    VerbRule {
        id: "verb.alters_access",
        effect: Effect::Changes(Risk::Privileged),
        says: "alters access",
        verbs: "assume authenticate authorize deauthorize demote elevate impersonate logoff logout \
            regenerate signout unban unblock unshare unsuspend",
        nounlike: "ban block grant invite kick login logon promote restrict rotate share signin signup \
            sudo suspend",
    },
    VerbRule {
        id: "verb.destroys",
        effect: Effect::Changes(Risk::Destructive),
        says: "destroys something",
        verbs: "abort cancel decommission del delete deprovision deregister destroy detach \
            disassociate discard erase evict expunge invalidate kill overwrite prune purge remove \
            revoke shred terminate truncate undeploy uninstall unregister wipe",
        nounlike: "clean cleanup clear drop empty expire flush redact shutdown teardown trash void",
    },
];

/// Nouns that raise the risk of a change. They never make a read one.
#[derive(Debug)]
pub(super) struct NounRule {
    pub(super) id: &'static str,
    pub(super) at_least: Risk,
    /// Completes "it touches …".
    pub(super) says: &'static str,
    pub(super) nouns: &'static str,
    /// Nouns that count only as the very thing changed: `createUser`, but not `createUserNote`.
    pub(super) as_object: &'static str,
}

pub(super) const NOUN_RULES: &[NounRule] = &[
    NounRule {
        id: "noun.money",
        at_least: Risk::Financial,
        says: "money",
        nouns: "bank billing cashout charge chargeback checkout debit deposit disbursement donation \
            fund funding invoice loan money overpayment payment payout payroll prepayment purchase \
            refund reimbursement remittance topup withdrawal",
        as_object: "balance bid bill credit fee order trade transfer wallet",
    },
    NounRule {
        id: "noun.permissions",
        at_least: Risk::Privileged,
        says: "permissions",
        nouns: "access acl admin administrator allowlist authorization authorizer collaborator entitlement \
            firewall grant iam ownership permission policy privilege protection rbac role ruleset security \
            sharing whitelist",
        as_object: "bypass owner restriction scope share visibility",
    },
    NounRule {
        id: "noun.identity",
        at_least: Risk::Privileged,
        says: "who belongs",
        nouns: "federation impersonation invitation invite ldap login membership oidc openid principal \
            saml scim sso",
        as_object: "identity member team user",
    },
    NounRule {
        id: "noun.secrets",
        at_least: Risk::Privileged,
        says: "credentials",
        nouns: "2fa apikey certificate credential gpg jwk jwks keypair mfa oauth oauth2 otp passkey \
            passphrase password secret ssh totp webauthn",
        as_object: "key token",
    },
    NounRule {
        id: "noun.data_flow",
        at_least: Risk::Privileged,
        says: "where data is sent",
        nouns: "",
        as_object: "hook mirror webhook",
    },
];

/// Nounlike words that are verbs all the same when an identifier starts with them.
pub(super) const LEADING_VERBS: &str = "accept clear close flush resume set stop update upload";
/// Verbs that change their object itself.
pub(super) const MANAGES: &str = "accept activate add approve assign associate change create deactivate disable \
    edit enable generate import insert lock make modify patch post provision put refresh register renew \
    replace request reset set submit unlock update upload upsert";
/// What changes owner when it is transferred.
pub(super) const OWNED: &str =
    "app domain organization owner project repo repository site workspace";
/// Nouns that are about money only when the request has an amount.
pub(super) const MAYBE_MONEY: &str =
    "capture card credit dispute reversal subscription transaction";
/// A word in the name of an input that holds a sum, or says what it is paid with.
pub(super) const MONEY_INPUTS: [&str; 7] =
    ["amount", "bank", "billing", "currency", "iban", "payment", "price"];
/// What a read hands out when it hands out everything.
pub(super) const BULK: &str = "backup dump export takeout";
/// A query in one of these can change anything.
pub(super) const LANGUAGES: &str =
    "command cypher gql graphql mutation script sparql sql statement";

pub(super) fn among(list: &str, word: &str) -> bool {
    // Most words are nowhere in the list, which a search tells far sooner than a split.
    list.contains(word) && list.split_ascii_whitespace().any(|item| item == word)
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Verb {
    pub(super) word: &'static str,
    pub(super) rule: &'static VerbRule,
    pub(super) is_nounlike: bool,
}

impl Verb {
    pub(super) fn changes(self) -> bool {
        matches!(self.rule.effect, Effect::Changes(_))
    }

    pub(super) fn reads(self) -> bool {
        matches!(self.rule.effect, Effect::Reads | Effect::Examines)
    }
}

pub(super) fn verb(word: &str) -> Option<Verb> {
    static VERBS: LazyLock<HashMap<&str, Verb>> = LazyLock::new(|| {
        let lists = VERB_RULES
            .iter()
            .flat_map(|rule| [(rule, rule.verbs, false), (rule, rule.nounlike, true)]);
        let verbs = lists.flat_map(|(rule, list, is_nounlike)| {
            list.split_ascii_whitespace().map(move |word| (word, Verb { word, rule, is_nounlike }))
        });
        verbs.collect()
    });
    VERBS.get(word).copied()
}

/// The rule for a noun in the singular or plural, and whether it counts only as the object.
pub(super) fn noun(word: &str) -> Option<(&'static NounRule, bool)> {
    static NOUNS: LazyLock<HashMap<&str, (&NounRule, bool)>> = LazyLock::new(|| {
        let lists = NOUN_RULES
            .iter()
            .flat_map(|rule| [(rule, rule.nouns, false), (rule, rule.as_object, true)]);
        lists
            .flat_map(|(rule, list, weak)| {
                list.split_ascii_whitespace().map(move |word| (word, (rule, weak)))
            })
            .collect()
    });
    NOUNS.get(word).or_else(|| stems(word).find_map(|stem| NOUNS.get(stem.as_ref()))).copied()
}

/// What `word` may be without the `s` of a plural, or of a verb's third person.
pub(super) fn stems(word: &str) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    let plain = word.strip_suffix('s').into_iter().chain(word.strip_suffix("es")).map(Into::into);
    plain.chain(word.strip_suffix("ies").map(|stem| format!("{stem}y").into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_word_is_in_two_rows() {
        let verbs =
            VERB_RULES.iter().flat_map(|rule| [rule.verbs, rule.nounlike]).collect::<Vec<_>>();
        let nouns =
            NOUN_RULES.iter().flat_map(|rule| [rule.nouns, rule.as_object]).collect::<Vec<_>>();
        for lists in [verbs, nouns] {
            let mut seen = foldhash::HashSet::default();
            let repeated: Vec<_> = lists
                .iter()
                .flat_map(|list| list.split_ascii_whitespace())
                .filter(|word| !seen.insert(*word))
                .collect();
            assert_eq!(repeated, [""; 0]);
        }
    }

    #[test]
    fn lists_of_verbs_name_known_verbs() {
        for word in [LEADING_VERBS, MANAGES].iter().flat_map(|list| list.split_ascii_whitespace()) {
            assert!(verb(word).is_some_and(Verb::changes), "{word}");
        }
    }
}
