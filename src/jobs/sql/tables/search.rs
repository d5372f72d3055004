//! A plan at given points. In a join it runs again for each row of the outer table.

use std::iter;

use rusqlite::types::ValueRef;

use super::lookup::{Fingerprint, RowIndex};
use super::plan::{Operator, PlannedTest, SearchPlan};
use super::relation::Current;
use super::{Content, Relation, TableKind};
use crate::jobs::sql::values::{self, Collation};
use crate::{Column, ColumnType, Error, Point, Result, Row, Select, Table, Value, Where, field};

/// A search of a key that reads no more rows than this is as quick as a lookup.
const FEW_ROWS: u64 = 4;

pub(super) type FoundRows<'a> = Box<dyn Iterator<Item = Result<Row<'a>>> + 'a>;
pub(super) type Arguments = [Option<Value<'static>>; 2];

pub(super) struct TableSearch<'a> {
    relation: &'a Relation,
    pub plan: SearchPlan,
    pub arguments: Arguments,
    from: Point,
    to: Point,
    /// The table at `to`, whose names the conditions use.
    table: Table<'a>,
    /// The table at the query's point, whose columns the rows are read through.
    pub seen: Table<'a>,
    lookup: Option<RowIndex<Row<'a>>>,
    runs: u64,
    /// What the runs have given so far. The cursor counts them.
    pub rows: u64,
    /// The rows that a run took through the key, on average, until the lookup was built.
    rows_by_key: u64,
}

impl<'a> TableSearch<'a> {
    pub fn new(relation: &'a Relation, plan: SearchPlan, arguments: Arguments) -> Result<Self> {
        let session = &relation.subject.session;
        let point = |argument: &Option<Value>, default: &Point| match argument {
            None => Ok(default.clone()),
            Some(Value::Timestamp(time)) => Ok(Point::from(*time)),
            Some(Value::Null) => {
                Err(Error::invalid("a point cannot be NULL; use 'now' or a number"))
            }
            Some(name) => match session.zone() {
                Some(zone) => zone.point(&name.to_string()),
                None => Ok(Point::from(&*name.to_string())),
            },
        };
        let (from, to) = match relation.subject.kind {
            TableKind::Records | TableKind::History => (&None, &arguments[0]),
            TableKind::Changes | TableKind::NetChanges => (&arguments[0], &arguments[1]),
        };
        let (from, to) = (point(from, &Point::Beginning)?, point(to, &session.query.as_of)?);
        let table = session.table(&relation.subject.table, &to)?;
        Ok(Self {
            table,
            seen: session.table(&relation.subject.table, &session.query.as_of)?,
            relation,
            plan,
            arguments,
            from,
            to,
            lookup: None,
            runs: 0,
            rows: 0,
            rows_by_key: u64::MAX,
        })
    }

    /// Finds at least the rows that meet the conditions.
    ///
    /// A run reads the file, unless it is a repeat with an equality that the key does not serve.
    /// Then a lookup is built: at once if there is no key, and otherwise when the runs have read
    /// as much as building it takes. So neither a small join nor a large one pays more than twice.
    pub fn run(&mut self, terms: &[(PlannedTest, ValueRef)]) -> Result<FoundRows<'a>> {
        if terms.iter().any(|&(term, value)| value == ValueRef::Null && term.test != Operator::Same)
        {
            return Ok(Box::new(iter::empty()));
        }
        self.runs += 1;
        let equalities = terms.iter().filter(|(term, _)| term.test.is_equality());
        let mut conditions: Vec<_> =
            terms.iter().filter_map(|&(term, value)| self.condition(term, value)).collect();
        let keyed = self.keyed_columns(&conditions);
        let is_keyed = |it: &Constraint| keyed.iter().any(|&(at, _)| at == it.stored);
        let served = conditions.iter().filter(|it| is_keyed(it) && it.test.is_equality()).count();
        if self.runs == 1 || served == equalities.clone().count() {
            return self.read(conditions);
        }

        // The other conditions would hide how many rows the key gives.
        conditions.retain(is_keyed);
        if self.lookup.is_none() && !conditions.is_empty() {
            if self.rows <= self.relation.records + FEW_ROWS * self.runs {
                return self.read(conditions);
            }
            self.rows_by_key = self.rows / (self.runs - 1);
        }
        let lookup = match self.lookup.take() {
            Some(lookup) => lookup,
            None => self.index(equalities.clone().map(|&(term, _)| term))?,
        };
        let mut wanted = Fingerprint::default();
        equalities.for_each(|&(term, value)| wanted.add(value, self.collation(term)));
        let found = self.lookup.insert(lookup).find(wanted.finish());
        if found.len() as u64 > self.rows_by_key {
            return self.read(conditions);
        }
        Ok(Box::new(found.iter().map(|&(_, row)| Ok(row)).collect::<Vec<_>>().into_iter()))
    }

    /// The leading columns of the plan's key, as far as conditions can narrow them.
    fn keyed_columns(&self, conditions: &[Constraint]) -> &'a [(usize, bool)] {
        let key = self.relation.keys.iter().find(|key| Some(key.number) == self.plan.key);
        let columns = key.map_or(&[][..], |key| &key.columns);
        let is_fixed = |at| conditions.iter().any(|it| it.stored == at && it.test.is_equality());
        let open = columns.iter().position(|&(at, _)| !is_fixed(at));
        open.map_or(columns, |open| &columns[..=open])
    }

    fn index(&self, terms: impl Iterator<Item = PlannedTest> + Clone) -> Result<RowIndex<Row<'a>>> {
        let rows = self.read(Vec::new())?.map(|row| {
            let (row, mut fingerprint) = (row?, Fingerprint::default());
            let current = Current::new(row, self.seen);
            for term in terms.clone() {
                let content = self.relation.columns[term.column].content;
                let value = self.relation.value(&current, content)?;
                fingerprint.add(value.as_ref(), self.collation(term));
            }
            Ok((fingerprint.finish(), row))
        });
        Ok(RowIndex::new(rows.collect::<Result<_>>()?))
    }

    fn collation(&self, term: PlannedTest) -> Collation {
        term.collation.unwrap_or(Collation::of(self.relation.columns[term.column].kind))
    }

    /// The term as the engine takes it, if the engine would then agree with SQLite.
    fn condition<'v>(&self, term: PlannedTest, value: ValueRef<'v>) -> Option<Constraint<'a, 'v>> {
        let declared = &self.relation.columns[term.column];
        let Content::Stored(stored) = declared.content else { return None };
        let (columns, id) = (self.table.columns(), self.relation.stored[stored].id());
        let column = &columns[columns.binary_search_by_key(&id, Column::id).ok()?];
        let typed = values::decode(value, declared.kind);
        let agrees = match &typed {
            // A NaN is NULL only in SQL.
            Value::Null => column.kind != ColumnType::Float,
            Value::Bool(_) => matches!(value, ValueRef::Integer(0 | 1)),
            // The engine pads a field with spaces before it compares.
            Value::Text(text) if column.field.is_some() => !text.ends_with(' '),
            typed => typed.column_type() == Some(column.kind),
        };
        (agrees && term.collation.is_none() && declared.kind.stored() == Some(column.kind))
            .then_some(Constraint { stored, name: &column.name, test: term.test, value: typed })
    }

    fn read(&self, conditions: Vec<Constraint>) -> Result<FoundRows<'a>> {
        let subject = &self.relation.subject;
        let present = || subject.session.view.table(&subject.table);
        let (from, to) = (self.from.clone(), self.to.clone());
        let (table, view) = match subject.kind {
            TableKind::Records => (self.table, Where::all()),
            TableKind::Changes => (present()?, Where::changes(from, to)),
            TableKind::NetChanges => (present()?, Where::net_change(from, to)),
            TableKind::History => return self.history(&conditions),
        };
        let filter = conditions.into_iter().map(Constraint::into_where).fold(view, Where::and);
        let select = match (self.plan.key, self.plan.reverse) {
            (Some(key), Some(true)) => filter.by(key).reverse(),
            (Some(key), Some(false)) => filter.by(key),
            _ if subject.kind == TableKind::Records => filter.any_order(),
            _ => Select::from(filter),
        };
        Ok(Box::new(table.select(select)?))
    }

    /// The versions up to the query's point: of one record, if its whole primary key is given.
    fn history(&self, conditions: &[Constraint]) -> Result<FoundRows<'a>> {
        let last = match &self.to {
            Point::Now => u64::MAX,
            point => self.relation.subject.session.view.position(point.clone())?.sequence(),
        };
        let part = |&(column, _): &(usize, bool)| {
            let is_given = |it: &&Constraint| it.stored == column && it.test.is_equality();
            conditions.iter().find(is_given).map(|condition| condition.value.clone())
        };
        let primary = self.relation.keys.first().filter(|_| self.plan.key == Some(0));
        let key = primary.and_then(|key| key.columns.iter().map(part).collect::<Option<Vec<_>>>());
        let records: Box<dyn Iterator<Item = _>> = match key {
            Some(key) => Box::new(iter::once(self.table.history(key))),
            None => Box::new(self.table.histories()?),
        };
        Ok(Box::new(records.flat_map(move |versions| match versions {
            Ok(all) => {
                all.iter().filter(|it| it.sequence() <= last).map(|it| Ok(it.row())).collect()
            }
            Err(error) => vec![Err(error)],
        })))
    }
}

struct Constraint<'a, 'v> {
    stored: usize,
    name: &'a str,
    test: Operator,
    value: Value<'v>,
}

impl Constraint<'_, '_> {
    fn into_where(self) -> Where {
        let column = field(self.name);
        match self.test {
            Operator::Same if self.value.is_null() => column.is_null(),
            Operator::Equal | Operator::Same => column.eq(self.value),
            Operator::Less => column.lt(self.value),
            Operator::LessOrEqual => column.le(self.value),
            Operator::Greater => column.gt(self.value),
            Operator::GreaterOrEqual => column.ge(self.value),
        }
    }
}
