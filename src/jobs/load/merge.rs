//! Walks the sorted extract beside the table, and writes what differs.

use std::cmp::Ordering;
use std::mem;

use super::report::Warning;
use super::resaved::Resaved;
use super::sort::{self, Entry, Sorted, Sorter};
use super::stored::StoredRows;
use super::target::{FittedTable, Gaps};
use super::wording::{counted, refusal};
use super::{Mode, OnDuplicate, Progress, Report};
use crate::engine::raw;
use crate::remedy::Remedy;
use crate::{Error, RecordId, Result, Row, Table, TableMut, Where};

const POSTPONED_BYTES: usize = 32 << 20;
const ROWS_PER_PROGRESS: u64 = 1 << 14;

pub(super) struct Merge<'a, 't> {
    stored: StoredRows<'a>,
    table: TableMut<'t>,
    target: &'a FittedTable,
    /// The part of the table that the extract stands for, and the keys of its rows.
    scope: Option<(Where, Sorter)>,
    /// Writes that wait to be made in the extract's own order. Each key is a line, then the id of
    /// the record to replace, if any.
    postponed: Option<Sorter>,
    resaved: Option<Resaved<'a>>,
    report: &'a mut Report,
}

impl<'a, 't> Merge<'a, 't> {
    /// `table` was `stored` when its transaction began. The mode is that of `report`.
    pub fn new(
        stored: Option<Table<'a>>,
        table: TableMut<'t>,
        target: &'a FittedTable,
        scope: Option<Where>,
        resaved: Option<Resaved<'a>>,
        report: &'a mut Report,
    ) -> Result<Self> {
        if scope.is_some() && target.duplicates.is_some() {
            let problem = "`scope` needs a table whose primary key allows no duplicates";
            return Err(Error::invalid(problem));
        }
        // Where keys may repeat, an appended row is never one that the table has already.
        let stored = stored.filter(|_| target.duplicates.is_none() || report.mode != Mode::Append);
        Ok(Self {
            stored: StoredRows::starting_at(stored, None, target)?,
            table,
            target,
            scope: scope.map(|scope| (scope, Sorter::new(sort::LESSER_BYTES))),
            postponed: target.keeps_store_order.then(|| Sorter::new(POSTPONED_BYTES)),
            resaved,
            report,
        })
    }

    /// Makes the table hold `rows`.
    pub fn run(
        mut self,
        mut rows: Sorted,
        on_duplicate: OnDuplicate,
        progress: impl Fn(Progress),
    ) -> Result<()> {
        let (is_unique, total) = (self.target.duplicates.is_none(), self.report.rows);
        let (mut entry, mut next) = (Entry::default(), Entry::default());
        let (mut has_next, mut placed, mut skipped) = (rows.next(&mut next)?, 0, 0);
        while has_next {
            if placed % ROWS_PER_PROGRESS == 0 {
                progress(Progress::Merging { done: placed + skipped, total });
            }
            mem::swap(&mut entry, &mut next);
            has_next = rows.next(&mut next)?;
            while is_unique && has_next && next.key() == entry.key() {
                match on_duplicate {
                    OnDuplicate::Error => {
                        return Err(refuse_duplicates(&entry, next, rows, self.target)?);
                    }
                    OnDuplicate::First => {}
                    OnDuplicate::Last => mem::swap(&mut entry, &mut next),
                }
                skipped += 1;
                has_next = rows.next(&mut next)?;
            }
            self.place(&entry)?;
            placed += 1;
        }
        drop(rows);
        let warning =
            || Warning::new(format!("skipped {} with a duplicate key", counted(skipped, "row")));
        self.report.warn((skipped > 0).then(warning));
        self.finish()
    }

    /// Whether a record that the extract lacks is sure to go. With a scope, that shows only later.
    fn deletes_all(&self) -> bool {
        self.report.mode == Mode::Full && self.scope.is_none()
    }

    /// Deals with the stored rows that come before `entry`, then with `entry`.
    fn place(&mut self, entry: &Entry) -> Result<()> {
        if let Some((_, keys)) = &mut self.scope {
            keys.push(entry.key(), entry.line(), &[])?;
        }
        while let Some(row) = &self.stored.row {
            if self.target.codec.is_identical(row, entry.record()) {
                self.report.unchanged += 1;
                return self.stored.advance();
            }
            match self.target.codec.key_of_row(row)?[..].cmp(entry.key()) {
                Ordering::Less if self.deletes_all() => self.delete(*row)?,
                Ordering::Less => self.stored.skip_to(entry.key())?,
                Ordering::Equal => return self.update(*row, entry),
                Ordering::Greater => break,
            }
        }
        self.report.counts.inserts += 1;
        self.resaved.iter_mut().try_for_each(|resaved| resaved.see_insert(entry))?;
        self.write(&[], entry.line(), entry.record())
    }

    fn delete(&mut self, row: Row) -> Result<()> {
        self.resaved.iter_mut().try_for_each(|resaved| resaved.see_delete(&row))?;
        self.table.delete_id(&row.id()?)?;
        self.report.counts.deletes += 1;
        self.stored.advance()
    }

    fn update(&mut self, stored: Row, entry: &Entry) -> Result<()> {
        let (FittedTable { codec, unit, .. }, line) = (self.target, entry.line());
        self.stored.advance()?;
        // What the text of a column means in a type that this load gave it, only the table knows.
        let is_retyped = !self.report.retyped.is_empty();
        let reread =
            is_retyped.then(|| self.table.as_table().read_id(&stored.id()?)).transpose()?;
        let row = reread.flatten().unwrap_or(stored);
        if !self.target.differs(&row, entry)? {
            self.report.unchanged += 1;
            return Ok(());
        }
        if self.report.mode == Mode::Append {
            let key = codec.describe(entry.record());
            let error =
                unit.refuse(line, format!("the table has {key} already, with other values"));
            return Err(error.with_remedy(Remedy::set_to("mode", "upsert").when("to replace them")));
        }
        self.report.counts.updates += 1;
        let (mut record, mut filled) = (entry.record(), Vec::new());
        if self.target.holds_columns {
            let (old, mut new) = (codec.values_of_row(&row)?, codec.values_of_record(record)?);
            if !entry.gaps().is_empty() {
                let gaps = (0..old.len()).filter(|&place| Gaps::has(entry.gaps(), place));
                gaps.for_each(|place| new[place] = old[place].clone());
                codec.encode(&new, &mut filled)?;
                record = &filled;
            }
            self.resaved.iter_mut().for_each(|resaved| resaved.see_update(line, &old, &new));
        }
        let id = row.id()?;
        if codec.differs_in_fixed_key(&row, record).map_err(unit.blame(line))? {
            // The source can only have done the same.
            self.table.delete_id(&id)?;
            return self.write(&[], line, record);
        }
        self.write(id.as_bytes(), line, record)
    }

    fn write(&mut self, id: &[u8], line: u64, record: &[u8]) -> Result<()> {
        match &mut self.postponed {
            Some(sorter) => sorter.push(&[&line.to_be_bytes(), id].concat(), line, record),
            None => self.write_now(id, line, record),
        }
    }

    /// Replaces the record with this `id`, or without one stores a new record.
    fn write_now(&mut self, id: &[u8], line: u64, record: &[u8]) -> Result<()> {
        let written = match id {
            [] => self.table.store(raw::contents(record)).map(drop),
            id => self.table.write_id(&RecordId::from_bytes(id), raw::contents(record)).map(drop),
        };
        written.map_err(self.target.unit.blame(line))
    }

    fn finish(mut self) -> Result<()> {
        while let Some(row) = self.stored.row.filter(|_| self.deletes_all()) {
            self.delete(row)?;
        }
        if let Some(postponed) = self.postponed.take() {
            let (mut writes, mut entry) = (postponed.finish()?, Entry::default());
            while writes.next(&mut entry)? {
                self.write_now(&entry.key()[size_of::<u64>()..], entry.line(), entry.record())?;
            }
        }
        if let Some((scope, keys)) = self.scope.take() {
            self.settle_scope(scope, keys.finish()?)?;
        }
        let matched = self.report.counts.updates + self.report.unchanged;
        self.resaved.map_or(Ok(()), |resaved| resaved.check(matched))
    }

    /// Now that the rows are written, the table's records in the scope must include all those with
    /// the extract's `keys`. Any others are the ones that the extract lacks.
    fn settle_scope(&mut self, scope: Where, mut keys: Sorted) -> Result<()> {
        let (mut lacking, mut entry) = (Sorter::new(sort::LESSER_BYTES), Entry::default());
        let mut has_entry = keys.next(&mut entry)?;
        for row in self.table.as_table().select(scope)? {
            let row = row?;
            let key = self.target.codec.key_of_row(&row)?;
            match if has_entry { key[..].cmp(entry.key()) } else { Ordering::Less } {
                Ordering::Less if self.report.mode == Mode::Full => {
                    self.resaved.iter_mut().try_for_each(|resaved| resaved.see_delete(&row))?;
                    lacking.push(row.id()?.as_bytes(), 0, &[])?;
                }
                Ordering::Less => {}
                Ordering::Equal => has_entry = keys.next(&mut entry)?,
                Ordering::Greater => break,
            }
        }
        if has_entry {
            return Err(self.target.unit.refuse(entry.line(), "the row lies outside the `scope`"));
        }
        let mut lacking = lacking.finish()?;
        while lacking.next(&mut entry)? {
            self.table.delete_id(&RecordId::from_bytes(entry.key()))?;
            self.report.counts.deletes += 1;
        }
        Ok(())
    }
}

/// Names the first two rows with one key, and counts the other repeats among the `rest`.
fn refuse_duplicates(
    first: &Entry,
    mut second: Entry,
    mut rest: Sorted,
    target: &FittedTable,
) -> Result<Error> {
    let (one, other, key) = (first.line(), second.line(), target.codec.describe(first.record()));
    let (mut next, mut more) = (Entry::default(), 0);
    while rest.next(&mut next)? {
        more += u64::from(next.key() == second.key());
        mem::swap(&mut second, &mut next);
    }
    let more = if more > 0 {
        format!(" (and {})", counted(more, "more duplicate"))
    } else {
        String::new()
    };
    let problem = format!("{}s {one} and {other} have the same {key}{more}", target.unit.name());
    let remedies = [
        Remedy::set_to("on_duplicate", "first"),
        Remedy::set_to("on_duplicate", "last").when("to load one of them"),
    ];
    Ok(refusal(problem, remedies))
}
