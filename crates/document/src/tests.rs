use serde_json::{Value, json};
use toolkiln_base::Diagnostic;

use crate::{Document, Source};

fn parse(bytes: impl Into<Vec<u8>>) -> Result<Document, Diagnostic> {
    Document::parse(Source::decode("f".to_owned(), bytes.into())?)
}

fn value(text: &str) -> Value {
    parse(text).unwrap().root().to_value()
}

fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    parse(bytes).unwrap_err().to_string()
}

#[test]
fn yaml_scalars_follow_the_core_schema() {
    assert_eq!(
        value("a: [NO, on, 2024-01-05, 1_000, '7', 7, 0x10, 1e3, ~, True, !!str 5, .inf, '']\nb:"),
        json!({"a": ["NO", "on", "2024-01-05", "1_000", "7", 7, 16, 1000.0, null, true, "5", ".inf", ""], "b": null})
    );
}

#[test]
fn many_merges_into_a_large_mapping_do_not_multiply() {
    let keys: String = (0..30_000).map(|at| format!("  k{at}: 1\n")).collect();
    let merges = "  <<: *a\n".repeat(30_000);
    let read = value(&format!("a: &a {{k0: 2, x: 2}}\nb:\n{keys}{merges}  <<: {{x: 3, y: 3}}"));
    assert_eq!([&read["b"]["k0"], &read["b"]["x"], &read["b"]["y"]], [1, 2, 3]);
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_merges_beat_later_ones() {
    let text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3, '<<': 4}";
    assert_eq!(value(text)["c"], json!({"x": 3, "<<": 4, "y": 1, "z": 2}));
}

#[test]
fn every_way_of_saving_gives_the_same_tree() {
    let wanted = json!({"é": [1, "a\nb"]});
    for text in [
        "{\"é\": [1, \"a\\nb\"]}",
        "# note\n---\né:\n- 1\n- |-\n  a\n  b\n---\n",
        "{é: [1, \"a\\nb\"]}",
    ] {
        let marked = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.into(), marked.into_bytes(), little, big] {
            assert_eq!(parse(bytes).unwrap().root().to_value(), wanted, "{text}");
        }
    }
}

#[test]
fn a_node_knows_its_pointer_and_position() {
    for text in ["{\"a/b\": [0,\n  {\"c\": 1}]}", "a/b: [0,\n  {c: 1}]"] {
        let document = parse(text).unwrap();
        let node = document.root().get("a/b").unwrap().children().nth(1).unwrap().get("c").unwrap();
        assert_eq!(node.pointer(), "/a~1b/1/c");
        assert_eq!(node.excerpt().to_string(), "f:2:4");
    }
}

#[test]
fn unusable_input_is_named_with_its_position() {
    assert_eq!(refusal("a: 1\nb: 2\na: 3"), "f:3:1: duplicate key `a`");
    assert_eq!(refusal("{\"a\": 1,\n \"a\": 2}"), "f:2:2: duplicate key `a`");
    assert_eq!(refusal("{\"a\": 1,\n}"), "f:2:1: invalid JSON: trailing comma");
    assert_eq!(refusal("# only a comment\n"), "`f` is empty");
    assert_eq!(refusal(*b"a: caf\xe9"), "f:1:7: the file is not UTF-8 text");
    assert_eq!(refusal("a: 1\n---\nb: 2"), "f:3:1: the file holds more than one YAML document");
    assert_eq!(refusal("a: &a [*a]"), "f:1:8: this alias names a value that holds it");
    let wide: String = (0..50).chain([7]).map(|n| format!("k{n}: 1\n")).collect();
    assert_eq!(refusal(wide), "f:51:1: duplicate key `k7`");
}

#[test]
fn limits_hold_however_they_are_reached() {
    let brackets = "[".repeat(5000) + &"]".repeat(5000);
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let stacked: String = (1..300).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    for text in [
        format!("{{\"a\": {brackets}}}"),
        format!("a: {brackets}"),
        format!("a0: &a0 [x]\n{laughs}"),
        format!("a0: &a0 [x]\n{stacked}"),
    ] {
        assert_eq!(parse(text).unwrap_err().code, "input::limit");
    }
}

#[test]
fn a_key_is_found_however_it_is_written_and_however_long_it_is() {
    let (long, longer) = ("k".repeat(65_535), "k".repeat(65_536));
    let anchor = "a".repeat(300);
    let json =
        format!("{{\"\": 0,\n\"\\u0061\": 1,\"\\u0062\": 2,\n\"{long}\": 3,\n\"{longer}\": 4}}");
    let yaml = format!("'': 0\n&{anchor} a: 1\n\"\\x62\": 2\n? {long}\n: 3\n? {longer}\n: 4");
    for (text, last_line) in [(json, 4), (yaml, 6)] {
        let document = parse(text).unwrap();
        for (value, key) in ["", "a", "b", &long, &longer].into_iter().enumerate() {
            let member = document.root().get(key).unwrap();
            assert_eq!((member.key(), member.to_value()), (key, json!(value)));
        }
        assert_eq!(document.root().get(&longer).unwrap().excerpt().line, last_line);
    }
}

#[test]
fn a_number_keeps_its_spelling_in_json_as_in_yaml() {
    for text in [r#"{"v": 1.10, "n": 1e2}"#, "v: 1.10\nn: 1e2"] {
        let document = parse(text).unwrap();
        assert_eq!(document.root().get("v").unwrap().text(), Some("1.10"));
        assert_eq!(document.root().to_value(), json!({"v": 1.1, "n": 100.0}));
    }
}
