//! Copy-on-write B+trees of byte keys and small values.
//!
//! A tree is just the [`PageRef`] of its root. Changing one copies the path to the leaf into
//! *drafts*, private buffers that get their page numbers and checksums only when they are written
//! out. So a published root never changes, and an abandoned transaction leaves nothing to undo.
//!
//! Damage gives `Corrupt`, never a panic or a loop: a page is checked against the checksum in its
//! parent, levels fall by one on the way down, and keys must rise from leaf to leaf.

mod blob;
mod cursor;
mod edit;
mod pages;
mod search;
#[cfg(test)]
mod tests;
mod walk;

pub(crate) use cursor::{Direction, Scout, TreeCursor, after_prefix};
pub(crate) use pages::{Pages, Released, Spares};
pub(crate) use search::{Approach, wide_head};
pub(crate) use walk::KeyRange;

#[cfg(doc)]
use crate::format::PageRef;
