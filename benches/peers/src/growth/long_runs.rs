//! What shows only after many snapshots, days or commits.

use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::aged::warm_median;
use super::{Line, bulk};
use crate::ledger::{Change, DAYS, Ledger, Query, file};
use crate::machine::{bytes_on_disk, quantile, timed};
use crate::report::megabytes;

const DEEP_SNAPSHOTS: u32 = 255;
/// The deep table has this share of the records, so that its versions still fit in memory.
const DEEP_SHARE: u64 = 50;
const DEEP_READS: usize = 100_000;
const PLATEAU_DAYS: u32 = 300;
const SMALL_COMMITS: usize = 20_000;
const LATENCY_DAYS: u32 = 100;

pub fn deep_history(path: &Path, records: u64) -> Result<Vec<Line>> {
    let records = records / DEEP_SHARE;
    let ledger = Ledger::new(records);
    let database = file::create_tracked(path, &ledger.sorted_records())?;
    let current = Query::Points(ledger.keys(DEEP_READS));
    let oldest = Query::PointsAsOf(0, ledger.keys(DEEP_READS));
    let expected = file::answer(&database, &current)?;
    let (keys, mut random) = (bulk::keys(&database)?, Rng::with_seed(7));
    for _ in 0..DEEP_SNAPSHOTS {
        bulk::rewrite(&database, &keys, &mut random)?;
    }
    ensure!(file::answer(&database, &oldest)? == expected, "the oldest snapshot has changed");
    let cost = |query| warm_median(&database, &[query; 3]).map(|time| time / DEEP_READS as f64);
    let what =
        format!("A read {DEEP_SNAPSHOTS} versions back and a current one, {records} records");
    Ok(vec![Line::times("deep", what, cost(&oldest)?, cost(&current)?)])
}

pub fn plateau(path: &Path, records: u64) -> Result<Vec<Line>> {
    let mut ledger = Ledger::new(records);
    let database = file::create_tracked(path, &ledger.sorted_records())?;
    let mut transaction = database.write()?;
    let mut settings = transaction.view().settings();
    settings.keep = Some(DAYS);
    transaction.configure(settings)?;
    transaction.commit()?;
    let mut sizes = Vec::new();
    for _ in 0..PLATEAU_DAYS {
        file::run_days(&database, &ledger.days(1))?;
        sizes.push(bytes_on_disk(path)? as f64);
    }
    let what =
        format!("The largest size in {PLATEAU_DAYS} days that keep {DAYS}, and day {DAYS}'s");
    let pair = [quantile(&sizes, 1.0), sizes[DAYS as usize - 1]];
    Ok(vec![Line::ratio("plateau", what, pair, megabytes)])
}

/// Enough commits of each size that checkpoints fall among them.
pub fn latency(path: &Path, records: u64) -> Result<Vec<Line>> {
    let mut ledger = Ledger::new(records);
    let database = file::create_tracked(path, &ledger.sorted_records())?;
    let time =
        |changes: &[Change]| timed(|| Ok(file::commit(&database, changes)?)).map(|(time, ())| time);
    let small = (0..SMALL_COMMITS).map(|_| time(&[ledger.update()])).collect::<Result<Vec<_>>>()?;
    let mut large = Vec::new();
    for _ in 0..LATENCY_DAYS {
        for changes in ledger.day().commits() {
            large.push(time(changes)?);
        }
        database.apply_snapshot()?;
    }
    let lines = [
        ("commit_median", "A commit of one record, median", &small, 0.5),
        ("commit_p999", "The same, 99.9th percentile", &small, 0.999),
        ("commit_slowest", "The same, slowest", &small, 1.0),
        ("batch_median", "A commit of 1,000 records, median", &large, 0.5),
        ("batch_p999", "The same, 99.9th percentile", &large, 0.999),
    ];
    Ok(lines.map(|(id, what, times, share)| Line::time(id, what, quantile(times, share))).into())
}
