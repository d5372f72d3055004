//! What is particular to PostgreSQL as a source: its types, snapshots, policies and settings.

use super::import::{LOG, imported};
use super::import_drift::keyed;
use super::rig::{Kind, Rig, counts, until};

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn the_logs_key_is_read_in_the_type_of_the_tables() {
    let uuids = ["a", "b", "c"].map(|it| format!("'{}'", it.repeat(32)));
    let uuids = uuids.each_ref().map(String::as_str);
    for (own, logged, keys) in [
        ("char(5)", "text", ["'ab'", "'cd'", "'ef'"]),
        ("char(5)", "char(9)", ["'ab'", "'cd'", "'ef'"]),
        ("uuid", "char(40)", uuids),
        ("integer", "char(5)", ["'1'", "'2'", "'3'"]),
        ("integer", "numeric(9, 2)", ["'1'", "'2'", "'3'"]),
        ("inet", "text", ["'10.0.0.1/32'", "'10.0.0.2/32'", "'10.0.0.3'"]),
    ] {
        let rig = keyed(Kind::Postgres, own, logged, keys);
        let [gone, changed, _] = keys;
        rig.execute(&format!("DELETE FROM s WHERE id = {gone}"));
        rig.execute(&format!("UPDATE s SET v = 'new' WHERE id = {changed}"));
        rig.log(&format!("(1, {gone}, 'D'), (2, {changed}, 'U')"));
        assert_eq!(rig.delta(), [0, 1, 1], "{own} as {logged}");
        assert_eq!(rig.ours("t"), rig.theirs("s"));
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_logged_key_that_no_row_could_have_is_named_and_a_full_import_gets_past_it() {
    let rig = keyed(Kind::Postgres, "integer", "text", ["1", "2", "3"]);
    rig.job(LOG);
    rig.log("(1, 'EMP-1', 'U')");
    rig.import("").exits(3).says("EMP-1");
    rig.import("--full").ok();
    assert_eq!(rig.delta(), [0, 0, 0]);
}

/// Imports in full while another transaction, which has locked `s`, empties and refills it.
fn import_during_a_rewrite(rig: &Rig) -> std::process::Output {
    let mut rewriter = rig.postgres();
    rewriter.batch_execute("BEGIN; TRUNCATE s; INSERT INTO s VALUES (1, 'a'), (2, 'new')").unwrap();
    let import = rig.spawn("import f.ism --config job.toml --full --wait 60");
    let waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 's'::regclass \
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    until(|| !rig.query(waiting).is_empty());
    rewriter.batch_execute("COMMIT").unwrap();
    import.wait_with_output().unwrap()
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_table_that_is_rewritten_as_the_import_begins_is_not_read_as_empty() {
    for from in ["s", "by_view"] {
        let rig = Rig::source(Kind::Postgres);
        rig.execute("CREATE VIEW by_view AS TABLE s");
        rig.edit_job("from = 's'", &format!("from = '{from}'"));
        rig.import("").ok();
        assert!(import_during_a_rewrite(&rig).status.success());
        assert_eq!(rig.ours("t"), ["1|a", "2|new"]);
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn the_rewrite_of_a_table_that_cannot_be_locked_stops_the_import() {
    let rig = Rig::source(Kind::Postgres);
    rig.execute(
        "CREATE FUNCTION all_of_s() RETURNS SETOF s STABLE LANGUAGE plpgsql AS
             'BEGIN RETURN QUERY TABLE s; END';
         CREATE VIEW by_function AS SELECT * FROM all_of_s()",
    );
    rig.edit_job("from = 's'", "from = 'by_function'");
    rig.import("").ok();
    assert_eq!(import_during_a_rewrite(&rig).status.code(), Some(4));
    assert_eq!(rig.ours("t"), ["1|a", "2|b"]);
}

/// Has the job connect as a new role, with these privileges.
fn import_as_a_role(rig: &Rig, on_s: &str, job: &str) {
    let role = format!("reader_{}", fastrand::u64(..));
    rig.execute(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'x'; GRANT SELECT ON log TO {role};
         GRANT {on_s} ON s TO {role}"
    ));
    rig.job(job);
    rig.edit_job(rig.url.split_once('@').unwrap().0, &format!("postgres://{role}:x"));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn rows_that_a_policy_hides_are_not_deleted_unless_that_is_meant() {
    let rig = Rig::source(Kind::Postgres);
    import_as_a_role(&rig, "SELECT", LOG);
    rig.import("").ok();
    rig.execute("ALTER TABLE s ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON s USING (id = 1)");
    rig.import("--full").exits(3).says("row-level security").says("row_security = true");
    assert_eq!(rig.ours("t"), ["1|a", "2|b"]);
    rig.edit_job("key = ['id']", "key = ['id']\nrow_security = true");
    assert_eq!(counts(&rig.import("").ok()), [0, 0, 1]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_role_needs_no_right_to_an_excluded_column() {
    let rig = Rig::source(Kind::Postgres);
    import_as_a_role(&rig, "SELECT (id)", &format!("exclude = ['v']\n{LOG}"));
    rig.import("").ok();
    assert_eq!(rig.delta(), [0, 0, 0]);
    assert_eq!(rig.ours("t"), ["1", "2"]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_setting_at_the_server_changes_no_row() {
    let rig = imported(Kind::Postgres);
    let set = |setting: &str| {
        let database = rig.url.rsplit_once('/').unwrap().1;
        rig.execute(&format!("ALTER DATABASE {database} SET {setting}"));
    };
    set("lc_monetary = 'ja_JP.UTF-8'");
    rig.execute(
        "ALTER TABLE s ADD span interval DEFAULT '1 day 2 hours', ADD yen money DEFAULT '1000',
             ADD times timestamptz[] DEFAULT '{2024-02-03 04:05Z}', ADD b bytea[] DEFAULT '{ab}',
             ADD f float8[] DEFAULT '{0.30000000000000004}', ADD r regclass DEFAULT 'log',
             ADD ancient date DEFAULT '0044-03-15 BC'",
    );
    rig.import("").ok();
    assert!(rig.ours("t")[0].starts_with("1|a|1 day 02:00:00|￥1,000|"), "{:?}", rig.ours("t"));
    assert!(rig.ours("t")[0].ends_with("|-043-03-15"));
    for setting in [
        "IntervalStyle = iso_8601",
        "DateStyle = German",
        "TimeZone = 'Asia/Tokyo'",
        "lc_monetary = 'C'",
        "bytea_output = escape",
        "extra_float_digits = -3",
        "quote_all_identifiers = on",
    ] {
        set(setting);
        assert_eq!(counts(&rig.import("--full").ok()), [0, 0, 0], "{setting}");
    }
}
