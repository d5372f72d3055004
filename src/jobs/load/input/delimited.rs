//! CSV, TSV and their kin. A row that is not clearly one row of the header's width is refused.

use super::grid::Grid;
use super::header::{self, HeaderRow};
use super::splitter::{Padding, Quoting, Span, Split, Splitter};
use super::window::{Text, TextWindow};
use super::{Framing, Heading, Kind, ROW_BYTES, RowInput, Sink, row_too_long};
use crate::jobs::load::Extract;
use crate::jobs::load::report::Warning;
use crate::jobs::load::wording::Unit::Line;
use crate::jobs::load::wording::{counted, quoted, within};
use crate::remedy::Remedy;
use crate::{Error, Result, limits};

pub struct Delimited<'e, 'a> {
    text: Text<'e, 'a>,
    dialect: &'e Framing,
    header_row: HeaderRow,
    grid: Grid,
    header: Heading,
}

impl<'e, 'a> Delimited<'e, 'a> {
    pub fn open(extract: &'e mut Extract<'a>, dialect: &'e Framing) -> Result<Self> {
        let mut text = Text::new(extract, dialect.encoding.as_ref())?;
        let mut window = text.window()?;
        let header_row = header::find(&mut window, dialect)?;
        let mut lines = LineCounter::default();
        lines.pass(&window.rest()[..header_row.start]);
        let raw = &window.rest()[header_row.start..header_row.end];
        window.text(raw).map_err(|(_, error)| Line.blame(lines.current())(error))?;
        drop(window);
        let grid = Grid::new(&header_row.cells, Line, lines.current())?;
        let mut header = Heading::new(grid.names(), Line);
        header.delimiter = Some(header_row.delimiter);
        header.check_key(&dialect.key)?;
        Ok(Self { text, dialect, header_row, grid, header })
    }
}

impl RowInput for Delimited<'_, '_> {
    fn header(&self) -> &Heading {
        &self.header
    }

    fn read(&mut self, sink: &mut Sink) -> Result<()> {
        let HeaderRow { ref cells, end, delimiter, is_spaced, .. } = self.header_row;
        let padding = match (self.dialect.trim, is_spaced) {
            (true, _) => Padding::Blanks,
            (false, true) => Padding::OneSpace,
            (false, false) => Padding::Nothing,
        };
        let mut reader = Reader {
            window: self.text.window()?,
            lines: LineCounter::default(),
            splitter: Splitter { delimiter, quoting: self.dialect.quotings[0], padding },
            quotings: &self.dialect.quotings,
            spans: Vec::new(),
            names: cells,
            grid: self.grid.clone(),
            width: None,
        };
        reader.lines.pass(reader.window.peek(end)?);
        reader.window.consume(end.min(reader.window.rest().len()));
        while reader.skip_line_ends()? {
            reader.read_row(sink)?;
        }
        Ok(())
    }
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

    fn current(&self) -> u64 {
        self.ended + 1
    }
}

struct Reader<'a> {
    window: TextWindow<'a>,
    lines: LineCounter,
    splitter: Splitter,
    quotings: &'a [Quoting],
    /// The cells of the row at the start of the window.
    spans: Vec<Span>,
    names: &'a [String],
    grid: Grid,
    /// How many cells the first row had. Separators at the end may make it differ from the header,
    /// but only if all rows agree, or else a stray separator could shift values unnoticed.
    width: Option<usize>,
}

impl Reader<'_> {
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

    /// Leaves the row's line end in the window.
    fn read_row(&mut self, sink: &mut Sink) -> Result<()> {
        let line = self.lines.current();
        if self.quotings.len() > 1 {
            self.choose_quoting(line)?;
        }
        let length = match self.split(self.splitter.quoting)? {
            Split::Row(length) => length,
            failure => return Err(self.refuse_split(line, failure)?),
        };
        let raw = &self.window.rest()[..length];
        if self.spans.iter().any(|span| !raw[span.place.clone()].trim_ascii().is_empty()) {
            if self.has_the_width() {
                self.add_row(line, length, sink)?;
            } else {
                let (problem, remedies) = (self.describe_ragged(), self.other_quotings(length)?);
                let refuse =
                    || remedies.into_iter().fold(Line.refuse(line, problem), Error::with_remedy);
                sink.malformed_row(line, refuse);
            }
        }
        let raw = &self.window.rest()[..length];
        if memchr::memchr2(b'\r', b'\n', raw).is_some() {
            self.lines.pass(raw);
        }
        self.window.consume(length);
        Ok(())
    }

    /// A row that is `Unfinished` here has passed the limit.
    fn split(&mut self, quoting: Quoting) -> Result<Split> {
        let (splitter, mut is_all) = (Splitter { quoting, ..self.splitter }, false);
        loop {
            match splitter.split(self.window.rest(), is_all, &mut self.spans) {
                Split::Unfinished if self.window.rest().len() <= ROW_BYTES => {
                    is_all = !self.window.grow()?;
                }
                split => return Ok(split),
            }
        }
    }

    fn has_the_width(&self) -> bool {
        let Some(width) = self.width else {
            let is_blank =
                |span: &Span| self.window.rest()[span.place.clone()].trim_ascii().is_empty();
            let mut extra = self.spans.iter().skip(self.grid.width());
            return self.spans.len() >= self.grid.named_width() && extra.all(is_blank);
        };
        self.spans.len() == width
    }

    fn add_row(&mut self, line: u64, length: usize, sink: &mut Sink) -> Result<()> {
        let row = self.window.text(&self.window.rest()[..length]).map_err(|(at, error)| {
            let place = self.spans.iter().take_while(|span| span.place.end <= at).count();
            within(self.cell_name(line, place), error)
        })?;
        if self.width.replace(self.spans.len()).is_none() {
            let is_padded = |span: &Span| row[span.place.clone()].starts_with(' ');
            if self.spans.len() > 1 && self.spans[1..].iter().all(is_padded) {
                let warning = Warning::new("a space follows each separator, and text keeps it");
                sink.warn([warning.with_remedy(Remedy::set("trim").when("to drop such spaces"))]);
            }
        }
        let kind = |span: &Span| if span.place.is_empty() { Kind::Null } else { Kind::Untyped };
        let first = &row[self.spans[0].place.clone()];
        if self.grid.is_plain(self.spans.len(), first)
            && !self.spans.iter().any(|it| it.has_escapes)
        {
            sink.cells(row, self.spans.iter().map(|span| (span.place.clone(), kind(span))));
            return sink.end_row(line);
        }
        let cells = self.spans.iter().map(|span| (self.splitter.cell(row, span), kind(span)));
        self.grid.add_row(line, cells, sink)
    }

    /// The cells of the next row, if they make a row of the right width with this `quoting`.
    fn cells_with(&mut self, quoting: Quoting) -> Result<Option<Vec<String>>> {
        let Split::Row(length) = self.split(quoting)? else { return Ok(None) };
        let row =
            str::from_utf8(&self.window.rest()[..length]).ok().filter(|_| self.has_the_width());
        let splitter = Splitter { quoting, ..self.splitter };
        Ok(row.map(|row| self.spans.iter().map(|span| splitter.cell(row, span).into()).collect()))
    }

    /// Picks, among the ways in which the table's extracts have been quoted, the one for this row.
    fn choose_quoting(&mut self, line: u64) -> Result<()> {
        let mut readings: Vec<(Quoting, Vec<String>)> = Vec::new();
        for &quoting in self.quotings {
            readings.extend(self.cells_with(quoting)?.map(|cells| (quoting, cells)));
        }
        self.splitter.quoting = readings.first().map_or(self.quotings[0], |(quoting, _)| *quoting);
        if readings.iter().all(|(_, cells)| *cells == readings[0].1) {
            return Ok(());
        }
        let problem = "the row has two readings, as the table's extracts have been quoted in \
            different ways";
        let remedies = readings.iter().map(|(quoting, _)| remedy_for(*quoting));
        Err(remedies.fold(Line.refuse(line, problem), Error::with_remedy))
    }

    /// The other ways of quoting that would make a row of the next `length` bytes or more.
    fn other_quotings(&mut self, length: usize) -> Result<Vec<Remedy>> {
        let mut remedies = Vec::new();
        if !self.window.rest()[..length].iter().any(|byte| b"\"\\".contains(byte)) {
            return Ok(remedies);
        }
        for quoting in [Quoting::Standard, Quoting::Escaped(b'\\'), Quoting::Never] {
            let is_needless = matches!(quoting, Quoting::Escaped(_)) && !remedies.is_empty();
            if !is_needless && self.cells_with(quoting)?.is_some() {
                remedies.push(remedy_for(quoting));
            }
        }
        Ok(remedies)
    }

    fn refuse_split(&mut self, line: u64, failure: Split) -> Result<Error> {
        Ok(match failure {
            Split::Misquoted => {
                let problem = "the cell opens a quote and does not end with the closing one";
                let error = within(self.cell_name(line, self.spans.len()), Error::invalid(problem));
                let remedies = self.other_quotings(self.window.rest().len())?;
                remedies.into_iter().fold(error, Error::with_remedy)
            }
            Split::TooWide => {
                Line.refuse(line, format!("the row passes the limit of {} cells", limits::COLUMNS))
            }
            _ => row_too_long(Line, line),
        })
    }

    fn describe_ragged(&self) -> String {
        let first = String::from_utf8_lossy(&self.window.rest()[self.spans[0].place.clone()]);
        let expected = match self.width.filter(|&width| width != self.grid.width()) {
            Some(width) => {
                format!("the first row has {width} and the header {}", self.grid.width())
            }
            None => format!("the header has {}", self.grid.width()),
        };
        let (first, found) = (quoted(&first), counted(self.spans.len() as u64, "cell"));
        format!("the row is ragged: it begins {first} and has {found}, where {expected}")
    }

    fn cell_name(&self, line: u64, place: usize) -> String {
        match self.names.get(place).map(|name| name.trim()).filter(|name| !name.is_empty()) {
            Some(name) => Line.cell(line, name),
            None => format!("line {line}, column {}", place + 1),
        }
    }
}

fn remedy_for(quoting: Quoting) -> Remedy {
    match quoting {
        Quoting::Standard => Remedy::set("quotes").when("if cells may stand in quotes"),
        Quoting::Escaped(escape) => Remedy::set_to("escape", char::from(escape))
            .when("if that stands before a quote within a cell"),
        Quoting::Never => Remedy::set("no_quotes").when("if the file quotes nothing"),
    }
}
