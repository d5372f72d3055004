//! Locks on bytes far past the end of a file.
//!
//! They belong to an open file description, so they need no process ids, die with their holder,
//! and are not disturbed when the process closes the file somewhere else. A description sees its
//! own locks as free.
//!
//! The kernel searches all of a file's locks at every call. So those that each handle holds for life
//! lie on the data file, and those that every commit takes lie on the lock file, which has no others.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use super::DataFile;
use super::process::Owner;
use crate::error::{Error, Result};

const ALL: Range<u64> = 1 << 60..1 << 61;

/// On the data file: held while joining or leaving, and shared by those who have it open as
/// immutable.
pub(super) const GATE: u64 = ALL.start;
/// On the data file: shared by every member.
pub(super) const PRESENCE: u64 = ALL.start + 2;
/// On the data file, plus the lock file's random number: shared by the members that use that one.
pub(super) const LOCK_FILES: u64 = ALL.start + (1 << 56);
/// On the data file, plus a member's number: held while it lives.
pub(super) const MEMBERS: u64 = ALL.start + (2 << 56);

/// On the lock file: held by the writer.
pub(super) const WRITER: u64 = ALL.start;
/// On the lock file: held by whoever is next in line to write.
pub(super) const TURNSTILE: u64 = ALL.start + 2;
/// On the lock file: held while changing the table of record locks.
pub(super) const LOCK_TABLE: u64 = ALL.start + 4;
/// On the lock file: held while syncing and publishing staged commits.
pub(super) const SYNCER: u64 = ALL.start + 6;

/// One description of a file, and the locks that it holds.
pub(super) struct ByteLocks {
    pub file: File,
    pub path: PathBuf,
    pub owner: Owner,
}

impl ByteLocks {
    pub fn new(file: File, path: &Path) -> Self {
        Self { file, path: path.to_owned(), owner: Owner::this_process() }
    }

    pub fn on(data: &DataFile) -> Result<Self> {
        let file = data.file.try_clone().map_err(Error::io("lock", data.path()))?;
        Ok(Self::new(file, data.path()))
    }

    pub fn try_lock(&self, byte: u64) -> Result<bool> {
        self.try_take(libc::F_WRLCK, byte)
    }

    pub fn try_share(&self, byte: u64) -> Result<bool> {
        self.try_take(libc::F_RDLCK, byte)
    }

    fn try_take(&self, kind: i32, byte: u64) -> Result<bool> {
        match self.control(libc::F_OFD_SETLK, kind, byte..byte + 1) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                Ok(false)
            }
            result => result.map(|_| true).map_err(Error::io("lock", &self.path)),
        }
    }

    /// Waits for a lock that nobody holds for more than a moment.
    pub fn lock(&self, byte: u64) -> Result<()> {
        let result = self.control(libc::F_OFD_SETLKW, libc::F_WRLCK, byte..byte + 1);
        result.map(drop).map_err(Error::io("lock", &self.path))
    }

    pub fn unlock(&self, byte: u64) {
        self.unlock_range(byte..byte + 1);
    }

    fn unlock_range(&self, bytes: Range<u64>) {
        if self.owner.is_this_process() {
            // Should this fail, closing the description still releases the lock.
            let _ = self.control(libc::F_OFD_SETLK, libc::F_UNLCK, bytes);
        }
    }

    /// Whether another description holds this byte.
    pub fn is_held(&self, byte: u64) -> Result<bool> {
        Ok(self.holding(byte)? != libc::F_UNLCK)
    }

    /// Whether other descriptions share this byte, as opposed to one having it alone.
    pub fn is_shared(&self, byte: u64) -> Result<bool> {
        Ok(self.holding(byte)? == libc::F_RDLCK)
    }

    fn holding(&self, byte: u64) -> Result<i32> {
        let found = self.control(libc::F_OFD_GETLK, libc::F_WRLCK, byte..byte + 1);
        found.map_err(Error::io("lock", &self.path))
    }

    fn control(&self, command: i32, kind: i32, bytes: Range<u64>) -> io::Result<i32> {
        // SAFETY: `flock` is plain integers, for which zero is valid.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        lock.l_type = kind as _;
        lock.l_start = bytes.start as _;
        lock.l_len = (bytes.end - bytes.start) as _;
        // SAFETY: these commands take a pointer to a live `flock`.
        while unsafe { libc::fcntl(self.file.as_raw_fd(), command, &mut lock) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(lock.l_type.into())
    }
}

impl Drop for ByteLocks {
    /// Closing is not enough: a mapping, or a child between fork and exec, keeps the description
    /// alive.
    fn drop(&mut self) {
        self.unlock_range(ALL);
    }
}
