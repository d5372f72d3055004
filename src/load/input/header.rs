//! Finds the header of delimited text: the first row, under any usual separator, that holds the
//! key columns.

use super::splitter::Splitter;
use super::{KEY_ADVICE, NAMES_SHOWN, Window};
use crate::load::Options;
use crate::load::names::Names;
use crate::load::report::{listed, quoted};
use crate::{Error, Result};

const USUAL_DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down the header may lie, blank lines not counted.
const SEARCHED_LINES: usize = 100;
/// Room for a header of the most columns with the longest names.
const SEARCHED_BYTES: usize = 2 << 20;

/// The header's offset and separator; `None` if the extract is blank.
pub fn find(window: &mut Window, key: &[String], options: &Options) -> Result<Option<(usize, u8)>> {
    let text = window.peek(SEARCHED_BYTES)?;
    if text.len() < SEARCHED_BYTES && text.trim_ascii().is_empty() {
        return Ok(None);
    }
    let delimiters = options.delimiter.map_or(USUAL_DELIMITERS.to_vec(), |given| vec![given]);
    let mut splitters: Vec<(u8, Splitter)> = delimiters
        .into_iter()
        .map(|delimiter| (delimiter, Splitter::new(delimiter, !options.no_quotes)))
        .collect();
    let mut widest = Vec::new();
    for start in line_starts(text).take(SEARCHED_LINES) {
        let mut best: Option<(usize, u8)> = None;
        for (delimiter, splitter) in &mut splitters {
            let cells = first_row(splitter, &text[start..]);
            let names: Names = cells.iter().collect();
            let holds_key = key.iter().all(|column| names.contains(column));
            if holds_key && best.is_none_or(|(width, _)| cells.len() > width) {
                best = Some((cells.len(), *delimiter));
            }
            if cells.len() > widest.len() {
                widest = cells;
            }
        }
        if let Some((_, delimiter)) = best {
            return Ok(Some((start, delimiter)));
        }
    }
    let (key, advice) = (listed(key), advice(text, &widest));
    Err(Error::invalid(format!("no header with the key {key} in the first lines; {advice}")))
}

fn line_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    let after_breaks = memchr::memchr2_iter(b'\r', b'\n', text).map(|end| end + 1);
    let starts = std::iter::once(0).chain(after_breaks);
    starts.filter(|&start| !matches!(text.get(start), None | Some(b'\r' | b'\n')))
}

/// The cells of the row with which `text` begins, up to one more than a table may have.
fn first_row(splitter: &mut Splitter, text: &[u8]) -> Vec<String> {
    splitter.reset();
    if let (_, false) = splitter.feed(text) {
        splitter.feed(&[]);
    }
    let cells = splitter.cells().take(crate::limits::COLUMNS + 1);
    cells.map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()
}

/// The likeliest reason why `text` has no header. `widest` is its first row with the most cells.
fn advice(text: &[u8], widest: &[String]) -> String {
    let garbled = |cell: &String| cell.contains(['\0', '\u{fffd}']);
    if text.starts_with(b"PK\x03\x04") {
        "this is a zip archive or a spreadsheet: unpack it, or save it as CSV".into()
    } else if text.starts_with(b"PAR1") {
        "this is a Parquet file, which cannot be loaded: convert it to CSV or JSONL".into()
    } else if text.starts_with(b"{") {
        "if this is JSON, one object a line, give --input-format jsonl".into()
    } else if widest.iter().any(garbled) {
        "this is not UTF-8 text: if it is other text, name its --encoding; if it is a spreadsheet \
         or a database, export it as CSV or JSONL"
            .into()
    } else if let [only] = widest {
        format!("it begins {}: check --key, or name the separator with --delimiter", quoted(only))
    } else {
        let found = listed(widest.iter().take(NAMES_SHOWN));
        format!("it has {found}: {KEY_ADVICE}")
    }
}
