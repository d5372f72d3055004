//! Rust structs as column records, through serde.
//!
//! Fields meet columns by name, in any ASCII letter case. `write.rs` is a serializer that takes a
//! struct apart into values, and `read.rs` offers a row's values to serde as a map.
//!
//! ```text
//! Account { id: 7u32, closed: None }   ◀─▶   id = Integer(7), closed = NULL
//! ```
//!
//! A conversion between types is exact or an error, except that an `f32` takes the nearest value.
//! Serde is optional, so the public methods that use it are here and not with their types.

mod read;
mod scalars;
mod write;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::database::TableMut;
use crate::engine::schema::{Column, ColumnLayouts, ColumnType, PartSource, Shape, Value};
use crate::engine::table::{ChangeKind, Record, RecordId, Row, Table};
use crate::error::{Error, Result};

impl<'a> Row<'a> {
    /// Reads the row as a struct, by field name. A `&str` or `&[u8]` field borrows from the file.
    ///
    /// Columns without a field are passed over. A field whose column is NULL or absent, as in a
    /// record older than the column, must be an `Option` or have `#[serde(default)]`. A field finds
    /// its column through renames, so one struct reads every snapshot.
    pub fn deserialize<T: Deserialize<'a>>(&self) -> Result<T> {
        deserialize(&self.table.schema.layouts, self.columns(), &self.values()?)
    }
}

impl Record {
    /// Reads the copy as a struct, as [`Row::deserialize`] does.
    pub fn deserialize<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        deserialize(&self.schema.layouts, self.columns(), &self.values()?)
    }
}

fn deserialize<'a, T: Deserialize<'a>>(
    layouts: &'a ColumnLayouts,
    columns: &'a [Column],
    values: &[Value<'a>],
) -> Result<T> {
    read::record(layouts, columns, values).map_err(|Mismatch(problem)| {
        let name = std::any::type_name::<T>();
        Error::invalid(format!("cannot read the record as {name}: {problem}"))
    })
}

impl TableMut<'_> {
    /// As [`store`](Self::store), from a struct. Columns without a field are NULL, but every column
    /// of the primary key needs one.
    pub fn store_struct<T: Serialize + ?Sized>(&mut self, record: &T) -> Result<RecordId> {
        let given = given_values(self.as_table(), record)?;
        self.store(given.into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>())
    }

    /// As [`write`](Self::write), from a struct. Columns without a field keep their values, so an
    /// older program does not erase what a newer one added.
    pub fn write_struct<T: Serialize + ?Sized>(&mut self, record: &T) -> Result<bool> {
        self.write(&merged_values(self.as_table(), record)?)
    }

    /// As [`put`](Self::put), from a struct: [`write_struct`](Self::write_struct) if the record
    /// exists, and otherwise [`store_struct`](Self::store_struct).
    pub fn put_struct<T: Serialize + ?Sized>(&mut self, record: &T) -> Result<Option<ChangeKind>> {
        self.put(&merged_values(self.as_table(), record)?)
    }
}

/// For each column, the value of the field of its name, if there is one.
fn given_values<T: Serialize + ?Sized>(
    table: Table<'_>,
    record: &T,
) -> Result<Vec<Option<Value<'static>>>> {
    let refusal = |Mismatch(problem)| {
        let (name, table) = (std::any::type_name::<T>(), table.name());
        Error::invalid(format!("cannot put {name} in table {table:?}: {problem}"))
    };
    if table.shape() != Shape::Columns {
        return Err(refusal(Mismatch("it holds byte records; store bytes instead".into())));
    }
    let values = write::record(table.columns(), record).map_err(refusal)?;
    match key_columns(table).find(|&index| values[index].is_none()) {
        None => Ok(values),
        Some(index) => Err(refusal(Mismatch(format!(
            "it has no field for {:?}, a column of the primary key; add one",
            table.columns()[index].name
        )))),
    }
}

/// The places of the primary key's columns.
fn key_columns(table: Table<'_>) -> impl Iterator<Item = usize> {
    table.schema.keys[0].parts.iter().filter_map(move |part| match part.source {
        PartSource::Column { id, .. } => table.columns().iter().position(|column| column.id == id),
        PartSource::Bytes { .. } => None,
    })
}

/// The struct's values, and the stored record's for the columns that the struct lacks.
fn merged_values<T: Serialize + ?Sized>(
    table: Table<'_>,
    record: &T,
) -> Result<Vec<Value<'static>>> {
    let mut values = given_values(table, record)?;
    if values.contains(&None) {
        let key: Vec<_> = key_columns(table).filter_map(|index| values[index].clone()).collect();
        if let Some(stored) = table.read(key)? {
            for (value, kept) in values.iter_mut().zip(stored.values()?) {
                value.get_or_insert_with(|| kept.into_owned());
            }
        }
    }
    Ok(values.into_iter().map(Option::unwrap_or_default).collect())
}

fn exactly(value: Value<'_>, kind: ColumnType) -> Result<Value<'_>, Mismatch> {
    if value.column_type() == Some(kind) {
        return Ok(value);
    }
    value.convert(kind).ok_or_else(|| {
        Mismatch(format!("{:?} is not exactly a value of type {kind}", value.to_string()))
    })
}

/// Why a struct and a record do not fit. It keeps serde's traits off the public [`Error`].
#[derive(Debug)]
struct Mismatch(String);

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mismatch {}

impl Mismatch {
    fn in_column(self, name: &str) -> Self {
        Self(format!("column {name:?}: {self}"))
    }
}

impl serde::ser::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

impl serde::de::Error for Mismatch {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Self(format!(
            "column {field:?} is NULL or absent; make the field an Option, or give it \
             #[serde(default)]"
        ))
    }
}
