//! What each target makes of its input.

mod load;
mod reply;

use std::sync::LazyLock;

use serde_json::Value;
use toolkiln_overlay::Overlay;
use toolkiln_surface::Surface;

use crate::arguments::Checker;
use crate::checks::{self, request};
use crate::input;

pub struct Target {
    /// Says whether the input got past the parsers. Those that do not would crowd out the others.
    pub run: fn(&[u8]) -> bool,
    /// Whether its inputs are mutated as trees, and not only as bytes.
    pub has_trees: bool,
    pub dictionary: &'static str,
}

pub static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
    let (json, xml) =
        (include_str!("../../dictionaries/json.dict"), include_str!("../../dictionaries/xml.dict"));
    let of_trees = |run, dictionary| Target { run, has_trees: true, dictionary };
    match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("load") => Target { run: load::run, has_trees: false, dictionary: "" },
        Ok("openapi" | "references") => of_trees(description, json),
        Ok("wsdl") => of_trees(description, xml),
        Ok("overlay") => of_trees(overlay, json),
        Ok("http_arguments") => of_trees(|bytes| arguments(&HTTP, bytes), json),
        Ok("soap_arguments") => of_trees(|bytes| arguments(&SOAP, bytes), json),
        Ok("soap_reply") => of_trees(reply::run, xml),
        other => panic!("FUZZ_TARGET names no target: {other:?}"),
    }
});

/// The descriptions that arguments and replies are held against, with every tool approved.
static HTTP: LazyLock<Vec<Service>> = LazyLock::new(|| {
    services(&[
        include_bytes!("../../seeds/openapi/styles.yaml"),
        include_bytes!("../../seeds/openapi/bodies.yaml"),
        include_bytes!("../../seeds/openapi/xml.yaml"),
        include_bytes!("../../seeds/openapi/schemas.yaml"),
        include_bytes!("../../seeds/openapi/swagger.yaml"),
    ])
});
static SOAP: LazyLock<Vec<Service>> = LazyLock::new(|| {
    services(&[
        include_bytes!("../../seeds/wsdl/content.wsdl"),
        include_bytes!("../../seeds/wsdl/values.wsdl"),
        include_bytes!("../../seeds/wsdl/encoded.wsdl"),
        include_bytes!("../../seeds/wsdl/policy.wsdl"),
    ])
});

struct Service {
    surface: Surface,
    /// One for each tool. They are slow to build.
    checkers: Vec<Checker>,
}

fn services(files: &[&[u8]]) -> Vec<Service> {
    let service = |file: &&[u8]| {
        let api = input::description(&[file]).api.unwrap();
        let overlay = checks::approve_all(&checks::compile(&api, &Overlay::default()).unwrap());
        let surface = checks::compile(&api, &overlay).unwrap().surface();
        assert!(surface.withheld.is_empty(), "{:?}", surface.withheld);
        Service { checkers: surface.tools.iter().map(|_| Default::default()).collect(), surface }
    };
    files.iter().map(service).collect()
}

/// The parts are the files of a description.
fn description(bytes: &[u8]) -> bool {
    checks::description(&input::parts(bytes), &Overlay::default()).is_some_and(|tools| tools > 0)
}

/// The first part is an overlay, and the others are the files of its description.
fn overlay(bytes: &[u8]) -> bool {
    let parts = input::parts(bytes);
    let read = input::document(parts[0]).and_then(|it| it.deserialize("overlay::invalid"));
    let Ok(overlay) = read.inspect_err(checks::diagnostic) else { return false };
    checks::round_trip(&overlay);
    checks::description(&parts[1..], &overlay).is_some_and(|tools| tools > 0)
}

/// The input is a JSON object that has arguments under the names of tools.
fn arguments(services: &[Service], bytes: &[u8]) -> bool {
    let Ok(Value::Object(calls)) = serde_json::from_slice(bytes) else { return false };
    let mut is_valid = false;
    for Service { surface, checkers } in services {
        for (tool, checker) in surface.tools.iter().zip(checkers) {
            if let Some(Value::Object(arguments)) = calls.get(tool.name.as_str()) {
                is_valid |= request::check(tool, &surface.schemas, checker, arguments.clone());
            }
        }
    }
    is_valid
}
