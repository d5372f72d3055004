//! What a Delta log is made of. The names are those of the protocol.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// A map of text, in which other writers may put nulls.
pub(super) type Properties = BTreeMap<String, Option<String>>;

/// One line of a commit, or one row of a checkpoint.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Action {
    CommitInfo(Json),
    Protocol(Protocol),
    MetaData(Metadata),
    Add(Add),
    Remove(Remove),
    /// The progress of another application, which a checkpoint must carry on.
    Txn(Json),
}

impl Action {
    /// The action in a line or a row. `None` for a kind that the tables we write to do not need.
    pub fn read(json: Json) -> Option<serde_json::Result<Self>> {
        let is_needed = |kind: &&str| json.get(kind).is_some_and(|action| !action.is_null());
        let kind = ["protocol", "metaData", "add", "remove", "txn"].into_iter().find(is_needed)?;
        Some(serde_json::from_value(serde_json::json!({ kind: json[kind] })))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Protocol {
    pub min_reader_version: u32,
    pub min_writer_version: u32,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub format: Json,
    pub schema_string: String,
    pub partition_columns: Vec<String>,
    pub configuration: Properties,
    pub created_time: Option<i64>,
}

impl Metadata {
    pub fn property(&self, name: &str) -> Option<&str> {
        self.configuration.get(name)?.as_deref()
    }
}

/// A file that is part of the table. Times are milliseconds since 1970.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Add {
    pub path: String,
    pub partition_values: Properties,
    pub size: u64,
    pub modification_time: i64,
    pub data_change: bool,
    pub stats: Option<String>,
    pub tags: Option<Properties>,
}

/// A file that has left the table. It stays on disk for readers of earlier versions.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Remove {
    pub path: String,
    pub deletion_timestamp: Option<i64>,
    pub data_change: bool,
}

pub(super) fn now_millis() -> i64 {
    crate::Timestamp::now().micros() / 1_000
}
