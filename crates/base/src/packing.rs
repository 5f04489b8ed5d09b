//! Undoes gzip and deflate. The HTTP library stops after a gzip body's first member, and knows one
//! spelling of each, so it is left only `br` and `zstd`.

use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};

/// The `Accept-Encoding` of a client that uses this.
pub const ACCEPTED: &str = "zstd,gzip,deflate,br";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Gzip,
    Deflate,
    /// Several layers, or one that was not asked for.
    Other,
}

impl Packing {
    /// What the values of `Content-Encoding` name. Some servers put a character set there.
    pub fn of(values: impl IntoIterator<Item: AsRef<[u8]>>) -> Option<Self> {
        let named = |coding: &str| match coding.trim().trim_start_matches("x-") {
            "gzip" => Some(Self::Gzip),
            "deflate" => Some(Self::Deflate),
            "br" | "zstd" | "compress" => Some(Self::Other),
            _ => None,
        };
        let layers = values.into_iter().flat_map(|value| {
            let value = String::from_utf8_lossy(value.as_ref()).to_ascii_lowercase();
            value.split(',').filter_map(named).collect::<Vec<_>>()
        });
        layers.reduce(|_, _| Self::Other)
    }

    /// The whole of what `packed` holds, or None as soon as that is longer than `max_bytes`.
    pub fn undo(self, mut packed: &[u8], max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
        let mut whole = Vec::new();
        // Some servers end a body with a line break, or pad it.
        let is_padding = |byte: &u8| *byte == 0 || byte.is_ascii_whitespace();
        while !packed.iter().all(is_padding) {
            let room = max_bytes.saturating_add(1) - whole.len() as u64;
            self.decoder(&mut packed)?.take(room).read_to_end(&mut whole)?;
            if whole.len() as u64 > max_bytes {
                return Ok(None);
            }
            if self == Self::Deflate && !packed.iter().all(is_padding) {
                return Err(io::Error::other("more follows the end of its compressed data"));
            }
        }
        Ok(Some(whole))
    }

    /// Reads one member, and leaves the rest in `packed`.
    fn decoder<'p>(self, packed: &'p mut &[u8]) -> io::Result<Box<dyn Read + 'p>> {
        let has_zlib_head = matches!(**packed, [method, flags, ..]
            if method & 0x8f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31));
        match self {
            Self::Gzip => Ok(Box::new(GzDecoder::new(packed))),
            Self::Deflate if has_zlib_head => Ok(Box::new(ZlibDecoder::new(packed))),
            Self::Deflate => Ok(Box::new(DeflateDecoder::new(packed))),
            Self::Other => {
                Err(io::Error::other("it is compressed twice, or in a way that was not asked for"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    const TEXT: &[u8] = b"one line, and one line more";

    fn all(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn a_body_is_whole_or_an_error() {
        let level = Compression::fast();
        let members = [&TEXT[..9], &TEXT[9..]].map(|part| all(GzEncoder::new(part, level)));
        for (coding, packed) in [
            ("gzip", members.concat()),
            ("identity, X-GZIP", all(GzEncoder::new(TEXT, level))),
            ("deflate", all(ZlibEncoder::new(TEXT, level))),
            ("Deflate", all(DeflateEncoder::new(TEXT, level))),
        ] {
            let undo = |bytes: &[u8], max| Packing::of([coding]).unwrap().undo(bytes, max);
            let length = TEXT.len() as u64;
            assert_eq!(undo(&packed, length).unwrap().unwrap(), TEXT, "{coding}");
            assert_eq!(undo(&[&packed[..], b"\r\n"].concat(), length).unwrap().unwrap(), TEXT);
            assert_eq!(undo(&packed, length - 1).unwrap(), None, "{coding}");
            assert!(undo(&packed[..packed.len() - 3], length).is_err(), "{coding}");
            assert!(undo(&[&packed[..], b"more"].concat(), length).is_err(), "{coding}");
        }
    }
}
