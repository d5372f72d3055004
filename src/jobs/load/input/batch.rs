//! Rows of cells, gathered so that one thread can find them while another converts them.

use std::ops::Range;

use crate::ColumnType;

/// What a format knows about a cell, beyond its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The row does not mention the column.
    Absent,
    Null,
    /// Text that is not empty, from a format without types. It may spell a value of any.
    Untyped,
    /// A value as it prints. A timestamp without an offset is a local time.
    Typed(ColumnType),
}

#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    pub text: &'a str,
    pub kind: Kind,
}

impl Cell<'_> {
    /// The cell's own type, unless it is text, whose spelling is up to whoever wrote it.
    pub fn own_type(self) -> Option<ColumnType> {
        match self.kind {
            Kind::Typed(kind) if kind != ColumnType::Text => Some(kind),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct RowBatch {
    /// The rows' texts, end to end.
    pub(super) text: String,
    cells: Vec<CellSpan>,
    rows: Vec<RowEnd>,
}

/// Where a cell lies in the text of its row. A row that is too long for this is refused.
#[derive(Clone, Copy)]
struct CellSpan {
    start: u32,
    end: u32,
    kind: Kind,
}

#[derive(Clone, Copy, Default)]
struct RowEnd {
    number: u64,
    cells: usize,
    text: usize,
}

#[derive(Clone, Copy)]
pub struct TextRow<'a> {
    /// The line on which it begins, or its place among the rows.
    pub number: u64,
    text: &'a str,
    cells: &'a [CellSpan],
}

impl<'a> TextRow<'a> {
    #[inline]
    pub fn cell(&self, place: usize) -> Cell<'a> {
        let CellSpan { start, end, kind } = self.cells[place];
        Cell { text: &self.text[start as usize..end as usize], kind }
    }

    pub fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        (0..self.cells.len()).map(move |place| self.cell(place))
    }
}

impl RowBatch {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = TextRow<'_>> {
        self.rows_from(0)
    }

    fn rows_from(&self, first: usize) -> impl Iterator<Item = TextRow<'_>> {
        let mut before = self.rows[..first].last().copied().unwrap_or_default();
        self.rows[first..].iter().map(move |&end| {
            let start = std::mem::replace(&mut before, end);
            let (text, cells) =
                (&self.text[start.text..end.text], &self.cells[start.cells..end.cells]);
            TextRow { number: end.number, text, cells }
        })
    }

    /// Keeps the first `rows`, and nothing of a row that has not been ended.
    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
        let end = self.rows.last().copied().unwrap_or_default();
        self.cells.truncate(end.cells);
        self.text.truncate(end.text);
    }

    /// Adds cells, by their places in the text of the row that has not been ended.
    #[inline]
    pub(super) fn add_cells(&mut self, cells: impl IntoIterator<Item = (Range<usize>, Kind)>) {
        let place = |(at, kind): (Range<usize>, _)| CellSpan {
            start: at.start as u32,
            end: at.end as u32,
            kind,
        };
        self.cells.extend(cells.into_iter().map(place));
    }

    pub(super) fn end_row(&mut self, number: u64) {
        self.rows.push(RowEnd { number, cells: self.cells.len(), text: self.text.len() });
    }

    /// The length of the text of the row that has not been ended.
    pub(super) fn open_bytes(&self) -> usize {
        self.text.len() - self.rows.last().map_or(0, |end| end.text)
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.text.len() + size_of_val(self.cells.as_slice())
    }

    /// Moves all but the first `rows` to the end of `other`.
    pub(super) fn move_rest(&mut self, rows: usize, other: &mut Self) {
        for row in self.rows_from(rows) {
            other.text.push_str(row.text);
            other.cells.extend(row.cells);
            other.end_row(row.number);
        }
        self.truncate(rows);
    }
}
