//! Taking back one snapshot or one commit, and keeping what came after.

use ctisam::{
    Column, ColumnType, Error, KeyDef, NewSnapshot, Segment, TableDef, TableMut, Undo, Value, Where,
};

use super::support::{Scratch, TABLE, assert_fails, items, play};

fn all(file: &Scratch) -> String {
    let line = |row: ctisam::Row<'_>| {
        row.values().unwrap().iter().map(Value::to_string).collect::<Vec<_>>().join("|")
    };
    file.select(Where::all(), line).unwrap().join(" ")
}

/// Undoes all that it can, and returns the conflicts. Any of them must refuse a plain undo.
fn undo(file: &Scratch, what: impl Into<Undo>) -> Vec<String> {
    let (what, before) = (what.into(), all(file));
    let mut transaction = file.write().unwrap();
    let refused = transaction.undo(what.clone()).is_err();
    if refused {
        transaction.commit().unwrap();
        assert_eq!(all(file), before);
    } else {
        drop(transaction);
    }
    let skipped = file.commit(|it| it.undo(what.skip_conflicts())).skipped;
    assert_eq!(refused, !skipped.is_empty());
    file.verify();
    skipped.iter().map(|conflict| conflict.obstacle.to_string()).collect()
}

/// Applies a snapshot of the change.
fn step<T>(file: &Scratch, change: impl FnOnce(&mut TableMut<'_>) -> ctisam::Result<T>) {
    file.change(change);
    file.apply_snapshot().unwrap();
}

fn people() -> TableDef {
    let columns = ["name", "town", "phone"].map(|name| Column::new(name, ColumnType::Text));
    TableDef::columns(columns).key(KeyDef::on(["name"]))
}

#[test]
fn each_kind_of_change_goes_back_and_later_ones_stay() {
    let file = Scratch::after(
        "store A=1, store B=1, snapshot, write A=2, write B=9, delete B, store C=1, snapshot, \
         store D=1, snapshot, store E=1",
    );
    let counts = file.commit(|it| it.undo(2)).counts;
    assert_eq!([counts.inserts, counts.updates, counts.deletes], [1, 1, 1]);
    assert_eq!(all(&file), "A|1 B|1 D|1 E|1");
    assert_eq!(file.contents(Where::snapshot(3)).unwrap(), "A=2 C=1 D=1");
    assert_eq!(file.commit(|it| it.undo(2)).counts.total(), 0);
}

#[test]
fn what_a_later_change_has_touched_is_a_conflict() {
    let changed = r#""value" went from 1 to 2, and has since become 3"#;
    let again = r#""value" went from 1 to 2, and has since been changed and set to that again"#;
    let inserted = r#""value" was inserted as 1, and has since become 2"#;
    let (deleted, reused) = (
        "the record has since been deleted",
        "the record was deleted, and its key is in use again",
    );
    for (mistake, later, conflicts, result) in [
        ("write A=2", "write A=3", &[changed][..], "A|3"),
        ("write A=2", "write A=3, snapshot, write A=2", &[again], "A|2"),
        ("write A=2", "delete A, snapshot, store A=2", &[again], "A|2"),
        ("write A=2", "write A=1", &[], "A|1"),
        ("write A=2", "delete A", &[deleted], ""),
        ("store B=1", "write B=2", &[inserted], "A|1 B|2"),
        ("store B=1", "delete B", &[], "A|1"),
        ("store B=1", "delete B, snapshot, store B=1", &[reused], "A|1 B|1"),
        ("delete A", "store A=5", &[reused], "A|5"),
        ("delete A", "store A=1", &[], "A|1"),
        ("delete A", "store A=5, snapshot, delete A", &[deleted], ""),
    ] {
        let file = Scratch::after(&format!("store A=1, snapshot, {mistake}, snapshot, {later}"));
        assert_eq!(undo(&file, 2), conflicts, "{mistake}, {later}");
        assert_eq!(all(&file), result, "{mistake}, {later}");
    }
}

#[test]
fn it_goes_column_by_column() {
    let file = Scratch::with(&people());
    step(&file, |it| it.store_all([("A", "Oslo", "1"), ("B", "Oslo", "2")]));
    step(&file, |it| it.write(("A", "Rome", "1")).and(it.write(("B", "Rome", "3"))));
    step(&file, |it| it.write(("A", "Rome", "7")).and(it.write(("B", "Rome", "8"))));
    assert_eq!(undo(&file, 2), [r#""phone" went from "2" to "3", and has since become "8""#]);
    assert_eq!(all(&file), "A|Oslo|7 B|Oslo|8");
}

#[test]
fn unique_values_can_be_swapped_back_but_not_taken_from_another_record() {
    let unique = || Scratch::with(&items().key(KeyDef::on(["value"])));
    let file = unique();
    file.play("store A=1, store B=2, snapshot, write A=9, write B=1, write A=2, snapshot");
    assert!(undo(&file, 2).is_empty());
    assert_eq!(all(&file), "A|1 B|2");

    // A cannot go back to 1, and so holds the 2 that B needs.
    let file = unique();
    file.play("store A=1, store B=2, store C=7, snapshot");
    file.play("write B=3, write A=2, write C=8, snapshot, store D=1");
    let taken = |value| format!(r#"another record would also have key "value" = {value}"#);
    assert_eq!(undo(&file, 2), [taken(1), taken(2)]);
    assert_eq!(all(&file), "A|2 B|3 C|7 D|1");

    let mut transaction = file.write().unwrap();
    transaction.undo(Undo::of(2).skip_conflicts()).unwrap();
    assert_fails!(play(&mut transaction, "store E=1"), Error::Duplicate { .. });
}

#[test]
fn two_records_cannot_go_back_to_one_value_of_a_key_of_several_columns() {
    let file = Scratch::with(&people().key(KeyDef::on(["town", "phone"])));
    step(&file, |it| it.store_all([("A", "Oslo", "1"), ("B", "Rome", "2")]));
    step(&file, |it| it.write(("A", "Lima", "1")).and(it.write(("B", "Rome", "3"))));
    step(&file, |it| it.write(("A", "Lima", "2")).and(it.write(("B", "Oslo", "3"))));
    assert_eq!(
        undo(&file, 2),
        [r#"another record would also have key "town,phone" = "Oslo", "2""#; 2]
    );
    assert_eq!(all(&file), "A|Lima|2 B|Oslo|3");
}

#[test]
fn records_are_read_through_the_present_columns() {
    let file = Scratch::with(&people());
    step(&file, |it| it.store_all([("A", "Oslo", "1.000"), ("B", "Oslo", "2.000")]));
    step(&file, |it| it.write(("A", "Rome", "3.000")).and(it.delete("B")));
    step(&file, |it| it.write(("A", "Lima", "3.000")));
    step(&file, |it| {
        it.drop_column("town")?;
        it.rename_column("phone", "number")?;
        it.convert_column("number", ColumnType::Integer, |text| {
            Ok(text.to_string().replace('.', "").parse::<i64>().unwrap().into())
        })?;
        it.add_column("note", ColumnType::Text)?;
        it.write(("A", 3000, "new"))
    });
    assert!(undo(&file, 2).is_empty());
    assert_eq!(all(&file), "A|1000|new B|2000|");
    assert_eq!(file.commit(|it| it.undo(4)).altered, [TABLE]);
    assert_eq!(all(&file), "A|1000| B|2000|");
}

#[test]
fn a_byte_record_is_one_value() {
    let file = Scratch::with(
        &TableDef::fixed(3)
            .key(KeyDef::new("id", [Segment::bytes(0, 1, ctisam::SegmentType::Alpha)])),
    );
    step(&file, |it| it.store_all([b"A11", b"B11"]));
    step(&file, |it| it.write(b"A21").and(it.write(b"B21")));
    step(&file, |it| it.write(b"B22"));
    assert_eq!(
        undo(&file, 2),
        [r#"the record went from "B11" to "B21", and has since become "B22""#]
    );
    assert_eq!(file.select(Where::all(), |row| row.bytes().to_vec()).unwrap(), [b"A11", b"B22"]);
}

#[test]
fn a_commit_goes_back_alone_even_if_it_ends_its_snapshot() {
    let file = Scratch::after("store A=1, store B=1, store C=1, snapshot");
    for script in ["write A=2", "write B=2", "write C=2, snapshot"] {
        file.commit(|it| it.set_context("clerk").and_then(|()| play(it, script)));
    }
    let commits: Vec<_> = file.read().unwrap().commits().unwrap().map(Result::unwrap).collect();
    assert!(undo(&file, commits[2].commit.point().to_string()).is_empty());
    assert_eq!(all(&file), "A|2 B|2 C|1");
    assert!(undo(&file, commits[0].commit.point()).is_empty());
    assert_eq!(all(&file), "A|1 B|2 C|1");
}

#[test]
fn what_is_not_one_known_snapshot_or_commit_is_refused() {
    let file = Scratch::after("store A=1, snapshot, store B=1, snapshot, store C=1, snapshot");
    file.play("store D=1, snapshot, store E=1");
    file.free(1).unwrap();
    file.thin(2).unwrap();
    let batch_end = file.next_batch("reader").unwrap().to();
    let mut transaction = file.write().unwrap();
    for (point, problem) in [
        (ctisam::Point::Now, "open changes"),
        (1.into(), "is the beginning"),
        (3.into(), "every change since snapshot 1 into snapshot 3"),
        (batch_end.into(), "neither a snapshot nor a commit"),
    ] {
        let error = transaction.undo(point).unwrap_err();
        assert!(
            matches!(error, Error::Invalid { .. }) && error.to_string().contains(problem),
            "{error}"
        );
    }
    assert_fails!(transaction.undo(2), Error::HistoryFreed { .. });
    assert_eq!(transaction.undo(4).unwrap().counts.deletes, 1);
    assert_fails!(transaction.undo(4), Error::Invalid { .. });
}

#[test]
fn a_replaced_table_is_undone_only_by_its_archives_name() {
    let file = Scratch::after("store A=1, snapshot, write A=2, snapshot");
    file.commit(|it| {
        it.replace_table(TABLE, "old", &items())?.store(("A", 2))?;
        it.apply_snapshot(&NewSnapshot::new())
    });
    for undo in [Undo::of(2), Undo::of(2).tables([TABLE]), Undo::of(3)] {
        assert_fails!(file.write().unwrap().undo(undo), Error::TableReplaced { .. });
    }
    assert_eq!(file.commit(|it| it.undo(Undo::of(2).tables(["old"]))).counts.updates, 1);
    assert_eq!(all(&file), "A|2");
}

#[test]
fn a_refusal_lists_only_the_first_conflicts() {
    let file = Scratch::with(&items());
    for value in 1..=3 {
        step(&file, |it| (0..50).try_for_each(|name| it.put((name.to_string(), value)).map(drop)));
    }
    let error = file.write().unwrap().undo(2).unwrap_err();
    assert_eq!(error.remedies()[0].option, "skip_conflicts");
    let message = error.to_string();
    assert!(message.contains("50 conflicts") && message.contains("and 30 more"), "{message}");
    assert_eq!(message.lines().count(), 22);
    assert_eq!(undo(&file, 2).len(), 50);
}
