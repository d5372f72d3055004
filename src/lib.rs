//! An embedded, change-tracked ISAM storage engine.

// The crash simulator shares the integration tests' model, which names this crate as they do.
#[cfg(test)]
extern crate self as ctisam;

mod btree;
mod database;
mod error;
mod format;
mod history;
pub mod limits;
mod os;
mod schema;
mod select;
#[cfg(test)]
mod simulation;
mod store;
mod table;
#[cfg(feature = "serde")]
mod typed;
mod upkeep;

#[cfg(feature = "export")]
pub mod export;
#[cfg(feature = "import")]
pub mod import;
#[cfg(feature = "load")]
pub mod load;
#[cfg(feature = "local-time")]
pub mod local_time;
#[cfg(feature = "sql")]
pub mod sql;
#[cfg(feature = "sync")]
pub mod sync;
#[cfg(feature = "synergy")]
pub mod synergy;

pub use database::{
    Batch, Database, Lock, Locker, Options, ReadTransaction, TableMut, WriteTransaction,
};
pub use error::{Error, Result};
pub use history::{
    CTInfo, CTState, Commit, Consumer, NewSnapshot, Point, Position, Settings, Snapshot,
    SnapshotNumber,
};
pub use os::Wait;
pub use schema::{
    Column, ColumnType, Date, Decimal, DuplicateOrder, Field, FieldType, Key, KeyDef, KeyRef,
    Segment, SegmentType, Shape, Source, TableDef, Timestamp, Value,
};
pub use select::*;
pub use table::{ChangeKind, Contents, Counts, Cursor, Match, Record, RecordId, Row, Table, View};
pub use upkeep::{Salvage, Stats};
