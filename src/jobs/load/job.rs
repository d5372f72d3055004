//! A load's transaction, and the steps that the loads of all kinds of table share.

use super::memory::Memory;
use super::merge::Merge;
use super::resaved::Resaved;
use super::sort::Sorted;
use super::target::FittedTable;
use super::wording::{Unit, quoted, refusal, within};
use super::{Extract, Mode, Options, Part, Report, guard, names};
use crate::jobs::guard::Guard;
use crate::remedy::Remedy;
use crate::{Database, Error, Result, Shape, Table, View, Where, WriteTransaction};

/// The most rows that a footer may have, since they are held in memory.
const FOOTER_ROWS: usize = 1_000;

pub(super) fn run(db: &Database, parts: Vec<Part>) -> Result<Vec<Report>> {
    let Some(first) = parts.first() else { return Ok(Vec::new()) };
    let mut snapshot = first.options.snapshot.clone();
    let is_dry = parts.iter().any(|part| part.options.dry_run);
    let stays_open = parts.iter().any(|part| part.options.no_snapshot);
    let sources: Vec<&str> = parts.iter().map(|part| part.extract.name()).collect();
    snapshot = snapshot.source(sources.join(", "));
    let mut tables = std::collections::HashSet::new();
    if let Some(part) = parts.iter().find(|part| !tables.insert(part.table.to_ascii_lowercase())) {
        return Err(Error::invalid(format!(
            "table {} is to be loaded twice; load it once",
            quoted(&part.table)
        )));
    }

    let mut transaction = db.write()?;
    transaction.defer_uniqueness();
    transaction.keep_filled_keys();
    // Begun second, this shows what the transaction starts from, and stays so while it writes.
    let view = db.read()?;
    if let Some(zone) = first.options.zone.as_ref().filter(|zone| zone.name().is_some())
        && view.table_names().is_empty()
        && view.zone()?.is_none()
    {
        transaction.set_zone(Some(zone))?;
    }
    let (has_several, mut is_tracked, mut reports) = (parts.len() > 1, false, Vec::new());
    for Part { table, mut extract, options } in parts {
        let into = if has_several { format!(" into {table:?}") } else { String::new() };
        let what = format!("cannot load {:?}{into}", extract.name());
        let report = TableLoad::run(&mut transaction, &view, &table, &mut extract, &options);
        reports.push(report.map_err(|error| within(&what, error))?);
        snapshot = extract.record_in(snapshot).map_err(|error| within(&what, error))?;
        let table = transaction.view().table(&table)?;
        snapshot = snapshot.loaded_into(&table);
        is_tracked |= table.is_tracked();
    }
    let number =
        (is_tracked && !stays_open).then(|| transaction.apply_snapshot(&snapshot)).transpose()?;
    if !is_dry {
        transaction.commit()?;
        reports.iter_mut().for_each(|report| report.snapshot = number);
    }
    Ok(reports)
}

/// The load of one table.
pub(super) struct TableLoad<'a> {
    pub transaction: &'a mut WriteTransaction,
    pub table: &'a str,
    /// The table as the transaction found it, unless the load starts a new one.
    pub stored: Option<Table<'a>>,
    pub memory: Memory,
    pub options: &'a Options,
    pub report: Report,
}

impl<'a> TableLoad<'a> {
    fn run(
        transaction: &'a mut WriteTransaction,
        view: &'a View,
        table: &'a str,
        extract: &mut Extract,
        options: &'a Options,
    ) -> Result<Report> {
        check(options)?;
        let stored = match view.table(table) {
            Err(Error::NoSuchTable { .. }) => None,
            other => Some(other?),
        };
        let memory = Memory::amended(stored, options)?;
        let report = Report { mode: memory.mode(options)?, ..Report::default() };
        let mut job = Self { transaction, table, stored, memory, options, report };
        match stored.filter(|table| table.shape() != Shape::Columns) {
            Some(stored) => job.load_records(stored, extract)?,
            None => job.load_columns(extract)?,
        }
        job.finish()
    }

    pub fn target(&self, unit: Unit) -> Result<FittedTable> {
        let table = self.transaction.view().table(self.table)?;
        let ignored = &self.memory.settings.ignore;
        if self.options.ignore.is_some() {
            ignored
                .iter()
                .try_for_each(|name| names::place(table.columns(), name, "ignore").map(drop))?;
        }
        FittedTable::new(table, &ignored.iter().collect(), unit)
    }

    /// The scope, with its times read as the table's values are.
    pub fn scope(&self) -> Result<Option<Where>> {
        let (scope, table) =
            (self.options.scope.clone(), self.transaction.view().table(self.table)?);
        match self.memory.settings.zone()? {
            Some(zone) => scope.map(|scope| scope.in_zone(&zone, table.columns())).transpose(),
            None => Ok(scope),
        }
    }

    pub fn merge(
        &mut self,
        rows: Sorted,
        target: &FittedTable,
        resaved: Option<Resaved>,
        extract: &Extract,
    ) -> Result<()> {
        let (scope, table) = (self.scope()?, self.transaction.table(self.table)?);
        let merge = Merge::new(self.stored, table, target, scope, resaved, &mut self.report)?;
        merge.run(rows, self.options.on_duplicate, |progress| extract.report(progress))
    }

    fn finish(self) -> Result<Report> {
        let Self { transaction, table, stored, memory, options, report } = self;
        let counts = report.counts;
        let stored_rows = match options.scope {
            Some(_) if report.mode == Mode::Full => {
                report.unchanged + counts.updates + counts.deletes
            }
            _ => stored.map_or(Ok(0), |table| table.count())?,
        };
        guard::check_shares(&memory.settings, counts, stored_rows, options)?;
        if options.strict && !report.warnings.is_empty() {
            let problem = format!("`strict` allows no warning: {}", report.warnings.join("; "));
            return Err(refusal(
                problem,
                report.remedies.into_iter().chain([Remedy::leave_out("strict")]),
            ));
        }
        memory.store(&mut transaction.table(table)?).map(|()| report)
    }
}

/// Refuses options that make no sense for any extract.
fn check(options: &Options) -> Result<()> {
    let &Options { max_deleted, max_changed, .. } = options;
    Guard { max_deleted, max_changed, ..Guard::default() }.validate()?;
    let is_no_mark =
        |byte: Option<u8>| byte.is_some_and(|it| !it.is_ascii() || b"\r\n".contains(&it));
    let problem = if is_no_mark(options.delimiter) || is_no_mark(options.escape) {
        "`delimiter` and `escape` take an ASCII character that is no line end".into()
    } else if options.skip_footer.is_some_and(|rows| rows > FOOTER_ROWS) {
        format!("`skip_footer` takes at most {FOOTER_ROWS} rows")
    } else {
        return Ok(());
    };
    Err(Error::invalid(problem))
}
