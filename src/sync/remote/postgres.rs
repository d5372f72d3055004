//! A connection to PostgreSQL. Values travel as text in both directions, under settings that fix
//! their spelling.

use postgres::error::SqlState;
use postgres::types::Type;
use postgres::{Client, SimpleQueryMessage};

use super::server::{Server, explain};
use super::{Connection, Decode, Raw, Visit, busy, convert, wait_millis};
use crate::{Column, ColumnType, Error, Result, Value, Wait};

const FETCH_ROWS: usize = 1_000;

pub(crate) struct Postgres(pub Client);

impl Postgres {
    /// Connects, and waits until no other sync is writing to the same schema.
    pub fn writing(server: &Server, wait: Wait) -> Result<Self> {
        // At a stricter level, the position would be read as it was before the wait.
        let mut database = Self::begin(server, "READ COMMITTED", wait)?;
        let lock = "SELECT pg_advisory_xact_lock(hashtext('ctisam'), hashtext(current_schema()))";
        database.execute(lock, &[])?;
        Ok(database)
    }

    /// Connects, and sees the database as of its first query.
    #[cfg(feature = "import")]
    pub fn reading(server: &Server, wait: Wait) -> Result<Self> {
        Self::begin(server, "REPEATABLE READ READ ONLY", wait)
    }

    fn begin(server: &Server, isolation: &str, wait: Wait) -> Result<Self> {
        let mut database = Self(server.connect()?);
        let begin = format!(
            "BEGIN ISOLATION LEVEL {isolation}; SET CONSTRAINTS ALL DEFERRED; \
             SET LOCAL lock_timeout = {}; SET LOCAL cursor_tuple_fraction = 1; \
             SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; \
             SET LOCAL bytea_output = 'hex'; SET LOCAL extra_float_digits = 3",
            wait_millis(wait)
        );
        database.execute(&begin, &[])?;
        Ok(database)
    }
}

pub(crate) fn failure(error: postgres::Error) -> Error {
    match error.code() {
        Some(&SqlState::LOCK_NOT_AVAILABLE) => busy(),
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
        (ColumnType::Timestamp | ColumnType::Date, _) => text
            .strip_suffix("+00")
            .or(Some(text))
            .and_then(|time| Value::Timestamp(time.parse().ok()?).convert(kind)),
        _ => None,
    };
    decoded.map_or_else(|| convert(raw, kind), Ok)
}

fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}

impl Connection for Postgres {
    /// A quoted literal has no type of its own, so it compares with a column of any type.
    fn bind(&self, value: &Raw, _: &mut Vec<Raw>) -> String {
        match value {
            Value::Null => "NULL".into(),
            _ => format!("E'{}'", value.to_string().replace('\\', "\\\\").replace('\'', "''")),
        }
    }

    fn execute(&mut self, sql: &str, _: &[Raw]) -> Result<()> {
        self.0.batch_execute(sql).map_err(failure)
    }

    fn query(&mut self, sql: &str, _: &[Raw], visit: Visit<'_>) -> Result<()> {
        let fetch = format!("FETCH {FETCH_ROWS} FROM page");
        let mut next = &format!("DECLARE page NO SCROLL CURSOR FOR {sql}; {fetch}");
        loop {
            let mut count = 0;
            for message in self.0.simple_query(next).map_err(failure)? {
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
        let exists = self.0.query_opt("SELECT WHERE to_regclass($1) IS NOT NULL", &[&quoted]);
        if exists.map_err(failure)?.is_none() {
            return Ok(None);
        }
        let statement = self.0.prepare(&format!("SELECT * FROM {quoted}")).map_err(failure)?;
        let columns = statement.columns().iter();
        Ok(Some(columns.map(|it| Column::new(it.name(), column_type(it.type_()))).collect()))
    }

    fn decode(&self) -> Decode {
        decode
    }

    #[cfg(feature = "import")]
    fn json_array(&self) -> &'static str {
        "json_agg"
    }
}
