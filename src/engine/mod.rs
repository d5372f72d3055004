//! The engine. Each layer uses only those above it in this list, and opens with an essay.
//!
//! | Layer | Job |
//! |---|---|
//! | [`tuning`] | The budgets |
//! | [`os`] | Files, mappings, locks and shared memory |
//! | [`format`](mod@format) | Headers, pages, frames and items, as bytes |
//! | [`btree`] | Copy-on-write B+trees |
//! | [`store`] | Space, slabs, commits and checkpoints |
//! | [`schema`] | Definitions, values and their encodings |
//! | [`table`] | One table's indexes, rows and cursors |
//! | [`history`] | Reading the past |
//! | [`edit`] | Every write |
//! | [`upkeep`] | Cleaning, copying, verifying and salvaging |
//! | [`select`] | Conditions, the planner and order |
//! | [`database`] | The front door |
//! | `typed` | Structs as records |
//! | `raw` | What the jobs need beyond the public API |

pub(crate) mod btree;
pub(crate) mod database;
pub(crate) mod edit;
pub(crate) mod format;
pub(crate) mod history;
pub(crate) mod os;
// Each job uses a part of it, and the engine none.
#[cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]
pub(crate) mod raw;
pub(crate) mod schema;
pub(crate) mod select;
#[cfg(test)]
mod simulation;
pub(crate) mod store;
pub(crate) mod table;
pub(crate) mod tuning;
#[cfg(feature = "serde")]
pub(crate) mod typed;
pub(crate) mod upkeep;
