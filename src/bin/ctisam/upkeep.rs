//! The commands that look after a file.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;
use ctisam::{Database, Salvage};
use indicatif::HumanBytes;
use serde_json::json;

use crate::wording::plural;
use crate::{Context, Failure, Result, info};

#[derive(Subcommand)]
pub enum Command {
    /// Describe a file: its space, readers, settings, tables, columns and keys
    #[command(after_help = "Example:\n  ctisam info bank.ism")]
    Info {
        /// The data file
        file: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },

    /// Check every checksum, index and page, while others go on working
    #[command(after_help = "Example:\n  ctisam verify bank.ism")]
    Verify {
        /// The data file
        file: PathBuf,
    },

    /// Rewrite a file in key order and shrink it, keeping all history; needs the file to itself
    #[command(after_help = "Example:\n  ctisam compact bank.ism --wait 60")]
    Compact {
        /// The data file
        file: PathBuf,
    },

    /// Make a consistent copy of a file, while others go on working
    #[command(after_help = "Example:\n  ctisam backup bank.ism backups/monday.ism")]
    Backup {
        /// The data file
        file: PathBuf,
        /// The copy, which must not exist yet
        dest: PathBuf,
    },

    /// Copy every intact record of a damaged file to a new one, and list what was lost
    #[command(after_help = "Example:\n  ctisam salvage bank.ism rescued.ism")]
    Salvage {
        /// The damaged file, which is only read
        file: PathBuf,
        /// The new file, which must not exist yet
        dest: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },

    /// Erase a table and its history, for good
    #[command(after_help = "Example:\n  ctisam drop bank.ism old_accounts")]
    Drop {
        /// The data file
        file: PathBuf,
        /// The table
        table: String,
        /// Do not ask; required off a terminal
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Info { file, json } => info::print(context, &context.open(&file)?, json),
            Self::Verify { file } => verify(context, &file),
            Self::Compact { file } => compact(context, &file),
            Self::Backup { file, dest } => backup(context, &file, &dest),
            Self::Salvage { file, dest, json } => salvage(context, &file, &dest, json),
            Self::Drop { file, table, yes } => drop_table(context, &file, &table, yes),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

fn verify(context: &Context, file: &Path) -> Result<()> {
    let view = context.open(file)?.read()?;
    let bar = context.progress("verifying", Some(1));
    view.verify_with_progress(|done, total| {
        bar.set_length(total);
        bar.set_position(done);
    })?;
    drop(bar);
    context.note(format_args!("{}: ok", file.display()));
    Ok(())
}

fn compact(context: &Context, file: &Path) -> Result<()> {
    context.check_mutable()?;
    let before = HumanBytes(context.open(file)?.stats()?.file_bytes);
    let bar = context.progress("compacting", None);
    Database::compact(file, context.wait())?;
    drop(bar);
    let after = HumanBytes(file.metadata()?.len());
    context.note(format_args!("compacted {} from {before} to {after}", file.display()));
    Ok(())
}

fn backup(context: &Context, file: &Path, dest: &Path) -> Result<()> {
    let database = context.open(file)?;
    let bar = context.progress("copying", None);
    database.backup(dest)?;
    drop(bar);
    context.note(format_args!("copied {} to {}", file.display(), dest.display()));
    Ok(())
}

fn salvage(context: &Context, file: &Path, dest: &Path, json: bool) -> Result<()> {
    let bar = context.progress("salvaging", None);
    let Salvage { tables, lost, .. } = Database::salvage(file, dest)?;
    drop(bar);
    if tables.is_empty() && !lost.is_empty() {
        // A script must not take an empty file for a rescue.
        std::fs::remove_file(dest)?;
        return Err(Failure::damaged(format!("{}; restore a backup", lost.join("; "))));
    }
    if json {
        let tables =
            tables.iter().map(|(name, records)| json!({ "name": name, "records": records }));
        return context.print(json!({ "tables": tables.collect::<Vec<_>>(), "lost": lost }));
    }
    for (name, records) in tables {
        context.print(format_args!("saved: table {name:?}: {}", plural(records, "record")))?;
    }
    lost.iter().try_for_each(|loss| context.print(format_args!("lost: {loss}")))
}

fn drop_table(context: &Context, file: &Path, name: &str, yes: bool) -> Result<()> {
    context.check_mutable()?;
    let database = context.open(file)?;
    let view = database.read()?;
    let table = view.table(name)?;
    if table.is_tracked() && view.settings().no_rollback {
        return Err(Failure::refused(format!(
            "the file is marked no rollback, so table {name:?} and its history cannot be dropped"
        )));
    }
    let records = plural(table.count()?, "record");
    let history = if table.is_tracked() { " and all its history" } else { "" };
    drop(view);
    context
        .confirm(&format!("dropping table {name:?} erases {records}{history}, for good"), yes)?;
    let mut transaction = database.write()?;
    transaction.drop_table(name)?;
    transaction.commit()?;
    context.note(format_args!("dropped table {name:?}"));
    Ok(())
}
