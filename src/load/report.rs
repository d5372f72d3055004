//! What a load tells its caller, while it runs and when it is done.

use std::fmt;

use crate::{Counts, SnapshotNumber};

/// What a load did, or in a dry run would have done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The snapshot that it applied, if any.
    pub snapshot: Option<SnapshotNumber>,
    /// The rows in the extract.
    pub rows: u64,
    /// The records that it inserted, updated and deleted.
    pub counts: Counts,
    /// The rows that the table held already.
    pub unchanged: u64,
    /// Whether it created the table.
    pub created: bool,
    /// The columns that it added to an existing table.
    pub added_columns: Vec<String>,
    /// The name under which it archived the table, to start anew with another key.
    pub archived_as: Option<String>,
    /// What the person in charge of the extract should know.
    pub warnings: Vec<String>,
}

impl Report {
    pub(super) fn warn(&mut self, warnings: impl IntoIterator<Item = Warning>) {
        self.warnings.extend(warnings.into_iter().map(|warning| warning.to_string()));
    }
}

/// Something unusual about an extract that was loaded all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Warning {
    /// The extract lacks a column that held values.
    MissingColumn { column: String },
    /// Rows have nothing in a key column.
    EmptyKey { rows: u64, first_line: u64 },
    /// Rows were left out because another has their key.
    DuplicatesSkipped { rows: u64 },
    /// A space follows every separator of the first row.
    PaddedValues,
    /// A row holds the names of the columns.
    RepeatedHeader { line: u64 },
    /// The last of otherwise whole byte records is short, and has no line end.
    CutShort { line: u64 },
    /// Records changed as the zone of their timestamps did.
    NewZone { old: String, new: String },
    /// The separator allows a decimal comma, and every point in a number could group thousands.
    PointMayGroup { line: u64, number: String },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingColumn { column } => write!(
                f,
                "column {column:?} is missing from the extract, so it is NULL in the rows loaded; \
                 its history stays"
            ),
            Self::EmptyKey { rows, first_line } => write!(
                f,
                "a key column is empty in {}, first on line {first_line}; empty counts as a key \
                 value like any other",
                counted(*rows, "row")
            ),
            Self::DuplicatesSkipped { rows } => {
                write!(f, "skipped {} with a duplicate key", counted(*rows, "row"))
            }
            Self::PointMayGroup { line, number } => write!(
                f,
                "line {line}: the point in {number:?} was read as a decimal point, though every \
                 point in the file could group thousands; give --decimal-comma or --decimal-point"
            ),
            Self::RepeatedHeader { line } => write!(
                f,
                "line {line} repeats the header, and was loaded as a row; if files were joined, \
                 keep only the first one's header"
            ),
            Self::CutShort { line } => write!(
                f,
                "line {line}, the last, is the only short one and has no line end; it was padded, \
                 but check that the file is not cut off"
            ),
            Self::NewZone { old, new } => write!(
                f,
                "timestamps without an offset were read in {old}, and are now read in {new}, which \
                 may be why rows changed; to date only the snapshot, give --at an offset and keep \
                 --tz {old}"
            ),
            Self::PaddedValues => f.write_str(
                "a space follows each separator, and text keeps it: values are never trimmed",
            ),
        }
    }
}

/// How far a load has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// It is reading the extract.
    #[non_exhaustive]
    Reading {
        /// The bytes read.
        done: u64,
        /// The bytes in all, unless it is a stream.
        total: Option<u64>,
    },
    /// It is comparing the extract with the table.
    #[non_exhaustive]
    Merging {
        /// The rows compared.
        done: u64,
        /// The rows in all.
        total: u64,
    },
}

/// "1 row", "2 rows".
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Users' text for a message: in quotes, with control characters escaped, and cut if long.
pub(super) fn quoted(text: &str) -> String {
    const SHOWN_CHARACTERS: usize = 80;
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// Names for a message.
pub(super) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|name| quoted(name.as_ref())).collect::<Vec<_>>().join(", ")
}
