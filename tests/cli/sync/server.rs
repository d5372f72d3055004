//! What is particular to PostgreSQL: passwords, TLS, schemas and its limits.

use super::rig::{Kind, Rig, pairs, service};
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
    let mut by_variable = rig.sandbox.command("ctisam", &format!("sync f.ism --to {user}@{place}"));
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
fn tls_is_used_on_request_and_checks_what_it_is_asked_to() {
    let rig = Rig::filled(Kind::Postgres);
    rig.synced("");
    rig.execute(
        "CREATE FUNCTION encrypted() RETURNS bool LANGUAGE sql AS
             'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
         ALTER TABLE t ADD tls bool DEFAULT encrypted()",
    );
    let sync = |query: &str| rig.ctisam(&format!("sync f.ism --resync --to '{}?{query}'", rig.url));
    let trusted = format!("sslmode=verify-full&sslrootcert={}", service("CTISAM_TEST_POSTGRES_CA"));
    for (query, tls) in
        [("", "f"), ("sslmode=require", "t"), ("sslmode=prefer", "t"), (&trusted, "t")]
    {
        sync(query).ok();
        assert_eq!(rig.query("SELECT DISTINCT tls FROM t"), [tls], "{query}");
    }
    sync("sslmode=verify-full").exits(1).says("certificate");
    let stranger = "openssl req -x509 -nodes -newkey ed25519 -subj /CN=x -keyout x.key -out x.crt";
    rig.sandbox.shell(stranger).ok();
    sync("sslmode=require&sslrootcert=x.crt").exits(1).says("certificate");
    let misnamed = rig.url.replace("127.0.0.1", "localhost");
    let misnamed = format!("sync f.ism --to '{misnamed}?hostaddr=127.0.0.1&{trusted}'");
    rig.ctisam(&misnamed).exits(1).says("not valid for name");
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn each_schema_is_a_target_of_its_own() {
    let rig = Rig::filled(Kind::Postgres);
    rig.synced("");
    rig.execute("CREATE SCHEMA mirror");
    rig.ctisam(&format!("sync f.ism --to '{}?options=-csearch_path=mirror'", rig.url)).ok();
    assert_eq!(rig.query("SELECT * FROM mirror.t"), ["1|a", "2|b"]);
    assert_eq!(rig.db().read().unwrap().consumers().unwrap().len(), 2);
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
    rig.create(&"n".repeat(64), &pairs());
    rig.sync("").exits(3).says("63 bytes");
}
