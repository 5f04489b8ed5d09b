//! The digests of a compilation. They are worked out when the first is needed: for a decision that
//! must be checked, a tool that runs, or a reader who asks.

use std::sync::OnceLock;

use toolkiln_base::{Digest, parallel};
use toolkiln_ir::{Api, Operation};
use toolkiln_overlay::Decisions;
use toolkiln_schema::Digests;

use crate::{Compilation, Contract, Verdict};

pub(crate) struct LazyDigests<'a> {
    api: &'a Api,
    schemas: OnceLock<Digests>,
    contracts: OnceLock<Vec<Digest>>,
}

impl<'a> LazyDigests<'a> {
    pub(crate) fn new(api: &'a Api) -> Self {
        Self { api, schemas: OnceLock::new(), contracts: OnceLock::new() }
    }

    pub(crate) fn schemas(&self) -> &Digests {
        self.schemas.get_or_init(|| {
            let inputs = self.api.operations.iter().flat_map(|operation| &operation.inputs);
            Digests::of_inputs(&self.api.schemas, inputs.map(|input| input.schema))
        })
    }

    /// One for each operation.
    pub(crate) fn contracts(&self, decisions: &Decisions<'_>) -> &[Digest] {
        self.contracts.get_or_init(|| {
            let schemas = self.schemas();
            parallel::map(&self.api.operations, 64, |operation: &Operation| {
                let edit = decisions.edit(&operation.key.value);
                Contract::digest_of(&Contract::new(self.api, operation, edit, schemas))
            })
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
        self.digests.contracts(&self.decisions).get(verdict.place).copied().unwrap_or_default()
    }
}
