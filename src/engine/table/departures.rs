//! Jumping over the records that were gone before the point that a scan reads.
//!
//! A key's past tree has an entry for everything that ever left it, and a scan of the past needs
//! only what left after its point. In a queue nearly all of it left earlier, and lies before the
//! first record. So while a scan passes such entries, it also reads through the changes since its
//! point. If it gets to their end first, it knows every entry that matters, and goes straight to
//! the next. A scan thus costs no more than those changes do, however long the history before them.

use super::{Change, KeyEntry, Table};
use crate::engine::btree::{Direction, TreeCursor, after_prefix};
use crate::engine::format::{KeyBytes, PageRef};
use crate::error::Result;

/// About this many entries can be passed over for the price of reading one change, or of one jump.
const ENTRIES_PER_STEP: u32 = 8;
/// The most keys to remember, about 12 MiB. Past that, the scan passes over entries one by one.
const MOST_KEYS: usize = 1 << 18;

/// What has left one key since a table's point.
#[derive(Default)]
pub(super) struct Departures<'a> {
    passed: u32,
    /// The changes that are still to be read, once reading has begun.
    changes: Option<Box<TreeCursor<'a>>>,
    /// The keys that the changed records had at the point. They are sorted once all are known.
    keys: Vec<KeyBytes>,
    are_all_known: bool,
}

impl<'a> Departures<'a> {
    /// Call this each time that `past`, the cursor in the past tree of key `number`, passes an
    /// entry that left at or before the table's point.
    #[inline]
    pub fn pass(
        &mut self,
        table: &Table<'a>,
        number: usize,
        past: &mut TreeCursor<'a>,
    ) -> Result<()> {
        self.passed = self.passed.wrapping_add(1);
        if !self.passed.is_multiple_of(ENTRIES_PER_STEP) || self.keys.len() > MOST_KEYS {
            return Ok(());
        }
        if self.are_all_known {
            self.jump(table, number, past)
        } else {
            self.read_change(table, number)
        }
    }

    fn read_change(&mut self, table: &Table<'a>, number: usize) -> Result<()> {
        let (pages, schema) = (&table.view.image.pages, table.schema);
        let changes = match &mut self.changes {
            Some(changes) => changes,
            None => {
                let first = table.at.next().key();
                self.changes.insert(
                    pages.cursor(table.state.changes, Direction::Forward, Some(&first))?.into(),
                )
            }
        };
        let Some(entry) = changes.next() else {
            self.keys.sort_unstable();
            self.are_all_known = true;
            return Ok(());
        };
        // What a record had at the point is what its first change since then replaced.
        let change = Change::decode(entry?)?;
        let before = change.before.filter(|_| change.lineage.previous_after(table.at).is_none());
        let Some(before) = table.version_if_any(before)? else { return Ok(()) };
        let id = schema.record_id(&before.version)?;
        self.keys.extend(match number {
            0 => Some(id),
            _ => KeyEntry::of(schema, &schema.keys[number], Some(&before.version), &id)?
                .map(|it| it.key),
        });
        Ok(())
    }

    fn jump(&self, table: &Table<'a>, number: usize, past: &mut TreeCursor<'a>) -> Result<()> {
        let (Some(at), direction) = (past.key(), past.direction()) else { return Ok(()) };
        let (below, above) = self.keys.split_at(self.keys.partition_point(|key| **key <= *at));
        // No key is the start of another, and a retired entry's stamp follows its key.
        if below.last().is_some_and(|key| at.starts_with(key)) {
            return Ok(());
        }
        let (tree, gap) = match (direction, below.last(), above.first()) {
            (Direction::Forward, _, Some(next)) => {
                (table.state.keys[number].past, Some(next.clone()))
            }
            (Direction::Backward, Some(next), _) => {
                (table.state.keys[number].past, after_prefix(next))
            }
            _ => (PageRef::default(), None),
        };
        *past = table.view.image.pages.cursor(tree, direction, gap.as_deref())?;
        Ok(())
    }
}
