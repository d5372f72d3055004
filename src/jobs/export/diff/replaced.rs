//! Tables that have taken the place of others, as after a change of key.
//!
//! History does not link their records, and by it alone each would seem to have been empty. So the
//! old table at the earlier point is compared with the new one at the later, by the new key.

use std::collections::HashSet;
use std::iter;

use super::part::{Differences, TableDiff};
use crate::engine::raw;
use crate::jobs::export::changes::Change;
use crate::jobs::export::records;
use crate::{ChangeKind, Error, Point, RecordId, Result, Row, Rows, Table, Value, View, Where};

/// A part for each tracked table that is in use at the later point.
pub(super) fn parts<'a>(view: &'a View, from: &Point, to: &Point) -> Result<Vec<TableDiff<'a>>> {
    let (mut parts, mut retired) = (Vec::new(), HashSet::new());
    for name in view.table_names() {
        let table = view.table(name)?;
        // What was started later shows here under the name of its archive.
        if !table.is_tracked() || matches!(table.as_of(to), Err(Error::TableReplaced { .. })) {
            continue;
        }
        parts.push(match TableDiff::new(table, from, to) {
            Err(Error::TableReplaced { archive: Some(archive), .. }) => {
                TableDiff::across(view.table(&archive)?.as_of(from)?, table.as_of(to)?)?
            }
            other => other?,
        });
        if let Some(archive) = raw::predecessor(&table)?
            && !has_changed_since(&archive, raw::created(&table), from, to)?
        {
            retired.insert(archive.id());
        }
    }
    parts.retain(|part| !retired.contains(&part.after.id()));
    Ok(parts)
}

/// An archive is a table like any other, and a diff must not hide that someone has changed it.
fn has_changed_since(archive: &Table<'_>, sequence: u64, from: &Point, to: &Point) -> Result<bool> {
    if !archive.is_tracked() {
        return Ok(false);
    }
    // A position reaches back to before the archive itself replaced a table.
    let from = Point::from(raw::view_of(archive).position(from)?);
    let from = archive.as_of(&from).map_or(Point::Beginning, |_| from);
    let newest = archive.select(Where::changes(from, to).reverse())?.next().transpose()?;
    newest.map_or(Ok(false), |row| Ok(row.ct_info()?.sequence() > sequence))
}

/// The updates and deletes in the order of the old key, then the inserts in that of the new.
pub(super) fn changes<'p, 'a>(part: &'p TableDiff<'a>) -> Result<Differences<'p, 'a>> {
    let old_headings = records::headings(part.before.columns());
    let sources = part.columns.headings[..part.columns.own]
        .iter()
        .map(|new| old_headings.iter().position(|old| old.name.eq_ignore_ascii_case(&new.name)));
    let mut matching = Matching {
        part,
        sources: sources.collect(),
        old_rows: part.before.select(Where::all())?,
        new_rows: part.after.select(Where::all())?,
        matched: HashSet::new(),
    };
    Ok(Box::new(iter::from_fn(move || matching.next().transpose())))
}

struct Matching<'p, 'a> {
    part: &'p TableDiff<'a>,
    /// For each new column, the place of the old one of its name.
    sources: Vec<Option<usize>>,
    old_rows: Rows<'a>,
    new_rows: Rows<'a>,
    matched: HashSet<RecordId>,
}

impl<'a> Matching<'_, 'a> {
    fn next(&mut self) -> Result<Option<Change<'a>>> {
        while let Some(old) = self.old_rows.next().transpose()? {
            let new = self.successor(&old)?;
            let change = self.part.change(Some(old), new, |row| self.old_values(row))?;
            if change.kind == Some(ChangeKind::Delete) || !change.changed.is_empty() {
                return Ok(Some(change));
            }
        }
        for new in self.new_rows.by_ref() {
            let new = new?;
            if !self.matched.contains(&new.id()?) {
                return self.part.change(None, Some(new), records::values).map(Some);
            }
        }
        Ok(None)
    }

    /// The new record that has this old one's values of the new key, unless another has claimed it.
    fn successor(&mut self, old: &Row<'a>) -> Result<Option<Row<'a>>> {
        let (columns, mut values) = (&self.part.columns, self.old_values(old)?);
        columns.complete(&mut values, old, None);
        let key: Vec<Value<'_>> = columns.key.iter().map(|&place| values[place].clone()).collect();
        match self.part.after.read(key) {
            Ok(Some(new)) => Ok(self.matched.insert(new.id()?).then_some(new)),
            // No new record can have a value that the new key does not take.
            Ok(None) | Err(Error::Invalid { .. } | Error::Limit { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// An old row in the new columns, and in their types wherever its values convert exactly.
    fn old_values(&self, row: &Row<'a>) -> Result<Vec<Value<'a>>> {
        let values = records::values(row)?;
        let sources = self.sources.iter().zip(&self.part.columns.headings);
        let converted = sources.map(|(source, heading)| {
            let value = source.map_or(Value::Null, |place| values[place].clone());
            heading.kind.and_then(|kind| value.convert(kind)).unwrap_or(value)
        });
        Ok(converted.collect())
    }
}
