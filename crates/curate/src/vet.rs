//! Checks advice against the tools as they are now. All that passes can be accepted together.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use foldhash::{HashMap, HashSet};
use toolkiln_base::{OperationKey, Status, ToolName, own_tool, text, words};
use toolkiln_compile::Compilation;
use toolkiln_overlay::{Change, Description, Edit};
use toolkiln_plan::{Kind, Proposal, understatement, wording};

use crate::mentions::Directory;
use crate::{Advice, Curation};

#[derive(Default)]
pub struct Vetted {
    /// What passed, and is not accepted yet.
    pub proposals: Vec<Proposal>,
    pub refusals: Vec<Refusal>,
    /// The tools that no model has answered for. Until there are none, the budget omits nothing.
    pub unanswered: usize,
    /// How many tools there are, withheld ones included, and how many with every proposal accepted.
    pub tools: (usize, usize),
}

/// Advice that is no proposal.
pub struct Refusal {
    pub kind: Kind,
    pub tool: ToolName,
    pub why: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "refused {}: {}", self.kind.id(&self.tool), self.why)
    }
}

pub(crate) type Check<T = ()> = Result<T, String>;

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(otherwise()) }
}

pub(crate) struct Vetter<'a> {
    pub(crate) compilation: &'a Compilation<'a>,
    /// By the operation's place.
    pub(crate) advice: BTreeMap<usize, &'a Advice>,
    taken: HashSet<ToolName>,
    renamed: Vec<(ToolName, usize)>,
    /// The place of the tool that has each description, or is proposed to.
    described: HashMap<String, usize>,
    /// The steps of accepted compounds, each with the kind of one that it is in.
    pub(crate) steps: BTreeMap<ToolName, Kind>,
    pub(crate) omitted: BTreeSet<usize>,
    pub(crate) vetted: Vetted,
}

/// The proposals in `curation`, and why the rest of it is none.
pub fn vet(compilation: &Compilation<'_>, curation: &Curation) -> Vetted {
    let advice: BTreeMap<_, _> = compilation
        .candidates()
        .filter_map(|at| Some((at, curation.on(compilation, at)?)))
        .collect();
    let mut compounds = compilation.compounds();
    compounds.retain(|it| !matches!(it.status, Status::Blocked | Status::Excluded));
    compounds.sort_by_key(|it| it.kind == Kind::Merge);
    let steps: BTreeMap<_, _> = compounds
        .iter()
        .flat_map(|it| it.steps.iter().map(|step| (step.clone(), it.kind)))
        .collect();
    let candidates = compilation.candidates().count();
    let now =
        candidates + compounds.len() - steps.values().filter(|it| **it == Kind::Merge).count();
    let names = compilation.plan.tools.iter().flat_map(|it| [&it.name.value, it.stable_name()]);
    let accepted = compilation.decisions.changes().iter().filter_map(|(_, change)| change.name());
    let mut vetter = Vetter {
        compilation,
        taken: names.chain(accepted).cloned().chain(own_tool::ALL.map(ToolName::nearest)).collect(),
        described: advice
            .keys()
            .map(|at| (words::snake(&compilation.plan.tools[*at].purpose.value), *at))
            .collect(),
        renamed: Vec::new(),
        steps,
        omitted: BTreeSet::new(),
        vetted: Vetted {
            unanswered: candidates - advice.len(),
            tools: (now, now),
            ..Vetted::default()
        },
        advice,
    };
    vetter.each(Kind::Omit, |it| it.omit.as_deref(), Vetter::omit);
    let mut merges = vetter.merges();
    if let Some(budget) = curation.budget.filter(|_| vetter.vetted.unanswered == 0) {
        vetter.trim(budget.get(), &mut merges);
    }
    vetter.vetted.tools.1 = vetter.left(&merges);
    merges.into_iter().for_each(|merge| vetter.propose_merge(merge));
    vetter.each(Kind::Name, |it| it.name.as_deref(), Vetter::rename);
    let renamed = std::mem::take(&mut vetter.renamed);
    let directory = Directory::new(compilation, &renamed);
    vetter.each(
        Kind::Description,
        |it| it.description.as_deref(),
        |vetter, at, text| vetter.describe(&directory, at, text),
    );
    vetter.vetted
}

impl<'a> Vetter<'a> {
    /// Checks one field of the advice on each tool that stays.
    fn each(
        &mut self,
        kind: Kind,
        field: fn(&'a Advice) -> Option<&'a str>,
        check: impl Fn(&mut Self, usize, &str) -> Check,
    ) {
        let given = self.advice.iter().filter(|(at, _)| !self.omitted.contains(at));
        let given: Vec<_> = given.filter_map(|(at, advice)| Some((*at, field(advice)?))).collect();
        for (at, words) in given {
            if let Err(why) = check(self, at, words) {
                self.refuse(kind, at, &why);
            }
        }
    }

    fn omit(&mut self, at: usize, because: &str) -> Check {
        wording::fault(because).map_or(Ok(()), Err)?;
        self.stands_alone(at)?;
        self.leave_out(
            at,
            because.to_owned(),
            "curation.omit",
            "its reason is the model's".to_owned(),
        );
        Ok(())
    }

    pub(crate) fn leave_out(
        &mut self,
        at: usize,
        because: String,
        rule: &'static str,
        reason: String,
    ) {
        self.omitted.insert(at);
        self.propose(at, Change::Omit { operation: self.key(at), because }, rule, reason);
    }

    fn rename(&mut self, at: usize, name: &str) -> Check {
        let tool = &self.compilation.plan.tools[at];
        if name == tool.name.value.as_str() || name == tool.stable_name().as_str() {
            return Ok(());
        }
        self.is_frank(at, name)?;
        if self.edit(at).is_some_and(|it| it.name.is_some()) {
            // The model's other answers may still call it so. A name that is proposed comes first.
            self.renamed.splice(0..0, ToolName::try_from(name.to_owned()).map(|it| (it, at)));
            return Err("a reviewer has named it".into());
        }
        let name = self.claim(name)?;
        self.renamed.push((name.clone(), at));
        let reason = "valid, free, and as frank about its effect".to_owned();
        self.propose(at, Change::Name { operation: self.key(at), name }, "curation.name", reason);
        Ok(())
    }

    fn describe(&mut self, directory: &Directory<'_>, at: usize, text: &str) -> Check {
        let (tool, of) = (&self.compilation.plan.tools[at], self.compilation.source_digest(at));
        let is_accepted = self.compilation.decisions.changes().iter().any(|(_, change)| {
            matches!(change, Change::Description(it) if it.of == of && it.text == text)
        });
        if is_accepted
            || text.trim_end_matches('.') == tool.own_purpose().value.trim_end_matches('.')
        {
            return Ok(());
        }
        require(self.edit(at).is_none_or(|it| it.description.is_none()), || {
            "a reviewer has described it".into()
        })?;
        require(text.contains(char::is_alphabetic), || "it has no words".into())?;
        self.is_frank(at, text)?;
        let mut mentions = BTreeMap::new();
        for (word, other) in directory.resolve(at, text)? {
            require(!self.omitted.contains(&other), || {
                format!("it mentions `{word}`, which is proposed for omission")
            })?;
            mentions.insert(word.to_owned(), self.key(other));
        }
        let first = *self.described.entry(words::snake(text)).or_insert(at);
        require(first == at, || {
            format!("it is the description of `{}` too", self.compilation.verdicts()[first].name)
        })?;
        let change = Description { operation: self.key(at), text: text.to_owned(), mentions, of };
        let reason = "all that it names exists".to_owned();
        self.propose(at, Change::Description(change), "curation.description", reason);
        Ok(())
    }

    fn is_frank(&self, at: usize, words: &str) -> Check {
        let Compilation { api, plan, .. } = self.compilation;
        let risk = self.compilation.verdicts()[at].risk;
        let understated = || understatement(&api.operations[at], &plan.tools[at], risk, words);
        wording::fault(words).or_else(understated).map_or(Ok(()), Err)
    }

    pub(crate) fn claim(&mut self, name: &str) -> Check<ToolName> {
        wording::fault(name).map_or(Ok(()), Err)?;
        let name = ToolName::try_from(text::shorten(name, 60).into_owned());
        let name = name.map_err(|error| error.to_string())?;
        require(self.taken.insert(name.clone()), || format!("the name `{name}` is taken"))?;
        Ok(name)
    }

    /// Fails where a reviewer has given the tool a place that an omission or a merge would take away.
    pub(crate) fn stands_alone(&self, at: usize) -> Check {
        require(self.edit(at).is_none_or(|it| !it.listed), || "a reviewer keeps it listed".into())?;
        match self.steps.get(&self.compilation.verdicts()[at].name) {
            Some(kind) => Err(format!("it is part of an accepted {kind}")),
            None => Ok(()),
        }
    }

    fn propose(&mut self, at: usize, change: Change, rule: &'static str, reason: String) {
        let about = self.compilation.plan.tools[at].stable_name();
        let proposal = Proposal::by_model(self.model(at), about, change, rule, reason);
        self.vetted.proposals.push(proposal);
    }

    pub(crate) fn refuse(&mut self, kind: Kind, at: usize, why: &str) {
        let tool = self.compilation.verdicts()[at].name.clone();
        self.vetted.refusals.push(Refusal { kind, tool, why: text::one_line(why).into_owned() });
    }

    pub(crate) fn model(&self, at: usize) -> &'a str {
        self.advice.get(&at).map_or("", |advice| &advice.model)
    }

    pub(crate) fn key(&self, at: usize) -> OperationKey {
        self.compilation.verdicts()[at].operation.clone()
    }

    fn edit(&self, at: usize) -> Option<&'a Edit> {
        self.compilation.decisions.edit(&self.compilation.verdicts()[at].operation)
    }
}
