//! Space, segments, frames and checkpoints. This layer knows nothing of records.
//!
//! A commit writes its tree pages without a sync, then its frame with one. The frame holds the
//! record versions themselves, so it is both their home and the redo log. After a crash, the trees
//! of the last checkpoint are intact, because their pages are held until the next checkpoint is
//! durable, and replaying the frames rebuilds the rest.

mod bitmap;
mod checkpoint;
mod image;
mod log;
mod recovery;
mod segments;
mod space;
mod writer;

pub(crate) use checkpoint::{checkpoint, new_root, read_header, take_over};
pub(crate) use image::Image;
pub(crate) use recovery::Unreplayed;
pub(crate) use segments::SegmentUse;
pub(crate) use writer::Writer;
