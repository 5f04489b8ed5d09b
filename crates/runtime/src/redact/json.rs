//! Redacts JSON as text, in one pass, so that numbers keep their digits and members their order.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use toolkiln_base::secret::is_secret_in_header;
use toolkiln_schema::{Keyword, Schema, SchemaId};

use super::{REDACTED, Redactor};
use crate::json_text::{tokens, unquoted};

const MAX_LEVELS: usize = 3;

/// An open list or object.
struct Scope<'j> {
    is_object: bool,
    name: Cow<'j, str>,
    shapes: Vec<SchemaId>,
}

impl Redactor<'_> {
    /// `text` redacted and compact, if it is JSON.
    pub(crate) fn json(&self, text: &str) -> Option<String> {
        self.json_shaped(text, self.policy.shapes.clone(), 0)
    }

    /// `json` with each string redacted as markup, since a SOAP fault often quotes the request.
    pub(crate) fn quoted_markup(&self, json: &str) -> String {
        let clean = |token: &str| match token.contains('<') {
            true => Value::from(self.text(&unquoted(token))).to_string(),
            false => token.to_owned(),
        };
        tokens(json).map(clean).collect()
    }

    /// A reply's SOAP headers, without those that could carry a renewed session.
    pub(crate) fn soap_headers(&self, json: &str) -> Option<String> {
        let headers: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
        let shown = headers.iter().map(|(name, value)| {
            let keys = tokens(value.get())
                .zip(tokens(value.get()).skip(1))
                .filter(|(_, next)| *next == ":");
            let mut names = keys.map(|(key, _)| unquoted(key)).chain([name.into()]);
            match names.any(|name| is_secret_in_header(&name)) && !self.is_revealed(name) {
                true => format!("{}:\"{REDACTED}\"", Value::from(name.as_str())),
                false => format!("{}:{value}", Value::from(name.as_str())),
            }
        });
        self.json(&format!("{{{}}}", shown.collect::<Vec<_>>().join(",")))
    }

    fn json_shaped(&self, text: &str, mut shapes: Vec<SchemaId>, level: usize) -> Option<String> {
        serde_json::from_str::<IgnoredAny>(text).ok()?;
        let echoes = self.holds_credential(text.as_bytes());
        let mut out = String::with_capacity(text.len());
        let mut scopes: Vec<Scope<'_>> = Vec::new();
        let mut verdicts: HashMap<&str, bool> = HashMap::default();
        let (mut name, mut is_secret, mut expects_key) = (Cow::Borrowed(""), false, false);
        let mut tokens = tokens(text);
        while let Some(token) = tokens.next() {
            match (token.as_bytes().first(), scopes.last()) {
                (Some(b':'), _) => {}
                (Some(b','), scope) => expects_key = scope.is_some_and(|scope| scope.is_object),
                (Some(b'}' | b']'), _) => _ = scopes.pop(),
                (_, Some(scope)) if expects_key => {
                    (name, expects_key) = (unquoted(token), false);
                    let may_be_secret =
                        *verdicts.entry(token).or_insert_with(|| self.is_secret("", &name));
                    is_secret = may_be_secret && self.is_secret(&scope.name, &name);
                    shapes = self.below(&scope.shapes, Some(&name));
                    self.scalar(token, echoes, level, &mut out);
                    continue;
                }
                (first, scope) => {
                    if let Some(list) = scope.filter(|scope| !scope.is_object) {
                        (name, is_secret, shapes) =
                            (list.name.clone(), false, self.below(&list.shapes, None));
                    }
                    let is_marked = !shapes.is_empty()
                        && self.shapes.possible(&shapes).parts().any(Schema::is_secret)
                        && !self.is_revealed(&name);
                    if (is_secret || is_marked)
                        && !matches!(token, "null" | "true" | "false" | "\"\"")
                    {
                        skip_value(token, &mut tokens);
                        out.extend(["\"", REDACTED, "\""]);
                        continue;
                    }
                    if !matches!(first, Some(b'{' | b'[')) {
                        self.scalar(token, echoes, level, &mut out);
                        continue;
                    }
                    expects_key = token == "{";
                    scopes.push(Scope {
                        is_object: expects_key,
                        name: name.clone(),
                        shapes: std::mem::take(&mut shapes),
                    });
                }
            }
            out.push_str(token);
        }
        Some(out)
    }

    /// The shapes of a member, or of an item, that still lead to a secret.
    fn below(&self, shapes: &[SchemaId], member: Option<&str>) -> Vec<SchemaId> {
        if shapes.is_empty() {
            return Vec::new();
        }
        let view = self.shapes.possible(shapes);
        let mut below = member.map_or_else(|| view.each(Keyword::Items), |name| view.member(name));
        below.retain(|id| *id > SchemaId::NOTHING);
        below
    }

    fn scalar(&self, token: &str, echoes: bool, level: usize, out: &mut String) {
        if !echoes && memchr::memchr2(b'\\', b'=', token.as_bytes()).is_none() {
            return out.push_str(token);
        }
        let text = if token.starts_with('"') { unquoted(token) } else { token.into() };
        // JSON inside a string is one more level of depth. Escaping doubles with each, so they are few.
        let inner = || match level < MAX_LEVELS {
            true => self.json_shaped(&text, Vec::new(), level + 1),
            false => serde_json::from_str::<IgnoredAny>(&text).ok().map(|_| REDACTED.to_owned()),
        };
        let nested = text.starts_with(['{', '[']).then(inner).flatten();
        let cleaned = match nested.filter(|nested| nested.contains(REDACTED)) {
            Some(nested) => nested,
            None => self.without_url_secrets(&self.without_credentials(&text)).into_owned(),
        };
        if cleaned == text {
            out.push_str(token)
        } else {
            out.push_str(&Value::String(cleaned).to_string())
        }
    }
}

fn skip_value<'j>(first: &'j str, rest: &mut impl Iterator<Item = &'j str>) {
    let mut depth = 0usize;
    for token in std::iter::once(first).chain(rest) {
        match token {
            "{" | "[" => depth += 1,
            "}" | "]" => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return;
        }
    }
}
