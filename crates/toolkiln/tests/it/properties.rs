//! What must hold for any description and any overlay.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};
use toolkiln::base::{Risk, Status};
use toolkiln::compile::decide::{self, Selection, Terms};
use toolkiln::compile::{Options, Review, compile};
use toolkiln::overlay::{Overlay, Signature};
use toolkiln::review::{Changes, Commands};
use toolkiln::surface::Tool;
use toolkiln_document::{Document, Source};

use crate::support::{notes, repository};

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    let members = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, member)| (key.replace('~', "~0").replace('/', "~1"), member));
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, item)| (index.to_string(), item));
    members.chain(items).for_each(|(step, child)| pointers(child, format!("{at}/{step}"), found));
    found.push(at);
}

/// One change to a JSON document, anywhere in it.
#[derive(Clone, Debug)]
struct Mutation {
    target: Index,
    source: Index,
    word: Index,
    kind: u8,
}

fn mutation() -> impl Strategy<Value = Mutation> {
    any::<(Index, Index, Index, u8)>().prop_map(|(target, source, word, kind)| Mutation {
        target,
        source,
        word,
        kind,
    })
}

const KEYS: &[&str] = &[
    "unattended",
    "anonymous",
    "risk",
    "digest",
    "post",
    "delete",
    "summary",
    "security",
    "$ref",
    "allOf",
    "oneOf",
    "items",
    "enum",
    "discriminator",
    "readOnly",
    "POST /notes",
    "DELETE /notes/{id}",
    "/notes/{x}",
];

impl Mutation {
    fn apply(&self, document: &mut Value) {
        let mut all = Vec::new();
        pointers(document, String::new(), &mut all);
        let source = self.source.get(&all);
        let plain = [
            json!(true),
            json!("read"),
            json!("write"),
            json!("Delete everything"),
            json!(null),
            json!(-1),
            json!([]),
            json!({"$ref": format!("#{source}")}),
        ];
        let value = if self.kind & 1 == 0 {
            self.word.get(&plain).clone()
        } else {
            document.pointer(source).unwrap().clone()
        };
        match (document.pointer_mut(self.target.get(&all).as_str()).unwrap(), self.kind / 2 % 3) {
            (Value::Object(members), 0) => {
                _ = members.insert((*self.word.get(KEYS)).to_owned(), value)
            }
            (Value::Object(members), 1) if !members.is_empty() => {
                let key = members.keys().nth(self.word.index(members.len())).unwrap().clone();
                members.shift_remove(&key);
            }
            (target, _) => *target = value,
        }
    }
}

#[derive(Clone, Debug)]
enum Step {
    Describe(Mutation),
    EditOverlay(Mutation),
    Approve(Index, bool),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        mutation().prop_map(Step::Describe),
        mutation().prop_map(Step::EditOverlay),
        any::<(Index, bool)>().prop_map(|(tool, flag)| Step::Approve(tool, flag))
    ]
}

fn read(document: &Value) -> Option<toolkiln::ir::Api> {
    toolkiln::ingest::from_source(
        Source::decode("api.json".into(), document.to_string().into()).ok()?,
        &Default::default(),
    )
    .ok()
}

/// What a tool can send and what the model reads, worked out without its digest.
fn powers(tool: &Tool, listed: &Value) -> String {
    let placements: Vec<_> = tool.arguments.iter().map(|argument| &argument.placement).collect();
    let mut powers = json!([
        tool.operation,
        tool.risk,
        tool.server,
        placements,
        listed["inputSchema"],
        tool.description.split(". ").next()
    ]);
    powers.sort_all_objects();
    powers.to_string()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, failure_persistence: None, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_sequence_of_edits_makes_an_unapproved_change_runnable(steps in prop::collection::vec(step(), 1..14)) {
        let (mut document, mut overlay, options) = (notes(), Overlay::default(), Options::default());
        let (mut approved, mut seen) = (HashSet::new(), HashSet::new());
        let signature = Signature { by: "reviewer".into(), at: "now".into(), reason: None };
        for step in steps {
            let mut just_approved = None;
            match step {
                Step::Describe(mutation) => {
                    let mut changed = document.clone();
                    mutation.apply(&mut changed);
                    document = if read(&changed).is_some() { changed } else { document };
                }
                Step::EditOverlay(mutation) => {
                    let mut changed = serde_json::to_value(&overlay).unwrap();
                    mutation.apply(&mut changed);
                    overlay = serde_json::from_value(changed).unwrap_or(overlay);
                }
                Step::Approve(tool, unattended) => {
                    let api = read(&document).unwrap();
                    let compilation = compile(&api, &overlay, &options).unwrap();
                    let Some(verdict) = Some(compilation.verdicts()).filter(|all| !all.is_empty()).map(|all| tool.get(all)) else { continue };
                    let selection = Selection { names: vec![verdict.name.to_string()], ..Selection::default() };
                    let Ok(outcome) = decide::approve(&compilation, &selection, Terms { unattended, anonymous: true, as_risk: None }, &signature) else { continue };
                    approved.insert(compilation.digest(verdict));
                    just_approved = Some(compilation.digest(verdict));
                    overlay = outcome.overlay;
                }
            }
            let api = read(&document).unwrap();
            let surface = compile(&api, &overlay, &options).unwrap().surface();
            for (tool, listed) in surface.tools.iter().zip(toolkiln::mcp::tools(&surface, toolkiln::mcp::Layout::Flat)) {
                prop_assert!(tool.risk != Risk::Read || tool.operation.as_str().starts_with("GET "));
                if tool.risk != Risk::Read {
                    let powers = powers(tool, &serde_json::to_value(listed).unwrap());
                    seen.extend(just_approved.filter(|digest| *digest == tool.digest).map(|_| powers.clone()));
                    prop_assert!(approved.contains(&tool.digest) && seen.contains(&powers), "{powers}");
                    prop_assert!(tool.policy.confirm || tool.risk == Risk::Write);
                }
            }
        }
    }

    #[test]
    fn no_description_makes_a_stage_panic_or_lose_an_operation(example in 0..3usize, mutations in prop::collection::vec(mutation(), 1..10)) {
        let path = repository().join("examples").join(["notes", "shop", "archive"][example]).join("openapi.yaml");
        let mut document = Document::parse(Source::read(&path).unwrap()).unwrap().root().to_value();
        let (old, overlay, options) = (read(&document).unwrap(), Overlay::default(), Options::default());
        mutations.iter().for_each(|mutation| mutation.apply(&mut document));
        let Some(api) = read(&document) else { return Ok(()) };
        let before = compile(&api, &overlay, &options).unwrap();
        let signature = Signature { by: "reviewer".into(), at: "now".into(), reason: None };
        let Ok(outcome) = decide::approve(&before, &Selection::default(), Terms { anonymous: true, ..Terms::default() }, &signature) else { return Ok(()) };
        let compilation = compile(&api, &outcome.overlay, &options).unwrap();
        let surface = compilation.surface();
        prop_assert_eq!(surface.tools.len() + surface.withheld.len(), api.operations.len());
        prop_assert!(compilation.verdicts().iter().all(|verdict| verdict.review != Review::Lapsed && (verdict.status != Status::Withheld || verdict.risk == Risk::Unknown)));
        for (tool, listed) in surface.tools.iter().zip(toolkiln::mcp::tools(&surface, toolkiln::mcp::Layout::Flat)) {
            prop_assert!(jsonschema::meta::is_valid(&listed.schema_as_json_value()) && listed.input_schema.contains_key("properties"), "{:?}", listed);
            let (graph, slots) = (&surface.schemas, tool.slots());
            let full = graph.validation_schema(&slots, &graph.whole_scope(&slots), &|_| true);
            prop_assert!(jsonschema::validator_for(&full).is_ok(), "{full}");
        }
        let changes = Changes::between(&compile(&old, &overlay, &options).unwrap(), &compilation);
        let commands = Commands { approve: String::new(), reject: String::new(), accept: String::new(), review: String::new() };
        prop_assert!(toolkiln::review::markdown(&compilation, &changes, &commands).starts_with("# Review"));
        prop_assert!(toolkiln::review::html(&compilation, &changes, &commands).ends_with("</html>\n"));
    }
}
