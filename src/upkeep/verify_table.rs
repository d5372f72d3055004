//! Checking one table: that its indexes hold exactly what its records and their histories imply.
//!
//! Every entry that a record implies is looked up, and then each tree is counted, so an entry that
//! no record implies is found too.

use super::verify::Audit;
use crate::btree::Direction;
use crate::format::{Sequence, Stored};
use crate::history::Move;
use crate::table::{Change, Counts, Entry, EntryValue, Table, past_sequence};
use crate::{Error, Point, Result, Shape};

/// What the records imply.
#[derive(Default)]
struct Expected {
    /// Entries in each key's live and past trees.
    entries: Vec<(u64, u64)>,
    changes: u64,
    active_bytes: u64,
    open: Counts,
    /// The changes after this are the open ones.
    last_snapshot: Sequence,
}

impl Table<'_> {
    pub(super) fn verify(&self, audit: &mut Audit<'_>) -> Result<()> {
        let place = format!("table {:?}", self.name());
        self.verify_all(audit).map_err(|error| match error {
            Error::Corrupt { ref detail } if detail.starts_with(&place) => error,
            Error::Invalid { .. } | Error::Limit { .. } | Error::Duplicate { .. } => {
                self.corrupt(error)
            }
            other => other.within(place),
        })
    }

    fn verify_all(&self, audit: &mut Audit<'_>) -> Result<()> {
        for (spec, trees) in self.schema.keys.iter().zip(&self.state.keys) {
            let checked = audit.tree(trees.live).and_then(|()| audit.tree(trees.past));
            checked.map_err(|error| error.within(format_args!("key {:?}", spec.name)))?;
        }
        audit.tree(self.state.changes).map_err(|error| error.within("its changes"))?;

        let mut expected =
            Expected { entries: vec![(0, 0); self.state.keys.len()], ..Expected::default() };
        if self.is_tracked() {
            expected.last_snapshot = Sequence(self.view.position(Point::Back(1))?.sequence());
        }
        for record in self.records_ever(None, None)? {
            let (id, newest) = record?;
            self.verify_record(id, newest, audit, &mut expected)?;
        }
        let mut retained = 0;
        for entry in self.view.image.pages.cursor(self.state.changes, Direction::Forward, None)? {
            let change = Change::decode(entry?)?;
            change.owned().try_for_each(|pointer| audit.version(&self.version(pointer)?))?;
            retained += u64::from(self.is_retained(Some(change.sequence))?);
        }
        let found = (retained, self.state.records, self.state.active_bytes, self.state.open);
        self.require(
            found
                == (expected.changes, expected.entries[0].0, expected.active_bytes, expected.open),
            "its counts disagree with its records",
        )?;
        self.verify_counts(&expected)
    }

    fn require(&self, holds: bool, problem: impl std::fmt::Display) -> Result<()> {
        if holds { Ok(()) } else { Err(self.corrupt(problem)) }
    }

    /// False for what has been freed and waits to be purged.
    fn is_retained(&self, sequence: Option<Sequence>) -> Result<bool> {
        let history = &self.view.image.root.history;
        self.require(
            sequence > Some(history.purged),
            "it holds history that should have been freed",
        )?;
        Ok(sequence > Some(history.floor))
    }

    fn verify_counts(&self, expected: &Expected) -> Result<()> {
        let entries = |tree| self.view.image.pages.cursor(tree, Direction::Forward, None);
        for (key, (spec, trees)) in self.schema.keys.iter().zip(&self.state.keys).enumerate() {
            let live = entries(trees.live)?.try_fold(0, |count, entry| entry.map(|_| count + 1))?;
            let mut past = 0;
            for entry in entries(trees.past)? {
                past += u64::from(self.is_retained(past_sequence(key, entry?))?);
            }
            self.require(
                (live, past) == expected.entries[key],
                format_args!("key {:?} has entries that no record accounts for", spec.name),
            )?;
            if key > 0 {
                self.check_unique(key, spec)?;
            }
        }
        Ok(())
    }

    fn verify_record(
        &self,
        id: &[u8],
        newest: Sequence,
        audit: &mut Audit<'_>,
        expected: &mut Expected,
    ) -> Result<()> {
        let (mut current, changes) = self.record_history(id, newest)?;
        current.iter().try_for_each(|first| self.verify_version(id, first))?;
        // For each key, the change that gave the record its present entry, if that is retained.
        let mut arrivals = vec![None; expected.entries.len()];
        for (index, change) in changes.iter().enumerate() {
            let shown = self.version(change.shown)?;
            self.verify_version(id, &shown)?;
            let after = change.after().map(|_| shown);
            let linked = change.before == current.map(|before| before.pointer)
                && after.is_none_or(|after| after.version.sequence == change.sequence)
                && change.lineage.links.iter().zip(0u32..).all(|(&link, level)| {
                    let skipped =
                        1usize.checked_shl(level).and_then(|distance| index.checked_sub(distance));
                    link <= self.floor()
                        || skipped.is_some_and(|earlier| changes[earlier].sequence == link)
                });
            self.require(
                linked,
                format_args!("change {} does not follow from the one before", change.sequence.0),
            )?;
            let (old, new) =
                (current.map(|stored| stored.version), after.map(|stored| stored.version));
            for Move { key, from, .. } in self.moves(id, old.as_ref(), new.as_ref())? {
                if let Some(entry) = from {
                    self.verify_entry(key, &entry, arrivals[key], Some(change.sequence))?;
                    expected.entries[key].1 += 1;
                }
                arrivals[key] = Some(change.sequence);
            }
            if change.sequence > expected.last_snapshot {
                expected.open.count(change.kind, 1);
            }
            current = after;
        }
        expected.changes += changes.len() as u64;

        let active = self.active(id)?;
        let pointer = |stored: Option<Stored<'_>>| stored.map(|stored| stored.pointer);
        self.require(
            pointer(active) == pointer(current) && newest <= self.view.image.root.history.sequence,
            "a record is not what its changes make it",
        )?;
        let Some(active) = active else {
            expected.entries[0].1 += u64::from(!changes.is_empty());
            return Ok(());
        };
        expected.entries[0].0 += 1;
        expected.active_bytes += u64::from(active.size_bytes);
        for Move { key, to, .. } in self.moves(id, None, Some(&active.version))? {
            to.iter().try_for_each(|entry| self.verify_entry(key, entry, arrivals[key], None))?;
            expected.entries[key].0 += 1;
        }
        audit.version(&active)
    }

    fn verify_version(&self, id: &[u8], stored: &Stored<'_>) -> Result<()> {
        if self.shape() == Shape::Columns {
            self.schema.values(&stored.version, self.schema.layout_of(&stored.version)?)?;
        }
        let is_its_own = *self.schema.record_id(&stored.version)? == *id;
        self.require(
            is_its_own,
            format_args!("the version at {} belongs to another record", stored.pointer.address()),
        )
    }

    /// Checks that an entry is there, stamped with the changes at which it `appeared` and `left`.
    fn verify_entry(
        &self,
        key: usize,
        entry: &Entry,
        appeared: Option<Sequence>,
        left: Option<Sequence>,
    ) -> Result<()> {
        let (pages, trees) = (&self.view.image.pages, self.state.keys[key]);
        let matches = |stamp: Sequence, change: Sequence| {
            Ok(stamp <= change && !self.view.has_mark_in(stamp..change)?)
        };
        let value = match left {
            None => pages.get(trees.live, &entry.key)?,
            Some(left) => match pages.below(trees.past, &entry.retired_key(left.next()))? {
                Some((found, value))
                    if found.starts_with(&entry.key)
                        && matches(Sequence::ending(found).unwrap_or_default(), left)? =>
                {
                    Some(value)
                }
                _ => None,
            },
        };
        let is_right = match (value.map(EntryValue::decode).transpose()?, appeared) {
            (None, _) => Ok(false),
            (Some(value), None) => Ok(value.appeared <= self.floor()),
            (Some(value), Some(appeared)) => matches(value.appeared, appeared),
        };
        self.require(
            is_right?,
            format_args!(
                "key {:?} lacks an entry for one of its records",
                self.schema.keys[key].name
            ),
        )
    }
}
