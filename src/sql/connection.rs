//! An SQLite connection that holds the virtual tables and nothing else, and can only read.
//!
//! The authorizer allows only reading. Behind it, the compiled statement must be read-only, and
//! the database is in memory, with no room for attachments.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::vtab::Module;
use rusqlite::{Connection, Statement};

use super::relation::{Kind, Relation, Subject};
use super::session::Session;
use super::values::{self, Sql};
use super::{decimals, sum};
use crate::{Error, Result};

pub(super) const READ_ONLY: &str =
    "SQL can only read: give one SELECT statement, which writes and attaches nothing";

const MODULE: Module<Relation> = Module::eponymous_only_module().without_rowid();

pub(super) fn open(session: &Arc<Session>) -> Result<Connection> {
    configure(session).map_err(|error| session.explain(error))
}

fn configure(session: &Arc<Session>) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    // Otherwise a misspelt "column name" is quietly taken for a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.create_collation(decimals::COLLATION, decimals::compare)?;
    let zone = session.query.zone.clone();
    connection.create_collation(values::TIMESTAMP_COLLATION, move |left, right| {
        values::compare_timestamps(left, right, zone.as_ref())
    })?;
    sum::register(&connection, session)?;
    // A later module replaces an earlier one of its name, so a real table `t_history` wins.
    for kind in [Kind::Changes, Kind::NetChanges, Kind::History, Kind::Records] {
        for table in session.view.table_names().into_iter().filter(|name| !name.contains('\0')) {
            let subject = Subject { session: Arc::clone(session), table: table.to_owned(), kind };
            let name = format!("{table}{}", kind.suffix());
            connection.create_module(&*name, &MODULE, Some(AssertUnwindSafe(subject)))?;
        }
    }
    connection.authorizer(Some(authorize))?;
    Ok(connection)
}

fn authorize(context: AuthContext<'_>) -> Authorization {
    let is_allowed = match context.action {
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Recursive => true,
        AuthAction::Function { function_name } => {
            !["load_extension", "fts3_tokenizer"].contains(&function_name)
        }
        AuthAction::Pragma { pragma_name, .. } => {
            ["table_info", "table_xinfo"].iter().any(|name| name.eq_ignore_ascii_case(pragma_name))
        }
        _ => false,
    };
    if is_allowed { Authorization::Allow } else { Authorization::Deny }
}

/// Compiles the session's query and binds its parameters.
pub(super) fn prepare<'c>(connection: &'c Connection, session: &Session) -> Result<Statement<'c>> {
    let explain = |error| session.explain(error);
    let mut statement = connection.prepare(&session.query.text).map_err(explain)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(Error::invalid(READ_ONLY));
    }
    let (wanted, given) = (statement.parameter_count(), session.query.parameters.len());
    if wanted != given {
        return Err(Error::invalid(format!(
            "the query has {wanted} parameters and {given} values; give one value for each"
        )));
    }
    for (number, value) in (1usize..).zip(&session.query.parameters) {
        statement.raw_bind_parameter(number, Sql::of(value.clone()).as_ref()).map_err(explain)?;
    }
    Ok(statement)
}
