//! Reads Parquet files back.

use std::fs::File;
use std::path::Path;

use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use parquet::schema::types::Type;

use crate::jobs::remote::Raw;
use crate::{Date, Decimal, Error, Result, Timestamp, Value};

/// Visits a file's rows, with the part of its schema that `project` chooses, or else all of it.
pub(super) fn read_rows(
    path: &Path,
    project: impl FnOnce(&Type) -> Option<Type>,
    mut visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let unreadable = |error: ParquetError| Error::external(format!("cannot read {path:?}"), error);
    let file = File::open(path).map_err(Error::io("open", path))?;
    let file = SerializedFileReader::new(file).map_err(unreadable)?;
    let mut rows =
        file.get_row_iter(project(file.metadata().file_metadata().schema())).map_err(unreadable)?;
    rows.try_for_each(|row| visit(row.map_err(unreadable)?))
}

/// A type that we never write comes back as text, and so counts as a difference.
pub(super) fn value(field: Field) -> Raw {
    match field {
        Field::Null => Value::Null,
        Field::Bool(value) => value.into(),
        Field::Long(value) => value.into(),
        Field::Double(value) => value.into(),
        Field::Str(text) => text.into(),
        Field::Bytes(bytes) => bytes.data().to_vec().into(),
        Field::Date(days) => Date::from_days(days).into(),
        Field::TimestampMicros(micros) => Timestamp::from_micros(micros).into(),
        Field::Decimal(number) => {
            let mantissa = number.data().try_into().map(i128::from_be_bytes).ok();
            let parts = mantissa.zip(number.scale().try_into().ok());
            let exact = parts.and_then(|(mantissa, scale)| Decimal::new(mantissa, scale).ok());
            exact.map_or_else(|| format!("{number:?}").into(), Value::from)
        }
        other => format!("{other:?}").into(),
    }
}
