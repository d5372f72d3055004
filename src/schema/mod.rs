//! Definitions, values and their encodings. Nothing here touches a file.

mod columns;
mod decimal;
mod definition;
mod field;
mod from_value;
mod key;
mod probe;
mod revision;
mod stored;
mod table;
mod time;
pub(crate) mod time_text;
mod value;

pub(crate) use columns::Layout;
pub use decimal::Decimal;
pub use definition::{
    Column, DuplicateOrder, Field, FieldType, KeyDef, Segment, SegmentSource, SegmentType, Shape,
    TableDef,
};
pub use from_value::FromValue;
pub(crate) use from_value::value_as;
pub(crate) use key::{KeySpec, Part, PartSource};
pub(crate) use probe::Coverage;
pub use probe::{Key, KeyRef};
pub(crate) use revision::{Layouts, Revision};
pub(crate) use table::{Schema, compare_names};
pub use time::{Date, Timestamp};
pub(crate) use value::from_tuples;
pub use value::{ColumnType, Value};
