//! Where a server learns what happened, for its logs, metrics and announcements.

use crate::{AuditRecord, QueuedCall};

/// It is called on a call's own task, so it must not wait.
pub trait Observer: Send + Sync {
    /// A call has ended. Reads are reported too, whether or not they are audited.
    fn ended(&self, record: &AuditRecord);

    /// A call has begun to wait for a person. Repeating it is not reported.
    fn queued(&self, call: &QueuedCall);
}
