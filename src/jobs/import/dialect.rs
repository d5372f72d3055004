//! What an import asks of its source beyond plain SQL, and how each database does it.

use crate::jobs::remote::postgres::Postgres;
use crate::jobs::remote::sqlite::Sqlite;
use crate::jobs::remote::{Connection, Raw, join, quote};
use crate::{Error, Result};

/// A column's type, as the source has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SourceType {
    name: String,
    pub class: Class,
}

/// What a column does to the text that it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// It keeps it as it is.
    Text,
    /// It may add spaces, as `char(5)` does.
    Padded,
    /// It keeps every value as it is, and so tells `7` from `'7'`.
    Untyped,
    /// It reads it as a number, a time or the like.
    Parsed,
}

pub(super) trait Source: Connection {
    /// From here on, sees the database as of one moment. The quoted names are those that will be
    /// read, and need not exist.
    fn begin(&mut self, relations: &[String]) -> Result<()>;

    /// Fails if that moment did not hold for something that was read.
    fn end(&mut self) -> Result<()> {
        Ok(())
    }

    /// Runs a query that the source may refuse, which then has no rows and spoils nothing.
    fn rows_if_any(&mut self, sql: &str) -> Result<Vec<Vec<Raw>>> {
        self.execute("SAVEPOINT attempt", &[])?;
        let rows = self.rows(sql, &[]);
        if rows.is_err() {
            self.execute("ROLLBACK TO attempt", &[])?;
        }
        self.execute("RELEASE attempt", &[]).map(|()| rows.unwrap_or_default())
    }

    /// Sets whether row-level security may hide rows. If it may not, a query that it would touch
    /// fails.
    fn allow_row_security(&mut self, _allowed: bool) -> Result<()> {
        Ok(())
    }

    /// Prints money in the `remembered` locale, or failing that in the server's, and says which.
    fn choose_money_locale(&mut self, _remembered: Option<&str>) -> Result<Option<String>> {
        Ok(None)
    }

    /// The type of a column of the quoted relation.
    fn declared(&mut self, relation: &str, column: &str) -> Result<SourceType>;

    /// Values that differ once the quoted relation has been altered or made again.
    fn definition(&mut self, relation: &str) -> Result<Vec<Vec<Raw>>>;

    /// Whether a column holds only values of its declared type.
    fn enforces_types(&self) -> bool;

    /// The SQL for a value of one type, spelled as a column of the other would spell it.
    fn cast(&self, sql: String, _from: &SourceType, _to: &SourceType) -> String {
        sql
    }

    /// The aggregate function that gathers values into a JSON array.
    fn json_array(&self) -> &'static str;
}

impl Source for Sqlite {
    fn begin(&mut self, _: &[String]) -> Result<()> {
        self.execute("PRAGMA query_only = ON", &[])?;
        self.execute("BEGIN", &[])?;
        // The moment is that of the first read.
        self.rows("SELECT count(*) FROM sqlite_schema", &[]).map(drop)
    }

    /// Follows SQLite's rules of affinity.
    fn declared(&mut self, relation: &str, column: &str) -> Result<SourceType> {
        let statement = self.prepare(&format!("SELECT {} FROM {relation}", quote(column)))?;
        let name = statement.columns().find_map(|it| it.decl_type().map(str::to_ascii_uppercase));
        let name = name.unwrap_or_default();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let class = match name.as_str() {
            _ if has(&["INT"]) => Class::Parsed,
            name if name.starts_with("CHAR") => Class::Padded,
            _ if has(&["CHAR", "CLOB", "TEXT"]) => Class::Text,
            name if matches!(name, "" | "ANY") || has(&["BLOB"]) => Class::Untyped,
            _ => Class::Parsed,
        };
        Ok(SourceType { name, class })
    }

    fn definition(&mut self, relation: &str) -> Result<Vec<Vec<Raw>>> {
        let sql = r#"SELECT sql FROM (
                SELECT sql, '"' || replace(name, '"', '""') || '"' AS quoted FROM sqlite_schema
            ) WHERE lower(?1) IN (lower(quoted), '"main".' || lower(quoted))"#;
        self.rows(sql, &[relation.to_owned().into()])
    }

    fn enforces_types(&self) -> bool {
        false
    }

    fn json_array(&self) -> &'static str {
        "json_group_array"
    }
}

/// To an older snapshot, a table that has been rewritten is empty. So every table is locked before
/// the snapshot is taken, which the first query does and `LOCK` does not.
impl Source for Postgres {
    fn begin(&mut self, relations: &[String]) -> Result<()> {
        const READING: &str = "REPEATABLE READ READ ONLY";
        let ids = relations.iter().map(|name| format!("to_regclass({})", Self::literal(name)));
        let lockable = format!(
            "SELECT oid::regclass FROM pg_class WHERE oid IN ({}) AND relkind IN ('r', 'p', 'v') \
             AND has_table_privilege(oid, 'SELECT')",
            join(ids, ", ")
        );
        self.begin_transaction(READING)?;
        let lockable = self.rows(&lockable, &[])?.concat();
        self.execute("COMMIT", &[])?;
        self.begin_transaction(READING)?;
        let lock = |name| self.execute(&format!("LOCK {name} IN ACCESS SHARE MODE"), &[]);
        lockable.iter().try_for_each(lock)
    }

    /// `LOCK` cannot take a materialized view, a table that a function reads, or one of which we may
    /// read only some columns. But we hold locks on them now, and can compare the file that our
    /// snapshot shows for each with the one that it has.
    fn end(&mut self) -> Result<()> {
        let rewritten = "SELECT relname FROM pg_locks JOIN pg_class c ON c.oid = relation \
            WHERE pid = pg_backend_pid() AND relkind IN ('r', 'm') \
            AND relfilenode NOT IN (0, pg_relation_filenode(c.oid))";
        match self.rows(rewritten, &[])?.is_empty() {
            true => Ok(()),
            false => Err(Error::Busy {
                reason: "a table of the source was rewritten while it was being read; import again",
            }),
        }
    }

    fn allow_row_security(&mut self, allowed: bool) -> Result<()> {
        self.execute(&format!("SET LOCAL row_security = {allowed}"), &[])
    }

    /// No one locale suits every server, as it decides the currency and where the point stands.
    fn choose_money_locale(&mut self, remembered: Option<&str>) -> Result<Option<String>> {
        self.execute("SET LOCAL lc_monetary TO DEFAULT", &[])?;
        if let Some(name) = remembered.map(Self::literal) {
            // The server may no longer have that locale.
            self.rows_if_any(&format!("SELECT set_config('lc_monetary', {name}, true)"))?;
        }
        let chosen = self.rows("SELECT current_setting('lc_monetary')", &[])?.concat();
        Ok(chosen.first().map(ToString::to_string))
    }

    fn declared(&mut self, relation: &str, column: &str) -> Result<SourceType> {
        let sql = format!(
            "SELECT format_type(atttypid, atttypmod), typcategory, typoutput = 'bpcharout'::regproc \
             FROM pg_attribute JOIN pg_type t ON t.oid = atttypid \
             WHERE attrelid = {}::regclass AND attname = {}",
            Self::literal(relation),
            Self::literal(column)
        );
        let row = self.rows(&sql, &[])?.concat();
        let cell = |index: usize| row.get(index).and_then(|it| it.as_str()).unwrap_or_default();
        let class = match (cell(1), cell(2)) {
            (_, "t") => Class::Padded,
            ("S", _) => Class::Text,
            _ => Class::Parsed,
        };
        Ok(SourceType { name: cell(0).into(), class })
    }

    /// `xmin` is the transaction that last altered the column, which shows even a `USING` that keeps
    /// the type. The table's file would too, but that also changes with `VACUUM FULL`.
    fn definition(&mut self, relation: &str) -> Result<Vec<Vec<Raw>>> {
        let sql = format!(
            "SELECT attrelid, attnum, a.xmin, CASE attnum WHEN 1 THEN pg_get_viewdef(attrelid) END, \
                 ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = atttypid ORDER BY oid) \
             FROM pg_attribute a WHERE attrelid = {}::regclass AND attnum > 0 ORDER BY attnum",
            Self::literal(relation)
        );
        self.rows(&sql, &[])
    }

    fn enforces_types(&self) -> bool {
        true
    }

    fn cast(&self, sql: String, from: &SourceType, to: &SourceType) -> String {
        match from.class {
            _ if from == to => sql,
            // Only the cast to text takes the padding off.
            Class::Padded => format!("{sql}::text::{}", to.name),
            _ => format!("{sql}::{}", to.name),
        }
    }

    fn json_array(&self) -> &'static str {
        "json_agg"
    }
}
