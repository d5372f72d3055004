//! The terms of an `and` or an `or`, and which of them can decide a row.
//!
//! `id = 0 or id = 7 or …` would cost every row a test of every term. But a term that needs a
//! column to have one of a few values is found by that value, so the others are never tried.

use std::collections::HashMap;
use std::ops::Deref;

use super::condition::Join;
use super::filter::Filter;
use super::operand::Comparator;
use super::predicate::{Check, Location, Predicate, Subject};
use crate::engine::schema::Value;
use crate::engine::table::Row;
use crate::error::Result;

/// Fewer terms than this are simply tried in turn.
const FEWEST_INDEXED: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Terms {
    all: Vec<Filter>,
    indexes: Vec<Index>,
    /// The places of the terms that are in no index.
    others: Vec<usize>,
}

/// Terms by the value that one subject must have for them to decide a row.
#[derive(Debug)]
struct Index {
    subject: Subject,
    /// In ascending order, each with its term's place.
    values: Vec<(Value<'static>, usize)>,
}

type SubjectId = (Location, bool);

/// A test without which a term cannot be true, in an `or`, or false, in an `and`.
struct Precondition<'a> {
    subject: &'a Subject,
    values: &'a [Value<'static>],
}

impl Precondition<'_> {
    fn subject_id(&self) -> SubjectId {
        (self.subject.location, self.subject.no_case)
    }
}

fn guards(join: Join, term: &Filter) -> Vec<Precondition<'_>> {
    match term {
        Filter::Join(inner, terms) if *inner != join => {
            let tests = terms.iter().filter(|term| matches!(term, Filter::Test(_)));
            tests.flat_map(|test| guards(join, test)).collect()
        }
        Filter::Test(predicate) => {
            let Predicate { subject, check, negated } = &**predicate;
            let values = match (join, check, negated) {
                (Join::Or, _, false) => check.equal_values(),
                (Join::And, Check::In(values), true) => Some(&values[..]),
                (Join::And, Check::Compare(Comparator::NotEqual, value), _) => {
                    Some(std::slice::from_ref(value))
                }
                _ => None,
            };
            values.map(|values| Precondition { subject, values }).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

impl Terms {
    pub fn new(join: Join, all: Vec<Filter>) -> Self {
        if all.len() < FEWEST_INDEXED {
            return Self { indexes: Vec::new(), others: (0..all.len()).collect(), all };
        }
        let guards: Vec<_> = all.iter().map(|term| guards(join, term)).collect();
        let mut uses: HashMap<(SubjectId, &[Value<'_>]), usize> = HashMap::new();
        for guard in guards.iter().flatten() {
            *uses.entry((guard.subject_id(), guard.values)).or_default() += 1;
        }
        let (mut indexes, mut others) = (HashMap::new(), Vec::new());
        for (place, guards) in guards.iter().enumerate() {
            // Index the term by the precondition that the fewest terms share, so that a row's value
            // leaves the fewest terms to try.
            let Some(guard) = guards.iter().min_by_key(|it| uses[&(it.subject_id(), it.values)])
            else {
                others.push(place);
                continue;
            };
            let new = || Index { subject: guard.subject.clone(), values: Vec::new() };
            let index = indexes.entry(guard.subject_id()).or_insert_with(new);
            index.values.extend(guard.values.iter().map(|value| (value.clone(), place)));
        }
        let mut indexes: Vec<Index> = indexes.into_values().collect();
        for Index { subject, values } in &mut indexes {
            values.sort_by(|a, b| subject.compare(&a.0, &b.0));
        }
        Self { all, indexes, others }
    }

    /// Whether `decides` holds for any term, asking only of those for which it can.
    #[inline]
    pub fn any(
        &self,
        join: Join,
        row: &Row<'_>,
        mut decides: impl FnMut(&Filter) -> Result<bool>,
    ) -> Result<bool> {
        for Index { subject, values } in &self.indexes {
            let candidates = match subject.comparable(subject.value(row)?) {
                Some(value) => {
                    let order = |entry: &(Value<'_>, usize)| subject.compare(&entry.0, &value);
                    let from = &values[values.partition_point(|entry| order(entry).is_lt())..];
                    &from[..from.partition_point(|entry| order(entry).is_eq())]
                }
                // NULL fails every comparison.
                None if join == Join::Or => &[],
                None => &values[..],
            };
            for (_, place) in candidates {
                if decides(&self.all[*place])? {
                    return Ok(true);
                }
            }
        }
        for place in &self.others {
            if decides(&self.all[*place])? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Deref for Terms {
    type Target = [Filter];

    fn deref(&self) -> &[Filter] {
        &self.all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Column, ColumnType, Database, KeyDef, TableDef, Where};

    #[test]
    fn a_row_is_put_to_only_the_terms_that_name_its_value() {
        let folder = tempfile::tempdir().unwrap();
        let mut transaction =
            Database::create(folder.path().join("f.ism")).unwrap().write().unwrap();
        let columns = ["id", "branch"].map(|name| Column::new(name, ColumnType::Integer));
        let definition = TableDef::columns(columns).key(KeyDef::on(["id"]));
        let mut table = transaction.create_table("t", &definition).unwrap();
        table.store_all([(700, 1), (701, 1)]).unwrap();
        let table = table.as_table();
        for (term, separator) in
            [("id = @", " or "), ("branch = 1 and id = @", " or "), ("id <> @", " and ")]
        {
            let terms: Vec<_> =
                (0..1_000).map(|id| term.replace('@', &(7 * id).to_string())).collect();
            let condition: Where = terms.join(separator).parse().unwrap();
            let filter = Filter::bind_all(vec![condition.node], &table).unwrap();
            let Some(Filter::Join(join, terms)) = filter else { panic!("{filter:?}") };
            for (id, expected) in [(700, 1), (701, 0)] {
                let (row, mut tried) = (table.read(id).unwrap().unwrap(), 0);
                let count = |_: &Filter| {
                    tried += 1;
                    Ok(false)
                };
                terms.any(join, &row, count).unwrap();
                assert_eq!(tried, expected, "{term}");
            }
        }
    }
}
