//! A table's indexes, and reading through them.
//!
//! | Tree | Key | Value |
//! |---|---|---|
//! | primary | record id | the active version |
//! | alternate | key, tie-break, record id | when the entry appeared |
//! | changes | sequence | a [`Change`] |
//! | deleted | record id | the sequence of the deletion |
//! | retired | an alternate entry's key, when it left | when it appeared |
//!
//! The present is in the first two alone. The past is those two merged with the last two, each
//! record walked back through its changes.

mod change;
mod contents;
mod cursor;
mod departures;
mod entry;
mod lookahead;
mod origins;
mod read;
mod record;
mod row;
mod scan;
mod state;
mod states;
mod view;

pub(crate) use change::Change;
pub use change::ChangeKind;
pub(crate) use contents::Body;
pub use contents::Contents;
pub use cursor::{Cursor, Match};
pub(crate) use entry::{Entry, EntryValue, past_sequence};
pub(crate) use origins::Origins;
pub use read::Table;
pub use record::{Record, RecordId};
pub use row::Row;
pub(crate) use row::Shown;
pub(crate) use scan::Scan;
pub use state::Counts;
pub(crate) use state::{Filled, KeyTrees, TableState};
pub use view::View;
pub(crate) use view::{Catalog, CatalogKey};
