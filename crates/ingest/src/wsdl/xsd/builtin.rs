//! The built-in types that are not simple: `anyType`, encoded arrays and Apache's map.

use toolkiln_base::wire::soap::{ANY_KEY, Layout, Member, Particle, QName, XSD};
use toolkiln_ir::FindingId;
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId, Types as JsonTypes};

use super::{Content, Element, Name, Reader, Type, complex, with_layout, xml_text};

impl<'a> Reader<'a> {
    /// A plain value, or XML under `_any`.
    pub(super) fn any_type(&mut self, at: Element<'a>) -> Schema {
        let xml = self.add(xml_text(), at);
        let schema = Schema::of(
            JsonTypes::STRING | JsonTypes::NUMBER | JsonTypes::BOOLEAN | JsonTypes::OBJECT,
        )
        .with(Keyword::Properties, Operand::Named([(ANY_KEY.into(), xml)].into()))
        .with(Keyword::AdditionalProperties, Operand::One(SchemaId::NOTHING));
        with_layout(schema, Layout::Any)
    }

    pub(super) fn apache_map(
        &mut self,
        name: Name<'a>,
        at: Element<'a>,
    ) -> Result<Schema, FindingId> {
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
    pub(super) fn array(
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
}
