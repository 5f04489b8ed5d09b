use std::collections::BTreeMap;

use toolkiln_base::{Digest, OperationKey, Risk};

use crate::{Approval, Edit, Overlay, Rejection};

/// Whether a tool is approved as it is now.
#[derive(Clone, Copy, Debug)]
pub enum Standing<'a> {
    Undecided,
    Approved(&'a Approval),
    /// It was approved, and has changed since.
    Lapsed(&'a Approval),
}

/// An overlay, ready for look-ups.
///
/// A decision that restricts follows its operation when a placeholder is renamed; one that
/// permits does not.
pub struct Decisions<'a> {
    overlay: &'a Overlay,
    approvals: BTreeMap<String, &'a Approval>,
    rejections: BTreeMap<String, &'a Rejection>,
    edits: BTreeMap<String, &'a Edit>,
}

fn by_shape<T>(decisions: &BTreeMap<OperationKey, T>) -> BTreeMap<String, &T> {
    decisions.iter().map(|(key, decision)| (key.shape(), decision)).collect()
}

fn like<'a, T>(decisions: &BTreeMap<String, &'a T>, key: &OperationKey) -> Option<&'a T> {
    if decisions.is_empty() { None } else { decisions.get(&key.shape()).copied() }
}

impl<'a> Decisions<'a> {
    pub fn new(overlay: &'a Overlay) -> Self {
        Self {
            overlay,
            approvals: by_shape(&overlay.approvals),
            rejections: by_shape(&overlay.rejections),
            edits: by_shape(&overlay.edits),
        }
    }

    pub fn rejection(&self, key: &OperationKey) -> Option<&'a Rejection> {
        like(&self.rejections, key)
    }

    pub fn edit(&self, key: &OperationKey) -> Option<&'a Edit> {
        self.overlay.edits.get(key).or_else(|| like(&self.edits, key))
    }

    /// The approval filed under exactly `key`, whether or not it holds.
    pub fn approval(&self, key: &OperationKey) -> Option<&'a Approval> {
        self.overlay.approvals.get(key)
    }

    /// `digest` gives the tool's present digest for a risk class.
    pub fn standing(
        &self,
        key: &OperationKey,
        digest: impl FnOnce(Risk) -> Digest,
    ) -> Standing<'a> {
        match self.approval(key) {
            Some(approval)
                if approval.risk != Risk::Unknown && approval.digest == digest(approval.risk) =>
            {
                Standing::Approved(approval)
            }
            exact => exact
                .or_else(|| like(&self.approvals, key))
                .map_or(Standing::Undecided, Standing::Lapsed),
        }
    }
}

/// A file that is not what the overlay was reviewed against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceChange {
    Changed(String),
    Added(String),
    Gone(String),
}

impl Overlay {
    /// Records the description's files, entry file first, as reviewed.
    pub fn record_sources<'f>(&mut self, files: impl IntoIterator<Item = (&'f str, Digest)>) {
        let mut files = files.into_iter();
        self.source = files.next().map(|(_, digest)| digest);
        self.referenced = files.map(|(path, digest)| (path.to_owned(), digest)).collect();
    }

    /// How `files`, entry file first, differ from what was reviewed. The entry file may have any name.
    pub fn source_changes<'f>(
        &self,
        files: impl IntoIterator<Item = (&'f str, Digest)>,
    ) -> Vec<SourceChange> {
        let mut reviewed = self.referenced.clone();
        let mut changes = Vec::new();
        for (index, (path, digest)) in files.into_iter().enumerate() {
            match if index == 0 { self.source } else { reviewed.remove(path) } {
                Some(known) if known == digest => {}
                Some(_) => changes.push(SourceChange::Changed(path.to_owned())),
                None => changes.push(SourceChange::Added(path.to_owned())),
            }
        }
        changes.extend(reviewed.into_keys().map(SourceChange::Gone));
        changes
    }
}
