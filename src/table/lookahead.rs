//! Turning many index entries into rows at once.
//!
//! A row found through an alternate key, or in the past, lies at the end of a chain of cache misses:
//! a leaf, a version, a change, another version. One chain cannot be hurried, but the chains of
//! neighbouring entries are independent, so they advance together, a step each in turn.

use super::{Change, Origins, Table};
use crate::Result;
use crate::btree::Approach;
use crate::format::{Pointer, Sequence, Version};

/// How far one record's chain has got. Each step has started to fetch what the next will read.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    /// Looking for a record id in the primary index.
    Primary(&'a [u8], Approach),
    /// Looking up one of the record's changes after the table's point.
    Change(Sequence, Approach),
    /// The same, for a change that the scan's [`Origins`] cover.
    Origin(Sequence),
    Active(Pointer),
    Past(Pointer),
    /// The record at the table's point, if it existed.
    Done(Option<Version<'a>>),
}

impl<'a> Table<'a> {
    #[inline]
    pub(super) fn step_to_id(&self, id: &'a [u8]) -> Result<Step<'a>> {
        Ok(Step::Primary(id, self.view.image.pages.approach(self.state.keys[0].live, id)?))
    }

    #[inline(always)]
    pub(super) fn step_from_active(
        &self,
        pointer: Pointer,
        origins: &mut Origins,
    ) -> Result<Step<'a>> {
        match self.version(pointer)?.version {
            version if version.sequence <= self.at => Ok(Step::Done(Some(version))),
            version => self.step_to_change(version.sequence, origins),
        }
    }

    /// For a record that is deleted or has changed, by the sequence at which it was.
    #[inline]
    pub(super) fn step_to_change(
        &self,
        sequence: Sequence,
        origins: &mut Origins,
    ) -> Result<Step<'a>> {
        if sequence <= self.at {
            return Ok(Step::Done(None));
        }
        if origins.expect(sequence) {
            return Ok(Step::Origin(sequence));
        }
        let approach = self.view.image.pages.approach(self.state.changes, &sequence.key())?;
        Ok(Step::Change(sequence, approach))
    }

    #[inline(always)]
    fn step_to_past(&self, version: Option<Pointer>) -> Step<'a> {
        let Some(version) = version else { return Step::Done(None) };
        self.view.image.prefetch(version);
        Step::Past(version)
    }

    #[inline(always)]
    pub(super) fn advance(&self, step: &mut Step<'a>, origins: &mut Origins) -> Result<()> {
        let image = &self.view.image;
        if let Step::Primary(_, approach) | Step::Change(_, approach) = step
            && image.pages.aim(approach)
        {
            return Ok(());
        }
        *step = match step {
            Step::Done(_) => return Ok(()),
            Step::Primary(id, approach) => match image.pages.arrive(*approach, id)? {
                Some(value) => {
                    Step::Active(self.pointer(value).inspect(|&pointer| image.prefetch(pointer))?)
                }
                None => self.step_to_change(self.deleted(id)?.unwrap_or_default(), origins)?,
            },
            Step::Change(sequence, approach) => {
                let key = sequence.key();
                let value = image
                    .pages
                    .arrive(*approach, &key)?
                    .ok_or_else(|| self.missing_change(*sequence))?;
                let change = Change::decode((&key, value))?;
                match change.lineage.furthest_after(self.at) {
                    Some(earlier) => self.step_to_change(earlier, origins)?,
                    None => self.step_to_past(change.before),
                }
            }
            Step::Origin(sequence) => self
                .step_to_past(origins.of(*sequence).ok_or_else(|| self.missing_change(*sequence))?),
            Step::Active(pointer) => self.step_from_active(*pointer, origins)?,
            Step::Past(pointer) => Step::Done(Some(self.version(*pointer)?.version)),
        };
        Ok(())
    }
}
