//! The `Link` header of RFC 8288.

/// Each relation in `header`, in lower case, with its target.
pub(super) fn relations(header: &str) -> Vec<(String, &str)> {
    let links = header.split('<').skip(1).filter_map(|link| link.split_once('>'));
    let mut found = Vec::new();
    for (target, parameters) in links {
        let named = parameters.split(';').filter_map(|parameter| parameter.split_once('='));
        let mut rel = named.filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"));
        let words = rel.next().map_or("", |(_, value)| value).split([' ', '"', ',']);
        found.extend(
            words.filter(|word| !word.is_empty()).map(|word| (word.to_lowercase(), target)),
        );
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_link_may_have_several_relations_and_commas_in_its_target() {
        let header = r#"</a?ids=1,2>; title="x"; REL="Next last", <b>;rel=prev, <c>"#;
        let wanted = [("next", "/a?ids=1,2"), ("last", "/a?ids=1,2"), ("prev", "b")];
        assert_eq!(super::relations(header), wanted.map(|(rel, target)| (rel.to_owned(), target)));
    }
}
