//! The hidden change index, and walking one record's changes through it.
//!
//! An entry points at versions that were written anyway, so history costs no copy. It also links
//! to earlier changes of its record, as a skip list. A change whose depth is a multiple of `2^j` has a
//! link `j`, to the newest earlier change whose depth is such a multiple too. That is two links on
//! average, and a walk over `n` changes takes about `2 log n` hops.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Table;
use crate::engine::format::{Decoder, Encoder, KeyBytes, Pointer, Sequence, Stored};
use crate::engine::store::Image;
use crate::error::{Error, Result};

/// What a change did to a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChangeKind {
    /// The record did not exist before.
    Insert = 1,
    /// The record's contents changed.
    Update = 2,
    /// The record does not exist afterwards.
    Delete = 4,
}

impl ChangeKind {
    /// The change between two states of a record, unless it is absent from both.
    #[inline]
    pub(crate) fn between(existed: bool, exists: bool) -> Option<Self> {
        match (existed, exists) {
            (false, false) => None,
            (false, true) => Some(Self::Insert),
            (true, true) => Some(Self::Update),
            (true, false) => Some(Self::Delete),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub sequence: Sequence,
    pub kind: ChangeKind,
    /// The contents as stored or written, or as they were at deletion.
    pub shown: Pointer,
    /// The record as it stood at the previous mark. An insert has none.
    pub before: Option<Pointer>,
    pub lineage: Lineage,
}

/// A change's place among those of its record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lineage {
    /// Counts the record's changes from 1. It starts again if all earlier ones have been freed, and
    /// thinning leaves numbers out.
    pub depth: u64,
    /// The changes 1, 2, 4, … back in depth, or the nearest before those. Those at or below the floor are gone.
    pub links: SmallVec<[Sequence; 4]>,
}

impl Lineage {
    /// The number of the highest link that it can have.
    #[inline]
    pub fn top_level(&self) -> usize {
        self.depth.trailing_zeros() as usize
    }

    /// The record's previous change, if it came after `point`.
    #[inline]
    pub fn previous_after(&self, point: Sequence) -> Option<Sequence> {
        self.links.first().copied().filter(|&previous| previous > point)
    }

    /// The earliest of the record's changes after `point` that this one links to.
    #[inline]
    pub fn furthest_after(&self, point: Sequence) -> Option<Sequence> {
        self.links.iter().copied().rfind(|&link| link > point)
    }
}

impl Change {
    /// The record as the change left it.
    #[inline]
    pub fn after(&self) -> Option<Pointer> {
        (self.kind != ChangeKind::Delete).then_some(self.shown)
    }

    /// The versions that this entry alone keeps alive. What an insert or update shows belongs to
    /// the primary index or to the next change.
    pub fn owned(&self) -> impl Iterator<Item = Pointer> + use<> {
        let at_deletion = self.kind == ChangeKind::Delete && self.before != Some(self.shown);
        self.before.into_iter().chain(at_deletion.then_some(self.shown))
    }

    #[inline]
    pub fn encode(&self) -> KeyBytes {
        let mut bytes = KeyBytes::new();
        bytes.u8(self.kind as u8).bytes(&self.shown.to_bytes());
        if let Some(before) = self.before {
            bytes.bytes(&before.to_bytes());
        }
        bytes.varint(self.lineage.depth);
        for link in &self.lineage.links {
            bytes.varint(self.sequence.0.saturating_sub(link.0));
        }
        bytes
    }

    /// Starts fetching the versions of an entry that will be read soon.
    #[inline(always)]
    pub fn prefetch(image: &Image, value: &[u8]) {
        let mut value = Decoder(value);
        let pointers = if value.u8() == Some(ChangeKind::Insert as u8) { 1 } else { 2 };
        (0..pointers)
            .filter_map(|_| Pointer::decode(&mut value))
            .for_each(|pointer| image.prefetch(pointer));
    }

    #[inline(always)]
    pub fn decode((key, value): (&[u8], &[u8])) -> Result<Self> {
        Self::parse(key, Decoder(value))
            .ok_or_else(|| Error::corrupt("an entry of a change index is malformed"))
    }

    #[inline(always)]
    fn parse(key: &[u8], mut value: Decoder<'_>) -> Option<Self> {
        let sequence = Sequence(u64::from_be_bytes(key.try_into().ok()?));
        let kind = match value.u8()? {
            1 => ChangeKind::Insert,
            2 => ChangeKind::Update,
            4 => ChangeKind::Delete,
            _ => return None,
        };
        let shown = Pointer::decode(&mut value)?;
        let before =
            if kind == ChangeKind::Insert { None } else { Some(Pointer::decode(&mut value)?) };
        let mut lineage = Lineage { depth: value.varint()?, links: SmallVec::new() };
        while !value.is_empty() {
            let distance = value.varint().filter(|&distance: &u64| distance > 0)?;
            lineage.links.push(Sequence(sequence.0.checked_sub(distance)?));
        }
        Some(Self { sequence, kind, shown, before, lineage })
    }
}

impl<'a> Table<'a> {
    /// The sequence at which this table's history begins. Versions at or below it have no retained
    /// change.
    #[inline]
    pub(crate) fn floor(&self) -> Sequence {
        if self.schema.tracked {
            self.view.image.root.history.floor.max(self.state.untracked_through)
        } else {
            Sequence::NOW
        }
    }

    #[inline]
    pub(crate) fn change(&self, sequence: Sequence) -> Result<Change> {
        let key = sequence.key();
        match self.view.image.pages.get(self.state.changes, &key)? {
            Some(value) => Change::decode((&key, value)),
            None => Err(self.missing_change(sequence)),
        }
    }

    #[cold]
    pub(super) fn missing_change(&self, sequence: Sequence) -> Error {
        self.corrupt(format_args!("change {} is missing", sequence.0))
    }

    /// A record's first change after `point`, given a `later` one of its changes.
    #[inline]
    pub(crate) fn first_change_after(&self, point: Sequence, later: Sequence) -> Result<Change> {
        let mut change = self.change(later)?;
        while let Some(link) = change.lineage.furthest_after(point) {
            change = self.change(link)?;
        }
        Ok(change)
    }

    /// A record as it stood at the floor, and its changes since, oldest first.
    pub(crate) fn record_history(
        &self,
        id: &[u8],
        newest: Sequence,
    ) -> Result<(Option<Stored<'a>>, Vec<Change>)> {
        let (point, mut changes) = (self.floor(), Vec::new());
        let mut next = Some(newest).filter(|&newest| newest > point);
        while let Some(sequence) = next {
            let change = self.change(sequence)?;
            next = change.lineage.previous_after(point);
            changes.push(change);
        }
        changes.reverse();
        let first = match changes.first() {
            Some(first) => self.version_if_any(first.before)?,
            None => self.active(id)?,
        };
        Ok((first, changes))
    }

    /// The lineage of the change that follows a record's `newest`, if that is retained.
    #[inline]
    pub(crate) fn lineage_after(&self, newest: Option<&Change>) -> Result<Lineage> {
        let Some(newest) = newest else { return Ok(Lineage { depth: 1, links: SmallVec::new() }) };
        let depth = newest.lineage.depth.saturating_add(1);
        let mut links = SmallVec::from_slice(&[newest.sequence]);
        let (mut reached, mut lineage) = (newest.sequence, Cow::Borrowed(&newest.lineage));
        while links.len() <= depth.trailing_zeros() as usize {
            if lineage.top_level() >= links.len() {
                links.push(reached);
                continue;
            }
            let further =
                lineage.links.get(lineage.top_level()).filter(|&&link| link > self.floor());
            let Some(&further) = further else { break };
            (reached, lineage) = (further, Cow::Owned(self.change(further)?.lineage));
        }
        Ok(Lineage { depth, links })
    }

    /// Changes after this point are open, and fold.
    #[inline]
    pub(crate) fn last_mark(&self) -> Sequence {
        self.view.image.root.history.last_mark.max(self.state.untracked_through)
    }
}
