//! Taking drafts back to what they were at a savepoint.
//!
//! Drafts are edited where they lie, so each is copied the first time that it changes after a
//! savepoint. A draft keeps its index throughout, and so the roots that were noted at the savepoint
//! lead to the same trees again once the copies are back.

use super::Pages;
use crate::engine::format::Page;

/// Counts a transaction's savepoints from 1, and so orders the moments between them.
pub(crate) type Epoch = u64;

#[derive(Default)]
pub(super) struct Journal {
    /// One for each savepoint, oldest first, with what has happened between it and the next.
    levels: Vec<Level>,
    /// The epoch of the newest level, or 0. A draft that was last copied before it needs a copy.
    pub floor: Epoch,
    pub now: Epoch,
}

struct Level {
    epoch: Epoch,
    draft_count: usize,
    released_slot_count: usize,
    copies: Vec<DraftCopy>,
    /// The stack of idle drafts at the savepoint is its first `idle_kept` entries, which have not been
    /// popped since, and then `idle_taken` from last to first.
    idle_kept: usize,
    idle_taken: Vec<usize>,
}

struct DraftCopy {
    index: usize,
    /// When the draft had last been copied before this.
    copied_in: Epoch,
    bytes: Box<Page>,
}

impl Level {
    fn note_popped(&mut self, position: usize, index: usize) {
        if position < self.idle_kept {
            self.idle_kept = position;
            self.idle_taken.push(index);
        }
    }
}

impl Pages {
    /// An idle draft, ready to be changed.
    #[inline]
    pub(super) fn pop_idle(&mut self) -> Option<usize> {
        let index = self.idle.pop()?;
        if let Some(level) = self.journal.levels.last_mut() {
            level.note_popped(self.idle.len(), index);
        }
        self.preserve(index);
        Some(index)
    }

    /// Call this before changing a draft.
    #[inline(always)]
    pub(super) fn preserve(&mut self, index: usize) {
        if self.journal.floor > 0 && self.drafts[index].copied_in < self.journal.floor {
            self.copy_to_journal(index);
        }
    }

    /// The same for a leaf, and the branches above it.
    #[inline(always)]
    pub(super) fn preserve_path(&mut self, branches: &[(usize, usize)], leaf: usize) {
        if self.journal.floor > 0 {
            branches.iter().for_each(|&(branch, _)| self.preserve(branch));
            self.preserve(leaf);
        }
    }

    #[cold]
    fn copy_to_journal(&mut self, index: usize) {
        let copied_in = std::mem::replace(&mut self.drafts[index].copied_in, self.journal.now);
        let copy = DraftCopy { index, copied_in, bytes: Box::new(*self.draft(index).0) };
        if let Some(level) = self.journal.levels.last_mut() {
            level.copies.push(copy);
        }
    }

    /// The epoch of the last savepoint to be made, whether or not it is still open.
    pub fn epoch(&self) -> Epoch {
        self.journal.now
    }

    pub fn push_savepoint(&mut self) {
        self.journal.now += 1;
        self.journal.floor = self.journal.now;
        self.journal.levels.push(Level {
            epoch: self.journal.now,
            draft_count: self.drafts.len(),
            released_slot_count: self.slots.as_ref().map_or(0, |slots| slots.released.len()),
            copies: Vec::new(),
            idle_kept: self.idle.len(),
            idle_taken: Vec::new(),
        });
    }

    /// Forgets one savepoint. The one before it takes over the copies that it has none of.
    pub fn remove_savepoint(&mut self, depth: usize) {
        let Journal { levels, floor, .. } = &mut self.journal;
        let removed = levels.remove(depth);
        *floor = levels.last().map_or(0, |level| level.epoch);
        if let Some(outer) = levels[..depth].last_mut() {
            let copies = removed.copies.into_iter();
            outer.copies.extend(copies.filter(|copy| copy.copied_in < outer.epoch));
            let positions = (removed.idle_kept..removed.idle_kept + removed.idle_taken.len()).rev();
            for (position, index) in positions.zip(removed.idle_taken) {
                outer.note_popped(position, index);
            }
        }
    }

    /// Goes back to the newest savepoint, which stays.
    pub fn restore_savepoint(&mut self) {
        let Some(level) = self.journal.levels.last_mut() else { return };
        self.idle.truncate(level.idle_kept);
        self.idle.extend(level.idle_taken.drain(..).rev());
        level.idle_kept = self.idle.len();
        let copies = std::mem::take(&mut level.copies);
        let (draft_count, released_slot_count) = (level.draft_count, level.released_slot_count);
        for DraftCopy { index, copied_in, bytes } in copies.into_iter().rev() {
            *self.draft_mut(index).0 = *bytes;
            (self.drafts[index].copied_in, self.drafts[index].last_insert) = (copied_in, None);
        }
        // The drafts that were made since are kept, as their slots of the arena cannot be given back.
        (draft_count..self.drafts.len()).for_each(|index| self.discard(index));
        self.slots.iter_mut().for_each(|slots| slots.released.truncate(released_slot_count));
    }
}
