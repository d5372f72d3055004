//! ctisam with its defaults. Each write workload ends by closing the file, so the checkpoint that
//! it has put off is inside its time.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ctisam::{Database, Point, Wait};

use super::{Engine, Order, in_threads};
use crate::ledger::form::Form;
use crate::ledger::{Change, Digest, Query, Record, file};
use crate::machine;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum History {
    Tracked,
    Untracked,
}

pub struct Ctisam {
    path: PathBuf,
    database: Option<Database>,
    history: History,
}

impl Ctisam {
    pub fn create<F: Form>(folder: &Path, history: History) -> Result<Self> {
        let path = folder.join("ledger.ism");
        Ok(Self { database: Some(file::create::<F>(&path)?), path, history })
    }

    fn database(&self) -> Result<&Database> {
        self.database.as_ref().context("the file is closed")
    }
}

impl Engine for Ctisam {
    fn load(&mut self, records: &[Record], _: Order) -> Result<()> {
        Ok(file::load(self.database()?, records)?)
    }

    fn track(&mut self) -> Result<()> {
        if self.history == History::Tracked {
            file::track(self.database()?)?;
        }
        Ok(())
    }

    fn commit(&mut self, changes: &[Change]) -> Result<()> {
        Ok(file::commit(self.database()?, changes)?)
    }

    fn commit_each(&mut self, writers: &[Vec<Change>]) -> Result<()> {
        let database = self.database()?;
        in_threads(writers, |changes| Ok(file::commit(database, changes)?))
    }

    fn apply_snapshot(&mut self) -> Result<()> {
        if self.history == History::Tracked {
            self.database()?.apply_snapshot()?;
        }
        Ok(())
    }

    fn roll_back_a_day(&mut self) -> Result<()> {
        self.database()?.rollback(Point::Back(2))?;
        Ok(())
    }

    fn free_through(&mut self, day: u32) -> Result<()> {
        self.database()?.free(file::point(day))?;
        Ok(())
    }

    fn answer(&self, query: &Query) -> Result<Digest> {
        Ok(file::answer(self.database()?, query)?)
    }

    fn finish(&mut self) -> Result<()> {
        self.database = None;
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        self.database = Some(Database::open(&self.path)?);
        Ok(())
    }

    fn compacted_bytes(&mut self) -> Result<Option<u64>> {
        let folder = tempfile::tempdir_in(self.path.with_file_name(""))?;
        let copy = folder.path().join("copy.ism");
        self.finish()?;
        fs::copy(&self.path, &copy)?;
        self.settle()?;
        Database::compact(&copy, Wait::No)?;
        let bytes = machine::bytes_on_disk(folder.path())?;
        let compacted = Database::open(&copy)?;
        for query in [Query::Scan, Query::NetSince(0)] {
            let same = file::answer(&compacted, &query)? == self.answer(&query)?;
            anyhow::ensure!(same, "compacting changed an answer");
        }
        Ok(Some(bytes))
    }
}
