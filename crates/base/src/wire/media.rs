/// A media type or range, without its parameters and in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MediaType(String);

impl MediaType {
    pub fn new(text: &str) -> Self {
        Self(text.split(';').next().unwrap_or_default().trim().to_ascii_lowercase())
    }

    /// The parameter `name` of a `Content-Type`, without its quotes.
    pub fn parameter<'t>(content_type: &'t str, name: &str) -> Option<&'t str> {
        let parameters =
            content_type.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
        parameters
            .into_iter()
            .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim().trim_matches('"'))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_range(&self) -> bool {
        self.0.contains('*')
    }

    pub fn is_json(&self) -> bool {
        self.has_syntax("json") || self.0.starts_with("application/x-amz-json")
    }

    pub fn is_json_lines(&self) -> bool {
        ["jsonl", "x-jsonl", "jsonlines", "x-jsonlines", "ndjson", "x-ndjson"]
            .contains(&self.subtype())
    }

    pub fn is_xml(&self) -> bool {
        self.has_syntax("xml")
    }

    pub fn is_yaml(&self) -> bool {
        self.has_syntax("yaml") || ["x-yaml", "yml"].contains(&self.subtype())
    }

    pub fn is_form(&self) -> bool {
        self.0 == "application/x-www-form-urlencoded"
    }

    /// Whether its top-level type is `kind`, such as `image`.
    pub fn is_kind(&self, kind: &str) -> bool {
        self.0.split('/').next() == Some(kind)
    }

    /// Whether content of this type is known to be text.
    pub fn is_text(&self) -> bool {
        self.is_kind("text")
            || self.is_json()
            || self.is_json_lines()
            || self.is_xml()
            || self.is_yaml()
            || self.is_form()
    }

    /// Whether this type, or this range, includes `other`.
    pub fn covers(&self, other: &Self) -> bool {
        match self.0.split_once('*') {
            Some(("", _)) => true,
            Some((start, end)) => other.0.starts_with(start) && other.0.ends_with(end),
            None => self == other,
        }
    }

    fn subtype(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, subtype)| subtype)
    }

    fn has_syntax(&self, syntax: &str) -> bool {
        self.subtype().rsplit('+').next() == Some(syntax)
    }
}
