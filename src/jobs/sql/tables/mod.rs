//! The virtual tables that a query reads.
//!
//! A [`relation`] is a table, its changes or its history, with the [`columns`] that SQL sees.
//! SQLite asks it for a [`plan`], and its [`cursor`] runs that as a [`search`] of the file. A join
//! that no key serves goes through a [`lookup`] in memory, and one on an expression through rows
//! that are [`held`].

mod columns;
mod cursor;
mod held;
mod lookup;
mod plan;
mod relation;
mod search;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::vtab::Module;

pub(super) use columns::Content;
pub(super) use held::Held;
pub(super) use lookup::Fingerprint;
pub(super) use relation::Relation;

use super::session::Session;

const MODULE: Module<Relation> = Module::eponymous_only_module().without_rowid();

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TableKind {
    Records,
    Changes,
    NetChanges,
    History,
}

impl TableKind {
    /// The first that fits a name is meant, so that a real table `t_history` wins.
    const ALL: [Self; 4] = [Self::Records, Self::History, Self::NetChanges, Self::Changes];

    fn suffix(self) -> &'static str {
        ["", "_changes", "_net_changes", "_history"][self as usize]
    }

    /// The points that it takes as a table-valued function. All are optional.
    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Records => &["as_of"],
            Self::Changes | Self::NetChanges => &["from_point", "to_point"],
            Self::History => &[],
        }
    }
}

/// What a virtual table shows.
#[derive(Clone)]
pub struct TableContent {
    session: Arc<Session>,
    table: String,
    kind: TableKind,
}

impl TableContent {
    pub fn named(session: &Arc<Session>, name: &str) -> Option<Self> {
        let tables = session.view.table_names();
        TableKind::ALL.into_iter().find_map(|kind| {
            let start = name.to_ascii_lowercase().strip_suffix(kind.suffix())?.to_owned();
            let table = tables.iter().find(|table| table.eq_ignore_ascii_case(&start))?;
            Some(Self { session: Arc::clone(session), table: table.to_string(), kind })
        })
    }
}

pub(super) fn register(connection: &Connection, session: &Arc<Session>) -> rusqlite::Result<()> {
    // A later module replaces an earlier one of its name.
    for kind in TableKind::ALL.into_iter().rev() {
        for table in session.view.table_names().into_iter().filter(|name| !name.contains('\0')) {
            let subject =
                TableContent { session: Arc::clone(session), table: table.to_owned(), kind };
            let name = format!("{table}{}", kind.suffix());
            connection.create_module(&*name, &MODULE, Some(AssertUnwindSafe(subject)))?;
        }
    }
    Ok(())
}
