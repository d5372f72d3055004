//! SQL over the tables: SQLite's dialect, on virtual tables that stream from the file.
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

mod comparisons;
mod connection;
mod cursor;
mod decimals;
mod lookup;
mod plan;
mod relation;
mod session;
mod sum;
mod values;

use std::fmt;
use std::sync::Arc;

use session::Session;
use values::Declared;

use crate::export::Heading;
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
        Self { text: text.into(), as_of: Point::Now, zone: None, parameters: Vec::new() }
    }

    /// Reads every table as it stood at `point`. Changes and history then end there.
    pub fn as_of(self, point: impl Into<Point>) -> Self {
        Self { as_of: point.into(), ..self }
    }

    /// Sets the zone of times without an offset. Without one, a value is in UTC, and a point such
    /// as `t('friday 17:00')` is in the file's zone, or else the local one.
    pub fn zone(self, zone: Zone) -> Self {
        Self { zone: Some(zone), ..self }
    }

    /// Gives the next `?` its value.
    pub fn bind<'v>(mut self, value: impl Into<Value<'v>>) -> Self {
        self.parameters.push(value.into().into_owned());
        self
    }

    /// Checks the query against the tables of a read transaction, which it keeps.
    pub fn prepare(self, transaction: ReadTransaction) -> Result<Statement> {
        let session = Arc::new(Session::new(transaction, self)?);
        let connection = connection::open(&session)?;
        let statement = connection::prepare(&connection, &session)?;
        let headings =
            statement.columns().map(|column| match column.decl_type().and_then(Declared::parse) {
                Some(declared) => Heading::new(column.name(), declared.column_type()),
                None => Heading::untyped(column.name()),
            });
        let headings = headings.collect();
        let warnings = comparisons::warnings(&connection, &session.query);
        Ok(Statement { headings, warnings, session: Arc::clone(&session) })
    }
}

/// A query that is ready to run.
pub struct Statement {
    session: Arc<Session>,
    headings: Vec<Heading>,
    warnings: Vec<String>,
}

/// What a finished query has to report.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The number of rows.
    pub rows: u64,
    /// Where the answer may be other than expected: decimals of more than 15 digits, or a number
    /// that is compared as text.
    pub warnings: Vec<String>,
}

impl Statement {
    /// The columns of each row, as a [`RowWriter`](crate::export::RowWriter) takes them. One that
    /// shows a table's column has its type; an expression has none.
    pub fn headings(&self) -> &[Heading] {
        &self.headings
    }

    /// Runs the query, handing over each row as it is found. An error from `each` ends it.
    pub fn for_each(self, mut each: impl FnMut(&[Value<'_>]) -> Result<()>) -> Result<Report> {
        let decimals = &self.session.decimals;
        let mut rows = 0;
        // A column can turn to text only once, so this ends.
        loop {
            let long_before = decimals.long_count();
            let outcome = self.run(&mut rows, &mut each);
            if decimals.long_count() == long_before {
                let warnings = [self.warnings, decimals.warnings()].concat();
                return outcome.map(|()| Report { rows, warnings });
            }
        }
    }

    /// One attempt, which passes over the rows that earlier ones delivered.
    fn run(&self, delivered: &mut u64, each: &mut dyn FnMut(&[Value]) -> Result<()>) -> Result<()> {
        let session = &self.session;
        let connection = connection::open(session)?;
        let mut statement = connection::prepare(&connection, session)?;
        let declared = statement.columns().map(|column| Declared::parse(column.decl_type()?));
        let declared: Vec<_> = declared.collect();
        let mut rows = statement.raw_query();
        let mut found = 0;
        while let Some(row) = rows.next().map_err(|error| session.explain(error))? {
            found += 1;
            if found > *delivered {
                let values = declared.iter().enumerate().map(|(index, &declared)| {
                    Ok(values::restore(row.get_ref(index)?, declared, &session.decimals))
                });
                let values = values.collect::<rusqlite::Result<Vec<_>>>();
                each(&values.map_err(|error| session.explain(error))?)?;
                *delivered = found;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Statement").field("query", &self.session.query).finish_non_exhaustive()
    }
}
