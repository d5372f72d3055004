//! What a load does to the table and its history.

use std::collections::BTreeMap;

use ctisam::load::{Extract, Mode, Options, load};
use ctisam::{Column, ColumnType, Database, KeyDef, Segment, TableDef, Value, Where};

use super::Staging;

#[test]
fn a_full_load_applies_the_difference_as_a_snapshot() {
    let staging = Staging::with("id,v\n1,a\n2,b\n3,c\n", "--at 2024-01-01");
    let run =
        staging.load("id,v\n4,d\n3,c\n1,x\n", "--at '2024-01-02 17:00' --label two -m hi").ok();
    assert_eq!((run.json()["snapshot"].as_u64(), super::counts(&run)), (Some(2), [1, 1, 1]));
    assert_eq!(staging.select("--as-of two"), "id,v\n1,x\n3,c\n4,d\n");
    assert_eq!(staging.select("--as-of 2024-01-01"), "id,v\n1,a\n2,b\n3,c\n");
    staging.refuses("id,v\n1,a\n", "--at 2024-01-01");

    let view = Database::open(staging.0.path("f.ism")).unwrap().read().unwrap();
    let snapshot = view.snapshot(2).unwrap();
    assert_eq!(snapshot.time.to_string(), "2024-01-02T17:00:00Z");
    assert_eq!(
        (snapshot.source.unwrap(), snapshot.message.unwrap()),
        ("in.csv".into(), "hi".into())
    );
}

#[test]
fn upsert_deletes_nothing_and_append_changes_nothing() {
    let staging = Staging::with("id,v\n1,a\n2,b\n", "");
    assert_eq!(staging.counts("id,v\n2,x\n3,c\n", "--mode upsert"), [1, 1, 0]);
    assert_eq!(staging.counts("id,v\n3,c\n4,d\n", "--mode append"), [1, 0, 0]);
    staging.refuses("id,v\n0,z\n4,x\n", "--mode append").says("line 3").says("--mode upsert");
    assert_eq!(staging.rows(), "id,v\n1,a\n2,x\n3,c\n4,d\n");
}

#[test]
fn a_dry_run_counts_and_keeps_nothing() {
    let staging = Staging::with("id,v\n1,a\n", "");
    let run = staging.load("id,v,w\n1,a,x\n2,b,\n", "--dry-run").ok();
    assert_eq!((run.json()["snapshot"].as_u64(), super::counts(&run)), (None, [1, 1, 0]));
    assert_eq!(staging.rows(), "id,v\n1,a\n");
    assert_eq!(staging.load("id,v\n1,a\n", "").ok().json()["snapshot"], 2);
}

#[test]
fn loads_without_a_snapshot_fold_into_the_next() {
    let staging = Staging::with("id,v\n1,a\n", "");
    assert!(staging.load("id,v\n1,b\n2,b\n", "--no-snapshot").ok().json()["snapshot"].is_null());
    staging.load("id,v\n1,c\n", "").ok();
    let changes = staging.0.ctisam("changes f.ism t --from 1 --format jsonl").ok().jsonl();
    assert_eq!(changes.len(), 1);
    assert_eq!([&changes[0]["before"]["v"], &changes[0]["record"]["v"]], ["a", "c"]);
}

#[test]
fn an_applications_table_is_loaded_by_its_own_keys() {
    let staging = Staging::new();
    let definition = TableDef::columns([
        Column::new("email", ColumnType::Text),
        Column::new("id", ColumnType::Integer),
    ])
    .key(KeyDef::new("id", [Segment::column("id").descending()]))
    .key(KeyDef::on(["email"]))
    .tracked(false);
    let mut transaction = Database::create(staging.0.path("f.ism")).unwrap().write().unwrap();
    transaction.create_table("t", &definition).unwrap();
    transaction.commit().unwrap();

    assert!(staging.load("id,email\n9,a\n10,b\n", "").ok().json()["snapshot"].is_null());
    assert_eq!(staging.counts("id,email\n9,b\n10,a\n", ""), [0, 2, 0], "unique values may swap");
    staging.refuses("id,email\n9,b\n10,b\n", "");
    assert_eq!(staging.rows(), "email,id\na,10\nb,9\n");
}

#[test]
fn random_loads_match_a_map() {
    let staging = Staging::new();
    let database = Database::create(staging.0.path("f.ism")).unwrap();
    let mut random = fastrand::Rng::with_seed(6);
    let mut model = BTreeMap::<i64, Option<&str>>::new();
    for round in 0..60 {
        let values = [None, Some("a"), Some("b,\n\"c\"")];
        let rows =
            (0..random.usize(..300)).map(|_| (random.i64(-200..200), values[random.usize(..3)]));
        let rows: BTreeMap<_, _> = rows.collect();
        let line = |(id, v): (&i64, &Option<&str>)| {
            format!("{id},\"{}\"\n", v.unwrap_or_default().replace('"', "\"\""))
        };
        let mut lines: Vec<String> = rows.iter().map(line).collect();
        random.shuffle(&mut lines);
        let text = format!("id,v\n{}", lines.concat());

        let mut options = Options::default();
        (options.key, options.force) = (vec!["id".into()], true);
        options.types = vec![("id".into(), ColumnType::Integer)];
        options.mode = if round % 3 == 0 { Mode::Full } else { Mode::Upsert };
        let report = load(&database, "t", Extract::new("x", text.as_bytes()), &options).unwrap();

        let before = model.clone();
        model.retain(|_, _| options.mode == Mode::Upsert);
        model.extend(rows);
        let inserts = model.keys().filter(|id| !before.contains_key(id)).count();
        let updates = model.iter().filter(|(id, v)| before.get(id).is_some_and(|old| old != *v));
        let expected = [inserts, updates.count(), before.len() + inserts - model.len()];
        let counts = [report.counts.inserts, report.counts.updates, report.counts.deletes];
        assert_eq!(counts, expected.map(|count| count as u64));

        let view = database.read().unwrap();
        assert_eq!(view.snapshot(-1).unwrap().total(), report.counts);
        let stored = view.table("t").unwrap().select(Where::all()).unwrap();
        let stored: Vec<_> = stored.map(|row| row.unwrap().values().unwrap()).collect();
        let expected = model.iter().map(|(&id, &v)| vec![Value::from(id), Value::from(v)]);
        assert_eq!(stored, expected.collect::<Vec<_>>());
    }
}

#[test]
fn the_first_loads_mode_is_the_tables_own() {
    for mode in ["append", "upsert"] {
        let staging = Staging::with("id,v\n1,a\n", &format!("--mode {mode}"));
        assert_eq!(staging.counts("id,v\n2,b\n", ""), [1, 0, 0]);
        assert_eq!(staging.counts("id,v\n2,b\n", "--mode full"), [0, 0, 1]);
        staging.0.write("in.csv", "id,v\n3,c\n");
        staging.0.ctisam("load f.ism t in.csv").ok().says(&format!("mode {mode}"));
        assert_eq!(staging.rows(), "id,v\n2,b\n3,c\n");
    }
    let staging = Staging::with("id,v\n1,a\n", "");
    staging.load("id,v\n2,b\n", "--mode upsert").ok();
    assert_eq!(staging.counts("id,v\n2,b\n", ""), [0, 0, 1]);
}

#[test]
fn a_scope_makes_a_full_load_of_a_part_of_the_table() {
    let staging = Staging::with("id,branch,n\n1,Oslo,1\n2,Rome,2\n3,Oslo,3\n4,Rome,4\n5,,5\n", "");
    let oslo = "--scope \"branch = 'Oslo'\"";
    for outside in ["0,Rome,1", "2,Rome,2", "9,,1"] {
        let extract = format!("id,branch,n\n1,Oslo,1\n{outside}\n3,Oslo,3\n");
        staging.refuses(extract, oslo).says("line 3: the row lies outside the --scope");
    }
    staging.refuses("id,branch,n\n1,Oslo,1\n", "--scope 'typo = 1'").says("\"typo\"");
    assert_eq!(staging.counts("id,branch,n\n1,Oslo,7\n4,Oslo,4\n6,Oslo,6\n", oslo), [1, 2, 1]);
    assert_eq!(staging.rows(), "id,branch,n\n1,Oslo,7\n2,Rome,2\n4,Oslo,4\n5,,5\n6,Oslo,6\n");
    assert_eq!(staging.counts("id,branch,n\n", &format!("{oslo} --allow-empty")), [0, 0, 3]);
}

#[test]
fn the_delete_guard_counts_within_the_scope() {
    let rows =
        |ids: std::ops::Range<u32>| ids.map(|id| format!("{id},{}\n", id / 10)).collect::<String>();
    let staging = Staging::with(&format!("id,branch\n{}", rows(0..100)), "");
    let extract = format!("id,branch\n{}", rows(10..12));
    staging.refuses(extract, "--scope 'branch = 1'").says("delete 8 of the scope's 10 rows");
}

#[test]
fn a_table_that_began_with_a_scope_is_not_wiped_by_a_load_that_forgets_it() {
    let staging = Staging::with("id,branch\n1,1\n", "--scope 'branch = 1'");
    staging.load("id,branch\n2,2\n", "--scope 'branch = 2'").ok();
    staging.refuses("id,branch\n2,2\n", "").says("first load had a --scope");
    assert_eq!(staging.counts("id,branch\n2,2\n", "--mode full"), [0, 0, 1]);
}
