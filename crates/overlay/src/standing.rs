use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashMapExt, HashSet};
use toolkiln_base::{Digest, OperationKey, Risk};

use crate::{Approval, Change, Classification, Edit, Overlay, Rejection};

/// Whether a tool is approved as it is now.
#[derive(Clone, Copy, Debug)]
pub enum Standing<'a> {
    Undecided,
    Approved(&'a Approval),
    /// It was approved, and has changed since.
    Lapsed(&'a Approval),
}

/// An overlay, matched with the operations of a description.
///
/// A decision that restricts covers every operation that differs only in its placeholders' names.
/// If there is none, it follows the operation to wherever its route or its id is now. A decision
/// that permits does neither.
pub struct Decisions<'a> {
    overlay: &'a Overlay,
    approvals: Matched<'a, Approval>,
    classifications: Matched<'a, Classification>,
    rejections: Matched<'a, Rejection>,
    edits: Matched<'a, Edit>,
    changes: Vec<(&'a str, &'a Change)>,
    omissions: BTreeMap<&'a OperationKey, &'a str>,
}

/// An operation's key, and the id that the document gives it.
type Known<'a> = (&'a OperationKey, Option<&'a str>);

/// For each operation, the decision that is about it and the key that it is filed under.
type Matched<'a, T> = HashMap<&'a OperationKey, (&'a OperationKey, &'a T)>;

fn matched<'a, T>(
    decisions: &'a BTreeMap<OperationKey, T>,
    operations: &[Known<'a>],
    id_of: impl Fn(&'a T) -> Option<&'a str>,
) -> Matched<'a, T> {
    if decisions.is_empty() {
        return HashMap::default();
    }
    let filed: HashMap<_, _> = decisions.iter().collect();
    let exact = |key| filed.get_key_value(key).map(|(filed, decision)| (*filed, *decision));
    let mut found: Matched<'a, T> = HashMap::with_capacity(decisions.len());
    found.extend(operations.iter().filter_map(|(key, _)| Some((*key, exact(*key)?))));
    if found.len() == operations.len() {
        return found;
    }
    let shapes: Vec<_> = operations.iter().map(|(key, _)| key.shape()).collect();
    let present: HashSet<_> = shapes.iter().collect();
    let by_shape: BTreeMap<_, _> =
        decisions.iter().map(|decision| (decision.0.shape(), decision)).collect();
    let moved = by_shape
        .iter()
        .filter(|(shape, _)| !present.contains(shape))
        .map(|(_, decision)| *decision);
    let by_route: BTreeMap<_, _> =
        moved.clone().map(|decision| (decision.0.route(), decision)).collect();
    let by_id: BTreeMap<_, _> =
        moved.filter_map(|decision| Some((id_of(decision.1)?, decision))).collect();
    let find = |((key, id), shape): (&Known<'a>, &String)| {
        let followed = || {
            (!by_route.is_empty())
                .then(|| by_route.get(&key.route()).or_else(|| by_id.get(id.as_ref()?)))
                .flatten()
        };
        Some((*key, *by_shape.get(shape).or_else(followed)?))
    };
    let others = operations.iter().zip(&shapes).filter(|((key, _), _)| !filed.contains_key(key));
    found.extend(others.filter_map(find));
    found
}

impl<'a> Decisions<'a> {
    pub fn new(overlay: &'a Overlay, operations: impl Iterator<Item = Known<'a>>) -> Self {
        let operations: Vec<_> = operations.collect();
        Self {
            overlay,
            approvals: matched(&overlay.approvals, &operations, |_| None),
            classifications: matched(&overlay.classifications, &operations, |_| None),
            rejections: matched(&overlay.rejections, &operations, |rejection| {
                rejection.id.as_deref()
            }),
            edits: matched(&overlay.edits, &operations, |edit| edit.id.as_deref()),
            changes: Vec::new(),
            omissions: BTreeMap::new(),
        }
    }

    /// Also takes in the proposals that were accepted.
    pub fn with_accepted(mut self) -> Self {
        for (id, acceptance) in &self.overlay.accepted {
            self.changes.push((id, &acceptance.change));
            if let Change::Omit { operation, because } = &acceptance.change {
                self.omissions.insert(operation, because);
            }
        }
        self
    }

    /// Each accepted change with its id, whether or not it still fits.
    pub fn changes(&self) -> &[(&'a str, &'a Change)] {
        &self.changes
    }

    /// Why the operation is left out, if a reviewer accepted that.
    pub fn omission(&self, key: &OperationKey) -> Option<&'a str> {
        self.omissions.get(key).copied()
    }

    pub fn rejection(&self, key: &OperationKey) -> Option<&'a Rejection> {
        self.rejections.get(key).map(|(_, rejection)| *rejection)
    }

    /// The classification of `key`, if it is higher than the planner's class.
    pub fn raised_class(&self, key: &OperationKey, planned: Risk) -> Option<&'a Classification> {
        self.classifications.get(key).map(|(_, class)| *class).filter(|class| class.risk > planned)
    }

    pub fn edit(&self, key: &OperationKey) -> Option<&'a Edit> {
        self.edits.get(key).map(|(_, edit)| *edit)
    }

    /// The key that the edit of `key` is filed under.
    pub fn edit_key(&self, key: &OperationKey) -> Option<&'a OperationKey> {
        self.edits.get(key).map(|(filed, _)| *filed)
    }

    /// The keys of the rejections and edits that are about no operation, and so restrict nothing.
    pub fn idle_restrictions(&self) -> Vec<&'a OperationKey> {
        let used = self
            .rejections
            .values()
            .map(|(filed, _)| *filed)
            .chain(self.edits.values().map(|(filed, _)| *filed));
        let used: BTreeSet<_> = used.map(OperationKey::shape).collect();
        self.overlay
            .rejections
            .keys()
            .chain(self.overlay.edits.keys())
            .filter(|key| !used.contains(&key.shape()))
            .collect()
    }

    /// The approval filed under exactly the operation `key`, whether or not it holds.
    pub fn approval(&self, key: &OperationKey) -> Option<&'a Approval> {
        self.approvals.get(key).filter(|(filed, _)| *filed == key).map(|(_, approval)| *approval)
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
            _ => self
                .approvals
                .get(key)
                .map_or(Standing::Undecided, |(_, old)| Standing::Lapsed(old)),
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
