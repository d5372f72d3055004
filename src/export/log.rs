//! The list of snapshots, as rows.

use super::records::integer;
use super::{Heading, Output, Report, RowWriter};
use crate::ColumnType::{self, Integer, Text, Timestamp};
use crate::{Counts, Result, Snapshot, Value, View};

const COLUMNS: [(&str, ColumnType); 9] = [
    ("kind", Text),
    ("number", Integer),
    ("time", Timestamp),
    ("label", Text),
    ("inserts", Integer),
    ("updates", Integer),
    ("deletes", Integer),
    ("message", Text),
    ("source", Text),
];

/// Writes a row for the beginning, each snapshot and the open one: `kind`, `number`, `time`,
/// `label`, `inserts`, `updates`, `deletes`, `message` and `source`.
pub fn log(output: Output<'_>, view: &View) -> Result<Report> {
    write(output, view, false)
}

/// Like [`log`], with a row for each `table` that a snapshot changed.
pub fn log_by_table(output: Output<'_>, view: &View) -> Result<Report> {
    write(output, view, true)
}

fn write(output: Output<'_>, view: &View, by_table: bool) -> Result<Report> {
    let (snapshots, open) = (view.snapshots()?, view.open_counts()?);
    let columns = COLUMNS.into_iter().chain(by_table.then_some(("table", Text)));
    let mut writer = RowWriter::new(output, columns.map(|(name, kind)| Heading::new(name, kind)))?;
    let mut write = |kind, snapshot: Option<&Snapshot>, tables: &[(String, Counts)]| {
        if by_table && !tables.is_empty() {
            return tables.iter().try_for_each(|(table, counts)| {
                writer.write(&[&row(kind, snapshot, *counts)[..], &[table.into()]].concat())
            });
        }
        let total = tables.iter().fold(Counts::default(), |sum, (_, counts)| sum + *counts);
        let mut row = row(kind, snapshot, total).to_vec();
        row.extend(by_table.then_some(Value::Null));
        writer.write(&row)
    };
    if let Some((beginning, applied)) = snapshots.split_first() {
        // The changes that led to the beginning are freed, or were never tracked.
        write("beginning", Some(beginning), &[])?;
        for snapshot in applied {
            write("snapshot", Some(snapshot), &snapshot.counts)?;
        }
        write("open", None, &open)?;
    }
    writer.finish()
}

fn row<'a>(kind: &'a str, snapshot: Option<&'a Snapshot>, counts: Counts) -> [Value<'a>; 9] {
    [
        kind.into(),
        snapshot.map(|snapshot| integer(snapshot.number.0)).into(),
        snapshot.map(|snapshot| snapshot.time).into(),
        snapshot.and_then(|snapshot| snapshot.label.as_ref()).into(),
        integer(counts.inserts),
        integer(counts.updates),
        integer(counts.deletes),
        snapshot.and_then(|snapshot| snapshot.message.as_ref()).into(),
        snapshot.and_then(|snapshot| snapshot.source.as_ref()).into(),
    ]
}
