//! Splits identifiers of every naming style into words.

use std::borrow::Cow;

/// The words of `text` as it spells them: `listHTTPRoutes_v2` gives `list`, `HTTP`, `Routes`, `v2`.
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let start = rest.bytes().position(|byte| byte.is_ascii_alphanumeric())?;
        let word;
        (word, rest) = rest[start..].split_at(word_end(&rest.as_bytes()[start..]));
        Some(word)
    })
}

/// The length of the word that `run` starts with.
fn word_end(run: &[u8]) -> usize {
    let lower = |at: usize| run.get(at).is_some_and(u8::is_ascii_lowercase);
    let starts_word = |at: usize| {
        // `IDs` and `URLsFor` are plurals, and `OAuth` is one word.
        let plural = run.get(at + 1) == Some(&b's') && !lower(at + 2);
        let ends_acronym = lower(at + 1) && !plural && !run[at - 1..].starts_with(b"OAuth");
        let after_capital = run[at - 1].is_ascii_uppercase();
        lower(at - 1) || ends_acronym || (after_capital && run[at..].starts_with(b"OAuth"))
    };
    let ends_word = |&at: &usize| match run[at] {
        b'a'..=b'z' | b'0'..=b'9' => false,
        b'A'..=b'Z' => starts_word(at),
        _ => true,
    };
    (1..run.len()).find(ends_word).unwrap_or(run.len())
}

/// `text` without what is invisible, and with other scripts transliterated.
pub fn ascii(text: &str) -> Cow<'_, str> {
    match crate::text::visible(text) {
        visible if visible.is_ascii() => visible,
        visible => deunicode::deunicode(&visible).into(),
    }
}

/// The words of `text` in lower-case ASCII.
pub fn lower(text: &str) -> Vec<String> {
    split(&ascii(text)).map(str::to_ascii_lowercase).collect()
}

/// The letters and digits of `name` in lower case, so that every naming style compares equal.
pub fn folded(name: &str) -> String {
    let mut folded = name.to_ascii_lowercase();
    folded.retain(|c| c.is_ascii_alphanumeric());
    folded
}

/// `snake_case` for an identifier.
pub fn snake(text: &str) -> String {
    lower(text).join("_")
}

/// `snake_case` for a title, whose capitals do not start words: `GitHub API` is `github_api`.
pub fn snake_title(title: &str) -> String {
    snake(&deunicode::deunicode(title).to_ascii_lowercase().replace('\'', ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_naming_style_splits() {
        for (given, wanted) in [
            ("listHTTPRoutes_v2", "list_http_routes_v2"),
            ("repos/get-content", "repos_get_content"),
            ("projects.jobs:cancel", "projects_jobs_cancel"),
            ("getUserIDsByURL", "get_user_ids_by_url"),
            ("createOAuth2Client", "create_oauth2_client"),
            ("getV2Users", "get_v2_users"),
            ("DELETE_ALL", "delete_all"),
            ("créerCafé", "creer_cafe"),
        ] {
            assert_eq!(snake(given), wanted);
        }
        assert_eq!(snake_title("GitHub's API"), "githubs_api");
    }
}
