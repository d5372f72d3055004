//! The marks tree: every point at which folding stopped, and the ways to look one up.

use super::{Input, NewSnapshot};
use crate::engine::btree::Direction;
use crate::engine::format::{Decoder, Encoder, KeyBytes, Sequence};
use crate::engine::schema::Timestamp;
use crate::engine::table::{Counts, View};
use crate::error::{Error, Result};
use crate::snapshot_number::SnapshotNumber;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MarkKind {
    /// Only stops folding: for a consumer, a commit's context or a revert, or where a thinned
    /// snapshot was. No time finds it.
    Plain,
    Commit,
    Snapshot,
}

#[derive(Clone)]
pub(crate) struct Mark {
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
pub(crate) struct Details {
    pub sequence: Sequence,
    pub names: NewSnapshot,
    /// By table id.
    pub counts: Vec<(u32, Counts)>,
}

/// The keys of the marks tree.
#[derive(Clone, Copy)]
pub(crate) enum MarkKey<'a> {
    /// A commit's mark, by time. No value.
    Commit(Timestamp, Sequence),
    /// What has been thinned out after the snapshot at this sequence.
    Gap(Sequence),
    /// A snapshot, by label. No value. It stays when the snapshot is thinned.
    Label(&'a str, SnapshotNumber),
    Mark(Sequence),
    /// A snapshot's [`Details`], as a blob.
    Details(SnapshotNumber),
    /// A pinned snapshot. No value.
    Pin(Sequence),
    /// A snapshot's number.
    Snapshot(Sequence),
    /// The key of a thinned snapshot's label, so that it can be removed with the gap.
    ThinnedLabel(Sequence),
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
            Self::Gap(sequence) => key.u8(b'g').bytes(&sequence.key()),
            Self::Pin(sequence) => key.u8(b'p').bytes(&sequence.key()),
            Self::ThinnedLabel(sequence) => key.u8(b't').bytes(&sequence.key()),
            Self::Snapshot(sequence) => key.u8(b's').bytes(&sequence.key()),
        };
        key
    }
}

pub(crate) fn malformed() -> Error {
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
    pub(crate) fn encode(&self, bytes: &mut Vec<u8>) {
        for text in [&self.label, &self.message, &self.source] {
            bytes.optional_text(text.as_deref());
        }
    }

    pub(crate) fn decode(bytes: &mut Decoder<'_>) -> Option<Self> {
        let mut new = Self::new();
        for text in [&mut new.label, &mut new.message, &mut new.source] {
            *text = bytes.optional_text()?;
        }
        Some(new)
    }

    /// The inputs come last in whatever holds a snapshot, and only if there are any.
    pub(crate) fn encode_inputs(&self, bytes: &mut Vec<u8>) {
        for Input { name, size_bytes, sha256, table_id, .. } in &self.inputs {
            bytes.text(name).varint(*size_bytes).bytes(sha256).varint(*table_id);
        }
    }

    pub(crate) fn decode_inputs(mut self, bytes: &mut Decoder<'_>) -> Option<Self> {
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

/// The entries of one kind, from `start` on in either direction, `start` included.
pub(crate) fn mark_entries<'a>(
    view: &'a View,
    start: MarkKey<'_>,
    direction: Direction,
) -> Result<impl Iterator<Item = Result<(&'a [u8], &'a [u8])>> + use<'a>> {
    let mut gap = start.encode();
    let kind = gap[0];
    if direction == Direction::Backward {
        gap.push(0);
    }
    let entries = view.image.pages.cursor(view.image.root.marks, direction, Some(&gap))?;
    Ok(entries.take_while(move |entry| {
        entry.as_ref().map_or(true, |(key, _)| key.first() == Some(&kind))
    }))
}

pub(crate) fn marks_from(
    view: &View,
    start: Sequence,
    direction: Direction,
) -> Result<impl Iterator<Item = Result<Mark>>> {
    Ok(mark_entries(view, MarkKey::Mark(start), direction)?.map(|entry| Mark::from_entry(entry?)))
}

pub(crate) fn first_mark_from(view: &View, start: Sequence) -> Result<Option<Mark>> {
    marks_from(view, start, Direction::Forward)?.next().transpose()
}

pub(crate) fn last_mark_before(view: &View, end: Sequence) -> Result<Option<Sequence>> {
    let last = marks_from(view, Sequence(end.0.saturating_sub(1)), Direction::Backward)?.next();
    Ok(last.transpose()?.map(|mark| mark.sequence))
}

pub(crate) fn has_mark_in(view: &View, range: std::ops::Range<Sequence>) -> Result<bool> {
    Ok(first_mark_from(view, range.start)?.is_some_and(|mark| mark.sequence < range.end))
}

/// A mark that is known to exist.
pub(crate) fn mark_at(view: &View, sequence: Sequence) -> Result<Mark> {
    first_mark_from(view, sequence)?.filter(|mark| mark.sequence == sequence).ok_or_else(malformed)
}

pub(crate) fn snapshots_from(
    view: &View,
    start: Sequence,
    direction: Direction,
) -> Result<impl Iterator<Item = Result<SnapshotMark>>> {
    Ok(mark_entries(view, MarkKey::Snapshot(start), direction)?.map(|entry| {
        let (key, value) = entry?;
        Sequence::ending(key)
            .zip(Decoder(value).varint().map(SnapshotNumber))
            .map(|(sequence, number)| SnapshotMark { sequence, number })
            .ok_or_else(malformed)
    }))
}

/// The first snapshot at or after a sequence.
pub(crate) fn snapshot_from(view: &View, start: Sequence) -> Result<Option<SnapshotMark>> {
    snapshots_from(view, start, Direction::Forward)?.next().transpose()
}

/// The newest snapshot at or before a retained point.
pub(crate) fn snapshot_through(view: &View, point: Sequence) -> Result<SnapshotMark> {
    snapshots_from(view, point, Direction::Backward)?.next().unwrap_or_else(|| Err(malformed()))
}

pub(crate) fn snapshot_details(view: &View, number: SnapshotNumber) -> Result<Option<Details>> {
    let bytes = view.image.pages.blob(view.image.root.marks, &MarkKey::Details(number).encode())?;
    bytes.map(|bytes| Details::decode(&mut Decoder(&bytes)).ok_or_else(malformed)).transpose()
}

/// The pinned snapshots from `start` on.
pub(crate) fn pins_from(
    view: &View,
    start: Sequence,
) -> Result<impl Iterator<Item = Result<Sequence>>> {
    let entries = mark_entries(view, MarkKey::Pin(start), Direction::Forward)?;
    Ok(entries.map(|entry| Sequence::ending(entry?.0).ok_or_else(malformed)))
}

pub(crate) fn is_pinned(view: &View, snapshot: Sequence) -> Result<bool> {
    Ok(pins_from(view, snapshot)?.next().transpose()? == Some(snapshot))
}

pub(crate) fn check_no_pin_in(view: &View, range: std::ops::Range<Sequence>) -> Result<()> {
    match pins_from(view, range.start)?.next().transpose()?.filter(|&pin| pin < range.end) {
        Some(pin) => Err(Error::Pinned { snapshot: snapshot_through(view, pin)?.number }),
        None => Ok(()),
    }
}
