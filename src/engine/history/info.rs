//! Where a row stands in its record's history. Nothing here is worked out until it is asked for.

use std::fmt;

use super::commits::{Audit, Commit, audit};
use super::marks::{first_mark_from, mark_at, snapshot_from};
use crate::engine::btree::after_prefix;
use crate::engine::format::Sequence;
use crate::engine::schema::{Key, Timestamp};
use crate::engine::table::{Change, ChangeKind, Row, Table};
use crate::error::Result;
use crate::snapshot_number::SnapshotNumber;

bitflags::bitflags! {
    /// What kind of change a row is, and what came before and after it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CTState: u8 {
        /// The version has no retained change: it predates tracking, or its change was freed.
        const UNTRACKED = 0x00;
        /// The change is an insert.
        const INSERT = 0x01;
        /// The change is an update.
        const UPDATE = 0x02;
        /// The change is a delete.
        const DELETE = 0x04;
        /// The record's next change is a delete.
        const MODIFIED_BY_DELETE = 0x10;
        /// The record's next change is an update.
        const MODIFIED_BY_UPDATE = 0x20;
        /// Either of those two. A version with neither, and no `DELETE`, is the active one.
        const CHANGED = 0x30;
        /// [`CTInfo::older`] has something to return.
        const PRIOR_VERSION = 0x40;
    }
}

impl From<ChangeKind> for CTState {
    fn from(kind: ChangeKind) -> Self {
        Self::from_bits_retain(kind as u8)
    }
}

/// `insert`, `update` or `delete`.
impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Insert => "insert",
            Self::Update => "update",
            Self::Delete => "delete",
        })
    }
}

/// A row with its place in its record's history, from [`Row::ct_info`] or [`Table::history`].
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let db = ctisam::Database::create(folder.path().join("bank.ism"))?;
/// # use ctisam::{Column, ColumnType, KeyDef, TableDef};
/// # let columns = [Column::new("id", ColumnType::Integer), Column::new("branch", ColumnType::Text)];
/// # let mut tx = db.write()?;
/// # tx.create_table("accounts", &TableDef::columns(columns).key(KeyDef::on(["id"])))?
/// #     .store_all([(1, "Oslo"), (2, "Rome")])?;
/// # tx.commit()?;
/// db.apply_snapshot()?;
/// let mut tx = db.write()?;
/// tx.table("accounts")?.write((1, "Lisbon"))?;
/// tx.commit()?;
///
/// let view = db.read()?;
/// let newest = view.table("accounts")?.read(1)?.expect("stored").ct_info()?;
/// assert_eq!(newest.state(), ctisam::CTState::UPDATE | ctisam::CTState::PRIOR_VERSION);
/// let older = newest.older()?.expect("superseded");
/// assert_eq!(older.row().get_as::<&str>("branch")?, "Oslo");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct CTInfo<'a> {
    row: Row<'a>,
    state: CTState,
    snapshot: Option<(SnapshotNumber, Timestamp)>,
    /// The deletion that an insert follows.
    previous: Option<Sequence>,
    next: Option<Sequence>,
}

pub(crate) fn ct_info<'a>(row: &Row<'a>) -> Result<CTInfo<'a>> {
    let (table, floor) = (row.table, row.table.floor());
    let sequence = row.change.map_or(row.version.sequence, |change| change.sequence);
    let mut info =
        CTInfo { row: *row, state: CTState::UNTRACKED, snapshot: None, previous: None, next: None };
    if sequence > floor {
        if row.change.is_none_or(|change| change.kind == ChangeKind::Insert && !change.is_net) {
            let change = table.change(sequence)?;
            info.row.change = Some(change.shown_as_is());
            info.previous =
                change.lineage.previous_after(floor).filter(|_| change.before.is_none());
        }
        if let Some(found) = snapshot_from(table.view, sequence)? {
            info.snapshot = Some((found.number, mark_at(table.view, found.sequence)?.time));
        }
    }
    if let Some(change) = info.row.change {
        info.state = change.kind.into();
        info.state.set(CTState::PRIOR_VERSION, change.before.is_some() || info.previous.is_some());
    }
    let since = sequence.max(floor);
    if table.is_tracked()
        && let Some(newest) =
            table.newest(&table.schema.record_id(&row.version)?)?.filter(|&newest| newest > since)
    {
        let next = table.first_change_after(since, newest)?;
        info.state.set(CTState::MODIFIED_BY_UPDATE, next.kind == ChangeKind::Update);
        info.state.set(CTState::MODIFIED_BY_DELETE, next.kind == ChangeKind::Delete);
        info.next = Some(next.sequence);
    }
    Ok(info)
}

impl<'a> CTInfo<'a> {
    /// Its state bits.
    pub fn state(&self) -> CTState {
        self.state
    }

    /// The snapshot that its change belongs to. None while that is open, or if it is untracked.
    pub fn snapshot(&self) -> Option<SnapshotNumber> {
        self.snapshot.map(|(number, _)| number)
    }

    /// The time of that snapshot.
    pub fn time(&self) -> Option<Timestamp> {
        self.snapshot.map(|(_, time)| time)
    }

    /// Orders its change among all the changes in the file.
    pub fn sequence(&self) -> u64 {
        self.row.change.map_or(self.row.version.sequence, |change| change.sequence).0
    }

    /// Its contents.
    pub fn row(&self) -> Row<'a> {
        self.row
    }

    /// Its change's commit, if that set a context or the file tracks commits. Otherwise it is the
    /// first mark after the change, such as its snapshot, and has no context.
    pub fn commit(&self) -> Result<Option<Commit>> {
        let Some(change) = self.row.change else { return Ok(None) };
        let mark = first_mark_from(self.row.table.view, change.sequence)?;
        Ok(mark.map(Commit::at))
    }

    /// When its change was made and by whom, as far as that is known. For a net row, its last change.
    pub fn audit(&self) -> Result<Audit> {
        let Some(change) = self.row.change else { return Ok(Audit::default()) };
        audit(self.row.table.view, change.sequence, self.time())
    }

    /// The record's previous version or deletion. For a net row, its version at the range's start.
    pub fn older(&self) -> Result<Option<CTInfo<'a>>> {
        let table = self.row.table;
        match self.previous {
            Some(deletion) => info_of(&table, &table.change(deletion)?).map(Some),
            None => self.row.before()?.map(|before| ct_info(&before)).transpose(),
        }
    }

    /// The record's next version or deletion. Like [`older`](Self::older) it shows this row's
    /// columns, unless it was written with later ones.
    pub fn newer(&self) -> Result<Option<CTInfo<'a>>> {
        let table = self.row.table;
        self.next.map(|next| info_of(&table, &table.change(next)?)).transpose()
    }
}

fn info_of<'a>(table: &Table<'a>, change: &Change) -> Result<CTInfo<'a>> {
    let mut row = table.change_row(change)?;
    if row.version.layout > table.layout.number {
        row.table.layout = table.schema.layout_of(&row.version)?;
    }
    ct_info(&row)
}

pub(crate) fn record_versions<'a, 'k>(
    table: &Table<'a>,
    key: impl Into<Key<'k>>,
) -> Result<Vec<CTInfo<'a>>> {
    let histories = histories_within(table, &table.probe(&key.into())?, |_| Ok(true))?;
    Ok(histories.collect::<Result<Vec<_>>>()?.concat())
}

pub(crate) fn histories<'a>(
    table: &Table<'a>,
) -> Result<impl Iterator<Item = Result<Vec<CTInfo<'a>>>> + use<'a>> {
    histories_within(table, &[], |_| Ok(true))
}

/// The histories of the records whose ids begin with `prefix`, and that have a wanted version.
pub(crate) fn histories_within<'a, W: Fn(&Row<'a>) -> Result<bool>>(
    table: &Table<'a>,
    prefix: &[u8],
    is_wanted: W,
) -> Result<impl Iterator<Item = Result<Vec<CTInfo<'a>>>> + use<'a, W>> {
    let table = *table;
    let records = table.records_ever(Some(prefix), after_prefix(prefix).as_deref())?;
    let histories = records.map(move |record| history_of(&table, record?, &is_wanted));
    Ok(histories.filter(|history| !matches!(history, Ok(versions) if versions.is_empty())))
}

/// Empty unless some version is wanted.
fn history_of<'a>(
    table: &Table<'a>,
    (id, newest): (&[u8], Sequence),
    is_wanted: impl Fn(&Row<'a>) -> Result<bool>,
) -> Result<Vec<CTInfo<'a>>> {
    let (first, changes) = table.record_history(id, newest)?;
    let first = first.map(|first| table.row(first));
    let rows = first.map(Ok).into_iter().chain(changes.iter().map(|it| table.change_row(it)));
    let mut verdicts = rows.map(|row| is_wanted(&row?));
    if verdicts.find(|verdict| !matches!(verdict, Ok(false))).transpose()?.is_none() {
        return Ok(Vec::new());
    }
    let untracked = first.map(|first| ct_info(&first));
    untracked.into_iter().chain(changes.iter().map(|change| info_of(table, change))).collect()
}
