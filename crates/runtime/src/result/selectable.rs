//! A reply as the values that JMESPath works on, with no more of it than an expression can see.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jmespath::ast::Ast;
use jmespath::{Rcvar, Variable};
use serde_json::Value;

use crate::json_text::{Json, first_value, tokens, unquoted};

pub(super) const MAX_DEPTH: usize = 128;
/// The functions that pass an object on or refuse it, and never look at its members.
const BLIND: [&str; 11] = [
    "ends_with",
    "join",
    "map",
    "max_by",
    "min_by",
    "not_null",
    "reverse",
    "sort",
    "sort_by",
    "starts_with",
    "sum",
];

/// The names of the members that `node` reads. None if it may read any.
pub(super) fn fields_of(node: &Ast) -> Option<Vec<&str>> {
    let is_scalar = |node: &Ast| matches!(node, Ast::Literal { value, .. } if !value.is_array() && !value.is_object());
    let inner: Vec<&Ast> = match node {
        Ast::Field { name, .. } => return Some(vec![name]),
        Ast::Identity { .. } | Ast::Index { .. } | Ast::Slice { .. } | Ast::Literal { .. } => {
            vec![]
        }
        Ast::Expref { ast: node, .. } | Ast::Flatten { node, .. } | Ast::Not { node, .. } => {
            vec![node]
        }
        Ast::Comparison { lhs, rhs, .. } if is_scalar(lhs) || is_scalar(rhs) => vec![lhs, rhs],
        Ast::And { lhs, rhs, .. }
        | Ast::Or { lhs, rhs, .. }
        | Ast::Condition { predicate: lhs, then: rhs, .. }
        | Ast::Projection { lhs, rhs, .. }
        | Ast::Subexpr { lhs, rhs, .. } => vec![lhs, rhs],
        Ast::MultiList { elements, .. } => elements.iter().collect(),
        Ast::MultiHash { elements, .. } => elements.iter().map(|pair| &pair.value).collect(),
        Ast::Function { name, args, .. }
            if BLIND.contains(&name.as_str())
                || (name == "contains" && args.last().is_some_and(is_scalar)) =>
        {
            args.iter().collect()
        }
        Ast::Comparison { .. } | Ast::Function { .. } | Ast::ObjectValues { .. } => return None,
    };
    inner.into_iter().map(fields_of).collect::<Option<Vec<_>>>().map(|all| all.concat())
}

/// The library's values sort members and round numbers, so each remembers its text.
#[derive(Default)]
pub(super) struct Data<'j> {
    json: &'j str,
    at: usize,
    /// If there are some, members of other names are left out, and are only in their object's text.
    fields: Option<Vec<&'j str>>,
    /// How many there are, in all of its lists and in all of its objects.
    pub(super) items: usize,
    pub(super) members: usize,
    spellings: HashMap<*const Variable, &'j str>,
    /// Values under a repeated key. Were they freed, a new value could get the address of one.
    held: Vec<Rcvar>,
}

impl<'j> Data<'j> {
    pub(super) fn new(json: Json<'j>, fields: Option<Vec<&'j str>>) -> Self {
        Self { json: json.0, fields, ..Self::default() }
    }

    fn token(&mut self) -> Option<&'j str> {
        let token = tokens(self.json.get(self.at..)?).next()?;
        self.at += token.len();
        Some(token)
    }

    /// Steps over a comma or the end of a list or an object, and says whether an element follows.
    fn has_more(&mut self) -> bool {
        let next = self.json.as_bytes().get(self.at);
        self.at += usize::from(matches!(next, Some(b',' | b']' | b'}')));
        !matches!(next, Some(b']' | b'}'))
    }

    pub(super) fn read(&mut self, depth: usize) -> Option<Rcvar> {
        let start = self.at;
        let value = match self.token().filter(|_| depth <= MAX_DEPTH)? {
            "[" => {
                let mut items = Vec::new();
                while self.has_more() {
                    items.push(self.read(depth + 1)?);
                }
                self.items += items.len();
                Variable::Array(items)
            }
            "{" => {
                let mut members = BTreeMap::new();
                while self.has_more() {
                    let (key, _colon) = (self.token()?, self.token()?);
                    let key = unquoted(key);
                    let is_unread = self.fields.as_ref().is_some_and(|all| !all.contains(&&*key));
                    // The first one stays, since an empty object counts as false.
                    if is_unread && !members.is_empty() {
                        self.at += first_value(self.json.get(self.at..)?)?.len();
                        continue;
                    }
                    let value = self.read(depth + 1)?;
                    self.held.extend(members.insert(key.into_owned(), value));
                }
                self.members += members.len();
                Variable::Object(members)
            }
            "null" => return Some(Variable::Null.into()),
            token @ ("true" | "false") => return Some(Variable::Bool(token == "true").into()),
            token if token.starts_with('"') => {
                return Some(Variable::String(unquoted(token).into_owned()).into());
            }
            token => {
                token.parse().map_or_else(|_| Variable::String(token.into()), Variable::Number)
            }
        };
        let value = Rcvar::new(value);
        self.spellings.insert(Rcvar::as_ptr(&value), self.json.get(start..self.at)?);
        Some(value)
    }

    pub(super) fn write(&self, value: &Rcvar, out: &mut String) {
        let separate = |out: &mut String, at: usize| out.extend((at > 0).then_some(','));
        match (self.spellings.get(&Rcvar::as_ptr(value)), &**value) {
            (Some(spelling), _) => out.push_str(spelling),
            (_, Variable::Array(items)) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    separate(out, at);
                    self.write(item, out);
                }
                out.push(']');
            }
            (_, Variable::Object(members)) => {
                out.push('{');
                for (at, (key, member)) in members.iter().enumerate() {
                    separate(out, at);
                    out.extend([&Value::from(key.as_str()).to_string(), ":"]);
                    self.write(member, out);
                }
                out.push('}');
            }
            (_, Variable::Expref(_)) => out.push_str("null"),
            (_, scalar) => out.push_str(&scalar.to_string()),
        }
    }
}
