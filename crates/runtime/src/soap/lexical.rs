//! XML Schema's built-in types: which texts are valid, and what they are as JSON.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use toolkiln_base::text;
use toolkiln_base::wire::soap::{Scalar, integer_range};
use toolkiln_schema::{Keyword, Schema};

const DATE: &str = r"-?[0-9]{4,}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])";
const TIME: &str = r"(([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?|24:00:00)";
const DECIMAL: &str = r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)";
const FLOAT: &[&str] = &[DECIMAL, "([eE][+-]?[0-9]+)?|-?INF|NaN"];
const NC_NAME: &str = r"[\p{L}\p{Nl}_][\p{L}\p{M}\p{N}_.·-]*";
const NAME_TOKEN: &str = r"[\p{L}\p{M}\p{N}_.:·-]+";
const ZONE: &str = r"(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])?";

/// A built-in type, the pieces of its pattern, and an example for the model.
const FORMS: &[(&str, &[&str], &str)] = &[
    ("date", &[DATE, ZONE], "2024-01-31"),
    ("dateTime", &[DATE, "T", TIME, ZONE], "2024-01-31T09:30:00Z"),
    ("time", &[TIME, ZONE], "09:30:00"),
    (
        "duration",
        &[r"-?P([0-9]+[YMD])*([0-9]+[YMD]|T([0-9]+[HM])*([0-9]+[HM]|[0-9]+(\.[0-9]+)?S))"],
        "P1DT2H",
    ),
    ("gYear", &["-?[0-9]{4,}", ZONE], "2024"),
    ("gYearMonth", &["-?[0-9]{4,}-[0-9]{2}", ZONE], "2024-01"),
    ("gMonth", &["--[0-9]{2}", ZONE], "--01"),
    ("gMonthDay", &["--[0-9]{2}-[0-9]{2}", ZONE], "--01-31"),
    ("gDay", &["---[0-9]{2}", ZONE], "---31"),
    ("boolean", &["true|false|1|0"], "true"),
    ("decimal", &[DECIMAL], "12.50"),
    ("float", FLOAT, "1.5"),
    ("double", FLOAT, "1.5"),
    ("NCName", &[NC_NAME], "item-1"),
    ("ID", &[NC_NAME], "item-1"),
    ("IDREF", &[NC_NAME], "item-1"),
    ("IDREFS", &[NC_NAME, "( +", NC_NAME, ")*"], "item-1 item-2"),
    ("NMTOKEN", &[NAME_TOKEN], "item-1"),
    ("NMTOKENS", &[NAME_TOKEN, "( +", NAME_TOKEN, ")*"], "item-1 item-2"),
    ("language", &["[a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*"], "en-GB"),
    ("hexBinary", &["([0-9A-Fa-f]{2})*"], "0AFF"),
];

/// `value` as the text of a `scalar`. An error completes "the value …".
pub(super) fn write(scalar: &Scalar, value: &Value) -> Result<String, String> {
    static PATTERNS: LazyLock<Vec<Option<Regex>>> = LazyLock::new(|| {
        FORMS
            .iter()
            .map(|(_, parts, _)| Regex::new(&format!("^(?:{})$", parts.concat())).ok())
            .collect()
    });
    let written = match value {
        Value::String(written) => written.clone(),
        Value::Number(number) => text::decimal(number),
        Value::Bool(flag) => flag.to_string(),
        _ => return Err("must be a plain value".to_owned()),
    };
    if let Some(at) = FORMS.iter().position(|(name, ..)| *name == scalar.builtin)
        && PATTERNS[at].as_ref().is_some_and(|pattern| !pattern.is_match(&written))
    {
        return Err(format!("must be of type {}, such as {}", FORMS[at].0, FORMS[at].2));
    }
    if let Some((least, most)) = integer_range(&scalar.builtin)
        .filter(|(least, most)| !written.parse().is_ok_and(|n: i128| (*least..=*most).contains(&n)))
    {
        return Err(format!("must be an integer from {least} to {most}"));
    }
    let (whole, fraction) = written.split_once('.').unwrap_or((&written, ""));
    let (whole, fraction) = (
        whole.trim_start_matches(['+', '-', '0']).len() as u64,
        fraction.trim_end_matches('0').len() as u64,
    );
    match (scalar.total_digits, scalar.fraction_digits) {
        (_, Some(most)) if fraction > most => {
            Err(format!("may have at most {most} digits after the point"))
        }
        (Some(most), _) if whole + fraction > most => {
            Err(format!("may have at most {most} digits"))
        }
        _ => Ok(written),
    }
}

/// Holds what is `written` to the enumeration and the bounds of `schema`.
pub(super) fn check_facets(written: &str, schema: &Schema) -> Result<(), String> {
    let is_written = |listed: &Value| match listed {
        Value::String(text) => text == written,
        Value::Bool(flag) => *flag == matches!(written, "true" | "1"),
        number => compare(written, &crate::http::scalar(number)).is_some_and(Ordering::is_eq),
    };
    if let Some(listed) = schema.value(Keyword::Enum)
        && listed.as_array().is_some_and(|all| !all.iter().any(is_written))
    {
        return Err(format!("must be one of {}", text::shorten(&listed.to_string(), 200)));
    }
    let bounds: [(Keyword, &str, &[Ordering]); 4] = [
        (Keyword::Minimum, "at least", &[Ordering::Greater, Ordering::Equal]),
        (Keyword::Maximum, "at most", &[Ordering::Less, Ordering::Equal]),
        (Keyword::ExclusiveMinimum, "more than", &[Ordering::Greater]),
        (Keyword::ExclusiveMaximum, "less than", &[Ordering::Less]),
    ];
    for (keyword, words, allowed) in bounds {
        if let Some(bound) = schema.value(keyword).and_then(Value::as_number).map(text::decimal)
            && !compare(written, &bound).is_some_and(|order| allowed.contains(&order))
        {
            return Err(format!("must be {words} {bound}"));
        }
    }
    Ok(())
}

/// Orders two numbers, by their digits where a float cannot tell them apart.
fn compare(left: &str, right: &str) -> Option<Ordering> {
    fn magnitude(number: &str) -> (usize, &str, &str) {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let whole = whole.trim_start_matches(['+', '-', '0']);
        (whole.len(), whole, fraction.trim_end_matches('0'))
    }
    let rough = left.parse::<f64>().ok()?.partial_cmp(&right.parse().ok()?)?;
    if rough.is_ne() || left.contains(['e', 'E']) {
        return Some(rough);
    }
    let order = magnitude(left).cmp(&magnitude(right));
    Some(if left.starts_with('-') { order.reverse() } else { order })
}

/// The text of a `builtin` as JSON. What is not of that type is returned as the text that it is.
pub(super) fn read(builtin: &str, written: &str) -> String {
    let is_number =
        integer_range(builtin).is_some() || matches!(builtin, "decimal" | "float" | "double");
    match (builtin, written.trim_ascii()) {
        ("boolean", "true" | "1") => "true".to_owned(),
        ("boolean", "false" | "0") => "false".to_owned(),
        ("base64Binary" | "base64", digits) => binary(digits, None),
        ("string" | "anySimpleType" | "normalizedString", _) => Value::from(written).to_string(),
        (_, trimmed) => is_number
            .then(|| json_number(trimmed))
            .flatten()
            .unwrap_or_else(|| Value::from(trimmed).to_string()),
    }
}

/// Binary content as JSON.
pub(super) fn binary(base64: &str, media_type: Option<&str>) -> String {
    let digits = Value::from(base64.split_ascii_whitespace().collect::<String>());
    match media_type.filter(|kind| !kind.is_empty()) {
        Some(kind) => format!(r#"{{"base64":{digits},"content_type":{}}}"#, Value::from(kind)),
        None => format!(r#"{{"base64":{digits}}}"#),
    }
}

/// The same digits in JSON's notation, which has no `+`, leading zero or bare point.
fn json_number(written: &str) -> Option<String> {
    let (sign, unsigned) =
        written.strip_prefix('-').map_or(("", written.trim_start_matches('+')), |rest| ("-", rest));
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let has_digits = !(whole.is_empty() && fraction.is_empty())
        && whole.bytes().chain(fraction.bytes()).all(|b| b.is_ascii_digit());
    let whole =
        Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
    let number =
        format!("{sign}{whole}{}{fraction}{exponent}", if fraction.is_empty() { "" } else { "." });
    (has_digits && serde_json::from_str::<serde::de::IgnoredAny>(&number).is_ok()).then_some(number)
}
