//! Sequences, choices, groups, wildcards and the elements in them.

use toolkiln_base::wire::soap::{ANY_KEY, Member, Particle, QName, ROUNDS_KEY, XSD, is_xml_name};
use toolkiln_ir::FindingId;
use toolkiln_schema::{Keyword, Operand, Schema, SchemaId, Types};

use super::super::Reader;
use super::super::files::{Element, Kind, Name};
use super::complex::{Likeness, object_schema};
use super::{Content, MAX_CHAIN, Type, simple, xml_text};

const MAX_STEPS: usize = 50_000;
const MAX_MEMBERS: usize = 5_000;

/// What the groups around a particle mean for it.
#[derive(Clone, Copy, Default)]
pub(super) struct Around {
    /// It is needed only if its branch, or its optional group, is taken.
    is_conditional: bool,
    /// It stands for a group that repeats, and so is a list.
    repeats: bool,
    depth: usize,
}

#[derive(Clone, Copy)]
struct Occurs {
    least: u64,
    /// None is unbounded.
    most: Option<u64>,
}

impl Occurs {
    const ONCE: Self = Self { least: 1, most: Some(1) };

    fn of(particle: Element<'_>) -> Self {
        let count = |name| particle.attribute(name).map_or(Some(1), |count| count.parse().ok());
        Self { least: count("minOccurs").unwrap_or(1), most: count("maxOccurs") }
    }

    fn repeats(self) -> bool {
        self.most != Some(1)
    }

    fn list_of(self, item: SchemaId) -> Schema {
        let mut list = Schema::of(Types::ARRAY).with(Keyword::Items, Operand::One(item));
        for (keyword, count) in [
            (Keyword::MinItems, Some(self.least).filter(|least| *least > 0)),
            (Keyword::MaxItems, self.most),
        ] {
            count.into_iter().for_each(|count| list.set(keyword, Operand::value(count)));
        }
        list
    }
}

fn is_particle(element: &Element<'_>) -> bool {
    matches!(element.local(), "element" | "any" | "sequence" | "choice" | "all" | "group")
}

impl<'a> Reader<'a> {
    pub(super) fn spend_step(
        &mut self,
        at: Element<'a>,
        depth: usize,
        content: &mut Content<'a>,
    ) -> Result<(), FindingId> {
        content.steps += 1;
        self.types.expansion.spend(1, at, &mut self.record)?;
        if content.properties.len() > MAX_MEMBERS {
            let problem = format!("this gives one type more than {MAX_MEMBERS} members");
            return Err(self.record.error("xsd::unsupported", at, problem));
        }
        if content.steps > MAX_STEPS {
            let problem = format!("its groups give one type more than {MAX_STEPS} parts");
            return Err(self.record.error("xsd::unsupported", at, problem));
        }
        if depth > MAX_CHAIN { Err(self.too_long(at)) } else { Ok(()) }
    }

    pub(super) fn particle(
        &mut self,
        site: Element<'a>,
        around: Around,
        content: &mut Content<'a>,
    ) -> Result<Option<Particle>, FindingId> {
        site.consume();
        self.spend_step(site, around.depth, content)?;
        let mut occurs = Occurs::of(site);
        if occurs.most == Some(0) {
            return Ok(None);
        }
        occurs.most = occurs.most.filter(|_| !around.repeats);
        let optional = occurs.least == 0;
        let is_schema = site.attribute("ref").and_then(|name| site.expand(name))
            == Some(Name::new(XSD, "schema"));
        match site.local() {
            "element" if !is_schema => self.element(site, occurs, around, content),
            "element" | "any" => {
                let xml = self.add(xml_text(), site);
                Ok(Some(Particle::Any {
                    key: content.declare_like(
                        ANY_KEY,
                        Likeness::Wildcard,
                        xml,
                        !optional && !around.is_conditional,
                        site,
                    ),
                    optional,
                }))
            }
            "group" => match self.component(Kind::Group, site, "ref")?.children().find(is_particle)
            {
                Some(group) => self.group(group, occurs, around, content),
                None => Ok(None),
            },
            _ => self.group(site, occurs, around, content),
        }
    }

    fn group(
        &mut self,
        group: Element<'a>,
        occurs: Occurs,
        around: Around,
        content: &mut Content<'a>,
    ) -> Result<Option<Particle>, FindingId> {
        group.consume();
        let children: Vec<_> = group.children().filter(is_particle).collect();
        let (optional, is_choice) =
            (occurs.least == 0, group.local() == "choice" && children.len() > 1);
        // One list for each member would lose the order among them. Wildcards keep theirs in their text.
        let is_flat = children.len() <= 1
            || (is_choice && children.iter().all(|child| child.local() == "any"));
        if occurs.repeats() && !is_flat {
            return self.rounds(group, occurs, around, content, Self::group);
        }
        content.reserve(children.len());
        let inside = Around {
            is_conditional: around.is_conditional || optional || is_choice,
            repeats: occurs.repeats(),
            depth: around.depth + 1,
        };
        // Branches exclude each other, so they may use the same key.
        let (mut parts, mut used) = (Vec::with_capacity(children.len()), Vec::new());
        for child in children {
            let part = self.particle(child, inside, content)?;
            for key in part.iter().filter(|_| is_choice).flat_map(Particle::keys) {
                used.extend(content.released.insert(key.to_owned()).then(|| key.to_owned()));
            }
            parts.extend(part);
        }
        used.iter().for_each(|key| _ = content.released.remove(key));
        Ok(Some(if is_choice {
            Particle::Choice { optional, parts }
        } else {
            Particle::Sequence { optional, parts }
        }))
    }

    /// A list with one object for each time that `site` occurs, which `read` reads.
    fn rounds(
        &mut self,
        site: Element<'a>,
        occurs: Occurs,
        around: Around,
        content: &mut Content<'a>,
        read: impl FnOnce(
            &mut Self,
            Element<'a>,
            Occurs,
            Around,
            &mut Content<'a>,
        ) -> Result<Option<Particle>, FindingId>,
    ) -> Result<Option<Particle>, FindingId> {
        let mut round = Content { steps: content.steps, ..Content::default() };
        let inside = Around { depth: around.depth + 1, ..Around::default() };
        let once = read(self, site, Occurs::ONCE, inside, &mut round)?;
        let optional = occurs.least == 0 || once.iter().all(Particle::may_be_empty);
        round.layout.content.extend(once);
        content.steps = round.steps;
        let round = self.add(object_schema(round), site);
        let occurs = Occurs { least: if optional { 0 } else { occurs.least }, ..occurs };
        let rounds = self.add(occurs.list_of(round), site);
        let key = content.declare(ROUNDS_KEY, rounds, !optional && !around.is_conditional, site);
        Ok(Some(Particle::Rounds { key, optional }))
    }

    /// An element, or a choice among those of its substitution group.
    fn element(
        &mut self,
        site: Element<'a>,
        occurs: Occurs,
        around: Around,
        content: &mut Content<'a>,
    ) -> Result<Option<Particle>, FindingId> {
        if site.attribute("ref").is_none() {
            return self.member(site, site, occurs, around, content).map(Some);
        }
        let head = self.component(Kind::Element, site, "ref")?;
        let family = self.family(head)?;
        if occurs.repeats() && family.len() > 1 {
            return self.rounds(site, occurs, around, content, Self::element);
        }
        let optional = occurs.least == 0;
        let is_choice = family.len() != 1;
        let around = Around { is_conditional: around.is_conditional || is_choice, ..around };
        let mut parts = Vec::with_capacity(family.len());
        for declaration in family {
            let mut part = self.member(declaration, site, occurs, around, content)?;
            if let Particle::Element(member) = &mut part {
                member.optional &= !is_choice;
            }
            parts.push(part);
        }
        if parts.is_empty() && !optional {
            return Err(self.record.error(
                "xsd::unsupported",
                site,
                "this element is abstract, and nothing can stand in for it".to_owned(),
            ));
        }
        Ok(if parts.len() > 1 { Some(Particle::Choice { optional, parts }) } else { parts.pop() })
    }

    /// The element `declaration`, as it is used at `site`.
    fn member(
        &mut self,
        declaration: Element<'a>,
        site: Element<'a>,
        occurs: Occurs,
        around: Around,
        content: &mut Content<'a>,
    ) -> Result<Particle, FindingId> {
        declaration.consume();
        let name = self.name_of(declaration, declaration.qualifies.elements)?;
        let of = self.type_of(declaration)?;
        let plain = self.schema_of(of, declaration)?;
        let (mut schema, fixed) = self.annotated((of, plain), declaration, site)?;
        let mut bounds = None;
        if occurs.repeats() {
            let occurs = if around.repeats {
                Occurs { least: occurs.least.min(1), most: None }
            } else {
                occurs
            };
            schema = self.add(occurs.list_of(schema), site);
            bounds = Some((occurs.least, occurs.most));
        }
        let likeness = Likeness::Element {
            namespace: name.namespace,
            of: plain,
            bounds,
            nillable: declaration.is_true("nillable"),
            fixed: fixed.clone(),
        };
        let optional = occurs.least == 0;
        let required = !optional && !around.is_conditional && fixed.is_none();
        let key = content.declare_like(name.local, likeness, schema, required, site);
        let repeats = occurs.repeats();
        Ok(Particle::Element(Member { key, name: name.into(), optional, repeats, fixed }))
    }

    /// Adds an element that a message part stands for, under `key` or else under its own name.
    pub(in crate::wsdl) fn add_part(
        &mut self,
        declaration: Element<'a>,
        name: QName,
        key: Option<&str>,
        optional: bool,
        into: &mut Content<'a>,
    ) -> Result<(), FindingId> {
        self.check_name(&name.local, declaration)?;
        let of = self.type_of(declaration)?;
        let (schema, fixed) = self.value_schema(of, declaration, declaration)?;
        let key = into.declare(
            key.unwrap_or(&name.local).to_owned(),
            schema,
            !optional && fixed.is_none(),
            declaration,
        );
        into.layout.content.push(Particle::Element(Member {
            key,
            name,
            optional,
            repeats: false,
            fixed,
        }));
        Ok(())
    }

    /// A local name has its schema's namespace only if its form is qualified.
    pub(super) fn name_of(
        &mut self,
        declaration: Element<'a>,
        is_qualified_by_default: bool,
    ) -> Result<Name<'a>, FindingId> {
        let form = declaration.attribute("form");
        let is_qualified = form.map_or(is_qualified_by_default, |form| form == "qualified");
        let namespace =
            if is_qualified || declaration.is_global() { declaration.target } else { "" };
        let local = declaration.attribute("name").unwrap_or_default();
        self.check_name(local, declaration)?;
        Ok(Name::new(namespace, local))
    }

    pub(in crate::wsdl) fn check_name(
        &mut self,
        local: &str,
        at: Element<'a>,
    ) -> Result<(), FindingId> {
        if is_xml_name(local) {
            Ok(())
        } else {
            Err(self.record.error(
                "schema::invalid",
                at,
                format!("`{local}` cannot be a name in XML"),
            ))
        }
    }

    /// The schema of one value of `declaration` as it is used at `site`, and its fixed text.
    pub(super) fn value_schema(
        &mut self,
        of: Type<'a>,
        declaration: Element<'a>,
        site: Element<'a>,
    ) -> Result<(SchemaId, Option<String>), FindingId> {
        let plain = self.schema_of(of, declaration)?;
        self.annotated((of, plain), declaration, site)
    }

    /// The same, for a type whose own schema is known.
    fn annotated(
        &mut self,
        (declared, inner): (Type<'a>, SchemaId),
        declaration: Element<'a>,
        site: Element<'a>,
    ) -> Result<(SchemaId, Option<String>), FindingId> {
        let is_reference = site.identity().place != declaration.identity().place;
        let said = |attribute| {
            site.attribute(attribute)
                .or_else(|| is_reference.then(|| declaration.attribute(attribute))?)
        };
        let types = self.store.graph[inner].types;
        let is_scalar = types & (Types::OBJECT | Types::ARRAY) == Types::NONE;
        let mut outer = Schema::default();
        if let Some(words) = self
            .documentation(site)
            .or_else(|| is_reference.then(|| self.documentation(declaration))?)
        {
            outer.set(Keyword::Description, Operand::Text(words.value.into()));
        }
        let of = &self.store.graph[inner];
        let at = |attribute| if site.attribute(attribute).is_some() { site } else { declaration };
        let fixed = said("fixed").filter(|_| is_scalar);
        let value = fixed.map(|text| simple::literal(text, of, at("fixed")));
        let is_name = value.as_ref().is_some_and(|value| {
            simple::is_qname(of)
                || (simple::holds_names(of) && value.as_str().is_some_and(|it| Some(it) != fixed))
        });
        value.into_iter().for_each(|value| outer.set(Keyword::Enum, Operand::value(vec![value])));
        said("default").filter(|_| is_scalar).into_iter().for_each(|text| {
            outer.set(Keyword::Default, Operand::value(simple::literal(text, of, at("default"))))
        });
        // SOAP encoding lets any part be null.
        if declaration.is_true("nillable")
            || (declaration.local() == "part" && self.types.is_encoded)
        {
            outer.set(Keyword::Nullable, Operand::Flag);
        }
        let is_plain = outer.entries().next().is_none();
        let schema = if is_plain {
            self.schema_at(declared, declaration)?
        } else {
            self.add(outer.with(Keyword::AllOf, Operand::Many([inner].into())), site)
        };
        // A name is not plain text: it is asked for, and written with its namespace.
        Ok((schema, fixed.filter(|_| !is_name).map(str::to_owned)))
    }
}
