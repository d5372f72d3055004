//! Turning many index entries into rows at once.
//!
//! A row found through an alternate key, or in the past, lies at the end of a chain of cache
//! misses: a leaf, a version, a change, another version. One chain cannot be hurried, but the
//! chains of neighbouring entries are independent, so they advance together, a step each in turn.

use super::{Change, Origins, Table};
use crate::engine::btree::Lookup;
use crate::engine::format::{Pointer, Sequence, Version};
use crate::error::Result;

/// How far one record's chain has got. Each step has started to fetch what the next will read.
#[derive(Clone, Copy)]
pub(super) enum ChainStep<'a> {
    /// Looking for a record id in the primary index.
    Primary(&'a [u8], Lookup),
    /// Looking up one of the record's changes after the table's point.
    Change(Sequence, Lookup),
    /// The same, for a change that the scan's [`Origins`] cover.
    Origin(Sequence),
    Active(Pointer),
    Past(Pointer),
    /// The record at the table's point, if it existed.
    Done(Option<Version<'a>>),
}

impl<'a> Table<'a> {
    #[inline]
    pub(super) fn step_to_id(&self, id: &'a [u8]) -> Result<ChainStep<'a>> {
        Ok(ChainStep::Primary(id, self.view.image.pages.begin_lookup(self.state.keys[0].live, id)?))
    }

    #[inline(always)]
    pub(super) fn step_from_active(
        &self,
        pointer: Pointer,
        origins: &mut Origins,
    ) -> Result<ChainStep<'a>> {
        match self.version(pointer)?.version {
            version if version.sequence <= self.at => Ok(ChainStep::Done(Some(version))),
            version => self.step_to_change(version.sequence, origins),
        }
    }

    /// The next step for a record that was last written or deleted at `sequence`. An active version
    /// that is old enough never gets here, so a sequence at or before the table's point is a
    /// deletion, and the record did not exist then.
    #[inline]
    pub(super) fn step_to_change(
        &self,
        sequence: Sequence,
        origins: &mut Origins,
    ) -> Result<ChainStep<'a>> {
        if sequence <= self.at {
            return Ok(ChainStep::Done(None));
        }
        if origins.expect(sequence) {
            return Ok(ChainStep::Origin(sequence));
        }
        let lookup = self.view.image.pages.begin_lookup(self.state.changes, &sequence.key())?;
        Ok(ChainStep::Change(sequence, lookup))
    }

    #[inline(always)]
    fn step_to_past(&self, version: Option<Pointer>) -> ChainStep<'a> {
        let Some(version) = version else { return ChainStep::Done(None) };
        self.view.image.prefetch(version);
        ChainStep::Past(version)
    }

    #[inline(always)]
    pub(super) fn advance(&self, step: &mut ChainStep<'a>, origins: &mut Origins) -> Result<()> {
        let image = &self.view.image;
        if let ChainStep::Primary(_, lookup) | ChainStep::Change(_, lookup) = step
            && image.pages.prefetch_entry(lookup)
        {
            return Ok(());
        }
        *step = match step {
            ChainStep::Done(_) => return Ok(()),
            ChainStep::Primary(id, lookup) => match image.pages.finish_lookup(*lookup, id)? {
                Some(value) => ChainStep::Active(
                    self.pointer(value).inspect(|&pointer| image.prefetch(pointer))?,
                ),
                None => self.step_to_change(self.deleted(id)?.unwrap_or_default(), origins)?,
            },
            ChainStep::Change(sequence, lookup) => {
                let key = sequence.key();
                let value = image
                    .pages
                    .finish_lookup(*lookup, &key)?
                    .ok_or_else(|| self.missing_change(*sequence))?;
                let change = Change::decode((&key, value))?;
                match change.lineage.furthest_after(self.at) {
                    Some(earlier) => self.step_to_change(earlier, origins)?,
                    None => self.step_to_past(change.before),
                }
            }
            ChainStep::Origin(sequence) => self
                .step_to_past(origins.of(*sequence).ok_or_else(|| self.missing_change(*sequence))?),
            ChainStep::Active(pointer) => self.step_from_active(*pointer, origins)?,
            ChainStep::Past(pointer) => ChainStep::Done(Some(self.version(*pointer)?.version)),
        };
        Ok(())
    }
}
