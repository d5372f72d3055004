//! Keeps SQLite, PostgreSQL or a folder of Parquet files equal to the file's tables.
//!
//! Each run sends the net change of every table up to one mark. The target stores its rows and
//! its position in one transaction, and the next run starts from the position that it finds
//! there. So no change is lost or repeated, wherever a run is killed. The consumer in the file
//! only keeps the history that the target still needs from being freed.
//!
//! ```
//! use ctisam::sync::{Options, sync};
//! # use ctisam::{Column, ColumnType, Database, KeyDef, TableDef};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//! # let db = Database::create("bank.ism")?;
//! # let branches = TableDef::columns([Column::new("city", ColumnType::Text)]).key(KeyDef::on(["city"]));
//! # let mut tx = db.write()?;
//! # tx.create_table("branches", &branches)?.store(&[ctisam::Value::from("Oslo")])?;
//! # tx.commit()?;
//! let target = "sqlite:reports.db".parse()?;
//! let mut options = Options::default();
//! options.verify = true;
//!
//! let report = sync(&db, &target, &options)?;
//! assert!(report.is_equal());
//! assert_eq!(report.total().inserts, 1);
//! assert_eq!(sync(&db, &target, &options)?.total().inserts, 0);
//! # Ok::<(), ctisam::Error>(())
//! ```

mod lag;
mod layout;
mod plan;
mod pull;
pub(crate) mod remote;
mod report;
mod target;
mod verify;

pub use lag::{Lag, Standing, lag};
pub use pull::write_batch;
pub use remote::{Comparison, Endpoint};
pub use report::{FullReason, Report, TableReport};

use layout::{Change, Replica};
use plan::{Plan, Step, Survey};
use remote::in_table;
use target::{Target, Wrote};

use crate::{Batch, ChangeKind, Database, Error, Position, Result, Table, View, Wait, Where};

/// What to sync, and how. The default is every tracked table, for a consumer named after the target.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The consumer that keeps history for the target.
    pub consumer: Option<String>,
    /// Only these tables, unless the list is empty.
    pub tables: Vec<String>,
    /// Copies the tables in full, whatever the target's position.
    pub resync: bool,
    /// Reads the target back afterwards and compares it with the file.
    pub verify: bool,
    /// How long to wait while another sync is writing to the target.
    pub wait: Wait,
}

/// Brings the target up to date.
///
/// Fails with [`Error::Diverged`] or [`Error::HistoryFreed`] if the target's position is not in
/// the file's history; [`Options::resync`] is the way out.
pub fn sync(db: &Database, to: &Endpoint, options: &Options) -> Result<Report> {
    // A mistyped table should not leave an empty target behind.
    chosen_tables(&*db.read()?, &options.tables)?;
    let mut target = target::open(to, options.wait)?;
    let target = target.as_mut();
    let consumer = options.consumer.clone().map_or_else(|| default_name(to), Ok)?;
    let view = db.read()?;
    let mut survey = Survey::take(&view, target)?;
    let start = survey.start(&chosen_tables(&view, &options.tables)?, options.resync)?;
    let is_new = view.consumers()?.iter().all(|known| known.name != consumer);
    drop(view);

    // This also forgets a batch that a killed run was offered, so the next reaches the present.
    db.set_consumer(&consumer, start)?;
    let batch = db.next_batch(&consumer)?;
    let (plan, report) = apply(&consumer, &batch, survey, options, target).inspect_err(|_| {
        // A batch that never arrived must not stand in the way of a free or a rollback.
        _ = if is_new { db.drop_consumer(&consumer) } else { db.set_consumer(&consumer, start) };
    })?;
    target.commit(&plan)?;
    acknowledge(db, &consumer, batch.to())?;
    Ok(report)
}

/// Does everything to the target but commit.
fn apply(
    consumer: &str,
    batch: &Batch,
    survey: Survey,
    options: &Options,
    target: &mut dyn Target,
) -> Result<(Plan, Report)> {
    let tables = chosen_tables(batch.view(), &options.tables)?;
    let wanted = tables.iter().map(|&table| Replica::of(table, batch.to()));
    let plan = survey.plan(batch.view(), wanted.collect::<Result<_>>()?, options, target)?;
    target.restructure(&plan)?;
    let mut report = Report::new(consumer.into(), batch, &plan, options)?;
    for (&table, step) in tables.iter().zip(&plan.steps) {
        let synced = bring_up_to_date(table, step, options.verify, target);
        report.tables.push(synced.map_err(in_table(table.name()))?);
    }
    Ok((plan, report))
}

/// The tables of these names, each once, or every tracked table if no name is given.
fn chosen_tables<'a>(view: &'a View, names: &[String]) -> Result<Vec<Table<'a>>> {
    let mut tables: Vec<Table<'a>> = Vec::new();
    for name in names {
        let table = view.table(name)?;
        if !table.is_tracked() {
            return Err(Error::NotTracked { table: table.name().into() });
        }
        if tables.iter().all(|chosen| chosen.id() != table.id()) {
            tables.push(table);
        }
    }
    if names.is_empty() {
        tables = all_tables(view)?;
        match tables.first() {
            Some(first) if !tables.iter().any(Table::is_tracked) => {
                return Err(Error::NotTracked { table: first.name().into() });
            }
            _ => tables.retain(Table::is_tracked),
        }
    }
    Ok(tables)
}

fn all_tables(view: &View) -> Result<Vec<Table<'_>>> {
    view.table_names().into_iter().map(|name| view.table(name)).collect()
}

fn default_name(to: &Endpoint) -> Result<String> {
    let name = to.canonical_name()?;
    if name.len() > crate::limits::NAME_BYTES {
        return Err(Error::invalid(format!(
            "{name:?} is too long to serve as a consumer's name; give one with --name"
        )));
    }
    Ok(name)
}

fn bring_up_to_date(
    table: Table<'_>,
    Step { old, new, copy }: &Step,
    verify: bool,
    target: &mut dyn Target,
) -> Result<TableReport> {
    let since = old.as_ref().filter(|_| copy.is_none()).map(|old| old.position);
    let mut synced = TableReport::new(&new.name, *copy);
    if send(table, since, new, target, &mut synced)? == Wrote::NeedsFullCopy {
        synced = TableReport::new(&new.name, Some(FullReason::Restructured));
        send(table, None, new, target, &mut synced)?;
    }
    synced.comparison = verify.then(|| verify::compare(table, new, target)).transpose()?;
    Ok(synced)
}

/// Streams the net change `since` a position, or else every row.
fn send(
    table: Table<'_>,
    since: Option<Position>,
    replica: &Replica,
    target: &mut dyn Target,
    synced: &mut TableReport,
) -> Result<Wrote> {
    let (full, layout) = (since.is_none(), &replica.layout);
    let rows = table.select(match since {
        Some(since) => Where::net_change(since, replica.position),
        None => Where::snapshot(replica.position),
    })?;
    let changes = rows.map(|row| {
        let row = row?;
        let kind = row.kind().filter(|_| !full).unwrap_or(ChangeKind::Insert);
        let values = layout.values(row)?;
        synced.counts.count(kind, 1);
        synced.irregular += u64::from(kind != ChangeKind::Delete && layout.is_irregular(&values));
        Ok(Change { kind, values })
    });
    let mut changes = changes.peekable();
    if !full && changes.peek().is_none() {
        return Ok(Wrote::Everything);
    }
    target.write(replica, full, &mut changes)
}

fn acknowledge(db: &Database, consumer: &str, position: Position) -> Result<()> {
    let Err(error) = db.acknowledge(consumer, position) else { return Ok(()) };
    // The target's lock ended with its commit, so the next sync may have moved the consumer on.
    let consumers = db.read()?.consumers()?;
    let reached = consumers.iter().find(|known| known.name == consumer).and_then(|it| it.position);
    if reached.is_some_and(|at| at.sequence() >= position.sequence()) { Ok(()) } else { Err(error) }
}
