//! What an undo cannot take back without harm to a later change, and how that is told.

use std::fmt;

use crate::engine::schema::Value;
use crate::engine::table::{RecordId, Row};
use crate::error::{Error, Result};
use crate::remedy::Remedy;

/// Conflicts that a refusal lists.
const LISTED: usize = 20;
/// Characters of a value that a conflict prints.
const SHOWN_CHARACTERS: usize = 80;

/// A value or a record that an [undo](crate::WriteTransaction::undo) cannot take back. It prints as
/// one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conflict {
    /// The table's name.
    pub table: String,
    /// The record's id.
    pub record: RecordId,
    /// Its primary key, described for people.
    pub key: String,
    /// What is in the way.
    pub obstacle: Obstacle,
}

/// What has happened since the change that is to be undone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// A later change has set a value, if only to set it back to what the change made it.
    #[non_exhaustive]
    Changed {
        /// Its column. None for a byte record, which is one value.
        column: Option<String>,
        /// The value before the change. None if that inserted the record.
        before: Option<Value<'static>>,
        /// The value that the change left.
        after: Value<'static>,
        /// The value now.
        now: Value<'static>,
    },
    /// The record has been deleted.
    Deleted,
    /// The record was deleted, and its primary key is in use again.
    StoredAgain,
    /// Another record would have the same value of a unique key.
    #[non_exhaustive]
    Duplicate {
        /// The key and its value, described for people.
        key: String,
    },
}

impl Conflict {
    pub(super) fn at(row: &Row<'_>, obstacle: Obstacle) -> Result<Self> {
        let (schema, version) = (row.table.schema, &row.version);
        let key = schema.keys[0].describe(schema.layout_of(version)?, version.contents);
        Ok(Self { table: schema.name.clone(), record: row.id()?, key, obstacle })
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "table {:?}, {}: {}", self.table, self.key, self.obstacle)
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Changed { column, before, after, now } => {
                match column {
                    Some(column) => write!(f, "{column:?}")?,
                    None => f.write_str("the record")?,
                }
                match before {
                    Some(before) => write!(f, " went from {} to {}", quote(before), quote(after))?,
                    None => write!(f, " was inserted as {}", quote(after))?,
                }
                if now == after {
                    f.write_str(", and has since been changed and set to that again")
                } else {
                    write!(f, ", and has since become {}", quote(now))
                }
            }
            Self::Deleted => f.write_str("the record has since been deleted"),
            Self::StoredAgain => f.write_str("the record was deleted, and its key is in use again"),
            Self::Duplicate { key } => write!(f, "another record would also have {key}"),
        }
    }
}

fn quote(value: &Value<'_>) -> String {
    let whole = match value {
        Value::Null => "NULL".to_owned(),
        Value::Text(text) => format!("{text:?}"),
        Value::Bytes(bytes) => format!("\"{}\"", bytes.escape_ascii()),
        value => value.to_string(),
    };
    match whole.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &whole[..end]),
        None => whole,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OnConflict {
    Refuse,
    Skip,
}

/// The conflicts found so far. For a refusal, only those that it will list are kept.
pub(super) struct Conflicts {
    handling: OnConflict,
    kept: Vec<Conflict>,
    count: usize,
}

impl Conflicts {
    pub fn new(handling: OnConflict) -> Self {
        Self { handling, kept: Vec::new(), count: 0 }
    }

    pub fn add(&mut self, conflict: Conflict) {
        self.count += 1;
        if self.handling == OnConflict::Skip || self.count <= LISTED {
            self.kept.push(conflict);
        }
    }

    /// Those to skip, or else the refusal.
    pub fn settle(self) -> Result<Vec<Conflict>> {
        let Self { handling, kept, count } = self;
        if handling == OnConflict::Skip || count == 0 {
            return Ok(kept);
        }
        let plural = if count == 1 { "" } else { "s" };
        let mut lines = vec![format!("nothing was undone, because of {count} conflict{plural}:")];
        lines.extend(kept.iter().map(Conflict::to_string));
        lines.extend((count > LISTED).then(|| format!("and {} more", count - LISTED)));
        let remedy =
            Remedy::set("skip_conflicts").when("to leave those as they are and undo the rest");
        Err(Error::invalid(lines.join("\n  ")).with_remedy(remedy))
    }
}
