//! Finds what makes an API's tools hard for an agent to use, and where in the description to fix it.
//! It asks no model, and judges withheld tools too, since any of them may be approved.

mod schemas;
mod wording;

use toolkiln_base::ToolName;
use toolkiln_compile::Compilation;
use toolkiln_ir::OriginId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Undescribed,
    Duplicate,
    Alike,
    Oversized,
    UndescribedArgument,
}

impl Flaw {
    pub fn code(self) -> &'static str {
        match self {
            Self::Undescribed => "undescribed",
            Self::Duplicate => "duplicate",
            Self::Alike => "alike",
            Self::Oversized => "oversized",
            Self::UndescribedArgument => "undescribed_argument",
        }
    }

    /// What to do at a finding's place.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Undescribed => "add a summary, or documentation in a WSDL",
            Self::Duplicate => "say how each differs from the others",
            Self::Alike => "open with words that the other tool lacks",
            Self::Oversized => "shrink this argument's schema or split the operation",
            Self::UndescribedArgument => "describe it, or give it an enum, a format or a pattern",
        }
    }
}

pub struct Finding {
    pub flaw: Flaw,
    pub tool: ToolName,
    pub message: String,
    /// The place to fix.
    pub origin: OriginId,
}

pub struct Account {
    /// Those that are neither blocked nor excluded.
    pub tools: usize,
    /// Those with no finding.
    pub ready: usize,
    /// By flaw, and then in the document's order.
    pub findings: Vec<Finding>,
}

pub fn assess(compilation: &Compilation<'_>) -> Account {
    let preview = compilation.preview();
    let places: Vec<_> = compilation.candidates().collect();
    let mut findings = wording::findings(compilation, &preview, &places);
    findings.extend(schemas::findings(compilation, &preview, &places));
    findings.sort_by_key(|finding| finding.flaw);
    let flawed: foldhash::HashSet<_> = findings.iter().map(|finding| &finding.tool).collect();
    Account { tools: places.len(), ready: places.len() - flawed.len(), findings }
}
