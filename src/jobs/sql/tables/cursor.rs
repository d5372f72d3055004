//! A running search of one virtual table. Rows come from the file one at a time.

use std::ffi::{CStr, c_int};
use std::iter;

use rusqlite::types::ValueRef;
use rusqlite::vtab::{Context, Filters, VTabCursor, sqlite3_vtab_cursor};

use super::plan::SearchPlan;
use super::relation::Current;
use super::search::{Arguments, FoundRows, TableSearch};
use super::{Content, Relation};
use crate::Result;
use crate::jobs::sql::values::{self, Sql, Type};

/// Searches that a cursor remembers. The branches of an `OR` take turns on one cursor.
const REMEMBERED_SEARCHES: usize = 8;

#[repr(C)]
pub struct RelationCursor<'a> {
    base: sqlite3_vtab_cursor,
    relation: &'a Relation,
    /// The one in progress is last.
    searches: Vec<TableSearch<'a>>,
    rows: FoundRows<'a>,
    row: Option<Current<'a>>,
}

#[allow(unsafe_code, reason = "rusqlite has no safe trait for a virtual table's cursor")]
// SAFETY: SQLite reads a `RelationCursor` as an `sqlite3_vtab_cursor`, and it is `repr(C)` with that first.
unsafe impl VTabCursor for RelationCursor<'_> {
    fn filter(&mut self, _: c_int, plan: Option<&CStr>, values: &Filters) -> rusqlite::Result<()> {
        let plan = plan.and_then(|plan| SearchPlan::parse(plan.to_str().ok()?));
        let values: Vec<_> = values.iter().collect();
        let rows = self.begin(plan.ok_or(rusqlite::Error::InvalidQuery)?, &values);
        self.rows = self.report(rows)?;
        self.next()
    }

    fn next(&mut self) -> rusqlite::Result<()> {
        let row = self.rows.next().transpose();
        self.row = self.report(row)?.zip(self.searches.last_mut()).map(|(row, search)| {
            search.rows += 1;
            Current::new(row, search.seen)
        });
        Ok(())
    }

    fn eof(&self) -> bool {
        self.row.is_none()
    }

    fn column(&self, result: &mut Context, index: c_int) -> rusqlite::Result<()> {
        let value = match (self.relation.columns[index as usize].content, &self.row) {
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

impl<'a> RelationCursor<'a> {
    pub fn new(relation: &'a Relation) -> Self {
        let (base, rows) = (sqlite3_vtab_cursor::default(), Box::new(iter::empty()));
        Self { base, relation, searches: Vec::new(), rows, row: None }
    }

    fn report<T>(&self, result: Result<T>) -> rusqlite::Result<T> {
        result.map_err(|error| self.relation.subject.session.fail(error))
    }

    fn begin(&mut self, plan: SearchPlan, values: &[ValueRef]) -> Result<FoundRows<'a>> {
        let mut arguments = Arguments::default();
        let mut conditions = Vec::new();
        for (&term, &value) in plan.terms.iter().zip(values) {
            match self.relation.columns[term.column].content {
                // The translation gives a point as text, unless it is a timestamp.
                Content::Argument(at) => {
                    arguments[at] = Some(values::decode(value, Type::Timestamp).into_owned());
                }
                _ => conditions.push((term, value)),
            }
        }
        let known =
            self.searches.iter().position(|it| it.plan == plan && it.arguments == arguments);
        let mut search = match known {
            Some(at) => self.searches.remove(at),
            None => TableSearch::new(self.relation, plan, arguments)?,
        };
        let rows = search.run(&conditions);
        if self.searches.len() == REMEMBERED_SEARCHES {
            self.searches.remove(0);
        }
        self.searches.push(search);
        rows
    }
}
