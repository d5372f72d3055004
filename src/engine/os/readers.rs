//! The reader table: which transactions' pages may not be reused yet.
//!
//! A reader stores the published transaction number in a slot, then checks that it is still the
//! published one. A writer reads the slots after it takes its lock. So either the writer sees the
//! pin, or the reader has the published root or a later one, which the writer does not disturb. Neither waits.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::Member;
use super::shared_memory::ReaderSlot;
use crate::error::{Error, Result};

/// Asking whether a member lives is a system call. So one commit in this many asks it of one reader,
/// each in turn, and only if that reader is at least this far behind.
const SUSPECT_LAG: u64 = 4;

/// A reader's slot, released on drop.
pub(crate) struct Pin {
    member: Arc<Member>,
    slot: usize,
}

impl Member {
    /// Pins the published root and copies it. Its first word is its transaction number.
    pub fn pin(self: &Arc<Self>) -> Result<(Pin, Vec<u8>)> {
        self.check_process()?;
        let slot = match self.claim_slot() {
            Some(slot) => slot,
            None => {
                self.clear_dead()?;
                let reason = "every reader slot is taken; end some read transactions";
                self.claim_slot().ok_or(Error::Busy { reason })?
            }
        };
        let pinned = &self.memory().slots[slot].transaction;
        let root = self.memory().published.copy(|transaction| pinned.store(transaction, SeqCst));
        Ok((Pin { member: self.clone(), slot }, root))
    }

    fn claim_slot(&self) -> Option<usize> {
        let memory = self.memory();
        let index = memory.slots.iter().position(|slot| {
            slot.member.load(SeqCst) == 0
                && slot.member.compare_exchange(0, self.number, SeqCst, SeqCst).is_ok()
        })?;
        if memory.slots_used.load(SeqCst) <= index as u64 {
            memory.slots_used.fetch_max(index as u64 + 1, SeqCst);
        }
        Some(index)
    }

    fn taken_slots(&self) -> impl Iterator<Item = &ReaderSlot> {
        let used = self.memory().slots_used.load(SeqCst) as usize;
        self.memory().slots.iter().take(used).filter(|slot| slot.member.load(SeqCst) != 0)
    }

    /// Frees the slots of all dead members.
    pub fn clear_dead(&self) -> Result<()> {
        let members: BTreeSet<u64> =
            self.taken_slots().map(|slot| slot.member.load(SeqCst)).collect();
        members.into_iter().try_for_each(|member| self.clear_if_dead(member))
    }

    fn clear_if_dead(&self, member: u64) -> Result<()> {
        if member != 0 && !self.is_alive(member)? {
            // Member numbers are not reused, so this cannot hit a slot that was claimed since.
            self.taken_slots()
                .for_each(|slot| _ = slot.member.compare_exchange(member, 0, SeqCst, SeqCst));
        }
        Ok(())
    }

    /// The transactions that readers have pinned, when `published` is the newest.
    pub fn pins(&self, published: u64) -> Result<Vec<u64>> {
        let is_behind = |slot: &&ReaderSlot| {
            slot.transaction.load(SeqCst) < published.saturating_sub(SUSPECT_LAG)
        };
        if published.is_multiple_of(SUSPECT_LAG)
            && let Some(turn) = (published / SUSPECT_LAG)
                .checked_rem(self.taken_slots().filter(is_behind).count() as u64)
            && let Some(suspect) = self.taken_slots().filter(is_behind).nth(turn as usize)
        {
            self.clear_if_dead(suspect.member.load(SeqCst))?;
        }
        Ok(self.taken_slots().map(|slot| slot.transaction.load(SeqCst)).collect())
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if self.member.locks.owner.is_this_process() {
            self.member.memory().slots[self.slot].member.store(0, SeqCst);
        }
    }
}
