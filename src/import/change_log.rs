//! Reads a change-log table: which keys have changed since the watermark, and how.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::gaps::{Gap, Sieve};
use super::job::{LogJob, TableJob, normal};
use super::source::{PAGE, Relation};
use super::table::KeyReader;
use super::{FullReason, Unlisted};
use crate::sync::remote::{Connection, Raw, join, show};
use crate::{ChangeKind, ColumnType, Error, Result, Timestamp, Value};

/// How far a log has been imported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LogMark {
    /// The watermark. `None` while the log has always been empty.
    pub highest: Option<i64>,
    /// The key of that entry, by which a log that has started over is recognized.
    highest_key: Option<String>,
    gaps: Vec<Gap>,
    /// Entries with an unlisted change type, to be read again.
    retries: BTreeSet<i64>,
}

/// What the log asks for.
#[derive(Default)]
pub(super) struct Delta {
    pub mark: LogMark,
    /// Keys to read again, as the log spells them.
    pub reread: Vec<Vec<Raw>>,
    /// Keys to delete, unless reading them again finds a row.
    pub delete: Vec<Vec<Value<'static>>>,
    pub unlisted: Vec<Unlisted>,
    pub abandoned_gaps: u64,
}

struct Entry {
    sequence: i64,
    code: Raw,
    key: Vec<Raw>,
}

pub(super) struct ChangeLog<'a> {
    job: &'a LogJob,
    /// Quoted names.
    from: String,
    sequence: String,
    kind: String,
    key: String,
    /// The lowest and highest sequence numbers, as noted before anything else was read.
    span: Option<(i64, i64)>,
}

impl<'a> ChangeLog<'a> {
    pub fn open(database: &mut dyn Connection, table: &TableJob, job: &'a LogJob) -> Result<Self> {
        let log = Relation::find(database, &job.from)?;
        let (sequence, kind) = (log.column(&job.sequence)?, log.column(&job.kind)?);
        let key = log.all(job.key.as_ref().unwrap_or(&table.key))?.join(", ");
        let declared = log.columns[log.index(&job.sequence)?].kind;
        let mut log = Self { job, from: log.quoted, sequence, kind, key, span: None };
        let end = |which| format!("(SELECT {which}({}) FROM {})", log.sequence, log.from);
        let ends = database.rows(&format!("SELECT {}, {}", end("min"), end("max")), &[])?.concat();
        if let [lowest, highest] = ends.as_slice()
            && !highest.is_null()
        {
            // Digits kept as text would sort 10 before 9.
            if declared == ColumnType::Text && highest.as_str().is_some() {
                return Err(log.not_a_number(highest));
            }
            log.span = Some((log.number(lowest)?, log.number(highest)?));
        }
        Ok(log)
    }

    /// The mark for a full import, which covers every entry that has committed.
    pub fn skip_all(&self, database: &mut dyn Connection) -> Result<LogMark> {
        let start = LogMark::default();
        let mut sieve = self.sieve(&start);
        let sql = format!(
            "SELECT {0} FROM {1} WHERE {0} IS NOT NULL ORDER BY 1",
            self.sequence, self.from
        );
        database.query(&sql, &[], &mut |row| self.number(&row[0]).map(|it| sieve.fill(it)))?;
        self.advance(database, &start, sieve.finish().0)
    }

    /// The last change of each key since `old`, or why the log cannot tell.
    pub fn read(
        &self,
        database: &mut dyn Connection,
        old: &LogMark,
        keys: &KeyReader,
    ) -> Result<Result<Delta, FullReason>> {
        if let Some(reason) = self.discontinuity(database, old)? {
            return Ok(Err(reason));
        }
        let gaps = old.gaps.iter().copied().chain(self.fresh(old)).map(|gap| (gap.first, gap.last));
        let mut ranges: Vec<_> = gaps.chain(old.retries.iter().map(|&it| (it, it))).collect();
        ranges.sort_unstable();
        let (mut sieve, mut retries) = (self.sieve(old), old.retries.clone());
        let mut last = BTreeMap::new();
        for page in ranges.chunks(PAGE) {
            self.entries(database, page, &mut |entry| {
                sieve.fill(entry.sequence);
                retries.remove(&entry.sequence);
                let place = || format!("entry {} of {:?}", entry.sequence, self.job.from);
                last.insert(keys.read(&entry.key, place)?, entry);
                Ok(())
            })?;
        }
        if !retries.is_empty() {
            return Ok(Err(FullReason::LogPruned));
        }
        let (gaps, abandoned_gaps) = sieve.finish();
        let mark = self.advance(database, old, gaps)?;
        let mut delta = Delta { mark, abandoned_gaps, ..Delta::default() };
        let codes: HashMap<String, ChangeKind> = self.job.codes().collect();
        for (key, entry) in last {
            let kind = codes.get(&normal(&entry.code.to_string())).copied();
            delta.add(key, kind, Some(entry.sequence) <= old.highest, entry);
        }
        Ok(Ok(delta))
    }

    fn discontinuity(
        &self,
        database: &mut dyn Connection,
        old: &LogMark,
    ) -> Result<Option<FullReason>> {
        let (Some(watermark), Some((lowest, highest))) = (old.highest, self.span) else {
            return Ok(None);
        };
        if lowest > watermark.saturating_add(1) {
            return Ok(Some(FullReason::LogPruned));
        }
        let key = self.key_at(database, watermark)?;
        let restarted = highest < watermark || (key.is_some() && key != old.highest_key);
        Ok(restarted.then_some(FullReason::LogRestarted))
    }

    /// The numbers above the watermark.
    fn fresh(&self, old: &LogMark) -> Option<Gap> {
        let first = old.highest.map_or(Some(i64::MIN), |watermark| watermark.checked_add(1))?;
        let last = self.span?.1;
        (first <= last).then(|| Gap { first, last, since: Timestamp::now().micros() })
    }

    fn sieve(&self, old: &LogMark) -> Sieve {
        let expiry = Timestamp::now().micros().saturating_sub(self.job.gap_micros());
        Sieve::new(old.gaps.iter().copied().chain(self.fresh(old)), expiry)
    }

    fn advance(
        &self,
        database: &mut dyn Connection,
        old: &LogMark,
        gaps: Vec<Gap>,
    ) -> Result<LogMark> {
        let (highest, highest_key) = match self.span {
            Some((_, highest)) => (Some(highest), self.key_at(database, highest)?),
            None => (old.highest, old.highest_key.clone()),
        };
        Ok(LogMark { highest, highest_key, gaps, retries: BTreeSet::new() })
    }

    fn key_at(&self, database: &mut dyn Connection, sequence: i64) -> Result<Option<String>> {
        let mut keys = BTreeSet::new();
        self.entries(database, &[(sequence, sequence)], &mut |entry| {
            keys.insert(show(&entry.key));
            Ok(())
        })?;
        Ok(keys.pop_first())
    }

    /// Visits the entries within these ranges of sequence numbers, in order.
    fn entries(
        &self,
        database: &mut dyn Connection,
        ranges: &[(i64, i64)],
        visit: &mut dyn FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let Self { from, sequence, kind, key, .. } = self;
        // Given the ranges as one condition, SQLite would scan the whole log.
        let select = |(first, last): &(i64, i64)| {
            let within = format!("{sequence} BETWEEN {first} AND {last}");
            format!("SELECT {sequence}, {kind}, {key} FROM {from} WHERE {within}")
        };
        let sql = join(ranges.iter().map(select), " UNION ALL ") + " ORDER BY 1";
        database.query(&sql, &[], &mut |mut row| {
            let key = row.split_off(2);
            visit(Entry { sequence: self.number(&row[0])?, code: row.swap_remove(1), key })
        })
    }

    fn number(&self, raw: &Raw) -> Result<i64> {
        let number = raw.convert(ColumnType::Integer).and_then(|value| value.as_integer());
        number.ok_or_else(|| self.not_a_number(raw))
    }

    fn not_a_number(&self, raw: &Raw) -> Error {
        Error::invalid(format!(
            "the sequence column {} of {} holds {}; it must be a column of whole numbers",
            self.sequence,
            self.from,
            show([raw])
        ))
    }
}

impl Delta {
    fn add(
        &mut self,
        key: Vec<Value<'static>>,
        kind: Option<ChangeKind>,
        late: bool,
        entry: Entry,
    ) {
        match kind {
            None => {
                self.mark.retries.insert(entry.sequence);
                let change_type = (!entry.code.is_null()).then(|| entry.code.to_string());
                self.unlisted.push(Unlisted { key, change_type, sequence: entry.sequence });
            }
            Some(ChangeKind::Delete) => {
                self.delete.push(key);
                // A later entry for this key may have been imported already.
                self.reread.extend(late.then_some(entry.key));
            }
            Some(_) => self.reread.push(entry.key),
        }
    }
}
