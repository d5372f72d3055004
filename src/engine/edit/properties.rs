//! Setting the values that are kept with a table.

use super::Editor;
use crate::engine::format::Sequence;
use crate::engine::table::CatalogKey;
use crate::error::Result;
use crate::limits;

fn check(name: &str, value: &[u8]) -> Result<()> {
    limits::check_name("property", name)?;
    limits::check("bytes in a property", value.len(), limits::PROPERTY_BYTES)
}

impl Editor {
    pub fn set_property(&mut self, slot: usize, name: &str, value: Option<&[u8]>) -> Result<()> {
        check(name, value.unwrap_or_default())?;
        let table = self.table(slot)?;
        let is_plain = table.tracked_property_at(name, Sequence::NOW)?.is_none();
        if is_plain && table.property(name)?.as_deref() == value {
            return Ok(());
        }
        let (id, key) = (table.id(), CatalogKey::Property(table.id(), name).encode());
        self.change_structure(|editor| {
            editor.forget_property_after(id, name, Sequence::default())?;
            let image = &mut editor.view.image;
            match value {
                Some(value) => image.pages.insert_blob(&mut image.root.catalog, &key, value),
                None => image.pages.remove_blob(&mut image.root.catalog, &key),
            }
        })
    }

    pub fn set_tracked_property(&mut self, slot: usize, name: &str, value: &[u8]) -> Result<()> {
        check(name, value)?;
        let table = self.table(slot)?;
        if !table.is_tracked() {
            return self.set_property(slot, name, Some(value));
        }
        if table.property(name)?.as_deref() == Some(value) {
            return Ok(());
        }
        let key = |stamp| CatalogKey::TrackedProperty(table.id(), name, stamp).encode();
        let (first, key) = (key(Sequence::default()), key(table.last_mark().next()));
        let oldest_needed = table.tracked_property_at(name, table.floor())?;
        self.change_structure(|editor| {
            editor.use_format_2();
            (editor.history_mut().sequence, editor.wants_mark) = (editor.next_sequence(), true);
            let image = &mut editor.view.image;
            if let Some(oldest) = oldest_needed {
                image.pages.remove_range(&mut image.root.catalog, &first, &oldest)?;
            }
            image.pages.insert_blob(&mut image.root.catalog, &key, value)
        })
    }

    /// Takes a table's tracked properties back to what they were at a mark.
    pub(super) fn undo_properties(&mut self, slot: usize, mark: Sequence) -> Result<()> {
        let table = self.table(slot)?;
        let (id, names) = (table.id(), table.property_names()?);
        names.iter().try_for_each(|name| self.forget_property_after(id, name, mark))
    }

    fn forget_property_after(&mut self, table: u32, name: &str, mark: Sequence) -> Result<()> {
        let key = |stamp| CatalogKey::TrackedProperty(table, name, stamp).encode();
        let image = &mut self.view.image;
        image.pages.remove_range(&mut image.root.catalog, &key(mark.next()), &key(Sequence::NOW))
    }
}
