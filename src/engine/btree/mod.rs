//! Copy-on-write B+trees of byte keys and small values.
//!
//! A tree is just the [`PageRef`] of its root. Changing one copies the path to the leaf into *drafts*,
//! which only the transaction can reach. They lie in unused slots of the *arena*, which is shared
//! memory, or else on the heap until the commit copies them there. A page gets its number and its
//! checksum only when it is *sealed* into the file, children first. So a published root never changes, and an abandoned transaction
//! leaves nothing to undo.
//!
//! ```text
//! before              insert "m"                 sealed
//!   9                 draft 0                      21
//!  ╱ ╲                ╱     ╲                     ╱  ╲
//! 4   7              4     draft 1 (7 and "m")   4    20      pages 9 and 7 are released
//! ```
//!
//! A reader that began earlier still goes from 9 to 7. The layer above decides when those two pages may
//! be used again.
//!
//! Damage gives `Corrupt`, never a panic or a loop: a page is checked against the checksum in its
//! parent, levels fall by one on the way down, and keys must rise from leaf to leaf.

mod blob;
mod cursor;
mod edit;
mod journal;
mod pages;
mod place;
mod search;
mod separators;
mod slots;
#[cfg(test)]
mod tests;
mod walk;

pub(crate) use cursor::{Direction, Prefetcher, TreeCursor, after_prefix};
pub(crate) use journal::Epoch;
pub(crate) use pages::{Pages, Released, Spares};
pub(crate) use place::{Destination, DraftCounts};
pub(crate) use search::{Lookup, wide_head};
pub(crate) use slots::{Pins, Slots};
pub(crate) use walk::KeyRange;

#[cfg(doc)]
use crate::engine::format::PageRef;
