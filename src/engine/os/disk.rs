//! The calls that change what is on the disk.

use std::fs::{self, File};
use std::io::{self, IoSlice};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{CWD, FallocateFlags, RenameFlags, fallocate, renameat_with};
use rustix::io::{Errno, ReadWriteFlags, pwritev2, retry_on_intr};

use super::file::folder_of;
use crate::engine::tuning::Tuning;

/// What a file runs on. Tests replace both parts.
#[derive(Clone)]
pub(crate) struct Host {
    pub disk: Arc<dyn Disk>,
    pub tuning: &'static Tuning,
}

impl Default for Host {
    fn default() -> Self {
        Self { disk: Arc::new(SystemDisk), tuning: &Tuning::USUAL }
    }
}

/// Whether a commit waits for the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    Synced,
    Unsynced,
}

/// Everything that the engine asks of storage, apart from reading it.
///
/// Until it is synced, each written sector, new length and new name may or may not survive a power
/// cut, independently of the others.
pub(crate) trait Disk: Send + Sync {
    fn write(&self, file: &File, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Returns once these bytes will survive a power cut. Other writes stay unsynced.
    fn write_durably(&self, file: &File, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Returns once all writes to the file, and its length, will survive a power cut.
    fn sync(&self, file: &File) -> io::Result<()>;

    /// Lengthens the file with zeros and reserves their space, so that writing there cannot run out.
    fn grow(&self, file: &File, from_bytes: u64, to_bytes: u64) -> io::Result<()>;

    /// Gives the space of some bytes back to the file system, if it can take it. They read as zeros.
    fn punch(&self, file: &File, bytes: Range<u64>) -> io::Result<()>;

    /// Reserves space again for any of these bytes that were punched, and keeps the others.
    fn refill(&self, file: &File, bytes: Range<u64>) -> io::Result<()>;

    fn truncate(&self, file: &File, to_bytes: u64) -> io::Result<()>;

    /// Renames a file, failing if the new name is taken.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Renames a file over another.
    fn replace(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Returns once the names in a folder will survive a power cut.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
}

/// The real disk. Where the kernel, a sandbox or the file system lacks a call, older ones do its work.
pub(crate) struct SystemDisk;

/// Whether an error can mean that a call, or one of its flags, is not available. If it meant something
/// else, the older calls will fail in the same way.
fn is_missing(error: Errno) -> bool {
    matches!(error, Errno::NOSYS | Errno::OPNOTSUPP | Errno::INVAL | Errno::PERM)
}

fn allocate_if_able(file: &File, flags: FallocateFlags, bytes: Range<u64>) -> io::Result<()> {
    match retry_on_intr(|| fallocate(file, flags, bytes.start, bytes.end - bytes.start)) {
        Err(error) if is_missing(error) => Ok(()),
        result => Ok(result?),
    }
}

impl Disk for SystemDisk {
    fn write(&self, file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    fn write_durably(&self, file: &File, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let part = [IoSlice::new(bytes)];
            let written =
                match retry_on_intr(|| pwritev2(file, &part, offset, ReadWriteFlags::DSYNC)) {
                    Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                    Err(error) if is_missing(error) => {
                        return self.write(file, offset, bytes).and_then(|()| self.sync(file));
                    }
                    written => written?,
                };
            bytes = &bytes[written..];
            offset += written as u64;
        }
        Ok(())
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        file.sync_data()
    }

    fn grow(&self, file: &File, from_bytes: u64, to_bytes: u64) -> io::Result<()> {
        let length = to_bytes - from_bytes;
        match retry_on_intr(|| fallocate(file, FallocateFlags::empty(), from_bytes, length)) {
            Err(error) if is_missing(error) => {
                let zeros = [0; 16 << 10];
                (from_bytes..to_bytes).step_by(zeros.len()).try_for_each(|offset| {
                    self.write(
                        file,
                        offset,
                        &zeros[..zeros.len().min((to_bytes - offset) as usize)],
                    )
                })
            }
            result => Ok(result?),
        }
    }

    fn punch(&self, file: &File, bytes: Range<u64>) -> io::Result<()> {
        allocate_if_able(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, bytes)
    }

    fn refill(&self, file: &File, bytes: Range<u64>) -> io::Result<()> {
        allocate_if_able(file, FallocateFlags::KEEP_SIZE, bytes)
    }

    fn truncate(&self, file: &File, to_bytes: u64) -> io::Result<()> {
        file.set_len(to_bytes)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(error) if is_missing(error) => {}
            result => return Ok(result?),
        }
        match fs::hard_link(from, to) {
            Err(error) if Errno::from_io_error(&error).is_some_and(is_missing) => {}
            result => return result.and_then(|()| fs::remove_file(from)),
        }
        // With no links either, those who create files here take turns.
        let folder = File::open(folder_of(to))?;
        folder.lock()?;
        match to.symlink_metadata() {
            Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
            Err(_) => fs::rename(from, to),
        }
    }

    fn replace(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        File::open(folder)?.sync_all()
    }
}
