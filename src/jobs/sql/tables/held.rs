//! Rows that are held in memory, so that a join can find them by the value of an expression.
//!
//! SQLite offers a virtual table only conditions on its plain columns, and indexes no expression.
//! So for `a join b on lower(a.name) = lower(b.name)`, the translation writes
//!
//! ```text
//! a join held((select held(fingerprint(lower(b.name)), b.id, b.name) from b)) b
//!   on lower(a.name) = lower(b.name) and b.fingerprint = fingerprint(lower(a.name))
//! ```
//!
//! The aggregate `held` keeps the rows, and the table `held` gives them back. The table's argument
//! only makes sure that the aggregate has run first.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_int};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rusqlite::functions::{self, Aggregate, FunctionFlags};
use rusqlite::vtab::{
    Context, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection, VTabCursor,
    sqlite3_vtab, sqlite3_vtab_cursor,
};
use rusqlite::{Connection, Result};

use super::lookup::RowIndex;
use crate::jobs::sql::text::quote_name;
use crate::jobs::sql::values::Sql;

const MODULE: Module<HeldTable> = Module::eponymous_only_module();
/// The table's columns begin with these two.
const ARGUMENT: c_int = 0;
const FINGERPRINT: c_int = 1;
/// How many rows there will be is not known, so SQLite is told enough that it will not read them
/// all for each row of another table.
const GUESSED_ROWS: i64 = 1_000_000;

type HeldRow = Box<[Sql<'static>]>;

#[derive(Clone)]
pub struct Held {
    /// Of both the table and the aggregate.
    name: String,
    /// The argument, the fingerprint and then the values.
    columns: Vec<String>,
    rows: Arc<OnceLock<RowIndex<HeldRow>>>,
}

impl Held {
    /// The columns that it can hold, which are the arguments of one function.
    pub const COLUMNS: usize = 999;

    pub fn new(name: String, columns: Vec<String>) -> Self {
        Self { name, columns, rows: Arc::default() }
    }

    pub fn register(&self, connection: &Connection) -> Result<()> {
        let flags = FunctionFlags::SQLITE_UTF8;
        connection.create_aggregate_function(&*self.name, -1, flags, self.clone())?;
        connection.create_module(&*self.name, &MODULE, Some(self.clone()))
    }
}

impl Aggregate<Vec<(i64, HeldRow)>, bool> for Held {
    fn init(&self, _: &mut functions::Context<'_>) -> Result<Vec<(i64, HeldRow)>> {
        Ok(Vec::new())
    }

    /// A row whose fingerprint is NULL equals none, but an outer join may still show it.
    fn step(
        &self,
        call: &mut functions::Context<'_>,
        rows: &mut Vec<(i64, HeldRow)>,
    ) -> Result<()> {
        if self.rows.get().is_some() {
            return Ok(());
        }
        let values = (1..call.len()).map(|at| Sql::copy_of(call.get_raw(at)));
        rows.push((call.get::<Option<i64>>(0)?.unwrap_or(0), values.collect()));
        Ok(())
    }

    /// SQLite may copy the subquery, and then the first copy's rows are kept.
    fn finalize(
        &self,
        _: &mut functions::Context<'_>,
        rows: Option<Vec<(i64, HeldRow)>>,
    ) -> Result<bool> {
        self.rows.get_or_init(|| RowIndex::new(rows.unwrap_or_default()));
        Ok(true)
    }
}

#[repr(C)]
struct HeldTable {
    base: sqlite3_vtab,
    held: Held,
}

#[allow(unsafe_code, reason = "rusqlite's VTab must be Send and must hold raw pointers")]
// SAFETY: only the pointers in `base` are not `Send`, and they are SQLite's, as in a `Relation`.
unsafe impl Send for HeldTable {}

#[allow(unsafe_code, reason = "rusqlite has no safe trait for a virtual table")]
// SAFETY: SQLite reads a `HeldTable` as an `sqlite3_vtab`, and it is `repr(C)` with that first.
unsafe impl VTab for HeldTable {
    type Aux = Held;
    type Cursor<'a> = HeldCursor<'a>;

    fn connect(
        _: &mut VTabConnection,
        held: Option<&Held>,
        _module: &str,
        _database: &str,
        _table: &str,
        _arguments: &[&str],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let held = held.ok_or(rusqlite::Error::InvalidQuery)?.clone();
        // As any other type, SQLite would turn text like '10' into a number.
        let columns: Vec<_> =
            held.columns.iter().map(|it| quote_name(it) + " BLOB HIDDEN").collect();
        let declaration = CString::new(format!("CREATE TABLE x({})", columns.join(", ")))?;
        Ok((declaration.into(), Self { base: sqlite3_vtab::default(), held }))
    }

    fn best_index(&self, request: &mut IndexInfo) -> Result<bool> {
        let given = [ARGUMENT, FINGERPRINT].map(|column| {
            request.constraints().position(|it| {
                let is_equality = it.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ;
                it.column() == column && it.is_usable() && is_equality
            })
        });
        for (number, constraint) in (1..).zip(given.into_iter().flatten()) {
            let mut usage = request.constraint_usage(constraint);
            usage.set_argv_index(number);
            usage.set_omit(true);
        }
        let [argument, fingerprint] = given;
        let (plan, rows) = fingerprint.map_or((c"scan", GUESSED_ROWS), |_| (c"lookup", 10));
        request.set_idx_cstr(plan);
        request.set_estimated_rows(rows);
        request.set_estimated_cost(rows as f64);
        Ok(argument.is_some())
    }

    fn open(&self) -> Result<HeldCursor<'_>> {
        Ok(HeldCursor { base: sqlite3_vtab_cursor::default(), held: &self.held, left: 0..0 })
    }
}

#[repr(C)]
struct HeldCursor<'a> {
    base: sqlite3_vtab_cursor,
    held: &'a Held,
    /// The rows still to come, starting with the one that it is on.
    left: Range<usize>,
}

#[allow(unsafe_code, reason = "rusqlite has no safe trait for a virtual table's cursor")]
// SAFETY: SQLite reads a `HeldCursor` as an `sqlite3_vtab_cursor`, and it is `repr(C)` with that first.
unsafe impl VTabCursor for HeldCursor<'_> {
    fn filter(&mut self, _: c_int, _: Option<&CStr>, values: &Filters) -> Result<()> {
        let rows = self.held.rows.get().ok_or(rusqlite::Error::InvalidQuery)?;
        self.left = match values.iter().nth(FINGERPRINT as usize) {
            Some(wanted) => wanted.as_i64().map_or(0..0, |wanted| rows.range(wanted)),
            None => 0..rows.len(),
        };
        Ok(())
    }

    fn next(&mut self) -> Result<()> {
        self.left.start += 1;
        Ok(())
    }

    fn eof(&self) -> bool {
        self.left.is_empty()
    }

    fn column(&self, result: &mut Context, index: c_int) -> Result<()> {
        let row = self.held.rows.get().and_then(|rows| rows.get(self.left.start));
        let (fingerprint, values) = row.ok_or(rusqlite::Error::InvalidQuery)?;
        match index {
            ARGUMENT => result.set_result(true),
            FINGERPRINT => result.set_result(*fingerprint),
            _ => result.set_result(values[(index - FINGERPRINT - 1) as usize].as_ref()),
        }
    }

    fn rowid(&self) -> Result<i64> {
        Ok(self.left.start as i64)
    }
}
