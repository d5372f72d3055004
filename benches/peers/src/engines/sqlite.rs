//! SQLite in WAL mode with full syncs. Triggers keep before-images keyed (snapshot, id), chained
//! from a stamp in the live row.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use rusqlite::{Connection, Row, Statement, params};

use super::{CACHE_BYTES, Engine, Order, in_threads};
use crate::ledger::{Change, Digest, Fingerprint, Query, RANGE_ROWS, Record, fields};

const TABLES: &str = "
    CREATE TABLE ledger (id INTEGER PRIMARY KEY, stamp INTEGER, branch INTEGER, payload BLOB);
    CREATE TABLE history (
        snapshot INTEGER, id INTEGER, stamp INTEGER, branch INTEGER, payload BLOB,
        PRIMARY KEY (snapshot, id)
    ) WITHOUT ROWID;
    CREATE TABLE deleted (id INTEGER PRIMARY KEY, stamp INTEGER);
    CREATE TABLE snapshots (number INTEGER PRIMARY KEY, time INTEGER);
    INSERT INTO snapshots VALUES (0, unixepoch());";

const TRIGGERS: &str = "
    CREATE TRIGGER on_update AFTER UPDATE ON ledger WHEN old.stamp < new.stamp BEGIN
        INSERT INTO history VALUES (new.stamp, old.id, old.stamp, old.branch, old.payload);
    END;
    CREATE TRIGGER on_insert AFTER INSERT ON ledger BEGIN
        INSERT OR IGNORE INTO history VALUES
            (new.stamp, new.id, ifnull((SELECT stamp FROM deleted WHERE id = new.id), 0), NULL, NULL);
        DELETE FROM deleted WHERE id = new.id;
    END;
    CREATE TRIGGER on_delete AFTER DELETE ON ledger BEGIN
        INSERT OR IGNORE INTO history VALUES
            ((SELECT max(number) + 1 FROM snapshots), old.id, old.stamp, old.branch, old.payload);
        INSERT INTO deleted VALUES (old.id, (SELECT max(number) + 1 FROM snapshots));
    END;";

const INSERT: &str = "INSERT INTO ledger VALUES (?1, ?2, ?3, ?4)";
/// An update keeps the branch, and leaving it out spares SQLite the index.
const UPDATE: &str = "UPDATE ledger SET stamp = ?2, payload = ?4 WHERE id = ?1";

const ROLL_BACK: [&str; 6] = [
    "DELETE FROM ledger WHERE id IN (SELECT id FROM history WHERE snapshot = ?1 AND payload ISNULL)",
    "INSERT INTO ledger
        SELECT id, stamp, branch, payload FROM history WHERE snapshot = ?1 AND payload NOTNULL
        ON CONFLICT DO UPDATE SET stamp = excluded.stamp, payload = excluded.payload",
    "DELETE FROM deleted WHERE stamp = ?1",
    "INSERT INTO deleted
        SELECT id, stamp FROM history WHERE snapshot = ?1 AND payload ISNULL AND stamp > 0",
    "DELETE FROM history WHERE snapshot = ?1",
    "DELETE FROM snapshots WHERE number = ?1",
];

const FREE: [&str; 3] = [
    "DELETE FROM history WHERE snapshot <= ?1",
    "DELETE FROM deleted WHERE stamp <= ?1",
    "DELETE FROM snapshots WHERE number < ?1",
];

/// The columns that [`version`] reads.
const SELECT: &str = "SELECT id, stamp, branch, payload";
const SELECT_BEFORE_AND_LIVE: &str = "
    SELECT h.id, h.stamp, h.branch, h.payload, h.id, l.stamp, l.branch, l.payload
    FROM history h LEFT JOIN ledger l ON l.id = h.id";

pub struct Sqlite {
    connection: Connection,
    open_snapshot: u32,
}

impl Sqlite {
    pub fn create(folder: &Path) -> Result<Self> {
        let connection = Connection::open(folder.join("ledger.db"))?;
        // A day's commit fills the default WAL of 1,000 pages by itself, and would be written twice.
        connection.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;
             PRAGMA wal_autocheckpoint = 32768;
             PRAGMA mmap_size = {CACHE_BYTES}; PRAGMA cache_size = -{}; {TABLES}",
            CACHE_BYTES / 1024
        ))?;
        Ok(Self { connection, open_snapshot: 1 })
    }

    /// Runs a select once for each parameter.
    fn rows(&self, select: &str, parameters: impl IntoIterator<Item = i64>) -> Result<Digest> {
        let mut digest = Digest::default();
        let mut statement = self.connection.prepare_cached(&format!("{SELECT} {select}"))?;
        for parameter in parameters {
            let mut rows = statement.query([parameter])?;
            while let Some(row) = rows.next()? {
                if let Some(contents) = version(row, 0)?.contents {
                    digest.row(contents);
                }
            }
        }
        Ok(digest)
    }

    /// Pairs the chosen before-images with their records as of snapshot `to`.
    fn changes(&self, condition: &str, to: u32) -> Result<Digest> {
        let mut digest = Digest::default();
        let mut past = Past::prepare(&self.connection, to)?;
        let mut statement =
            self.connection.prepare(&format!("{SELECT_BEFORE_AND_LIVE} WHERE {condition}"))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let live = version(row, 4)?;
            let is_current = to + 1 == self.open_snapshot;
            let after = if is_current { live.contents } else { past.read(row.get(0)?, live)? };
            digest.change(version(row, 0)?.contents, after);
        }
        Ok(digest)
    }

    fn points_as_of(&self, snapshot: u32, keys: &[u64]) -> Result<Digest> {
        let mut digest = Digest::default();
        let mut past = Past::prepare(&self.connection, snapshot)?;
        let mut live = self.connection.prepare(&format!("{SELECT} FROM ledger WHERE id = ?1"))?;
        for id in ids(keys) {
            if let Some(contents) = past.read(id, find(&mut live, [id])?)? {
                digest.row(contents);
            }
        }
        Ok(digest)
    }
}

impl Engine for Sqlite {
    fn load(&mut self, records: &[Record], _: Order) -> Result<()> {
        let transaction = self.connection.transaction()?;
        let mut insert = transaction.prepare(INSERT)?;
        for record in records {
            write(&mut insert, record, 0)?;
        }
        drop(insert);
        transaction.execute_batch("CREATE INDEX by_branch ON ledger (branch)")?;
        Ok(transaction.commit()?)
    }

    fn track(&mut self) -> Result<()> {
        Ok(self.connection.execute_batch(TRIGGERS)?)
    }

    fn commit(&mut self, changes: &[Change]) -> Result<()> {
        let prepare = |sql| self.connection.prepare_cached(sql);
        let (mut insert, mut update) = (prepare(INSERT)?, prepare(UPDATE)?);
        let mut delete = prepare("DELETE FROM ledger WHERE id = ?1")?;
        prepare("BEGIN IMMEDIATE")?.execute([])?;
        for change in changes {
            let changed = match change {
                Change::Insert(record) => write(&mut insert, record, self.open_snapshot)?,
                Change::Update(record) => write(&mut update, record, self.open_snapshot)?,
                Change::Delete(key) => delete.execute([*key as i64])?,
            };
            ensure!(changed == 1, "a record is missing");
        }
        prepare("COMMIT")?.execute([])?;
        Ok(())
    }

    /// SQLite has one writer at a time. With a connection each, the threads would sleep between
    /// tries for its lock, and each would drop its cache after another's commit.
    fn commit_each(&mut self, writers: &[Vec<Change>]) -> Result<()> {
        let shared = Mutex::new(self);
        in_threads(writers, |changes| shared.lock().expect("a writer panicked").commit(changes))
    }

    fn apply_snapshot(&mut self) -> Result<()> {
        self.connection
            .execute("INSERT INTO snapshots VALUES (?1, unixepoch())", [self.open_snapshot])?;
        self.open_snapshot += 1;
        Ok(())
    }

    fn roll_back_a_day(&mut self) -> Result<()> {
        self.open_snapshot -= 1;
        let transaction = self.connection.transaction()?;
        transaction.execute_batch(
            "DROP TRIGGER on_update; DROP TRIGGER on_insert; DROP TRIGGER on_delete",
        )?;
        for statement in ROLL_BACK {
            transaction.execute(statement, [self.open_snapshot])?;
        }
        transaction.execute_batch(TRIGGERS)?;
        Ok(transaction.commit()?)
    }

    fn free_through(&mut self, day: u32) -> Result<()> {
        let transaction = self.connection.transaction()?;
        for statement in FREE {
            transaction.execute(statement, [day])?;
        }
        Ok(transaction.commit()?)
    }

    fn answer(&self, query: &Query) -> Result<Digest> {
        let _transaction = self.connection.unchecked_transaction()?;
        match query {
            Query::Points(keys) => self.rows("FROM ledger WHERE id = ?1", ids(keys)),
            Query::Scan => self.rows("FROM ledger WHERE id >= ?1 ORDER BY id", [0]),
            Query::Ranges(starts) => self.rows(
                &format!("FROM ledger WHERE id >= ?1 ORDER BY id LIMIT {RANGE_ROWS}"),
                ids(starts),
            ),
            Query::Branches(branches) => self.rows(
                "FROM ledger WHERE branch = ?1 ORDER BY id",
                branches.iter().map(|&branch| branch.into()),
            ),
            Query::Changes(day) => self.changes(&format!("h.snapshot = {day}"), *day),
            Query::NetSince(day) => self.changes(
                &format!("h.snapshot > {day} AND h.stamp <= {day}"),
                self.open_snapshot - 1,
            ),
            Query::ScanAsOf(day) => self.rows(
                &format!(
                    "FROM ledger WHERE stamp <= ?1 UNION ALL
                     {SELECT} FROM history WHERE snapshot > ?1 AND stamp <= ?1 ORDER BY id"
                ),
                [i64::from(*day)],
            ),
            Query::PointsAsOf(day, keys) => self.points_as_of(*day, keys),
        }
    }

    /// Keeps the WAL's length: a sync after an overwrite is quicker than one after an append.
    fn settle(&mut self) -> Result<()> {
        Ok(self.connection.execute_batch("PRAGMA wal_checkpoint(RESTART)")?)
    }

    fn trim(&mut self) -> Result<()> {
        Ok(self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

/// A record from the snapshot of its stamp onward. Neither field is set if there is no such row.
#[derive(Default)]
struct Version {
    stamp: Option<u32>,
    contents: Option<Fingerprint>,
}

/// Walks chains of before-images back to one snapshot.
struct Past<'a> {
    snapshot: u32,
    deleted: Statement<'a>,
    history: Statement<'a>,
}

impl<'a> Past<'a> {
    fn prepare(connection: &'a Connection, snapshot: u32) -> Result<Self> {
        let deleted = "SELECT id, stamp, NULL, NULL FROM deleted WHERE id = ?1";
        let history = format!("{SELECT} FROM history WHERE snapshot = ?1 AND id = ?2");
        let (deleted, history) = (connection.prepare(deleted)?, connection.prepare(&history)?);
        Ok(Self { snapshot, deleted, history })
    }

    fn read(&mut self, id: i64, live: Version) -> Result<Option<Fingerprint>> {
        let mut version = if live.stamp.is_some() { live } else { find(&mut self.deleted, [id])? };
        while let Some(stamp) = version.stamp.filter(|&stamp| stamp > self.snapshot) {
            version = find(&mut self.history, [stamp.into(), id])?;
        }
        Ok(version.contents)
    }
}

fn find(statement: &mut Statement<'_>, key: impl rusqlite::Params) -> Result<Version> {
    statement.query(key)?.next()?.map_or(Ok(Version::default()), |row| version(row, 0))
}

/// Reads the four columns of [`SELECT`], from column `first` on.
#[inline]
fn version(row: &Row<'_>, first: usize) -> Result<Version> {
    let contents = match row.get_ref(first + 3)?.as_blob_or_null()? {
        Some(payload) => {
            Some(Fingerprint::new(row.get::<_, i64>(first)? as u64, row.get(first + 2)?, payload))
        }
        None => None,
    };
    Ok(Version { stamp: row.get(first + 1)?, contents })
}

fn write(statement: &mut Statement<'_>, record: &Record, stamp: u32) -> Result<usize> {
    let (key, branch, payload) = fields(record);
    Ok(statement.execute(params![key as i64, stamp, branch, payload])?)
}

fn ids(keys: &[u64]) -> impl Iterator<Item = i64> {
    keys.iter().map(|&key| key as i64)
}
