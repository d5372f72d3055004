//! One small history, and what each view shows of it.

use ctisam::{CTState, Error, Point, SnapshotNumber, Where, field};

use super::support::{Scratch, TABLE, assert_fails, items, version};

fn example() -> Scratch {
    let file = Scratch::with(&items().tracked(false));
    file.play("store A=1, store B=1");
    file.change(|table| table.track());
    file.play("store C=1, write C=2, write A=2, store D=1, delete D, snapshot");
    file.play("write C=3, write B=2, delete B, snapshot");
    file.play("write A=1, store B=5, snapshot");
    file.play("delete C");
    file
}

#[test]
fn changes_lists_every_folded_change_in_order() {
    let file = example();
    let changes = |from: Point, to: Point| file.rows(Where::changes(from, to));
    assert_eq!(changes(0.into(), 1.into()), ["Insert C=2 (0x21)", "Update A=2, before 1 (0x62)"]);
    assert_eq!(
        changes(1.into(), 2.into()),
        ["Update C=3, before 2 (0x52)", "Delete B=2, before 1 (0x44)"]
    );
    assert_eq!(
        changes((-2).into(), (-1).into()),
        ["Update A=1, before 2 (0x42)", "Insert B=5 (0x41)"]
    );
    assert_eq!(changes(3.into(), Point::Now), ["Delete C=3, before 3 (0x44)"]);
}

#[test]
fn net_change_is_the_difference_between_two_snapshots() {
    let file = example();
    assert_eq!(
        file.rows(Where::net_change(0, 2)),
        ["Update A=2, before 1 (0x62)", "Insert C=3 (0x11)", "Delete B=2, before 1 (0x44)"]
    );
    assert_eq!(
        file.rows(Where::net_change(0, 3)),
        ["Insert C=3 (0x11)", "Update B=5, before 1 (0x42)"]
    );
}

#[test]
fn a_snapshot_shows_the_table_as_it_stood() {
    assert_eq!(example().rows(Where::snapshot(2)), ["A=2 (0x62)", "C=3 (0x52)"]);
}

#[test]
fn older_walks_back_through_a_delete() {
    let file = example();
    let view = file.read().unwrap();
    let active = view.table(TABLE).unwrap().read("B").unwrap().unwrap().ct_info().unwrap();
    let walk = std::iter::successors(active.older().unwrap(), |info| info.older().unwrap());
    assert_eq!(walk.map(|info| version(&info)).collect::<Vec<_>>(), ["B=2 (0x44)", "B=1 (0x10)"]);
}

#[test]
fn freeing_makes_a_snapshot_the_beginning() {
    let file = example();
    assert_eq!(file.free(1).unwrap(), 1);
    assert_eq!(file.rows(Where::snapshot(1)), ["A=2 (0x20)", "B=1 (0x10)", "C=2 (0x20)"]);
    assert_fails!(
        file.contents(Where::changes(0, 2)),
        Error::HistoryFreed { oldest: Some(SnapshotNumber(1)), .. }
    );
    file.verify();
}

#[test]
fn change_type_and_fields_filter_a_view() {
    let file = example();
    let among = |view: Where, filter: Where| file.contents(view.and(filter)).unwrap();
    let all = || Where::changes(0, Point::Now);
    let untracked = || Where::change_type(CTState::UNTRACKED);
    assert_eq!(
        among(all(), Where::change_type(CTState::INSERT | CTState::DELETE)),
        "C=2 B=2 B=5 C=3"
    );
    assert_eq!(among(all(), Where::change_type(CTState::CHANGED)), "C=2 A=2 C=3");
    assert_eq!(among(all(), field("value").eq(2)), "C=2 A=2 B=2");
    assert_eq!(among(Where::snapshot(1), untracked()), "B=1");
    assert_eq!(
        among(Where::snapshot(1), untracked().or(Where::change_type(CTState::INSERT))),
        "B=1 C=2"
    );
}

#[test]
fn a_select_takes_one_view_joined_by_and() {
    let file = example();
    assert_fails!(
        file.contents(Where::snapshot(1).and(Where::changes(0, 1))),
        Error::Invalid { .. }
    );
    assert_fails!(
        file.contents(Where::snapshot(1).or(field("value").eq(1))),
        Error::Invalid { .. }
    );
    assert_fails!(file.contents(Where::changes(2, 1)), Error::Invalid { .. });
}
