//! The job file. A job that has been read is complete and free of contradictions, so that nothing
//! is read from a source on behalf of a bad one.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Options;
use crate::jobs::guard::Guard;
use crate::jobs::remote::{Endpoint, Place, as_text};
use crate::{ChangeKind, ColumnType, Error, Result};

const DEFAULT_GAP_HOURS: u32 = 24;

/// Which tables to import, from where, and how their changes are found. It parses from TOML.
#[derive(Clone, Debug)]
pub struct Job {
    pub(super) source: Endpoint,
    pub(super) tables: Vec<TableJob>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JobFile {
    #[serde(with = "as_text")]
    source: Endpoint,
    #[serde(default)]
    table: Vec<TableJob>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TableJob {
    pub name: String,
    from: Option<String>,
    pub key: Vec<String>,
    pub change_log: Option<LogJob>,
    pub watermark_column: Option<String>,
    #[serde(default)]
    pub related: Vec<Related>,
    #[serde(default)]
    pub types: BTreeMap<String, TypeName>,
    #[serde(default)]
    pub exclude: Vec<String>,
    /// Whether each run is checked against the source. It is, unless this says no.
    pub check: Option<bool>,
    /// Whether only the rows that row-level security shows are meant.
    #[serde(default)]
    pub row_security: bool,
    max_deleted: Option<f64>,
    max_changed: Option<f64>,
    #[serde(default)]
    allow_empty: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct TypeName(#[serde(with = "as_text")] pub ColumnType);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LogJob {
    pub from: String,
    pub key: Option<Vec<String>>,
    pub sequence: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    create: Vec<Code>,
    #[serde(default)]
    update: Vec<Code>,
    #[serde(default)]
    delete: Vec<Code>,
    gap_hours: Option<u32>,
}

/// A change type as the log spells it.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a text or a whole number")]
enum Code {
    Text(String),
    Number(i64),
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Related {
    pub column: String,
    pub from: String,
    pub value: String,
    pub join: Vec<String>,
}

impl Job {
    /// Reads a job file. A relative path in its `source` starts at the file's own folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = std::fs::read_to_string(path).map_err(Error::io("read", path))?;
        let mut job: Self =
            text.parse().map_err(|error| Error::invalid(format!("{path:?}: {error}")))?;
        if let Place::Sqlite(source) = &mut job.source.0 {
            *source = path.with_file_name(&source);
        }
        Ok(job)
    }
}

impl FromStr for Job {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // The parser's own report quotes the line, which may hold the password.
        let JobFile { source, table: tables } = toml::from_str(text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = before.filter(|&byte| byte == b'\n').count() + 1;
            Error::invalid(format!("line {line}: {}", error.message()))
        })?;
        if !matches!(source.0, Place::Sqlite(_) | Place::Postgres(_)) {
            return Err(not_a_source());
        }
        if tables.is_empty() {
            return Err(Error::invalid("the job has no [[table]]; add one for each table"));
        }
        let mut names = HashSet::new();
        for table in &tables {
            let checked = match names.insert(table.name.to_ascii_lowercase()) {
                true => table.validate(),
                false => Err("it is listed twice; give each [[table]] its own name".into()),
            };
            checked.map_err(|why| Error::invalid(format!("table {:?}: {why}", table.name)))?;
        }
        Ok(Self { source, tables })
    }
}

pub(super) fn not_a_source() -> Error {
    Error::invalid("the source must be sqlite:PATH or postgres://USER@HOST/DATABASE")
}

impl TableJob {
    /// The table or view at the source.
    pub fn source_name(&self) -> &str {
        self.from.as_ref().unwrap_or(&self.name)
    }

    /// Every table or view that is read for it.
    pub fn relations(&self) -> impl Iterator<Item = &str> {
        let log = self.change_log.iter().map(|log| log.from.as_str());
        let related = self.related.iter().map(|related| related.from.as_str());
        log.chain(related).chain([self.source_name()])
    }

    /// The type that the job gives a column, if it does.
    pub fn type_of(&self, column: &str) -> Option<ColumnType> {
        let mut types = self.types.iter();
        types.find(|(name, _)| name.eq_ignore_ascii_case(column)).map(|(_, kind)| kind.0)
    }

    /// The table's limits, as one run's `options` amend them.
    pub fn guard(&self, options: &Options) -> Guard {
        Guard {
            max_deleted: options.max_deleted.or(self.max_deleted),
            max_changed: options.max_changed.or(self.max_changed),
            allow_empty: options.allow_empty || self.allow_empty,
            force: options.force,
        }
    }

    fn validate(&self) -> Result<(), String> {
        self.guard(&Options::default()).validate().map_err(|error| error.to_string())?;
        if self.name.trim().is_empty() || self.key.is_empty() {
            return Err("it needs a name, and a key of at least one column".into());
        }
        let log_key = self.change_log.as_ref().and_then(|log| log.key.as_ref());
        let joins = self.related.iter().map(|related| ("a related join", &related.join));
        let mut keys = joins.chain(log_key.map(|key| ("the change log's key", key)));
        if let Some((what, _)) = keys.find(|(_, key)| key.len() != self.key.len()) {
            return Err(format!("{what} must name one column for each of {:?}", self.key));
        }
        match (&self.change_log, &self.watermark_column) {
            (Some(log), None) => log.validate(),
            (None, Some(column)) if !column.trim().is_empty() => Ok(()),
            (None, _) => {
                Err("it has no delta source; add [table.change_log] or a watermark_column".into())
            }
            (Some(_), Some(_)) => Err("give a change_log or a watermark_column, not both".into()),
        }
    }
}

impl LogJob {
    /// What each listed change type means, by its [`normal`] spelling.
    pub fn codes(&self) -> impl Iterator<Item = (String, ChangeKind)> {
        let lists = [
            (&self.create, ChangeKind::Insert),
            (&self.update, ChangeKind::Update),
            (&self.delete, ChangeKind::Delete),
        ];
        lists.into_iter().flat_map(|(codes, kind)| {
            codes.iter().map(move |code| (normal(&code.spelling()), kind))
        })
    }

    /// How long a missing sequence number is looked for.
    pub fn gap_micros(&self) -> i64 {
        i64::from(self.gap_hours.unwrap_or(DEFAULT_GAP_HOURS)).saturating_mul(3_600_000_000)
    }

    fn validate(&self) -> Result<(), String> {
        if self.delete.is_empty() {
            return Err("the change log lists no delete values, so deletes would be missed; \
                add them, or use a watermark_column"
                .into());
        }
        let mut meanings = BTreeMap::new();
        let spellings = self.create.iter().chain(&self.update).chain(&self.delete);
        for ((code, kind), spelling) in self.codes().zip(spellings.map(Code::spelling)) {
            if code.is_empty() {
                return Err("the change log lists a blank change type; remove it".into());
            }
            if meanings.insert(code, kind).is_some_and(|earlier| earlier != kind) {
                return Err(format!(
                    "change type {spelling:?} is in two of the lists create, update and delete \
                     (letter case does not count); keep it in one"
                ));
            }
        }
        Ok(())
    }
}

impl Code {
    fn spelling(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
        }
    }
}

/// Change types match in any letter case, and without the padding of a CHAR column.
pub(super) fn normal(code: &str) -> String {
    code.trim().to_lowercase()
}
