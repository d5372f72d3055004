//! The key values that callers look for.

use super::field::{to_alpha, to_binary, to_zoned};
use super::{
    ColumnType, Date, Decimal, KeyPart, KeySpec, PartSource, SegmentType, Timestamp, Value,
    from_tuples,
};
use crate::engine::format::KeyBytes;
use crate::error::{Error, Result};

/// A value to look for in a key. It converts from one value, a tuple, or a list of [`Value`]s,
/// with a part for each segment.
///
/// A part is converted to its segment's type if that is exact, so `"15"` finds the integer 15. For
/// byte records, short alpha parts are padded with spaces, and a single string of bytes may run
/// across the segments, as it stands in the record.
#[derive(Clone, Debug)]
pub struct Key<'a>(Parts<'a>);

#[derive(Clone, Debug)]
enum Parts<'a> {
    One(Value<'a>),
    Borrowed(&'a [Value<'a>]),
    Owned(Vec<Value<'a>>),
}

impl<'a> Key<'a> {
    #[inline]
    pub(crate) fn parts(&self) -> &[Value<'a>] {
        match &self.0 {
            Parts::One(part) => std::slice::from_ref(part),
            Parts::Borrowed(parts) => parts,
            Parts::Owned(parts) => parts,
        }
    }
}

impl<'a, T: Into<Value<'a>>> From<T> for Key<'a> {
    #[inline]
    fn from(part: T) -> Self {
        Self(Parts::One(part.into()))
    }
}

impl<'a> From<&'a [Value<'a>]> for Key<'a> {
    fn from(parts: &'a [Value<'a>]) -> Self {
        Self(Parts::Borrowed(parts))
    }
}

impl<'a> From<&'a Vec<Value<'a>>> for Key<'a> {
    fn from(parts: &'a Vec<Value<'a>>) -> Self {
        Self(Parts::Borrowed(parts))
    }
}

impl<'a> From<Vec<Value<'a>>> for Key<'a> {
    fn from(parts: Vec<Value<'a>>) -> Self {
        Self(Parts::Owned(parts))
    }
}

impl<'a, const N: usize> From<&'a [Value<'a>; N]> for Key<'a> {
    fn from(parts: &'a [Value<'a>; N]) -> Self {
        Self(Parts::Borrowed(parts))
    }
}

from_tuples!(Key: A a, B b, C c, D d, E e, F f, G g, H h);

/// One of a table's keys, by number or by name. Key 0 is the primary key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KeyRef {
    /// Its place in the table's list of keys.
    Number(usize),
    /// Its name, or the present names of its columns, joined by commas.
    Name(String),
}

impl From<usize> for KeyRef {
    fn from(number: usize) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for KeyRef {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<String> for KeyRef {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

/// How much of a key a caller's parts must give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    Whole,
    /// Any number of leading segments.
    Leading,
    /// Leading segments, of which the last may be only the start of a text.
    Prefix,
}

impl KeySpec {
    /// What the encoded keys that match these parts begin with.
    #[inline]
    pub fn probe(&self, values: &[Value<'_>], coverage: Coverage) -> Result<KeyBytes> {
        let mut key = KeyBytes::new();
        let given = match (values, self.parts[0].source) {
            ([value], PartSource::Bytes { length, .. })
                if self.parts.len() > 1
                    && value.as_bytes().is_some_and(|bytes| {
                        bytes.len() > length || coverage == Coverage::Whole
                    }) =>
            {
                self.probe_across(value.as_bytes().unwrap_or_default(), coverage, &mut key)
            }
            _ if values.len() > self.parts.len() => None,
            _ => self.parts.iter().zip(values).enumerate().try_fold(
                0,
                |_, (index, (part, value))| {
                    let open = coverage == Coverage::Prefix && index + 1 == values.len();
                    part.probe(value, open, &mut key).map(|()| index + 1)
                },
            ),
        };
        match given {
            Some(given) if given == self.parts.len() || coverage != Coverage::Whole => Ok(key),
            _ => Err(self.mismatch(values)),
        }
    }

    /// Shares one string of bytes among the segments, and says how many it reached.
    fn probe_across(
        &self,
        mut bytes: &[u8],
        coverage: Coverage,
        key: &mut KeyBytes,
    ) -> Option<usize> {
        let mut given = 0;
        while !bytes.is_empty() || (coverage == Coverage::Whole && given < self.parts.len()) {
            let part = self.parts.get(given)?;
            let PartSource::Bytes { length, .. } = part.source else { return None };
            let own = bytes.split_off(..length.min(bytes.len()))?;
            part.probe(&own.into(), coverage == Coverage::Prefix, key)?;
            given += 1;
        }
        Some(given)
    }

    #[cold]
    fn mismatch(&self, values: &[Value<'_>]) -> Error {
        let wanted = self.parts.iter().map(|part| match part.source {
            PartSource::Column { kind, .. } => kind.to_string(),
            PartSource::Bytes { length, kind, .. } => {
                format!("{kind:?} of {length} bytes").to_lowercase()
            }
        });
        let given: Vec<String> = values.iter().map(Value::to_string).collect();
        let (name, wanted) = (&self.name, wanted.collect::<Vec<_>>().join(", "));
        Error::invalid(format!("{given:?} is not a value of key {name:?}, which takes: {wanted}"))
    }
}

impl KeyPart {
    /// Appends the encoding of a caller's value, if it is one that this segment can have.
    /// If `open`, a text need only be the start of one.
    #[inline]
    pub fn probe(self, value: &Value<'_>, open: bool, key: &mut KeyBytes) -> Option<()> {
        let (length, kind) = match self.source {
            PartSource::Bytes { length, kind, .. } => (length, kind),
            PartSource::Column { kind, .. } => {
                let value = value.convert(kind)?;
                match value.as_bytes() {
                    Some(start) if open => self.encode_start(start, key),
                    _ => self.encode_value(&value, key),
                }
                return Some(());
            }
        };
        let is_alpha = matches!(kind, SegmentType::Alpha | SegmentType::NoCase);
        let number = if is_alpha { None } else { whole_number(value) };
        match (number, value.as_bytes()) {
            (Some(number), _) if kind == SegmentType::Zoned => {
                self.encode_bytes(kind, &to_zoned(number, length)?, key)
            }
            (Some(number), _) => self.encode_bytes(
                kind,
                &to_binary(number, length, kind != SegmentType::Unsigned)?,
                key,
            ),
            (_, Some(bytes))
                if bytes.len() == length || (is_alpha && open && bytes.len() < length) =>
            {
                self.encode_bytes(kind, bytes, key)
            }
            (_, Some(bytes)) if is_alpha => self.encode_bytes(kind, &to_alpha(bytes, length)?, key),
            _ => None,
        }
    }
}

/// The number that a value stands for in a numeric segment of a byte record.
fn whole_number(value: &Value<'_>) -> Option<i128> {
    let digits = |date: Date| {
        let (year, month, day) = date.parts();
        i128::from(year) * 10_000 + i128::from(month) * 100 + i128::from(day)
    };
    match value {
        Value::Timestamp(time) => Some(Timestamp::micros(*time).into()),
        Value::Date(date) => Some(digits(*date)),
        _ => value.convert(ColumnType::Decimal)?.as_decimal()?.rescale(0).map(Decimal::mantissa),
    }
}
