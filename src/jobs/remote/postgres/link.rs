//! The driver, made to block, with a limit on every wait.

use std::error::Error as _;
use std::fmt;
use std::time::Duration;

use tokio::runtime::{self, Runtime};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::jobs::remote::busy;
use crate::{Error, Result};

/// How long to spend on saying goodbye, without which the server logs a lost client.
const CLOSING: Duration = Duration::from_millis(200);

/// The client is dropped first, which has the task close the connection.
pub(super) struct Link {
    pub client: Client,
    driver: Driver,
    limit: Duration,
}

struct Driver {
    runtime: Runtime,
    task: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.runtime.block_on(async { _ = timeout(CLOSING, &mut self.task).await });
    }
}

impl Link {
    /// `connect_limit` covers the handshake and the login too.
    pub fn open(
        config: &Config,
        tls: MakeRustlsConnect,
        connect_limit: Duration,
        limit: Duration,
    ) -> Result<Self, Trouble> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Trouble::passing(error.to_string()))?;
        let connected =
            runtime.block_on(async { timeout(connect_limit, config.connect(tls)).await });
        let connected =
            connected.map_err(|_| Trouble::silence(connect_limit, "connect_timeout"))?;
        let (client, connection) = connected.map_err(|error| Trouble::of(&error))?;
        let task = runtime.spawn(connection);
        Ok(Self { client, driver: Driver { runtime, task }, limit })
    }

    /// Waits for a call of the client.
    pub fn wait<T>(
        &self,
        call: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        match self.driver.runtime.block_on(async { timeout(self.limit, call).await }) {
            Ok(answer) => answer.map_err(failure),
            Err(_) => {
                Err(Error::external("PostgreSQL", Trouble::silence(self.limit, "socket_timeout")))
            }
        }
    }
}

pub(super) fn failure(error: tokio_postgres::Error) -> Error {
    match error.as_db_error() {
        Some(refusal) if *refusal.code() == SqlState::LOCK_NOT_AVAILABLE => busy(),
        // Its code is that of any lacking privilege, and its words are in the server's language.
        Some(refusal) if refusal.routine() == Some("check_enable_rls") => Error::invalid(format!(
            "{}; connect as a role that sees every row, or if an import is meant to see only \
             some, put row_security = true in its job",
            refusal.message()
        )),
        // The class of values that do not fit their types.
        Some(refusal) if refusal.code().code().starts_with("22") => Error::invalid(explain(&error)),
        _ => Error::external("PostgreSQL", Trouble::of(&error)),
    }
}

/// The driver's error with its causes, which its own message leaves out.
pub(super) fn explain(error: &tokio_postgres::Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        let parts = [Some(refusal.message()), refusal.detail(), refusal.where_()];
        return parts.into_iter().flatten().collect::<Vec<_>>().join("; ").replace('\n', "; ");
    }
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

/// A failure of the server, or of the way to it.
#[derive(Debug)]
pub(crate) struct Trouble {
    pub(super) text: String,
    /// Whether it may end by itself, as a restart of the server does.
    pub is_passing: bool,
    /// Whether connecting with TLS rather than without, or the reverse, might avoid it.
    pub(super) may_depend_on_tls: bool,
}

impl Trouble {
    fn of(error: &tokio_postgres::Error) -> Self {
        // The classes of lost connections, deadlocks, lacking resources and shutdowns.
        const PASSING: [&str; 4] = ["08", "40", "53", "57P0"];
        let code = error.code();
        Self {
            text: explain(error),
            is_passing: code
                .is_none_or(|it| PASSING.iter().any(|class| it.code().starts_with(class))),
            // A wrong password has another code, and is not sent again in the clear.
            may_depend_on_tls: code
                .is_none_or(|it| *it == SqlState::INVALID_AUTHORIZATION_SPECIFICATION),
        }
    }

    fn passing(text: String) -> Self {
        Self { text, is_passing: true, may_depend_on_tls: false }
    }

    fn silence(limit: Duration, setting: &str) -> Self {
        let seconds = limit.as_secs();
        Self::passing(format!(
            "no answer in {seconds} s; {setting}=SECONDS in the URL waits longer"
        ))
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl std::error::Error for Trouble {}
