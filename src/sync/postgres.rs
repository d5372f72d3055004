//! PostgreSQL, as a target and as a source. Values travel as text in both directions, under
//! settings that fix their spelling. Changes are copied into a temporary table and merged from it.

use std::collections::BTreeSet;
use std::error::Error as _;
use std::io::{self, BufWriter, Write};

use postgres::error::SqlState;
use postgres::types::Type;
use postgres::{Client, SimpleQueryMessage};

use super::connection::{Connection, Decode, Raw, Visit, convert, external, join, quote, show};
use super::layout::{Replica, Slot};
use super::server::Server;
use super::tables::Dialect;
use super::target::{Changes, busy, wait_millis};
use crate::{ChangeKind, Column, ColumnType, Error, Result, Value, Wait};

const FETCH_ROWS: usize = 1_000;
const COPY_BUFFER_BYTES: usize = 1 << 16;

pub(crate) struct Postgres(Client);

impl Postgres {
    /// Connects, and waits until no other sync is writing to the same schema.
    pub(super) fn writing(server: &Server, wait: Wait) -> Result<Self> {
        // At a stricter level, the position would be read as it was before the wait.
        let mut database = Self::begin(server, "READ COMMITTED", wait)?;
        let lock = "SELECT pg_advisory_xact_lock(hashtext('ctisam'), hashtext(current_schema()))";
        database.execute(lock, &[])?;
        Ok(database)
    }

    /// Connects, and sees the database as of its first query.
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

    /// Streams rows into `table`. When `staged`, each ends in whether it is a delete. Returns
    /// every pattern of NULL that the keys showed.
    fn copy(
        &mut self,
        table: &str,
        replica: &Replica,
        staged: bool,
        changes: Changes<'_, '_>,
    ) -> Result<BTreeSet<Vec<bool>>> {
        let flag = if staged { ", _ctisam_deleted" } else { "" };
        let sql = format!("COPY {table} ({}{flag}) FROM STDIN", replica.quoted().join(", "));
        let copy = self.0.copy_in(&sql).map_err(failure)?;
        let mut out = BufWriter::with_capacity(COPY_BUFFER_BYTES, copy);
        let mut patterns = BTreeSet::new();
        for change in changes {
            let mut change = change?;
            patterns.insert(replica.layout.key_of(&change.values).map(Value::is_null).collect());
            if change.kind == ChangeKind::Delete {
                // Only the key matters, and the rest may be something that PostgreSQL refuses.
                let cells = change.values.iter_mut().enumerate();
                let rest = cells.filter(|(index, _)| !replica.layout.key.contains(index));
                rest.for_each(|(_, value)| *value = Value::Null);
            }
            check_text(replica, &change.values)?;
            change.values.extend(staged.then_some((change.kind == ChangeKind::Delete).into()));
            write_row(&mut out, &change.values).map_err(interrupted)?;
        }
        let copy = out.into_inner().map_err(|error| interrupted(error.into_error()))?;
        copy.finish().map_err(failure)?;
        Ok(patterns)
    }

    /// Merges the staged rows whose keys have this pattern of NULL. `IS NOT DISTINCT FROM` would
    /// cover all patterns at once, but cannot use an index.
    fn merge(&mut self, replica: &Replica, nulls: &[bool]) -> Result<()> {
        let (table, names) = (quote(&replica.name), replica.quoted());
        let key = || replica.layout.key_of(&names).zip(nulls);
        let staged = key().map(|(name, null)| format!("(s.{name} IS NULL) = {null}"));
        let staged = join(staged, " AND ");
        let same = key().map(|(name, null)| match null {
            true => format!("t.{name} IS NULL"),
            false => format!("t.{name} = s.{name}"),
        });
        let same = join(same, " AND ");
        let set = join(names.iter().map(|name| format!("{name} = s.{name}")), ", ");
        let list = names.join(", ");
        let merge = format!(
            "DELETE FROM {table} t USING _ctisam_stage s \
                 WHERE s._ctisam_deleted AND {staged} AND {same}; \
             UPDATE {table} t SET {set} FROM _ctisam_stage s \
                 WHERE NOT s._ctisam_deleted AND {staged} AND {same}; \
             INSERT INTO {table} ({list}) SELECT {list} FROM _ctisam_stage s \
                 WHERE NOT s._ctisam_deleted AND {staged} \
                 AND NOT EXISTS (SELECT FROM {table} t WHERE {same})"
        );
        self.execute(&merge, &[])
    }
}

fn check_text(replica: &Replica, values: &[Value<'_>]) -> Result<()> {
    let mut cells = replica.layout.columns.iter().zip(values);
    match cells.find(|(_, value)| value.as_str().is_some_and(|text| text.contains('\0'))) {
        None => Ok(()),
        Some((slot, _)) => Err(Error::invalid(format!(
            "table {:?}, key {}: column {:?} holds a NUL character, which PostgreSQL cannot \
             store; change that record, then sync again",
            replica.name,
            show(replica.layout.key_of(values)),
            slot.name
        ))),
    }
}

/// One line of COPY's text format.
fn write_row(out: &mut impl Write, values: &[Value<'_>]) -> io::Result<()> {
    for (index, value) in values.iter().enumerate() {
        if index > 0 {
            out.write_all(b"\t")?;
        }
        match value {
            Value::Null => out.write_all(b"\\N")?,
            Value::Bytes(_) => write!(out, "\\\\x{value}")?,
            Value::Text(text) => {
                let special = |byte: &u8| b"\\\t\n\r".contains(byte);
                for piece in text.as_bytes().split_inclusive(special) {
                    match piece.split_last().filter(|(last, _)| special(last)) {
                        Some((last, plain)) => {
                            out.write_all(plain)?;
                            write!(out, "{}", last.escape_ascii())?;
                        }
                        None => out.write_all(piece)?,
                    }
                }
            }
            _ => write!(out, "{value}")?,
        }
    }
    out.write_all(b"\n")
}

/// The client's error with its causes, which its own message leaves out.
pub(super) fn explain(error: &postgres::Error) -> String {
    if let Some(refusal) = error.as_db_error() {
        let parts = [Some(refusal.message()), refusal.detail(), refusal.where_()];
        return parts.into_iter().flatten().collect::<Vec<_>>().join("; ");
    }
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

fn failure(error: postgres::Error) -> Error {
    match error.code() {
        Some(&SqlState::LOCK_NOT_AVAILABLE) => busy(),
        _ => external("PostgreSQL", explain(&error)),
    }
}

fn interrupted(error: io::Error) -> Error {
    error.downcast().map_or_else(|error| external("PostgreSQL", error), failure)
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

    fn json_array(&self) -> &'static str {
        "json_agg"
    }
}

impl Dialect for Postgres {
    const KEY: &str = "UNIQUE";
    const EMPTY: &str = "TRUNCATE";
    const NAME_BYTES: usize = 63;

    fn type_name(kind: ColumnType) -> &'static str {
        match kind {
            ColumnType::Text => "text",
            ColumnType::Bytes => "bytea",
            ColumnType::Bool => "boolean",
            ColumnType::Integer => "bigint",
            ColumnType::Decimal => "numeric",
            ColumnType::Float => "double precision",
            ColumnType::Date => "date",
            ColumnType::Timestamp => "timestamptz",
        }
    }

    fn retype(&mut self, replica: &Replica, columns: &[&Slot]) -> Result<()> {
        let changes = columns.iter().map(|slot| {
            format!("ALTER {} TYPE {} USING NULL", quote(&slot.name), Self::type_name(slot.kind))
        });
        self.execute(&format!("ALTER TABLE {} {}", quote(&replica.name), join(changes, ", ")), &[])
    }

    fn write(&mut self, replica: &Replica, full: bool, changes: Changes<'_, '_>) -> Result<()> {
        let table = quote(&replica.name);
        if full {
            self.copy(&table, replica, false, changes)?;
            // The next merge is planned from these statistics.
            return self.execute(&format!("ANALYZE {table}"), &[]);
        }
        let columns = join(replica.layout.columns.iter().map(Slot::declaration::<Self>), ", ");
        let stage = format!("CREATE TEMP TABLE _ctisam_stage ({columns}, _ctisam_deleted boolean)");
        self.execute(&stage, &[])?;
        let patterns = self.copy("_ctisam_stage", replica, true, changes)?;
        self.execute("ANALYZE _ctisam_stage", &[])?;
        patterns.iter().try_for_each(|nulls| self.merge(replica, nulls))?;
        self.execute("DROP TABLE _ctisam_stage", &[])
    }
}
