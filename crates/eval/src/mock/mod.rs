//! Derives a fake API with state from a description. The runtime runs it.

mod call;
mod deferred;
mod effects;
mod fixtures;
mod keys;
mod kind;
mod lists;
mod rules;
mod shape;
mod target;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use toolkiln_base::{OperationKey, Version};
use toolkiln_compile::Compilation;
use toolkiln_runtime::fake::{Action, Collection, Effect};
use toolkiln_runtime::{Fake, FakeRequest, Response, Sample};
use toolkiln_surface::Surface;

use self::call::Call;
pub use self::deferred::Deferred;
pub use self::fixtures::Fixtures;
use self::kind::{Kind, Use};
pub use self::rules::Rule;
use self::target::Paths;

/// A fake API, as the runtime takes it.
pub type Samples = BTreeMap<OperationKey, Sample>;

/// It rests on the description alone, so every surface of one description meets the same API.
/// A copy has none of the changes that calls have made.
#[derive(Clone)]
pub struct Mock {
    operations: Arc<Vec<(OperationKey, Sample, Option<Rule>)>>,
    positions: Arc<HashMap<OperationKey, usize>>,
    collections: BTreeMap<String, Collection>,
}

/// What the mock does with each operation, and how sure it is.
#[derive(Serialize, JsonSchema)]
pub struct Account {
    pub version: Version<1>,
    pub operations: Vec<Row>,
}

#[derive(Serialize, JsonSchema)]
pub struct Row {
    pub operation: OperationKey,
    /// `list`, `read`, `create`, `update` or `delete`. With null, the answer is always the example.
    pub effect: Option<&'static str>,
    pub collection: Option<String>,
    /// The field that tells its records apart.
    pub key: Option<String>,
    /// The argument that picks a record.
    pub picked_by: Option<String>,
    /// The arguments that filter a list. Any other is ignored, but for paging.
    pub filters: Vec<String>,
    #[serde(flatten)]
    pub rule: Option<Rule>,
    /// It has a doubtful rule, or none.
    pub is_guess: bool,
}

impl Mock {
    pub fn of(compilation: &Compilation<'_>) -> Self {
        let api = compilation.api;
        let mut samples: Vec<_> = api.operations.iter().map(|it| call::sample(api, it)).collect();
        let described = api.operations.iter().zip(&compilation.plan.tools).zip(&samples);
        let calls: Vec<_> = described
            .map(|((it, tool), sample)| Call::new(api, it, &tool.arguments, sample))
            .collect();
        let (paths, mut groups) = (Paths::of(&calls), BTreeMap::<_, Vec<_>>::new());
        for (at, call) in calls.iter().enumerate() {
            let Some(target) = paths.target(call) else { continue };
            groups.entry(target.identity()).or_default().push(Use { at, call, target });
        }
        let (mut found, mut collections) = (vec![None; calls.len()], BTreeMap::new());
        for uses in groups.values() {
            let Some(kind) = Kind::of(uses) else { continue };
            uses.iter().for_each(|it| found[it.at] = effects::of(it, &kind));
            let actions = || uses.iter().filter_map(|it| Some(&found[it.at].as_ref()?.0.action));
            if actions().next().is_some() {
                let makes =
                    actions().any(|it| matches!(it, Action::Create { .. } | Action::Update(_)));
                collections.insert(kind.name.clone(), kind.collection(makes));
            }
        }
        let keys = api.operations.iter().map(|operation| operation.key.value.clone());
        let operations = keys.zip(samples.drain(..)).zip(found).map(|((key, sample), found)| {
            let (effect, rule) = found.unzip();
            (key, Sample { effect, ..sample }, rule)
        });
        let operations: Vec<_> = operations.collect();
        let positions = operations.iter().enumerate().map(|(at, it)| (it.0.clone(), at)).collect();
        Self { operations: Arc::new(operations), positions: Arc::new(positions), collections }
    }

    /// The part that `surface` can reach.
    pub fn into_samples(self, surface: &Surface) -> Samples {
        self.into_samples_of(surface.tools.iter().map(|tool| &tool.operation))
    }

    fn into_samples_of<'k>(mut self, keys: impl Iterator<Item = &'k OperationKey>) -> Samples {
        let operations = Arc::unwrap_or_clone(self.operations);
        let mut all: Samples = operations.into_iter().map(|(key, it, _)| (key, it)).collect();
        let reached = keys.filter_map(|key| {
            let (key, mut sample) = all.remove_entry(key)?;
            let name = sample.effect.as_ref().map(|effect| &effect.collection);
            sample.keeps = name.and_then(|name| self.collections.remove(name));
            Some((key, sample))
        });
        reached.collect()
    }

    pub fn account(&self) -> Account {
        let row = |(operation, sample, rule): &(OperationKey, Sample, Option<Rule>)| {
            let effect = sample.effect.as_ref();
            let collection = effect.and_then(|effect| self.collections.get(&effect.collection));
            let filters = match effect.map(|effect| &effect.action) {
                Some(Action::List { filters, .. }) => &filters[..],
                _ => &[],
            };
            Row {
                operation: operation.clone(),
                effect: effect.map(|effect| effect.action.as_str()),
                collection: collection.map(|it| it.name.clone()),
                key: collection.and_then(|it| Some(it.key.as_ref()?.field.join("."))),
                picked_by: effect.and_then(|effect| Some(effect.key.as_ref()?.join("."))),
                filters: filters.iter().map(|filter| filter.argument.join(".")).collect(),
                rule: *rule,
                is_guess: rule.is_none_or(Rule::is_guess),
            }
        };
        Account { version: Version, operations: self.operations.iter().map(row).collect() }
    }

    pub(crate) fn collections(&self) -> impl Iterator<Item = &Collection> {
        self.collections.values()
    }

    fn sample(&self, operation: &OperationKey) -> Option<&Sample> {
        Some(&self.operations.get(*self.positions.get(operation)?)?.1)
    }

    fn effect(&self, operation: &OperationKey) -> Option<&Effect> {
        self.sample(operation)?.effect.as_ref()
    }

    pub(crate) fn action(&self, operation: &OperationKey) -> Option<&Action> {
        self.effect(operation).map(|effect| &effect.action)
    }

    pub(crate) fn collection_of(&self, operation: &OperationKey) -> Option<&str> {
        self.effect(operation).map(|effect| effect.collection.as_str())
    }

    pub(crate) fn digest(&self) -> toolkiln_base::Digest {
        let samples: Vec<_> = self.operations.iter().map(|(key, it, _)| (key, it)).collect();
        toolkiln_base::Hasher::default().as_json(&samples).as_json(&self.collections).finish()
    }
}

impl Fake for Mock {
    fn answer(&self, request: &FakeRequest<'_>) -> Response {
        let unknown = Sample::default();
        let sample = self.sample(request.operation).unwrap_or(&unknown);
        sample.answer(request, |name| self.collections.get(name))
    }
}
