//! What `ctutl` does to a file. Its numbers count snapshots; they do not name them.

use crate::{Counts, Database, Error, Result, SnapshotNumber, WriteTransaction};

/// One change to a file's tracking or history. Each is atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// Turns tracking on for every table.
    Track,
    /// Marks the file *no rollback*, for good.
    ForbidRollback,
    /// Applies a snapshot.
    Snapshot,
    /// Frees this many of the oldest snapshots, or all if there are fewer.
    FreeOldest(u64),
    /// Frees all but this many of the newest snapshots.
    KeepNewest(u64),
    /// Undoes the open changes and this many of the newest snapshots.
    RollBack(u64),
}

/// What an [`Operation`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// This many tables were not tracked before.
    Tracked(usize),
    /// The file is marked *no rollback*.
    RollbackForbidden,
    /// This snapshot was applied.
    Applied(SnapshotNumber),
    /// This many snapshots were freed.
    Freed(u64),
    /// The file is as it was at this snapshot, with these changes undone.
    RolledBack(SnapshotNumber, Counts),
}

impl Operation {
    /// Carries the operation out. It never overrides a consumer that is in the way.
    pub fn run(self, db: &Database) -> Result<Outcome> {
        match self {
            Self::Track => commit(db, track_all).map(Outcome::Tracked),
            Self::ForbidRollback => {
                commit(db, forbid_rollback).map(|()| Outcome::RollbackForbidden)
            }
            Self::Snapshot => {
                retained(db)?;
                db.apply_snapshot().map(Outcome::Applied)
            }
            Self::FreeOldest(count) => free(db, |applied| count.min(applied)),
            Self::KeepNewest(count) => free(db, |applied| applied.saturating_sub(count)),
            Self::RollBack(count) => {
                let numbers = retained(db)?;
                let applied = numbers.len() as u64 - 1;
                let kept = applied.checked_sub(count).ok_or_else(|| Error::NoSuchSnapshot {
                    point: format!("{count} snapshots back, in a file that holds {applied}"),
                })?;
                let to = numbers[kept as usize];
                Ok(Outcome::RolledBack(to, db.rollback(to)?))
            }
        }
    }
}

fn commit<T>(db: &Database, change: fn(&mut WriteTransaction) -> Result<T>) -> Result<T> {
    let mut transaction = db.write()?;
    let result = change(&mut transaction)?;
    transaction.commit()?;
    Ok(result)
}

fn track_all(transaction: &mut WriteTransaction) -> Result<usize> {
    let names: Vec<String> = transaction.view().table_names().into_iter().map(Into::into).collect();
    let mut count = 0;
    for name in names {
        let mut table = transaction.table(&name)?;
        if !table.as_table().is_tracked() {
            table.track()?;
            count += 1;
        }
    }
    Ok(count)
}

pub(super) fn forbid_rollback(transaction: &mut WriteTransaction) -> Result<()> {
    let mut settings = transaction.view().settings();
    settings.no_rollback = true;
    transaction.configure(settings)
}

/// The numbers of the beginning and of each applied snapshot. Never empty.
fn retained(db: &Database) -> Result<Vec<SnapshotNumber>> {
    let snapshots = db.read()?.snapshots()?;
    if snapshots.is_empty() {
        return Err(Error::invalid("change tracking is off; turn it on first, with ctutl -a"));
    }
    Ok(snapshots.iter().map(|snapshot| snapshot.number).collect())
}

/// Frees as many snapshots as `choose` picks out of those that are applied.
fn free(db: &Database, choose: impl FnOnce(u64) -> u64) -> Result<Outcome> {
    let numbers = retained(db)?;
    let count = choose(numbers.len() as u64 - 1);
    db.free(numbers[count as usize]).map(Outcome::Freed)
}
