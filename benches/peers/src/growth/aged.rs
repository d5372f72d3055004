//! A file that has been loaded and taken through the days, and the costs of using it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ctisam::{Database, Wait};
use tempfile::TempDir;

use super::Line;
use super::memory::{self, Usage};
use crate::ledger::{DAYS, Day, Ledger, Query, file};
use crate::machine::{self, median, timed};

const POINT_READS: usize = 1_000_000;
/// How often a short operation is timed for its median.
const SAMPLES: usize = 51;

/// The file is closed between measurements.
pub struct Aged {
    pub path: PathBuf,
    pub records: u64,
    pub seconds_a_change: f64,
    pub load: Usage,
    /// As many days again, which the file has not been through.
    pub next_days: Vec<Day>,
    keys: Query,
    _folder: TempDir,
}

impl Aged {
    pub fn build(records: u64, parent: &Path) -> Result<Self> {
        eprintln!("loading {records} records and running {DAYS} days");
        let folder = machine::scratch_folder(parent)?;
        let path = folder.path().join("ledger.ism");
        let mut ledger = Ledger::new(records);
        let sorted = ledger.sorted_records();
        let load = memory::measure(&path, || file::create_tracked(&path, &sorted).map(Some))?;
        drop(sorted);

        let days = ledger.days(DAYS);
        let changes: usize = days.iter().flat_map(|day| day.commits()).map(<[_]>::len).sum();
        let database = Database::open(&path)?;
        file::answer(&database, &Query::Scan)?;
        machine::flush(folder.path())?;
        let (seconds, ()) =
            timed(|| Ok(file::run_days(&database, &days).map(|()| drop(database))?))?;
        let keys = Query::Points(ledger.keys(POINT_READS));
        let seconds_a_change = seconds / changes as f64;
        let next_days = ledger.days(DAYS);
        Ok(Self { path, records, seconds_a_change, load, next_days, keys, _folder: folder })
    }

    pub fn point_read(&self) -> Result<f64> {
        Ok(self.warm_median(&[&self.keys; 3])? / POINT_READS as f64)
    }

    pub fn changes(&self) -> Result<f64> {
        let days: Vec<_> = (1..=DAYS).map(Query::Changes).collect();
        self.warm_median(&days.iter().collect::<Vec<_>>())
    }

    /// Up to the first record read, so that work put off until then counts.
    pub fn open(&self) -> Result<f64> {
        let first = Query::Points(vec![0]);
        sample_median(|| {
            let opened = timed(|| {
                let database = Database::open(&self.path)?;
                file::answer(&database, &first)?;
                Ok(database)
            });
            Ok(opened?.0)
        })
    }

    pub fn snapshot(&self) -> Result<f64> {
        let database = Database::open(&self.path)?;
        sample_median(|| Ok(timed(|| Ok(database.apply_snapshot()?))?.0))
    }

    /// Leaves the file compacted.
    pub fn cold_scans(&self) -> Result<Vec<Line>> {
        let scan = || {
            machine::evict(&self.path)?;
            timed(|| Ok(file::answer(&Database::open(&self.path)?, &Query::Scan)?))
        };
        let before = scan()?;
        Database::compact(&self.path, Wait::No)?;
        let after = scan()?;
        ensure!(before.1 == after.1, "compacting changed the table");
        Ok(vec![
            Line::time("cold_scan", "A scan with a cold cache", before.0),
            Line::time("cold_scan_compact", "The same after `compact`", after.0),
        ])
    }

    fn warm_median(&self, queries: &[&Query]) -> Result<f64> {
        warm_median(&Database::open(&self.path)?, queries)
    }
}

/// The median time of the queries, once each has been run.
pub fn warm_median(database: &Database, queries: &[&Query]) -> Result<f64> {
    let pass = || -> Result<Vec<f64>> {
        queries.iter().map(|query| Ok(timed(|| Ok(file::answer(database, query)?))?.0)).collect()
    };
    pass()?;
    Ok(median(&pass()?))
}

fn sample_median(sample: impl FnMut() -> Result<f64>) -> Result<f64> {
    Ok(median(&std::iter::repeat_with(sample).take(SAMPLES).collect::<Result<Vec<_>>>()?))
}
