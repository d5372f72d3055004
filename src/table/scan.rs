//! Reading a range of one key, in one direction.

use super::{EntryValue, Row, Table};
use crate::Result;
use crate::btree::{Direction, TreeCursor};
use crate::format::{Decoder, KeyBytes, Pointer, Sequence};

/// How many entries ahead a scan starts fetching versions, which lie anywhere in the file.
const PREFETCH_DISTANCE: usize = 8;

/// One entry from either of a key's two trees.
struct Found<'a> {
    /// Without the stamp that ends a retired key.
    key: &'a [u8],
    value: &'a [u8],
    /// `None` for a live entry.
    left: Option<Sequence>,
}

/// The rows between two encoded keys, as they stood at the table's point.
pub(crate) struct Scan<'a> {
    table: Table<'a>,
    is_primary: bool,
    live: TreeCursor<'a>,
    /// Only for the past.
    past: Option<TreeCursor<'a>>,
    /// The gap at which the scan ends.
    end: Option<KeyBytes>,
    /// How many of the next entries' versions are being fetched.
    fetched: usize,
    /// The key of the row that was returned last.
    pub(super) position: &'a [u8],
}

impl<'a> Table<'a> {
    /// The rows whose entries under key `number` are at or above `low` and below `high`.
    #[inline]
    pub(crate) fn scan(
        &self,
        number: usize,
        low: Option<&[u8]>,
        high: Option<&[u8]>,
        direction: Direction,
    ) -> Result<Scan<'a>> {
        self.scan_trees(number, low, high, direction, self.at != Sequence::NOW)
    }

    fn scan_trees(
        &self,
        number: usize,
        low: Option<&[u8]>,
        high: Option<&[u8]>,
        direction: Direction,
        with_past: bool,
    ) -> Result<Scan<'a>> {
        let (start, end) = if direction == Direction::Forward { (low, high) } else { (high, low) };
        let (pages, trees) = (&self.view.image.pages, self.state.keys[number]);
        Ok(Scan {
            table: *self,
            is_primary: number == 0,
            live: pages.cursor(trees.live, direction, start)?,
            past: with_past.then(|| pages.cursor(trees.past, direction, start)).transpose()?,
            end: end.map(KeyBytes::from_slice),
            fetched: 0,
            position: &[],
        })
    }

    /// Every record, active or deleted, whose id is in `low..high`, with the sequence of its
    /// newest version or deletion.
    pub(crate) fn records_ever(
        &self,
        low: Option<&[u8]>,
        high: Option<&[u8]>,
    ) -> Result<impl Iterator<Item = Result<(&'a [u8], Sequence)>> + use<'a>> {
        let mut scan = self.scan_trees(0, low, high, Direction::Forward, true)?;
        let mut next = move || {
            let Some(Found { key, value, left }) = scan.next_entry()? else { return Ok(None) };
            let newest = if left.is_some() {
                scan.table.deletion(value)?
            } else {
                scan.table.linked(value)?.version.sequence
            };
            Ok(Some((key, newest)))
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }
}

impl<'a> Scan<'a> {
    pub(super) fn direction(&self) -> Direction {
        self.live.direction()
    }

    #[inline(always)]
    fn next_entry(&mut self) -> Result<Option<Found<'a>>> {
        let direction = self.direction();
        let live = self.live.entry();
        let found = if let Some(past) = &mut self.past
            && let Some((key, value)) = past.entry()
            && let (key, stamp) =
                key.split_at(if self.is_primary { key.len() } else { key.len().saturating_sub(8) })
            && live.is_none_or(|(live, _)| direction.precedes(key, live))
        {
            past.advance()?;
            Found { key, value, left: Some(Sequence::ending(stamp).unwrap_or_default()) }
        } else {
            let Some((key, value)) = live else { return Ok(None) };
            self.advance_live()?;
            Found { key, value, left: None }
        };
        let is_inside =
            |end: &KeyBytes| (found.key < &end[..]) == (direction == Direction::Forward);
        Ok(self.end.as_ref().is_none_or(is_inside).then_some(found))
    }

    #[inline(always)]
    fn advance_live(&mut self) -> Result<()> {
        self.live.advance()?;
        if self.is_primary {
            self.fetched = self.fetched.saturating_sub(1);
            // Two at a time, so that a short scan does not fetch much that it will never read.
            for _ in 0..(PREFETCH_DISTANCE - self.fetched).min(2) {
                let ahead = self.live.value_ahead(self.fetched);
                let Some(pointer) = ahead.and_then(|value| Pointer::decode(&mut Decoder(value)))
                else {
                    break;
                };
                self.table.view.image.prefetch(pointer);
                self.fetched += 1;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn next_row(&mut self) -> Result<Option<Row<'a>>> {
        while let Some(Found { key, value, left }) = self.next_entry()? {
            let table = &self.table;
            let row = match (self.is_primary, left) {
                (true, None) => table.rewind_active(table.linked(value)?)?,
                (true, Some(_)) => table.rewind(table.deletion(value)?)?,
                (false, _) => self.follow(key, value, left)?,
            };
            if row.is_some() {
                self.position = key;
                return Ok(row);
            }
        }
        Ok(None)
    }

    /// The row that an alternate entry stands for, if the entry was there at the table's point.
    #[inline(never)]
    fn follow(&self, key: &[u8], value: &[u8], left: Option<Sequence>) -> Result<Option<Row<'a>>> {
        let (table, entry) = (&self.table, EntryValue::decode(value)?);
        if entry.appeared > table.at || left.is_some_and(|left| left <= table.at) {
            return Ok(None);
        }
        let row = table.find(entry.record_id(key))?;
        row.ok_or_else(|| table.corrupt("an alternate key names a record that is missing"))
            .map(Some)
    }
}

impl<'a> Iterator for Scan<'a> {
    type Item = Result<Row<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.next_row().transpose()
    }
}
