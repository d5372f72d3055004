//! ctisam against itself: how its costs grow with the table, the history and the readers.

mod aged;
mod bulk;
mod costs;
mod heap;
mod line;
mod long_runs;
mod memory;
mod readers;
mod thinning;

pub use line::{Line, table};
pub use readers::serve_as_reader;

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

use self::aged::Aged;
use crate::machine::scratch_folder;

/// The large file has this many times the records of the usual one.
const LARGE: u64 = 10;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Check {
    /// An update, at ten times the records
    Update,
    /// A point read, at ten times the records
    Point,
    /// One day's changes, at ten times the records
    Changes,
    /// Opening a clean file, at ten times the records
    Open,
    /// Applying a snapshot, at ten times the records
    Snapshot,
    /// The heap and lock file of six large jobs, at ten times the records
    Heap,
    /// The heap and lock file while loading ten times the records in random order
    HeapRandom,
    /// Two reader processes against one
    Readers,
    /// A scan with a cold cache, before and after compacting
    Cold,
    /// A read as of the oldest of 255 snapshots that each changed every record
    Deep,
    /// The size over 300 days that keep 30 snapshots
    Plateau,
    /// Seven years that keep 30 days and 84 month-ends, against only those snapshots
    Thinning,
    /// The slowest of many commits
    Latency,
    /// Many locks, columns, tables, idle handles, deleted records and terms, against few
    Costs,
}

/// A check, its id and its words, and its cost in seconds on one file.
type Scaling = (Check, &'static str, &'static str, fn(&Aged) -> Result<f64>);

/// `Snapshot` adds to the history, so it comes last.
const SCALINGS: [Scaling; 5] = [
    (Check::Update, "update", "A change in the days", |file| Ok(file.seconds_a_change)),
    (Check::Point, "point", "A point read", Aged::point_read),
    (Check::Changes, "changes", "One day's changes", Aged::changes),
    (Check::Open, "open", "Opening a clean file", Aged::open),
    (Check::Snapshot, "snapshot", "Applying a snapshot", Aged::snapshot),
];

/// Runs the checks, which share one usual and one large file as far as they can.
pub fn run(checks: &[Check], records: u64, parent: &Path) -> Result<Vec<Line>> {
    let wants = |check| checks.contains(&check);
    let mut lines = Vec::new();
    let mut add = |found: Vec<Line>| {
        found.iter().for_each(|line| eprintln!("  {line}"));
        lines.extend(found);
    };
    let scalings: Vec<_> = SCALINGS.into_iter().filter(|scaling| wants(scaling.0)).collect();
    let needs_usual = !scalings.is_empty() || wants(Check::Readers) || wants(Check::Cold);
    let needs_large = !scalings.is_empty() || wants(Check::Heap);
    let usual = needs_usual.then(|| Aged::build(records, parent)).transpose()?;
    let large = needs_large.then(|| Aged::build(records * LARGE, parent)).transpose()?;
    if let (Some(usual), Some(large)) = (&usual, &large) {
        for (_, id, what, cost) in scalings {
            let what = format!("{what}, at {} records and at {records}", large.records);
            add(vec![Line::times(id, what, cost(large)?, cost(usual)?)]);
        }
    }
    if let Some(large) = large.filter(|_| wants(Check::Heap)) {
        add(bulk::memory_peaks(&large)?);
    }
    if let Some(usual) = usual {
        if wants(Check::Readers) {
            add(vec![readers::two_against_one(&usual)?]);
        }
        if wants(Check::Cold) {
            add(usual.cold_scans()?);
        }
    }
    type OnNewFile = fn(&Path, u64) -> Result<Vec<Line>>;
    let on_new_files: [(Check, OnNewFile); 6] = [
        (Check::HeapRandom, |path, records| bulk::random_load(path, records * LARGE)),
        (Check::Deep, long_runs::deep_history),
        (Check::Plateau, long_runs::plateau),
        (Check::Thinning, thinning::seven_years),
        (Check::Latency, long_runs::latency),
        (Check::Costs, costs::all),
    ];
    for (_, measure) in on_new_files.into_iter().filter(|(check, _)| wants(*check)) {
        let folder = scratch_folder(parent)?;
        add(measure(&folder.path().join("ledger.ism"), records)?);
    }
    Ok(lines)
}
