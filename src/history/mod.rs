//! The write path and everything built on its history: marks, views, rollback, free and consumers.
//!
//! A version is written once and stays where it is. Superseding it moves a link from the primary
//! index to the change index. With `A=1` in place and a snapshot between the two lines:
//!
//! ```text
//!                       primary    changes
//! write A=2, write A=3  A → 3      7: update, shows 3, before 1
//! delete A              (none)     7: as above;  9: delete, shows 3, before 3, links to 7
//! ```
//!
//! The first two writes *fold* into one entry, and version 2 is dead at once. Folding stops at a
//! *mark*: a snapshot, a consumer's position, or a commit in a file that tracks commits. Marks are
//! therefore exactly the points at which the past can be read.

mod alter;
mod bulk;
mod consumers;
mod context;
mod convert;
mod editor;
mod fold;
mod free;
mod info;
mod keys;
mod marks;
mod point;
mod properties;
mod range;
mod relocate;
mod replay;
mod rollback;
mod run;
mod snapshot;
mod write;
mod zone;

pub use consumers::Consumer;
pub(crate) use consumers::Stranding;
pub(crate) use editor::Editor;
pub use info::{CTInfo, CTState, Commit};
pub(crate) use keys::Move;
pub(crate) use marks::MarkKind;
pub use point::{Point, Position, SnapshotNumber};
pub(crate) use range::Changes;
pub use snapshot::{Input, NewSnapshot, Settings, Snapshot};
pub(crate) use write::Intent;
