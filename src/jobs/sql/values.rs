//! Our types, and how their values travel through SQLite's five.
//!
//! | Ours | In SQLite |
//! |---|---|
//! | bool | 0 or 1 |
//! | date, timestamp | days or microseconds since 1970 |
//! | decimal | text that, under the `rtrim` collation, compares as the number does |
//!
//! A value does not say which type it has. The translation knows that of every expression.

use std::borrow::Cow;
use std::fmt;

use rusqlite::ToSql;
use rusqlite::types::{Assign, ValueRef};
use smallvec::SmallVec;

use crate::limits::DECIMAL_DIGITS;
use crate::{ColumnType, Date, Decimal, Timestamp, Value};

/// The type of an expression. Of two kinds of number, or of time, the later holds the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Type {
    /// Always NULL.
    Null,
    /// Taken out of JSON, so that only the value itself says what it is.
    Json,
    Text,
    Bytes,
    Bool,
    Integer,
    Decimal,
    Float,
    Date,
    Timestamp,
}

/// In the order of [`Type`].
const TYPES: [(Type, Option<ColumnType>); 10] = [
    (Type::Null, None),
    (Type::Json, None),
    (Type::Text, Some(ColumnType::Text)),
    (Type::Bytes, Some(ColumnType::Bytes)),
    (Type::Bool, Some(ColumnType::Bool)),
    (Type::Integer, Some(ColumnType::Integer)),
    (Type::Decimal, Some(ColumnType::Decimal)),
    (Type::Float, Some(ColumnType::Float)),
    (Type::Date, Some(ColumnType::Date)),
    (Type::Timestamp, Some(ColumnType::Timestamp)),
];

impl Type {
    pub fn of(value: &Value) -> Self {
        value.column_type().map_or(Self::Null, Self::from)
    }

    /// The reverse of `as i64`.
    pub fn numbered(number: i64) -> Option<Self> {
        Some(TYPES.get(usize::try_from(number).ok()?)?.0)
    }

    pub fn stored(self) -> Option<ColumnType> {
        TYPES[self as usize].1
    }

    pub fn is_number(self) -> bool {
        (Self::Bool..=Self::Float).contains(&self)
    }

    pub fn is_time(self) -> bool {
        self >= Self::Date
    }
}

impl From<ColumnType> for Type {
    fn from(kind: ColumnType) -> Self {
        TYPES.iter().find(|(_, stored)| *stored == Some(kind)).map_or(Self::Null, |&(own, _)| own)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stored() {
            Some(kind) => kind.fmt(f),
            None => f.write_str(if *self == Self::Json { "JSON" } else { "NULL" }),
        }
    }
}

/// How SQLite compares text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Collation {
    Binary,
    NoCase,
    Rtrim,
}

impl Collation {
    pub const ALL: [Self; 3] = [Self::Binary, Self::NoCase, Self::Rtrim];

    pub fn of(kind: Type) -> Self {
        if kind == Type::Decimal { Self::Rtrim } else { Self::Binary }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|collation| collation.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        ["binary", "nocase", "rtrim"][self as usize]
    }
}

/// A value of one of SQLite's types.
pub(super) enum Sql<'a> {
    Null,
    Integer(i64),
    Real(f64),
    /// SQLite's text may be any bytes.
    Text(Cow<'a, [u8]>),
    Decimal(SmallVec<[u8; 24]>),
    Blob(Cow<'a, [u8]>),
}

impl<'a> Sql<'a> {
    pub fn of(value: Value<'a>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Text(Cow::Borrowed(text)) => Self::Text(text.as_bytes().into()),
            Value::Text(Cow::Owned(text)) => Self::Text(text.into_bytes().into()),
            Value::Bytes(bytes) => Self::Blob(bytes),
            Value::Bool(truth) => Self::Integer(truth.into()),
            Value::Integer(whole) => Self::Integer(whole),
            Value::Decimal(number) => Self::Decimal(encode_decimal(number)),
            Value::Float(float) if float.is_nan() => Self::Null,
            Value::Float(float) => Self::Real(float),
            Value::Date(date) => Self::Integer(date.days().into()),
            Value::Timestamp(time) => Self::Integer(time.micros()),
        }
    }

    pub fn copy_of(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(whole) => Self::Integer(whole),
            ValueRef::Real(float) => Self::Real(float),
            ValueRef::Text(bytes) => Self::Text(bytes.to_vec().into()),
            ValueRef::Blob(bytes) => Self::Blob(bytes.to_vec().into()),
        }
    }

    pub fn as_ref(&self) -> ValueRef<'_> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Integer(whole) => ValueRef::Integer(*whole),
            Self::Real(float) => ValueRef::Real(*float),
            Self::Text(bytes) => ValueRef::Text(bytes),
            Self::Decimal(bytes) => ValueRef::Text(bytes),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        }
    }
}

impl ToSql for Sql<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        self.as_ref().to_sql(assign)
    }
}

/// The value of an expression of this type. Text that is not UTF-8 becomes bytes.
pub(super) fn decode(value: ValueRef<'_>, kind: Type) -> Value<'_> {
    match (value, kind) {
        (ValueRef::Null, _) => Value::Null,
        (ValueRef::Integer(bit), Type::Bool) => Value::Bool(bit != 0),
        (ValueRef::Integer(days), Type::Date) => Date::from_days(days as i32).into(),
        (ValueRef::Integer(micros), Type::Timestamp) => Timestamp::from_micros(micros).into(),
        (ValueRef::Integer(whole), _) => whole.into(),
        (ValueRef::Real(float), _) => float.into(),
        (ValueRef::Text(bytes), Type::Decimal) => decode_decimal(bytes).into(),
        (ValueRef::Text(bytes) | ValueRef::Blob(bytes), Type::Bytes)
        | (ValueRef::Blob(bytes), Type::Json) => bytes.into(),
        (ValueRef::Text(bytes) | ValueRef::Blob(bytes), _) => {
            str::from_utf8(bytes).map_or(bytes.into(), Value::from)
        }
    }
}

/// Whether a decimal was computed from a quotient that does not end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Accuracy {
    Exact,
    Rounded,
}

impl Accuracy {
    pub fn of(value: ValueRef) -> Self {
        match value {
            ValueRef::Text(text) if text.ends_with(&ROUNDED) => Self::Rounded,
            _ => Self::Exact,
        }
    }

    pub fn mark(self, mut value: Sql) -> Sql {
        if let (Self::Rounded, Sql::Decimal(text)) = (self, &mut value) {
            text.extend_from_slice(&ROUNDED);
        }
        value
    }
}

/// Follows the text of a rounded decimal. It is more spaces than any has for its places.
const ROUNDED: [u8; DECIMAL_DIGITS as usize + 1] = [b' '; _];
/// The first byte of a decimal's text. Zero lies between these two.
const NEGATIVE: u8 = b'N';
const POSITIVE: u8 = b'P';
/// The second byte, if the number has no digit before its point and no zero right after it.
const EXPONENT_ZERO: u8 = b'P';
/// Ends a negative number, so that -1.2 comes after -1.25.
const NEGATIVE_END: u8 = b'~';

/// The sign, the exponent, the digits without their last zeros, and a space for each place. So
/// 1.5 and 1.50 differ only in spaces, which `rtrim` ignores. In a negative number, the exponent
/// and the digits count downwards.
fn encode_decimal(number: Decimal) -> SmallVec<[u8; 24]> {
    let sign = number.mantissa().signum() as i8;
    let mut text = SmallVec::from_slice(&[(NEGATIVE + 1).wrapping_add_signed(sign)]);
    let (mut rest, mut exponent) = (number.mantissa().unsigned_abs(), -(number.scale() as i8));
    while rest > 0 {
        // Dividing 128 bits is several times slower.
        let digit;
        (rest, digit) = match u64::try_from(rest) {
            Ok(short) => ((short / 10).into(), (short % 10) as u8),
            Err(_) => (rest / 10, (rest % 10) as u8),
        };
        exponent += 1;
        if digit != 0 || text.len() > 1 {
            text.push(if sign < 0 { b'9' - digit } else { b'0' + digit });
        }
    }
    if sign != 0 {
        text.push(EXPONENT_ZERO.wrapping_add_signed(sign * exponent));
        text[1..].reverse();
    }
    text.extend((sign < 0).then_some(NEGATIVE_END));
    text.resize(text.len() + usize::from(number.scale()), b' ');
    text
}

fn decode_decimal(text: &[u8]) -> Option<Decimal> {
    let number = text.trim_ascii_end();
    let scale = ((text.len() - number.len()) % ROUNDED.len()) as u8;
    let (sign, exponent, digits, zero) = match number {
        [POSITIVE, exponent, digits @ ..] => (1, exponent, digits, b'0'),
        [NEGATIVE, exponent, digits @ .., NEGATIVE_END] => (-1, exponent, digits, b'9'),
        _ => return Decimal::new(0, scale).ok(),
    };
    let length = sign * (i32::from(*exponent) - i32::from(EXPONENT_ZERO)) + i32::from(scale);
    let digit = |at| digits.get(at as usize).map_or(0, |digit: &u8| digit.abs_diff(zero));
    let magnitude =
        (0..length).fold(0u128, |sum, at| sum.wrapping_mul(10).wrapping_add(digit(at).into()));
    Decimal::new(i128::try_from(magnitude).ok()? * i128::from(sign), scale).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_comes_back_whole_and_its_text_orders_as_it_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut number = || {
            let zeros = random.u32(..38);
            let limit = 10i128.pow(random.u32(..=38 - zeros));
            Decimal::new(random.i128(1 - limit..limit) * 10i128.pow(zeros), random.u8(..=38))
        };
        for _ in 0..20_000 {
            let one = number().unwrap();
            let longer = one.rescale(one.scale() + 1).unwrap_or(one);
            let next = Decimal::new(longer.mantissa() + 1, longer.scale()).unwrap_or(one);
            let text = encode_decimal(one);
            assert_eq!(decode_decimal(&text).unwrap().to_string(), one.to_string());
            for other in [number().unwrap(), longer, next] {
                let order = text.trim_ascii_end().cmp(encode_decimal(other).trim_ascii_end());
                assert_eq!(order, one.cmp(&other), "{one} and {other}");
            }
        }
    }
}
