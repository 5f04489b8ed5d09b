//! What must hold of a surface.

use std::collections::HashSet;

use serde_json::{Map, Value};
use toolkiln_base::Risk;
use toolkiln_compile::{Compilation, Review};
use toolkiln_schema::{Lister, MAX_LISTED_BYTES, Need};
use toolkiln_surface::Surface;

use super::request;
use crate::arguments::Checker;

/// Exactly the tools that the gate lets run have a binding, and only a read runs unapproved.
pub fn gate(compilation: &Compilation<'_>, surface: &Surface) {
    for (verdict, operation) in compilation.verdicts().iter().zip(&compilation.api.operations) {
        let tool = surface.tools.iter().find(|tool| tool.operation == verdict.operation);
        assert_eq!(tool.is_some(), verdict.status.is_runnable(), "{verdict:?}");
        let Some(tool) = tool else { continue };
        assert!(operation.blockers.is_empty(), "a blocked tool runs: {verdict:?}");
        assert!(!compilation.overlay.rejections.contains_key(&tool.operation), "{verdict:?}");
        if verdict.review != Review::Approved {
            let is_safe = tool.binding.route().is_some_and(|route| route.method.is_safe());
            assert!(tool.risk == Risk::Read && is_safe, "it runs unapproved: {verdict:?}");
        }
        assert!(tool.policy.confirm || tool.risk <= Risk::Write, "unconfirmed: {verdict:?}");
    }
    let mut seen = HashSet::new();
    let runnable = surface.tools.iter().map(|it| &it.name);
    let mut names = runnable
        .chain(surface.compounds.iter().map(|it| &it.name))
        .chain(surface.withheld.iter().map(|it| &it.name));
    assert_eq!(names.find(|name| !seen.insert(*name)), None, "a name is used twice");
}

/// Two readings agree, and so does what an emitted project reads back.
pub fn same(surface: &Surface, twin: &Surface) {
    let json = |surface| serde_json::to_string(surface).unwrap();
    let written = json(surface);
    assert_eq!(written, json(twin), "the same bytes gave another surface");
    assert_eq!(written, json(&Surface::from_json(&written).unwrap()), "it is read back otherwise");
}

/// Each tool can be listed and described, and what it sends is sound.
pub fn tools(surface: &Surface) {
    let graph = &surface.schemas;
    for tool in &surface.tools {
        let slots = tool.open_slots();
        let mut lister = Lister::new(graph);
        let listed = lister.list(&slots);
        assert!(listed.len() <= MAX_LISTED_BYTES);
        let listed: Value = serde_json::from_slice(listed).unwrap();
        for schema in [&listed, &graph.full_schema(&slots).schema] {
            let fault = jsonschema::draft202012::meta::validate(schema).err();
            assert!(fault.is_none(), "{schema} is no JSON Schema: {fault:?}");
        }

        // An example has the least that a call needs, and a sample has all that it may hold.
        let least = graph.example(&tool.least_slots(), |_| Need::Nothing);
        let checker = Checker::default();
        for slot in &slots {
            let mut fuller: Map<_, _> = least.clone();
            fuller.insert(slot.name.to_owned(), graph.sample(slot.schema));
            request::check(tool, graph, &checker, fuller);
        }
        request::check(tool, graph, &checker, least);
    }
}
