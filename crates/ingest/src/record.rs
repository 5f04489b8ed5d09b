//! Collects origins and findings for any adapter.

use foldhash::HashMap;
use toolkiln_base::Severity;
use toolkiln_ir::{Derivation, Finding, FindingId, OriginId, Place, Provenance, Subject, Traced};

use crate::access::Unresolved;
use crate::address;

pub(crate) struct Record {
    pub(crate) provenance: Provenance,
    pub(crate) findings: Vec<Finding>,
    /// What is being read, which new findings are about.
    pub(crate) subject: Subject,
    /// The same remark about many places is one finding with a count.
    remarks: HashMap<String, FindingId>,
}

impl Record {
    pub(crate) fn new() -> Self {
        Self {
            provenance: Provenance::default(),
            findings: Vec::new(),
            subject: Subject::Document,
            remarks: HashMap::default(),
        }
    }

    pub(crate) fn origin(&mut self, at: impl Into<Place>) -> OriginId {
        self.provenance.add(at.into(), Derivation::Source)
    }

    pub(crate) fn source<T>(&mut self, value: T, at: impl Into<Place>) -> Traced<T> {
        self.derived(value, at, Derivation::Source)
    }

    pub(crate) fn derived<T>(
        &mut self,
        value: T,
        at: impl Into<Place>,
        how: Derivation,
    ) -> Traced<T> {
        Traced { value, origin: self.provenance.add(at.into(), how) }
    }

    /// Something that was left out and changes no request.
    pub(crate) fn note(&mut self, code: &'static str, at: impl Into<Place>, message: String) {
        self.remark(Severity::Note, code, at.into(), message);
    }

    /// Something sloppy but clear, which was repaired or relaxed.
    pub(crate) fn warn(&mut self, code: &'static str, at: impl Into<Place>, message: String) {
        self.remark(Severity::Warning, code, at.into(), message);
    }

    /// Something that blocks whichever tools need it.
    pub(crate) fn error(
        &mut self,
        code: &'static str,
        at: impl Into<Place>,
        message: String,
    ) -> FindingId {
        self.add(Severity::Error, code, at.into(), message)
    }

    pub(crate) fn unresolved(
        &mut self,
        target: &str,
        at: impl Into<Place>,
        why: Unresolved,
    ) -> FindingId {
        let id = self.error(why.code, at, format!("`{}` {}", address::shown(target), why.cause));
        self.findings[id.0].help = why.help.map(str::to_owned);
        id
    }

    pub(crate) fn add(
        &mut self,
        severity: Severity,
        code: &'static str,
        at: Place,
        message: String,
    ) -> FindingId {
        let (origin, subject) = (self.origin(at), self.subject.clone());
        self.findings.push(Finding {
            code,
            severity,
            subject,
            message,
            help: None,
            origin,
            count: 1,
        });
        FindingId(self.findings.len() - 1)
    }

    pub(crate) fn remark(
        &mut self,
        severity: Severity,
        code: &'static str,
        at: Place,
        message: String,
    ) -> FindingId {
        if let Some(id) = self.remarks.get(&message) {
            let finding = &mut self.findings[id.0];
            finding.count += 1;
            if finding.subject != self.subject {
                finding.subject = Subject::Document;
            }
            *id
        } else {
            let id = self.add(severity, code, at, message.clone());
            self.remarks.insert(message, id);
            id
        }
    }
}
