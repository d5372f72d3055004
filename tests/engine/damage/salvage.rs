//! `salvage` copies every intact record, invents none, and says what it lost.

use std::collections::BTreeMap;
use std::fs;

use ctisam::{
    Database, Error, KeyDef, Salvage, Segment, SegmentType, TableDef, Value, View, Where,
};

use super::answers::contents;
use super::reader::{File, PAGE};
use super::sample::{Sample, commit, work};
use super::{Scratch, flipped, scaled};
use crate::model::reference::{self, Step};

/// Each table's definition, and its records in the order of each key.
type Tables = BTreeMap<String, (String, Vec<Vec<String>>)>;

fn tables(view: &View) -> Tables {
    let read = |name: &str| {
        let table = view.table(name).unwrap();
        let by = |key| table.select(Where::all().by(key)).unwrap();
        let records = |key| by(key).map(|row| contents(row.unwrap()).unwrap()).collect();
        let definition = table.definition();
        let columns = Vec::from_iter(definition.columns.iter().map(|it| (&it.name, it.kind)));
        let described = format!("{columns:?} {:?} {}", definition.keys, definition.tracked);
        (name.to_owned(), (described, (0..definition.keys.len()).map(records).collect()))
    };
    view.table_names().into_iter().map(read).collect()
}

fn intact(bytes: &[u8]) -> Tables {
    let scratch = Scratch::holding(bytes);
    tables(&Database::open(scratch.path()).unwrap().read().unwrap())
}

/// Also checks what holds of any salvage: the source is untouched and the copy is sound.
fn salvage(bytes: &[u8]) -> (Tables, Salvage) {
    let scratch = Scratch::holding(bytes);
    let report = Database::salvage(scratch.path(), scratch.beside("copy.ism")).unwrap();
    assert!(fs::read(scratch.path()).unwrap() == bytes);
    File::read(&fs::read(scratch.beside("copy.ism")).unwrap()).audit();
    let view = Database::open(scratch.beside("copy.ism")).unwrap().read().unwrap();
    view.verify().unwrap();
    let tables = tables(&view);
    assert_eq!(report.tables.len(), tables.len());
    for (name, count) in &report.tables {
        assert_eq!(tables[name].1[0].len() as u64, *count);
    }
    (tables, report)
}

#[track_caller]
fn assert_reports(report: &Salvage, parts: &[&str]) {
    let is_there = report.lost.iter().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(is_there, "{parts:?} in {report:#?}");
}

fn samples() -> [(&'static [u8], File<'static>, Tables); 2] {
    let read = |it: &'static Sample| (&it.bytes[..], File::read(&it.bytes), intact(&it.bytes));
    [Sample::closed(), Sample::crashed()].map(read)
}

#[test]
fn an_intact_file_loses_only_its_history() {
    for (bytes, _, expected) in samples() {
        let (found, report) = salvage(bytes);
        assert_eq!(found, expected);
        assert_eq!(report.lost.len(), 1);
        assert_reports(&report, &["history"]);
    }
}

#[test]
fn properties_and_settings_are_copied_or_reported() {
    let (scratch, long) = (Scratch::holding(&Sample::closed().bytes), vec![7; 2_000]);
    commit(&Database::open(scratch.path()).unwrap(), |transaction| {
        transaction.table("notes")?.set_property("long", Some(&long))
    })
    .unwrap();
    Database::salvage(scratch.path(), scratch.beside("copy.ism")).unwrap();
    let copy = Database::open(scratch.beside("copy.ism")).unwrap().read().unwrap();
    let property = |table, name| copy.table(table).unwrap().property(name).unwrap();
    assert_eq!(property("accounts", "origin").unwrap(), b"sample");
    assert_eq!((property("notes", "long"), property("notes", "origin")), (Some(long), None));
    assert!(copy.settings().track_commits);

    let [(bytes, file, _), _] = samples();
    let (_, report) = salvage(&flipped(bytes, [file.catalog.pages[0].number * PAGE]));
    assert_reports(&report, &["accounts", "properties"]);
    let (_, report) = salvage(&flipped(bytes, [100, PAGE + 100]));
    assert_reports(&report, &["accounts", "properties"]);
    assert_reports(&report, &["settings"]);
}

#[test]
fn the_copy_carries_on_where_the_source_stopped() {
    for (bytes, ..) in samples() {
        let scratch = Scratch::holding(bytes);
        Database::salvage(scratch.path(), scratch.beside("copy.ism")).unwrap();
        let [source, copy] = [scratch.path(), scratch.beside("copy.ism")].map(|path| {
            let database = Database::open(path).unwrap();
            commit(&database, |transaction| work(transaction, 0)).unwrap();
            tables(&database.read().unwrap())
        });
        assert_eq!(copy, source, "sequence keys and the order of duplicates go on alike");
    }
}

#[test]
fn a_damaged_version_loses_that_record_alone() {
    let [(bytes, file, expected), _] = samples();
    for table in &file.tables {
        let name = &table.definition.name;
        for (index, version) in table.scan(0, u64::MAX).iter().enumerate().step_by(3) {
            let (found, report) = salvage(&flipped(bytes, [version.range.end - 1]));
            let mut expected = expected.clone();
            let by_key = &mut expected.get_mut(name).unwrap().1;
            let lost = by_key[0][index].clone();
            by_key.iter_mut().for_each(|records| records.retain(|record| *record != lost));
            assert_eq!(found, expected);
            assert_reports(&report, &[name, "is damaged"]);
        }
    }
}

/// Leaves, branches and roots, of the tables and of the file's own trees.
#[test]
fn no_one_damaged_page_loses_a_record() {
    for (bytes, file, expected) in samples() {
        assert!(file.table("accounts").live[0].pages.iter().any(|page| page.level > 0));
        for page in file.trees().flat_map(|tree| &tree.pages) {
            let (found, _) = salvage(&flipped(bytes, [page.number * PAGE + 2]));
            assert_eq!(found, expected, "without page {}", page.number);
        }
    }
}

#[test]
fn a_damaged_primary_index_or_catalog_is_reported() {
    let [(bytes, file, _), _] = samples();
    for page in &file.table("accounts").live[0].pages {
        let (_, report) = salvage(&flipped(bytes, [page.number * PAGE]));
        assert_reports(&report, &["accounts", "primary index"]);
    }
    let (_, report) = salvage(&flipped(bytes, [file.catalog.pages[0].number * PAGE]));
    assert_reports(&report, &["list of tables"]);
}

#[test]
fn records_are_found_without_any_index() {
    for (bytes, file, expected) in samples() {
        let pages = file.tables.iter().flat_map(|table| table.trees()).flat_map(|tree| &tree.pages);
        assert_eq!(salvage(&flipped(bytes, pages.map(|page| page.number * PAGE))).0, expected);
    }
}

/// Rollbacks, frees and folded changes leave versions behind that must not displace the right ones.
#[test]
fn random_histories_survive_the_loss_of_their_primary_indexes() {
    for seed in 0..scaled(4) {
        let scratch = Scratch::new();
        reference::run(&scratch.path(), &Step::from_seed(100 + seed, 20)).unwrap();
        let bytes = fs::read(scratch.path()).unwrap();
        let (file, expected) = (File::read(&bytes), intact(&bytes));
        assert!(salvage(&bytes).0 == expected, "seed {seed}");

        let roots = file.tables.iter().filter_map(|table| table.live[0].pages.last());
        let (found, _) = salvage(&flipped(&bytes, roots.map(|root| root.number * PAGE)));
        for (name, (_, by_key)) in &expected {
            let table = file.table(name);
            // Once the history around a version is freed, nothing shows that it is the active one.
            let is_vouched_for = |sequence| {
                sequence > table.floor || file.snapshots().first().is_none_or(|it| it.number == 0)
            };
            for (version, record) in table.scan(0, u64::MAX).iter().zip(&by_key[0]) {
                let is_found = found[name].1[0].contains(record);
                assert!(
                    is_found || !is_vouched_for(version.sequence),
                    "in {name} with seed {seed}"
                );
            }
        }
    }
}

#[test]
fn the_report_warns_that_undone_changes_can_hide_records() {
    let scratch = Scratch::new();
    let database = Database::create(scratch.path()).unwrap();
    let key = KeyDef::new("id", [Segment::bytes(0, 1, SegmentType::Alpha)]);
    commit(&database, |transaction| {
        let mut table = transaction.create_table("t", &TableDef::fixed(5).key(key))?;
        [b"1kept", b"2kept"].into_iter().try_for_each(|record| table.store(record).map(drop))
    })
    .unwrap();
    let kept = database.apply_snapshot().unwrap();
    commit(&database, |transaction| {
        let mut table = transaction.table("t")?;
        table.delete("1").and(table.write(b"2gone")).map(drop)
    })
    .unwrap();
    database.rollback(kept).unwrap();
    let without_index = || {
        let bytes = fs::read(scratch.path()).unwrap();
        salvage(&flipped(&bytes, [File::read(&bytes).table("t").live[0].pages[0].number * PAGE]))
    };
    assert_eq!(without_index().0["t"].1, [[" 1kept", " 2kept"]], "the history tells them apart");

    database.free(database.apply_snapshot().unwrap()).unwrap();
    let (found, report) = without_index();
    assert_eq!(found["t"].1, [[" 2gone"]]);
    assert_reports(&report, &["freed or rolled back", "hide the active record"]);
    assert_reports(&report, &["had 2 records", "1 were found"]);
}

#[test]
fn large_records_are_found_among_bytes_that_look_like_items() {
    let scratch = Scratch::holding(&Sample::closed().bytes);
    let mut random = fastrand::Rng::with_seed(1);
    let mut note = |urgent: Value<'static>, size| {
        let body = Vec::from_iter((0..size).map(|_| [1, 0x80][random.usize(..2)]));
        [urgent, body.into()]
    };
    commit(&Database::open(scratch.path()).unwrap(), |transaction| {
        let mut notes = transaction.table("notes")?;
        notes.store(&note(Value::Null, 20_000))?;
        (0..8).try_for_each(|_| notes.store(&note(true.into(), 9_000)).map(drop))
    })
    .unwrap();
    let bytes = fs::read(scratch.path()).unwrap();
    let (file, mut expected) = (File::read(&bytes), intact(&bytes));
    let notes = file.table("notes");
    let damage = [notes.live[0].pages[0].number * PAGE, notes.scan(0, u64::MAX)[0].range.end - 1];
    expected.get_mut("notes").unwrap().1[0].remove(0);
    assert!(salvage(&flipped(&bytes, damage)).0 == expected);
}

#[test]
fn records_are_found_without_either_header() {
    for (bytes, _, expected) in samples() {
        let mut wiped = bytes.to_vec();
        wiped[..2 * PAGE].fill(0);
        for damaged in [flipped(bytes, [100, PAGE + 100]), wiped] {
            let (found, report) = salvage(&damaged);
            assert_eq!(found, expected);
            assert_reports(&report, &["damaged"]);
        }
    }
}

#[test]
fn a_truncated_file_gives_up_the_records_that_it_still_holds() {
    let [(bytes, file, expected), _] = samples();
    let catalog_end = (file.catalog.pages[0].number + 1) * PAGE;
    for length in (2 * PAGE..bytes.len()).step_by(PAGE + 100) {
        let (found, report) = salvage(&bytes[..length]);
        for table in file.tables.iter().filter(|_| length >= catalog_end) {
            let name = &table.definition.name;
            let records = table.scan(0, u64::MAX).into_iter().zip(&expected[name].1[0]);
            for (_, record) in records.filter(|(version, _)| version.range.end <= length) {
                assert!(found[name].1[0].contains(record), "{record} within {length} bytes");
            }
        }
        assert!(found == expected || report.lost.iter().any(|line| line.contains("damaged")));
    }
}

#[test]
fn a_damaged_unreplayed_commit_is_reported() {
    let [_, (bytes, file, _)] = samples();
    let damaged = flipped(bytes, [file.unreplayed()[2][0].range.end - 1]);
    let (found, report) = salvage(&damaged);
    let later = file.unreplayed().into_iter().skip(3).flatten().map(|frame| frame.range.start);
    assert_eq!(found, intact(&flipped(&damaged, later)));
    assert_reports(&report, &["commit"]);
}

#[test]
fn a_foreign_file_is_refused_and_leaves_no_copy() {
    for bytes in [&b"id,name\n"[..], &b"id,name\n".repeat(3_000)] {
        let scratch = Scratch::holding(bytes);
        let result = Database::salvage(scratch.path(), scratch.beside("copy.ism"));
        assert!(matches!(result, Err(Error::NotADatabase { .. })), "{result:?}");
        assert_eq!(fs::read_dir(scratch.beside("")).unwrap().count(), 1);
    }
}

#[test]
fn an_existing_file_is_not_overwritten() {
    let scratch = Scratch::holding(&Sample::closed().bytes);
    fs::write(scratch.beside("copy.ism"), "precious").unwrap();
    for target in [scratch.beside("copy.ism"), scratch.path()] {
        let before = fs::read(&target).unwrap();
        assert!(Database::salvage(scratch.path(), &target).is_err());
        assert!(fs::read(&target).unwrap() == before);
    }
}
