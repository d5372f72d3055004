//! Random changes of every kind at a source whose triggers fill its log, with imports that are
//! killed at random moments.

use fastrand::Rng;

use super::import::LOG;
use super::killed::Killer;
use super::rig::{Kind, Rig};

const ROUNDS: usize = 40;
const STATEMENTS: usize = 12;
const KEYS: u32 = 60;
/// Only the transaction that commits late touches rows of this key and above.
const LATE: u32 = 1_000;
const IMPORT: &str = "import f.ism --config job.toml --force --json";

against!([sqlite, postgres] { the_copy_ends_equal_whatever_the_source_does });

/// Without AUTOINCREMENT, a log that has been emptied starts again at 1.
const SQLITE: &str = "
    CREATE TABLE s (id INTEGER PRIMARY KEY, v INTEGER, badge INTEGER UNIQUE);
    CREATE TABLE log (seq INTEGER PRIMARY KEY, who TEXT, what TEXT);
    CREATE TRIGGER inserted AFTER INSERT ON s BEGIN
        INSERT INTO log (who, what) VALUES (new.id, 'I'); END;
    CREATE TRIGGER updated AFTER UPDATE ON s BEGIN
        INSERT INTO log (who, what) SELECT old.id, 'D' WHERE old.id <> new.id;
        INSERT INTO log (who, what) VALUES (new.id, 'U'); END;
    CREATE TRIGGER deleted AFTER DELETE ON s BEGIN
        INSERT INTO log (who, what) VALUES (old.id, 'D'); END";

const POSTGRES: &str = "
    CREATE TABLE s (id integer PRIMARY KEY DEFERRABLE, v integer, badge integer);
    CREATE TABLE log (seq serial PRIMARY KEY, who char(8), what text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF old.id IS DISTINCT FROM new.id AND TG_OP <> 'INSERT' THEN
            INSERT INTO log (who, what) VALUES (old.id, 'D'); END IF;
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO log (who, what) VALUES (new.id, left(TG_OP, 1)); END IF;
        RETURN NULL; END $$;
    CREATE TRIGGER noted AFTER INSERT OR UPDATE OR DELETE ON s
        FOR EACH ROW EXECUTE FUNCTION note()";

fn statement(kind: Kind, rng: &mut Rng) -> String {
    let (id, other, v) = (rng.u32(..KEYS), rng.u32(..KEYS), rng.u16(..));
    match (rng.u8(..40), kind) {
        // Another row that has this badge is displaced, and no trigger fires for it.
        (0..2, Kind::Sqlite) => format!("REPLACE INTO s VALUES ({id}, {v}, {})", other % 3),
        (0..4, Kind::Postgres) => format!("UPDATE s SET id = id + 1 WHERE id >= {id} AND id < 900"),
        (0..8, _) => {
            format!("DELETE FROM s WHERE id = {other}; UPDATE s SET id = {other} WHERE id = {id}")
        }
        (8..12, _) => format!("DELETE FROM s WHERE id = {id}"),
        (12..20, _) => format!("UPDATE s SET v = {v} WHERE id BETWEEN {id} AND {id} + 3"),
        _ => format!("DELETE FROM s WHERE id = {id}; INSERT INTO s (id, v) VALUES ({id}, {v})"),
    }
}

/// Removes every row and logs nothing.
fn truncate(kind: Kind) -> String {
    let trigger = &SQLITE[SQLITE.find("CREATE TRIGGER deleted").unwrap()..];
    match kind {
        Kind::Sqlite => format!("DROP TRIGGER deleted; DELETE FROM s; {trigger}"),
        _ => "TRUNCATE s".into(),
    }
}

fn the_copy_ends_equal_whatever_the_source_does(kind: Kind) {
    let seed = std::env::var("CTISAM_SEED").map_or(11, |seed| seed.parse().unwrap());
    let (rig, mut killer, mut rng) = (Rig::new(kind), Killer::new(seed), Rng::with_seed(seed));
    rig.execute(if kind == Kind::Sqlite { SQLITE } else { POSTGRES });
    rig.job(LOG);
    // SQLite has one writer at a time, so none of its transactions can commit out of order.
    let mut slow = (kind == Kind::Postgres).then(|| rig.postgres());
    let (mut full, mut partial) = (0, 0);
    for round in 0..ROUNDS {
        if rng.u8(..10) == 0 {
            rig.execute(&truncate(kind));
        }
        if let Some(slow) = &mut slow {
            let id = LATE + rng.u32(..5);
            let change =
                format!("DELETE FROM s WHERE id = {id}; INSERT INTO s VALUES ({id}, {round})");
            slow.batch_execute(&format!("BEGIN; {change}")).unwrap();
        }
        let statements: Vec<_> = (0..STATEMENTS).map(|_| statement(kind, &mut rng)).collect();
        rig.execute(&format!("BEGIN; {}; COMMIT", statements.join("; ")));
        killer.interrupt(&rig, IMPORT);
        if round % 2 == 1 {
            let table = &killer.let_finish(&rig, IMPORT).json()["tables"][0];
            assert_eq!(rig.ours("t"), rig.theirs("s"), "round {round}");
            *(if table["full"] == true { &mut full } else { &mut partial }) += 1;
            if rng.u8(..4) == 0 {
                rig.execute("DELETE FROM log");
            }
        }
        if let Some(slow) = &mut slow {
            slow.batch_execute(if rng.u8(..4) == 0 { "ROLLBACK" } else { "COMMIT" }).unwrap();
        }
    }
    rig.import("--force").ok();
    assert_eq!(rig.ours("t"), rig.theirs("s"));
    rig.import("--verify").ok();
    rig.ctisam("verify f.ism").ok();
    assert!(killer.kills > 0 && full > 1 && partial > 1, "{full} full, {partial} partial");
}
