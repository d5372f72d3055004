//! Record locks and optimistic writes, between owners in one process.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use ctisam::{Database, Error, Lock, Locker, Wait, Where};

use super::support::{Scratch, TABLE, assert_fails, play};

const MOMENT: Duration = Duration::from_millis(50);

fn file() -> Scratch {
    Scratch::after("store A=1, store B=1, store C=1, snapshot")
}

fn lock(locker: &mut Locker, name: &str, lock: Lock) -> ctisam::Record {
    locker.read(TABLE, name, lock, Wait::No).unwrap().unwrap()
}

/// The names of the records that a newcomer cannot lock.
fn locked(file: &Scratch) -> String {
    let is_locked =
        |name: &&str| match file.locker().unwrap().read(TABLE, *name, Lock::Manual, Wait::No) {
            Err(Error::Locked { .. }) => true,
            other => other.unwrap().is_none(),
        };
    ["A", "B", "C"].into_iter().filter(is_locked).collect()
}

#[test]
fn an_automatic_lock_is_released_by_the_next() {
    let file = file();
    let mut locker = file.locker().unwrap();
    lock(&mut locker, "A", Lock::Automatic);
    assert_eq!(locked(&file), "A");
    lock(&mut locker, "B", Lock::Automatic);
    assert_eq!(locked(&file), "B");
    lock(&mut locker, "B", Lock::Automatic);
    assert_eq!(locked(&file), "B");
}

#[test]
fn a_manual_lock_stays_until_it_is_released() {
    let file = file();
    let mut locker = file.locker().unwrap();
    let record = lock(&mut locker, "A", Lock::Manual);
    lock(&mut locker, "B", Lock::Manual);
    lock(&mut locker, "A", Lock::Automatic);
    lock(&mut locker, "C", Lock::Automatic);
    assert_eq!(locked(&file), "ABC");
    locker.unlock(TABLE, record.id()).unwrap();
    assert_eq!(locked(&file), "BC");
    locker.unlock_all().unwrap();
    assert_eq!(locked(&file), "");
    lock(&mut locker, "A", Lock::Manual);
    drop(locker);
    assert_eq!(locked(&file), "");
}

#[test]
fn a_missing_record_leaves_no_lock() {
    let file = file();
    let mut locker = file.locker().unwrap();
    assert!(locker.read(TABLE, "D", Lock::Manual, Wait::No).unwrap().is_none());
    file.play("store D=1");
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1 B=1 C=1 D=1");
}

#[test]
fn others_can_read_a_locked_record_but_not_change_it() {
    let file = file();
    let mut locker = file.locker().unwrap();
    lock(&mut locker, "A", Lock::Manual);
    file.commit(|transaction| {
        assert_fails!(play(transaction, "write A=2"), Error::Locked { .. });
        assert_fails!(play(transaction, "delete A"), Error::Locked { .. });
        play(transaction, "write B=2")
    });
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1 B=2 C=1");
}

#[test]
fn nothing_undoes_a_change_to_a_locked_record() {
    let file = file();
    file.play("write A=2, write B=2, snapshot, write C=2");
    let mut locker = file.locker().unwrap();
    lock(&mut locker, "A", Lock::Manual);
    assert_fails!(file.rollback(1), Error::Locked { .. });
    assert_fails!(file.write().unwrap().revert(1), Error::Locked { .. });
    assert_eq!(file.contents(Where::all()).unwrap(), "A=2 B=2 C=2");
    assert_eq!(file.rollback(2).unwrap().total(), 1);
    drop(locker);
    assert_eq!(file.rollback(1).unwrap().total(), 2);
}

#[test]
fn a_timed_wait_gives_up() {
    let file = file();
    let (mut holder, mut waiter) = (file.locker().unwrap(), file.locker().unwrap());
    lock(&mut holder, "A", Lock::Manual);
    let start = Instant::now();
    assert_fails!(waiter.read(TABLE, "A", Lock::Manual, Wait::For(MOMENT)), Error::Locked { .. });
    assert!(start.elapsed() >= MOMENT);
}

#[test]
fn a_waiter_lets_the_holder_commit_and_then_reads_the_result() {
    for wait in [Wait::Forever, Wait::For(Duration::from_secs(600))] {
        let file = file();
        let (mut holder, mut waiter) = (file.locker().unwrap(), file.locker().unwrap());
        lock(&mut holder, "A", Lock::Manual);
        let waiting = thread::spawn(move || waiter.read(TABLE, "A", Lock::Manual, wait));
        thread::sleep(MOMENT);
        let mut transaction = holder.write().unwrap();
        play(&mut transaction, "write A=2").unwrap();
        transaction.commit().unwrap();
        assert!(!waiting.is_finished());
        holder.unlock_all().unwrap();
        assert_eq!(waiting.join().unwrap().unwrap().unwrap().get("value").unwrap(), 2.into());
    }
}

#[test]
fn a_lock_waits_out_a_write_in_flight() {
    let file = file();
    let mut locker = file.locker().unwrap();
    let mut transaction = file.write().unwrap();
    play(&mut transaction, "write A=2").unwrap();
    let waiting = thread::spawn(move || locker.read(TABLE, "A", Lock::Manual, Wait::Forever));
    thread::sleep(MOMENT);
    transaction.commit().unwrap();
    assert_eq!(waiting.join().unwrap().unwrap().unwrap().get("value").unwrap(), 2.into());
}

#[test]
fn an_optimistic_write_fails_if_the_record_has_changed() {
    for (meanwhile, expected) in [
        ("write B=2, snapshot", Some("A=9 B=2 C=1")),
        ("write A=2", None),
        ("delete A", None),
        ("delete A, store A=2", None),
    ] {
        let file = file();
        let mut record =
            file.select(Where::all(), |row| row.to_record().unwrap()).unwrap().remove(0);
        record.set("value", 9).unwrap();
        file.play(meanwhile);
        let result = file.change(|table| Ok(table.write_if_unchanged(&record)));
        match expected {
            Some(contents) => {
                assert!(result.unwrap() && file.contents(Where::all()).unwrap() == contents)
            }
            None => assert_fails!(result, Error::Conflict { .. }),
        }
    }
}

#[test]
fn a_lock_neither_waits_for_nor_harms_a_transaction_in_flight() {
    let file = file();
    let mut transaction = file.write().unwrap();
    play(&mut transaction, "write A=2").unwrap();
    let attempt = |name: &'static str, wait| {
        let mut locker = file.locker().unwrap();
        thread::spawn(move || locker.read(TABLE, name, Lock::Manual, wait).map(|_| locker))
    };
    assert_fails!(attempt("A", Wait::No).join().unwrap(), Error::Locked { .. });
    let _holder = attempt("B", Wait::No).join().unwrap().unwrap();
    assert_fails!(play(&mut transaction, "write B=2"), Error::Locked { .. });
    let doomed = attempt("A", Wait::For(MOMENT));
    while !doomed.is_finished() {
        play(&mut transaction, "write A=3, write C=3, write A=4").unwrap();
    }
    assert_fails!(doomed.join().unwrap(), Error::Locked { .. });
    transaction.commit().unwrap();
}

#[test]
fn a_transaction_that_has_changed_very_many_records_still_keeps_locks_off_them() {
    let file = file();
    let mut transaction = file.write().unwrap();
    let many = (0..40_000).map(|number| (number.to_string(), 0));
    transaction.table(TABLE).unwrap().store_all(many).unwrap();
    play(&mut transaction, "write C=2").unwrap();
    assert!(locked(&file).contains('C'));
    drop(transaction);
    assert_eq!(locked(&file), "");
}

#[test]
fn exactly_one_of_a_circle_of_waiters_is_told_of_the_deadlock() {
    for names in [&["A", "B"][..], &["A", "B", "C"]] {
        let (file, barrier) = (file(), Barrier::new(names.len()));
        let clerk = |place: usize| {
            let mut locker = file.locker().unwrap();
            lock(&mut locker, names[place], Lock::Manual);
            barrier.wait();
            locker.read(TABLE, names[(place + 1) % names.len()], Lock::Manual, Wait::Forever).err()
        };
        let errors: Vec<Error> = thread::scope(|scope| {
            let clerks: Vec<_> =
                (0..names.len()).map(|place| scope.spawn(move || clerk(place))).collect();
            clerks.into_iter().filter_map(|clerk| clerk.join().unwrap()).collect()
        });
        assert!(matches!(errors[..], [Error::Deadlock]), "{errors:?}");
    }
}

#[test]
fn a_thread_that_is_writing_never_waits_for_ever() {
    let file = file();
    let (other, mut holder) = (Database::open(file.path()).unwrap(), file.locker().unwrap());
    lock(&mut holder, "A", Lock::Manual);
    let transaction = file.write().unwrap();
    assert_fails!(file.write(), Error::Busy { .. });
    assert_fails!(other.write(), Error::Deadlock);
    let waiting = other.locker().unwrap().read(TABLE, "A", Lock::Manual, Wait::Forever);
    assert_fails!(waiting, Error::Deadlock);
    drop(transaction);
    other.apply_snapshot().unwrap();
}

#[test]
fn a_table_with_a_locked_record_cannot_be_dropped() {
    let file = file();
    let mut locker = file.locker().unwrap();
    lock(&mut locker, "A", Lock::Manual);
    assert_fails!(file.write().unwrap().drop_table(TABLE), Error::Locked { .. });
    locker.write().unwrap().drop_table(TABLE).unwrap();
}

/// Clerks add under a lock and others add without one, all to one record.
#[test]
fn no_update_is_lost_between_lockers_and_plain_writers() {
    const ROUNDS: i64 = 300;
    let file = file();
    let add = |mut transaction: ctisam::WriteTransaction, seen: Option<i64>| {
        transaction.set_durable(false);
        let mut table = transaction.table(TABLE)?;
        let present = table.read("A")?.unwrap().get_as("value")?;
        table.write(("A", seen.unwrap_or(present) + 1))?;
        transaction.commit()
    };
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let mut locker = Database::open(file.path()).unwrap().locker().unwrap();
                for _ in 0..ROUNDS {
                    let record = locker.read(TABLE, "A", Lock::Manual, Wait::Forever).unwrap();
                    add(locker.write().unwrap(), record.unwrap().get_as("value").ok()).unwrap();
                    locker.unlock_all().unwrap();
                }
            });
            scope.spawn(|| {
                for _ in 0..ROUNDS {
                    while let Err(error) = add(file.write().unwrap(), None) {
                        assert!(matches!(error, Error::Locked { .. }), "{error}");
                    }
                }
            });
        }
    });
    assert_eq!(file.contents(Where::all()).unwrap(), format!("A={} B=1 C=1", 1 + 4 * ROUNDS));
}

#[test]
fn a_lock_does_not_wait_behind_a_writer_that_leaves_its_record_alone() {
    let file = file();
    let mut first = file.write().unwrap();
    play(&mut first, "write A=2").unwrap();
    let (is_locked, locked) = std::sync::mpsc::channel();
    thread::scope(|scope| {
        let file = &file;
        scope
            .spawn(move || file.commit(|second| play(second, "write B=2").map(|()| locked.recv())));
        thread::sleep(MOMENT);
        scope.spawn(move || {
            let record = file.locker().unwrap().read(TABLE, "A", Lock::Manual, Wait::Forever);
            is_locked.send(record.unwrap().is_some())
        });
        thread::sleep(MOMENT / 2);
        first.commit().unwrap();
    });
}
