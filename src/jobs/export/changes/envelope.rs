//! A change as one line of JSON: our own envelope, and Debezium's.

use serde::Serialize;

use super::{Change, ChangedTable, time_of};
use crate::jobs::export::Output;
use crate::jobs::export::rows::json::{self, Object};
use crate::{ChangeKind, Result, Timestamp};

#[derive(Serialize)]
struct Native<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    table: Option<&'a str>,
    op: &'a str,
    snapshot: Option<u64>,
    sequence: Option<u64>,
    state: Option<u8>,
    record: Object<'a>,
    before: Option<Object<'a>>,
    changed: Vec<&'a str>,
    #[serde(flatten)]
    audit: Option<Audited>,
}

#[derive(Serialize)]
struct Audited {
    time: Option<String>,
    context: Option<String>,
    commit: Option<String>,
}

pub(super) fn native(
    output: &mut Output<'_>,
    source: &ChangedTable,
    change: &Change<'_>,
    table: Option<&str>,
) -> Result<()> {
    let envelope = Native {
        table,
        op: change.op(),
        snapshot: change.snapshot(),
        sequence: change.sequence(),
        state: change.info.map(|info| info.state().bits()),
        record: Object(&source.headings, &change.record),
        before: change.before.as_ref().map(|before| Object(&source.headings, before)),
        changed: source.changed_names(change),
        audit: output.audit.then(|| change.audit()).transpose()?.map(|audit| Audited {
            time: audit.time.map(|time| time.to_string()),
            context: audit.context,
            commit: audit.commit.map(|point| point.to_string()),
        }),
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
    source: EventSource<'a>,
}

/// The members that every Debezium connector gives, then our own.
#[derive(Serialize)]
struct EventSource<'a> {
    version: &'a str,
    connector: &'a str,
    name: &'a str,
    ts_ms: i64,
    /// In Debezium's sense: whether this is part of a full copy.
    snapshot: &'a str,
    db: &'a str,
    table: &'a str,
    change_lsn: Option<u64>,
    commit_lsn: Option<u64>,
    snapshot_number: Option<u64>,
    context: Option<&'a str>,
}

pub(super) fn debezium(
    output: &mut Output<'_>,
    ChangedTable { name, headings, .. }: &ChangedTable,
    change: &Change<'_>,
    table: Option<&str>,
    database: &str,
) -> Result<()> {
    let record = Some(&change.record);
    let (op, before, after) = match change.kind.filter(|_| !change.is_copy) {
        None => ("r", None, record),
        Some(ChangeKind::Insert) => ("c", None, record),
        Some(ChangeKind::Update) => ("u", change.before.as_ref(), record),
        Some(ChangeKind::Delete) => ("d", record, None),
    };
    let commit = change.commit()?;
    let known = change.info.and_then(|info| time_of(&info, commit.as_ref()));
    // A change that no mark follows has no time yet, and readers need a number.
    let ts_ms = known.unwrap_or_else(Timestamp::now).micros().div_euclid(1_000);
    let source = EventSource {
        version: env!("CARGO_PKG_VERSION"),
        connector: "ctisam",
        name: database,
        ts_ms,
        snapshot: if op == "r" { "true" } else { "false" },
        db: database,
        table: name,
        change_lsn: change.sequence(),
        commit_lsn: commit.as_ref().map(|commit| commit.sequence),
        snapshot_number: change.snapshot(),
        context: commit.as_ref().and_then(|commit| commit.context.as_deref()),
    };
    let [before, after] = [before, after].map(|values| values.map(|it| Object(headings, it)));
    json::write_line(output, &Debezium { table, before, after, op, ts_ms, source })
}
