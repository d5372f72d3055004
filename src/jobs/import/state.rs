//! What an import remembers of a table, as one of its properties, committed with its rows.
//!
//! A rollback does not undo a property. So the watermark is stored with the position at which it
//! was true, and counts only while that position is in the file's history and the table has not
//! changed since.

use serde::{Deserialize, Serialize};

use super::FullReason;
use super::change_log::LogMark;
use crate::jobs::remote::{Raw, as_text};
use crate::{Error, Point, Position, Result, Table, TableMut, Value, Where};

const PROPERTY: &str = "ctisam.import";

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    #[serde(with = "as_text")]
    pub position: Position,
    /// The source, its columns and the parts of the job that decide a row's contents.
    pub recipe: serde_json::Value,
    /// The checksum of the source's [definition](super::source::SourceTable::definition).
    pub definition: Option<u32>,
    pub watermark: Watermark,
    /// The locale in which the source's money has been printed under this recipe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub money_locale: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Watermark {
    Log(LogMark),
    /// The highest value of the watermark column, in the source's own spelling.
    Integer(i64),
    Float(#[serde(with = "as_text")] f64),
    Text(String),
    /// The watermark column had no value to go by.
    Unknown,
}

impl Watermark {
    pub fn of_column(highest: &Raw) -> Self {
        match highest {
            Value::Integer(value) => Self::Integer(*value),
            Value::Float(value) => Self::Float(*value),
            Value::Text(text) => Self::Text(text.to_string()),
            _ => Self::Unknown,
        }
    }

    pub fn value(&self) -> Option<Raw> {
        match self {
            Self::Log(mark) => mark.highest.map(Value::from),
            Self::Integer(value) => Some((*value).into()),
            Self::Float(value) => Some((*value).into()),
            Self::Text(text) => Some(text.clone().into()),
            Self::Unknown => None,
        }
    }
}

impl State {
    /// A state that cannot be read is as good as none: a full import replaces it.
    pub fn load(table: Table<'_>) -> Result<Option<Self>> {
        Ok(table.property(PROPERTY)?.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    pub fn save(&self, table: &mut TableMut<'_>) -> Result<()> {
        table.set_property(PROPERTY, Some(serde_json::json!(self).to_string().as_bytes()))
    }

    /// Why the table may no longer be what this state's import left, if there is a reason.
    pub fn staleness(&self, table: Table<'_>) -> Result<Option<FullReason>> {
        let changes = table.select(Where::net_change(self.position, Point::Now));
        match changes.and_then(|mut rows| rows.next().transpose()) {
            Ok(change) => Ok(change.map(|_| FullReason::TableChanged)),
            Err(Error::Diverged) => Ok(Some(FullReason::RolledBack)),
            Err(Error::HistoryFreed { .. }) => Ok(Some(FullReason::HistoryFreed)),
            Err(error) => Err(error),
        }
    }
}
