//! LMDB through heed: synchronous commits, a read-only map, and append mode for sorted entries.

use std::ops::Bound;
use std::path::Path;

use anyhow::Result;
use heed::types::Bytes;
use heed::{
    CommitOrAbort, Database, Env, EnvFlags, EnvOpenOptions, PutFlags, RoTxn, RwTxn, WithTls,
};

use super::image::Image;
use super::store::{Reader, Store, Table, Writer};
use crate::engines::Order;

/// Only address space, so it can be far more than any run needs.
const MAP_BYTES: usize = 256 << 30;

type Tables = [Database<'static, Bytes, Bytes>; Table::ALL.len()];

pub struct Lmdb {
    environment: Env,
    tables: Tables,
}

pub struct Transaction<'a, T> {
    inner: T,
    tables: &'a Tables,
}

impl Store for Lmdb {
    type Writer<'a> = Transaction<'a, RwTxn<'a>>;

    fn create(folder: &Path) -> Result<Self> {
        let mut options = EnvOpenOptions::new();
        options.map_size(MAP_BYTES).max_dbs(Table::ALL.len() as u32);
        // SAFETY: nothing else opens this new folder, and the flag only leaves padding unzeroed.
        let environment = unsafe { options.flags(EnvFlags::NO_MEM_INIT).open(folder)? };
        let transaction = environment.write_txn()?;
        let created =
            environment.create_databases_and_commit(transaction, |opener, transaction| {
                let [a, b, c, d, e, f] =
                    Table::ALL.map(|table| opener.create_database(transaction, Some(table.name())));
                heed::Result::Ok(CommitOrAbort::<_, ()>::Commit([a?, b?, c?, d?, e?, f?]))
            })?;
        Ok(Self { tables: created.unwrap_commit(), environment })
    }

    fn read(&self) -> Result<impl Reader> {
        Ok(Transaction { inner: self.environment.read_txn()?, tables: &self.tables })
    }

    fn write(&self, work: impl FnOnce(&mut Self::Writer<'_>) -> Result<()>) -> Result<()> {
        let inner = self.environment.write_txn()?;
        let mut writer = Transaction { inner, tables: &self.tables };
        work(&mut writer)?;
        Ok(writer.inner.commit()?)
    }
}

impl Reader for Transaction<'_, RoTxn<'_, WithTls>> {
    type Bytes<'a>
        = &'a [u8]
    where
        Self: 'a;

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<&[u8]>> {
        Ok(self.tables[table as usize].get(&self.inner, key)?)
    }

    fn entries<'a>(
        &'a self,
        table: Table,
        start: &[u8],
    ) -> Result<impl Iterator<Item = Result<(impl AsRef<[u8]>, &'a [u8])>>> {
        let range = (Bound::Included(start), Bound::Unbounded);
        Ok(self.tables[table as usize].range(&self.inner, &range)?.map(|entry| Ok(entry?)))
    }
}

impl Writer for Transaction<'_, RwTxn<'_>> {
    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Image>> {
        Ok(self.tables[table as usize].get(&self.inner, key)?.map(Image::copy))
    }

    fn set(&mut self, table: Table, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        let table = &self.tables[table as usize];
        match value {
            Some(value) => table.put(&mut self.inner, key, value)?,
            None => drop(table.delete(&mut self.inner, key)?),
        }
        Ok(())
    }

    fn delete_range(&mut self, table: Table, start: &[u8], end: &[u8]) -> Result<()> {
        let range = (Bound::Included(start), Bound::Excluded(end));
        self.tables[table as usize].delete_range(&mut self.inner, &range)?;
        Ok(())
    }

    fn fill(
        &mut self,
        table: Table,
        order: Order,
        entries: impl Iterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
    ) -> Result<()> {
        let flags = if order == Order::Sorted { PutFlags::APPEND } else { PutFlags::empty() };
        let mut cursor = self.tables[table as usize].iter_mut(&mut self.inner)?;
        for (key, value) in entries {
            // SAFETY: neither the key nor the value borrows from the database.
            unsafe {
                cursor.put_current_with_options::<Bytes>(flags, key.as_ref(), value.as_ref())?
            };
        }
        Ok(())
    }
}
