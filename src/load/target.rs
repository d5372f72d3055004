//! The table that a load fills, and what counts as a change in it.

use crate::format::KeyBytes;
use crate::schema::{KeySpec, Layout, Schema};
use crate::{DuplicateOrder, Result, Row, Shape, Table};

/// The table's definition once it fits the extract. A *record* here is in its present layout, and a
/// *row* is what the table held before, in any layout.
pub(super) struct Target {
    schema: Schema,
    /// For each column, whether a difference in it alone is no change.
    ignored: Vec<bool>,
    /// The layouts from this number on differ only in columns added at the end, so
    /// that equal bytes are equal values.
    compatible_from: u32,
}

impl Target {
    pub fn new(table: Table, ignored: Vec<bool>) -> Self {
        let schema = Schema::clone(table.schema);
        let present = schema.layout();
        let mut highest_id = 0;
        let mut compatible_from = present.number;
        for revision in schema.layouts.revisions() {
            let only_adds = revision.dropped.is_empty()
                && revision.changed.iter().all(|column| column.id > highest_id);
            if !only_adds || highest_id == 0 {
                compatible_from = revision.number;
            }
            highest_id = revision.changed.iter().map(|column| column.id).fold(highest_id, u32::max);
        }
        Self { schema, ignored, compatible_from }
    }

    pub fn layout(&self) -> &Layout {
        self.schema.layout()
    }

    pub fn primary(&self) -> &KeySpec {
        &self.schema.keys[0]
    }

    /// Whether an alternate key shows the order in which records were written.
    pub fn keeps_store_order(&self) -> bool {
        use DuplicateOrder::{Fifo, Lifo};
        self.schema.keys[1..].iter().any(|key| matches!(key.duplicates, Some(Fifo | Lifo)))
    }

    pub fn key_of_record(&self, record: &[u8]) -> Result<KeyBytes> {
        self.schema.primary_key(self.layout(), record)
    }

    pub fn key_of_row(&self, row: &Row) -> Result<KeyBytes> {
        self.schema.primary_key(self.schema.layout_of(&row.version)?, row.bytes())
    }

    /// The record's primary key, for a message.
    pub fn describe(&self, record: &[u8]) -> String {
        self.primary().describe(self.layout(), record)
    }

    /// The usual case, which needs no decoding. If false, the two may be equal all the same.
    #[inline]
    pub fn is_identical(&self, row: &Row, record: &[u8]) -> bool {
        row.bytes() == record && row.version.layout >= self.compatible_from
    }

    /// Whether the two differ in value, outside the ignored columns.
    pub fn differs(&self, row: &Row, record: &[u8]) -> Result<bool> {
        let layout = self.layout();
        if self.schema.shape != Shape::Columns {
            let ignored = layout.columns.iter().zip(&self.ignored).filter(|(_, ignored)| **ignored);
            let ignored = ignored.filter_map(|(column, _)| column.field);
            let counts = |at: usize| {
                !ignored
                    .clone()
                    .any(|field| (field.offset..field.offset + field.length).contains(&at))
            };
            let mut pairs = row.bytes().iter().zip(record).enumerate();
            return Ok(row.bytes().len() != record.len()
                || pairs.any(|(at, (old, new))| old != new && counts(at)));
        }
        let old = self.schema.layout_of(&row.version)?.values(row.bytes(), layout);
        for ((old, new), ignored) in old.zip(layout.values(record, layout)).zip(&self.ignored) {
            if old? != new? && !ignored {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the two differ in a key that a write may not change.
    pub fn differs_in_fixed_key(&self, row: &Row, record: &[u8]) -> Result<bool> {
        for key in self.schema.keys[1..].iter().filter(|key| !key.modifiable) {
            let (mut old, mut new) = (KeyBytes::new(), KeyBytes::new());
            key.encode(self.schema.layout_of(&row.version)?, row.bytes(), &mut old)?;
            key.encode(self.layout(), record, &mut new)?;
            if old != new {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
