//! The columns that a diff shows of a table, and what became of them between its two points.

use std::ops::Range;

use crate::jobs::export::{Heading, records};
use crate::{Column, ColumnType, Result, Row, SegmentSource, Shape, Table, Value};

/// A table's columns and, for byte records, what its named fields leave out: each part of the key
/// that no field names, and the whole `record` where it differs outside them.
#[derive(Debug)]
pub(super) struct Columns {
    pub headings: Vec<Heading>,
    /// The places of the primary key's columns.
    pub key: Vec<usize>,
    /// How many are the table's own. They come first.
    pub own: usize,
    unnamed_key: Vec<Range<usize>>,
    fields: Vec<Range<usize>>,
}

impl Columns {
    pub fn new(table: &Table<'_>) -> Result<Self> {
        let mut headings = records::headings(table.columns());
        let (own, mut key, mut unnamed_key) = (headings.len(), Vec::new(), Vec::new());
        let fields = table.columns().iter().filter_map(|column| column.field);
        let fields: Vec<_> = fields.map(|it| it.offset..it.offset + it.length).collect();
        for segment in table.definition().keys.iter().take(1).flat_map(|key| &key.segments) {
            key.push(match segment.source {
                SegmentSource::Column(ref name) => table.column_index(name)?,
                SegmentSource::Bytes { offset, length, .. } => {
                    let bytes = offset..offset + length;
                    fields.iter().position(|field| *field == bytes).unwrap_or_else(|| {
                        unnamed_key.push(bytes);
                        headings.push(Heading::beside(&headings, "key", ColumnType::Text));
                        headings.len() - 1
                    })
                }
            });
        }
        if table.shape() != Shape::Columns && !fields.is_empty() {
            headings.push(Heading::beside(&headings, "record", ColumnType::Text));
        }
        Ok(Self { headings, key, own, unnamed_key, fields })
    }

    pub fn name(&self, place: usize) -> &str {
        &self.headings[place].name
    }

    /// The places of the table's own columns outside the key.
    pub fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.own).filter(|place| !self.key.contains(place))
    }

    /// Adds the values that follow a row's own. `other` is its record at the other point.
    pub fn complete<'a>(
        &self,
        values: &mut Vec<Value<'a>>,
        row: &Row<'a>,
        other: Option<&Row<'_>>,
    ) {
        let record = row.bytes();
        let key_part = |bytes: &Range<usize>| record.get(bytes.clone()).map(records::text_or_bytes);
        values.extend(self.unnamed_key.iter().map(|bytes| key_part(bytes).into()));
        if !self.fields.is_empty() {
            let differs = other.is_some_and(|other| self.differ_unseen(row, other));
            values.push(differs.then(|| records::text_or_bytes(record)).into());
        }
    }

    /// Whether two byte records differ in a way that the values of their fields do not show.
    fn differ_unseen(&self, one: &Row<'_>, other: &Row<'_>) -> bool {
        let (a, b) = (one.bytes(), other.bytes());
        let mut differing =
            (0..a.len().max(b.len())).filter(|&at| a.get(at) != b.get(at)).peekable();
        differing.peek().is_some()
            && (differing.any(|at| !self.fields.iter().any(|field| field.contains(&at)))
                || one.values().ok() == other.values().ok())
    }
}

/// Says what differs between two lists of columns, where `is_same` pairs an old one with a new.
pub(super) fn changes(
    before: &[Column],
    after: &[Column],
    is_same: impl Fn(&Column, &Column) -> bool,
) -> Vec<String> {
    let mut changes = Vec::new();
    for new in after {
        let Some(old) = before.iter().find(|old| is_same(old, new)) else {
            changes.push(format!("column {} added", new.name));
            continue;
        };
        if old.name != new.name {
            changes.push(format!("column {} renamed to {}", old.name, new.name));
        }
        if old.kind != new.kind {
            let how = if old.kind.widens_to(new.kind) { "widened" } else { "converted" };
            changes.push(format!("column {} {how} from {} to {}", new.name, old.kind, new.kind));
        }
    }
    let dropped = before.iter().filter(|old| !after.iter().any(|new| is_same(old, new)));
    changes.extend(dropped.map(|old| format!("column {} dropped", old.name)));
    changes
}
