//! Keeping a file in shape: the cleaner, copies for backup and compaction, checks and figures.

mod clean;
mod copy;
mod stats;
mod verify;
mod verify_table;

pub(crate) use clean::needs_cleaning;
pub use stats::Stats;
