//! Compares our reading of real descriptions with an independent one.
//!
//! It covers the examples, and also each document in the `MANIFEST.tsv` that `TOOLKILN_CORPUS` names,
//! whose columns start with path, format, version and the number of operations.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use oas3::spec::ParameterIn;
use toolkiln::base::wire::Location;
use toolkiln::ir::Api;

use crate::support::repository;

fn corpus() -> Vec<(PathBuf, PathBuf, usize)> {
    let examples = [("notes", 5), ("shop", 2), ("archive", 4)].map(|(name, count)| {
        (repository().join(format!("examples/{name}/openapi.yaml")), repository(), count)
    });
    let Some(manifest) = std::env::var_os("TOOLKILN_CORPUS").map(PathBuf::from) else {
        return examples.into();
    };
    let (root, listing) = (manifest.parent().unwrap(), std::fs::read_to_string(&manifest).unwrap());
    let rows = listing
        .lines()
        .map(|line| line.split('\t').collect::<Vec<_>>())
        .filter(|row| ["openapi", "swagger"].contains(&row[1]));
    rows.map(|row| (root.join(row[0]), root.to_owned(), row[3].parse().unwrap()))
        .chain(examples)
        .collect()
}

/// How many operations were compared; none if oas3 refuses the document.
fn compare(path: &Path, api: &Api) -> usize {
    let text = std::fs::read_to_string(path).unwrap();
    let Some(theirs) = oas3::from_json(&text).ok().or_else(|| oas3::from_yaml(&text).ok()) else {
        return 0;
    };
    let mut compared = 0;
    for (key, item) in theirs.paths.iter().flatten() {
        for (method, operation) in item.methods() {
            let key = format!("{method} {key}");
            let ours = api
                .operations
                .iter()
                .find(|ours| ours.key.value.as_str() == key)
                .unwrap_or_else(|| panic!("{key} is missing from {path:?}"));
            let declared = item
                .parameters
                .iter()
                .chain(&operation.parameters)
                .map(|parameter| parameter.resolve(&theirs));
            // oas3 follows only references to components in the same file.
            let Ok(declared) = declared.collect::<Result<Vec<_>, _>>() else { continue };
            let route = ours.binding.value.route().unwrap();
            let location = |place| match place {
                ParameterIn::Path => Location::Path,
                ParameterIn::Query => Location::Query,
                ParameterIn::Header => Location::Header,
                ParameterIn::Cookie => Location::Cookie,
            };
            let wanted: BTreeSet<_> = declared
                .iter()
                .map(|parameter| (location(parameter.location), parameter.name.as_str()))
                .collect();
            let found: BTreeSet<_> = ours
                .inputs
                .iter()
                .filter_map(|input| input.placement.parameter())
                .map(|p| (p.location, p.name.as_str()))
                .collect();
            for (place, name) in wanted.symmetric_difference(&found) {
                // A parameter may be left out, or made up for a placeholder, only with a finding that names it.
                let is_placeholder =
                    route.path.placeholders().any(|placeholder| placeholder == *name);
                let spelled = if is_placeholder {
                    format!("`{{{name}}}`")
                } else {
                    format!("`{}`", name.to_lowercase())
                };
                let is_explained = api.findings.iter().any(|finding| {
                    finding.message.to_lowercase().contains(&spelled.to_lowercase())
                });
                assert!(is_explained, "{path:?}: {key}: {name} in {place:?}");
            }
            compared += 1;
        }
    }
    compared
}

#[test]
fn every_operation_is_found_with_the_parameters_that_oas3_finds() {
    let (mut documents, mut compared) = (0, 0);
    for (path, root, count) in corpus() {
        let api = toolkiln::ingest::read(
            &path,
            &toolkiln::ingest::Options { allow_dirs: vec![root], port: None },
        )
        .unwrap();
        assert_eq!(api.operations.len(), count, "{path:?}");
        documents += 1;
        compared += compare(&path, &api);
    }
    println!("{documents} documents loaded; {compared} operations compared with oas3");
    assert!(compared >= 5);
}
