//! The `manifest.json` of a Parquet folder: its tables, their files and their positions.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::disk;
use crate::jobs::export::Heading;
use crate::jobs::remote::as_text;
use crate::jobs::sync::layout::Replica;
use crate::{ColumnType, Error, Result};

const NAME: &str = "manifest.json";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u32,
    /// The number of the newest files.
    pub batch: u64,
    pub tables: Vec<ListedTable>,
    /// Tables that are not listed, but whose folders may hold files of ours, because a run that was
    /// adding or removing them has not finished.
    pub retired: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ListedTable {
    #[serde(flatten)]
    pub replica: Replica,
    /// The key by name, for readers.
    key_columns: Vec<String>,
    /// How the files hold each of their columns.
    pub stored: Vec<ListedColumn>,
    /// The full copy, then each batch of changes. Paths start at the manifest's folder.
    pub files: Vec<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct ListedColumn {
    #[serde(rename = "type", with = "as_text")]
    pub kind: ColumnType,
    pub scale: u8,
}

impl ListedColumn {
    pub fn of(heading: &Heading) -> Self {
        let kind = heading.kind.unwrap_or(ColumnType::Text);
        Self { kind, scale: if kind == ColumnType::Decimal { heading.scale } else { 0 } }
    }
}

impl ListedTable {
    pub fn new(replica: Replica, stored: Vec<ListedColumn>, files: Vec<String>) -> Self {
        let layout = &replica.layout;
        let key_columns = layout.key_of(&layout.columns).map(|slot| slot.name.clone()).collect();
        Self { replica, key_columns, stored, files }
    }
}

/// The folder for a table's files. Whatever the name holds, it is one plain part of a path.
pub(super) fn folder_name(table: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');
    let escaped = utf8_percent_encode(table, ESCAPED).to_string();
    if escaped.len() <= disk::NAME_BYTES { escaped } else { disk::plain_name(table) }
}

impl Manifest {
    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(NAME);
        let json = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self { format: FORMAT, batch: 0, tables: vec![], retired: vec![] });
            }
            json => json.map_err(Error::io("read", &path))?,
        };
        let manifest = serde_json::from_slice::<Self>(&json).ok();
        manifest.filter(|manifest| manifest.format == FORMAT).ok_or_else(|| {
            Error::invalid(format!(
                "{path:?} is not a manifest that this release wrote; sync to another folder"
            ))
        })
    }

    /// Replaces the manifest durably, in one step. The caller holds the folder's lock.
    pub fn write(&self, root: &Path) -> Result<()> {
        disk::replace(&root.join(NAME), format!("{:#}", serde_json::json!(self)).as_bytes())
    }

    pub fn entry(&self, table: &str) -> Option<&ListedTable> {
        self.tables.iter().find(|entry| entry.replica.name == table)
    }

    pub fn remove(&mut self, table: &str) {
        self.tables.retain(|entry| entry.replica.name != table);
        self.retired.push(table.into());
    }

    pub fn put(&mut self, entry: ListedTable) {
        self.retired.retain(|name| *name != entry.replica.name);
        match self.tables.iter_mut().find(|old| old.replica.name == entry.replica.name) {
            Some(old) => *old = entry,
            None => self.tables.push(entry),
        }
    }
}
