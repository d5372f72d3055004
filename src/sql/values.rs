//! Values on their way into SQLite's five types, and back.
//!
//! A column's declared type gives it the right affinity, and SQLite reports it again for a result
//! column. That is how a date that went in as text comes out as a date.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use rusqlite::types::ValueRef;

use super::decimals::{self, DecimalColumns};
use crate::local_time::Zone;
use crate::{ColumnType, Timestamp, Value};

pub(super) const TIMESTAMP_COLLATION: &str = "timestamp";

const DECLARATIONS: [(ColumnType, &str); 7] = [
    (ColumnType::Text, "TEXT"),
    (ColumnType::Bytes, "BLOB"),
    (ColumnType::Bool, "BOOLEAN"),
    (ColumnType::Integer, "INTEGER"),
    (ColumnType::Float, "REAL"),
    (ColumnType::Date, "DATE TEXT"),
    (ColumnType::Timestamp, "TIMESTAMP TEXT"),
];

/// The type of a column, as SQLite is told it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Declared {
    Plain(ColumnType),
    /// Floats, from this one of the query's decimal columns.
    Decimal(usize),
    LongDecimal,
}

impl Declared {
    pub fn parse(declaration: &str) -> Option<Self> {
        if let Some(number) = declaration.strip_prefix("DECIMAL REAL(") {
            return number.strip_suffix(')')?.parse().ok().map(Self::Decimal);
        }
        let plain = DECLARATIONS.iter().find(|(_, name)| *name == declaration);
        let long = (declaration == "DECIMAL TEXT").then_some(Self::LongDecimal);
        plain.map(|&(kind, _)| Self::Plain(kind)).or(long)
    }

    pub fn column_type(self) -> ColumnType {
        if let Self::Plain(kind) = self { kind } else { ColumnType::Decimal }
    }

    pub fn collation(self) -> &'static str {
        match self {
            Self::Plain(ColumnType::Date | ColumnType::Timestamp) => TIMESTAMP_COLLATION,
            Self::LongDecimal => decimals::COLLATION,
            _ => "binary",
        }
    }

    /// Whether the engine's order agrees with this collation. Dates have one spelling, so for them
    /// plain text does too, as when one is joined to a text column.
    pub fn agrees_with(self, collation: &str) -> bool {
        collation.eq_ignore_ascii_case(self.collation())
            || (self == Self::Plain(ColumnType::Date) && collation.eq_ignore_ascii_case("binary"))
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Decimal(number) => write!(f, "DECIMAL REAL({number})"),
            Self::LongDecimal => f.write_str("DECIMAL TEXT"),
            Self::Plain(kind) => {
                let declaration = DECLARATIONS.iter().find(|(known, _)| *known == kind);
                f.write_str(declaration.map_or("", |(_, name)| name))
            }
        }
    }
}

/// A value of one of SQLite's types.
#[derive(Clone, PartialEq)]
pub(super) enum Sql<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

impl<'a> Sql<'a> {
    /// Nothing is rounded: a decimal that has no float of its own becomes text.
    pub fn of(value: Value<'a>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Text(text) => Self::Text(text),
            Value::Bytes(bytes) => Self::Blob(bytes),
            Value::Bool(truth) => Self::Integer(truth.into()),
            Value::Integer(whole) => Self::Integer(whole),
            Value::Float(float) if float.is_nan() => Self::Null,
            Value::Float(float) => Self::Real(float),
            Value::Decimal(number) => {
                decimals::exact_float(number).map_or_else(|| Self::text(number), Self::Real)
            }
            Value::Date(_) | Value::Timestamp(_) => Self::text(value),
        }
    }

    pub fn text(value: impl ToString) -> Self {
        Self::Text(value.to_string().into())
    }

    pub fn as_ref(&self) -> ValueRef<'_> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Integer(whole) => ValueRef::Integer(*whole),
            Self::Real(float) => ValueRef::Real(*float),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        }
    }
}

/// SQLite's text may be any bytes. What is not UTF-8 stays bytes.
pub(super) fn plain(value: ValueRef<'_>) -> Value<'_> {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(whole) => whole.into(),
        ValueRef::Real(float) => float.into(),
        ValueRef::Text(bytes) => str::from_utf8(bytes).map_or(bytes.into(), Value::from),
        ValueRef::Blob(bytes) => bytes.into(),
    }
}

/// A value of a result, in the type of the column that it came from. A `UNION` can put anything
/// under that column, so only what could have come from it is converted.
pub(super) fn restore<'a>(
    value: ValueRef<'a>,
    declared: Option<Declared>,
    decimals: &DecimalColumns,
) -> Value<'a> {
    use ColumnType::{Bool, Date, Timestamp};
    let value = plain(value);
    let restored = match (&value, declared) {
        (&Value::Integer(bit @ 0..=1), Some(Declared::Plain(Bool))) => Some((bit == 1).into()),
        (&Value::Float(float), Some(Declared::Decimal(column))) => {
            decimals::shortest(float).map(|number| decimals.with_places(column, number).into())
        }
        (
            Value::Text(text),
            Some(own @ (Declared::Plain(Date | Timestamp) | Declared::LongDecimal)),
        ) => value.convert(own.column_type()).filter(|typed| typed.to_string() == **text),
        _ => None,
    };
    restored.unwrap_or(value)
}

/// Reads a time as a condition of a select does.
pub(super) fn instant(text: &str, zone: Option<&Zone>) -> Option<Timestamp> {
    zone.and_then(|zone| zone.time_if_local(text).ok()?).or_else(|| Timestamp::parse(text))
}

/// Instants by value, whatever their offset or precision. A fragment like `2024-01` is text.
pub(super) fn compare_timestamps(left: &str, right: &str, zone: Option<&Zone>) -> Ordering {
    match (instant(left, zone), instant(right, zone)) {
        (Some(left), Some(right)) => left.cmp(&right),
        _ => left.cmp(right),
    }
}
