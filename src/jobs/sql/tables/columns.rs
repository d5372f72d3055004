//! The columns that SQL sees in a relation: the table's own, and those that tell of a change.

use std::collections::HashSet;

use super::TableKind;
use crate::jobs::sql::text::{QueryText, free_name, quote_name};
use crate::jobs::sql::values::{Collation, Type};
use crate::{Column, ColumnType};

/// Columns that SQLite allows a table, hidden ones included.
pub const SQLITE_COLUMNS: usize = 2_000;

/// What a column of the virtual table holds. An index is that of one of the table's own columns.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Stored(usize),
    /// The same, or the bytes of a field that is not valid for its type. They can be shown, but
    /// nothing can be computed from them.
    AsItStands(usize),
    Before(usize),
    After(usize),
    Delta(usize),
    Op,
    Snapshot,
    SnapshotTime,
    Sequence,
    State,
    Changed,
    Audit(Audited),
    Argument(usize),
    /// What SQLite tells rows apart by, for an `OR` or a right join.
    Identity,
}

/// A part of a change's [`Audit`](crate::Audit).
#[derive(Clone, Copy, PartialEq)]
pub enum Audited {
    Time,
    Context,
    Commit,
}

pub struct Declared {
    pub name: String,
    pub content: Content,
    pub kind: Type,
}

impl Content {
    /// Whether `*` leaves it out.
    pub fn is_hidden(self) -> bool {
        use Content::{After, Argument, AsItStands, Audit, Before, Delta, Identity};
        matches!(
            self,
            AsItStands(_) | Before(_) | After(_) | Delta(_) | Audit(_) | Argument(_) | Identity
        )
    }
}

/// A name of ours gives way to one of the table's own.
pub fn declare(stored: &[Column], kind: TableKind, query: &QueryText) -> Vec<Declared> {
    let mut taken: HashSet<_> = stored.iter().map(|it| it.name.to_ascii_lowercase()).collect();
    let mut added = |name: &str, content, kind| {
        let name = free_name(name.to_owned(), |name| taken.insert(name.to_ascii_lowercase()));
        Declared { name, content, kind }
    };
    let own = || stored.iter().enumerate().map(|(at, it)| (at, &it.name, Type::from(it.kind)));
    let mut columns: Vec<_> = own()
        .map(|(at, name, kind)| Declared { name: name.clone(), content: Content::Stored(at), kind })
        .collect();
    if kind != TableKind::Records {
        let about_the_change = [
            added("op", Content::Op, Type::Text),
            added("snapshot", Content::Snapshot, Type::Integer),
            added("snapshot_time", Content::SnapshotTime, Type::Timestamp),
            added("sequence", Content::Sequence, Type::Integer),
            added("state", Content::State, Type::Integer),
        ];
        columns.splice(..0, about_the_change);
        columns.push(added("changed", Content::Changed, Type::Text));
    }
    // Arguments bind to the hidden columns in order, so one too many lands on the identity.
    for (at, name) in kind.arguments().iter().enumerate() {
        columns.push(added(name, Content::Argument(at), Type::Bytes));
    }
    columns.push(added("_identity", Content::Identity, Type::Bytes));
    if kind != TableKind::Records {
        let audit = [
            added("change_time", Content::Audit(Audited::Time), Type::Timestamp),
            added("change_context", Content::Audit(Audited::Context), Type::Text),
            added("change_commit", Content::Audit(Audited::Commit), Type::Text),
        ];
        columns.extend(audit.into_iter().filter(|it| query.mentions(&it.name)));
    }
    for (at, name, own) in own().filter(|_| kind != TableKind::Records) {
        let before = added(&format!("before_{name}"), Content::Before(at), own);
        let after = added(&format!("after_{name}"), Content::After(at), own);
        let is_amount = own.is_number() && own != Type::Bool;
        let delta = is_amount.then(|| added(&format!("delta_{name}"), Content::Delta(at), own));
        // All of them would leave room for only a quarter of the columns.
        columns
            .extend([before, after].into_iter().chain(delta).filter(|it| query.mentions(&it.name)));
    }
    let can_be_invalid = |&(at, ..): &(usize, _, _)| {
        stored[at].field.is_some()
            && !matches!(stored[at].kind, ColumnType::Text | ColumnType::Bytes)
    };
    let room = SQLITE_COLUMNS.saturating_sub(columns.len());
    for (at, name, own) in own().filter(can_be_invalid).take(room) {
        columns.push(added(&format!("{name} as it stands"), Content::AsItStands(at), own));
    }
    columns
}

pub fn create_table(columns: &[Declared]) -> String {
    let clauses = columns.iter().map(|Declared { name, content, kind }| {
        let hidden = if content.is_hidden() { "HIDDEN" } else { "" };
        let key = if *content == Content::Identity { "PRIMARY KEY" } else { "" };
        let collation = Collation::of(*kind).name();
        // An argument is declared so too, or SQLite would turn a label like '007' into a number.
        let kind = if *kind == Type::Bytes { "blob".to_owned() } else { kind.to_string() };
        format!("{} {hidden} {kind} COLLATE {collation} {key}", quote_name(name))
    });
    format!("CREATE TABLE x({}) WITHOUT ROWID", clauses.collect::<Vec<_>>().join(", "))
}
