//! An embedded, change-tracked ISAM storage engine.

mod error;
pub mod limits;
mod schema;
mod select;
#[cfg(feature = "serde")]
mod typed;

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

pub use error::{Error, Result};
pub use schema::{
    Column, ColumnType, Date, Decimal, DuplicateOrder, Field, FieldType, KeyDef, Segment,
    SegmentType, Shape, Source, TableDef, Timestamp, Value,
};
pub use select::*;
