//! Space, slabs, commits and checkpoints. This layer knows nothing of records.
//!
//! A commit writes its tree pages without a sync, and then its frame with one. The frame holds the
//! record versions themselves, so it is both their home and the redo log. The trees on the disk are
//! therefore known to be good only as of the last *checkpoint*, which syncs the file and writes the
//! root to the headers. That checkpoint's pages are not used again until the next one is durable.
//!
//! ```text
//! checkpoint at 10    the headers hold root 10 and a new salt, S
//! commit 11           tree pages, unsynced; a frame (S, 11), synced
//! commit 12           tree pages, unsynced; a frame (S, 12), synced
//! power cut           any of those tree pages may be lost
//! next open           starts from root 10, replays frames 11 and 12, checkpoints with salt T
//! ```
//!
//! A frame left over from before a checkpoint has another salt, and so is never replayed. A commit that
//! did something which frames do not describe ends in a checkpoint of its own.

mod bitmap;
mod checkpoint;
mod image;
mod log;
mod recovery;
mod slabs;
mod space;
mod writer;

pub(crate) use checkpoint::{checkpoint, new_root, read_header, take_over};
pub(crate) use image::Image;
pub(crate) use recovery::Unreplayed;
pub(crate) use slabs::SlabUse;
pub(crate) use writer::Writer;
