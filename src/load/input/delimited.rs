//! CSV, TSV and their kin. A row that is not clearly one row of the header's width is refused.

use super::splitter::Splitter;
use super::{Batch, Rows, Window, header, refuse, refuse_cell, row_too_long};
use crate::load::names::{self, Names};
use crate::load::report::{counted, quoted};
use crate::load::{Options, ROW_BYTES, Warning};
use crate::{Error, Result, limits};

/// How many ragged rows a refusal names.
const RAGGED_SHOWN: usize = 5;

pub struct Delimited<'a> {
    window: Window<'a>,
    delimiter: u8,
    splitter: Splitter,
    lines: LineCounter,
    /// The header's cells. One without a name must have no values under it.
    header: Vec<String>,
    columns: Names,
    /// Whether a space follows every separator of the first row, once that is read.
    padded: Option<bool>,
    /// The first line that repeats the header.
    header_again: Option<u64>,
}

/// Counts line ends of all three kinds.
#[derive(Default)]
struct LineCounter {
    ended: u64,
    after_return: bool,
}

impl LineCounter {
    fn pass(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.ended += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_return));
            self.after_return = byte == b'\r';
        }
    }
}

impl<'a> Delimited<'a> {
    /// Reads up to and including the header, which holds the columns of `key`.
    pub fn open(mut window: Window<'a>, key: &[String], options: &Options) -> Result<Self> {
        let (start, delimiter) = header::find(&mut window, key, options)?.unwrap_or((0, b','));
        let mut lines = LineCounter::default();
        lines.pass(&window.rest()[..start]);
        window.consume(start);
        let splitter = Splitter::new(delimiter, !options.no_quotes);
        let (header, columns) = Default::default();
        let mut reader = Self {
            window,
            delimiter,
            splitter,
            lines,
            header,
            columns,
            padded: None,
            header_again: None,
        };
        if let Some(line) = reader.split_filled_row()? {
            reader.take_header(line)?;
        }
        Ok(reader)
    }

    fn take_header(&mut self, line: u64) -> Result<()> {
        let text = self.text(line)?;
        self.header = self.splitter.places().map(|place| names::clean(&text[place])).collect();
        for name in self.header.iter().filter(|name| !name.is_empty()) {
            if self.columns.contains(name) {
                let problem = format!("two columns are named {}; rename one", quoted(name));
                return Err(refuse(line, problem));
            }
            self.columns.insert(name);
        }
        Ok(())
    }

    /// Splits the next row that has something in it, and gives the line on which it begins.
    fn split_filled_row(&mut self) -> Result<Option<u64>> {
        while self.skip_line_ends()? {
            let line = self.split_row()?;
            if !self.splitter.bytes().iter().all(u8::is_ascii_whitespace) {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// False at the end of the stream.
    fn skip_line_ends(&mut self) -> Result<bool> {
        while let &[byte] = self.window.peek(1)? {
            if byte != b'\r' && byte != b'\n' {
                self.lines.after_return = false;
                return Ok(true);
            }
            self.lines.pass(&[byte]);
            self.window.consume(1);
        }
        Ok(false)
    }

    /// Splits one row, and leaves its line end in the window.
    fn split_row(&mut self) -> Result<u64> {
        let line = self.lines.ended + 1;
        let mut length = 0;
        self.splitter.begin();
        loop {
            let at_end = length == self.window.rest().len() && !self.window.grow()?;
            let (taken, complete) = self.splitter.feed(&self.window.rest()[length..]);
            length += taken - usize::from(complete && !at_end);
            if length > ROW_BYTES {
                return Err(row_too_long(line));
            }
            if self.splitter.count() > limits::COLUMNS {
                let problem = format!("the row passes the limit of {} cells", limits::COLUMNS);
                return Err(refuse(line, problem));
            }
            if complete {
                break;
            }
        }
        let raw = &self.window.rest()[..length];
        if self.splitter.was_quoted(raw) {
            let spans_lines = memchr::memchr2(b'\r', b'\n', raw).is_some();
            // Padding after a header name's closing quote does no harm.
            let is_strict = spans_lines || !self.header.is_empty();
            if let Some(place) = self.splitter.misquoted(raw).filter(|_| is_strict) {
                let problem = "the cell opens a quote and does not end with the closing one; \
                     double each quote inside it, or give --no-quotes if the file quotes nothing";
                return Err(self.refuse_cell(line, place, problem));
            }
            if spans_lines {
                self.lines.pass(raw);
            }
        }
        self.window.consume(length);
        Ok(line)
    }

    /// The first cell may also hold the byte-order mark of a file that was joined on.
    fn repeats_header(&self) -> bool {
        self.splitter.cells().zip(&self.header).all(|(cell, name)| {
            cell.strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell) == name.as_bytes()
        })
    }

    /// The row's cells, end to end, once each is known to be text.
    fn text(&self, line: u64) -> Result<&str> {
        // Two broken cells can join into one whole character.
        let cells_are_whole =
            |text: &&str| self.splitter.places().all(|place| text.is_char_boundary(place.end));
        self.window.text(self.splitter.bytes()).ok().filter(cells_are_whole).ok_or_else(|| {
            let mut cells = self.splitter.cells().enumerate();
            let broken =
                cells.find_map(|(place, cell)| Some((place, self.window.text(cell).err()?)));
            let (place, (_, problem)) = broken.unwrap_or_default();
            self.refuse_cell(line, place, &problem)
        })
    }

    fn refuse_cell(&self, line: u64, place: usize, problem: &str) -> Error {
        match self.header.get(place).filter(|name| !name.is_empty()) {
            Some(name) => refuse_cell(line, quoted(name), problem),
            None => refuse_cell(line, place + 1, problem),
        }
    }

    /// Refuses the ragged row on `line`, and reads on to name the others like it.
    fn refuse_ragged(&mut self, line: u64) -> Error {
        let (found, expected) = (counted(self.splitter.count() as u64, "cell"), self.header.len());
        let first = String::from_utf8_lossy(self.splitter.cells().next().unwrap_or_default());
        let mut problem = format!(
            "the row is ragged: it begins {} and has {found}, where the header has {expected}",
            quoted(&first)
        );
        let (mut shown, mut total) = (Vec::new(), 1);
        while let Ok(Some(line)) = self.split_filled_row() {
            if self.splitter.count() != expected {
                total += 1;
                shown.extend((total <= RAGGED_SHOWN).then(|| format!("line {line}")));
            }
        }
        if total > 1 {
            problem += &format!(" (also {}; {total} rows in all)", shown.join(", "));
        }
        refuse(
            line,
            problem + "; look for a cut-off row, a footer, or a separator that needs quotes",
        )
    }
}

impl Rows for Delimited<'_> {
    fn columns(&self) -> &Names {
        &self.columns
    }

    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(line) = self.split_filled_row()? else { return Ok(false) };
        if self.splitter.count() != self.header.len() {
            return Err(self.refuse_ragged(line));
        }
        self.padded.get_or_insert_with(|| {
            let mut later_cells = self.splitter.cells().skip(1);
            self.header.len() > 1 && later_cells.all(|cell| cell.starts_with(b" "))
        });
        if self.header_again.is_none() && self.repeats_header() {
            self.header_again = Some(line);
        }
        let text = self.text(line)?;
        let in_batch = |offset: usize| (batch.text.len() + offset) as u32;
        for (index, (place, name)) in self.splitter.places().zip(&self.header).enumerate() {
            if !name.is_empty() {
                let cell = in_batch(place.start)..in_batch(place.end);
                batch.cells.push((!cell.is_empty()).then_some(cell));
            } else if !text[place].trim().is_empty() {
                let problem = "a value stands in a column without a name; name it in the header";
                return Err(self.refuse_cell(line, index, problem));
            }
        }
        batch.text.push_str(text);
        batch.lines.push(line);
        Ok(true)
    }

    fn suggests_decimal_comma(&self) -> bool {
        self.delimiter != b','
    }

    fn warnings(&self) -> Vec<Warning> {
        let padded = (self.padded == Some(true)).then_some(Warning::PaddedValues);
        padded
            .into_iter()
            .chain(self.header_again.map(|line| Warning::RepeatedHeader { line }))
            .collect()
    }
}
