//! Columns, contents and the order of keys, worked out on values and never on encoded bytes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use ctisam::{ColumnType, Decimal, KeyDef, SegmentSource, SegmentType, Value};

/// A record's values by column id, as they were stored. A byte record is one column of bytes.
pub type Contents = Arc<BTreeMap<u64, Value<'static>>>;

/// A record's values as a reader sees them.
pub type Shown = Vec<Value<'static>>;

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub id: u64,
    pub name: String,
    /// Every type that it has had, the oldest first.
    pub kinds: Vec<ColumnType>,
}

impl Column {
    pub fn kind(&self) -> ColumnType {
        self.kinds[self.kinds.len() - 1]
    }

    /// The stored value, taken through each widening since it was stored.
    pub fn read(&self, contents: &Contents) -> Value<'static> {
        let stored = contents.get(&self.id).cloned().unwrap_or_default();
        let own = stored.column_type();
        let widenings = self.kinds.iter().skip_while(|kind| Some(**kind) != own).skip(1);
        widenings.fold(stored, |value, kind| value.convert(*kind).expect("a widening is exact"))
    }
}

pub fn show(columns: &[Column], contents: &Contents) -> Shown {
    columns.iter().map(|column| column.read(contents)).collect()
}

pub fn contents_of(columns: &[Column], values: Shown) -> Contents {
    Arc::new(columns.iter().map(|column| column.id).zip(values).collect())
}

/// One segment of a key's value, which sorts in the segment's direction.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Ascending(Value<'static>),
    Descending(Reverse<Value<'static>>),
}

#[derive(Clone, Debug)]
pub struct Key {
    pub definition: KeyDef,
    /// The id of the column that each segment reads.
    pub columns: Vec<u64>,
}

impl Key {
    pub fn is_unique(&self) -> bool {
        self.definition.duplicates.is_none()
    }

    /// What each segment reads, or `None` if the record is too short.
    pub fn segments(&self, columns: &[Column], contents: &Contents) -> Option<Shown> {
        let read = |(segment, id): (&ctisam::Segment, &u64)| match segment.source {
            SegmentSource::Bytes { offset, length, .. } => {
                Some(contents[id].as_bytes()?.get(offset..offset + length)?.to_vec().into())
            }
            _ => Some(columns.iter().find(|column| column.id == *id)?.read(contents)),
        };
        self.definition.segments.iter().zip(&self.columns).map(read).collect()
    }

    /// Where these leading segments sort.
    pub fn parts(&self, segments: Shown) -> Vec<Part> {
        let part = |(segment, value): (&ctisam::Segment, Value<'static>)| {
            let value = match (&segment.source, value.as_bytes()) {
                (SegmentSource::Bytes { kind, .. }, Some(bytes)) => interpret(*kind, bytes),
                _ => value,
            };
            if segment.descending {
                Part::Descending(Reverse(value))
            } else {
                Part::Ascending(value)
            }
        };
        self.definition.segments.iter().zip(segments).map(part).collect()
    }

    /// Where the record sorts, or `None` if it has no entry.
    pub fn value(&self, columns: &[Column], contents: &Contents) -> Option<Vec<Part>> {
        let segments = self.segments(columns, contents)?;
        let mut bytes = segments.iter().filter_map(Value::as_bytes).flatten();
        let is_null = self.definition.null_byte.is_some_and(|null| bytes.all(|byte| *byte == null));
        (!is_null).then(|| self.parts(segments))
    }

    /// These leading segments as a caller would give them.
    pub fn argument(&self, segments: &[Value<'static>]) -> Shown {
        if matches!(self.definition.segments[0].source, SegmentSource::Column(_)) {
            return segments.to_vec();
        }
        vec![segments.iter().filter_map(Value::as_bytes).collect::<Vec<_>>().concat().into()]
    }
}

fn interpret(kind: SegmentType, bytes: &[u8]) -> Value<'static> {
    let unsigned = || bytes.iter().rev().fold(0, |sum, byte| sum * 256 + i128::from(*byte));
    let last = bytes[bytes.len() - 1];
    let number = match kind {
        SegmentType::Alpha => return bytes.to_vec().into(),
        SegmentType::NoCase => return bytes.to_ascii_uppercase().into(),
        SegmentType::Zoned => {
            let size = bytes.iter().fold(0, |sum, byte| sum * 10 + i128::from(byte & 0x0f));
            if last >= b'p' { -size } else { size }
        }
        SegmentType::Unsigned => unsigned(),
        _ => unsigned() - (i128::from(last >> 7) << (8 * bytes.len())),
    };
    Decimal::new(number, 0).expect("a segment has few digits").into()
}
