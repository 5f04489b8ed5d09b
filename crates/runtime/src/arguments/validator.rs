//! Builds a tool's validator from the schemas that its calls meet, since one tool may reach
//! every schema of an API.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::Value;
use toolkiln_schema::{Graph, Scope, Slot};
use toolkiln_surface::Tool;

/// A validator has more schemas only while the last call that rebuilt it met more.
const MAX_GATHERED: usize = 512;

/// One tool's last validator, and the scope that it was built for.
#[derive(Default)]
pub(crate) struct Checker(Mutex<Option<(Scope, Arc<Validator>)>>);

impl Checker {
    /// One that judges `arguments` as the tool's whole schema does.
    pub(super) fn validator(
        &self,
        tool: &Tool,
        graph: &Graph,
        arguments: &Value,
    ) -> Result<Arc<Validator>, String> {
        let mut slots = tool.slots();
        slots.retain(|slot| !tool.guards.iter().any(|it| it.path == [slot.name] && it.is_secret()));
        self.covering(graph, &slots, graph.scope_of(&slots, arguments))
    }

    fn covering(
        &self,
        graph: &Graph,
        slots: &[Slot<'_>],
        needed: Scope,
    ) -> Result<Arc<Validator>, String> {
        let gathered = match &*self.last() {
            Some((scope, validator)) if scope.covers(&needed) => return Ok(validator.clone()),
            Some((scope, _)) => Some(scope.joined(&needed)),
            None => None,
        };
        let scope = gathered.filter(|it| it.ids().len() <= MAX_GATHERED).unwrap_or(needed);
        let validator = Arc::new(build(graph, slots, &scope)?);
        *self.last() = Some((scope, validator.clone()));
        Ok(validator)
    }

    fn last(&self) -> MutexGuard<'_, Option<(Scope, Arc<Validator>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn build(graph: &Graph, slots: &[Slot<'_>], scope: &Scope) -> Result<Validator, String> {
    let options = || {
        let options = jsonschema::options().with_draft(Draft::Draft202012).offline();
        options.should_validate_formats(false).with_pattern_options(PatternOptions::regex())
    };
    let with_patterns = |usable: &dyn Fn(&str) -> bool| {
        options().build(&graph.validation_schema(slots, scope, usable))
    };
    // One pattern that is too large to compile would fail the whole validator.
    let compiles =
        |pattern: &str| options().build(&serde_json::json!({"pattern": pattern})).is_ok();
    with_patterns(&|_| true)
        .or_else(|_| with_patterns(&compiles))
        .map_err(|error| error.masked().to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, json};

    use super::*;

    #[test]
    fn a_validator_grows_with_what_is_sent_up_to_a_bound() {
        let fields = (0..2000).map(|at| (format!("f{at}"), json!(at + 3)));
        let object = json!({"properties": fields.collect::<Map<_, _>>()});
        let limits = (0..2000).map(|at| json!({"maximum": at}));
        let all = [json!({}), json!({"type": []}), object].into_iter().chain(limits);
        let all: Map<_, _> = all.enumerate().map(|(at, it)| (at.to_string(), it)).collect();
        let graph: Graph = serde_json::from_str(&json!(all).to_string()).unwrap();
        let schema = graph.iter().nth(2).unwrap().0;
        let slots = [Slot { name: "body", required: true, description: None, schema }];

        let checker = Checker::default();
        // Each field is at its limit, but for the last, which is `over` it.
        let check = |fields: std::ops::Range<usize>, over: usize| {
            let value = |at| json!(if at + 1 == fields.end { at + over } else { at });
            let body: Map<_, _> = fields.clone().map(|at| (format!("f{at}"), value(at))).collect();
            let arguments = json!({"body": body});
            let needed = graph.scope_of(&slots, &arguments);
            let validator = checker.covering(&graph, &slots, needed).unwrap();
            (validator.is_valid(&arguments), checker.last().as_ref().unwrap().0.ids().len())
        };
        assert_eq!(
            [check(0..2, 0), check(2..3, 1), check(0..1, 1)],
            [(true, 3), (false, 4), (false, 4)]
        );
        assert_eq!([check(3..400, 0), check(400..600, 1)], [(true, 401), (false, 201)]);
        assert_eq!([check(0..1999, 1), check(1999..2000, 1)], [(false, 2000), (false, 2)]);
    }
}
