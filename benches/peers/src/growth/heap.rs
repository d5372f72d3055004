//! An allocator that can measure the peak of the heap. Until asked it counts nothing, so that it
//! does not slow the engines that allocate most.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

use anyhow::Result;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static BYTES: AtomicIsize = AtomicIsize::new(0);
static PEAK_BYTES: AtomicIsize = AtomicIsize::new(0);

/// The most that the heap grew while `work` ran.
pub fn peak_bytes(work: impl FnOnce() -> Result<()>) -> Result<u64> {
    BYTES.store(0, Relaxed);
    PEAK_BYTES.store(0, Relaxed);
    IS_COUNTING.store(true, Relaxed);
    let result = work();
    IS_COUNTING.store(false, Relaxed);
    result.map(|()| PEAK_BYTES.load(Relaxed) as u64)
}

struct Counting;

fn count(change: isize) {
    if IS_COUNTING.load(Relaxed) {
        PEAK_BYTES.fetch_max(BYTES.fetch_add(change, Relaxed) + change, Relaxed);
    }
}

// SAFETY: every call goes to the system allocator with its arguments unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller keeps this same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller keeps this same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size as isize - layout.size() as isize);
        // SAFETY: the caller keeps this same contract.
        unsafe { System.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller keeps this same contract.
        unsafe { System.dealloc(block, layout) }
    }
}
