//! Parquet files of flat columns, read a page at a time.

use std::fs::File;

use parquet::basic::{
    Compression, ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical,
};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, Int96};
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::{Framing, Heading, Kind, RowInput, Sink, damaged, unless_damaged};
use crate::jobs::load::names::Names;
use crate::jobs::load::wording::{Unit, list_item, quoted, refusal, within};
use crate::remedy::Remedy;
use crate::{ColumnType, Date, Decimal, Error, Result, Value, limits};

const FORMAT: &str = "Parquet";
/// The name under which pandas writes its row numbers.
const ROW_NUMBERS: &str = "__index_level_0__";
/// How many rows of a column are decoded at once.
const CHUNK_ROWS: usize = 256;
const NANOS_PER_SECOND: i128 = 1_000_000_000;
const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;
/// The Julian day of 1970-01-01.
const EPOCH_DAY: i128 = 2_440_588;

pub struct Parquet {
    file: SerializedFileReader<File>,
    /// For each column of the header, unless it is excluded.
    leaves: Vec<Option<Leaf>>,
    /// The header's last column, if it has one more than there are leaves.
    range: Option<RangeIndex>,
    header: Heading,
}

/// A named index of evenly spaced numbers, which pandas describes instead of storing it.
#[derive(serde::Deserialize)]
struct RangeIndex {
    name: String,
    start: i64,
    step: i64,
}

impl RangeIndex {
    fn of(file: &FileMetaData) -> Option<Self> {
        let pandas = file.key_value_metadata()?.iter().find(|pair| pair.key == "pandas")?;
        let pandas: serde_json::Value = serde_json::from_str(pandas.value.as_ref()?).ok()?;
        serde_json::from_value(pandas["index_columns"][0].clone()).ok()
    }
}

#[derive(Clone, Copy)]
struct Leaf {
    /// Its place among the file's columns, in which a nested one may count for several.
    index: usize,
    meaning: Meaning,
    is_optional: bool,
}

/// What a column's stored values stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain(ColumnType),
    Unsigned { bits: u32 },
    Decimal { scale: u8 },
    Uuid,
    TimeOfDay { unit_nanos: i128 },
    Timestamp { unit_nanos: i128, is_utc: bool },
}

impl Parquet {
    pub fn open(file: File, dialect: &Framing) -> Result<Self> {
        let file = unless_damaged(FORMAT, || SerializedFileReader::new(file).map_err(unreadable))?;
        let schema = file.metadata().file_metadata().schema_descr();
        let fields = schema.root_schema().get_fields();
        limits::check("columns", fields.len(), limits::COLUMNS)?;
        let mut chunks = file.metadata().row_groups().iter().flat_map(|group| group.columns());
        if chunks.any(|it| matches!(it.compression(), Compression::BROTLI(_) | Compression::LZO)) {
            let problem = "it is compressed with Brotli or LZO; write it with Snappy or Zstandard";
            return Err(Error::invalid(problem));
        }
        let mut leaves: Vec<Option<Leaf>> = vec![None; fields.len()];
        for (index, column) in schema.columns().iter().enumerate() {
            let place = schema.get_column_root_idx(index);
            let info = fields[place].get_basic_info();
            let is_flat = fields[place].is_primitive() && info.repetition() != Repetition::REPEATED;
            let is_optional = column.max_def_level() > 0;
            let meaning = Meaning::of(column).filter(|_| is_flat);
            leaves[place] = meaning.map(|meaning| Leaf { index, meaning, is_optional });
        }
        let mut header = Heading::new(Names::default(), Unit::Row);
        let mut kept = Vec::new();
        for (field, mut leaf) in fields.iter().zip(leaves) {
            let name = field.name();
            let is_whole = leaf.is_some_and(|leaf| leaf.meaning.kind() == ColumnType::Integer);
            if name == ROW_NUMBERS && is_whole && !dialect.key.iter().any(|key| key == name) {
                continue;
            }
            if header.names.insert(name) < header.kinds.len() {
                return Err(Error::invalid(format!("two columns are named {}", quoted(name))));
            } else if dialect.excluded.contains(name) {
                leaf = None;
            } else if leaf.is_none() {
                let problem =
                    format!("column {} is nested, or of a type that no table has", quoted(name));
                return Err(refusal(problem, [Remedy::set_to("exclude", list_item(name))]));
            }
            header.kinds.push(leaf.map_or(ColumnType::Text, |leaf| leaf.meaning.kind()));
            kept.push(leaf);
        }
        let range = RangeIndex::of(file.metadata().file_metadata());
        let range = range.filter(|range| !header.names.contains(&range.name));
        if let Some(range) = &range {
            header.names.insert(&range.name);
            header.kinds.push(ColumnType::Integer);
        }
        header.check_key(&dialect.key)?;
        Ok(Self { file, leaves: kept, range, header })
    }
}

impl RowInput for Parquet {
    fn header(&self) -> &Heading {
        &self.header
    }

    fn read(&mut self, sink: &mut Sink) -> Result<()> {
        unless_damaged(FORMAT, || {
            let mut number = 0;
            for index in 0..self.file.num_row_groups() {
                let group = self.file.get_row_group(index).map_err(unreadable)?;
                let open =
                    |leaf: Leaf| group.get_column_reader(leaf.index).map(|it| cells(it, leaf));
                let columns = self.leaves.iter().map(|leaf| leaf.map(open).transpose());
                let mut columns = columns.collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
                for _ in 0..group.metadata().num_rows() {
                    number += 1;
                    for (name, column) in self.header.names.list().iter().zip(&mut columns) {
                        match column {
                            Some(put_next) => put_next(sink)
                                .map_err(|error| within(Unit::Row.cell(number, name), error))?,
                            None => sink.cell("", Kind::Null),
                        }
                    }
                    if let Some(RangeIndex { start, step, .. }) = self.range {
                        let value = i128::from(start) + i128::from(step) * i128::from(number - 1);
                        sink.printed(value, ColumnType::Integer);
                    }
                    sink.end_row(number)?;
                }
            }
            Ok(())
        })
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    damaged(FORMAT, cause)
}

/// Puts a column's next value into the sink each time that it is called.
type Cells = Box<dyn FnMut(&mut Sink) -> Result<()>>;

fn cells(reader: ColumnReader, leaf: Leaf) -> Cells {
    let meaning = leaf.meaning;
    let float = |float: &dyn std::fmt::Display, sink: &mut Sink| {
        sink.printed(float, ColumnType::Float);
        Ok(())
    };
    match reader {
        ColumnReader::BoolColumnReader(reader) => {
            cells_of(reader, leaf, move |&value, sink| meaning.put_number(value.into(), sink))
        }
        ColumnReader::Int32ColumnReader(reader) => {
            cells_of(reader, leaf, move |&value, sink| meaning.put_number(value.into(), sink))
        }
        ColumnReader::Int64ColumnReader(reader) => {
            cells_of(reader, leaf, move |&value, sink| meaning.put_number(value.into(), sink))
        }
        ColumnReader::Int96ColumnReader(reader) => {
            cells_of(reader, leaf, move |value, sink| meaning.put_number(nanos_of(value), sink))
        }
        ColumnReader::FloatColumnReader(reader) => {
            cells_of(reader, leaf, move |value, sink| float(value, sink))
        }
        ColumnReader::DoubleColumnReader(reader) => {
            cells_of(reader, leaf, move |value, sink| float(value, sink))
        }
        ColumnReader::ByteArrayColumnReader(reader) => {
            cells_of(reader, leaf, move |value, sink| meaning.put_bytes(value.data(), sink))
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            cells_of(reader, leaf, move |value, sink| meaning.put_bytes(value.data(), sink))
        }
    }
}

fn cells_of<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    leaf: Leaf,
    put: impl Fn(&T::T, &mut Sink) -> Result<()> + 'static,
) -> Cells {
    // A level for each row says whether it has a value, and only those that do are in `values`.
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    let (mut rows, mut next_row, mut next_value) = (0, 0, 0);
    Box::new(move |sink| {
        if next_row == rows {
            levels.clear();
            values.clear();
            let read = reader.read_records(CHUNK_ROWS, Some(&mut levels), None, &mut values);
            (rows, next_row, next_value) = (read.map_err(unreadable)?.0, 0, 0);
        }
        let is_null = leaf.is_optional && levels.get(next_row) == Some(&0);
        next_row += 1;
        if is_null {
            sink.cell("", Kind::Null);
            return Ok(());
        }
        next_value += 1;
        put(values.get(next_value - 1).ok_or_else(|| unreadable("the column ends early"))?, sink)
    })
}

/// The library's own conversions overflow outside the years 1677 to 2262, or lose digits.
fn nanos_of(time: &Int96) -> i128 {
    let word = |place: usize| i128::from(time.data()[place]);
    (word(2) - EPOCH_DAY) * NANOS_PER_DAY + (word(1) << 32 | word(0))
}

impl Meaning {
    /// `None` for a type that no column can hold.
    fn of(column: &ColumnDescriptor) -> Option<Self> {
        use ConvertedType as Old;
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        let instant = |unit_nanos| Self::Timestamp { unit_nanos, is_utc: true };
        // The library fills in the old annotation wherever a new one has an equivalent.
        Some(match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Timestamp(time)), ..) => {
                Self::Timestamp { unit_nanos: nanos(&time.unit), is_utc: time.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Time(time)), ..) => {
                Self::TimeOfDay { unit_nanos: nanos(&time.unit) }
            }
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Unknown), ..) => Self::Plain(ColumnType::Text),
            (Some(LogicalType::Float16), ..) | (_, Old::INTERVAL, _) => return None,
            (_, Old::UTF8 | Old::ENUM | Old::JSON, _) => Self::Plain(ColumnType::Text),
            (_, Old::DECIMAL, _) => Self::Decimal { scale: column.type_scale().try_into().ok()? },
            (_, Old::DATE, _) => Self::Plain(ColumnType::Date),
            (_, Old::TIME_MILLIS, _) => Self::TimeOfDay { unit_nanos: 1_000_000 },
            (_, Old::TIME_MICROS, _) => Self::TimeOfDay { unit_nanos: 1_000 },
            (_, Old::TIMESTAMP_MILLIS, _) => instant(1_000_000),
            (_, Old::TIMESTAMP_MICROS, _) => instant(1_000),
            (_, Old::UINT_32, _) => Self::Unsigned { bits: 32 },
            (_, Old::UINT_64, _) => Self::Unsigned { bits: 64 },
            (.., Physical::INT96) => instant(1),
            (.., Physical::BOOLEAN) => Self::Plain(ColumnType::Bool),
            (.., Physical::INT32 | Physical::INT64) => Self::Plain(ColumnType::Integer),
            (.., Physical::FLOAT | Physical::DOUBLE) => Self::Plain(ColumnType::Float),
            (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => {
                Self::Plain(ColumnType::Bytes)
            }
        })
    }

    fn kind(self) -> ColumnType {
        match self {
            Self::Plain(kind) => kind,
            Self::Unsigned { bits: ..64 } => ColumnType::Integer,
            Self::Unsigned { .. } | Self::Decimal { .. } => ColumnType::Decimal,
            Self::Uuid | Self::TimeOfDay { .. } => ColumnType::Text,
            Self::Timestamp { .. } => ColumnType::Timestamp,
        }
    }

    fn put_number(self, number: i128, sink: &mut Sink) -> Result<()> {
        // DuckDB writes its infinite dates and times as the greatest number of their width.
        let is_infinite = match self.kind() {
            ColumnType::Date => number.abs() == i32::MAX.into(),
            kind => kind == ColumnType::Timestamp && number.abs() == i64::MAX.into(),
        };
        match self {
            _ if is_infinite => {
                sink.printed(if number < 0 { "-infinity" } else { "infinity" }, ColumnType::Text)
            }
            Self::Plain(ColumnType::Bool) => sink.value(&Value::Bool(number != 0)),
            Self::Plain(ColumnType::Date) => sink.value(&Date::from_days(number as i32).into()),
            Self::Unsigned { bits } => sink.printed(number.rem_euclid(1 << bits), self.kind()),
            Self::Decimal { scale } => sink.value(&Decimal::new(number, scale)?.into()),
            Self::TimeOfDay { unit_nanos } => sink.printed(clock(number * unit_nanos), self.kind()),
            Self::Timestamp { unit_nanos, is_utc } => {
                let nanos = number * unit_nanos;
                let days = i32::try_from(nanos.div_euclid(NANOS_PER_DAY));
                let date = Date::from_days(days.map_err(|_| unreadable("a time is out of range"))?);
                let (clock, zone) =
                    (clock(nanos.rem_euclid(NANOS_PER_DAY)), if is_utc { "Z" } else { "" });
                sink.printed(format_args!("{date}T{clock}{zone}"), self.kind());
            }
            Self::Plain(_) | Self::Uuid => sink.printed(number, self.kind()),
        }
        Ok(())
    }

    fn put_bytes(self, bytes: &[u8], sink: &mut Sink) -> Result<()> {
        match self {
            Self::Decimal { .. } => {
                let sign = -i128::from(bytes.first().is_some_and(|&first| first >= 0x80));
                let push =
                    |number: i128, &byte: &u8| Some(number.checked_mul(256)? | i128::from(byte));
                let number = bytes.iter().try_fold(sign, push);
                let too_long = || Error::invalid("the decimal has more than 38 digits");
                return self.put_number(number.ok_or_else(too_long)?, sink);
            }
            Self::Uuid if bytes.len() == 16 => {
                let groups = [0..4, 4..6, 6..8, 8..10, 10..16];
                let groups = groups.map(|group| Value::from(&bytes[group]).to_string());
                sink.printed(groups.join("-"), ColumnType::Text);
            }
            Self::Plain(ColumnType::Text) => {
                let text =
                    str::from_utf8(bytes).map_err(|_| Error::invalid("the text is not UTF-8"))?;
                sink.cell(text, Kind::Typed(ColumnType::Text));
            }
            _ => sink.value(&bytes.into()),
        }
        Ok(())
    }
}

/// A time of day, with six or nine places if it needs any.
fn clock(nanos: i128) -> String {
    let (seconds, nanos) = ((nanos / NANOS_PER_SECOND) as i64, (nanos % NANOS_PER_SECOND) as i64);
    let whole = format!("{:02}:{:02}:{:02}", seconds / 3_600, seconds / 60 % 60, seconds % 60);
    match (nanos, nanos % 1_000) {
        (0, _) => whole,
        (_, 0) => format!("{whole}.{:06}", nanos / 1_000),
        _ => format!("{whole}.{nanos:09}"),
    }
}
