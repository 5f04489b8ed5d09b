//! Marks the fields of a multipart body that take files.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{Graph, Keyword, Operand, Schema, SchemaId, Types};

/// How deep in `allOf` and its kin a file field is still found.
const MAX_DEPTH: u8 = 32;

impl Schema {
    pub(crate) fn is_binary(&self) -> bool {
        let raw_content =
            self.has(Keyword::ContentMediaType) && !self.has(Keyword::ContentEncoding);
        self.has(Keyword::File)
            || (self.types.allows(Types::STRING)
                && (raw_content || matches!(self.text(Keyword::Format), Some("binary" | "file"))))
    }

    /// Bytes, with the description of the schema that they stand for.
    pub fn file(like: &Schema) -> Self {
        let mut file = Self::default().with(Keyword::File, Operand::Flag);
        if let Some(description) = like.get(Keyword::Description) {
            file.set(Keyword::Description, description.clone());
        }
        file
    }
}

/// How a caller passes bytes.
pub(crate) fn file_argument() -> Value {
    json!({
        "type": "object",
        "properties": {
            "base64": {"type": "string", "description": "The content, in base64."},
            "filename": {"type": "string"},
            "content_type": {"type": "string"}
        },
        "required": ["base64"],
        "additionalProperties": false
    })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Level {
    Body,
    Field { declared_file: bool },
}

impl Graph {
    /// `body` with each binary field, or list of them, as a file. The same schemas stay strings
    /// elsewhere, so the changed ones are copies. `is_file` names further fields that are files.
    pub fn with_file_fields(&mut self, body: SchemaId, is_file: &dyn Fn(&str) -> bool) -> SchemaId {
        self.rewrite(body, Level::Body, is_file, &mut HashMap::default(), 0)
    }

    fn rewrite(
        &mut self,
        id: SchemaId,
        level: Level,
        is_file: &dyn Fn(&str) -> bool,
        done: &mut HashMap<(SchemaId, Level), SchemaId>,
        depth: u8,
    ) -> SchemaId {
        if let Some(copy) = done.get(&(id, level)).copied().or((depth > MAX_DEPTH).then_some(id)) {
            return copy;
        }
        done.insert((id, level), id);
        let original = self[id].clone();
        let mut copy = original.clone();
        if let Level::Field { declared_file } = level {
            let untyped =
                original.types == Types::ANY && !original.entries().any(|(k, _)| k.is_constraint());
            if original.is_binary() || (declared_file && untyped) {
                return self.add(Schema::file(&original));
            }
        }
        for (keyword, operand) in original.entries() {
            let mut rewrite = |child, level| self.rewrite(child, level, is_file, done, depth + 1);
            let field = |name: &str| Level::Field { declared_file: is_file(name) };
            let changed = match (keyword, operand, level) {
                (Keyword::AllOf | Keyword::AnyOf | Keyword::OneOf, ..)
                | (Keyword::Items, _, Level::Field { .. }) => {
                    operand.map(|child| rewrite(child, level))
                }
                (Keyword::AdditionalProperties, _, Level::Body) => {
                    operand.map(|child| rewrite(child, Level::Field { declared_file: false }))
                }
                (Keyword::Properties, Operand::Named(fields), Level::Body) => Operand::Named(
                    fields
                        .iter()
                        .map(|(name, id)| (name.clone(), rewrite(*id, field(name))))
                        .collect(),
                ),
                _ => continue,
            };
            copy.set(keyword, changed);
        }
        let result = if copy.children().eq(original.children()) { id } else { self.add(copy) };
        done.insert((id, level), result);
        result
    }
}
