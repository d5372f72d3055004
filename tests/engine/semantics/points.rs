//! Naming points in history, and how many snapshots a file keeps.

use ctisam::local_time::Zone;
use ctisam::{Error, NewSnapshot, Point, SnapshotNumber, Timestamp, Where};

use super::support::{Scratch, TABLE, assert_fails, items, play};

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn as_of(file: &Scratch, point: impl Into<Point>) -> ctisam::Result<String> {
    file.contents(Where::snapshot(point))
}

#[test]
fn every_kind_of_name_finds_its_point() {
    let file = Scratch::after("store A=1, snapshot close, write A=2, snapshot, write A=3");
    for (name, expected) in [
        ("0", ""),
        ("beginning", ""),
        ("-3", ""),
        ("1", "A=1"),
        ("-2", "A=1"),
        ("close", "A=1"),
        ("-1", "A=2"),
        ("now", "A=3"),
    ] {
        assert_eq!(as_of(&file, name).unwrap(), expected, "as of {name}");
    }
    for unknown in ["3", "-4", "open", "1999-01-01T00:00:00Z"] {
        assert_fails!(as_of(&file, unknown), Error::NoSuchSnapshot { .. });
    }
}

#[test]
fn a_repeated_label_names_its_newest_snapshot() {
    let file = Scratch::after("store A=1, snapshot close, write A=2, snapshot close");
    assert_eq!(as_of(&file, "close").unwrap(), "A=2");
    file.rollback(1).unwrap();
    assert_eq!(as_of(&file, "close").unwrap(), "A=1");
}

#[test]
fn a_label_that_reads_as_another_name_is_refused() {
    let file = Scratch::after("store A=1");
    let mut transaction = file.write().unwrap();
    for label in ["7", "-1", "now", "beginning", "2024-05-01T17:00:00Z", "2024-05-01", ""] {
        let snapshot = NewSnapshot::new().label(label);
        assert_fails!(transaction.apply_snapshot(&snapshot), Error::Invalid { .. });
    }
    assert_eq!(transaction.apply_snapshot(&NewSnapshot::new()).unwrap(), SnapshotNumber(1));
}

#[test]
fn a_snapshot_keeps_its_description_and_counts() {
    let file = Scratch::after("store A=1, store B=1, snapshot, write A=2, delete B, store C=1");
    let described = NewSnapshot::new().label("close").message("End of day").source("day.csv");
    let start = Timestamp::now();
    file.commit(|transaction| transaction.apply_snapshot(&described));
    let file = file.reopen();

    let snapshot = file.read().unwrap().snapshot(2).unwrap();
    let texts = [&snapshot.label, &snapshot.message, &snapshot.source].map(Option::as_deref);
    assert_eq!(texts, [Some("close"), Some("End of day"), Some("day.csv")]);
    assert!((start..=Timestamp::now()).contains(&snapshot.time));
    let [(table, counts)] = &snapshot.counts[..] else { panic!("one table changed") };
    assert_eq!((&**table, counts.inserts, counts.updates, counts.deletes), (TABLE, 1, 1, 1));
    let times = file.select(Where::changes(1, 2), |row| row.ct_info().unwrap().time()).unwrap();
    assert_eq!(times, [Some(snapshot.time); 3]);
}

/// Snapshots 1 to 3, back-filled. The last two share a time.
fn back_filled() -> Scratch {
    let file = Scratch::with(&items());
    for (script, day) in [("store A=1", 1), ("write A=2", 3), ("write A=3", 3)] {
        file.play(script);
        let snapshot = NewSnapshot::new().at(time(&format!("2020-01-0{day}T17:00:00Z")));
        file.commit(|transaction| transaction.apply_snapshot(&snapshot));
    }
    file
}

#[test]
fn a_time_means_the_newest_point_at_or_before_it() {
    let file = back_filled();
    assert_eq!(as_of(&file, time("2020-01-01T17:00:00Z")).unwrap(), "A=1");
    assert_eq!(as_of(&file, time("2020-01-03T16:59:59Z")).unwrap(), "A=1");
    assert_eq!(as_of(&file, time("2020-01-03T17:00:00Z")).unwrap(), "A=3");
    assert_fails!(as_of(&file, time("2020-01-01T16:59:59Z")), Error::NoSuchSnapshot { .. });
}

#[test]
fn a_time_finds_a_tracked_commit() {
    let file = Scratch::after("store A=1, snapshot");
    file.configure(|settings| settings.track_commits = true);
    file.play("write A=2");
    let between = Timestamp::now();
    while Timestamp::now() == between {}
    file.play("write A=3");
    assert_eq!(as_of(&file, between).unwrap(), "A=2");
}

#[test]
fn a_snapshot_is_neither_before_the_last_nor_in_the_future() {
    let file = back_filled();
    let mut transaction = file.write().unwrap();
    for wrong in ["2020-01-02T00:00:00Z", "2999-01-01T00:00:00Z"] {
        let snapshot = NewSnapshot::new().at(time(wrong));
        assert_fails!(transaction.apply_snapshot(&snapshot), Error::Invalid { .. });
    }
}

#[test]
fn numbers_are_never_reused() {
    let file = Scratch::after("snapshot, snapshot, snapshot");
    file.rollback(1).unwrap();
    file.free(1).unwrap();
    let file = file.reopen();
    assert_eq!(file.apply_snapshot().unwrap(), SnapshotNumber(4));
    assert_eq!(file.snapshot_numbers(), [1, 4]);
    assert_fails!(as_of(&file, 2), Error::NoSuchSnapshot { .. });
    assert_fails!(as_of(&file, 0), Error::HistoryFreed { oldest: Some(SnapshotNumber(1)), .. });
}

fn full() -> Scratch {
    Scratch::after(&["snapshot"; 255].join(","))
}

#[test]
fn the_256th_snapshot_fails_and_changes_nothing() {
    let file = full();
    file.commit(|transaction| {
        let result = play(transaction, "store A=1, snapshot");
        assert_fails!(result, Error::SnapshotLimit { limit: 255, .. });
        Ok(())
    });
    assert!(file.apply_snapshot().unwrap_err().to_string().contains("free"));
    file.free(1).unwrap();
    assert_eq!(file.apply_snapshot().unwrap(), SnapshotNumber(256));
    assert_eq!(file.rows(Where::changes(-2, -1)), ["Insert A=1 (0x01)"]);
}

#[test]
fn the_snapshot_limit_can_be_raised_to_a_million() {
    let file = full();
    file.configure(|settings| settings.max_snapshots = 1_000_000);
    assert_eq!(file.apply_snapshot().unwrap(), SnapshotNumber(256));
    let mut settings = file.read().unwrap().settings();
    settings.max_snapshots += 1;
    assert_fails!(file.write().unwrap().configure(settings), Error::Limit { .. });
}

#[test]
fn keep_frees_the_oldest_even_in_a_full_file() {
    let file = full();
    file.configure(|settings| settings.keep = Some(255));
    assert_eq!(file.apply_snapshot().unwrap(), SnapshotNumber(256));
    file.configure(|settings| settings.keep = Some(2));
    file.apply_snapshot().unwrap();
    assert_eq!(file.snapshot_numbers(), [255, 256, 257]);
}

#[test]
fn a_table_tracked_late_has_its_own_beginning() {
    let file = Scratch::with(&items().tracked(false));
    file.commit(|transaction| transaction.create_table("other", &items()).map(drop));
    file.play("store A=1, snapshot, write A=2");
    assert_fails!(as_of(&file, 1), Error::NotTracked { .. });
    file.change(|table| table.track());
    assert_fails!(as_of(&file, 1), Error::HistoryFreed { oldest: None, .. });
    assert!(as_of(&file, 1).unwrap_err().to_string().contains("available is \"beginning\""));
    file.play("write A=3, snapshot");

    assert_eq!(file.rows(Where::changes(Point::Beginning, 2)), ["Update A=3, before 2 (0x42)"]);
    assert_fails!(as_of(&file, 1), Error::HistoryFreed { oldest: Some(SnapshotNumber(2)), .. });
    assert_fails!(file.rollback(1), Error::HistoryFreed { .. });
}

/// A file whose snapshot `n` holds `A=n`, and has the `n`th of these times.
fn dated(times: &[&str]) -> Scratch {
    let file = Scratch::after("store A=0");
    for (at, number) in times.iter().zip(1..) {
        file.commit(|transaction| {
            play(transaction, &format!("write A={number}"))?;
            transaction.apply_snapshot(&NewSnapshot::new().at(time(at)))
        });
    }
    file
}

#[test]
fn a_typed_time_names_the_newest_snapshot_inside_the_unit_that_was_written() {
    let file = dated(&["2024-01-04T17:00Z", "2024-01-05T17:00:00.04Z", "2024-01-05T17:00:30Z"]);
    for (text, expected) in [
        ("2024-01-05 16:59Z", "A=1"),
        ("2024-01-05 17:00Z", "A=3"),
        ("2024-01-05 5pm UTC", "A=3"),
        ("2024-01-05 17:00:00Z", "A=2"),
        ("2024-01-05 17:00:00.0Z", "A=2"),
        ("2024-01-05 17:00:00.03Z", "A=1"),
        ("2024-01-05 17:00:29Z", "A=2"),
    ] {
        assert_eq!(as_of(&file, text).unwrap(), expected, "as of {text}");
    }
    assert_eq!(as_of(&file, time("2024-01-05T17:00Z")).unwrap(), "A=1");
}

#[test]
fn a_day_is_its_end_in_the_zone_of_the_file() {
    let file =
        dated(&["2024-01-04T12:00-05:00", "2024-01-05T23:30-05:00", "2024-01-06T00:00-05:00"]);
    let new_york: Zone = "America/New_York".parse().unwrap();
    assert_eq!(file.stats().unwrap().format_version, 1);
    file.commit(|transaction| transaction.set_zone(Some(&new_york)));
    let file = file.reopen();
    assert_eq!(file.read().unwrap().zone().unwrap(), Some(new_york));
    assert_eq!(file.stats().unwrap().format_version, 2);
    assert_eq!(as_of(&file, "2024-01-05").unwrap(), "A=2");
    assert_eq!(as_of(&file, "2024-01-05 23:29").unwrap(), "A=1");
    assert_eq!(as_of(&file, "today").unwrap(), "A=3");
    assert_eq!(as_of(&file, Zone::utc().point("2024-01-05").unwrap()).unwrap(), "A=1");
    assert_fails!(as_of(&file, "2024-11-03 01:30"), Error::Invalid { .. });
}

#[test]
fn a_label_is_whatever_reads_as_no_other_point() {
    let file = Scratch::after("store A=1");
    let apply = |label| file.write().unwrap().apply_snapshot(&NewSnapshot::new().label(label));
    for label in ["friday", "2024-Q1", "close 2024-01-31", "month-end"] {
        assert!(apply(label).is_ok(), "{label}");
    }
    for label in ["7", "-1", "now", "yesterday", "friday 17:00", "fri 5pm", "2024-1-5"] {
        assert_fails!(apply(label), Error::Invalid { .. });
    }
}
