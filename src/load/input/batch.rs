//! Rows of cells, gathered so that one thread can find them while another converts them.

use crate::ColumnType;

/// What a format knows about a cell, beyond its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The row does not mention the column.
    Absent,
    Null,
    /// Text from a format without types, which may spell a value of any.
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
pub struct Batch {
    /// The cells' texts, end to end.
    pub(super) text: String,
    /// Where each cell ends in `text`, row after row.
    cells: Vec<CellEnd>,
    rows: Vec<RowEnd>,
}

#[derive(Clone, Copy)]
struct CellEnd {
    text: usize,
    kind: Kind,
}

#[derive(Clone, Copy, Default)]
struct RowEnd {
    number: u64,
    cells: usize,
    text: usize,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// The line on which it begins, or its place among the rows.
    pub number: u64,
    text: &'a str,
    start: usize,
    cells: &'a [CellEnd],
}

impl<'a> Row<'a> {
    #[inline]
    pub fn cell(&self, place: usize) -> Cell<'a> {
        let start = place.checked_sub(1).map_or(self.start, |before| self.cells[before].text);
        let CellEnd { text: end, kind } = self.cells[place];
        Cell { text: &self.text[start..end], kind }
    }

    pub fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        (0..self.cells.len()).map(move |place| self.cell(place))
    }
}

impl Batch {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let mut before = RowEnd::default();
        self.rows.iter().map(move |&end| {
            let RowEnd { cells, text: start, .. } = std::mem::replace(&mut before, end);
            Row {
                number: end.number,
                text: &self.text,
                start,
                cells: &self.cells[cells..end.cells],
            }
        })
    }

    /// Keeps the first `rows`, and nothing of a row that has not been ended.
    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
        let end = self.rows.last().copied().unwrap_or_default();
        self.cells.truncate(end.cells);
        self.text.truncate(end.text);
    }

    /// Makes a cell of what was added to `text` since the last one.
    #[inline]
    pub(super) fn end_cell(&mut self, kind: Kind) {
        self.cells.push(CellEnd { text: self.text.len(), kind });
    }

    pub(super) fn end_row(&mut self, number: u64) {
        self.rows.push(RowEnd { number, cells: self.cells.len(), text: self.text.len() });
    }

    /// The text of the row that has not been ended.
    pub(super) fn open_bytes(&self) -> usize {
        self.text.len() - self.rows.last().map_or(0, |end| end.text)
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.text.len() + size_of_val(self.cells.as_slice())
    }

    /// Moves all but the first `rows` to the end of `other`.
    pub(super) fn move_rest(&mut self, rows: usize, other: &mut Self) {
        for row in self.rows().skip(rows) {
            for cell in row.cells() {
                other.text.push_str(cell.text);
                other.end_cell(cell.kind);
            }
            other.end_row(row.number);
        }
        self.truncate(rows);
    }
}
