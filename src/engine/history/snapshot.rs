//! Snapshots, and what is recorded with them.

use super::marks::{
    Details, SnapshotMark, is_pinned, malformed, mark_at, snapshot_details, snapshot_through,
    snapshots_from,
};
use super::point::resolve;
use super::{Gap, Point, Thinned};
use crate::engine::btree::Direction;
use crate::engine::format::Sequence;
use crate::engine::schema::Timestamp;
use crate::engine::table::{Counts, Table, View};
use crate::error::{Error, Result};
use crate::limits;
use crate::snapshot_number::SnapshotNumber;

/// A numbered point in history, and the changes that led up to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Snapshot {
    /// Its number.
    pub number: SnapshotNumber,
    /// When it was applied, or the time that it was given.
    pub time: Timestamp,
    /// A name to find it by.
    pub label: Option<String>,
    /// A note for people.
    pub message: Option<String>,
    /// Where its data came from, such as the name of an extract.
    pub source: Option<String>,
    /// The files that its data came from.
    pub inputs: Vec<Input>,
    /// The changes since the snapshot before, for each table that had any. The beginning has none.
    pub counts: Vec<(String, Counts)>,
    /// Whether it is [pinned](crate::Database::pin).
    pub pinned: bool,
    /// The snapshots that have been thinned out just after it. The next one has their changes.
    pub thinned_after: Option<Thinned>,
}

impl Snapshot {
    /// The changes of all tables.
    pub fn total(&self) -> Counts {
        self.counts.iter().fold(Counts::default(), |total, (_, counts)| total + *counts)
    }
}

/// A file that a snapshot's data came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// Its name.
    pub name: String,
    /// Its length.
    pub size_bytes: u64,
    /// The SHA-256 of its bytes.
    pub sha256: [u8; 32],
    /// The present name of the table that it was loaded into, if that is known and still there.
    pub table: Option<String>,
    /// That table's id, or 0.
    pub(crate) table_id: u32,
}

/// What to record with a snapshot that is being applied. All of it is optional.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewSnapshot {
    pub(crate) label: Option<String>,
    pub(crate) message: Option<String>,
    pub(crate) source: Option<String>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) time: Option<Timestamp>,
    pub(crate) pinned: bool,
}

impl NewSnapshot {
    /// A snapshot of the present, with no label.
    pub fn new() -> Self {
        Self::default()
    }

    /// A name to find it by. It must not read as a number, a time, a commit, `beginning` or `now`.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// A note for people.
    #[must_use]
    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Where its data came from.
    #[must_use]
    pub fn source(self, source: impl Into<String>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// Adds a file that its data came from.
    #[must_use]
    pub fn input(mut self, name: impl Into<String>, size_bytes: u64, sha256: [u8; 32]) -> Self {
        self.inputs.push(Input { name: name.into(), size_bytes, sha256, table: None, table_id: 0 });
        self
    }

    /// Says that the inputs added since the last such call were loaded into `table`. The snapshot
    /// then shows that it loaded the table, even if no record changed.
    #[must_use]
    pub fn loaded_into(mut self, table: &Table<'_>) -> Self {
        let added = self.inputs.iter_mut().rev().take_while(|input| input.table_id == 0);
        added.for_each(|input| input.table_id = table.id());
        self
    }

    /// A past time, for back-filling. It must not be before the previous snapshot's.
    #[must_use]
    pub fn at(self, time: Timestamp) -> Self {
        Self { time: Some(time), ..self }
    }

    /// [Pins](crate::Database::pin) it from the start.
    #[must_use]
    pub fn pinned(self) -> Self {
        Self { pinned: true, ..self }
    }

    /// A snapshot to apply just ahead of this one, so that changes which were open already do not
    /// pass for this one's. It has the same time, and its source says what it came before.
    #[must_use]
    pub fn ahead(&self) -> Self {
        let source = self.source.as_ref().map(|source| format!("before {source}"));
        Self { source, time: self.time, ..Self::default() }
    }

    pub(crate) fn check_texts(&self) -> Result<()> {
        limits::check("inputs of a snapshot", self.inputs.len(), limits::INPUTS)?;
        let names = self.inputs.iter().map(|input| &input.name);
        for text in [&self.message, &self.source].into_iter().flatten().chain(names) {
            limits::check(
                "bytes in a snapshot's message or source",
                text.len(),
                limits::MESSAGE_BYTES,
            )?;
        }
        let Some(label) = &self.label else { return Ok(()) };
        limits::check_name("label", label)?;
        if !matches!(Point::from(label), Point::Label(_)) {
            let problem =
                "would read as a number, a time or another point; put a word in front of it";
            return Err(Error::invalid(format!("the label {label:?} {problem}")));
        }
        Ok(())
    }
}

pub(crate) fn all_snapshots(view: &View) -> Result<Vec<Snapshot>> {
    snapshots_from(view, Sequence::default(), Direction::Forward)?
        .map(|found| describe_snapshot(view, found?.number))
        .collect()
}

pub(crate) fn snapshots_back_from(
    view: &View,
    point: impl Into<Point>,
) -> Result<impl Iterator<Item = Result<Snapshot>>> {
    let start = resolve(view, &point.into())?;
    Ok(snapshots_from(view, start, Direction::Backward)?
        .map(|found| describe_snapshot(view, found?.number)))
}

pub(crate) fn snapshot_count(view: &View) -> u32 {
    view.image.root.history.snapshots
}

pub(crate) fn snapshot_at(view: &View, point: impl Into<Point>) -> Result<Snapshot> {
    describe_snapshot(view, snapshot_through(view, resolve(view, &point.into())?)?.number)
}

/// The snapshot that a point names, where no other will do.
pub(crate) fn exact_snapshot(view: &View, point: &Point) -> Result<SnapshotMark> {
    let sequence = resolve(view, point)?;
    match snapshot_through(view, sequence)? {
        snapshot if snapshot.sequence == sequence => Ok(snapshot),
        SnapshotMark { number, .. } => Err(Error::invalid(format!(
            "{point} is not a snapshot; the last one before it is {number}"
        ))),
    }
}

pub(crate) fn open_counts(view: &View) -> Result<Vec<(String, Counts)>> {
    let all =
        view.tables().map(|table| table.map(|table| (table.name().to_owned(), table.state.open)));
    all.filter(|counts| !matches!(counts, Ok((_, open)) if open.total() == 0)).collect()
}

pub(super) fn describe_snapshot(view: &View, number: SnapshotNumber) -> Result<Snapshot> {
    let Details { sequence, names, counts } =
        snapshot_details(view, number)?.ok_or_else(malformed)?;
    let name_of = |id| Some(view.catalog.schemas()[view.slot_with_id(id)?].name.clone());
    let counts = counts
        .into_iter()
        .filter(|_| sequence > view.image.root.history.floor)
        .filter_map(|(id, counts)| Some((name_of(id)?, counts)))
        .collect();
    let NewSnapshot { label, message, source, mut inputs, .. } = names;
    inputs.iter_mut().for_each(|input| input.table = name_of(input.table_id));
    let time = mark_at(view, sequence)?.time;
    let thinned_after = Gap::after(view, sequence)?.map(|gap| gap.describe(view)).transpose()?;
    let pinned = is_pinned(view, sequence)?;
    Ok(Snapshot { number, time, label, message, source, inputs, counts, pinned, thinned_after })
}
