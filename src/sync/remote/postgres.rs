//! A connection to PostgreSQL. Values travel as text in both directions, under settings that fix
//! their spelling.

use postgres::error::SqlState;
use postgres::types::Type;
use postgres::{Client, SimpleQueryMessage};

use super::server::{Server, explain};
use super::{Connection, Decode, Raw, Visit, busy, convert, wait_millis};
use crate::{Column, ColumnType, Error, Result, Value, Wait};

const FETCH_ROWS: usize = 1_000;

/// Every setting on which the spelling of a value depends, so that a change at the server is not a
/// change of every row. With row security off, a query that it would filter fails instead.
const SETTINGS: [&str; 9] = [
    "TimeZone = 'UTC'",
    "DateStyle = 'ISO, YMD'",
    "IntervalStyle = 'postgres'",
    "bytea_output = 'hex'",
    "extra_float_digits = 3",
    "xmlbinary = 'base64'",
    "quote_all_identifiers = off",
    "row_security = off",
    "cursor_tuple_fraction = 1",
];

pub(crate) struct Postgres {
    pub client: Client,
    wait: Wait,
}

impl Postgres {
    /// `wait` is how long a statement waits for a lock.
    pub fn connect(server: &Server, wait: Wait) -> Result<Self> {
        Ok(Self { client: server.connect()?, wait })
    }

    /// The settings last only as long as the transaction, as a pool may share the session.
    pub fn begin_transaction(&mut self, isolation: &str) -> Result<()> {
        let begin = format!(
            "BEGIN ISOLATION LEVEL {isolation}; SET LOCAL lock_timeout = {}; SET LOCAL {}",
            wait_millis(self.wait),
            SETTINGS.join("; SET LOCAL ")
        );
        self.execute(&begin, &[])
    }

    /// Text as SQL. A quoted literal has no type of its own, so it compares with any column.
    pub fn literal(text: &str) -> String {
        format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
    }
}

pub(crate) fn failure(error: postgres::Error) -> Error {
    match error.as_db_error() {
        Some(refusal) if *refusal.code() == SqlState::LOCK_NOT_AVAILABLE => busy(),
        // Its code is that of any lacking privilege, and its words are in the server's language.
        Some(refusal) if refusal.routine() == Some("check_enable_rls") => Error::invalid(format!(
            "{}; connect as a role that sees every row, or if an import is meant to see only \
             some, put row_security = true in its job",
            refusal.message()
        )),
        _ => Error::external("PostgreSQL", explain(&error)),
    }
}

fn column_type(declared: &Type) -> ColumnType {
    match *declared {
        Type::BOOL => ColumnType::Bool,
        Type::INT2 | Type::INT4 | Type::INT8 => ColumnType::Integer,
        Type::NUMERIC => ColumnType::Decimal,
        Type::FLOAT4 | Type::FLOAT8 => ColumnType::Float,
        Type::BYTEA => ColumnType::Bytes,
        Type::DATE => ColumnType::Date,
        Type::TIMESTAMP | Type::TIMESTAMPTZ => ColumnType::Timestamp,
        _ => ColumnType::Text,
    }
}

fn decode(raw: Raw, kind: ColumnType) -> Result<Value<'static>, Raw> {
    let Some(text) = raw.as_str() else { return Ok(raw) };
    let decoded = match (kind, text) {
        (ColumnType::Bool, "t" | "f") => Some((text == "t").into()),
        (ColumnType::Bytes, _) => text.strip_prefix("\\x").and_then(from_hex).map(Value::from),
        _ => None,
    };
    decoded.map_or_else(|| convert(raw, kind), Ok)
}

fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}

impl Connection for Postgres {
    fn bind(&self, value: &Raw, _: &mut Vec<Raw>) -> String {
        if value.is_null() { "NULL".into() } else { Self::literal(&value.to_string()) }
    }

    fn execute(&mut self, sql: &str, _: &[Raw]) -> Result<()> {
        self.client.batch_execute(sql).map_err(failure)
    }

    fn query(&mut self, sql: &str, _: &[Raw], visit: Visit<'_>) -> Result<()> {
        let fetch = format!("FETCH {FETCH_ROWS} FROM page");
        let mut next = &format!("DECLARE page NO SCROLL CURSOR FOR {sql}; {fetch}");
        loop {
            let mut count = 0;
            for message in self.client.simple_query(next).map_err(failure)? {
                let SimpleQueryMessage::Row(row) = message else { continue };
                let cell = |index| Ok(row.try_get(index)?.map(str::to_owned).into());
                visit((0..row.len()).map(cell).collect::<Result<_, _>>().map_err(failure)?)?;
                count += 1;
            }
            if count < FETCH_ROWS {
                return self.execute("CLOSE page", &[]);
            }
            next = &fetch;
        }
    }

    fn describe(&mut self, quoted: &str) -> Result<Option<Vec<Column>>> {
        let exists = self.client.query_opt("SELECT WHERE to_regclass($1) IS NOT NULL", &[&quoted]);
        if exists.map_err(failure)?.is_none() {
            return Ok(None);
        }
        let statement = self.client.prepare(&format!("SELECT * FROM {quoted}")).map_err(failure)?;
        let columns = statement.columns().iter();
        Ok(Some(columns.map(|it| Column::new(it.name(), column_type(it.type_()))).collect()))
    }

    fn decode(&self) -> Decode {
        decode
    }
}
