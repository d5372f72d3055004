//! Which snapshots a policy keeps.

use std::collections::BTreeSet;
use std::fmt;

use super::marks::{SnapshotMark, mark_at, pins_from, snapshots_from};
use super::snapshot::{Snapshot, describe_snapshot};
use crate::engine::btree::Direction;
use crate::engine::format::Sequence;
use crate::engine::schema::{Timestamp, Zone};
use crate::engine::table::View;
use crate::error::Result;

/// Which snapshots to keep. One stays if any rule keeps it, or if it is pinned. With no rule, all stay.
///
/// A rule for a period keeps the last snapshot of each of the newest periods that have any. While
/// there are fewer such periods than it asks for, it keeps the oldest snapshot too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retention {
    /// How many of the newest.
    pub last: Option<u32>,
    /// For how many days.
    pub daily: Option<u32>,
    /// For how many weeks, which run from Monday to Sunday.
    pub weekly: Option<u32>,
    /// For how many months.
    pub monthly: Option<u32>,
    /// For how many years.
    pub yearly: Option<u32>,
}

/// Why a [`Retention`] keeps a snapshot. It prints in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kept {
    /// It is among the newest.
    Last,
    /// It is the last of its day.
    Daily,
    /// It is the last of its week.
    Weekly,
    /// It is the last of its month.
    Monthly,
    /// It is the last of its year.
    Yearly,
    /// It is the oldest, and a rule has not had all its periods yet.
    Oldest,
    /// It is pinned.
    Pinned,
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Retention {
    fn rules(&self) -> impl Iterator<Item = (Kept, u32)> {
        let counts = [self.last, self.daily, self.weekly, self.monthly, self.yearly];
        let rules = [Kept::Last, Kept::Daily, Kept::Weekly, Kept::Monthly, Kept::Yearly];
        rules.into_iter().zip(counts).filter_map(|(rule, count)| Some((rule, count?)))
    }

    /// The most snapshots that its rules keep, unless it has none.
    pub fn most(&self) -> Option<u64> {
        self.rules().map(|(_, count)| u64::from(count)).reduce(|sum, count| sum + count)
    }

    pub(crate) fn has_periods(&self) -> bool {
        self.rules().any(|(rule, _)| rule != Kept::Last)
    }

    /// Judges snapshots by their times, which are newest first.
    fn judge(&self, times: &[Timestamp], zone: &Zone) -> Result<Vec<Vec<Kept>>> {
        let mut reasons =
            vec![Vec::from_iter(self.most().is_none().then_some(Kept::Last)); times.len()];
        for (rule, mut left) in self.rules() {
            let mut previous = None;
            for (place, (&time, reasons)) in times.iter().zip(&mut reasons).enumerate() {
                if left == 0 {
                    break;
                }
                let period =
                    if rule == Kept::Last { place as i64 } else { period(rule, zone, time)? };
                if previous.replace(period) != Some(period) {
                    reasons.push(rule);
                    left -= 1;
                } else if place + 1 == times.len() && !reasons.contains(&Kept::Oldest) {
                    reasons.push(Kept::Oldest);
                }
            }
        }
        Ok(reasons)
    }
}

/// A number that all the times of one period share.
fn period(rule: Kept, zone: &Zone, time: Timestamp) -> Result<i64> {
    let date = zone.date_at(time)?;
    let (year, part) = match rule {
        Kept::Weekly => (date.iso_week_date().year(), date.iso_week_date().week().into()),
        Kept::Monthly => (date.year(), date.month().into()),
        Kept::Yearly => (date.year(), 0),
        _ => (date.year(), date.day_of_year()),
    };
    Ok(i64::from(year) * 1_000 + i64::from(part))
}

/// Each applied snapshot, oldest first, with the reasons to keep it once another has been applied at
/// the time of `coming`.
pub(crate) fn judge_snapshots(
    view: &View,
    retention: &Retention,
    zone: &Zone,
    coming: Option<Timestamp>,
) -> Result<Vec<(SnapshotMark, Vec<Kept>)>> {
    let start = view.image.root.history.floor.next();
    let snapshots: Vec<_> =
        snapshots_from(view, start, Direction::Forward)?.collect::<Result<_>>()?;
    let mut times = Vec::from_iter(coming);
    for snapshot in snapshots.iter().rev() {
        let mark = retention.has_periods().then(|| mark_at(view, snapshot.sequence)).transpose()?;
        times.push(mark.map_or(Timestamp::from_micros(0), |mark| mark.time));
    }
    let pins: BTreeSet<Sequence> = pins_from(view, start)?.collect::<Result<_>>()?;
    let mut judged: Vec<_> =
        snapshots.into_iter().zip(retention.judge(&times, zone)?.into_iter().rev()).collect();
    for (snapshot, reasons) in &mut judged {
        reasons.extend(pins.contains(&snapshot.sequence).then_some(Kept::Pinned));
    }
    Ok(judged)
}

pub(crate) fn kept_by(
    view: &View,
    retention: &Retention,
    zone: &Zone,
) -> Result<Vec<(Snapshot, Vec<Kept>)>> {
    let judged = judge_snapshots(view, retention, zone, None)?.into_iter();
    judged
        .map(|(snapshot, reasons)| Ok((describe_snapshot(view, snapshot.number)?, reasons)))
        .collect()
}
