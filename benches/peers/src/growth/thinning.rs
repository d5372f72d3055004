//! Seven years of days under a policy, against a file that was given only the snapshots that it keeps.

use std::path::Path;

use anyhow::{Result, ensure};
use ctisam::local_time::Zone;
use ctisam::{Database, NewSnapshot, Timestamp};

use super::Line;
use crate::ledger::{Ledger, Query, file};
use crate::machine::{bytes_on_disk, median, timed};
use crate::report::megabytes;

const DAYS: i64 = 7 * 365 + 2;
const DAY_MICROS: i64 = 86_400_000_000;
/// The table has this share of the records, and this share of it changes each day.
const TABLE_SHARE: u64 = 10;
const DAILY_SHARE: u64 = 100;

/// Plays the days, with a snapshot at each time that is wanted. Returns the seconds of each snapshot.
fn play(
    database: &Database,
    records: u64,
    is_wanted: impl Fn(Timestamp) -> bool,
) -> Result<Vec<f64>> {
    let (mut ledger, mut seconds) = (Ledger::new(records), Vec::new());
    let first = Zone::utc().time("2018-01-01 17:00")?.micros();
    for time in (0..DAYS).map(|day| Timestamp::from_micros(first + day * DAY_MICROS)) {
        let changes: Vec<_> = (0..records / DAILY_SHARE).map(|_| ledger.update()).collect();
        file::commit(database, &changes)?;
        if is_wanted(time) {
            let mut transaction = database.write()?;
            let snapshot = NewSnapshot::new().at(time);
            let apply =
                || Ok(transaction.apply_snapshot(&snapshot).and_then(|_| transaction.commit())?);
            seconds.push(timed(apply)?.0);
        }
    }
    Ok(seconds)
}

pub fn seven_years(path: &Path, records: u64) -> Result<Vec<Line>> {
    let (records, plain_path) = (records / TABLE_SHARE, path.with_file_name("plain.ism"));
    let create = |path| file::create_tracked(path, &Ledger::new(records).sorted_records());
    let (thinned, plain) = (create(path)?, create(&plain_path)?);
    let mut transaction = thinned.write()?;
    let mut settings = transaction.view().settings();
    (settings.keep_daily, settings.keep_monthly) = (Some(30), Some(84));
    transaction.configure(settings)?;
    transaction.set_zone(Some(&Zone::utc()))?;
    transaction.commit()?;

    let seconds = play(&thinned, records, |_| true)?;
    let kept = thinned.read()?.snapshots()?.split_off(1);
    play(&plain, records, |time| kept.iter().any(|snapshot| snapshot.time == time))?;
    for (place, snapshot) in (1..).zip(&kept) {
        let found = file::answer(&thinned, &Query::ScanAsOf(snapshot.number.0 as u32))?;
        ensure!(
            found == file::answer(&plain, &Query::ScanAsOf(place))?,
            "thinning has changed a snapshot"
        );
    }
    drop((thinned, plain));
    let sizes = [bytes_on_disk(path)? as f64, bytes_on_disk(&plain_path)? as f64];
    let what = format!(
        "Seven thinned years of {records} records, and only their {} snapshots",
        kept.len()
    );
    let (second_year, last_year) =
        (median(&seconds[365..730]), median(&seconds[seconds.len() - 365..]));
    Ok(vec![
        Line::ratio("thinning", what, sizes, megabytes),
        Line::times(
            "thinning_cost",
            "A snapshot that thins, in the last year and the second".into(),
            last_year,
            second_year,
        ),
    ])
}
