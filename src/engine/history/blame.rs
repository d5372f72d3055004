//! For each value of a record, the change that last set it.

use super::marks::first_mark_from;
use super::{CTInfo, Gap, Thinned, ct_info, not_tracked};
use crate::engine::format::Sequence;
use crate::engine::schema::{Column, Value};
use crate::engine::table::{ChangeKind, Row};
use crate::error::{Error, Result};

/// One value of a record and where it came from, from [`Row::blame`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blame<'a> {
    /// Its column or field. None for the whole of a byte record that has no fields.
    pub column: Option<&'a Column>,
    /// The value.
    pub value: Value<'a>,
    /// What set it.
    pub set_by: SetBy<'a>,
    /// Whether later snapshots have been thinned. The value may then have been changed and set back
    /// in those, which leaves no trace.
    pub is_thinned_since: bool,
}

/// What is known of the change that last set a value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum SetBy<'a> {
    /// This change.
    Change(CTInfo<'a>),
    /// One of those that thinning has folded into this change. It was made in one of these thinned
    /// snapshots or just after them, and its own time and context are lost.
    Folded(CTInfo<'a>, Thinned),
    /// One that is not kept: it came before the table was tracked, or has been freed.
    Untracked,
    /// None. The column was added later, and the record has had no value for it.
    Nothing,
}

pub(crate) fn blame<'a>(row: &Row<'a>) -> Result<Vec<Blame<'a>>> {
    let (table, view) = (row.table, row.table.view);
    if !table.is_tracked() {
        return Err(not_tracked(&table));
    }
    if row.kind() == Some(ChangeKind::Delete) {
        return Err(Error::invalid("a deletion sets no values; ask of the version before it"));
    }
    let values_of = |row: &Row<'a>| match row.columns() {
        [] => Ok(vec![Value::from(row.bytes())]),
        _ => row.values(),
    };
    let last_thinned = Gap::newest_before(view, table.at)?.map(|gap| gap.last.sequence);
    let values = values_of(row)?;
    let mut found: Vec<Option<Blame<'a>>> = vec![None; values.len()];
    let mut version = Row { change: None, ..*row };
    while found.iter().any(Option::is_none) {
        let info = ct_info(&version)?;
        let (set_by, known_from) = credit(info)?;
        let before = info.row().before()?;
        let earlier = before.as_ref().map(values_of).transpose()?;
        let layout = table.schema.layout_of(&version.version)?;
        for (place, value) in values.iter().enumerate() {
            if found[place].is_some() || earlier.as_ref().is_some_and(|old| old[place] == *value) {
                continue;
            }
            let column = table.columns().get(place);
            let is_newer =
                |it: &Column| it.field.is_none() && layout.column_with_id(it.id).is_none();
            found[place] = Some(Blame {
                column,
                value: value.clone(),
                set_by: if value.is_null() && before.is_none() && column.is_some_and(is_newer) {
                    SetBy::Nothing
                } else {
                    set_by
                },
                is_thinned_since: last_thinned > Some(known_from),
            });
        }
        version = before.unwrap_or(version);
    }
    Ok(found.into_iter().flatten().collect())
}

/// What can be said of a version's change, and the sequence up to which that covers any thinning.
fn credit(info: CTInfo<'_>) -> Result<(SetBy<'_>, Sequence)> {
    let (table, sequence) = (info.row().table, Sequence(info.sequence()));
    if info.row().kind().is_none() {
        return Ok((SetBy::Untracked, table.floor()));
    }
    let mark = first_mark_from(table.view, sequence)?;
    match mark.map(|mark| Gap::folded_into(table.view, &mark)).transpose()?.flatten() {
        Some(gap) => Ok((SetBy::Folded(info, gap.describe(table.view)?), gap.last.sequence)),
        None => Ok((SetBy::Change(info), sequence)),
    }
}
