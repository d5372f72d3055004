//! The `diff` command.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use ctisam::export::{Diff, Format};
use ctisam::{Error, Point, View};

use crate::args::OutputArgs;
use crate::wording::{name, plural};
use crate::{Context, Failure, Result};

/// The status that `--exit-code` gives for differences, as the `diff` of Unix does.
const DIFFERENT: u8 = 1;

#[derive(clap::Args)]
pub struct DiffArgs {
    /// The data file
    file: PathBuf,
    /// The table. With no points, it is compared across the newest snapshot that loaded or changed
    /// it [default: every tracked table]
    table: Option<String>,

    /// The earlier point [default: -2]
    #[arg(long, value_name = "POINT")]
    from: Option<String>,

    /// The later point [default: -1]
    #[arg(long, value_name = "POINT")]
    to: Option<String>,

    /// Only the counts, and not the records
    #[arg(long)]
    stat: bool,

    /// Exit with 1 if there are differences
    #[arg(long)]
    exit_code: bool,

    #[command(flatten)]
    output: OutputArgs,
}

impl DiffArgs {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let view = context.open(&self.file)?.read()?;
        let point = |text: &Option<String>, default| {
            context.point(&view, text.as_deref().unwrap_or(default))
        };
        let (from, to) = (point(&self.from, "-2")?, point(&self.to, "-1")?);
        let diff = self.compare(&view, &from, &to).map_err(|error| self.explain(&view, error))?;
        let file = self.file.file_name().unwrap_or_default().to_string_lossy();
        let diff = diff.title(match &self.table {
            Some(table) => format!("Changes to {} in {file}", view.table(table)?.name()),
            None => format!("Changes in {file}"),
        });
        let diff = if self.stat { diff.stat() } else { diff };
        let status =
            if self.exit_code && !diff.is_empty()? { DIFFERENT.into() } else { ExitCode::SUCCESS };
        match diff.write(self.output.open_or(&self.file, Format::Table)?) {
            // The answer is the same though its reader has seen enough.
            Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => {
                return Ok(status);
            }
            written => context.warn_each(written?.warnings),
        }
        let (earlier, later) = (name(&view, diff.earlier())?, name(&view, diff.later())?);
        context.note(format_args!("compared {earlier} with {later}"));
        let open = self.open_changes(&view)?;
        if open > 0 && to == Point::Back(1) {
            context.note(format_args!("--to now would include {}", plural(open, "open change")));
        }
        Ok(status)
    }

    fn compare<'a>(&self, view: &'a View, from: &Point, to: &Point) -> ctisam::Result<Diff<'a>> {
        match (&self.table, &self.from, &self.to) {
            (None, ..) => Diff::all(view, from, to),
            (Some(table), None, None) => Diff::latest(&view.table(table)?),
            (Some(table), ..) => Diff::new(&[view.table(table)?], from, to),
        }
    }

    fn explain(&self, view: &View, error: Error) -> Failure {
        let hint = match error {
            Error::NoSuchSnapshot { .. } | Error::HistoryFreed { .. }
                if view.snapshot_count() == 0 =>
            {
                "the file holds no snapshot; --from beginning --to now shows the open changes"
            }
            Error::TableReplaced { archive: Some(_), .. } if self.table.is_some() => {
                "with no table named, diff compares the old table with the new"
            }
            Error::TableReplaced { .. } => "give a later --from, or name another table",
            _ => return error.into(),
        };
        Failure::from(error).hint(hint)
    }

    fn open_changes(&self, view: &View) -> Result<u64> {
        let mut open = view.open_counts()?;
        open.retain(|(name, _)| self.table.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(name)));
        Ok(open.iter().map(|(_, counts)| counts.total()).sum())
    }
}
