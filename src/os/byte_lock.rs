//! Locks on bytes far past the end of the data file.
//!
//! They belong to an open file description, so they need no process ids, die with their holder,
//! and are not disturbed when the process closes the file somewhere else. A description sees its
//! own locks as free.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use super::process::Owner;
use super::{DataFile, call};
use crate::{Error, Result};

const FIRST: u64 = 1 << 60;
/// Held while joining or leaving.
pub(super) const GATE: u64 = FIRST;
/// Shared by every member.
pub(super) const PRESENCE: u64 = FIRST + 2;
pub(super) const WRITER: u64 = FIRST + 4;
/// Held by whoever is next in line to write.
pub(super) const TURNSTILE: u64 = FIRST + 6;
/// Plus the lock file's random number: shared by the members that use that lock file.
pub(super) const LOCK_FILES: u64 = FIRST + (1 << 56);
/// Plus a member's number: held while it lives.
pub(super) const MEMBERS: u64 = FIRST + (2 << 56);
/// Fourteen bits of table id, then 48 bits of hashed record id.
const RECORDS: Range<u64> = 1 << 62..i64::MAX as u64;

/// One description of the data file, and the locks that it holds.
pub(super) struct ByteLocks {
    file: File,
    path: PathBuf,
    pub owner: Owner,
}

impl ByteLocks {
    pub fn new(data: &DataFile) -> Result<Self> {
        // Going through the descriptor finds the same file even if it has been renamed.
        let descriptor = format!("/proc/self/fd/{}", data.file.as_raw_fd());
        let file = File::options().read(true).write(true).open(&descriptor);
        let file = file.map_err(Error::io("reopen", descriptor.as_ref()))?;
        Ok(Self { file, path: data.path().to_owned(), owner: Owner::this_process() })
    }

    pub fn try_lock(&self, byte: u64) -> Result<bool> {
        match self.control(libc::F_OFD_SETLK, libc::F_WRLCK, byte..byte + 1) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                Ok(false)
            }
            result => result.map(|_| true).map_err(Error::io("lock", &self.path)),
        }
    }

    /// Takes a shared lock on a byte that nobody locks exclusively.
    pub fn share(&self, byte: u64) -> Result<()> {
        let result = self.control(libc::F_OFD_SETLK, libc::F_RDLCK, byte..byte + 1);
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
        self.any_held(byte..byte + 1)
    }

    fn any_held(&self, bytes: Range<u64>) -> Result<bool> {
        let found = self.control(libc::F_OFD_GETLK, libc::F_WRLCK, bytes);
        Ok(found.map_err(Error::io("lock", &self.path))? != libc::F_UNLCK)
    }

    fn control(&self, command: i32, kind: i32, bytes: Range<u64>) -> io::Result<i32> {
        // SAFETY: `flock` is plain integers, for which zero is valid.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        lock.l_type = kind as _;
        lock.l_start = bytes.start as _;
        lock.l_len = (bytes.end - bytes.start) as _;
        // SAFETY: these commands take a pointer to a live `flock`.
        call(|| unsafe { libc::fcntl(self.file.as_raw_fd(), command, &mut lock) }.into())?;
        Ok(lock.l_type.into())
    }
}

impl Drop for ByteLocks {
    /// Closing is not enough: a child between fork and exec keeps the description alive.
    fn drop(&mut self) {
        self.unlock_range(FIRST..RECORDS.end);
    }
}

/// One owner of record locks.
pub(crate) struct RecordLocks(ByteLocks);

impl RecordLocks {
    pub fn new(data: &DataFile) -> Result<Self> {
        ByteLocks::new(data).map(Self)
    }

    /// The byte that stands for a record. Every release must agree on it: the hash is FNV-1a.
    pub fn byte(table: u32, record_id: &[u8]) -> u64 {
        let hash = record_id.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        let bytes = Self::table_bytes(table);
        bytes.start + hash % (bytes.end - bytes.start)
    }

    fn table_bytes(table: u32) -> Range<u64> {
        let start = RECORDS.start + (u64::from(table & 0x3fff) << 48);
        start..start + (1 << 48) - 1
    }

    pub fn try_lock(&self, byte: u64) -> Result<bool> {
        self.0.try_lock(byte)
    }

    pub fn unlock(&self, byte: u64) {
        self.0.unlock(byte);
    }

    pub fn unlock_all(&self) {
        self.0.unlock_range(RECORDS);
    }

    pub fn others_hold(&self, byte: u64) -> Result<bool> {
        self.0.is_held(byte)
    }

    pub fn others_hold_any_in(&self, table: u32) -> Result<bool> {
        self.0.any_held(Self::table_bytes(table))
    }

    pub fn others_hold_any(&self) -> Result<bool> {
        self.0.any_held(RECORDS)
    }
}
