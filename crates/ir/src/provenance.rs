use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};
use serde_json::Value;
use toolkiln_base::{Digest, Excerpt, Hasher};

/// A value, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Traced<T> {
    pub value: T,
    pub origin: OriginId,
}

/// A row of the table of origins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct OriginId(u32);

/// A node of a source file, by numbers that only its [`Locator`] understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: u32,
    pub node: u32,
}

/// How sure an inference is, in percent. It is never 0 and never 100.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Confidence(#[schemars(range(min = 1, max = 99))] u8);

impl Confidence {
    pub const fn percent<const N: u8>() -> Self {
        const { assert!(N > 0 && N < 100, "an inference is neither certain nor impossible") };
        Self(N)
    }

    pub fn get(self) -> u8 {
        self.0
    }
}

impl fmt::Display for Confidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

/// How a value came about. Only an inference has a confidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "derivation", rename_all = "snake_case")]
pub enum Derivation {
    /// The document says so.
    Source,
    /// The document says so in another form.
    Normalized { rule: &'static str },
    /// A rule concluded it from what the document says.
    Inferred { rule: &'static str, confidence: Confidence },
    /// The document is silent.
    Default { rule: &'static str },
}

impl Derivation {
    pub fn rule(self) -> Option<&'static str> {
        match self {
            Self::Source => None,
            Self::Normalized { rule } | Self::Inferred { rule, .. } | Self::Default { rule } => {
                Some(rule)
            }
        }
    }
}

impl fmt::Display for Derivation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source => f.write_str("as the document says"),
            Self::Normalized { rule } => write!(f, "normalized by rule {rule}"),
            Self::Inferred { rule, confidence } => {
                write!(f, "inferred by rule {rule}, {confidence} sure")
            }
            Self::Default { rule } => write!(f, "default by rule {rule}"),
        }
    }
}

/// Answers questions about a parsed file on demand, so that an origin stays a few bytes.
pub trait Locator: Send + Sync {
    /// Of the file's bytes.
    fn digest(&self) -> Digest;
    /// The node's address in its file, such as a JSON pointer.
    fn pointer(&self, node: u32) -> String;
    fn line(&self, node: u32) -> usize;
    fn excerpt(&self, node: u32) -> Option<Excerpt>;
    /// The node as JSON. Examples are large and seldom used, so they stay in the file until asked for.
    fn value(&self, node: u32) -> Value;
}

/// A file that the description was read from.
pub struct SourceFile {
    /// Relative to the folder of the entry file, with `/` between folders.
    pub path: String,
    pub locator: Box<dyn Locator>,
}

/// The files of a description, entry file first, and the table of origins in them.
#[derive(Default)]
pub struct Provenance {
    pub files: Vec<SourceFile>,
    places: Vec<Place>,
    /// Of the few origins where the document does not simply say so, in the order of their ids.
    derivations: Vec<(OriginId, Derivation)>,
}

impl Provenance {
    /// Makes room for so many more origins, so that the table is not copied as it grows.
    pub fn reserve(&mut self, origins: usize) {
        self.places.reserve(origins);
    }

    #[inline]
    pub fn add(&mut self, place: Place, derivation: Derivation) -> OriginId {
        let id = OriginId(self.places.len() as u32);
        self.places.push(place);
        if !matches!(derivation, Derivation::Source) {
            self.derivations.push((id, derivation));
        }
        id
    }

    pub fn place(&self, id: OriginId) -> Option<Place> {
        self.places.get(id.0 as usize).copied()
    }

    pub fn derivation(&self, id: OriginId) -> Derivation {
        let found = self.derivations.binary_search_by_key(&id.0, |(other, _)| other.0);
        found.map_or(Derivation::Source, |at| self.derivations[at].1)
    }

    /// Each file's path and digest, entry file first.
    pub fn digests(&self) -> impl Iterator<Item = (&str, Digest)> {
        self.files.iter().map(|file| (file.path.as_str(), file.locator.digest()))
    }

    /// One digest of every file.
    pub fn digest(&self) -> Digest {
        self.digests()
            .fold(&mut Hasher::default(), |hasher, (_, digest)| hasher.digest(&digest))
            .finish()
    }

    fn locate(&self, id: OriginId) -> Option<(&SourceFile, u32)> {
        let place = self.place(id)?;
        Some((self.files.get(place.file as usize)?, place.node))
    }

    pub fn excerpt(&self, id: OriginId) -> Option<Excerpt> {
        self.locate(id).and_then(|(file, node)| file.locator.excerpt(node))
    }

    pub fn value(&self, id: OriginId) -> Option<Value> {
        self.locate(id).map(|(file, node)| file.locator.value(node))
    }

    /// `file:line`, with the file as artifacts name it.
    pub fn position(&self, id: OriginId) -> Option<String> {
        self.locate(id).map(|(file, node)| format!("{}:{}", file.path, file.locator.line(node)))
    }
}

/// The source files, and each origin by its id.
#[derive(Serialize, JsonSchema)]
struct Written<'a> {
    files: Vec<WrittenFile<'a>>,
    origins: std::collections::BTreeMap<u32, WrittenOrigin<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct WrittenFile<'a> {
    path: &'a str,
    digest: Digest,
}

#[derive(Serialize, JsonSchema)]
struct WrittenOrigin<'a> {
    file: &'a str,
    pointer: String,
    #[serde(flatten)]
    derivation: Derivation,
}

impl Serialize for Provenance {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let origins = (0..self.places.len() as u32).filter_map(|id| {
            let (file, node) = self.locate(OriginId(id))?;
            let (pointer, derivation) = (file.locator.pointer(node), self.derivation(OriginId(id)));
            Some((id, WrittenOrigin { file: &file.path, pointer, derivation }))
        });
        let files = self.digests().map(|(path, digest)| WrittenFile { path, digest }).collect();
        Written { files, origins: origins.collect() }.serialize(serializer)
    }
}

impl JsonSchema for Provenance {
    fn schema_name() -> Cow<'static, str> {
        "Provenance".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Written::json_schema(generator)
    }
}
