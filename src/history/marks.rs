//! The marks tree: every point at which folding stopped, and the ways to look one up.

use super::{Editor, Input, NewSnapshot, Point, Snapshot, SnapshotNumber};
use crate::btree::{Direction, Pages};
use crate::format::{Decoder, Encoder, KeyBytes, Sequence};
use crate::table::{Counts, View};
use crate::{Error, Result, Timestamp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MarkKind {
    /// Only stops folding: for a consumer, a commit's context or a revert. No time finds it.
    Plain,
    Commit,
    Snapshot,
}

#[derive(Clone)]
pub(super) struct Mark {
    pub sequence: Sequence,
    pub kind: MarkKind,
    /// Random, so that the same sequence in a diverged copy is another mark.
    pub id: u64,
    pub time: Timestamp,
    pub context: Option<String>,
}

/// A snapshot, by its mark.
#[derive(Clone, Copy)]
pub(crate) struct SnapshotMark {
    pub sequence: Sequence,
    pub number: SnapshotNumber,
}

/// What a snapshot has beyond its mark.
pub(super) struct Details {
    pub sequence: Sequence,
    pub names: NewSnapshot,
    /// By table id.
    pub counts: Vec<(u32, Counts)>,
}

/// The keys of the marks tree.
#[derive(Clone, Copy)]
pub(super) enum MarkKey<'a> {
    /// A commit's mark, by time. No value.
    Commit(Timestamp, Sequence),
    /// A snapshot, by label. No value.
    Label(&'a str, SnapshotNumber),
    Mark(Sequence),
    /// A snapshot's [`Details`], as a blob.
    Details(SnapshotNumber),
    /// A snapshot's number.
    Snapshot(Sequence),
}

impl MarkKey<'_> {
    pub fn encode(self) -> KeyBytes {
        let mut key = KeyBytes::new();
        match self {
            Self::Commit(time, sequence) => {
                let ordered_time = time.micros() as u64 ^ 1 << 63;
                key.u8(b'c').bytes(&ordered_time.to_be_bytes()).bytes(&sequence.key())
            }
            Self::Label(label, number) => key.u8(b'l').text(label).bytes(&number.0.to_be_bytes()),
            Self::Mark(sequence) => key.u8(b'm').bytes(&sequence.key()),
            Self::Details(number) => key.u8(b'n').bytes(&number.0.to_be_bytes()),
            Self::Snapshot(sequence) => key.u8(b's').bytes(&sequence.key()),
        };
        key
    }
}

pub(super) fn malformed() -> Error {
    Error::corrupt("the list of snapshots is malformed")
}

impl Mark {
    pub fn encode(&self, bytes: &mut Vec<u8>) {
        bytes
            .u8(self.kind as u8)
            .u64(self.id)
            .u64(self.time.micros() as u64)
            .optional_text(self.context.as_deref());
    }

    pub fn decode(sequence: Sequence, bytes: &mut Decoder<'_>) -> Option<Self> {
        let kind = *[MarkKind::Plain, MarkKind::Commit, MarkKind::Snapshot]
            .get(usize::from(bytes.u8()?))?;
        let (id, time) = (bytes.u64()?, Timestamp::from_micros(bytes.u64()? as i64));
        Some(Self { sequence, kind, id, time, context: bytes.optional_text()? })
    }

    fn from_entry((key, value): (&[u8], &[u8])) -> Result<Self> {
        Sequence::ending(key)
            .and_then(|sequence| Self::decode(sequence, &mut Decoder(value)))
            .ok_or_else(malformed)
    }
}

impl NewSnapshot {
    pub(super) fn encode(&self, bytes: &mut Vec<u8>) {
        for text in [&self.label, &self.message, &self.source] {
            bytes.optional_text(text.as_deref());
        }
    }

    pub(super) fn decode(bytes: &mut Decoder<'_>) -> Option<Self> {
        let mut new = Self::new();
        for text in [&mut new.label, &mut new.message, &mut new.source] {
            *text = bytes.optional_text()?;
        }
        Some(new)
    }

    /// The inputs come last in whatever holds a snapshot, and only if there are any.
    pub(super) fn encode_inputs(&self, bytes: &mut Vec<u8>) {
        for Input { name, size_bytes, sha256, table_id, .. } in &self.inputs {
            bytes.text(name).varint(*size_bytes).bytes(sha256).varint(*table_id);
        }
    }

    pub(super) fn decode_inputs(mut self, bytes: &mut Decoder<'_>) -> Option<Self> {
        while !bytes.is_empty() {
            self = self.input(bytes.text()?, bytes.varint()?, bytes.array()?);
            self.inputs.last_mut()?.table_id = bytes.varint()?;
        }
        Some(self)
    }
}

impl Details {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.names.encode(bytes.varint(self.sequence.0));
        bytes.size(self.counts.len());
        self.counts.iter().for_each(|(table, counts)| counts.encode(bytes.varint(*table)));
        self.names.encode_inputs(&mut bytes);
        bytes
    }

    fn decode(bytes: &mut Decoder<'_>) -> Option<Self> {
        let (sequence, names) = (Sequence(bytes.varint()?), NewSnapshot::decode(bytes)?);
        let counts = bytes.list(|bytes| Some((bytes.varint()?, Counts::decode(bytes)?)))?;
        Some(Self { sequence, names: names.decode_inputs(bytes)?, counts })
    }
}

impl View {
    /// The beginning, then each applied snapshot. Empty until a table is tracked.
    pub fn snapshots(&self) -> Result<Vec<Snapshot>> {
        self.snapshots_from(Sequence::default(), Direction::Forward)?
            .map(|found| self.describe(found?.number))
            .collect()
    }

    /// The newest snapshot at or before a point, then each earlier one down to the beginning.
    pub fn snapshots_back_from(
        &self,
        point: impl Into<Point>,
    ) -> Result<impl Iterator<Item = Result<Snapshot>>> {
        let start = self.resolve_tracked(&point.into())?;
        Ok(self
            .snapshots_from(start, Direction::Backward)?
            .map(|found| self.describe(found?.number)))
    }

    /// How many applied snapshots are retained. The beginning does not count.
    pub fn snapshot_count(&self) -> u32 {
        self.image.root.history.snapshots
    }

    /// The newest snapshot at or before a point.
    pub fn snapshot(&self, point: impl Into<Point>) -> Result<Snapshot> {
        self.describe(self.snapshot_through(self.resolve_tracked(&point.into())?)?.number)
    }

    /// The changes since the newest snapshot, for each table that has any.
    pub fn open_counts(&self) -> Result<Vec<(String, Counts)>> {
        let all = self
            .tables()
            .map(|table| table.map(|table| (table.name().to_owned(), table.state.open)));
        all.filter(|counts| !matches!(counts, Ok((_, open)) if open.total() == 0)).collect()
    }

    fn describe(&self, number: SnapshotNumber) -> Result<Snapshot> {
        let Details { sequence, names, counts } = self.details(number)?.ok_or_else(malformed)?;
        let name_of = |id| Some(self.catalog.schemas()[self.slot_with_id(id)?].name.clone());
        let counts = counts
            .into_iter()
            .filter(|_| sequence > self.image.root.history.floor)
            .filter_map(|(id, counts)| Some((name_of(id)?, counts)))
            .collect();
        let NewSnapshot { label, message, source, mut inputs, .. } = names;
        inputs.iter_mut().for_each(|input| input.table = name_of(input.table_id));
        let time = self.mark_at(sequence)?.time;
        Ok(Snapshot { number, time, label, message, source, inputs, counts })
    }

    /// The entries of one kind, from `start` on in either direction, `start` included.
    pub(super) fn mark_entries<'a>(
        &'a self,
        start: MarkKey<'_>,
        direction: Direction,
    ) -> Result<impl Iterator<Item = Result<(&'a [u8], &'a [u8])>> + use<'a>> {
        let mut gap = start.encode();
        let kind = gap[0];
        if direction == Direction::Backward {
            gap.push(0);
        }
        let entries = self.image.pages.cursor(self.image.root.marks, direction, Some(&gap))?;
        Ok(entries.take_while(move |entry| {
            entry.as_ref().map_or(true, |(key, _)| key.first() == Some(&kind))
        }))
    }

    pub(super) fn marks_from(
        &self,
        start: Sequence,
        direction: Direction,
    ) -> Result<impl Iterator<Item = Result<Mark>>> {
        Ok(self
            .mark_entries(MarkKey::Mark(start), direction)?
            .map(|entry| Mark::from_entry(entry?)))
    }

    pub(super) fn first_mark_from(&self, start: Sequence) -> Result<Option<Mark>> {
        self.marks_from(start, Direction::Forward)?.next().transpose()
    }

    pub(crate) fn last_mark_before(&self, end: Sequence) -> Result<Option<Sequence>> {
        let last = self.marks_from(Sequence(end.0.saturating_sub(1)), Direction::Backward)?.next();
        Ok(last.transpose()?.map(|mark| mark.sequence))
    }

    pub(crate) fn has_mark_in(&self, range: std::ops::Range<Sequence>) -> Result<bool> {
        Ok(self.first_mark_from(range.start)?.is_some_and(|mark| mark.sequence < range.end))
    }

    /// A mark that is known to exist.
    pub(super) fn mark_at(&self, sequence: Sequence) -> Result<Mark> {
        self.first_mark_from(sequence)?
            .filter(|mark| mark.sequence == sequence)
            .ok_or_else(malformed)
    }

    pub(super) fn snapshots_from(
        &self,
        start: Sequence,
        direction: Direction,
    ) -> Result<impl Iterator<Item = Result<SnapshotMark>>> {
        Ok(self.mark_entries(MarkKey::Snapshot(start), direction)?.map(|entry| {
            let (key, value) = entry?;
            Sequence::ending(key)
                .zip(Decoder(value).varint().map(SnapshotNumber))
                .map(|(sequence, number)| SnapshotMark { sequence, number })
                .ok_or_else(malformed)
        }))
    }

    /// The first snapshot at or after a sequence.
    pub(super) fn snapshot_from(&self, start: Sequence) -> Result<Option<SnapshotMark>> {
        self.snapshots_from(start, Direction::Forward)?.next().transpose()
    }

    /// The newest snapshot at or before a retained point.
    pub(super) fn snapshot_through(&self, point: Sequence) -> Result<SnapshotMark> {
        self.snapshots_from(point, Direction::Backward)?.next().unwrap_or_else(|| Err(malformed()))
    }

    pub(super) fn details(&self, number: SnapshotNumber) -> Result<Option<Details>> {
        let bytes =
            self.image.pages.blob(self.image.root.marks, &MarkKey::Details(number).encode())?;
        bytes.map(|bytes| Details::decode(&mut Decoder(&bytes)).ok_or_else(malformed)).transpose()
    }
}

impl Editor {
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
            self.view.first_mark_from(first)?.filter(|mark| mark.sequence <= last)
        {
            let mut keys = vec![MarkKey::Mark(mark.sequence).encode()];
            match mark.kind {
                MarkKind::Plain => {}
                MarkKind::Commit => keys.push(MarkKey::Commit(mark.time, mark.sequence).encode()),
                MarkKind::Snapshot => {
                    let number = self.view.snapshot_through(mark.sequence)?.number;
                    let label = self.view.details(number)?.ok_or_else(malformed)?.names.label;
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
