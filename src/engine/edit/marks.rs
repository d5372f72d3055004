//! Making marks and snapshots, and removing them.

use super::{Editor, Pinning};
use crate::engine::btree::Pages;
use crate::engine::format::{Decoder, Encoder, Item, Sequence};
use crate::engine::history::{
    Details, Mark, MarkKey, MarkKind, NewSnapshot, Point, SnapshotMark, first_mark_from, malformed,
    mark_at, snapshot_details, snapshot_through,
};
use crate::engine::os::random;
use crate::engine::schema::Timestamp;
use crate::error::{Error, Result};
use crate::snapshot_number::SnapshotNumber;

impl Editor {
    /// Creates snapshot 0, unless it has been. True if it did.
    pub(super) fn begin_tracking(&mut self) -> Result<bool> {
        if self.history().floor > Sequence::default() {
            return Ok(false);
        }
        let mark = self.new_mark(MarkKind::Snapshot);
        self.add_mark(&mark, Some(&NewSnapshot::new()))?;
        let history = self.history_mut();
        (history.floor, history.purged, history.snapshots) = (mark.sequence, mark.sequence, 0);
        history.first_micros = mark.time.micros();
        Ok(true)
    }

    pub(super) fn check_tracking(&self) -> Result<()> {
        if self.history().floor == Sequence::default() {
            return Err(Error::invalid(
                "no table of the file is tracked; create one, or turn tracking on",
            ));
        }
        Ok(())
    }

    pub fn apply_snapshot(&mut self, new: &NewSnapshot) -> Result<SnapshotNumber> {
        self.check_tracking()?;
        new.check_texts()?;
        let now = self.new_mark(MarkKind::Snapshot);
        let mark = Mark { time: self.check_time(new.time, now.time)?, ..now };
        let history = *self.history();
        let unwanted = self.unwanted_after(mark.time)?;
        if history.snapshots.saturating_sub(unwanted.len() as u32) >= history.max_snapshots {
            return Err(Error::SnapshotLimit { limit: history.max_snapshots });
        }
        self.check_collisions()?;
        self.change(|editor| {
            editor.log_mark(&mark, Some(new))?;
            if new.pinned {
                editor.set_pinned(&Point::Back(1), Pinning::On)?;
            }
            editor.free_unwanted(&unwanted)
        })?;
        Ok(SnapshotNumber(history.next_snapshot))
    }

    fn check_time(&self, given: Option<Timestamp>, now: Timestamp) -> Result<Timestamp> {
        let Some(time) = given else { return Ok(now) };
        let SnapshotMark { sequence, number } = snapshot_through(&self.view, Sequence::NOW)?;
        let previous = mark_at(&self.view, sequence)?.time;
        if time > now {
            Err(Error::invalid(format!(
                "a snapshot cannot be dated {time}, which is in the future"
            )))
        } else if time < previous && number.0 > 0 {
            Err(Error::invalid(format!(
                "a snapshot cannot be dated {time}, before snapshot {number} at {previous}; back-fill oldest first"
            )))
        } else {
            Ok(time)
        }
    }

    /// A mark for this moment. Its time never goes back, even if the clock does.
    fn new_mark(&self, kind: MarkKind) -> Mark {
        let time = Timestamp::now().max(Timestamp::from_micros(self.history().last_micros));
        Mark {
            sequence: self.next_sequence(),
            kind,
            id: random(),
            time,
            context: self.context.clone(),
        }
    }

    /// Keeps the changes so far apart from those to come, unless a mark does so already.
    pub(super) fn stop_folding(&mut self) -> Result<()> {
        if !self.history().has_unmarked_changes() {
            return Ok(());
        }
        self.change(|editor| editor.mark(MarkKind::Plain))
    }

    pub(super) fn mark(&mut self, kind: MarkKind) -> Result<()> {
        self.log_mark(&self.new_mark(kind), None)
    }

    fn log_mark(&mut self, mark: &Mark, snapshot: Option<&NewSnapshot>) -> Result<()> {
        let mut item = Vec::new();
        mark.encode(item.varint(mark.sequence.0));
        if let Some(snapshot) = snapshot {
            snapshot.encode(&mut item);
            snapshot.encode_inputs(&mut item);
            if !snapshot.inputs.is_empty() {
                self.use_format_2();
            }
        }
        self.append(Item::Mark(&item))?;
        self.add_mark(mark, snapshot)
    }

    pub(super) fn replay_mark(&mut self, item: &[u8]) -> Result<()> {
        let item = &mut Decoder(item);
        let sequence = item
            .varint()
            .filter(|&number| (self.next_sequence().0..Sequence::LIMIT).contains(&number));
        let mark = sequence
            .and_then(|sequence| Mark::decode(Sequence(sequence), item))
            .ok_or_else(malformed)?;
        let snapshot = (mark.kind == MarkKind::Snapshot).then(|| {
            NewSnapshot::decode(item).and_then(|it| it.decode_inputs(item)).ok_or_else(malformed)
        });
        self.add_mark(&mark, snapshot.transpose()?.as_ref())
    }

    fn add_mark(&mut self, mark: &Mark, snapshot: Option<&NewSnapshot>) -> Result<()> {
        debug_assert!(
            mark.sequence > self.history().sequence,
            "a mark follows every change so far"
        );
        debug_assert_eq!(snapshot.is_some(), mark.kind == MarkKind::Snapshot);
        if let Some(names) = snapshot {
            self.add_snapshot(mark, names)?;
        } else if mark.kind == MarkKind::Commit {
            self.set_mark_entry(MarkKey::Commit(mark.time, mark.sequence), &[])?;
        }
        self.wants_mark = false;
        let history = self.history_mut();
        (history.sequence, history.last_mark) = (mark.sequence, mark.sequence);
        history.last_micros = history.last_micros.max(mark.time.micros());
        self.save_mark(mark)
    }

    fn add_snapshot(&mut self, mark: &Mark, names: &NewSnapshot) -> Result<()> {
        let mut counts = Vec::new();
        for slot in self.view.slots() {
            let table = self.table(slot)?;
            if table.state.open.total() > 0 {
                counts.push((table.id(), std::mem::take(&mut self.trees(slot)?.1.open)));
            }
        }
        let history = self.history_mut();
        let (number, floor) = (SnapshotNumber(history.next_snapshot), history.floor);
        history.next_snapshot += 1;
        history.snapshots = history.snapshots.saturating_add(1);
        // Times never decrease, so back-filling takes snapshot 0 back with it.
        if number.0 > 0 && mark.time.micros() < history.first_micros {
            history.first_micros = mark.time.micros();
            self.save_mark(&Mark { time: mark.time, ..mark_at(&self.view, floor)? })?;
        }
        if let Some(label) = &names.label {
            self.set_mark_entry(MarkKey::Label(label, number), &[])?;
        }
        self.set_mark_entry(MarkKey::Snapshot(mark.sequence), Vec::new().varint(number.0))?;
        self.set_mark_entry(
            MarkKey::Details(number),
            &Details { sequence: mark.sequence, names: names.clone(), counts }.encode(),
        )
    }

    pub(super) fn set_mark_entry(&mut self, key: MarkKey<'_>, value: &[u8]) -> Result<()> {
        let image = &mut self.view.image;
        let insert =
            if matches!(key, MarkKey::Details(_)) { Pages::insert_blob } else { Pages::insert };
        insert(&mut image.pages, &mut image.root.marks, &key.encode(), value)
    }

    pub(super) fn save_mark(&mut self, mark: &Mark) -> Result<()> {
        let mut value = Vec::new();
        mark.encode(&mut value);
        self.set_mark_entry(MarkKey::Mark(mark.sequence), &value)
    }

    /// Removes the marks from `first` through `last`, and says how many were snapshots.
    pub(super) fn remove_marks(&mut self, first: Sequence, last: Sequence) -> Result<u32> {
        let mut snapshots = 0u32;
        while let Some(mark) =
            first_mark_from(&self.view, first)?.filter(|mark| mark.sequence <= last)
        {
            let mut keys = vec![MarkKey::Mark(mark.sequence).encode()];
            match mark.kind {
                MarkKind::Plain => {}
                MarkKind::Commit => keys.push(MarkKey::Commit(mark.time, mark.sequence).encode()),
                MarkKind::Snapshot => {
                    let number = snapshot_through(&self.view, mark.sequence)?.number;
                    let label =
                        snapshot_details(&self.view, number)?.ok_or_else(malformed)?.names.label;
                    keys.extend(label.map(|label| MarkKey::Label(&label, number).encode()));
                    keys.push(MarkKey::Snapshot(mark.sequence).encode());
                    let image = &mut self.view.image;
                    image
                        .pages
                        .remove_blob(&mut image.root.marks, &MarkKey::Details(number).encode())?;
                    snapshots = snapshots.saturating_add(1);
                }
            }
            let image = &mut self.view.image;
            for key in keys {
                image.pages.remove(&mut image.root.marks, &key)?.ok_or_else(malformed)?;
            }
            self.make_room()?;
        }
        let history = self.history_mut();
        history.snapshots = history.snapshots.saturating_sub(snapshots);
        Ok(snapshots)
    }
}
