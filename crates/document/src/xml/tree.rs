//! A parsed file's elements. Comments and processing instructions are left out.

use toolkiln_base::wire::soap::XML;

use crate::entry::{Apart, Run, Texts};

/// A place in [`Document::bindings`].
pub(super) type BindingId = u32;
/// The empty prefix stands for no namespace, until a document says otherwise.
pub(super) const NO_NAMESPACE: BindingId = 0;
pub(super) const XML_PREFIX: BindingId = 1;

pub(super) struct Binding {
    pub(super) prefix: Box<str>,
    pub(super) namespace: Box<str>,
    /// The one that was declared before it, among those in scope there.
    pub(super) outer: BindingId,
    /// How many are in scope with it.
    pub(super) count: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Name {
    pub(super) local: Run,
    pub(super) binding: BindingId,
}

pub(super) struct Node {
    pub(super) offset: u32,
    pub(super) name: Name,
    /// The innermost binding in scope.
    pub(super) scope: BindingId,
    /// The root is its own.
    pub(super) parent: u32,
    /// The place after its last descendant.
    pub(super) end: u32,
    pub(super) attributes: Run,
    pub(super) text: Run,
    pub(super) tail: Run,
}

pub struct Document<'t> {
    pub(super) source: &'t str,
    pub(super) apart: Apart,
    /// In the order of their start tags.
    pub(super) nodes: Vec<Node>,
    pub(super) attributes: Vec<(Name, Run)>,
    pub(super) bindings: Vec<Binding>,
}

impl<'t> Document<'t> {
    pub(super) fn empty(source: &'t str) -> Self {
        let built_in = |prefix: &str, namespace: &str, count| Binding {
            prefix: prefix.into(),
            namespace: namespace.into(),
            outer: NO_NAMESPACE,
            count,
        };
        Self {
            source,
            apart: Apart::default(),
            // Room that is never touched costs nothing, and growing would copy.
            nodes: Vec::with_capacity(source.len() / size_of::<Node>()),
            attributes: Vec::with_capacity(source.len() / size_of::<(Name, Run)>()),
            bindings: vec![built_in("", "", 0), built_in("xml", XML, 0)],
        }
    }

    pub fn source(&self) -> &'t str {
        self.source
    }

    /// A prefix that is declared to stand for no namespace. XML 1.0 forbids that, but old services do it.
    pub fn emptied_prefix(&self) -> Option<&str> {
        let is_emptied = |it: &&Binding| !it.prefix.is_empty() && it.namespace.is_empty();
        self.bindings.iter().find(is_emptied).map(|it| &*it.prefix)
    }

    pub fn root(&self) -> Element<'_> {
        Element { document: self, index: 0 }
    }

    #[inline]
    pub(super) fn texts(&self) -> Texts<'_> {
        Texts { source: self.source, apart: &self.apart }
    }

    #[inline]
    pub(super) fn namespace(&self, binding: BindingId) -> &str {
        &self.bindings[binding as usize].namespace
    }

    #[inline]
    pub(super) fn binding(&self, mut scope: BindingId, prefix: &str) -> Option<BindingId> {
        loop {
            let binding = &self.bindings[scope as usize];
            // Most differ at once, or are empty, and so need no call.
            if binding.prefix.bytes().next() == prefix.bytes().next()
                && (prefix.is_empty() || *binding.prefix == *prefix)
            {
                return Some(scope);
            }
            scope = (scope != NO_NAMESPACE).then_some(binding.outer)?;
        }
    }
}

#[derive(Clone, Copy)]
pub struct Element<'d> {
    document: &'d Document<'d>,
    index: u32,
}

impl PartialEq for Element<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.node(), other.node())
    }
}

impl<'d> Element<'d> {
    #[inline]
    fn node(self) -> &'d Node {
        &self.document.nodes[self.index as usize]
    }

    /// Its place among the root's [`descendants`](Self::descendants).
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// The byte where its start tag starts.
    pub fn offset(self) -> usize {
        self.node().offset as usize
    }

    #[inline]
    pub fn local(self) -> &'d str {
        self.document.texts().of(self.node().name.local)
    }

    /// Empty if it is in none.
    #[inline]
    pub fn namespace(self) -> &'d str {
        self.document.namespace(self.node().name.binding)
    }

    #[inline(always)]
    pub fn has_local(self, local: &str) -> bool {
        self.document.texts().is(self.node().name.local, local)
    }

    #[inline(always)]
    pub fn is(self, namespace: &str, local: &str) -> bool {
        self.has_local(local) && self.namespace() == namespace
    }

    /// What `prefix` stands for here. The empty one always stands for something, if only for none.
    #[inline]
    pub fn namespace_of(self, prefix: &str) -> Option<&'d str> {
        Some(self.document.namespace(self.document.binding(self.node().scope, prefix)?))
    }

    /// Declarations of namespaces are not among them.
    #[inline]
    pub fn attributes(self) -> impl ExactSizeIterator<Item = Attribute<'d>> + Clone {
        let stored = self.document.attributes[self.node().attributes.range()].iter();
        stored.map(move |stored| Attribute { document: self.document, stored })
    }

    #[inline]
    pub fn attribute(self, namespace: &str, local: &str) -> Option<&'d str> {
        let found = self.attributes().find(|it| it.has_local(local) && it.namespace() == namespace);
        found.map(Attribute::value)
    }

    #[inline]
    pub fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| Self { index: self.node().parent, ..self })
    }

    #[inline]
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let (mut next, end) = (self.index + 1, self.node().end);
        std::iter::from_fn(move || {
            let child = (next < end).then_some(Self { index: next, ..self })?;
            next = child.node().end;
            Some(child)
        })
    }

    /// It and all that it holds, in the order of their start tags.
    pub fn descendants(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        (self.index..self.node().end).map(move |index| Self { index, ..self })
    }

    /// The text before its first child.
    pub fn text(self) -> &'d str {
        self.document.texts().of(self.node().text)
    }

    /// The text between its end and the next tag.
    pub fn tail(self) -> &'d str {
        self.document.texts().of(self.node().tail)
    }

    /// The text before each of its children, then that after the last.
    pub fn texts(self) -> impl Iterator<Item = &'d str> {
        [self.text()].into_iter().chain(self.children().map(Self::tail))
    }

    /// Whether it holds neither text nor an element.
    pub fn is_empty(self) -> bool {
        self.descendants().len() == 1 && self.text().is_empty()
    }
}

#[derive(Clone, Copy)]
pub struct Attribute<'d> {
    document: &'d Document<'d>,
    stored: &'d (Name, Run),
}

impl<'d> Attribute<'d> {
    #[inline]
    pub fn local(self) -> &'d str {
        self.document.texts().of(self.stored.0.local)
    }

    #[inline(always)]
    pub fn has_local(self, local: &str) -> bool {
        self.document.texts().is(self.stored.0.local, local)
    }

    /// Empty if it is in none.
    #[inline]
    pub fn namespace(self) -> &'d str {
        self.document.namespace(self.stored.0.binding)
    }

    #[inline]
    pub fn value(self) -> &'d str {
        self.document.texts().of(self.stored.1)
    }
}
