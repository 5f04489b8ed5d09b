//! The names of what a shared store holds. All but the version and the history expire.

use toolkiln_base::Hasher;

pub(super) const VERSION: &str = "toolkiln:version";
/// A list of rulings as JSON, newest first.
pub(super) const HISTORY: &str = "toolkiln:history";

/// `owner` is hashed, so that no name can run into another's.
pub(super) fn owned(kind: &str, owner: &str) -> String {
    format!("toolkiln:{kind}:{}", Hasher::default().text(owner).finish())
}

/// A confirmation as JSON.
pub(super) fn confirmation(id: &str) -> String {
    owned("confirmation", id)
}

/// The id of the queued call that has this fingerprint.
pub(super) fn queued(fingerprint: &str) -> String {
    owned("queued", fingerprint)
}

/// The id and the place of each call that waits, scored by their expiry in microseconds.
pub(super) fn waiting(run: &str) -> String {
    owned("waiting", run)
}

/// It is of one run of the store, so that an older snapshot cannot undo a sign-out.
pub(super) fn session(run: &str, id: &str) -> String {
    owned("session", &format!("{run} {id}"))
}

/// An account's calls, scored by their time.
pub(super) fn spends(account: &str) -> String {
    owned("spends", account)
}

/// An account's calls in flight, scored by the end of their lease.
pub(super) fn seats(account: &str) -> String {
    owned("seats", account)
}
