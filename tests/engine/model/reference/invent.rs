//! Random definitions and records.
//!
//! Values come from small sets rich in edge cases, so that keys collide and changes cancel. Some
//! tables pad their text with a long common prefix, so that a few dozen records make a deep tree.

use ctisam::{
    ColumnType, Date, Decimal, DuplicateOrder, KeyDef, Segment, SegmentType, Shape, Timestamp,
    Value,
};
use fastrand::Rng;

use super::schema::{Column, Key, Shown};

/// The id of the column that holds bulk, and is in no key. In a byte table it is the only one.
pub const BULK: u64 = 0;
/// Three padded segments still fit in a key.
const PADDING_BYTES: usize = 310;
const LARGE_RECORD_BYTES: usize = 20_000;

const COLUMN_TYPES: [ColumnType; 10] = {
    use ColumnType::*;
    [Text, Text, Bytes, Bool, Integer, Integer, Decimal, Float, Date, Timestamp]
};

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

pub fn column_type(random: &mut Rng) -> ColumnType {
    pick(random, &COLUMN_TYPES)
}

/// A range of a byte record that always holds a valid value of its type.
#[derive(Clone, Copy, Debug)]
struct Slot {
    offset: usize,
    length: usize,
    kind: SegmentType,
}

/// The habits of one table's records.
#[derive(Clone, Debug)]
pub struct Style {
    pub shape: Shape,
    slots: Vec<Slot>,
    padding_bytes: usize,
    /// Roughly how many different values a column takes.
    spread: i64,
}

impl Style {
    pub fn new(random: &mut Rng) -> Self {
        use SegmentType::*;
        let padding_bytes = pick(random, &[0, PADDING_BYTES]);
        let spread = pick(random, &[4, 30, 500]);
        let mut style = Self { shape: Shape::Columns, slots: Vec::new(), padding_bytes, spread };
        if random.bool() {
            return style;
        }
        let mut offset = 0;
        for number in 0..random.usize(2..6) {
            let kind = match random.u8(..8) {
                0 if number > 0 => pick(random, &[Sequence, CreationTime, ModificationTime]),
                _ => pick(random, &[Alpha, Alpha, NoCase, Zoned, Signed, Unsigned]),
            };
            let length = match kind {
                Alpha | NoCase => padding_bytes + random.usize(1..5),
                Zoned => pick(random, &[1, 3, 4, 18, 28]),
                Signed | Unsigned => pick(random, &[1, 2, 4, 8]),
                _ => 8,
            };
            style.slots.push(Slot { offset, length, kind });
            offset += length;
        }
        let shapes = [Shape::Fixed(offset + 1), Shape::Variable(offset + LARGE_RECORD_BYTES)];
        Self { shape: pick(random, &shapes), ..style }
    }

    pub fn has_columns(&self) -> bool {
        self.shape == Shape::Columns
    }

    pub fn columns(&self, random: &mut Rng) -> Vec<Column> {
        let column = |id, kind| Column { id, name: format!("c{id}"), kinds: vec![kind] };
        let mut columns = vec![column(BULK, ColumnType::Bytes)];
        if self.has_columns() {
            columns.extend((1..random.u64(3..6)).map(|id| column(id, column_type(random))));
            random.shuffle(&mut columns);
        }
        columns
    }

    pub fn key(&self, random: &mut Rng, columns: &[Column], name: String, primary: bool) -> Key {
        let mut sources: Vec<(Segment, u64)> = if self.has_columns() {
            let keyable = columns.iter().filter(|column| column.id != BULK);
            keyable.map(|column| (Segment::column(&column.name), column.id)).collect()
        } else {
            let segment = |slot: &Slot| Segment::bytes(slot.offset, slot.length, slot.kind);
            let keyable = |slot: &&Slot| !primary || slot.kind != SegmentType::ModificationTime;
            self.slots.iter().filter(keyable).map(|slot| (segment(slot), BULK)).collect()
        };
        random.shuffle(&mut sources);
        sources.truncate(pick(random, &[1, 1, 2, 3]));
        for (segment, _) in &mut sources {
            segment.descending = random.u8(..3) == 0;
        }
        let (segments, columns): (Vec<_>, _) = sources.into_iter().unzip();
        let mut definition = KeyDef::new(name, segments);
        if random.u8(..4) < if primary { 1 } else { 3 } {
            let orders = [DuplicateOrder::Fifo, DuplicateOrder::Lifo, DuplicateOrder::PrimaryKey];
            definition = definition.duplicates(pick(random, &orders));
        }
        definition.modifiable = !primary && random.u8(..8) > 0;
        if !primary && !self.has_columns() && random.u8(..3) == 0 {
            definition = definition.null_byte(pick(random, &[b' ', 0]));
        }
        Key { definition, columns }
    }

    pub fn record(&self, random: &mut Rng, columns: &[Column]) -> Shown {
        if self.has_columns() {
            return columns.iter().map(|column| self.value(random, column)).collect();
        }
        let slots: Vec<Vec<u8>> = self.slots.iter().map(|slot| self.fill(random, *slot)).collect();
        let mut bytes = slots.concat();
        match self.shape {
            Shape::Variable(_) if random.u8(..6) == 0 => {
                bytes.truncate(random.usize(1..=bytes.len()));
            }
            Shape::Variable(_) => bytes.extend(bulk(random)),
            _ => bytes.push(random.u8(..3)),
        }
        vec![bytes.into()]
    }

    /// A record like `old`: some of its values, and nearly always its primary key.
    pub fn variation(&self, random: &mut Rng, columns: &[Column], old: Shown, key: &Key) -> Shown {
        let mut new = self.record(random, columns);
        let keeps_key = random.u8(..16) > 0;
        if self.has_columns() {
            let only = random.bool().then(|| pick(random, columns).id);
            for ((column, new), old) in columns.iter().zip(&mut new).zip(old) {
                let stays = only.map_or(random.bool(), |only| only != column.id);
                if (keeps_key && key.columns.contains(&column.id)) || stays {
                    *new = old;
                }
            }
            return new;
        }
        let [old, new] = [&old, &new].map(|values| values[0].as_bytes().expect("a byte record"));
        let mut bytes = new.to_vec();
        for &Slot { offset, length, kind } in &self.slots {
            let source = Segment::bytes(offset, length, kind).source;
            let in_key = key.definition.segments.iter().any(|segment| segment.source == source);
            let range = offset..offset + length;
            if let (Some(to), Some(from)) = (bytes.get_mut(range.clone()), old.get(range))
                && ((keeps_key && in_key) || random.bool())
            {
                to.copy_from_slice(from);
            }
        }
        vec![bytes.into()]
    }

    fn number(&self, random: &mut Rng) -> i64 {
        random.i64(..).rem_euclid(self.spread) - self.spread / 2
    }

    fn letters(&self, random: &mut Rng, length: usize) -> Vec<u8> {
        let alphabet = &b"aA \0bB_\x01z\x7f"[..self.spread.min(10) as usize];
        (0..length).map(|_| pick(random, alphabet)).collect()
    }

    fn padded(&self, random: &mut Rng) -> Vec<u8> {
        let length = random.usize(..4);
        [vec![b'~'; self.padding_bytes], self.letters(random, length)].concat()
    }

    fn value(&self, random: &mut Rng, column: &Column) -> Value<'static> {
        let number = self.number(random);
        let extreme = random.u8(..16) == 0;
        match column.kind() {
            _ if random.u8(..10) == 0 => Value::Null,
            _ if column.id == BULK => bulk(random).into(),
            ColumnType::Text if extreme => pick(random, &["", "é", "\u{10ffff}", "1"]).into(),
            ColumnType::Text => String::from_utf8(self.padded(random)).expect("ASCII").into(),
            ColumnType::Bytes if extreme => {
                vec![pick(random, &[0, 0xff]); random.usize(..3)].into()
            }
            ColumnType::Bytes => self.padded(random).into(),
            ColumnType::Bool => random.bool().into(),
            ColumnType::Integer if extreme => pick(random, &[i64::MIN, i64::MAX, 1 << 32]).into(),
            ColumnType::Integer => number.into(),
            ColumnType::Decimal => {
                let factor = if extreme { 10_i128.pow(35) + 1 } else { pick(random, &[1, 10]) };
                let scale = pick(random, &[0, 1, 2, 30]);
                Decimal::new(i128::from(number) * factor, scale).expect("38 digits").into()
            }
            ColumnType::Float if extreme => {
                pick(random, &[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e-30]).into()
            }
            ColumnType::Float => (number as f64 / 4.0).into(),
            ColumnType::Date => Date::from_days(number as i32 * 100).into(),
            _ => Timestamp::from_micros(number * 43_200_000_000 + i64::from(extreme)).into(),
        }
    }

    fn fill(&self, random: &mut Rng, Slot { length, kind, .. }: Slot) -> Vec<u8> {
        let number = self.number(random);
        match kind {
            SegmentType::Zoned if random.u8(..8) == 0 => vec![b' '; length],
            SegmentType::Zoned => {
                let size = number.abs() % 10_i64.pow(length.min(18) as u32);
                let mut digits = match random.u8(..8) {
                    0 => format!("{size:length$}"),
                    1 => format!("{size:9<length$}"),
                    _ => format!("{size:0length$}"),
                }
                .into_bytes();
                if number < 0 || random.u8(..8) == 0 {
                    digits[length - 1] += b'p' - b'0';
                }
                digits
            }
            _ if random.u8(..8) == 0 => vec![pick(random, &[b' ', 0, 0xff]); length],
            SegmentType::Alpha | SegmentType::NoCase => {
                let letters = self.letters(random, length - self.padding_bytes);
                [vec![b'~'; self.padding_bytes], letters].concat()
            }
            _ => (number << pick(random, &[0, 0, 8 * (length - 1)])).to_le_bytes()[..length].into(),
        }
    }
}

/// A few bytes, or now and then several pages of them.
fn bulk(random: &mut Rng) -> Vec<u8> {
    let most = if random.u8(..40) == 0 { LARGE_RECORD_BYTES } else { 3 };
    let mut bytes = vec![b'~'; random.usize(..most)];
    bytes.extend(random.bool().then(|| random.u8(..2)));
    bytes
}
