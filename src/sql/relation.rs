//! One virtual table: the columns that SQLite sees, and the value of each for a row.
//!
//! The columns are those that the table has at the query's point. A row from another time is
//! matched to them by column id, so a rename changes nothing and a column not yet added is NULL.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rusqlite::vtab::{IndexInfo, VTab, VTabConnection, escape_double_quote, sqlite3_vtab};

use super::cursor::Cursor;
use super::decimals::DecimalColumn;
use super::plan::{self, Key};
use super::session::Session;
use super::values::{Declared, Sql};
use crate::{ChangeKind, Column, ColumnType, Error, Result, Row, Table, Value, limits};

/// Columns that SQLite allows a table, hidden ones included.
const SQLITE_COLUMNS: usize = 2_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Records,
    Changes,
    NetChanges,
    History,
}

impl Kind {
    pub fn suffix(self) -> &'static str {
        ["", "_changes", "_net_changes", "_history"][self as usize]
    }

    /// The points that it takes as a table-valued function. All are optional.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Records => &["as_of"],
            Self::Changes | Self::NetChanges => &["from_point", "to_point"],
            Self::History => &[],
        }
    }
}

/// What a module shows.
#[derive(Clone)]
pub(super) struct Subject {
    pub session: Arc<Session>,
    pub table: String,
    pub kind: Kind,
}

/// What a column of the virtual table holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    /// The table's column at this index.
    Stored(usize),
    /// The same in the superseded version.
    Before(usize),
    Op,
    Snapshot,
    SnapshotTime,
    Sequence,
    State,
    Changed,
    Argument(usize),
    /// What SQLite tells rows apart by, for an `OR` or a right join.
    Identity,
}

/// One of the table's own columns.
pub(super) struct Stored {
    pub column: Column,
    pub declared: Declared,
    decimal: Option<Arc<DecimalColumn>>,
}

#[repr(C)]
pub(super) struct Relation {
    base: sqlite3_vtab,
    pub subject: Subject,
    pub stored: Vec<Stored>,
    /// In the order of the declaration.
    pub contents: Vec<Content>,
    pub declared: Vec<Declared>,
    pub keys: Vec<Key>,
    /// How many records there are now, as a guess at any other time.
    pub records: u64,
}

#[allow(unsafe_code, reason = "rusqlite's VTab must be Send and must hold raw pointers")]
// SAFETY: only the pointers in `base` are not `Send`. They belong to SQLite, which touches them
// only during calls on the connection, and the connection is used by one thread at a time.
unsafe impl Send for Relation {}

#[allow(unsafe_code, reason = "rusqlite has no safe trait for a virtual table")]
// SAFETY: SQLite reads a `Relation` as an `sqlite3_vtab`, and it is `repr(C)` with that first.
unsafe impl VTab for Relation {
    type Aux = AssertUnwindSafe<Subject>;
    type Cursor<'a> = Cursor<'a>;

    fn connect(
        _: &mut VTabConnection,
        subject: Option<&Self::Aux>,
        _module: &str,
        _database: &str,
        _table: &str,
        _arguments: &[&str],
    ) -> rusqlite::Result<(Cow<'static, CStr>, Self)> {
        let subject = &subject.ok_or(rusqlite::Error::InvalidQuery)?.0;
        let (declaration, relation) = Self::new(subject).map_err(|it| subject.session.fail(it))?;
        Ok((CString::new(declaration)?.into(), relation))
    }

    fn best_index(&self, request: &mut IndexInfo) -> rusqlite::Result<bool> {
        plan::choose(self, request)
    }

    fn open(&self) -> rusqlite::Result<Cursor<'_>> {
        Ok(Cursor::new(self))
    }
}

impl Relation {
    fn new(subject: &Subject) -> Result<(String, Self)> {
        let Subject { session, table: name, kind } = subject;
        let present = session.view.table(name)?;
        if *kind != Kind::Records && !present.is_tracked() {
            return Err(Error::NotTracked { table: name.clone() });
        }
        let table = session.table(name, &session.query.as_of)?;
        let stored: Vec<_> = own_columns(table).map(|it| Stored::new(session, table, it)).collect();
        let (columns, declaration) = declare(&stored, *kind);
        let (contents, declared): (Vec<_>, _) = columns.into_iter().unzip();
        limits::check(
            "columns for SQL, which counts those it adds",
            contents.len(),
            SQLITE_COLUMNS,
        )?;
        let relation = Self {
            base: sqlite3_vtab::default(),
            subject: subject.clone(),
            keys: plan::keys(present, &stored),
            records: present.count()?,
            stored,
            contents,
            declared,
        };
        Ok((declaration, relation))
    }

    /// The value of anything but an argument.
    pub fn value<'a>(&self, row: &Row<'a>, content: Content) -> Result<Sql<'a>> {
        let number = |number: u64| Value::Integer(number.try_into().unwrap_or(i64::MAX));
        Ok(Sql::of(match content {
            Content::Stored(index) => return self.stored[index].value(row, index),
            Content::Before(index) => match row.before()? {
                Some(before) => return self.stored[index].value(&before, index),
                None => Value::Null,
            },
            Content::Op => Value::from(match row.kind() {
                Some(ChangeKind::Insert) => "insert",
                Some(ChangeKind::Update) => "update",
                Some(ChangeKind::Delete) => "delete",
                None => "untracked",
            }),
            Content::Snapshot => row.ct_info()?.snapshot().map(|it| number(it.0)).into(),
            Content::SnapshotTime => row.ct_info()?.time().into(),
            Content::Sequence => number(row.ct_info()?.sequence()),
            Content::State => number(row.ct_info()?.state().bits().into()),
            Content::Changed => {
                let name = |index| row.columns().get(index).map(|it: &Column| it.name.as_str());
                let names: Vec<_> = row.changed_columns()?.into_iter().filter_map(name).collect();
                (!names.is_empty()).then(|| names.join(",")).into()
            }
            Content::Identity => {
                let mut identity = row.id()?.as_bytes().to_vec();
                if self.subject.kind != Kind::Records {
                    identity.extend(row.ct_info()?.sequence().to_be_bytes());
                }
                identity.into()
            }
            Content::Argument(_) => Value::Null,
        }))
    }
}

/// A table of byte records with no fields has one column, the whole record.
fn own_columns(table: Table<'_>) -> impl Iterator<Item = Column> {
    let whole = table.columns().is_empty().then(|| Column::new("record", ColumnType::Text));
    table.columns().iter().cloned().chain(whole)
}

impl Stored {
    fn new(session: &Session, table: Table, column: Column) -> Self {
        let is_decimal = column.kind == ColumnType::Decimal;
        let decimal = is_decimal.then(|| session.decimals.of(table, &column));
        let declared = match &decimal {
            Some(decimal) if decimal.is_long() => Declared::LongDecimal,
            Some(decimal) => Declared::Decimal(decimal.number),
            None => Declared::Plain(column.kind),
        };
        Self { column, declared, decimal }
    }

    /// Its place among the columns of another time. It is usually still at `index`.
    pub fn find(&self, columns: &[Column], index: usize) -> Option<usize> {
        let is_same = |column: &Column| column.id() == self.column.id();
        columns
            .get(index)
            .filter(|it| is_same(it))
            .map(|_| index)
            .or_else(|| columns.iter().position(is_same))
    }

    fn value<'a>(&self, row: &Row<'a>, index: usize) -> Result<Sql<'a>> {
        let value = match self.find(row.columns(), index) {
            Some(place) => row.value(place)?,
            None if row.columns().is_empty() => row.bytes().into(),
            None => Value::Null,
        };
        let value = match value.column_type() {
            Some(kind) if kind != self.column.kind => {
                value.convert(self.column.kind).unwrap_or(value)
            }
            _ => value,
        };
        match (&value, &self.decimal) {
            (Value::Decimal(number), _) if self.declared == Declared::LongDecimal => {
                Ok(Sql::text(number))
            }
            (&Value::Decimal(number), Some(decimal)) => {
                let float = decimal.float(number).map(Sql::Real);
                float.ok_or_else(|| Error::invalid("a long decimal restarts the query"))
            }
            _ => Ok(Sql::of(value)),
        }
    }
}

/// The columns and their `CREATE TABLE`. A name of ours gives way to one of the table's own.
fn declare(stored: &[Stored], kind: Kind) -> (Vec<(Content, Declared)>, String) {
    use ColumnType::{Bytes, Integer, Text, Timestamp};
    let mut taken: HashSet<_> =
        stored.iter().map(|it| it.column.name.to_ascii_lowercase()).collect();
    let mut added = |name: &str, content, declared| {
        let mut name = name.to_owned();
        while !taken.insert(name.to_ascii_lowercase()) {
            name.insert(0, '_');
        }
        (name, content, declared)
    };
    let own = stored.iter().enumerate();
    let mut columns: Vec<_> = own
        .clone()
        .map(|(at, it)| (it.column.name.clone(), Content::Stored(at), it.declared))
        .collect();
    if kind != Kind::Records {
        let about_the_change = [
            added("op", Content::Op, Declared::Plain(Text)),
            added("snapshot", Content::Snapshot, Declared::Plain(Integer)),
            added("snapshot_time", Content::SnapshotTime, Declared::Plain(Timestamp)),
            added("sequence", Content::Sequence, Declared::Plain(Integer)),
            added("state", Content::State, Declared::Plain(Integer)),
        ];
        columns.splice(..0, about_the_change);
        columns.push(added("changed", Content::Changed, Declared::Plain(Text)));
    }
    // Arguments bind to the hidden columns in order, so one too many lands on the identity.
    let shown = columns.len();
    for (at, name) in kind.arguments().iter().enumerate() {
        columns.push(added(name, Content::Argument(at), Declared::Plain(Bytes)));
    }
    let identity = added("_identity", Content::Identity, Declared::Plain(Bytes));
    let primary_key = quote(&identity.0);
    columns.push(identity);
    for (at, it) in own.filter(|_| kind != Kind::Records) {
        columns.push(added(
            &format!("before_{}", it.column.name),
            Content::Before(at),
            it.declared,
        ));
    }

    let clauses = columns.iter().enumerate().map(|(at, (name, _, declared))| {
        let hidden = if at < shown { "" } else { "HIDDEN" };
        format!("{} {hidden} {declared} COLLATE {}, ", quote(name), declared.collation())
    });
    let clauses: String = clauses.collect();
    let declaration = format!("CREATE TABLE x({clauses}PRIMARY KEY({primary_key})) WITHOUT ROWID");
    (columns.into_iter().map(|(_, content, declared)| (content, declared)).collect(), declaration)
}

fn quote(name: &str) -> String {
    format!("\"{}\"", escape_double_quote(name))
}
