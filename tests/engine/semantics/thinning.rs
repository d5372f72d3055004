//! Thinning, pins and policies, by example. The model has the folding rules.

use ctisam::local_time::Zone;
use ctisam::{
    Column, ColumnType, Database, Decimal, Error, KeyDef, NewSnapshot, Point, Retention,
    SnapshotNumber, TableDef, Timestamp, Unwanted, Where,
};
use tempfile::TempDir;

fn create() -> (TempDir, Database) {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::create(folder.path().join("f.ism")).unwrap();
    let columns = [Column::new("id", ColumnType::Integer), Column::new("v", ColumnType::Decimal)];
    let mut transaction = database.write().unwrap();
    transaction.create_table("t", &TableDef::columns(columns).key(KeyDef::on(["id"]))).unwrap();
    transaction.commit().unwrap();
    (folder, database)
}

fn time(text: &str) -> Timestamp {
    Zone::utc().time(text).unwrap()
}

fn put(database: &Database, value: &str, context: Option<&str>) {
    let mut transaction = database.write().unwrap();
    context.inspect(|context| transaction.set_context(context).unwrap());
    transaction.table("t").unwrap().put((1, value.parse::<Decimal>().unwrap())).unwrap();
    transaction.commit().unwrap();
}

fn apply(database: &Database, snapshot: NewSnapshot) {
    let mut transaction = database.write().unwrap();
    transaction.set_durable(false);
    transaction.apply_snapshot(&snapshot).and_then(|_| transaction.commit()).unwrap();
}

/// A snapshot at 17:00 on each of these days of January, with the value of its day.
fn days(values: &[&str]) -> (TempDir, Database) {
    let (folder, database) = create();
    for (day, value) in (1..).zip(values) {
        put(&database, value, None);
        apply(
            &database,
            NewSnapshot::new().label("close").at(time(&format!("2024-01-{day:02} 17:00:30"))),
        );
    }
    (folder, database)
}

fn value_at(database: &Database, point: impl Into<Point>) -> Result<String, Error> {
    let view = database.read()?;
    Ok(view.table("t")?.as_of(point)?.read(1)?.expect("stored").get("v")?.to_string())
}

fn numbers(database: &Database) -> Vec<u64> {
    database.read().unwrap().snapshots().unwrap().iter().map(|it| it.number.0).collect()
}

#[test]
fn no_name_of_a_thinned_point_is_answered_from_another() {
    let (_folder, database) = days(&["1", "2", "3", "4"]);
    apply(&database, NewSnapshot::new());
    let position = database.read().unwrap().position(2).unwrap();
    [3, 2].into_iter().for_each(|number| database.thin(number).unwrap());
    let written =
        ["2024-01-02 17:00Z", "2024-01-03 09:00Z", "2024-01-04 17:00:29Z"].map(Point::from);
    for point in written.into_iter().chain([
        2.into(),
        3.into(),
        position.into(),
        time("2024-01-02 17:00:30").into(),
    ]) {
        let error = value_at(&database, &point).unwrap_err();
        assert!(error.to_string().ends_with("are snapshot 1 and snapshot 4"), "{point}: {error}");
    }
    for (point, value) in
        [("2024-01-02 17:00:29Z", "1"), ("2024-01-04 17:00Z", "4"), ("close", "4")]
    {
        assert_eq!(value_at(&database, point).unwrap(), value);
    }
    database.thin(4).unwrap();
    assert!(matches!(
        value_at(&database, "close"),
        Err(Error::HistoryFreed { after: Some(SnapshotNumber(5)), .. })
    ));
    database.rollback(1).unwrap();
    assert_eq!(value_at(&database, "close").unwrap(), "1");
    assert_eq!(value_at(&database, "2024-01-03 09:00Z").unwrap(), "1");
}

#[test]
fn a_value_that_comes_back_in_another_spelling_keeps_it() {
    let (_folder, database) = days(&["1.5", "2", "1.50"]);
    database.thin(2).unwrap();
    assert_eq!([1, 3].map(|point| value_at(&database, point).unwrap()), ["1.5", "1.50"]);
    let view = database.read().unwrap();
    assert_eq!(view.table("t").unwrap().count_where(Where::net_change(1, 3)).unwrap(), 0);
}

#[test]
fn thinned_changes_never_pass_for_those_of_a_later_commit() {
    let (_folder, database) = days(&["1"]);
    for (value, clerk) in [("2", "a"), ("3", "b"), ("", ""), ("4", "c"), ("", "")] {
        if value.is_empty() {
            apply(&database, NewSnapshot::new())
        } else {
            put(&database, value, Some(clerk))
        }
    }
    database.thin(2).unwrap();
    let view = database.read().unwrap();
    let history = view.table("t").unwrap().history(1).unwrap();
    let credit = |it: &ctisam::CTInfo<'_>| {
        (it.row().get_as("v").unwrap(), it.commit().unwrap().unwrap().context)
    };
    assert_eq!(
        history.iter().map(credit).collect::<Vec<(i64, _)>>(),
        [(1, None), (3, None), (4, Some("c".into()))]
    );
}

#[test]
fn the_time_of_a_thinned_commit_is_refused() {
    let (_folder, database) = days(&["1"]);
    let mut transaction = database.write().unwrap();
    let mut settings = transaction.view().settings();
    settings.track_commits = true;
    transaction.configure(settings).and_then(|()| transaction.commit()).unwrap();
    put(&database, "2", None);
    let then = Timestamp::now();
    assert_eq!(value_at(&database, then).unwrap(), "2");
    (0..2).for_each(|_| apply(&database, NewSnapshot::new()));
    database.thin(2).unwrap();
    assert!(matches!(value_at(&database, then), Err(Error::HistoryFreed { .. })));
    assert_eq!(value_at(&database, "2024-06-01 12:00Z").unwrap(), "1");
}

#[test]
fn a_pin_stops_every_free_and_rollback() {
    let (_folder, database) = days(&["1", "2", "3"]);
    assert_eq!(database.pin("2024-01-02 18:00Z").unwrap().0, 2);
    let outcomes = [
        database.thin(2),
        database.force_free(3).map(drop),
        database.force_rollback(1).map(drop),
        database
            .read()
            .unwrap()
            .plan_forced_free(&Unwanted::Snapshots(vec![SnapshotNumber(2)]))
            .map(drop),
        database.write().unwrap().drop_table("t"),
    ];
    assert!(
        outcomes
            .iter()
            .all(|it| matches!(it, Err(Error::Pinned { snapshot: SnapshotNumber(2), .. })))
    );
    assert_eq!(numbers(&database), [0, 1, 2, 3]);
    database.unpin(2).and_then(|_| database.thin(2)).unwrap();
}

/// Two snapshots a day, from Wednesday 2023-12-20 to Saturday 2024-03-02. The second is at 23:30 UTC,
/// which in Oslo is the next day.
#[test]
fn a_policy_keeps_the_last_snapshot_of_each_period_in_the_files_zone() {
    let [(_a, with_policy), (_b, without)] = [create(), create()];
    let (mut transaction, oslo) = (with_policy.write().unwrap(), "Europe/Oslo".parse().unwrap());
    let mut settings = transaction.view().settings();
    (settings.keep, settings.keep_daily, settings.keep_weekly) = (Some(2), Some(3), Some(2));
    (settings.keep_monthly, settings.keep_yearly) = (Some(3), Some(3));
    transaction.configure(settings).and_then(|()| transaction.set_zone(Some(&oslo))).unwrap();
    transaction.commit().unwrap();
    for half_days in 0..148 {
        let at =
            Timestamp::from_micros(time("2023-12-20 11:30").micros() + half_days * 43_200_000_000);
        [&with_policy, &without]
            .into_iter()
            .for_each(|database| apply(database, NewSnapshot::new().at(at)));
    }
    let judged = without.read().unwrap().kept_by(&settings.retention(), &oslo).unwrap();
    let kept: Vec<_> = judged.iter().filter(|(_, reasons)| !reasons.is_empty()).collect();
    let lines: Vec<_> = kept
        .iter()
        .map(|(it, reasons)| format!("{:.16} {reasons:?}", it.time.to_string()))
        .collect();
    assert_eq!(
        lines,
        [
            "2023-12-20T11:30 [Oldest]",
            "2023-12-31T11:30 [Yearly]",
            "2024-01-31T11:30 [Monthly]",
            "2024-02-25T11:30 [Weekly]",
            "2024-02-29T11:30 [Monthly]",
            "2024-03-01T11:30 [Daily]",
            "2024-03-02T11:30 [Last, Daily]",
            "2024-03-02T23:30 [Last, Daily, Weekly, Monthly, Yearly]",
        ]
    );
    assert_eq!(
        numbers(&with_policy)[1..],
        kept.iter().map(|(it, _)| it.number.0).collect::<Vec<_>>()
    );
    let everything = without.read().unwrap().kept_by(&Retention::default(), &oslo).unwrap();
    assert!(everything.iter().all(|(_, reasons)| !reasons.is_empty()));
}
