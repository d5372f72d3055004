//! A table's data files. Each holds the records from its first id up to that of the next file.

use std::path::Path;

use serde_json::{Map, Value as Json, json};

use super::actions::{Add, now_millis};
use super::schema::{Scales, scale_of, stored_type};
use crate::engine::raw::Scan;
use crate::jobs::export::{Format, Heading, Output, RowWriter};
use crate::jobs::remote::{Raw, Visit, convert};
use crate::jobs::sync::layout::{ReplicaColumn, ReplicaColumns};
use crate::jobs::sync::target::parquet;
use crate::{ColumnType, Error, Result, Row, Table, Timestamp, Value};

const PREFIX: &str = "ctisam-";
const FIRST_ID_TAG: &str = "ctisam.first";
/// What a row counts for beyond its record's bytes, so that a file of tiny ones stays modest.
const ROW_BYTES: u64 = 16;

pub(super) fn is_ours(name: &str) -> bool {
    name.starts_with(PREFIX) && name.ends_with(".parquet")
}

pub(super) fn first_id(file: &Add) -> Option<Vec<u8>> {
    hex::decode(file.tags.as_ref()?.get(FIRST_ID_TAG)?.as_deref()?).ok()
}

/// The record ids from `low` up to `high`. A missing end is open.
#[derive(Clone, Copy, Default)]
pub(super) struct IdRange<'a> {
    pub low: Option<&'a [u8]>,
    pub high: Option<&'a [u8]>,
}

pub(super) struct FileWriter<'a> {
    pub folder: &'a Path,
    pub table: Table<'a>,
    pub layout: &'a ReplicaColumns,
    pub scales: &'a Scales,
    /// About how many bytes of records a file should hold.
    pub file_bytes: u64,
}

impl<'a> FileWriter<'a> {
    /// Writes a range as files of equal size. Filling each in turn would leave a small one behind
    /// whenever a full one gains a record.
    pub fn write(&self, IdRange { low, high }: IdRange<'_>) -> Result<Vec<Add>> {
        let scan = || Scan::new(self.table, low, high);
        let total: u64 = scan()?.map(|row| row.map(|row| weight(&row))).sum::<Result<_>>()?;
        let count = ((total + self.file_bytes / 2) / self.file_bytes).max(1);
        let (mut rows, mut files) = (scan()?, Vec::new());
        while let Some(first) = rows.next().transpose()? {
            files.push(self.write_file(first, &mut rows, total.div_ceil(count))?);
        }
        Ok(files)
    }

    fn write_file(
        &self,
        first: Row<'a>,
        rest: &mut impl Iterator<Item = Result<Row<'a>>>,
        bytes: u64,
    ) -> Result<Add> {
        let name = format!("{PREFIX}{}.parquet", uuid::Uuid::new_v4());
        let (path, columns) = (self.folder.join(&name), &self.layout.columns);
        let heading = |slot: &ReplicaColumn| {
            Heading::new(&slot.name, stored_type(slot)).scale(scale_of(slot, self.scales))
        };
        let output = Output::file(&path, Format::Parquet)?;
        let mut writer = RowWriter::new(output, columns.iter().map(heading))?;
        let (mut bounds, mut written) = (vec![ColumnBounds::default(); self.layout.key.len()], 0);
        for row in std::iter::once(Ok(first)).chain(rest) {
            let row = row?;
            let mut values = self.layout.values(row)?;
            bounds
                .iter_mut()
                .zip(self.layout.key_of(&values))
                .for_each(|(it, value)| it.add(value));
            for (value, slot) in values.iter_mut().zip(columns) {
                if stored_type(slot) != slot.kind && !value.is_null() {
                    *value = value.to_string().into();
                }
            }
            writer.write(&values)?;
            written += weight(&row);
            if written >= bytes {
                break;
            }
        }
        let rows = writer.finish()?.rows;
        let first_id = Value::from(first.id()?.as_bytes()).to_string();
        Ok(Add {
            path: name,
            partition_values: Default::default(),
            size: path.metadata().map_err(Error::io("read", &path))?.len(),
            modification_time: now_millis(),
            data_change: true,
            stats: Some(statistics(self.layout, rows, &bounds).to_string()),
            tags: Some([(FIRST_ID_TAG.into(), Some(first_id))].into()),
        })
    }
}

fn weight(row: &Row<'_>) -> u64 {
    row.bytes().len() as u64 + ROW_BYTES
}

/// The values that one column has in one file.
#[derive(Clone, Default)]
struct ColumnBounds<'a> {
    least: Value<'a>,
    greatest: Value<'a>,
    nulls: u64,
}

impl<'a> ColumnBounds<'a> {
    fn add(&mut self, value: &Value<'a>) {
        if value.is_null() {
            self.nulls += 1;
        } else if self.least.is_null() || *value < self.least {
            self.least = value.clone();
        }
        if *value > self.greatest {
            self.greatest = value.clone();
        }
    }
}

/// By these a reader skips the files that cannot hold a key.
fn statistics(layout: &ReplicaColumns, rows: u64, bounds: &[ColumnBounds<'_>]) -> Json {
    let (mut least, mut greatest, mut nulls) = (Map::new(), Map::new(), Map::new());
    for (ReplicaColumn { name, kind, .. }, bounds) in layout.key_of(&layout.columns).zip(bounds) {
        if let Some((low, high)) = bound(&bounds.least, 0).zip(bound(&bounds.greatest, 1)) {
            least.insert(name.clone(), low);
            greatest.insert(name.clone(), high);
        }
        if *kind != ColumnType::Bytes {
            nulls.insert(name.clone(), bounds.nulls.into());
        }
    }
    json!({"numRecords": rows, "minValues": least, "maxValues": greatest, "nullCount": nulls})
}

/// A value as readers parse it. They drop a time's microseconds, so it is cut to a whole second and
/// moved on by `seconds`.
fn bound(value: &Value<'_>, seconds: i64) -> Option<Json> {
    const SECOND: i64 = 1_000_000;
    let (text, date) = match *value {
        Value::Integer(number) => return Some(number.into()),
        Value::Text(ref text) => return Some(text.as_ref().into()),
        Value::Date(date) => (date.to_string(), date),
        Value::Timestamp(time) => {
            let micros = (time.micros().div_euclid(SECOND) + seconds).checked_mul(SECOND)?;
            let time = Timestamp::from_micros(micros);
            (time.to_string(), time.date())
        }
        _ => return None,
    };
    (1..=9999).contains(&date.parts().0).then(|| text.into())
}

/// Visits a file's rows as a reader sees them: by name, with NULL for a column that it lacks.
pub(super) fn read(path: &Path, layout: &ReplicaColumns, visit: Visit<'_>) -> Result<()> {
    let mut places = None;
    parquet::read_rows(
        path,
        |_| None,
        |row| {
            let cells = row.into_columns();
            let place =
                |(name, _): &(String, _)| layout.columns.iter().position(|it| it.name == *name);
            let places: &Vec<_> = places.get_or_insert_with(|| cells.iter().map(place).collect());
            let mut values = vec![Raw::Null; layout.columns.len()];
            for (place, (_, field)) in places.iter().zip(cells) {
                if let Some(place) = *place {
                    values[place] = parquet::value(field);
                }
            }
            visit(layout.decode(values, convert))
        },
    )
}
