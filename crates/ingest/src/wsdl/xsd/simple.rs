//! Simple types: built-in ones, restrictions, lists and unions.

use foldhash::HashSet;
use serde_json::{Number, Value};
use toolkiln_base::wire::soap::{
    Layout, QName, Scalar, XSD, integer_range, is_xml_name, map_words,
};
use toolkiln_ir::FindingId;
use toolkiln_schema::{Keyword, Operand, Schema, Types};

use super::super::Reader;
use super::super::files::{Element, Name};
use super::{MAX_CHAIN, Type, pattern, with_layout};

const TEXT_TYPES: &[&str] = &[
    "ENTITY",
    "ID",
    "IDREF",
    "NCName",
    "NMTOKEN",
    "NOTATION",
    "Name",
    "QName",
    "anySimpleType",
    "anyURI",
    "date",
    "dateTime",
    "duration",
    "gDay",
    "gMonth",
    "gMonthDay",
    "gYear",
    "gYearMonth",
    "hexBinary",
    "language",
    "normalizedString",
    "string",
    "time",
    "token",
    "ENTITIES",
    "IDREFS",
    "NMTOKENS",
    // Those that XML Schema 1.1 added.
    "anyAtomicType",
    "dateTimeStamp",
    "dayTimeDuration",
    "yearMonthDuration",
];

const BOUNDS: [(&str, Keyword); 4] = [
    ("minInclusive", Keyword::Minimum),
    ("maxInclusive", Keyword::Maximum),
    ("minExclusive", Keyword::ExclusiveMinimum),
    ("maxExclusive", Keyword::ExclusiveMaximum),
];

/// The JSON types of a built-in type's values. A number of any length may be text, which keeps every digit.
pub(super) fn json_types(builtin: &str) -> Option<Types> {
    Some(match builtin {
        "boolean" => Types::BOOLEAN,
        "float" | "double" => Types::NUMBER,
        "decimal" => Types::NUMBER | Types::STRING,
        "base64Binary" | "base64" => Types::ANY,
        "integer" | "nonNegativeInteger" | "positiveInteger" | "nonPositiveInteger"
        | "negativeInteger" => Types::INTEGER | Types::STRING,
        _ if integer_range(builtin).is_some() => Types::INTEGER,
        _ => return TEXT_TYPES.contains(&builtin).then_some(Types::STRING),
    })
}

/// The text of an enumeration, a default or a fixed value as a value of `types`.
fn typed(text: &str, types: Types) -> Value {
    if types == Types::STRING {
        return text.into();
    }
    let number = || {
        text.trim()
            .trim_start_matches('+')
            .parse::<i64>()
            .map(Number::from)
            .ok()
            .or_else(|| Number::from_f64(text.trim().parse().ok()?))
    };
    match text.trim() {
        flag @ ("true" | "1" | "false" | "0") if types.is_just(Types::BOOLEAN) => {
            matches!(flag, "true" | "1").into()
        }
        _ => number()
            .filter(|_| types.allows(Types::INTEGER) && !types.allows(Types::BOOLEAN))
            .map_or_else(|| text.into(), Value::Number),
    }
}

pub(super) fn is_qname(schema: &Schema) -> bool {
    schema.text(Keyword::Format) == Some("QName")
}

fn scalar(schema: &Schema) -> Option<&Scalar> {
    if let Some(Layout::Scalar(scalar)) = schema.layout() { Some(scalar) } else { None }
}

/// Whether some of its values are names.
pub(super) fn holds_names(schema: &Schema) -> bool {
    is_qname(schema) || scalar(schema).is_some_and(|scalar| scalar.has_names)
}

/// `text`, written at `at`, as a value of `schema`. A prefix means nothing outside its document.
pub(super) fn literal(text: &str, schema: &Schema, at: Element<'_>) -> Value {
    if !holds_names(schema) {
        return typed(text, schema.types);
    }
    let name = |word: &str| {
        let name = at.resolve(word).filter(|name| is_xml_name(&name.local))?;
        (is_qname(schema) || word.contains(':')).then(|| name.expanded())
    };
    typed(&map_words(text.trim(), name), schema.types)
}

impl<'a> Reader<'a> {
    pub(super) fn simple(
        &mut self,
        of: Type<'a>,
        at: Element<'a>,
        depth: usize,
    ) -> Result<Schema, FindingId> {
        let definition = match of {
            Type::Builtin(name) => return self.builtin(name, at),
            Type::Defined(_) if depth > MAX_CHAIN => return Err(self.too_long(at)),
            Type::Defined(definition) => definition,
        };
        let mut schema = if let Some(restriction) = definition.take("restriction") {
            let base = self.inner_type(restriction, "base")?;
            let base = self.simple(base, restriction, depth + 1)?;
            self.restrict(base, restriction)
        } else if let Some(list) = definition.take("list") {
            let item = self.inner_type(list, "itemType")?;
            let item = self.simple(item, list, depth + 1)?;
            with_layout(
                Schema::of(Types::ARRAY).with(Keyword::Items, Operand::One(self.add(item, list))),
                Layout::List,
            )
        } else if let Some(union) = definition.take("union") {
            self.union(union, depth)?
        } else {
            return Err(self.record.error(
                "schema::invalid",
                definition,
                "this type is used as a simple one, and is none".to_owned(),
            ));
        };
        if let Some(words) = self.documentation(definition) {
            schema.set(Keyword::Description, Operand::Text(words.value.into()));
        }
        let name = definition.declared_name().filter(|_| self.types.is_encoded);
        Ok(match name {
            Some(name) => with_scalar(schema, |scalar| scalar.type_name = Some(name)),
            None => schema,
        })
    }

    /// The type that `attribute` names, or else the one defined inside.
    fn inner_type(&mut self, owner: Element<'a>, attribute: &str) -> Result<Type<'a>, FindingId> {
        match owner.take("simpleType") {
            Some(inline) => Ok(Type::Defined(inline)),
            None => self.named_type(owner, owner.attribute(attribute).unwrap_or_default()),
        }
    }

    fn builtin(&mut self, name: Name<'_>, at: Element<'a>) -> Result<Schema, FindingId> {
        let local = if name.local == "base64" { "base64Binary" } else { name.local };
        let Some(types) = json_types(local) else {
            return Err(self.record.error(
                "reference::dangling",
                at,
                format!("`{local}` is not a built-in simple type"),
            ));
        };
        let mut schema = Schema::of(types);
        let format = match local {
            "base64Binary" => {
                schema.set(Keyword::File, Operand::Flag);
                None
            }
            "dateTime" => Some("date-time"),
            "date" | "time" | "duration" | "decimal" | "hexBinary" | "QName" => Some(local),
            _ if types == Types::INTEGER | Types::STRING => Some("integer"),
            _ => local.starts_with('g').then_some(local),
        };
        if let Some(format) = format {
            schema.set(Keyword::Format, Operand::Text(format.into()));
        }
        // The small bounds tell a model something. Those of the machine's words are checked on writing.
        let (least, most) = integer_range(local).unwrap_or((i128::MIN, i128::MAX));
        for (keyword, bound) in [(Keyword::Minimum, least), (Keyword::Maximum, most)]
            .into_iter()
            .filter(|(_, bound)| (-255..=255).contains(bound))
        {
            schema.set(keyword, Operand::value(bound as i64));
        }
        let type_name = self.types.is_encoded.then(|| {
            if name.namespace == super::XMIME { QName::new(XSD, local) } else { name.into() }
        });
        Ok(with_layout(
            schema,
            Layout::Scalar(Scalar {
                builtin: local.to_owned(),
                type_name,
                has_media_type: name.namespace == super::XMIME && local == "base64Binary",
                ..Scalar::default()
            }),
        ))
    }

    /// Any plain value; the service tells the members apart. Members that are all enumerations stay one.
    fn union(&mut self, union: Element<'a>, depth: usize) -> Result<Schema, FindingId> {
        if let Some(known) = self.types.unions.get(&union.identity()) {
            return Ok(known.clone());
        }
        let named = union
            .attribute("memberTypes")
            .unwrap_or_default()
            .split_whitespace()
            .map(|name| self.named_type(union, name))
            .collect::<Result<Vec<_>, _>>()?;
        let (mut types, mut values, mut seen) =
            (Types::STRING, Some(Vec::new()), HashSet::default());
        let (mut are_names, mut has_names, mut spellings) = (None, false, Vec::new());
        let mut spelled = HashSet::default();
        for member in named.into_iter().chain(union.take_all("simpleType").map(Type::Defined)) {
            let member = self.simple(member, union, depth + 1)?;
            types = types | (member.types & (Types::NUMBER | Types::BOOLEAN));
            are_names = Some(are_names.unwrap_or(true) && is_qname(&member));
            let item = member.one(Keyword::Items).map(|item| &self.store.graph[item]);
            has_names |= holds_names(item.unwrap_or(&member));
            let own = scalar(&member).into_iter().flat_map(|scalar| &scalar.spellings);
            spellings.extend(own.filter(|text| spelled.insert((*text).clone())).cloned());
            values = values.zip(member.value(Keyword::Enum).and_then(Value::as_array)).map(
                |(mut all, own)| {
                    all.extend(own.iter().filter(|value| seen.insert(value.to_string())).cloned());
                    all
                },
            );
        }
        let builtin = if are_names == Some(true) { "QName" } else { "anySimpleType" };
        let mut schema = self.builtin(Name::new(XSD, builtin), union)?;
        schema.types = types;
        let has_names = has_names && are_names != Some(true);
        if has_names {
            schema.set(Keyword::Format, Operand::Text("text or QName".into()));
        }
        schema = with_scalar(schema, |scalar| {
            (scalar.has_names, scalar.spellings) = (has_names, spellings)
        });
        if let Some(values) = values.filter(|values| !values.is_empty()) {
            schema.set(Keyword::Enum, Operand::value(values));
        }
        self.types.unions.insert(union.identity(), schema.clone());
        Ok(schema)
    }

    /// `schema` with the patterns of `restriction`. A pattern is about how a value is written, which
    /// a JSON number does not keep, so such a number becomes text.
    fn with_patterns(&mut self, mut schema: Schema, restriction: Element<'a>) -> Schema {
        let is_plain = schema.types.allows(Types::STRING) || schema.types.allows(Types::INTEGER);
        // A boolean is written as a word, which a pattern such as `0|1` forbids.
        let is_plain = is_plain
            || (schema.types == Types::BOOLEAN
                && !restriction.take_all("pattern").any(|facet| facet.value().contains("true")));
        // A name is given with its namespace, and its pattern is about the form with a prefix.
        if !is_plain || schema.has(Keyword::File) || holds_names(&schema) {
            return schema;
        }
        let patterns: Vec<_> = restriction.take_all("pattern").map(Element::value).collect();
        let Some(first) = patterns.first() else { return schema };
        let Some(alternatives) =
            patterns.iter().map(|written| pattern::translate(written)).collect::<Option<Vec<_>>>()
        else {
            let message = format!("the pattern `{first}` is not supported, and is not enforced");
            self.record.warn("schema::pattern", restriction, message);
            return schema;
        };
        schema.set(
            Keyword::Pattern,
            Operand::Text(format!("^(?:{})$", alternatives.join("|")).into()),
        );
        if schema.types == Types::STRING {
            return schema;
        }
        schema.types = Types::STRING;
        if let Some(spellings) = scalar(&schema).map(|scalar| scalar.spellings.clone())
            && schema.has(Keyword::Enum)
        {
            schema.set(Keyword::Enum, Operand::value(spellings));
        }
        with_scalar(schema, |scalar| scalar.as_text = true)
    }

    /// `schema` with the facets of `restriction`.
    pub(super) fn restrict(&mut self, schema: Schema, restriction: Element<'a>) -> Schema {
        let mut schema = self.with_patterns(schema, restriction);
        let as_text = scalar(&schema).is_some_and(|scalar| scalar.as_text);
        let is_number = schema.types.allows(Types::INTEGER) || as_text;
        let (types, is_list) = (schema.types, schema.types == Types::ARRAY);
        let is_text = types == Types::STRING
            && schema.text(Keyword::Format) != Some("hexBinary")
            && !holds_names(&schema);
        let (mut values, mut spellings, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
        for facet in restriction.children() {
            let (least, most) = if is_list {
                (Keyword::MinItems, Keyword::MaxItems)
            } else {
                (Keyword::MinLength, Keyword::MaxLength)
            };
            let count = facet.value().trim().parse::<u64>().ok();
            let bound = || {
                Some(typed(facet.value(), if is_number { Types::NUMBER } else { types }))
                    .filter(Value::is_number)
            };
            match (facet.local(), count) {
                ("enumeration", _) if !is_list && !schema.has(Keyword::File) => {
                    let value = literal(facet.value(), &schema, facet);
                    if seen.insert(value.to_string()) {
                        values.push(value);
                        spellings.push(
                            if is_number { facet.value().trim() } else { facet.value() }.to_owned(),
                        );
                    }
                }
                (name @ ("length" | "minLength" | "maxLength"), Some(count))
                    if is_text || is_list =>
                {
                    let keywords = [(least, name != "maxLength"), (most, name != "minLength")];
                    keywords
                        .into_iter()
                        .filter(|(_, applies)| *applies)
                        .for_each(|(keyword, _)| schema.set(keyword, Operand::value(count)));
                }
                ("totalDigits", Some(_)) => {
                    schema = with_scalar(schema, |scalar| scalar.total_digits = count)
                }
                ("fractionDigits", Some(_)) => {
                    schema = with_scalar(schema, |scalar| scalar.fraction_digits = count)
                }
                (name, _) => match BOUNDS
                    .iter()
                    .find(|(known, _)| *known == name)
                    .and_then(|(_, keyword)| Some((*keyword, bound()?)))
                {
                    Some((keyword, bound)) => schema.set(keyword, Operand::value(bound)),
                    None => continue,
                },
            }
            facet.consume();
        }
        // An integer that has both bounds needs no text for its digits.
        let has_either =
            |keywords: [Keyword; 2]| keywords.into_iter().any(|keyword| schema.has(keyword));
        if types == Types::INTEGER | Types::STRING
            && has_either([Keyword::Maximum, Keyword::ExclusiveMaximum])
            && has_either([Keyword::Minimum, Keyword::ExclusiveMinimum])
        {
            schema.types = Types::INTEGER;
        }
        if !values.is_empty() {
            schema.set(Keyword::Enum, Operand::value(values));
            schema = with_scalar(schema, |scalar| scalar.spellings = spellings);
        }
        if let (Some(written), Some(listed)) = (schema.text(Keyword::Pattern), scalar(&schema))
            && as_text
            && schema.has(Keyword::Enum)
        {
            let values = pattern::respell(&listed.spellings, written);
            schema.set(Keyword::Enum, Operand::value(values));
        }
        schema
    }
}

fn with_scalar(schema: Schema, change: impl FnOnce(&mut Scalar)) -> Schema {
    let Some(mut scalar) = scalar(&schema).cloned() else { return schema };
    change(&mut scalar);
    with_layout(schema, Layout::Scalar(scalar))
}
