//! The commands that follow single records through time.

use std::path::PathBuf;

use clap::Args;
use ctisam::export::{self, Report};
use ctisam::{
    CTInfo, ChangeKind, Error, FieldType, SegmentSource, SegmentType, Table, Value, Where,
};

use crate::args::OutputArgs;
use crate::{Context, Failure, Result};

#[derive(Args)]
pub struct HistoryArgs {
    /// The data file
    file: PathBuf,
    /// The table
    table: String,

    /// The primary key or its leading parts, one argument a part; '' is NULL
    #[arg(value_name = "KEYPART", required_unless_present_any = ["scd2", "condition"])]
    key: Vec<String>,

    /// The whole history of each record that matches in any version, like: branch = 'Oslo'
    #[arg(long = "where", value_name = "EXPR")]
    condition: Option<String>,

    /// Add each change's time, context and commit, which JSONL always has
    #[arg(long)]
    audit: bool,

    /// All versions of all records, with valid_from, valid_to and is_current, in UTC
    #[arg(long, conflicts_with_all = ["key", "condition", "audit"])]
    scd2: bool,

    #[command(flatten)]
    output: OutputArgs,
}

impl HistoryArgs {
    pub fn run(self, context: &Context) -> Result<Report> {
        let view = context.open(&self.file)?.read()?;
        if self.scd2 {
            return Ok(export::scd2(self.output.open(&self.file)?, &view, &self.table)?);
        }
        let table = view.table(&self.table)?;
        let condition = match &self.condition {
            Some(text) => context.condition(text, table.columns())?,
            None => Where::all(),
        };
        let histories = table.histories_where(key_parts(&table, &self.key)?, condition)?;
        let output = self.output.open(&self.file)?.audit(self.audit);
        let written = export::histories(output, &table, histories)?;
        if written.rows == 0 {
            context.note(match self.condition {
                Some(_) => format!("table {:?} keeps no record that matches", table.name()),
                None => no_record(&table, &self.key),
            });
        }
        Ok(written)
    }
}

#[derive(Args)]
pub struct BlameArgs {
    /// The data file
    file: PathBuf,
    /// The table
    table: String,

    /// The record's primary key, one argument a part; '' is NULL
    #[arg(value_name = "KEYPART", required = true)]
    key: Vec<String>,

    #[command(flatten)]
    output: OutputArgs,
}

impl BlameArgs {
    pub fn run(self, context: &Context) -> Result<Report> {
        let view = context.open(&self.file)?.read()?;
        let table = view.table(&self.table)?;
        let versions = table.history(key_parts(&table, &self.key)?)?;
        let is_active = |it: &&CTInfo<'_>| {
            it.row().kind() != Some(ChangeKind::Delete)
                && !it.state().intersects(ctisam::CTState::CHANGED)
        };
        let records: Vec<_> = versions.iter().filter(is_active).map(CTInfo::row).collect();
        match (records.len(), versions.last()) {
            (_, None) => return Err(Failure::refused(no_record(&table, &self.key))),
            (0, Some(deletion)) => {
                let when = deletion.snapshot().map(|number| format!(" in snapshot {number}"));
                let problem = format!("that record was deleted{}", when.unwrap_or_default());
                return Err(Failure::refused(problem)
                    .hint("`ctisam history FILE TABLE KEYPART… --audit` shows when, and by whom"));
            }
            (1, _) => {}
            (count, _) => {
                context.note(format_args!("{count} records have that key; they follow in turn"))
            }
        }
        Ok(export::blame(self.output.open(&self.file)?, &records)?)
    }
}

fn no_record(table: &Table<'_>, key: &[String]) -> String {
    format!("table {:?} keeps no record with the key {}", table.name(), key.join(", "))
}

/// The key as it is likeliest to be stored, unless only the key as it was typed finds a record.
fn key_parts<'k>(table: &Table<'_>, key: &'k [String]) -> Result<Vec<Value<'k>>> {
    let typed: Vec<Value<'_>> = key.iter().map(Value::from).collect();
    let parts = key.iter().enumerate();
    let stored: Vec<_> = parts.map(|(place, part)| stored_form(table, place, part)).collect();
    let finds =
        |parts: &[Value<'_>]| Ok(table.histories_where(parts, Where::all())?.next().is_some());
    if stored == typed || finds(&stored)? {
        return Ok(stored);
    }
    match finds(&typed) {
        Ok(true) => Ok(typed),
        // Only a text column can hold empty text.
        Ok(false) | Err(Error::Invalid { .. }) => Ok(stored),
        Err(error) => Err(error.into()),
    }
}

/// A part of a primary key, as a load stores what `select` shows that way: NULL for nothing, and
/// leading zeros in a numeric field that the key reads as text.
fn stored_form<'a>(table: &Table<'_>, place: usize, part: &'a str) -> Value<'a> {
    let definition = table.definition();
    let segment = definition.keys.first().and_then(|primary| primary.segments.get(place));
    match segment.map(|segment| &segment.source) {
        Some(SegmentSource::Column(_)) if part.is_empty() => Value::Null,
        Some(&SegmentSource::Bytes {
            offset,
            length,
            kind: SegmentType::Alpha | SegmentType::NoCase,
        }) => {
            let is_numeric =
                table.columns().iter().filter_map(|column| column.field).any(|field| {
                    (field.offset, field.length, field.kind)
                        == (offset, length, FieldType::Zoned(0))
                });
            if is_numeric { format!("{part:0>length$}").into() } else { part.into() }
        }
        _ => part.into(),
    }
}
