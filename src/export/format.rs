//! The output formats and their names.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::{Error, Result};

/// How rows are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Aligned columns, for people.
    Table,
    /// Comma-separated values under a header. NULL is an empty cell, and empty text is `""`.
    Csv,
    /// One JSON object a line. Decimals are strings, so that no reader rounds them.
    Jsonl,
    /// Each byte record and a line feed.
    Fixed,
    /// Fixed-length byte records with nothing between.
    Binary,
    /// Apache Parquet. The rows wait in a temporary file until the column types are known.
    #[cfg(feature = "parquet")]
    Parquet,
    /// An Excel workbook of one sheet.
    #[cfg(feature = "xlsx")]
    Xlsx,
}

impl Format {
    /// Every format of this build.
    pub const ALL: &[Self] = &[
        Self::Table,
        Self::Csv,
        Self::Jsonl,
        Self::Fixed,
        Self::Binary,
        #[cfg(feature = "parquet")]
        Self::Parquet,
        #[cfg(feature = "xlsx")]
        Self::Xlsx,
    ];

    /// The name by which it parses and prints.
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Csv => "csv",
            Self::Jsonl => "jsonl",
            Self::Fixed => "fixed",
            Self::Binary => "binary",
            #[cfg(feature = "parquet")]
            Self::Parquet => "parquet",
            #[cfg(feature = "xlsx")]
            Self::Xlsx => "xlsx",
        }
    }

    /// The format that a file's extension stands for, if any.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" | "ndjson" => Some(Self::Jsonl),
            other => other.parse().ok(),
        }
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self, Self::Table | Self::Csv | Self::Jsonl | Self::Fixed)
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
            let names: Vec<_> = Self::ALL.iter().map(|format| format.name()).collect();
            Error::invalid(format!("{text:?} is not a format; use one of {}", names.join(", ")))
        })
    }
}
