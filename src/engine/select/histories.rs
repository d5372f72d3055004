//! Choosing whole histories of records, by the start of a key and by a condition.

use super::Where;
use super::filter::{Filter, split_view};
use crate::engine::history::{CTInfo, histories_within};
use crate::engine::schema::{Coverage, Key};
use crate::engine::table::{Row, Table};
use crate::error::{Error, Result};

pub(crate) fn histories_where<'a>(
    table: &Table<'a>,
    leading: &Key<'_>,
    condition: Where,
) -> Result<Box<dyn Iterator<Item = Result<Vec<CTInfo<'a>>>> + 'a>> {
    let (None, terms) = split_view(condition.node)? else {
        return Err(Error::invalid(
            "a history has every version, so its condition takes no snapshot, changes or net_change",
        ));
    };
    let filter = Filter::bind_all(terms, table)?;
    let prefix = table.schema.keys[0].probe(leading.parts(), Coverage::Leading)?;
    let is_wanted = move |row: &Row<'a>| filter.as_ref().map_or(Ok(true), |it| it.keeps(row));
    Ok(Box::new(histories_within(table, &prefix, is_wanted)?))
}
