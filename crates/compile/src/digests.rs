//! The digests of a compilation. Each is worked out when it is first needed: for a decision that
//! must be checked, a tool that runs, or a reader who asks.

use std::sync::OnceLock;

use toolkiln_base::{Digest, parallel};
use toolkiln_ir::Api;
use toolkiln_overlay::Decisions;
use toolkiln_schema::Digests;

use crate::{Compilation, Contract, Verdict};

pub(crate) struct LazyDigests<'a> {
    api: &'a Api,
    schemas: OnceLock<Digests>,
    /// One for each operation.
    contracts: Vec<OnceLock<Digest>>,
}

impl<'a> LazyDigests<'a> {
    pub(crate) fn new(api: &'a Api) -> Self {
        let contracts = vec![OnceLock::new(); api.operations.len()];
        Self { api, schemas: OnceLock::new(), contracts }
    }

    /// Of every operation's inputs.
    pub(crate) fn schemas(&self) -> &Digests {
        // They are worked out outside the cell, since that is spread over the threads.
        self.schemas.get().unwrap_or_else(|| {
            let all = self.of_inputs(0..self.contracts.len());
            self.schemas.get_or_init(|| all)
        })
    }

    fn of_inputs(&self, places: impl Iterator<Item = usize>) -> Digests {
        let inputs = places.flat_map(|at| &self.api.operations[at].inputs);
        Digests::of_inputs(&self.api.schemas, inputs.map(|input| input.schema))
    }

    /// Works out the contracts at `places` together, since operations share their schemas.
    pub(crate) fn prepare(&self, places: impl Iterator<Item = usize>, decisions: &Decisions<'_>) {
        let missing: Vec<_> = places.filter(|at| self.contracts[*at].get().is_none()).collect();
        if missing.is_empty() {
            return;
        }
        let are_few = missing.len() <= self.contracts.len() * 2 / 3 && self.schemas.get().is_none();
        let own = are_few.then(|| self.of_inputs(missing.iter().copied()));
        let schemas = own.as_ref().unwrap_or_else(|| self.schemas());
        parallel::map(&missing, 64, |at| {
            let operation = &self.api.operations[*at];
            let edit = decisions.edit(&operation.key.value);
            let digest = Contract::digest_of(&Contract::new(self.api, operation, edit, schemas));
            self.contracts[*at].get_or_init(|| digest);
        });
    }

    /// Whoever asks for one that was not prepared is likely to ask for all.
    pub(crate) fn contract(&self, place: usize, decisions: &Decisions<'_>) -> Digest {
        let known = || self.contracts.get(place)?.get().copied();
        known().unwrap_or_else(|| {
            self.prepare(0..self.contracts.len(), decisions);
            known().unwrap_or_default()
        })
    }
}

impl Compilation<'_> {
    /// What an approval of this tool is bound to.
    pub fn digest(&self, verdict: &Verdict) -> Digest {
        Contract::tool_digest(self.contract(verdict), verdict.risk)
    }

    pub fn schema_digests(&self) -> &Digests {
        self.digests.schemas()
    }

    pub(crate) fn contract(&self, verdict: &Verdict) -> Digest {
        self.digests.contract(verdict.place, &self.decisions)
    }
}
