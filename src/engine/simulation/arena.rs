//! What the arena must and must not hold on to, and space that is given back.

use std::fs;

use super::cases::{contents, ledger, recovered, state};
use super::drive::{Image, Luck};
use super::ledger::{TABLE, definition, post, record};
use super::machine::Machine;
use super::process::{Fault, Process, unless_killed};
use crate::engine::format::PAGE_BYTES;
use crate::{Database, Point};

/// The bytes that a commit of one record writes.
fn cost(machine: &Machine, database: &Database, balance: u32) -> usize {
    machine.hardware.lock().written_bytes = 0;
    post(database, [0], balance, false).unwrap();
    machine.hardware.lock().written_bytes
}

#[test]
fn a_commit_writes_no_tree_page_and_a_consumer_makes_no_checkpoint() {
    let (machine, database) = ledger(Image::new(), 40);
    assert!(cost(&machine, &database, 1) < PAGE_BYTES);
    database.set_consumer("c", None).unwrap();
    let checkpoint = || database.read().unwrap().image.root.checkpoint;
    let before = checkpoint();
    post(&database, [1], 2, true).unwrap();
    let batch = database.next_batch("c").unwrap();
    assert_eq!(recovered(machine.after_cut(Luck::Nothing)), state(&database));
    database.acknowledge("c", batch.to()).unwrap();
    assert_eq!(recovered(machine.after_cut(Luck::Nothing)), state(&database));
    database.drop_consumer("c").unwrap();
    assert_eq!(recovered(machine.after_cut(Luck::Nothing)), state(&database));
    assert_eq!(checkpoint(), before);
}

#[test]
fn readers_that_fill_the_arena_keep_their_pages_and_stop_no_commit() {
    let (machine, database) = ledger(Image::new(), 40);
    let (mut readers, mut sealed) = (Vec::new(), 0);
    for balance in 40..70 {
        sealed += usize::from(cost(&machine, &database, balance) > 2 * PAGE_BYTES);
        readers.push((database.read().unwrap(), balance));
    }
    assert!(sealed > 5);
    for (view, balance) in readers {
        view.verify().unwrap();
        let first = view.table(TABLE).unwrap().cursor(0).unwrap().first().unwrap().unwrap();
        assert_eq!(first.bytes(), record(0, balance));
    }
    assert!((70..73).any(|balance| cost(&machine, &database, balance) < PAGE_BYTES));
}

#[test]
fn writers_that_die_or_give_up_leak_no_slot() {
    let (machine, database) = ledger(Image::new(), 40);
    for round in 0..60 {
        let process = Process::start(&machine, Some((Fault::Death, round as usize % 3)));
        let victim = process.options().open(machine.path()).unwrap();
        unless_killed(|| post(&victim, [round % 40], 100 + round, true));
        unless_killed(|| drop(victim));
        post(&database, [1], 200 + round, false).unwrap();
    }
    let cheap = (300..340).filter(|&balance| cost(&machine, &database, balance) < PAGE_BYTES);
    assert!(cheap.count() > 32);
}

#[test]
fn a_lost_lock_file_loses_no_commit() {
    for closes in [false, true] {
        let (machine, database) = ledger(Image::new(), 40);
        post(&database, [1], 1, true).unwrap();
        fs::remove_file(machine.path().with_extension("ism-lock")).unwrap();
        post(&database, [2], 2, true).unwrap();
        let (expected, _open) = (state(&database), (!closes).then_some(database));
        assert_eq!(recovered(machine.after_cut(Luck::Nothing)), expected);
    }
}

#[test]
fn a_file_with_holes_is_freed_and_closed_on_a_full_disk() {
    let (machine, database) = ledger(Image::new(), 200);
    for balance in 1..=3 {
        post(&database, 0..200, balance, true).unwrap();
        database.apply_snapshot().unwrap();
    }
    database.free(Point::Back(2)).unwrap();
    post(&database, [0], 4, true).unwrap();
    assert!(machine.hardware.lock().holes.len() > 100);
    machine.hardware.lock().capacity_bytes =
        contents(&mut machine.after_cut(Luck::All)).len() as u64;
    let error = post(&database, 0..40, 6, true).unwrap_err();
    assert!(error.is_disk_full(), "{error}");
    assert_eq!(database.free(Point::Back(1)).unwrap(), 1);
    let expected = state(&database);
    drop(database);
    assert_eq!(recovered(machine.after_any_cut()), expected);
}

/// The commit filled part of a hole, and recovery needs just as much.
#[test]
fn a_file_with_holes_is_recovered_on_a_full_disk() {
    let (machine, database) = ledger(Image::new(), 400);
    let mut transaction = database.write().unwrap();
    let mut spare = transaction.create_table("spare", &definition()).unwrap();
    spare.store_all((0..1_000).map(|account| record(account, 0))).unwrap();
    transaction.commit().unwrap();
    database.apply_snapshot().unwrap();
    let mut transaction = database.write().unwrap();
    transaction.drop_table("spare").and_then(|()| transaction.commit()).unwrap();
    drop(database);
    let database = machine.open().unwrap();
    (0..30).for_each(|step| post(&database, [step * 13], 2, true).unwrap());
    assert!(!database.read().unwrap().image.root.is_checkpoint());

    let mut image = machine.after_cut(Luck::All);
    let full = Machine::boot(image.clone(), 0);
    full.hardware.lock().holes = machine.hardware.lock().holes.clone();
    full.hardware.lock().capacity_bytes = contents(&mut image).len() as u64;
    assert!(full.hardware.lock().holes.len() > 100);
    assert_eq!(state(&full.open().unwrap()), state(&database));
}
