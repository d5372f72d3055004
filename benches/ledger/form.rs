//! The two ways in which a ctisam table can hold the ledger: as byte records, or as columns.

use ctisam::{
    Column, ColumnType, Contents, DuplicateOrder, KeyDef, Result, Row, Segment, SegmentType,
    TableDef, Value,
};

use super::{BRANCH_BYTES, Fingerprint, KEY_BYTES, RECORD_BYTES, Record, fields};

pub trait Form {
    /// The first key is the id, and the second is the branch.
    fn definition() -> TableDef;

    fn contents(record: &Record) -> impl Into<Contents<'_>>;

    /// Lends `find` a value of the primary key.
    fn with_id<T>(id: u64, find: impl FnOnce(Value<'_>) -> T) -> T;

    /// Lends `find` a value of the alternate key.
    fn with_branch<T>(branch: u32, find: impl FnOnce(Value<'_>) -> T) -> T;

    fn branch(row: Row<'_>) -> Result<u32>;

    fn fingerprint(row: Row<'_>) -> Result<Fingerprint>;
}

pub struct Bytes;

impl Form for Bytes {
    fn definition() -> TableDef {
        let key = |name, offset, length| {
            KeyDef::new(name, [Segment::bytes(offset, length, SegmentType::Alpha)])
        };
        TableDef::fixed(RECORD_BYTES)
            .key(key("id", 0, KEY_BYTES))
            .key(key("branch", KEY_BYTES, BRANCH_BYTES).duplicates(DuplicateOrder::PrimaryKey))
    }

    #[inline]
    fn contents(record: &Record) -> impl Into<Contents<'_>> {
        record
    }

    #[inline]
    fn with_id<T>(id: u64, find: impl FnOnce(Value<'_>) -> T) -> T {
        find(Value::from(&id.to_be_bytes()))
    }

    #[inline]
    fn with_branch<T>(branch: u32, find: impl FnOnce(Value<'_>) -> T) -> T {
        find(Value::from(&branch.to_be_bytes()))
    }

    #[inline]
    fn branch(row: Row<'_>) -> Result<u32> {
        Ok(fields(row.bytes()).1)
    }

    #[inline]
    fn fingerprint(row: Row<'_>) -> Result<Fingerprint> {
        let (id, branch, payload) = fields(row.bytes());
        Ok(Fingerprint::new(id, branch, payload))
    }
}

/// Records go in as tuples and columns come out by name, as the manual shows.
pub struct Columns;

impl Form for Columns {
    fn definition() -> TableDef {
        TableDef::columns([
            Column::new("id", ColumnType::Integer),
            Column::new("branch", ColumnType::Integer),
            Column::new("payload", ColumnType::Bytes),
        ])
        .key(KeyDef::on(["id"]))
        .key(KeyDef::on(["branch"]).duplicates(DuplicateOrder::PrimaryKey))
    }

    #[inline]
    fn contents(record: &Record) -> impl Into<Contents<'_>> {
        fields(record)
    }

    #[inline]
    fn with_id<T>(id: u64, find: impl FnOnce(Value<'_>) -> T) -> T {
        find(id.into())
    }

    #[inline]
    fn with_branch<T>(branch: u32, find: impl FnOnce(Value<'_>) -> T) -> T {
        find(branch.into())
    }

    #[inline]
    fn branch(row: Row<'_>) -> Result<u32> {
        row.get_as("branch")
    }

    #[inline]
    fn fingerprint(row: Row<'_>) -> Result<Fingerprint> {
        Ok(Fingerprint::new(row.get_as("id")?, row.get_as("branch")?, row.get_as("payload")?))
    }
}
