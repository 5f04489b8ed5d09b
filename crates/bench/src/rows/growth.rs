//! The same job in each format, and on a description that is ten times as large in one respect.

use super::jobs::{
    APPROVE, DIFF, DIFF_AGAINST, DRY_RUN, EDIT, EMIT, FULL_LIST, GENERATE, INSPECT, Job, MOCK,
    PLAN, REPORT, REVIEW, START, START_APPROVED, VALIDATE,
};
use crate::Result;
use crate::inputs::{Format, Recipe, Shape};
use crate::rig::{Finding, Growth, Lab, Site, Table};

const FORMATS: [(&str, Format); 4] = [
    ("json", Format::Json),
    ("yaml", Format::Yaml),
    ("files", Format::Files),
    ("wsdl", Format::Wsdl),
];

/// Ten times this, an argument still nests less deeply than a JSON parser allows.
const DEPTH: usize = 11;

pub(super) fn format_rows(lab: &Lab, table: &mut Table) -> Result {
    for (name, format) in FORMATS {
        table.row(&format!("input/{name}"), || {
            let site = Site::of(lab, lab.usual(format))?;
            Ok(Finding::new(&site, START_APPROVED.1(&site)?))
        })?;
    }
    Ok(())
}

pub(super) fn rows(lab: &Lab, table: &mut Table) -> Result {
    let wider = |recipe: Recipe| [recipe, Recipe { resources: recipe.resources * 10, ..recipe }];
    let operations = |format| wider(lab.recipe(format, 89));
    let deep = |depth| Recipe { shape: Shape::Deep(depth), ..lab.recipe(Format::Json, 43) };
    let tangled = Recipe { shape: Shape::Tangled, ..lab.recipe(Format::Json, 29) };
    let on_schemas = [START_APPROVED, FULL_LIST, DRY_RUN, APPROVE, DIFF, REPORT, VALIDATE, EMIT];
    let unapproved = [START, INSPECT, REVIEW, REPORT, PLAN, MOCK, DIFF_AGAINST];
    let approved = [APPROVE, START_APPROVED, FULL_LIST, GENERATE, VALIDATE, EDIT, DIFF, EMIT];
    let respects: [(_, _, &[Job]); 7] = [
        ("operations", operations(Format::Json), &unapproved),
        ("yaml", operations(Format::Yaml), &[START_APPROVED]),
        ("files", operations(Format::Files), &[START_APPROVED]),
        ("wsdl", operations(Format::Wsdl), &[START_APPROVED, FULL_LIST]),
        ("approvals", operations(Format::Json), &approved),
        ("depth", [deep(DEPTH), deep(DEPTH * 10)], &on_schemas),
        // The graph and its users both grow, so work for each pair of them would show as a hundredfold.
        ("sharing", wider(tangled), &on_schemas),
    ];
    for (respect, recipes, jobs) in respects {
        let [small, large] = recipes.map(|recipe| match (respect, recipe.shape) {
            (_, Shape::Deep(depth)) => (depth, "levels"),
            (_, Shape::Tangled) => (recipe.resources * 3, "shared schemas"),
            ("approvals", _) => (recipe.resources * 3, "approvals"),
            _ => (recipe.operations(), "operations"),
        });
        for (name, job) in jobs {
            table.row(&format!("growth/{respect}/{name}"), || {
                let sizes = format!("{} → {} {}", small.0, large.0, large.1);
                Finding::growth(sizes, recipes, Growth::TENFOLD, |recipe| {
                    job(&Site::of(lab, recipe)?)
                })
            })?;
        }
    }
    Ok(())
}
