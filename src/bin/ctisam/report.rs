//! The commands that read records and their history.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand, ValueEnum};
use ctisam::export::{self, Report};
use ctisam::{CTInfo, CTState, FieldType, SegmentSource, SegmentType, Select, Table, Value, Where};

use crate::args::{LayoutArgs, OutputArgs};
use crate::diff::DiffArgs;
use crate::{Context, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Print a table's records, now or as of a point in history
    #[command(after_help = "Examples:
  ctisam select bank.ism accounts --where \"branch = 'Oslo'\" --limit 10
  ctisam select bank.ism accounts --as-of 'friday 17:00' --output friday.xlsx")]
    Select(SelectArgs),

    /// Print a table's changes between two points, oldest first
    #[command(after_help = "Examples:
  ctisam changes bank.ism accounts --from -2 --to -1 --format jsonl
  ctisam changes bank.ism accounts --from month-end --net --type insert,delete
  ctisam changes bank.ism accounts --layout cdc --update-old")]
    Changes(ChangesArgs),

    /// Show what differs between two points, for people to read
    ///
    /// With --output NAME.html or NAME.xlsx it writes a report to hand on.
    #[command(after_help = "Examples:
  ctisam diff bank.ism
  ctisam diff bank.ism accounts --from yesterday --to now
  ctisam diff bank.ism --from month-end --output report.html
  ctisam diff bank.ism --stat --exit-code")]
    Diff(DiffArgs),

    /// Print every version of one record, or of all records with their periods
    #[command(after_help = "Examples:
  ctisam history bank.ism accounts 1042
  ctisam history bank.ism accounts --scd2 --output accounts.parquet")]
    History(HistoryArgs),

    /// List the snapshots, with what changed in each and the files that it came from
    #[command(after_help = "Examples:\n  ctisam log bank.ism\n  ctisam log bank.ism --inputs")]
    Log(LogArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let written = match self {
            Self::Select(args) => args.run(context)?,
            Self::Changes(args) => args.run(context)?,
            Self::Diff(args) => return args.run(context),
            Self::History(args) => args.run(context)?,
            Self::Log(args) => args.run(context)?,
        };
        context.warn_each(written.warnings);
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
struct Filter {
    /// Only the rows that match, like: branch = 'Oslo' and "Date added" >= '2020-01-01'
    #[arg(long = "where", value_name = "EXPR")]
    condition: Option<String>,

    /// At most this many rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Filter {
    fn apply(&self, context: &Context, table: &Table<'_>, view: Where) -> Result<Select> {
        let select = Select::from(match (&self.condition, context.given_zone()) {
            (None, _) => view,
            (Some(condition), None) => view.and(condition.parse()?),
            (Some(condition), Some(zone)) => {
                let columns = table.select(view.clone())?.columns();
                view.and(condition.parse::<Where>()?.in_zone(&zone, columns)?)
            }
        });
        Ok(match self.limit {
            Some(limit) => select.limit(limit),
            None => select,
        })
    }
}

#[derive(Args)]
pub struct SelectArgs {
    /// The data file
    file: PathBuf,
    /// The table
    table: String,

    /// The table as it stood at this point
    #[arg(long, value_name = "POINT")]
    as_of: Option<String>,

    /// In the order of this key, by name or number [default: the primary key]
    #[arg(long, value_name = "KEY")]
    by: Option<String>,

    /// From last to first
    #[arg(long)]
    reverse: bool,

    #[command(flatten)]
    filter: Filter,

    /// Print which key would be searched, instead of the rows
    #[arg(long)]
    explain: bool,

    #[command(flatten)]
    output: OutputArgs,
}

impl SelectArgs {
    fn run(self, context: &Context) -> Result<Report> {
        let view = context.open(&self.file)?.read()?;
        let mut table = view.table(&self.table)?;
        if let Some(point) = &self.as_of {
            table = table.as_of(context.point(&view, point)?)?;
        }
        let mut select = self.filter.apply(context, &table, Where::all())?;
        if let Some(key) = &self.by {
            select = match key.parse::<usize>() {
                Ok(number) => select.by(number),
                Err(_) => select.by(key.as_str()),
            };
        }
        if self.reverse {
            select = select.reverse();
        }
        if self.explain {
            return context.print(table.explain(select)?).map(|()| Report::default());
        }
        let rows = table.select(select)?;
        Ok(export::records(self.output.open(&self.file)?, &table, rows)?)
    }
}

#[derive(Args)]
pub struct ChangesArgs {
    /// The data file
    file: PathBuf,
    /// The table
    table: String,

    /// The changes after this point
    #[arg(long, value_name = "POINT", default_value = "beginning")]
    from: String,

    /// The changes up to and including this point
    #[arg(long, value_name = "POINT", default_value = "now")]
    to: String,

    /// Only the difference between the two points, one row a record
    #[arg(long)]
    net: bool,

    /// Only these kinds of change, separated by commas
    #[arg(long = "type", value_name = "KINDS", value_delimiter = ',', ignore_case = true)]
    kinds: Vec<Kind>,

    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Insert,
    Update,
    Delete,
}

impl ChangesArgs {
    fn run(self, context: &Context) -> Result<Report> {
        let layout = self.layout.layout(&self.file)?;
        let view = context.open(&self.file)?.read()?;
        let table = view.table(&self.table)?;
        let (from, to) = (context.point(&view, &self.from)?, context.point(&view, &self.to)?);
        let mut range =
            if self.net { Where::net_change(from, to) } else { Where::changes(from, to) };
        if !self.kinds.is_empty() {
            let states = self.kinds.iter().map(|kind| match kind {
                Kind::Insert => CTState::INSERT,
                Kind::Update => CTState::UPDATE,
                Kind::Delete => CTState::DELETE,
            });
            range = range.and(Where::change_type(states.collect()));
        }
        let rows = table.select(self.filter.apply(context, &table, range)?)?;
        let output = self.output.open_for(&self.file, &layout)?;
        Ok(export::changes(output, &table, rows, layout)?)
    }
}

#[derive(Args)]
pub struct HistoryArgs {
    /// The data file
    file: PathBuf,
    /// The table
    table: String,

    /// The record's primary key, one argument a part; '' is NULL
    #[arg(value_name = "KEYPART", required_unless_present = "scd2")]
    key: Vec<String>,

    /// All versions of all records, with valid_from, valid_to and is_current, in UTC
    #[arg(long, conflicts_with = "key")]
    scd2: bool,

    #[command(flatten)]
    output: OutputArgs,
}

impl HistoryArgs {
    fn run(self, context: &Context) -> Result<Report> {
        let view = context.open(&self.file)?.read()?;
        if self.scd2 {
            return Ok(export::scd2(self.output.open(&self.file)?, &view, &self.table)?);
        }
        let table = view.table(&self.table)?;
        let versions = self.versions(&table)?;
        if versions.is_empty() {
            let key = self.key.join(", ");
            context
                .note(format_args!("table {:?} keeps no record with the key {key}", table.name()));
        }
        Ok(export::history(self.output.open(&self.file)?, &table, &versions)?)
    }

    /// Looks for the key as it is likeliest to be stored, then as it was typed.
    fn versions<'a>(&self, table: &Table<'a>) -> Result<Vec<CTInfo<'a>>> {
        let typed: Vec<Value<'_>> = self.key.iter().map(Value::from).collect();
        let parts = self.key.iter().enumerate();
        let stored: Vec<_> = parts.map(|(place, part)| stored_form(table, place, part)).collect();
        let versions = table.history(&stored[..])?;
        if !versions.is_empty() || stored == typed {
            return Ok(versions);
        }
        match table.history(typed) {
            // Only a text column can hold empty text.
            Err(ctisam::Error::Invalid { .. }) => Ok(versions),
            other => Ok(other?),
        }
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

#[derive(Args)]
pub struct LogArgs {
    /// The data file
    file: PathBuf,

    /// A row for each table that a snapshot changed
    #[arg(long)]
    by_table: bool,

    /// A row for each file that was loaded, with its table, size and SHA-256
    #[arg(long, conflicts_with = "by_table")]
    inputs: bool,

    #[command(flatten)]
    output: OutputArgs,
}

impl LogArgs {
    fn run(self, context: &Context) -> Result<Report> {
        let view = context.open(&self.file)?.read()?;
        let write = match (self.by_table, self.inputs) {
            (true, _) => export::log_by_table,
            (_, true) => export::log_inputs,
            _ => export::log,
        };
        let written = write(self.output.open(&self.file)?, &view)?;
        if written.rows == 0 && !self.inputs {
            context.note("no table is tracked, so there are no snapshots");
        }
        Ok(written)
    }
}
