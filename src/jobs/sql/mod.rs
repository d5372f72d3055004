//! SQL over the tables: SQLite's dialect with exact types, on tables that stream from the file.
//!
//! A query sees every table at one point in history, and can change nothing: no write, no
//! `ATTACH`, no extension. For each table `t` there are:
//!
//! | Name | Rows |
//! |---|---|
//! | `t`, `t(point)` | the records, at the query's point or another |
//! | `t_changes(from, to)` | every change in the range |
//! | `t_net_changes(from, to)` | the net change of each record |
//! | `t_history` | every retained version |
//!
//! ```
//! use ctisam::sql::Query;
//! use ctisam::{Column, ColumnType, Database, KeyDef, TableDef, Value};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let db = Database::create(folder.path().join("bank.ism"))?;
//! let definition = TableDef::columns([Column::new("branch", ColumnType::Text)]);
//! let mut tx = db.write()?;
//! let mut branches = tx.create_table("branches", &definition.key(KeyDef::on(["branch"])))?;
//! branches.store(&[Value::from("Oslo")])?;
//! tx.commit()?;
//!
//! let query = Query::new("select op from branches_changes where branch = ?").bind("Oslo");
//! let mut found = Vec::new();
//! query.prepare(db.read()?)?.for_each(|row| Ok(found.push(row[0].to_string())))?;
//! assert_eq!(found, ["insert"]);
//! # Ok::<(), ctisam::Error>(())
//! ```

// SQLite does not know our types, so it never runs a query as it was written:
//
// 1. `connection` has SQLite compile the text, which finds mistakes of syntax and naming.
// 2. `translate` gives each expression a type, or refuses it, and writes the query anew.
// 3. SQLite runs that over `tables`. It only compares, sorts and moves the `values`; whatever
//    computes with a decimal, a date or a timestamp is one of our `functions`.

mod connection;
mod functions;
mod session;
mod tables;
#[cfg(test)]
mod tests;
mod text;
mod translate;
mod values;

use std::fmt;
use std::sync::Arc;

use session::Session;
use translate::Translation;

use crate::jobs::export::Heading;
pub use crate::jobs::export::Report;
use crate::local_time::Zone;
use crate::{Point, ReadTransaction, Result, Value};

/// The text of one `SELECT` statement, and how to read it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Query {
    text: String,
    as_of: Point,
    zone: Option<Zone>,
    parameters: Vec<Value<'static>>,
}

impl Query {
    /// A query of the tables as they stand.
    pub fn new(text: impl Into<String>) -> Self {
        // Editors on Windows begin a saved query with a byte order mark.
        let text = text.into().trim_start_matches('\u{feff}').to_owned();
        Self { text, as_of: Point::Now, zone: None, parameters: Vec::new() }
    }

    /// Reads every table as it stood at `point`. Changes and history then end there.
    pub fn as_of(self, point: impl Into<Point>) -> Self {
        Self { as_of: point.into(), ..self }
    }

    /// Sets the zone of times without an offset, and of the days on which instants fall. Without
    /// one, a value is in UTC, and a point such as `t('friday 17:00')` is in the file's zone, or
    /// else the local one.
    pub fn zone(self, zone: Zone) -> Self {
        Self { zone: Some(zone), ..self }
    }

    /// Gives the next `?` its value. Text is read as the type of whatever it stands beside.
    pub fn bind<'v>(mut self, value: impl Into<Value<'v>>) -> Self {
        self.parameters.push(value.into().into_owned());
        self
    }

    /// Checks the query and its types against the tables of a read transaction, which it keeps.
    pub fn prepare(self, transaction: ReadTransaction) -> Result<Statement> {
        let session = Arc::new(Session::new(transaction, self)?);
        let mut connection = connection::open(&session)?;
        let names = connection::check(&connection, &session)?;
        let translation = translate::translate(&mut connection, &session, names.len())?;
        connection::compile(&connection, &session, &translation)?;
        let headings = names.into_iter().zip(&translation.types).map(|(name, kind)| {
            kind.stored().map_or(Heading::untyped(&name), |kind| Heading::new(&name, kind))
        });
        Ok(Statement { headings: headings.collect(), translation, session })
    }
}

/// A query that is ready to run.
pub struct Statement {
    session: Arc<Session>,
    headings: Vec<Heading>,
    translation: Translation,
}

impl Statement {
    /// The columns of each row, as a [`RowWriter`](crate::export::RowWriter) takes them. Each has
    /// its type, unless it is always NULL or is a value taken out of JSON.
    pub fn headings(&self) -> &[Heading] {
        &self.headings
    }

    /// Runs the query, handing over each row as it is found. An error from `each` ends it.
    pub fn for_each(self, mut each: impl FnMut(&[Value<'_>]) -> Result<()>) -> Result<Report> {
        let explain = |error| self.session.explain(error);
        let connection = connection::open(&self.session)?;
        let mut statement = connection::compile(&connection, &self.session, &self.translation)?;
        let (mut rows, mut count) = (statement.raw_query(), 0);
        while let Some(row) = rows.next().map_err(explain)? {
            let types = self.translation.types.iter().enumerate();
            let values = types.map(|(index, &kind)| Ok(values::decode(row.get_ref(index)?, kind)));
            each(&values.collect::<rusqlite::Result<Vec<_>>>().map_err(explain)?)?;
            count += 1;
        }
        Ok(Report { rows: count, ..Report::default() })
    }
}

impl fmt::Debug for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Statement").field("query", &self.session.query).finish_non_exhaustive()
    }
}
