//! Writers and readers that are killed at any moment.

use std::thread;
use std::time::{Duration, Instant};

use ctisam::{Database, Point, limits};
use fastrand::Rng;

use super::child::{self, Child};
use super::rounds::{Rounds, TABLE, advance, commit_round, record, round_in, verified_round};

/// Commits or checks rounds for ever, reporting each.
fn work(role: &str, database: &Database) -> ! {
    loop {
        child::report(match role {
            "writer" => commit_round(database, fastrand::bool()),
            _ => verified_round(database).unwrap(),
        });
    }
}

fn pause(random: &mut Rng) {
    thread::sleep(Duration::from_micros(random.u64(..20_000)));
}

#[test]
fn others_carry_on_while_writers_and_readers_are_killed() {
    if let Some((role, database)) = child::role() {
        work(&role, &database);
    }
    let (file, mut random) = (Rounds::after(0), Rng::with_seed(1));
    let (database, mut seen) = (file.open(), 0);
    let first_view = database.read().unwrap();
    let mut children = Vec::from(
        ["writer", "writer", "reader"].map(|role| (role, Child::start(role, &file.path))),
    );
    for _ in 0..60 {
        let (role, mut victim) = children.swap_remove(random.usize(..children.len()));
        seen = seen.max(victim.next_report());
        pause(&mut random);
        seen = seen.max(victim.kill().unwrap_or(0));
        children.push((role, Child::start(role, &file.path)));
        assert!(verified_round(&database).unwrap() >= seen);
    }
    seen = children.into_iter().filter_map(|(_, child)| child.kill()).fold(seen, u64::max);
    assert_eq!(round_in(&first_view).unwrap(), 0);
    let last = commit_round(&database, true);
    assert!(last > seen);
    drop((first_view, database));
    assert_eq!(verified_round(&file.open()).unwrap(), last);
}

#[test]
fn a_lone_writer_that_is_killed_loses_no_commit() {
    if let Some((role, database)) = child::role() {
        work(&role, &database);
    }
    let (file, mut random) = (Rounds::after(0), Rng::with_seed(2));
    for _ in 0..30 {
        let mut writer = Child::start("writer", &file.path);
        let first = writer.next_report();
        pause(&mut random);
        let acknowledged = writer.kill().unwrap_or(first);
        let found = verified_round(&file.open()).unwrap();
        assert!((acknowledged..=acknowledged + 1).contains(&found), "{found} of {acknowledged}");
    }
}

#[test]
fn dead_readers_give_back_their_slots_and_space() {
    const VIEWS_EACH: usize = limits::READERS / 4;
    if let Some((_, database)) = child::role() {
        let views: Vec<_> = (0..VIEWS_EACH).map(|_| database.read().unwrap()).collect();
        child::report(views.len() as u64);
        child::await_death();
    }
    let file = Rounds::after(0);
    let database = file.open();
    let kill_reader = || {
        let mut reader = Child::start("reader", &file.path);
        assert_eq!(reader.next_report(), VIEWS_EACH as u64);
        reader.kill();
    };
    // With no writer at work, it is the next reader that must clear the slots.
    (0..9).for_each(|_| kill_reader());

    advance(&database, 400);
    let size_bytes = || file.path.metadata().unwrap().len();
    let settled_bytes = size_bytes();
    for _ in 0..4 {
        kill_reader();
        advance(&database, 200);
    }
    assert!(size_bytes() <= settled_bytes * 5 / 4, "{settled_bytes} grew to {}", size_bytes());
    assert_eq!(database.stats().unwrap().readers, 0);
    assert_eq!(verified_round(&database).unwrap(), 1_200);
}

#[test]
fn a_rollback_that_is_killed_is_whole_or_absent() {
    const ADDED: u64 = 1_000;
    if let Some((_, database)) = child::role() {
        child::report(0);
        database.rollback(Point::Back(1)).unwrap();
        child::report(1);
        child::await_death();
    }
    let file = Rounds::after(16);
    let count = |database: &Database| {
        let view = database.read().unwrap();
        view.verify().unwrap();
        view.table(TABLE).unwrap().count().unwrap()
    };
    let (before, mut rollback_time) = (count(&file.open()), None);
    for eighths in (0..=8).rev() {
        let database = file.open();
        let mut transaction = database.write().unwrap();
        for number in before..before + ADDED {
            transaction.table(TABLE).unwrap().store(record(number, 0)).unwrap();
        }
        transaction.commit().unwrap();
        drop(database);
        assert_eq!(count(&file.open()), before + ADDED);

        let mut child = Child::start("undoer", &file.path);
        child.next_report();
        let (started, mut finished) = (Instant::now(), false);
        match rollback_time {
            Some(whole) => thread::sleep(whole * eighths / 8),
            None => (finished, rollback_time) = (child.next_report() == 1, Some(started.elapsed())),
        }
        finished |= child.kill().is_some();
        let database = file.open();
        let found = count(&database);
        assert!(found == before || (found == before + ADDED && !finished), "{found} records");
        database.rollback(Point::Back(1)).unwrap();
        assert_eq!(verified_round(&database).unwrap(), 16);
    }
}
