//! Putting a copy of a stored version in its place, as the cleaner and a change of type do.

use super::Editor;
use crate::engine::format::{Item, Placed, Pointer, Sequence, Version};
use crate::engine::table::{Change, Table};
use crate::error::Result;

impl Editor {
    /// Appends `version` and points at it whatever points at `old`, which it stands for. Nothing is
    /// appended if nothing does. The changes below the floor must have been purged.
    pub fn relocate(&mut self, slot: usize, old: Placed, version: Version<'_>) -> Result<()> {
        let table = self.table(slot)?;
        debug_assert!(
            self.store.needs_checkpoint(),
            "replay would take the copy for a new version"
        );
        debug_assert_eq!(self.history().purged, self.history().floor);
        let id = table.schema.record_id(&version)?;
        let (is_active, mut changes) = links_to(&table, &id, version.sequence, old.pointer)?;
        if !is_active && changes.is_empty() {
            return Ok(());
        }
        let Placed { pointer: new, size_bytes } = self.append(Item::Version(version))?;
        let (pages, state) = self.trees(slot)?;
        if is_active {
            pages.insert(&mut state.keys[0].live, &id, &new.to_bytes())?;
            state.replace_active(Some(old.size_bytes), Some(size_bytes));
        }
        for change in &mut changes {
            let links = change.before.iter_mut().chain([&mut change.shown]);
            links.filter(|link| **link == old.pointer).for_each(|link| *link = new);
            pages.insert(&mut state.changes, &change.sequence.key(), &change.encode())?;
        }
        self.mark_dead(old)
    }
}

/// Whether a version is the active one, and the changes that name it: its own, and the
/// record's next. A freed or folded version is named by the next alone.
fn links_to(
    table: &Table<'_>,
    id: &[u8],
    sequence: Sequence,
    pointer: Pointer,
) -> Result<(bool, Vec<Change>)> {
    let pages = &table.view.image.pages;
    let is_active = pages.get(table.state.keys[0].live, id)? == Some(&pointer.to_bytes());
    let mut changes = Vec::new();
    if sequence > table.floor() {
        let key = sequence.key();
        changes.extend(
            pages
                .get(table.state.changes, &key)?
                .map(|value| Change::decode((&key, value)))
                .transpose()?,
        );
    }
    let since = sequence.max(table.floor());
    if !is_active
        && table.is_tracked()
        && let Some(newest) = table.newest(id)?.filter(|&newest| newest > since)
    {
        changes.push(table.first_change_after(since, newest)?);
    }
    changes.retain(|change| change.shown == pointer || change.before == Some(pointer));
    Ok((is_active, changes))
}
