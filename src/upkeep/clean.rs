//! The cleaner: it moves the survivors out of the deadest segments, so that those can be reused
//! and a file in steady use levels off.

use crate::format::{Item, Pointer, Root, Version};
use crate::history::Editor;
use crate::store::{Image, SegmentUse};
use crate::table::{Change, Table};
use crate::{Error, Result};

/// Cleaning starts when this part of the full segments is dead, and goes on down to the second.
const START_RATIO: u64 = 4;
const STOP_RATIO: u64 = 5;
/// Less than this is not worth the checkpoint that cleaning ends in.
const LEAST_DEAD_BYTES: u64 = if cfg!(test) { 48 << 10 } else { 512 << 10 };

/// The size of the full segments, and how much of that is dead.
fn full_and_dead_bytes(root: &Root) -> (u64, u64) {
    let full = root.segment_bytes.saturating_sub(root.tail.segment.size_bytes());
    (full, full.saturating_sub(root.live_bytes.saturating_sub(root.tail.live_bytes)))
}

pub(crate) fn needs_cleaning(root: &Root) -> bool {
    let (full, dead) = full_and_dead_bytes(root);
    dead > LEAST_DEAD_BYTES && dead > full / START_RATIO
}

impl Editor {
    /// Releases the empty segments, and cleans others until about `budget_bytes` have been moved.
    /// `base` is the file as it was when this transaction began.
    pub fn clean(&mut self, base: &Image, mut budget_bytes: u64) -> Result<()> {
        let mut segments = base.full_segments()?.collect::<Result<Vec<_>>>()?;
        segments.sort_by_key(|segment| {
            (u128::from(segment.live_bytes) << 32) / u128::from(segment.extent.size_bytes())
        });
        self.change_structure(|editor| {
            for segment in segments {
                if segment.live_bytes > 0 {
                    let (full, dead) = full_and_dead_bytes(&editor.view.image.root);
                    if budget_bytes == 0 || dead <= full / STOP_RATIO {
                        break;
                    }
                    budget_bytes = budget_bytes.saturating_sub(segment.live_bytes);
                    editor.evacuate(base, segment)?;
                }
                editor.store.release_segment(&mut editor.view.image, segment)?;
            }
            Ok(())
        })
    }

    fn evacuate(&mut self, base: &Image, segment: SegmentUse) -> Result<()> {
        let damaged = || {
            Error::corrupt(format!(
                "the segment at {} does not hold what it should",
                segment.extent.first
            ))
        };
        for frame in base.frames_in(segment.extent) {
            for item in frame?.items() {
                if let (Item::Version(version), pointer, size_bytes) =
                    item.map_err(|_| damaged())?
                {
                    self.relocate(version, (pointer, size_bytes))?;
                    self.make_room()?;
                }
            }
        }
        self.store.count_dead(&mut self.view.image)?;
        match self.view.image.full_segment_at(segment.extent.first.address())?.live_bytes {
            0 => Ok(()),
            _ => Err(damaged()),
        }
    }

    /// Copies a version to the tail and repoints its links, if it has any.
    fn relocate(&mut self, version: Version<'_>, (old, size_bytes): (Pointer, u32)) -> Result<()> {
        let Some(slot) = self.view.slot_with_id(version.table) else { return Ok(()) };
        let table = self.table(slot)?;
        if table.schema.layout_of(&version).is_err() {
            return Ok(());
        }
        let id = table.schema.record_id(&version)?;
        let (is_active, mut changes) = table.links_to(&id, &version, old)?;
        if !is_active && changes.is_empty() {
            return Ok(());
        }
        let (new, _) = self.append(Item::Version(version))?;
        let (pages, state) = self.trees(slot)?;
        if is_active {
            pages.insert(&mut state.keys[0].live, &id, &new.to_bytes())?;
        }
        for change in &mut changes {
            for link in
                change.before.iter_mut().chain([&mut change.shown]).filter(|link| **link == old)
            {
                *link = new;
            }
            pages.insert(&mut state.changes, &change.sequence.key(), &change.encode())?;
        }
        self.bury((old, size_bytes))
    }
}

impl Table<'_> {
    /// Whether a version is the active one, and the changes that name it: its own, and the
    /// record's next. A freed or folded version is named by the next alone.
    fn links_to(
        &self,
        id: &[u8],
        version: &Version<'_>,
        pointer: Pointer,
    ) -> Result<(bool, Vec<Change>)> {
        let pages = &self.view.image.pages;
        let is_active = pages.get(self.state.keys[0].live, id)? == Some(&pointer.to_bytes());
        let mut changes = Vec::new();
        if version.sequence > self.floor() {
            let key = version.sequence.key();
            changes.extend(
                pages
                    .get(self.state.changes, &key)?
                    .map(|value| Change::decode((&key, value)))
                    .transpose()?,
            );
        }
        let since = version.sequence.max(self.floor());
        if !is_active
            && self.is_tracked()
            && let Some(newest) = self.newest(id)?.filter(|&newest| newest > since)
        {
            changes.push(self.first_change_after(since, newest)?);
        }
        changes.retain(|change| change.shown == pointer || change.before == Some(pointer));
        Ok((is_active, changes))
    }
}
