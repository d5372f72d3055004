//! Reaching PostgreSQL: libpq's variables and files, TLS, and servers that fall silent.

use std::io::{Read, Write};
use std::net::TcpListener;

use super::rig::{Kind, Rig, service};
use crate::support::Run;

type Variables<'a> = &'a [(&'a str, &'a str)];

/// One of the servers of `.ci/services`, with a database whose view `s` shows how it is reached.
struct Server {
    rig: Rig,
    password: String,
    port: String,
    database: String,
}

impl Server {
    fn new(variable: &str) -> Self {
        let rig = Rig::on_server(variable);
        rig.execute(
            "CREATE VIEW s AS SELECT 1 AS id, ssl, current_user::text AS who FROM pg_stat_ssl
                 WHERE pid = pg_backend_pid();
             GRANT SELECT ON s TO public",
        );
        let parts: Vec<_> = rig.url.split([':', '@', '/']).map(String::from).collect();
        let [.., password, _, port, database] = &parts[..] else { panic!("{parts:?}") };
        Self { password: password.clone(), port: port.clone(), database: database.clone(), rig }
    }

    fn import(&self, url: &str, variables: Variables<'_>) -> Run {
        let table = "[[table]]\nname = 's'\nkey = ['id']\nwatermark_column = 'id'";
        self.rig.sandbox.write("job.toml", format!("source = '{url}'\n{table}"));
        let mut import = self.rig.command("import f.ism --config job.toml --full");
        Run::of(import.envs(variables.iter().copied()))
    }

    /// The URL with these parameters. The host is named `localhost`, and is not looked up.
    fn url(&self, query: &str) -> String {
        format!("{}?hostaddr=127.0.0.1&{query}", self.rig.url.replace("127.0.0.1", "localhost"))
    }

    #[track_caller]
    fn uses_tls(&self, url: &str, variables: Variables<'_>) -> bool {
        self.import(url, variables).ok();
        self.rig.ours("s")[0].contains("|true|")
    }

    fn write_private(&self, name: &str, text: &str) {
        self.rig.sandbox.write(name, text);
        self.rig.sandbox.shell(&format!("chmod 600 {name}")).ok();
    }
}

fn file(name: &str) -> String {
    format!("{}/{name}", service("CTISAM_TEST_POSTGRES_FILES"))
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn tls_is_preferred_and_the_variable_that_requires_it_is_heeded() {
    let server = Server::new("CTISAM_TEST_POSTGRES");
    assert!(server.uses_tls(&server.url(""), &[]));
    assert!(!server.uses_tls(&server.url(""), &[("PGSSLMODE", "disable")]));
    assert!(!server.uses_tls(&server.url("sslmode=allow"), &[("PGSSLMODE", "require")]));
    assert!(server.uses_tls(&server.url("channel_binding=require"), &[]));

    let plain = Server::new("CTISAM_TEST_POSTGRES_PLAIN");
    assert!(!plain.uses_tls(&plain.url(""), &[]));
    for variable in [("PGSSLMODE", "require"), ("PGREQUIRESSL", "1")] {
        plain.import(&plain.url(""), &[variable]).exits(1).says("does not support TLS");
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn a_role_logs_in_in_the_one_way_that_it_may() {
    let server = Server::new("CTISAM_TEST_POSTGRES");
    let url = |role: &str, query: &str| {
        let create = format!("DROP ROLE IF EXISTS {role}; CREATE ROLE {role} LOGIN PASSWORD 'x'");
        server.rig.execute(&create);
        server.url(&format!("user={role}&password=x&{query}"))
    };
    assert!(!server.uses_tls(&url("without_tls", ""), &[]));
    assert!(server.uses_tls(&url("with_tls", "sslmode=allow"), &[]));
    server.import(&url("without_tls", "sslmode=require"), &[]).exits(1).says("pg_hba.conf");
    let (certificate, key) = (file("client.crt"), file("client.key"));
    let url = url("by_certificate", "sslmode=require");
    server.import(&url, &[]).exits(1).says("client certificate");
    assert!(server.uses_tls(&url, &[("PGSSLCERT", &certificate), ("PGSSLKEY", &key)]));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn each_kind_of_certificate_is_checked_as_far_as_is_asked() {
    for (variable, root, name) in [
        ("CTISAM_TEST_POSTGRES", "ca.crt", "127.0.0.1"),
        ("CTISAM_TEST_POSTGRES_SELF_SIGNED", "self_signed.crt", "localhost"),
        ("CTISAM_TEST_POSTGRES_VERSION_1", "ca.crt", "localhost"),
    ] {
        let (server, root) = (Server::new(variable), file(root));
        // A stranger's authority may have the same name as the true one.
        let subject = if root.ends_with("ca.crt") { "ctisam test authority" } else { "localhost" };
        let stranger = "mkdir .postgresql; openssl req -x509 -nodes -newkey rsa:2048 -keyout x.key";
        server.rig.sandbox.shell(&format!("{stranger} -out x.crt -subj '/CN={subject}'")).ok();
        let connect = |query: String| server.import(&server.url(&query), &[]);
        let refuse = |query: String| connect(query).exits(1).says("certificate");

        assert!(server.uses_tls(&server.url("sslmode=require"), &[]), "{variable}");
        connect(format!("host={name}&sslmode=verify-full&sslrootcert={root}")).ok();
        connect(format!("host=other&sslmode=verify-ca&sslrootcert={root}")).ok();
        refuse(format!("host=other&sslmode=verify-full&sslrootcert={root}"));
        refuse(format!("host=other&sslrootcert={root}"));
        refuse(format!("host={name}&sslmode=verify-full"));
        refuse(format!("host={name}&sslmode=verify-ca&sslrootcert=x.crt"));
        server.rig.sandbox.shell("cp x.crt .postgresql/root.crt").ok();
        refuse("sslmode=require".into());
        server.rig.sandbox.shell(&format!("cp {root} .postgresql/root.crt")).ok();
        connect(format!("host={name}&sslmode=verify-full")).ok();
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn the_variables_and_the_password_file_complete_the_url() {
    let server = Server::new("CTISAM_TEST_POSTGRES");
    let Server { password, port, database, .. } = &server;
    let place =
        [("PGHOST", "127.0.0.1"), ("PGPORT", port), ("PGUSER", "ctisam"), ("PGDATABASE", database)];
    let import = |more: Variables<'_>| server.import("postgres://", &[&place, more].concat());
    import(&[]).exits(1).says("password");
    import(&[("PGPASSWORD", password)]).ok();

    let lines =
        format!("# ours\r\n*:1:*:*:wrong\r\n127.0.0.1:{port}:*:ctisam:{password}\r\n*:*:*:*:wrong");
    server.write_private("elsewhere", &lines);
    import(&[("PGPASSFILE", "elsewhere")]).ok();
    server.write_private(".pgpass", &lines);
    import(&[]).ok();
    import(&[("PGPASSWORD", "wrong")]).exits(1).says("authentication failed");
    server.rig.sandbox.shell("chmod 644 .pgpass").ok();
    import(&[]).exits(1).says("while others can read it");

    // A socket needs no TLS, whatever is asked.
    import(&[("PGHOST", &file("")), ("PGPASSWORD", password), ("PGSSLMODE", "require")]).ok();
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn the_library_leaves_the_provider_of_its_process_alone() {
    let rig = Rig::filled(Kind::Postgres);
    let to = format!("{}?hostaddr=127.0.0.1&sslrootcert=system&sslmode=verify-full", rig.url)
        .parse()
        .unwrap();
    let refusal = ctisam::sync::sync(&rig.db(), &to, &Default::default()).unwrap_err();
    assert!(refusal.to_string().contains("certificate"), "{refusal}");
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
}

/// Starts an import from a listener of our own.
fn import_from_listener(rig: &Rig, query: &str) -> (std::process::Child, std::net::TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!("postgres://etl@{}/sales?{query}", listener.local_addr().unwrap());
    let table = "[[table]]\nname = 's'\nkey = ['id']\nwatermark_column = 'id'";
    rig.sandbox.write("job.toml", format!("source = '{source}'\n{table}"));
    (rig.spawn("import f.ism --config job.toml --wait 0"), listener.accept().unwrap().0)
}

#[track_caller]
fn assert_gives_up(import: std::process::Child, setting: &str) {
    let output = import.wait_with_output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(setting), "{message}");
}

#[test]
fn a_server_that_accepts_and_says_nothing_holds_up_no_writer_and_is_given_up() {
    let rig = Rig::filled(Kind::Sqlite);
    let (mut import, _silent) = import_from_listener(&rig, "connect_timeout=0");
    rig.ctisam("snapshot f.ism --wait 0").ok();
    import.kill().and(import.wait()).unwrap();
    let (import, _silent) = import_from_listener(&rig, "connect_timeout=1");
    assert_gives_up(import, "connect_timeout");
}

#[test]
fn a_server_that_falls_silent_after_the_login_is_given_up() {
    let rig = Rig::filled(Kind::Sqlite);
    let (import, mut server) = import_from_listener(&rig, "sslmode=disable&socket_timeout=1");
    server.read_exact(&mut [0; 8]).unwrap();
    // AuthenticationOk and ReadyForQuery.
    server.write_all(b"R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I").unwrap();
    assert_gives_up(import, "socket_timeout");
}
