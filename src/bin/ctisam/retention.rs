//! The commands that say how much history a file keeps.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, Subcommand, ValueEnum, value_parser};
use ctisam::{Database, FreePlan, Kept, Point, Retention, Snapshot, Unwanted, View};

use crate::wording::{describe, is_snapshot};
use crate::{Context, Failure, Result, exit, info};

#[derive(Subcommand)]
pub enum Command {
    /// Drop history, from its old end or its middle, so that its space is used again
    #[command(after_help = "Examples:
  ctisam free bank.ism --keep-daily 30 --keep-monthly 84 --dry-run
  ctisam free bank.ism --snapshot 12
  ctisam free bank.ism --older-than 90d")]
    Free(FreeArgs),

    /// Keep a snapshot from every free, policy and rollback
    #[command(after_help = "Example:\n  ctisam pin bank.ism year-end")]
    Pin(PinArgs),

    /// Take a snapshot's pin away
    #[command(after_help = "Example:\n  ctisam unpin bank.ism year-end")]
    Unpin(PinArgs),

    /// Show or change a file's settings
    ///
    /// The rules for keeping are applied with each new snapshot, which frees those that no rule keeps.
    /// Here --tz gives the file a zone, in which points, --at and those rules are read from then on.
    #[command(after_help = "Examples:
  ctisam config bank.ism --keep-daily 30 --keep-monthly 84
  ctisam config bank.ism --tz America/New_York")]
    Config(ConfigArgs),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Free(args) => args.run(context),
            Self::Pin(args) => {
                args.run(context, "pinned", |database, point| database.pin(point).map(drop))
            }
            Self::Unpin(args) => {
                args.run(context, "not pinned", |database, point| database.unpin(point).map(drop))
            }
            Self::Config(args) => args.run(context),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct PinArgs {
    /// The data file
    file: PathBuf,

    /// The snapshot
    point: String,
}

impl PinArgs {
    fn run(
        self,
        context: &Context,
        done: &str,
        change: fn(&Database, Point) -> ctisam::Result<()>,
    ) -> Result<()> {
        context.check_mutable()?;
        let database = context.open(&self.file)?;
        let snapshot = named_snapshot(context, &*database.read()?, &self.point)?;
        change(&database, snapshot.number.into())?;
        context.note(format_args!("{} is {done}", describe(&snapshot)));
        Ok(())
    }
}

/// The snapshot that a point names, which must be one.
fn named_snapshot(context: &Context, view: &View, text: &str) -> Result<Snapshot> {
    let point = context.point(view, text)?;
    let snapshot = view.snapshot(&point)?;
    if !is_snapshot(view, &point)? {
        return Err(Failure::refused(format!(
            "{text:?} is not a snapshot; the last one before it is {}",
            describe(&snapshot)
        )));
    }
    Ok(snapshot)
}

#[derive(Args)]
#[group(id = "rules", multiple = true)]
struct Rules {
    /// Keep the newest N snapshots
    #[arg(long, value_name = "N")]
    keep: Option<u32>,

    /// Keep the last snapshot of each of the newest N days that have any
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    keep_daily: Option<u32>,

    /// The same for weeks, from Monday to Sunday
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    keep_weekly: Option<u32>,

    /// The same for months
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    keep_monthly: Option<u32>,

    /// The same for years
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    keep_yearly: Option<u32>,
}

impl Rules {
    fn retention(&self) -> Retention {
        let mut retention = Retention::default();
        (retention.last, retention.daily, retention.weekly) =
            (self.keep, self.keep_daily, self.keep_weekly);
        (retention.monthly, retention.yearly) = (self.keep_monthly, self.keep_yearly);
        retention
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("extent").conflicts_with("rules"))]
pub struct FreeArgs {
    /// The data file
    file: PathBuf,

    /// Make this point the beginning; it can still be viewed
    #[arg(long, value_name = "POINT", group = "extent")]
    through: Option<String>,

    /// Remove this one snapshot, whose changes fold into the next
    #[arg(long, value_name = "POINT", group = "extent")]
    snapshot: Option<String>,

    /// Free the snapshots older than this, like 12h, 90d, 6w, 18mo or 7y
    #[arg(long, value_name = "AGE", group = "extent")]
    older_than: Option<String>,

    #[command(flatten)]
    rules: Rules,

    /// List what would go, and why each of the rest stays
    #[arg(long)]
    dry_run: bool,

    /// Move the beginning even past a consumer, which then needs a full copy
    #[arg(long)]
    force: bool,
}

impl FreeArgs {
    fn run(self, context: &Context) -> Result<()> {
        let database = context.open(&self.file)?;
        let view = database.read()?;
        let judged = view.kept_by(&self.rules.retention(), &context.zone(&view)?)?;
        let unwanted = self.unwanted(context, &view, &judged)?;
        let plan =
            if self.force { view.plan_forced_free(&unwanted) } else { view.plan_free(&unwanted) }?;
        if self.dry_run {
            return judged.iter().try_for_each(|(snapshot, reasons)| {
                context.print(self.fate(snapshot, reasons, &unwanted, &plan))
            });
        }
        let before = view.snapshots()?;
        drop(view);
        context.check_mutable()?;
        database.free_planned(&plan)?;
        context.committed("the freeing");
        tell_freed(context, &before, &database.read()?.snapshots()?);
        Ok(())
    }

    fn unwanted(
        &self,
        context: &Context,
        view: &View,
        judged: &[(Snapshot, Vec<Kept>)],
    ) -> Result<Unwanted> {
        if let Some(point) = &self.through {
            return Ok(Unwanted::Through(context.point(view, point)?));
        }
        if let Some(point) = &self.snapshot {
            return Ok(Unwanted::Snapshot(context.point(view, point)?));
        }
        let cutoff = match &self.older_than {
            Some(age) => Some(context.zone(view)?.ago(age)?),
            None if self.rules.retention().most().is_some() => None,
            None => {
                return Err(Failure::usage(
                    "say what to free, with --through, --snapshot, --older-than or the --keep flags",
                ));
            }
        };
        let is_unwanted = |(snapshot, reasons): &&(Snapshot, Vec<Kept>)| {
            cutoff.map_or(reasons.is_empty(), |cutoff| snapshot.time <= cutoff && !snapshot.pinned)
        };
        Ok(Unwanted::Snapshots(judged.iter().filter(is_unwanted).map(|it| it.0.number).collect()))
    }

    /// A line that says what becomes of a snapshot, and why.
    fn fate(
        &self,
        snapshot: &Snapshot,
        reasons: &[Kept],
        unwanted: &Unwanted,
        plan: &FreePlan,
    ) -> String {
        let (number, name) = (snapshot.number, describe(snapshot));
        let reason = match unwanted {
            _ if Some(number) == plan.beginning => {
                return format!("free {name}: it can still be viewed, as the beginning");
            }
            _ if Some(number) < plan.beginning || plan.thinned.binary_search(&number).is_ok() => {
                return format!("free {name}");
            }
            Unwanted::Snapshots(numbers) if numbers.binary_search(&number).is_ok() => {
                "newest".into()
            }
            _ if self.rules.retention().most().is_some() => {
                reasons.iter().map(Kept::to_string).collect::<Vec<_>>().join(", ")
            }
            _ if snapshot.pinned => Kept::Pinned.to_string(),
            Unwanted::Snapshot(_) => "not named".into(),
            _ => "later".into(),
        };
        format!("keep {name}: {reason}")
    }
}

fn tell_freed(context: &Context, before: &[Snapshot], after: &[Snapshot]) {
    let gone = exit::gone(before, after);
    match after.first().filter(|&first| before.first().map(|it| it.number) != Some(first.number)) {
        _ if gone.is_empty() => context.note("nothing to free"),
        Some(beginning) => context
            .note(format_args!("freed {gone}; history now begins at {}", describe(beginning))),
        None => context.note(format_args!("freed {gone}")),
    }
}

#[derive(Args)]
pub struct ConfigArgs {
    /// The data file
    file: PathBuf,

    /// How many snapshots the file may hold, up to 1000000
    #[arg(long, value_name = "N")]
    max_snapshots: Option<u32>,

    #[command(flatten)]
    rules: Rules,

    /// Drop every rule for keeping, and so stop freeing, but for the rules given with this
    #[arg(long)]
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
        let sets_a_value = self.max_snapshots.is_some()
            || self.rules.retention().most().is_some()
            || self.track.is_some();
        let zone = context.given_zone();
        let sets_zone = zone.is_some() || self.no_tz;
        if sets_a_value || sets_zone || self.no_keep || self.no_rollback {
            let mut transaction = database.write()?;
            let mut settings = transaction.view().settings();
            settings.max_snapshots = self.max_snapshots.unwrap_or(settings.max_snapshots);
            for (rule, given) in [
                (&mut settings.keep, self.rules.keep),
                (&mut settings.keep_daily, self.rules.keep_daily),
                (&mut settings.keep_weekly, self.rules.keep_weekly),
                (&mut settings.keep_monthly, self.rules.keep_monthly),
                (&mut settings.keep_yearly, self.rules.keep_yearly),
            ] {
                *rule = given.or(rule.filter(|_| !self.no_keep));
            }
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
