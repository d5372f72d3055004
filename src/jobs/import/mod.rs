//! Keeps tables equal to tables of SQLite or PostgreSQL, reading only the rows that a change-log
//! table or a watermark column points at.
//!
//! An import reads the source as of one moment, and commits the rows, the watermarks and a
//! snapshot in one transaction. Whenever a watermark cannot be trusted, or the table does not
//! agree with the source afterwards, it reads the table in full and says why.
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
mod dialect;
mod gaps;
mod job;
mod report;
mod rising;
mod source;
mod state;
mod table;
mod transfer;

pub use crate::jobs::remote::Comparison;
pub use job::Job;
pub use report::{FullReason, Report, TableReport, Unlisted};

use dialect::Source;
use job::TableJob;
use source::{SourceRelation, SourceTable};
use state::{State, Watermark};
use table::Receiver;
use transfer::{Recheck, Transfer};

use crate::jobs::guard::{Guard, force};
use crate::jobs::remote::postgres::Postgres;
use crate::jobs::remote::sqlite::{IfMissing, Sqlite};
use crate::jobs::remote::{Place, in_table};
use crate::remedy::Remedy;
use crate::{Counts, Database, Error, NewSnapshot, Point, Result, View, Wait, WriteTransaction};

/// How to import. The default reads only what has changed, where there is a watermark.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Reads every row, whatever the watermark.
    pub full: bool,
    /// Afterwards, compares every value with the source, and corrects what differs.
    pub verify: bool,
    /// Refuses to delete more than this percentage of a table, whatever the job says. If neither
    /// gives one it is 50, once the table has 10 rows.
    pub max_deleted: Option<f64>,
    /// Refuses to update more than this percentage of a table, whatever the job says.
    pub max_changed: Option<f64>,
    /// Lets any number of records be deleted, even all.
    pub allow_empty: bool,
    /// Lifts the limits on deletes and updates.
    pub force: bool,
    /// How long to wait while the source is locked.
    pub wait: Wait,
}

/// Runs the job. After an error, nothing has changed.
///
/// A key with an unlisted change type is no error: see [`Report::is_complete`].
///
/// Run under [`with_file`](crate::OpenOptions::with_file), a first import that fails leaves no file.
pub fn import(db: &Database, job: &Job, options: &Options) -> Result<Report> {
    job.tables.iter().try_for_each(|table| table.guard(options).validate())?;
    // Other writers of the file should not wait for a server that is slow to let us in.
    let mut database: Box<dyn Source> = match &job.source.0 {
        Place::Postgres(server) => Box::new(Postgres::connect(server, options.wait)?),
        Place::Sqlite(path) => Box::new(Sqlite::open(path, IfMissing::Fail, options.wait)?),
        _ => return Err(job::not_a_source()),
    };
    // Locking before reading keeps an import with an older view of the source from committing last.
    let mut tx = db.write()?;
    tx.defer_uniqueness();
    let relations =
        job.tables.iter().flat_map(TableJob::relations).flat_map(SourceRelation::spellings);
    database.begin(&relations.collect::<Vec<_>>())?;
    let source = job.source.canonical_name()?;
    let before = db.read()?;
    let mut run =
        ImportRun { database: database.as_mut(), source: &source, before: &before, options };
    let tables = job.tables.iter().map(|job| run.table(&mut tx, job).map_err(in_table(&job.name)));
    let outcomes = tables.collect::<Result<Vec<_>>>()?;
    database.end()?;
    drop((database, before));
    for (table, Imported { imported, stored, .. }) in job.tables.iter().zip(&outcomes) {
        check_guard(table.guard(options), imported.counts, *stored)
            .map_err(in_table(&table.name))?;
    }

    let changed = outcomes.iter().any(|outcome| outcome.changed);
    let snapshot = changed.then(|| tx.apply_snapshot(&NewSnapshot::new().source(&source)));
    let mut report = Report { snapshot: snapshot.transpose()?, tables: Vec::new() };
    let position = tx.view().position(Point::Now)?;
    for Imported { imported, recipe, definition, watermark, money_locale, .. } in outcomes {
        let state =
            State { position, recipe, definition: Some(definition), watermark, money_locale };
        state.save(&mut tx.table(&imported.name)?)?;
        report.tables.push(imported);
    }
    tx.commit()?;
    Ok(report)
}

struct ImportRun<'a> {
    database: &'a mut dyn Source,
    source: &'a str,
    /// The file as the import found it.
    before: &'a View,
    options: &'a Options,
}

struct Imported {
    imported: TableReport,
    recipe: serde_json::Value,
    definition: u32,
    watermark: Watermark,
    money_locale: Option<String>,
    /// The records that the table had.
    stored: u64,
    /// Whether the table differs from what it was at the last mark.
    changed: bool,
}

impl ImportRun<'_> {
    fn table(&mut self, tx: &mut WriteTransaction, job: &TableJob) -> Result<Imported> {
        self.database.allow_row_security(job.row_security)?;
        let source = SourceTable::describe(self.database, job)?;
        let recipe = self.recipe(job, &source);
        let before = self.before.table(&job.name).ok();
        let state = before.map(State::load).transpose()?.flatten();
        let same_job = state.as_ref().filter(|state| state.recipe == recipe);
        let money_locale = same_job.and_then(|state| state.money_locale.as_deref());
        let money_locale = self.database.choose_money_locale(money_locale)?;
        let reshaped = table::prepare(tx, job, &source, state.is_some())?;
        let definition = source.definition(self.database)?;
        let is_unchanged = !reshaped
            && same_job.is_some_and(|state| state.definition.is_none_or(|old| old == definition));
        let stale = match state.as_ref().zip(before) {
            Some((state, before)) => state.staleness(before)?,
            None => Some(FullReason::NoWatermark),
        };
        let start = match (state, stale) {
            _ if self.options.full => Err(FullReason::Requested),
            (_, Some(reason)) => Err(reason),
            (Some(state), None) if is_unchanged => Ok(state.watermark),
            _ => Err(FullReason::JobChanged),
        };
        let receiver = Receiver::new(tx.table(&job.name)?, &source, self.database.decode())?;
        let check = match job.check {
            _ if self.options.verify => Recheck::EveryValue,
            Some(false) => Recheck::Nothing,
            _ => Recheck::Quick,
        };
        let report = TableReport { name: job.name.clone(), ..TableReport::default() };
        let (database, source) = (&mut *self.database, &source);
        let transfer = Transfer { database, job, source, receiver, before, check, report };
        let (imported, watermark) = transfer.run(start)?;
        // Others' open changes need a mark too, or the next import would find them again.
        let open = self.before.open_counts()?;
        let open = open.iter().any(|(name, _)| name.eq_ignore_ascii_case(&job.name));
        let changed = reshaped || open || imported.counts.total() > 0;
        let stored = before.map_or(Ok(0), |before| before.count())?;
        Ok(Imported { imported, recipe, definition, watermark, money_locale, stored, changed })
    }

    fn recipe(&self, job: &TableJob, source: &SourceTable) -> serde_json::Value {
        let columns = source.columns.iter().map(|column| (&column.name, column.kind.to_string()));
        let mut recipe = serde_json::json!({
            "source": self.source,
            "from": job.source_name(),
            "columns": columns.collect::<Vec<_>>(),
            "related": job.related,
            "change_log": job.change_log.as_ref().map(|log| (&log.from, &log.sequence, &log.key)),
            "watermark_column": job.watermark_column,
        });
        if job.row_security {
            recipe["row_security"] = true.into();
        }
        recipe
    }
}

/// Judges the `counts` of a run on a table that had `stored` rows.
fn check_guard(guard: Guard, counts: Counts, stored: u64) -> Result<()> {
    let empties = stored > 0 && counts.deletes == stored && counts.inserts == 0;
    if empties && !guard.allow_empty && !guard.force {
        return Err(Error::invalid("it would leave the table with no rows")
            .with_remedy(Remedy::set("allow_empty"))
            .with_remedy(force()));
    }
    guard.check(counts, stored, "table")
}
