//! Tells from a name alone whether its value is a secret.

use crate::words;

/// What a person is shown in place of a secret that is sent.
pub const MASK: &str = "[credential]";

/// A name that ends in one of these holds a secret.
const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "pwd",
    "passphrase",
    "passcode",
    "secret",
    "secrets",
    "token",
    "apikey",
    "accesstoken",
    "authtoken",
    "refreshtoken",
    "clientsecret",
    "privatekey",
    "secretkey",
    "authorization",
    "credential",
    "credentials",
    "cvv",
    "cvc",
    "jwt",
    "otp",
    "mnemonic",
    "cookie",
];
/// `key` is a secret only after one of these: `api_key` is, `sort_key` and `public_key` are not.
const SECRET_KEYS: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "application",
    "auth",
    "encryption",
    "license",
    "master",
    "private",
    "secret",
    "session",
    "shared",
    "signing",
    "subscription",
];
/// Endings that only say which form of the secret this is, as in `password_hash`.
const FORMS: &[&str] =
    &["base64", "data", "hash", "header", "pem", "plain", "plaintext", "string", "value"];
/// A token after one of these is a position or a receipt, which the next call needs.
const HARMLESS_TOKENS: &[&str] = &[
    "after",
    "backward",
    "before",
    "change",
    "concurrency",
    "continuation",
    "continue",
    "cursor",
    "delta",
    "end",
    "forward",
    "idempotency",
    "marker",
    "next",
    "offset",
    "page",
    "pagination",
    "paging",
    "prev",
    "previous",
    "request",
    "resume",
    "resumption",
    "scroll",
    "sequence",
    "skip",
    "start",
    "starting",
    "sync",
];
/// A header or query parameter that ends in one of these is a secret, though a field need not be.
const SECRET_IN_REQUEST: &[&str] = &[
    "accesskey",
    "apisecret",
    "apitoken",
    "appkey",
    "auth",
    "authentication",
    "authkey",
    "authn",
    "bearer",
    "hmac",
    "jsessionid",
    "key",
    "sessionid",
    "sid",
    "sig",
    "signature",
];
/// A header's value that starts with one of these words is a credential, whatever the header is called.
const AUTH_SCHEMES: &[&str] = &["api-key", "apikey", "basic", "bearer", "oauth", "token"];
/// `has_password` is a fact about a secret.
const QUESTIONS: &[&str] = &["has", "is", "require", "required", "requires", "use", "uses"];

/// Whether a field, header or parameter called `name` holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let among = |list: &[&str], word: &str| list.iter().any(|item| item.eq_ignore_ascii_case(word));
    let (mut before, mut previous, mut last) = ("", "", "");
    // A number only counts, as in `password_2`.
    for word in words::split(name).filter(|word| !word.bytes().all(|byte| byte.is_ascii_digit())) {
        (before, previous, last) = (previous, last, word.trim_end_matches(char::is_numeric));
        if word.eq_ignore_ascii_case("base64") {
            last = word;
        }
    }
    if previous.eq_ignore_ascii_case("connection") && last.eq_ignore_ascii_case("string") {
        return true;
    }
    if among(FORMS, last) {
        (previous, last) = (before, previous);
    }
    let is = |word: &str| last.eq_ignore_ascii_case(word);
    let secret = if is("key") || is("keys") {
        among(SECRET_KEYS, previous)
    } else if is("token") {
        !words::split(name).any(|word| among(HARMLESS_TOKENS, word))
            || among(&["access", "auth", "refresh", "session"], previous)
    } else if is("tokens") {
        among(&["access", "api", "auth", "refresh"], previous)
    } else if is("codes") || is("code") {
        among(&["backup", "recovery"], previous)
    } else {
        among(SECRET_ENDINGS, last)
    };
    secret && !words::split(name).next().is_some_and(|first| among(QUESTIONS, first))
}

/// The same for a SOAP header or a member of one, where a session is the usual credential.
pub fn is_secret_in_header(name: &str) -> bool {
    let is_session = |word: &str| {
        ["pass", "session", "ticket"].iter().any(|known| known.eq_ignore_ascii_case(word))
    };
    is_secret_name(name) || words::split(name).any(is_session)
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    let last = words::split(name).last().unwrap_or_default();
    endings.iter().any(|word| word.eq_ignore_ascii_case(last))
}

/// Whether a URL's query parameter called `name` must not be shown or stored.
pub fn is_secret_in_query(name: &str) -> bool {
    is_secret_in_header(name) || ends_in(name, SECRET_IN_REQUEST) || ends_in(name, &["code"])
}

/// The same for a tool's argument, where `project_key` and `AccountSid` are only ids.
pub fn is_secret_argument(name: &str) -> bool {
    let is_id = ends_in(name, &["key", "sid"]) && words::split(name).nth(1).is_some();
    is_secret_name(name) || ends_in(name, &["pass"]) || (ends_in(name, SECRET_IN_REQUEST) && !is_id)
}

/// Whether `name` can be an environment variable's, and is not a secret in its place.
pub fn is_variable_name(name: &str) -> bool {
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    // Many tokens are valid names, but no name is this long and mixes cases with digits.
    let has = |test: fn(&u8) -> bool| name.as_bytes().iter().any(test);
    is_name && !(name.len() >= 24 && has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit))
}

/// Refuses a name from a command line that is more likely a value, as after `$PASSWORD` was typed for
/// `PASSWORD`. The refusal does not repeat it.
pub fn check_typed_variable(name: &str) -> Result<(), &'static str> {
    let is_usual = || !name.contains(|c: char| c.is_ascii_lowercase());
    if !is_variable_name(name) || std::env::vars_os().any(|(_, value)| value == name) {
        Err("give the name of an environment variable, with no `$`, and not its value")
    } else if !is_usual() && std::env::var_os(name).is_none() {
        Err(
            "give the name of an environment variable, and not its value; one that is not in upper case must be set",
        )
    } else {
        Ok(())
    }
}

/// Whether an HTTP header must not be stored. `declared` names those that the API takes credentials in.
pub fn is_secret_header(name: &str, value: &str, declared: &[String]) -> bool {
    let scheme = value.trim().split_once(' ').map_or("", |(scheme, _)| scheme);
    is_secret_in_header(name)
        || ends_in(name, SECRET_IN_REQUEST)
        || AUTH_SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme))
        || declared.iter().any(|known| known.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_in_every_spelling() {
        assert!(
            is_secret_name("password_2")
                && is_secret_name("api-key-1")
                && !is_secret_name("line_2")
        );
        for name in [
            "password",
            "accessToken",
            "ACCESS_TOKEN",
            "client_secret",
            "X-Api-Key",
            "apikey",
            "SecretAccessKey",
            "private_key_pem",
            "password_hash",
            "token",
            "SecretString",
            "connectionString",
            "recovery_codes",
            "password2",
            "authorization_header",
            "next_access_token",
        ] {
            assert!(is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn paging_tokens_and_facts_about_secrets_are_not_secrets() {
        for name in [
            "next_page_token",
            "NextToken",
            "continuationToken",
            "TitleWithTokenResult",
            "key",
            "public_key",
            "token_type",
            "has_password",
            "total_tokens",
            "secret_name",
            "code",
            "password_changed_at",
            "primary_key",
            "connection",
            "",
        ] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
