//! Corrections by hand: sets values in, or deletes, the records that meet a condition.

use std::collections::BTreeSet;

use crate::engine::raw;
use crate::local_time::Zone;
use crate::remedy::Remedy;
use crate::{
    Column, ColumnType, Counts, Database, Error, NewSnapshot, Result, SnapshotNumber, Table,
    Timestamp, Value, View, Where, WriteTransaction,
};

/// A change to the records that meet a condition, under a snapshot of its own.
///
/// It keeps to the table's [guards](super::guard()), as a load does.
///
/// ```
/// use ctisam::load::{self, Correction, Extract, Options};
/// use ctisam::{Database, field};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let db = Database::create(folder.path().join("staging.ism"))?;
/// # let mut options = Options::default();
/// # options.key = vec!["id".into()];
/// # let monday = Extract::new("monday.csv", "id,city\n1,Olso\n2,Rome\n".as_bytes());
/// # load::load(&db, "customers", monday, &options)?;
/// let correction = Correction::set(field("city").eq("Olso"), [("city", "Oslo")]);
/// let pending = correction.prepare(&db, "customers")?;
/// assert_eq!(pending.counts.updates, 1);
/// pending.commit()?;
/// # Ok::<(), ctisam::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Correction {
    condition: Where,
    action: Amendment,
    /// The label, message and time of the snapshot. Its source names the kind of correction.
    pub snapshot: NewSnapshot,
    /// The zone of times that state no offset, in the condition and the values, if not UTC.
    pub zone: Option<Zone>,
    /// Lifts the table's guards.
    pub force: bool,
}

#[derive(Clone, Debug)]
enum Amendment {
    Set(Vec<(String, Value<'static>)>),
    Delete,
}

/// A [`Correction`] that is made but not committed. To drop it is a dry run. Other writers wait
/// until then.
#[derive(Debug)]
#[must_use = "the correction is abandoned unless it is committed"]
pub struct Pending {
    transaction: WriteTransaction,
    /// The records that it changes.
    pub counts: Counts,
    /// The records that meet the condition, and have the new values already.
    pub unchanged: u64,
    /// Its snapshot. A correction that changes nothing has none.
    pub snapshot: Option<SnapshotNumber>,
    /// The snapshot ahead of it, if changes were open.
    pub ahead: Option<SnapshotNumber>,
}

impl Correction {
    /// Gives columns new values. Each must be exactly a value of its column's type, or text that is
    /// spelled as such a value prints.
    pub fn set<'v>(
        condition: Where,
        values: impl IntoIterator<Item = (impl Into<String>, impl Into<Value<'v>>)>,
    ) -> Self {
        let values = values.into_iter().map(|(name, new)| (name.into(), new.into().into_owned()));
        Self { action: Amendment::Set(values.collect()), ..Self::delete(condition) }
    }

    /// Deletes records.
    pub fn delete(condition: Where) -> Self {
        let (action, snapshot) = (Amendment::Delete, NewSnapshot::new());
        Self { condition, action, snapshot, zone: None, force: false }
    }

    /// Makes the correction in a tracked table, all but its commit.
    pub fn prepare(&self, db: &Database, table: &str) -> Result<Pending> {
        let mut transaction = db.write()?;
        // Begun second, this shows what the transaction starts from, and stays so while it writes.
        let view = db.read()?;
        let stored = view.table(table)?;
        if !stored.is_tracked() {
            return Err(Error::NotTracked { table: stored.name().into() });
        }
        let condition = match &self.zone {
            Some(zone) => self.condition.clone().in_zone(zone, stored.columns())?,
            None => self.condition.clone(),
        };
        let matched = stored.count_where(condition.clone())?;
        // The condition stays out of the log, since it may quote the very data that must go.
        let new = self.snapshot.clone().source(match self.action {
            Amendment::Set(_) => format!("set in {}", stored.name()),
            Amendment::Delete => format!("delete from {}", stored.name()),
        });
        let is_open = !view.open_counts()?.is_empty();
        let ahead = is_open.then(|| transaction.apply_snapshot(&new.ahead())).transpose()?;

        let (mut target, mut counts) = (transaction.table(table)?, Counts::default());
        match &self.action {
            Amendment::Delete => counts.deletes = target.delete_where(condition)?,
            Amendment::Set(values) => {
                let values = self.typed_values(&stored, values)?;
                counts.updates = target.update_where(condition, |record| {
                    values.iter().try_for_each(|(name, value)| record.set(name, value.clone()))
                })?;
            }
        }
        super::guard(&stored, counts, self.force)?;
        let snapshot =
            (counts.total() > 0).then(|| transaction.apply_snapshot(&new)).transpose()?;
        let (unchanged, ahead) = (matched.saturating_sub(counts.total()), snapshot.and(ahead));
        Ok(Pending { transaction, counts, unchanged, snapshot, ahead })
    }

    /// The values in their columns' types. A wrong one is refused even if no record matches.
    fn typed_values<'a>(
        &self,
        table: &Table<'_>,
        values: &'a [(String, Value<'a>)],
    ) -> Result<Vec<(&'a str, Value<'a>)>> {
        let (mut seen, mut typed) = (BTreeSet::new(), Vec::new());
        for (name, value) in values {
            let place = table.column_index(name)?;
            if !seen.insert(place) {
                return Err(Error::invalid(format!("column {name:?} is given two values")));
            }
            typed.push((name.as_str(), self.typed(table, &table.columns()[place], value)?));
        }
        Ok(typed)
    }

    fn typed<'a>(
        &self,
        table: &Table<'_>,
        Column { name, kind, .. }: &Column,
        value: &Value<'a>,
    ) -> Result<Value<'a>> {
        let typed = match (value.as_str(), kind) {
            (Some(text), ColumnType::Bytes) => hex::decode(text).ok().map(Value::from),
            (Some(text), ColumnType::Timestamp) => self.time(table, text)?,
            _ => value.convert(*kind),
        };
        typed.ok_or_else(|| {
            let (value, example) = (value.to_string(), example(*kind));
            Error::invalid(format!(
                "column {name:?} holds {kind}, and {value:?} is none; write it like {example}"
            ))
        })
    }

    /// Where extracts are in another zone than UTC, a time that was copied from one would be wrong
    /// in UTC, and one that was copied from our output would be wrong in that zone.
    fn time(&self, table: &Table<'_>, text: &str) -> Result<Option<Value<'static>>> {
        let as_written: Option<Timestamp> = text.parse().ok();
        if let Some(zone) = &self.zone {
            return Ok(raw::time_if_local(zone, text)?.or(as_written).map(Value::Timestamp));
        }
        if let Some(zone) = super::remembered(table)?.zone
            && let Some(name) = zone.name()
            && raw::time_if_local(&zone, text)?.is_some_and(|local| Some(local) != as_written)
        {
            let problem = format!("{text:?} has no offset, and the table is loaded in {name}");
            return Err(Error::invalid(problem)
                .with_remedy(Remedy::set_to("tz", name))
                .with_remedy(Remedy::set_to("tz", "UTC")));
        }
        Ok(as_written.map(Value::Timestamp))
    }
}

impl Pending {
    /// The file as the correction leaves it.
    pub fn view(&self) -> &View {
        self.transaction.view()
    }

    /// Makes the correction permanent. If it changes nothing, the file stays as it is.
    pub fn commit(self) -> Result<()> {
        if self.snapshot.is_some() { self.transaction.commit() } else { Ok(()) }
    }
}

fn example(kind: ColumnType) -> &'static str {
    match kind {
        ColumnType::Text => "Oslo",
        ColumnType::Bytes => "00ff",
        ColumnType::Bool => "true or false",
        ColumnType::Integer => "1250",
        ColumnType::Decimal | ColumnType::Float => "1250.50",
        ColumnType::Date => "2024-01-31",
        ColumnType::Timestamp => "2024-01-31T17:00:00Z",
    }
}
