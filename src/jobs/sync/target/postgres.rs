//! PostgreSQL as a target. Rows are copied into a temporary table and merged from it.
//!
//! A report that is running must never see a table empty, as it would after a `TRUNCATE` or a
//! rewrite. So even a full copy is merged, and a table that has to be made anew is filled with
//! frozen rows, which every snapshot sees.

use std::collections::BTreeSet;
use std::io::Write as _;

use super::OutgoingRows;
use super::tables::{Dialect, Fill, Outdated};
use crate::jobs::remote::postgres::{Postgres, Server};
use crate::jobs::remote::{Connection, join, quote, show};
use crate::jobs::sync::layout::{Replica, ReplicaColumn};
use crate::{ChangeKind, ColumnType, Error, Result, Value, Wait};

const STAGE: &str = "pg_temp._ctisam_stage";
const DELETED: &str = "pg_temp._ctisam_deleted";

/// One schema of a database. Each name is qualified with it, whatever else is on the search path.
pub(super) struct Namespace {
    database: Postgres,
    name: String,
}

/// What a copy has left for the merge to do.
#[derive(Default)]
struct Copied {
    /// Each pattern of NULL that the keys showed.
    patterns: BTreeSet<Vec<bool>>,
    /// The keys to delete, in COPY's format.
    deleted: Vec<u8>,
}

impl Dialect for Namespace {
    const KEY: &str = "UNIQUE";
    const NAME_BYTES: usize = 63;
    const COLUMNS: usize = 1_600;
    const OWN_COLUMNS: &[&str] = &["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

    fn connection(&mut self) -> &mut dyn Connection {
        &mut self.database
    }

    fn table(&self, name: &str) -> String {
        format!("{}.{}", quote(&self.name), quote(name))
    }

    fn type_name(slot: &ReplicaColumn) -> &'static str {
        match slot.kind {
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

    fn remake(&mut self, replica: &Replica, outdated: &Outdated<'_>) -> Result<()> {
        let (table, mut changes) = (self.table(&replica.name), Vec::new());
        if let Some(old) = &outdated.key {
            let found = self.key_constraint(&table, old)?;
            changes.extend(found.map(|name| format!("DROP CONSTRAINT {}", quote(&name))));
            let key = join(replica.layout.key_of(&replica.quoted()).cloned(), ", ");
            changes.push(format!("ADD {} ({key})", Self::KEY));
        }
        changes.extend(outdated.retyped.iter().map(|slot| {
            format!("ALTER {} TYPE {} USING NULL", quote(&slot.name), Self::type_name(slot))
        }));
        self.run(format!("TRUNCATE {table}; ALTER TABLE {table} {}", join(changes, ", ")))
    }

    fn write(
        &mut self,
        replica: &Replica,
        fill: Fill,
        changes: OutgoingRows<'_, '_>,
    ) -> Result<()> {
        let table = self.table(&replica.name);
        if fill == Fill::Empty {
            self.copy(&table, replica, changes)?;
        } else {
            self.identify_rows(replica)?;
            self.merge(replica, fill, changes)?;
        }
        // The next merge is planned from these statistics.
        if fill == Fill::Changes { Ok(()) } else { self.run(format!("ANALYZE {table}")) }
    }
}

impl Namespace {
    /// Connects, and waits until no other sync is writing to the same schema.
    pub fn open(server: &Server, wait: Wait) -> Result<Self> {
        let mut database = Postgres::connect(server, wait)?;
        // At a stricter level, the position would be read as it was before the wait.
        database.begin_transaction("READ COMMITTED")?;
        database.execute("SET CONSTRAINTS ALL DEFERRED", &[])?;
        let lock = "SELECT current_schema(), \
            pg_advisory_xact_lock(hashtext('ctisam'), hashtext(current_schema()))";
        match database.rows(lock, &[])?.concat().first() {
            Some(Value::Text(name)) => Ok(Self { name: name.to_string(), database }),
            _ => Err(Error::invalid(
                "no schema on the target's search_path exists and is open to this role; create it",
            )),
        }
    }

    fn run(&mut self, sql: String) -> Result<()> {
        self.database.execute(&sql, &[])
    }

    /// The name of the unique constraint on these columns. If others have added one, ours is older.
    fn key_constraint(&mut self, table: &str, columns: &[&str]) -> Result<Option<String>> {
        let table = format!("{}::regclass", Postgres::literal(table));
        let number = |name: &&str| {
            let name = Postgres::literal(name);
            format!(
                "(SELECT attnum FROM pg_attribute WHERE attrelid = {table} AND attname = {name})"
            )
        };
        let sql = format!(
            "SELECT conname FROM pg_constraint WHERE conrelid = {table} AND contype = 'u' \
             AND conkey = ARRAY[{}] ORDER BY oid",
            join(columns.iter().map(number), ", ")
        );
        Ok(self.database.rows(&sql, &[])?.concat().first().map(Value::to_string))
    }

    /// A published table takes no update until it says how subscribers find a row. Our key cannot
    /// serve for that, as it admits NULL, so the whole row does.
    fn identify_rows(&mut self, replica: &Replica) -> Result<()> {
        let table = self.table(&replica.name);
        let lacking = format!(
            "SELECT 1 FROM pg_class c, pg_publication_tables WHERE c.oid = {}::regclass \
             AND schemaname = {} AND tablename = relname AND relreplident = 'd' \
             AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)",
            Postgres::literal(&table),
            Postgres::literal(&self.name)
        );
        match self.database.rows(&lacking, &[])?.is_empty() {
            true => Ok(()),
            false => self.run(format!("ALTER TABLE {table} REPLICA IDENTITY FULL")),
        }
    }

    /// Streams all but the deletes into a table that this transaction has created or emptied.
    fn copy(
        &mut self,
        table: &str,
        replica: &Replica,
        changes: OutgoingRows<'_, '_>,
    ) -> Result<Copied> {
        let sql = format!("COPY {table} ({}) FROM STDIN (FREEZE)", replica.quoted().join(", "));
        let (mut copied, layout) = (Copied::default(), &replica.layout);
        self.database.copy(&sql, |out| {
            let Some(change) = changes.next().transpose()? else { return Ok(false) };
            let key = || layout.key_of(&change.values);
            copied.patterns.insert(key().map(Value::is_null).collect());
            if change.kind != ChangeKind::Delete {
                check_text(replica, &change.values)?;
                write_row(out, &change.values);
            } else if !key().any(holds_nul) {
                write_row(&mut copied.deleted, key());
            }
            Ok(true)
        })?;
        Ok(copied)
    }

    fn merge(
        &mut self,
        replica: &Replica,
        fill: Fill,
        changes: OutgoingRows<'_, '_>,
    ) -> Result<()> {
        let (table, names, layout) = (self.table(&replica.name), replica.quoted(), &replica.layout);
        let columns = join(layout.columns.iter().map(ReplicaColumn::declaration::<Self>), ", ");
        let key =
            join(layout.key_of(&layout.columns).map(ReplicaColumn::declaration::<Self>), ", ");
        self.run(format!("CREATE TABLE {STAGE} ({columns}); CREATE TABLE {DELETED} ({key})"))?;
        let Copied { patterns, deleted } = self.copy(STAGE, replica, changes)?;
        let mut lines = deleted.split_inclusive(|&byte| byte == b'\n');
        let next_line = |out: &mut Vec<u8>| Ok(lines.next().map(|line| out.extend(line)).is_some());
        self.database.copy(&format!("COPY {DELETED} FROM STDIN"), next_line)?;
        self.run(format!("ANALYZE {STAGE}, {DELETED}"))?;

        // `IS NOT DISTINCT FROM` would cover all patterns of NULL at once, but cannot use an index.
        let same = |nulls: &[bool]| {
            let parts = layout.key_of(&names).zip(nulls).map(|(name, null)| match null {
                true => format!("t.{name} IS NULL AND s.{name} IS NULL"),
                false => format!("t.{name} = s.{name}"),
            });
            join(parts, " AND ")
        };
        if fill == Fill::Replacement {
            // Rows with NULL in their key go too, and come back with the inserts.
            let same = same(&vec![false; layout.key.len()]);
            self.run(format!(
                "DELETE FROM {table} t WHERE NOT EXISTS (SELECT FROM {STAGE} s WHERE {same})"
            ))?;
        }
        for same in patterns.iter().map(|nulls| same(nulls)) {
            self.run(format!("DELETE FROM {table} t USING {DELETED} s WHERE {same}"))?;
        }
        let list = |prefix: &str| join(names.iter().map(|name| format!("{prefix}{name}")), ", ");
        let (all, old, new) = (list(""), list("t."), list("s."));
        for nulls in &patterns {
            let key = layout.key_of(&names).zip(nulls);
            let staged =
                join(key.map(|(name, null)| format!("(s.{name} IS NULL) = {null}")), " AND ");
            let same = same(nulls);
            // As numbers, 1.5 and 1.50 would pass for the same.
            self.run(format!(
                "UPDATE {table} t SET ({all}) = ROW({new}) FROM {STAGE} s \
                     WHERE {same} AND ROW({old})::text <> ROW({new})::text; \
                 INSERT INTO {table} ({all}) SELECT {all} FROM {STAGE} s \
                     WHERE {staged} AND NOT EXISTS (SELECT FROM {table} t WHERE {same})"
            ))?;
        }
        self.run(format!("DROP TABLE {STAGE}, {DELETED}"))
    }
}

fn holds_nul(value: &Value<'_>) -> bool {
    value.as_str().is_some_and(|text| text.contains('\0'))
}

fn check_text(replica: &Replica, values: &[Value<'_>]) -> Result<()> {
    match replica.layout.columns.iter().zip(values).find(|(_, value)| holds_nul(value)) {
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
fn write_row<'a>(out: &mut Vec<u8>, values: impl IntoIterator<Item = &'a Value<'a>>) {
    for (index, value) in values.into_iter().enumerate() {
        out.extend((index > 0).then_some(b'\t'));
        let year =
            value.as_date().or(value.as_timestamp().map(|it| it.date())).map(|it| it.parts().0);
        match (value, year) {
            (Value::Null, _) => out.extend(b"\\N"),
            (Value::Text(text), _) => write_text(out, text),
            (Value::Bytes(_), _) => _ = write!(out, "\\\\x{value}"),
            // PostgreSQL has no year 0. The year before 1 is 1 BC.
            (_, Some(year @ ..=0)) => {
                let rest = value.to_string().split_off(format!("{year:04}").len());
                _ = write!(out, "{:04}{rest} BC", 1 - year);
            }
            _ => _ = write!(out, "{value}"),
        }
    }
    out.push(b'\n');
}

fn write_text(out: &mut Vec<u8>, text: &str) {
    let special = |byte: &u8| b"\\\t\n\r".contains(byte);
    for piece in text.as_bytes().split_inclusive(special) {
        match piece.split_last().filter(|(last, _)| special(last)) {
            Some((last, plain)) => out.extend(plain.iter().copied().chain(last.escape_ascii())),
            None => out.extend(piece),
        }
    }
}
