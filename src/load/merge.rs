//! Walks the sorted extract beside the table, and writes what differs.

use std::cmp::Ordering;
use std::mem;

use super::input::{on_line, refuse};
use super::report::counted;
use super::sort::{Entry, Sorted, Sorter};
use super::target::Target;
use super::{Mode, OnDuplicate, Options, Progress, Report, Warning};
use crate::btree::Direction;
use crate::table::{Body, Scan};
use crate::{Contents, DuplicateOrder, Error, RecordId, Result, Row, Table, TableMut};

const POSTPONED_BYTES: usize = 32 << 20;
const ROWS_PER_PROGRESS: u64 = 1 << 14;

/// Makes `table`, which was `stored` when its transaction began, hold `rows`.
pub(super) fn run(
    mut rows: Sorted,
    stored: Option<Table>,
    table: TableMut,
    target: &Target,
    options: &Options,
    report: &mut Report,
    progress: &dyn Fn(Progress),
) -> Result<()> {
    let is_unique = target.primary().duplicates.is_none();
    // Where keys may repeat, an appended row is never one that the table has already.
    let stored = stored.filter(|_| is_unique || options.mode != Mode::Append);
    let stored = Stored::starting_at(stored, None, target)?;
    let postponed = target.keeps_store_order().then(|| Sorter::new(POSTPONED_BYTES));
    let total = report.rows;
    let mut merge = Merge { stored, table, target, mode: options.mode, postponed, report };

    let (mut entry, mut next) = (Entry::default(), Entry::default());
    let (mut has_next, mut placed, mut skipped) = (rows.next(&mut next)?, 0, 0);
    while has_next {
        if placed % ROWS_PER_PROGRESS == 0 {
            progress(Progress::Merging { done: placed + skipped, total });
        }
        mem::swap(&mut entry, &mut next);
        has_next = rows.next(&mut next)?;
        while is_unique && has_next && next.key() == entry.key() {
            match options.on_duplicate {
                OnDuplicate::Error => return Err(refuse_duplicates(&entry, next, rows, target)?),
                OnDuplicate::First => {}
                OnDuplicate::Last => mem::swap(&mut entry, &mut next),
            }
            skipped += 1;
            has_next = rows.next(&mut next)?;
        }
        merge.place(&entry)?;
        placed += 1;
    }
    drop(rows);
    merge.report.warn((skipped > 0).then_some(Warning::DuplicatesSkipped { rows: skipped }));
    merge.finish()
}

/// Names the first two rows with one key, and counts the other repeats among the `rest`.
fn refuse_duplicates(
    first: &Entry,
    mut second: Entry,
    mut rest: Sorted,
    target: &Target,
) -> Result<Error> {
    let (lines, key) = ([first.line(), second.line()], target.describe(first.record()));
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
    Ok(Error::invalid(format!(
        "lines {} and {} have the same {key}{more}; mend the extract, or choose between duplicates \
         with --on-duplicate first or last",
        lines[0], lines[1]
    )))
}

struct Merge<'a, 't> {
    stored: Stored<'a>,
    table: TableMut<'t>,
    target: &'a Target,
    mode: Mode,
    /// Writes that wait to be made in the extract's own order. Each key is a line, then the id of
    /// the record to replace, if any.
    postponed: Option<Sorter>,
    report: &'a mut Report,
}

impl Merge<'_, '_> {
    /// Deals with the stored rows that come before `entry`, then with `entry`.
    fn place(&mut self, entry: &Entry) -> Result<()> {
        while let Some(row) = &self.stored.row {
            if self.target.is_identical(row, entry.record()) {
                self.report.unchanged += 1;
                return self.stored.advance();
            }
            match self.target.key_of_row(row)?[..].cmp(entry.key()) {
                Ordering::Less if self.mode == Mode::Full => self.delete(*row)?,
                Ordering::Less => self.stored.skip_to(entry.key())?,
                Ordering::Equal => return self.update(*row, entry),
                Ordering::Greater => break,
            }
        }
        self.report.counts.inserts += 1;
        self.write(&[], entry)
    }

    fn delete(&mut self, row: Row) -> Result<()> {
        self.table.delete_id(&row.id()?)?;
        self.report.counts.deletes += 1;
        self.stored.advance()
    }

    fn update(&mut self, row: Row, entry: &Entry) -> Result<()> {
        self.stored.advance()?;
        if !self.target.differs(&row, entry.record())? {
            self.report.unchanged += 1;
            return Ok(());
        }
        if self.mode == Mode::Append {
            let key = self.target.describe(entry.record());
            let problem = format!(
                "the table has {key} already, with other values; to replace them, give --mode upsert"
            );
            return Err(refuse(entry.line(), problem));
        }
        self.report.counts.updates += 1;
        let id = row.id()?;
        if self.target.differs_in_fixed_key(&row, entry.record()).map_err(on_line(entry.line()))? {
            // The source can only have done the same.
            self.table.delete_id(&id)?;
            return self.write(&[], entry);
        }
        self.write(id.as_bytes(), entry)
    }

    fn write(&mut self, id: &[u8], entry: &Entry) -> Result<()> {
        let (line, record) = (entry.line(), entry.record());
        match &mut self.postponed {
            Some(sorter) => sorter.push(&[&line.to_be_bytes(), id].concat(), line, record),
            None => write(&mut self.table, id, entry),
        }
    }

    fn finish(mut self) -> Result<()> {
        while let Some(row) = self.stored.row.filter(|_| self.mode == Mode::Full) {
            self.delete(row)?;
        }
        let Some(postponed) = self.postponed else { return Ok(()) };
        let (mut writes, mut entry) = (postponed.finish()?, Entry::default());
        while writes.next(&mut entry)? {
            write(&mut self.table, &entry.key()[size_of::<u64>()..], &entry)?;
        }
        Ok(())
    }
}

/// Replaces the record with this `id`, or without one stores a new record.
fn write(table: &mut TableMut, id: &[u8], entry: &Entry) -> Result<()> {
    let contents = Contents::of(Body::Encoded(entry.record()));
    let written = match id {
        [] => table.store(contents).map(drop),
        id => table.write_id(&RecordId::from_bytes(id), contents).map(drop),
    };
    written.map_err(on_line(entry.line()))
}

/// The table's rows by primary key and, among duplicates, in the order in which they were stored.
struct Stored<'a> {
    row: Option<Row<'a>>,
    rest: Option<(Table<'a>, Scan<'a>)>,
    target: &'a Target,
    /// For a lifo key: what is left of a run of duplicates, and the row after it.
    duplicates: Vec<Row<'a>>,
    after_duplicates: Option<Row<'a>>,
}

impl<'a> Stored<'a> {
    fn starting_at(
        table: Option<Table<'a>>,
        key: Option<&[u8]>,
        target: &'a Target,
    ) -> Result<Self> {
        let scan = table.map(|table| table.scan(0, key, None, Direction::Forward)).transpose()?;
        let rest = table.zip(scan);
        let mut stored =
            Self { row: None, rest, target, duplicates: Vec::new(), after_duplicates: None };
        stored.advance().map(|()| stored)
    }

    fn skip_to(&mut self, key: &[u8]) -> Result<()> {
        let table = self.rest.as_ref().map(|(table, _)| *table);
        Self::starting_at(table, Some(key), self.target).map(|stored| *self = stored)
    }

    fn advance(&mut self) -> Result<()> {
        let Some((_, scan)) = &mut self.rest else { return Ok(()) };
        if self.target.primary().duplicates != Some(DuplicateOrder::Lifo) {
            return scan.next_row().map(|row| self.row = row);
        }
        if self.duplicates.is_empty() {
            self.duplicates.extend(self.after_duplicates.take());
            while let Some(row) = scan.next_row()? {
                if let Some(first) = self.duplicates.first()
                    && self.target.key_of_row(first)? != self.target.key_of_row(&row)?
                {
                    self.after_duplicates = Some(row);
                    break;
                }
                self.duplicates.push(row);
            }
        }
        self.row = self.duplicates.pop();
        Ok(())
    }
}
