//! One table's part of a diff.

use super::columns::{self, Columns};
use super::replaced;
use crate::jobs::export::changes::Change;
use crate::jobs::export::records;
use crate::{CTState, ChangeKind, Counts, Point, Result, Row, Table, Value, Where};

pub(super) type Differences<'p, 'a> = Box<dyn Iterator<Item = Result<Change<'a>>> + 'p>;

#[derive(Debug)]
pub(super) struct TableDiff<'a> {
    /// The table at the earlier point, or the one that it has since replaced.
    pub before: Table<'a>,
    pub after: Table<'a>,
    pub columns: Columns,
    /// What has changed beside the records, in words.
    pub notes: Vec<String>,
    /// The net change, unless the two are different tables.
    recorded: Option<Where>,
}

/// How much differs in a table.
pub(super) struct Tally {
    pub counts: Counts,
    /// For each column, the updated records in which it changed.
    pub cells: Vec<u64>,
}

impl<'a> TableDiff<'a> {
    pub fn new(table: Table<'a>, from: &Point, to: &Point) -> Result<Self> {
        // Planning this select checks the points, with none of the net change's work.
        table.explain(Where::changes(from, to))?;
        let (before, after) = (table.as_of(from)?, table.as_of(to)?);
        let notes = columns::changes(before.columns(), after.columns(), |a, b| a.id() == b.id());
        let recorded = Some(Where::net_change(from, to));
        Ok(Self { before, after, columns: Columns::new(&after)?, notes, recorded })
    }

    /// For a table that has replaced another.
    pub fn across(before: Table<'a>, after: Table<'a>) -> Result<Self> {
        let columns = Columns::new(&after)?;
        let [old_key, new_key] = [&Columns::new(&before)?, &columns].map(|columns| {
            columns.key.iter().map(|&place| columns.name(place)).collect::<Vec<_>>().join(", ")
        });
        let mut notes = vec![format!("started again; its earlier history is in {}", before.name())];
        notes.extend(
            (old_key != new_key).then(|| format!("key changed from {old_key} to {new_key}")),
        );
        notes.extend(columns::changes(before.columns(), after.columns(), |old, new| {
            old.name.eq_ignore_ascii_case(&new.name)
        }));
        Ok(Self { before, after, columns, notes, recorded: None })
    }

    pub fn name(&self) -> &'a str {
        self.after.name()
    }

    /// Each record that differs, with a value for each of the [`Columns`]. A delete shows what the
    /// reader last saw, at the earlier point, and not what the record held at its deletion.
    pub fn changes(&self) -> Result<Differences<'_, 'a>> {
        let Some(range) = &self.recorded else { return replaced::changes(self) };
        Ok(Box::new(self.after.select(range.clone())?.map(|row| self.recorded_change(row?))))
    }

    /// Those of these `kinds`, in the order of the primary key. Their keys are held in memory.
    pub fn changes_by_key(&self, kinds: CTState) -> Result<Differences<'_, 'a>> {
        let Some(range) = &self.recorded else {
            let is_other =
                move |it: &Change<'_>| it.kind.is_some_and(|it| !kinds.contains(it.into()));
            return Ok(Box::new(
                self.changes()?.filter(move |it| !it.as_ref().is_ok_and(is_other)),
            ));
        };
        let rows = self.after.select(range.clone().and(Where::change_type(kinds)))?;
        let with_id = |row: Result<Row<'a>>| row.and_then(|row| Ok((row.id()?, row)));
        let mut rows = rows.map(with_id).collect::<Result<Vec<_>>>()?;
        rows.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        Ok(Box::new(rows.into_iter().map(|(_, row)| self.recorded_change(row))))
    }

    /// The changes as programs get them: in the table's own columns, with their place in history.
    pub fn native_changes(&self) -> Result<Differences<'_, 'a>> {
        if let Some(range) = &self.recorded {
            return Ok(Box::new(self.after.select(range.clone())?.map(|row| Change::of(&row?))));
        }
        let own = |mut values: Vec<Value<'a>>| {
            values.truncate(self.columns.own);
            values
        };
        Ok(Box::new(self.changes()?.map(move |change| {
            change.map(|it| Change::new(it.kind, it.before.map(own), own(it.record)))
        })))
    }

    pub fn tally(&self) -> Result<Tally> {
        let mut tally = Tally::new(self);
        self.changes()?.try_for_each(|change| change.map(|change| tally.add(&change)))?;
        Ok(tally)
    }

    fn recorded_change(&self, row: Row<'a>) -> Result<Change<'a>> {
        let new = Some(row).filter(|row| row.kind() != Some(ChangeKind::Delete));
        self.change(row.before()?, new, records::values)
    }

    /// The change from one row to another. `old_values` reads the first in the later columns.
    pub fn change(
        &self,
        old: Option<Row<'a>>,
        new: Option<Row<'a>>,
        old_values: impl Fn(&Row<'a>) -> Result<Vec<Value<'a>>>,
    ) -> Result<Change<'a>> {
        let complete = |mut values, row: &Row<'a>, other: Option<Row<'a>>| {
            self.columns.complete(&mut values, row, other.as_ref());
            values
        };
        let before = old.map(|row| old_values(&row).map(|it| complete(it, &row, new)));
        let after = new.map(|row| records::values(&row).map(|it| complete(it, &row, old)));
        let (before, after) = (before.transpose()?, after.transpose()?);
        let kind = match (old, new) {
            (Some(_), Some(_)) => Some(ChangeKind::Update),
            (Some(_), None) => Some(ChangeKind::Delete),
            (None, _) => new.map(|_| ChangeKind::Insert),
        };
        let record = after.or_else(|| before.clone()).unwrap_or_default();
        Ok(Change::new(kind, before, record))
    }
}

impl Tally {
    pub fn new(part: &TableDiff<'_>) -> Self {
        Self { counts: Counts::default(), cells: vec![0; part.columns.headings.len()] }
    }

    pub fn add(&mut self, change: &Change<'_>) {
        change.kind.inspect(|&kind| self.counts += kind);
        change.changed.iter().for_each(|&place| self.cells[place] += 1);
    }
}
