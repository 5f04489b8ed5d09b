//! Whether tools are listed or searched.

use toolkiln_schema::Lister;
use toolkiln_surface::{Offer, Surface};

/// The most tools that every common client takes.
pub const MAX_LISTED_TOOLS: usize = 128;
/// About 50,000 tokens, which a client spends before the model has done anything.
const MAX_LIST_BYTES: usize = 200_000;
/// A listed tool's keys and annotations, and its argument that selects.
const FRAME_BYTES: usize = 250;
/// `describe_tool` and `read_result`.
const OWN_TOOLS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Every runnable tool is listed.
    Flat,
    /// A few fixed tools find, describe and call the others.
    Search,
}

impl Layout {
    /// Flat, unless that list would be too large. Schemas are written only until that is known.
    pub fn fitting(surfaces: &[&Surface]) -> Self {
        if surfaces.iter().flat_map(|it| it.offers()).count() + OWN_TOOLS > MAX_LISTED_TOOLS {
            return Self::Search;
        }
        let room = surfaces.iter().try_fold(MAX_LIST_BYTES, |room, surface| {
            let mut lister = Lister::new(&surface.schemas);
            surface.offers().try_fold(room, |room, tool| {
                let words = tool.name().as_str().len() + tool.description().len();
                room.checked_sub(FRAME_BYTES + words + lister.list(&tool.open_slots()).len())
            })
        });
        if room.is_some() { Self::Flat } else { Self::Search }
    }

    pub(crate) fn lists(self, offer: Offer<'_>) -> bool {
        self == Self::Flat || matches!(offer, Offer::Tool(tool) if tool.listed)
    }
}
