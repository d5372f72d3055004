//! The ledger in a ctisam file, with default settings and through the public API alone.

use std::path::Path;

use ctisam::{
    ChangeKind, Database, DuplicateOrder, KeyDef, Match, Point, Result, Row, Segment, SegmentType,
    Table, TableDef, Where,
};

use super::{
    BRANCH_BYTES, Change, Day, Digest, Fingerprint, KEY_BYTES, Query, RANGE_ROWS, RECORD_BYTES,
    Record, fields,
};

pub const TABLE: &str = "ledger";
const PRIMARY_KEY: usize = 0;
const BRANCH_KEY: usize = 1;

/// Makes a file with an empty, untracked ledger.
pub fn create(path: &Path) -> Result<Database> {
    let key = |name, offset, length| {
        KeyDef::new(name, [Segment::bytes(offset, length, SegmentType::Alpha)])
    };
    let definition = TableDef::fixed(RECORD_BYTES)
        .key(key("id", 0, KEY_BYTES))
        .key(key("branch", KEY_BYTES, BRANCH_BYTES).duplicates(DuplicateOrder::PrimaryKey))
        .tracked(false);
    let database = Database::create(path)?;
    let mut transaction = database.write()?;
    transaction.create_table(TABLE, &definition)?;
    transaction.commit()?;
    Ok(database)
}

pub fn load(database: &Database, records: &[Record]) -> Result<()> {
    let mut transaction = database.write()?;
    transaction.table(TABLE)?.store_all(records)?;
    transaction.commit()
}

pub fn track(database: &Database) -> Result<()> {
    let mut transaction = database.write()?;
    transaction.table(TABLE)?.track()?;
    transaction.commit()
}

/// Makes a file with these records, and history from then on.
pub fn create_tracked(path: &Path, records: &[Record]) -> Result<Database> {
    let database = create(path)?;
    load(&database, records)?;
    track(&database)?;
    Ok(database)
}

/// Makes the changes in one durable transaction.
pub fn commit(database: &Database, changes: &[Change]) -> Result<()> {
    let mut transaction = database.write()?;
    let mut table = transaction.table(TABLE)?;
    for change in changes {
        match change {
            Change::Insert(record) => drop(table.store(record)?),
            Change::Update(record) => drop(table.write(record)?),
            Change::Delete(key) => drop(table.delete(&key.to_be_bytes()[..])?),
        }
    }
    transaction.commit()
}

pub fn run_days(database: &Database, days: &[Day]) -> Result<()> {
    for day in days {
        day.commits().try_for_each(|changes| commit(database, changes))?;
        database.apply_snapshot()?;
    }
    Ok(())
}

pub fn answer(database: &Database, query: &Query) -> Result<Digest> {
    let view = database.read()?;
    let table = view.table(TABLE)?;
    match query {
        Query::Points(keys) => points(table, keys),
        Query::Scan => scan(table),
        Query::Ranges(starts) => ranges(table, starts),
        Query::Branches(wanted) => branches(table, wanted),
        Query::Changes(day) => changes(table, Where::changes(point(day - 1), point(*day))),
        Query::NetSince(day) => changes(table, Where::net_change(point(*day), Point::Now)),
        Query::ScanAsOf(day) => scan(table.as_of(point(*day))?),
        Query::PointsAsOf(day, keys) => points(table.as_of(point(*day))?, keys),
    }
}

/// The snapshot that closes a day.
pub fn point(day: u32) -> Point {
    Point::Number(day.into())
}

fn points(table: Table<'_>, keys: &[u64]) -> Result<Digest> {
    let mut digest = Digest::default();
    for key in keys {
        if let Some(row) = table.read(&key.to_be_bytes()[..])? {
            digest.row(fingerprint(row));
        }
    }
    Ok(digest)
}

fn scan(table: Table<'_>) -> Result<Digest> {
    let mut digest = Digest::default();
    let mut cursor = table.cursor(PRIMARY_KEY)?;
    let mut found = cursor.first()?;
    while let Some(row) = found {
        digest.row(fingerprint(row));
        found = cursor.next()?;
    }
    Ok(digest)
}

fn ranges(table: Table<'_>, starts: &[u64]) -> Result<Digest> {
    let mut digest = Digest::default();
    let mut cursor = table.cursor(PRIMARY_KEY)?;
    for start in starts {
        for index in 0..RANGE_ROWS {
            let found = match index {
                0 => cursor.seek(Match::GreaterOrEqual, &start.to_be_bytes()[..])?,
                _ => cursor.next()?,
            };
            let Some(row) = found else { break };
            digest.row(fingerprint(row));
        }
    }
    Ok(digest)
}

fn branches(table: Table<'_>, wanted: &[u32]) -> Result<Digest> {
    let mut digest = Digest::default();
    let mut cursor = table.cursor(BRANCH_KEY)?;
    for &branch in wanted {
        let mut found = cursor.seek(Match::Equal, &branch.to_be_bytes()[..])?;
        while let Some(row) = found.filter(|row| fields(row.bytes()).1 == branch) {
            digest.row(fingerprint(row));
            found = cursor.next()?;
        }
    }
    Ok(digest)
}

fn changes(table: Table<'_>, range: Where) -> Result<Digest> {
    let mut digest = Digest::default();
    for row in table.select(range)? {
        let row = row?;
        let before = if row.kind() == Some(ChangeKind::Insert) { None } else { row.before()? };
        let after = (row.kind() != Some(ChangeKind::Delete)).then_some(row);
        digest.change(before.map(fingerprint), after.map(fingerprint));
    }
    Ok(digest)
}

#[inline]
fn fingerprint(row: Row<'_>) -> Fingerprint {
    let (key, branch, payload) = fields(row.bytes());
    Fingerprint::new(key, branch, payload)
}
