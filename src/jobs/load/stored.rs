//! The table's side of a merge.

use super::target::FittedTable;
use crate::engine::raw::Scan;
use crate::{DuplicateOrder, Result, Row, Table};

/// The table's rows by primary key and, among duplicates, in the order in which they were stored.
pub(super) struct StoredRows<'a> {
    pub row: Option<Row<'a>>,
    rest: Option<(Table<'a>, Scan<'a>)>,
    target: &'a FittedTable,
    /// For a lifo key: what is left of a run of duplicates, and the row after it.
    duplicates: Vec<Row<'a>>,
    after_duplicates: Option<Row<'a>>,
}

impl<'a> StoredRows<'a> {
    pub fn starting_at(
        table: Option<Table<'a>>,
        key: Option<&[u8]>,
        target: &'a FittedTable,
    ) -> Result<Self> {
        let scan = table.map(|table| Scan::new(table, key, None)).transpose()?;
        let rest = table.zip(scan);
        let mut stored =
            Self { row: None, rest, target, duplicates: Vec::new(), after_duplicates: None };
        stored.advance().map(|()| stored)
    }

    pub fn skip_to(&mut self, key: &[u8]) -> Result<()> {
        let table = self.rest.as_ref().map(|(table, _)| *table);
        Self::starting_at(table, Some(key), self.target).map(|stored| *self = stored)
    }

    pub fn advance(&mut self) -> Result<()> {
        let Some((_, scan)) = &mut self.rest else { return Ok(()) };
        if self.target.duplicates != Some(DuplicateOrder::Lifo) {
            return scan.next().transpose().map(|row| self.row = row);
        }
        if self.duplicates.is_empty() {
            self.duplicates.extend(self.after_duplicates.take());
            while let Some(row) = scan.next().transpose()? {
                if let Some(first) = self.duplicates.first()
                    && self.target.codec.key_of_row(first)? != self.target.codec.key_of_row(&row)?
                {
                    self.after_duplicates = Some(row);
                    break;
                }
                self.duplicates.push(row);
            }
        }
        self.row = self.duplicates.pop();
        Ok(())
    }
}
