//! Freeing old history. Raising the floor takes effect at once. Purging the changes below it can
//! take several transactions, since every reader ignores them.

use super::keys::entry_moves;
use super::{Editor, Stranding};
use crate::engine::btree::Direction;
use crate::engine::format::{KeyBytes, Placed, Sequence};
use crate::engine::history::{
    Point, changes_between, check_consumers, consumer_holds, resolve, snapshot_through,
    snapshots_from,
};
use crate::engine::table::{Change, ChangeKind, KeyEntry, Table};
use crate::error::Result;

/// Changes to read before acting on them.
const PURGE_BATCH: usize = 1024;

/// What goes with a batch of changes.
#[derive(Default)]
struct Purgeable {
    dead: Vec<Placed>,
    deleted: Vec<KeyBytes>,
    retired: Vec<(usize, KeyEntry)>,
}

impl Editor {
    /// Makes the snapshot at or before `point` the beginning, and says how many that frees.
    pub fn free(&mut self, point: &Point, stranding: Stranding) -> Result<u32> {
        let floor = snapshot_through(&self.view, resolve(&self.view, point)?)?.sequence;
        if floor <= self.history().floor {
            return Ok(0);
        }
        if stranding == Stranding::Refused {
            check_consumers(&self.view, |position| position < floor)?;
        }
        self.change(|editor| editor.raise_floor(floor))
    }

    /// How many of the oldest snapshots, up to `most`, no consumer needs, and the newest of those.
    pub(super) fn freeable(&self, most: u32) -> Result<(u32, Sequence)> {
        let mut freeable = (0, self.history().floor);
        if most > 0 {
            let needed =
                consumer_holds(&self.view)?.into_iter().map(|(_, position)| position).min();
            for snapshot in snapshots_from(&self.view, freeable.1.next(), Direction::Forward)?
                .take(most as usize)
            {
                let sequence = snapshot?.sequence;
                if needed.is_some_and(|needed| needed < sequence) {
                    break;
                }
                freeable = (freeable.0 + 1, sequence);
            }
        }
        Ok(freeable)
    }

    pub(super) fn raise_floor(&mut self, floor: Sequence) -> Result<u32> {
        self.store.require_checkpoint();
        self.history_mut().floor = floor;
        self.remove_marks(Sequence::default(), Sequence(floor.0.saturating_sub(1)))
    }

    /// Purges up to `budget` of the changes at or below the floor.
    pub fn purge(&mut self, mut budget: usize) -> Result<()> {
        let floor = self.history().floor;
        if self.history().purged == floor {
            return Ok(());
        }
        self.change_structure(|editor| {
            for slot in editor.view.slots() {
                while budget > 0 {
                    match editor.purge_batch(slot, floor, budget.min(PURGE_BATCH))? {
                        0 => break,
                        purged => budget -= purged,
                    }
                    editor.make_room()?;
                }
            }
            if budget > 0 {
                editor.history_mut().purged = floor;
            }
            Ok(())
        })
    }

    fn purge_batch(&mut self, slot: usize, floor: Sequence, most: usize) -> Result<usize> {
        let table = self.table(slot)?;
        let (mut purgeable, mut count, mut last) = (Purgeable::default(), 0, floor);
        changes_between(&table, Sequence::default(), floor, Direction::Forward)?.for_next(
            most,
            |change| {
                (count, last) = (count + 1, change.sequence);
                add_purgeable(&table, &change, &mut purgeable)
            },
        )?;
        if count == 0 {
            return Ok(0);
        }
        let (pages, state) = self.trees(slot)?;
        pages.remove_range(&mut state.changes, &[], &last.key())?;
        for id in purgeable.deleted {
            pages.remove(&mut state.keys[0].past, &id)?;
        }
        for (key, entry) in purgeable.retired {
            pages.remove_range(&mut state.keys[key].past, &entry.key, &entry.retired_key(floor))?;
        }
        purgeable.dead.into_iter().try_for_each(|place| self.mark_dead(place))?;
        Ok(count)
    }
}

#[inline]
fn add_purgeable(table: &Table<'_>, change: &Change, purgeable: &mut Purgeable) -> Result<()> {
    let Some(before) = table.version_if_any(change.before)? else { return Ok(()) };
    purgeable.dead.push(before.place());
    let after = match change.after() {
        // An update leaves nothing else behind unless it moved an alternate entry.
        Some(_) if table.state.keys[1..].iter().all(|trees| trees.past.is_empty()) => {
            return Ok(());
        }
        after => table.version_if_any(after)?.map(|after| after.version),
    };
    if after.is_some_and(|after| table.schema.keeps_alternate_keys(&before.version, &after)) {
        return Ok(());
    }
    let id = table.schema.record_id(&before.version)?;
    let moves = entry_moves(table, &id, Some(&before.version), after.as_ref())?.into_iter();
    purgeable
        .retired
        .extend(moves.filter_map(|entry_move| Some((entry_move.key, entry_move.from?))));
    if change.kind == ChangeKind::Delete {
        if change.shown != before.pointer {
            purgeable.dead.push(table.version(change.shown)?.place());
        }
        if table.deleted(&id)? == Some(change.sequence) {
            purgeable.deleted.push(id);
        }
    }
    Ok(())
}
