//! What `search_tools` answers.

use serde_json::{Value, json};
use toolkiln_base::text;
use toolkiln_schema::{Graph, Slot, Types};
use toolkiln_surface::{Offer, Surface};

use super::lookup::Lookups;
use crate::rank::{Index, candidates};

pub(super) const DEFAULT_HITS: usize = 8;
pub(super) const MAX_HITS: usize = 50;
const MAX_SUMMARY_BYTES: usize = 200;
const MAX_REQUIRED: usize = 20;

/// The index of one surface, or of several.
pub struct Finder {
    index: Index,
    /// One for each surface.
    lookups: Vec<Lookups>,
}

impl Finder {
    pub fn new(surface: &Surface) -> Self {
        Self::across(&[surface])
    }

    pub(crate) fn across(surfaces: &[&Surface]) -> Self {
        let lookups = surfaces.iter().map(|surface| Lookups::new(surface)).collect();
        Self { index: Index::new(surfaces), lookups }
    }

    /// What `search_tools` answers. `surface` must be the one that it was built from.
    pub fn answer(&self, surface: &Surface, query: &str, limit: Option<usize>) -> Value {
        self.answer_across(&[surface], query, limit)
    }

    /// The name of the tool that a search ranks first, where the surface's tool at `own` is meant.
    /// In a very large API, only the tools that share the query's rarest words are compared.
    pub fn winner(&self, query: &str, own: usize) -> Option<&str> {
        self.index.winner(query, own)
    }

    pub(crate) fn answer_across(
        &self,
        surfaces: &[&Surface],
        query: &str,
        limit: Option<usize>,
    ) -> Value {
        let found = self.index.search(query, limit.unwrap_or(DEFAULT_HITS).min(MAX_HITS));
        let hit_at = |at: &usize| {
            let (mount, offer) = candidates(surfaces).nth(*at)?;
            Some(hit(surfaces.get(mount)?, self.lookups.get(mount)?, offer))
        };
        let mut answer = json!({"tools": found.tools.iter().filter_map(hit_at).collect::<Value>()});
        if !found.withheld.is_empty() {
            let all = || surfaces.iter().flat_map(|surface| &surface.withheld);
            let withheld = found.withheld.iter().filter_map(|at| all().nth(*at));
            answer["withheld"] = withheld
            .map(|tool| json!({"name": tool.name, "status": tool.status, "reason": tool.reasons.last()}))
            .collect();
            answer["next"] = "Withheld tools cannot be called. If the task needs one, tell the user: only a reviewer can change this.".into();
        } else if found.tools.is_empty() {
            answer["next"] = "Nothing matches. Try other words, or the name of a group.".into();
        }
        answer
    }
}

fn hit(surface: &Surface, lookups: &Lookups, offer: Offer<'_>) -> Value {
    let slots = offer.open_slots();
    let required = slots.iter().filter(|slot| slot.required).take(MAX_REQUIRED);
    let mut hit = json!({
        "name": offer.name(),
        "risk": offer.risk(),
        "summary": text::shorten(offer.description(), MAX_SUMMARY_BYTES),
        "required": required.map(|slot| (slot.name, outline(&surface.schemas, slot))).collect::<Value>(),
    });
    let Offer::Tool(tool) = offer else { return hit };
    if let Some((merged, selector, view)) = surface.view_of(tool) {
        hit["name"] = merged.as_str().into();
        hit["arguments"] = json!({selector.as_str(): view});
    }
    let lookups = lookups.of(surface, tool);
    if !lookups.is_empty() {
        hit["values_from"] = lookups.into_iter().collect();
    }
    hit
}

/// An argument's type, or the members that it requires with theirs: enough for a simple call.
fn outline(graph: &Graph, slot: &Slot<'_>) -> Value {
    let kind = |types: Types| match types {
        Types::ANY => "any".to_owned(),
        types => types.names().collect::<Vec<_>>().join(" or "),
    };
    let view = graph.certain(&[slot.schema]);
    let mut members = view.properties();
    members
        .retain(|(name, ids)| view.requires(name) && !ids.iter().any(|id| graph.is_read_only(*id)));
    if members.is_empty() {
        return kind(graph.meant_types(slot.schema)).into();
    }
    let members = members.into_iter().take(MAX_REQUIRED).map(|(name, ids)| {
        let types = ids.iter().fold(Types::ANY, |types, id| types & graph.meant_types(*id));
        (text::visible(text::prefix(name, 80)), kind(types))
    });
    members.collect()
}
