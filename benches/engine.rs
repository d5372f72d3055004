//! The engine's hot paths on the ledger workload. benches/peers compares it with other engines.
//!
//! `LEDGER_RECORDS` sets the size of the table, which is 1,000,000 records otherwise.

mod ledger;

use std::cell::LazyCell;
use std::path::Path;
use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode, criterion_group, criterion_main};
use ctisam::Database;
use tempfile::TempDir;

use ledger::form::Bytes;
use ledger::{DAYS, Ledger, Record, file};

/// A database in a folder of its own, under `target` because `/tmp` may be in memory.
struct Scratch {
    database: Database,
    folder: TempDir,
}

impl Scratch {
    fn new(create: impl FnOnce(&Path) -> ctisam::Result<Database>) -> Self {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { database: create(&folder.path().join("ledger.ism")).unwrap(), folder }
    }

    fn tracked(records: &[Record]) -> Self {
        Self::new(|path| file::create_tracked(path, records))
    }

    /// Closes the file, with the checkpoint that this takes, and leaves removing it for later.
    fn close(self) -> TempDir {
        self.folder
    }
}

fn new_ledger() -> Ledger {
    let records = std::env::var("LEDGER_RECORDS").map_or(Ok(1_000_000), |text| text.parse());
    Ledger::new(records.expect("LEDGER_RECORDS must be a whole number"))
}

/// The ledger after its days, and its file, which is built only if a chosen benchmark uses it.
fn aged() -> (Ledger, LazyCell<Scratch, impl FnOnce() -> Scratch>) {
    let mut ledger = new_ledger();
    let (records, days) = (ledger.sorted_records(), ledger.days(DAYS));
    let build = move || {
        let scratch = Scratch::tracked(&records);
        file::run_days(&scratch.database, &days).unwrap();
        scratch
    };
    (ledger, LazyCell::new(build))
}

/// Work that takes seconds, each run on a new file.
fn bulk(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("bulk");
    group.sampling_mode(SamplingMode::Flat);
    let mut ledger = new_ledger();
    let (sorted, shuffled) = (ledger.sorted_records(), ledger.shuffled_records());
    let days = ledger.days(DAYS);
    group.bench_function("days", |bencher| {
        let run = |scratch: Scratch| {
            file::run_days(&scratch.database, &days).unwrap();
            scratch.close()
        };
        bencher.iter_batched(|| Scratch::tracked(&sorted), run, BatchSize::PerIteration);
    });
    for (name, records) in [("load_sorted", &sorted), ("load_random", &shuffled)] {
        group.bench_function(name, |bencher| {
            let run = |scratch: Scratch| {
                file::load(&scratch.database, records).unwrap();
                scratch.close()
            };
            bencher.iter_batched(
                || Scratch::new(file::create::<Bytes>),
                run,
                BatchSize::PerIteration,
            );
        });
    }
}

fn reads(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("read");
    group.sampling_mode(SamplingMode::Flat);
    let (ledger, scratch) = aged();
    for (name, query) in &ledger.queries() {
        group.bench_function(*name, |bencher| {
            let database = &scratch.database;
            bencher.iter(|| file::answer(database, query).unwrap());
        });
    }
    group.bench_function("begin", |bencher| {
        let database = &scratch.database;
        bencher.iter(|| database.read().unwrap());
    });
}

fn writes(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("write");
    let (mut ledger, scratch) = aged();
    group.bench_function("commit", |bencher| {
        let database = &scratch.database;
        let commit = |change| file::commit(database, &[change]).unwrap();
        bencher.iter_batched(|| ledger.update(), commit, BatchSize::SmallInput);
    });
    let day = ledger.days(1);
    group.sampling_mode(SamplingMode::Flat).bench_function("rollback", |bencher| {
        let database = &scratch.database;
        let start = database.apply_snapshot().unwrap();
        let roll_back = |()| database.rollback(start).unwrap();
        let run_day = || file::run_days(database, &day).unwrap();
        bencher.iter_batched(run_day, roll_back, BatchSize::PerIteration);
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1));
    targets = bulk, reads, writes
}
criterion_main!(benches);
