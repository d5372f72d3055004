//! Record locks, held outside any transaction.
//!
//! A writer looks for locks once, as it begins. So after taking a lock, a locker waits out any
//! writer in flight before it reads: every writer then either has finished or will see the lock.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::turn::Turn;
use super::{Database, ReadTransaction, Shared, WriteTransaction};
use crate::os::{Deadline, RecordLocks};
use crate::{Error, Key, Record, RecordId, Result, Row, Table, Wait};

/// A commit takes a moment, so even a caller that will not wait for a record waits this long for one.
const WRITER_GRACE: Duration = Duration::from_secs(2);

/// How long a record lock is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lock {
    /// Until the owner's next locked read.
    Automatic,
    /// Until it is unlocked.
    Manual,
}

/// One owner of record locks, such as one person's editing session.
///
/// Others, in any thread or process, can read a locked record, but they cannot lock, write or
/// delete it, or roll back over it. Dropping the locker releases its locks, as does the death of its
/// process. Nothing detects deadlock, so take several locks in a fixed order or with a time limit.
///
/// Take locks before beginning a write transaction, and change locked records through
/// [`write`](Self::write): to a transaction from [`Database::write`], they are someone else's.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let db = ctisam::Database::create(folder.path().join("bank.ism"))?;
/// # use ctisam::{Column, ColumnType, KeyDef, TableDef};
/// # let columns = [Column::new("id", ColumnType::Integer), Column::new("branch", ColumnType::Text)];
/// # let mut tx = db.write()?;
/// # tx.create_table("accounts", &TableDef::columns(columns).key(KeyDef::on(["id"])))?
/// #     .store_all([(1, "Oslo"), (2, "Rome")])?;
/// # tx.commit()?;
/// use ctisam::{Lock, Wait};
///
/// let mut clerk = db.locker()?;
/// let mut account = clerk.read("accounts", 1, Lock::Manual, Wait::Forever)?.expect("stored");
/// account.set("branch", "Lisbon")?;
///
/// let mut tx = clerk.write()?;
/// tx.table("accounts")?.write(&account)?;
/// tx.commit()?;
/// clerk.unlock("accounts", account.id())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Locker {
    shared: Arc<Shared>,
    locks: Arc<RecordLocks>,
    manual: HashSet<u64>,
    automatic: Option<u64>,
}

impl Database {
    /// A new owner of record locks.
    pub fn locker(&self) -> Result<Locker> {
        let shared = self.shared()?.clone();
        Ok(Locker {
            locks: RecordLocks::new(&shared.file)?.into(),
            shared,
            manual: HashSet::new(),
            automatic: None,
        })
    }
}

impl Locker {
    /// Locks the record with this primary key, or the first of them, and returns a copy that stays
    /// current while the lock is held. Fails with [`Error::Locked`] if the wait runs out.
    pub fn read<'k>(
        &mut self,
        table: &str,
        key: impl Into<Key<'k>>,
        lock: Lock,
        wait: Wait,
    ) -> Result<Option<Record>> {
        let key = key.into();
        self.lock(table, lock, wait, |table| table.read(key.clone()))
    }

    /// Like [`read`](Self::read), for the record with this id.
    pub fn read_id(
        &mut self,
        table: &str,
        id: &RecordId,
        lock: Lock,
        wait: Wait,
    ) -> Result<Option<Record>> {
        self.lock(table, lock, wait, |table| table.read_id(id))
    }

    fn lock(
        &mut self,
        table: &str,
        lock: Lock,
        wait: Wait,
        find: impl for<'a> Fn(Table<'a>) -> Result<Option<Row<'a>>>,
    ) -> Result<Option<Record>> {
        let deadline = Deadline::from(wait);
        loop {
            let view = ReadTransaction::pin(&self.shared)?;
            let found = find(view.table(table)?)?.map(|row| {
                row.to_record().map(|record| {
                    (RecordLocks::byte(row.table.id(), record.id().as_bytes()), record)
                })
            });
            let found = found.transpose()?;
            drop(view);
            let wanted = found.as_ref().map(|(byte, _)| *byte);
            if let Some(previous) = self.automatic.take_if(|held| Some(*held) != wanted) {
                self.release(previous);
            }
            let Some((byte, record)) = found else { return Ok(None) };
            if self.manual.contains(&byte) || self.automatic == Some(byte) {
                if lock == Lock::Manual {
                    self.automatic = None;
                    self.manual.insert(byte);
                }
                return Ok(Some(record));
            }
            // The record may have changed or gone meanwhile, so it is read again under the lock.
            self.acquire(table, byte, deadline)?;
            self.automatic = Some(byte);
        }
    }

    fn acquire(&self, table: &str, byte: u64, deadline: Deadline) -> Result<()> {
        let member = &self.shared.member;
        if !member.wait_until(deadline, || self.locks.try_lock(byte))? {
            return Err(Error::Locked { table: table.to_owned() });
        }
        if member.is_anyone_writing() {
            let grace = Deadline::from(Wait::For(WRITER_GRACE));
            let deadline = Deadline(deadline.0.and(deadline.0.max(grace.0)));
            Turn::take(&self.shared, deadline).inspect_err(|_| self.release(byte))?;
        }
        Ok(())
    }

    fn release(&self, byte: u64) {
        self.locks.unlock(byte);
        self.shared.member.ring();
    }

    /// Releases the lock on one record, if this owner holds it.
    pub fn unlock(&mut self, table: &str, id: &RecordId) -> Result<()> {
        let byte = RecordLocks::byte(
            ReadTransaction::pin(&self.shared)?.table(table)?.id(),
            id.as_bytes(),
        );
        if self.manual.remove(&byte) || self.automatic.take_if(|held| *held == byte).is_some() {
            self.release(byte);
        }
        Ok(())
    }

    /// Releases all this owner's locks.
    pub fn unlock_all(&mut self) -> Result<()> {
        self.shared.member.check_process()?;
        self.manual.clear();
        self.automatic = None;
        self.locks.unlock_all();
        self.shared.member.ring();
        Ok(())
    }

    /// Begins a write transaction that may change the records that this owner has locked.
    /// Committing it releases none of them.
    pub fn write(&self) -> Result<WriteTransaction> {
        WriteTransaction::begin(&self.shared, &self.locks)
    }
}

impl Drop for Locker {
    fn drop(&mut self) {
        let _ = self.unlock_all();
    }
}

impl fmt::Debug for Locker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let held = self.manual.len() + usize::from(self.automatic.is_some());
        f.debug_struct("Locker").field("held", &held).finish_non_exhaustive()
    }
}
