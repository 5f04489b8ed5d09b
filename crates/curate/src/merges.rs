//! A model says only which reads belong together, and what to call them. The views are named here.

use std::collections::{BTreeMap, BTreeSet};

use toolkiln_base::{Risk, Status, ToolName};
use toolkiln_overlay::Change;
use toolkiln_plan::{Kind, MAX_MERGED_ARGUMENTS, MAX_VIEWS, Proposal};

use crate::vet::{Check, Vetter, require};

pub(crate) struct Merge {
    name: ToolName,
    /// The places of two or more reads.
    pub(crate) members: Vec<usize>,
}

impl Vetter<'_> {
    pub(crate) fn merges(&mut self) -> Vec<Merge> {
        let (verdicts, accepted) = (self.compilation.verdicts(), self.compilation.compounds());
        let mut wanted = BTreeMap::<_, Vec<_>>::new();
        for (at, advice) in self.advice.iter().filter(|(at, _)| !self.omitted.contains(at)) {
            let Some(name) = advice.merge_into.as_deref() else { continue };
            let tool = &verdicts[*at].name;
            if !accepted.iter().any(|it| it.name.as_str() == name && it.steps.contains(tool)) {
                wanted.entry((&verdicts[*at].group, name)).or_default().push(*at);
            }
        }
        let mut merges = Vec::new();
        for ((_, name), mut members) in wanted {
            members.retain(|at| {
                self.can_be_view(*at).map_err(|why| self.refuse(Kind::Merge, *at, &why)).is_ok()
            });
            let Some(&first) = members.first() else { continue };
            match self.fit_one_tool(&members).and_then(|()| self.claim(name)) {
                Ok(name) => merges.push(Merge { name, members }),
                Err(why) => self.refuse(Kind::Merge, first, &why),
            }
        }
        merges
    }

    fn can_be_view(&self, at: usize) -> Check {
        let verdict = &self.compilation.verdicts()[at];
        require(verdict.risk == Risk::Read, || {
            format!("it is {}, and a merged tool is a read", verdict.risk)
        })?;
        require(verdict.status == Status::Enabled, || format!("it is {}", verdict.status))?;
        self.stands_alone(at)
    }

    fn fit_one_tool(&self, members: &[usize]) -> Check {
        require((2..=MAX_VIEWS).contains(&members.len()), || {
            format!(
                "a merge takes 2 to {MAX_VIEWS} reads of one group, and this has {}",
                members.len()
            )
        })?;
        let arguments: BTreeSet<_> =
            members.iter().flat_map(|at| &self.compilation.plan.tools[*at].arguments).collect();
        require(arguments.len() <= MAX_MERGED_ARGUMENTS, || {
            format!("the merged tool would have more than {MAX_MERGED_ARGUMENTS} arguments")
        })
    }

    pub(crate) fn propose_merge(&mut self, Merge { name, members }: Merge) {
        let names: Vec<_> =
            members.iter().map(|at| &self.compilation.verdicts()[*at].name).collect();
        let views = views(&names).into_iter().zip(members.iter().map(|at| self.key(*at))).collect();
        let model = members.first().map_or("", |at| self.model(*at));
        let reason = format!("{} running reads of one group", members.len());
        let change = Change::Merge { name: name.clone(), views };
        self.vetted.proposals.push(Proposal::by_model(
            model,
            &name,
            change,
            "curation.merge",
            reason,
        ));
    }

    /// How many tools there are after the omissions so far, and `merges`.
    pub(crate) fn left(&self, merges: &[Merge]) -> usize {
        let saved: usize = merges.iter().map(|it| it.members.len() - 1).sum();
        self.vetted.tools.0 - self.omitted.len() - saved
    }
}

/// Each name without the words that all of them have, if that tells them apart.
fn views(names: &[&ToolName]) -> Vec<String> {
    let is_shared =
        |word: &str| names.iter().all(|it| it.as_str().split('_').any(|own| own == word));
    let short = |name: &&ToolName| {
        let own: Vec<_> = name.as_str().split('_').filter(|word| !is_shared(word)).collect();
        if own.is_empty() { name.to_string() } else { own.join("_") }
    };
    let short: Vec<_> = names.iter().map(short).collect();
    if BTreeSet::from_iter(&short).len() == names.len() {
        short
    } else {
        names.iter().map(ToString::to_string).collect()
    }
}
