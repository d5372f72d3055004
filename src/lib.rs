//! An embedded, change-tracked ISAM storage engine.
//!
//! One file keeps your records, their keys and, under numbered snapshots, every superseded version.
//! So you can read the past while others write, ask what changed, and roll back.
//!
//! ```
//! use ctisam::{Column, ColumnType, Database, KeyDef, TableDef, Where};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let db = Database::create(folder.path().join("stock.ism"))?;
//! let columns = [Column::new("item", ColumnType::Text), Column::new("count", ColumnType::Integer)];
//!
//! let mut tx = db.write()?;
//! let mut stock = tx.create_table("stock", &TableDef::columns(columns).key(KeyDef::on(["item"])))?;
//! stock.store(("bolt", 40))?;
//! tx.commit()?;
//! let monday = db.apply_snapshot()?;
//!
//! let mut tx = db.write()?;
//! tx.table("stock")?.write(("bolt", 25))?;
//! tx.commit()?;
//!
//! let view = db.read()?;
//! let stock = view.table("stock")?;
//! assert_eq!(stock.as_of(monday)?.read("bolt")?.unwrap().get_as::<i64>("count")?, 40);
//! assert_eq!(stock.select(Where::changes(monday, "now"))?.count(), 1);
//! # Ok::<(), ctisam::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Open a file, apply snapshots, roll back, free, back up | [`Database`] |
//! | Define a table | [`TableDef`], [`KeyDef`] |
//! | Store, write and delete | [`WriteTransaction`], [`TableMut`] |
//! | Read by key, or step through one | [`Table`], [`Cursor`], [`Row`] |
//! | Select, from the present or from history | [`Where`], [`Point`], [`CTInfo`] |
//! | Lock a record while someone edits it | [`Locker`] |
//! | Follow changes exactly once | [`Database::next_batch`], [`Batch`] |
//!
//! The default `cli` feature builds the programs and every job that they wrap. With
//! `default-features = false` there is only the engine, and `serde`, `load`, `export`, `parquet`,
//! `xlsx`, `sql`, `sync`, `import` and `synergy` each add their part.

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
pub mod remedy;
mod schema;
mod select;
#[cfg(test)]
mod simulation;
mod store;
mod table;
mod tuning;
#[cfg(feature = "serde")]
mod typed;
mod upkeep;

#[cfg(feature = "export")]
pub mod export;
#[cfg(feature = "import")]
pub mod import;
#[cfg(feature = "load")]
pub mod load;
pub mod local_time;
#[cfg(feature = "sql")]
pub mod sql;
#[cfg(feature = "sync")]
pub mod sync;
#[cfg(feature = "synergy")]
pub mod synergy;

pub use database::{
    Batch, Database, Lock, Locker, OpenOptions, ReadTransaction, TableMut, WriteTransaction,
};
pub use error::{Error, Result};
pub use history::{
    CTInfo, CTState, Commit, Consumer, Input, NewSnapshot, Point, Position, Settings, Snapshot,
    SnapshotNumber,
};
pub use os::{Interruption, Wait};
pub use schema::{
    Column, ColumnType, Date, Decimal, DuplicateOrder, Field, FieldType, FromValue, Key, KeyDef,
    KeyRef, Segment, SegmentSource, SegmentType, Shape, TableDef, Timestamp, Value,
};
pub use select::{Operand, Plan, Rows, Select, Where, byte_range, field};
pub use table::{ChangeKind, Contents, Counts, Cursor, Match, Record, RecordId, Row, Table, View};
pub use upkeep::{Salvage, Stats};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "serde"))]
#[doc = include_str!("../docs/library.md")]
struct LibraryGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/select.md")]
struct SelectGuide;
