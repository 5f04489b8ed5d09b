//! Values from the config in which some places are secrets or variables.

use serde_json::{Map, Value, json};

use crate::secret::is_secret_in_header;
use crate::wire::soap::TYPE_KEY;

/// A value for a SOAP header or argument, with each secret place in it marked.
#[derive(Clone, Debug)]
pub enum Template {
    Plain(Value),
    Secret(Secret),
    List(Vec<Self>),
    Object(Templates),
}

#[derive(Clone, Debug)]
pub enum Secret {
    /// Text or a number under a secret's name.
    Written(Value),
    /// `{"env": NAME}`, which is read at call time.
    Variable(String),
}

/// Templates by name, in the order that they were written.
#[derive(Clone, Debug, Default)]
pub struct Templates(Vec<(String, Template)>);

impl Template {
    fn parse(value: Value, is_secret: bool) -> Self {
        match value {
            Value::Object(members) => match members.get("env").and_then(Value::as_str) {
                Some(name) if members.len() == 1 => Self::Secret(Secret::Variable(name.to_owned())),
                _ => Self::Object(Templates::parse(members, is_secret)),
            },
            Value::Array(items) => {
                Self::List(items.into_iter().map(|item| Self::parse(item, is_secret)).collect())
            }
            Value::String(_) | Value::Number(_) if is_secret => {
                Self::Secret(Secret::Written(value))
            }
            _ => Self::Plain(value),
        }
    }

    /// The value, with what `with` makes of each secret.
    pub fn fill<'t>(&'t self, with: &mut impl FnMut(&'t Secret) -> Value) -> Value {
        match self {
            Self::Plain(value) => value.clone(),
            Self::Secret(secret) => with(secret),
            Self::List(items) => items.iter().map(|item| item.fill(with)).collect(),
            Self::Object(members) => {
                members.iter().map(|(name, member)| (name, member.fill(with))).collect()
            }
        }
    }

    pub fn secrets(&self) -> Vec<&Secret> {
        let mut found = Vec::new();
        self.fill(&mut |secret| {
            found.push(secret);
            Value::Null
        });
        found
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.secrets().into_iter().filter_map(|secret| match secret {
            Secret::Variable(name) => Some(name.as_str()),
            Secret::Written(_) => None,
        })
    }
}

impl Templates {
    fn parse(members: Map<String, Value>, is_secret: bool) -> Self {
        let member = |(name, value): (String, Value)| {
            let is_secret = name != TYPE_KEY && (is_secret || is_secret_in_header(&name));
            (name, Template::parse(value, is_secret))
        };
        Self(members.into_iter().map(member).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Template)> {
        self.0.iter().map(|(name, template)| (name.as_str(), template))
    }

    pub fn get(&self, name: &str) -> Option<&Template> {
        self.iter().find_map(|(known, template)| (known == name).then_some(template))
    }
}

impl From<Map<String, Value>> for Templates {
    fn from(members: Map<String, Value>) -> Self {
        Self::parse(members, false)
    }
}

/// As they were written.
impl From<Templates> for Value {
    fn from(templates: Templates) -> Self {
        Template::Object(templates).fill(&mut |secret| match secret {
            Secret::Written(value) => value.clone(),
            Secret::Variable(name) => json!({"env": name}),
        })
    }
}
