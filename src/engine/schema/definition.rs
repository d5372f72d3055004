//! What a caller says a table is: its record shape, columns and keys.

use super::ColumnType;

/// The definition of a table. It is stored in the file, so any program can read the table.
///
/// ```
/// use ctisam::{Column, ColumnType, KeyDef, TableDef};
///
/// let accounts = TableDef::columns([
///     Column::new("id", ColumnType::Integer),
///     Column::new("branch", ColumnType::Text),
///     Column::new("balance", ColumnType::Decimal),
/// ])
/// .key(KeyDef::on(["id"]))
/// .key(KeyDef::on(["branch"]).allow_duplicates());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableDef {
    /// What the records are made of.
    pub shape: Shape,
    /// The columns, or for byte records the named fields, if any.
    pub columns: Vec<Column>,
    /// The keys. The first is the primary key.
    pub keys: Vec<KeyDef>,
    /// Whether superseded versions are kept. True unless set otherwise.
    pub tracked: bool,
}

/// What a table's records are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// Typed, nullable columns.
    Columns,
    /// Exactly this many bytes.
    Fixed(usize),
    /// At most this many bytes.
    Variable(usize),
}

impl TableDef {
    /// A table of column records.
    pub fn columns(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), ..Self::shaped(Shape::Columns) }
    }

    /// A table of byte records, all of one size.
    pub fn fixed(size_bytes: usize) -> Self {
        Self::shaped(Shape::Fixed(size_bytes))
    }

    /// A table of byte records of any size up to a maximum.
    pub fn variable(max_bytes: usize) -> Self {
        Self::shaped(Shape::Variable(max_bytes))
    }

    fn shaped(shape: Shape) -> Self {
        Self { shape, columns: Vec::new(), keys: Vec::new(), tracked: true }
    }

    /// Adds a key. The first one added is the primary key.
    #[must_use]
    pub fn key(mut self, key: KeyDef) -> Self {
        self.keys.push(key);
        self
    }

    /// Names a range of a byte record, so that it can be read and selected as a column.
    #[must_use]
    pub fn field(mut self, name: &str, offset: usize, length: usize, kind: FieldType) -> Self {
        self.columns.push(Column::field(name, Field { offset, length, kind }));
        self
    }

    /// Sets whether superseded versions are kept.
    #[must_use]
    pub fn tracked(self, tracked: bool) -> Self {
        Self { tracked, ..self }
    }
}

/// A column, or a named field of a byte record. Names match in any ASCII letter case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Its name.
    pub name: String,
    /// The type of its values.
    pub kind: ColumnType,
    /// Where it lies, in a byte record.
    pub field: Option<Field>,
    pub(crate) id: u32,
}

impl Column {
    /// A column of a column record.
    pub fn new(name: impl Into<String>, kind: ColumnType) -> Self {
        Self { name: name.into(), kind, field: None, id: 0 }
    }

    pub(crate) fn field(name: &str, field: Field) -> Self {
        Self { field: Some(field), ..Self::new(name, field.column_type()) }
    }

    /// A number that stays with the column through renames and widenings. It is 0 until the
    /// column is part of a table.
    pub fn id(&self) -> u32 {
        self.id
    }
}

/// The place and encoding of a field in a byte record. Fields may overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Field {
    /// Its first byte, counted from 0.
    pub offset: usize,
    /// Its size in bytes.
    pub length: usize,
    /// How its bytes are read.
    pub kind: FieldType,
}

/// How the bytes of a field are read.
///
/// Bytes that are not valid for the type read as they stand, as text or else as bytes. A field
/// that the record is too short to reach reads as NULL, as does a number that it cuts short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldType {
    /// Text, padded with spaces. It reads without the padding.
    Alpha,
    /// Bytes, as they stand.
    Binary,
    /// A zoned decimal with this many implied places.
    Zoned(u8),
    /// A signed little-endian integer of 1, 2, 4 or 8 bytes.
    Signed,
    /// An unsigned little-endian integer of 1, 2, 4 or 8 bytes.
    Unsigned,
    /// The digits `YYYYMMDD`. All zeros or blanks read as NULL.
    Date,
    /// Eight bytes of little-endian microseconds since 1970, as in the engine's time keys.
    Timestamp,
}

impl Field {
    pub(crate) fn column_type(self) -> ColumnType {
        match self.kind {
            FieldType::Alpha => ColumnType::Text,
            FieldType::Binary => ColumnType::Bytes,
            FieldType::Zoned(0) if self.length <= 18 => ColumnType::Integer,
            FieldType::Unsigned if self.length < 8 => ColumnType::Integer,
            FieldType::Signed => ColumnType::Integer,
            FieldType::Zoned(_) | FieldType::Unsigned => ColumnType::Decimal,
            FieldType::Date => ColumnType::Date,
            FieldType::Timestamp => ColumnType::Timestamp,
        }
    }
}

/// The definition of a key. It is unique and modifiable unless set otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyDef {
    /// Its name, unique in the table.
    pub name: String,
    /// Its parts, the most significant first.
    pub segments: Vec<Segment>,
    /// The order of records that share a value; `None` if the key is unique.
    pub duplicates: Option<DuplicateOrder>,
    /// Whether a write may change its value. A primary key never changes.
    pub modifiable: bool,
    /// A value made up of this byte alone gets no index entry. Only for alternate keys of byte
    /// records.
    pub null_byte: Option<u8>,
    /// The first number that a [`SegmentType::Sequence`] segment is given.
    pub seed: i64,
}

/// The order of records that share a key value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DuplicateOrder {
    /// First stored, first read. A write keeps the record's place.
    Fifo,
    /// Last stored, first read.
    Lifo,
    /// The order of the primary key. On the primary key itself this is `Fifo`.
    PrimaryKey,
}

impl KeyDef {
    /// A key made of these segments.
    pub fn new(name: impl Into<String>, segments: impl IntoIterator<Item = Segment>) -> Self {
        Self {
            name: name.into(),
            segments: segments.into_iter().collect(),
            duplicates: None,
            modifiable: true,
            null_byte: None,
            seed: 1,
        }
    }

    /// An ascending key on these columns. Its name is theirs, joined by commas.
    pub fn on<S: AsRef<str>>(columns: impl IntoIterator<Item = S>) -> Self {
        let names: Vec<String> = columns.into_iter().map(|name| name.as_ref().into()).collect();
        Self::new(names.join(","), names.into_iter().map(Segment::column))
    }

    /// Allows duplicates in the usual order: by primary key for columns, fifo for byte ranges.
    #[must_use]
    pub fn allow_duplicates(self) -> Self {
        match self.segments.first().map(|segment| &segment.source) {
            Some(SegmentSource::Column(_)) => self.duplicates(DuplicateOrder::PrimaryKey),
            _ => self.duplicates(DuplicateOrder::Fifo),
        }
    }

    /// Allows duplicates in this order.
    #[must_use]
    pub fn duplicates(self, order: DuplicateOrder) -> Self {
        Self { duplicates: Some(order), ..self }
    }

    /// Sets whether a write may change the key's value.
    #[must_use]
    pub fn modifiable(self, modifiable: bool) -> Self {
        Self { modifiable, ..self }
    }

    /// Leaves out of the index any record whose value is made up of `byte` alone.
    #[must_use]
    pub fn null_byte(self, byte: u8) -> Self {
        Self { null_byte: Some(byte), ..self }
    }

    /// Sets the first number of a sequence key.
    #[must_use]
    pub fn seed(self, seed: i64) -> Self {
        Self { seed, ..self }
    }
}

/// One part of a key.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// Where its value comes from.
    pub source: SegmentSource,
    /// Whether it sorts from high to low.
    pub descending: bool,
}

/// Where a segment's value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SegmentSource {
    /// The column of this name.
    Column(String),
    /// A range of a byte record.
    Bytes {
        /// Its first byte, counted from 0.
        offset: usize,
        /// Its size in bytes.
        length: usize,
        /// How it sorts.
        kind: SegmentType,
    },
}

/// How a range of a byte record sorts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SegmentType {
    /// Byte by byte.
    Alpha,
    /// Byte by byte, with ASCII letters as capitals.
    NoCase,
    /// As a zoned decimal: digits, where blanks are zeros and a last byte of `p` to `y` is the
    /// digit 0 to 9 of a negative number.
    Zoned,
    /// As a signed little-endian integer of 1, 2, 4 or 8 bytes.
    Signed,
    /// As an unsigned little-endian integer of 1, 2, 4 or 8 bytes.
    Unsigned,
    /// An 8-byte integer that the engine numbers upward as records are stored.
    Sequence,
    /// An 8-byte time that the engine sets on store: microseconds, unique in the table.
    CreationTime,
    /// An 8-byte time that the engine sets on store, and on any write that changes the record.
    ModificationTime,
}

impl SegmentType {
    /// Whether the engine supplies the value.
    pub(crate) fn is_filled(self) -> bool {
        matches!(self, Self::Sequence | Self::CreationTime | Self::ModificationTime)
    }
}

impl Segment {
    /// An ascending segment on a column.
    pub fn column(name: impl Into<String>) -> Self {
        Self { source: SegmentSource::Column(name.into()), descending: false }
    }

    /// An ascending segment on `length` bytes from `offset`.
    pub fn bytes(offset: usize, length: usize, kind: SegmentType) -> Self {
        Self { source: SegmentSource::Bytes { offset, length, kind }, descending: false }
    }

    /// Sorts the segment from high to low.
    #[must_use]
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }
}
