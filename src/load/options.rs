//! What a caller can say about a load.

use super::names;
use crate::local_time::Zone;
use crate::{ColumnType, NewSnapshot};

/// How to load an extract. The default suits every load of a table but the first, which needs a
/// [`key`](Self::key).
///
/// The table remembers its key, types, indexes, ignored columns, guards and zone. Column names
/// match in any letter case.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The columns that identify a row.
    pub key: Vec<String>,
    /// What the extract stands for: the whole table, or a part of it.
    pub mode: Mode,
    /// Which of several rows with one key to load, if any.
    pub on_duplicate: OnDuplicate,

    /// The types of columns. A new column is text unless named here; an existing one may widen.
    pub types: Vec<(String, ColumnType)>,
    /// Alternate keys to add if the table lacks them, each a list of columns.
    pub indexes: Vec<Vec<String>>,
    /// Columns in which a difference alone is no change. It replaces the remembered list.
    pub ignore: Option<Vec<String>>,
    /// Columns to rename, each from the table's name to the extract's.
    pub renames: Vec<(String, String)>,
    /// Accepts new and missing columns at once as just that, not as a rename.
    pub evolve: bool,
    /// If the key differs from the table's, or a type would narrow, archives the table under a
    /// dated name and starts anew.
    pub rekey: bool,

    /// The percentage of the table's rows that may be deleted. Until it is set, the limit is 50
    /// for a table of 10 rows or more.
    pub max_deleted: Option<f64>,
    /// The percentage of the table's rows that may be updated.
    pub max_changed: Option<f64>,
    /// Accepts an extract without rows, and any number of deletes.
    pub allow_empty: bool,
    /// Lifts the three guards above for this load alone.
    pub force: bool,

    /// The extract's format, if its name does not tell.
    pub format: Option<Format>,
    /// The separator of delimited text, if it is not a comma, semicolon, tab or bar.
    pub delimiter: Option<u8>,
    /// Reads `"` in delimited text as an ordinary character.
    pub no_quotes: bool,
    /// The text encoding, by a label such as `windows-1252`, if it is not UTF-8.
    pub encoding: Option<String>,
    /// Spellings of NULL, beside the empty cell.
    pub nulls: Vec<String>,
    /// How dates and times are spelled, as in `%d/%m/%Y`. ISO 8601 is always understood.
    pub date_format: Option<String>,
    /// What stands before a number's fraction. Unless it is set, that is a point, and a number
    /// such as `1,234` is refused as ambiguous.
    pub decimal_mark: Option<DecimalMark>,
    /// The zone of times that state no offset, if not UTC.
    pub zone: Option<Zone>,

    /// The label, message and time of the snapshot. Its source is the extract's name.
    pub snapshot: NewSnapshot,
    /// Leaves the changes in the open snapshot.
    pub no_snapshot: bool,
    /// Checks and counts, then undoes everything.
    pub dry_run: bool,
}

impl Options {
    /// The name that a column has once the renames are made.
    pub(super) fn renamed<'a>(&'a self, name: &'a str) -> &'a str {
        let rename = self.renames.iter().find(|(old, _)| names::same(old, name));
        rename.map_or(name, |(_, new)| new)
    }

    /// The columns that are typed, indexed or ignored.
    pub(super) fn named_columns(&self) -> impl Iterator<Item = &String> {
        let typed = self.types.iter().map(|(name, _)| name);
        typed.chain(self.indexes.iter().chain(&self.ignore).flatten())
    }
}

/// What an extract stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// The whole table: records that it lacks are deleted.
    #[default]
    Full,
    /// New and changed rows: nothing is deleted.
    Upsert,
    /// New rows: one that would change a record refuses the load.
    Append,
}

/// What to do with rows that share a unique key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnDuplicate {
    /// Refuse the load.
    #[default]
    Error,
    /// Load the first of them.
    First,
    /// Load the last of them.
    Last,
}

/// The format of an extract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Delimited text with a header, under any separator.
    Csv,
    /// One JSON object a line.
    Jsonl,
    /// One byte record a line.
    Fixed,
    /// Byte records of one size, with nothing between them.
    Binary,
}

/// What stands between a number's whole part and its fraction. The other mark groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}
