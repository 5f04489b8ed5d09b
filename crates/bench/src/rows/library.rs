//! The library, in a new process of this program. `TOOLKILN` does not change what it runs.

use crate::Result;
use crate::inputs::Format;
use crate::rig::{Finding, Lab, Site, Table};

pub(super) fn rows(lab: &Lab, table: &mut Table) -> Result {
    let usual = || Site::of(lab, lab.usual(Format::Json));
    let run = |site: &Site, job: &str| {
        let line = format!("library {job} $APPROVED {}", if lab.is_smoke { "--smoke" } else { "" });
        site.run_program(&lab.bench, &line)?.exits(0)
    };
    table.row("library/compile", || {
        let site = usual()?;
        let measure = lab.effort.median(|| {
            let ran = run(&site, "compile")?;
            ran.says(&format!("{} tools", site.recipe.operations())).map(|()| ran.measure)
        })?;
        Ok(Finding::new(site, measure))
    })?;
    for job in ["search", "read"] {
        table.row(&format!("library/{job}"), || {
            let site = usual()?;
            Ok(Finding::new(&site, serde_json::from_str(&run(&site, job)?.out)?))
        })?;
    }
    Ok(())
}
