//! Rows and changes out: tables for people, CSV, TSV, JSONL, unloaded records, Parquet and xlsx.
//!
//! Every writer works in bounded memory and rounds nothing. A file appears whole or not at all.
//! Text stays text in a spreadsheet, and a control character never reaches a terminal raw.
//!
//! An [`Output`] is a place and a [`Format`]. Hand it to one of:
//!
//! | To write | Use |
//! |---|---|
//! | a table's records | [`records`] |
//! | any rows of values | [`RowWriter`] |
//! | changes, in any [`Layout`] | [`ChangeWriter`] |
//! | every version, with its period | [`scd2`] |
//! | the net change, for people | [`diff`] |
//! | the list of snapshots | [`log`] |
//!
//! ```
//! use ctisam::export::{Format, Heading, Output, RowWriter};
//! use ctisam::{ColumnType, Value};
//!
//! let mut csv = Vec::new();
//! let headings = [Heading::new("city", ColumnType::Text), Heading::untyped("count")];
//! let mut writer = RowWriter::new(Output::new(&mut csv, Format::Csv), headings)?;
//! writer.write(&[Value::from("Oslo"), Value::from(3)])?;
//! writer.finish()?;
//! assert_eq!(csv, b"city,count\nOslo,3\n");
//! # Ok::<(), ctisam::Error>(())
//! ```

mod changes;
mod csv;
mod diff;
mod envelope;
mod format;
mod json;
mod log;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod printable;
mod records;
mod rows;
mod scd2;
#[cfg(feature = "parquet")]
mod spool;
mod table;
#[cfg(feature = "xlsx")]
mod xlsx;

pub use changes::{ChangeWriter, Layout};
pub use diff::diff;
pub use format::Format;
pub use log::{log, log_by_table};
pub use output::Output;
pub use printable::printable;
pub use records::records;
pub use rows::{Heading, RowWriter, Written};
pub use scd2::scd2;
