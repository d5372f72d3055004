//! The lock file: memory that every member maps and uses only as atomics. It holds the published
//! root, a few flags, the reader table and the record locks. Nothing in it outlives the last member.
//!
//! It is `NAME-lock`, unless that is taken by something that is not ours, or that a killed process of
//! another user left where we may not remove it. Then it is `NAME-lock2`, and so on.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};
use std::time::Duration;

use byteorder::{ByteOrder, LittleEndian};
use memmap2::{MmapOptions, MmapRaw};
use rustix::thread::futex;

use super::access::PRIVATE_MODE;
use super::byte_lock::ByteLocks;
use super::file::{is_named, open_regular};
use super::lock_table::TableHeader;
use super::record_locks::WrittenFilter;
use super::{DataFile, random};
use crate::error::{Error, Result};
use crate::limits;

/// How a lock file begins, in every release.
pub(crate) const LOCK_SIGNATURE: [u8; 6] = *b"ctlock";
/// The last two bytes name the layout below. Programs that disagree on it cannot share a file.
const MAGIC: [u8; 8] = *b"ctlock02";
const MOST_NAMES: usize = 64;
const ROOT_WORDS: usize = 512;

#[repr(C)]
pub(super) struct SharedMemory {
    _magic: AtomicU64,
    /// Random, and tells this lock file from a stale or aliased one.
    pub identity: AtomicU64,
    pub members_ever: AtomicU64,
    /// Set while a writer is at work. Still set when the next one arrives, it says that one died.
    pub writing: AtomicU32,
    /// The member and the thread that hold the writer lock, or zeros, and a count of their turns.
    pub writer: AtomicU64,
    pub writing_thread: AtomicU64,
    pub turns: AtomicU64,
    pub poisoned: AtomicU32,
    /// Set while someone holds the turnstile.
    pub turn_wanted: AtomicU32,
    /// Counts the events that someone may be waiting for.
    events: AtomicU32,
    /// No reader slot at or past this index has ever been used.
    pub slots_used: AtomicU64,
    published: Published,
    pub slots: [ReaderSlot; limits::READERS],
    pub lock_table: TableHeader,
    pub written: WrittenFilter,
}

/// Two copies of the root and one switch, so that a writer's death never leaves half a root.
#[repr(C, align(64))]
struct Published {
    /// Counts publications. Its low bit picks the current copy.
    switch: AtomicU64,
    words: [AtomicU64; 2],
    roots: [[AtomicU64; ROOT_WORDS]; 2],
}

/// One reader's claim, on a cache line of its own.
#[repr(C, align(64))]
pub(super) struct ReaderSlot {
    /// The member that uses the slot, or zero.
    pub member: AtomicU64,
    pub transaction: AtomicU64,
}

pub(super) struct LockFile {
    pub locks: ByteLocks,
    map: MmapRaw,
}

/// The names that a data file's lock file can have, in the order in which they are tried.
fn paths_for(data: &DataFile) -> impl Iterator<Item = PathBuf> {
    (1..=MOST_NAMES).map(|number| {
        let mut path = data.path().as_os_str().to_owned();
        path.push(if number == 1 { "-lock".into() } else { format!("-lock{number}") });
        path.into()
    })
}

fn first_bytes(mut file: &File) -> io::Result<[u8; 8]> {
    let mut start = [0; 8];
    file.read_exact(&mut start).map(|()| start)
}

/// Whether this is a lock file of any release, or the zeros that a power cut can leave of one.
fn is_lock_file(path: &Path) -> io::Result<bool> {
    let Some(file) = open_regular(path, File::options().read(true))? else { return Ok(false) };
    let (start, has_our_length) = (first_bytes(&file)?, file.metadata()?.len() == FIXED_BYTES);
    Ok(start.starts_with(&LOCK_SIGNATURE) || start == [0; 8] && has_our_length)
}

const FIXED_BYTES: u64 = size_of::<SharedMemory>() as u64;

impl LockFile {
    /// Makes a fresh lock file. An old one is unlinked, not reused: if the data file was replaced,
    /// the members of the previous one may still have it mapped.
    pub fn create(data: &DataFile) -> Result<Self> {
        let mut outcome = Err(Error::Busy { reason: "it has no name for a lock file" });
        for path in paths_for(data) {
            if is_lock_file(&path).unwrap_or(false) {
                _ = fs::remove_file(&path);
            }
            let mut options = File::options();
            let file =
                options.read(true).write(true).create_new(true).mode(PRIVATE_MODE).open(&path);
            let is_taken = file.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::AlreadyExists);
            let made = file.and_then(|file| {
                Self::fill(file, &path, data).inspect_err(|_| _ = fs::remove_file(&path))
            });
            outcome = made.map_err(Error::io("create the lock file", &path));
            if !is_taken {
                break;
            }
        }
        outcome
    }

    fn fill(mut file: File, path: &Path, data: &DataFile) -> io::Result<Self> {
        // First, so that whatever a kill leaves of it is known for ours.
        file.write_all(&MAGIC)?;
        super::Access::of(&data.file)?.share_with(&file)?;
        // Reserved, not sparse: a store to a hole on a full disk would be a signal.
        data.host.disk.grow(&file, MAGIC.len() as u64, FIXED_BYTES)?;
        let lock_file = Self::map(file, path)?;
        lock_file.memory().identity.store(random(), Ordering::SeqCst);
        Ok(lock_file)
    }

    fn map(file: File, path: &Path) -> io::Result<Self> {
        let map = MmapOptions::new().len(size_of::<SharedMemory>()).map_raw(&file)?;
        Ok(Self { map, locks: ByteLocks::new(file, path) })
    }

    /// The lock files of this layout that lie beside a data file. Some may be stale.
    pub fn beside(data: &DataFile) -> impl Iterator<Item = Result<Self>> {
        let open = |path: &Path| match open_regular(path, File::options().read(true).write(true))? {
            Some(file) if file.metadata()?.len() >= FIXED_BYTES && first_bytes(&file)? == MAGIC => {
                Self::map(file, path).map(Some)
            }
            _ => Ok(None),
        };
        paths_for(data).filter_map(move |path| {
            open(&path).map_err(Error::io("open the lock file", &path)).transpose()
        })
    }

    pub fn grow(&self, data: &DataFile, to_bytes: u64) -> Result<()> {
        let ByteLocks { file, path, .. } = &self.locks;
        let grow = |length| {
            if length < to_bytes { data.host.disk.grow(file, length, to_bytes) } else { Ok(()) }
        };
        file.metadata().and_then(|found| grow(found.len())).map_err(Error::io("grow", path))
    }

    pub fn remove(&self) {
        if is_named(&self.locks.file, &self.locks.path) {
            // One that stays behind is harmless: the next first member replaces or avoids it.
            let _ = fs::remove_file(&self.locks.path);
        }
    }

    #[inline]
    pub fn memory(&self) -> &SharedMemory {
        // SAFETY: the mapping is page-aligned and as long as `SharedMemory`, which is all atomics: any
        // bit pattern is valid, and other processes may change it at any time.
        unsafe { &*self.map.as_ptr().cast() }
    }
}

impl SharedMemory {
    /// Makes `root` current. Only the holder of the writer lock calls this.
    pub fn publish(&self, root: &[u8]) {
        let next = self.published.switch.load(Ordering::SeqCst).wrapping_add(1);
        fence(Ordering::Release);
        for (word, bytes) in
            self.published.roots[next as usize % 2].iter().zip(root.chunks_exact(8))
        {
            word.store(LittleEndian::read_u64(bytes), Ordering::Relaxed);
        }
        self.published.words[next as usize % 2].store(root.len() as u64 / 8, Ordering::Relaxed);
        self.published.switch.store(next, Ordering::SeqCst);
    }

    /// Copies the current root. `claim` gets its first word on each attempt, and the root is known
    /// to have still been current after the last one.
    #[inline]
    pub fn copy_root(&self, mut claim: impl FnMut(u64)) -> Vec<u8> {
        loop {
            let seen = self.published.switch.load(Ordering::SeqCst);
            let words = &self.published.roots[seen as usize % 2];
            let count = self.published.words[seen as usize % 2].load(Ordering::Relaxed) as usize;
            let mut root = vec![0; 8 * count.min(ROOT_WORDS)];
            for (word, bytes) in words.iter().zip(root.chunks_exact_mut(8)) {
                LittleEndian::write_u64(bytes, word.load(Ordering::Relaxed));
            }
            claim(words[0].load(Ordering::Relaxed));
            fence(Ordering::SeqCst);
            if self.published.switch.load(Ordering::SeqCst) == seen {
                return root;
            }
        }
    }

    pub fn events(&self) -> u32 {
        self.events.load(Ordering::SeqCst)
    }

    /// Wakes every waiter, in every process, to look again.
    pub fn notify(&self) {
        self.events.fetch_add(1, Ordering::SeqCst);
        _ = futex::wake(&self.events, futex::Flags::empty(), i32::MAX as u32);
    }

    /// Sleeps until there have been more than `seen` events, or for `pause`, or less.
    pub fn sleep(&self, seen: u32, pause: Duration) {
        _ = futex::wait(&self.events, futex::Flags::empty(), seen, pause.try_into().ok().as_ref());
    }
}
