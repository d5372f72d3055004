//! The commits that history keeps apart, and what is known of who made a change.

use super::marks::{Mark, MarkKind, first_mark_from, marks_from, snapshot_from};
use super::{Changes, Gap, Point, changes_between};
use crate::engine::btree::Direction;
use crate::engine::format::Sequence;
use crate::engine::schema::Timestamp;
use crate::engine::table::{Change, Counts, View};
use crate::error::Result;
use crate::snapshot_number::SnapshotNumber;

/// The commit that a change was part of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Commit {
    /// Above the sequence of each of its changes, and below those of later commits.
    pub sequence: u64,
    /// When it was made.
    pub time: Timestamp,
    /// What the writer [said of it](crate::WriteTransaction::set_context).
    pub context: Option<String>,
}

impl Commit {
    /// The point just after it, which prints as its name, such as `commit:42`.
    pub fn point(&self) -> Point {
        Point::Commit(self.sequence)
    }

    pub(super) fn at(mark: Mark) -> Self {
        Self { sequence: mark.sequence.0, time: mark.time, context: mark.context }
    }
}

/// A commit with what it changed, from [`View::commits`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommitSummary {
    /// Its name, time and context.
    pub commit: Commit,
    /// The snapshot that holds it. None while that is open.
    pub snapshot: Option<SnapshotNumber>,
    /// Its changes, for each table that had any.
    pub counts: Vec<(String, Counts)>,
}

impl CommitSummary {
    /// The changes of all tables.
    pub fn total(&self) -> Counts {
        self.counts.iter().fold(Counts::default(), |total, (_, counts)| total + *counts)
    }
}

/// When a change was made and by whom, from [`CTInfo::audit`](crate::CTInfo::audit).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Audit {
    /// The time of its commit, if that is kept apart. Otherwise a time by which it had been made,
    /// such as its snapshot's. It is never later than that of a snapshot which was filled in.
    pub time: Option<Timestamp>,
    /// What the writer said of its commit.
    pub context: Option<String>,
    /// Its commit, if [`View::commits`] lists that.
    pub commit: Option<Point>,
}

pub(super) fn audit(view: &View, change: Sequence, latest: Option<Timestamp>) -> Result<Audit> {
    let Some(mark) = first_mark_from(view, change)? else { return Ok(Audit::default()) };
    Ok(Audit {
        time: Some(latest.map_or(mark.time, |latest| latest.min(mark.time))),
        commit: ends_commit(view, &mark)?.then_some(Point::Commit(mark.sequence.0)),
        context: mark.context,
    })
}

/// Whether the changes since the mark before this one are those of one commit.
pub(crate) fn ends_commit(view: &View, mark: &Mark) -> Result<bool> {
    let history = &view.image.root.history;
    Ok(match (mark.kind, &mark.context) {
        _ if mark.sequence <= history.floor => false,
        (MarkKind::Commit, _) | (MarkKind::Snapshot, Some(_)) => true,
        (MarkKind::Plain, Some(_)) => Gap::around(view, mark.sequence)?.is_none(),
        (MarkKind::Plain, None) => false,
        // A commit that ends by applying a snapshot has no mark but the snapshot's.
        (MarkKind::Snapshot, None) => {
            history.track_commits && Gap::folded_into(view, mark)?.is_none()
        }
    })
}

/// One table's changes, taken a mark at a time.
struct Tally<'a> {
    changes: Changes<'a>,
    next: Option<Change>,
}

impl Tally<'_> {
    fn up_to(&mut self, mark: Sequence) -> Result<Counts> {
        let mut counts = Counts::default();
        while let Some(change) = self.next.take_if(|change| change.sequence < mark) {
            counts += change.kind;
            self.next = self.changes.next_change()?;
        }
        Ok(counts)
    }
}

pub(crate) fn all_commits(view: &View) -> Result<impl Iterator<Item = Result<CommitSummary>>> {
    let mut tallies = Vec::new();
    for slot in view.tracked_slots() {
        let table = view.table_at(slot)?;
        let mut changes =
            changes_between(&table, table.floor(), Sequence::NOW, Direction::Forward)?;
        tallies.push(Tally { next: changes.next_change()?, changes });
    }
    let mut summarize = move |mark: Mark| {
        let mut counts = Vec::new();
        for tally in &mut tallies {
            let own = tally.up_to(mark.sequence)?;
            counts.extend((own.total() > 0).then(|| (tally.changes.table.name().to_owned(), own)));
        }
        if mark.kind == MarkKind::Snapshot && counts.is_empty() || !ends_commit(view, &mark)? {
            return Ok(None);
        }
        let snapshot = snapshot_from(view, mark.sequence)?.map(|snapshot| snapshot.number);
        Ok(Some(CommitSummary { commit: Commit::at(mark), snapshot, counts }))
    };
    let marks = marks_from(view, view.image.root.history.floor, Direction::Forward)?;
    Ok(marks.filter_map(move |mark| mark.and_then(&mut summarize).transpose()))
}
