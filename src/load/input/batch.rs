//! Rows of text cells, gathered so that one thread can split them while another converts them.

use std::ops::Range;

use crate::Result;
use crate::load::Warning;
use crate::load::names::Names;

/// Small enough to stay in the processor's cache between the two threads.
const FULL_BYTES: usize = 256 << 10;

/// A reader of named columns.
pub(in crate::load) trait Rows {
    /// The columns, in the order of each row's cells. None at all if the extract is empty.
    fn columns(&self) -> &Names;

    /// Adds the next row to `batch`. False after the last.
    fn read(&mut self, batch: &mut Batch) -> Result<bool>;

    /// Whether the rows are laid out as where people write a decimal comma.
    fn suggests_decimal_comma(&self) -> bool {
        false
    }

    /// What was unusual about the rows read.
    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }
}

#[derive(Default)]
pub struct Batch {
    pub(super) text: String,
    /// Places in `text`, row after row; `None` is NULL.
    pub(super) cells: Vec<Option<Range<u32>>>,
    /// The line on which each row begins.
    pub(super) lines: Vec<u64>,
}

impl Batch {
    /// Replaces the contents with the next rows. False if no more will follow them.
    pub fn refill(&mut self, rows: &mut dyn Rows) -> Result<bool> {
        self.text.clear();
        self.cells.clear();
        self.lines.clear();
        while self.text.len() + size_of_val(self.cells.as_slice()) < FULL_BYTES {
            if !rows.read(self)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Each row's line and cells, where a row has `width` of them.
    pub fn rows(
        &self,
        width: usize,
    ) -> impl Iterator<Item = (u64, impl Iterator<Item = Option<&str>>)> {
        let text = |cell: &Option<Range<u32>>| {
            cell.as_ref().map(|place| &self.text[place.start as usize..place.end as usize])
        };
        let rows = self.cells.chunks(width.max(1)).map(move |row| row.iter().map(text));
        self.lines.iter().copied().zip(rows)
    }
}
