//! Each limit works at its stated size, and is refused one past it.

use ctisam::limits::{COLUMNS, KEY_BYTES, KEYS, RECORD_BYTES, SEGMENTS};
use ctisam::{Column, ColumnType, Error, KeyDef, Segment, SegmentType, TableDef, Value, Where};

use super::support::{Scratch, TABLE, assert_fails, item, items};

fn alpha(offset: usize, length: usize) -> Segment {
    Segment::bytes(offset, length, SegmentType::Alpha)
}

/// A file with the table at the limit, after checking that one more is refused.
fn at_limit(limit: usize, define: impl Fn(usize) -> TableDef) -> Scratch {
    let file = Scratch::with(&define(limit));
    let result = file.write().unwrap().create_table("past", &define(limit + 1)).map(drop);
    assert_fails!(result, Error::Limit { .. });
    file
}

fn stores_and_reads(file: Scratch, record: &[u8]) {
    file.change(|table| table.store(record));
    let file = file.reopen();
    let last_key = file.read().unwrap().table(TABLE).unwrap().definition().keys.len() - 1;
    let found = file.select(Where::all().by(last_key), |row| row.bytes() == record);
    assert_eq!(found.unwrap(), [true]);
    file.verify();
}

#[test]
fn keys_in_a_table() {
    let file = at_limit(KEYS, |count| {
        let keys = (0..count).map(|at| KeyDef::new(format!("key{at}"), [alpha(at, 1)]));
        keys.fold(TableDef::fixed(300), TableDef::key)
    });
    stores_and_reads(file, &[7; 300]);
}

#[test]
fn segments_in_a_key() {
    let file = at_limit(SEGMENTS, |count| {
        TableDef::fixed(9).key(KeyDef::new("key", (0..count).map(|at| alpha(at, 1))))
    });
    stores_and_reads(file, &[7; 9]);
}

#[test]
fn bytes_in_a_record() {
    let file = at_limit(RECORD_BYTES, |max_bytes| {
        TableDef::variable(max_bytes).key(KeyDef::new("key", [alpha(0, 1)]))
    });
    stores_and_reads(file, b"short");
}

#[test]
fn bytes_in_both_a_primary_and_an_alternate_key() {
    let file = at_limit(KEY_BYTES, |length| {
        TableDef::fixed(2_100)
            .key(KeyDef::new("primary", [alpha(0, length)]).allow_duplicates())
            .key(KeyDef::new("alternate", [alpha(1_000, length)]).allow_duplicates())
    });
    let ids: Vec<_> = file.change(|table| (0..40).map(|_| table.store(&[7; 2_100])).collect());
    file.apply_snapshot().unwrap();
    file.change(|table| ids.iter().try_for_each(|id| table.delete_id(id).map(drop)));
    assert_eq!(file.select(Where::snapshot(1).by(1), |row| row.id().unwrap()).unwrap(), ids);
    file.verify();
}

#[test]
fn columns_in_a_table() {
    let file = at_limit(COLUMNS, |count| {
        let columns = (0..count).map(|at| Column::new(format!("c{at}"), ColumnType::Integer));
        TableDef::columns(columns).key(KeyDef::on(["c0"]))
    });
    let record: Vec<Value<'_>> = (0..COLUMNS as i64).map(Value::from).collect();
    file.change(|table| table.store(&record));
    let found = file.reopen().select(Where::all(), |row| row.values().unwrap() == record);
    assert_eq!(found.unwrap(), [true]);
}

#[test]
fn a_key_value_that_is_too_long_changes_nothing() {
    let file = Scratch::with(&items());
    file.change(|table| {
        assert_fails!(table.store(&item(&"x".repeat(KEY_BYTES + 1), 1)), Error::Limit { .. });
        table.store(&item("A", 1))
    });
    assert_eq!(file.contents(Where::all()).unwrap(), "A=1");
}

#[test]
fn a_record_of_the_wrong_size_is_refused() {
    let key = KeyDef::new("key", [alpha(0, 2)]);
    for definition in [TableDef::fixed(4), TableDef::variable(4)] {
        let file = Scratch::with(&definition.key(key.clone()));
        let mut transaction = file.write().unwrap();
        for wrong in ["a", "abcde"] {
            let result = transaction.table(TABLE).unwrap().store(wrong.as_bytes());
            assert_fails!(result, Error::Invalid { .. });
        }
    }
}

#[test]
fn large_records_keep_their_history() {
    let definition = TableDef::variable(RECORD_BYTES).key(KeyDef::new("key", [alpha(0, 1)]));
    let file = Scratch::with(&definition);
    let mut random = fastrand::Rng::with_seed(1);
    let versions = [5 << 20, 4_096, 1 << 20, 1].map(|size_bytes| {
        let mut record = vec![0; size_bytes];
        random.fill(&mut record[1..]);
        record
    });
    for record in &versions {
        file.change(|table| table.put(record));
        file.apply_snapshot().unwrap();
    }
    let file = file.reopen();
    assert!(file.select(Where::changes(0, 4), |row| row.bytes().to_vec()).unwrap() == versions);
    file.rollback(1).unwrap();
    assert_eq!(file.select(Where::all(), |row| row.bytes() == versions[0]).unwrap(), [true]);
    file.verify();
}
