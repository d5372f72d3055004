//! What other people do to an SQL target.

use ctisam::ColumnType;

use super::rig::{Kind, Rig, counts};

against!([sqlite, postgres] {
    verify_finds_what_others_changed,
    a_table_that_no_sync_made_is_never_touched,
    a_dropped_table_is_made_again_and_a_dropped_column_is_an_error,
    indexes_and_columns_of_others_survive,
    a_refused_row_leaves_every_table_and_position_as_it_was,
    a_locked_target_is_busy,
});

fn verify_finds_what_others_changed(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.synced("");
    rig.execute("UPDATE t SET v = 'x' WHERE id = 1; UPDATE t SET id = 7 WHERE id = 2");
    let run = rig.sync("--verify").exits(1).says("--resync");
    run.says("1 missing, 1 extra, 1 different, such as key 1");
    assert_eq!(rig.synced("--resync"), [2, 0, 0]);
    rig.assert_equal("t");
}

fn a_table_that_no_sync_made_is_never_touched(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.execute("CREATE TABLE t (id BIGINT, v TEXT); INSERT INTO t VALUES (9, 'mine')");
    for flags in ["", "--resync"] {
        rig.sync(flags).exits(3).says("no sync made");
    }
    assert_eq!(rig.theirs("t"), ["9|mine"]);
    assert!(rig.db().read().unwrap().consumers().unwrap().is_empty());
}

fn a_dropped_table_is_made_again_and_a_dropped_column_is_an_error(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.synced("");
    rig.execute("DROP TABLE t");
    rig.sync("").ok().says("missing from the target");
    rig.execute("ALTER TABLE t DROP COLUMN v");
    rig.sync("").exits(3).says("--resync");
    rig.synced("--resync");
    rig.assert_equal("t");
}

fn indexes_and_columns_of_others_survive(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.change("t", |t| t.add_column("n", ColumnType::Integer));
    rig.synced("");
    rig.execute("CREATE INDEX mine ON t (n); ALTER TABLE t ADD note TEXT DEFAULT 'new'; UPDATE t SET note = 'x'");
    rig.change("t", |t| t.put(&[1.into(), ctisam::Value::from("new"), 5.into()]));
    rig.synced("");
    assert_eq!(rig.theirs("t"), ["1|new|5|x", "2|b|~|x"]);
    rig.synced("--resync");
    rig.change("t", |t| t.widen_column("n", ColumnType::Decimal));
    rig.synced("");
    assert_eq!(rig.query("SELECT id, note FROM t"), ["1|new", "2|new"]);
    rig.execute("DROP INDEX mine");
}

fn a_refused_row_leaves_every_table_and_position_as_it_was(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.create("u", &super::rig::pairs());
    rig.synced("");
    rig.execute("CREATE UNIQUE INDEX mine ON u (v)");
    rig.put("t", &[(3, "c")]);
    rig.put("u", &[(1, "same"), (2, "same")]);
    rig.sync("").exits(1).says("table \"u\"");
    assert_eq!(rig.theirs("t"), ["1|a", "2|b"]);
    assert_eq!(rig.db().read().unwrap().consumers().unwrap()[0].offered, None);
    rig.execute("DROP INDEX mine");
    assert_eq!(counts(&rig.sync("--json").ok()), [3, 0, 0]);
}

fn a_locked_target_is_busy(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.synced("");
    let busy = || drop(rig.sync("--wait 0.05").exits(4));
    if kind == Kind::Sqlite {
        let holder = rig.sqlite();
        holder.execute_batch("BEGIN IMMEDIATE").unwrap();
        busy();
    } else {
        let mut holder = rig.postgres();
        holder.batch_execute("BEGIN; LOCK TABLE _ctisam_sync").unwrap();
        busy();
    }
    rig.synced("");
}

#[test]
fn a_file_that_is_not_sqlite_is_left_alone() {
    let rig = Rig::filled(Kind::Sqlite);
    rig.ctisam("sync f.ism --to sqlite:f.ism").exits(1).says("not a database");
    rig.ctisam("sync f.ism --to other.db").exits(2).says("sqlite:PATH");
    rig.ctisam("verify f.ism").ok();
}
