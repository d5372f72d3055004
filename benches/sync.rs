//! Does the cost of a sync depend on the size of the table?
//!
//! `cargo bench --bench sync [-- RECORDS…]` fills a table of each size (1M and 10M unless given),
//! copies it to each target, and then times rounds of 10,000 changes at random keys. PostgreSQL is
//! included if `CTISAM_TEST_POSTGRES` is set, as `.ci/services` sets it. Files go under `target/`.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use ctisam::sync::{Endpoint, Options, sync};
use ctisam::{Column, ColumnType, Database, KeyDef, TableDef, Value};
use fastrand::Rng;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CHANGES: u64 = 10_000;
const ROUNDS: usize = 7;

fn main() -> Result<()> {
    let arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let mut sizes = arguments.map(|size| Ok(size.parse()?)).collect::<Result<Vec<i64>>>()?;
    if sizes.is_empty() {
        sizes = vec![1_000_000, 10_000_000];
    }
    if sizes.iter().any(|&records| records < 10 * CHANGES as i64) {
        return Err("a table needs at least 100000 records".into());
    }
    println!("{CHANGES} changes, median of {ROUNDS} rounds");
    println!(
        "{:>10} {:>9} {:>13} {:>11} {:>9}",
        "records", "target", "full copy, s", "changes, ms", "to first"
    );
    let mut first = Vec::new();
    for records in sizes {
        for (index, Timing { target, copy, mut rounds }) in
            measure(records)?.into_iter().enumerate()
        {
            rounds.sort();
            let median = rounds[ROUNDS / 2].as_secs_f64() * 1e3;
            first.extend((index == first.len()).then_some(median));
            let (copy, ratio) = (copy.as_secs_f64(), median / first[index]);
            println!("{records:>10} {target:>9} {copy:>13.1} {median:>11.1} {ratio:>9.2}");
        }
    }
    Ok(())
}

struct Timing {
    target: &'static str,
    copy: Duration,
    rounds: Vec<Duration>,
}

fn measure(records: i64) -> Result<Vec<Timing>> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let db = Database::create(folder.path().join("ledger.ism"))?;
    let mut rng = Rng::with_seed(1);
    fill(&db, records, &mut rng)?;
    let targets = targets(folder.path(), records)?;
    let mut timings = Vec::new();
    for (target, endpoint) in &targets {
        let copy = timed_sync(&db, endpoint, records as u64)?;
        timings.push(Timing { target, copy, rounds: Vec::new() });
    }
    for _ in 0..ROUNDS {
        change(&db, records, &mut rng)?;
        for ((_, endpoint), timing) in targets.iter().zip(&mut timings) {
            timing.rounds.push(timed_sync(&db, endpoint, CHANGES)?);
        }
    }
    let mut verifying = Options::default();
    verifying.verify = true;
    for (target, endpoint) in &targets {
        let report = sync(&db, endpoint, &verifying)?;
        assert!(report.is_equal(), "{target} differs: {report:?}");
    }
    Ok(timings)
}

fn targets(folder: &Path, records: i64) -> Result<Vec<(&'static str, Endpoint)>> {
    let mut urls = vec![
        ("parquet", format!("parquet:{}/lake", folder.display())),
        ("delta", format!("delta:{}/delta", folder.display())),
        ("sqlite", format!("sqlite:{}/ledger.db", folder.display())),
    ];
    if let Ok(server) = std::env::var("CTISAM_TEST_POSTGRES") {
        let name = format!("bench_{records}_{}", std::process::id());
        let mut admin = postgres::Client::connect(&format!("{server}/postgres"), postgres::NoTls)?;
        admin.batch_execute(&format!("CREATE DATABASE {name}"))?;
        urls.push(("postgres", format!("{server}/{name}")));
    }
    urls.into_iter().map(|(target, url)| Ok((target, url.parse()?))).collect()
}

fn timed_sync(db: &Database, endpoint: &Endpoint, expected_rows: u64) -> Result<Duration> {
    let start = Instant::now();
    let report = sync(db, endpoint, &Options::default())?;
    let elapsed = start.elapsed();
    assert_eq!(report.total().total(), expected_rows);
    Ok(elapsed)
}

fn record(id: i64, rng: &mut Rng) -> [Value<'static>; 3] {
    let note: String = (0..40).map(|_| rng.alphanumeric()).collect();
    [id.into(), rng.i64(0..1_000).into(), note.into()]
}

/// Stores the even keys, which leaves room to insert anywhere.
fn fill(db: &Database, records: i64, rng: &mut Rng) -> Result<()> {
    use ColumnType::{Integer, Text};
    let columns = [("id", Integer), ("branch", Integer), ("note", Text)];
    let definition = TableDef::columns(columns.map(|(name, kind)| Column::new(name, kind)));
    let mut tx = db.write()?;
    let mut table = tx.create_table("ledger", &definition.key(KeyDef::on(["id"])))?;
    for index in 0..records {
        table.store(&record(2 * index, rng))?;
    }
    tx.commit()?;
    db.apply_snapshot()?;
    Ok(())
}

/// Changes distinct records: eight updates to each insert and each delete.
fn change(db: &Database, records: i64, rng: &mut Rng) -> Result<()> {
    let mut tx = db.write()?;
    let mut table = tx.table("ledger")?;
    let mut changed = std::collections::HashSet::new();
    while changed.len() < CHANGES as usize {
        let (id, step) = (rng.i64(0..2 * records), changed.len() % 10);
        if table.read(id)?.is_some() == (step == 0) || !changed.insert(id) {
            continue;
        }
        if step == 1 {
            table.delete(id)?;
        } else {
            table.put(&record(id, rng))?;
        }
    }
    Ok(tx.commit()?)
}
