//! Aligned columns for people. The first rows set the widths and the rest stream; a cell that is
//! wider than its column pushes its row aside, and is never cut.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::RowFormat;
use crate::jobs::export::{Heading, Output, Report, printable};
use crate::{ColumnType, Result, Value};

/// How much is held back to measure the columns.
const SAMPLE_ROWS: usize = 1_000;
const SAMPLE_BYTES: usize = 1 << 20;
/// One long note should not push every other row off the screen.
const WIDEST_COLUMN: usize = 60;

pub(super) struct TextTable {
    columns: Vec<ColumnShape>,
    /// The header and the first rows, until they are printed.
    sample: Option<Vec<Vec<String>>>,
    sample_bytes: usize,
}

struct ColumnShape {
    width: usize,
    kind: Option<ColumnType>,
}

impl TextTable {
    pub(super) fn new(headings: &[Heading]) -> Self {
        let header = headings.iter().map(|heading| printable(&heading.name).into()).collect();
        let columns = headings.iter().map(|heading| ColumnShape { width: 1, kind: heading.kind });
        Self { columns: columns.collect(), sample: Some(vec![header]), sample_bytes: 0 }
    }

    fn print_sample(&mut self, output: &mut Output<'_>) -> Result<()> {
        let Some(sample) = self.sample.take() else { return Ok(()) };
        for (column, cell) in sample.iter().flat_map(|row| row.iter().enumerate()) {
            let width = &mut self.columns[column].width;
            *width = cell.width().min(WIDEST_COLUMN).max(*width);
        }
        let bold = output.style(Style::new().bold());
        output.safe_line(&format!("{bold}{}{bold:#}", self.line(&sample[0])))?;
        let rules: Vec<_> = self.columns.iter().map(|column| "-".repeat(column.width)).collect();
        output.safe_line(&self.line(&rules))?;
        sample[1..].iter().try_for_each(|row| output.safe_line(&self.line(row)))
    }

    fn line(&self, cells: &[String]) -> String {
        use ColumnType::{Decimal, Float, Integer};
        let mut line = String::new();
        for (cell, column) in cells.iter().zip(&self.columns) {
            let padding = " ".repeat(column.width.saturating_sub(cell.width()));
            match column.kind {
                Some(Integer | Decimal | Float) => line.extend([&padding, cell, "  "]),
                _ => line.extend([cell, &padding, "  "]),
            }
        }
        line.truncate(line.trim_end_matches(' ').len());
        line
    }
}

impl RowFormat for TextTable {
    fn write(&mut self, output: &mut Output<'_>, values: &[Value<'_>]) -> Result<()> {
        let cells: Vec<String> =
            values.iter().map(|value| printable(&value.to_string()).into()).collect();
        let Some(sample) = &mut self.sample else { return output.safe_line(&self.line(&cells)) };
        for (column, value) in self.columns.iter_mut().zip(values) {
            column.kind = column.kind.or(value.column_type());
        }
        self.sample_bytes += cells.iter().map(|cell| cell.len() + 1).sum::<usize>();
        sample.push(cells);
        if sample.len() > SAMPLE_ROWS || self.sample_bytes > SAMPLE_BYTES {
            self.print_sample(output)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, output: &mut Output<'_>, _: &mut Report) -> Result<()> {
        self.print_sample(output)
    }
}
