//! Freeing old history. Raising the floor takes effect at once. Purging the changes below it can
//! take several transactions, since every reader ignores them.

use super::{Editor, Point, Stranding};
use crate::Result;
use crate::btree::Direction;
use crate::format::Placed;
use crate::format::{KeyBytes, Sequence};
use crate::table::{Change, ChangeKind, Entry, Table, View};

/// Changes to read before acting on them.
const PURGE_BATCH: usize = 1024;

/// What goes with a batch of changes.
#[derive(Default)]
struct Remains {
    dead: Vec<Placed>,
    deleted: Vec<KeyBytes>,
    retired: Vec<(usize, Entry)>,
}

impl View {
    /// The consumer that stops [`keep`](crate::Settings::keep) from freeing, if one does: the file
    /// holds more snapshots than it should, and that consumer still needs the oldest.
    pub fn keep_held_by(&self) -> Result<Option<String>> {
        let history = &self.image.root.history;
        let is_over = history.keep > 0 && history.snapshots > history.keep;
        if is_over { self.consumer_before_first_snapshot() } else { Ok(None) }
    }

    /// The consumer that is furthest behind, if it has not reached the oldest applied snapshot.
    pub(super) fn consumer_before_first_snapshot(&self) -> Result<Option<String>> {
        let first = self.snapshot_from(self.image.root.history.floor.next())?;
        let last = self.consumer_holds()?.into_iter().min_by_key(|&(_, position)| position);
        let last =
            last.filter(|&(_, position)| first.is_some_and(|first| position < first.sequence));
        Ok(last.map(|(consumer, _)| consumer))
    }
}

impl Editor {
    /// Makes the snapshot at or before `point` the beginning, and says how many that frees.
    pub fn free(&mut self, point: &Point, stranding: Stranding) -> Result<u32> {
        let floor = self.view.snapshot_through(self.view.resolve_tracked(point)?)?.sequence;
        if floor <= self.history().floor {
            return Ok(0);
        }
        if stranding == Stranding::Refused {
            self.view.check_consumers(|position| position < floor)?;
        }
        self.change(|editor| editor.raise_floor(floor))
    }

    /// How many of the oldest snapshots, up to `most`, no consumer needs, and the newest of those.
    pub(super) fn freeable(&self, most: u32) -> Result<(u32, Sequence)> {
        let mut freeable = (0, self.history().floor);
        if most > 0 {
            let needed =
                self.view.consumer_holds()?.into_iter().map(|(_, position)| position).min();
            for snapshot in
                self.view.snapshots_from(freeable.1.next(), Direction::Forward)?.take(most as usize)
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
        let (mut remains, mut count, mut last) = (Remains::default(), 0, floor);
        table.changes_between(Sequence::default(), floor, Direction::Forward)?.for_next(
            most,
            |change| {
                (count, last) = (count + 1, change.sequence);
                table.add_remains(&change, &mut remains)
            },
        )?;
        if count == 0 {
            return Ok(0);
        }
        let (pages, state) = self.trees(slot)?;
        pages.remove_range(&mut state.changes, &[], &last.key())?;
        for id in remains.deleted {
            pages.remove(&mut state.keys[0].past, &id)?;
        }
        for (key, entry) in remains.retired {
            pages.remove_range(&mut state.keys[key].past, &entry.key, &entry.retired_key(floor))?;
        }
        remains.dead.into_iter().try_for_each(|place| self.bury(place))?;
        Ok(count)
    }
}

impl Table<'_> {
    #[inline]
    fn add_remains(&self, change: &Change, remains: &mut Remains) -> Result<()> {
        let Some(before) = self.version_if_any(change.before)? else { return Ok(()) };
        remains.dead.push(before.place());
        let after = match change.after() {
            // An update leaves nothing else behind unless it moved an alternate entry.
            Some(_) if self.state.keys[1..].iter().all(|trees| trees.past.is_empty()) => {
                return Ok(());
            }
            after => self.version_if_any(after)?.map(|after| after.version),
        };
        if after.is_some_and(|after| self.schema.keeps_alternate_keys(&before.version, &after)) {
            return Ok(());
        }
        let id = self.schema.record_id(&before.version)?;
        let moves = self.moves(&id, Some(&before.version), after.as_ref())?.into_iter();
        remains
            .retired
            .extend(moves.filter_map(|entry_move| Some((entry_move.key, entry_move.from?))));
        if change.kind == ChangeKind::Delete {
            if change.shown != before.pointer {
                remains.dead.push(self.version(change.shown)?.place());
            }
            if self.deleted(&id)? == Some(change.sequence) {
                remains.deleted.push(id);
            }
        }
        Ok(())
    }
}
