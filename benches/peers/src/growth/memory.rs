//! The memory that a call on a file takes: its heap, and the pages that it shares with other
//! processes through the lock file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use ctisam::Database;

use super::heap;
use crate::machine::timed;

const WATCH_INTERVAL: Duration = Duration::from_millis(10);

/// The two peaks need not fall together, so their sum is an upper bound.
pub struct Usage {
    pub heap_bytes: u64,
    pub lock_file_bytes: u64,
    pub seconds: f64,
}

/// Measures `work` and the closing of the file, which `work` returns if it is still open.
///
/// The lock file is measured just before closing. It is also watched all along, since it may
/// shrink earlier, and since `compact` closes the file itself.
pub fn measure(
    path: &Path,
    work: impl FnOnce() -> ctisam::Result<Option<Database>>,
) -> Result<Usage> {
    let folder = path.parent().context("the file has no folder")?;
    thread::scope(|scope| {
        let (working, ended) = mpsc::channel::<()>();
        let watcher = scope.spawn(move || {
            let mut peak = 0;
            while ended.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                peak = peak.max(lock_file_bytes(folder)?);
            }
            anyhow::Ok(peak)
        });
        let mut before_closing = 0;
        let (seconds, heap_bytes) = timed(|| {
            heap::peak_bytes(|| {
                let _database = work()?;
                before_closing = lock_file_bytes(folder)?;
                Ok(())
            })
        })?;
        drop(working);
        let watched = watcher.join().expect("the watcher panicked")?;
        Ok(Usage { heap_bytes, lock_file_bytes: watched.max(before_closing), seconds })
    })
}

/// The allocated bytes of the folder's lock files. One that has just been removed has none.
fn lock_file_bytes(folder: &Path) -> Result<u64> {
    let mut bytes = 0;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().contains("-lock") {
            bytes += entry.metadata().map_or(0, |metadata| metadata.blocks() * 512);
        }
    }
    Ok(bytes)
}
