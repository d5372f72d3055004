//! The lock file: memory that every member maps and uses only as atomics. It holds the published
//! root, a few flags and the reader table. Nothing in it outlives the last member.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};
use std::time::Duration;

use byteorder::{ByteOrder, LittleEndian};
use memmap2::MmapRaw;

use super::file::{create_like, is_named};
use super::{DataFile, random};
use crate::{Error, Result, limits};

/// Its last two bytes name the layout below. Programs that disagree on it cannot share a file.
pub(crate) const LOCK_MAGIC: [u8; 8] = *b"ctlock01";
const MAGIC: u64 = u64::from_le_bytes(LOCK_MAGIC);
const ROOT_WORDS: usize = 512;

#[repr(C)]
pub(super) struct Memory {
    magic: AtomicU64,
    /// Random, and tells this lock file from a stale or aliased one.
    pub identity: AtomicU64,
    pub members_ever: AtomicU64,
    /// Set while a writer is at work. Still set when the next one arrives, it says that one died.
    pub writing: AtomicU32,
    pub poisoned: AtomicU32,
    /// Set while someone holds the turnstile.
    pub turn_wanted: AtomicU32,
    /// Counts the events that someone may be waiting for.
    bell: AtomicU32,
    /// No reader slot at or past this index has ever been used.
    pub slots_used: AtomicU64,
    published: Published,
    pub slots: [Slot; limits::READERS],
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
pub(super) struct Slot {
    /// The member that uses the slot, or zero.
    pub member: AtomicU64,
    pub transaction: AtomicU64,
}

pub(super) struct LockFile {
    file: File,
    path: PathBuf,
    map: MmapRaw,
}

impl LockFile {
    fn path_for(data: &DataFile) -> PathBuf {
        let mut path = data.path().as_os_str().to_owned();
        path.push("-lock");
        path.into()
    }

    /// Makes a fresh lock file. An old one is unlinked, not reused: if the data file was replaced,
    /// the members of the previous one may still have it mapped.
    pub fn create(data: &DataFile) -> Result<Self> {
        let (path, like) = (Self::path_for(data), data.metadata()?);
        let make = || {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
            let file = create_like(&path, Some(like))?;
            // Reserved, not sparse: a store to a hole on a full disk would be a signal.
            data.disk.grow(&file, 0, size_of::<Memory>() as u64)?;
            Ok(Self { map: MmapRaw::map_raw(&file)?, file, path: path.clone() })
        };
        let lock_file: Self = make().map_err(Error::io("create the lock file", &path))?;
        lock_file.memory().identity.store(random(), Ordering::SeqCst);
        lock_file.memory().magic.store(MAGIC, Ordering::SeqCst);
        Ok(lock_file)
    }

    /// Opens the lock file that is there, if it is one of ours.
    pub fn open(data: &DataFile) -> Result<Option<Self>> {
        let path = Self::path_for(data);
        let open = || {
            let file = match File::options().read(true).write(true).open(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                file => file?,
            };
            if file.metadata()?.len() != size_of::<Memory>() as u64 {
                return Ok(None);
            }
            Ok(Some(Self { map: MmapRaw::map_raw(&file)?, file, path: path.clone() }))
        };
        let found: Option<Self> = open().map_err(Error::io("open the lock file", &path))?;
        Ok(found.filter(|found| found.memory().magic.load(Ordering::SeqCst) == MAGIC))
    }

    pub fn remove(&self) {
        if is_named(&self.file, &self.path) {
            // One that stays behind is harmless: the next first member replaces it.
            let _ = fs::remove_file(&self.path);
        }
    }

    #[inline]
    pub fn memory(&self) -> &Memory {
        // SAFETY: the mapping is page-aligned and as long as `Memory`, which is all atomics: any
        // bit pattern is valid, and other processes may change it at any time.
        unsafe { &*self.map.as_ptr().cast() }
    }
}

impl Memory {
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

    pub fn rings(&self) -> u32 {
        self.bell.load(Ordering::SeqCst)
    }

    /// Wakes every waiter, in every process, to look again.
    pub fn ring(&self) {
        self.bell.fetch_add(1, Ordering::SeqCst);
        // SAFETY: the pointer is to a live, aligned word.
        unsafe { libc::syscall(libc::SYS_futex, self.bell.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
    }

    /// Sleeps until the bell has rung more than `rings` times, or for `pause`, or less.
    pub fn listen(&self, rings: u32, pause: Duration) {
        let pause =
            libc::timespec { tv_sec: pause.as_secs() as _, tv_nsec: pause.subsec_nanos() as _ };
        // SAFETY: both pointers are to live values.
        unsafe {
            libc::syscall(libc::SYS_futex, self.bell.as_ptr(), libc::FUTEX_WAIT, rings, &pause)
        };
    }
}
