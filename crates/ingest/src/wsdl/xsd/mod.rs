//! Reads XML Schema into the schema graph. Each schema has a layout, which says how it is written.
//!
//! Complex types wait in a queue rather than on the stack, so they may refer to each other freely.

mod builtin;
mod complex;
mod derived;
mod particle;
mod pattern;
mod simple;

use std::sync::Arc;

use foldhash::HashMap;
use toolkiln_base::wire::soap::{Layout, SOAP_ENCODING, XMIME, XSD};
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
        let name = at.expand(written);
        if let Some(own) = self.files.peek_expanded(Kind::Type, at, written, name) {
            own.consume();
            return Ok(Type::Defined(own));
        }
        match name {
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

    fn too_long(&mut self, at: Element<'a>) -> FindingId {
        self.record.error(
            "reference::loop",
            at,
            format!("this is defined by itself, or through more than {MAX_CHAIN} steps"),
        )
    }
}
