//! The `Link` header of RFC 8288.

/// Each relation of the reply itself in `header`, in lower case, with its target.
pub(super) fn relations(mut header: &str) -> Vec<(String, &str)> {
    let mut found = Vec::new();
    while let Some((target, rest)) = header.split_once('<').and_then(|(_, it)| it.split_once('>')) {
        let parameters;
        (parameters, header) = until(rest, '<');
        // With an anchor, the link leads from some other resource.
        let is_own = parameter(parameters, "anchor").is_none_or(str::is_empty);
        let words = parameter(parameters, "rel").filter(|_| is_own).unwrap_or_default();
        found.extend(words.split_whitespace().map(|word| (word.to_lowercase(), target)));
    }
    found
}

/// The first value with this name, without its quotes.
fn parameter<'h>(mut rest: &'h str, name: &str) -> Option<&'h str> {
    loop {
        let pair;
        (pair, rest) = until(rest.split_once(';')?.1, ';');
        match pair.split_once('=') {
            Some((key, value)) if key.trim().eq_ignore_ascii_case(name) => {
                return Some(until(value, ',').0.trim().trim_matches(['"', '\'']));
            }
            _ => {}
        }
    }
}

/// Splits before the first `end` that is outside a quoted string.
fn until(text: &str, end: char) -> (&str, &str) {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let at = text.find(|c| {
        let was_escaped = std::mem::take(&mut is_escaped);
        match c {
            '\\' if is_quoted => is_escaped = !was_escaped,
            '"' if !was_escaped => is_quoted = !is_quoted,
            _ => {}
        }
        c == end && !is_quoted
    });
    text.split_at(at.unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_link_may_have_several_relations_and_commas_in_its_target() {
        let header = r#"</a?ids=1,2>; title="x"; REL="Next last", <b>;rel=prev, <c>"#;
        let wanted = [("next", "/a?ids=1,2"), ("last", "/a?ids=1,2"), ("prev", "b")];
        assert_eq!(super::relations(header), wanted.map(|(rel, target)| (rel.to_owned(), target)));
    }

    #[test]
    fn quoted_text_and_links_about_another_resource_are_no_relations() {
        let header = r##"<a>; title="<x>; \"; rel=next"; rel=prev, <b>; anchor="#c"; rel=next, <d>; rel=next; rel=last"##;
        let wanted = [("prev", "a"), ("next", "d")];
        assert_eq!(super::relations(header), wanted.map(|(rel, target)| (rel.to_owned(), target)));
    }
}
