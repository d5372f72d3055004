//! What hand-made history needs from an ordered key-value store. It is all resolved at compile
//! time, and reads copy nothing that the store does not copy itself.

use std::ops::Deref;
use std::path::Path;

use anyhow::Result;

use super::image::{Image, grouped, ungrouped};
use crate::engines::Order;

/// Numbers in keys are big-endian.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Table {
    /// Key to image.
    Live,
    /// (branch, key) to nothing.
    Branch,
    /// (snapshot, key) to the image before that snapshot, or to nothing where `ByKey` holds it.
    BySnapshot,
    /// (key, snapshot) to the image before that snapshot.
    ByKey,
    /// Key to the image of its absence.
    Deleted,
    /// Snapshot to the time at which it was applied.
    Snapshots,
}

impl Table {
    /// In the order of the variants.
    pub const ALL: [Self; 6] =
        [Self::Live, Self::Branch, Self::BySnapshot, Self::ByKey, Self::Deleted, Self::Snapshots];

    pub fn name(self) -> &'static str {
        ["live", "branch", "by_snapshot", "by_key", "deleted", "snapshots"][self as usize]
    }
}

pub trait Store: Sized + Sync {
    type Writer<'a>: Writer;

    fn create(folder: &Path) -> Result<Self>;

    fn read(&self) -> Result<impl Reader>;

    /// Runs `work` in one durable transaction.
    fn write(&self, work: impl FnOnce(&mut Self::Writer<'_>) -> Result<()>) -> Result<()>;

    /// Waits for work that goes on in the background.
    fn settle(&self) -> Result<()> {
        Ok(())
    }
}

pub trait Reader {
    type Bytes<'a>: Deref<Target = [u8]>
    where
        Self: 'a;

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Self::Bytes<'_>>>;

    /// The entries from `start`, a whole key, onward. A key may come with zeros after it.
    fn entries<'a>(
        &'a self,
        table: Table,
        start: &[u8],
    ) -> Result<impl Iterator<Item = Result<(impl AsRef<[u8]>, Self::Bytes<'a>)>>>;

    /// Visits the record key and the value of each entry of one branch or snapshot.
    fn each_in_group(
        &self,
        table: Table,
        group: u32,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let start = grouped(group, 0);
        for entry in self.entries(table, &start)? {
            let (place, value) = entry?;
            match ungrouped(place.as_ref()) {
                (found, key) if found == group => visit(key, &value)?,
                _ => break,
            }
        }
        Ok(())
    }
}

pub trait Writer {
    /// Sees this transaction's own writes.
    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Image>>;

    /// Sets the value of a key, or with `None` deletes it.
    fn set(&mut self, table: Table, key: &[u8], value: Option<&[u8]>) -> Result<()>;

    /// Like [`Writer::set`], and returns what was there.
    fn swap(&mut self, table: Table, key: &[u8], value: Option<&[u8]>) -> Result<Option<Image>> {
        let old = self.get(table, key)?;
        if old.is_some() || value.is_some() {
            self.set(table, key, value)?;
        }
        Ok(old)
    }

    /// Deletes the keys from `start` up to but excluding `end`.
    fn delete_range(&mut self, table: Table, start: &[u8], end: &[u8]) -> Result<()>;

    /// Fills an empty table by the store's quickest way for entries in that order.
    fn fill(
        &mut self,
        table: Table,
        order: Order,
        entries: impl Iterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
    ) -> Result<()>;
}
