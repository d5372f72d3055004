//! Checking one table: that its indexes hold exactly what its records and their histories imply.
//!
//! Every entry that a record implies is looked up, and then each tree is counted, so an entry that
//! no record implies is found too.

use super::verify::Audit;
use crate::engine::btree::Direction;
use crate::engine::edit::{Move, check_unique, entry_moves};
use crate::engine::format::{Sequence, Stored};
use crate::engine::history::{Point, has_mark_in, position_at};
use crate::engine::schema::Shape;
use crate::engine::table::{Change, Counts, EntryValue, KeyEntry, Table, past_sequence};
use crate::error::{Error, Result};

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

pub(crate) fn verify_table(table: &Table<'_>, audit: &mut Audit<'_>) -> Result<()> {
    let place = format!("table {:?}", table.name());
    verify_all(table, audit).map_err(|error| match error {
        Error::Corrupt { ref detail } if detail.starts_with(&place) => error,
        Error::Invalid { .. } | Error::Limit { .. } | Error::Duplicate { .. } => {
            table.corrupt(error)
        }
        other => other.within(place),
    })
}

fn verify_all(table: &Table<'_>, audit: &mut Audit<'_>) -> Result<()> {
    for (spec, trees) in table.schema.keys.iter().zip(&table.state.keys) {
        let checked = audit.tree(trees.live).and_then(|()| audit.tree(trees.past));
        checked.map_err(|error| error.within(format_args!("key {:?}", spec.name)))?;
    }
    audit.tree(table.state.changes).map_err(|error| error.within("its changes"))?;

    let mut expected =
        Expected { entries: vec![(0, 0); table.state.keys.len()], ..Expected::default() };
    if table.is_tracked() {
        expected.last_snapshot = Sequence(position_at(table.view, Point::Back(1))?.sequence());
    }
    for record in table.records_ever(None, None)? {
        let (id, newest) = record?;
        verify_record(table, id, newest, audit, &mut expected)?;
    }
    let mut retained = 0;
    for entry in table.view.image.pages.cursor(table.state.changes, Direction::Forward, None)? {
        let change = Change::decode(entry?)?;
        change.owned().try_for_each(|pointer| audit.version(&table.version(pointer)?))?;
        retained += u64::from(is_retained(table, Some(change.sequence))?);
    }
    let found = (retained, table.state.records, table.state.active_bytes, table.state.open);
    require(
        table,
        found == (expected.changes, expected.entries[0].0, expected.active_bytes, expected.open),
        "its counts disagree with its records",
    )?;
    verify_counts(table, &expected)
}

fn require(table: &Table<'_>, holds: bool, problem: impl std::fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(table.corrupt(problem)) }
}

/// False for what has been freed and waits to be purged.
fn is_retained(table: &Table<'_>, sequence: Option<Sequence>) -> Result<bool> {
    let history = &table.view.image.root.history;
    require(
        table,
        sequence > Some(history.purged),
        "it holds history that should have been freed",
    )?;
    Ok(sequence > Some(history.floor))
}

fn verify_counts(table: &Table<'_>, expected: &Expected) -> Result<()> {
    let entries = |tree| table.view.image.pages.cursor(tree, Direction::Forward, None);
    for (key, (spec, trees)) in table.schema.keys.iter().zip(&table.state.keys).enumerate() {
        let live = entries(trees.live)?.try_fold(0, |count, entry| entry.map(|_| count + 1))?;
        let mut past = 0;
        for entry in entries(trees.past)? {
            past += u64::from(is_retained(table, past_sequence(key, entry?))?);
        }
        require(
            table,
            (live, past) == expected.entries[key],
            format_args!("key {:?} has entries that no record accounts for", spec.name),
        )?;
        if key > 0 {
            check_unique(table, key, spec)?;
        }
    }
    Ok(())
}

fn verify_record(
    table: &Table<'_>,
    id: &[u8],
    newest: Sequence,
    audit: &mut Audit<'_>,
    expected: &mut Expected,
) -> Result<()> {
    let (mut current, changes) = table.record_history(id, newest)?;
    current.iter().try_for_each(|first| verify_version(table, id, first))?;
    // For each key, the change that gave the record its present entry, if that is retained.
    let mut arrivals = vec![None; expected.entries.len()];
    // For each level of the skip list, the newest change so far that reaches it.
    let mut levels = [None; u64::BITS as usize + 1];
    for change in &changes {
        let shown = table.version(change.shown)?;
        verify_version(table, id, &shown)?;
        let after = change.after().map(|_| shown);
        let linked = change.before == current.map(|before| before.pointer)
            && after.is_none_or(|after| after.version.sequence == change.sequence)
            && change.lineage.links.len() <= change.lineage.top_level() + 1
            && (0..=change.lineage.top_level()).all(|level| {
                let link = change.lineage.links.get(level).filter(|&&link| link > table.floor());
                link.copied() == levels[level].replace(change.sequence)
            });
        require(
            table,
            linked,
            format_args!("change {} does not follow from the one before", change.sequence.0),
        )?;
        let (old, new) = (current.map(|stored| stored.version), after.map(|stored| stored.version));
        for Move { key, from, .. } in entry_moves(table, id, old.as_ref(), new.as_ref())? {
            if let Some(entry) = from {
                verify_entry(table, key, &entry, arrivals[key], Some(change.sequence))?;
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

    let active = table.active(id)?;
    let pointer = |stored: Option<Stored<'_>>| stored.map(|stored| stored.pointer);
    require(
        table,
        pointer(active) == pointer(current) && newest <= table.view.image.root.history.sequence,
        "a record is not what its changes make it",
    )?;
    let Some(active) = active else {
        expected.entries[0].1 += u64::from(!changes.is_empty());
        return Ok(());
    };
    expected.entries[0].0 += 1;
    expected.active_bytes += u64::from(active.size_bytes);
    for Move { key, to, .. } in entry_moves(table, id, None, Some(&active.version))? {
        to.iter().try_for_each(|entry| verify_entry(table, key, entry, arrivals[key], None))?;
        expected.entries[key].0 += 1;
    }
    audit.version(&active)
}

fn verify_version(table: &Table<'_>, id: &[u8], stored: &Stored<'_>) -> Result<()> {
    if table.shape() == Shape::Columns {
        table.schema.values(&stored.version, table.schema.layout_of(&stored.version)?)?;
    }
    let is_its_own = *table.schema.record_id(&stored.version)? == *id;
    require(
        table,
        is_its_own,
        format_args!("the version at {} belongs to another record", stored.pointer.address()),
    )
}

/// Checks that an entry is there, stamped with the changes at which it `appeared` and `left`.
fn verify_entry(
    table: &Table<'_>,
    key: usize,
    entry: &KeyEntry,
    appeared: Option<Sequence>,
    left: Option<Sequence>,
) -> Result<()> {
    let (pages, trees) = (&table.view.image.pages, table.state.keys[key]);
    let matches = |stamp: Sequence, change: Sequence| {
        Ok(stamp <= change && !has_mark_in(table.view, stamp..change)?)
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
        (Some(value), None) => Ok(value.appeared <= table.floor()),
        (Some(value), Some(appeared)) => matches(value.appeared, appeared),
    };
    require(
        table,
        is_right?,
        format_args!("key {:?} lacks an entry for one of its records", table.schema.keys[key].name),
    )
}
