//! The memory that work on a whole large table needs. Each job opens and closes the file inside
//! the measurement, so everything that the engine holds is counted.

use std::path::Path;

use anyhow::{Result, ensure};
use ctisam::{Database, Point, Wait};
use fastrand::Rng;

use super::memory::{self, Usage};
use super::{Aged, Line};
use crate::ledger::form::Bytes;
use crate::ledger::{self, Ledger, Query, file};

/// Rewrites every record twice, undoes the second rewrite, and compacts and frees the first. The
/// days come last, and find the file as compact as it was after the load.
pub fn memory_peaks(aged: &Aged) -> Result<Vec<Line>> {
    let Aged { path, records, load, next_days, .. } = aged;
    let open = || Database::open(path);
    let keys = keys(&open()?)?;
    let mut random = Rng::with_seed(6);
    rewrite(&open()?, &keys, &mut random)?;
    let expected = file::answer(&open()?, &Query::Scan)?;
    let update = opened(path, |database| rewrite(database, &keys, &mut random))?;
    let rollback = opened(path, |database| database.rollback(Point::Back(2)))?;
    let compact = memory::measure(path, || Database::compact(path, Wait::No).map(|()| None))?;
    let free = opened(path, |database| database.free(Point::Back(1)))?;
    ensure!(file::answer(&open()?, &Query::Scan)? == expected, "the table has other contents");
    let days = opened(path, |database| file::run_days(database, next_days))?;
    Ok(vec![
        line("heap_load", "a sorted load", *records, load),
        line("heap_update", "an update", *records, &update),
        line("heap_rollback", "a rollback", *records, &rollback),
        line("heap_compact", "compacting", *records, &compact),
        line("heap_free", "a free", *records, &free),
        line("heap_days", "the days", *records, &days),
    ])
}

pub fn random_load(path: &Path, records: u64) -> Result<Vec<Line>> {
    let shuffled = Ledger::new(records).shuffled_records();
    let usage = memory::measure(path, || {
        let database = file::create::<Bytes>(path)?;
        file::load(&database, &shuffled).map(|()| Some(database))
    })?;
    Ok(vec![line("heap_load_random", "a random load", records, &usage)])
}

/// The keys of all the records, in order.
pub fn keys(database: &Database) -> ctisam::Result<Vec<u64>> {
    let view = database.read()?;
    let rows = view.table(file::TABLE)?.select(ctisam::Where::all())?;
    rows.map(|row| Ok(ledger::leading_u64(row?.bytes()))).collect()
}

/// Gives these records new contents in one transaction, and applies a snapshot.
pub fn rewrite(database: &Database, keys: &[u64], random: &mut Rng) -> ctisam::Result<()> {
    let mut transaction = database.write()?;
    let mut table = transaction.table(file::TABLE)?;
    for &key in keys {
        table.write(&ledger::record(key, random))?;
    }
    transaction.commit()?;
    database.apply_snapshot().map(drop)
}

fn opened<T>(path: &Path, work: impl FnOnce(&Database) -> ctisam::Result<T>) -> Result<Usage> {
    memory::measure(path, || {
        let database = Database::open(path)?;
        work(&database).map(|_| Some(database))
    })
}

fn line(id: &'static str, job: &str, records: u64, usage: &Usage) -> Line {
    Line::memory(id, format!("Peak heap and lock file of {job}, {records} records"), usage)
}
