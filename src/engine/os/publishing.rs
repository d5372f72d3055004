//! Making commits visible, and sharing one sync among several.
//!
//! A writer that is alone syncs its frame and publishes its root. One that has company only *stages*
//! its root, and passes the writer lock on, so that the next can build on it. Then each waits until
//! its root is published. Whichever of them gets the sync lock notes the newest staged root, syncs the
//! file, and publishes that root for them all.
//!
//! ```text
//! A  stages 11   syncs ............ publishes 11, returns
//! B                stages 12, waits                      syncs ............ publishes 13, returns
//! C                  stages 13, waits                                                     returns
//! ```
//!
//! No commit depends on its own process after it is staged. A failed sync poisons the file, so nobody
//! tries it again, and all who wait fail.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::MutexGuard;

use super::byte_lock::SYNCER;
use super::member::wait_for;
use super::{DataFile, Deadline, Member};
use crate::error::{Error, Result};

/// The sync lock, released on drop.
struct SyncLock<'a> {
    member: &'a Member,
    thread: Option<MutexGuard<'a, ()>>,
}

impl Drop for SyncLock<'_> {
    fn drop(&mut self) {
        self.member.lock_file.locks.unlock(SYNCER);
        self.thread = None;
        self.member.memory().syncs.raise();
    }
}

impl Member {
    /// Copies the published root, without pinning it.
    pub fn published_root(&self) -> Vec<u8> {
        self.memory().published.copy(|_| {})
    }

    /// Copies the root that the next writer builds on.
    pub fn newest_root(&self) -> Vec<u8> {
        let memory = self.memory();
        let is_staged = memory.staged.transaction() > memory.published.transaction();
        if is_staged { &memory.staged } else { &memory.published }.copy(|_| {})
    }

    /// Copies the root of the last checkpoint, unless the published one is a later checkpoint.
    pub fn checkpointed_root(&self) -> Vec<u8> {
        self.memory().checkpointed.copy(|_| {})
    }

    /// The published transaction and those that are staged after it. A new reader may get any of them.
    pub fn current(&self) -> RangeInclusive<u64> {
        let published = self.memory().published.transaction();
        published..=self.memory().staged.transaction().max(published)
    }

    /// Makes a root visible. The caller holds the writer lock, and no root is staged.
    pub fn publish(&self, root: &[u8]) {
        debug_assert!(self.current().count() == 1, "staged roots are published first");
        self.memory().published.set(root);
    }

    /// The same for a root that is in the headers.
    pub fn publish_checkpoint(&self, root: &[u8]) {
        self.publish(root);
        self.memory().checkpointed.set(root);
    }

    /// Hands over a root whose frames are written but not synced. The caller holds the writer lock.
    pub fn stage(&self, root: &[u8]) {
        self.memory().staged.set(root);
    }

    /// Tells the writer that someone waits for it.
    pub fn note_contention(&self) {
        self.memory().contended.store(1, SeqCst);
    }

    /// Whether anyone has waited for the writer lock since this was last asked.
    pub fn take_contention(&self) -> bool {
        self.memory().contended.swap(0, SeqCst) != 0
    }

    /// Waits until a transaction is published, and sees to that unless someone else is. They are done
    /// in a moment unless their process has been stopped, so even a caller that will not wait does so
    /// for a while.
    pub fn await_published(
        &self,
        file: &DataFile,
        transaction: u64,
        deadline: Deadline,
    ) -> Result<()> {
        let memory = self.memory();
        let is_published = || memory.published.transaction() >= transaction;
        if is_published() {
            return Ok(());
        }
        let is_done = wait_for(&memory.syncs, deadline.with_grace(), || {
            if !is_published()
                && let Some(lock) = self.try_lock_sync()?
                && !is_published()
            {
                self.check_not_poisoned()?;
                let root = memory.staged.copy(|_| {});
                file.sync().and_then(|()| file.check_still_named())?;
                memory.published.set(&root);
                drop(lock);
                self.notify();
            }
            Ok(is_published())
        })?;
        let reason = "another commit is still waiting for the disk; try again, or wait longer";
        is_done.then_some(()).ok_or(Error::Busy { reason })
    }

    fn try_lock_sync(&self) -> Result<Option<SyncLock<'_>>> {
        self.check_process()?;
        let Some(thread) = self.syncing.try_lock() else { return Ok(None) };
        let is_taken = self.lock_file.locks.try_lock(SYNCER)?;
        Ok(is_taken.then(|| SyncLock { member: self, thread: Some(thread) }))
    }
}
