//! Matches accepted proposals with the description as it is now. One that no longer fits is idle:
//! its tools are offered as if it had never been accepted.

mod describe;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde_json::Value;
use toolkiln_base::wire::Location;
use toolkiln_base::{ArgumentName, OperationKey, Risk, Status, ToolName, own_tool};
use toolkiln_ir::{Api, Input};
use toolkiln_overlay::{Change, Composite, Decisions, Edit};
use toolkiln_plan::Plan;

use toolkiln_surface::Projection;

use crate::compounds::Planned;
use crate::digests::LazyDigests;
use crate::{Filters, Verdict};

/// An accepted change that does nothing.
#[derive(Clone, Debug)]
pub struct Idle {
    pub id: String,
    pub why: String,
}

/// What accepted changes do to one tool.
#[derive(Default)]
pub(crate) struct Effects<'a> {
    /// Each with the value that is always sent for it, if it is required.
    pub(crate) hidden: Vec<(ArgumentName, Option<Value>)>,
    pub(crate) projection: Option<Projection>,
    pub(crate) is_resource: bool,
    pub(crate) merged_into: Option<&'a ToolName>,
}

#[derive(Default)]
pub(crate) struct Accepted<'a> {
    /// By the operation's place.
    effects: HashMap<usize, Effects<'a>>,
    pub(crate) compounds: Vec<Planned<'a>>,
    /// By the operation's place, as the agent is to read them.
    pub(crate) descriptions: Vec<(usize, String)>,
    pub(crate) idle: Vec<Idle>,
}

impl<'a> Accepted<'a> {
    pub(crate) fn fit(
        api: &Api,
        plan: &Plan,
        verdicts: &[Verdict],
        decisions: &Decisions<'a>,
        filters: &Filters,
        digests: &LazyDigests<'_>,
    ) -> Self {
        if decisions.changes().is_empty() {
            return Self::default();
        }
        let names = plan.tools.iter().flat_map(|tool| [&tool.name.value, tool.stable_name()]);
        let mut fitter = Fitter {
            api,
            plan,
            verdicts,
            decisions,
            digests,
            places: verdicts.iter().enumerate().map(|(at, it)| (&it.operation, at)).collect(),
            taken: names.cloned().chain(own_tool::ALL.map(ToolName::nearest)).collect(),
            accepted: Self::default(),
        };
        let is_excluded = |change: &Change| {
            !matches!(change, Change::Name { .. })
                && change.name().is_some_and(|name| filters.excludes_name(name))
        };
        let mut changes: Vec<_> =
            decisions.changes().iter().filter(|(_, change)| !is_excluded(change)).collect();
        changes.sort_by_key(|(_, change)| matches!(change, Change::Description(_)));
        for (id, change) in changes {
            if let Err(why) = fitter.apply(change) {
                fitter.accepted.idle.push(Idle { id: (*id).to_owned(), why });
            }
        }
        fitter.accepted
    }

    pub(crate) fn of(&self, place: usize) -> Option<&Effects<'a>> {
        self.effects.get(&place)
    }
}

struct Fitter<'a, 'c> {
    api: &'c Api,
    plan: &'c Plan,
    verdicts: &'c [Verdict],
    decisions: &'c Decisions<'a>,
    digests: &'c LazyDigests<'c>,
    places: HashMap<&'c OperationKey, usize>,
    taken: HashSet<ToolName>,
    accepted: Accepted<'a>,
}

type Fit<T = ()> = Result<T, String>;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Fit {
    if holds { Ok(()) } else { Err(otherwise()) }
}

impl<'a, 'c> Fitter<'a, 'c> {
    fn apply(&mut self, change: &'a Change) -> Fit {
        match change {
            Change::Name { operation, name } => {
                let present = &self.verdicts[self.place(operation)?].name;
                let is_edited = self.edit(operation).is_some_and(|edit| edit.name.is_some());
                require(present == name || is_edited, || format!("the name `{name}` is taken"))?;
            }
            Change::Description(description) => self.describe(description)?,
            Change::Omit { operation, .. } => _ = self.place(operation)?,
            Change::Hide { operation, arguments } => self.hide(operation, arguments)?,
            Change::Projection { operation, member, fields } => {
                let projection = Projection { member: member.clone(), fields: fields.clone() };
                self.effects(self.read(operation)?).projection = Some(projection);
            }
            Change::Resource { operation } => {
                let at = self.read(operation)?;
                let is_in_path = |it: &Input| {
                    it.placement.parameter().is_some_and(|it| it.location == Location::Path)
                };
                let is_open =
                    |it: &Input| it.required && self.api.schemas.only_value(it.schema).is_none();
                if let Some((name, _)) =
                    self.arguments(at).find(|(_, it)| is_open(it) && !is_in_path(it))
                {
                    return Err(format!(
                        "`{operation}` requires `{name}`, which is not in its path"
                    ));
                }
                self.effects(at).is_resource = true;
            }
            Change::Merge { name, views } => self.merge(name, views)?,
            Change::Composite(composite) => self.compose(composite)?,
        }
        Ok(())
    }

    fn hide(&mut self, operation: &OperationKey, names: &BTreeSet<String>) -> Fit {
        let at = self.place(operation)?;
        let mut hidden = Vec::new();
        // A reviewer's own pin or limit comes first.
        for name in names.iter().filter(|name| !self.is_guarded(operation, name)) {
            let (name, input) = self.argument(at, name)?;
            let value =
                self.api.schemas.only_value(input.schema).filter(|_| input.required).cloned();
            require(value.is_some() || !input.required, || {
                format!("`{name}` is required, and can have several values")
            })?;
            hidden.push((name.clone(), value));
        }
        self.effects(at).hidden.extend(hidden);
        Ok(())
    }

    /// A view that cannot run, or that is wanted on its own, drops out.
    fn merge(&mut self, name: &'a ToolName, views: &'a BTreeMap<String, OperationKey>) -> Fit {
        let (mut members, mut seen) = (Vec::new(), HashSet::default());
        for (view, operation) in views {
            let Ok(at) = self.read(operation) else { continue };
            let is_placed = self.accepted.of(at).is_some_and(|it| it.merged_into.is_some())
                || self.edit(operation).is_some_and(|edit| edit.listed);
            if self.verdicts[at].status == Status::Enabled && !is_placed && seen.insert(at) {
                members.push((view.as_str(), at));
            }
        }
        if members.len() < 2 {
            // A filter is about one run, and is not worth a word.
            let places =
                views.values().map(|operation| self.read(operation)).collect::<Fit<Vec<_>>>()?;
            return require(places.iter().any(|at| self.verdicts[*at].is_filtered()), || {
                "fewer than two of its views are left to merge".to_owned()
            });
        }
        self.claim(name)?;
        members.iter().for_each(|(_, at)| self.effects(*at).merged_into = Some(name));
        self.accepted.compounds.push(Planned::Merge { name, members });
        Ok(())
    }

    fn compose(&mut self, change: &'a Composite) -> Fit {
        let (lookup, action) = (self.read(&change.lookup)?, self.place(&change.action)?);
        let Composite { key, lookup_arguments, bind, .. } = change;
        require(self.verdicts[action].risk != Risk::Read, || {
            format!("`{}` changes nothing", change.action)
        })?;
        let is_free =
            ArgumentName::nearest(key).as_str() == key && self.argument(action, key).is_err();
        require(is_free, || format!("`{key}` cannot be the name of its key"))?;
        require(!bind.is_empty(), || "it binds no argument".to_owned())?;
        for name in bind.keys() {
            self.argument(action, name)?;
            let is_pinned = self.edit(&change.action).is_some_and(|edit| edit.pins(name));
            require(!is_pinned, || format!("`{name}` is pinned"))?;
        }
        let paging = self.api.operations[lookup].paging.as_ref();
        let position = paging.map(|it| it.value.position.path(&self.plan.tools[lookup].arguments));
        for (name, source) in lookup_arguments {
            self.argument(lookup, name)?;
            // A call sees only their masks, which are all alike.
            let secrets = [(&change.lookup, name), (&change.action, source)].map(|(step, name)| {
                let edit = self.edit(step).filter(|it| it.pins_secret(step, name))?;
                Some((edit.pin.get(name), edit.pin_env.get(name)))
            });
            require(secrets[0] == secrets[1], || match secrets {
                [Some(_), Some(_)] => {
                    format!("`{name}` is pinned to another secret in each of its steps")
                }
                _ => format!("`{name}` is pinned to a secret in only one of its steps"),
            })?;
            require(position.as_ref().is_none_or(|path| *path != [name.as_str()]), || {
                format!("it fills `{name}`, and a lookup must start at its first page")
            })?;
            if source != key {
                self.argument(action, source)?;
                require(!bind.contains_key(source), || {
                    format!("`{source}` is known only after the lookup")
                })?;
            }
        }
        let edit = self.edit(&change.lookup);
        let is_needed = |name: &str, input: &Input| match edit {
            Some(edit) if edit.pins(name) => false,
            _ => input.required || edit.is_some_and(|edit| edit.limit.contains_key(name)),
        };
        let mut missing = self
            .arguments(lookup)
            .filter(|(name, _)| !lookup_arguments.contains_key(name.as_str()));
        if let Some((name, _)) = missing.find(|(name, input)| is_needed(name.as_str(), input)) {
            return Err(format!("`{}` requires `{name}`, which nothing fills", change.lookup));
        }
        self.claim(&change.name)?;
        self.accepted.compounds.push(Planned::Composite { change, lookup, action });
        Ok(())
    }

    fn claim(&mut self, name: &ToolName) -> Fit {
        require(self.taken.insert(name.clone()), || format!("the name `{name}` is taken"))
    }

    fn effects(&mut self, at: usize) -> &mut Effects<'a> {
        self.accepted.effects.entry(at).or_default()
    }

    fn place(&self, operation: &OperationKey) -> Fit<usize> {
        self.places
            .get(operation)
            .copied()
            .ok_or_else(|| format!("there is no operation `{operation}`"))
    }

    fn read(&self, operation: &OperationKey) -> Fit<usize> {
        let at = self.place(operation)?;
        let risk = self.verdicts[at].risk;
        require(risk == Risk::Read, || format!("`{operation}` is {risk}, and not a read"))
            .map(|()| at)
    }

    fn edit(&self, operation: &OperationKey) -> Option<&'a Edit> {
        self.decisions.edit(operation)
    }

    fn is_guarded(&self, operation: &OperationKey, name: &str) -> bool {
        let mut paths = self
            .edit(operation)
            .into_iter()
            .flat_map(|it| it.pinned_paths().chain(it.limit.keys()));
        paths.any(|path| path.split('.').next() == Some(name))
    }

    fn arguments(
        &self,
        at: usize,
    ) -> impl Iterator<Item = (&'c ArgumentName, &'c Input)> + use<'c> {
        self.plan.tools[at]
            .arguments
            .iter()
            .zip(self.api.operations[at].inputs.iter().map(|it| &**it))
    }

    fn argument(&self, at: usize, name: &str) -> Fit<(&'c ArgumentName, &'c Input)> {
        let found = self.arguments(at).find(|(it, _)| it.as_str() == name);
        found.ok_or_else(|| format!("`{}` has no argument `{name}`", self.verdicts[at].operation))
    }
}
