//! The sequence and time keys that the engine fills in.
//!
//! The model knows which bytes must be new, and that they must be higher than any that the table
//! holds, but it takes their values from the engine.

use std::ops::Range;

use ctisam::{SegmentSource, SegmentType};

use super::failure::{Checked, same};
use super::schema::{Key, Shown};
use super::table::{Identity, Table, Tick};

/// Eight spaces, which stand for no value.
const BLANK: i64 = i64::from_le_bytes([b' '; 8]);

impl Key {
    pub fn filled_segments(&self) -> impl Iterator<Item = (Range<usize>, SegmentType)> {
        use SegmentType::{CreationTime, ModificationTime, Sequence};
        self.definition.segments.iter().filter_map(|segment| match segment.source {
            SegmentSource::Bytes {
                offset,
                kind: kind @ (Sequence | CreationTime | ModificationTime),
                ..
            } => Some((offset..offset + 8, kind)),
            _ => None,
        })
    }

    /// Whether every write changes its value.
    pub fn is_refreshed(&self) -> bool {
        self.filled_segments().any(|(_, kind)| kind == SegmentType::ModificationTime)
    }
}

impl Table {
    /// A record as it will be stored, or written over the record `over`, and where its new values
    /// lie. Those hold a stand-in that no other record has.
    pub fn fill(
        &self,
        given: &Shown,
        over: Option<&Identity>,
        tick: Tick,
    ) -> (Shown, Vec<Range<usize>>) {
        if self.style.has_columns() {
            return (given.clone(), Vec::new());
        }
        let old = over.map(|identity| self.show(&self.now.records[identity].contents));
        let old = old.as_ref().map_or(&[][..], bytes_of);
        let mut record = bytes_of(given).to_vec();
        let segments = self.keys.iter().flat_map(Key::filled_segments);
        let reached: Vec<_> = segments.filter(|(place, _)| place.end <= record.len()).collect();
        for (place, _) in reached.iter().filter(|(place, _)| place.end <= old.len()) {
            record[place.clone()].copy_from_slice(&old[place.clone()]);
        }
        let changes = record != old;
        let mut fresh = Vec::new();
        for (place, kind) in reached {
            if place.end > old.len() || (changes && kind == SegmentType::ModificationTime) {
                record[place.clone()].copy_from_slice(&(i64::MAX - tick as i64).to_le_bytes());
                fresh.push(place);
            }
        }
        (vec![record.into()], fresh)
    }

    /// The expected record, with its stand-ins replaced by the values in the `stored` one.
    pub fn learn_filled(
        &self,
        expected: &Shown,
        fresh: &[Range<usize>],
        stored: &[u8],
    ) -> Checked<Shown> {
        let mut record = bytes_of(expected).to_vec();
        same("a filled record's size", stored.len(), record.len())?;
        for place in fresh {
            let number =
                |bytes: &[u8]| Some(i64::from_le_bytes(bytes.get(place.clone())?.try_into().ok()?));
            let held = self
                .now
                .records
                .values()
                .map(|version| number(bytes_of(&self.show(&version.contents))));
            same(
                "a filled value is the highest",
                number(stored) > held.flatten().filter(|held| *held != BLANK).max(),
                true,
            )?;
            record[place.clone()].copy_from_slice(&stored[place.clone()]);
        }
        Ok(vec![record.into()])
    }
}

fn bytes_of(record: &Shown) -> &[u8] {
    record[0].as_bytes().expect("a byte record")
}
