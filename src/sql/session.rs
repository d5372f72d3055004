//! What all the virtual tables of one query share: one read transaction, and one point.

use parking_lot::Mutex;
use rusqlite::ErrorCode;

use super::Query;
use super::connection::READ_ONLY;
use super::text::Text;
use crate::local_time::Zone;
use crate::{Error, Point, ReadTransaction, Result, Table};

pub(super) struct Session {
    pub view: ReadTransaction,
    pub query: Query,
    pub text: Text,
    /// SQLite carries only the text of an error, so the error itself waits here.
    failure: Mutex<Option<Error>>,
}

impl Session {
    pub fn new(view: ReadTransaction, query: Query) -> Result<Self> {
        if query.as_of != Point::Now {
            view.position(query.as_of.clone())?;
        }
        Ok(Self { view, text: Text::scan(&query.text), query, failure: Mutex::default() })
    }

    pub fn zone(&self) -> Option<&Zone> {
        self.query.zone.as_ref()
    }

    pub fn table(&self, name: &str, point: &Point) -> Result<Table<'_>> {
        let table = self.view.table(name)?;
        if *point == Point::Now { Ok(table) } else { table.as_of(point.clone()) }
    }

    /// Sends an error through SQLite, for [`explain`](Self::explain) to recover.
    pub fn fail(&self, error: Error) -> rusqlite::Error {
        let message = error.to_string();
        *self.failure.lock() = Some(error);
        rusqlite::Error::ModuleError(message)
    }

    pub fn explain(&self, error: rusqlite::Error) -> Error {
        if let Some(failure) = self.failure.lock().take() {
            return failure;
        }
        let (code, message) = match &error {
            rusqlite::Error::SqlInputError { error, msg, .. } => (Some(error.code), msg.clone()),
            rusqlite::Error::Empty | rusqlite::Error::MultipleStatement => {
                return Error::invalid("give exactly one SQL statement, like SELECT * FROM t");
            }
            other => (other.sqlite_error_code(), other.to_string()),
        };
        match code {
            Some(ErrorCode::AuthorizationForStatementDenied) => Error::invalid(READ_ONLY),
            _ if message == "Recursion limit" => {
                Error::invalid("the query nests too deeply; move a part of it into a subquery")
            }
            _ if message.ends_with("may not be modified") => Error::invalid(READ_ONLY),
            Some(ErrorCode::Unknown | ErrorCode::TooBig | ErrorCode::TypeMismatch) | None => {
                match message.strip_prefix("no such table: ") {
                    Some(table) => Error::NoSuchTable { table: table.to_owned() },
                    None => Error::invalid(format!("the query cannot run: {message}")),
                }
            }
            Some(_) => Error::external("SQLite failed", error),
        }
    }
}
