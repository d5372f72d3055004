//! Finds the header of delimited text: the first row, under any usual separator, that holds the
//! key columns.

use super::grid::{self, SEARCHED_ROWS};
use super::splitter::{Padding, Quoting, Span, Split, Splitter};
use super::window::TextWindow;
use super::{Choice, Framing, format_by_contents, no_key};
use crate::jobs::load::Format;
use crate::jobs::load::wording::{listed, quoted, refusal};
use crate::remedy::Remedy;
use crate::{Error, Result};

const USUAL_DELIMITERS: [u8; 4] = *b",;\t|";
/// Room for a header of the most columns with the longest names.
const SEARCHED_BYTES: usize = 2 << 20;

/// A row that names the columns.
#[derive(Clone, Default)]
pub struct HeaderRow {
    pub cells: Vec<String>,
    /// The offsets of its first byte and of its line end. Without a header, both are 0.
    pub start: usize,
    pub end: usize,
    pub delimiter: u8,
    /// Whether a space follows each of its separators.
    pub is_spaced: bool,
}

/// A blank extract has a header without cells.
pub fn find(window: &mut TextWindow, dialect: &Framing) -> Result<HeaderRow> {
    let decoded_from = window.encoding_name();
    let text = window.peek(SEARCHED_BYTES)?;
    if text.len() < SEARCHED_BYTES && text.trim_ascii().is_empty() {
        return Ok(HeaderRow { delimiter: b',', ..HeaderRow::default() });
    }
    let delimiters = match dialect.delimiter {
        Some(Choice::Given(delimiter)) => vec![delimiter],
        Some(Choice::Remembered(delimiter)) => [&[delimiter], &USUAL_DELIMITERS[..]].concat(),
        None => USUAL_DELIMITERS.to_vec(),
    };
    // Names are more often quoted than they hold quotes.
    let quoting = dialect.quotings.iter().find(|&&quoting| quoting != Quoting::Never);
    let search =
        HeaderSearch { text, dialect, quoting: quoting.copied().unwrap_or(Quoting::Never) };
    search.header(&delimiters)?.ok_or_else(|| search.refusal(&delimiters, decoded_from))
}

struct HeaderSearch<'a> {
    text: &'a [u8],
    dialect: &'a Framing,
    quoting: Quoting,
}

impl HeaderSearch<'_> {
    fn header(&self, delimiters: &[u8]) -> Result<Option<HeaderRow>> {
        let Framing { key, columns, .. } = self.dialect;
        if columns.is_empty() {
            let header_at = |start| {
                widest(
                    self.rows_at(start, delimiters).filter(|row| grid::is_header(&row.cells, key)),
                )
            };
            return Ok(self.line_starts().find_map(header_at));
        }
        let rows = self.line_starts().take(1).flat_map(|start| self.rows_at(start, delimiters));
        let has_the_columns = |row: &HeaderRow| {
            row.cells.get(columns.len()..).is_some_and(|extra| extra.concat().trim().is_empty())
        };
        let Some(first) = widest(rows.filter(has_the_columns)) else { return Ok(None) };
        if grid::has_own_header(&first.cells, columns)? {
            return Ok(Some(first));
        }
        let delimiter = first.delimiter;
        Ok(Some(HeaderRow { cells: columns.clone(), delimiter, ..HeaderRow::default() }))
    }

    fn line_starts(&self) -> impl Iterator<Item = usize> {
        let after_breaks = memchr::memchr2_iter(b'\r', b'\n', self.text).map(|end| end + 1);
        let starts = std::iter::once(0).chain(after_breaks);
        let is_filled =
            |&start: &usize| !matches!(self.text.get(start), None | Some(b'\r' | b'\n'));
        starts.filter(is_filled).take(SEARCHED_ROWS)
    }

    /// The row at `start`, as each of the `delimiters` splits it.
    fn rows_at(&self, start: usize, delimiters: &[u8]) -> impl Iterator<Item = HeaderRow> {
        delimiters.iter().filter_map(move |&delimiter| {
            let splitter = Splitter { delimiter, quoting: self.quoting, padding: Padding::Blanks };
            let mut spans = Vec::new();
            let Split::Row(length) = splitter.split(&self.text[start..], true, &mut spans) else {
                return None;
            };
            let raw = &self.text[start..start + length];
            let is_spaced = |span: &Span| raw.get(span.start).is_none_or(|&byte| byte == b' ');
            let is_spaced = spans.get(1).is_some_and(|second| second.start < length)
                && spans[1..].iter().all(is_spaced);
            let row = str::from_utf8(raw);
            let cell = |span: &Span| match row {
                Ok(row) => splitter.cell(row, span).into_owned(),
                Err(_) => String::from_utf8_lossy(&raw[span.place.clone()]).into_owned(),
            };
            let cells = spans.iter().map(cell).collect();
            Some(HeaderRow { cells, start, end: start + length, delimiter, is_spaced })
        })
    }

    /// The likeliest reason why there is no header.
    fn refusal(&self, delimiters: &[u8], decoded_from: Option<&str>) -> Error {
        let Framing { key, columns, .. } = self.dialect;
        let problem = match columns.len() {
            0 => format!("no header with the key {} in the first lines", listed(key)),
            count => format!("its first row does not have the {count} `columns`"),
        };
        let because = |cause: &str, remedy| refusal(format!("{problem}; {cause}"), remedy);
        let format = |name| Some(Remedy::set_to("input_format", name));
        let encoding = |name| Some(Remedy::set_to("encoding", name).when("if it is that"));
        let rows = self.line_starts().flat_map(|start| self.rows_at(start, delimiters));
        let found = widest(rows).unwrap_or_default().cells;
        let unusual = (1..128).filter(|byte: &u8| !byte.is_ascii_alphanumeric());
        let mut unusual =
            unusual.filter(|&byte| !b"\"\r\n".contains(&byte) && self.text.contains(&byte));
        match (format_by_contents(self.text), self.text.trim_ascii_start()) {
            (Some(Format::Parquet), _) => because("this is a Parquet file", format("parquet")),
            (Some(_), _) => because("this is a spreadsheet or a zip archive", format("xlsx")),
            (_, [b'{' | b'[', ..]) => because("this looks like JSON", format("jsonl")),
            (_, [1..=255, 0, 1..=255, 0, ..]) => {
                because("this looks like UTF-16", encoding("utf-16le"))
            }
            (_, [0, 1..=255, 0, 1..=255, ..]) => {
                because("this looks like UTF-16", encoding("utf-16be"))
            }
            _ if self.text.contains(&0) => because(
                "this is not text; if it is an old spreadsheet or a database, export it as CSV",
                None,
            ),
            _ if decoded_from.is_some_and(|name| name.starts_with("UTF-16")) => {
                because("it was read as UTF-16", encoding("utf-8"))
            }
            _ if found.concat().contains('\u{fffd}') => {
                because("this is not UTF-8 text", encoding("windows-1252"))
            }
            _ => match unusual.find(|&byte| matches!(self.header(&[byte]), Ok(Some(_)))) {
                Some(byte) => because(
                    &format!("it begins {}", quoted(found.first().map_or("", |cell| cell))),
                    Some(Remedy::set_to("delimiter", char::from(byte))),
                ),
                None => no_key(&problem, &found).with_remedy(
                    Remedy::set("columns").when("with all the names if it has no header"),
                ),
            },
        }
    }
}

/// The first of the rows with the most cells.
fn widest(rows: impl Iterator<Item = HeaderRow>) -> Option<HeaderRow> {
    rows.min_by_key(|row| std::cmp::Reverse(row.cells.len()))
}
