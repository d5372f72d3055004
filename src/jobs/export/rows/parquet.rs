//! Parquet with real column types.
//!
//! A Parquet decimal has one scale for its column, where ours have one each, and the schema is
//! fixed before the first row. So the rows are set aside while their types are surveyed, and the
//! file is written at the end with types that hold every value exactly.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, Int32Type, Int64Type,
};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::RowFormat;
use super::spool::{Replay, Spool};
use crate::jobs::export::{Heading, Output, Report};
use crate::limits::DECIMAL_DIGITS;
use crate::{ColumnType, Decimal, Error, Result, Value};

/// The memory that one row group's values may take.
const GROUP_BYTES: usize = 64 << 20;
/// A float holds every integer up to this.
const EXACT_IN_FLOAT: u64 = 1 << f64::MANTISSA_DIGITS;

pub(super) struct ParquetRows {
    surveys: Vec<ColumnNeeds>,
    spool: Spool,
}

/// What one column's values need.
struct ColumnNeeds {
    kind: Option<ColumnType>,
    scale: u8,
    whole_digits: u32,
    has_huge_integer: bool,
}

impl ColumnNeeds {
    fn add(&mut self, value: &Value<'_>) {
        use ColumnType::{Bytes, Decimal, Float, Integer, Text};
        let Some(found) = value.column_type() else { return };
        self.kind = Some(match (self.kind.unwrap_or(found), found) {
            (own, found) if own == found => own,
            (Bytes, _) | (_, Bytes) => Bytes,
            (Integer, Decimal) | (Decimal, Integer) => Decimal,
            (Integer, Float) | (Float, Integer) => Float,
            _ => Text,
        });
        if let Some(number) = exact_number(value) {
            let digits = number.mantissa().unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
            self.whole_digits = self.whole_digits.max(digits.saturating_sub(number.scale().into()));
            self.scale = self.scale.max(number.scale());
            self.has_huge_integer |= number.mantissa().unsigned_abs() > EXACT_IN_FLOAT.into();
        }
    }

    fn kind(&self) -> ColumnType {
        match self.kind {
            Some(ColumnType::Decimal)
                if self.whole_digits + u32::from(self.scale) > DECIMAL_DIGITS =>
            {
                ColumnType::Text
            }
            Some(ColumnType::Float) if self.has_huge_integer => ColumnType::Text,
            kind => kind.unwrap_or(ColumnType::Text),
        }
    }
}

impl ParquetRows {
    pub(super) fn new(headings: &[Heading]) -> Self {
        let survey = |heading: &Heading| ColumnNeeds {
            kind: heading.kind,
            scale: heading.scale,
            whole_digits: 0,
            has_huge_integer: false,
        };
        Self { surveys: headings.iter().map(survey).collect(), spool: Spool::new() }
    }
}

impl RowFormat for ParquetRows {
    fn write(&mut self, _: &mut Output<'_>, values: &[Value<'_>]) -> Result<()> {
        for (survey, value) in self.surveys.iter_mut().zip(values) {
            survey.add(value);
            self.spool.push(value).map_err(spool_error)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, output: &mut Output<'_>, report: &mut Report) -> Result<()> {
        for (heading, survey) in report.headings.iter_mut().zip(&self.surveys) {
            let kind = survey.kind();
            if let Some(declared) = heading.kind.filter(|declared| *declared != kind) {
                report.warnings.push(format!(
                    "column {:?} is written as {kind}, because no ParquetRows {declared} holds all its \
                     values",
                    heading.name
                ));
            }
            (heading.kind, heading.scale) = (Some(kind), survey.scale);
        }
        let values = self.spool.replay().map_err(spool_error)?;
        output.lend(|sink| {
            write_file(sink, report, values)
                .map_err(|error| Error::external("cannot write Parquet", error))
        })
    }
}

fn spool_error(error: io::Error) -> Error {
    Error::io("set rows aside in", &std::env::temp_dir())(error)
}

fn write_file(
    sink: impl Write + Send,
    report: &Report,
    mut values: Replay,
) -> Result<(), ParquetError> {
    let fields = report.headings.iter().map(|heading| field(heading).map(Arc::new));
    let schema = Type::group_type_builder("schema").with_fields(fields.collect::<Result<_, _>>()?);
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(sink, schema.build()?.into(), properties.into())?;
    let mut rows_left = report.rows;
    while rows_left > 0 {
        let mut columns = vec![Vec::new(); report.headings.len()];
        let mut bytes = 0;
        while rows_left > 0 && bytes < GROUP_BYTES {
            for column in &mut columns {
                let value = values.next()?;
                bytes += size_of::<Value<'_>>() + value.as_bytes().map_or(0, <[u8]>::len);
                column.push(value);
            }
            rows_left -= 1;
        }
        let mut group = file.next_row_group()?;
        for (heading, values) in report.headings.iter().zip(columns) {
            let Some(mut column) = group.next_column()? else { break };
            write_column(&mut column, heading, &values)?;
            column.close()?;
        }
        group.close()?;
    }
    file.close().map(drop)
}

fn field(heading: &Heading) -> Result<Type, ParquetError> {
    let of = |physical, logical| {
        Type::primitive_type_builder(&heading.name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical)
    };
    let (scale, precision) = (heading.scale.into(), DECIMAL_DIGITS as i32);
    match heading.kind {
        None | Some(ColumnType::Text) => of(Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Some(ColumnType::Bytes) => of(Physical::BYTE_ARRAY, None),
        Some(ColumnType::Bool) => of(Physical::BOOLEAN, None),
        Some(ColumnType::Integer) => of(Physical::INT64, None),
        Some(ColumnType::Float) => of(Physical::DOUBLE, None),
        Some(ColumnType::Date) => of(Physical::INT32, Some(LogicalType::Date)),
        Some(ColumnType::Timestamp) => {
            of(Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS)))
        }
        Some(ColumnType::Decimal) => {
            of(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, precision)))
                .with_length(size_of::<i128>() as i32)
                .with_precision(precision)
                .with_scale(scale)
        }
    }
    .build()
}

fn write_column(
    column: &mut SerializedColumnWriter<'_>,
    heading: &Heading,
    values: &[Value<'static>],
) -> Result<(), ParquetError> {
    match heading.kind {
        None | Some(ColumnType::Text | ColumnType::Bytes) => {
            write_as::<ByteArrayType>(column, values, |value| {
                Some(
                    value
                        .as_bytes()
                        .map_or_else(|| value.to_string().into(), <[u8]>::to_vec)
                        .into(),
                )
            })
        }
        Some(ColumnType::Bool) => write_as::<BoolType>(column, values, Value::as_bool),
        Some(ColumnType::Integer) => write_as::<Int64Type>(column, values, Value::as_integer),
        Some(ColumnType::Float) => write_as::<DoubleType>(column, values, |value| {
            value.as_float().or_else(|| Some(value.as_integer()? as f64))
        }),
        Some(ColumnType::Date) => {
            write_as::<Int32Type>(column, values, |value| Some(value.as_date()?.days()))
        }
        Some(ColumnType::Timestamp) => {
            write_as::<Int64Type>(column, values, |value| Some(value.as_timestamp()?.micros()))
        }
        Some(ColumnType::Decimal) => write_as::<FixedLenByteArrayType>(column, values, |value| {
            let number = exact_number(value)?.rescale(heading.scale)?;
            Some(number.mantissa().to_be_bytes().to_vec().into())
        }),
    }
}

fn write_as<T: DataType>(
    column: &mut SerializedColumnWriter<'_>,
    values: &[Value<'static>],
    convert: impl Fn(&Value<'static>) -> Option<T::T>,
) -> Result<(), ParquetError> {
    let levels: Vec<i16> = values.iter().map(|value| (!value.is_null()).into()).collect();
    let present: Option<Vec<_>> =
        values.iter().filter(|value| !value.is_null()).map(convert).collect();
    let present = present.ok_or(ParquetError::General("a value does not fit its column".into()))?;
    column.typed::<T>().write_batch(&present, Some(&levels), None).map(drop)
}

fn exact_number(value: &Value<'_>) -> Option<Decimal> {
    value.as_decimal().or_else(|| value.as_integer().map(Decimal::from))
}
