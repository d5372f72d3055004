//! How counts and points are put, the same in every command.

use ctisam::{Counts, Point, Snapshot, SnapshotNumber, View};
use serde_json::{Value, json};

use crate::Result;

/// Like `snapshot 3 "month-end" of 2024-01-31T17:00:00Z`.
pub fn describe(snapshot: &Snapshot) -> String {
    let label = snapshot.label.as_ref().map(|label| format!(" {label:?}")).unwrap_or_default();
    format!("snapshot {}{label} of {}", snapshot.number, snapshot.time)
}

/// Whether the point is a snapshot, and not the present or a commit between two.
pub fn is_snapshot(view: &View, point: &Point) -> Result<bool> {
    let number = view.snapshot(point)?.number;
    Ok(*point != Point::Now && view.position(point)? == view.position(number)?)
}

/// The point, in words that will mean the same later.
pub fn name(view: &View, point: &Point) -> Result<String> {
    // A commit can end where its snapshot does, and still be only a part of it.
    if matches!(point, Point::Commit(_)) || !is_snapshot(view, point)? {
        return Ok(point.to_string());
    }
    Ok(format!("snapshot {}", view.snapshot(point)?.number))
}

pub fn open_changes(view: &View) -> Result<u64> {
    Ok(view.open_counts()?.iter().map(|(_, counts)| counts.total()).sum())
}

/// Like `1 record` or `2 records`.
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Like `1 inserted, 2 updated, 0 deleted`.
pub fn spell(Counts { inserts, updates, deletes, .. }: Counts) -> String {
    format!("{inserts} inserted, {updates} updated, {deletes} deleted")
}

/// What `--json` prints: the snapshot, the counts, then the members of `rest`.
pub fn summary(snapshot: Option<SnapshotNumber>, counts: Counts, rest: Value) -> Value {
    with_counts(json!({"snapshot": snapshot.map(|number| number.0)}), counts, rest)
}

/// One table's part of a [`summary`].
pub fn table_summary(table: &str, counts: Counts, rest: Value) -> Value {
    with_counts(json!({"table": table}), counts, rest)
}

fn with_counts(mut object: Value, counts: Counts, rest: Value) -> Value {
    object["inserted"] = counts.inserts.into();
    object["updated"] = counts.updates.into();
    object["deleted"] = counts.deletes.into();
    for (name, value) in rest.as_object().into_iter().flatten() {
        object[name] = value.clone();
    }
    object
}
