//! Making marks, and applying snapshots.

use super::marks::{Details, Mark, MarkKey, SnapshotMark, malformed};
use super::{Editor, MarkKind, Point, SnapshotNumber};
use crate::format::{Decoder, Encoder, Item, Sequence};
use crate::os::random;
use crate::table::{Counts, Table, View};
use crate::{Error, Result, Timestamp, limits};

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
    pub(super) table_id: u32,
}

/// What to record with a snapshot that is being applied. All of it is optional.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewSnapshot {
    pub(super) label: Option<String>,
    pub(super) message: Option<String>,
    pub(super) source: Option<String>,
    pub(super) inputs: Vec<Input>,
    time: Option<Timestamp>,
}

impl NewSnapshot {
    /// A snapshot of the present, with no label.
    pub fn new() -> Self {
        Self::default()
    }

    /// A name to find it by. It must not read as a number, a time, `beginning` or `now`.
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

    /// A snapshot to apply just ahead of this one, so that changes which were open already do not
    /// pass for this one's. It has the same time, and its source says what it came before.
    #[must_use]
    pub fn ahead(&self) -> Self {
        let source = self.source.as_ref().map(|source| format!("before {source}"));
        Self { source, time: self.time, ..Self::default() }
    }

    fn check_texts(&self) -> Result<()> {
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

/// How a file keeps its history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// How many applied snapshots the file retains before it refuses another.
    pub max_snapshots: u32,
    /// If set, applying a snapshot frees all but this many, though never past a consumer.
    pub keep: Option<u32>,
    /// Whether every commit is a mark, so that no committed change is folded away.
    pub track_commits: bool,
    /// Whether rollback is refused. Once set, it stays.
    pub no_rollback: bool,
}

impl View {
    /// How the file keeps its history.
    pub fn settings(&self) -> Settings {
        let history = &self.image.root.history;
        Settings {
            max_snapshots: history.max_snapshots,
            keep: Some(history.keep).filter(|&keep| keep > 0),
            track_commits: history.track_commits,
            no_rollback: history.no_rollback,
        }
    }
}

impl Editor {
    pub fn configure(&mut self, settings: Settings) -> Result<()> {
        let old = self.view.settings();
        limits::check(
            "snapshots to retain",
            settings.max_snapshots as usize,
            limits::SNAPSHOTS as usize,
        )?;
        let problem = match settings {
            _ if settings == old => return Ok(()),
            Settings { no_rollback: false, .. } if old.no_rollback => {
                "the file is marked no rollback, for good"
            }
            Settings { max_snapshots: 0, .. } | Settings { keep: Some(0), .. } => {
                "a file must retain at least 1 snapshot"
            }
            Settings { keep: Some(keep), max_snapshots, .. } if keep > max_snapshots => {
                "the number of snapshots to keep is above the file's limit; raise the limit too"
            }
            _ => return self.change_structure(|editor| editor.save_settings(settings)),
        };
        Err(Error::invalid(problem))
    }

    fn save_settings(&mut self, settings: Settings) -> Result<()> {
        let history = self.history_mut();
        let starts_tracking = settings.track_commits && !history.track_commits;
        (history.max_snapshots, history.keep) =
            (settings.max_snapshots, settings.keep.unwrap_or(0));
        (history.track_commits, history.no_rollback) =
            (settings.track_commits, settings.no_rollback);
        self.wants_mark |= starts_tracking && self.history().has_unmarked_changes();
        Ok(())
    }

    /// Creates snapshot 0, unless it has been. True if it did.
    pub(super) fn begin_tracking(&mut self) -> Result<bool> {
        if self.history().floor > Sequence::default() {
            return Ok(false);
        }
        let mark = self.new_mark(MarkKind::Snapshot);
        self.add_mark(&mark, Some(&NewSnapshot::new()))?;
        let history = self.history_mut();
        (history.floor, history.purged, history.snapshots) = (mark.sequence, mark.sequence, 0);
        history.first_micros = mark.time.micros();
        Ok(true)
    }

    pub(super) fn check_tracking(&self) -> Result<()> {
        if self.history().floor == Sequence::default() {
            return Err(Error::invalid(
                "no table of the file is tracked; create one, or turn tracking on",
            ));
        }
        Ok(())
    }

    pub fn apply_snapshot(&mut self, new: &NewSnapshot) -> Result<SnapshotNumber> {
        self.check_tracking()?;
        new.check_texts()?;
        let now = self.new_mark(MarkKind::Snapshot);
        let mark = Mark { time: self.check_time(new.time, now.time)?, ..now };
        let history = *self.history();
        let excess =
            if history.keep == 0 { 0 } else { history.snapshots.saturating_sub(history.keep - 1) };
        let (freeable, floor) = self.freeable(excess)?;
        if history.snapshots - freeable >= history.max_snapshots {
            let held_by = self.view.consumer_before_first_snapshot()?.filter(|_| history.keep > 0);
            return Err(Error::SnapshotLimit { limit: history.max_snapshots, held_by });
        }
        self.check_collisions()?;
        self.change(|editor| {
            if freeable > 0 {
                editor.raise_floor(floor)?;
                editor.purge(usize::MAX)?;
            }
            editor.log_mark(&mark, Some(new))
        })?;
        Ok(SnapshotNumber(history.next_snapshot))
    }

    fn check_time(&self, given: Option<Timestamp>, now: Timestamp) -> Result<Timestamp> {
        let Some(time) = given else { return Ok(now) };
        let SnapshotMark { sequence, number } = self.view.snapshot_through(Sequence::NOW)?;
        let previous = self.view.mark_at(sequence)?.time;
        if time > now {
            Err(Error::invalid(format!(
                "a snapshot cannot be dated {time}, which is in the future"
            )))
        } else if time < previous && number.0 > 0 {
            Err(Error::invalid(format!(
                "a snapshot cannot be dated {time}, before snapshot {number} at {previous}; back-fill oldest first"
            )))
        } else {
            Ok(time)
        }
    }

    /// A mark for this moment. Its time never goes back, even if the clock does.
    fn new_mark(&self, kind: MarkKind) -> Mark {
        let time = Timestamp::now().max(Timestamp::from_micros(self.history().last_micros));
        Mark {
            sequence: self.next_sequence(),
            kind,
            id: random(),
            time,
            context: self.context.clone(),
        }
    }

    /// Keeps the changes so far apart from those to come, unless a mark does so already.
    pub(super) fn stop_folding(&mut self) -> Result<()> {
        if !self.history().has_unmarked_changes() {
            return Ok(());
        }
        self.change(|editor| editor.mark(MarkKind::Plain))
    }

    pub(super) fn mark(&mut self, kind: MarkKind) -> Result<()> {
        self.log_mark(&self.new_mark(kind), None)
    }

    fn log_mark(&mut self, mark: &Mark, snapshot: Option<&NewSnapshot>) -> Result<()> {
        let mut item = Vec::new();
        mark.encode(item.varint(mark.sequence.0));
        if let Some(snapshot) = snapshot {
            snapshot.encode(&mut item);
            snapshot.encode_inputs(&mut item);
            if !snapshot.inputs.is_empty() {
                self.use_format_2();
            }
        }
        self.append(Item::Mark(&item))?;
        self.add_mark(mark, snapshot)
    }

    pub(super) fn replay_mark(&mut self, item: &[u8]) -> Result<()> {
        let item = &mut Decoder(item);
        let sequence = item
            .varint()
            .filter(|&number| (self.next_sequence().0..Sequence::LIMIT).contains(&number));
        let mark = sequence
            .and_then(|sequence| Mark::decode(Sequence(sequence), item))
            .ok_or_else(malformed)?;
        let snapshot = (mark.kind == MarkKind::Snapshot).then(|| {
            NewSnapshot::decode(item).and_then(|it| it.decode_inputs(item)).ok_or_else(malformed)
        });
        self.add_mark(&mark, snapshot.transpose()?.as_ref())
    }

    fn add_mark(&mut self, mark: &Mark, snapshot: Option<&NewSnapshot>) -> Result<()> {
        if let Some(names) = snapshot {
            self.add_snapshot(mark, names)?;
        } else if mark.kind == MarkKind::Commit {
            self.set_mark_entry(MarkKey::Commit(mark.time, mark.sequence), &[])?;
        }
        self.wants_mark = false;
        let history = self.history_mut();
        (history.sequence, history.last_mark) = (mark.sequence, mark.sequence);
        history.last_micros = history.last_micros.max(mark.time.micros());
        self.save_mark(mark)
    }

    fn add_snapshot(&mut self, mark: &Mark, names: &NewSnapshot) -> Result<()> {
        let mut counts = Vec::new();
        for slot in self.view.slots() {
            let table = self.table(slot)?;
            if table.state.open.total() > 0 {
                counts.push((table.id(), std::mem::take(&mut self.trees(slot)?.1.open)));
            }
        }
        let history = self.history_mut();
        let (number, floor) = (SnapshotNumber(history.next_snapshot), history.floor);
        history.next_snapshot += 1;
        history.snapshots = history.snapshots.saturating_add(1);
        // Times never decrease, so back-filling takes snapshot 0 back with it.
        if number.0 > 0 && mark.time.micros() < history.first_micros {
            history.first_micros = mark.time.micros();
            self.save_mark(&Mark { time: mark.time, ..self.view.mark_at(floor)? })?;
        }
        if let Some(label) = &names.label {
            self.set_mark_entry(MarkKey::Label(label, number), &[])?;
        }
        self.set_mark_entry(MarkKey::Snapshot(mark.sequence), Vec::new().varint(number.0))?;
        self.set_mark_entry(
            MarkKey::Details(number),
            &Details { sequence: mark.sequence, names: names.clone(), counts }.encode(),
        )
    }
}
