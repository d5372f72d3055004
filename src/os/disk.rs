//! The calls that change what is on the disk.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::call;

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

    /// Renames a file, failing if the new name is taken.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Renames a file over another.
    fn replace(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Returns once the names in a folder will survive a power cut.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
}

/// The real disk.
pub(crate) struct SystemDisk;

impl Disk for SystemDisk {
    fn write(&self, file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    fn write_durably(&self, file: &File, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let part = libc::iovec { iov_base: bytes.as_ptr() as *mut _, iov_len: bytes.len() };
            // SAFETY: `part` describes a live slice, which the call only reads.
            let written = call(|| unsafe {
                libc::pwritev2(file.as_raw_fd(), &part, 1, offset as _, libc::RWF_DSYNC) as i64
            })?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            bytes = &bytes[written as usize..];
            offset += written as u64;
        }
        Ok(())
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        file.sync_data()
    }

    fn grow(&self, file: &File, from_bytes: u64, to_bytes: u64) -> io::Result<()> {
        let length = to_bytes - from_bytes;
        loop {
            // SAFETY: the call takes no pointers.
            match unsafe { libc::posix_fallocate(file.as_raw_fd(), from_bytes as _, length as _) } {
                0 => return Ok(()),
                libc::EINTR => {}
                code => return Err(io::Error::from_raw_os_error(code)),
            }
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let from = CString::new(from.as_os_str().as_bytes())?;
        let to = CString::new(to.as_os_str().as_bytes())?;
        let (here, flags) = (libc::AT_FDCWD, libc::RENAME_NOREPLACE);
        // SAFETY: both paths are live, NUL-terminated strings.
        call(|| unsafe {
            libc::syscall(libc::SYS_renameat2, here, from.as_ptr(), here, to.as_ptr(), flags) as _
        })
        .map(drop)
    }

    fn replace(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        File::open(folder)?.sync_all()
    }
}
