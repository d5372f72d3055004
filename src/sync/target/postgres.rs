//! PostgreSQL as a target. Changes are copied into a temporary table and merged from it.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};

use super::Changes;
use super::tables::Dialect;
use crate::sync::layout::{Replica, Slot};
use crate::sync::remote::postgres::{Postgres, failure};
use crate::sync::remote::{Connection, Server, join, quote, show};
use crate::{ChangeKind, ColumnType, Error, Result, Value, Wait};

const COPY_BUFFER_BYTES: usize = 1 << 16;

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

impl Postgres {
    /// Connects, and waits until no other sync is writing to the same schema.
    pub(super) fn writing(server: &Server, wait: Wait) -> Result<Self> {
        let mut database = Self::connect(server, wait)?;
        // At a stricter level, the position would be read as it was before the wait.
        database.begin_transaction("READ COMMITTED")?;
        let lock = "SET CONSTRAINTS ALL DEFERRED; \
            SELECT pg_advisory_xact_lock(hashtext('ctisam'), hashtext(current_schema()))";
        database.execute(lock, &[])?;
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
        let copy = self.client.copy_in(&sql).map_err(failure)?;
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
            "key {}: column {:?} holds a NUL character, which PostgreSQL cannot store; change \
             that record, then sync again",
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

fn interrupted(error: io::Error) -> Error {
    error.downcast().map_or_else(|error| Error::external("PostgreSQL", error), failure)
}
