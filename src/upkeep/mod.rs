//! Keeping a file in shape: cleaning, copying, checking, measuring and salvaging.

mod clean;
mod copy;
mod salvage;
mod scavenge;
mod stats;
mod verify;
mod verify_table;

pub(crate) use clean::needs_cleaning;
pub use salvage::Salvage;
pub(crate) use salvage::salvage;
pub use stats::Stats;
