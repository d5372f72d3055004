//! Where a file's bytes go.

use crate::engine::table::View;
use crate::error::Result;

/// Where a file's bytes go, and who is reading it. The five parts add up to `file_bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The version of the file format.
    pub format_version: u32,
    /// The length of the file.
    pub file_bytes: u64,
    /// The active versions.
    pub live_bytes: u64,
    /// The superseded versions that are retained.
    pub history_bytes: u64,
    /// The keys, the change indexes and the catalog.
    pub index_bytes: u64,
    /// Versions and log entries that nothing needs, which the cleaner will reclaim.
    pub dead_bytes: u64,
    /// Space that will be used before the file grows, once no reader needs it.
    pub free_bytes: u64,
    /// Read transactions that are open, in all processes.
    pub readers: usize,
    /// How many commits behind the oldest of them is.
    pub oldest_reader_lag: Option<u64>,
}

/// The figures for this view, in a file of this length whose readers hold `pins`.
pub(crate) fn measure(view: &View, file_bytes: u64, pins: &[u64]) -> Result<Stats> {
    let root = &view.image.root;
    let live_bytes = view.tables().try_fold(0u64, |sum, table| {
        table.map(|table| sum.saturating_add(table.state.active_bytes))
    })?;
    let unwritten = root.tail.slab.end().address().0.saturating_sub(root.tail.next.0);
    let mut free_bytes = file_bytes.saturating_sub(root.end.address().0) + unwritten;
    view.image.vacant_extents(|extent| {
        free_bytes = free_bytes.saturating_add(extent.size_bytes());
        Ok(())
    })?;
    let written = root.slab_bytes.saturating_sub(unwritten);
    Ok(Stats {
        format_version: root.format_version(),
        file_bytes,
        live_bytes,
        history_bytes: root.live_bytes.saturating_sub(live_bytes),
        index_bytes: file_bytes.saturating_sub(free_bytes).saturating_sub(written),
        dead_bytes: written.saturating_sub(root.live_bytes),
        free_bytes,
        readers: pins.len(),
        oldest_reader_lag: pins
            .iter()
            .min()
            .map(|&oldest| root.transaction.0.saturating_sub(oldest)),
    })
}
