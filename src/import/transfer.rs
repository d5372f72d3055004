//! Moves one table's rows: those that its log or its watermark column points at, or all of them.
//! The new watermark is always taken before a row is read.

use super::change_log::ChangeLog;
use super::job::{LogJob, TableJob};
use super::source::{Filter, PAGE, SourceTable};
use super::state::Watermark;
use super::table::Receiver;
use super::{FullReason, TableReport};
use crate::sync::remote::Connection;
use crate::{Result, Table};

/// The watermark to continue from, or why there is none.
pub(super) type Start = Result<Watermark, FullReason>;

pub(super) struct Transfer<'a> {
    database: &'a mut dyn Connection,
    job: &'a TableJob,
    source: &'a SourceTable,
    receiver: Receiver<'a>,
    /// The table as the import found it, if it existed.
    before: Option<Table<'a>>,
    report: TableReport,
}

impl<'a> Transfer<'a> {
    pub fn new(
        database: &'a mut dyn Connection,
        job: &'a TableJob,
        source: &'a SourceTable,
        receiver: Receiver<'a>,
        before: Option<Table<'a>>,
    ) -> Self {
        let report = TableReport { name: job.name.clone(), ..TableReport::default() };
        Self { database, job, source, receiver, before, report }
    }

    pub fn run(mut self, start: Start) -> Result<(TableReport, Watermark)> {
        let watermark = match &self.job.change_log {
            Some(log) => self.by_log(log, start)?,
            None => self.by_column(self.job.watermark_column.as_deref().unwrap_or(""), start)?,
        };
        self.report.counts = self.receiver.counts;
        self.report.watermark = watermark.value();
        Ok((self.report, watermark))
    }

    fn by_log(&mut self, job: &LogJob, start: Start) -> Result<Watermark> {
        let log = ChangeLog::open(self.database, self.job, job)?;
        let delta = match start {
            Ok(Watermark::Log(old)) => log.read(self.database, &old, &self.receiver.keys)?,
            Ok(_) => Err(FullReason::JobChanged),
            Err(reason) => Err(reason),
        };
        let mark = match delta {
            Ok(delta) => {
                delta.reread.chunks(PAGE).try_for_each(|keys| self.read(Filter::Keys(keys)))?;
                delta.delete.iter().try_for_each(|key| self.receiver.delete(key))?;
                self.report.unlisted = delta.unlisted;
                self.report.abandoned_gaps = delta.abandoned_gaps;
                delta.mark
            }
            Err(reason) => {
                let mark = log.skip_all(self.database)?;
                self.read_all(reason)?;
                mark
            }
        };
        Ok(Watermark::Log(mark))
    }

    fn by_column(&mut self, name: &str, start: Start) -> Result<Watermark> {
        self.report.misses_deletes = true;
        let (column, from) = (self.source.main.column(name)?, &self.source.main.quoted);
        let highest = self.database.rows(&format!("SELECT max({column}) FROM {from}"), &[])?;
        let watermark = highest.concat().first().map_or(Watermark::Unknown, Watermark::of_column);
        match start.and_then(|old| old.value().ok_or(FullReason::NoWatermark)) {
            Ok(old) => {
                // Rows at the watermark itself are read again: more may have joined them.
                self.read(Filter::AtLeast(&column, &old))?;
            }
            Err(reason) => self.read_all(reason)?,
        }
        Ok(watermark)
    }

    fn read_all(&mut self, reason: FullReason) -> Result<()> {
        self.report.full = Some(reason);
        self.read(Filter::All)?;
        self.before.map_or(Ok(()), |before| self.receiver.delete_rest(before))
    }

    fn read(&mut self, filter: Filter<'_>) -> Result<()> {
        self.receiver.begin_query();
        self.source.read(self.database, filter, &mut |row| self.receiver.put(row))
    }
}
