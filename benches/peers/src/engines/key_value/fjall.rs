//! fjall: a synced batch a commit, ingestion for sorted entries, and every index and filter pinned.
//! Random bytes do not compress, so compression is left out.

use std::collections::HashMap;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use fjall::config::{HashRatioPolicy, PartitioningPolicy, PinningPolicy};
use fjall::{
    Database, Keyspace, KeyspaceCreateOptions, OwnedWriteBatch, PersistMode, Readable, Slice,
    Snapshot,
};

use super::image::Image;
use super::store::{Reader, Store, Table, Writer};
use crate::engines::{CACHE_BYTES, Order};

pub struct Fjall {
    database: Database,
    keyspaces: Vec<Keyspace>,
}

fn options() -> KeyspaceCreateOptions {
    KeyspaceCreateOptions::default()
        .data_block_hash_ratio_policy(HashRatioPolicy::all(1.33))
        .index_block_pinning_policy(PinningPolicy::all(true))
        .filter_block_pinning_policy(PinningPolicy::all(true))
        .index_block_partitioning_policy(PartitioningPolicy::all(false))
        .filter_block_partitioning_policy(PartitioningPolicy::all(false))
}

impl Store for Fjall {
    type Writer<'a> = Writing<'a>;

    fn create(folder: &Path) -> Result<Self> {
        let database = Database::builder(folder).cache_size(CACHE_BYTES as u64).open()?;
        let keyspaces = Table::ALL.iter().map(|table| database.keyspace(table.name(), options));
        Ok(Self { keyspaces: keyspaces.collect::<fjall::Result<_>>()?, database })
    }

    fn read(&self) -> Result<impl Reader> {
        Ok(Reading { snapshot: self.database.snapshot(), keyspaces: &self.keyspaces })
    }

    fn write(&self, work: impl FnOnce(&mut Writing<'_>) -> Result<()>) -> Result<()> {
        let batch = self.database.batch().durability(Some(PersistMode::SyncData));
        let mut writing = Writing { keyspaces: &self.keyspaces, batch, pending: HashMap::new() };
        work(&mut writing)?;
        let Writing { mut batch, pending, .. } = writing;
        for ((table, key), value) in pending {
            match value {
                Some(value) => batch.insert(&self.keyspaces[table as usize], key, value),
                None => batch.remove(&self.keyspaces[table as usize], key),
            }
        }
        Ok(batch.commit()?)
    }

    fn settle(&self) -> Result<()> {
        self.keyspaces.iter().try_for_each(Keyspace::rotate_memtable_and_wait)?;
        // Queued compactions cannot be seen, so wait for a pause in which none ran.
        let mut completed = None;
        while completed != Some(self.database.compactions_completed())
            || self.database.active_compactions() + self.database.outstanding_flushes() > 0
        {
            completed = Some(self.database.compactions_completed());
            sleep(Duration::from_millis(50));
        }
        Ok(())
    }
}

struct Reading<'a> {
    snapshot: Snapshot,
    keyspaces: &'a [Keyspace],
}

impl Reader for Reading<'_> {
    type Bytes<'a>
        = Slice
    where
        Self: 'a;

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Slice>> {
        Ok(self.snapshot.get(&self.keyspaces[table as usize], key)?)
    }

    fn entries<'a>(
        &'a self,
        table: Table,
        start: &[u8],
    ) -> Result<impl Iterator<Item = Result<(impl AsRef<[u8]>, Self::Bytes<'a>)>>> {
        let entries = self.snapshot.range(&self.keyspaces[table as usize], start..);
        Ok(entries.map(|entry| Ok(entry.into_inner()?)))
    }
}

/// A batch cannot be read, so writes wait in a hash map, which is cheaper than a fjall transaction.
pub struct Writing<'a> {
    keyspaces: &'a [Keyspace],
    batch: OwnedWriteBatch,
    pending: HashMap<(Table, Slice), Option<Slice>>,
}

impl Writer for Writing<'_> {
    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Image>> {
        Ok(match self.pending.get(&(table, key.into())) {
            Some(value) => value.as_deref().map(Image::copy),
            None => self.keyspaces[table as usize].get(key)?.as_deref().map(Image::copy),
        })
    }

    fn set(&mut self, table: Table, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        self.pending.insert((table, key.into()), value.map(Slice::from));
        Ok(())
    }

    fn delete_range(&mut self, table: Table, start: &[u8], end: &[u8]) -> Result<()> {
        let keyspace = &self.keyspaces[table as usize];
        for entry in keyspace.range(start..end) {
            self.batch.remove(keyspace, entry.key()?);
        }
        Ok(())
    }

    fn fill(
        &mut self,
        table: Table,
        order: Order,
        mut entries: impl Iterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
    ) -> Result<()> {
        let keyspace = &self.keyspaces[table as usize];
        if order == Order::Random {
            entries
                .for_each(|(key, value)| self.batch.insert(keyspace, key.as_ref(), value.as_ref()));
            return Ok(());
        }
        let mut ingestion = keyspace.start_ingestion()?;
        entries.try_for_each(|(key, value)| ingestion.write(key.as_ref(), value.as_ref()))?;
        Ok(ingestion.finish()?)
    }
}
