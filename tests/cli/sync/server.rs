//! What is particular to PostgreSQL as a target: passwords, schemas, other sessions and its limits.

use ctisam::{Column, ColumnType, KeyDef, TableDef, Value};

use super::rig::{Kind, Rig, pairs};
use crate::support::Run;

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn the_password_is_in_no_message_and_not_in_the_file() {
    let rig = Rig::filled(Kind::Postgres);
    let (login, place) = rig.url.split_once('@').unwrap();
    let (user, password) = login.rsplit_once(':').unwrap();
    rig.execute("CREATE TABLE s (id int, at int); INSERT INTO s VALUES (1, 1)");
    let job = "[[table]]\nname = 's'\nkey = ['id']\nwatermark_column = 'at'";
    rig.sandbox.write("job.toml", format!("source = '{}'\n{job}", rig.url));
    rig.sandbox.write("bad.toml", format!("source = '{}\n{job}", rig.url));
    let mut by_variable = rig.command(&format!("sync f.ism --to {user}@{place}"));
    let runs = [
        rig.sync("--json").ok(),
        Run::of(by_variable.env("PGPASSWORD", password)).ok(),
        rig.ctisam(&format!("sync f.ism --to {login}x@{place}")).exits(1).says("authentication"),
        rig.ctisam(&format!("sync f.ism --to {}_gone", rig.url)).exits(1).says("does not exist"),
        rig.ctisam(&format!("sync f.ism {}", rig.url)).exits(2),
        rig.ctisam("import f.ism --config job.toml").ok(),
        rig.ctisam("import f.ism --config bad.toml").exits(3).says("line 1"),
        rig.ctisam("consumers f.ism").ok(),
        rig.ctisam("log f.ism --format jsonl").ok(),
    ];
    for run in runs {
        assert!(!run.stdout.contains(password) && !run.stderr.contains(password), "{run:?}");
    }
    assert!(!String::from_utf8_lossy(&rig.sandbox.read("f.ism")).contains(password));
    assert_eq!(rig.db().read().unwrap().consumers().unwrap().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn each_schema_is_a_target_of_its_own() {
    let rig = Rig::filled(Kind::Postgres);
    rig.synced("");
    rig.execute("CREATE SCHEMA mirror; CREATE TABLE public.u (mine int)");
    rig.create("u", &pairs());
    rig.put("t", &[(3, "c")]);
    let sync =
        |path| rig.ctisam(&format!("sync f.ism --to '{}?options=-csearch_path={path}'", rig.url));
    sync("mirror,public").ok();
    assert_eq!(rig.query("SELECT * FROM mirror.t"), ["1|a", "2|b", "3|c"]);
    assert_eq!(rig.query("SELECT * FROM public.t"), ["1|a", "2|b"]);
    assert_eq!(rig.db().read().unwrap().consumers().unwrap().len(), 2);
    sync("nowhere").exits(3).says("no schema");
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_report_that_is_running_never_sees_an_empty_table() {
    let rig = Rig::filled(Kind::Postgres);
    rig.synced("");
    let report_during_sync = |flags: &str| {
        let mut report = rig.postgres();
        report.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").unwrap();
        rig.synced(flags);
        report.query_one("SELECT count(*) FROM t", &[]).unwrap().get::<_, i64>(0)
    };
    rig.change("t", |t| t.delete(1));
    assert_eq!(report_during_sync("--resync"), 2);
    rig.change("t", |t| t.add_column("n", ColumnType::Integer));
    assert_eq!(report_during_sync(""), 1);
    rig.change("t", |t| t.widen_column("n", ColumnType::Text));
    assert_eq!(report_during_sync(""), 1);
    rig.change("t", |t| t.drop_column("n"));
    assert_eq!(report_during_sync("--resync"), 1);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_full_copy_deletes_only_the_rows_that_must_go() {
    let rig = Rig::filled(Kind::Postgres);
    rig.change("t", |t| t.put(vec![Value::Null; 2]));
    rig.synced("");
    rig.execute(
        "CREATE TABLE notes (id bigint REFERENCES t (id) ON DELETE CASCADE);
         INSERT INTO notes VALUES (1); INSERT INTO t VALUES (9, 'x'), (NULL, 'x'); UPDATE t SET v = 'y'",
    );
    rig.synced("--resync");
    rig.assert_equal("t");
    assert_eq!(rig.theirs("notes"), ["1"]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_table_in_a_publication_takes_updates_and_deletes() {
    let rig = Rig::filled(Kind::Postgres);
    rig.synced("");
    rig.execute("CREATE PUBLICATION everything FOR ALL TABLES");
    rig.put("t", &[(1, "x")]);
    rig.change("t", |t| t.delete(2));
    assert_eq!(rig.synced(""), [0, 1, 1]);
    rig.assert_equal("t");
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_column_with_the_name_of_a_system_column_is_refused() {
    let rig = Rig::filled(Kind::Postgres);
    rig.change("t", |t| t.rename_column("v", "xmin"));
    rig.sync("").exits(3).says("\"xmin\"").says("rename it");
    rig.change("t", |t| t.rename_column("xmin", "XMin"));
    assert_eq!(rig.synced(""), [2, 0, 0]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn keepalives_are_set_as_in_libpq() {
    let mut rig = Rig::filled(Kind::Postgres);
    rig.url += "?keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=5";
    assert_eq!(rig.synced(""), [2, 0, 0]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_table_may_have_1600_columns_and_no_more() {
    let rig = Rig::new(Kind::Postgres);
    let columns = (0..1600).map(|number| Column::new(format!("c{number}"), ColumnType::Integer));
    rig.create("t", &TableDef::columns(columns).key(KeyDef::on(["c0"])));
    for last in [1, 2] {
        let mut row = vec![Value::Null; 1600];
        row[1599] = last.into();
        rig.change("t", |t| t.put(row));
        rig.synced("");
    }
    rig.change("t", |t| t.add_column("one more", ColumnType::Text));
    rig.sync("").exits(3).says("it needs 1601 columns, and the target allows 1600");
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn what_postgres_cannot_hold_is_named() {
    let rig = Rig::filled(Kind::Postgres);
    rig.synced("");
    rig.put("t", &[(2, "nul\0")]);
    rig.sync("").exits(3).says("key 2: column \"v\" holds a NUL");
    rig.change("t", |t| t.delete(2));
    assert_eq!(rig.synced(""), [0, 0, 1]);
}
