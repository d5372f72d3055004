//! Other databases, as both sync and import use them. Every name that reaches one goes through
//! [`quote`], and every value through [`Connection::bind`] or a prepared statement.

pub(crate) mod as_text;
mod calendar;
mod comparison;
mod endpoint;
pub(crate) mod postgres;
pub(crate) mod sqlite;

pub use comparison::Comparison;
pub use endpoint::Endpoint;
pub(crate) use endpoint::Place;

use crate::{Column, ColumnType, Error, Result, Value, Wait};

/// A value as the other database spells it. It can be bound again as it is, and becomes one of
/// ours through [`Connection::decode`].
pub(crate) type Raw = Value<'static>;

/// Takes each row of a result in turn.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Vec<Raw>) -> Result<()>;

/// A connection. A transaction that is open when it is dropped is rolled back.
pub(crate) trait Connection {
    /// The SQL that stands for `value`, in a statement that is then run with `parameters`.
    fn bind(&self, value: &Raw, parameters: &mut Vec<Raw>) -> String;

    /// Runs one statement that returns no rows.
    fn execute(&mut self, sql: &str, parameters: &[Raw]) -> Result<()>;

    /// Runs a query, holding only a few of its rows at a time.
    fn query(&mut self, sql: &str, parameters: &[Raw], visit: Visit<'_>) -> Result<()>;

    /// The columns of a table or view, given its quoted name; `None` if there is none.
    fn describe(&mut self, quoted: &str) -> Result<Option<Vec<Column>>>;

    /// Turns a raw value into a `kind`, or gives it back if it is not exactly one.
    fn decode(&self) -> Decode;

    /// Runs a query whose whole result is small.
    fn rows(&mut self, sql: &str, parameters: &[Raw]) -> Result<Vec<Vec<Raw>>> {
        let mut rows = Vec::new();
        self.query(sql, parameters, &mut |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }
}

/// See [`Connection::decode`]. It borrows nothing, so it can be called while a query runs.
pub(crate) type Decode = fn(Raw, ColumnType) -> Result<Value<'static>, Raw>;

/// The decoding that both databases fall back on.
pub(super) fn convert(raw: Raw, kind: ColumnType) -> Result<Value<'static>, Raw> {
    if raw.column_type() == Some(kind) {
        return Ok(raw);
    }
    let time = || match kind {
        ColumnType::Date | ColumnType::Timestamp => calendar::read(raw.as_str()?, kind),
        _ => None,
    };
    raw.convert(kind).or_else(time).ok_or(raw)
}

/// A name as an SQL identifier.
pub(crate) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The items, with `separator` between them.
pub(crate) fn join(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    items.into_iter().collect::<Vec<_>>().join(separator)
}

/// Values for a message, such as `("Oslo", 7, NULL)`.
pub(crate) fn show<'a, 'v: 'a>(values: impl IntoIterator<Item = &'a Value<'v>>) -> String {
    let shown = values.into_iter().map(|value| match value {
        Value::Null => "NULL".into(),
        Value::Text(text) => format!("{:?}", text.chars().take(200).collect::<String>()),
        other => other.to_string(),
    });
    match shown.collect::<Vec<String>>().as_slice() {
        [only] => only.clone(),
        several => format!("({})", several.join(", ")),
    }
}

/// For `map_err`: says in which table a refusal, or another system's failure, was met.
pub(crate) fn in_table(table: &str) -> impl FnOnce(Error) -> Error {
    move |error| match error {
        Error::External { context, source } => {
            Error::external(format!("table {table:?}: {context}"), source)
        }
        Error::Invalid { message, remedies } if !message.starts_with("table ") => {
            Error::Invalid { message: format!("table {table:?}: {message}"), remedies }
        }
        other => other,
    }
}

/// Whether the same work may succeed later, with nobody doing anything about it.
pub(super) fn is_passing(error: &Error) -> bool {
    match error {
        Error::External { source, .. } => {
            source.downcast_ref::<postgres::Trouble>().is_some_and(|trouble| trouble.is_passing)
        }
        other => matches!(other, Error::Busy { .. }),
    }
}

pub(super) fn busy() -> Error {
    Error::Busy { reason: "another sync, or another program, has locked the other database" }
}

/// The wait as the databases take it: milliseconds, in 31 bits, where 0 may mean forever.
pub(super) fn wait_millis(wait: Wait) -> u32 {
    const LONGEST: u32 = i32::MAX as u32;
    match wait {
        Wait::No => 1,
        Wait::For(duration) => duration.as_millis().clamp(1, LONGEST.into()) as u32,
        Wait::Forever => LONGEST,
    }
}
