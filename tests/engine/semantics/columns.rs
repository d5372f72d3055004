//! Column values, and definitions that change while history is kept.

use ctisam::{Column, ColumnType, Date, Error, KeyDef, Point, Row, TableDef, Value, Where};

use super::support::{Scratch, TABLE, assert_fails, items};

fn holding(kind: ColumnType) -> Scratch {
    let columns = [Column::new("id", ColumnType::Integer), Column::new("value", kind)];
    Scratch::with(&TableDef::columns(columns).key(KeyDef::on(["id"])))
}

/// Gives record 1 each value in turn, with a snapshot after each.
fn snapshot_each(file: &Scratch, values: &[Value<'_>]) {
    for value in values {
        file.change(|table| table.put(&[1.into(), value.clone()]));
        file.apply_snapshot().unwrap();
    }
}

fn names(row: Row<'_>) -> String {
    row.columns().iter().map(|column| &*column.name).collect::<Vec<_>>().join(",")
}

#[test]
fn null_and_empty_text_are_different_values() {
    let file = holding(ColumnType::Text);
    snapshot_each(&file, &[Value::Null, "a".into(), Value::Null, "".into()]);
    let update =
        |row: Row<'_>| (row.changed_columns().unwrap(), row.value(1).unwrap().into_owned());
    assert_eq!(
        file.select(Where::changes(1, 4), update).unwrap(),
        [(vec![1], "a".into()), (vec![1], Value::Null), (vec![1], "".into())]
    );
}

#[test]
fn adding_and_renaming_columns_changes_no_record() {
    let file = Scratch::after("store A=1, snapshot");
    file.change(|table| {
        table.add_column("note", ColumnType::Text)?;
        table.rename_column("value", "amount")?;
        assert!(!table.write(&["A".into(), 1.into(), Value::Null])?);
        Ok(())
    });
    file.apply_snapshot().unwrap();

    assert_eq!(file.rows(Where::changes(1, 2)), [""; 0]);
    assert_eq!(file.select(Where::snapshot(1), names).unwrap(), ["name,value"]);
    assert_eq!(file.select(Where::snapshot(2), names).unwrap(), ["name,amount,note"]);
    assert_eq!(file.select(Where::changes(0, 1), names).unwrap(), ["name,value"]);
    assert_eq!(file.select(Where::changes(0, 2), names).unwrap(), ["name,amount,note"]);
}

#[test]
fn a_key_added_late_answers_for_earlier_snapshots() {
    let file = holding(ColumnType::Text);
    snapshot_each(&file, &["Oslo".into(), "Rome".into()]);
    file.change(|table| table.add_key(&KeyDef::on(["value"])));
    let view = file.read().unwrap();
    for (point, expected) in [(1, [true, false]), (2, [false, true])] {
        let table = view.table(TABLE).unwrap().as_of(point).unwrap();
        let found = ["Oslo", "Rome"].map(|city| table.read_by("value", city).unwrap().is_some());
        assert_eq!(found, expected);
    }
}

#[test]
fn a_dropped_column_stays_in_history_and_returns_on_rollback() {
    let file = Scratch::after("store A=1, snapshot");
    file.change(|table| {
        table.drop_column("value")?;
        table.add_column("value", ColumnType::Integer)
    });
    assert_eq!(file.contents(Where::all()).unwrap(), "A=");
    assert_eq!(file.contents(Where::snapshot(1)).unwrap(), "A=1");
    file.rollback(1).unwrap();
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1");
}

#[test]
fn a_net_change_is_judged_by_the_columns_at_its_end() {
    let file = Scratch::after("store A=1, snapshot, write A=2, snapshot");
    file.change(|table| table.drop_column("value"));
    assert_eq!(file.select(Where::net_change(1, 2), names).unwrap(), ["name,value"]);
    assert_eq!(file.select(Where::net_change(1, Point::Now), names).unwrap(), [""; 0]);
}

#[test]
fn widening_reorders_a_key_and_records_no_change() {
    let file = Scratch::after("store A=9, store B=10, snapshot");
    file.change(|table| table.add_key(&KeyDef::on(["value"])));
    file.change(|table| table.widen_column("value", ColumnType::Text));
    assert_eq!(file.contents(Where::all().by("value")).unwrap(), "B=10 A=9");
    assert_eq!(file.rows(Where::net_change(1, Point::Now)), [""; 0]);
    file.rollback(1).unwrap();
    assert_eq!(file.contents(Where::all().by("value")).unwrap(), "A=9 B=10");
}

#[test]
fn a_column_that_held_dates_and_then_timestamps_cannot_become_text() {
    let file = holding(ColumnType::Date);
    snapshot_each(&file, &[Date::new(2020, 2, 29).unwrap().into()]);
    file.change(|table| {
        table.widen_column("value", ColumnType::Timestamp)?;
        assert_fails!(table.widen_column("value", ColumnType::Text), Error::Invalid { .. });
        Ok(())
    });
    assert_eq!(file.contents(Where::all()).unwrap(), "1=2020-02-29T00:00:00Z");
}

#[test]
fn a_record_from_another_table_is_stored_by_column_name() {
    let file = Scratch::after("store A=1");
    let record = file.select(Where::all(), |row| row.to_record().unwrap()).unwrap().remove(0);
    let mut reordered = items();
    reordered.columns.reverse();
    file.commit(|transaction| {
        let mut archive = transaction.create_table("archive", &reordered)?;
        archive.store(&record)?;
        assert_eq!(archive.read("A")?.unwrap().values()?, [1.into(), "A".into()]);
        Ok(())
    });
}

#[test]
fn a_widening_that_would_change_record_ids_is_refused() {
    let file = holding(ColumnType::Text);
    let mut transaction = file.write().unwrap();
    let result = transaction.table(TABLE).unwrap().widen_column("id", ColumnType::Text);
    assert_fails!(result, Error::Invalid { .. });
}
