//! A connection's settings, gathered as libpq gathers them. Each comes from the first of these that
//! has it: the URL, the service file, the environment, and the files in the user's home.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::system::{self, Environment};
use crate::{Error, Result};

/// What becomes of a setting.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    /// The driver takes it as it is.
    Passed,
    /// We read it, or it makes no difference here.
    Own,
    /// It asks for a protection that we cannot give, so it must not pass unheeded.
    Refused,
}

/// Each keyword, with its environment variable if it has one.
const KEYWORDS: [(&str, &str, Use); 35] = [
    ("host", "PGHOST", Use::Own),
    ("hostaddr", "PGHOSTADDR", Use::Own),
    ("port", "PGPORT", Use::Own),
    ("dbname", "PGDATABASE", Use::Passed),
    ("user", "PGUSER", Use::Passed),
    ("password", "PGPASSWORD", Use::Passed),
    ("passfile", "PGPASSFILE", Use::Own),
    ("service", "PGSERVICE", Use::Own),
    ("options", "PGOPTIONS", Use::Passed),
    ("application_name", "PGAPPNAME", Use::Passed),
    ("client_encoding", "", Use::Own),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Use::Passed),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Use::Passed),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Use::Own),
    ("socket_timeout", "", Use::Own),
    ("tcp_user_timeout", "", Use::Passed),
    ("keepalives", "", Use::Passed),
    ("keepalives_idle", "", Use::Passed),
    ("keepalives_interval", "", Use::Passed),
    ("keepalives_count", "", Use::Own),
    ("keepalives_retries", "", Use::Passed),
    ("sslmode", "PGSSLMODE", Use::Own),
    ("requiressl", "PGREQUIRESSL", Use::Own),
    ("sslrootcert", "PGSSLROOTCERT", Use::Own),
    ("sslcert", "PGSSLCERT", Use::Own),
    ("sslkey", "PGSSLKEY", Use::Own),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Use::Own),
    ("sslnegotiation", "PGSSLNEGOTIATION", Use::Passed),
    ("channel_binding", "PGCHANNELBINDING", Use::Passed),
    ("gssencmode", "PGGSSENCMODE", Use::Own),
    ("sslcrl", "PGSSLCRL", Use::Refused),
    ("sslcrldir", "PGSSLCRLDIR", Use::Refused),
    ("sslcertmode", "PGSSLCERTMODE", Use::Refused),
    ("require_auth", "PGREQUIREAUTH", Use::Refused),
    ("requirepeer", "PGREQUIREPEER", Use::Refused),
];

#[derive(Clone, Default)]
pub(super) struct Parameters {
    values: BTreeMap<&'static str, String>,
    home: Option<PathBuf>,
}

/// No refusal repeats a value or an unknown keyword, as either may be part of a password.
pub(super) fn refuse(why: &str) -> Error {
    Error::invalid(format!("the PostgreSQL URL, or a PG variable, is not valid: {why}"))
}

impl Parameters {
    /// `url` is what follows `postgres://`.
    pub fn gather(url: &str, environment: Environment<'_>) -> Result<Self> {
        let mut settings = Self { home: system::home(environment), ..Self::default() };
        settings.read_url(url)?;
        let names_roots = settings.get("sslrootcert").is_some();
        if let Some(name) = settings.get("service").map(Into::into).or(environment("PGSERVICE")) {
            settings.read_service(&name, environment)?;
        }
        for (keyword, variable, _) in
            KEYWORDS.iter().filter(|(_, variable, _)| !variable.is_empty())
        {
            settings.offer(keyword, &environment(variable).unwrap_or_default())?;
        }
        let mode = match settings.get("requiressl") {
            _ if names_roots || settings.get("sslrootcert") == Some("system") => "verify-full",
            Some("1") => "require",
            _ => "prefer",
        };
        settings.offer("sslmode", mode)?;
        // The driver has its own name for this one.
        let count = settings.values.remove("keepalives_count");
        settings.offer("keepalives_retries", &count.unwrap_or_default())?;
        settings.offer("application_name", "ctisam")?;
        if settings.get("gssencmode") == Some("require") {
            return Err(refuse("gssencmode=require is not supported; use sslmode"));
        }
        Ok(settings)
    }

    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.values.get(keyword).map(String::as_str)
    }

    /// The file that a setting names, or else the one in the user's home, if that exists.
    pub fn file(&self, keyword: &str, default: impl AsRef<Path>) -> Option<PathBuf> {
        let default = || Some(self.home.as_ref()?.join(default)).filter(|path| path.exists());
        self.get(keyword).map(PathBuf::from).or_else(default)
    }

    /// The settings for the driver.
    pub fn passed(&self) -> impl Iterator<Item = (&str, &str)> {
        let passed = KEYWORDS.iter().filter(|(_, _, fate)| *fate == Use::Passed);
        passed.filter_map(|&(keyword, ..)| Some((keyword, self.get(keyword)?)))
    }

    /// Takes a value, unless it is empty or the setting has one.
    fn offer(&mut self, keyword: &str, value: &str) -> Result<()> {
        match KEYWORDS.iter().find(|(known, ..)| *known == keyword) {
            None => Err(refuse("a parameter is unknown; write & within a password as %26")),
            Some(_) if value.is_empty() => Ok(()),
            Some((keyword, variable, Use::Refused)) => {
                Err(refuse(&format!("{keyword} and {variable} are not supported")))
            }
            Some((keyword, ..)) => {
                self.values.entry(keyword).or_insert_with(|| value.into());
                Ok(())
            }
        }
    }

    /// `USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE?KEYWORD=VALUE&…`, where any part may be missing.
    fn read_url(&mut self, url: &str) -> Result<()> {
        let (login, rest) = url.rsplit_once('@').unwrap_or(("", url));
        // Otherwise part of a password could pass for a user or a host, and be shown.
        if login.contains(['@', '/', '?']) {
            return Err(refuse("write @, / and ? within a name or password as %40, %2F and %3F"));
        }
        let ((user, password), (address, query)) = (split(login, ':'), split(rest, '?'));
        let (hosts, database) = split(address, '/');
        let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let parts = [
            ("user", user),
            ("password", password),
            ("host", &hosts),
            ("port", &ports),
            ("dbname", database),
        ];
        // A parameter overrides those before it.
        let parameters = query.rsplit('&').filter(|it| !it.is_empty()).map(|it| split(it, '='));
        for (keyword, value) in parameters.chain(parts) {
            let value = percent_decode_str(value).decode_utf8();
            self.offer(keyword, &value.map_err(|_| refuse("a %-escape in it is not UTF-8"))?)?;
        }
        Ok(())
    }

    fn read_service(&mut self, name: &str, environment: Environment<'_>) -> Result<()> {
        let own = environment("PGSERVICEFILE").map(PathBuf::from);
        let own = own.or_else(|| Some(self.home.as_ref()?.join(system::SERVICE_FILE)));
        let shared = environment("PGSYSCONFDIR").map(|it| Path::new(&it).join("pg_service.conf"));
        for path in [own, shared].into_iter().flatten().filter(|path| path.exists()) {
            let text = std::fs::read_to_string(&path).map_err(Error::io("read", &path))?;
            let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
            let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
            if lines.any(|line| line == format!("[{name}]")) {
                let mut entries =
                    lines.take_while(|it| !it.starts_with('[')).map(|it| split(it, '='));
                return entries.try_for_each(|(key, value)| self.offer(key.trim(), value.trim()));
            }
        }
        Err(refuse("its service is in no service file"))
    }
}

fn split(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}

/// An IPv6 address stands in brackets.
fn host_and_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => split(address, ':'),
    }
}
