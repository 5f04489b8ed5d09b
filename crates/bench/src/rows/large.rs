//! A description of 25,000 operations and 50 MB, against the floor.

use crate::Result;
use crate::inputs::Format;
use crate::rig::{Finding, Lab, Measure, Session, Site, Table};

const RESOURCES: usize = 5003;
const TIMES_THE_FLOOR: f64 = 5.0;
const TIMES_THE_FILE: f64 = 10.0;

fn floor(site: &Site) -> Result<Measure> {
    site.lab.effort.unhurried().median(|| {
        let ran = site.run_program(&site.lab.bench, "floor $SPEC")?.exits(0)?;
        ran.says(" tokens").map(|()| ran.measure)
    })
}

pub(super) fn rows(lab: &Lab, table: &mut Table) -> Result {
    let large = || Site::of(lab, lab.recipe(Format::Json, RESOURCES));
    table.row("large/floor", || {
        let site = large()?;
        Ok(Finding::new(&site, floor(&site)?))
    })?;
    for (name, line) in [("start", "serve $API"), ("start-approved", "serve $APPROVED")] {
        table.row(&format!("large/{name}"), || {
            let (site, line) = (large()?, format!("{line} --surface search"));
            let start = lab
                .effort
                .unhurried()
                .median(|| Session::stdio(&site, &line)?.until_first_search())?;
            Ok(Finding::new(&site, start)
                .bounded("wall / floor", start.wall / floor(&site)?.wall, TIMES_THE_FLOOR)
                .bounded("memory / file", start.peak / site.bytes as f64, TIMES_THE_FILE))
        })?;
    }
    Ok(())
}
