//! What many changed records were at one point, from a single pass over the change index.
//!
//! Walking one record back costs a tree lookup for each hop. A reader that will walk back a good
//! part of all the records that changed does better to read the changes once, in order, and hand
//! each record's origin on from one of its changes to the next.

use super::{Change, Table};
use crate::engine::btree::Direction;
use crate::engine::format::{Decoder, Pointer, Sequence};
use crate::engine::os::prefetch;
use crate::engine::store::Image;
use crate::error::Result;

/// About this many changes can be read in order for the price of one lookup.
const CHANGES_PER_LOOKUP: u64 = 16;
/// The origin of a record that did not exist.
const ABSENT: Pointer = Pointer::UNPLACED;

/// For each change after a point, its record as it stood at that point.
#[derive(Default)]
pub(crate) struct Origins {
    point: Sequence,
    /// A pointer for each sequence after the point. The slots start as zeros, for which the system
    /// provides no memory until they are written.
    slots: Vec<[u8; 8]>,
    /// How many changes were looked up one by one because they had no slot.
    lookups: u64,
}

impl Origins {
    /// Makes room for the changes in `(point, last]`, as far as the budget goes. Later changes are
    /// walked back until they reach those.
    pub fn new(image: &Image, point: Sequence, last: Sequence) -> Self {
        Self { point, slots: vec![[0; 8]; covered(image, point, last) as usize], lookups: 0 }
    }

    #[inline(always)]
    fn index(&self, sequence: Sequence) -> usize {
        sequence.0.wrapping_sub(self.point.0).wrapping_sub(1) as usize
    }

    /// Takes in the changes, oldest first. False if this one lies past those that are covered.
    #[inline(always)]
    pub fn take_in(&mut self, change: &Change) -> bool {
        let origin = match change.lineage.previous_after(self.point) {
            Some(previous) => self.slots.get(self.index(previous)).copied().unwrap_or_default(),
            None => change.before.unwrap_or(ABSENT).to_bytes(),
        };
        let index = self.index(change.sequence);
        self.slots.get_mut(index).map(|slot| *slot = origin).is_some()
    }

    /// The version that this change's record had at the point. The outer `None` means that the
    /// change has no slot, and the inner one that the record did not exist.
    #[inline(always)]
    pub fn of(&self, sequence: Sequence) -> Option<Option<Pointer>> {
        let origin = Pointer::decode(&mut Decoder(self.slots.get(self.index(sequence))?))?;
        Some((origin != ABSENT).then_some(origin))
    }

    /// Starts fetching a change's origin. If it is not covered, counts the lookup that must follow.
    #[inline(always)]
    pub fn expect(&mut self, sequence: Sequence) -> bool {
        let Some(slot) = self.slots.get(self.index(sequence)) else {
            self.lookups += 1;
            return false;
        };
        prefetch(slot, 0);
        true
    }

    /// Fills the slots from the changes after the table's point, once single lookups have cost as
    /// much as that pass will. So a reader that stops right afterwards has at worst doubled its
    /// time.
    #[inline]
    pub fn fill_if_due(&mut self, table: &Table<'_>) -> Result<()> {
        let (image, point) = (&table.view.image, table.at);
        let last = image.root.history.sequence;
        if !self.slots.is_empty()
            || self.lookups * CHANGES_PER_LOOKUP <= covered(image, point, last)
        {
            return Ok(());
        }
        let (mut origins, first) = (Self::new(image, point, last), point.next().key());
        for entry in image.pages.cursor(table.state.changes, Direction::Forward, Some(&first))? {
            if !origins.take_in(&Change::decode(entry?)?) {
                break;
            }
        }
        *self = origins;
        Ok(())
    }
}

fn covered(image: &Image, point: Sequence, last: Sequence) -> u64 {
    last.0.saturating_sub(point.0).min(image.tuning.origins)
}
