//! The part of `validate` on how ready the tools are for an agent.

use toolkiln::base::text;
use toolkiln::compile::Compilation;
use toolkiln::readiness::{Account, assess};

const FIRST_FEW: usize = 3;

/// One line for each finding, which starts with its place, as editors and CI logs link it.
pub(super) fn account(compilation: &Compilation<'_>, in_full: bool) -> String {
    let Account { tools, ready, findings } = assess(compilation);
    if tools == 0 {
        return String::new();
    }
    let mut lines =
        vec![format!("readiness: {ready} of {} with no finding", text::counted(tools, "tool"))];
    for some in findings.chunk_by(|a, b| a.flaw == b.flaw) {
        let flaw = some[0].flaw;
        lines.push(format!("  {} ({}): {}", flaw.code(), some.len(), flaw.remedy()));
        let shown = if in_full { some.len() } else { some.len().min(FIRST_FEW) };
        for finding in &some[..shown] {
            let place = compilation.api.provenance.excerpt(finding.origin);
            let place = place.map(|place| format!("{place}: ")).unwrap_or_default();
            lines.push(format!("    {place}`{}` {}", finding.tool, finding.message));
        }
        let rest = some.len() - shown;
        lines.extend((rest > 0).then(|| format!("    --readiness shows {rest} more")));
    }
    lines.iter().map(|line| format!("{}\n", text::one_line(line))).collect::<String>() + "\n"
}
