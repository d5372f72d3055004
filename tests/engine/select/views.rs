//! The four views, joined to conditions.

use ctisam::{CTState, Error, Point, Row, SnapshotNumber, Where, field};

use super::{Fixture, assert_mentions, columns, when};

fn history() -> Fixture {
    let fixture = Fixture::new(&columns("id:text,v:integer").tracked(false));
    fixture.put(&["A|1", "B|1"]);
    fixture.change(|table| table.track());
    fixture.put(&["C|2", "A|2"]);
    fixture.db.apply_snapshot().unwrap();
    fixture.put(&["C|3", "B|2"]);
    fixture.change(|table| table.delete("B"));
    fixture.db.apply_snapshot().unwrap();
    fixture.change(|table| table.rename_column("v", "w"));
    fixture.put(&["A|1", "B|5"]);
    fixture
}

fn pair(row: Row<'_>) -> String {
    format!("{}={}", row.value(0).unwrap(), row.value(1).unwrap())
}

#[test]
fn conditions_test_what_each_view_shows() {
    let fixture = history();
    let all = || Where::changes(0, Point::Now);
    let of = Where::change_type;
    for (select, rows) in [
        (Where::snapshot(1).and(when("v = 2")).into(), "A=2 C=2"),
        (Where::snapshot(1).and(of(CTState::UNTRACKED)).into(), "B=1"),
        (Where::snapshot(1).and(of(CTState::UNTRACKED).or(of(CTState::INSERT))).into(), "B=1 C=2"),
        (Where::changes(0, 2).and(when("v = 2")).into(), "C=2 A=2 B=2"),
        (all().and(of(CTState::INSERT | CTState::DELETE)).into(), "C=2 B=2 B=5"),
        (all().and(!of(CTState::CHANGED | CTState::DELETE)).into(), "C=3 A=1 B=5"),
        (all().and(of(CTState::DELETE).or(when("w > 3"))).into(), "B=2 B=5"),
        (Where::net_change(0, Point::Now).and(of(CTState::UPDATE)).into(), "B=5"),
        (all().reverse().limit(2), "B=5 A=1"),
        (all().order_by("w").limit(3), "A=1 C=2 A=2"),
        (Where::net_change(0, 2).reverse(), "B=2 C=3 A=2"),
    ] {
        let plan = fixture.plan(ctisam::Select::clone(&select));
        assert_eq!(fixture.show(select, pair).unwrap(), rows, "{plan}");
    }
}

#[test]
fn a_view_has_the_column_names_of_its_time() {
    let fixture = history();
    assert_mentions(&fixture.refusal(Where::snapshot(2).and(when("w = 1"))), r#"no column "w""#);
    assert_mentions(&fixture.refusal(Where::changes(0, Point::Now).order_by("v")), r#""v""#);
    let view = fixture.db.read().unwrap();
    let rows = view.table("t").unwrap().select(Where::net_change(0, 2)).unwrap();
    assert_eq!(rows.columns()[1].name, "v");
}

#[test]
fn a_view_stands_alone_at_the_top() {
    let fixture = history();
    for condition in [
        Where::snapshot(1).and(Where::changes(0, 1)),
        Where::snapshot(1).or(field("id").eq("A")),
        !Where::net_change(0, 1),
    ] {
        assert_mentions(&fixture.refusal(condition), "at most one of");
    }
    assert_mentions(&fixture.refusal(Where::changes(0, 1).by(0)), "order_by");
}

#[test]
fn a_missing_point_gives_no_rows_whatever_the_condition() {
    let fixture = history();
    fixture.db.free(1).unwrap();
    let outcome = |view: Where| fixture.show(view.and(when("id in ()")).limit(0), pair);
    assert!(matches!(
        outcome(Where::changes(0, 2)),
        Err(Error::HistoryFreed { oldest: Some(SnapshotNumber(1)), .. })
    ));
    assert!(matches!(outcome(Where::snapshot(9)), Err(Error::NoSuchSnapshot { .. })));
    assert!(matches!(outcome(Where::net_change(2, 1)), Err(Error::Invalid { .. })));
}

#[test]
fn a_batch_is_a_full_copy_and_then_net_changes() {
    let fixture = history();
    let pull = |meanwhile: &[&str]| {
        fixture.db.next_batch("copy").unwrap();
        fixture.put(meanwhile);
        let batch = fixture.db.next_batch("copy").unwrap();
        let rows: Vec<_> = batch.rows("t").unwrap().map(|row| pair(row.unwrap())).collect();
        fixture.db.acknowledge("copy", batch.to()).unwrap();
        rows.join(" ")
    };
    assert_eq!(pull(&["D|1", "A|7"]), "A=1 B=5 C=3");
    assert_eq!(pull(&[]), "D=1 A=7");
    assert_eq!(pull(&[]), "");
}
