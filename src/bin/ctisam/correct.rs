//! The commands that correct records by hand.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use ctisam::export::{self, Format, Output};
use ctisam::load::{Correction, Pending};
use ctisam::{Error, Value, Where};
use serde_json::json;

use crate::args::SnapshotArgs;
use crate::load::name_flags;
use crate::wording::{plural, spell, summary};
use crate::{Context, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Correct values in the records that match, as a new snapshot
    ///
    /// Any open changes first get a snapshot of their own.
    #[command(after_help = "Examples:
  ctisam set bank.ism accounts --where 'id = 42' balance=190.00 --message 'ticket 311'
  ctisam set bank.ism accounts --where \"branch = 'Olso'\" branch=Oslo note=NULL --dry-run")]
    Set {
        #[command(flatten)]
        args: CorrectionArgs,

        /// A column and its new value, spelled as select prints it. Nothing, or NULL, is NULL;
        /// text in single quotes is taken as it stands
        #[arg(value_name = "COL=VALUE", required = true, value_parser = assignment)]
        values: Vec<(String, Value<'static>)>,
    },

    /// Delete the records that match, as a new snapshot
    ///
    /// Any open changes first get a snapshot of their own. The records stay in history.
    #[command(after_help = "Example:
  ctisam delete bank.ism accounts --where 'id = 42' --message 'entered twice'")]
    Delete(CorrectionArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Set { args, values } => args.run(context, |rows| Correction::set(rows, values)),
            Self::Delete(args) => args.run(context, Correction::delete),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct CorrectionArgs {
    /// The data file
    file: PathBuf,
    /// The table
    table: String,

    /// The records to change, like: branch = 'Oslo' and balance < 0
    #[arg(long = "where", value_name = "EXPR")]
    condition: String,

    #[command(flatten)]
    snapshot: SnapshotArgs,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Go ahead even if the table's guards would refuse so many changes
    #[arg(long)]
    force: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl CorrectionArgs {
    fn run(self, context: &Context, correct: impl FnOnce(Where) -> Correction) -> Result<()> {
        let database = context.open(&self.file)?;
        context.before_snapshot(&*database.read()?);
        let mut correction = correct(self.condition.parse()?);
        correction.snapshot = self.snapshot.snapshot(context, &*database.read()?)?;
        (correction.zone, correction.force) = (context.given_zone(), self.force);
        let pending = correction.prepare(&database, &self.table).map_err(|mut error| {
            if let Error::Invalid { message, .. } = &mut error {
                *message = name_flags(message);
            }
            error
        })?;
        let Pending { counts, unchanged, .. } = pending;
        let snapshot = pending.snapshot.filter(|_| !self.dry_run);
        if let Some(number) = snapshot {
            let ahead = pending.ahead;
            pending.commit()?;
            context.committed(format_args!("snapshot {number}"));
            if let Some(ahead) = ahead {
                context.note(format_args!("snapshot {ahead} keeps the changes that were open"));
            }
            context.after_snapshot(&self.file);
        } else if pending.snapshot.is_some() && !self.json {
            context.print(self.preview(pending)?)?;
        }
        if self.json {
            let rest = json!({"unchanged": unchanged, "dry_run": self.dry_run});
            return context.print(summary(snapshot, counts, rest));
        }
        let outcome = match snapshot {
            Some(number) => format!("snapshot {number}"),
            None if self.dry_run => "dry run, nothing kept".into(),
            None => "no snapshot".into(),
        };
        let matched = plural(counts.total() + unchanged, "record");
        context.note(format_args!("{outcome}: {matched} matched, {}", spell(counts)));
        Ok(())
    }

    /// The diff is held in memory, so that a pager which reads it keeps no writer waiting.
    fn preview(&self, pending: Pending) -> Result<String> {
        let mut diff = Vec::new();
        let table = pending.view().table(&self.table)?;
        export::diff(Output::new(&mut diff, Format::Table), &[table], -2, -1)?;
        Ok(String::from_utf8_lossy(&diff).trim_end().into())
    }
}

/// Reads `COL=VALUE`. Either side may be quoted as in a condition, and `COL = VALUE` is the same.
fn assignment(text: &str) -> Result<(String, Value<'static>), &'static str> {
    let name_end = text.strip_prefix('"').and_then(|rest| rest.find('"')).unwrap_or(0);
    let (equals, _) = (text.match_indices('=').find(|&(place, _)| place > name_end))
        .ok_or("write it like balance=190.00")?;
    let (name, value) = (&text[..equals], &text[equals + 1..]);
    let value = if name.ends_with(' ') { value.trim_start() } else { value };
    let value = match value {
        "" | "NULL" | "null" => Value::Null,
        _ => unquoted(value, "'").into(),
    };
    Ok((unquoted(name.trim(), "\""), value))
}

fn unquoted(text: &str, quote: &str) -> String {
    let inner = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote));
    inner.map_or_else(|| text.into(), |inner| inner.replace(&quote.repeat(2), quote))
}
