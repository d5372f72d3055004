//! A connection to SQLite. Decimals, dates and timestamps are bound as the text that they print
//! as, since SQLite has no exact type for them.

use std::path::Path;
use std::time::Duration;

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, Statement, ToSql, params_from_iter};

use super::{Connection, Decode, Raw, Visit, busy, convert, wait_millis};
use crate::{Column, ColumnType, Error, Result, Value, Wait};

pub(crate) struct Sqlite(rusqlite::Connection);

#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "sync and import each use one, and either may be built alone")]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

impl Sqlite {
    pub fn open(path: &Path, if_missing: IfMissing, wait: Wait) -> Result<Self> {
        // An absolute path cannot be taken for `:memory:` or for a URI.
        let absolute = std::path::absolute(path).map_err(Error::io("resolve", path))?;
        // Opening read-only would fail on the journal that a crashed writer left.
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, if_missing == IfMissing::Create);
        let opened = rusqlite::Connection::open_with_flags(absolute, flags).and_then(|database| {
            database.busy_timeout(Duration::from_millis(wait_millis(wait).into()))?;
            // Only a read shows whether the file is a database.
            database.execute_batch("SELECT count(*) FROM sqlite_schema")?;
            Ok(database)
        });
        opened.map(Self).map_err(|error| match failure(error) {
            Error::External { source, .. } => {
                Error::external(format!("cannot open {path:?}"), source)
            }
            other => other,
        })
    }

    pub fn prepare(&self, sql: &str) -> Result<Statement<'_>> {
        self.0.prepare(sql).map_err(failure)
    }
}

pub(crate) fn failure(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => busy(),
        _ => Error::external("SQLite", error),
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

pub(crate) fn run<'a>(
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
}
