//! One JSON object a line. A member may first appear on the last line, so a first pass collects
//! the names while it copies the stream to a temporary file. Numbers keep their digits.

use std::borrow::Cow;
use std::fmt;
use std::io::{BufWriter, Seek, Write};

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Batch, KEY_ADVICE, NAMES_SHOWN, Rows, Window, refuse, refuse_cell, row_too_long};
use crate::load::names::{self, Names};
use crate::load::report::{listed, quoted};
use crate::load::{DecimalMark, Options, ROW_BYTES, scratch_failed};
use crate::{Error, Result, limits};

/// An extract up to this size is copied to memory instead.
const SPOOLED_BYTES: usize = 4 << 20;

pub struct Jsonl<'a> {
    lines: Lines<'a>,
    columns: Names,
}

impl<'a> Jsonl<'a> {
    /// Reads the whole stream, which must have the columns of `key` unless it is empty.
    pub fn open(window: Window<'a>, key: &[String], options: &Options) -> Result<Self> {
        if options.decimal_mark == Some(DecimalMark::Comma) {
            return Err(Error::invalid(
                "JSON numbers have a decimal point; leave out --decimal-comma",
            ));
        }
        let name = window.name();
        let mut lines = Lines::new(window);
        let mut columns = Names::default();
        let mut copy = BufWriter::new(tempfile::spooled_tempfile(SPOOLED_BYTES));
        while let Some((line, text)) = lines.next()? {
            for (Text(name), _) in members(line, text)?.unwrap_or_default() {
                if columns.contains(&name) {
                    continue;
                }
                if names::clean(&name).is_empty() {
                    return Err(refuse(line, "a member has no name; give it one"));
                }
                limits::check("columns", columns.insert(&name) + 1, limits::COLUMNS)?;
            }
            copy.write_all(text.as_bytes()).map_err(scratch_failed)?;
        }
        if let Some(lacking) =
            key.iter().find(|name| !columns.list().is_empty() && !columns.contains(name))
        {
            let (lacking, found) =
                (quoted(lacking), listed(columns.list().iter().take(NAMES_SHOWN)));
            return Err(Error::invalid(format!(
                "no object has the key column {lacking}; they have {found}: {KEY_ADVICE}"
            )));
        }
        let mut copy = copy.into_inner().map_err(|error| scratch_failed(error.into_error()))?;
        copy.rewind().map_err(scratch_failed)?;
        Ok(Self { lines: Lines::new(Window::new(name, copy)), columns })
    }
}

impl Rows for Jsonl<'_> {
    fn columns(&self) -> &Names {
        &self.columns
    }

    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        while let Some((line, text)) = self.lines.next()? {
            if let Some(members) = members(line, text)?.filter(|members| !members.is_empty()) {
                return add_row(batch, &self.columns, line, members).map(|()| true);
            }
        }
        Ok(false)
    }
}

fn add_row(batch: &mut Batch, columns: &Names, line: u64, members: Members) -> Result<()> {
    let first = batch.cells.len();
    batch.cells.resize(first + columns.list().len(), None);
    for (Text(name), value) in members {
        let refuse = |problem: &str| refuse_cell(line, quoted(&name), problem);
        let text = match value.get() {
            "null" => continue,
            string if string.starts_with('"') => match serde_json::from_str(string) {
                Ok(Text(text)) => text,
                Err(_) => return Err(refuse("the string holds an escape that is no character")),
            },
            other => other.into(),
        };
        let place = columns.place(&name).ok_or_else(|| refuse("the temporary copy was changed"))?;
        let start = batch.text.len() as u32;
        batch.text.push_str(&text);
        if batch.cells[first + place].replace(start..batch.text.len() as u32).is_some() {
            return Err(refuse("the object has two members of this name; rename one"));
        }
    }
    batch.lines.push(line);
    Ok(())
}

struct Lines<'a> {
    window: Window<'a>,
    number: u64,
    /// The length of the line last lent out.
    lent: usize,
}

impl<'a> Lines<'a> {
    fn new(window: Window<'a>) -> Self {
        Self { window, number: 0, lent: 0 }
    }

    /// The next line's number and text, with its line end.
    fn next(&mut self) -> Result<Option<(u64, &str)>> {
        self.window.consume(self.lent);
        self.lent = self.window.line_length(ROW_BYTES)?;
        self.number += 1;
        if self.lent > ROW_BYTES {
            return Err(row_too_long(self.number));
        }
        match self.window.text(&self.window.rest()[..self.lent]) {
            Ok(text) => Ok((!text.is_empty()).then_some((self.number, text))),
            Err((at, problem)) => Err(refuse_cell(self.number, at + 1, &problem)),
        }
    }
}

/// An object's members in their order, repeated names included.
type Members<'a> = Vec<(Text<'a>, &'a RawValue)>;

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// The object on a line; `None` if the line is blank.
fn members(line: u64, text: &str) -> Result<Option<Members<'_>>> {
    let text = text.trim_start_matches('\u{feff}').trim_end();
    if text.is_empty() {
        return Ok(None);
    }
    let mut parser = serde_json::Deserializer::from_str(text);
    let parsed = parser.deserialize_map(Object).and_then(|members| parser.end().map(|()| members));
    parsed.map(Some).map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let column = error.column().max(1);
        let rest = String::from_utf8_lossy(text.as_bytes().get(column - 1..).unwrap_or_default());
        let problem = format!(
            "{} at {}; JSONL is one JSON object a line, each ended by LF or CRLF, with no array or \
             commas around them",
            quoted(cause),
            quoted(&rest)
        );
        refuse_cell(line, column, &problem)
    })
}

struct Object;

impl<'a> Visitor<'a> for Object {
    type Value = Members<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Members<'a>, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
