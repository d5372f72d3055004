//! The changes in a range of history, one by one or summed up per record.

use std::collections::BTreeMap;

use super::Point;
use crate::btree::{Direction, Scout, TreeCursor};
use crate::format::Sequence;
use crate::table::{Change, ChangeKind, Row, Shown, Table};
use crate::{Error, Result};

/// The rows of `(from, to]`, with the columns at `to`.
pub(crate) struct Changes<'a> {
    pub table: Table<'a>,
    from: Sequence,
    entries: TreeCursor<'a>,
    scout: Scout<'a>,
    /// For a net change: those that a later change in the range supersedes.
    superseded: Option<SequenceSet>,
}

/// A bit for each sequence, in blocks that exist only if they have one set.
#[derive(Default)]
struct SequenceSet(BTreeMap<u64, Box<[u64; 256]>>);

impl SequenceSet {
    fn place(sequence: Sequence) -> (u64, usize, u64) {
        (sequence.0 >> 14, (sequence.0 >> 6) as usize % 256, 1 << (sequence.0 % 64))
    }

    fn insert(&mut self, sequence: Sequence) {
        let (block, word, bit) = Self::place(sequence);
        self.0.entry(block).or_insert_with(|| Box::new([0; 256]))[word] |= bit;
    }

    #[inline]
    fn contains(&self, sequence: Sequence) -> bool {
        let (block, word, bit) = Self::place(sequence);
        self.0.get(&block).is_some_and(|words| words[word] & bit != 0)
    }
}

impl<'a> Table<'a> {
    /// Every recorded change in a range, oldest first if `Forward`.
    pub(crate) fn changes(
        &self,
        from: &Point,
        to: &Point,
        direction: Direction,
    ) -> Result<Changes<'a>> {
        if !self.is_tracked() {
            return Err(self.not_tracked());
        }
        let (start, end) = (self.resolve(from)?, self.resolve(to)?);
        if start > end {
            return Err(Error::invalid(format!(
                "the range runs backward, from {from} to {to}; swap its ends"
            )));
        }
        self.changes_between(start, end, direction)
    }

    /// One row for each record that differs between two points, in the order of their last changes.
    pub(crate) fn net_changes(
        &self,
        from: &Point,
        to: &Point,
        direction: Direction,
    ) -> Result<Changes<'a>> {
        let mut changes = self.changes(from, to, direction)?;
        let (mut all, mut superseded) = (
            self.changes_between(changes.from, changes.table.at, Direction::Forward)?,
            SequenceSet::default(),
        );
        while let Some(change) = all.next_change()? {
            if let Some(previous) = change.lineage.previous_after(all.from) {
                superseded.insert(previous);
            }
        }
        changes.superseded = Some(superseded);
        Ok(changes)
    }

    pub(crate) fn changes_between(
        &self,
        from: Sequence,
        to: Sequence,
        direction: Direction,
    ) -> Result<Changes<'a>> {
        let gap = if direction == Direction::Forward { from } else { to }.next().key();
        let entries = self.view.image.pages.cursor(self.state.changes, direction, Some(&gap))?;
        Ok(Changes {
            table: self.at(to),
            from,
            scout: Scout::new(&entries),
            entries,
            superseded: None,
        })
    }
}

impl<'a> Changes<'a> {
    /// The next entry of the change index, without reading its versions.
    #[inline(always)]
    pub fn next_change(&mut self) -> Result<Option<Change>> {
        let Some(entry) = self.entries.entry() else { return Ok(None) };
        let change = Change::decode(entry)?;
        if change.sequence <= self.from || change.sequence > self.table.at {
            return Ok(None);
        }
        self.entries.advance().map(|()| Some(change))
    }

    /// Calls `each` with the next entries, up to `most`, fetching their versions ahead of it.
    pub fn for_next(
        mut self,
        most: usize,
        mut each: impl FnMut(Change) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..most {
            let Some(change) = self.next_change()? else { break };
            self.scout.step(|value| Change::prefetch(&self.table.view.image, value));
            each(change)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn next_row(&mut self) -> Result<Option<Row<'a>>> {
        while let Some(change) = self.next_change()? {
            self.scout.step(|value| Change::prefetch(&self.table.view.image, value));
            let row = match &self.superseded {
                None => Some(self.table.change_row(&change)?),
                Some(superseded) if superseded.contains(change.sequence) => None,
                Some(_) => self.net_row(&change)?,
            };
            if row.is_some() {
                return Ok(row);
            }
        }
        Ok(None)
    }

    /// The net change of the record whose `last` change in the range this is, if it has one.
    #[inline(always)]
    fn net_row(&self, last: &Change) -> Result<Option<Row<'a>>> {
        let (table, previous) = (&self.table, last.lineage.previous_after(self.from));
        let before = match previous {
            Some(previous) => table.first_change_after(self.from, previous)?.before,
            None => last.before,
        };
        let Some(kind) = ChangeKind::between(before.is_some(), last.after().is_some()) else {
            return Ok(None);
        };
        let row = table.row(table.version(last.shown)?);
        // A single update always differs from what it replaced, unless a column has since gone.
        if kind == ChangeKind::Update
            && (previous.is_some() || table.schema.layouts.len() > 1)
            && let Some(before) = table.version_if_any(before)?
            && table.schema.are_equal(&before.version, &row.version, table.layout)?
        {
            return Ok(None);
        }
        Ok(Some(Row {
            change: Some(Shown { sequence: last.sequence, kind, before, is_net: true }),
            ..row
        }))
    }
}

impl<'a> Iterator for Changes<'a> {
    type Item = Result<Row<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.next_row().transpose()
    }
}
