//! A connection to PostgreSQL. Values travel as text in both directions, under settings that fix
//! their spelling.

mod certificate;
mod link;
mod passfile;
mod server;
mod settings;
mod system;
mod tls;

use std::io::Cursor;
use std::time::Duration;

use futures_util::SinkExt;
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::types::Type;

pub(super) use link::Trouble;
pub(crate) use server::Server;

use link::{Link, failure};

use super::{Connection, Decode, Raw, Visit, convert, wait_millis};
use crate::{Column, ColumnType, Result, Value, Wait};

const COPY_BYTES: usize = 1 << 16;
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
    link: Link,
    wait: Wait,
}

impl Postgres {
    /// `wait` is how long a statement waits for a lock.
    pub fn connect(server: &Server, wait: Wait) -> Result<Self> {
        let lock_wait = if let Wait::For(limit) = wait { limit } else { Duration::ZERO };
        Ok(Self { link: server.connect(lock_wait)?, wait })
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

    /// Runs a `COPY FROM STDIN`. `next` adds to the data, and says whether there may be more.
    pub fn copy(
        &mut self,
        sql: &str,
        mut next: impl FnMut(&mut Vec<u8>) -> Result<bool>,
    ) -> Result<()> {
        let link = &self.link;
        let mut copy = std::pin::pin!(link.wait(link.client.copy_in(sql))?);
        let mut has_more = true;
        while has_more {
            let mut data = Vec::with_capacity(2 * COPY_BYTES);
            while has_more && data.len() < COPY_BYTES {
                has_more = next(&mut data)?;
            }
            link.wait(copy.send(Cursor::new(data)))?;
        }
        link.wait(copy.finish()).map(drop)
    }

    /// Text as SQL. A quoted literal has no type of its own, so it compares with any column.
    pub fn literal(text: &str) -> String {
        format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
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
        (ColumnType::Bytes, _) => {
            text.strip_prefix("\\x").and_then(|digits| hex::decode(digits).ok()).map(Value::from)
        }
        _ => None,
    };
    decoded.map_or_else(|| convert(raw, kind), Ok)
}

impl Connection for Postgres {
    fn bind(&self, value: &Raw, _: &mut Vec<Raw>) -> String {
        if value.is_null() { "NULL".into() } else { Self::literal(&value.to_string()) }
    }

    fn execute(&mut self, sql: &str, _: &[Raw]) -> Result<()> {
        self.link.wait(self.link.client.batch_execute(sql))
    }

    fn query(&mut self, sql: &str, _: &[Raw], visit: Visit<'_>) -> Result<()> {
        let fetch = format!("FETCH {FETCH_ROWS} FROM page");
        let mut next = &format!("DECLARE page NO SCROLL CURSOR FOR {sql}; {fetch}");
        loop {
            let mut count = 0;
            for message in self.link.wait(self.link.client.simple_query(next))? {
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
        let link = &self.link;
        let exists = "SELECT WHERE to_regclass($1) IS NOT NULL";
        if link.wait(link.client.query_opt(exists, &[&quoted]))?.is_none() {
            return Ok(None);
        }
        let statement = link.wait(link.client.prepare(&format!("SELECT * FROM {quoted}")))?;
        let columns = statement.columns().iter();
        Ok(Some(columns.map(|it| Column::new(it.name(), column_type(it.type_()))).collect()))
    }

    fn decode(&self) -> Decode {
        decode
    }
}
