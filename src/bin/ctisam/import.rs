//! The `import` command.

use std::path::PathBuf;
use std::process::ExitCode;

use ctisam::import::{self, Job, Options, Report, TableReport, Unlisted};
use serde_json::json;

use crate::wording::{plural, spell, summary, table_summary};
use crate::{Context, Failure, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import what has changed in SQLite or PostgreSQL tables, by their change logs
    #[command(after_help = "Example:\n  ctisam import hr.ism --config hr.toml")]
    Import {
        /// The data file, which is created if it is missing
        file: PathBuf,

        /// The job file: the source, its tables and their change logs
        #[arg(long, value_name = "JOB.toml")]
        config: PathBuf,

        /// Read every row, whatever the watermark
        #[arg(long)]
        full: bool,

        /// Print the snapshot's number and counts as JSON
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let Self::Import { file, config, full, json } = self;
        let job = Job::read(config)?;
        let progress = context.progress("importing", None);
        let mut options = Options::default();
        options.full = full;
        options.wait = context.wait();
        let report =
            context.fill(&file, |database| Ok(import::import(database, &job, &options)?))?;
        context.committed("the import");
        drop(progress);

        report.tables.iter().for_each(|table| tell(context, table));
        match report.snapshot {
            _ if json => context.print(as_json(&report))?,
            Some(number) => {
                context.note(format_args!("snapshot {}: {}", number.0, spell(report.total())));
            }
            None => context.note("nothing has changed, so no snapshot was applied"),
        }
        if report.snapshot.is_some() {
            context.warn_near_limit(&file);
        }
        let left: usize = report.tables.iter().map(|table| table.unlisted.len()).sum();
        if left > 0 {
            let left = plural(left as u64, "key");
            return Err(Failure::other(format!("{left} could not be imported; the rest was"))
                .hint("list the change type in the job or correct the log; each run tries again"));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn tell(context: &Context, table: &TableReport) {
    let name = &table.name;
    if let Some(reason) = table.full {
        context.note(format_args!("{name}: full import ({reason})"));
    }
    if table.misses_deletes {
        context
            .note(format_args!("{name}: a watermark column shows no deletes; --full finds them"));
    }
    for unlisted in &table.unlisted {
        context.note(format_args!("{name}: {unlisted}"));
    }
    if table.abandoned_gaps > 0 {
        context.warn(format_args!(
            "the log of {name:?} has too many gaps, so the oldest {} will not be looked at again",
            table.abandoned_gaps
        ));
    }
}

fn as_json(report: &Report) -> serde_json::Value {
    let unlisted = |unlisted: &Unlisted| {
        let key: Vec<String> = unlisted.key.iter().map(ToString::to_string).collect();
        json!({"key": key, "type": unlisted.change_type, "sequence": unlisted.sequence})
    };
    let table = |table: &TableReport| {
        let watermark = table.watermark.as_ref();
        let rest = json!({
            "full": table.full.is_some(),
            "watermark": watermark.map(|it| it.as_integer().map_or(json!(it.to_string()), Into::into)),
            "unlisted": table.unlisted.iter().map(unlisted).collect::<Vec<_>>(),
        });
        table_summary(&table.name, table.counts, rest)
    };
    let rest = json!({
        "tables": report.tables.iter().map(table).collect::<Vec<_>>(),
    });
    summary(report.snapshot, report.total(), rest)
}
