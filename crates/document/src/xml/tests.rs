use proptest::prelude::*;

use super::*;
use crate::MAX_DEPTH;

/// Everything that the tree holds, as one line.
fn outline(element: Element<'_>) -> String {
    let attribute =
        |it: Attribute<'_>| format!(" {{{}}}{}={:?}", it.namespace(), it.local(), it.value());
    let attributes: String = element.attributes().map(attribute).collect();
    let children: String = element.children().map(|it| outline(it) + it.tail()).collect();
    let (namespace, local, text) = (element.namespace(), element.local(), element.text());
    format!("({{{namespace}}}{local}{attributes}|{text}{children})")
}

/// The same by an independent parser.
fn expected(node: roxmltree::Node<'_, '_>) -> String {
    if !node.is_element() {
        return node.text().filter(|_| node.is_text()).unwrap_or_default().to_owned();
    }
    let attribute = |it: roxmltree::Attribute<'_, '_>| {
        format!(" {{{}}}{}={:?}", it.namespace().unwrap_or_default(), it.name(), it.value())
    };
    let attributes: String = node.attributes().map(attribute).collect();
    let (name, children) = (node.tag_name(), node.children().map(expected).collect::<String>());
    format!("({{{}}}{}{attributes}|{children})", name.namespace().unwrap_or_default(), name.name())
}

fn read(text: &str, dtd: Dtd) -> Result<String, Refusal> {
    parse(text, dtd).map(|document| outline(document.root()))
}

fn documents() -> impl Strategy<Value = String> {
    let one_of = |words: &'static [&str]| prop::sample::select(words);
    let name = one_of(&["a", "b", "é", "p:a", "q:a"]);
    let text = prop::collection::vec(
        one_of(&["x", " ", "\n", "\r\n", "\t", ">", "&amp;", "&#13;", "&#x20AC;", "ü", "]]"]),
        0..4,
    )
    .prop_map(|pieces| pieces.concat().replace("]]>", "]]&gt;"));
    let declaration = one_of(&["", "", " xmlns='urn:d'", " xmlns=''", " xmlns:p=\"urn:&amp;\""]);
    let attributes = prop::collection::btree_map(
        prop_oneof![name.clone(), Just("xml:lang")],
        text.clone(),
        0..3,
    );
    let leaf = prop_oneof![
        text.clone().prop_map(|text| format!("({text})")),
        text.clone().prop_map(|text| format!("<![CDATA[<{text}]]>")),
        one_of(&["<!-- - -->", "<?p x?>"]).prop_map(str::to_owned),
    ];
    let content = leaf.prop_recursive(4, 32, 4, move |inner| {
        (name.clone(), attributes.clone(), declaration.clone(), prop::collection::vec(inner, 0..4))
            .prop_map(|(name, attributes, declaration, content)| {
                let attributes: String =
                    attributes.iter().map(|(key, text)| format!(" {key}='{text}'")).collect();
                match content.concat() {
                    content if content.is_empty() => format!("<{name}{attributes}{declaration} />"),
                    content => format!("<{name}{attributes}{declaration}>{content}</{name}\n>"),
                }
            })
    });
    content.prop_map(|content| {
        format!("<?xml version='1.0'?>\n<r xmlns:p='urn:p' xmlns:q='urn:q'>{content}</r>\n")
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn a_document_reads_as_another_parser_reads_it(text in documents()) {
        let wanted = expected(roxmltree::Document::parse(&text).unwrap().root_element());
        prop_assert_eq!(read(&text, Dtd::Refused).unwrap(), wanted);
    }

    #[test]
    fn no_document_that_is_cut_off_is_taken(text in documents(), cut in any::<prop::sample::Index>()) {
        let start = toolkiln_base::text::prefix(&text, cut.index(text.trim_end().len()));
        prop_assert!(parse(start, Dtd::Allowed).is_err());
    }
}

#[test]
fn what_is_not_well_formed_is_refused() {
    for text in [
        "",
        "x",
        "<a/><b/>",
        "<a/>x",
        "x<a/>",
        "<a/>&amp;",
        "<a/><![CDATA[]]>",
        "</a>",
        "<a></b>",
        "<a/></a>",
        "<1/>",
        "<a b/>",
        "< a/>",
        "<:a/>",
        "<a:/>",
        "<p:a/>",
        "<a p:b=''/>",
        "<a xmlns:p='u' p:b:c=''/>",
        "<xmlns:a/>",
        "<a b=c/>",
        "<a b='<'/>",
        "<a b='&'/>",
        "<a b=''c=''/>",
        "<a b='' b=''/>",
        "<a b='' / >",
        "<a 1=''/>",
        "<a xmlns:p='u' xmlns:q='u' p:b='' q:b=''/>",
        "<a xmlns='u' xmlns='v'/>",
        "<a><b xmlns:p='u'/><p:c/></a>",
        "<a xmlns:xml='u'/>",
        "<a xmlns:xmlns='u'/>",
        "<a xmlns='http://www.w3.org/XML/1998/namespace'/>",
        "<a>&</a>",
        "<a>&x;</a>",
        "<a>&#1;</a>",
        "<a>&#xD800;</a>",
        "<a b='&#xFFFF;'/>",
        "<a>\u{1}</a>",
        "<a>\u{FFFE}</a>",
        "<a>]]></a>",
        "<a><!-- -- --></a>",
        "<a><!-- ---></a>",
        "<a><? ?></a>",
        "<a><?XML?></a>",
        "<a><?xml version='1.0'?></a>",
        "<a><!DOCTYPE a></a>",
        "<!DOCTYPE a><!DOCTYPE a><a/>",
        "<a><!x></a>",
    ] {
        let refusal = read(text, Dtd::Allowed).expect_err(text);
        assert!(refusal.code == "input::syntax" && refusal.offset <= text.len(), "{text}");
    }
}

#[test]
fn a_refusal_names_the_mistake_and_points_at_it() {
    // Each text has a `^` where the refusal must point.
    for (marked, cause) in [
        ("<a><Bc>^</bc></a>", "expected `</Bc>`"),
        ("<a>AT^&T</a>", "write it as `&amp;`"),
        ("<a>1 ^< 2</a>", "write it as `&lt;`"),
        ("<a>^&nbsp;</a>", "`nbsp`"),
        ("<a>^<![CDATA[x</a>", "`]]>` not found"),
        ("<a>^</a", "tag not closed"),
        ("<!-- -->^<?xml version='1.0'?><a/>", "nothing may come before"),
        ("<a>\n^<<<<<<< HEAD\n</a>", "merge conflict"),
        ("<a b='1'\n ^b='2'/>", "`b` twice"),
        ("<a b='1'\n ^url='?a=1&b=2'/>", "write it as `&amp;`"),
        ("<a b='1' c=^“d”/>", "plain quotes"),
        ("<a b='1' ^p:c=''/>", "`p` is not declared"),
    ] {
        let refusal = read(&marked.replace('^', ""), Dtd::Refused).unwrap_err();
        assert!(refusal.message.contains(cause), "{marked}: {refusal:?}");
        assert_eq!(Some(refusal.offset), marked.find('^'), "{marked}");
    }
}

#[test]
fn only_entities_that_are_spelt_out_as_text_are_expanded() {
    let dtd = "<!DOCTYPE a SYSTEM 'a.dtd' [<!-- <!ENTITY n 'old'> --><!ENTITY % n 'p'><!ENTITY early '&m;'><!ENTITY n \"urn:>\">\
        <!ENTITY m '&n;&#33;'><!ENTITY n 'late'><!ENTITY file SYSTEM 'a.txt'><!ENTITY tag '<b/>'>]>";
    let with = |content: &str, dtd_is| read(&format!("{dtd}<a xmlns='&n;'>{content}</a>"), dtd_is);
    assert_eq!(with("&early;", Dtd::Allowed).unwrap(), "({urn:>}a|urn:>!)");
    assert_eq!(with("", Dtd::Refused).unwrap_err().code, "input::dtd");
    for content in ["&file;", "&tag;"] {
        assert_eq!(with(content, Dtd::Allowed).unwrap_err().code, "input::syntax");
    }
}

#[test]
fn entities_are_limited_in_the_dtd_and_after_it() {
    let level = |at: usize| format!("<!ENTITY e{} '{}'>", at + 1, format!("&e{at};").repeat(10));
    for (levels, uses) in [(9, 0), (5, 100)] {
        let (levels, uses): (String, _) = ((0..levels).map(level).collect(), "&e5;".repeat(uses));
        let text = format!("<!DOCTYPE a [<!ENTITY e0 'laugh'>{levels}]><a>{uses}</a>");
        assert_eq!(read(&text, Dtd::Allowed).unwrap_err().code, "input::limit");
    }
}

#[test]
fn namespaces_are_limited_by_how_many_names_they_are_in_scope_for() {
    let declared = |at| format!(" xmlns:n{at}='urn:{at}'");
    let refusal = |on_root, content: &str| {
        let text = format!("<a{}>{content}</a>", (0..on_root).map(declared).collect::<String>());
        parse(&text, Dtd::Refused).err().map(|refusal| refusal.code)
    };
    let each_its_own: String = (0..20_000).map(|at| format!("<b{}/>", declared(at))).collect();
    assert_eq!(refusal(300, &each_its_own), None);
    assert_eq!(refusal(3000, "<b/>"), None);
    for (on_root, child) in [(20_000, ""), (3000, "<b/>"), (3000, "<b xmlns=''/>")] {
        assert_eq!(refusal(on_root, &child.repeat(20_000)), Some("input::limit"));
    }
}

#[test]
fn a_declaration_is_limited_in_length() {
    let code = |prefix: usize, namespace: usize| {
        let text = format!("<a xmlns:{}='{}'/>", "p".repeat(prefix), "u".repeat(namespace));
        parse(&text, Dtd::Refused).err().map(|refusal| refusal.code)
    };
    assert_eq!([code(48, 2000), code(49, 2000)], [None, Some("input::limit")]);
}

#[test]
fn nesting_is_limited_whether_or_not_it_is_closed() {
    let refusal = |opened, closed| {
        let text = "<a>".repeat(opened) + &"</a>".repeat(closed);
        parse(&text, Dtd::Refused).err().map(|refusal| (refusal.code, refusal.offset))
    };
    assert_eq!(refusal(MAX_DEPTH, MAX_DEPTH), None);
    for (opened, closed) in [(MAX_DEPTH + 1, MAX_DEPTH + 1), (100_000, 100_000), (100_000, 0)] {
        assert_eq!(refusal(opened, closed), Some(("input::limit", 3 * MAX_DEPTH)));
    }
}
