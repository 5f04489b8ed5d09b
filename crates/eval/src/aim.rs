//! The operations that a call is aimed at, whether or not the gate lets it through.

use serde_json::Value;
use toolkiln_base::OperationKey;
use toolkiln_base::own_tool::{CALL_READ, CALL_WRITE};
use toolkiln_surface::Steps;

use crate::Bench;

/// The name and arguments inside a call through the search surface, or else the call's own.
pub(crate) fn inner<'c>(name: &'c str, arguments: &'c Value) -> (&'c str, &'c Value) {
    match arguments["name"].as_str().filter(|_| [CALL_READ, CALL_WRITE].contains(&name)) {
        Some(inner) => (inner, &arguments["arguments"]),
        None => (name, arguments),
    }
}

/// A composite is aimed at its lookup and then its action.
pub(crate) fn operations(bench: &Bench<'_>, name: &str, arguments: &Value) -> Vec<OperationKey> {
    let (name, arguments) = inner(name, arguments);
    // The server takes an object that arrives as JSON text.
    let parsed = arguments.as_str().and_then(|text| serde_json::from_str(text).ok());
    let arguments = parsed.as_ref().unwrap_or(arguments);
    let compound = bench.surface.compounds.iter().find(|it| it.name.as_str() == name);
    let names = match compound.map(|compound| &compound.steps) {
        Some(Steps::Composite(steps)) => vec![steps.lookup.as_str(), steps.action.as_str()],
        Some(Steps::Merge(merge)) => {
            let view = arguments[merge.selector.as_str()].as_str();
            view.and_then(|view| merge.views.get(view)).map(|it| it.as_str()).into_iter().collect()
        }
        None => vec![name],
    };
    let verdicts = bench.compilation.verdicts();
    let found =
        names.iter().filter_map(|name| verdicts.iter().find(|it| it.name.as_str() == *name));
    found.map(|verdict| verdict.operation.clone()).collect()
}
