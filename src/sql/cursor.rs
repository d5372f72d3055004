//! A running search of one virtual table. Rows come from the file one at a time.

use std::ffi::{CStr, c_int};
use std::iter;

use rusqlite::types::ValueRef;
use rusqlite::vtab::{Context, Filters, VTabCursor, sqlite3_vtab_cursor};

use super::lookup::{Fingerprint, Lookup};
use super::plan::{Plan, Term, Test};
use super::relation::{Content, Kind, Relation};
use super::values::{self, Sql};
use crate::{ColumnType, Error, Point, Result, Row, Select, Table, Value, Where, field};

/// Searches that a cursor remembers. The branches of an `OR` take turns on one cursor.
const REMEMBERED_SEARCHES: usize = 8;

type Rows<'a> = Box<dyn Iterator<Item = Result<Row<'a>>> + 'a>;
type Arguments = [Option<Value<'static>>; 2];

#[repr(C)]
pub(super) struct Cursor<'a> {
    base: sqlite3_vtab_cursor,
    relation: &'a Relation,
    /// The one in progress is last.
    searches: Vec<Search<'a>>,
    rows: Rows<'a>,
    row: Option<Row<'a>>,
}

#[allow(unsafe_code, reason = "rusqlite has no safe trait for a virtual table's cursor")]
// SAFETY: SQLite reads a `Cursor` as an `sqlite3_vtab_cursor`, and it is `repr(C)` with that first.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(&mut self, _: c_int, plan: Option<&CStr>, values: &Filters) -> rusqlite::Result<()> {
        let plan = plan.and_then(|plan| Plan::parse(plan.to_str().ok()?));
        let values: Vec<_> = values.iter().collect();
        let rows = self.begin(plan.ok_or(rusqlite::Error::InvalidQuery)?, &values);
        self.rows = self.report(rows)?;
        self.next()
    }

    fn next(&mut self) -> rusqlite::Result<()> {
        let row = self.rows.next().transpose();
        self.row = self.report(row)?;
        Ok(())
    }

    fn eof(&self) -> bool {
        self.row.is_none()
    }

    fn column(&self, result: &mut Context, index: c_int) -> rusqlite::Result<()> {
        let value = match (self.relation.contents[index as usize], &self.row) {
            (Content::Argument(at), _) => {
                Sql::of(self.searches.last().and_then(|it| it.arguments[at].clone()).into())
            }
            (content, Some(row)) => self.report(self.relation.value(row, content))?,
            (_, None) => Sql::Null,
        };
        result.set_result(value.as_ref())
    }

    fn rowid(&self) -> rusqlite::Result<i64> {
        // The tables are declared WITHOUT ROWID.
        Err(rusqlite::Error::InvalidQuery)
    }
}

impl<'a> Cursor<'a> {
    pub fn new(relation: &'a Relation) -> Self {
        let (base, rows) = (sqlite3_vtab_cursor::default(), Box::new(iter::empty()));
        Self { base, relation, searches: Vec::new(), rows, row: None }
    }

    fn report<T>(&self, result: Result<T>) -> rusqlite::Result<T> {
        result.map_err(|error| self.relation.subject.session.fail(error))
    }

    fn begin(&mut self, plan: Plan, values: &[ValueRef]) -> Result<Rows<'a>> {
        let mut arguments = Arguments::default();
        let mut conditions = Vec::new();
        for (&term, &value) in plan.terms.iter().zip(values) {
            match self.relation.contents[term.column] {
                Content::Argument(at) => arguments[at] = Some(values::plain(value).into_owned()),
                _ => conditions.push((term, value)),
            }
        }
        let known =
            self.searches.iter().position(|it| it.plan == plan && it.arguments == arguments);
        let mut search = match known {
            Some(at) => self.searches.remove(at),
            None => Search::new(self.relation, plan, arguments)?,
        };
        let rows = search.run(&conditions, known.is_some());
        if self.searches.len() == REMEMBERED_SEARCHES {
            self.searches.remove(0);
        }
        self.searches.push(search);
        rows
    }
}

/// A plan at given points. In a join it runs again for each row of the outer table.
struct Search<'a> {
    relation: &'a Relation,
    plan: Plan,
    arguments: Arguments,
    from: Point,
    to: Point,
    /// The table at `to`, whose names the conditions use.
    table: Table<'a>,
    lookup: Option<Lookup<'a>>,
}

impl<'a> Search<'a> {
    fn new(relation: &'a Relation, plan: Plan, arguments: Arguments) -> Result<Self> {
        let session = &relation.subject.session;
        let point = |argument: &Option<Value>, default: &Point| match argument {
            None => Ok(default.clone()),
            Some(Value::Null) => {
                Err(Error::invalid("a point cannot be NULL; use 'now' or a number"))
            }
            Some(name) => match &session.query.zone {
                Some(zone) => zone.point(&name.to_string()),
                None => Ok(Point::from(&*name.to_string())),
            },
        };
        let (from, to) = match relation.subject.kind {
            Kind::Records | Kind::History => (&None, &arguments[0]),
            Kind::Changes | Kind::NetChanges => (&arguments[0], &arguments[1]),
        };
        let (from, to) = (point(from, &Point::Beginning)?, point(to, &session.query.as_of)?);
        let table = session.table(&relation.subject.table, &to)?;
        Ok(Self { relation, plan, arguments, from, to, table, lookup: None })
    }

    fn run(&mut self, conditions: &[(Term, ValueRef)], is_repeat: bool) -> Result<Rows<'a>> {
        if conditions
            .iter()
            .any(|&(term, value)| value == ValueRef::Null && term.test != Test::Same)
        {
            return Ok(Box::new(iter::empty()));
        }
        let typed = conditions.iter().filter_map(|&(term, value)| self.typed(term, value));
        let typed: Vec<_> = typed.collect();
        let key = self.relation.keys.iter().find(|key| Some(key.number) == self.plan.key);
        let has_key = key.is_some_and(|key| typed.iter().any(|it| it.stored == key.columns[0].0));
        let equalities = conditions.iter().filter(|(term, _)| term.test.is_equality());
        if has_key || !is_repeat || equalities.clone().next().is_none() {
            return self.read(typed);
        }

        let lookup = match self.lookup.take() {
            Some(lookup) => lookup,
            None => Lookup::new(self.read(Vec::new())?.map(|row| {
                let (row, mut fingerprint) = (row?, Fingerprint::default());
                for (term, _) in equalities.clone() {
                    let content = self.relation.contents[term.column];
                    fingerprint.add(self.relation.value(&row, content)?.as_ref());
                }
                Ok((fingerprint.finish(), row))
            }))?,
        };
        let mut wanted = Fingerprint::default();
        equalities.for_each(|&(_, value)| wanted.add(value));
        Ok(Box::new(self.lookup.insert(lookup).find(wanted.finish()).into_iter().map(Ok)))
    }

    /// The condition in the column's own type, if the engine would then agree with SQLite.
    fn typed<'v>(&self, term: Term, value: ValueRef<'v>) -> Option<Condition<'a, 'v>> {
        use ColumnType::{Bool, Bytes, Decimal, Float, Integer, Text};
        let Content::Stored(stored) = self.relation.contents[term.column] else { return None };
        let own = &self.relation.stored[stored];
        let column = &self.table.columns()[own.find(self.table.columns(), stored)?];
        let value = match (values::plain(value), column.kind) {
            (_, kind) if kind != own.column.kind => return None,
            (Value::Null, Float) => return None,
            (Value::Null, _) => Value::Null,
            (Value::Integer(bit @ 0..=1), Bool) => (bit == 1).into(),
            (Value::Integer(whole), Text) if term.is_literal => whole.to_string().into(),
            (bytes @ Value::Bytes(_), Bytes) => bytes,
            (Value::Bytes(_), _) | (_, Bytes | Bool) => return None,
            (Value::Text(text), kind @ (ColumnType::Date | ColumnType::Timestamp)) => {
                let zone = self.relation.subject.session.query.zone.as_ref();
                let zone = zone.filter(|_| kind == ColumnType::Timestamp);
                Value::from(values::instant(&text, zone)?).convert(kind)?
            }
            (text @ Value::Text(_), kind) if kind != Float => text.convert(kind)?,
            (number, kind @ (Integer | Decimal | Float)) => number.convert(kind)?,
            _ => return None,
        };
        Some(Condition { stored, name: &column.name, test: term.test, value })
    }

    fn read(&self, conditions: Vec<Condition>) -> Result<Rows<'a>> {
        let subject = &self.relation.subject;
        let present = || subject.session.view.table(&subject.table);
        let (from, to) = (self.from.clone(), self.to.clone());
        let (table, view) = match subject.kind {
            Kind::Records => (self.table, Where::all()),
            Kind::Changes => (present()?, Where::changes(from, to)),
            Kind::NetChanges => (present()?, Where::net_change(from, to)),
            Kind::History => return self.history(&conditions),
        };
        let filter = conditions.into_iter().map(Condition::into_where).fold(view, Where::and);
        let select = match (self.plan.key, self.plan.reverse) {
            (Some(key), Some(true)) => filter.by(key).reverse(),
            (Some(key), Some(false)) => filter.by(key),
            _ if subject.kind == Kind::Records => filter.any_order(),
            _ => Select::from(filter),
        };
        Ok(Box::new(table.select(select)?))
    }

    /// The versions up to the query's point: of one record, if its whole primary key is given.
    fn history(&self, conditions: &[Condition]) -> Result<Rows<'a>> {
        let last = match &self.to {
            Point::Now => u64::MAX,
            point => self.relation.subject.session.view.position(point.clone())?.sequence(),
        };
        let part = |&(column, _): &(usize, bool)| {
            let is_given = |it: &&Condition| it.stored == column && it.test.is_equality();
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

struct Condition<'a, 'v> {
    stored: usize,
    name: &'a str,
    test: Test,
    value: Value<'v>,
}

impl Condition<'_, '_> {
    fn into_where(self) -> Where {
        let column = field(self.name);
        match self.test {
            Test::Same if self.value.is_null() => column.is_null(),
            Test::Equal | Test::Same => column.eq(self.value),
            Test::Less => column.lt(self.value),
            Test::LessOrEqual => column.le(self.value),
            Test::Greater => column.gt(self.value),
            Test::GreaterOrEqual => column.ge(self.value),
        }
    }
}
