//! Compares one table's four views, keys and history walks with the model.

use ctisam::{CTInfo, CTState, ChangeKind, Match, Point, RecordId, Row, Select, Value, Where};
use fastrand::Rng;

use super::failure::{Checked, Failure, same, same_rows};
use super::history::{Change, Described, History};
use super::invent::pick;
use super::schema::{Key, Shown, contents_of, show};
use super::table::{Entry, Image, Table};

/// A table of the file beside the same table of the model.
pub struct Pair<'a> {
    pub engine: ctisam::Table<'a>,
    pub table: &'a Table,
    pub history: History<'a>,
}

impl<'a> Pair<'a> {
    /// How a caller would name a moment.
    fn point(&self, moment: usize, random: &mut Rng) -> Option<Point> {
        match self.history.marks.get(moment) {
            None => Some(Point::Now),
            Some(mark) if moment == 0 && (mark.point().is_none() || random.bool()) => {
                Some(Point::Beginning)
            }
            Some(mark) => mark.point(),
        }
    }

    fn values(&self, row: Row<'_>) -> Checked<Shown> {
        if !self.table.style.has_columns() {
            return Ok(vec![row.bytes().to_vec().into()]);
        }
        Ok(row.values()?.into_iter().map(Value::into_owned).collect())
    }

    fn identified(&self, row: Row<'_>) -> Checked<(RecordId, Shown)> {
        Ok((row.id()?, self.values(row)?))
    }

    fn describe(&self, info: &CTInfo<'_>) -> Checked<Described> {
        let (id, values) = self.identified(info.row())?;
        same("has a time", info.time().is_some(), info.snapshot().is_some())?;
        let older = match info.older()? {
            Some(older) => Some((older.state().bits(), self.values(older.row())?)),
            None => None,
        };
        let newer = info.newer()?.map(|newer| newer.state().bits());
        let snapshot = info.snapshot().map(|number| number.0);
        Ok(Described { id, values, state: info.state().bits(), snapshot, older, newer })
    }

    fn select<T>(
        &self,
        select: impl Into<Select>,
        read: impl Fn(Row<'a>) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        self.engine.select(select)?.map(|row| read(row?)).collect()
    }

    /// The Snapshot view of a moment, or the present: every row's state, and every key.
    pub fn check_moment(&self, moment: usize, random: &mut Rng) -> Checked {
        let Some(point) = self.point(moment, random) else { return Ok(()) };
        let image = self.history.images[moment];
        let (engine, view) = match point {
            Point::Now => (self.engine, Where::all()),
            point => (self.engine.as_of(point.clone())?, Where::snapshot(point)),
        };
        let existed = self.history.marks.get(moment).is_none_or(|at| at.tick > self.table.created);
        if self.table.style.has_columns() && existed {
            let found = engine.columns().iter().map(|column| (&column.name, column.kind));
            let expected = image.columns.iter().map(|column| (&column.name, column.kind()));
            same("columns", found.collect::<Vec<_>>(), expected.collect())?;
        }
        same("count", engine.count()?, image.records.len() as u64)?;

        let expected = self.history.snapshot(moment);
        let found = self.select(view.clone(), |row| self.describe(&row.ct_info()?))?;
        same_rows("rows", &found, &expected)?;
        if self.table.tracked {
            self.check_change_type(view.clone(), expected.iter(), random)?;
        }
        if let Some(row) = random.choice(&expected) {
            let found = engine.read_id(&row.id)?.map(|row| self.values(row)).transpose()?;
            same("read by id", found.as_ref(), Some(&row.values))?;
        }
        for (number, key) in self.table.keys.iter().enumerate() {
            let mut check = || {
                let index = self.table.index(key, image);
                self.check_scans(engine, number, view.clone(), image, &index)?;
                self.check_seeks(engine, number, key, &index, random)
            };
            check().map_err(Failure::at(format_args!("key {:?}", key.definition)))?;
        }
        Ok(())
    }

    fn check_scans(
        &self,
        engine: ctisam::Table<'a>,
        number: usize,
        view: Where,
        image: &Image,
        index: &[Entry<'_>],
    ) -> Checked {
        let row = |entry: &Entry<'_>| {
            (entry.version.id.clone(), show(&image.columns, &entry.version.contents))
        };
        let mut expected: Vec<_> = index.iter().map(row).collect();
        let mut cursor = engine.cursor(number)?;
        let (mut found, mut row) = (Vec::new(), cursor.first()?);
        while let Some(current) = row {
            found.push(self.identified(current)?);
            row = cursor.next()?;
        }
        same_rows("forward", &found, &expected)?;
        expected.reverse();
        let found = self.select(view.by(number).reverse(), |row| self.identified(row))?;
        same_rows("backward", &found, &expected)
    }

    /// Seeks a value that may or may not be there, by its leading segments, then wanders about.
    fn check_seeks(
        &self,
        engine: ctisam::Table<'a>,
        number: usize,
        key: &Key,
        index: &[Entry<'_>],
        random: &mut Rng,
    ) -> Checked {
        let columns = &self.table.now.columns;
        let contents = match random.choice(index).filter(|_| random.bool()) {
            Some(entry) => entry.version.contents.clone(),
            None => contents_of(columns, self.table.style.record(random, columns)),
        };
        let Some(mut segments) = key.segments(columns, &contents) else { return Ok(()) };
        segments.truncate(random.usize(1..=segments.len()));
        let (argument, sought) = (key.argument(&segments), key.parts(segments));
        let start = index.partition_point(|entry| entry.value[..sought.len()] < sought[..]);
        let end = index.partition_point(|entry| entry.value[..sought.len()] <= sought[..]);
        let mut cursor = engine.cursor(number)?;
        for (mode, mut at) in [
            (Match::Equal, (start < end).then_some(start)),
            (Match::GreaterOrEqual, Some(start)),
            (Match::Greater, Some(end)),
            (Match::LessOrEqual, end.checked_sub(1)),
            (Match::Less, start.checked_sub(1)),
        ] {
            let mut row = cursor.seek(mode, argument.clone())?;
            for moves in 0..4 {
                let expected = at.and_then(|at| index.get(at)).map(|entry| &entry.version.id);
                let what = format_args!("{moves} moves after seeking {mode:?} {argument:?}");
                same(what, row.map(|row| row.id()).transpose()?.as_ref(), expected)?;
                let Some(here) = at.filter(|_| row.is_some()) else { break };
                (row, at) = if random.bool() {
                    (cursor.next()?, Some(here + 1))
                } else {
                    (cursor.previous()?, here.checked_sub(1))
                };
            }
        }
        Ok(())
    }

    /// The Changes and NetChange views of a range of moments.
    pub fn check_range(&self, from: usize, to: usize, random: &mut Rng) -> Checked {
        let (Some(start), Some(end)) = (self.point(from, random), self.point(to, random)) else {
            return Ok(());
        };
        // A table tracked late begins just before its first mark, so one moment keeps one name.
        let end = if from == to { start.clone() } else { end };
        for (name, view, expected) in [
            ("changes", Where::changes(start.clone(), end.clone()), self.history.changes(from, to)),
            ("net change", Where::net_change(start, end), self.history.net_change(from, to)),
        ] {
            same_rows(name, &self.select(view.clone(), |row| self.change(row))?, &expected)?;
            self.check_change_type(view, expected.iter().map(|change| &change.row), random)?;
        }
        Ok(())
    }

    fn change(&self, row: Row<'_>) -> Checked<Change> {
        let before = row.before()?.map(|before| self.values(before)).transpose()?;
        let described = self.describe(&row.ct_info()?)?;
        same("the row and its info", &self.values(row)?, &described.values)?;
        if let (Some(ChangeKind::Update), Some(before)) = (row.kind(), &before)
            && self.table.style.has_columns()
        {
            let differing = (0..before.len()).filter(|&at| before[at] != described.values[at]);
            same("changed columns", row.changed_columns()?, differing.collect())?;
        }
        Ok(Change { kind: row.kind(), before, row: described })
    }

    fn check_change_type<'r>(
        &self,
        view: Where,
        rows: impl Iterator<Item = &'r Described>,
        random: &mut Rng,
    ) -> Checked {
        let bits = pick(random, &[0x00, 0x01, 0x02, 0x04, 0x05, 0x10, 0x20, 0x30, 0x40, 0x21]);
        let kept = |state: u8| if bits == 0 { state & 0x07 == 0 } else { state & bits != 0 };
        let expected: Vec<_> =
            rows.filter(|row| kept(row.state)).map(|row| row.id.clone()).collect();
        let select = view.and(Where::change_type(CTState::from_bits_retain(bits)));
        let found = self.select(select, |row| Ok(row.id()?))?;
        same_rows(format_args!("change type {bits:#04x}"), &found, &expected)
    }

    /// Every record's history, listed whole and walked from each end.
    pub fn check_walks(&self) -> Checked {
        let mut expected = self.history.chains().into_iter();
        for listed in self.engine.histories()? {
            let (listed, chain) = (listed?, expected.next().unwrap_or_default());
            let found: Checked<Vec<_>> = listed.iter().map(|info| self.describe(info)).collect();
            same_rows("a record's history", &found?, &chain)?;
            let mut sequences: Vec<u64> = listed.iter().map(CTInfo::sequence).collect();
            same("sequence numbers rise", sequences.is_sorted_by(|a, b| a < b), true)?;
            same("newer", &walk(listed.first(), CTInfo::newer)?, &sequences)?;
            sequences.reverse();
            same("older", &walk(listed.last(), CTInfo::older)?, &sequences)?;
        }
        same("a history left out", None, expected.next())
    }
}

/// The sequence numbers met by taking `step` until it gives nothing.
fn walk<'a>(
    start: Option<&CTInfo<'a>>,
    step: impl Fn(&CTInfo<'a>) -> ctisam::Result<Option<CTInfo<'a>>>,
) -> Checked<Vec<u64>> {
    let (mut sequences, mut next) = (Vec::new(), start.cloned());
    while let Some(info) = next {
        sequences.push(info.sequence());
        next = step(&info)?;
    }
    Ok(sequences)
}
