use std::fmt::Write as _;

use clap::builder::styling::Style;
use toolkiln_base::text;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const GAP: usize = 2;
/// A column is not cut below this; it is dropped instead.
const NARROWEST: usize = 16;

pub struct Column {
    pub heading: &'static str,
    /// The order in which columns give way on a narrow terminal. One with none is never cut.
    pub yields: Option<u8>,
}

pub type Cell = (String, Style);

/// Aligned rows that fit in `width`.
pub fn render(columns: &[Column], rows: Vec<Vec<Cell>>, width: Option<usize>) -> String {
    let headings =
        columns.iter().map(|column| (column.heading.to_owned(), Style::new().bold())).collect();
    let clean = |row: Vec<Cell>| {
        row.into_iter().map(|(cell, style)| (text::one_line(&cell).into_owned(), style)).collect()
    };
    let rows: Vec<Vec<Cell>> = [headings].into_iter().chain(rows.into_iter().map(clean)).collect();
    let widest = |index: usize| {
        rows.iter()
            .filter_map(|row| row.get(index))
            .map(|(cell, _)| cell.width())
            .max()
            .unwrap_or(0)
    };
    let widths =
        fit(columns, (0..columns.len()).map(widest).collect(), width.unwrap_or(usize::MAX));

    let mut table = String::new();
    for row in &rows {
        let mut padding = 0;
        for ((cell, style), width) in row.iter().zip(&widths).filter(|(_, width)| **width > 0) {
            let cell = cut(cell, *width);
            if !cell.is_empty() {
                let _ = write!(
                    table,
                    "{}{style}{cell}{style:#}",
                    " ".repeat(std::mem::take(&mut padding))
                );
            }
            padding += width.saturating_sub(cell.width()) + GAP;
        }
        table.push('\n');
    }
    table
}

/// Zero drops a column.
fn fit(columns: &[Column], mut widths: Vec<usize>, available: usize) -> Vec<usize> {
    let mut order: Vec<_> =
        (0..columns.len()).filter(|index| columns[*index].yields.is_some()).collect();
    order.sort_by_key(|index| columns[*index].yields);
    for index in order {
        let used: usize = widths.iter().filter(|width| **width > 0).map(|width| width + GAP).sum();
        let excess = used.saturating_sub(GAP).saturating_sub(available);
        let left = widths[index].saturating_sub(excess);
        widths[index] = if excess > 0 && left < NARROWEST { 0 } else { left };
    }
    widths
}

/// Keeps both ends, since the end of a path says the most.
fn cut(cell: &str, width: usize) -> String {
    if cell.width() <= width {
        return cell.to_owned();
    }
    let within = |chars: &mut dyn Iterator<Item = char>, mut room: usize| -> Vec<char> {
        chars
            .take_while(|c| {
                room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some()
            })
            .collect()
    };
    let head = within(&mut cell.chars(), width * 2 / 5);
    let tail = within(&mut cell.chars().rev(), width - width * 2 / 5 - 1);
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}
