//! Matches a reply's elements to the choices and the repeating groups of their type.
//! Names match without their namespaces, since services often get those wrong.

use std::cell::Cell;

use foldhash::HashMap;
use toolkiln_base::wire::soap::{Complex, Layout, Particle};
use toolkiln_schema::{Graph, Keyword, View};

use super::read::Element;

/// The layout and the schema of one round of the group under `key`.
pub(super) fn round_of<'a>(
    graph: &'a Graph,
    owner: &View<'_>,
    key: &str,
) -> Option<(&'a Complex, View<'a>)> {
    let schema = graph.certain(&graph.certain(&owner.member(key)).each(Keyword::Items));
    let Some(Layout::Complex(layout)) = schema.layout() else { return None };
    Some((layout, schema))
}

/// The leaves of the branches that `elements` fit best, in order.
pub(super) fn chosen<'p>(
    graph: &Graph,
    content: &'p [Particle],
    owner: &View<'_>,
    elements: &[Element<'_>],
) -> Vec<&'p Particle> {
    let names = elements.iter().map(|element| element.tag_name());
    let names = names.map(|name| (name.name(), name.namespace().unwrap_or_default())).collect();
    fit(graph, content, owner, &names).1
}

/// A member that is there counts for a branch, more so in its own namespace. One that is lacking
/// counts against it.
fn fit<'p>(
    graph: &Graph,
    particles: &'p [Particle],
    owner: &View<'_>,
    names: &HashMap<&str, &str>,
) -> (isize, Vec<&'p Particle>) {
    let (mut total, mut leaves) = (0, Vec::new());
    for particle in particles {
        let (score, inner) = match particle {
            Particle::Element(member) => {
                let found = names.get(member.name.local.as_str());
                let score = found.map_or(-2, |uri| 2 + isize::from(*uri == member.name.namespace));
                (score, vec![particle])
            }
            Particle::Any { .. } => (0, Vec::new()),
            Particle::Rounds { key, .. } => {
                let score = round_of(graph, owner, key)
                    .map_or(0, |(round, schema)| fit(graph, &round.content, &schema, names).0);
                (score, vec![particle])
            }
            Particle::Choice { many: false, parts, .. } => parts
                .chunks(1)
                .rev()
                .map(|branch| fit(graph, branch, owner, names))
                .max_by_key(|(score, _)| *score)
                .unwrap_or_default(),
            _ => fit(graph, particle.parts(), owner, names),
        };
        total += if particle.is_optional() { score.max(0) } else { score };
        leaves.extend(inner);
    }
    (total, leaves)
}

/// How many of `elements` one pass through `particles` takes, and whether it lacks nothing.
/// Each element that is looked at costs some of `room`, since branches may look at the same ones.
pub(super) fn span(
    graph: &Graph,
    particles: &[Particle],
    owner: &View<'_>,
    elements: &[Element<'_>],
    room: &Cell<usize>,
) -> (usize, bool) {
    let (mut total, mut is_whole) = (0, true);
    for particle in particles {
        let rest = &elements[total..];
        let (length, whole) = match particle {
            Particle::Element(member) => {
                let most = room.get().min(if member.repeats { usize::MAX } else { 1 });
                let is_named = |at: &&Element<'_>| at.tag_name().name() == member.name.local;
                let length = rest.iter().take(most).take_while(is_named).count();
                room.set(room.get() - length);
                (length, length > 0)
            }
            Particle::Any { .. } => (0, true),
            Particle::Rounds { key, .. } => {
                let mut length = 0;
                if let Some((round, schema)) = round_of(graph, owner, key) {
                    while let (more @ 1.., whole) =
                        span(graph, &round.content, &schema, &rest[length..], room)
                    {
                        // A later round that lacks something belongs to what follows the group.
                        if !whole && length > 0 {
                            break;
                        }
                        length += more;
                    }
                }
                (length, length > 0)
            }
            Particle::Choice { parts, .. } => parts
                .chunks(1)
                .map(|branch| span(graph, branch, owner, rest, room))
                .max_by_key(|(length, whole)| (*length > 0, *whole, *length))
                .unwrap_or_default(),
            Particle::Sequence { parts, .. } => span(graph, parts, owner, rest, room),
        };
        total += length;
        is_whole &= whole || (length == 0 && particle.is_optional());
    }
    (total, is_whole)
}
