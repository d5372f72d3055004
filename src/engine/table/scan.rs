//! Reading a range of one key, in one direction.

use super::departures::Departures;
use super::lookahead::ChainStep;
use super::{EntryValue, Origins, Row, Table};
use crate::engine::btree::{Direction, Prefetcher, TreeCursor};
use crate::engine::format::{Decoder, KeyBytes, Pointer, Sequence, Version};
use crate::error::Result;

/// The most entries that are resolved together. A scan starts with one and doubles, so that a
/// short one does little that it does not need.
const LONGEST_LOOKAHEAD: usize = 64;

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
    number: usize,
    is_primary: bool,
    live: TreeCursor<'a>,
    /// The cursor in the key's deleted or retired tree. A scan of the present has none.
    past: Option<TreeCursor<'a>>,
    /// The bound at which the scan ends. It stands for the gap just below this key.
    end: Option<KeyBytes>,
    prefetcher: Prefetcher<'a>,
    /// Entries that have been resolved, how many of them are used, and how many to resolve next.
    ahead: Vec<(&'a [u8], ChainStep<'a>)>,
    used: usize,
    lookahead: usize,
    origins: Origins,
    departures: Departures<'a>,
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
        let live = pages.cursor(trees.live, direction, start)?;
        Ok(Scan {
            table: *self,
            number,
            is_primary: number == 0,
            prefetcher: Prefetcher::new(&live),
            live,
            past: with_past.then(|| pages.cursor(trees.past, direction, start)).transpose()?,
            end: end.map(KeyBytes::from_slice),
            ahead: Vec::new(),
            used: 0,
            lookahead: 1,
            origins: Origins::default(),
            departures: Departures::default(),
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
            && !(self.is_primary && self.live.is_well_before(past))
            && let Some((key, value)) = past.entry()
            && let (key, stamp) =
                key.split_at(if self.is_primary { key.len() } else { key.len().saturating_sub(8) })
            && live.is_none_or(|(live, _)| direction.precedes(key, live))
        {
            past.advance()?;
            Found { key, value, left: Some(Sequence::ending(stamp).unwrap_or_default()) }
        } else {
            let Some((key, value)) = live else { return Ok(None) };
            self.live.advance()?;
            Found { key, value, left: None }
        };
        Ok(self.is_inside(found.key).then_some(found))
    }

    #[inline(always)]
    fn is_inside(&self, key: &[u8]) -> bool {
        self.end
            .as_ref()
            .is_none_or(|end| (key < &end[..]) == (self.direction() == Direction::Forward))
    }

    #[inline(always)]
    pub fn next_row(&mut self) -> Result<Option<Row<'a>>> {
        let version = if self.is_primary && self.past.is_none() {
            self.next_active()?
        } else {
            self.next_resolved()?
        };
        Ok(version.map(|version| Row { table: self.table, version, change: None }))
    }

    /// The present, by the primary key: each entry points straight at its row.
    #[inline(always)]
    fn next_active(&mut self) -> Result<Option<Version<'a>>> {
        let Some((key, value)) = self.live.entry().filter(|(key, _)| self.is_inside(key)) else {
            return Ok(None);
        };
        self.live.advance()?;
        self.prefetch_active();
        self.position = key;
        Ok(Some(self.table.version(self.table.pointer(value)?)?.version))
    }

    #[inline(always)]
    fn prefetch_active(&mut self) {
        let image = &self.table.view.image;
        self.prefetcher.step(|value| {
            _ = Pointer::decode(&mut Decoder(value)).inspect(|&pointer| image.prefetch(pointer))
        });
    }

    #[inline(always)]
    fn next_resolved(&mut self) -> Result<Option<Version<'a>>> {
        loop {
            self.used += 1;
            match self.ahead.get(self.used - 1) {
                Some(&(key, ChainStep::Done(Some(version)))) => {
                    self.position = key;
                    return Ok(Some(version));
                }
                Some(_) if self.is_primary => {}
                Some(_) => {
                    return Err(self
                        .table
                        .corrupt("an alternate key names a record that is missing"));
                }
                None => {
                    if !self.look_ahead().inspect_err(|_| self.ahead.clear())? {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// Resolves the next entries. False if there are none.
    #[inline(never)]
    fn look_ahead(&mut self) -> Result<bool> {
        // `unfinished` has a bit for each entry of `ahead` whose version is still to be found.
        let (table, mut unfinished) = (self.table, 0u64);
        self.ahead.clear();
        self.used = 0;
        self.origins.fill_if_due(&table)?;
        while self.ahead.len() < self.lookahead
            && let Some(Found { key, value, left }) = self.next_entry()?
        {
            let left =
                left.map(|left| if self.is_primary { table.deletion(value) } else { Ok(left) });
            let left = left.transpose()?;
            if let Some(past) =
                self.past.as_mut().filter(|_| left.is_some_and(|left| left <= table.at))
            {
                self.departures.pass(&table, self.number, past)?;
                continue;
            }
            let step = match (self.is_primary, left) {
                (true, None) => {
                    self.prefetch_active();
                    table.step_from_active(table.pointer(value)?, &mut self.origins)?
                }
                (true, Some(deletion)) => table.step_to_change(deletion, &mut self.origins)?,
                (false, _) => match EntryValue::decode(value)? {
                    entry if entry.appeared > table.at => continue,
                    entry => table.step_to_id(entry.record_id(key))?,
                },
            };
            unfinished |= u64::from(!matches!(step, ChainStep::Done(_))) << self.ahead.len();
            debug_assert!(self.ahead.len() < u64::BITS as usize, "each entry has a bit");
            self.ahead.push((key, step));
        }
        while unfinished != 0 {
            let mut round = unfinished;
            while round != 0 {
                let index = round.trailing_zeros();
                let step = &mut self.ahead[index as usize].1;
                table.advance(step, &mut self.origins)?;
                unfinished ^= u64::from(matches!(step, ChainStep::Done(_))) << index;
                round &= round - 1;
            }
        }
        self.lookahead = (2 * self.lookahead).min(LONGEST_LOOKAHEAD);
        Ok(!self.ahead.is_empty())
    }
}

impl<'a> Iterator for Scan<'a> {
    type Item = Result<Row<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.next_row().transpose()
    }
}
