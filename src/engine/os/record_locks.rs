//! Record locks, in the lock file's shared table.
//!
//! A lock and a write of one record exclude each other, and each side announces itself before it
//! looks for the other. The writer puts each record in a filter, then looks in the table. A locker
//! begins a change of the table, then looks in the filter. So at least one sees the other, and a lock
//! is either granted or was never visible.
//!
//! A locker that waits without a limit also enters what it waits for. Following those entries from
//! holder to holder finds a deadlock.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::lock_table::{LockEntry, LockedTable};
use super::{Deadline, Member, Wait, random};
use crate::error::{Error, Result};
use crate::limits;

/// A key in the table is two bits of kind, then for a record 14 of its table's id and 48 of a hash.
const RECORD: u64 = 1 << 62;
const WAITER: u64 = 2 << 62;
const HASH_BITS: u32 = 48;

const FILTER_WORDS: usize = 8 << 10;
/// The filter mistakes fewer than 1% of other records for these many. Past them, a transaction
/// counts as writing every record.
const MOST_ANNOUNCED: u32 = 32 << 10;

/// The records that the writer has changed. Each word has 48 bits of a Bloom filter under the low
/// bits of the turn that set them, so a new turn need not clear it.
#[repr(C, align(64))]
pub(super) struct WrittenFilter {
    /// The last turn that counted as writing every record.
    everything: AtomicU64,
    words: [AtomicU64; FILTER_WORDS],
}

/// Stands for one record of one table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LockKey(u64);

impl LockKey {
    /// The hash is FNV-1a, mixed once more, since ids often differ only in their last byte.
    #[inline]
    pub fn new(table: u32, record_id: &[u8]) -> Self {
        let seed = 0xcbf2_9ce4_8422_2325 ^ u64::from(table) << 32;
        let hash = record_id
            .iter()
            .fold(seed, |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        let hash = (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(Self::prefix(table) << HASH_BITS | hash >> (64 - HASH_BITS))
    }

    #[inline]
    fn prefix(table: u32) -> u64 {
        RECORD >> HASH_BITS | u64::from(table & 0x3fff)
    }

    /// Its word of the filter, and its four bits there.
    #[inline]
    fn in_filter(self, written: &WrittenFilter) -> (&AtomicU64, u64) {
        let bit = |shift: u32| 1 << (((self.0 >> shift & 0xff) * 48) >> 8);
        (
            &written.words[(self.0 >> 32) as usize % FILTER_WORDS],
            bit(0) | bit(8) | bit(16) | bit(24),
        )
    }
}

/// What came of trying for a lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempt {
    Granted,
    /// Another owner has it.
    Held,
    /// A transaction that has not ended has changed the record.
    BeingWritten,
}

/// One owner of record locks.
pub(crate) struct LockOwner {
    member: Arc<Member>,
    id: u64,
}

impl LockOwner {
    pub fn new(member: Arc<Member>) -> Self {
        Self { member, id: random() }
    }

    /// For a write transaction that may change what this owner has locked.
    pub fn write_claims(&self, wait: Wait) -> WriteClaims {
        WriteClaims { owner: self.id, ..WriteClaims::new(self.member.clone(), wait) }
    }

    pub fn try_lock(&self, key: LockKey, deadline: Deadline) -> Result<Attempt> {
        let table = self.member.lock_table.lock(deadline)?;
        if self.member.alive(table.get(key.0)?)?.is_some_and(|holder| holder != self.id) {
            return Ok(Attempt::Held);
        }
        table.change(|table| match self.member.is_being_written(key)? {
            true => Ok(Attempt::BeingWritten),
            false => self.enter(table, key.0, self.id).map(|()| Attempt::Granted),
        })
    }

    fn enter(&self, table: &LockedTable<'_>, key: u64, value: u64) -> Result<()> {
        if table.is_full()? {
            let entries = self.member.living_entries(table)?;
            limits::check("locked records", entries.len(), limits::LOCKS)?;
            table.rebuild(&entries)?;
        }
        table.set(key, LockEntry { member: self.member.number, value })
    }

    pub fn unlock(&self, keys: impl IntoIterator<Item = LockKey>) -> Result<()> {
        self.member.check_process()?;
        let table = self.member.lock_table.lock(Wait::Forever.into())?;
        keys.into_iter().try_for_each(|key| table.remove(key.0))?;
        drop(table);
        self.member.notify();
        Ok(())
    }

    /// Says that this owner waits for a record without a limit, unless that would close a circle of
    /// such waits. Only the one who would close it is refused, since each does this in turn.
    pub fn begin_waiting(&self, key: LockKey) -> Result<Waiting<'_>> {
        let table = self.member.lock_table.lock(Wait::Forever.into())?;
        let (mut wanted, mut seen) = (Some(key.0), HashSet::new());
        while let Some(key) = wanted.filter(|&key| seen.insert(key))
            && let Some(holder) = self.member.alive(table.get(key)?)?
        {
            if holder == self.id {
                return Err(Error::Deadlock);
            }
            wanted = self.member.alive(table.get(waiter_key(holder))?)?;
        }
        table.change(|table| self.enter(table, waiter_key(self.id), key.0))?;
        Ok(Waiting(self))
    }
}

fn waiter_key(owner: u64) -> u64 {
    WAITER | owner >> 2
}

/// An owner's entry among the waiters, removed on drop.
pub(crate) struct Waiting<'a>(&'a LockOwner);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        _ = self
            .0
            .member
            .lock_table
            .lock(Wait::Forever.into())
            .and_then(|table| table.remove(waiter_key(self.0.id)));
    }
}

/// How one write transaction keeps off locked records, and lockers off its own.
pub(crate) struct WriteClaims {
    member: Arc<Member>,
    /// Whose locks are not in the way. No owner has the id zero.
    owner: u64,
    wait: Wait,
    turn: u64,
    announced: Cell<u32>,
}

impl WriteClaims {
    /// The caller holds the writer lock.
    pub fn new(member: Arc<Member>, wait: Wait) -> Self {
        let turn = member.memory().turns.load(SeqCst);
        Self { member, owner: 0, wait, turn, announced: Cell::new(0) }
    }

    /// Keeps a record from being locked until the transaction ends. False if it is locked already.
    #[inline]
    pub fn claim(&self, table: u32, record_id: &[u8]) -> Result<bool> {
        let key = || LockKey::new(table, record_id);
        if self.announced.get() < MOST_ANNOUNCED {
            let (word, bits) = key().in_filter(&self.member.memory().written);
            let (old, tag) = (word.load(Relaxed), self.turn << 48);
            word.store(if old >> 48 == tag >> 48 { old | bits } else { tag | bits }, SeqCst);
            if self.announced.replace(self.announced.get() + 1) + 1 == MOST_ANNOUNCED {
                self.announce_everything();
            }
        }
        if !self.member.lock_table.is_used() {
            return Ok(true);
        }
        let others =
            self.member.lock_table.get(key().0, self.wait)?.filter(|lock| lock.value != self.owner);
        Ok(self.member.alive(others)?.is_none())
    }

    /// The same for all the records of a table.
    pub fn claim_table(&self, table: u32) -> Result<bool> {
        self.announce_everything();
        let locks = self.member.living_entries(&self.member.lock_table.lock(self.wait.into())?)?;
        let is_in_the_way = |(key, lock): &(u64, LockEntry)| {
            key >> HASH_BITS == LockKey::prefix(table) && lock.value != self.owner
        };
        Ok(!locks.iter().any(is_in_the_way))
    }

    fn announce_everything(&self) {
        self.member.memory().written.everything.store(self.turn, SeqCst);
    }
}

impl Member {
    fn is_being_written(&self, key: LockKey) -> Result<bool> {
        let memory = self.memory();
        let (writer, turn) = (memory.writer.load(SeqCst), memory.turns.load(SeqCst));
        let (word, bits) = key.in_filter(&memory.written);
        let word = word.load(SeqCst);
        let is_announced = memory.written.everything.load(SeqCst) == turn
            || word >> 48 == turn & 0xffff && word & bits == bits;
        Ok(writer != 0 && is_announced && self.is_alive(writer)?)
    }

    /// An entry's value, if its member lives.
    #[inline]
    fn alive(&self, entry: Option<LockEntry>) -> Result<Option<u64>> {
        let Some(LockEntry { member, value }) = entry else { return Ok(None) };
        Ok(self.is_alive(member)?.then_some(value))
    }

    fn living_entries(&self, table: &LockedTable<'_>) -> Result<Vec<(u64, LockEntry)>> {
        let (mut entries, mut lives) = (table.entries()?, HashMap::new());
        for member in entries.iter().map(|(_, entry)| entry.member).collect::<HashSet<_>>() {
            lives.insert(member, self.is_alive(member)?);
        }
        entries.retain(|(_, entry)| lives[&entry.member]);
        Ok(entries)
    }
}
