//! Values that are kept with a table, beside its records.
//!
//! A plain property has one value. A tracked one has a value for each stretch between two marks in
//! which it was set, stamped as the entries of alternate keys are, and hides a plain one of its
//! name.

use super::{CatalogKey, Table};
use crate::engine::btree::Direction;
use crate::engine::format::{Decoder, KeyBytes, Sequence};
use crate::error::Result;

/// The number of a blob's chunk, which ends each of its keys.
const CHUNK_NUMBER_BYTES: usize = 4;

impl Table<'_> {
    /// What was [stored](crate::TableMut::set_property) with the table under this name.
    pub fn property(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let image = &self.view.image;
        let tracked = self.tracked_property_at(name, self.at)?;
        let key = tracked.unwrap_or_else(|| CatalogKey::Property(self.id(), name).encode());
        Ok(image.pages.blob(image.root.catalog, &key)?.map(Into::into))
    }

    /// The key of the value that a tracked property had at a point.
    pub(crate) fn tracked_property_at(
        &self,
        name: &str,
        point: Sequence,
    ) -> Result<Option<KeyBytes>> {
        let key = |stamp| CatalogKey::TrackedProperty(self.id(), name, stamp).encode();
        let image = &self.view.image;
        let below = image.pages.below(image.root.catalog, &key(point.next()))?;
        let found = below.filter(|(found, _)| **found >= *key(Sequence::default()));
        Ok(found.map(|(found, _)| found[..found.len().saturating_sub(CHUNK_NUMBER_BYTES)].into()))
    }

    /// The names of its properties, tracked or plain. One that is both comes twice.
    pub(crate) fn property_names(&self) -> Result<Vec<String>> {
        let (image, mut names) = (&self.view.image, Vec::new());
        for prefix in CatalogKey::property_prefixes(self.id()) {
            for entry in image.pages.prefixed(image.root.catalog, Direction::Forward, &prefix)? {
                names.extend(Decoder(&entry?.0[prefix.len()..]).text().map(str::to_owned));
                names.dedup();
            }
        }
        Ok(names)
    }
}
