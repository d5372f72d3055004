//! Every system call and all unsafe code of the engine. Linux is the supported platform; a port
//! replaces this module and nothing else.
//!
//! Whatever changes what is on the disk goes through [`Disk`], so that a simulated one can stand in.

#![allow(unsafe_code)]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("ctisam maps whole files and locks bytes past 2^60, so it needs a 64-bit target");

mod access;
mod byte_lock;
mod disk;
mod file;
mod interruption;
mod lock_file;
mod lock_table;
mod map;
mod member;
mod new_file;
mod process;
mod readers;
mod record_locks;
mod wait;

pub(crate) use access::Access;
#[cfg(test)]
pub(crate) use disk::{Disk, SystemDisk};
pub(crate) use disk::{Durability, Host};
pub(crate) use file::{DataFile, Purpose};
pub use interruption::Interruption;
pub(crate) use interruption::OnInterruption;
#[cfg(feature = "export")]
pub(crate) use lock_file::LOCK_SIGNATURE;
pub(crate) use map::{Window, prefetch};
pub(crate) use member::{Company, Gate, Member, Unchanging};
pub(crate) use new_file::NewFile;
#[cfg(feature = "export")]
pub(crate) use new_file::Unfinished;
pub(crate) use process::random;
pub(crate) use readers::Pin;
pub(crate) use record_locks::{Attempt, LockKey, LockOwner, WriteClaims};
pub(crate) use wait::Deadline;
pub use wait::Wait;
