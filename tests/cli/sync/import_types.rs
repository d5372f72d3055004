//! Changes to the definition of a source, which no log shows.

use ctisam::ColumnType;

use super::import::{LOG, imported};
use super::import_drift::keyed;
use super::rig::{Kind, Rig};

against!([sqlite, postgres] {
    a_type_in_the_job_converts_a_column_that_is_there,
    a_column_that_cannot_hold_the_sources_values_is_given_their_type,
    a_key_that_cannot_hold_the_sources_values_is_refused,
    a_column_or_a_view_that_is_made_again_is_read_again,
});

fn type_of_v(rig: &Rig) -> ColumnType {
    rig.db().read().unwrap().table("t").unwrap().columns()[1].kind
}

fn a_type_in_the_job_converts_a_column_that_is_there(kind: Kind) {
    let rig = Rig::source(kind);
    rig.execute("UPDATE s SET v = '2024-01-31'");
    rig.import("").ok();
    rig.job(&format!("types = {{ v = 'date' }}\n{LOG}"));
    assert_eq!(rig.import("").ok().json()["updated"], 0);
    assert_eq!(type_of_v(&rig), ColumnType::Date);

    // The dates in the history are no numbers.
    rig.execute("UPDATE s SET v = '1.5'");
    rig.job(&format!("types = {{ v = 'float' }}\n{LOG}"));
    rig.full_because("columns have changed");
    assert_eq!(type_of_v(&rig), ColumnType::Float);
    let past = rig.ctisam("select f.ism t --as-of 2 --format jsonl").ok().jsonl();
    assert_eq!(past[0]["v"], "2024-01-31");
}

fn a_column_that_cannot_hold_the_sources_values_is_given_their_type(kind: Kind) {
    let rig = Rig::source(kind);
    // SQLite itself would round a longer fraction.
    let exact = if kind == Kind::Sqlite { "9007199254740993" } else { "0.12345678901234567890123" };
    for (declared, value) in [("INTEGER", "1"), ("FLOAT", "1.5"), ("NUMERIC", exact)] {
        rig.execute(&format!("ALTER TABLE s DROP v; ALTER TABLE s ADD v {declared}"));
        rig.execute(&format!("UPDATE s SET v = {value}"));
        rig.full_because("");
    }
}

fn a_key_that_cannot_hold_the_sources_values_is_refused(kind: Kind) {
    let rig = keyed(kind, "INTEGER", "TEXT", ["1", "2", "3"]);
    rig.execute("DROP TABLE s; CREATE TABLE s (id TEXT, v TEXT)");
    rig.execute("INSERT INTO s VALUES ('1', 'new')");
    rig.full_because("columns have changed");
    for key in ["007", "x"] {
        rig.execute(&format!("UPDATE s SET id = '{key}'"));
        rig.import("--full").exits(3).says(key).says("is integer here").says("new table");
    }
    rig.job(&format!("types = {{ id = 'text' }}\n{LOG}"));
    rig.import("").exits(3).says("cannot become text").says("new table");
    assert_eq!(rig.ours("t"), ["1|new"]);
}

fn a_column_or_a_view_that_is_made_again_is_read_again(kind: Kind) {
    let rig = imported(kind);
    rig.execute("DELETE FROM log; ALTER TABLE s DROP v; ALTER TABLE s ADD v TEXT DEFAULT 'new'");
    rig.full_because("columns have changed");

    rig.execute("CREATE VIEW w AS SELECT id, v FROM s");
    rig.edit_job("from = 's'", "from = 'w'");
    rig.import("").ok();
    let start = match kind {
        Kind::Postgres => "CREATE OR REPLACE",
        _ => "DROP VIEW w; CREATE",
    };
    rig.execute(&format!("{start} VIEW w AS SELECT id, id || v AS v FROM s"));
    rig.import("").ok();
    assert_eq!(rig.ours("t"), ["1|1new", "2|2new"]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn values_that_a_migration_changes_are_read_again() {
    let rig = imported(Kind::Postgres);
    rig.execute("DELETE FROM log; CREATE TYPE mood AS ENUM ('sad')");
    for migration in [
        "ALTER TABLE s ALTER v TYPE text USING upper(v)",
        "ALTER TABLE s ALTER v TYPE mood USING 'sad'",
        "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'",
        "ALTER TABLE s ALTER v TYPE numeric(9, 3) USING 1.234",
        "ALTER TABLE s ALTER v TYPE numeric(9, 1)",
        "CREATE TABLE next (LIKE s); INSERT INTO next SELECT id, 7.5 FROM s;
         DROP TABLE s; ALTER TABLE next RENAME TO s",
    ] {
        rig.execute(migration);
        rig.full_because("columns have changed");
    }
    for upkeep in ["VACUUM FULL s", "ANALYZE s", "CREATE INDEX ON s (v)"] {
        rig.execute(upkeep);
        assert_eq!(rig.delta(), [0, 0, 0], "{upkeep}");
    }
}
