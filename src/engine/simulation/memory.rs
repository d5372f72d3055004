//! The heap that a transaction takes does not grow with its size.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use super::ledger::{TABLE, post, record};
use super::state::State;
use super::with_small_budgets;
use crate::{Column, ColumnType, Database, KeyDef, Result, TableDef};

/// The budgets for drafts and frames are small in these tests. This is their sum, with room for
/// the frame of one whole slab while its buffer doubles.
const BUDGET_BYTES: isize = 4 << 20;
const ACCOUNTS: u32 = 6_000;
const LARGE_RECORD_BYTES: usize = 100_000;

thread_local! {
    /// What this thread holds, and the most that it has held.
    static HELD_BYTES: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(bytes: isize) {
    let (held, most) = HELD_BYTES.get();
    HELD_BYTES.set((held + bytes, most.max(held + bytes)));
}

// SAFETY: every call goes to the system's allocator unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The most that `run` holds on the heap at once.
pub fn most_held_bytes(run: impl FnOnce()) -> isize {
    HELD_BYTES.set((0, 0));
    run();
    HELD_BYTES.get().1
}

fn within_budget<T>(job: &str, run: impl FnOnce() -> Result<T>) {
    let most = most_held_bytes(|| _ = run().unwrap());
    assert!(most <= BUDGET_BYTES, "{job} took {most} bytes");
}

fn load(database: &Database, balance: u32) -> Result<()> {
    let mut transaction = database.write()?;
    for account in 0..ACCOUNTS {
        let mut record = record(account, balance);
        if account % 7 == 0 {
            record.resize(LARGE_RECORD_BYTES, 0);
        }
        transaction.table(TABLE)?.put(&record)?;
    }
    transaction.commit()
}

#[test]
fn jobs_twenty_times_the_budget_stay_within_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.ism");
    let database = with_small_budgets().open(&path).unwrap();
    post(&database, [], 0, true).unwrap();
    within_budget("loading", || load(&database, 1));
    assert!(database.stats().unwrap().live_bytes > 20 * BUDGET_BYTES as u64);
    let first = database.apply_snapshot().unwrap();
    let loaded = State::of(&database).unwrap();
    within_budget("reloading", || load(&database, 2));
    within_budget("rolling back", || database.rollback(first));
    assert_eq!(State::of(&database).unwrap(), loaded);

    load(&database, 3).unwrap();
    let second = database.apply_snapshot().unwrap();
    within_budget("freeing", || database.free(second));
    let freed = State::of(&database).unwrap();
    drop(database);
    within_budget("compacting", || with_small_budgets().compact(&path));
    assert_eq!(State::of(&Database::open(&path).unwrap()).unwrap(), freed);
}

/// Nearly every record changes a leaf that has been written out, and all under one savepoint.
#[test]
fn storing_in_random_order_keeps_no_log_of_its_work() {
    let held = |records: i64| {
        let folder = tempfile::tempdir().unwrap();
        let database = with_small_budgets().open(folder.path().join("f.ism")).unwrap();
        let definition =
            TableDef::columns([Column::new("key", ColumnType::Integer)]).key(KeyDef::on(["key"]));
        let mut transaction = database.write().unwrap();
        let mut table = transaction.create_table("t", &definition).unwrap();
        let random = &mut fastrand::Rng::with_seed(1);
        most_held_bytes(|| _ = table.store_all((0..records).map(|_| (random.i64(..),))).unwrap())
    };
    let (few, many) = (held(15_000), held(60_000));
    // The frame buffer follows the size of a slab, which still grows in a file this small.
    assert!(many < 2 * few, "{few} bytes, and {many} for four times the records");
}
