//! Who changed what: the list of commits, and the change behind each value of a record.

use super::log::begin;
use super::records::{integer, text_or_bytes};
use super::{Output, Report};
use crate::ColumnType::{self, Integer, Text, Timestamp};
use crate::{Audit, Blame, CommitSummary, Counts, Result, Row, SetBy, Thinned, Value, View};

/// The columns that say when a change was made and by whom.
pub(super) const AUDIT: [(&str, ColumnType); 3] =
    [("time", Timestamp), ("context", Text), ("commit", Text)];

pub(super) fn audit_values(Audit { time, context, commit, .. }: Audit) -> [Value<'static>; 3] {
    [time.into(), context.into(), commit.map(|point| point.to_string()).into()]
}

const COMMITS: [(&str, ColumnType); 7] = [
    ("commit", Text),
    ("snapshot", Integer),
    ("time", Timestamp),
    ("context", Text),
    ("inserts", Integer),
    ("updates", Integer),
    ("deletes", Integer),
];

/// Writes a row for each of the [commits](View::commits): its name as `commit`, then `snapshot`,
/// `time`, `context`, `inserts`, `updates` and `deletes`.
pub fn log_commits(output: Output<'_>, view: &View) -> Result<Report> {
    let mut writer = begin(output, &[&COMMITS])?;
    for summary in view.commits()? {
        let summary = summary?;
        writer.write(&commit_row(&summary, summary.total()))?;
    }
    writer.finish()
}

/// Like [`log_commits`], with a row for each `table` that a commit changed.
pub fn log_commits_by_table(output: Output<'_>, view: &View) -> Result<Report> {
    let mut writer = begin(output, &[&COMMITS, &[("table", Text)]])?;
    for summary in view.commits()? {
        let summary = summary?;
        let tables = summary.counts.iter().map(|(table, counts)| (table.into(), *counts));
        let none = summary.counts.is_empty().then_some((Value::Null, Counts::default()));
        for (table, counts) in tables.chain(none) {
            writer.write(&[&commit_row(&summary, counts)[..], &[table]].concat())?;
        }
    }
    writer.finish()
}

fn commit_row(summary: &CommitSummary, counts: Counts) -> [Value<'_>; 7] {
    [
        summary.commit.point().to_string().into(),
        summary.snapshot.map(|number| integer(number.0)).into(),
        summary.commit.time.into(),
        summary.commit.context.as_ref().into(),
        integer(counts.inserts),
        integer(counts.updates),
        integer(counts.deletes),
    ]
}

/// Writes a row for each value of these records: `column` and `value`; the `op`, `snapshot`, `time`,
/// `context` and `commit` of the change that [last set it](Row::blame); and a `note` on what is not
/// known. Values are text, as the columns' types differ.
pub fn blame(output: Output<'_>, records: &[Row<'_>]) -> Result<Report> {
    let first = [("column", Text), ("value", Text), ("op", Text), ("snapshot", Integer)];
    let mut writer = begin(output, &[&first, &AUDIT, &[("note", Text)]])?;
    for record in records {
        for blame in record.blame()? {
            writer.write(&blame_row(&blame)?)?;
        }
    }
    writer.finish()
}

fn blame_row<'b>(blame: &'b Blame<'_>) -> Result<Vec<Value<'b>>> {
    let value = match (blame.column, &blame.value) {
        (None, Value::Bytes(record)) => text_or_bytes(record).to_string().into(),
        (_, Value::Null) => Value::Null,
        (_, value) => value.to_string().into(),
    };
    let (change, note) = match blame.set_by {
        SetBy::Change(change) => (Some(change), None),
        SetBy::Folded(change, Thinned { first, .. }) => {
            let last = change.snapshot().map_or("the present".into(), |number| number.to_string());
            (
                None,
                Some(format!(
                    "set in one of snapshots {first} to {last}, which thinning has joined"
                )),
            )
        }
        SetBy::Untracked => (None, Some("set before the history that is kept".into())),
        SetBy::Nothing => (None, Some("not set since the column was added".into())),
    };
    let later = blame.is_thinned_since.then(|| "thinning may hide later changes".to_owned());
    let notes: Vec<String> = note.into_iter().chain(later).collect();
    let mut row = vec![
        blame.column.map_or("record", |column| &column.name).into(),
        value,
        change.and_then(|change| change.row().kind()).map(|kind| kind.to_string()).into(),
        change.and_then(|change| change.snapshot()).map(|number| integer(number.0)).into(),
    ];
    row.extend(audit_values(change.map(|change| change.audit()).transpose()?.unwrap_or_default()));
    row.push((!notes.is_empty()).then(|| notes.join("; ")).into());
    Ok(row)
}
