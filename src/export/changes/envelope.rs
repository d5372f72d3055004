//! A change as one line of JSON: our own envelope, and Debezium's.

use serde::Serialize;

use super::Change;
use crate::export::rows::json::{self, Object};
use crate::export::{Output, records};
use crate::{ChangeKind, Result, Timestamp};

#[derive(Serialize)]
struct Native<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    table: Option<&'a str>,
    op: &'a str,
    snapshot: Option<u64>,
    sequence: u64,
    state: u8,
    record: Object<'a>,
    before: Option<Object<'a>>,
    changed: Vec<&'a str>,
}

pub(super) fn native(
    output: &mut Output<'_>,
    change: &Change<'_>,
    table: Option<&str>,
) -> Result<()> {
    let (info, headings) = (change.row.ct_info()?, &change.table.headings);
    let (record, before) = (records::values(&change.row)?, change.before()?);
    let envelope = Native {
        table,
        op: change.op(),
        snapshot: info.snapshot().map(|number| number.0),
        sequence: info.sequence(),
        state: info.state().bits(),
        record: Object(headings, &record),
        before: before.as_ref().map(|before| Object(headings, before)),
        changed: change.changed_names()?,
    };
    json::write_line(output, &envelope)
}

#[derive(Serialize)]
struct Debezium<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    table: Option<&'a str>,
    before: Option<Object<'a>>,
    after: Option<Object<'a>>,
    op: &'a str,
    ts_ms: i64,
    source: Source<'a>,
}

/// The members that every Debezium connector gives, then our own.
#[derive(Serialize)]
struct Source<'a> {
    version: &'a str,
    connector: &'a str,
    name: &'a str,
    ts_ms: i64,
    /// In Debezium's sense: whether this is part of a full copy.
    snapshot: &'a str,
    db: &'a str,
    table: &'a str,
    change_lsn: u64,
    commit_lsn: Option<u64>,
    snapshot_number: Option<u64>,
    context: Option<&'a str>,
}

pub(super) fn debezium(
    output: &mut Output<'_>,
    change: &Change<'_>,
    table: Option<&str>,
    database: &str,
) -> Result<()> {
    let (info, headings) = (change.row.ct_info()?, &change.table.headings);
    let record = Some(records::values(&change.row)?);
    let (op, before, after) = match change.kind().filter(|_| !change.is_copy) {
        None => ("r", None, record),
        Some(ChangeKind::Insert) => ("c", None, record),
        Some(ChangeKind::Update) => ("u", change.before()?, record),
        Some(ChangeKind::Delete) => ("d", record, None),
    };
    let commit = info.commit()?;
    // A change that no mark follows has no time yet, and readers need a number.
    let time = commit.as_ref().map_or_else(Timestamp::now, |commit| commit.time);
    let ts_ms = time.micros().div_euclid(1_000);
    let source = Source {
        version: env!("CARGO_PKG_VERSION"),
        connector: "ctisam",
        name: database,
        ts_ms,
        snapshot: if op == "r" { "true" } else { "false" },
        db: database,
        table: &change.table.name,
        change_lsn: info.sequence(),
        commit_lsn: commit.as_ref().map(|commit| commit.sequence),
        snapshot_number: info.snapshot().map(|number| number.0),
        context: commit.as_ref().and_then(|commit| commit.context.as_deref()),
    };
    let before = before.as_ref().map(|values| Object(headings, values));
    let after = after.as_ref().map(|values| Object(headings, values));
    json::write_line(output, &Debezium { table, before, after, op, ts_ms, source })
}
