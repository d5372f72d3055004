//! All that a load uses of the engine beyond its public API.
//!
//! A load encodes each row once, sorts the bytes, and compares them with the stored ones without
//! decoding either. It also shares the engine's grammar of times.

use jiff::civil::DateTime;

use crate::btree::Direction;
use crate::format::KeyBytes;
use crate::local_time::Zone;
use crate::schema::Schema;
pub(super) use crate::schema::time_text::{Clock, Day, TimeText};
use crate::table::Body;
use crate::{Contents, Result, Row, Shape, Table, Timestamp, Value, limits};

/// A table's records as bytes. A *record* here is in the layout that the table had when this was
/// made, and a *row* is what the table held before, in any layout.
pub(super) struct Codec {
    schema: Schema,
    /// The layouts from this number on differ only in names and in columns added at the end, so
    /// that equal bytes are equal values.
    compatible_from: u32,
}

impl Codec {
    pub fn new(table: Table) -> Self {
        let schema = Schema::clone(table.schema);
        let mut kinds = std::collections::HashMap::new();
        let mut compatible_from = 0;
        for revision in schema.layouts.revisions() {
            let mut is_compatible = revision.dropped.is_empty();
            for column in &revision.changed {
                is_compatible &=
                    kinds.insert(column.id(), column.kind).is_none_or(|old| old == column.kind);
            }
            if !is_compatible {
                compatible_from = revision.number;
            }
        }
        Self { schema, compatible_from }
    }

    /// Replaces `record` by these values, one for each column.
    #[inline]
    pub fn encode(&self, values: &[Value], record: &mut Vec<u8>) -> Result<()> {
        self.schema.layout().encode(values, record)
    }

    /// The primary key, in bytes that sort as it does.
    #[inline]
    pub fn key_of_record(&self, record: &[u8]) -> Result<KeyBytes> {
        self.schema.primary_key(self.schema.layout(), record)
    }

    /// The same from the values of the key's columns, which have those columns' types.
    #[inline]
    pub fn key_of_values<'v>(
        &self,
        values: impl Iterator<Item = &'v Value<'v>>,
        key: &mut Vec<u8>,
    ) -> Result<()> {
        key.clear();
        self.schema.keys[0]
            .parts
            .iter()
            .zip(values)
            .for_each(|(part, value)| part.encode_value(value, key));
        limits::check("bytes in an encoded key", key.len(), limits::KEY_BYTES)
    }

    pub fn key_of_row(&self, row: &Row) -> Result<KeyBytes> {
        self.schema.primary_key(self.schema.layout_of(&row.version)?, row.bytes())
    }

    /// The record's primary key, for a message.
    pub fn describe(&self, record: &[u8]) -> String {
        self.schema.keys[0].describe(self.schema.layout(), record)
    }

    /// The usual case, which needs no decoding. If false, the two may be equal all the same.
    #[inline]
    pub fn is_identical(&self, row: &Row, record: &[u8]) -> bool {
        row.bytes() == record && row.version.layout >= self.compatible_from
    }

    pub fn values_of_record<'a>(&self, record: &'a [u8]) -> Result<Vec<Value<'a>>> {
        let layout = self.schema.layout();
        if self.schema.shape == Shape::Columns {
            return layout.values(record, layout).collect();
        }
        let fields = layout.columns.iter().filter_map(|column| column.field);
        Ok(fields.map(|field| field.read(record)).collect())
    }

    pub fn values_of_row<'a>(&self, row: &Row<'a>) -> Result<Vec<Value<'a>>> {
        self.schema.values(&row.version, self.schema.layout())
    }

    /// Whether two column records differ in a column whose place `counts`.
    pub fn differs(
        &self,
        row: &Row,
        record: &[u8],
        counts: impl Fn(usize) -> bool,
    ) -> Result<bool> {
        let layout = self.schema.layout();
        let old = self.schema.layout_of(&row.version)?.values(row.bytes(), layout);
        for (place, (old, new)) in old.zip(layout.values(record, layout)).enumerate() {
            if old? != new? && counts(place) {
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
            key.encode(self.schema.layout(), record, &mut new)?;
            if old != new {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// An encoded record, to store or write.
pub(super) fn contents(record: &[u8]) -> Contents<'_> {
    Contents::of(Body::Encoded(record))
}

/// A table's rows by primary key.
pub(super) struct Scan<'a>(crate::table::Scan<'a>);

impl<'a> Scan<'a> {
    /// From an encoded key, or from the first row.
    pub fn new(table: Table<'a>, from: Option<&[u8]>) -> Result<Self> {
        table.scan(0, from, None, Direction::Forward).map(Self)
    }

    #[inline]
    pub fn next_row(&mut self) -> Result<Option<Row<'a>>> {
        self.0.next_row()
    }
}

/// The one instant at which the clocks of `zone` showed `local`.
pub(super) fn resolve(zone: &Zone, local: DateTime) -> Result<Timestamp> {
    zone.resolve(local)
}
