//! The ledger in a ctisam file, with default settings and through the public API alone.
//!
//! Each call asks the table once which [`Form`] it has, so that no loop over records has to.

use std::path::Path;

use ctisam::{ChangeKind, Database, Match, Point, Result, Shape, Table, TableMut, Where};

use super::form::{Bytes, Columns, Form};
use super::{Change, Day, Digest, Query, RANGE_ROWS, Record};

pub const TABLE: &str = "ledger";
const PRIMARY_KEY: usize = 0;
const BRANCH_KEY: usize = 1;

/// Makes a file with an empty, untracked ledger.
pub fn create<F: Form>(path: &Path) -> Result<Database> {
    let database = Database::create(path)?;
    let mut transaction = database.write()?;
    transaction.create_table(TABLE, &F::definition().tracked(false))?;
    transaction.commit()?;
    Ok(database)
}

pub fn load(database: &Database, records: &[Record]) -> Result<()> {
    let mut transaction = database.write()?;
    let mut table = transaction.table(TABLE)?;
    match table.as_table().shape() {
        Shape::Columns => table.store_all(records.iter().map(Columns::contents))?,
        _ => table.store_all(records.iter().map(Bytes::contents))?,
    };
    transaction.commit()
}

pub fn track(database: &Database) -> Result<()> {
    let mut transaction = database.write()?;
    transaction.table(TABLE)?.track()?;
    transaction.commit()
}

/// Makes a file with these byte records, and history from then on.
pub fn create_tracked(path: &Path, records: &[Record]) -> Result<Database> {
    let database = create::<Bytes>(path)?;
    load(&database, records)?;
    track(&database)?;
    Ok(database)
}

/// Makes the changes in one durable transaction.
pub fn commit(database: &Database, changes: &[Change]) -> Result<()> {
    let mut transaction = database.write()?;
    let mut table = transaction.table(TABLE)?;
    match table.as_table().shape() {
        Shape::Columns => apply::<Columns>(&mut table, changes)?,
        _ => apply::<Bytes>(&mut table, changes)?,
    }
    transaction.commit()
}

fn apply<F: Form>(table: &mut TableMut<'_>, changes: &[Change]) -> Result<()> {
    for change in changes {
        match change {
            Change::Insert(record) => drop(table.store(F::contents(record))?),
            Change::Update(record) => drop(table.write(F::contents(record))?),
            Change::Delete(key) => drop(F::with_id(*key, |id| table.delete(id))?),
        }
    }
    Ok(())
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
    match table.shape() {
        Shape::Columns => answer_from::<Columns>(table, query),
        _ => answer_from::<Bytes>(table, query),
    }
}

fn answer_from<F: Form>(table: Table<'_>, query: &Query) -> Result<Digest> {
    match query {
        Query::Points(keys) => points::<F>(table, keys),
        Query::Scan => scan::<F>(table),
        Query::Ranges(starts) => ranges::<F>(table, starts),
        Query::Branches(wanted) => branches::<F>(table, wanted),
        Query::Changes(day) => changes::<F>(table, Where::changes(point(day - 1), point(*day))),
        Query::NetSince(day) => changes::<F>(table, Where::net_change(point(*day), Point::Now)),
        Query::ScanAsOf(day) => scan::<F>(table.as_of(point(*day))?),
        Query::PointsAsOf(day, keys) => points::<F>(table.as_of(point(*day))?, keys),
    }
}

/// The snapshot that closes a day.
pub fn point(day: u32) -> Point {
    Point::Number(day.into())
}

fn points<F: Form>(table: Table<'_>, keys: &[u64]) -> Result<Digest> {
    let mut digest = Digest::default();
    for key in keys {
        if let Some(row) = F::with_id(*key, |id| table.read(id))? {
            digest.row(F::fingerprint(row)?);
        }
    }
    Ok(digest)
}

fn scan<F: Form>(table: Table<'_>) -> Result<Digest> {
    let mut digest = Digest::default();
    let mut cursor = table.cursor(PRIMARY_KEY)?;
    let mut found = cursor.first()?;
    while let Some(row) = found {
        digest.row(F::fingerprint(row)?);
        found = cursor.next()?;
    }
    Ok(digest)
}

fn ranges<F: Form>(table: Table<'_>, starts: &[u64]) -> Result<Digest> {
    let mut digest = Digest::default();
    let mut cursor = table.cursor(PRIMARY_KEY)?;
    for start in starts {
        for index in 0..RANGE_ROWS {
            let found = match index {
                0 => F::with_id(*start, |id| cursor.seek(Match::GreaterOrEqual, id))?,
                _ => cursor.next()?,
            };
            let Some(row) = found else { break };
            digest.row(F::fingerprint(row)?);
        }
    }
    Ok(digest)
}

fn branches<F: Form>(table: Table<'_>, wanted: &[u32]) -> Result<Digest> {
    let mut digest = Digest::default();
    let mut cursor = table.cursor(BRANCH_KEY)?;
    for &branch in wanted {
        let mut found = F::with_branch(branch, |value| cursor.seek(Match::Equal, value))?;
        while let Some(row) = found
            && F::branch(row)? == branch
        {
            digest.row(F::fingerprint(row)?);
            found = cursor.next()?;
        }
    }
    Ok(digest)
}

fn changes<F: Form>(table: Table<'_>, range: Where) -> Result<Digest> {
    let mut digest = Digest::default();
    for row in table.select(range)? {
        let row = row?;
        let before = if row.kind() == Some(ChangeKind::Insert) { None } else { row.before()? };
        let after = (row.kind() != Some(ChangeKind::Delete)).then_some(row);
        digest.change(
            before.map(F::fingerprint).transpose()?,
            after.map(F::fingerprint).transpose()?,
        );
    }
    Ok(digest)
}
