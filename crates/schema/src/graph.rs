use std::ops::{Index, IndexMut};
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smallvec::SmallVec;
use toolkiln_base::wire::soap::Layout;

use crate::{Keyword, Types};

/// A schema's place in its [`Graph`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct SchemaId(pub(crate) u32);

impl SchemaId {
    /// Accepts everything.
    pub const ANY: Self = Self(0);
    /// Accepts nothing.
    pub const NOTHING: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Some schemas. There are mostly so few that they need no allocation.
pub type Ids = SmallVec<[SchemaId; 4]>;

/// A keyword's value. Copies share their content.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Flag,
    Text(Arc<str>),
    Value(Arc<Value>),
    Names(Arc<[Box<str>]>),
    Layout(Arc<Layout>),
    One(SchemaId),
    Many(Arc<[SchemaId]>),
    Named(Arc<[(Box<str>, SchemaId)]>),
}

impl Operand {
    pub fn value(value: impl Into<Value>) -> Self {
        Self::Value(Arc::new(value.into()))
    }

    pub fn children(&self) -> impl Iterator<Item = SchemaId> {
        let (many, named): (&[_], &[_]) = match self {
            Self::One(id) => (std::slice::from_ref(id), &[]),
            Self::Many(ids) => (ids, &[]),
            Self::Named(members) => (&[], members),
            _ => (&[], &[]),
        };
        many.iter().copied().chain(named.iter().map(|(_, id)| *id))
    }

    /// A copy in which each child is replaced.
    pub fn map(&self, mut replace: impl FnMut(SchemaId) -> SchemaId) -> Self {
        match self {
            Self::One(id) => Self::One(replace(*id)),
            Self::Many(ids) => Self::Many(ids.iter().map(|id| replace(*id)).collect()),
            Self::Named(members) => {
                Self::Named(members.iter().map(|(name, id)| (name.clone(), replace(*id))).collect())
            }
            other => other.clone(),
        }
    }

    /// As JSON, with `child` writing each subschema.
    pub fn to_value(&self, mut child: impl FnMut(SchemaId) -> Value) -> Value {
        match self {
            Self::Flag => true.into(),
            Self::Text(text) => text.as_ref().into(),
            Self::Value(value) => value.as_ref().clone(),
            Self::Names(names) => names.iter().map(AsRef::<str>::as_ref).collect(),
            Self::Layout(layout) => serde_json::to_value(layout).unwrap_or_default(),
            Self::One(id) => child(*id),
            Self::Many(ids) => ids.iter().map(|id| child(*id)).collect(),
            Self::Named(members) => {
                let members = members.iter().map(|(name, id)| (name.to_string(), child(*id)));
                members.collect::<Map<_, _>>().into()
            }
        }
    }
}

/// One node of the graph.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    pub types: Types,
    entries: Vec<(Keyword, Operand)>,
    /// The keywords in `entries`. Most questions are about one that is absent.
    present: u64,
}

impl Schema {
    pub fn of(types: Types) -> Self {
        Self { types, ..Self::default() }
    }

    pub fn with(mut self, keyword: Keyword, operand: Operand) -> Self {
        self.set(keyword, operand);
        self
    }

    pub fn set(&mut self, keyword: Keyword, operand: Operand) {
        if let Some(at) = self.position(keyword) {
            self.entries[at].1 = operand;
            return;
        }
        // Most schemas have a keyword or two, and a vector would start with room for four.
        if self.entries.capacity() == 0 {
            self.entries.reserve_exact(2);
        }
        self.entries.push((keyword, operand));
        self.present |= keyword.bit();
    }

    pub fn remove(&mut self, keyword: Keyword) -> Option<Operand> {
        let at = self.position(keyword)?;
        self.present &= !keyword.bit();
        Some(self.entries.remove(at).1)
    }

    #[inline]
    fn position(&self, keyword: Keyword) -> Option<usize> {
        self.has(keyword).then(|| self.entries().position(|(present, _)| present == keyword))?
    }

    pub fn entries(&self) -> impl Iterator<Item = (Keyword, &Operand)> {
        self.entries.iter().map(|(keyword, operand)| (*keyword, operand))
    }

    #[inline]
    pub fn get(&self, keyword: Keyword) -> Option<&Operand> {
        self.position(keyword).map(|at| &self.entries[at].1)
    }

    pub fn has(&self, keyword: Keyword) -> bool {
        self.present & keyword.bit() != 0
    }

    pub fn text(&self, keyword: Keyword) -> Option<&str> {
        if let Operand::Text(text) = self.get(keyword)? { Some(text) } else { None }
    }

    pub fn value(&self, keyword: Keyword) -> Option<&Value> {
        if let Operand::Value(value) = self.get(keyword)? { Some(value) } else { None }
    }

    pub fn layout(&self) -> Option<&Layout> {
        if let Operand::Layout(layout) = self.get(Keyword::Layout)? { Some(layout) } else { None }
    }

    pub fn one(&self, keyword: Keyword) -> Option<SchemaId> {
        if let Operand::One(id) = self.get(keyword)? { Some(*id) } else { None }
    }

    pub fn many(&self, keyword: Keyword) -> &[SchemaId] {
        if let Some(Operand::Many(ids)) = self.get(keyword) { ids } else { &[] }
    }

    pub fn named(&self, keyword: Keyword) -> &[(Box<str>, SchemaId)] {
        if let Some(Operand::Named(members)) = self.get(keyword) { members } else { &[] }
    }

    pub fn required(&self) -> &[Box<str>] {
        if let Some(Operand::Names(names)) = self.get(Keyword::Required) { names } else { &[] }
    }

    /// Whether both are copies of one schema without children, going by the content that they share.
    pub(crate) fn is_leaf_copy_of(&self, other: &Self) -> bool {
        let shares = |((_, a), (_, b)): (&(_, Operand), &(_, Operand))| match (a, b) {
            (Operand::Text(a), Operand::Text(b)) => Arc::ptr_eq(a, b),
            (Operand::Value(a), Operand::Value(b)) => Arc::ptr_eq(a, b),
            (Operand::Layout(a), Operand::Layout(b)) => Arc::ptr_eq(a, b),
            _ => false,
        };
        self.types == other.types
            && self
                .entries()
                .map(|(keyword, _)| keyword)
                .eq(other.entries().map(|(keyword, _)| keyword))
            && self.entries.iter().zip(&other.entries).all(shares)
    }

    /// A copy with the keywords that `is_needed` takes, in which each child is replaced.
    pub(crate) fn copied(
        &self,
        is_needed: impl Fn(Keyword) -> bool,
        replace: impl Fn(SchemaId) -> SchemaId,
    ) -> Self {
        let mut copy =
            Self { entries: Vec::with_capacity(self.entries.len()), ..Self::of(self.types) };
        for (keyword, operand) in self.entries().filter(|(keyword, _)| is_needed(*keyword)) {
            copy.set(keyword, operand.map(&replace));
        }
        copy
    }

    /// Whether other schemas describe its value with it.
    pub(crate) fn combines(&self) -> bool {
        Keyword::IN_PLACE.into_iter().any(|keyword| self.has(keyword))
    }

    /// Whether its values must not be shown.
    pub fn is_secret(&self) -> bool {
        self.has(Keyword::WriteOnly) || self.text(Keyword::Format) == Some("password")
    }

    pub fn children(&self) -> impl Iterator<Item = SchemaId> {
        self.entries().flat_map(|(_, operand)| operand.children())
    }
}

/// Every schema of an API. Schemas name each other by id, so they may be shared or recursive.
#[derive(Clone, Debug)]
pub struct Graph(pub(crate) Vec<Schema>);

impl Default for Graph {
    fn default() -> Self {
        Self(vec![Schema::of(Types::ANY), Schema::of(Types::NONE)])
    }
}

impl Graph {
    pub fn with_room_for(schemas: usize) -> Self {
        let mut graph = Self::default();
        graph.0.reserve(schemas);
        graph
    }

    pub fn add(&mut self, schema: Schema) -> SchemaId {
        self.0.push(schema);
        SchemaId(self.0.len() as u32 - 1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (SchemaId, &Schema)> {
        self.0.iter().enumerate().map(|(index, schema)| (SchemaId(index as u32), schema))
    }

    pub fn is_read_only(&self, id: SchemaId) -> bool {
        let marked = |id: &SchemaId| self[*id].has(Keyword::ReadOnly);
        marked(&id) || self[id].many(Keyword::AllOf).iter().any(marked)
    }

    /// The subschemas that describe a request: a `readOnly` property is no input.
    pub fn input_children(&self, id: SchemaId) -> impl Iterator<Item = SchemaId> {
        self[id].entries().flat_map(move |(keyword, operand)| {
            let is_input = move |id: &_| keyword != Keyword::Properties || !self.is_read_only(*id);
            operand.children().filter(is_input)
        })
    }

    /// Every schema that a request described by `roots` can reach. They are in the order of their
    /// ids, in which they also lie in memory.
    pub fn reachable_inputs(&self, roots: impl IntoIterator<Item = SchemaId>) -> Vec<SchemaId> {
        let (mut seen, mut waiting) = (FixedBitSet::with_capacity(self.0.len()), Vec::new());
        for root in roots {
            waiting.extend((!seen.put(root.index())).then_some(root));
            while let Some(id) = waiting.pop() {
                waiting.extend(self.input_children(id).filter(|child| !seen.put(child.index())));
            }
        }
        seen.ones().map(|index| SchemaId(index as u32)).collect()
    }

    /// For each schema whose `children` lead to one of `targets`, what that target came with.
    pub fn leading_to<T: Copy, I: Iterator<Item = SchemaId>>(
        &self,
        targets: Vec<(SchemaId, T)>,
        children: impl Fn(SchemaId) -> I,
    ) -> HashMap<SchemaId, T> {
        let mut found: HashMap<_, _> = targets.iter().copied().collect();
        let mut parents: HashMap<SchemaId, Vec<SchemaId>> = HashMap::default();
        for (id, _) in self.iter().take_while(|_| !targets.is_empty()) {
            children(id).for_each(|child| parents.entry(child).or_default().push(id));
        }
        let mut waiting = targets;
        while let Some((id, cause)) = waiting.pop() {
            for parent in parents.remove(&id).unwrap_or_default() {
                waiting.push((parent, *found.entry(parent).or_insert(cause)));
            }
        }
        found
    }
}

/// `roots` and all that `next` leads to, each once, nearest first.
pub(crate) fn closure<I: IntoIterator<Item = SchemaId>>(
    roots: impl IntoIterator<Item = SchemaId>,
    next: impl Fn(SchemaId) -> I,
) -> Ids {
    // Most closures hold a schema or two, for which a set costs more than it saves.
    const SMALL: usize = 16;
    let (mut found, mut seen) = (Ids::new(), FixedBitSet::new());
    let mut add = |found: &mut Ids, id: SchemaId| {
        if seen.contains(id.index()) || (found.len() < SMALL && found.contains(&id)) {
            return;
        }
        found.push(id);
        match found.len() {
            ..SMALL => {}
            SMALL => seen.extend(found.iter().map(|id| id.index())),
            _ => seen.grow_and_insert(id.index()),
        }
    };
    roots.into_iter().for_each(|id| add(&mut found, id));
    let mut visited = 0;
    while let Some(&id) = found.get(visited) {
        next(id).into_iter().for_each(|id| add(&mut found, id));
        visited += 1;
    }
    found
}

impl Index<SchemaId> for Graph {
    type Output = Schema;

    fn index(&self, id: SchemaId) -> &Schema {
        &self.0[id.index()]
    }
}

impl IndexMut<SchemaId> for Graph {
    fn index_mut(&mut self, id: SchemaId) -> &mut Schema {
        &mut self.0[id.index()]
    }
}
