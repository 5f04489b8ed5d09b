//! Settings that are checked once, where they are read. No error here repeats its input, which
//! may be a secret in the wrong place.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, Value};
use toolkiln_base::template::{Template, Templates};
use toolkiln_base::wire::{self, Server};
use toolkiln_policy::FixedHeader;

/// The name of an environment variable.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Variable(String);

impl Variable {
    /// One from a command line, where a shell may have put the value in the name's place.
    pub fn typed(name: &str) -> Result<Self, &'static str> {
        toolkiln_base::secret::check_typed_variable(name).map(|()| Self(name.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Variable {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if toolkiln_base::secret::is_variable_name(&name) {
            Ok(Self(name))
        } else {
            Err("give the name of an environment variable, such as API_TOKEN, and not its value")
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct BaseUrl(pub(super) Server);

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        Server::parse(url.trim())
            .map(Self)
            .map_err(|why| format!("the base URL cannot be used: {why}"))
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Seconds(Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        toolkiln_runtime::Settings::timeout_of(seconds).map(Self)
    }
}

impl From<Seconds> for Duration {
    fn from(seconds: Seconds) -> Self {
        seconds.0
    }
}

/// In lower case, so that one header cannot be given twice.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct HeaderName(String);

impl HeaderName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for HeaderName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match name.to_ascii_lowercase() {
            name if !wire::is_token(&name) => Err("this is not a header name"),
            name if wire::is_framing_header(&name) || name == "content-type" => {
                Err("toolkiln sets this header itself")
            }
            name => Ok(Self(name)),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub enum HeaderSource {
    Literal(String),
    Variable(Variable),
}

impl TryFrom<Value> for HeaderSource {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match (value.get("env"), &value) {
            (Some(Value::String(name)), Value::Object(members)) if members.len() == 1 => {
                name.clone().try_into().map(Self::Variable)
            }
            (_, Value::String(text)) if text.contains(char::is_control) => {
                Err("a header cannot hold a line break")
            }
            (_, Value::String(text)) => Ok(Self::Literal(text.clone())),
            // `1.10` would be sent as `1.1`.
            (_, Value::Number(number)) if number.is_f64() => {
                Err("put this header's value in quotes")
            }
            (_, Value::Number(_) | Value::Bool(_)) => Ok(Self::Literal(value.to_string())),
            _ => Err("a header is text, or `{env: VARIABLE}`"),
        }
    }
}

impl JsonSchema for HeaderSource {
    fn schema_name() -> Cow<'static, str> {
        "HeaderSource".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [
            {"type": ["string", "integer", "boolean"]},
            {
                "type": "object",
                "properties": {"env": generator.subschema_for::<Variable>()},
                "required": ["env"],
                "additionalProperties": false
            }
        ]})
    }
}

/// Values for SOAP headers or arguments, by name.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Map<String, Value>")]
pub struct SoapValues(#[schemars(with = "Map<String, Value>")] pub(super) Templates);

impl TryFrom<Map<String, Value>> for SoapValues {
    type Error = &'static str;

    fn try_from(values: Map<String, Value>) -> Result<Self, Self::Error> {
        let templates = Templates::from(values);
        for name in templates.iter().flat_map(|(_, template)| template.variables()) {
            Variable::try_from(name.to_owned())?;
        }
        Ok(Self(templates))
    }
}

impl SoapValues {
    pub(super) fn fixed(&self) -> Vec<FixedHeader> {
        let fixed = |(name, template): (&str, &Template)| FixedHeader {
            name: name.to_owned(),
            is_secret: !template.secrets().is_empty(),
            variables: template.variables().map(str::to_owned).collect(),
            template: Some(template.clone()),
        };
        self.0.iter().map(fixed).collect()
    }
}
