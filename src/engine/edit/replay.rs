//! Applying frames again after a crash, through the same code as live writes.
//!
//! Versions are linked where they lie. Nothing is checked but the bytes, since the commit passed
//! its checks when it was made, and its items carry every time, id and key that was chosen then.

use super::Editor;
use super::fold::plan_change;
use crate::engine::format::{Frame, Item, Placed};
use crate::error::{Error, Result};

impl Editor {
    pub fn replay(&mut self, frames: &[Frame<'_>]) -> Result<()> {
        self.store.adopt(&mut self.view.image, frames)?;
        for frame in frames {
            for item in frame.items() {
                let (item, place) = item.map_err(|address| {
                    Error::corrupt(format!("the item at {address} is malformed"))
                })?;
                self.change(|editor| editor.replay_item(item, place)).map_err(
                    |error| match error {
                        Error::Invalid { .. } | Error::Limit { .. } => {
                            Error::corrupt(error.to_string())
                        }
                        other => other,
                    },
                )?;
            }
            self.store.pass(&mut self.view.image, frame)?;
        }
        self.wants_mark = false;
        self.store.count_dead(&mut self.view.image)
    }

    fn replay_item(&mut self, item: Item<'_>, place: Placed) -> Result<()> {
        let (table, sequence) = match item {
            Item::Mark(mark) => return self.replay_mark(mark),
            Item::Consumer { name, value } => return self.put_consumer(name, value),
            Item::Version(version) => (version.table, version.sequence),
            Item::Deletion { table, sequence, .. } => (table, sequence),
        };
        let slot = self.view.slot_with_id(table).filter(|_| sequence >= self.next_sequence());
        let slot = slot.ok_or_else(|| {
            Error::corrupt(format!("the item at {} is out of place", place.pointer.address()))
        })?;
        let table = self.table(slot)?;
        let (id, new) = match &item {
            Item::Version(version) => (table.schema.record_id(version)?, Some(version)),
            Item::Deletion { record_id, .. } => ((*record_id).into(), None),
            Item::Mark(_) | Item::Consumer { .. } => return Ok(()),
        };
        let old = table.active(&id)?;
        let plan = plan_change(&table, id, old.as_ref(), new, sequence)?;
        if new.is_some() {
            self.view.image.count_live(place.size_bytes);
        }
        self.apply(slot, plan, new.map(|_| place))
    }
}
