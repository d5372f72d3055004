//! Finding records by key, and the rules that keys impose on writers.

use ctisam::{
    DuplicateOrder, Error, KeyDef, Match, RecordId, Segment, SegmentType, TableDef, Where,
};

use super::support::{Scratch, TABLE, assert_fails, contents, items, play};

fn key(name: &str, offset: usize, length: usize, kind: SegmentType) -> KeyDef {
    KeyDef::new(name, [Segment::bytes(offset, length, kind)])
}

/// Byte records whose first byte is the primary key, stored in the order given.
fn byte_table(alternate: KeyDef, records: &[&str]) -> Scratch {
    let primary = key("primary", 0, 1, SegmentType::Alpha);
    let file = Scratch::with(&TableDef::variable(8).key(primary).key(alternate));
    for record in records {
        file.change(|table| table.store(record.as_bytes()));
    }
    file
}

/// The records' first bytes, in the order of the alternate key.
fn order(file: &Scratch) -> String {
    let first_bytes = file.select(Where::all().by(1), |row| char::from(row.bytes()[0]));
    first_bytes.unwrap().into_iter().collect()
}

#[test]
fn each_match_mode_finds_its_record() {
    let file = Scratch::after("store bb=1, store bd=2, store d=3");
    let view = file.read().unwrap();
    let mut cursor = view.table(TABLE).unwrap().cursor(0).unwrap();
    for (mode, expected) in [
        (Match::Equal, ["", "", "bb=1", "", "d=3", ""]),
        (Match::GreaterOrEqual, ["bb=1", "bb=1", "bb=1", "d=3", "d=3", ""]),
        (Match::Greater, ["bb=1", "bb=1", "bd=2", "d=3", "", ""]),
        (Match::LessOrEqual, ["", "", "bb=1", "bd=2", "d=3", "d=3"]),
        (Match::Less, ["", "", "", "bd=2", "bd=2", "d=3"]),
        (Match::Prefix, ["", "bb=1", "bb=1", "", "d=3", ""]),
    ] {
        let found = ["a", "b", "bb", "c", "d", "e"]
            .map(|sought| cursor.seek(mode, sought).unwrap().map(contents).unwrap_or_default());
        assert_eq!(found, expected, "{mode:?}");
    }
    assert_eq!(contents(cursor.last().unwrap().unwrap()), "d=3");
    assert_eq!(contents(cursor.previous().unwrap().unwrap()), "bd=2");
    assert_eq!(contents(cursor.first().unwrap().unwrap()), "bb=1");
    assert!(cursor.previous().unwrap().is_none());
}

#[test]
fn a_prefix_finds_the_first_of_its_range_in_either_direction() {
    for (descending, first) in [(false, b"2ab"), (true, b"3ac")] {
        let mut alternate = key("alternate", 1, 2, SegmentType::NoCase);
        alternate.segments[0].descending = descending;
        let file = byte_table(alternate, &["1ba", "2ab", "3ac", "4_a"]);
        let view = file.read().unwrap();
        let mut cursor = view.table(TABLE).unwrap().cursor(1).unwrap();
        assert_eq!(cursor.seek(Match::Prefix, "A").unwrap().unwrap().bytes(), first);
        assert!(cursor.seek(Match::Prefix, "c").unwrap().is_none());
    }
}

#[test]
fn a_record_id_outlives_updates_and_reopening() {
    let file = Scratch::with(&items().key(KeyDef::on(["value"])));
    file.play("store A=3, store B=1, store C=2");
    let id = file.read().unwrap().table(TABLE).unwrap().read("B").unwrap().unwrap().id().unwrap();
    let id = RecordId::from_bytes(id.as_bytes());
    file.play("snapshot, delete B, snapshot, store B=4, write B=0");
    let file = file.reopen();

    let view = file.read().unwrap();
    let table = view.table(TABLE).unwrap();
    assert_eq!(contents(table.as_of(1).unwrap().read_id(&id).unwrap().unwrap()), "B=1");
    assert!(table.as_of(2).unwrap().read_id(&id).unwrap().is_none());
    let mut cursor = table.cursor("value").unwrap();
    assert_eq!(contents(cursor.seek_id(&id).unwrap().unwrap()), "B=0");
    assert_eq!(contents(cursor.next().unwrap().unwrap()), "C=2");
}

#[test]
fn zoned_decimals_sort_as_numbers() {
    let records = ["a010", "b  9", "c06r", "d   ", "e00q"];
    assert_eq!(order(&byte_table(key("number", 1, 3, SegmentType::Zoned), &records)), "cedba");
}

#[test]
fn duplicates_keep_their_order_through_a_write() {
    use DuplicateOrder::{Fifo, Lifo, PrimaryKey};
    for (duplicates, expected) in [(Fifo, "bca"), (Lifo, "acb"), (PrimaryKey, "abc")] {
        let alternate = key("shared", 1, 1, SegmentType::Alpha).duplicates(duplicates);
        let file = byte_table(alternate, &["bx", "cx", "ax"]);
        file.change(|table| table.write(b"bx!"));
        assert_eq!(order(&file), expected, "{duplicates:?}");
    }
}

#[test]
fn null_keys_have_no_entry_and_never_collide() {
    let alternate = key("code", 1, 2, SegmentType::Alpha).null_byte(b' ');
    assert_eq!(order(&byte_table(alternate, &["a  ", "b  ", "c", "dx", "ex ", "f x"])), "fe");
}

#[test]
fn a_key_that_is_not_modifiable_refuses_a_change() {
    let file = Scratch::with(&items().key(KeyDef::on(["value"]).modifiable(false)));
    file.play("store A=1");
    assert_fails!(play(&mut file.write().unwrap(), "write A=2"), Error::Invalid { .. });
}

#[test]
fn a_duplicate_fails_at_the_call_and_the_transaction_goes_on() {
    let file = Scratch::with(&items().key(KeyDef::on(["value"])));
    file.commit(|transaction| {
        play(transaction, "store A=1, store B=2")?;
        for duplicate in ["store A=3", "store C=1", "write B=1"] {
            assert_fails!(play(transaction, duplicate), Error::Duplicate { .. });
        }
        play(transaction, "store C=3")
    });
    assert_eq!(file.contents(Where::all().by("value")).unwrap(), "A=1 B=2 C=3");
    file.verify();
}

#[test]
fn deferred_uniqueness_allows_a_swap_but_not_a_duplicate() {
    let file = Scratch::with(&items().key(KeyDef::on(["value"])));
    file.play("store A=1, store B=2");
    let deferred = |script| {
        let mut transaction = file.write()?;
        transaction.defer_uniqueness();
        play(&mut transaction, script)?;
        transaction.commit()
    };
    deferred("write A=2, write B=1").unwrap();
    assert_fails!(deferred("write A=1"), Error::Duplicate { .. });
    assert_fails!(deferred("write A=1, snapshot, write A=2"), Error::Duplicate { .. });
    assert_eq!(file.contents(Where::all()).unwrap(), "A=2 B=1");
}
