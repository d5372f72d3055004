//! Every system call and all unsafe code of the engine. Linux is the supported platform; a port
//! replaces this module and nothing else.
//!
//! Whatever changes what is on the disk goes through [`Disk`], so that a simulated one can stand in.

#![allow(unsafe_code)]

mod byte_lock;
mod disk;
mod file;
mod lock_file;
mod map;
mod member;
mod process;
mod readers;
mod wait;

pub(crate) use byte_lock::RecordLocks;
pub(crate) use disk::{Disk, SystemDisk};
pub(crate) use file::{DataFile, NewFile};
#[cfg(feature = "export")]
pub(crate) use lock_file::LOCK_MAGIC;
pub(crate) use map::{Window, prefetch};
pub(crate) use member::{Gate, Member};
pub(crate) use process::random;
pub(crate) use readers::Pin;
pub(crate) use wait::Deadline;
pub use wait::Wait;

use std::io;

/// Turns a system call's -1 into its error, and repeats a call that a signal interrupted.
fn call(mut system_call: impl FnMut() -> i64) -> io::Result<i64> {
    loop {
        let result = system_call();
        if result >= 0 {
            return Ok(result);
        }
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}

/// Where `needle` first occurs in `bytes`.
pub(crate) fn find(bytes: &[u8], needle: &[u8]) -> Option<usize> {
    // SAFETY: both pointers and lengths describe live slices, which the call only reads.
    let found = unsafe {
        libc::memmem(bytes.as_ptr().cast(), bytes.len(), needle.as_ptr().cast(), needle.len())
    };
    (!found.is_null()).then(|| found.addr() - bytes.as_ptr().addr())
}
