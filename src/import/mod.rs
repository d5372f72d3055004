//! Keeps tables equal to tables of SQLite or PostgreSQL, reading only the rows that a change-log
//! table or a watermark column points at.
//!
//! An import reads the source as of one moment, and commits the rows, the watermarks and a
//! snapshot in one transaction. Whenever a watermark cannot be trusted, it reads the table in full
//! and says why.
//!
//! ```
//! use ctisam::Database;
//! use ctisam::import::{Job, Options, import};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//! # rusqlite::Connection::open("hr.db").unwrap().execute_batch(
//! #     "CREATE TABLE people (id INTEGER PRIMARY KEY, updated_at INTEGER);
//! #      INSERT INTO people VALUES (1, 100), (2, 101)",
//! # ).unwrap();
//! let job: Job = r#"
//!     source = "sqlite:hr.db"
//!
//!     [[table]]
//!     name = "people"
//!     key = ["id"]
//!     watermark_column = "updated_at"
//! "#
//! .parse()?;
//!
//! let db = Database::create("hr.ism")?;
//! assert_eq!(import(&db, &job, &Options::default())?.total().inserts, 2);
//! assert_eq!(import(&db, &job, &Options::default())?.snapshot, None);
//! # Ok::<(), ctisam::Error>(())
//! ```

mod change_log;
mod gaps;
mod job;
mod report;
mod source;
mod state;
mod table;
mod transfer;

pub use job::Job;
pub use report::{FullReason, Report, TableReport, Unlisted};

use job::TableJob;
use source::SourceTable;
use state::{State, Watermark};
use table::Receiver;
use transfer::Transfer;

use crate::sync::remote::postgres::Postgres;
use crate::sync::remote::sqlite::Sqlite;
use crate::sync::remote::{Connection, Place, in_table};
use crate::{Database, NewSnapshot, Point, Result, View, Wait, WriteTransaction};

/// How to import. The default reads only what has changed, where there is a watermark.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Reads every row, whatever the watermark.
    pub full: bool,
    /// How long to wait while the source is locked.
    pub wait: Wait,
}

/// Runs the job. After an error, nothing has changed.
///
/// A key with an unlisted change type is no error: see [`Report::is_complete`].
///
/// Run under [`with_file`](crate::OpenOptions::with_file), a first import that fails leaves no file.
pub fn import(db: &Database, job: &Job, options: &Options) -> Result<Report> {
    // Locking first keeps an import with an older view of the source from committing last.
    let mut tx = db.write()?;
    tx.defer_uniqueness();
    let mut database: Box<dyn Connection> = match &job.source.0 {
        Place::Postgres(server) => Box::new(Postgres::reading(server, options.wait)?),
        Place::Sqlite(path) => Box::new(Sqlite::reading(path, options.wait)?),
        Place::Parquet(_) => return Err(job::not_a_source()),
    };
    let source = job.source.canonical_name()?;
    let before = db.read()?;
    let mut run = Run { database: database.as_mut(), source: &source, before: &before, options };
    let tables = job.tables.iter().map(|job| run.table(&mut tx, job).map_err(in_table(&job.name)));
    let outcomes = tables.collect::<Result<Vec<_>>>()?;
    drop((database, before));

    let changed = outcomes.iter().any(|outcome| outcome.changed);
    let snapshot = changed.then(|| tx.apply_snapshot(&NewSnapshot::new().source(&source)));
    let mut report = Report { snapshot: snapshot.transpose()?, tables: Vec::new() };
    let position = tx.view().position(Point::Now)?;
    for Outcome { imported, recipe, watermark, .. } in outcomes {
        State { position, recipe, watermark }.save(&mut tx.table(&imported.name)?)?;
        report.tables.push(imported);
    }
    tx.commit()?;
    Ok(report)
}

struct Run<'a> {
    database: &'a mut dyn Connection,
    source: &'a str,
    /// The file as the import found it.
    before: &'a View,
    options: &'a Options,
}

struct Outcome {
    imported: TableReport,
    recipe: serde_json::Value,
    watermark: Watermark,
    /// Whether the table differs from what it was at the last mark.
    changed: bool,
}

impl Run<'_> {
    fn table(&mut self, tx: &mut WriteTransaction, job: &TableJob) -> Result<Outcome> {
        let source = SourceTable::describe(self.database, job)?;
        let recipe = self.recipe(job, &source);
        let before = self.before.table(&job.name).ok();
        let state = before.map(State::load).transpose()?.flatten();
        let reshaped = table::prepare(tx, &job.name, &source, state.is_some())?;
        let stale = match state.as_ref().zip(before) {
            Some((state, before)) => state.staleness(before)?,
            None => Some(FullReason::NoWatermark),
        };
        let start = match (state, stale) {
            _ if self.options.full => Err(FullReason::Requested),
            (_, Some(reason)) => Err(reason),
            (Some(state), None) if state.recipe == recipe && !reshaped => Ok(state.watermark),
            _ => Err(FullReason::JobChanged),
        };
        let receiver = Receiver::new(tx.table(&job.name)?, &source, self.database.decode())?;
        let transfer = Transfer::new(self.database, job, &source, receiver, before);
        let (imported, watermark) = transfer.run(start)?;
        // Others' open changes need a mark too, or the next import would find them again.
        let open = self.before.open_counts()?;
        let open = open.iter().any(|(name, _)| name.eq_ignore_ascii_case(&job.name));
        let changed = reshaped || open || imported.counts.total() > 0;
        Ok(Outcome { imported, recipe, watermark, changed })
    }

    fn recipe(&self, job: &TableJob, source: &SourceTable) -> serde_json::Value {
        let columns = source.columns.iter().map(|column| (&column.name, column.kind.to_string()));
        serde_json::json!({
            "source": self.source,
            "from": job.source_name(),
            "columns": columns.collect::<Vec<_>>(),
            "related": job.related,
            "change_log": job.change_log.as_ref().map(|log| (&log.from, &log.sequence, &log.key)),
            "watermark_column": job.watermark_column,
        })
    }
}
