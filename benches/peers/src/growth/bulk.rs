//! The heap that single calls over a whole large table need. Each opens and closes the file inside
//! the measurement, so everything that the engine holds is counted.

use std::path::Path;

use anyhow::{Result, ensure};
use ctisam::{Database, Point, Wait};
use fastrand::Rng;

use super::{Aged, Line, heap};
use crate::ledger::form::Bytes;
use crate::ledger::{self, Ledger, Query, file};
use crate::machine::timed;

/// Rewrites every record twice, undoes the second rewrite, and compacts and frees the first.
pub fn heap_peaks(aged: &Aged) -> Result<Vec<Line>> {
    let Aged { path, records, load: (seconds, bytes), .. } = aged;
    let keys = keys(&Database::open(path)?)?;
    let open = || Database::open(path);
    let mut random = Rng::with_seed(6);
    rewrite(&open()?, &keys, &mut random)?;
    let expected = file::answer(&open()?, &Query::Scan)?;
    let lines = vec![
        Line::heap("heap_load", title("a sorted load", *records), *bytes, *seconds),
        measure("heap_update", "an update", *records, || rewrite(&open()?, &keys, &mut random))?,
        measure("heap_rollback", "a rollback", *records, || {
            open()?.rollback(Point::Back(2)).map(drop)
        })?,
        measure("heap_compact", "compacting", *records, || Database::compact(path, Wait::No))?,
        measure("heap_free", "a free", *records, || open()?.free(Point::Back(1)).map(drop))?,
    ];
    ensure!(file::answer(&open()?, &Query::Scan)? == expected, "the table has other contents");
    Ok(lines)
}

pub fn random_load(path: &Path, records: u64) -> Result<Vec<Line>> {
    let shuffled = Ledger::new(records).shuffled_records();
    let load = || file::load(&file::create::<Bytes>(path)?, &shuffled);
    Ok(vec![measure("heap_load_random", "a random load", records, load)?])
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

fn measure(
    id: &'static str,
    call: &str,
    records: u64,
    work: impl FnOnce() -> ctisam::Result<()>,
) -> Result<Line> {
    let (seconds, bytes) = timed(|| heap::peak_bytes(|| Ok(work()?)))?;
    Ok(Line::heap(id, title(call, records), bytes, seconds))
}

fn title(call: &str, records: u64) -> String {
    format!("Peak heap of {call}, {records} records")
}
