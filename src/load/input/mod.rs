//! Readers of the input formats. They find rows and cells, and know nothing of types or keys.

mod batch;
mod delimited;
mod header;
mod jsonl;
mod splitter;
mod unloaded;
mod window;

pub(super) use batch::{Batch, Rows};
pub(super) use delimited::Delimited;
pub(super) use jsonl::Jsonl;
pub(super) use unloaded::Unloaded;
pub(super) use window::Window;

use super::ROW_BYTES;
use crate::Error;

const KEY_ADVICE: &str = "check --key, or give --rename OLD=NEW for a renamed key column";
/// How many of an extract's column names a message lists.
const NAMES_SHOWN: usize = 20;

/// The refusal of something on one line of the extract.
pub(super) fn refuse(line: u64, problem: impl std::fmt::Display) -> Error {
    Error::invalid(format!("line {line}: {problem}"))
}

/// The same, in a column that is given by its quoted name or its number.
pub(super) fn refuse_cell(line: u64, column: impl std::fmt::Display, problem: &str) -> Error {
    Error::invalid(format!("line {line}, column {column}: {problem}"))
}

/// For `map_err`: says on which line the engine refused a record. Other errors pass through.
pub(super) fn on_line(line: u64) -> impl FnOnce(Error) -> Error {
    move |error| match error {
        Error::Invalid { .. } | Error::Limit { .. } | Error::Duplicate { .. } => {
            refuse(line, error)
        }
        other => other,
    }
}

fn row_too_long(line: u64) -> Error {
    let limit = ROW_BYTES >> 20;
    refuse(
        line,
        format!("the row passes the limit of {limit} MiB; is a quote or line end missing?"),
    )
}
