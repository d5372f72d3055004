//! The jobs, each behind a feature. They use the public API and `engine::raw`, as any program could.

#[cfg(feature = "export")]
pub mod export;
#[cfg(any(feature = "import", feature = "load"))]
mod guard;
#[cfg(feature = "import")]
pub mod import;
#[cfg(feature = "load")]
pub mod load;
// Import uses only the reading half of it.
#[cfg(feature = "remote")]
#[cfg_attr(not(feature = "sync"), allow(dead_code))]
mod remote;
#[cfg(feature = "sql")]
pub mod sql;
#[cfg(feature = "sync")]
pub mod sync;
#[cfg(feature = "synergy")]
pub mod synergy;
