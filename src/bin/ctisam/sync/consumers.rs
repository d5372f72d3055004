//! The commands that hand batches to any pipeline, and list the consumers.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use clap::Args;
use ctisam::export::{Heading, RowWriter};
use ctisam::{ColumnType, Error, Position, Value, sync};

use super::suggest_resync;
use crate::args::{LayoutArgs, OutputArgs};
use crate::{Context, Failure, Result};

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
    pub fn run(self, context: &Context) -> Result<()> {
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
    pub fn run(self, context: &Context) -> Result<()> {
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
    pub fn run(self, context: &Context) -> Result<()> {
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
