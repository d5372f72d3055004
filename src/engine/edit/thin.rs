//! Removing a snapshot from the middle of history, pinning one against that, and applying the file's
//! policy.
//!
//! The snapshot's mark goes, with the marks of its commits, and the changes on both sides are
//! [folded again](super::refold). A mark that must still stop folding stays, as a plain one: where a
//! consumer stands, or where the changes would otherwise pass for those of the next commit.

use std::collections::{BTreeMap, BTreeSet};

use super::Editor;
use crate::engine::btree::Direction;
use crate::engine::format::{KeyBytes, Sequence};
use crate::engine::history::{
    Gap, Mark, MarkKey, MarkKind, Point, SnapshotMark, Stranding, consumer_holds, count_leading,
    exact_snapshot, file_settings, first_mark_from, is_pinned, judge_snapshots, malformed, mark_at,
    mark_entries, marks_from, snapshot_details, snapshot_through, thinnable, zone_or_local,
};
use crate::engine::schema::{Timestamp, Zone};
use crate::engine::table::Counts;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pinning {
    On,
    Off,
}

/// The changes between two neighbouring marks that stay, where others lay between them.
#[derive(Clone, Copy)]
pub(super) struct Joined {
    pub after: Sequence,
    /// Up to here no record has two changes.
    pub first_removed: Sequence,
    pub end: Sequence,
}

impl Editor {
    pub fn set_pinned(&mut self, point: &Point, pinning: Pinning) -> Result<SnapshotMark> {
        let snapshot = exact_snapshot(&self.view, point)?;
        if is_pinned(&self.view, snapshot.sequence)? == (pinning == Pinning::On) {
            return Ok(snapshot);
        }
        self.use_format_2();
        self.change_structure(|editor| match pinning {
            Pinning::On => editor.set_mark_entry(MarkKey::Pin(snapshot.sequence), &[]),
            Pinning::Off => editor.remove_mark_entry(&MarkKey::Pin(snapshot.sequence).encode()),
        })?;
        Ok(snapshot)
    }

    /// The snapshots that the file's policy drops once there is another at this time. It never thins the
    /// newest, so that the one to come has only its own changes, and can be taken back.
    pub(super) fn unwanted_after(&self, time: Timestamp) -> Result<Vec<SnapshotMark>> {
        let retention = file_settings(&self.view).retention();
        if retention.most().is_none() {
            return Ok(Vec::new());
        }
        let zone = if retention.has_periods() { zone_or_local(&self.view)? } else { Zone::utc() };
        let judged = judge_snapshots(&self.view, &retention, &zone, Some(time))?.into_iter();
        let mut unwanted: Vec<_> =
            judged.filter(|(_, reasons)| reasons.is_empty()).map(|it| it.0).collect();
        if count_leading(&self.view, &unwanted, Stranding::Refused)? < unwanted.len() {
            let newest = snapshot_through(&self.view, Sequence::NOW)?;
            unwanted.pop_if(|last| last.number == newest.number);
        }
        Ok(unwanted)
    }

    pub(super) fn free_unwanted(&mut self, unwanted: &[SnapshotMark]) -> Result<()> {
        let (leading, rest) =
            unwanted.split_at(count_leading(&self.view, unwanted, Stranding::Refused)?);
        if let Some(floor) = leading.last() {
            self.raise_floor(floor.sequence)?;
            self.purge(usize::MAX)?;
        }
        rest.iter().try_for_each(|snapshot| self.thin(&snapshot.number.into()))
    }

    /// Removes one snapshot, whose changes fold into the next.
    pub fn thin(&mut self, point: &Point) -> Result<()> {
        let (snapshot @ SnapshotMark { sequence, number }, next) = thinnable(&self.view, point)?;
        let previous = snapshot_through(&self.view, Sequence(sequence.0.saturating_sub(1)))?;
        self.use_format_2();
        self.change_structure(|editor| {
            editor.purge(usize::MAX)?;
            let details = |number| snapshot_details(&editor.view, number)?.ok_or_else(malformed);
            let (thinned, mut heir) = (details(number)?, details(next.number)?);
            editor.record_gap(previous.sequence, snapshot)?;
            let joined = editor.remove_marks_of(previous.sequence, sequence)?;
            if let Some(label) = &thinned.names.label {
                let key = MarkKey::Label(label, number);
                editor.set_mark_entry(key, &[])?;
                editor.set_mark_entry(MarkKey::ThinnedLabel(sequence), &key.encode())?;
            }
            let all = [thinned.counts, std::mem::take(&mut heir.counts)].concat();
            let mut sums = BTreeMap::<u32, Counts>::new();
            all.into_iter().for_each(|(id, counts)| *sums.entry(id).or_default() += counts);
            for (id, mut counts) in sums {
                let Some(slot) = editor.view.slot_with_id(id) else { continue };
                joined.iter().try_for_each(|&joined| editor.refold(slot, joined, &mut counts))?;
                heir.counts.extend((counts.total() > 0).then_some((id, counts)));
            }
            editor.set_mark_entry(MarkKey::Details(next.number), &heir.encode())
        })
    }

    fn record_gap(&mut self, previous: Sequence, snapshot: SnapshotMark) -> Result<()> {
        let first = marks_from(&self.view, previous, Direction::Forward)?
            .skip(1)
            .find(|mark| !matches!(mark, Ok(mark) if mark.kind == MarkKind::Plain))
            .transpose()?;
        let own = Gap {
            first: snapshot.number,
            last: snapshot,
            snapshot_time: mark_at(&self.view, snapshot.sequence)?.time,
            commit_time: first
                .filter(|it| it.kind == MarkKind::Commit)
                .map_or(Gap::NEVER, |it| it.time),
        };
        let gap = Gap::after(&self.view, previous)?.map_or(own, |earlier| earlier.joined(own));
        let gap = Gap::after(&self.view, snapshot.sequence)?.map_or(gap, |later| gap.joined(later));
        self.remove_mark_entry(&MarkKey::Gap(snapshot.sequence).encode())?;
        self.set_mark_entry(MarkKey::Gap(previous), &gap.encode())
    }

    /// Removes the marks after `previous` through a snapshot's, but for those that must stay.
    fn remove_marks_of(&mut self, previous: Sequence, snapshot: Sequence) -> Result<Vec<Joined>> {
        let following = first_mark_from(&self.view, snapshot.next())?.ok_or_else(malformed)?;
        let holds = consumer_holds(&self.view)?.into_iter().map(|(_, position)| position);
        let mut staying: BTreeSet<_> =
            holds.filter(|&held| previous < held && held <= snapshot).collect();
        if following.kind == MarkKind::Commit || following.context.is_some() {
            staying.insert(snapshot);
        }
        let (mut joined, mut plain, mut after) = (Vec::new(), Vec::new(), previous);
        for end in staying.into_iter().chain([following.sequence]) {
            let first_removed =
                first_mark_from(&self.view, after.next())?.ok_or_else(malformed)?.sequence;
            joined.extend((first_removed < end).then_some(Joined { after, first_removed, end }));
            if end <= snapshot {
                let mark = mark_at(&self.view, end)?;
                let context = mark.context.filter(|_| first_removed == end);
                plain.push(Mark { kind: MarkKind::Plain, context, ..mark });
            }
            after = end;
        }
        self.remove_marks(previous.next(), snapshot)?;
        plain.iter().try_for_each(|mark| self.save_mark(mark)).map(|()| joined)
    }

    /// Forgets what was thinned after the marks from `first` through `last`, as it is gone in any case.
    pub(super) fn forget_thinned(&mut self, first: Sequence, last: Sequence) -> Result<()> {
        let (start, end) =
            (MarkKey::ThinnedLabel(first.next()), MarkKey::ThinnedLabel(last).encode());
        let mut keys = Vec::new();
        for entry in mark_entries(&self.view, start, Direction::Forward)? {
            let (key, label) = entry?;
            if *key > *end {
                break;
            }
            keys.extend([key, label].map(KeyBytes::from_slice));
        }
        keys.iter().try_for_each(|key| self.remove_mark_entry(key))?;
        let (image, key) = (&mut self.view.image, |sequence| MarkKey::Gap(sequence).encode());
        image.pages.remove_range(&mut image.root.marks, &key(first), &key(last))
    }

    fn remove_mark_entry(&mut self, key: &[u8]) -> Result<()> {
        let image = &mut self.view.image;
        image.pages.remove(&mut image.root.marks, key).map(drop)
    }
}
