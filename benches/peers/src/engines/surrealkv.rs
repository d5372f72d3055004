//! surrealkv with versioning on, so that it keeps the history itself.
//!
//! Each version is stamped with its snapshot in place of a time. The records, the branch index and
//! the snapshots share one tree, and the first byte of a key tells them apart.

use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, bail};
use surrealkv::{
    CompactRangeOptions, Durability, HistoryOptions, LSMIterator, Mode, Options, Transaction, Tree,
    TreeBuilder, WriteOptions,
};
use tokio::runtime::Runtime;

use super::{CACHE_BYTES, Engine, Order};
use crate::ledger::{
    BRANCH_BYTES, Change, Digest, Fingerprint, KEY_BYTES, Query, RANGE_ROWS, Record, fields,
    leading_u32, leading_u64,
};

const RECORDS: u8 = 0;
const BRANCHES: u8 = 1;
const SNAPSHOTS: u8 = 2;
/// The retention period that keeps every version.
const FOR_EVER: u64 = 0;

pub struct Surrealkv {
    tree: Arc<Tree>,
    runtime: Runtime,
    open_snapshot: u32,
}

impl Surrealkv {
    pub fn create(folder: &Path) -> Result<Self> {
        let options = Options::new()
            .with_path(folder.into())
            .with_versioning(true, FOR_EVER)
            .with_wal_preallocation(true)
            .with_block_cache_capacity(CACHE_BYTES as u64)
            .without_compression();
        let runtime = Runtime::new()?;
        let tree = runtime.block_on(async { TreeBuilder::with_options(options).build() })?;
        Ok(Self { tree: Arc::new(tree), runtime, open_snapshot: 1 })
    }
}

impl Drop for Surrealkv {
    fn drop(&mut self) {
        if let Err(error) = self.runtime.block_on(self.tree.close()) {
            eprintln!("surrealkv did not close: {error}");
        }
    }
}

impl Engine for Surrealkv {
    fn load(&mut self, records: &[Record], _: Order) -> Result<()> {
        let mut transaction = begin(&self.tree, Mode::WriteOnly)?;
        for record in records {
            insert(&mut transaction, record, stamp(0))?;
        }
        Ok(self.runtime.block_on(transaction.commit())?)
    }

    fn commit(&mut self, changes: &[Change]) -> Result<()> {
        self.runtime.block_on(commit(&self.tree, stamp(self.open_snapshot), changes))
    }

    /// Commits are asynchronous, so a writer is a task, which spares it a thread's wake-up.
    fn commit_each(&mut self, writers: &[Vec<Change>]) -> Result<()> {
        let time = stamp(self.open_snapshot);
        let spawn = |changes: &Vec<Change>| {
            let (tree, changes) = (self.tree.clone(), changes.clone());
            self.runtime.spawn(async move {
                for change in changes {
                    commit(&tree, time, &[change]).await?;
                }
                Ok(())
            })
        };
        let tasks: Vec<_> = writers.iter().map(spawn).collect();
        tasks.into_iter().try_for_each(|task| self.runtime.block_on(task)?)
    }

    fn apply_snapshot(&mut self) -> Result<()> {
        let mut transaction = begin(&self.tree, Mode::WriteOnly)?;
        let time = UNIX_EPOCH.elapsed()?.as_secs().to_be_bytes();
        transaction.set(&key(SNAPSHOTS, self.open_snapshot.into())[..], &time[..])?;
        self.open_snapshot += 1;
        Ok(self.runtime.block_on(transaction.commit())?)
    }

    fn roll_back_a_day(&mut self) -> Result<()> {
        bail!("surrealkv cannot take versions back")
    }

    fn free_through(&mut self, _: u32) -> Result<()> {
        bail!("surrealkv drops versions only by their age")
    }

    fn answer(&self, query: &Query) -> Result<Digest> {
        let view = self.tree.begin_with_mode(Mode::ReadOnly)?;
        let mut digest = Digest::default();
        match query {
            Query::Points(ids) => {
                for &id in ids {
                    read(&view, id)?.into_iter().for_each(|row| digest.row(row));
                }
            }
            Query::Scan => ranges(&view, &[0], usize::MAX, &mut digest)?,
            Query::Ranges(starts) => ranges(&view, starts, RANGE_ROWS, &mut digest)?,
            Query::Branches(wanted) => branches(&view, wanted, &mut digest)?,
            Query::Changes(day) => each_record(&view, *day, *day, |id, versions| {
                digest.change(read_as_of(&view, id, day - 1)?, versions[0].contents);
                Ok(())
            })?,
            Query::NetSince(day) => each_record(&view, 0, self.open_snapshot, |_, versions| {
                let then = versions.iter().find(|version| version.time <= stamp(*day));
                digest.change(then.and_then(|version| version.contents), versions[0].contents);
                Ok(())
            })?,
            Query::ScanAsOf(day) => each_record(&view, 0, *day, |_, versions| {
                versions[0].contents.into_iter().for_each(|row| digest.row(row));
                Ok(())
            })?,
            Query::PointsAsOf(day, ids) => {
                for &id in ids {
                    read_as_of(&view, id, *day)?.into_iter().for_each(|row| digest.row(row));
                }
            }
        }
        Ok(digest)
    }

    /// Nothing shows whether a background compaction is due, so this leaves none to be done.
    fn settle(&mut self) -> Result<()> {
        let _context = self.runtime.enter();
        Ok(self.tree.compact_range(None, None, &CompactRangeOptions::default())?)
    }
}

/// A time of 0 would stand for the time of the commit.
fn stamp(snapshot: u32) -> u64 {
    u64::from(snapshot) + 1
}

fn key(table: u8, number: u64) -> [u8; 9] {
    let mut key = [table; 9];
    key[1..].copy_from_slice(&number.to_be_bytes());
    key
}

fn branch_key(branch: u32, id: u64) -> Vec<u8> {
    [&[BRANCHES][..], &branch.to_be_bytes(), &id.to_be_bytes()].concat()
}

/// A value is a record less its key.
#[inline]
fn fingerprint(id: u64, value: &[u8]) -> Fingerprint {
    Fingerprint::new(id, leading_u32(value), &value[BRANCH_BYTES..])
}

fn begin(tree: &Tree, mode: Mode) -> Result<Transaction> {
    Ok(tree.begin_with_mode(mode)?.with_durability(Durability::Immediate))
}

/// Only a delete has to read, to learn the branch: an update keeps it.
async fn commit(tree: &Tree, time: u64, changes: &[Change]) -> Result<()> {
    let reads = changes.iter().any(|change| matches!(change, Change::Delete(_)));
    let mut transaction = begin(tree, if reads { Mode::ReadWrite } else { Mode::WriteOnly })?;
    for change in changes {
        match change {
            Change::Insert(record) => insert(&mut transaction, record, time)?,
            Change::Update(record) => update(&mut transaction, record, time)?,
            Change::Delete(id) => delete(&mut transaction, *id, time)?,
        }
    }
    Ok(transaction.commit().await?)
}

fn insert(transaction: &mut Transaction, record: &Record, time: u64) -> Result<()> {
    let (id, branch, _) = fields(record);
    transaction.set_at(branch_key(branch, id), Vec::new(), time)?;
    update(transaction, record, time)
}

fn update(transaction: &mut Transaction, record: &Record, time: u64) -> Result<()> {
    Ok(transaction.set_at(&key(RECORDS, leading_u64(record))[..], &record[KEY_BYTES..], time)?)
}

/// The record keeps its versions. Its index entry does not, as with the other peers.
fn delete(transaction: &mut Transaction, id: u64, time: u64) -> Result<()> {
    let key = key(RECORDS, id);
    let old = transaction.get(&key[..])?.context("a record is missing")?;
    let options = WriteOptions::new().with_timestamp(Some(time));
    transaction.delete_with_options(branch_key(leading_u32(&old), id), &options)?;
    Ok(transaction.soft_delete_with_options(&key[..], &options)?)
}

fn read(view: &Transaction, id: u64) -> Result<Option<Fingerprint>> {
    Ok(view.get(&key(RECORDS, id)[..])?.map(|value| fingerprint(id, &value)))
}

fn read_as_of(view: &Transaction, id: u64, day: u32) -> Result<Option<Fingerprint>> {
    Ok(view.get_at(&key(RECORDS, id)[..], stamp(day))?.map(|value| fingerprint(id, &value)))
}

fn ranges(view: &Transaction, starts: &[u64], rows: usize, digest: &mut Digest) -> Result<()> {
    let mut cursor = view.range(&[RECORDS][..], &[RECORDS + 1][..])?;
    for &start in starts {
        for index in 0..rows {
            let found =
                if index == 0 { cursor.seek(&key(RECORDS, start))? } else { cursor.next()? };
            if !found {
                break;
            }
            digest
                .row(fingerprint(leading_u64(&cursor.key().user_key()[1..]), &cursor.value_ref()?));
        }
    }
    Ok(())
}

fn branches(view: &Transaction, wanted: &[u32], digest: &mut Digest) -> Result<()> {
    for &branch in wanted {
        let mut cursor = view.range(branch_key(branch, 0), branch_key(branch + 1, 0))?;
        let mut found = cursor.seek_first()?;
        while found {
            let id = leading_u64(&cursor.key().user_key()[1 + BRANCH_BYTES..]);
            digest.row(read(view, id)?.context("an indexed record is missing")?);
            found = cursor.next()?;
        }
    }
    Ok(())
}

struct Version {
    time: u64,
    /// Nothing for a delete.
    contents: Option<Fingerprint>,
}

/// Visits, in key order, each record that has versions in these days, with those, newest first.
fn each_record(
    view: &Transaction,
    first_day: u32,
    last_day: u32,
    mut visit: impl FnMut(u64, &[Version]) -> Result<()>,
) -> Result<()> {
    let options = HistoryOptions::new()
        .with_tombstones(true)
        .with_ts_range(stamp(first_day), stamp(last_day));
    let mut cursor = view.history_with_options(&[RECORDS][..], &[RECORDS + 1][..], &options)?;
    let mut versions = Vec::new();
    let mut found = cursor.seek_first()?;
    while found {
        let entry = cursor.key();
        let (id, time) = (leading_u64(&entry.user_key()[1..]), entry.timestamp());
        let contents = match entry.is_tombstone() {
            true => None,
            false => Some(fingerprint(id, &cursor.value_ref()?)),
        };
        versions.push(Version { time, contents });
        found = cursor.next()?;
        if !found || leading_u64(&cursor.key().user_key()[1..]) != id {
            visit(id, &versions)?;
            versions.clear();
        }
    }
    Ok(())
}
