//! Passes over an extract's rows, without its footer.

use super::input::{Footer, Heading, Leftover, RowBatch, RowInput, feed};
use super::report::Warning;
use super::spelling::Spelling;
use super::totals;
use crate::{Error, Result};

pub(super) struct ExtractRows<'a> {
    input: Box<dyn RowInput + 'a>,
    /// The places of the key's columns among the cells.
    key_cells: Vec<usize>,
    footer: Footer,
    /// The number of the row of totals, once one has been found.
    pub totals_row: Option<u64>,
    /// What the last pass found unusual.
    pub warnings: Vec<Warning>,
}

impl<'a> ExtractRows<'a> {
    pub fn new(input: Box<dyn RowInput + 'a>, key: &[String], skip_footer: Option<usize>) -> Self {
        let key_cells = key.iter().filter_map(|name| input.header().names.place(name)).collect();
        let footer = skip_footer.map_or(Footer::Unknown, Footer::Rows);
        Self { input, key_cells, footer, totals_row: None, warnings: Vec::new() }
    }

    pub fn header(&self) -> &Heading {
        self.input.header()
    }

    /// Gives `take` every row, in batches. The first pass to reach the end settles the footer.
    pub fn each<E: From<Error> + Send>(
        &mut self,
        spelling: &Spelling,
        mut take: impl FnMut(&RowBatch) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let Leftover { mut tail, warnings } = feed(&mut *self.input, self.footer, &mut take)?;
        self.warnings = warnings;
        if let Footer::Rows(_) = self.footer {
            return Ok(());
        }
        self.totals_row = totals::find(&mut *self.input, &tail, &self.key_cells, spelling)?;
        let footer_rows = usize::from(self.totals_row.is_some());
        self.footer = Footer::Rows(footer_rows);
        tail.truncate(tail.len() - footer_rows);
        take(&tail)
    }
}
