//! How far behind each consumer is, and how much history it keeps from being freed.

use std::fmt;

use super::all_tables;
use crate::{Consumer, Error, Point, Position, Result, SnapshotNumber, Table, View, Where};

/// Where a consumer stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lag {
    /// Its name and positions.
    pub consumer: Consumer,
    /// Whether it can go on from its position.
    pub standing: Standing,
    /// The newest snapshot that it has all of.
    pub snapshot: Option<SnapshotNumber>,
    /// The changes recorded since its position, over all tables. Its next batch nets them.
    pub changes: Option<u64>,
    /// The snapshots that the beginning cannot move up to until it moves on. They can be thinned.
    pub snapshots_held: u64,
}

/// Whether a consumer can go on from its position. It prints as a word or two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// Its next batch is a full copy.
    NeverSynced,
    /// It has every change.
    Current,
    /// There are changes for it.
    Behind,
    /// History that it needed was freed by force. It has to start over.
    Expired,
    /// Changes that it had were rolled back by force. It has to start over.
    Diverged,
}

/// Every consumer of the file. This takes time in proportion to the changes that are waiting.
pub fn lag(view: &View) -> Result<Vec<Lag>> {
    let snapshots = view.snapshots()?;
    let measure = |consumer: Consumer| {
        let standing = Standing::NeverSynced;
        let mut lag = Lag { consumer, standing, snapshot: None, changes: None, snapshots_held: 0 };
        let Some(held) = lag.consumer.position.or(lag.consumer.offered) else { return Ok(lag) };
        match view.snapshot(held) {
            Ok(reached) => {
                let later = snapshots.iter().filter(|snapshot| snapshot.number > reached.number);
                lag.snapshots_held = later.count() as u64;
                if lag.consumer.position.is_some() {
                    let changes = changes_since(view, held)?;
                    lag.standing = if changes == 0 { Standing::Current } else { Standing::Behind };
                    (lag.snapshot, lag.changes) = (Some(reached.number), Some(changes));
                }
            }
            Err(Error::HistoryFreed { .. }) => lag.standing = Standing::Expired,
            Err(Error::Diverged) => lag.standing = Standing::Diverged,
            Err(error) => return Err(error),
        }
        Ok(lag)
    };
    view.consumers()?.into_iter().map(measure).collect()
}

fn changes_since(view: &View, position: Position) -> Result<u64> {
    let mut count = 0;
    for table in all_tables(view)?.into_iter().filter(Table::is_tracked) {
        // A table whose tracking began later counts from there.
        let from = if reaches(table, position)? { position.into() } else { Point::Beginning };
        for change in table.select(Where::changes(from, Point::Now))? {
            change?;
            count += 1;
        }
    }
    Ok(count)
}

/// Whether the table's own history goes back to a position that the file still has.
pub(super) fn reaches(table: Table<'_>, position: Position) -> Result<bool> {
    match table.as_of(position) {
        Err(Error::HistoryFreed { .. }) => Ok(false),
        other => other.map(|_| true),
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NeverSynced => "never synced",
            Self::Current => "current",
            Self::Behind => "behind",
            Self::Expired => "expired",
            Self::Diverged => "diverged",
        })
    }
}
