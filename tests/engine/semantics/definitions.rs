//! What goes with a table beside its records: types that are corrected, properties, and the table
//! that it replaced.

use std::fs;

use ctisam::{
    Column, ColumnType, Database, Error, KeyDef, NewSnapshot, Point, TableDef, Value, Wait, Where,
    field,
};

use super::support::{Scratch, TABLE, assert_fails, items};

fn texts() -> Scratch {
    let columns = [Column::new("name", ColumnType::Text), Column::new("value", ColumnType::Text)];
    Scratch::with(&TableDef::columns(columns).key(KeyDef::on(["name"])))
}

/// Reads `1.250,00`, and `NA` as NULL.
fn european(value: &Value<'_>) -> ctisam::Result<Value<'static>> {
    match value.to_string().replace('.', "").replace(',', ".").as_str() {
        "NA" => Ok(Value::Null),
        plain => plain.parse().map(Value::Decimal),
    }
}

#[test]
fn a_converted_column_keeps_its_history_and_changes_no_record() {
    let file = texts();
    file.change(|table| {
        table.store_all([("A", "1.250,00"), ("B", "9"), ("C", "NA"), ("D", "7,5")])
    });
    file.change(|table| table.add_key(&KeyDef::on(["value"]).allow_duplicates()));
    file.play("snapshot");
    file.change(|table| table.write(("A", "100,10")).and(table.delete("D")));
    file.play("snapshot");
    file.change(|table| table.convert_column("value", ColumnType::Decimal, european));
    let file = file.reopen();
    file.verify();
    assert_eq!(file.contents(Where::all().by("value")).unwrap(), "C= B=9 A=100.10");
    assert_eq!(file.contents(Where::snapshot(1)).unwrap(), "A=1.250,00 B=9 C=NA D=7,5");
    assert_eq!(file.contents(Where::snapshot(1).and(field("value").ge("8"))).unwrap(), "B=9 C=NA");
    assert_eq!(file.rows(Where::net_change(2, Point::Now)), [""; 0]);
    assert_eq!(
        file.rows(Where::changes(1, Point::Now)),
        ["Update A=100.10, before 1250.00 (0x42)", "Delete D=7.5, before 7.5 (0x44)"]
    );

    file.rollback(2).unwrap();
    assert!(!file.change(|table| table.write(("A", "100,10"))), "the text is as it was");
    file.verify();
}

#[test]
fn a_conversion_is_refused_for_any_retained_value_that_does_not_convert() {
    let file = texts();
    file.change(|table| table.store_all([("A", "1,5"), ("B", "unknown")]));
    file.play("snapshot");
    file.change(|table| table.write(("B", "2")));
    file.play("snapshot");
    file.change(|table| {
        let error = table.convert_column("value", ColumnType::Decimal, european).unwrap_err();
        assert!(error.to_string().contains(r#"= "B" holds "unknown""#), "{error}");
        assert_fails!(
            table.convert_column("name", ColumnType::Decimal, european),
            Error::Invalid { .. }
        );
        Ok(())
    });
    file.free(2).unwrap();
    file.change(|table| table.convert_column("value", ColumnType::Decimal, european));
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1.5 B=2");
}

#[test]
fn a_number_converts_only_as_it_prints() {
    let file = Scratch::after("store A=20240131");
    let day = |text: &'static str| move |_: &Value<'_>| text.parse().map(Value::Date);
    file.change(|table| {
        assert_fails!(
            table.convert_column("value", ColumnType::Date, day("2024-02-01")),
            Error::Invalid { .. }
        );
        table.convert_column("value", ColumnType::Date, day("2024-01-31"))
    });
    assert_eq!(file.contents(Where::all()).unwrap(), "A=2024-01-31");
}

#[test]
fn copies_leave_out_the_values_of_a_dropped_column_that_no_point_shows() {
    let file = texts();
    file.change(|table| table.store(("A", "seen at snapshot 1")));
    file.play("snapshot");
    file.change(|table| table.store(("B", "seen at no point")));
    file.change(|table| table.drop_column("value"));
    file.play("snapshot");
    let holds = |name: &str, text: &str| {
        let bytes = fs::read(file.path().with_file_name(name)).unwrap();
        bytes.windows(text.len()).any(|window| window == text.as_bytes())
    };
    let copy = |name: &str| file.path().with_file_name(name);
    file.backup(copy("first")).unwrap();
    assert!(holds("first", "seen at snapshot 1") && !holds("first", "seen at no point"));
    let first = Database::open(copy("first")).unwrap().read().unwrap();
    let then = first.table(TABLE).unwrap().as_of(1).unwrap().read("A").unwrap().unwrap();
    assert_eq!(then.get("value").unwrap(), "seen at snapshot 1".into());
    drop(first);

    file.free(2).unwrap();
    file.backup(copy("second")).unwrap();
    Database::open(copy("first")).unwrap().free(2).unwrap();
    Database::compact(copy("first"), Wait::No).unwrap();
    for name in ["first", "second"] {
        assert!(!holds(name, "seen at"), "{name}");
        Database::open(copy(name)).unwrap().read().unwrap().verify().unwrap();
    }
}

#[test]
fn a_tracked_property_follows_history() {
    let file = Scratch::after("store A=1");
    let set = |value: &str| file.change(|table| table.set_tracked_property("p", value.as_bytes()));
    let at = |point: Point| {
        let value = file.read().unwrap().table(TABLE).unwrap().as_of(point).unwrap().property("p");
        value.unwrap().map(|value| String::from_utf8(value).unwrap())
    };
    file.change(|table| table.set_property("p", Some(b"plain")));
    file.play("snapshot");
    let long = "long".repeat(600);
    for value in [&long, "third"] {
        set("overwritten");
        set(value);
        file.play("snapshot");
    }
    assert_eq!([1, 2, 3].map(|number| at(number.into()).unwrap()), ["plain", &long, "third"]);
    file.rollback(2).unwrap();
    assert_eq!(at(Point::Now).unwrap(), long);
    file.free(2).unwrap();
    set("fourth");
    assert_eq!([Point::Beginning, Point::Now].map(|point| at(point).unwrap()), [&long, "fourth"]);
    file.change(|table| table.set_property("p", None));
    assert_eq!(at(Point::Now), None);
}

#[test]
fn a_table_that_replaced_another_names_it_when_asked_about_the_past() {
    let file = Scratch::after("store A=1, snapshot");
    for archive in ["first", "second"] {
        file.commit(|transaction| transaction.replace_table(TABLE, archive, &items()).map(drop));
        file.play("store B=2, snapshot");
    }
    let file = file.reopen();
    for (view, expected) in [
        (Where::snapshot(1), "first"),
        (Where::snapshot(Point::Beginning), "first"),
        (Where::snapshot(2), "second"),
        (Where::net_change(2, 3), "second"),
    ] {
        assert_fails!(
            file.contents(view),
            Error::TableReplaced { archive: Some(archive), .. } if archive == expected
        );
    }
    assert_eq!(file.contents(Where::snapshot(3)).unwrap(), "B=2");
    file.commit(|transaction| {
        assert_fails!(transaction.revert(2), Error::TableReplaced { .. });
        Ok(())
    });
    assert_eq!(file.contents(Where::changes(Point::Beginning, Point::Now)).unwrap(), "B=2");
}

#[test]
fn a_snapshot_keeps_its_inputs() {
    let file = Scratch::after("store A=1");
    let new = NewSnapshot::new().input("a.csv", 10, [1; 32]).input("b.csv", 1 << 40, [2; 32]);
    // The second is in a frame alone when the file is copied, so that the copy has to replay it.
    for _ in 0..2 {
        file.commit(|transaction| transaction.apply_snapshot(&new));
    }
    let crashed = file.path().with_file_name("crashed.ism");
    fs::copy(file.path(), &crashed).unwrap();
    for number in [1, 2] {
        let snapshot = Database::open(&crashed).unwrap().read().unwrap().snapshot(number).unwrap();
        let inputs = snapshot.inputs.iter().map(|it| (&*it.name, it.size_bytes, it.sha256[31]));
        assert_eq!(inputs.collect::<Vec<_>>(), [("a.csv", 10, 1), ("b.csv", 1 << 40, 2)]);
    }
}

#[test]
fn a_definition_grows_with_the_changes_to_its_columns_and_not_with_their_square() {
    let file = Scratch::after("store A=1, snapshot");
    file.change(|table| {
        (0..1_000).try_for_each(|number| table.add_column(&format!("c{number}"), ColumnType::Text))
    });
    file.change(|table| {
        (0..1_000).try_for_each(|number| {
            table.rename_column(&format!("c{number}"), &format!("d{number}"))
        })
    });
    let file = file.reopen();
    assert!(file.stats().unwrap().index_bytes < 100_000, "{:?}", file.stats());
    assert_eq!(
        file.select(Where::all(), |row| row.columns()[1_001].name.clone()).unwrap(),
        ["d999"]
    );
    assert_eq!(file.select(Where::snapshot(1), |row| row.columns().len()).unwrap(), [2]);
}

#[test]
fn a_replacement_stops_a_consumer_and_a_rollback_takes_it_back() {
    let file = Scratch::after("store A=1, snapshot");
    file.acknowledge("copy", file.next_batch("copy").unwrap().to()).unwrap();
    for archive in ["first", "second"] {
        file.commit(|transaction| transaction.replace_table(TABLE, archive, &items()).map(drop));
        file.play("store B=2, snapshot");
    }
    assert_fails!(file.next_batch("copy").unwrap().rows(TABLE), Error::TableReplaced { .. });
    file.force_rollback(1).unwrap();
    assert_eq!(file.read().unwrap().table_names(), [TABLE]);
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1");
    file.verify();
}

#[test]
fn a_converted_column_keeps_its_values_through_later_changes_of_type() {
    let file = texts();
    file.change(|table| {
        table.store_all([("A", "1.250"), ("B", "1.000.000"), ("C", "NA"), ("D", "7")])
    });
    let exactly = |kind| move |value: &Value<'_>| Ok(value.convert(kind).unwrap().into_owned());
    let whole = |value: &Value<'_>| exactly(ColumnType::Integer)(&european(value)?);
    file.change(|table| table.convert_column("value", ColumnType::Integer, whole));
    file.change(|table| table.widen_column("value", ColumnType::Decimal));
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1250 B=1000000 C= D=7");
    file.change(|table| {
        table.convert_column("value", ColumnType::Float, exactly(ColumnType::Float))
    });
    assert_eq!(file.contents(field("value").gt(1_000)).unwrap(), "A=1250 B=1000000");
    file.change(|table| table.convert_column("value", ColumnType::Text, exactly(ColumnType::Text)));
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1.250 B=1.000.000 C=NA D=7");
    file.change(|table| {
        table.convert_column("value", ColumnType::Bytes, exactly(ColumnType::Bytes))
    });
    assert_eq!(file.contents(field("name").eq("C")).unwrap(), "C=4e41");
}

#[test]
fn nothing_from_before_a_conversion_is_taken_for_the_new_type() {
    let file = texts();
    file.change(|table| table.store(("A", "1.250")).and(table.add_key(&KeyDef::on(["value"]))));
    file.play("snapshot");
    let copy = file.select(Where::all(), |row| row.to_record().unwrap()).unwrap().remove(0);
    file.commit(|transaction| {
        transaction.table(TABLE)?.convert_column("value", ColumnType::Decimal, european)?;
        assert_fails!(transaction.set_context("late"), Error::Invalid { .. });
        assert_fails!(transaction.table(TABLE)?.write(&copy), Error::Conflict { .. });
        Ok(())
    });
    let view = file.read().unwrap();
    let then = view.table(TABLE).unwrap().as_of(1).unwrap();
    assert_fails!(then.read_by("value", "1250"), Error::Invalid { .. });
    assert_eq!(then.count_where(field("value").eq("1.250")).unwrap(), 1);
}

#[test]
fn a_commit_of_a_tracked_property_is_a_point_where_commits_are_tracked() {
    let file = Scratch::after("store A=1, snapshot");
    file.configure(|settings| settings.track_commits = true);
    file.change(|table| table.set_tracked_property("p", b"set"));
    let position = file.read().unwrap().position(Point::Now).unwrap();
    file.play("write A=2");
    file.rollback(position).unwrap();
    assert_eq!(file.read().unwrap().table(TABLE).unwrap().property("p").unwrap().unwrap(), b"set");
}
