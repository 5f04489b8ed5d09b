//! The work whose cost depends on the whole description. The growth rows repeat it at two sizes.

use serde_json::json;

use crate::Result;
use crate::inputs::{Format, Resource, Shape};
use crate::rig::{Finding, Lab, Measure, Ran, Session, Site, Table, verify};

pub(super) type Job = (&'static str, fn(&Site) -> Result<Measure>);

pub(super) const START: Job = ("start", |site| {
    let start = || Session::stdio(site, "serve $API --surface search")?.until_first_search();
    site.lab.effort.median(start)
});

pub(super) const START_APPROVED: Job = ("start", |site| {
    let start = || Session::stdio(site, "serve $APPROVED --surface search")?.until_first_search();
    site.lab.effort.median(start)
});

pub(super) const FULL_LIST: Job = ("full-list", |site| {
    let start = || Session::stdio(site, "serve $APPROVED --surface flat")?.until_full_list();
    site.lab.effort.median(start)
});

pub(super) const INSPECT: Job = ("inspect", |site| site.time("inspect $API", names_the_last(site)));

pub(super) const REVIEW: Job = ("review", |site| {
    site.time("review $API", |ran| ran.says(&format!("To decide: {} tools", changes(site))))
});

pub(super) const REPORT: Job = ("report", |site| {
    site.time("report $API --out new", |ran| {
        let (page, tool) = (site.read(ran.out.trim())?, last_tool(site));
        verify(page.contains(&tool), &tool, page)
    })
});

pub(super) const PLAN: Job = ("plan", |site| site.time("plan $API", names_the_last(site)));

pub(super) const GENERATE: Job = ("generate", |site| {
    site.time("generate $APPROVED", |ran| ran.prints(r#""read_only":"#, site.recipe.operations()))
});

pub(super) const VALIDATE: Job = ("validate", |site| {
    let sound = format!("{} operations, 0 blocked; 0 errors", site.recipe.operations());
    site.time("validate $APPROVED --locked", |ran| ran.says(&sound))
});

pub(super) const APPROVE: Job = ("approve", |site| {
    let line = "approve $API --overlay new/overlay.json --risk write --risk destructive";
    site.time(line, |ran| ran.says(&format!("approved {} tools", changes(site))))
});

/// One decision, beside all the approvals.
pub(super) const EDIT: Job = ("edit", |site| {
    site.lab.effort.median(|| {
        site.copy_approvals()?;
        let ran = site.ok("edit $API --overlay new/approved.json --name $GET --per-minute 7")?;
        ran.says("edited 1 tool").map(|()| ran.measure)
    })
});

pub(super) const DIFF: Job = ("diff", |site| diff(site, "diff $NEXT $APPROVED"));

pub(super) const DIFF_AGAINST: Job =
    ("diff-against", |site| diff(site, "diff $NEXT $API --against $SPEC"));

pub(super) const MOCK: Job = ("mock", |site| {
    site.time("mock $API", |ran| ran.prints("path.collection", site.recipe.resources * 2))
});

pub(super) const EMIT: Job = ("serve-out", |site| {
    let emitted = format!("with {} tools", site.recipe.operations());
    site.time("serve $APPROVED --out new/project", |ran| ran.says(&emitted))
});

/// It builds a validator, and in a deep description has a value at every level.
pub(super) const DRY_RUN: Job = ("call-dry-run", |site| {
    let levels = if let Shape::Deep(depth) = site.recipe.shape { depth } else { 1 };
    let detail = (1..levels).fold(json!({}), |inner, _| json!({"detail": inner}));
    site.write("arguments.json", json!({"body": {"name": "Oak", "detail": detail}}))?;
    let line = "call $APPROVED $CREATE --args @arguments.json --dry-run";
    site.time(line, |ran| ran.prints(r#""detail""#, levels))
});

/// How many tools are no reads.
fn changes(site: &Site) -> usize {
    site.recipe.resources * 3
}

fn last_tool(site: &Site) -> String {
    Resource::nth(site.recipe.resources - 1).tool("delete")
}

pub(super) fn names_the_last(site: &Site) -> impl Fn(&Ran) -> Result {
    let tool = last_tool(site);
    move |ran| ran.says(&tool)
}

fn diff(site: &Site, line: &str) -> Result<Measure> {
    site.lab.effort.median(|| {
        let ran = site.run(line)?.exits(1)?;
        ran.prints("maxLength", site.recipe.resources * 2).map(|()| ran.measure)
    })
}

pub(super) fn rows(lab: &Lab, table: &mut Table) -> Result {
    let commands = [
        INSPECT,
        REVIEW,
        REPORT,
        PLAN,
        GENERATE,
        VALIDATE,
        APPROVE,
        EDIT,
        DIFF,
        DIFF_AGAINST,
        MOCK,
        EMIT,
        DRY_RUN,
    ];
    for (name, job) in commands.into_iter().chain([("serve", START_APPROVED.1)]) {
        table.row(&format!("cli/{name}"), || {
            let site = Site::of(lab, lab.usual(Format::Json))?;
            Ok(Finding::new(&site, job(&site)?))
        })?;
    }
    Ok(())
}
