//! When a process that allocates with mimalloc takes Linux's huge pages.
//!
//! They save a fault for every 4 KB of a large description. At any other time they would only be
//! left mostly empty, and would double a small server's memory.

use std::sync::OnceLock;

/// Whether this process had huge pages, and has left them to us.
static ARE_OURS: OnceLock<bool> = OnceLock::new();

/// From now on the process takes huge pages only while it reads a large description.
pub fn ration_huge_pages() {
    ARE_OURS.get_or_init(|| allow(false));
}

pub(crate) fn with_huge<T>(read: impl FnOnce() -> T) -> T {
    if ARE_OURS.get() != Some(&true) {
        return read();
    }
    allow(true);
    let result = read();
    allow(false);
    result
}

/// Whether that changed anything.
#[cfg(target_os = "linux")]
fn allow(huge: bool) -> bool {
    use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};
    transparent_huge_pages_are_disabled() == Ok(huge)
        && disable_transparent_huge_pages(!huge).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn allow(_: bool) -> bool {
    false
}
