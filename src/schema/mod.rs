//! Definitions, values and their encodings. Nothing here touches a file.

mod decimal;
mod definition;
mod time;
mod value;

pub use decimal::Decimal;
pub use definition::{
    Column, DuplicateOrder, Field, FieldType, KeyDef, Segment, SegmentType, Shape, Source, TableDef,
};
pub use time::{Date, Timestamp};
pub use value::{ColumnType, Value};
