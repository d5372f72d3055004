//! Consumers: each change is offered until acknowledged, and never lost without a refusal.

use std::thread;
use std::time::Duration;

use ctisam::{Batch, Database, Error, Point, Position, SnapshotNumber, Wait, Where};

use super::support::{Scratch, TABLE, assert_fails, contents, item, items, play};

const MIRROR: &str = "mirror";

fn rows(batch: &Batch) -> Vec<String> {
    let show = |row: ctisam::Row<'_>| match row.kind() {
        Some(kind) => format!("{kind:?} {}", contents(row)),
        None => contents(row),
    };
    batch.rows(TABLE).unwrap().map(|row| show(row.unwrap())).collect()
}

/// Takes and acknowledges a batch.
fn sync(file: &Database) -> Vec<String> {
    let batch = file.next_batch(MIRROR).unwrap();
    file.acknowledge(MIRROR, batch.to()).unwrap();
    rows(&batch)
}

fn position(file: &Database) -> Position {
    file.read().unwrap().consumers().unwrap()[0].position.unwrap()
}

#[test]
fn a_full_copy_comes_first_and_net_changes_after_it() {
    let file = Scratch::after("store A=1, store B=1, store C=1, snapshot, delete C");
    assert_eq!(file.next_batch(MIRROR).unwrap().from(), None);
    assert_eq!(sync(&file), ["A=1", "B=1"]);
    file.play("write A=2, snapshot, write A=3, delete B, store D=1, snapshot, delete D");
    assert_eq!(sync(&file), ["Update A=3", "Delete B=1"]);
    assert_eq!(sync(&file), [""; 0]);
}

#[test]
fn a_batch_may_end_at_a_point_but_never_goes_back() {
    let file = Scratch::after("store A=1, snapshot, write A=2, snapshot, write A=3");
    for (point, expected) in [(1, "A=1"), (2, "Update A=2")] {
        let batch = file.next_batch_as_of(MIRROR, point).unwrap();
        assert_eq!(rows(&batch), [expected]);
        assert_eq!(file.next_batch(MIRROR).unwrap().to(), batch.to());
        file.acknowledge(MIRROR, batch.to()).unwrap();
    }
    assert!(matches!(file.next_batch_as_of(MIRROR, 1), Err(Error::Invalid { .. })));
    file.next_batch(MIRROR).unwrap();
    assert!(matches!(file.next_batch_as_of(MIRROR, 2), Err(Error::Invalid { .. })));
    assert_eq!(sync(&file), ["Update A=3"]);
}

#[test]
fn a_batch_is_offered_again_unchanged_until_acknowledged() {
    let file = Scratch::after("store A=1");
    sync(&file);
    file.play("write A=2");
    let offered = file.next_batch(MIRROR).unwrap().to();
    file.play("write A=3, store B=1");
    let file = file.reopen();
    assert_eq!(file.next_batch(MIRROR).unwrap().to(), offered);
    assert_eq!(sync(&file), ["Update A=2"]);
    assert_eq!(sync(&file), ["Update A=3", "Insert B=1"]);
}

#[test]
fn what_a_consumer_saw_is_not_folded_away() {
    let file = Scratch::after("store A=1");
    sync(&file);
    file.play("delete A, snapshot");
    assert_eq!(sync(&file), ["Delete A=1"]);
    assert_eq!(
        file.rows(Where::changes(0, 1)),
        ["Insert A=1 (0x11)", "Delete A=1, before 1 (0x44)"]
    );
    assert_eq!(file.snapshot_numbers(), [0, 1]);
}

#[test]
fn an_empty_batch_advances_the_position() {
    let file = Scratch::after("store A=1");
    sync(&file);
    file.commit(|transaction| transaction.create_table("other", &items())?.store(&item("B", 1)));
    file.apply_snapshot().unwrap();
    assert_fails!(file.free(1), Error::ConsumerInTheWay { consumer, .. } if consumer == MIRROR);
    assert_eq!(sync(&file), [""; 0]);
    assert_eq!(file.free(1).unwrap(), 1);
}

#[test]
fn keep_leaves_a_consumer_its_own_point_and_no_other() {
    let file = Scratch::after("snapshot");
    file.configure(|settings| settings.keep = Some(1));
    sync(&file);
    file.play("store A=1, snapshot, snapshot, snapshot");
    assert_eq!(file.snapshot_numbers(), [1, 3, 4]);
    assert_eq!(sync(&file), ["Insert A=1"]);
    file.play("snapshot");
    assert_eq!(file.snapshot_numbers(), [4, 5]);
}

#[test]
fn a_forced_free_gives_an_error_and_no_partial_batch() {
    let file = Scratch::after("store A=1, snapshot");
    sync(&file);
    file.play("write A=2, snapshot, store B=1, snapshot");
    file.force_free(3).unwrap();
    assert_fails!(
        file.next_batch(MIRROR),
        Error::HistoryFreed { oldest: Some(SnapshotNumber(3)), .. }
    );
    file.set_consumer(MIRROR, None).unwrap();
    assert_eq!(sync(&file), ["A=2", "B=1"]);
}

#[test]
fn a_position_in_a_rolled_back_past_has_diverged() {
    let file = Scratch::after("store A=1, snapshot, write A=2");
    sync(&file);
    assert_fails!(file.rollback(1), Error::ConsumerInTheWay { consumer, .. } if consumer == MIRROR);
    file.force_rollback(1).unwrap();
    file.play("write A=3, snapshot");
    assert_fails!(file.next_batch(MIRROR), Error::Diverged { .. });
}

#[test]
fn a_position_from_another_file_or_a_later_backup_has_diverged() {
    let file = Scratch::after("store A=1, snapshot");
    let backup_path = file.path().with_extension("backup");
    file.backup(&backup_path).unwrap();
    file.play("write A=2");
    sync(&file);

    let restored = Database::open(backup_path).unwrap();
    let mut transaction = restored.write().unwrap();
    play(&mut transaction, "write A=3").unwrap();
    transaction.commit().unwrap();
    sync(&restored);
    let other = Scratch::after("store A=1, snapshot, write A=2");
    sync(&other);
    for stranger in [&restored, &other] {
        assert_fails!(stranger.set_consumer(MIRROR, Some(position(&file))), Error::Diverged { .. });
    }
}

#[test]
fn a_position_survives_being_written_down() {
    let file = Scratch::after("store A=1");
    sync(&file);
    let token = position(&file).to_string();
    file.play("write A=2");
    let since = Where::net_change(token.parse::<Position>().unwrap(), Point::Now);
    assert_eq!(file.rows(since), ["Update A=2, before 1 (0x42)"]);
}

#[test]
fn waiting_ends_for_a_change_and_not_for_a_consumers_own_commits() {
    let file = Scratch::after("store A=1, snapshot");
    let has_changed = |since| file.wait_for_changes(since, Wait::No).unwrap();
    for script in ["write A=2", "snapshot", "store B=1, delete B", "delete A"] {
        sync(&file);
        let since = position(&file);
        file.set_consumer("second", Some(since)).unwrap();
        assert!(!has_changed(since), "before {script}");
        file.play(script);
        assert!(has_changed(since), "after {script}");
    }
    let stranger = Scratch::after("store A=1");
    assert_fails!(stranger.wait_for_changes(position(&file), Wait::No), Error::Diverged { .. });
}

#[test]
fn a_waiting_consumer_is_woken_by_another_handle() {
    let file = Scratch::after("store A=1");
    let other = Database::open(file.path()).unwrap();
    sync(&file);
    let since = position(&file);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| other.wait_for_changes(since, Duration::from_secs(60).into()));
        file.play("write A=2");
        assert!(waiter.join().unwrap().unwrap());
    });
}

#[test]
fn a_table_tracked_after_a_batch_began_is_copied_whole() {
    let file = Scratch::after("store A=1");
    file.commit(|tx| tx.create_table("late", &items().tracked(false)).map(drop));
    sync(&file);
    file.commit(|tx| tx.table("late")?.store(("B", 1)));
    file.commit(|tx| tx.table("late")?.track());
    let batch = file.next_batch(MIRROR).unwrap();
    assert_fails!(batch.rows("late"), Error::HistoryFreed { .. });
    let late = batch.view().table("late").unwrap();
    assert_eq!(late.count_where(Where::snapshot(batch.to())).unwrap(), 1);
}

#[test]
fn a_consumer_that_is_rolled_back_over_does_not_sleep_on() {
    let file = Scratch::after("store A=1, snapshot, write A=2");
    sync(&file);
    let since = position(&file);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| file.wait_for_changes(since, Duration::from_secs(60).into()));
        file.force_rollback(1).unwrap();
        // Which it is depends on whether the wait began first.
        assert!(matches!(waiter.join().unwrap(), Ok(true) | Err(Error::Diverged { .. })));
    });
    assert_fails!(file.next_batch(MIRROR), Error::Diverged { .. });
}
