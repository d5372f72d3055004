//! A tracked ledger made by hand on a key-value store.
//!
//! The first change to a record in each snapshot saves its before-image. The alternate index
//! serves only the present, which is less than ctisam keeps.

mod by_key;
mod by_snapshot;
mod fjall;
mod image;
mod layout;
mod lmdb;
mod queries;
mod redb;
mod store;

pub use self::{by_key::ByKey, by_snapshot::BySnapshot, fjall::Fjall, lmdb::Lmdb, redb::Redb};

use std::marker::PhantomData;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};

use self::image::{Image, grouped, snapshot_key};
use self::layout::Layout;
use self::store::{Store, Table, Writer};
use super::{Engine, Order, in_threads};
use crate::ledger::{Change, Digest, KEY_BYTES, Query, Record, fields, leading_u64};

pub struct KeyValue<S, L> {
    store: S,
    open_snapshot: u32,
    layout: PhantomData<L>,
}

impl<S: Store, L> KeyValue<S, L> {
    pub fn create(folder: &Path) -> Result<Self> {
        Ok(Self { store: S::create(folder)?, open_snapshot: 1, layout: PhantomData })
    }
}

impl<S: Store, L: Layout> Engine for KeyValue<S, L> {
    /// The alternate index is built afterwards from sorted entries, as `CREATE INDEX` does.
    fn load(&mut self, records: &[Record], order: Order) -> Result<()> {
        self.store.write(|writer| {
            let live = records.iter().map(|record| (&record[..KEY_BYTES], Image::new(0, record)));
            writer.fill(Table::Live, order, live)?;
            let mut index: Vec<(u32, u64)> =
                records.iter().map(|record| fields(record)).map(|row| (row.1, row.0)).collect();
            index.sort_unstable();
            let entries = index.into_iter().map(|(branch, key)| (grouped(branch, key), []));
            writer.fill(Table::Branch, Order::Sorted, entries)
        })
    }

    fn commit(&mut self, changes: &[Change]) -> Result<()> {
        commit::<L>(&self.store, self.open_snapshot, changes)
    }

    fn commit_each(&mut self, writers: &[Vec<Change>]) -> Result<()> {
        let (store, open) = (&self.store, self.open_snapshot);
        in_threads(writers, |changes| commit::<L>(store, open, changes))
    }

    fn apply_snapshot(&mut self) -> Result<()> {
        let number = snapshot_key(self.open_snapshot);
        let time = UNIX_EPOCH.elapsed()?.as_secs().to_be_bytes();
        self.open_snapshot += 1;
        self.store.write(|writer| writer.set(Table::Snapshots, &number, Some(&time)))
    }

    fn roll_back_a_day(&mut self) -> Result<()> {
        self.open_snapshot -= 1;
        let day = self.open_snapshot;
        let mut undo = Vec::new();
        L::each_change(&self.store.read()?, day, |key, before| {
            undo.push((key, Image::copy(before)));
            Ok(())
        })?;
        self.store.write(|writer| {
            for (key, before) in undo {
                let undone = replace(writer, key, &before)?;
                L::unsave(writer, key, day, undone.is_some(), &before)?;
            }
            writer.delete_range(Table::BySnapshot, &grouped(day, 0), &grouped(day + 1, 0))?;
            writer.set(Table::Snapshots, &snapshot_key(day), None)
        })
    }

    fn free_through(&mut self, day: u32) -> Result<()> {
        let (table, expired) = L::expired(&self.store.read()?, day)?;
        self.store.write(|writer| {
            expired.iter().try_for_each(|key| writer.set(table, key.as_ref(), None))?;
            writer.delete_range(Table::BySnapshot, &grouped(0, 0), &grouped(day + 1, 0))?;
            writer.delete_range(Table::Snapshots, &snapshot_key(0), &snapshot_key(day))
        })
    }

    fn answer(&self, query: &Query) -> Result<Digest> {
        queries::answer::<L>(&self.store.read()?, query)
    }

    fn settle(&mut self) -> Result<()> {
        self.store.settle()
    }
}

fn commit<L: Layout>(store: &impl Store, open: u32, changes: &[Change]) -> Result<()> {
    store.write(|writer| {
        for change in changes {
            let (key, new) = match change {
                Change::Insert(record) | Change::Update(record) => {
                    (leading_u64(record), Image::new(open, record))
                }
                Change::Delete(key) => (*key, Image::absent(open)),
            };
            let old = replace(writer, key, &new)?;
            ensure!(old.is_none() == matches!(change, Change::Insert(_)), "key {key} is wrong");
            L::save(writer, key, old, &new)?;
        }
        Ok(())
    })
}

/// Makes `new` the present version, in the table and its index, and returns the record it replaces.
fn replace(writer: &mut impl Writer, key: u64, new: &[u8]) -> Result<Option<Image>> {
    let new_branch = image::branch(new);
    let old = writer.swap(Table::Live, &key.to_be_bytes(), new_branch.and(Some(new)))?;
    let old_branch = old.as_deref().and_then(image::branch);
    if old_branch != new_branch {
        if let Some(branch) = old_branch {
            writer.set(Table::Branch, &grouped(branch, key), None)?;
        }
        if let Some(branch) = new_branch {
            writer.set(Table::Branch, &grouped(branch, key), Some(&[]))?;
        }
    }
    Ok(old)
}
