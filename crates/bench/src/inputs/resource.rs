//! What a generated API calls its resources. Names do not depend on the seed.

use serde_json::Value;

use crate::Result;
use crate::rig::verify;

const AREAS: &str = "garden harbor studio museum bakery orchard depot clinic campus theater \
    quarry vineyard foundry library airport stadium kitchen nursery factory gallery marina ranch \
    cinema hostel dairy mill arena forest canal plaza tower";
const KINDS: &str = "annual spare shared daily indoor mobile remote seasonal weekly outdoor \
    antique modular compact heavy narrow coastal northern southern eastern western upper lower \
    inner outer wooden metal glass stone paper round square tall short quiet bright warm cool";
const THINGS: &str = "shelter crate lantern ladder ticket basket barrel cabinet trolley pallet \
    poster journal sensor engine valve pump funnel panel locker table chair carpet curtain easel \
    kettle oven freezer tractor trailer wagon cable anchor banner beacon bucket hammer helmet \
    jacket magnet needle pillow ribbon saddle shovel spindle tunnel turbine";

/// A collection with five operations: list, create, get, update and delete.
pub(crate) struct Resource {
    words: [&'static str; 3],
}

impl Resource {
    /// The lists' lengths are distinct primes, so no name comes twice in the first 53,909.
    pub(crate) fn nth(at: usize) -> Self {
        let word = |list: &'static str| {
            let mut words = list.split_whitespace();
            words.nth(at % words.clone().count()).unwrap_or_default()
        };
        Self { words: [AREAS, KINDS, THINGS].map(word) }
    }

    pub(crate) fn group(&self) -> &'static str {
        self.words[0]
    }

    pub(crate) fn phrase(&self) -> String {
        self.words.join(" ")
    }

    pub(crate) fn path(&self) -> String {
        let [area, kind, thing] = self.words;
        format!("/{area}/{kind}-{thing}s")
    }

    pub(crate) fn type_name(&self) -> String {
        self.words.map(|word| word[..1].to_uppercase() + &word[1..]).concat()
    }

    /// The name that toolkiln gives the tool for one of the five verbs.
    pub(crate) fn tool(&self, verb: &str) -> String {
        format!("{verb}_{}{}", self.words.join("_"), if verb == "list" { "s" } else { "" })
    }

    pub(crate) fn search_query(&self) -> String {
        format!("list the {}s", self.phrase())
    }

    /// The answer to [`search_query`](Self::search_query) must have the list.
    pub(crate) fn verify_found(&self, answer: &Value) -> Result {
        let (mut tools, list) =
            (answer["tools"].as_array().into_iter().flatten(), self.tool("list"));
        verify(tools.any(|tool| tool["name"] == list), &list, answer)
    }
}

#[test]
fn names_are_distinct_at_the_largest_scale() {
    let names = (0..50_030).map(|at| Resource::nth(at).words);
    assert_eq!(names.collect::<std::collections::HashSet<_>>().len(), 50_030);
}
