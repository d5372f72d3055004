//! An index in memory, for a join that no key serves.
//!
//! SQLite builds no index on a virtual table, so such a join would read one table once for each
//! row of the other. A lookup holds a hash and a handle for each row, and no contents.

use std::hash::{DefaultHasher, Hash, Hasher};

use rusqlite::types::ValueRef;

use crate::{Result, Row, Timestamp};

/// Sorted by hash. Rows of one hash keep their order.
pub(super) struct Lookup<'a>(Vec<(u64, Row<'a>)>);

impl<'a> Lookup<'a> {
    pub fn new(rows: impl Iterator<Item = Result<(u64, Row<'a>)>>) -> Result<Self> {
        let mut rows = rows.collect::<Result<Vec<_>>>()?;
        rows.sort_by_key(|&(hash, _)| hash);
        Ok(Self(rows))
    }

    pub fn find(&self, hash: u64) -> Vec<Row<'a>> {
        let rest = &self.0[self.0.partition_point(|&(other, _)| other < hash)..];
        rest.iter().take_while(|&&(other, _)| other == hash).map(|&(_, row)| row).collect()
    }
}

/// A hash of several values. Any two that SQLite could find equal, such as `4`, `4.0` and `'004'`,
/// hash alike.
#[derive(Default)]
pub(super) struct Fingerprint(DefaultHasher);

impl Fingerprint {
    pub fn add(&mut self, value: ValueRef<'_>) {
        let number = match value {
            ValueRef::Null => return self.0.write_u8(0),
            ValueRef::Integer(whole) => whole as f64,
            ValueRef::Real(float) => float,
            ValueRef::Blob(bytes) => return bytes.hash(&mut self.0),
            ValueRef::Text(bytes) => {
                let text = str::from_utf8(bytes).unwrap_or_default();
                let instant = || Timestamp::parse(text).map(|time| time.micros() as f64);
                match text.trim().parse().ok().or_else(instant) {
                    Some(number) => number,
                    None => return bytes.hash(&mut self.0),
                }
            }
        };
        // Adding zero turns -0.0 into 0.0.
        self.0.write_u64((number + 0.0).to_bits());
    }

    pub fn finish(self) -> u64 {
        self.0.finish()
    }
}
