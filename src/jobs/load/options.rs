//! What a caller can say about a load.

use serde::{Deserialize, Serialize};

use crate::local_time::Zone;
use crate::{ColumnType, Decimal, NewSnapshot, Where};

/// How to load an extract. The default suits every load of a table but the first, which needs a
/// [`key`](Self::key).
///
/// The table remembers its columns, its guards and how its extracts are written, so an option that
/// is left out means "as before". Column names match in any letter case.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The columns that identify a row.
    pub key: Vec<String>,
    /// What the extract stands for: the whole table, or a part of it.
    pub mode: Mode,
    /// The records that the extract stands for, if not all. Each of its rows must meet this too.
    pub scope: Option<Where>,
    /// Which of several rows with one key to load, if any.
    pub on_duplicate: OnDuplicate,

    /// The types of columns. An existing column is converted, and keeps its history.
    pub types: Vec<(String, ColumnType)>,
    /// Whether the other new columns get the type that their values fit, and widen when a later one
    /// does not. Otherwise they are text. It is on until it is set.
    pub infer: Option<bool>,
    /// Alternate keys to add if the table lacks them, each a list of columns.
    pub indexes: Vec<Vec<String>>,
    /// Columns in which a difference alone is no change. It replaces the remembered list.
    pub ignore: Option<Vec<String>>,
    /// Columns that are never stored. It adds to the remembered list, or if empty clears that.
    pub exclude: Option<Vec<String>>,
    /// Columns to rename, all at once, each from the table's name to the extract's.
    pub renames: Vec<(String, String)>,
    /// Accepts that columns are missing, and that new ones are not those under another name.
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
    /// Lifts the three guards above, and those against respelled keys and values, for this load.
    pub force: bool,
    /// How many rows the extract must have.
    pub expect_rows: Option<u64>,
    /// What columns of the extract must add up to.
    pub expect_sums: Vec<(String, Decimal)>,
    /// Refuses an extract that draws a warning.
    pub strict: bool,

    /// The extract's format, if its name does not tell.
    pub format: Option<Format>,
    /// The sheet of a workbook. An empty name forgets the remembered one.
    pub sheet: Option<String>,
    /// The columns of an extract without a header. An empty list forgets the remembered ones.
    pub columns: Option<Vec<String>>,
    /// How many of the last rows to leave out. Unless it is set, only a row of totals is.
    pub skip_footer: Option<usize>,
    /// The separator of delimited text, if it is not a comma, semicolon, tab or bar.
    pub delimiter: Option<u8>,
    /// Reads `"` in delimited text as an ordinary character.
    pub no_quotes: bool,
    /// The character that keeps a quote, a separator or itself within a cell, such as `\`.
    pub escape: Option<u8>,
    /// Reads quotes in the standard way again, after one of the two options above.
    pub quotes: bool,
    /// The text encoding, by a label such as `windows-1252`, if it is not UTF-8.
    pub encoding: Option<String>,
    /// Whether to drop the white space around each value.
    pub trim: Option<bool>,
    /// Spellings of NULL, beside the empty cell. An empty one forgets those that are remembered.
    pub nulls: Vec<String>,
    /// How dates and times are spelled, as in `%d/%m/%Y`. ISO 8601 is always understood. An empty
    /// format forgets those that are remembered.
    pub date_format: Option<String>,
    /// What stands before a number's fraction. Until it is set, that is a point, and a number
    /// such as `1,234` is refused as ambiguous.
    pub decimal_mark: Option<DecimalMark>,
    /// The zone of times that state no offset, if not UTC.
    pub values_zone: Option<Zone>,
    /// The zone of a new file, and of a new table's values unless `values_zone` is set. Later, one
    /// that would change how a value is read refuses the load.
    pub zone: Option<Zone>,

    /// The label, message and time of the snapshot. Its source is the extract's name.
    pub snapshot: NewSnapshot,
    /// Leaves the changes in the open snapshot.
    pub no_snapshot: bool,
    /// Checks and counts, then undoes everything.
    pub dry_run: bool,
}

/// What an extract stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// The mode of the table's first load. For that load, and with a scope, it is `Full`.
    #[default]
    Usual,
    /// The whole table: records that it lacks are deleted.
    Full,
    /// New and changed rows: nothing is deleted, and columns that it lacks stay as they are.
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
    /// JSON objects, one a line or all in an array.
    Jsonl,
    /// One byte record a line.
    Fixed,
    /// Byte records of one size, with nothing between them.
    Binary,
    /// One sheet of a workbook.
    Xlsx,
    /// A Parquet file of columns that are not nested.
    Parquet,
}

/// What stands between a number's whole part and its fraction. The other mark groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}
