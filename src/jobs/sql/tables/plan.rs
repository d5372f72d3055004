//! What SQLite is offered for a table: which conditions are taken, at what cost, in what order.
//!
//! SQLite tests every condition again, so a plan only has to find at least the right rows. It
//! travels to the cursor as text, and that text is what `EXPLAIN QUERY PLAN` shows.

use std::fmt;

use rusqlite::vtab::{IndexConstraintOp, IndexInfo};

use super::{Content, Relation, TableKind};
use crate::jobs::sql::values::{Collation, Type};
use crate::{
    Column, ColumnType, Error, FieldType, KeyDef, Segment, SegmentSource, SegmentType, Shape, Table,
};

/// A key, as far as its leading segments are whole columns.
pub(super) struct SearchableKey {
    pub number: usize,
    /// Each with whether it descends.
    pub columns: Vec<(usize, bool)>,
    /// Whether `columns` is all of it.
    pub is_whole: bool,
    pub is_unique: bool,
    /// Whether its order is SQLite's too. Bytes that do not fit their field, and NaN, are not.
    sorts_as_sql: bool,
}

pub(super) fn keys(table: Table, stored: &[Column]) -> Vec<SearchableKey> {
    let key = |(number, key): (usize, &KeyDef)| {
        let place =
            |segment: &Segment| Some((column_of(segment, table, stored)?, segment.descending));
        let columns: Vec<_> = key.segments.iter().map_while(place).collect();
        let has_floats = columns.iter().any(|&(at, _)| stored[at].kind == ColumnType::Float);
        (key.null_byte.is_none() && !columns.is_empty()).then(|| SearchableKey {
            number,
            is_whole: columns.len() == key.segments.len(),
            is_unique: key.duplicates.is_none(),
            sorts_as_sql: table.shape() == Shape::Columns && !has_floats,
            columns,
        })
    };
    table.definition().keys.iter().enumerate().filter_map(key).collect()
}

fn column_of(segment: &Segment, table: Table, stored: &[Column]) -> Option<usize> {
    match segment.source {
        SegmentSource::Column(ref name) => {
            let column = &table.columns()[table.column_index(name).ok()?];
            stored.iter().position(|it| (it.id(), it.kind) == (column.id(), column.kind))
        }
        SegmentSource::Bytes { offset, length, kind } => stored.iter().position(|it| {
            it.field.is_some_and(|field| {
                let reads_alike = matches!(
                    (field.kind, kind),
                    (
                        FieldType::Alpha | FieldType::Binary,
                        SegmentType::Alpha | SegmentType::NoCase
                    ) | (FieldType::Zoned(_), SegmentType::Zoned)
                        | (FieldType::Signed, SegmentType::Signed | SegmentType::Sequence)
                        | (FieldType::Unsigned, SegmentType::Unsigned)
                );
                reads_alike && (field.offset, field.length) == (offset, length)
            })
        }),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Equal,
    /// `IS`, for which NULL equals NULL.
    Same,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

const TESTS: [(IndexConstraintOp, Operator, &str); 6] = [
    (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ, Operator::Equal, "="),
    (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_IS, Operator::Same, "is"),
    (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_LT, Operator::Less, "<"),
    (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_LE, Operator::LessOrEqual, "<="),
    (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_GT, Operator::Greater, ">"),
    (IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_GE, Operator::GreaterOrEqual, ">="),
];

/// A condition, whose value arrives with each search.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct PlannedTest {
    /// Its place in the relation's columns.
    pub column: usize,
    pub test: Operator,
    /// A collation other than the column's own, by which no key is ordered.
    pub collation: Option<Collation>,
}

impl Operator {
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::Same)
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct SearchPlan {
    pub terms: Vec<PlannedTest>,
    /// The key that is expected to narrow the search.
    pub key: Option<usize>,
    /// Whether rows must come in the key's order, and if so, whether backwards.
    pub reverse: Option<bool>,
}

impl fmt::Display for SearchPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order =
            self.reverse.map_or("", |reverse| if reverse { " backward" } else { " forward" });
        match self.key {
            Some(key) => write!(f, "key {key}{order}")?,
            None => f.write_str("scan")?,
        }
        self.terms.iter().try_for_each(|term| {
            write!(f, ", {} {} ?", term.column, TESTS[term.test as usize].2)?;
            term.collation.map_or(Ok(()), |collation| write!(f, " {}", collation.name()))
        })
    }
}

impl SearchPlan {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(", ").map(|part| part.split(' '));
        let mut access = parts.next()?.skip(1);
        let key = access.next().and_then(|key| key.parse().ok());
        let reverse = access.next().map(|order| order == "backward");
        let terms = parts.map(|mut words| {
            let (column, symbol) = (words.next()?.parse().ok()?, words.next()?);
            let &(_, test, _) = TESTS.iter().find(|(.., known)| *known == symbol)?;
            Some(PlannedTest { column, test, collation: words.nth(1).and_then(Collation::named) })
        });
        Some(Self { terms: terms.collect::<Option<_>>()?, key, reverse })
    }
}

/// Answers SQLite's request. False rules it out, because a point is not yet known.
pub(super) fn choose(relation: &Relation, request: &mut IndexInfo) -> rusqlite::Result<bool> {
    let Some(taken) = take_terms(relation, request)? else { return Ok(false) };
    let is_argument =
        |term: &PlannedTest| matches!(relation.columns[term.column].content, Content::Argument(_));
    for (number, (constraint, term)) in (1..).zip(&taken) {
        let mut usage = request.constraint_usage(*constraint);
        usage.set_argv_index(number);
        usage.set_omit(is_argument(term));
    }
    let mut plan = SearchPlan {
        terms: taken.iter().map(|&(_, term)| term).collect(),
        ..SearchPlan::default()
    };

    let records = relation.records.max(1) as f64;
    let searches = relation.keys.iter().filter_map(|key| Some((share(relation, key, &plan)?, key)));
    let best = searches.min_by(|(one, _), (other, _)| one.total_cmp(other));
    plan.key = best.map(|(_, key)| key.number);
    if relation.subject.kind == TableKind::Records && !plan.terms.iter().any(is_argument) {
        let mut candidates =
            relation.keys.iter().filter(|key| plan.key.is_none_or(|it| it == key.number));
        if let Some((key, reverse)) =
            candidates.find_map(|key| Some((key, order(relation, key, &plan, request)?)))
        {
            (plan.key, plan.reverse) = (Some(key.number), Some(reverse));
            request.set_order_by_consumed(true);
        }
    }

    let has_equality = plan.terms.iter().any(|term| term.test.is_equality() && !is_argument(term));
    let (rows, cost) = match best {
        Some((share, _)) => (records * share, records * share + records.log2()),
        // The first search reads everything, and the later ones use a lookup.
        None if has_equality => (records / 100.0, records / 2.0 + records.log2()),
        None => (records, records + records.log2()),
    };
    request.set_estimated_rows(rows.ceil().max(1.0) as i64);
    request.set_estimated_cost(cost);
    request.set_idx_str(&plan.to_string())?;
    Ok(true)
}

/// The constraints that a search can use, by their number, with the arguments first.
fn take_terms(
    relation: &Relation,
    request: &IndexInfo,
) -> rusqlite::Result<Option<Vec<(usize, PlannedTest)>>> {
    let (mut taken, mut conditions) = (Vec::<(usize, PlannedTest)>::new(), Vec::new());
    let mut awaited = Vec::new();
    for (number, constraint) in request.constraints().enumerate() {
        let test = TESTS.iter().find(|(operator, ..)| *operator == constraint.operator());
        let (Some(&(_, test, _)), Ok(column)) = (test, usize::try_from(constraint.column())) else {
            continue;
        };
        let term = PlannedTest { column, test, collation: None };
        match relation.columns[column].content {
            Content::Argument(_) if test != Operator::Equal => {}
            Content::Argument(_) if !constraint.is_usable() => awaited.push(term),
            Content::Argument(_) if taken.iter().any(|(_, known)| *known == term) => {}
            Content::Argument(_) => taken.push((number, term)),
            Content::Identity => return Err(too_many_arguments(relation)),
            _ if constraint.is_usable() => {
                let own = Collation::of(relation.columns[column].kind);
                let is_text = matches!(relation.columns[column].kind, Type::Text | Type::Decimal);
                let collation = Collation::named(request.collation(number)?);
                let collation = collation.filter(|&collation| is_text && collation != own);
                if collation.is_none() || test.is_equality() {
                    conditions.push((number, PlannedTest { collation, ..term }));
                }
            }
            _ => {}
        }
    }
    let is_complete = awaited.iter().all(|term| taken.iter().any(|(_, known)| known == term));
    taken.append(&mut conditions);
    Ok(is_complete.then_some(taken))
}

fn too_many_arguments(relation: &Relation) -> rusqlite::Error {
    let subject = &relation.subject;
    let (suffix, arguments) = (subject.kind.suffix(), subject.kind.arguments().join(", "));
    let message = format!("too many arguments; write {}{suffix}({arguments})", subject.table);
    subject.session.fail(Error::invalid(message))
}

/// The tests of a stored column that a key can serve.
fn tests(relation: &Relation, plan: &SearchPlan, column: usize) -> impl Iterator<Item = Operator> {
    let is_on_column = move |term: &&PlannedTest| {
        relation.columns[term.column].content == Content::Stored(column) && term.collation.is_none()
    };
    plan.terms.iter().filter(is_on_column).map(|term| term.test)
}

/// How many of a key's leading columns have one value in all the rows that a search keeps.
fn fixed_columns(relation: &Relation, key: &SearchableKey, plan: &SearchPlan) -> usize {
    let is_fixed = |column| tests(relation, plan, column).any(Operator::is_equality);
    key.columns.iter().take_while(|&&(column, _)| is_fixed(column)).count()
}

/// A guess at the share of the table that a search of this key reads, if the key is of any use.
fn share(relation: &Relation, key: &SearchableKey, plan: &SearchPlan) -> Option<f64> {
    let equal = fixed_columns(relation, key, plan);
    let is_exact = key.is_whole && equal == key.columns.len();
    let next = key.columns.get(equal);
    let has_range = next.is_some_and(|&(column, _)| tests(relation, plan, column).next().is_some());
    match relation.subject.kind {
        TableKind::Records if is_exact && key.is_unique => Some(0.0),
        TableKind::History if is_exact && key.number == 0 && key.sorts_as_sql => Some(0.0),
        TableKind::Records if equal > 0 || has_range => {
            Some(0.01f64.powi(equal as i32) * if has_range { 0.25 } else { 1.0 })
        }
        _ => None,
    }
}

/// Whether the key gives the order that SQLite wants, and if so, whether read backwards.
///
/// The order may start after columns that are fixed. An `IN` looks like an equality here, but with
/// one SQLite sorts all the same.
fn order(
    relation: &Relation,
    key: &SearchableKey,
    plan: &SearchPlan,
    request: &IndexInfo,
) -> Option<bool> {
    let leading = usize::try_from(request.order_bys().next()?.column()).ok()?;
    let start = key.columns.iter().position(|&(column, _)| column == leading);
    let start = start.filter(|&start| start <= fixed_columns(relation, key, plan))?;
    let mut flips = request.order_bys().zip(start..).map(|(wanted, at)| {
        let &(column, descends) = key.columns.get(at)?;
        (usize::try_from(wanted.column()) == Ok(column))
            .then(|| descends != wanted.is_order_by_desc())
    });
    let first = flips.next()?;
    first.filter(|_| key.sorts_as_sql && flips.all(|flip| flip == first))
}
