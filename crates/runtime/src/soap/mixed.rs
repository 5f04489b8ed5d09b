//! Text between elements. Its pieces are a list: the text before each child, then that after the last.

use quick_xml::events::Event;
use serde_json::Value;

use super::read::Element;
use crate::http::xml_text::escaped;

/// The text around `children`, which are in `parent`: a string if it all comes first, and none if it
/// is only layout. Where the type `is_mixed`, a space between two elements is text too.
pub(super) fn read(parent: Element<'_>, children: &[Element<'_>], is_mixed: bool) -> Option<Value> {
    let (mut pieces, mut piece, mut children) =
        (Vec::new(), parent.text().to_owned(), children.iter().peekable());
    for child in parent.children() {
        if children.next_if(|next| **next == child).is_some() {
            pieces.push(std::mem::take(&mut piece));
        }
        piece.push_str(child.tail());
    }
    pieces.push(piece);
    let is_text = |piece: &String| {
        !piece.trim_ascii().is_empty() || (is_mixed && !piece.is_empty() && !piece.contains('\n'))
    };
    if !pieces.iter().any(is_text) {
        return None;
    }
    while pieces.pop_if(|last| last.is_empty()).is_some() {}
    if pieces.len() == 1 { pieces.pop().map(Value::from) } else { Some(pieces.into()) }
}

/// `elements`, which is XML, with `pieces` around them. An error completes "the value …".
pub(super) fn write(pieces: &[Value], elements: &str) -> Result<String, String> {
    let ends = ends(elements);
    if pieces.len() > ends.len() + 1 {
        return Err(format!(
            "has {} pieces, and there is room for {}: one before each element, and one after the last",
            pieces.len(),
            ends.len() + 1
        ));
    }
    let (mut out, mut done) = (String::new(), 0);
    for (piece, start) in pieces.iter().zip([0].into_iter().chain(ends)) {
        let text = escaped(piece.as_str().ok_or("must be text, or a list of texts")?, false)?;
        out.extend([elements.get(done..start).unwrap_or_default(), &text]);
        done = start;
    }
    Ok(out + elements.get(done..).unwrap_or_default())
}

/// Where each outermost element ends. Reading them back also finds those of a wildcard.
fn ends(elements: &str) -> Vec<usize> {
    let (mut reader, mut depth, mut ends) =
        (quick_xml::Reader::from_str(elements), 0usize, Vec::new());
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) if depth > 1 => depth -= 1,
            Ok(Event::Empty(_)) if depth > 0 => {}
            Ok(Event::End(_) | Event::Empty(_)) => {
                depth = 0;
                ends.push(reader.buffer_position() as usize);
            }
            Ok(Event::Eof) | Err(_) => return ends,
            Ok(_) => {}
        }
    }
}
