//! An index in memory, for a join that no key serves.
//!
//! SQLite builds no index on a virtual table, so such a join would read one table once for each
//! row of the other.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Deref, Range};

use rusqlite::types::ValueRef;

use crate::jobs::sql::values::Collation;

/// Rows sorted by their fingerprints. Those that share one keep their order.
pub(super) struct RowIndex<T>(Vec<(i64, T)>);

impl<T> RowIndex<T> {
    pub fn new(mut rows: Vec<(i64, T)>) -> Self {
        rows.sort_by_key(|&(fingerprint, _)| fingerprint);
        Self(rows)
    }

    pub fn range(&self, wanted: i64) -> Range<usize> {
        self.partition_point(|it| it.0 < wanted)..self.partition_point(|it| it.0 <= wanted)
    }

    pub fn find(&self, wanted: i64) -> &[(i64, T)] {
        &self[self.range(wanted)]
    }
}

impl<T> Deref for RowIndex<T> {
    type Target = [(i64, T)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A hash of several values. Any two that SQLite finds equal hash alike.
#[derive(Default)]
pub struct Fingerprint(DefaultHasher);

impl Fingerprint {
    pub fn add(&mut self, value: ValueRef<'_>, collation: Collation) {
        let hasher = &mut self.0;
        match (value, collation) {
            (ValueRef::Null, _) => hasher.write_u8(0),
            (ValueRef::Integer(whole), _) => whole.hash(hasher),
            (ValueRef::Real(float), _) if float == float as i64 as f64 => {
                (float as i64).hash(hasher)
            }
            (ValueRef::Real(float), _) => float.to_bits().hash(hasher),
            (ValueRef::Text(text), Collation::NoCase) => text.to_ascii_lowercase().hash(hasher),
            (ValueRef::Text(text), Collation::Rtrim) => text.trim_ascii_end().hash(hasher),
            (ValueRef::Text(bytes) | ValueRef::Blob(bytes), _) => bytes.hash(hasher),
        }
    }

    pub fn finish(self) -> i64 {
        self.0.finish() as i64
    }
}
