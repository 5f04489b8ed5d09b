use regex::Regex;

use crate::schemas::is_usable_pattern;

/// How many zeros a number is padded with, at most, on either side.
const MAX_ZEROS: usize = 20;

/// Each of `numbers` in a spelling that `pattern` accepts. An enumeration lists values and not their
/// texts, so `7` under `\d{3}` is sent as `007`. One with no such spelling stays as it is.
pub(super) fn respell(numbers: &[String], pattern: &str) -> Vec<String> {
    let standard = jsonschema_regex::to_standard_regex(pattern).ok();
    let Some(pattern) = standard.and_then(|pattern| Regex::new(&pattern).ok()) else {
        return numbers.to_vec();
    };
    let fitting = |number: &String| {
        let spellings = std::iter::once(number.clone());
        spellings
            .chain(padded(number))
            .find(|text| pattern.is_match(text))
            .unwrap_or_else(|| number.clone())
    };
    numbers.iter().map(fitting).collect()
}

/// The other ways to write a decimal number. Anything else has none.
fn padded(number: &str) -> impl Iterator<Item = String> {
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let is_decimal =
        !unsigned.is_empty() && whole.bytes().chain(fraction.bytes()).all(|b| b.is_ascii_digit());
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    let signs: &[&str] = match (is_decimal, number.starts_with('-')) {
        (false, _) => &[],
        (_, true) => &["-"],
        (_, false) => &["", "+"],
    };
    (0..=MAX_ZEROS).flat_map(move |after| {
        let point = if fraction.is_empty() && after == 0 { "" } else { "." };
        (usize::from(whole.is_empty())..=MAX_ZEROS).flat_map(move |before| {
            signs.iter().map(move |sign| {
                [sign, &*"0".repeat(before), whole, point, fraction, &"0".repeat(after)].concat()
            })
        })
    })
}

/// An XSD pattern as the inside of an anchored JSON Schema one; none if it cannot be said there.
pub(super) fn translate(pattern: &str) -> Option<String> {
    let (mut out, mut in_class) = (String::new(), false);
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => {
                let escaped = chars.next()?;
                // XSD's classes cover every script, where JSON Schema's cover ASCII.
                let members = match escaped {
                    'i' => r"\p{L}_:",
                    'c' => r"\p{L}\p{N}._:\-",
                    'w' => r"\p{L}\p{M}\p{N}\p{S}",
                    'I' | 'C' => return None,
                    _ => {
                        out.extend([c, escaped]);
                        continue;
                    }
                };
                out.push_str(&if in_class { members.to_owned() } else { format!("[{members}]") });
            }
            // A class inside a class is a subtraction.
            '[' if in_class => return None,
            '^' | '$' if !in_class => out.extend(['\\', c]),
            _ => {
                in_class = (in_class || c == '[') && c != ']';
                out.push(c);
            }
        }
    }
    is_usable_pattern(&out).then_some(out)
}
