//! The commands that make, undo and free snapshots, and the settings that govern them.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use ctisam::{
    Counts, Database, Error, NewSnapshot, Point, Snapshot, SnapshotNumber, Table, View, Where,
    WriteTransaction,
};
use serde_json::json;

use crate::args::SnapshotArgs;
use crate::wording::{describe, is_snapshot, name, open_changes, plural, spell, summary};
use crate::{Context, Failure, Result, info};

#[derive(Subcommand)]
pub enum Command {
    /// Close the open changes under the next snapshot number
    #[command(after_help = "Example:\n  ctisam snapshot bank.ism --label month-end")]
    Snapshot(ApplyArgs),

    /// Go back to a point, erasing every later snapshot and change
    #[command(after_help = "Example:\n  ctisam rollback bank.ism --to -2")]
    Rollback(RollbackArgs),

    /// Restore the tracked tables' contents at a point, as a new snapshot
    ///
    /// All history stays. Any open changes first get a snapshot of their own.
    #[command(after_help = "Example:\n  ctisam revert bank.ism --to -2 --message 'bad extract'")]
    Revert(RevertArgs),

    /// Drop old history, so that its space is used again
    #[command(after_help = "Examples:
  ctisam free bank.ism --keep 30
  ctisam free bank.ism --older-than 90d")]
    Free(FreeArgs),

    /// Show or change a file's settings
    ///
    /// Here --tz gives the file a zone, in which points and --at are read from then on.
    #[command(after_help = "Examples:
  ctisam config bank.ism --keep 90
  ctisam config bank.ism --tz America/New_York")]
    Config(ConfigArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Snapshot(args) => args.run(context),
            Self::Rollback(args) => args.run(context),
            Self::Revert(args) => args.run(context),
            Self::Free(args) => args.run(context),
            Self::Config(args) => args.run(context),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct RevertArgs {
    /// The point whose contents come back
    #[arg(long, value_name = "POINT")]
    to: String,

    /// Only these tables, separated by commas [default: every tracked table]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Vec<String>,

    #[command(flatten)]
    apply: ApplyArgs,
}

impl RevertArgs {
    fn run(self, context: &Context) -> Result<()> {
        let mut transaction = context.open(&self.apply.file)?.write()?;
        let view = transaction.view();
        let point = context.point(view, &self.to)?;
        let source = format!("revert to {}", name(view, &point)?);
        let new = self.apply.snapshot.snapshot(context, view)?.source(source);
        let tables: Vec<&str> = self.tables.iter().map(String::as_str).collect();
        let warnings = emptied_by(view, &point, &tables)?;

        // So that the revert can be reverted, and its own snapshot holds only what it changes.
        let open = open_changes(view)?;
        let kept = (open > 0).then(|| transaction.apply_snapshot(&new.ahead())).transpose()?;
        match tables[..] {
            [] => transaction.revert(point)?,
            _ => transaction.revert_tables(point, tables)?,
        };
        let snapshot = commit_snapshot(context, transaction, &new)?;
        context.warn_each(warnings);
        if let Some(number) = kept {
            context.note(format_args!("snapshot {number} keeps {}", plural(open, "open change")));
        }
        self.apply.tell(context, &snapshot)
    }
}

fn commit_snapshot(
    context: &Context,
    mut transaction: WriteTransaction,
    new: &NewSnapshot,
) -> Result<Snapshot> {
    let number = transaction.apply_snapshot(new)?;
    let snapshot = transaction.view().snapshot(number)?;
    transaction.commit()?;
    context.committed(format_args!("snapshot {number}"));
    Ok(snapshot)
}

#[derive(Args)]
pub struct ApplyArgs {
    /// The data file
    file: PathBuf,

    #[command(flatten)]
    snapshot: SnapshotArgs,

    /// Print the snapshot's number and counts as JSON
    #[arg(long)]
    json: bool,
}

impl ApplyArgs {
    fn run(self, context: &Context) -> Result<()> {
        let transaction = context.open(&self.file)?.write()?;
        let new = self.snapshot.snapshot(context, transaction.view())?;
        self.tell(context, &commit_snapshot(context, transaction, &new)?)
    }

    fn tell(&self, context: &Context, snapshot: &Snapshot) -> Result<()> {
        let (number, counts) = (snapshot.number, snapshot.total());
        if self.json {
            let rest = json!({"time": snapshot.time.to_string()});
            context.print(summary(Some(number), counts, rest))?;
        } else {
            for (table, counts) in snapshot.counts.iter().filter(|_| snapshot.counts.len() > 1) {
                context.note(format_args!("{table}: {}", spell(*counts)));
            }
            context.note(format_args!("snapshot {number}: {}", spell(counts)));
        }
        context.warn_near_limit(&self.file);
        Ok(())
    }
}

#[derive(Args)]
pub struct RollbackArgs {
    /// The data file
    file: PathBuf,

    /// The point to go back to; -1 undoes only the open changes
    #[arg(long, value_name = "POINT")]
    to: String,

    /// Do not ask; required off a terminal
    #[arg(long, short)]
    yes: bool,

    /// Go back even behind a consumer, which then needs a full copy
    #[arg(long)]
    force: bool,
}

impl RollbackArgs {
    fn run(self, context: &Context) -> Result<()> {
        context.check_mutable()?;
        let database = context.open(&self.file)?;
        let view = database.read()?;
        if view.settings().no_rollback {
            return Err(Error::NoRollback.into());
        }
        let point = context.point(&view, &self.to)?;
        if point == Point::Now {
            return Err(Failure::usage(
                "--to now would undo nothing; --to -1 undoes the open changes",
            ));
        }
        // While the question waits, a new snapshot could give `-2` or a label another meaning.
        let (name, target) = (name(&view, &point)?, Point::from(view.position(point)?));
        let loss = loss(&view, &target)?;
        context.warn_each(emptied_by(&view, &target, &[])?);
        drop(view);
        context.confirm(&format!("rolling back to {name} erases {loss}"), self.yes)?;
        if !self.yes && loss != self::loss(&*database.read()?, &target)? {
            return Err(Failure::refused("the file changed meanwhile; run the command again"));
        }
        let roll_back = if self.force { Database::force_rollback } else { Database::rollback };
        let undone = roll_back(&database, target)?;
        context.note(format_args!("rolled back to {name}, undoing {}", changes(undone)));
        Ok(())
    }
}

/// A warning for each of these tables, or else of all, that going back leaves without records.
fn emptied_by(view: &View, point: &Point, tables: &[&str]) -> Result<Vec<String>> {
    // A table with no history at the point is for the command itself to refuse or pass over.
    let was_empty = |table: Table<'_>| {
        let rows = table.as_of(point).and_then(|past| past.select(Where::all()));
        rows.is_ok_and(|mut rows| rows.next().is_none())
    };
    let mut warnings = Vec::new();
    for name in if tables.is_empty() { view.table_names() } else { tables.to_vec() } {
        let table = view.table(name)?;
        if table.count()? > 0 && was_empty(table) {
            warnings.push(format!(
                "this empties table {name:?}, which was created or first filled after that point"
            ));
        }
    }
    Ok(warnings)
}

fn loss(view: &View, target: &Point) -> Result<String> {
    let kept = view.snapshot(target.clone())?.number;
    let mut later = view.snapshots()?;
    later.retain(|snapshot| snapshot.number > kept);
    let applied = later.iter().fold(Counts::default(), |sum, snapshot| sum + snapshot.total());
    let snapshots = match &later[..] {
        [] => "no snapshot".into(),
        [only] => format!("snapshot {} ({})", only.number.0, changes(applied)),
        [first, .., last] => {
            let (count, first, last) = (later.len(), first.number.0, last.number.0);
            format!("{count} snapshots, {first} to {last} ({})", changes(applied))
        }
    };
    let loss = format!("{snapshots} and {}", plural(open_changes(view)?, "open change"));
    Ok(if is_snapshot(view, target)? {
        loss
    } else {
        format!("what was committed after it, out of {loss}")
    })
}

fn changes(counts: Counts) -> String {
    [(counts.inserts, "insert"), (counts.updates, "update"), (counts.deletes, "delete")]
        .map(|(count, kind)| plural(count, kind))
        .join(", ")
}

#[derive(Args)]
#[command(group = ArgGroup::new("extent").required(true))]
pub struct FreeArgs {
    /// The data file
    file: PathBuf,

    /// Make this point the beginning; it can still be viewed
    #[arg(long, value_name = "POINT", group = "extent")]
    through: Option<String>,

    /// Keep the changes of the newest N snapshots
    #[arg(long, value_name = "N", group = "extent")]
    keep: Option<usize>,

    /// Free the snapshots older than this, like 12h, 90d, 6w, 18mo or 7y
    #[arg(long, value_name = "AGE", group = "extent")]
    older_than: Option<String>,

    /// Free even past a consumer, which then needs a full copy
    #[arg(long)]
    force: bool,
}

impl FreeArgs {
    fn run(self, context: &Context) -> Result<()> {
        context.check_mutable()?;
        let database = context.open(&self.file)?;
        let through = self.through(context, &*database.read()?)?;
        let free = if self.force { Database::force_free } else { Database::free };
        let freed = through.map_or(Ok(0), |number| free(&database, number))?;
        context.committed("the freeing");
        match freed {
            0 => context.note("nothing to free"),
            freed => context.note(format_args!(
                "freed {}; history now begins at {}",
                plural(freed, "snapshot"),
                describe(&database.read()?.snapshot(Point::Beginning)?)
            )),
        }
        Ok(())
    }

    /// The snapshot that is to become the beginning.
    fn through(&self, context: &Context, view: &View) -> Result<Option<SnapshotNumber>> {
        if let Some(point) = &self.through {
            return Ok(Some(view.snapshot(context.point(view, point)?)?.number));
        }
        let mut snapshots = view.snapshots()?;
        if let Some(age) = &self.older_than {
            let cutoff = context.zone(view)?.ago(age)?;
            snapshots.retain(|snapshot| snapshot.time <= cutoff);
        }
        Ok(snapshots.iter().nth_back(self.keep.unwrap_or(0)).map(|snapshot| snapshot.number))
    }
}

#[derive(Args)]
pub struct ConfigArgs {
    /// The data file
    file: PathBuf,

    /// How many snapshots the file may hold, up to 1000000
    #[arg(long, value_name = "N")]
    max_snapshots: Option<u32>,

    /// As each snapshot is applied, free all but the newest N, though never past a consumer
    #[arg(long, value_name = "N")]
    keep: Option<u32>,

    /// Stop freeing snapshots as new ones are applied
    #[arg(long, conflicts_with = "keep")]
    no_keep: bool,

    /// Keep every committed change, or one a record in each snapshot
    #[arg(long, ignore_case = true)]
    track: Option<Track>,

    /// Refuse every rollback from now on; this cannot be undone
    #[arg(long)]
    no_rollback: bool,

    /// Take away the file's zone, so that points are read in the local one
    #[arg(long, conflicts_with = "tz")]
    no_tz: bool,

    /// Print the settings as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Track {
    Commits,
    Snapshots,
}

impl ConfigArgs {
    fn run(self, context: &Context) -> Result<()> {
        let database = context.open(&self.file)?;
        let sets_a_value = self.max_snapshots.or(self.keep).is_some() || self.track.is_some();
        let zone = context.given_zone();
        let sets_zone = zone.is_some() || self.no_tz;
        if sets_a_value || sets_zone || self.no_keep || self.no_rollback {
            let mut transaction = database.write()?;
            let mut settings = transaction.view().settings();
            settings.max_snapshots = self.max_snapshots.unwrap_or(settings.max_snapshots);
            settings.keep = self.keep.or(settings.keep).filter(|_| !self.no_keep);
            if let Some(track) = self.track {
                settings.track_commits = track == Track::Commits;
            }
            settings.no_rollback |= self.no_rollback;
            transaction.configure(settings)?;
            if sets_zone {
                transaction.set_zone(zone.as_ref())?;
            }
            transaction.commit()?;
            context.committed("the change of settings");
        }
        info::settings(&*database.read()?)?.print(context, self.json)
    }
}
