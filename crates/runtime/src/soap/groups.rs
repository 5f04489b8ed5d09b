//! Matches a reply's elements to the choices and the repeating groups of their type.
//! Names match without their namespaces, since services often get those wrong.

use std::cell::{Cell, LazyCell};

use foldhash::{HashMap, HashSet};
use toolkiln_base::wire::soap::{Complex, Layout, Particle};
use toolkiln_schema::{Graph, Keyword, SchemaId, View};

use super::read::{Element, Object, Reader, Way};

impl<'a> Reader<'a> {
    /// Reads each of `elements` into the member, or the round, that it belongs to.
    pub(super) fn elements(
        &self,
        elements: &[Element<'a>],
        complex: &Complex,
        view: &View<'_>,
        object: &mut Object,
        way: &Way<'_>,
    ) -> Result<(), &'static str> {
        let chosen = chosen(self.graph, &complex.content, view, elements);
        let leaves: Vec<_> = complex.content.iter().flat_map(Particle::leaves).collect();
        let names = LazyCell::new(|| declared(self.graph, complex, &|key| view.member(key)));
        let spans = Spans {
            graph: self.graph,
            room: &self.room,
            is_declared: &|name| names.contains(name),
        };
        let (mut rest, mut last) = (elements, 0);
        while let [element, later @ ..] = rest {
            let name = element.local();
            let is_named = |leaf: &Particle| matches!(leaf, Particle::Element(member) if member.name.local == name);
            let takes = |leaf: &Particle| match leaf {
                Particle::Element(member) => {
                    is_named(leaf) && (member.repeats || !object.has(&member.key))
                }
                _ => spans.round(leaf, view, rest).is_some(),
            };
            // The schema's order tells namesakes apart, but a reply need not keep to it.
            let onward = chosen.iter().skip(last).position(|leaf| takes(leaf));
            last += onward.unwrap_or(0);
            let leaf = onward
                .and(chosen.get(last))
                .or_else(|| chosen.iter().find(|leaf| takes(leaf)))
                .or_else(|| chosen.iter().find(|leaf| is_named(leaf)))
                .or_else(|| leaves.iter().find(|leaf| is_named(leaf) || takes(leaf)));
            rest = match (leaf, leaf.and_then(|leaf| spans.round(leaf, view, rest))) {
                (_, Some((key, layout, schema, length))) => {
                    let (mut inner, way) = (Object::default(), way.deeper());
                    self.elements(&rest[..length], layout, &schema, &mut inner, &way)?;
                    object.push(key, inner.json(), true);
                    &rest[length..]
                }
                (Some(Particle::Element(member)), _) => {
                    let schemas = view.member(&member.key);
                    let schemas = if member.repeats {
                        self.graph.certain(&schemas).each(Keyword::Items)
                    } else {
                        schemas
                    };
                    let json = self.within(*element, &schemas, Some(way))?;
                    // A wildcard may say a member again, as Salesforce does with each record's `Id`.
                    let is_echo = !member.repeats
                        && object.has_just(&member.key, &json)
                        && leaves.iter().any(|leaf| matches!(leaf, Particle::Any { .. }));
                    if !is_echo {
                        object.push(&member.key, json, member.repeats);
                    }
                    later
                }
                _ => {
                    object.push(name, self.within(*element, &[], Some(way))?, false);
                    later
                }
            };
        }
        Ok(())
    }
}

/// The layout and the schema of one round of a repeating `group`.
fn round_of<'a>(graph: &'a Graph, group: &[SchemaId]) -> Option<(&'a Complex, View<'a>)> {
    let schema = graph.certain(&graph.certain(group).each(Keyword::Items));
    let Some(Layout::Complex(layout)) = schema.layout() else { return None };
    Some((layout, schema))
}

/// The names of the elements that `complex` declares, in its groups too. A wildcard is for all others.
pub(super) fn declared<'a>(
    graph: &'a Graph,
    complex: &'a Complex,
    member: &dyn Fn(&str) -> Vec<SchemaId>,
) -> HashSet<&'a str> {
    let mut names = HashSet::default();
    for leaf in complex.content.iter().flat_map(Particle::leaves) {
        match leaf {
            Particle::Element(element) => _ = names.insert(element.name.local.as_str()),
            Particle::Rounds { key, .. } => {
                if let Some((round, schema)) = round_of(graph, &member(key)) {
                    names.extend(declared(graph, round, &|key| schema.member(key)));
                }
            }
            _ => {}
        }
    }
    names
}

/// The leaves of the branches that `elements` fit best, in order.
fn chosen<'p>(
    graph: &Graph,
    content: &'p [Particle],
    owner: &View<'_>,
    elements: &[Element<'_>],
) -> Vec<&'p Particle> {
    let names = elements.iter().map(|element| (element.local(), element.namespace())).collect();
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
                let score = round_of(graph, &owner.member(key))
                    .map_or(0, |(round, schema)| fit(graph, &round.content, &schema, names).0);
                (score, vec![particle])
            }
            Particle::Choice { parts, .. } => parts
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

/// Measures how far groups reach among the children of one element.
struct Spans<'a, 's> {
    graph: &'a Graph,
    /// Each element that is looked at costs some of it, since branches may look at the same ones.
    room: &'s Cell<usize>,
    is_declared: &'s dyn Fn(&str) -> bool,
}

impl<'a> Spans<'a, '_> {
    /// The round of a repeating group that `elements` start with, and how many of them it takes.
    fn round<'p>(
        &self,
        leaf: &'p Particle,
        owner: &View<'_>,
        elements: &[Element<'_>],
    ) -> Option<(&'p str, &'a Complex, View<'a>, usize)> {
        let Particle::Rounds { key, .. } = leaf else { return None };
        let (layout, schema) = round_of(self.graph, &owner.member(key))?;
        let (length, _) = self.span(&layout.content, &schema, elements);
        (length > 0).then_some((key, layout, schema, length))
    }

    /// How many of `elements`, up to `most`, have a name that `fits`.
    fn run(&self, elements: &[Element<'_>], most: usize, fits: impl Fn(&str) -> bool) -> usize {
        let within = elements.iter().take(self.room.get().min(most));
        let length = within.take_while(|at| fits(at.local())).count();
        self.room.set(self.room.get() - length);
        length
    }

    /// How many of `elements` one pass through `particles` takes, and whether it lacks nothing.
    fn span(
        &self,
        particles: &[Particle],
        owner: &View<'_>,
        elements: &[Element<'_>],
    ) -> (usize, bool) {
        let (mut total, mut is_whole) = (0, true);
        for particle in particles {
            let rest = &elements[total..];
            let (length, whole) = match particle {
                Particle::Element(member) => {
                    let most = if member.repeats { usize::MAX } else { 1 };
                    let length = self.run(rest, most, |name| name == member.name.local);
                    (length, length > 0)
                }
                Particle::Any { .. } => {
                    // Alone in its branch, it gives each element a round, which keeps their order.
                    // A round that lacks something so far has not begun.
                    let most = if particles.len() == 1 {
                        1
                    } else if is_whole {
                        usize::MAX
                    } else {
                        0
                    };
                    (self.run(rest, most, |name| !(self.is_declared)(name)), true)
                }
                Particle::Rounds { key, .. } => {
                    let mut length = 0;
                    if let Some((round, schema)) = round_of(self.graph, &owner.member(key)) {
                        while let (more @ 1.., whole) =
                            self.span(&round.content, &schema, &rest[length..])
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
                    .map(|branch| self.span(branch, owner, rest))
                    .max_by_key(|(length, whole)| (*length > 0, *whole, *length))
                    .unwrap_or_default(),
                Particle::Sequence { parts, .. } => self.span(parts, owner, rest),
            };
            total += length;
            is_whole &= whole || (length == 0 && particle.is_optional());
        }
        (total, is_whole)
    }
}
