//! Joining and leaving the handles that have a file open, and taking turns to write.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use super::byte_lock::{ByteLocks, GATE, LOCK_FILES, MEMBERS, PRESENCE, TURNSTILE, WRITER};
use super::file::is_named;
use super::lock_file::{LockFile, Memory};
use super::{DataFile, Deadline, Disk, Wait};
use crate::{Error, Result};

const GATE_PAUSE: Duration = Duration::from_millis(1);
/// Joining takes a moment, so even a caller that will not wait for a writer waits this long.
const GATE_GRACE: Duration = Duration::from_secs(1);
/// A holder that dies rings no bell, so waiters also look this often.
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// The file, with its gate held: nobody else is joining or leaving.
pub(crate) struct Gate {
    file: Arc<DataFile>,
    locks: ByteLocks,
    /// The lock file of the file's members, if it has any.
    in_use: Option<LockFile>,
}

impl Gate {
    /// Waits for the gate and, if `alone`, for every member to leave.
    pub fn pass(disk: &Arc<dyn Disk>, path: &Path, wait: Wait, alone: bool) -> Result<Self> {
        let (deadline, grace) = (Deadline::from(wait), Deadline::from(Wait::For(GATE_GRACE)));
        loop {
            // Opened afresh each time, since compaction puts another file under the name.
            let file = Arc::new(DataFile::open(disk.clone(), path, true)?);
            let mut gate = Self { locks: ByteLocks::new(&file)?, file, in_use: None };
            let passed = gate.locks.try_lock(GATE)? && is_named(&gate.file.file, gate.file.path());
            let (pause, reason) = match passed {
                true if !alone => return gate.find_members().map(|()| gate),
                true if !gate.locks.is_held(PRESENCE)? => return Ok(gate),
                true => {
                    (deadline.pause(LONGEST_PAUSE), "it is open elsewhere; close it there first")
                }
                false => (
                    deadline.pause(GATE_PAUSE).or(grace.pause(GATE_PAUSE)),
                    "it is being recovered or compacted; try again, or wait longer",
                ),
            };
            drop(gate);
            thread::sleep(pause.ok_or(Error::Busy { reason })?);
        }
    }

    pub fn file(&self) -> &Arc<DataFile> {
        &self.file
    }

    /// Members leave without passing the gate, so before one is taken for a stranger, its presence
    /// is checked again.
    fn find_members(&mut self) -> Result<()> {
        if !self.locks.is_held(PRESENCE)? {
            return Ok(());
        }
        match LockFile::open(&self.file)? {
            Some(found) if self.locks.is_held(byte_of(&found))? => self.in_use = Some(found),
            _ if self.locks.is_held(PRESENCE)? => {
                let reason = "it is open under another name or in an incompatible release, or its \
                              lock file was deleted; close it everywhere first";
                return Err(Error::Busy { reason });
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the file has no members.
    pub fn is_first(&self) -> bool {
        self.in_use.is_none()
    }

    /// Becomes a member, still holding the gate. The first must publish a root before it opens
    /// the gate.
    pub fn join(self) -> Result<Member> {
        let Self { file, locks, in_use } = self;
        let lock_file = in_use.map_or_else(|| LockFile::create(&file), Ok)?;
        let number = lock_file.memory().members_ever.fetch_add(1, SeqCst) % (1 << 56) + 1;
        for byte in [byte_of(&lock_file), MEMBERS + number, PRESENCE] {
            locks.share(byte)?;
        }
        let lock_file = file.lock_file.get_or_init(|| lock_file.into()).clone();
        Ok(Member { locks, lock_file, number })
    }
}

/// The byte that the users of a lock file share.
fn byte_of(lock_file: &LockFile) -> u64 {
    LOCK_FILES + (lock_file.memory().identity.load(SeqCst) >> 8)
}

/// One handle's place among all that have the file open.
pub(crate) struct Member {
    pub(super) locks: ByteLocks,
    lock_file: Arc<LockFile>,
    /// Never zero, and never used twice with one lock file.
    pub(super) number: u64,
}

impl Member {
    #[inline]
    pub(super) fn memory(&self) -> &Memory {
        self.lock_file.memory()
    }

    pub fn open_gate(&self) {
        self.locks.unlock(GATE);
    }

    /// For a member that holds the gate and is about to replace the data file.
    pub fn remove_lock_file(&self) {
        self.lock_file.remove();
    }

    pub fn is_alone(&self) -> Result<bool> {
        Ok(!self.locks.is_held(PRESENCE)?)
    }

    #[inline]
    pub fn check_process(&self) -> Result<()> {
        if self.locks.owner.is_this_process() {
            return Ok(());
        }
        Err(Error::invalid("a database handle does not survive a fork; open the file again"))
    }

    pub fn publish(&self, root: &[u8]) {
        self.memory().publish(root);
    }

    /// Copies the published root, without pinning it.
    pub fn copy_root(&self) -> Vec<u8> {
        self.memory().copy_root(|_| {})
    }

    /// Tries `done` now and after every event, until it holds or time is up.
    pub fn wait_until(
        &self,
        deadline: Deadline,
        mut done: impl FnMut() -> Result<bool>,
    ) -> Result<bool> {
        loop {
            let rings = self.memory().rings();
            if done()? {
                return Ok(true);
            }
            let Some(pause) = deadline.pause(LONGEST_PAUSE) else { return Ok(false) };
            self.memory().listen(rings, pause);
        }
    }

    /// Wakes everyone in [`wait_until`](Self::wait_until).
    pub fn ring(&self) {
        self.memory().ring();
    }

    /// Takes the writer lock. One thread of a member calls this at a time.
    ///
    /// A waiter holds the turnstile, which the writer before it must pass to write again. Without
    /// that, a busy process would keep the lock to itself.
    pub fn lock_writer(&self, deadline: Deadline) -> Result<bool> {
        let wanted = &self.memory().turn_wanted;
        if wanted.load(SeqCst) == 0 && self.locks.try_lock(WRITER)? {
            return Ok(true);
        }
        if !self.wait_until(deadline, || self.locks.try_lock(TURNSTILE))? {
            return Ok(false);
        }
        wanted.store(1, SeqCst);
        let locked = self.wait_until(deadline, || self.locks.try_lock(WRITER));
        wanted.store(0, SeqCst);
        self.locks.unlock(TURNSTILE);
        self.ring();
        locked
    }

    /// Says that the holder of the writer lock is at work. True if the one before it died at work.
    pub fn start_writing(&self) -> Result<bool> {
        if self.memory().poisoned.load(SeqCst) != 0 {
            return Err(Error::Poisoned);
        }
        Ok(self.memory().writing.swap(1, SeqCst) != 0)
    }

    pub fn is_anyone_writing(&self) -> bool {
        self.memory().writing.load(SeqCst) != 0
    }

    /// Gives up the writer lock. If the turn was not `tidy`, the next writer takes over as it
    /// would from a dead one.
    pub fn unlock_writer(&self, tidy: bool) {
        if !self.locks.owner.is_this_process() {
            return;
        }
        if tidy {
            self.memory().writing.store(0, SeqCst);
        }
        self.locks.unlock(WRITER);
        self.ring();
    }
}

impl Drop for Member {
    /// The last one out removes the lock file.
    fn drop(&mut self) {
        if !self.locks.owner.is_this_process() {
            return;
        }
        self.locks.unlock(PRESENCE);
        if matches!(self.locks.try_lock(GATE), Ok(true)) && matches!(self.is_alone(), Ok(true)) {
            self.lock_file.remove();
        }
    }
}
