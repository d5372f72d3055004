//! The file's time zone, in which a point without an offset is read.

use super::Editor;
use crate::local_time::Zone;
use crate::table::{CatalogKey, View};
use crate::{Error, Result};

impl View {
    /// The file's time zone, if it has been [given one](crate::WriteTransaction::set_zone).
    pub fn zone(&self) -> Result<Option<Zone>> {
        let name = self.image.pages.get(self.image.root.catalog, &CatalogKey::Zone.encode())?;
        let known = |name| {
            let name = String::from_utf8_lossy(name);
            name.parse().map_err(|_| {
                Error::invalid(format!(
                    "the file's time zone, {name:?}, is not known on this system; give the time \
                     an offset, or the file another zone"
                ))
            })
        };
        name.map(known).transpose()
    }

    /// The zone in which this file's points are read: its own, or else the system's.
    pub fn zone_or_local(&self) -> Result<Zone> {
        Ok(self.zone()?.unwrap_or_else(Zone::local))
    }
}

impl Editor {
    pub fn set_zone(&mut self, zone: Option<&Zone>) -> Result<()> {
        let unnamed = || Error::invalid("that time zone has no name; give one like Europe/Oslo");
        let name = zone.map(|zone| zone.name().ok_or_else(unnamed)).transpose()?;
        let (image, key) = (&self.view.image, CatalogKey::Zone.encode());
        if image.pages.get(image.root.catalog, &key)? == name.as_ref().map(String::as_bytes) {
            return Ok(());
        }
        self.change_structure(|editor| {
            editor.use_format_2();
            let (pages, root) = (&mut editor.view.image.pages, &mut editor.view.image.root);
            match name {
                Some(name) => pages.insert(&mut root.catalog, &key, name.as_bytes()),
                None => pages.remove(&mut root.catalog, &key).map(drop),
            }
        })
    }
}
