//! SQLite, as a target and as a source. Decimals, dates and timestamps are stored as the text
//! that they print as, since SQLite has no exact type for them.

use std::path::Path;
use std::time::Duration;

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, Statement, ToSql, params_from_iter};

use super::connection::{Connection, Decode, Raw, Visit, convert, external, join, quote};
use super::layout::{Replica, Slot};
use super::tables::Dialect;
use super::target::{Changes, busy, wait_millis};
use crate::{ChangeKind, Column, ColumnType, Error, Result, Value, Wait};

pub(crate) struct Sqlite(rusqlite::Connection);

impl Sqlite {
    /// Opens the file, creating it if need be, and takes its write lock.
    pub(super) fn writing(path: &Path, wait: Wait) -> Result<Self> {
        // With foreign keys off, no delete of ours cascades into someone else's table.
        let begin = "PRAGMA foreign_keys = OFF; PRAGMA cache_size = -65536; BEGIN IMMEDIATE";
        Self::open(path, OpenFlags::SQLITE_OPEN_CREATE, wait, begin)
    }

    /// Opens the file and sees it as of one moment.
    pub fn reading(path: &Path, wait: Wait) -> Result<Self> {
        // Not opened read-only, which would fail on the journal that a crashed writer left.
        let begin = "PRAGMA query_only = ON; BEGIN; SELECT count(*) FROM sqlite_schema";
        Self::open(path, OpenFlags::empty(), wait, begin)
    }

    fn open(path: &Path, flags: OpenFlags, wait: Wait, begin: &str) -> Result<Self> {
        // An absolute path cannot be taken for `:memory:` or for a URI.
        let absolute = std::path::absolute(path).map_err(Error::io("resolve", path))?;
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let opened = rusqlite::Connection::open_with_flags(absolute, flags).and_then(|database| {
            database.busy_timeout(Duration::from_millis(wait_millis(wait).into()))?;
            database.execute_batch(begin)?;
            Ok(database)
        });
        opened.map(Self).map_err(|error| match failure(error) {
            Error::External { source, .. } => external(format!("cannot open {path:?}"), source),
            other => other,
        })
    }

    fn prepare(&self, sql: &str) -> Result<Statement<'_>> {
        self.0.prepare(sql).map_err(failure)
    }
}

pub(crate) fn failure(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => busy(),
        _ => external("SQLite", error),
    }
}

struct Bound<'a>(&'a Value<'a>);

impl ToSql for Bound<'_> {
    fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
        match self.0 {
            Value::Null => to.assign_null(),
            Value::Text(text) => text.to_sql(to),
            Value::Bytes(bytes) => bytes.to_sql(to),
            Value::Bool(value) => value.to_sql(to),
            Value::Integer(value) => value.to_sql(to),
            // SQLite would turn a NaN into NULL.
            Value::Float(value) if !value.is_nan() => value.to_sql(to),
            other => other.to_string().to_sql(to),
        }
    }
}

fn run<'a>(
    statement: &mut Statement<'_>,
    values: impl IntoIterator<Item = &'a Value<'a>>,
) -> rusqlite::Result<usize> {
    statement.execute(params_from_iter(values.into_iter().map(Bound)))
}

fn raw(value: ValueRef<'_>) -> Raw {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(value) => value.into(),
        ValueRef::Real(value) => value.into(),
        ValueRef::Text(bytes) => {
            String::from_utf8(bytes.into()).map_or_else(|_| bytes.to_vec().into(), Value::from)
        }
        ValueRef::Blob(bytes) => bytes.to_vec().into(),
    }
}

/// Follows SQLite's rules of affinity. Dates stay text, because every application has its own
/// spelling of them.
fn column_type(declared: &str) -> ColumnType {
    const RULES: [(&[&str], ColumnType); 6] = [
        (&["INT"], ColumnType::Integer),
        (&["CHAR", "CLOB", "TEXT"], ColumnType::Text),
        (&["BLOB"], ColumnType::Bytes),
        (&["REAL", "FLOA", "DOUB"], ColumnType::Float),
        (&["BOOL"], ColumnType::Bool),
        (&["DECIMAL", "NUMERIC"], ColumnType::Decimal),
    ];
    let declared = declared.to_ascii_uppercase();
    let rule = RULES.iter().find(|(words, _)| words.iter().any(|word| declared.contains(word)));
    rule.map_or(ColumnType::Text, |&(_, kind)| kind)
}

impl Connection for Sqlite {
    fn bind(&self, value: &Raw, parameters: &mut Vec<Raw>) -> String {
        parameters.push(value.clone());
        format!("?{}", parameters.len())
    }

    fn execute(&mut self, sql: &str, parameters: &[Raw]) -> Result<()> {
        run(&mut self.prepare(sql)?, parameters).map(drop).map_err(failure)
    }

    fn query(&mut self, sql: &str, parameters: &[Raw], visit: Visit<'_>) -> Result<()> {
        let mut statement = self.0.prepare_cached(sql).map_err(failure)?;
        let width = statement.column_count();
        let parameters = params_from_iter(parameters.iter().map(Bound));
        let mut rows = statement.query(parameters).map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            let values = (0..width).map(|index| row.get_ref(index).map(raw));
            visit(values.collect::<Result<_, _>>().map_err(failure)?)?;
        }
        Ok(())
    }

    fn describe(&mut self, quoted: &str) -> Result<Option<Vec<Column>>> {
        let statement = match self.0.prepare(&format!("SELECT * FROM {quoted}")) {
            Err(error) if error.to_string().starts_with("no such table") => return Ok(None),
            prepared => prepared.map_err(failure)?,
        };
        let columns = statement.columns().map(|column| {
            Column::new(column.name(), column_type(column.decl_type().unwrap_or_default()))
        });
        Ok(Some(columns.collect()))
    }

    fn decode(&self) -> Decode {
        |raw, kind| match (raw, kind) {
            (Value::Integer(flag @ (0 | 1)), ColumnType::Bool) => Ok((flag == 1).into()),
            (raw, kind) => convert(raw, kind),
        }
    }

    fn json_array(&self) -> &'static str {
        "json_group_array"
    }
}

impl Dialect for Sqlite {
    const KEY: &str = "PRIMARY KEY";
    const EMPTY: &str = "DELETE FROM";
    const NAME_BYTES: usize = usize::MAX;

    fn type_name(kind: ColumnType) -> &'static str {
        match kind {
            ColumnType::Text | ColumnType::Decimal => "TEXT",
            ColumnType::Bytes => "BLOB",
            ColumnType::Bool => "BOOLEAN",
            // An INTEGER key would be the rowid, which turns NULL into the next number.
            ColumnType::Integer => "BIGINT",
            ColumnType::Float => "REAL",
            ColumnType::Date => "DATE",
            ColumnType::Timestamp => "TIMESTAMP",
        }
    }

    /// SQLite cannot change a type, so the table is made again, with the columns, indexes and
    /// triggers that others gave it.
    fn retype(&mut self, replica: &Replica, _: &[&Slot]) -> Result<()> {
        let (table, name) = (quote(&replica.name), [replica.name.clone().into()]);
        let columns = "SELECT name, type || coalesce(' DEFAULT (' || dflt_value || ')', '') \
            FROM pragma_table_info(?1)";
        let mut columns = self.rows(columns, &name)?;
        let own = &replica.layout.columns;
        columns.retain(|column| own.iter().all(|slot| column[0].as_str() != Some(&slot.name)));
        let attached = "SELECT sql FROM sqlite_schema \
            WHERE tbl_name = ?1 COLLATE NOCASE AND type <> 'table' AND sql IS NOT NULL";
        let attached = self.rows(attached, &name)?;

        let mut script = vec![format!("DROP TABLE {table}"), replica.create_table::<Self>()];
        script.extend(columns.iter().map(|column| {
            format!("ALTER TABLE {table} ADD {} {}", quote(&column[0].to_string()), column[1])
        }));
        script.extend(attached.iter().flatten().map(Value::to_string));
        script.iter().try_for_each(|sql| self.execute(sql, &[]))
    }

    fn write(&mut self, replica: &Replica, full: bool, changes: Changes<'_, '_>) -> Result<()> {
        let mut writer = Writer::new(self, replica)?;
        let mut postponed = Vec::new();
        for change in changes {
            let change = change?;
            let written = match change.kind {
                _ if full => run(&mut writer.insert, &change.values),
                ChangeKind::Delete => writer.delete(&change.values),
                _ => writer.put(&change.values),
            };
            let Err(error) = written else { continue };
            if full || error.sqlite_error_code() != Some(ErrorCode::ConstraintViolation) {
                return Err(failure(error));
            }
            // SQLite checks a unique index row by row, and the row that holds this value may be
            // about to give it up. A real violation fails again at the end.
            writer.delete(&change.values).map_err(failure)?;
            postponed.push(change.values);
        }
        postponed.iter().try_for_each(|row| run(&mut writer.insert, row).map(drop).map_err(failure))
    }
}

/// The prepared statements for one table.
struct Writer<'a> {
    replica: &'a Replica,
    insert: Statement<'a>,
    update: Statement<'a>,
    delete: Statement<'a>,
}

impl<'a> Writer<'a> {
    fn new(database: &'a Sqlite, replica: &'a Replica) -> Result<Self> {
        let (table, names) = (quote(&replica.name), replica.quoted());
        let key = &replica.layout.key;
        let list = names.join(", ");
        let marks = vec!["?"; names.len()].join(", ");
        // Setting a key column would rewrite its index entry, but something must be set.
        let set = (0..names.len()).filter(|index| !key.contains(index) || key.len() >= names.len());
        let set = join(set.map(|index| format!("{} = ?{}", names[index], index + 1)), ", ");
        let found = key.iter().map(|&index| format!("{} IS ?{}", names[index], index + 1));
        let found = join(found, " AND ");
        Ok(Self {
            replica,
            insert: database.prepare(&format!("INSERT INTO {table} ({list}) VALUES ({marks})"))?,
            update: database.prepare(&format!("UPDATE {table} SET {set} WHERE {found}"))?,
            delete: database.prepare(&format!("DELETE FROM {table} WHERE {found}"))?,
        })
    }

    fn put(&mut self, values: &[Value<'_>]) -> rusqlite::Result<usize> {
        match run(&mut self.update, values)? {
            0 => run(&mut self.insert, values),
            updated => Ok(updated),
        }
    }

    fn delete(&mut self, values: &[Value<'_>]) -> rusqlite::Result<usize> {
        let through_key = self.replica.layout.key.iter().max().map_or(0, |last| last + 1);
        run(&mut self.delete, values.iter().take(through_key))
    }
}
