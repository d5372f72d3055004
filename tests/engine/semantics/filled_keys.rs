//! The sequence and time keys that the engine fills in.

use ctisam::{KeyDef, Segment, SegmentType, TableDef, Timestamp, Where};

use super::support::{Scratch, TABLE};

const SEED: i64 = 1_000;

/// A one-byte name, a one-byte value, then the sequence, creation time and modification time.
fn stamped() -> Scratch {
    let key =
        |name, offset, length, kind| KeyDef::new(name, [Segment::bytes(offset, length, kind)]);
    Scratch::with(
        &TableDef::fixed(26)
            .key(key("name", 0, 1, SegmentType::Alpha))
            .key(key("sequence", 2, 8, SegmentType::Sequence).seed(SEED))
            .key(key("created", 10, 8, SegmentType::CreationTime))
            .key(key("modified", 18, 8, SegmentType::ModificationTime)),
    )
}

fn record(name: u8, value: u8, stamps: [i64; 3]) -> Vec<u8> {
    [name, value].into_iter().chain(stamps.into_iter().flat_map(i64::to_le_bytes)).collect()
}

fn store(file: &Scratch, names: impl IntoIterator<Item = u8>) {
    file.change(|table| {
        names.into_iter().try_for_each(|name| table.store(record(name, 0, [0; 3])).map(drop))
    });
}

/// Each record's three filled values, in the order of a key.
fn stamps(file: &Scratch, key: &str) -> Vec<[i64; 3]> {
    let read = |row: ctisam::Row<'_>| {
        [2, 10, 18].map(|at| i64::from_le_bytes(row.bytes()[at..at + 8].try_into().unwrap()))
    };
    file.select(Where::all().by(key), read).unwrap()
}

#[test]
fn stores_get_rising_numbers_and_unique_times() {
    let file = stamped();
    let start = Timestamp::now().micros();
    store(&file, 0..200);
    let stamps = stamps(&file, "name");
    assert!(stamps.iter().map(|stamp| stamp[0]).eq(SEED..SEED + 200));
    assert!(stamps.is_sorted_by(|a, b| a[1] < b[1] && a[2] < b[2]));
    assert!(stamps[0][1] >= start && stamps[0][2] >= start);
}

#[test]
fn a_write_moves_only_the_modification_time() {
    let file = stamped();
    store(&file, *b"ab");
    let [a, b] = stamps(&file, "modified")[..] else { panic!("two records") };
    assert!(!file.change(|table| table.write(record(b'a', 0, a))));
    assert!(file.change(|table| table.write(record(b'a', 1, a))));
    let [first, second] = stamps(&file, "modified")[..] else { panic!("two records") };
    assert_eq!((first, &second[..2]), (b, &a[..2]));
    file.verify();
}

#[test]
fn a_sequence_is_not_rewound_by_delete_rollback_or_reopening() {
    let file = stamped();
    store(&file, *b"ab");
    file.change(|table| table.delete("b"));
    file.rollback(0).unwrap();
    let file = file.reopen();
    store(&file, *b"c");
    assert_eq!(stamps(&file, "sequence")[0][0], SEED + 2);
}

#[test]
fn kept_values_push_the_sequence_past_them() {
    let file = stamped();
    file.commit(|transaction| {
        transaction.keep_filled_keys();
        transaction.table(TABLE)?.store(record(b'a', 0, [5_000, 7, 8]))
    });
    store(&file, *b"b");
    let stamps = stamps(&file, "sequence");
    assert_eq!((stamps[0], stamps[1][0]), ([5_000, 7, 8], 5_001));
}

#[test]
fn a_revert_brings_back_the_filled_values() {
    let file = stamped();
    store(&file, *b"ab");
    file.apply_snapshot().unwrap();
    let before = stamps(&file, "name");
    file.change(|table| table.write(record(b'a', 1, before[0])).and(table.delete("b")));
    file.apply_snapshot().unwrap();
    file.commit(|transaction| transaction.revert(1));
    assert_eq!(stamps(&file, "name"), before);
}

#[test]
fn a_sequence_key_added_late_stays_above_what_a_rollback_brings_back() {
    let file = stamped();
    let sequence = file.read().unwrap().table(TABLE).unwrap().definition().keys.remove(1);
    file.change(|table| {
        table.drop_key("sequence")?;
        table.store(record(b'a', 0, [SEED, 0, 0]))
    });
    file.apply_snapshot().unwrap();
    file.change(|table| table.delete("a").and(table.add_key(&sequence)));
    file.rollback(1).unwrap();
    store(&file, *b"b");
    assert_eq!(stamps(&file, "sequence")[1][0], SEED + 1);
}
