//! The commands that serve consumers.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use ctisam::export::{Heading, RowWriter};
use ctisam::sync::{self, Comparison, Endpoint, Options, Report, TableReport};
use ctisam::{ColumnType, Error, Position, Value};
use serde_json::json;

use crate::args::{LayoutArgs, OutputArgs};
use crate::wording::{plural, spell, summary, table_summary};
use crate::{Context, Failure, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Bring SQLite, PostgreSQL or a Parquet folder up to date, sending each change once
    #[command(after_help = "Examples:
  ctisam sync bank.ism --to sqlite:reports.db
  ctisam sync bank.ism --to 'postgres://etl@db/warehouse?sslmode=verify-full' --tables accounts
  ctisam sync bank.ism --to parquet:lake --verify")]
    Sync(SyncArgs),

    /// Print a consumer's next batch of changes; it repeats until it is acknowledged
    #[command(after_help = "Example:
  ctisam pull bank.ism search --token-file token --format jsonl > batch.jsonl")]
    Pull(PullArgs),

    /// Acknowledge the batch that `pull` printed
    #[command(after_help = "Example:\n  ctisam ack bank.ism search --token-file token")]
    Ack(AckArgs),

    /// List the consumers: their positions, their lag and the history that they hold back
    #[command(after_help = "Examples:
  ctisam consumers bank.ism
  ctisam consumers bank.ism --drop search")]
    Consumers(ConsumersArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Sync(args) => args.run(context),
            Self::Pull(args) => args.run(context),
            Self::Ack(args) => args.run(context),
            Self::Consumers(args) => args.run(context),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
#[command(override_usage = "ctisam sync [OPTIONS] <FILE> --to <URL>")]
pub struct SyncArgs {
    /// The data file
    file: PathBuf,

    // The parser would repeat a stray URL in its complaint, password and all.
    #[arg(hide = true)]
    stray: Vec<String>,

    /// sqlite:PATH, postgres://USER@HOST/DATABASE or parquet:DIR; PGPASSWORD can hold the password
    #[arg(long, value_name = "URL", required = true)]
    to: String,

    /// The consumer that keeps history for this target [default: the URL, without its password]
    #[arg(long, value_name = "CONSUMER")]
    name: Option<String>,

    /// Only these tables [default: every tracked table]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Vec<String>,

    /// Copy the tables in full, replacing what earlier syncs put there
    #[arg(long)]
    resync: bool,

    /// Afterwards, read the target back and compare it with the file
    #[arg(long)]
    verify: bool,

    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

impl SyncArgs {
    fn run(self, context: &Context) -> Result<()> {
        if !self.stray.is_empty() {
            return Err(Failure::usage("sync takes one FILE; list tables as --tables A,B"));
        }
        let to = self.to.parse::<Endpoint>().map_err(|error| Failure::usage(error.to_string()))?;
        let mut options = Options::default();
        options.consumer = self.name;
        options.tables = self.tables;
        options.resync = self.resync;
        options.verify = self.verify;
        options.wait = context.wait();
        context.check_mutable()?;
        let database = context.open(&self.file)?;
        let progress = context.progress("syncing", None);
        let report = sync::sync(&database, &to, &options).map_err(suggest_resync)?;
        context.committed("the sync");
        drop(progress);

        if self.json {
            context.print(as_json(&report))?;
        }
        report.tables.iter().for_each(|table| tell(context, table, self.json));
        for name in &report.dropped {
            context.note(format_args!("{name}: dropped from the target, as it was from the file"));
        }
        for name in &report.untracked {
            context.warn(format_args!("table {name:?} is not tracked, so it is not synced"));
        }
        if !report.is_equal() {
            let failure = Failure::other("the target differs from the file");
            return Err(failure.hint("--resync copies the tables again"));
        }
        Ok(())
    }
}

fn suggest_resync(error: Error) -> Failure {
    match error {
        Error::Diverged { .. } | Error::HistoryFreed { .. } => Failure::from(error)
            .hint("the consumer cannot go on from its position; --resync starts it over in full"),
        other => other.into(),
    }
}

fn tell(context: &Context, table: &TableReport, quiet: bool) {
    let TableReport { name, counts, .. } = table;
    let sent = match table.full {
        Some(reason) => format!("copied {} ({reason})", plural(counts.inserts, "record")),
        None => spell(*counts),
    };
    match &table.comparison {
        Some(found) if !found.is_equal() => {
            context.note(format_args!("{name}: {sent}; at the target {}", differences(found)));
        }
        _ if quiet => {}
        Some(_) => context.note(format_args!("{name}: {sent}; verified")),
        None => context.note(format_args!("{name}: {sent}")),
    }
    if table.irregular > 0 {
        context.warn(format_args!(
            "table {name:?} has {} with a field that is not valid for its type; it is NULL at \
             the target, and the column _ctisam_record holds the whole record",
            plural(table.irregular, "record")
        ));
    }
}

pub fn differences(Comparison { missing, extra, different, example, .. }: &Comparison) -> String {
    let example = example.as_ref().map(|key| format!(", such as key {key}")).unwrap_or_default();
    format!("{missing} missing, {extra} extra, {different} different{example}")
}

pub fn comparison_json(comparison: &Comparison) -> serde_json::Value {
    let Comparison { missing, extra, different, example, .. } = comparison;
    json!({"missing": missing, "extra": extra, "different": different, "example": example})
}

fn as_json(report: &Report) -> serde_json::Value {
    let table = |table: &TableReport| {
        let rest = json!({
            "full": table.full.is_some(),
            "irregular": table.irregular,
            "verify": table.comparison.as_ref().map(comparison_json),
        });
        table_summary(&table.name, table.counts, rest)
    };
    let rest = json!({
        "consumer": report.consumer,
        "position": report.position.to_string(),
        "tables": report.tables.iter().map(table).collect::<Vec<_>>(),
        "dropped": report.dropped,
    });
    summary(Some(report.snapshot), report.total(), rest)
}

#[derive(Args)]
pub struct AckArgs {
    /// The data file
    file: PathBuf,

    /// The consumer's name
    consumer: String,

    /// The file for the batch's token, which `pull` writes and `ack` reads
    #[arg(long, value_name = "PATH")]
    token_file: PathBuf,
}

impl AckArgs {
    fn run(self, context: &Context) -> Result<()> {
        let path = &self.token_file;
        let token = read_token(path)?.ok_or_else(|| {
            Failure::refused(format!("{path:?} is missing or empty"))
                .hint("`ctisam pull` writes the token once it has printed the whole batch")
        })?;
        context.open(&self.file)?.acknowledge(&self.consumer, token).map_err(suggest_pull)
    }
}

fn suggest_pull(error: Error) -> Failure {
    match error {
        Error::Diverged { .. } | Error::HistoryFreed { .. } => {
            Failure::from(error).hint("pull again, with --resync if that fails too")
        }
        other => other.into(),
    }
}

/// `None` if the file is missing or empty. Anything else but a token is refused, which also keeps
/// `pull` from writing over a file that was named by mistake.
fn read_token(path: &Path) -> Result<Option<Position>> {
    const LONGEST_BYTES: u64 = 1_000;
    let text = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Ok(file) if file.len() > LONGEST_BYTES => None,
        _ => String::from_utf8(fs::read(path).map_err(cannot("read", path))?).ok(),
    };
    match text.as_deref().map(str::trim) {
        Some("") => Ok(None),
        text => text.and_then(|text| text.parse().ok()).map(Some).ok_or_else(|| {
            Failure::refused(format!("{path:?} holds something other than a token; name another"))
        }),
    }
}

fn cannot(action: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Failure {
    move |error| Failure::other(format!("cannot {action} {path:?}: {error}"))
}

#[derive(Args)]
pub struct PullArgs {
    #[command(flatten)]
    batch: AckArgs,

    /// Start over with a full copy
    #[arg(long)]
    resync: bool,

    #[command(flatten)]
    layout: LayoutArgs,

    #[command(flatten)]
    output: OutputArgs,
}

impl PullArgs {
    fn run(self, context: &Context) -> Result<()> {
        let AckArgs { file, consumer, token_file } = &self.batch;
        if self.output.goes_to(token_file) {
            return Err(Failure::usage(
                "--output and --token-file name one file; give each its own",
            ));
        }
        let layout = self.layout.layout(file)?;
        let database = context.open(file)?;
        // Whatever stops this pull, no token is left for rows that were not delivered.
        if token_file.is_file() && read_token(token_file)?.is_some() {
            fs::write(token_file, "").map_err(cannot("write", token_file))?;
        }
        let output = self.output.open_for(file, &layout)?;
        if self.resync {
            database.set_consumer(consumer, None)?;
        }
        let batch = database.next_batch(consumer).map_err(suggest_resync)?;
        let written = sync::write_batch(output, &batch, layout);
        context.warn_each(written.map_err(suggest_resync)?.warnings);
        fs::write(token_file, format!("{}\n", batch.to())).map_err(cannot("write", token_file))
    }
}

#[derive(Args)]
pub struct ConsumersArgs {
    /// The data file
    file: PathBuf,

    /// Forget this consumer, so that it holds back no history
    #[arg(long, value_name = "NAME")]
    drop: Option<String>,

    #[command(flatten)]
    output: OutputArgs,
}

impl ConsumersArgs {
    fn run(self, context: &Context) -> Result<()> {
        use ColumnType::{Integer, Text};
        let database = context.open(&self.file)?;
        if let Some(name) = &self.drop {
            database.drop_consumer(name)?;
            context.note(format_args!("dropped consumer {name:?}"));
            return Ok(());
        }
        let headings = [
            Heading::new("name", Text),
            Heading::new("state", Text),
            Heading::new("snapshot", Integer),
            Heading::new("changes_behind", Integer),
            Heading::new("snapshots_held", Integer),
            Heading::new("position", Text),
            Heading::new("offered", Text),
        ];
        let lags = sync::lag(&*database.read()?)?;
        let mut writer = RowWriter::new(self.output.open(&self.file)?, headings)?;
        let number = |number: Option<u64>| Value::from(number.map(u64::cast_signed));
        let token = |position: Option<Position>| Value::from(position.map(|it| it.to_string()));
        for lag in &lags {
            writer.write(&[
                Value::from(&lag.consumer.name),
                lag.standing.to_string().into(),
                number(lag.snapshot.map(|snapshot| snapshot.0)),
                number(lag.changes),
                number(Some(lag.snapshots_held)),
                token(lag.consumer.position),
                token(lag.consumer.offered),
            ])?;
        }
        context.warn_each(writer.finish()?.warnings);
        Ok(())
    }
}
