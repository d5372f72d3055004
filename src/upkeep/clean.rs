//! The cleaner: it moves the survivors out of the deadest segments, so that those can be reused
//! and a file in steady use levels off.

use crate::format::Placed;
use crate::format::{Item, Root, Version};
use crate::history::Editor;
use crate::store::{Image, SegmentUse};
use crate::tuning::Tuning;
use crate::{Error, Result};

/// Cleaning starts when this part of the full segments is dead, and goes on down to the second.
const START_RATIO: u64 = 4;
const STOP_RATIO: u64 = 5;

/// The size of the full segments, and how much of that is dead.
fn full_and_dead_bytes(root: &Root) -> (u64, u64) {
    let full = root.segment_bytes.saturating_sub(root.tail.segment.size_bytes());
    (full, full.saturating_sub(root.live_bytes.saturating_sub(root.tail.live_bytes)))
}

pub(crate) fn needs_cleaning(root: &Root, tuning: &Tuning) -> bool {
    let (full, dead) = full_and_dead_bytes(root);
    dead > tuning.least_dead_bytes && dead > full / START_RATIO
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
                if let (Item::Version(version), place) = item.map_err(|_| damaged())? {
                    self.keep(version, place)?;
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

    /// Copies a version to the tail, unless its table or its layout is gone.
    fn keep(&mut self, version: Version<'_>, place: Placed) -> Result<()> {
        let slot = self.view.slot_with_id(version.table);
        let is_known =
            |&slot: &usize| self.view.catalog.schemas()[slot].layout_of(&version).is_ok();
        slot.filter(is_known).map_or(Ok(()), |slot| self.relocate(slot, place, version))
    }
}
