//! The reader table: which transactions' pages may not be reused yet.
//!
//! A reader stores the published transaction number in a slot, then checks that it is still the
//! published one. A writer reads the slots after it takes its lock. So either the writer sees the
//! pin, or the reader has the newest root, which the writer does not disturb. Neither waits.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::Member;
use super::byte_lock::MEMBERS;
use super::lock_file::Slot;
use crate::{Error, Result};

/// Asking whether a member lives is a system call, so only readers this far behind are doubted.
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
                self.clear_dead(u64::MAX)?;
                let reason = "every reader slot is taken; end some read transactions";
                self.claim_slot().ok_or(Error::Busy { reason })?
            }
        };
        let pinned = &self.memory().slots[slot].transaction;
        let root = self.memory().copy_root(|transaction| pinned.store(transaction, SeqCst));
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

    fn taken_slots(&self) -> impl Iterator<Item = &Slot> {
        let used = self.memory().slots_used.load(SeqCst) as usize;
        self.memory().slots.iter().take(used).filter(|slot| slot.member.load(SeqCst) != 0)
    }

    /// Frees the slots of dead members that pin a transaction before `newest`.
    pub fn clear_dead(&self, newest: u64) -> Result<()> {
        let mut alive = self.number;
        for slot in self.taken_slots().filter(|slot| slot.transaction.load(SeqCst) < newest) {
            let member = slot.member.load(SeqCst);
            if member == self.number
                || member == alive
                || self.locks.is_held(MEMBERS + member % (1 << 57))?
            {
                alive = member;
            } else {
                // Member numbers are not reused, so this cannot hit a slot that was claimed since.
                let _ = slot.member.compare_exchange(member, 0, SeqCst, SeqCst);
            }
        }
        Ok(())
    }

    /// The transactions that readers have pinned, when `published` is the newest.
    pub fn pins(&self, published: u64) -> Result<Vec<u64>> {
        self.clear_dead(published.saturating_sub(SUSPECT_LAG))?;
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
