//! Hides secrets in replies: by a field's name, by its schema, and wherever a credential comes back.

mod echo;
mod json;
mod text;
mod wide;

use std::borrow::Cow;
use std::sync::OnceLock;

use toolkiln_base::secret;
use toolkiln_schema::Graph;
use toolkiln_surface::Redaction;

pub(crate) const REDACTED: &str = "[redacted]";

/// `text` without any of `credentials`, which come longest first.
pub(crate) fn without<'t>(credentials: &[String], text: &'t str) -> Cow<'t, str> {
    let hide = |text: Cow<'t, str>, credential: &String| match echo::pattern(
        credential,
        text.as_bytes(),
    ) {
        Some(pattern) => {
            String::from_utf8_lossy(&pattern.replace_all(text.as_bytes(), REDACTED.as_bytes()))
                .into_owned()
                .into()
        }
        None => text,
    };
    credentials.iter().fold(text.into(), hide)
}

pub(crate) struct Redactor<'a> {
    /// Longest first, so that a part of one is not left behind.
    credentials: &'a [String],
    policy: &'a Redaction,
    shapes: &'a Graph,
    marked_names: OnceLock<Vec<&'a str>>,
}

impl<'a> Redactor<'a> {
    pub(crate) fn new(credentials: &'a [String], policy: &'a Redaction, shapes: &'a Graph) -> Self {
        Self { credentials, policy, shapes, marked_names: OnceLock::new() }
    }

    pub(crate) fn holds_credential(&self, bytes: &[u8]) -> bool {
        self.credentials.iter().any(|credential| {
            echo::pattern(credential, bytes).is_some_and(|pattern| pattern.is_match(bytes))
        })
    }

    /// No reviewer's `reveal` applies to this server's own credentials.
    fn without_credentials<'t>(&self, text: &'t str) -> Cow<'t, str> {
        without(self.credentials, text)
    }

    fn is_revealed(&self, name: &str) -> bool {
        self.policy.reveal.contains(name)
    }

    /// `parent` tells `pagination.token` from `session.token`.
    fn is_secret(&self, parent: &str, name: &str) -> bool {
        let is_position = || {
            name.eq_ignore_ascii_case("token")
                && !secret::is_secret_name(&format!("{parent} token"))
        };
        secret::is_secret_name(name) && !is_position() && !self.is_revealed(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_redactor(test: impl FnOnce(&Redactor<'_>)) {
        let policy =
            Redaction { reveal: ["webhook_secret".to_owned()].into(), ..Redaction::default() };
        test(&Redactor::new(&["k/1234".to_owned()], &policy, &Graph::default()));
    }

    #[test]
    fn json_loses_its_secrets_and_nothing_else() {
        with_redactor(|redactor| {
            for (given, wanted) in [
                (
                    r#"{ "n": 12345678901234567890123, "f": 1.10 }"#,
                    r#"{"n":12345678901234567890123,"f":1.10}"#,
                ),
                (r#"[{"a":{"pass\u0077ord":"x"}}]"#, r#"[{"a":{"pass\u0077ord":"[redacted]"}}]"#),
                (
                    r#"{"credentials":{"u":["]"]},"token":null,"secret":false,"b":1}"#,
                    r#"{"credentials":"[redacted]","token":null,"secret":false,"b":1}"#,
                ),
                (
                    r#"{"echo":"got k\/1234.","k/1234":1}"#,
                    r#"{"echo":"got [redacted].","[redacted]":1}"#,
                ),
                (
                    r#"{"paging":{"token":"p2"},"webhook_secret":"w"}"#,
                    r#"{"paging":{"token":"p2"},"webhook_secret":"w"}"#,
                ),
                (r#"{"raw":"{\"apiKey\":\"x\"}"}"#, r#"{"raw":"{\"apiKey\":\"[redacted]\"}"}"#),
                (
                    r#""https://h/a?access_token=x&page_token=2""#,
                    r#""https://h/a?access_token=[redacted]&page_token=2""#,
                ),
            ] {
                assert_eq!(redactor.json(given).as_deref(), Some(wanted));
            }
            assert_eq!(redactor.json("{\"cut\": "), None);
        });
    }

    #[test]
    fn json_nested_in_strings_cannot_multiply() {
        let nest = |inner: String, _| {
            format!("[\"{}\"]", inner.replace('\\', "\\u005c").replace('"', "\\u0022"))
        };
        let bomb = (0..40).fold(r#"{"password":"x"}"#.to_owned(), nest);
        with_redactor(|redactor| assert!(redactor.json(&bomb).unwrap().len() < 100));
    }

    #[test]
    fn a_table_loses_its_secret_columns() {
        with_redactor(|redactor| {
            assert_eq!(
                redactor.table("user,password\n\"a,b\",x\n", b','),
                "user,password\n\"a,b\",[redacted]\n"
            )
        });
    }

    #[test]
    fn other_text_is_redacted_by_name_too() {
        with_redactor(|redactor| {
            for (given, wanted) in [
                (
                    "<a:Password t='1'>x y</a:Password><b>1</b>",
                    "<a:Password t='1'>[redacted]</a:Password><b>1</b>",
                ),
                ("<u name=\"n\" apiKey=\"x y\"/>", "<u name=\"n\" apiKey=\"[redacted]\"/>"),
                ("access_token=x&scope=repo", "access_token=[redacted]&scope=repo"),
                ("user: a\npassword: x y\n", "user: a\npassword: [redacted]\n"),
                ("{\"secret\": \"x\\\"y\"}\n{\"cut", "{\"secret\":\"[redacted]\"}\n{\"cut"),
                (
                    "k/1234 k%2f1234 k&#47;1234 k\\/1234",
                    "[redacted] [redacted] [redacted] [redacted]",
                ),
                (
                    "<password\n a='1'>\n<v>x</v></password><b/>",
                    "<password\n a='1'>[redacted]</password><b/>",
                ),
                (
                    "data: {\"otp\":1,\"secret\":[\"x\"]}\n\n{\"token\":{}}",
                    "data: {\"otp\":\"[redacted]\",\"secret\":\"[redacted]\"}\n\n{\"token\":\"[redacted]\"}",
                ),
                ("private_key: |\n  a\n  b\nname: n", "private_key: [redacted]\nname: n"),
            ] {
                assert_eq!(redactor.text(given), wanted);
            }
        });
    }
}
