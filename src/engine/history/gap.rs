//! What is remembered of thinned snapshots, so that a question about one is refused and never answered
//! from an older one. Neighbours share one gap, which is kept with the snapshot before them.

use super::marks::{
    Mark, MarkKey, MarkKind, SnapshotMark, last_mark_before, malformed, mark_at, mark_entries,
    marks_from, snapshot_from, snapshot_through,
};
use crate::engine::btree::Direction;
use crate::engine::format::{Decoder, Encoder, Sequence};
use crate::engine::schema::Timestamp;
use crate::engine::table::View;
use crate::error::{Error, Result};
use crate::snapshot_number::SnapshotNumber;

/// A run of snapshots that have been thinned out of history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Thinned {
    /// The number of the first.
    pub first: SnapshotNumber,
    /// The number of the last.
    pub last: SnapshotNumber,
    /// From this time on, it is not known what the tables held.
    pub since: Timestamp,
    /// The time of the next point that is kept. `None` if that is the present.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy)]
pub(crate) struct Gap {
    pub first: SnapshotNumber,
    pub last: SnapshotMark,
    /// The time of the first snapshot, and of the first commit if a time could find any.
    pub snapshot_time: Timestamp,
    pub commit_time: Timestamp,
}

impl Gap {
    /// Stands for the time of a commit where there was none.
    pub const NEVER: Timestamp = Timestamp::from_micros(i64::MAX);

    /// The gap that follows a snapshot.
    pub fn after(view: &View, snapshot: Sequence) -> Result<Option<Self>> {
        let value =
            view.image.pages.get(view.image.root.marks, &MarkKey::Gap(snapshot).encode())?;
        value.map(|value| Self::decode(&mut Decoder(value)).ok_or_else(malformed)).transpose()
    }

    /// The gap that follows the newest snapshot at or before a point, unless the point is past it.
    pub fn around(view: &View, point: Sequence) -> Result<Option<Self>> {
        let gap = Self::after(view, snapshot_through(view, point)?.sequence)?;
        Ok(gap.filter(|gap| point <= gap.last.sequence))
    }

    /// The gap whose changes may have folded with those that a mark closes.
    pub fn folded_into(view: &View, mark: &Mark) -> Result<Option<Self>> {
        if mark.kind == MarkKind::Commit || mark.context.is_some() {
            return Ok(None);
        }
        let Some(previous) = last_mark_before(view, mark.sequence)? else { return Ok(None) };
        Ok(Self::around(view, previous)?.filter(|gap| previous < gap.last.sequence))
    }

    /// The last gap that begins before a point.
    pub fn newest_before(view: &View, point: Sequence) -> Result<Option<Self>> {
        let start = MarkKey::Gap(Sequence(point.0.saturating_sub(1)));
        let newest = mark_entries(view, start, Direction::Backward)?.next().transpose()?;
        newest.map(|(_, gap)| Self::decode(&mut Decoder(gap)).ok_or_else(malformed)).transpose()
    }

    /// The gap that holds a snapshot number.
    pub fn holding(view: &View, number: SnapshotNumber) -> Result<Option<Self>> {
        let gaps = mark_entries(view, MarkKey::Gap(Sequence::default()), Direction::Forward)?;
        for entry in gaps {
            let gap = Self::decode(&mut Decoder(entry?.1)).ok_or_else(malformed)?;
            if number <= gap.last.number {
                return Ok(Some(gap).filter(|gap| gap.first <= number));
            }
        }
        Ok(None)
    }

    pub fn is_any(view: &View) -> Result<bool> {
        Ok(mark_entries(view, MarkKey::Gap(Sequence::default()), Direction::Forward)?
            .next()
            .is_some())
    }

    /// One gap for this and a later one.
    pub fn joined(self, later: Self) -> Self {
        Self { last: later.last, commit_time: self.commit_time.min(later.commit_time), ..self }
    }

    pub fn encode(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.varint(self.first.0).varint(self.last.number.0).varint(self.last.sequence.0);
        bytes.u64(self.snapshot_time.micros() as u64).u64(self.commit_time.micros() as u64);
        bytes
    }

    fn decode(bytes: &mut Decoder<'_>) -> Option<Self> {
        let (first, number) = (SnapshotNumber(bytes.varint()?), SnapshotNumber(bytes.varint()?));
        let last = SnapshotMark { number, sequence: Sequence(bytes.varint()?) };
        let mut time = || bytes.u64().map(|micros| Timestamp::from_micros(micros as i64));
        Some(Self { first, last, snapshot_time: time()?, commit_time: time()? })
    }

    /// The error for a question about it.
    pub fn refuse<T>(self, view: &View) -> Result<T> {
        Err(Error::HistoryFreed {
            oldest: Some(snapshot_through(view, view.image.root.history.floor)?.number),
            before: Some(snapshot_through(view, self.last.sequence)?.number),
            after: snapshot_from(view, self.last.sequence)?.map(|after| after.number),
        })
    }

    pub fn describe(self, view: &View) -> Result<Thinned> {
        let mut later = marks_from(view, self.last.sequence, Direction::Forward)?;
        let next = later.find(|mark| !matches!(mark, Ok(mark) if mark.kind == MarkKind::Plain));
        // A snapshot that fills in the past is dated before its own commits.
        let snapshot =
            snapshot_from(view, self.last.sequence)?.map(|it| mark_at(view, it.sequence));
        Ok(Thinned {
            first: self.first,
            last: self.last.number,
            since: self.snapshot_time.min(self.commit_time),
            until: [next.transpose()?, snapshot.transpose()?]
                .into_iter()
                .flatten()
                .map(|mark| mark.time)
                .min(),
        })
    }
}
