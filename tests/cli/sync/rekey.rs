//! A table whose name has passed to another, as after a change of key.

use super::rig::{Kind, Rig, pairs};

against!([sqlite, postgres, parquet, delta] {
    a_point_before_a_rekey_gives_the_old_table_under_its_name,
    a_rekeyed_table_goes_back_only_with_a_resync,
});

mod sql {
    use super::*;

    against!([sqlite, postgres] {
        what_others_built_on_a_table_stays_with_its_name,
        a_table_that_is_made_again_keeps_its_views,
    });

    fn what_others_built_on_a_table_stays_with_its_name(kind: Kind) {
        for flags in ["", "--tables t"] {
            let rig = loaded(kind);
            rig.synced(flags);
            rig.execute("CREATE VIEW report AS SELECT v FROM t");
            rig.execute("CREATE INDEX mine ON t (v); ALTER TABLE t ADD note TEXT");
            rekey(&rig);
            rig.synced(flags);
            assert_eq!(rig.query("SELECT * FROM report"), ["p", "q"]);

            load(&rig, "id,code,v\n1,a,p\n1,c,r\n1,d,s\n", "");
            assert_eq!(rig.synced(flags), [1, 1, 0]);
            assert_eq!(
                rig.query("SELECT id, code, v, note FROM t"),
                ["1|a|p|~", "1|c|r|~", "1|d|s|~"]
            );

            rig.ctisam("rollback f.ism --to 1 --yes --force").ok();
            rig.synced(&format!("{flags} --resync"));
            assert_eq!(rig.query("SELECT * FROM report"), ["x", "y"]);
            rig.execute("DROP INDEX mine");
        }
    }

    fn a_table_that_is_made_again_keeps_its_views(kind: Kind) {
        let rig = Rig::filled(kind);
        rig.synced("");
        rig.execute("CREATE VIEW report AS SELECT v FROM t");
        rig.transact(|tx| tx.drop_table("t"));
        load(&rig, "code,v\na,new\n", "--key code");
        rig.synced("");
        assert_eq!(rig.query("SELECT * FROM report"), ["new"]);
        let mut columns = rig.their_columns("t");
        columns.sort();
        assert_eq!(columns, ["code", "v"]);
    }
}

fn load(rig: &Rig, extract: &str, flags: &str) {
    rig.sandbox.write("t.csv", extract);
    rig.ctisam(&format!("load f.ism t t.csv {flags}")).ok();
}

fn loaded(kind: Kind) -> Rig {
    let rig = Rig::new(kind);
    load(&rig, "id,code,v\n1,a,x\n2,b,y\n", "--key id");
    rig
}

/// The old key would not take these rows.
fn rekey(rig: &Rig) {
    load(rig, "id,code,v\n1,a,p\n1,c,q\n", "--key code --rekey");
}

fn a_point_before_a_rekey_gives_the_old_table_under_its_name(kind: Kind) {
    let rig = loaded(kind);
    rig.synced("");
    load(&rig, "id,code,v\n1,a,x\n2,b,z\n", "");
    rekey(&rig);
    for (flags, sent) in [("--as-of 2", [0, 1, 0]), ("--as-of 2 --tables t", [0, 0, 0])] {
        assert_eq!(rig.synced(flags), sent);
        assert_eq!(rig.theirs("t"), ["1|a|x", "2|b|z"]);
        assert_eq!(rig.their_tables(), ["t"]);
    }
    rig.synced("");
    assert_eq!(rig.their_tables().len(), 2);
    rig.their_tables().iter().for_each(|name| rig.assert_equal(name));
}

fn a_rekeyed_table_goes_back_only_with_a_resync(kind: Kind) {
    for flags in ["", "--tables t"] {
        let rig = loaded(kind);
        rekey(&rig);
        rig.synced(flags);
        rig.sync(&format!("{flags} --as-of 1")).exits(3).says("later point");
        rig.synced(&format!("{flags} --as-of 1 --resync"));
        assert_eq!(rig.theirs("t"), ["1|a|x", "2|b|y"]);
        assert_eq!(rig.their_tables(), ["t"]);
    }
}

#[test]
fn a_point_whose_table_has_been_dropped_empties_nothing() {
    let rig = Rig::filled(Kind::Sqlite);
    rig.ctisam("snapshot f.ism").ok();
    rig.synced("");
    rig.transact(|tx| tx.replace_table("t", "old", &pairs()).map(drop));
    rig.transact(|tx| tx.drop_table("old"));
    rig.sync("--as-of 1").exits(5).says("has been dropped");
    assert_eq!(rig.theirs("t"), ["1|a", "2|b"]);
}

#[test]
fn a_pull_across_a_rekey_asks_for_a_resync() {
    let rig = loaded(Kind::Sqlite);
    let pull = |flags: &str| {
        rig.ctisam(&format!("pull f.ism search --token-file token --format jsonl {flags}"))
    };
    let first = pull("").ok().jsonl();
    rekey(&rig);
    assert_eq!(pull("").ok().jsonl(), first);
    rig.ctisam("ack f.ism search --token-file token").ok();
    pull("").exits(3).says("table \"t\"").says("--resync");
    assert_eq!(pull("--resync").ok().jsonl().len(), 4);
    rig.ctisam("ack f.ism search --token-file token").ok();
    assert!(pull("").ok().jsonl().is_empty());
}
