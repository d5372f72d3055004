//! The engines under test, behind one interface. Every commit of every engine is durable.

mod ctisam;
mod key_value;
mod sqlite;
mod surrealkv;

use std::path::Path;
use std::{slice, thread};

use anyhow::Result;
use clap::ValueEnum;

use self::ctisam::{Ctisam, History};
use self::key_value::{ByKey, BySnapshot, Fjall, KeyValue, Lmdb, Redb};
use crate::ledger::form::{Bytes, Columns};
use crate::ledger::{Change, Digest, Query, Record};

/// The cache, or the map, that each peer is given: far more than the data.
const CACHE_BYTES: usize = 4 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Sorted,
    Random,
}

pub trait Engine {
    /// Fills the empty table in one transaction, keeping no history.
    fn load(&mut self, records: &[Record], order: Order) -> Result<()>;

    /// Starts history. What has been loaded is snapshot 0.
    fn track(&mut self) -> Result<()> {
        Ok(())
    }

    fn commit(&mut self, changes: &[Change]) -> Result<()>;

    /// Commits each change by itself. Each list has a writer of its own, and they run at once.
    fn commit_each(&mut self, writers: &[Vec<Change>]) -> Result<()>;

    fn apply_snapshot(&mut self) -> Result<()>;

    /// Undoes the newest snapshot. There are no open changes.
    fn roll_back_a_day(&mut self) -> Result<()>;

    fn free_through(&mut self, day: u32) -> Result<()>;

    fn answer(&self, query: &Query) -> Result<Digest>;

    /// Ends a write workload, inside its time.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    /// Follows [`Engine::finish`], outside the time, so that no work is left to slow what is next.
    fn settle(&mut self) -> Result<()> {
        Ok(())
    }

    /// Drops scratch space that would otherwise count toward the size on disk.
    fn trim(&mut self) -> Result<()> {
        Ok(())
    }

    /// The size of a compacted copy, for the engine that is not taken as it is.
    fn compacted_bytes(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }
}

/// [`Engine::commit_each`] with a thread for each writer.
fn in_threads(
    writers: &[Vec<Change>],
    commit: impl Fn(&[Change]) -> Result<()> + Sync,
) -> Result<()> {
    let write = |changes: &[Change]| changes.iter().map(slice::from_ref).try_for_each(&commit);
    thread::scope(|scope| {
        let threads: Vec<_> = writers.iter().map(|list| scope.spawn(|| write(list))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a writer panicked"))
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Kind {
    Ctisam,
    CtisamUntracked,
    CtisamColumns,
    Lmdb,
    LmdbByKey,
    Redb,
    Fjall,
    Sqlite,
    Surrealkv,
}

impl Kind {
    /// Makes an empty ledger in an empty folder.
    pub fn create(self, folder: &Path) -> Result<Box<dyn Engine>> {
        Ok(match self {
            Self::Ctisam => Box::new(Ctisam::create::<Bytes>(folder, History::Tracked)?),
            Self::CtisamUntracked => Box::new(Ctisam::create::<Bytes>(folder, History::Untracked)?),
            Self::CtisamColumns => Box::new(Ctisam::create::<Columns>(folder, History::Tracked)?),
            Self::Lmdb => Box::new(KeyValue::<Lmdb, BySnapshot>::create(folder)?),
            Self::LmdbByKey => Box::new(KeyValue::<Lmdb, ByKey>::create(folder)?),
            Self::Redb => Box::new(KeyValue::<Redb, BySnapshot>::create(folder)?),
            Self::Fjall => Box::new(KeyValue::<Fjall, BySnapshot>::create(folder)?),
            Self::Sqlite => Box::new(sqlite::Sqlite::create(folder)?),
            Self::Surrealkv => Box::new(surrealkv::Surrealkv::create(folder)?),
        })
    }

    /// Whether it has the `rollback` and `free` workloads.
    pub fn can_drop_history(self) -> bool {
        self != Self::Surrealkv
    }

    pub fn name(self) -> String {
        self.to_possible_value().expect("no engine is hidden").get_name().to_owned()
    }
}
