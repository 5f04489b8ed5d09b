use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use encoding_rs::{Encoding, UTF_8};
use toolkiln_base::{Diagnostic, Digest, Excerpt, parallel};

use crate::MAX_BYTES;

/// The text of one file.
#[derive(Clone, Debug)]
pub struct Source {
    /// The path as the user would type it.
    pub path: String,
    pub text: String,
    /// The bytes as they were stored, where those are not `text` itself.
    stored: Option<Vec<u8>>,
    digest: OnceLock<Digest>,
    line_ends: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::read_as(path, path.display().to_string())
    }

    /// Reads `path`, which messages call `shown`.
    pub fn read_as(path: &Path, shown: String) -> Result<Self, Diagnostic> {
        match read_within_limit(path) {
            Ok(Some(bytes)) => Self::decode(shown, bytes),
            Ok(None) => Err(Diagnostic::error(
                "input::limit",
                format!("`{shown}` is over the size limit of {} MiB", MAX_BYTES >> 20),
            )),
            Err(error) => Err(Diagnostic::error(
                "input::unreadable",
                format!("cannot read `{shown}`: {error}"),
            )),
        }
    }

    /// Decodes UTF-8, UTF-16 that starts with a byte-order mark, or XML in the encoding that it declares.
    pub fn decode(path: String, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        let encoding = crate::xml::declared_encoding(&bytes);
        // Plain UTF-8 keeps its buffer, which halves the memory of a large file.
        let (text, malformed, stored) = match (Encoding::for_bom(&bytes), String::from_utf8(bytes))
        {
            (None, Ok(text)) if encoding == UTF_8 => (text, false, None),
            (_, other) => {
                let bytes = other.map_or_else(|error| error.into_bytes(), String::into_bytes);
                let (text, _, malformed) = encoding.decode(&bytes);
                (text.into_owned(), malformed, Some(bytes))
            }
        };
        let source =
            Self { path, text, stored, digest: OnceLock::new(), line_ends: OnceLock::new() };
        let start = toolkiln_base::text::prefix(&source.text, 64);
        if malformed || start.contains('\0') {
            let offset = source.text.find(['\0', char::REPLACEMENT_CHARACTER]).unwrap_or(0);
            return Err(Diagnostic::error("input::encoding", "the file is not UTF-8 text")
                .at(source.excerpt(offset))
                .help("save it with the encoding UTF-8; if it is an archive, unpack it first"));
        }
        Ok(source)
    }

    /// Of the bytes as they were stored.
    pub fn digest(&self) -> Digest {
        let stored = self.stored.as_deref().unwrap_or(self.text.as_bytes());
        *self.digest.get_or_init(|| Digest::of(stored))
    }

    /// The number of the line that holds `offset`, and where that line starts.
    pub fn line(&self, offset: usize) -> (usize, usize) {
        let ends = self
            .line_ends
            .get_or_init(|| memchr::memchr_iter(b'\n', self.text.as_bytes()).collect());
        let earlier = ends.partition_point(|end| *end < offset);
        (earlier + 1, ends[..earlier].last().map_or(0, |end| end + 1))
    }

    pub fn excerpt(&self, offset: usize) -> Excerpt {
        let (line, start) = self.line(offset);
        Excerpt::new(&self.path, line, &self.text[start..], offset - start)
    }
}

fn read_within_limit(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > MAX_BYTES {
        return Ok(None);
    }
    // A pipe has no size, so the limit also holds while reading.
    let mut bytes = parallel::buffer(size as usize + 1);
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= MAX_BYTES).then_some(bytes))
}
