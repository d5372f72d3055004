//! What a free would remove, and whether it may. A dry run and the free itself both ask here.

use super::Point;
use super::consumers::{Stranding, check_consumers, consumer_holds};
use super::marks::{
    SnapshotMark, check_no_pin_in, is_pinned, snapshot_from, snapshot_through, snapshots_from,
};
use super::point::resolve;
use super::snapshot::exact_snapshot;
use crate::engine::btree::Direction;
use crate::engine::format::Sequence;
use crate::engine::table::View;
use crate::error::{Error, Result};
use crate::snapshot_number::SnapshotNumber;

/// History to be rid of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Unwanted {
    /// All up to a point, as [`free`](crate::Database::free) takes it.
    Through(Point),
    /// One snapshot, as [`thin`](crate::Database::thin) takes it.
    Snapshot(Point),
    /// Those that a [policy](crate::Retention) does not keep. The oldest are freed, as far as no other
    /// snapshot and no consumer lies before them. The rest are thinned, but for the newest snapshot.
    Snapshots(Vec<SnapshotNumber>),
}

/// What freeing some history comes to, from [`View::plan_free`].
#[derive(Clone, Debug)]
pub struct FreePlan {
    /// The snapshot that becomes the beginning, if that moves. All before it go.
    pub beginning: Option<SnapshotNumber>,
    /// The later snapshots that are thinned, oldest first.
    pub thinned: Vec<SnapshotNumber>,
    pub(crate) stranding: Stranding,
}

pub(crate) fn plan_free(
    view: &View,
    unwanted: &Unwanted,
    stranding: Stranding,
) -> Result<FreePlan> {
    let mut plan = FreePlan { beginning: None, thinned: Vec::new(), stranding };
    match unwanted {
        Unwanted::Through(point) => {
            plan.beginning = new_beginning(view, point, stranding)?.map(|it| it.number)
        }
        Unwanted::Snapshot(point) => plan.thinned.push(thinnable(view, point)?.0.number),
        Unwanted::Snapshots(numbers) => {
            let mut marks = Vec::new();
            for &number in numbers {
                let snapshot = exact_snapshot(view, &number.into())?;
                check_no_pin_in(view, snapshot.sequence..snapshot.sequence.next())?;
                marks.extend(
                    (snapshot.sequence > view.image.root.history.floor).then_some(snapshot),
                );
            }
            marks.sort_unstable_by_key(|snapshot| snapshot.number);
            marks.dedup_by_key(|snapshot| snapshot.number);
            let (leading, rest) = marks.split_at(count_leading(view, &marks, stranding)?);
            plan.beginning = leading.last().map(|snapshot| snapshot.number);
            for snapshot in rest {
                plan.thinned.extend(
                    snapshot_from(view, snapshot.sequence.next())?.map(|_| snapshot.number),
                );
            }
        }
    }
    Ok(plan)
}

/// The snapshot at or before a point, unless that is the beginning already.
pub(crate) fn new_beginning(
    view: &View,
    point: &Point,
    stranding: Stranding,
) -> Result<Option<SnapshotMark>> {
    let snapshot = snapshot_through(view, resolve(view, point)?)?;
    if snapshot.sequence <= view.image.root.history.floor {
        return Ok(None);
    }
    check_no_pin_in(view, Sequence::default()..snapshot.sequence)?;
    if stranding == Stranding::Refused {
        check_consumers(view, |position| position < snapshot.sequence)?;
    }
    Ok(Some(snapshot))
}

/// The snapshot that a point names, and the next one, which would get its changes.
pub(crate) fn thinnable(view: &View, point: &Point) -> Result<(SnapshotMark, SnapshotMark)> {
    let snapshot @ SnapshotMark { sequence, number } = exact_snapshot(view, point)?;
    check_no_pin_in(view, sequence..sequence.next())?;
    let problem = match snapshot_from(view, sequence.next())? {
        _ if sequence == view.image.root.history.floor => {
            "is the beginning; to be rid of it, free through a later one"
        }
        None => "is the newest, and its changes have none to fold into; apply another first",
        Some(next) => return Ok((snapshot, next)),
    };
    Err(Error::invalid(format!("snapshot {number} {problem}")))
}

/// How many of these snapshots, which ascend, can go by moving the beginning up to them. The others
/// have to be thinned.
pub(crate) fn count_leading(
    view: &View,
    unwanted: &[SnapshotMark],
    stranding: Stranding,
) -> Result<usize> {
    let floor = view.image.root.history.floor;
    if unwanted.is_empty() || is_pinned(view, floor)? {
        return Ok(0);
    }
    let needed = consumer_holds(view)?.into_iter().map(|(_, position)| position).min();
    let needed = needed.filter(|_| stranding == Stranding::Refused).unwrap_or(Sequence::NOW);
    let mut count = 0;
    for (snapshot, next) in snapshots_from(view, floor.next(), Direction::Forward)?.zip(unwanted) {
        if snapshot?.sequence != next.sequence || needed < next.sequence {
            break;
        }
        count += 1;
    }
    Ok(count)
}
