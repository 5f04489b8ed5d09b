//! Reaches a member of a value by its path, to check or to narrow it.

use crate::{Graph, Keyword, Operand, Schema, SchemaId, Types};

impl Graph {
    /// The schemas declared for the member at `path`. A list on the way stands for each of its
    /// items, if `through_lists`.
    pub fn declared_at(&self, root: SchemaId, path: &[&str], through_lists: bool) -> Vec<SchemaId> {
        path.iter().fold(vec![root], |ids, name| {
            let items = self.possible(&ids).each(Keyword::Items);
            let owners = if through_lists && !items.is_empty() { items } else { ids };
            let declared =
                self.possible(&owners).properties().into_iter().find(|(key, _)| key == name);
            declared.map(|(_, ids)| ids.into_vec()).unwrap_or_default()
        })
    }

    /// A schema like `root` whose member at `path` also satisfies `extra`, and is there if `required`.
    pub fn narrowed(
        &mut self,
        root: SchemaId,
        path: &[&str],
        extra: Schema,
        required: bool,
    ) -> SchemaId {
        let wrap = |schema: Schema| schema.with(Keyword::AllOf, Operand::Many([root].into()));
        let Some((name, rest)) = path.split_first() else { return self.add(wrap(extra)) };
        let (items, member) = {
            let view = self.possible(&[root]);
            (view.each(Keyword::Items), view.member(name))
        };
        // One schema can be narrowed in place, which keeps what it requires beside what is added.
        let inner = |ids: &[SchemaId]| if let [only] = ids { *only } else { SchemaId::ANY };
        let narrowed = if items.is_empty() {
            let member = self.narrowed(inner(&member), rest, extra, required);
            let mut object = Schema::of(Types::OBJECT);
            if required {
                object.set(Keyword::Required, Operand::Names([(*name).into()].into()));
            }
            object.with(Keyword::Properties, Operand::Named([((*name).into(), member)].into()))
        } else {
            // Lists of lists end here, so a list that holds itself cannot recurse.
            let item = Some(inner(&items))
                .filter(|item| self.possible(&[*item]).each(Keyword::Items).is_empty());
            let item = self.narrowed(item.unwrap_or(SchemaId::ANY), path, extra, required);
            Schema::of(Types::ARRAY).with(Keyword::Items, Operand::One(item))
        };
        self.add(wrap(narrowed))
    }
}
