//! The `load` command.

use std::cell::RefCell;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ctisam::load::{
    self, DecimalMark, Extract, Format, Mode, OnDuplicate, Options, Progress, Report,
};
use ctisam::{ColumnType, View};
use indicatif::ProgressBar;

use crate::args::SnapshotArgs;
use crate::wording::{plural, spell, summary};
use crate::{Context, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a table equal to an extract, and apply a snapshot
    ///
    /// The first load creates the file and the table. The table remembers its key, types, indexes,
    /// ignored columns, guards and --tz. A refused load changes nothing.
    #[command(after_help = "Example:\n  \
        ctisam load bank.ism accounts monday.csv --key id --type balance=decimal")]
    Load(Box<Load>),
}

#[derive(clap::Args)]
pub struct Load {
    /// The data file
    file: PathBuf,

    /// The table to load
    table: String,

    /// The extract, compressed with gzip or not; - is standard input
    input: PathBuf,

    /// What the extract holds: the whole table, new and changed rows, or only new rows
    #[arg(long, default_value = "full", value_parser = one_of([
        ("full", Mode::Full), ("upsert", Mode::Upsert), ("append", Mode::Append),
    ]))]
    mode: Mode,

    #[command(flatten)]
    snapshot: SnapshotArgs,

    /// Leave the changes in the open snapshot
    #[arg(long, conflicts_with_all = ["label", "message", "at"])]
    no_snapshot: bool,

    /// Check and count, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    columns: ColumnArgs,

    #[command(flatten)]
    guards: GuardArgs,

    #[command(flatten)]
    spelling: InputArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Columns")]
struct ColumnArgs {
    /// The columns that identify a row; needed on the first load
    #[arg(long, value_name = "A,B")]
    key: Vec<String>,

    /// A column's type: text, integer, decimal, float, bool, date, timestamp or bytes
    #[arg(long = "type", value_name = "COL=TYPE", value_parser = types)]
    types: Vec<List<(String, ColumnType)>>,

    /// Add an alternate key on these columns
    #[arg(long, value_name = "COL[,COL]")]
    index: Vec<String>,

    /// Count a difference in this column alone as no change; '' forgets the remembered ones
    #[arg(long, value_name = "COL")]
    ignore: Option<Vec<String>>,

    /// Rename a column of the table, changing no record
    #[arg(long, value_name = "OLD=NEW", value_parser = rename)]
    rename: Vec<(String, String)>,

    /// Accept new and missing columns at once as different columns
    #[arg(long)]
    evolve: bool,

    /// If --key differs or a --type narrows, archive the table under a dated name and start anew
    #[arg(long)]
    rekey: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Guards")]
struct GuardArgs {
    /// Which of several rows with one key to load
    #[arg(long, value_name = "WHICH", default_value = "error", value_parser = one_of([
        ("error", OnDuplicate::Error), ("first", OnDuplicate::First), ("last", OnDuplicate::Last),
    ]))]
    on_duplicate: OnDuplicate,

    /// Refuse to delete more of the table than this [default: 50, once it has 10 rows]
    #[arg(long, value_name = "PCT", value_parser = percent)]
    max_deleted: Option<f64>,

    /// Refuse to update more of the table than this
    #[arg(long, value_name = "PCT", value_parser = percent)]
    max_changed: Option<f64>,

    /// Accept an extract without rows, and any number of deletes
    #[arg(long)]
    allow_empty: bool,

    /// Lift the three guards above for this run
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
struct InputArgs {
    /// The extract's format [default: by its extension; fixed for byte records; else csv]
    #[arg(long, value_name = "FORMAT", value_parser = one_of([
        ("csv", Format::Csv), ("tsv", Format::Csv), ("jsonl", Format::Jsonl),
        ("fixed", Format::Fixed), ("binary", Format::Binary),
    ]))]
    input_format: Option<Format>,

    /// The separator: one character, or tab [default: whichever of , ; tab | the header uses]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,

    /// Read " as an ordinary character
    #[arg(long)]
    no_quotes: bool,

    /// The text encoding, like windows-1252 or shift_jis [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// Read this text as NULL, as an empty cell is
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,

    /// How dates are spelled, like %d/%m/%Y or MM/DD/YYYY
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,

    /// Numbers are spelled like 1.234,5
    #[arg(long)]
    decimal_comma: bool,

    /// Numbers are spelled like 1,234.5, so 1,234 is not ambiguous
    #[arg(long, conflicts_with = "decimal_comma")]
    decimal_point: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let Self::Load(load) = self;
        let extract = match load.input.to_str() {
            Some("-") => Extract::new("standard input", io::stdin().lock()),
            _ => Extract::open(&load.input)?,
        };
        let extract = extract.on_progress(progress_bars(context));
        let report = context.fill(&load.file, |database| {
            let options = load.options(context, &*database.read()?)?;
            Ok(load::load(database, &load.table, extract, &options)?)
        })?;
        match report.snapshot {
            Some(number) => context.committed(format_args!("snapshot {number}")),
            None if load.dry_run => {}
            None => context.committed("the load"),
        }
        load.tell(&report, context)?;
        if report.snapshot.is_some() {
            context.warn_near_limit(&load.file);
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Load {
    fn options(&self, context: &Context, view: &View) -> Result<Options> {
        let Self { columns, guards, spelling, .. } = self;
        let mut options = Options::default();
        options.mode = self.mode;
        options.snapshot = self.snapshot.snapshot(context, view)?;
        options.no_snapshot = self.no_snapshot;
        options.dry_run = self.dry_run;

        options.key = columns.key.iter().flat_map(|list| names(list)).collect();
        options.types = columns.types.concat();
        options.indexes = columns.index.iter().map(|list| names(list)).collect();
        options.ignore = columns.ignore.as_ref().map(|lists| names(&lists.join(",")));
        options.renames = columns.rename.clone();
        options.evolve = columns.evolve;
        options.rekey = columns.rekey;

        options.on_duplicate = guards.on_duplicate;
        options.max_deleted = guards.max_deleted;
        options.max_changed = guards.max_changed;
        options.allow_empty = guards.allow_empty;
        options.force = guards.force;

        options.format = spelling.input_format;
        options.delimiter = spelling.delimiter;
        options.no_quotes = spelling.no_quotes;
        options.encoding = spelling.encoding.clone();
        options.nulls = spelling.null.clone();
        options.date_format = spelling.date_format.clone();
        options.decimal_mark = (spelling.decimal_comma.then_some(DecimalMark::Comma))
            .or(spelling.decimal_point.then_some(DecimalMark::Point));
        options.zone = context.given_zone();
        Ok(options)
    }

    fn tell(&self, report: &Report, context: &Context) -> Result<()> {
        let Report { counts, unchanged, .. } = report;
        context.warn_each(&report.warnings);
        if self.json {
            let rest = serde_json::json!({
                "unchanged": unchanged,
                "rows": report.rows,
                "created": report.created,
                "added_columns": report.added_columns,
                "archived_as": report.archived_as,
                "warnings": report.warnings,
                "dry_run": self.dry_run,
            });
            return context.print(summary(report.snapshot, *counts, rest));
        }
        if let Some(name) = &report.archived_as {
            context.note(format_args!("archived the old table as {name:?}"));
        }
        for name in &report.added_columns {
            context.note(format_args!("added column {name:?}"));
        }
        let outcome = match report.snapshot {
            Some(number) => format!("snapshot {}", number.0),
            None if self.dry_run => "dry run, nothing kept".into(),
            None => "no snapshot".into(),
        };
        context.note(format_args!(
            "{outcome}: {} read, {}, {unchanged} unchanged",
            plural(report.rows, "row"),
            spell(*counts)
        ));
        Ok(())
    }
}

/// Shows one bar for each stage in turn.
fn progress_bars(context: &Context) -> impl Fn(Progress) {
    let shown = RefCell::new(None::<ProgressBar>);
    move |progress| {
        let (doing, done, total) = match progress {
            Progress::Reading { done, total, .. } => ("reading", done, total),
            Progress::Merging { done, total, .. } => ("merging", done, Some(total)),
            _ => return,
        };
        let mut shown = shown.borrow_mut();
        shown.take_if(|bar| bar.message() != doing);
        shown.get_or_insert_with(|| context.progress(doing, total)).set_position(done);
    }
}

/// Under this name clap takes a list for one value.
type List<T> = Vec<T>;

type Parsed<T> = std::result::Result<T, String>;

fn one_of<T, const N: usize>(choices: [(&'static str, T); N]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(choices.map(|(name, _)| name)).try_map(move |given| {
        let chosen = choices.iter().find(|(name, _)| *name == given);
        chosen.map(|&(_, value)| value).ok_or("not one of the choices")
    })
}

/// Names separated by commas, as in a CSV header: one that holds a comma stands in quotes.
fn names(list: &str) -> Vec<String> {
    let reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(list.as_bytes());
    let rows: Vec<csv::StringRecord> = reader.into_records().flatten().collect();
    rows.iter().flatten().filter(|name| !name.is_empty()).map(Into::into).collect()
}

fn types(list: &str) -> Parsed<List<(String, ColumnType)>> {
    let pair = |item: &String| {
        let (name, kind) = item.rsplit_once('=').ok_or("write it like balance=decimal")?;
        Ok((name.into(), kind.trim().parse().map_err(|error: ctisam::Error| error.to_string())?))
    };
    names(list).iter().map(pair).collect()
}

fn rename(text: &str) -> Parsed<(String, String)> {
    let (old, new) = text.split_once('=').ok_or("write it like Security=Company")?;
    Ok((old.into(), new.into()))
}

fn percent(text: &str) -> Parsed<f64> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give 0 to 100 percent".into())
}

fn delimiter(text: &str) -> Parsed<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, or tab".into()),
    }
}
