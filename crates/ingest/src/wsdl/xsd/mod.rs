//! Reads XML Schema into the schema graph. Each schema has a layout, which says how it is written.
//!
//! Complex types wait in a queue rather than on the stack, so they may refer to each other freely.

mod complex;
mod particle;
mod pattern;
mod simple;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
pub(super) use toolkiln_base::wire::soap::XMIME;
use toolkiln_base::wire::soap::{
    ANY_KEY, Layout, Member, Particle, QName, SOAP_ENCODING, TYPE_KEY, XSD,
};
use toolkiln_ir::FindingId;
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId, Types as JsonTypes};

pub(super) use self::complex::{Content, Property};
use super::Reader;
use super::files::{Element, Files, Identity, Kind, Name};
use crate::expansion::Expansion;

/// Older Java services use its `Map` without defining it.
const APACHE_SOAP: &str = "http://xml.apache.org/xml-soap";
/// How many dimensions an encoded array may have, those of its unnamed items included.
const MAX_DIMENSIONS: usize = 8;
/// How long a chain of base types, groups or list items may be.
const MAX_CHAIN: usize = 64;

pub(super) struct Types<'a> {
    /// Some message is SOAP-encoded, so every type keeps its name.
    is_encoded: bool,
    expansion: Expansion,
    /// By the type, and whether its derived types may stand in for it.
    known: HashMap<(Identity<'a>, bool), SchemaId>,
    builtins: HashMap<Name<'a>, SchemaId>,
    /// The built-in simple types. Each use is a copy, and the copies share their content.
    scalars: HashMap<Name<'a>, Schema>,
    /// Each is read once, so that unions of unions cannot multiply.
    unions: HashMap<Identity<'a>, Schema>,
    queue: Vec<(SchemaId, Element<'a>)>,
    /// The types derived directly from each type, and the elements that may replace each element.
    heirs: HashMap<Identity<'a>, Vec<Element<'a>>>,
}

/// What a declaration says that its values are.
#[derive(Clone, Copy)]
enum Type<'a> {
    Builtin(Name<'a>),
    Defined(Element<'a>),
}

impl<'a> Types<'a> {
    pub(super) fn new(files: &Files<'a>) -> Self {
        let mut heirs: HashMap<_, Vec<_>> = HashMap::default();
        for derived in files.all(Kind::Type).filter(|element| element.local() == "complexType") {
            let steps = derived
                .children()
                .filter(|child| child.local().ends_with("Content"))
                .flat_map(Element::children);
            for base in
                steps.filter_map(|step| files.peek(Kind::Type, step, step.attribute("base")?))
            {
                heirs.entry(base.identity()).or_default().push(derived);
            }
        }
        for member in files.all(Kind::Element) {
            for head in member
                .attribute("substitutionGroup")
                .unwrap_or_default()
                .split_whitespace()
                .filter_map(|head| files.peek(Kind::Element, member, head))
            {
                heirs.entry(head.identity()).or_default().push(member);
            }
        }
        let is_encoded = files
            .all(Kind::Binding)
            .flat_map(Element::descendants)
            .any(|element| element.attribute("use") == Some("encoded"));
        Self {
            is_encoded,
            expansion: Expansion::new(files.roots().map(|root| root.source().text.len()).sum()),
            known: HashMap::default(),
            builtins: HashMap::default(),
            scalars: HashMap::default(),
            unions: HashMap::default(),
            queue: Vec::new(),
            heirs,
        }
    }

    /// `first` and all that may stand in for it, at any remove, without those that are abstract.
    /// The others are sorted, so that their order in the document does not matter.
    fn family(&self, first: Element<'a>) -> Vec<Element<'a>> {
        let (mut found, mut seen) = (vec![first], HashSet::from_iter([first.identity()]));
        let mut next = 0;
        while let Some(parent) = found.get(next).copied() {
            found.extend(
                self.heirs
                    .get(&parent.identity())
                    .into_iter()
                    .flatten()
                    .filter(|heir| seen.insert(heir.identity())),
            );
            next += 1;
        }
        found[1..].sort_by_key(|heir| (heir.attribute("name"), heir.target));
        found.retain(|member| !member.is_true("abstract"));
        found
    }
}

fn with_layout(schema: Schema, layout: Layout) -> Schema {
    schema.with(Keyword::Layout, Operand::Layout(Arc::new(layout)))
}

fn xml_text() -> Schema {
    Schema::of(JsonTypes::STRING)
        .with(Keyword::ContentMediaType, Operand::Text("application/xml".into()))
}

impl<'a> Reader<'a> {
    /// Reads the complex types that are waiting.
    pub(super) fn finish_types(&mut self) {
        while let Some((id, definition)) = self.types.queue.pop() {
            match self.complex_schema(definition) {
                Ok(schema) => self.store.graph[id] = schema,
                Err(finding) => self.store.mark_unresolved(id, finding),
            }
        }
    }

    fn add(&mut self, schema: Schema, at: Element<'a>) -> SchemaId {
        self.store.add(schema, self.record.origin(at))
    }

    fn named_type(&mut self, at: Element<'a>, written: &'a str) -> Result<Type<'a>, FindingId> {
        if let Some(own) = self.files.peek(Kind::Type, at, written) {
            own.consume();
            return Ok(Type::Defined(own));
        }
        match at.expand(written) {
            Some(name) if [XSD, SOAP_ENCODING, XMIME, APACHE_SOAP].contains(&name.namespace) => {
                Ok(Type::Builtin(self.respelt(name, at)))
            }
            // A schema that is written with a prefix may leave it off the built-in types.
            Some(_) if simple::json_types(written).is_some() => {
                Ok(Type::Builtin(Name::new(XSD, written)))
            }
            _ => self.named(Kind::Type, at, written).map(Type::Defined),
        }
    }

    /// A built-in type as its standard spells it. Descriptions from dynamic languages write
    /// `xsd:String`, `xsd:datetime` and `xsd:array`.
    fn respelt(&mut self, name: Name<'a>, at: Element<'a>) -> Name<'a> {
        const USUAL: [&str; 16] = [
            "string",
            "int",
            "boolean",
            "dateTime",
            "long",
            "double",
            "decimal",
            "date",
            "float",
            "integer",
            "time",
            "anyType",
            "anyURI",
            "base64Binary",
            "Array",
            "Struct",
        ];
        match USUAL.into_iter().find(|usual| usual.eq_ignore_ascii_case(name.local)) {
            Some(meant) if meant != name.local => {
                let message = format!("`{}` is not a type, and is read as `{meant}`", name.local);
                self.record.warn("schema::type", at, message);
                Name::new(name.namespace, meant)
            }
            _ => name,
        }
    }

    /// The type of an element, an attribute or a message part.
    fn type_of(&mut self, mut declaration: Element<'a>) -> Result<Type<'a>, FindingId> {
        for _ in 0..MAX_CHAIN {
            if let Some(inline) =
                declaration.take("complexType").or_else(|| declaration.take("simpleType"))
            {
                return Ok(Type::Defined(inline));
            }
            match (declaration.attribute("type"), declaration.attribute("substitutionGroup")) {
                (Some(written), _) => return self.named_type(declaration, written),
                (None, Some(_)) => {
                    declaration = self.component(Kind::Element, declaration, "substitutionGroup")?
                }
                (None, None) => break,
            }
        }
        Ok(Type::Builtin(Name::new(
            XSD,
            if declaration.local() == "attribute" { "string" } else { "anyType" },
        )))
    }

    /// The same id for the same type. A built-in one has no origin, since its uses share it.
    fn schema_of(&mut self, of: Type<'a>, at: Element<'a>) -> Result<SchemaId, FindingId> {
        let Type::Builtin(name) = of else { return self.schema_at(of, at) };
        if let Some(id) = self.types.builtins.get(&name) {
            return Ok(*id);
        }
        let id = self.schema_at(of, at)?;
        self.store.forget_origin(id);
        self.types.builtins.insert(name, id);
        Ok(id)
    }

    /// The schema for a declaration. A built-in type has no definition to cite, so each use has its own.
    fn schema_at(&mut self, of: Type<'a>, at: Element<'a>) -> Result<SchemaId, FindingId> {
        match of {
            Type::Builtin(name) => {
                let schema = match name.local {
                    "anyType" | "Struct" => self.any_type(at),
                    "Array" => self.array(Type::Builtin(Name::new(XSD, "anyType")), &[1], at)?,
                    "Map" => self.apache_map(name, at)?,
                    _ => self.scalar(name, at)?,
                };
                Ok(self.add(schema, at))
            }
            Type::Defined(definition) => self.defined(definition, true),
        }
    }

    fn scalar(&mut self, name: Name<'a>, at: Element<'a>) -> Result<Schema, FindingId> {
        if let Some(known) = self.types.scalars.get(&name) {
            return Ok(known.clone());
        }
        let schema = self.simple(Type::Builtin(name), at, 0)?;
        self.types.scalars.insert(name, schema.clone());
        Ok(schema)
    }

    fn defined(
        &mut self,
        definition: Element<'a>,
        with_heirs: bool,
    ) -> Result<SchemaId, FindingId> {
        let is_complex = definition.local() == "complexType";
        let with_heirs = with_heirs
            && is_complex
            && (self.types.heirs.contains_key(&definition.identity())
                || definition.is_true("abstract"));
        if let Some(id) = self.types.known.get(&(definition.identity(), with_heirs)) {
            return Ok(*id);
        }
        definition.consume();
        let schema = match (with_heirs, is_complex) {
            (true, _) => self.derived(definition)?,
            (_, true) => Schema::default(),
            _ => self.simple(Type::Defined(definition), definition, 0)?,
        };
        let id = self.add(schema, definition);
        self.types.known.insert((definition.identity(), with_heirs), id);
        if is_complex && !with_heirs {
            self.types.queue.push((id, definition));
        }
        Ok(id)
    }

    fn family(&mut self, first: Element<'a>) -> Result<Vec<Element<'a>>, FindingId> {
        let family = self.types.family(first);
        self.types.expansion.spend(family.len(), first, &mut self.record)?;
        Ok(family)
    }

    /// A choice between a type and those derived from it, made by `_type`.
    fn derived(&mut self, base: Element<'a>) -> Result<Schema, FindingId> {
        let family = self.family(base)?;
        let mut uses: HashMap<_, usize> = HashMap::default();
        family.iter().for_each(|member| *uses.entry(member.attribute("name")).or_default() += 1);
        let (mut types, mut branches) = (Vec::new(), Vec::new());
        let tagged = |reader: &mut Self, tags: Vec<String>, required: bool, at| {
            let tag = reader
                .add(Schema::of(JsonTypes::STRING).with(Keyword::Enum, Operand::value(tags)), at);
            let schema = Schema::default()
                .with(Keyword::Properties, Operand::Named([(TYPE_KEY.into(), tag)].into()));
            if required {
                schema.with(Keyword::Required, Operand::Names([TYPE_KEY.into()].into()))
            } else {
                schema
            }
        };
        for (member, name) in
            family.iter().filter_map(|member| Some((*member, member.declared_name()?)))
        {
            let tag = if uses[&member.attribute("name")] > 1 {
                format!("{{{}}}{}", name.namespace, name.local)
            } else {
                name.local.clone()
            };
            let plain = self.defined(member, false)?;
            let branch =
                tagged(self, vec![tag.clone()], member.identity() != base.identity(), member);
            branches
                .push(self.add(branch.with(Keyword::AllOf, Operand::Many([plain].into())), member));
            types.push((tag, name));
        }
        if types.is_empty() {
            // No value can have an abstract type that nothing extends.
            return Ok(Schema::of(JsonTypes::NONE));
        }
        let declared = (!base.is_true("abstract")).then_some(0);
        let union = tagged(
            self,
            types.iter().map(|(tag, _)| tag.clone()).collect(),
            declared.is_none(),
            base,
        );
        Ok(with_layout(
            union.with(Keyword::AnyOf, Operand::Many(branches.into())),
            Layout::Derived { types, declared },
        ))
    }

    /// A plain value, or XML under `_any`.
    fn any_type(&mut self, at: Element<'a>) -> Schema {
        let xml = self.add(xml_text(), at);
        let schema = Schema::of(
            JsonTypes::STRING | JsonTypes::NUMBER | JsonTypes::BOOLEAN | JsonTypes::OBJECT,
        )
        .with(Keyword::Properties, Operand::Named([(ANY_KEY.into(), xml)].into()))
        .with(Keyword::AdditionalProperties, Operand::One(SchemaId::NOTHING));
        with_layout(schema, Layout::Any)
    }

    fn apache_map(&mut self, name: Name<'a>, at: Element<'a>) -> Result<Schema, FindingId> {
        let any = self.schema_of(Type::Builtin(Name::new(XSD, "anyType")), at)?;
        let of = |members: &[(&'a str, SchemaId, bool)]| {
            let mut content = Content::default();
            for (name, schema, repeats) in members.iter().copied() {
                let key = content.declare(name, schema, !repeats, at);
                content.layout.content.push(Particle::Element(Member {
                    key,
                    name: QName::new("", name),
                    optional: repeats,
                    repeats,
                    fixed: None,
                }));
            }
            content
        };
        let entry = self.object(of(&[("key", any, false), ("value", any, false)]), at);
        let entries =
            self.add(Schema::of(JsonTypes::ARRAY).with(Keyword::Items, Operand::One(entry)), at);
        let mut map = of(&[("item", entries, true)]);
        map.layout.type_name = Some(name.into());
        Ok(complex::object_schema(map))
    }

    /// `ranks` are the dimensions of each level, innermost first, as in `int[][,]`.
    fn array(
        &mut self,
        item: Type<'a>,
        ranks: &[usize],
        at: Element<'a>,
    ) -> Result<Schema, FindingId> {
        let item_type = match item {
            Type::Builtin(name) => Some(name.into()),
            Type::Defined(definition) => definition.declared_name(),
        };
        let (dimensions, item_ranks) = ranks.split_last().unwrap_or((&1, &[]));
        let mut items = if item_ranks.is_empty() {
            self.schema_at(item, at)?
        } else {
            let inner = self.array(item, item_ranks, at)?;
            self.add(inner, at)
        };
        let list = |items| Schema::of(JsonTypes::ARRAY).with(Keyword::Items, Operand::One(items));
        for _ in 1..*dimensions {
            items = self.add(list(items), at);
        }
        let item_type = item_type.unwrap_or_else(|| QName::new(XSD, "anyType"));
        let layout =
            Layout::Array { item_type, dimensions: *dimensions, item_ranks: item_ranks.to_vec() };
        Ok(with_layout(list(items), layout))
    }

    fn too_long(&mut self, at: Element<'a>) -> FindingId {
        self.record.error(
            "reference::loop",
            at,
            format!("this is defined by itself, or through more than {MAX_CHAIN} steps"),
        )
    }
}
