//! Whether tools are listed or searched.

use toolkiln_schema::Lister;
use toolkiln_surface::Surface;

/// The most tools that every common client takes.
pub const MAX_LISTED_TOOLS: usize = 128;
/// About 50,000 tokens, which a client spends before the model has done anything.
const MAX_LIST_BYTES: usize = 200_000;
/// A listed tool's keys and annotations.
const FRAME_BYTES: usize = 150;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Every runnable tool is listed.
    Flat,
    /// Four fixed tools find, describe and call the others.
    Search,
}

impl Layout {
    /// Flat, unless that list would be too large. Schemas are written only until that is known.
    pub fn fitting(surface: &Surface) -> Self {
        if surface.tools.len() > MAX_LISTED_TOOLS {
            return Self::Search;
        }
        let mut lister = Lister::new(&surface.schemas);
        let room = surface.tools.iter().try_fold(MAX_LIST_BYTES, |room, tool| {
            let words = tool.name.as_str().len() + tool.description.len();
            room.checked_sub(FRAME_BYTES + words + lister.list(&tool.open_slots()).len())
        });
        if room.is_some() { Self::Flat } else { Self::Search }
    }
}
