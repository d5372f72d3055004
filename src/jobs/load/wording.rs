//! The parts of which a load's messages are made.

use std::fmt::Display;

use crate::remedy::Remedy;
use crate::{ColumnType, Error};

/// How many names a message lists.
const NAMES_SHOWN: usize = 20;
/// How much of a value a message shows.
const CHARACTERS_SHOWN: usize = 80;

/// What the numbers of an extract's rows count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Line,
    Row,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Row => "row",
        }
    }

    /// Like "line 3".
    pub fn at(self, number: u64) -> String {
        format!("{} {number}", self.name())
    }

    /// Like `line 3, column "amount"`.
    pub fn cell(self, number: u64, column: &str) -> String {
        format!("{}, column {}", self.at(number), quoted(column))
    }

    pub fn refuse(self, number: u64, problem: impl Display) -> Error {
        Error::invalid(format!("{}: {problem}", self.at(number)))
    }

    /// For `map_err`: says for which row the engine refused a record.
    pub fn blame(self, number: u64) -> impl FnOnce(Error) -> Error {
        move |error| match error {
            Error::Limit { .. } | Error::Duplicate { .. } => self.refuse(number, error),
            other => within(self.at(number), other),
        }
    }
}

/// Says where a refusal was met, and keeps its remedies. Other errors pass through.
pub(super) fn within(place: impl Display, error: Error) -> Error {
    match error {
        Error::Invalid { message, remedies } => {
            Error::Invalid { message: format!("{place}: {message}"), remedies }
        }
        other => other,
    }
}

/// A refusal that any one of `remedies` settles.
pub(super) fn refusal(problem: impl Display, remedies: impl IntoIterator<Item = Remedy>) -> Error {
    remedies.into_iter().fold(Error::invalid(problem.to_string()), Error::with_remedy)
}

/// The remedy of giving a column a type.
pub(super) fn give_type(column: &str, kind: ColumnType) -> Remedy {
    Remedy::set_to("type", list_item(&format!("{column}={kind}")))
}

/// Text as one item of a list with commas.
pub(super) fn list_item(text: &str) -> String {
    if text.contains([',', '"']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.into()
    }
}

/// "1 row", "2 rows".
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Users' text for a message: in quotes, with control characters escaped, and cut if long.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(CHARACTERS_SHOWN) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// Names for a message, cut if they are many.
pub(super) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter().map(|name| quoted(name.as_ref()));
    let mut shown: Vec<String> = names.by_ref().take(NAMES_SHOWN).collect();
    shown.extend(names.next().map(|_| "…".into()));
    shown.join(", ")
}
