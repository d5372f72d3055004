//! Chooses the key to read, and says what is left to do to its rows.

use std::fmt;

use super::bounds::{Bounds, ordered_column};
use super::condition::ViewOf;
use super::filter::{Filter, split_view};
use super::query::{Order, Select};
use super::sort::Sort;
use crate::engine::btree::Direction;
use crate::engine::history::{Changes, as_of, changes_in, net_changes};
use crate::engine::schema::{DuplicateOrder, KeyPart, KeySpec, PartSource};
use crate::engine::table::Table;
use crate::error::{Error, Result};

/// How a select would find its rows. It prints as one line for people, whose wording may change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The name of the key that is read, or `None` for the change index.
    pub key: Option<String>,
    /// How many ranges of that key are read, or `None` for all of it.
    pub ranges: Option<usize>,
    /// Whether the rows are sorted before the first is returned.
    pub sorts: bool,
    reasons: Vec<String>,
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.key, self.ranges) {
            (None, _) => f.write_str("scan the changes")?,
            (Some(key), None) => write!(f, "scan key {key:?}")?,
            (Some(key), Some(1)) => write!(f, "search key {key:?} in 1 range")?,
            (Some(key), Some(ranges)) => write!(f, "search key {key:?} in {ranges} ranges")?,
        }
        if !self.reasons.is_empty() {
            write!(f, ", from {}", self.reasons.join(", "))?;
        }
        f.write_str(if self.sorts { "; then sort" } else { "" })
    }
}

pub(crate) fn explain(table: &Table<'_>, select: impl Into<Select>) -> Result<Plan> {
    let Prepared { table, route, filter, sort, .. } = Prepared::new(table, select.into())?;
    let mut plan = Plan { key: None, ranges: None, sorts: sort.is_some(), reasons: Vec::new() };
    if let Route::Key(number, bounds) = route {
        plan.key = Some(table.schema.keys[number].name.clone());
        plan.ranges = bounds.is_narrowed().then(|| bounds.ranges.len());
        plan.reasons = filter.map(|filter| bounds.reasons(&filter)).unwrap_or_default();
    }
    Ok(plan)
}

/// A select, checked against its table and ready to run.
pub(super) struct Prepared<'a> {
    /// At the point whose columns the rows show.
    pub(super) table: Table<'a>,
    pub(super) route: Route<'a>,
    pub(super) filter: Option<Filter>,
    pub(super) sort: Option<Sort>,
    pub(super) reverse: bool,
    pub(super) limit: Option<usize>,
}

pub(super) enum Route<'a> {
    Key(usize, Bounds),
    Changes(Box<Changes<'a>>),
}

impl<'a> Prepared<'a> {
    pub(super) fn new(table: &Table<'a>, select: Select) -> Result<Self> {
        let Select { condition, order, columns, mut reverse, limit } = select;
        let (view, terms) = split_view(condition.node)?;
        let (table, changes) = open_view(table, view, direction(reverse && columns.is_empty()))?;
        let filter = Filter::bind_all(terms, &table)?;
        let columns =
            columns.iter().map(|(name, direction)| Ok((table.column_index(name)?, *direction)));
        let mut sort = Sort { columns: columns.collect::<Result<_>>()?, by_id: false };
        let route = match (changes, &order) {
            (Some(_), Order::Key(_)) => {
                return Err(Error::invalid(
                    "changes come in the order in which they were made, not by a key; use order_by \
                     to sort them",
                ));
            }
            (Some(changes), _) => Route::Changes(Box::new(changes)),
            (None, Order::Key(key)) => {
                let number = table.key_number(key)?;
                Route::Key(number, Bounds::of(&table, &table.schema.keys[number], filter.as_ref()))
            }
            (None, Order::Usual | Order::Any) => {
                let in_order = key_in_order(&table, &sort.columns);
                let preferred = in_order.map_or(0, |(number, _)| number);
                let (number, bounds) = narrowest_key(&table, filter.as_ref(), preferred);
                match in_order {
                    Some((_, backward)) if number == preferred => {
                        sort.columns.clear();
                        reverse ^= backward;
                    }
                    _ if number == 0 || matches!(order, Order::Any) => {}
                    _ => {
                        let is_one_value = bounds.is_whole && bounds.ranges.len() == 1;
                        sort.by_id = !(is_one_value && ties_go_by_id(&table.schema.keys[number]));
                    }
                }
                Route::Key(number, bounds)
            }
        };
        let sort = (sort.by_id || !sort.columns.is_empty()).then_some(sort);
        Ok(Self { table, route, filter, sort, reverse, limit })
    }
}

/// The table as a view shows it, and the changes to read unless the view is of its records.
fn open_view<'a>(
    table: &Table<'a>,
    view: Option<ViewOf>,
    direction: Direction,
) -> Result<(Table<'a>, Option<Changes<'a>>)> {
    let changes = match view {
        None => return Ok((*table, None)),
        Some(ViewOf::Snapshot(point)) => return Ok((as_of(table, point)?, None)),
        Some(ViewOf::Changes(from, to)) => changes_in(table, &from, &to, direction)?,
        Some(ViewOf::NetChange(from, to)) => net_changes(table, &from, &to, direction)?,
    };
    Ok((changes.table, Some(changes)))
}

pub(super) fn direction(reverse: bool) -> Direction {
    if reverse { Direction::Backward } else { Direction::Forward }
}

/// The key that the filter narrows most, or the `preferred` one if none beats it.
fn narrowest_key(table: &Table<'_>, filter: Option<&Filter>, preferred: usize) -> (usize, Bounds) {
    let keys = &table.schema.keys;
    let mut best = (preferred, Bounds::of(table, &keys[preferred], filter));
    let Some(filter) = filter else { return best };
    for (number, key) in keys.iter().enumerate().filter(|&(number, _)| number != preferred) {
        let bounds = Bounds::of(table, key, Some(filter));
        if bounds.narrowness(key) > best.1.narrowness(&keys[best.0])
            && bounds.are_complete(table, key, filter)
        {
            best = (number, bounds);
        }
    }
    best
}

/// A key that is in the order of these columns, with ties in primary-key order, and whether it has
/// to be read backward for that.
fn key_in_order(table: &Table<'_>, columns: &[(usize, Direction)]) -> Option<(usize, bool)> {
    let leads = |key: &KeySpec, backward: bool| {
        let agrees = |(part, &(index, wanted)): (&KeyPart, _)| {
            matches!(part.source, PartSource::Column { id, kind }
                if ordered_column(table, id, kind) == Some(index))
                && direction(part.descending != backward) == wanted
        };
        columns.len() <= key.parts.len() && key.parts.iter().zip(columns).all(agrees)
    };
    let keys = &table.schema.keys;
    let is_all_of = |key: &KeySpec| columns.len() == key.parts.len() && ties_go_by_id(key);
    if leads(&keys[0], false) {
        Some((0, false))
    } else if leads(&keys[0], true) && is_all_of(&keys[0]) {
        Some((0, true))
    } else {
        Some((keys.iter().position(|key| leads(key, false) && is_all_of(key))?, false))
    }
}

fn ties_go_by_id(key: &KeySpec) -> bool {
    matches!(key.duplicates, None | Some(DuplicateOrder::PrimaryKey))
}
