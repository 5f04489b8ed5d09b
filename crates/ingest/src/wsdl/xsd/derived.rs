//! What may stand in for a type or an element: derived types, and substitution groups.

use foldhash::{HashMap, HashSet};
use toolkiln_base::wire::soap::{Layout, TYPE_KEY};
use toolkiln_ir::FindingId;
use toolkiln_schema::{Keyword, Operand, Schema, Types as JsonTypes};

use super::{Element, Reader, Types, with_layout};

impl<'a> Types<'a> {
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

impl<'a> Reader<'a> {
    pub(super) fn family(&mut self, first: Element<'a>) -> Result<Vec<Element<'a>>, FindingId> {
        let family = self.types.family(first);
        self.types.expansion.spend(family.len(), first, &mut self.record)?;
        Ok(family)
    }

    /// A choice between a type and those derived from it, made by `_type`.
    pub(super) fn derived(&mut self, base: Element<'a>) -> Result<Schema, FindingId> {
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
}
