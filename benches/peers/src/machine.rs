//! The clock, the disk and the page cache.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// How many seconds `work` takes, and its result.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let result = std::hint::black_box(work()?);
    Ok((start.elapsed().as_secs_f64(), result))
}

/// The sample that this fraction of the samples does not exceed.
pub fn quantile(samples: &[f64], fraction: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * fraction).ceil() as usize).saturating_sub(1)]
}

pub fn median(samples: &[f64]) -> f64 {
    quantile(samples, 0.5)
}

/// A folder inside `parent` that is removed when dropped. It must be on a disk.
pub fn scratch_folder(parent: &Path) -> Result<TempDir> {
    let folder = fs::create_dir_all(parent)
        .and_then(|()| TempDir::with_prefix_in("ledger-", parent))
        .with_context(|| {
            format!("cannot write in {}; choose another --folder", parent.display())
        })?;
    let name = CString::new(folder.path().as_os_str().as_bytes())?;
    let mut status = MaybeUninit::<libc::statfs>::uninit();
    // SAFETY: the name ends in a zero byte, and the status is read only once the call has filled it.
    let kind = unsafe {
        ensure!(libc::statfs(name.as_ptr(), status.as_mut_ptr()) == 0, io::Error::last_os_error());
        status.assume_init().f_type
    };
    ensure!(
        kind != libc::TMPFS_MAGIC,
        "{} is in memory, where a sync costs nothing; choose a --folder on a disk",
        parent.display()
    );
    Ok(folder)
}

/// The bytes of a file, or of all those in a folder. Holes do not count.
pub fn bytes_on_disk(path: &Path) -> Result<u64> {
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        return fs::read_dir(path)?.map(|entry| bytes_on_disk(&entry?.path())).sum();
    }
    Ok(metadata.len().min(metadata.blocks() * 512))
}

/// Writes out whatever is pending on a file system, so that the next workload does not pay for it.
pub fn flush(folder: &Path) -> Result<()> {
    let folder = File::open(folder)?;
    // SAFETY: the descriptor is open.
    ensure!(unsafe { libc::syncfs(folder.as_raw_fd()) } == 0, io::Error::last_os_error());
    Ok(())
}

/// Drops a file from the page cache. Pages that are mapped would stay, so it must be closed.
pub fn evict(path: &Path) -> Result<()> {
    let file = File::open(path)?;
    file.sync_all()?;
    // SAFETY: the descriptor is open.
    let code = unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
    ensure!(code == 0, io::Error::from_raw_os_error(code));
    Ok(())
}

/// The processor, memory and kernel, in a line.
pub fn describe() -> Result<String> {
    let field = |path: &str, name: &str| -> Result<String> {
        let text = fs::read_to_string(path)?;
        let line = text.lines().find(|line| line.starts_with(name));
        let value = line.and_then(|line| line.split_once(':')).map_or("", |(_, value)| value);
        Ok(value.trim().trim_end_matches(" kB").to_owned())
    };
    Ok(format!(
        "{} cores ({}), {:.0} GiB of memory, Linux {}",
        std::thread::available_parallelism()?,
        field("/proc/cpuinfo", "model name")?,
        field("/proc/meminfo", "MemTotal")?.parse::<f64>()? / f64::from(1 << 20),
        fs::read_to_string("/proc/sys/kernel/osrelease")?.trim()
    ))
}
