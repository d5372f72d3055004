//! Which tables are sent, and under which names.

use super::lag::reaches;
use super::layout::unfit;
use crate::engine::raw;
use crate::{Error, Position, Result, Table, View};

/// A table, with the name that it is sent under.
#[derive(Clone, Copy)]
pub(super) struct Chosen<'a> {
    pub name: &'a str,
    pub table: Table<'a>,
}

/// The tables of these names, or with none every tracked table, as far as their history goes back
/// to the `end`. A name that has since passed to a replacement stands for the table that had it.
pub(super) fn choose<'a>(
    view: &'a View,
    names: &[String],
    end: Option<Position>,
) -> Result<Vec<Chosen<'a>>> {
    let mut tables = tracked_tables(view, names)?;
    let mut chosen: Vec<Chosen<'a>> = Vec::new();
    tables.sort_by_key(Table::id);
    for present in tables {
        let table = match end.map(|end| check_not_replaced(present, end)) {
            Some(Err(Error::TableReplaced { archive: Some(archive), .. })) => {
                view.table(&archive)?
            }
            Some(Err(error)) => return Err(error),
            _ => present,
        };
        if table.is_tracked() && end.map_or(Ok(true), |end| reaches(table, end))? {
            // Ids rise with each replacement, so the last to stand for a table has its old name.
            chosen.retain(|earlier| earlier.table.id() != table.id());
            chosen.push(Chosen { name: present.name(), table });
        } else if !names.is_empty() {
            return Err(unfit(present.name(), "its tracking began after that point"));
        }
    }
    chosen.sort_by_key(|it| names.iter().position(|name| name.eq_ignore_ascii_case(it.name)));
    Ok(chosen)
}

/// Fails with [`Error::TableReplaced`] if the table has taken the place of another since then.
pub(super) fn check_not_replaced(table: Table<'_>, since: Position) -> Result<()> {
    raw::check_not_replaced_since(&table, since.sequence())
}

fn tracked_tables<'a>(view: &'a View, names: &[String]) -> Result<Vec<Table<'a>>> {
    let mut tables = match names {
        [] => all_tables(view)?,
        _ => names.iter().map(|name| view.table(name)).collect::<Result<_>>()?,
    };
    if names.is_empty() && tables.iter().any(Table::is_tracked) {
        tables.retain(Table::is_tracked);
    }
    match tables.iter().find(|table| !table.is_tracked()) {
        Some(table) => Err(Error::NotTracked { table: table.name().into() }),
        None => Ok(tables),
    }
}

pub(super) fn all_tables(view: &View) -> Result<Vec<Table<'_>>> {
    view.table_names().into_iter().map(|name| view.table(name)).collect()
}
