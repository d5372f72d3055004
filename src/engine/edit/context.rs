//! A commit's context: who or what made its changes.
//!
//! A change shows the context of the first mark after it. So a commit that has one lies between two
//! marks: its own, and one that closes what earlier commits left open.

use super::Editor;
use super::fold::plan_change;
use crate::engine::btree::Direction;
use crate::engine::format::{Item, KeyBytes, Pointer, Sequence, Stored, Version};
use crate::engine::history::changes_between;
use crate::engine::table::{Change, Table, View};
use crate::error::{Error, Result};
use crate::limits;

/// A record at one moment: its version, or the one that its open deletion shows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RecordState {
    Absent,
    Active(Pointer),
    Deleted(Pointer),
}

impl RecordState {
    fn of(version: Option<Pointer>) -> Self {
        version.map_or(Self::Absent, Self::Active)
    }

    fn after(change: &Change) -> Self {
        change.after().map_or(Self::Deleted(change.shown), Self::Active)
    }
}

/// A record that this transaction has changed.
struct Changed {
    sequence: Sequence,
    slot: usize,
    /// Any of its versions, which gives its id.
    version: Pointer,
    found: RecordState,
    present: RecordState,
}

impl Editor {
    /// `base` is the file as it was when this transaction began.
    pub fn set_context(&mut self, base: &View, context: &str) -> Result<()> {
        limits::check("bytes in a context", context.len(), limits::CONTEXT_BYTES)?;
        let found = &base.image.root.history;
        if self.history().next_snapshot > found.next_snapshot.max(1) || self.has_converted {
            let problem = "set the context before applying a snapshot or converting a column";
            return Err(Error::invalid(problem));
        }
        // After a revert, which makes a mark of its own, the earlier changes are closed already.
        if found.has_unmarked_changes() && self.history().last_mark == found.last_mark {
            let (had_changed, wanted_mark) = (self.changed, self.wants_mark);
            self.change(|editor| editor.close_earlier_changes(base))?;
            // The mark is needed only if the transaction comes to change something.
            self.changed = had_changed;
            self.wants_mark |= wanted_mark;
        }
        self.context = Some(context.to_owned());
        Ok(())
    }

    /// Puts a mark between earlier commits' changes and this one's. Those that it has made so far
    /// may have folded with the earlier ones, so they are taken back, and made again after the mark.
    fn close_earlier_changes(&mut self, base: &View) -> Result<()> {
        let changed =
            if self.has_changed_tables { self.changed_records(base)? } else { Vec::new() };
        changed.iter().try_for_each(|record| self.set_state(record, record.found))?;
        self.stop_folding()?;
        changed.iter().try_for_each(|record| self.set_state(record, record.present))
    }

    /// The tracked records that this transaction has changed, in the order of those changes.
    fn changed_records(&self, base: &View) -> Result<Vec<Changed>> {
        let (start, mut changed) = (base.image.root.history.sequence, Vec::new());
        for (slot, table) in self.view.tables().enumerate() {
            let table = table?;
            let old = base.slot_with_id(table.id()).map(|slot| base.table_at(slot)).transpose()?;
            let old = old.filter(Table::is_tracked);
            let mut own = changes_between(&table, start, Sequence::NOW, Direction::Forward)?;
            while let Some(change) = own.next_change()? {
                let Change { sequence, shown: version, before, .. } = change;
                let id = id_at(&table, version)?;
                let earlier = old.map(|old| open_change(&old, &id)).transpose()?.flatten();
                let found =
                    earlier.map_or(RecordState::of(before), |earlier| RecordState::after(&earlier));
                changed.push(Changed {
                    sequence,
                    slot,
                    version,
                    found,
                    present: RecordState::after(&change),
                });
            }
            // An earlier change that this transaction has cancelled left no entry in the index.
            let Some(old) = old else { continue };
            let mut earlier = changes_between(&old, old.last_mark(), start, Direction::Forward)?;
            while let Some(change) = earlier.next_change()? {
                let Change { sequence, shown: version, before, .. } = change;
                if table.newest(&id_at(&table, version)?)? < Some(sequence) {
                    let (found, present) = (RecordState::after(&change), RecordState::of(before));
                    changed.push(Changed { sequence, slot, version, found, present });
                }
            }
        }
        changed.sort_unstable_by_key(|record| record.sequence);
        Ok(changed)
    }

    fn set_state(&mut self, record: &Changed, state: RecordState) -> Result<()> {
        let id = id_at(&self.table(record.slot)?, record.version)?;
        if let RecordState::Active(version) | RecordState::Deleted(version) = state {
            self.set_version(record.slot, &id, Some(version))?;
        }
        if let RecordState::Absent | RecordState::Deleted(_) = state {
            self.set_version(record.slot, &id, None)?;
        }
        Ok(())
    }

    /// Gives a record a copy of one of its versions, which has passed the checks of a write already.
    fn set_version(&mut self, slot: usize, id: &[u8], to: Option<Pointer>) -> Result<()> {
        let (table, sequence) = (self.table(slot)?, self.next_sequence());
        let (old, wanted) = (table.active(id)?, table.version_if_any(to)?);
        let is_so_already = match (&old, &wanted) {
            (Some(old), Some(new)) => {
                table.schema.are_equal(&old.version, &new.version, table.layout)?
            }
            _ => old.is_none() && wanted.is_none(),
        };
        if is_so_already {
            return Ok(());
        }
        let contents = wanted.map(|wanted| wanted.version.contents.to_vec());
        let new = wanted.zip(contents.as_deref()).map(|(Stored { version, .. }, contents)| {
            let Version { table, layout, order, .. } = version;
            Version { table, layout, sequence, order, contents }
        });
        let plan = plan_change(&table, id.into(), old.as_ref(), new.as_ref(), sequence)?;
        let deletion = Item::Deletion { table: table.id(), sequence, record_id: id };
        let placed = self.append(new.map_or(deletion, Item::Version))?;
        self.apply(slot, plan, new.map(|_| placed))?;
        self.make_room()
    }
}

fn open_change(table: &Table<'_>, id: &[u8]) -> Result<Option<Change>> {
    let open = table.newest(id)?.filter(|&newest| newest > table.last_mark());
    open.map(|sequence| table.change(sequence)).transpose()
}

fn id_at(table: &Table<'_>, version: Pointer) -> Result<KeyBytes> {
    table.schema.record_id(&table.version(version)?.version)
}
