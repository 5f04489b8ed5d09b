use jiter::{Jiter, JiterError, Peek};
use toolkiln_base::Diagnostic;

use crate::builder::Builder;
use crate::entry::{Run, Value};
use crate::{Kind, Source};

pub(crate) fn parse(source: &Source) -> Result<Builder<'_>, Diagnostic> {
    let mut reader = Reader {
        json: Jiter::new(source.text.as_bytes()),
        builder: Builder::new(source),
        end: source.text.len(),
    };
    match reader.root().map_err(|fault| *fault) {
        Ok(()) => Ok(reader.builder),
        Err(Fault::Syntax(error)) => Err(syntax_error(source, &error)),
        Err(Fault::Refused(refusal)) => Err(refusal),
    }
}

fn syntax_error(source: &Source, error: &JiterError) -> Diagnostic {
    let (message, text) = (format!("invalid JSON: {}", error.error_type), source.text.as_bytes());
    let diagnostic =
        Diagnostic::error("input::syntax", message).at(source.excerpt(error.index.min(text.len())));
    match text.get(error.index) {
        None => diagnostic.help("the file ends early; was it cut off?"),
        Some(b'/') => diagnostic.help("JSON has no comments; remove this one"),
        Some(b'\'' | 0xE2) => diagnostic.help("JSON needs plain double quotes"),
        _ => diagnostic,
    }
}

/// It is passed in a box, which keeps each result small.
enum Fault {
    Syntax(JiterError),
    Refused(Diagnostic),
}

#[cold]
fn syntax(error: JiterError) -> Box<Fault> {
    Box::new(Fault::Syntax(error))
}

#[cold]
fn refused(refusal: Diagnostic) -> Box<Fault> {
    Box::new(Fault::Refused(refusal))
}

/// It recurses for each level, of which the builder allows only so many.
struct Reader<'a> {
    json: Jiter<'a>,
    builder: Builder<'a>,
    /// Of the source.
    end: usize,
}

impl Reader<'_> {
    fn root(&mut self) -> Result<(), Box<Fault>> {
        let next = self.json.peek().map_err(syntax)?;
        let root = self.value(next)?;
        self.builder.push(root);
        self.json.finish().map_err(syntax)
    }

    #[inline(always)]
    fn value(&mut self, next: Peek) -> Result<Value, Box<Fault>> {
        let offset = self.json.current_index() as u32;
        let (kind, content) = match next {
            Peek::String => {
                (Kind::String, self.builder.store(self.json.known_str().map_err(syntax)?))
            }
            Peek::Object => (Kind::Map, self.map(offset)?),
            Peek::Array => (Kind::List, self.list(offset)?),
            _ => {
                let kind = match next {
                    Peek::Null => self.json.known_null().map(|()| Kind::Null),
                    Peek::True | Peek::False => self.json.known_bool(next).map(|_| Kind::Bool),
                    _ => self.json.next_number_bytes().map(|_| Kind::Number),
                };
                (
                    kind.map_err(syntax)?,
                    Run { start: offset, len: self.json.current_index() as u32 - offset },
                )
            }
        };
        Ok(Value { kind, content, offset })
    }

    fn list(&mut self, offset: u32) -> Result<Run, Box<Fault>> {
        let open = self.builder.open(offset).map_err(refused)?;
        let mut next = self.json.known_array().map_err(syntax)?;
        while let Some(item) = next {
            let item = self.value(item)?;
            self.builder.push(item);
            next = self.json.array_step().map_err(syntax)?;
        }
        self.builder.close(open, Kind::List).map_err(refused)
    }

    fn map(&mut self, offset: u32) -> Result<Run, Box<Fault>> {
        let open = self.builder.open(offset).map_err(refused)?;
        let mut next = self.json.known_object().map_err(syntax)?;
        while let Some(key) = next {
            let content = self.builder.store(key);
            // A key with an escape is no slice of the source, so the colon after it stands in.
            let is_plain = (content.start as usize) < self.end;
            let offset =
                if is_plain { content.start } else { self.json.current_index() as u32 } - 1;
            let value = self.json.peek().map_err(syntax)?;
            let value = self.value(value)?;
            self.builder.push_member(Value { kind: Kind::String, content, offset }, value);
            next = self.json.next_key().map_err(syntax)?;
        }
        self.builder.close(open, Kind::Map).map_err(refused)
    }
}
