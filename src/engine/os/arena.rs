//! The arena: slots in the lock file for tree pages that have changed since the last checkpoint.
//!
//! It grows by chunks, as commits need them, so a small file has a small one. Pages are read through
//! a read-only mapping. Only [`ArenaWriter`] has a writable one, and it lends only slots that no
//! root leads to.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use super::lock_file::LockFile;
use super::map::{MappedPage, PAGE_BYTES, Window};
use super::{DataFile, Purpose};
use crate::error::{Error, Result};

const CHUNK_SLOTS: usize = 64;
const MOST_CHUNKS: usize = 448;
const MOST_SLOTS: usize = MOST_CHUNKS * CHUNK_SLOTS;

/// The arena's part of the lock file's fixed memory. Only the holder of the writer lock changes it.
#[repr(C, align(64))]
pub(super) struct ArenaHeader {
    chunks: AtomicUsize,
    /// Where each chunk begins in the lock file, in pages.
    starts: [AtomicU32; MOST_CHUNKS],
    /// Where the search for reusable slots goes on.
    next: AtomicUsize,
    /// How many slots the newest root leads to.
    live: AtomicUsize,
    /// For each slot, the transactions whose roots lead to it. At first there are none.
    users: [[AtomicU64; 2]; MOST_SLOTS],
}

impl ArenaHeader {
    #[inline(always)]
    fn offset(&self, slot: usize) -> Option<u64> {
        let start = self.starts.get(slot / CHUNK_SLOTS)?.load(Relaxed) as usize;
        (start > 0).then_some(((start + slot % CHUNK_SLOTS) * PAGE_BYTES) as u64)
    }

    fn capacity(&self) -> usize {
        self.chunks.load(SeqCst).min(MOST_CHUNKS) * CHUNK_SLOTS
    }

    fn end_bytes(&self) -> u64 {
        let last = self.capacity().checked_sub(1).and_then(|last| self.offset(last));
        last.map_or(0, |last| last + PAGE_BYTES as u64)
    }
}

/// The arena as one transaction sees it.
pub(crate) struct Arena {
    lock_file: Arc<LockFile>,
    window: Window,
}

impl Arena {
    /// A view of the slots that there are now, unless the file has no members.
    pub fn of(file: &DataFile) -> Result<Option<Self>> {
        file.lock_file.get().map(|lock_file| Self::through(lock_file, Purpose::Reading)).transpose()
    }

    fn through(lock_file: &Arc<LockFile>, purpose: Purpose) -> Result<Self> {
        let window = lock_file.window(lock_file.memory().arena.end_bytes(), purpose)?;
        Ok(Self { lock_file: lock_file.clone(), window })
    }

    #[inline(always)]
    pub fn page(&self, slot: usize) -> Option<&[u8; PAGE_BYTES]> {
        self.window.bytes(self.lock_file.memory().arena.offset(slot)?, PAGE_BYTES)?.first_chunk()
    }
}

/// The arena for the holder of the writer lock.
pub(crate) struct ArenaWriter {
    file: Arc<DataFile>,
    writable: Arena,
}

impl ArenaWriter {
    pub fn of(file: &Arc<DataFile>) -> Result<Option<Self>> {
        let Some(lock_file) = file.lock_file.get() else { return Ok(None) };
        Ok(Some(Self {
            file: file.clone(),
            writable: Arena::through(lock_file, Purpose::Changing)?,
        }))
    }

    #[inline]
    fn header(&self) -> &ArenaHeader {
        &self.writable.lock_file.memory().arena
    }

    /// How many slots there are.
    pub fn capacity(&self) -> usize {
        self.header().capacity().min(self.file.host.tuning.arena_pages)
    }

    /// Grows to at least this many slots, or as far as the budget goes.
    pub fn grow(&mut self, slots: usize) -> Result<()> {
        let slots = slots.min(self.file.host.tuning.arena_pages).min(MOST_SLOTS);
        let (header, lock_file) = (self.header(), &self.writable.lock_file);
        let new = header.capacity() / CHUNK_SLOTS..slots.div_ceil(CHUNK_SLOTS);
        if new.is_empty() {
            return Ok(());
        }
        let start = lock_file.extend(&self.file, (new.len() * CHUNK_SLOTS * PAGE_BYTES) as u64)?;
        let starts = ((start / PAGE_BYTES as u64) as u32..).step_by(CHUNK_SLOTS);
        header.starts[new.clone()].iter().zip(starts).for_each(|(it, page)| it.store(page, SeqCst));
        let end_bytes = start + (new.len() * CHUNK_SLOTS * PAGE_BYTES) as u64;
        let window = lock_file.window(end_bytes, Purpose::Changing)?;
        header.chunks.store(new.end, SeqCst);
        self.writable.window = window;
        Ok(())
    }

    /// The next in turn of the first `slots`.
    #[inline]
    pub fn next_slot(&self, slots: usize) -> usize {
        let slot = Some(self.header().next.load(Relaxed)).filter(|&slot| slot < slots);
        self.header().next.store(slot.unwrap_or(0) + 1, Relaxed);
        slot.unwrap_or(0)
    }

    pub fn live(&self) -> usize {
        self.header().live.load(Relaxed)
    }

    pub fn set_live(&self, live: usize) {
        self.header().live.store(live, Relaxed);
    }

    /// The transactions whose roots lead to a slot.
    #[inline]
    pub fn users(&self, slot: usize) -> Range<u64> {
        let users = self.header().users.get(slot);
        users.map_or(0..0, |[first, end]| first.load(Relaxed)..end.load(Relaxed))
    }

    #[inline]
    pub fn set_users(&self, slot: usize, users: Range<u64>) {
        if let Some([first, end]) = self.header().users.get(slot) {
            first.store(users.start, Relaxed);
            end.store(users.end, Relaxed);
        }
    }

    /// Whether it is safe to change slots where they are.
    #[inline]
    pub fn can_open(&self) -> bool {
        !self.writable.lock_file.copies_on_write
    }

    /// A slot that no pinned root leads to, to change where it is.
    #[inline]
    pub fn open(&self, slot: usize) -> Option<MappedPage> {
        let offset = self.header().offset(slot).filter(|_| self.can_open());
        self.writable.window.page_mut(offset?)
    }

    /// Fills such a slot.
    pub fn store(&self, slot: usize, page: &[u8; PAGE_BYTES]) -> Result<()> {
        if let Some(mut open) = self.open(slot) {
            open.bytes_mut().copy_from_slice(page);
            return Ok(());
        }
        let offset = self
            .header()
            .offset(slot)
            .ok_or_else(|| Error::corrupt("its lock file is malformed"))?;
        self.writable.lock_file.write(&self.file, offset, page)
    }
}
