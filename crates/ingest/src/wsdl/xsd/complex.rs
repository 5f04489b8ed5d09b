//! Complex types. What a type inherits is written out, so that each has one flat set of members.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use toolkiln_base::wire::soap::{
    Complex, Layout, Member, QName, SOAP_ENCODING, SoapVersion, TEXT_KEY, XML, XSD,
};
use toolkiln_ir::FindingId;
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId, Types};

use super::super::Reader;
use super::super::files::{Element, Kind, Name};
use super::{MAX_CHAIN, MAX_DIMENSIONS, Type, XMIME, with_layout};

/// How many of a name's keys are tried for sharing. Trying all of them would take quadratic time.
const SHARED_KEYS: usize = 16;

/// What the members of two branches must agree in to share a key, and so a schema.
#[derive(PartialEq)]
pub(super) enum Likeness<'a> {
    Schema(SchemaId),
    Wildcard,
    Element {
        namespace: &'a str,
        of: SchemaId,
        /// The least and the most items, if it is a list.
        bounds: Option<(u64, Option<u64>)>,
        nillable: bool,
        fixed: Option<String>,
    },
}

/// The members of an element, while they are gathered.
#[derive(Default)]
pub(in crate::wsdl) struct Content<'a> {
    pub(in crate::wsdl) layout: Complex,
    pub(in crate::wsdl) properties: Vec<Property<'a>>,
    /// Every key that has a property.
    pub(super) declared: HashMap<Cow<'a, str>, Likeness<'a>>,
    /// Those of other branches, which a value cannot hold beside the member that is being added.
    pub(super) released: HashSet<String>,
    /// The last number that each name was given, once its shared keys have run out.
    pub(super) numbers: HashMap<String, usize>,
    /// How many particles were read, since groups may refer to each other.
    pub(super) steps: usize,
}

pub(in crate::wsdl) struct Property<'a> {
    pub(in crate::wsdl) key: String,
    pub(in crate::wsdl) schema: SchemaId,
    pub(in crate::wsdl) required: bool,
    pub(in crate::wsdl) at: Element<'a>,
}

impl<'a> Content<'a> {
    /// Adds a property under `wanted`, or under a numbered key if that is taken, and gives the key.
    pub(in crate::wsdl) fn declare(
        &mut self,
        wanted: impl Into<Cow<'a, str>>,
        schema: SchemaId,
        required: bool,
        at: Element<'a>,
    ) -> String {
        self.declare_like(wanted, Likeness::Schema(schema), schema, required, at)
    }

    /// As `declare`, but the key of another branch's member is used if the two are alike.
    pub(super) fn declare_like(
        &mut self,
        wanted: impl Into<Cow<'a, str>>,
        likeness: Likeness<'a>,
        schema: SchemaId,
        required: bool,
        at: Element<'a>,
    ) -> String {
        let mut key = wanted.into();
        match self.declared.entry(key.clone()) {
            Entry::Vacant(free) => _ = free.insert(likeness),
            Entry::Occupied(_) => {
                key = self.other_key(key, &likeness);
                if self.declared.insert(key.clone(), likeness).is_some() {
                    return key.into_owned();
                }
            }
        }
        self.properties.push(Property { key: key.as_ref().to_owned(), schema, required, at });
        key.into_owned()
    }

    /// Takes `wanted` if a like member of another branch has it, and otherwise a numbered key.
    fn other_key(&mut self, wanted: Cow<'a, str>, likeness: &Likeness<'a>) -> Cow<'a, str> {
        let fresh = std::iter::repeat_with(|| {
            let last = self.numbers.entry(wanted.to_string()).or_insert(SHARED_KEYS);
            *last += 1;
            *last
        });
        let numbered = (2..=SHARED_KEYS).chain(fresh).map(|number| format!("{wanted}_{number}"));
        std::iter::once(wanted.clone())
            .chain(numbered.map(Cow::Owned))
            .find(|key| {
                self.declared
                    .get(key)
                    .is_none_or(|known| known == likeness && self.released.remove(&**key))
            })
            .unwrap_or_default()
    }

    pub(super) fn reserve(&mut self, members: usize) {
        self.properties.reserve(members);
        self.declared.reserve(members);
    }

    fn forget(&mut self, key: &str) {
        self.properties.retain(|property| property.key != key);
        self.released.remove(key);
        self.declared.remove(key);
    }
}

impl<'a> Reader<'a> {
    /// The members of an element's or a part's type, if they can be a tool's own arguments.
    pub(in crate::wsdl) fn spread(
        &mut self,
        declaration: Element<'a>,
    ) -> Result<Option<Content<'a>>, FindingId> {
        match self.type_of(declaration)? {
            Type::Defined(of)
                if of.local() == "complexType"
                    && !of.is_true("abstract")
                    && array_restriction(of, self.types.is_encoded).is_none() =>
            {
                self.members(of).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(in crate::wsdl) fn object(&mut self, content: Content<'a>, at: Element<'a>) -> SchemaId {
        self.add(object_schema(content), at)
    }

    pub(super) fn complex_schema(&mut self, definition: Element<'a>) -> Result<Schema, FindingId> {
        let mut schema = match array_restriction(definition, self.types.is_encoded) {
            Some(restriction) => self.encoded_array(restriction)?,
            None => object_schema(self.members(definition)?),
        };
        if let Some(words) = self.documentation(definition) {
            schema.set(Keyword::Description, Operand::Text(words.value.into()));
        }
        Ok(schema)
    }

    fn encoded_array(&mut self, restriction: Element<'a>) -> Result<Schema, FindingId> {
        restriction.descendants().for_each(Element::consume);
        let declared =
            restriction.descendants().find_map(|at| Some((at, at.attribute("arrayType")?)));
        let written = declared.map_or("", |(_, written)| written);
        // Some leave the brackets off.
        let (name, ranks) = written.split_once('[').unwrap_or((written, ""));
        let ranks: Vec<_> = ranks.split('[').map(|rank| 1 + rank.matches(',').count()).collect();
        if ranks.iter().sum::<usize>() > MAX_DIMENSIONS {
            let problem = format!("this array has more than {MAX_DIMENSIONS} dimensions");
            return Err(self.record.error("xsd::unsupported", restriction, problem));
        }
        let item = match (declared, restriction.descendants().find(|at| at.local() == "element")) {
            (Some((at, _)), _) => self.named_type(at, name)?,
            (None, Some(element)) => self.type_of(element)?,
            (None, None) => Type::Builtin(Name::new(XSD, "anyType")),
        };
        self.array(item, &ranks, restriction)
    }

    /// A type's whole content. Text beside elements may be given in pieces, which go between them.
    fn members(&mut self, definition: Element<'a>) -> Result<Content<'a>, FindingId> {
        let mut content = self.content(definition, 0)?;
        let is_mixed = content.layout.has_text && !content.layout.content.is_empty();
        if let Some(text) =
            content.properties.iter_mut().find(|property| is_mixed && property.key == TEXT_KEY)
        {
            let mut pieces = self.store.graph[text.schema].clone();
            pieces.types = pieces.types | Types::ARRAY;
            text.schema = self.add(pieces.with(Keyword::Items, Operand::One(text.schema)), text.at);
        }
        Ok(content)
    }

    fn content(&mut self, definition: Element<'a>, depth: usize) -> Result<Content<'a>, FindingId> {
        if depth > MAX_CHAIN {
            return Err(self.too_long(definition));
        }
        let holder = definition.take("complexContent").or_else(|| definition.take("simpleContent"));
        let step = holder
            .and_then(|holder| holder.take("extension").or_else(|| holder.take("restriction")));
        let mut content = match step {
            Some(step) => self.inherited(step, depth)?,
            None => Content::default(),
        };
        let own = step.unwrap_or(definition);
        for child in own
            .children()
            .filter(|child| matches!(child.local(), "sequence" | "choice" | "all" | "group"))
        {
            let particle = self.particle(child, Default::default(), &mut content)?;
            content.layout.content.extend(particle);
        }
        self.attributes(own, &mut content, 0)?;
        if !content.layout.has_text
            && (definition.is_true("mixed") || holder.is_some_and(|holder| holder.is_true("mixed")))
        {
            let text = self.schema_at(Type::Builtin(Name::new(XSD, "string")), definition)?;
            content.declare(TEXT_KEY, text, false, definition);
            content.layout.has_text = true;
        }
        content.layout.local_name = definition.declared_name().map(|name| name.local);
        content.layout.type_name = definition.declared_name().filter(|_| self.types.is_encoded);
        Ok(content)
    }

    /// What an extension or a restriction keeps of its base.
    fn inherited(&mut self, step: Element<'a>, depth: usize) -> Result<Content<'a>, FindingId> {
        let mut content = match self.named_type(step, step.attribute("base").unwrap_or_default())? {
            Type::Defined(base) if base.local() == "complexType" => {
                self.content(base, depth + 1)?
            }
            Type::Builtin(name) if matches!(name.local, "anyType" | "Struct") => Content::default(),
            Type::Builtin(name) if name.local == "Array" && step.local() == "restriction" => {
                Content::default()
            }
            simple => {
                let mut content = Content::default();
                content.declare(TEXT_KEY, self.schema_at(simple, step)?, true, step);
                content.layout.has_text = true;
                content
            }
        };
        if step.local() == "restriction" {
            // It states its elements afresh, and keeps the attributes and the text.
            for particle in std::mem::take(&mut content.layout.content) {
                particle.keys().into_iter().for_each(|key| content.forget(key));
            }
            if let Some(text) =
                content.properties.iter_mut().find(|property| property.key == TEXT_KEY)
            {
                let restricted = self.restrict(self.store.graph[text.schema].clone(), step);
                text.schema = self.add(restricted, step);
            }
        }
        Ok(content)
    }

    fn attributes(
        &mut self,
        owner: Element<'a>,
        content: &mut Content<'a>,
        depth: usize,
    ) -> Result<(), FindingId> {
        for group in owner.take_all("attributeGroup") {
            let is_builtin = group
                .attribute("ref")
                .and_then(|name| group.resolve(name))
                .is_some_and(|name| [XML, SOAP_ENCODING].contains(&name.namespace.as_str()));
            self.spend_step(group, depth, content)?;
            if !is_builtin {
                let group = self.component(Kind::AttributeGroup, group, "ref")?;
                self.attributes(group, content, depth + 1)?;
            }
        }
        owner.take_all("attribute").try_for_each(|site| {
            self.spend_step(site, depth, content)?;
            self.attribute(site, content)
        })
    }

    fn attribute(&mut self, site: Element<'a>, content: &mut Content<'a>) -> Result<(), FindingId> {
        let builtin = site.attribute("ref").and_then(|name| site.expand(name)).filter(|name| {
            // Headers refer to `mustUnderstand` and the like, seldom with the envelope's schema at hand.
            let is_of_envelope = [SoapVersion::V11, SoapVersion::V12]
                .iter()
                .any(|version| version.envelope_namespace() == name.namespace);
            let written = site.attribute("ref").unwrap_or_default();
            [XML, XMIME, SOAP_ENCODING].contains(&name.namespace)
                || (is_of_envelope && self.files.peek(Kind::Attribute, site, written).is_none())
        });
        let declaration = if builtin.is_none() && site.attribute("ref").is_some() {
            self.component(Kind::Attribute, site, "ref")?
        } else {
            site
        };
        let name = builtin
            .map_or_else(|| self.name_of(declaration, declaration.qualifies.attributes), Ok)?;
        let (local, name) = (name.local, QName::from(name));
        // A restriction may say an inherited attribute again, or forbid it.
        if let Some(earlier) =
            content.layout.attributes.iter().position(|attribute| attribute.name == name)
        {
            let earlier = content.layout.attributes.remove(earlier);
            content.forget(&earlier.key);
        }
        if site.attribute("use") != Some("prohibited") {
            let of = self.type_of(declaration)?;
            let (mut schema, fixed) = self.value_schema(of, declaration, site)?;
            if name == QName::new(XML, "lang") && fixed.is_none() {
                let language = self.simple(Type::Builtin(Name::new(XSD, "language")), site, 0)?;
                schema = self.add(language, site);
            }
            let optional = site.attribute("use") != Some("required");
            let key = content.declare(local, schema, !optional && fixed.is_none(), site);
            content.layout.attributes.push(Member { key, name, optional, repeats: false, fixed });
        }
        Ok(())
    }
}

/// The restriction of `soapenc:Array` that a type is, if it is one. In literal messages the elements
/// that it declares count by name, so it is a type like any other.
fn array_restriction(definition: Element<'_>, is_encoded: bool) -> Option<Element<'_>> {
    let restriction = definition
        .children()
        .flat_map(Element::children)
        .find(|step| step.local() == "restriction")?;
    (restriction.resolve(restriction.attribute("base")?)? == QName::new(SOAP_ENCODING, "Array"))
        .then_some(restriction)
        .filter(|_| is_encoded || restriction.descendants().all(|at| at.local() != "element"))
}

pub(super) fn object_schema(content: Content<'_>) -> Schema {
    let required = content
        .properties
        .iter()
        .filter(|property| property.required)
        .map(|property| property.key.as_str().into());
    let schema = Schema::of(Types::OBJECT)
        .with(Keyword::Required, Operand::Names(required.collect()))
        .with(
            Keyword::Properties,
            Operand::Named(
                content
                    .properties
                    .into_iter()
                    .map(|property| (property.key.into(), property.schema))
                    .collect(),
            ),
        )
        .with(Keyword::AdditionalProperties, Operand::One(SchemaId::NOTHING));
    with_layout(schema, Layout::Complex(content.layout))
}
