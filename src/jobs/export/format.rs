//! The output formats and their names.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::{Error, Result};

/// Extensions that promise compression, which no format has.
const COMPRESSED: [&str; 9] = ["7z", "br", "bz2", "gz", "lz4", "tgz", "xz", "zip", "zst"];
/// Extensions of formats that we do not write.
const FOREIGN: [&str; 21] = [
    "arrow", "avro", "db", "dbf", "docx", "duckdb", "feather", "md", "ods", "orc", "pdf", "psv",
    "sql", "sqlite", "sqlite3", "xls", "xlsb", "xlsm", "xml", "yaml", "yml",
];

/// How rows are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Aligned columns, for people.
    Table,
    /// Comma-separated values under a header. NULL is an empty cell, and empty text is `""`.
    Csv,
    /// The same with tabs between the values.
    Tsv,
    /// One JSON object a line. Decimals are strings, so that no reader rounds them.
    Jsonl,
    /// Each byte record and a line feed.
    Fixed,
    /// Fixed-length byte records with nothing between.
    Binary,
    /// Apache Parquet. The rows wait in a temporary file until the column types are known.
    #[cfg(feature = "parquet")]
    Parquet,
    /// An Excel workbook.
    #[cfg(feature = "xlsx")]
    Xlsx,
    /// A web page that needs no other file. Only for a [`Diff`](super::Diff).
    Html,
}

impl Format {
    /// Every format of this build.
    pub const ALL: &[Self] = &[
        Self::Table,
        Self::Csv,
        Self::Tsv,
        Self::Jsonl,
        Self::Fixed,
        Self::Binary,
        #[cfg(feature = "parquet")]
        Self::Parquet,
        #[cfg(feature = "xlsx")]
        Self::Xlsx,
        Self::Html,
    ];

    /// The name by which it parses and prints.
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Jsonl => "jsonl",
            Self::Fixed => "fixed",
            Self::Binary => "binary",
            #[cfg(feature = "parquet")]
            Self::Parquet => "parquet",
            #[cfg(feature = "xlsx")]
            Self::Xlsx => "xlsx",
            Self::Html => "html",
        }
    }

    /// The format for a file: the `chosen` one, or else the one that its extension stands for, if
    /// any. A name is refused if it promises compression or, with nothing chosen, another format.
    pub fn for_path(path: &Path, chosen: Option<Self>) -> Result<Option<Self>> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            other if COMPRESSED.contains(&other) => Err(Error::invalid(format!(
                "{path:?} names a compressed file, and output is not compressed; pipe it to a \
                 compressor such as gzip, or use parquet"
            ))),
            _ if chosen.is_some() => Ok(chosen),
            other if FOREIGN.contains(&other) => Err(Error::invalid(format!(
                "{path:?} names a format that cannot be written; use one of {}",
                Self::names()
            ))),
            "json" | "ndjson" => Ok(Some(Self::Jsonl)),
            "htm" => Ok(Some(Self::Html)),
            "tab" => Ok(Some(Self::Tsv)),
            "parq" | "pq" => "parquet".parse().map(Some),
            other => Ok(other.parse().ok()),
        }
    }

    fn names() -> String {
        Self::ALL.iter().map(|format| format.name()).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self, Self::Table | Self::Csv | Self::Tsv | Self::Jsonl | Self::Fixed | Self::Html)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = Self::ALL.iter().find(|format| format.name().eq_ignore_ascii_case(text));
        named.copied().ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a format; use one of {}", Self::names()))
        })
    }
}
