//! What is particular to SQLite as a target: its numbers, its times and its limits.

use ctisam::{Column, ColumnType, KeyDef, TableDef, Value};

use super::rig::{Kind, Rig, pairs};

/// A table `t` whose column `v` has this type.
fn with_column(kind: ColumnType) -> Rig {
    let rig = Rig::new(Kind::Sqlite);
    let columns = [Column::new("id", ColumnType::Integer), Column::new("v", kind)];
    rig.create("t", &TableDef::columns(columns).key(KeyDef::on(["id"])));
    rig
}

#[test]
fn decimals_compare_as_numbers_and_stay_exact() {
    let rig = with_column(ColumnType::Decimal);
    rig.put("t", &[(1, "9.50"), (2, "100.00"), (3, "100.01"), (4, "-20")]);
    rig.synced("");
    assert_eq!(rig.query("SELECT max(v), min(v) FROM t"), ["100.01|-20"]);
    assert_eq!(rig.query("SELECT id FROM t WHERE v > 100 OR v = 9.5"), ["1", "3"]);

    let exact = ["9223372036854775807.00", "1234567890123.45", "0.000000123456789012345", "1e30"];
    rig.put("t", &(5..).zip(exact).collect::<Vec<_>>());
    rig.synced("");
    let read = rig.query("SELECT v FROM t WHERE id BETWEEN 5 AND 7");
    assert_eq!(read, ["0.000000123456789012345", "1234567890123.45", "9223372036854775807"]);
}

#[test]
fn a_decimal_with_too_many_digits_is_refused_until_its_column_is_text() {
    let rig = with_column(ColumnType::Decimal);
    rig.put("t", &[(1, "9.50")]);
    rig.synced("");
    rig.execute("CREATE INDEX mine ON t (v)");
    rig.put("t", &[(2, "12345678901234.56")]);
    rig.sync("").exits(3).says("12345678901234.56 at key 2").says("give --text-decimals t.v");
    assert_eq!(rig.theirs("t"), ["1|9.5"]);
    rig.sync("--text-decimals t.id").exits(3).says("\"t.id\" is not");
    rig.ctisam("sync f.ism --to parquet:lake --text-decimals t.v").exits(3).says("leave out");
    rig.synced("--text-decimals t.v");
    rig.put("t", &[(3, "1.10")]);
    assert_eq!(rig.synced(""), [1, 0, 0]);
    rig.assert_equal("t");
    rig.execute("DROP INDEX mine");
}

#[test]
fn timestamps_sort_as_text() {
    let rig = with_column(ColumnType::Timestamp);
    rig.put("t", &[(1, "2024-01-05 10:00:00"), (2, "2024-01-05 10:00:00.5")]);
    rig.synced("");
    assert_eq!(rig.query("SELECT id FROM t ORDER BY v LIMIT 1"), ["1"]);
    let read = rig.query("SELECT v, datetime(v) FROM t WHERE id = 1");
    assert_eq!(read, ["2024-01-05T10:00:00.000000Z|2024-01-05 10:00:00"]);
}

#[test]
fn a_name_that_sqlite_keeps_for_itself_is_refused() {
    let rig = Rig::filled(Kind::Sqlite);
    rig.create("SQLite_x", &pairs());
    rig.sync("").exits(3).says("names that begin with sqlite_").says("--tables");
    rig.synced("--tables t");
}

#[test]
fn a_timestamp_serves_as_a_key() {
    let rig = Rig::new(Kind::Sqlite);
    let columns = [Column::new("at", ColumnType::Timestamp), Column::new("v", ColumnType::Text)];
    rig.create("t", &TableDef::columns(columns).key(KeyDef::on(["at"])));
    let at = Value::Timestamp("2024-01-05 10:00".parse().unwrap());
    for (value, sent) in [("a", [1, 0, 0]), ("b", [0, 1, 0])] {
        rig.change("t", |t| t.put(&[at.clone(), value.into()]));
        assert_eq!(rig.synced(""), sent);
    }
    rig.change("t", |t| t.delete(at.clone()));
    assert_eq!(rig.synced(""), [0, 0, 1]);
}

#[test]
fn a_generated_column_is_not_lost_to_a_change_of_type() {
    let rig = Rig::filled(Kind::Sqlite);
    rig.change("t", |t| t.add_column("n", ColumnType::Integer));
    rig.synced("");
    rig.execute("ALTER TABLE t ADD loud AS (upper(v))");
    rig.change("t", |t| t.widen_column("n", ColumnType::Text));
    rig.sync("").exits(3).says("generated column \"loud\"");
    assert_eq!(rig.query("SELECT loud FROM t"), ["A", "B"]);
    rig.execute("ALTER TABLE t DROP loud");
    assert_eq!(rig.synced(""), [2, 0, 0]);
}
