//! The read-only mapping of the data file.
//!
//! The file changes underneath the mapping, but never in the places that an open transaction can
//! reach: those are reused only once no reader's pin covers them. So callers slice only what their
//! root leads to, and the slices are tied to the transaction's [`Window`].

use std::fs::File;
use std::io;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use memmap2::{MmapOptions, MmapRaw};
use rustix::process::{Resource, getrlimit};

/// Address space is cheap and a new mapping faults every page in again, so map well ahead.
const SMALLEST_MAP_BYTES: u64 = 1 << 26;
const MAP_HEADROOM: u64 = 4;
/// Where it is scarce, map ahead by this fraction, and leave the rest to the program.
const SCARCE_HEADROOM_RATIO: u64 = 16;
/// The stretch of the file that has one checksum.
const PAGE_BYTES: usize = 4096;

pub(super) struct Map {
    file: MmapRaw,
    /// Zeroed memory that costs nothing until it is touched.
    checksums: MmapRaw,
}

impl Map {
    pub fn new(file: &File, needed_bytes: u64) -> io::Result<Self> {
        let ample = needed_bytes.saturating_mul(MAP_HEADROOM).max(SMALLEST_MAP_BYTES);
        let modest = needed_bytes.saturating_add(needed_bytes / SCARCE_HEADROOM_RATIO + (1 << 20));
        let is_limited = getrlimit(Resource::As).current.is_some_and(|limit| ample > limit / 8);
        if !is_limited && let Ok(map) = Self::of_length(file, ample) {
            return Ok(map);
        }
        Self::of_length(file, modest).or_else(|_| Self::of_length(file, needed_bytes.max(1)))
    }

    fn of_length(file: &File, length: u64) -> io::Result<Self> {
        let length = usize::try_from(length).map_err(io::Error::other)?;
        let checksums_bytes = length.div_ceil(PAGE_BYTES) * size_of::<AtomicU32>();
        Ok(Self {
            file: MmapOptions::new().len(length).map_raw_read_only(file)?,
            checksums: MmapOptions::new().len(checksums_bytes).map_anon()?.into(),
        })
    }

    /// The caller has checked that the file is at least this long.
    pub fn window(self: &Arc<Self>, bytes: u64) -> Option<Window> {
        let length = usize::try_from(bytes).ok().filter(|&length| length <= self.file.len())?;
        Some(Window { start: self.file.as_ptr(), length, map: self.clone() })
    }
}

/// The part of the file that one transaction may read.
#[derive(Clone)]
pub(crate) struct Window {
    start: *const u8,
    length: usize,
    map: Arc<Map>,
}

// SAFETY: `start` points into `map`, which any thread may read and which the window keeps alive.
unsafe impl Send for Window {}
// SAFETY: as above; nothing is written through `start`.
unsafe impl Sync for Window {}

impl Window {
    #[inline]
    pub fn length_bytes(&self) -> u64 {
        self.length as u64
    }

    #[inline]
    pub fn bytes(&self, offset: u64, length: usize) -> Option<&[u8]> {
        if offset.checked_add(length as u64)? > self.length as u64 {
            return None;
        }
        // SAFETY: the range lies in the mapping and in the file, and the module's rule keeps it
        // unchanged while the slice lives.
        Some(unsafe { slice::from_raw_parts(self.start.add(offset as usize), length) })
    }

    /// The checksum with which the page at `offset` was last verified, through any window on this
    /// mapping. It is zero at first.
    #[inline]
    pub fn verified_checksum(&self, offset: u64) -> Option<&AtomicU32> {
        let index = (offset < self.length as u64).then_some(offset as usize / PAGE_BYTES)?;
        // SAFETY: the checksums are aligned, cover the whole mapping and are only used as atomics.
        Some(unsafe { &*self.map.checksums.as_ptr().cast::<AtomicU32>().add(index) })
    }

    /// How many pages have been read through this mapping.
    #[cfg(test)]
    pub fn pages_read(&self) -> usize {
        let checksums = (0..self.length_bytes())
            .step_by(PAGE_BYTES)
            .filter_map(|at| self.verified_checksum(at));
        checksums
            .filter(|checksum| checksum.load(std::sync::atomic::Ordering::Relaxed) != 0)
            .count()
    }

    /// Starts fetching the cache line at `offset`. Any offset is harmless.
    #[inline]
    pub fn prefetch(&self, offset: u64) {
        prefetch_at(self.start.wrapping_add(offset as usize));
    }
}

/// Starts fetching the cache line at an offset into some bytes, or past them, which is harmless.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8], offset: usize) {
    prefetch_at(bytes.as_ptr().wrapping_add(offset));
}

#[inline(always)]
fn prefetch_at(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
    let _ = address;
}
