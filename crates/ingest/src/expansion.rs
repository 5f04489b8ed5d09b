//! Some shared parts are written out for each use, so a small file could stand for gigabytes.

use toolkiln_ir::{FindingId, Place, Subject};

use crate::record::Record;

/// How many parameters, subtypes and XSD members any description may stand for.
const FREE_PARTS: usize = 250_000;
/// It may stand for one more for each so many of its bytes.
const BYTES_PER_PART: usize = 8;

pub(crate) struct Expansion {
    left: usize,
    refusal: Option<FindingId>,
}

impl Expansion {
    pub(crate) fn new(bytes: usize) -> Self {
        Self { left: FREE_PARTS + bytes / BYTES_PER_PART, refusal: None }
    }

    /// Makes room for one more file.
    pub(crate) fn grant(&mut self, bytes: usize) {
        self.left += bytes / BYTES_PER_PART;
    }

    pub(crate) fn spend(
        &mut self,
        parts: usize,
        at: impl Into<Place>,
        record: &mut Record,
    ) -> Result<(), FindingId> {
        if let Some(left) = self.left.checked_sub(parts) {
            self.left = left;
            return Ok(());
        }
        self.left = 0;
        Err(*self.refusal.get_or_insert_with(|| {
            let message = format!(
                "written out for each use, the description's shared parts pass the limit of {FREE_PARTS} and one for every {BYTES_PER_PART} bytes"
            );
            let id = record.error("input::limit", at, message);
            record.findings[id.0].subject = Subject::Document;
            id
        }))
    }
}
