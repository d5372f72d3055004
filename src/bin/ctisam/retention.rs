//! The commands that say how much history a file keeps.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use ctisam::{Database, Kept, Point, Retention, Snapshot, View};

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
                args.run(context, "unpinned", |database, point| database.unpin(point).map(drop))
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
        context.note(format_args!("{done} {}", describe(&snapshot)));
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
    #[arg(long, value_name = "N")]
    keep_daily: Option<u32>,

    /// The same for weeks, from Monday to Sunday
    #[arg(long, value_name = "N")]
    keep_weekly: Option<u32>,

    /// The same for months
    #[arg(long, value_name = "N")]
    keep_monthly: Option<u32>,

    /// The same for years
    #[arg(long, value_name = "N")]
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

/// A snapshot, and why it stays if it does.
type Verdict = (Snapshot, Option<String>);

impl FreeArgs {
    fn run(self, context: &Context) -> Result<()> {
        let extent = self.through.as_ref().or(self.snapshot.as_ref()).or(self.older_than.as_ref());
        if extent.is_none() && self.rules.retention().most().is_none() {
            return Err(Failure::usage(
                "say what to free, with --through, --snapshot, --older-than or the --keep flags",
            ));
        }
        let database = context.open(&self.file)?;
        let view = database.read()?;
        let (before, verdicts) = (view.snapshots()?, self.verdicts(context, &view)?);
        let named =
            self.snapshot.as_ref().map(|it| named_snapshot(context, &view, it)).transpose()?;
        drop(view);
        if self.dry_run {
            return verdicts.iter().try_for_each(|(snapshot, reason)| match reason {
                Some(reason) => {
                    context.print(format_args!("keep {}: {reason}", describe(snapshot)))
                }
                None => context.print(format_args!("free {}", describe(snapshot))),
            });
        }
        context.check_mutable()?;
        let unwanted = verdicts.iter().filter(|(_, reason)| reason.is_none());
        let unwanted: Vec<_> = unwanted.map(|(snapshot, _)| snapshot.number).collect();
        match (named, &self.through, self.force) {
            (Some(snapshot), ..) => database.thin(snapshot.number).map(|()| 1),
            (_, Some(_), force) => {
                let free = if force { Database::force_free } else { Database::free };
                unwanted.last().map_or(Ok(0), |&last| free(&database, last))
            }
            (.., true) => database.force_free_snapshots(&unwanted),
            (.., false) => database.free_snapshots(&unwanted),
        }?;
        context.committed("the freeing");
        tell_freed(context, &before, &database.read()?.snapshots()?);
        Ok(())
    }

    fn verdicts(&self, context: &Context, view: &View) -> Result<Vec<Verdict>> {
        let zone = context.zone(view)?;
        let judged = view.kept_by(&self.rules.retention(), &zone)?;
        let through = self
            .through
            .as_ref()
            .map(|it| Ok::<_, Failure>(view.snapshot(context.point(view, it)?)?.number))
            .transpose()?;
        let only =
            self.snapshot.as_ref().map(|it| named_snapshot(context, view, it)).transpose()?;
        let cutoff = self.older_than.as_ref().map(|age| zone.ago(age)).transpose()?;
        let verdict = |(snapshot, reasons): (Snapshot, Vec<Kept>)| {
            let reason = match (through, &only, cutoff) {
                (Some(through), ..) => (snapshot.number > through).then(|| "later".into()),
                (_, Some(only), _) => (snapshot.number != only.number).then(|| "not named".into()),
                (.., Some(_)) if snapshot.pinned => Some(Kept::Pinned.to_string()),
                (.., Some(cutoff)) => (snapshot.time > cutoff).then(|| "younger".into()),
                _ => (!reasons.is_empty())
                    .then(|| reasons.iter().map(Kept::to_string).collect::<Vec<_>>().join(", ")),
            };
            (snapshot, reason)
        };
        let verdicts: Vec<Verdict> = judged.into_iter().map(verdict).collect();
        match verdicts
            .iter()
            .find(|(it, reason)| it.pinned && reason.is_none() && Some(it.number) != through)
        {
            Some((pinned, _)) => Err(Failure::refused(format!(
                "{} is pinned; `ctisam unpin FILE {}` takes the pin away",
                describe(pinned),
                pinned.number
            ))),
            None => Ok(verdicts),
        }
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
