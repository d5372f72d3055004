//! The fields of byte records, as values.

use super::columns::signed;
use super::{Date, Decimal, Field, FieldType, Timestamp, Value};
use crate::limits::DECIMAL_DIGITS;

/// Whether a zoned decimal is negative, and its digits from 0 to 9, if it is valid.
pub(super) fn zoned_digits(bytes: &[u8]) -> Option<(bool, impl Iterator<Item = u8>)> {
    let (last, rest) = bytes.split_last()?;
    let is_digit = |byte: &u8| byte.is_ascii_digit() || *byte == b' ';
    let minus = (b'p'..=b'y').contains(last);
    // A blank, a digit and its negative letter all have the digit in their low bits.
    let digits = bytes.iter().map(|byte| byte & 0x0f);
    (rest.iter().all(is_digit) && (minus || is_digit(last)))
        .then(|| (minus && digits.clone().any(|digit| digit != 0), digits))
}

fn zoned(bytes: &[u8]) -> Option<i128> {
    let (negative, mut digits) = zoned_digits(bytes)?;
    let magnitude =
        digits.try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit.into()))?;
    Some(if negative { -magnitude } else { magnitude })
}

/// A number as a zoned decimal of exactly `length` bytes, if it fits.
pub(super) fn to_zoned(number: i128, length: usize) -> Option<Vec<u8>> {
    let mut bytes = format!("{:0length$}", number.unsigned_abs()).into_bytes();
    if number < 0 {
        *bytes.last_mut()? += b'p' - b'0';
    }
    (bytes.len() == length).then_some(bytes)
}

/// A number as a little-endian integer of `length` bytes, if it fits.
pub(super) fn to_binary(number: i128, length: usize, is_signed: bool) -> Option<Vec<u8>> {
    let bytes = number.to_le_bytes().get(..length)?.to_vec();
    let read_back = if is_signed { signed(&bytes)? } else { unsigned(&bytes) };
    (read_back == number).then_some(bytes)
}

/// Bytes padded with spaces to `length`, if they fit.
pub(super) fn to_alpha(bytes: &[u8], length: usize) -> Option<Vec<u8>> {
    let padding = std::iter::repeat_n(b' ', length.checked_sub(bytes.len())?);
    Some(bytes.iter().copied().chain(padding).collect())
}

fn unsigned(bytes: &[u8]) -> i128 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | i128::from(byte))
}

fn as_it_stands(bytes: &[u8]) -> Value<'_> {
    str::from_utf8(bytes).map_or(bytes.into(), Value::from)
}

impl Field {
    /// Whether a field of this type can be this long.
    pub(super) fn has_valid_length(self) -> bool {
        match self.kind {
            FieldType::Alpha | FieldType::Binary => self.length > 0,
            FieldType::Zoned(places) => {
                (1..=DECIMAL_DIGITS as usize).contains(&self.length)
                    && u32::from(places) <= DECIMAL_DIGITS
            }
            FieldType::Signed | FieldType::Unsigned => matches!(self.length, 1 | 2 | 4 | 8),
            FieldType::Date | FieldType::Timestamp => self.length == 8,
        }
    }

    /// The field's value in a record. Text and bytes may be cut short by the record's end.
    pub(crate) fn read(self, record: &[u8]) -> Value<'_> {
        let rest = record.get(self.offset..).unwrap_or_default();
        let bytes = &rest[..self.length.min(rest.len())];
        let number = |mantissa, places| {
            Value::from(Decimal::checked(mantissa, places)?).convert(self.column_type())
        };
        let value = match self.kind {
            _ if bytes.is_empty() => Some(Value::Null),
            FieldType::Alpha => {
                let end = bytes.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
                Some(as_it_stands(&bytes[..end]))
            }
            FieldType::Binary => Some(bytes.into()),
            _ if bytes.len() < self.length => Some(Value::Null),
            FieldType::Zoned(places) => zoned(bytes).and_then(|mantissa| number(mantissa, places)),
            FieldType::Signed => signed(bytes).and_then(|whole| number(whole, 0)),
            FieldType::Unsigned => number(unsigned(bytes), 0),
            FieldType::Date => {
                zoned(bytes).and_then(|digits| match u32::try_from(digits).ok()? {
                    0 => Some(Value::Null),
                    digits => {
                        let (year, month, day) =
                            (digits / 10_000, digits / 100 % 100, digits % 100);
                        Date::new(year as i32, month as u8, day as u8).map(Value::from)
                    }
                })
            }
            FieldType::Timestamp => {
                signed(bytes).map(|micros| Timestamp::from_micros(micros as i64).into())
            }
        };
        value.unwrap_or_else(|| as_it_stands(bytes))
    }

    /// The bytes that the field has for a value, if it can hold that value exactly.
    pub(crate) fn encode(self, value: &Value<'_>) -> Option<Vec<u8>> {
        let digits = |places| {
            Some(
                value
                    .convert(super::ColumnType::Decimal)?
                    .as_decimal()?
                    .rescale(places)?
                    .mantissa(),
            )
        };
        match (self.kind, value) {
            (FieldType::Date, Value::Null) => to_zoned(0, self.length),
            (FieldType::Date, Value::Date(date)) => {
                let (year, month, day) = date.parts();
                let year = u16::try_from(year).ok()?;
                to_zoned(
                    i128::from(year) * 10_000 + i128::from(month) * 100 + i128::from(day),
                    self.length,
                )
            }
            (FieldType::Timestamp, Value::Timestamp(time)) => {
                Some(time.micros().to_le_bytes().into())
            }
            (FieldType::Date | FieldType::Timestamp, _) => None,
            (FieldType::Alpha, _) => to_alpha(value.as_bytes()?, self.length),
            (FieldType::Binary, _) => {
                Some(value.as_bytes()?.to_vec()).filter(|bytes| bytes.len() == self.length)
            }
            (FieldType::Zoned(places), _) => to_zoned(digits(places)?, self.length),
            (FieldType::Signed, _) => to_binary(digits(0)?, self.length, true),
            (FieldType::Unsigned, _) => to_binary(digits(0)?, self.length, false),
        }
    }
}
