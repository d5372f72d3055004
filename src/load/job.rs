//! The steps of a load, in order: fit the table, stage the extract, merge, check, commit.

use super::columns::{self, LoadKey};
use super::extract::Metered;
use super::input::{Delimited, Jsonl, Rows, Unloaded, Window};
use super::policy::{self, Policy};
use super::report::quoted;
use super::sort::Sorted;
use super::target::Target;
use super::{Extract, Format, Options, Report, merge, stage};
use crate::{Database, Error, Result, Shape, Table, WriteTransaction};

struct Job<'a> {
    transaction: WriteTransaction,
    table: &'a str,
    /// The table as the transaction found it, unless the load starts a new one.
    stored: Option<Table<'a>>,
    policy: Policy,
    options: &'a Options,
    report: Report,
}

pub(super) fn run(
    db: &Database,
    table: &str,
    extract: Extract,
    options: &Options,
) -> Result<Report> {
    let mut transaction = db.write()?;
    transaction.defer_uniqueness();
    transaction.keep_filled_keys();
    // Begun second, this shows what the transaction starts from, and stays so while it writes.
    let view = db.read()?;
    let stored = match view.table(table) {
        Err(Error::NoSuchTable { .. }) => None,
        other => Some(other?),
    };
    if let Some(zone) = options.zone.as_ref().filter(|zone| zone.name().is_some())
        && view.table_names().is_empty()
        && view.zone()?.is_none()
    {
        transaction.set_zone(Some(zone))?;
    }
    let policy = Policy::new(stored, options)?;
    let options = &policy.complete(options)?;
    let mut job = Job { transaction, table, stored, policy, options, report: Report::default() };

    let format = options.format.or(extract.format_by_name());
    let is_named_gzip = extract.is_named_gzip();
    let Extract { name, reader, size_bytes, progress } = extract;
    let window = Window::new(&name, Metered::new(reader, size_bytes, &*progress));
    let (target, rows) = match stored.filter(|table| table.shape() != Shape::Columns) {
        // A record may begin with any bytes, gzip's own among them.
        Some(table) if is_named_gzip => job.stage_records(table, window.unzipped()?, format)?,
        Some(table) => job.stage_records(table, window, format)?,
        None => job.stage_rows(window.unzipped()?, format)?,
    };
    if job.report.rows == 0 {
        policy::guard_empty(options)?;
    }
    let table = job.transaction.table(table)?;
    merge::run(rows, job.stored, table, &target, options, &mut job.report, &*progress)?;
    job.finish(&name)
}

impl Job<'_> {
    fn stage_rows(&mut self, window: Window, format: Option<Format>) -> Result<(Target, Sorted)> {
        let options = self.options;
        if matches!(format, Some(Format::Fixed | Format::Binary)) {
            let problem = "byte records need a table made for them, as `ctisam create --xdl` makes";
            return Err(Error::invalid(problem));
        }
        let key = LoadKey::new(self.stored, options)?;
        let window = window.decoded(options.encoding.as_deref())?;
        let mut rows: Box<dyn Rows> = match format {
            Some(Format::Jsonl) => Box::new(Jsonl::open(window, &key.columns, options)?),
            _ => Box::new(Delimited::open(window, &key.columns, options)?),
        };
        if rows.columns().list().is_empty() {
            policy::guard_empty(options)?;
        }
        let (transaction, header) = (&mut self.transaction, rows.columns());
        if let Some(stored) = self.stored.filter(|_| !key.replaces) {
            let mut table = transaction.table(self.table)?;
            columns::evolve(&mut table, stored, header, options, &mut self.report)?;
        } else {
            let archived = self.stored.take();
            if archived.is_some() {
                self.report.archived_as = Some(columns::archive(transaction, self.table)?);
            }
            columns::create(transaction, self.table, header, &key, archived, options)?;
            self.report.created = true;
        }
        let target = self.target()?;
        let sorted = stage::rows(&mut *rows, &target, options, &mut self.report)?;
        Ok((target, sorted))
    }

    fn stage_records(
        &mut self,
        table: Table,
        window: Window,
        format: Option<Format>,
    ) -> Result<(Target, Sorted)> {
        let Options { key, types, indexes, renames, .. } = self.options;
        let format = format.unwrap_or(Format::Fixed);
        let refuse = |problem: &str| {
            Err(Error::invalid(format!(
                "table {} holds byte records, {problem}",
                quoted(self.table)
            )))
        };
        if !matches!(format, Format::Fixed | Format::Binary) {
            return refuse("so give it unloaded records, with --input-format fixed or binary");
        }
        if key.len() + types.len() + indexes.len() + renames.len() > 0 {
            return refuse(
                "whose definition sets their keys; leave out --key, --type, --index and --rename",
            );
        }
        if self.options.encoding.is_some() {
            return refuse("which are stored as they are; leave out --encoding");
        }
        let records = Unloaded::open(window, format, &table.definition())?;
        let target = self.target()?;
        let sorted = stage::records(records, &target, &mut self.report)?;
        Ok((target, sorted))
    }

    fn target(&self) -> Result<Target> {
        let table = self.transaction.view().table(self.table)?;
        Ok(Target::new(table, self.policy.ignored(table, self.options)?))
    }

    fn finish(self, source: &str) -> Result<Report> {
        let Self { mut transaction, table, stored, policy, options, mut report } = self;
        policy.guard(report.counts, stored.map_or(Ok(0), |table| table.count())?, options)?;
        if let Some(stored) = stored.filter(|_| report.counts.updates + report.counts.deletes > 0) {
            report.warn(policy.new_zone(stored)?);
        }
        let mut table = transaction.table(table)?;
        policy.remember(&mut table)?;
        if table.as_table().is_tracked() && !options.no_snapshot {
            let snapshot = options.snapshot.clone().source(source);
            report.snapshot = Some(transaction.apply_snapshot(&snapshot)?);
        }
        if options.dry_run {
            return Ok(Report { snapshot: None, ..report });
        }
        transaction.commit().map(|()| report)
    }
}
