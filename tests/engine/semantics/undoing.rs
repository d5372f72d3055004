//! Rollback, revert and free, and what refuses them.

use ctisam::{ColumnType, Error, KeyDef, Point, Where};

use super::support::{Scratch, TABLE, assert_fails, contents, items, play};

const TWO_DAYS: &str = "store A=1, store B=1, snapshot, write A=2, delete B, store C=1, snapshot";

#[test]
fn rollback_erases_later_snapshots_and_open_changes() {
    let file = Scratch::after(TWO_DAYS);
    file.play("store D=1");
    let undone = file.rollback(1).unwrap();
    assert_eq!((undone.inserts, undone.updates, undone.deletes), (2, 1, 1));
    assert_eq!(file.rows(Where::all()), ["A=1 (0x01)", "B=1 (0x01)"]);
    assert_eq!(file.snapshot_numbers(), [0, 1]);
    file.verify();
}

#[test]
fn revert_reaches_the_same_contents_by_new_changes() {
    let file = Scratch::after(TWO_DAYS);
    file.commit(|transaction| transaction.revert(1).and_then(|_| play(transaction, "snapshot")));
    let mut changes = file.rows(Where::changes(2, 3));
    changes.sort();
    assert_eq!(
        changes,
        ["Delete C=1, before 1 (0x44)", "Insert B=1 (0x41)", "Update A=1, before 2 (0x42)"]
    );
    assert_eq!(file.rows(Where::net_change(1, 3)), [""; 0]);
}

#[test]
fn a_running_reader_sees_no_rollback_free_or_drop() {
    let file = Scratch::after(TWO_DAYS);
    let view = file.read().unwrap();
    file.rollback(1).unwrap();
    file.free(1).unwrap();
    file.commit(|transaction| transaction.drop_table(TABLE));
    let rows = view.table(TABLE).unwrap().select(Where::changes(0, 2)).unwrap();
    let seen: Vec<_> = rows.map(|row| contents(row.unwrap())).collect();
    assert_eq!(seen, ["A=1", "B=1", "A=2", "B=1", "C=1"]);
}

#[test]
fn rollback_empties_a_newer_table_and_leaves_an_untracked_one() {
    for (tracked, left) in [(true, ""), (false, "A=1")] {
        let file = Scratch::after("snapshot");
        file.commit(|transaction| {
            transaction.rename_table(TABLE, "older")?;
            transaction.create_table(TABLE, &items().tracked(tracked))?;
            play(transaction, "store A=1, snapshot")
        });
        file.rollback(1).unwrap();
        assert_eq!(file.contents(Where::all()).unwrap(), left);
    }
}

#[test]
fn rollback_is_refused_if_a_newer_key_would_break() {
    for column in ["value", "added"] {
        let file = Scratch::after("store A=1, store B=1, snapshot, delete B");
        file.change(|table| {
            table.add_column("added", ColumnType::Text)?;
            table.add_key(&KeyDef::new("newcomer", [ctisam::Segment::column(column)]))
        });
        assert!(file.rollback(1).unwrap_err().to_string().contains("newcomer"));
        assert_eq!(file.contents(Where::all()).unwrap(), "A=1");
        file.change(|table| table.drop_key("newcomer"));
        file.rollback(1).unwrap();
        assert_eq!(file.contents(Where::all()).unwrap(), "A=1 B=1");
    }
}

#[test]
fn no_rollback_is_for_good() {
    let file = Scratch::after(TWO_DAYS);
    let permissive = file.read().unwrap().settings();
    file.configure(|settings| settings.no_rollback = true);
    let file = file.reopen();
    assert_fails!(file.rollback(1), Error::NoRollback);
    assert_fails!(file.force_rollback(1), Error::NoRollback);
    let mut transaction = file.write().unwrap();
    assert_fails!(transaction.drop_table(TABLE), Error::NoRollback);
    assert!(transaction.configure(permissive).is_err());
    assert_eq!(transaction.revert(1).unwrap().total(), 3);
}

#[test]
fn freeing_through_the_beginning_does_nothing() {
    let file = Scratch::after(TWO_DAYS);
    assert_eq!(file.free(Point::Beginning).unwrap(), 0);
    assert_eq!(file.snapshot_numbers(), [0, 1, 2]);
}

#[test]
fn a_revert_keeps_the_open_changes_in_history() {
    let file = Scratch::after("store A=1, snapshot, write A=2, store B=1");
    let made = file.commit(|transaction| transaction.revert(1));
    assert_eq!([made.inserts, made.updates, made.deletes], [0, 1, 1]);
    assert_eq!(file.contents(Where::changes(1, Point::Now)).unwrap(), "A=2 B=1 A=1 B=1");
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1");
}

#[test]
fn a_revert_of_one_table_leaves_the_others() {
    let file = Scratch::after("store A=1, snapshot, write A=2");
    file.commit(|transaction| transaction.create_table("other", &items())?.store(("B", 1)));
    assert_fails!(file.write().unwrap().revert_tables(1, ["typo"]), Error::NoSuchTable { .. });
    assert_eq!(
        file.commit(|transaction| transaction.revert_tables(1, [TABLE, "ITEMS"])).total(),
        1
    );
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1");
    assert_eq!(file.read().unwrap().table("other").unwrap().count().unwrap(), 1);
}

#[test]
fn half_a_selection_cannot_be_committed_after_a_panic() {
    let file = Scratch::after("store A=1, store B=2");
    let mut transaction = file.write().unwrap();
    let update = std::panic::AssertUnwindSafe(|| {
        transaction.table(TABLE)?.update_where(Where::all(), |record| {
            assert_ne!(record.get("name")?, "B".into(), "the caller's own bug");
            record.set("value", 9)
        })
    });
    assert!(std::panic::catch_unwind(update).is_err());
    assert_fails!(transaction.commit(), Error::TransactionFailed { .. });
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1 B=2");
}
