//! redb: its default one-phase durable commit, fixed-width keys, and a cursor for sorted entries.

use std::cmp::Ordering;
use std::ops::{Bound, Deref};
use std::path::Path;

use anyhow::Result;
use redb::{
    AccessGuard, Database, Key, ReadOnlyTable, ReadableDatabase, ReadableTable, TableDefinition,
    TypeName, Value, WriteTransaction,
};

use super::image::Image;
use super::store::{Reader, Store, Table, Writer};
use crate::engines::{CACHE_BYTES, Order};

pub struct Redb(Database);

/// A big-endian key of `N` bytes, which redb stores without a length and compares as a number.
#[derive(Debug)]
pub struct Fixed<const N: usize>;

impl<const N: usize> Value for Fixed<N> {
    type SelfType<'a> = &'a [u8];
    type AsBytes<'a> = &'a [u8];

    fn fixed_width() -> Option<usize> {
        Some(N)
    }

    fn from_bytes<'a>(data: &'a [u8]) -> &'a [u8]
    where
        Self: 'a,
    {
        data
    }

    fn as_bytes<'a, 'b: 'a>(value: &'a &'b [u8]) -> &'a [u8] {
        value
    }

    fn type_name() -> TypeName {
        TypeName::new("fixed")
    }
}

impl<const N: usize> Fixed<N> {
    fn padded(key: &[u8]) -> [u8; 16] {
        let mut bytes = [0; 16];
        bytes[..N].copy_from_slice(key);
        bytes
    }
}

impl<const N: usize> Key for Fixed<N> {
    fn compare(left: &[u8], right: &[u8]) -> Ordering {
        u128::from_be_bytes(Self::padded(left)).cmp(&u128::from_be_bytes(Self::padded(right)))
    }
}

type Bytes = &'static [u8];

/// A table, whose type depends on the width of its keys.
enum Width<Narrow, Wide> {
    Narrow(Narrow),
    Wide(Wide),
}

/// Opens a table in a transaction of either kind.
macro_rules! open {
    ($transaction:expr, $table:expr) => {{
        let name = $table.name();
        match $table {
            Table::Live | Table::Deleted | Table::Snapshots => {
                Width::Narrow($transaction.open_table(TableDefinition::new(name))?)
            }
            _ => Width::Wide($transaction.open_table(TableDefinition::new(name))?),
        }
    }};
}

/// Runs the same code on a table of either width.
macro_rules! with {
    ($either:expr, $table:ident => $body:expr) => {
        match $either {
            Width::Narrow($table) => $body,
            Width::Wide($table) => $body,
        }
    };
}

type ReadTable = Width<ReadOnlyTable<Fixed<8>, Bytes>, ReadOnlyTable<Fixed<12>, Bytes>>;
type WriteTable<'a> = Width<redb::Table<'a, Fixed<8>, Bytes>, redb::Table<'a, Fixed<12>, Bytes>>;

impl Store for Redb {
    type Writer<'a> = Writing<'a>;

    fn create(folder: &Path) -> Result<Self> {
        let path = folder.join("ledger.redb");
        let store = Self(Database::builder().set_cache_size(CACHE_BYTES).create(path)?);
        store.write(|writer| {
            Table::ALL.iter().try_for_each(|&table| writer.open(table).map(drop))
        })?;
        Ok(store)
    }

    fn read(&self) -> Result<impl Reader> {
        let transaction = self.0.begin_read()?;
        let tables = Table::ALL.iter().map(|&table| Ok(open!(transaction, table)));
        Ok(Reading(tables.collect::<Result<_>>()?))
    }

    fn write(&self, work: impl FnOnce(&mut Writing<'_>) -> Result<()>) -> Result<()> {
        let transaction = self.0.begin_write()?;
        work(&mut Writing { transaction: &transaction, tables: Default::default() })?;
        Ok(transaction.commit()?)
    }
}

struct Reading(Vec<ReadTable>);

struct Guard<'a>(AccessGuard<'a, Bytes>);

impl Deref for Guard<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.value()
    }
}

impl Reader for Reading {
    type Bytes<'a> = Guard<'a>;

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Guard<'_>>> {
        Ok(with!(&self.0[table as usize], table => table.get(key)?).map(Guard))
    }

    fn entries<'a>(
        &'a self,
        table: Table,
        start: &[u8],
    ) -> Result<impl Iterator<Item = Result<(impl AsRef<[u8]>, Guard<'a>)>>> {
        let mut cursor = match &self.0[table as usize] {
            Width::Narrow(table) => Width::Narrow(table.range(start..)?),
            Width::Wide(table) => Width::Wide(table.range(start..)?),
        };
        Ok(std::iter::from_fn(move || with!(&mut cursor, cursor => cursor.next().map(entry))))
    }
}

fn entry<'a, const N: usize>(
    found: redb::Result<(AccessGuard<'a, Fixed<N>>, AccessGuard<'a, Bytes>)>,
) -> Result<([u8; 16], Guard<'a>)> {
    let (key, value) = found?;
    Ok((Fixed::<N>::padded(key.value()), Guard(value)))
}

/// Opens only the tables that it uses, since each adds to the cost of a commit.
pub struct Writing<'a> {
    transaction: &'a WriteTransaction,
    tables: [Option<WriteTable<'a>>; Table::ALL.len()],
}

impl<'a> Writing<'a> {
    fn open(&mut self, table: Table) -> Result<&mut WriteTable<'a>> {
        Ok(match &mut self.tables[table as usize] {
            Some(open) => open,
            closed => closed.insert(open!(self.transaction, table)),
        })
    }
}

impl Writer for Writing<'_> {
    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Image>> {
        Ok(with!(self.open(table)?, table => table.get(key)?).map(|old| Image::copy(old.value())))
    }

    fn set(&mut self, table: Table, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        self.swap(table, key, value).map(drop)
    }

    fn swap(&mut self, table: Table, key: &[u8], value: Option<&[u8]>) -> Result<Option<Image>> {
        let old = with!(self.open(table)?, table => match value {
            Some(value) => table.insert(key, value)?,
            None => table.remove(key)?,
        });
        Ok(old.map(|old| Image::copy(old.value())))
    }

    fn delete_range(&mut self, table: Table, start: &[u8], end: &[u8]) -> Result<()> {
        Ok(with!(self.open(table)?, table => table.retain_in(start..end, |_, _| false))?)
    }

    fn fill(
        &mut self,
        table: Table,
        order: Order,
        mut entries: impl Iterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
    ) -> Result<()> {
        if order == Order::Random {
            return entries
                .try_for_each(|(key, value)| self.set(table, key.as_ref(), Some(value.as_ref())));
        }
        with!(self.open(table)?, table => {
            let mut cursor = table.upper_bound_mut(Bound::<&[u8]>::Unbounded)?;
            entries.try_for_each(|(key, value)| cursor.insert_before(key.as_ref(), value.as_ref()))?;
            Ok(cursor.close()?)
        })
    }
}
