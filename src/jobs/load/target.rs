//! The table that a load fills, and what counts as a change in it.

use super::names::{self, Names};
use super::sort::Entry;
use super::wording::Unit;
use crate::engine::raw::Codec;
use crate::{Column, DuplicateOrder, Result, Row, Shape, Table};

/// The table's definition, once it fits the extract.
pub(super) struct FittedTable {
    pub codec: Codec,
    pub columns: Vec<Column>,
    pub holds_columns: bool,
    /// The places of the primary key's columns. A key of byte ranges has none.
    pub key_places: Vec<usize>,
    /// The order of records that share a primary key, if they may.
    pub duplicates: Option<DuplicateOrder>,
    /// Whether an alternate key shows the order in which records were written.
    pub keeps_store_order: bool,
    /// For each column, whether a difference in it alone is no change.
    pub ignored: Vec<bool>,
    pub unit: Unit,
}

impl FittedTable {
    pub fn new(table: Table, ignored: &Names, unit: Unit) -> Result<Self> {
        use DuplicateOrder::{Fifo, Lifo};
        let (keys, columns) = (table.definition().keys, table.columns().to_vec());
        Ok(Self {
            codec: Codec::new(table),
            holds_columns: table.shape() == Shape::Columns,
            key_places: names::of_key(&keys[0])
                .map(|name| table.column_index(name))
                .collect::<Result<_>>()?,
            duplicates: keys[0].duplicates,
            keeps_store_order: keys[1..]
                .iter()
                .any(|key| matches!(key.duplicates, Some(Fifo | Lifo))),
            ignored: columns.iter().map(|column| ignored.contains(&column.name)).collect(),
            columns,
            unit,
        })
    }

    /// Whether the two differ in value, outside the ignored columns and the entry's gaps.
    pub fn differs(&self, row: &Row, entry: &Entry) -> Result<bool> {
        let record = entry.record();
        if self.holds_columns {
            let counts = |place: usize| !self.ignored[place] && !Gaps::has(entry.gaps(), place);
            return self.codec.differs(row, record, counts);
        }
        let ignored = self.columns.iter().zip(&self.ignored).filter(|(_, ignored)| **ignored);
        let ignored = ignored.filter_map(|(column, _)| column.field);
        let counts = |at: usize| {
            !ignored.clone().any(|field| (field.offset..field.offset + field.length).contains(&at))
        };
        let mut pairs = row.bytes().iter().zip(record).enumerate();
        Ok(row.bytes().len() != record.len()
            || pairs.any(|(at, (old, new))| old != new && counts(at)))
    }
}

/// The columns that a row leaves as they are, a bit for each.
#[derive(Clone, Default)]
pub(super) struct Gaps(pub Vec<u8>);

impl Gaps {
    pub fn add(&mut self, place: usize) {
        self.0.resize(self.0.len().max(place / 8 + 1), 0);
        self.0[place / 8] |= 1 << (place % 8);
    }

    pub fn has(bits: &[u8], place: usize) -> bool {
        bits.get(place / 8).is_some_and(|byte| byte & 1 << (place % 8) != 0)
    }
}
