//! Rust values into records and out again, and the traits that callers rely on.

use std::collections::HashSet;
use std::fmt::Debug;

use ctisam::*;

use super::support::{Scratch, TABLE, assert_fails, items};

fn copy_of(file: &Scratch, name: &str) -> Record {
    file.read().unwrap().table(TABLE).unwrap().read(name).unwrap().unwrap().to_record().unwrap()
}

#[test]
fn tuples_and_owned_lists_are_records() {
    let file = Scratch::with(&items());
    file.change(|table| {
        table.store(("A", 1))?;
        table.put(vec![Value::from("B"), Value::from(2)])?;
        table.store_all((3..5).map(|value| (format!("C{value}"), value)))?;
        assert_fails!(table.store(("D",)), Error::Invalid { .. });
        assert_fails!(table.store(("D", 1, 2)), Error::Invalid { .. });
        table.write(("A", None::<i64>))
    });
    assert_eq!(file.contents(Where::all()).unwrap(), "A= B=2 C3=3 C4=4");
}

#[test]
fn a_tuple_reaches_every_segment_of_the_longest_key() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    assert_eq!(names.len(), limits::SEGMENTS);
    let columns = names.map(|name| Column::new(name, ColumnType::Integer));
    let file = Scratch::with(&TableDef::columns(columns).key(KeyDef::on(names)));
    file.change(|table| {
        table.store((1, 2, 3, 4, 5, 6, 7, 8))?;
        assert!(table.read((1, 2, 3, 4, 5, 6, 7, 9))?.is_none());
        assert!(table.read(&[1, 2, 3, 4, 5, 6, 7, 8].map(Value::from))?.is_some());
        table.delete((1, 2, 3, 4, 5, 6, 7, 8)).map(|deleted| assert!(deleted))
    });
}

#[test]
fn a_value_is_read_as_a_rust_type_exactly_or_not_at_all() {
    let file = Scratch::after("store A=-7");
    let mut record = copy_of(&file, "A");
    assert_eq!(record.values().unwrap(), ["A".into(), Value::Integer(-7)]);
    assert_eq!(record.get_as::<&str>("name").unwrap(), "A");
    assert_eq!(record.get_as::<Option<i32>>("value").unwrap(), Some(-7));
    assert_eq!(record.get_as::<Decimal>("value").unwrap(), Decimal::from(-7));
    assert_eq!(record.get_as::<String>("value").unwrap(), "-7");
    assert_fails!(record.get_as::<u64>("value"), Error::Invalid { .. });
    assert_fails!(record.get_as::<Option<Date>>("value"), Error::Invalid { .. });
    assert_fails!(record.get_as::<i64>("price"), Error::NoSuchColumn { .. });

    record.set("value", i64::MAX).unwrap();
    assert_fails!(record.get_as::<f64>("value"), Error::Invalid { .. });
    assert_eq!(
        record.get_as::<u32>("value").unwrap_err().to_string(),
        "column \"value\" has the integer \"9223372036854775807\", which cannot be read exactly as \
         u32; ask for another type"
    );

    record.set("value", Value::Null).unwrap();
    assert_eq!(record.get_as::<Option<i64>>("value").unwrap(), None);
    assert_eq!(
        record.get_as::<i64>("value").unwrap_err().to_string(),
        "column \"value\" is NULL here; ask for an Option<i64>"
    );
}

#[test]
fn the_largest_u64_needs_a_decimal_column() {
    let file = Scratch::with(&items());
    file.change(|table| {
        table.store(("A", 7u64))?;
        assert_fails!(table.store(("B", u64::MAX)), Error::Invalid { .. });
        table.widen_column("value", ColumnType::Decimal)?;
        table.store(("B", u64::MAX))
    });
    let values = file.select(Where::all(), |row| row.get_as::<u64>("value").unwrap());
    assert_eq!(values.unwrap(), [7, u64::MAX]);
}

#[cfg(feature = "serde")]
#[test]
fn a_copy_reads_as_a_struct() {
    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Item<'a> {
        name: &'a str,
        value: u8,
    }
    let mut record = copy_of(&Scratch::after("store A=1"), "A");
    record.set("value", 2).unwrap();
    assert_eq!(record.deserialize::<Item>().unwrap(), Item { name: "A", value: 2 });
}

#[test]
fn equal_values_hash_alike() {
    let decimal = |text: &str| Value::Decimal(text.parse().unwrap());
    let floats = [0.0, -0.0, f64::NAN, -f64::NAN].map(Value::from);
    let values = floats.into_iter().chain([decimal("1.5"), decimal("1.50"), Value::Null]);
    assert_eq!(values.collect::<HashSet<_>>().len(), 4);
}

#[test]
fn a_callback_fails_with_an_error_of_its_own() {
    let file = Scratch::after("store A=1");
    let mut transaction = file.write().unwrap();
    let refuse = |_: &mut Record| Err(Error::external("cannot reprice", std::fmt::Error));
    let outcome = transaction.table(TABLE).unwrap().update_where(Where::all(), refuse);
    assert_fails!(outcome, Error::External { source, .. } if source.is::<std::fmt::Error>());
}

/// A private field can take these traits away without a word, so losing one must fail to compile.
const _: () = {
    const fn crosses_threads<T: Send + Sync + Debug>() {}
    crosses_threads::<(Database, OpenOptions, ReadTransaction, View, Batch, Locker, Error)>();
    crosses_threads::<(Table, Cursor, Rows, Row, CTInfo, Record, RecordId, Value)>();
    crosses_threads::<(Where, Select, Operand, Plan, Key, Contents, TableDef, Point)>();
};
