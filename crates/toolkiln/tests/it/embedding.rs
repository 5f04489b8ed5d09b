//! A program that embeds the runtime, with hooks of its own.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use toolkiln::config::Config;
use toolkiln::runtime::{Code, Hooks};
use toolkiln::surface::Tool;

use crate::support::{Project, single};

struct NotThirteen;

impl Hooks for NotThirteen {
    fn before(&self, _: &Tool, arguments: &mut Map<String, Value>) -> Result<(), String> {
        let is_thirteen = arguments["filter"]["floor"].as_u64() == Some(13);
        if is_thirteen { Err("not that floor".to_owned()) } else { Ok(()) }
    }
}

#[test]
fn a_hook_sees_values_as_they_would_be_sent() {
    let schema = json!({"type": "object", "properties": {"floor": {"type": "integer"}}});
    let filter = json!([{"name": "filter", "in": "query", "schema": schema}]);
    let files = Project::new(&single("GET /rooms", json!({"parameters": filter})));
    let config = Config { spec: Some(files.path("api.json")), ..Config::default() };
    let project = toolkiln::Project::open(config).unwrap();
    let surface = project.compile().unwrap().surface();
    let runtime =
        project.into_runtime(surface, true, |it| it.hooks = Some(Arc::new(NotThirteen))).unwrap();
    let refusal = |filter: Value| {
        runtime
            .preview("it", Map::from_iter([("filter".to_owned(), filter)]))
            .err()
            .map(|it| it.code)
    };
    let refused = Some(Code::Refused);
    assert_eq!(
        [json!({"floor": 12}), json!({"floor": 13.0}), json!(r#"{"floor": 13}"#)].map(refusal),
        [None, refused, refused]
    );
}
