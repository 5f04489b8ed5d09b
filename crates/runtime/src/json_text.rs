//! Reads JSON where it lies, so that numbers keep their digits and members their order.

use std::borrow::Cow;

/// The tokens of valid JSON, without white space.
pub(crate) fn tokens(json: &str) -> impl Iterator<Item = &str> {
    let mut rest = json;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let bytes = rest.as_bytes();
        let length = match bytes.first()? {
            b'"' => {
                let mut at = 1;
                loop {
                    at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
                    if bytes[at] == b'"' {
                        break at + 1;
                    }
                    at += 2;
                }
            }
            b'{' | b'}' | b'[' | b']' | b',' | b':' => 1,
            _ => bytes
                .iter()
                .position(|b| matches!(b, b',' | b']' | b'}') || b.is_ascii_whitespace())
                .unwrap_or(bytes.len()),
        };
        let (token, after) = rest.split_at(length);
        rest = after;
        Some(token)
    })
}

/// A string token's text. Half of a surrogate pair cannot be decoded, and stays as it is written.
pub(crate) fn unquoted(token: &str) -> Cow<'_, str> {
    let inner = token.get(1..token.len() - 1).unwrap_or_default();
    if inner.contains('\\') {
        serde_json::from_str::<String>(token).map_or(inner.into(), Cow::Owned)
    } else {
        inner.into()
    }
}

/// One valid JSON value with no white space between its tokens, as redaction leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Json<'j>(pub(crate) &'j str);

impl<'j> Json<'j> {
    pub(crate) fn is_list(self) -> bool {
        self.0.starts_with('[')
    }

    pub(crate) fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// The text of a string, or how a number or a boolean is written.
    pub(crate) fn scalar(self) -> Option<Cow<'j, str>> {
        match self.0.as_bytes().first()? {
            b'"' => Some(unquoted(self.0)),
            b'[' | b'{' | b'n' => None,
            _ => Some(self.0.into()),
        }
    }

    /// A list's items, or an object's values with their keys as they are written.
    pub(crate) fn elements(self) -> impl Iterator<Item = (Option<&'j str>, Self)> {
        let mut rest = self.0.strip_prefix(['[', '{']).unwrap_or_default();
        let mut next = move || {
            let value = first_value(rest)?;
            rest = &rest[value.len()..];
            rest = rest.strip_prefix([',', ':']).unwrap_or(rest);
            Some(value)
        };
        std::iter::from_fn(move || {
            let key = if self.is_object() { Some(next()?) } else { None };
            Some((key, Self(next()?)))
        })
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        self.elements().take_while(|(key, _)| key.is_none()).map(|(_, item)| item)
    }

    pub(crate) fn members(self) -> impl Iterator<Item = (Cow<'j, str>, Self)> {
        self.elements().map_while(|(key, value)| Some((unquoted(key?), value)))
    }

    pub(crate) fn member(self, name: &str) -> Option<Self> {
        self.members().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub(crate) fn pointer(self, pointer: &str) -> Option<Self> {
        pointer.split('/').skip(1).try_fold(self, |value, step| match value.is_list() {
            true => value.items().nth(step.parse().ok()?),
            false => value.member(&step.replace("~1", "/").replace("~0", "~")),
        })
    }
}

/// The value that `json` starts with. There is none at the end of a list or an object.
pub(crate) fn first_value(json: &str) -> Option<&str> {
    let (mut depth, mut end) = (0_usize, 0);
    for token in tokens(json) {
        match token {
            "[" | "{" => depth += 1,
            "]" | "}" => depth = depth.checked_sub(1)?,
            _ => {}
        }
        end += token.len();
        if depth == 0 {
            return json.get(..end);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::Json;

    #[test]
    fn values_are_found_as_they_are_written() {
        let json = Json(r#"{"a/b":[1.10,{"c":"]\""},[]],"n":null}"#);
        assert_eq!(json.pointer("/a~1b/0"), Some(Json("1.10")));
        assert_eq!(json.pointer("/a~1b/1/c").and_then(Json::scalar).as_deref(), Some("]\""));
        assert_eq!(json.pointer("/a~1b/2").map(|list| list.items().count()), Some(0));
        assert_eq!((json.pointer("/a~1b/3"), json.pointer("/n/x")), (None, None));
        assert_eq!(json.member("n").map(Json::scalar), Some(None));
    }
}
