//! Holds the tools to a budget. A model sees one group at a time and only rates; the choice across
//! groups is made here, so the budget is met whatever it answers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::merges::Merge;
use crate::vet::Vetter;

impl Vetter<'_> {
    /// Omits the least useful tools until at most `budget` are left, or only those that must stay.
    pub(crate) fn trim(&mut self, budget: usize, merges: &mut Vec<Merge>) {
        let verdicts = self.compilation.verdicts();
        let is_alone = |at: &&usize| {
            !self.omitted.contains(at)
                && self.stands_alone(**at).is_ok()
                && !merges.iter().any(|merge| merge.members.contains(at))
        };
        let alone = self.advice.keys().filter(is_alone).map(|at| vec![*at]);
        let mut tools: Vec<_> = alone.chain(merges.iter().map(|it| it.members.clone())).collect();
        tools.sort_unstable();
        // Among equals, what runs stays before what is withheld, and the groups take turns.
        let mut turns = BTreeMap::<_, usize>::new();
        let rank = |members: Vec<usize>| {
            let rating =
                members.iter().filter_map(|at| Some(self.advice.get(at)?.usefulness)).max()?;
            let first = &verdicts[*members.first()?];
            let standing = (Reverse(rating), !first.status.is_runnable());
            let turn = turns.entry((standing, &first.group)).and_modify(|it| *it += 1).or_default();
            Some((standing, *turn, members))
        };
        let mut ranked: Vec<_> = tools.into_iter().filter_map(rank).collect();
        ranked.sort_unstable();
        let excess = self.left(merges).saturating_sub(budget);
        for ((Reverse(rating), _), _, members) in ranked.into_iter().rev().take(excess) {
            merges.retain(|merge| merge.members != members);
            for at in members {
                let because = format!("over the budget of {budget} tools");
                let reason =
                    format!("the model rated it {rating} of 5, and code applied the budget");
                self.leave_out(at, because, "curation.budget", reason);
            }
        }
    }
}
