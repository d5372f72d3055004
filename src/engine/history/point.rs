//! The names of points in history, and what each resolves to.

use std::fmt;
use std::str::FromStr;

use super::Gap;
use super::marks::{
    Mark, MarkKey, first_mark_from, malformed, mark_at, mark_entries, snapshot_details,
    snapshot_from, snapshot_through, snapshots_from,
};
use super::settings::zone_or_local;
use crate::engine::btree::Direction;
use crate::engine::format::Sequence;
use crate::engine::schema::{Period, Timestamp, WrittenTime};
use crate::engine::table::{Table, View};
use crate::error::{Error, Result};
use crate::snapshot_number::SnapshotNumber;

/// A point in history.
///
/// It converts from a number, where -1 is the newest snapshot, from a time, and from text that
/// spells a number, a [time](Self::Written), `beginning`, `now`, a [commit](Self::Commit) or
/// else a label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Point {
    /// The snapshot with this number.
    Number(u64),
    /// A snapshot counted from the newest, which is 1.
    Back(u64),
    /// The oldest point that is kept.
    Beginning,
    /// The present, with its open changes.
    Now,
    /// The newest snapshot with this label.
    Label(String),
    /// The newest snapshot at or before this time, or the newest commit if commits are tracked.
    Time(Timestamp),
    /// A time given as text, such as `2024-01-31 17:00` or `yesterday`. It names the newest
    /// snapshot inside the minute or second that was written, or failing that the newest point at
    /// or before its start. A day alone stands for its end.
    ///
    /// Without an offset it is read in the [file's zone](View::zone), or else in the system's.
    Written(WrittenTime),
    /// A consumer's position.
    Position(Position),
    /// Just after the [commit](crate::Commit) with this sequence. As text it is `commit:42`.
    Commit(u64),
}

macro_rules! points {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Point {
            fn from(source: $source) -> Self {
                $convert(source)
            }
        }
    )*};
}

points! {
    u64 => Self::Number,
    i64 => |number: i64| u64::try_from(number).map_or(Self::Back(number.unsigned_abs()), Self::Number),
    i32 => |number| i64::from(number).into(),
    SnapshotNumber => |number: SnapshotNumber| Self::Number(number.0),
    Timestamp => Self::Time,
    Position => Self::Position,
    &Point => Point::clone,
    &String => |text: &String| text.as_str().into(),
    String => |text: String| text.as_str().into(),
}

impl From<&str> for Point {
    fn from(text: &str) -> Self {
        match text.trim().to_ascii_lowercase().as_str() {
            "beginning" => Self::Beginning,
            "now" => Self::Now,
            _ => {
                let number = text.trim().parse::<i64>().ok().map(Self::from);
                let commit = text.strip_prefix("commit:").and_then(|digits| digits.parse().ok());
                number
                    .or(commit.map(Self::Commit).filter(|commit| commit.to_string() == text))
                    .or_else(|| WrittenTime::parse(text).map(Self::Written))
                    .unwrap_or_else(|| Self::Label(text.to_owned()))
            }
        }
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Back(count) => write!(f, "-{count}"),
            Self::Beginning => f.write_str("beginning"),
            Self::Now => f.write_str("now"),
            Self::Label(label) => label.fmt(f),
            Self::Time(time) => time.fmt(f),
            Self::Written(time) => time.fmt(f),
            Self::Position(position) => position.fmt(f),
            Self::Commit(sequence) => write!(f, "commit:{sequence}"),
        }
    }
}

/// How far a consumer has read: an opaque token that prints and parses as text.
///
/// It is tied to one history. From another file, or from a past that has been rolled back or
/// restored over, it is [`Diverged`](Error::Diverged).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub(crate) file_id: u64,
    pub(crate) sequence: u64,
    pub(crate) mark_id: u64,
}

impl Position {
    /// Orders the positions and changes of one history.
    pub fn sequence(self) -> u64 {
        self.sequence
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{:016x}-{:016x}", self.file_id, self.sequence, self.mark_id)
    }
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = |part: &str| u64::from_str_radix(part, 16).ok().filter(|_| part.len() == 16);
        match text.splitn(3, '-').map(word).collect::<Vec<_>>()[..] {
            [Some(file_id), Some(sequence), Some(mark_id)] => {
                Ok(Self { file_id, sequence, mark_id })
            }
            _ => Err(Error::invalid("that is not a position; give one exactly as ctisam wrote it")),
        }
    }
}

pub(crate) fn position_at(view: &View, point: impl Into<Point>) -> Result<Position> {
    let sequence = resolve(view, &point.into())?.min(view.image.root.history.last_mark);
    Ok(position_of(view, &mark_at(view, sequence)?))
}

pub(crate) fn position_of(view: &View, mark: &Mark) -> Position {
    Position { file_id: view.image.root.file_id, sequence: mark.sequence.0, mark_id: mark.id }
}

/// The mark that a point names, or [`Sequence::NOW`]. The file must have some history.
pub(crate) fn resolve(view: &View, point: &Point) -> Result<Sequence> {
    let history = &view.image.root.history;
    let unknown = || Error::NoSuchSnapshot { point: point.to_string() };
    if history.floor == Sequence::default() {
        return Err(if matches!(point, Point::Position(_)) { Error::Diverged } else { unknown() });
    }
    let oldest = || snapshot_through(view, history.floor).map(|oldest| oldest.number.0);
    let freed = |oldest| Error::HistoryFreed {
        oldest: Some(SnapshotNumber(oldest)),
        before: None,
        after: None,
    };
    // A missing point is reported as freed only if it falls within the history that was freed. Any
    // other never existed.
    let missing = |is_earlier: bool| {
        let oldest = oldest()?;
        Err(if is_earlier && oldest > 0 { freed(oldest) } else { unknown() })
    };
    let by_time = |first, last: Timestamp| {
        let Some(found) = newest_at(view, first, last)? else {
            return missing(last.micros() >= history.first_micros);
        };
        match Gap::around(view, found)? {
            Some(gap) if gap.snapshot_time <= last || gap.commit_time <= first => gap.refuse(view),
            _ => Ok(found),
        }
    };
    match *point {
        Point::Now => Ok(Sequence::NOW),
        Point::Beginning => Ok(history.floor),
        Point::Number(number) => {
            numbered(view, SnapshotNumber(number))?.map_or_else(|| missing(number < oldest()?), Ok)
        }
        Point::Back(0) => Err(unknown()),
        Point::Back(count) => {
            let mut newest_first = snapshots_from(view, Sequence::NOW, Direction::Backward)?;
            match newest_first
                .by_ref()
                .take(count as usize)
                .try_fold((0, None), |(seen, _), found| {
                    found.map(|found| (seen + 1, Some(found.sequence)))
                })? {
                (seen, Some(sequence)) if seen == count => Ok(sequence),
                (seen, _) => missing(count - seen <= oldest()?),
            }
        }
        Point::Label(ref label) => labelled(view, label)?.ok_or_else(unknown),
        Point::Time(time) => by_time(time, time),
        Point::Written(ref written) => match labelled(view, written.as_str())? {
            // A file of format 1 may have a label, such as `friday 5pm`, that reads as a time.
            Some(labelled) => Ok(labelled),
            None => match written.period(|| zone_or_local(view))? {
                Period::Day { last } => by_time(last, last),
                Period::Unit { first, last } => by_time(first, last),
            },
        },
        // A file of format 1 may have a label that reads as a commit, too.
        Point::Commit(sequence) => match labelled(view, &point.to_string())? {
            Some(labelled) => Ok(labelled),
            None if sequence < history.floor.0 => missing(true),
            None => committed(view, Sequence(sequence))?.ok_or_else(unknown),
        },
        Point::Position(position) if position.file_id != view.image.root.file_id => {
            Err(Error::Diverged)
        }
        Point::Position(position) if position.sequence < history.floor.0 => Err(freed(oldest()?)),
        Point::Position(position) => {
            let mark = first_mark_from(view, Sequence(position.sequence))?;
            match mark.filter(|mark| position_of(view, mark) == position) {
                Some(mark) => Ok(mark.sequence),
                None => Gap::around(view, Sequence(position.sequence))?
                    .map_or(Err(Error::Diverged), |gap| gap.refuse(view)),
            }
        }
    }
}

/// `None` if there is no such snapshot, unless it has been thinned.
fn numbered(view: &View, number: SnapshotNumber) -> Result<Option<Sequence>> {
    match snapshot_details(view, number)? {
        Some(details) => Ok(Some(details.sequence)),
        None => Gap::holding(view, number)?.map_or(Ok(None), |gap| gap.refuse(view)),
    }
}

/// `None` if there is no mark at this sequence. A commit goes with its snapshot when that is thinned.
fn committed(view: &View, sequence: Sequence) -> Result<Option<Sequence>> {
    let is_marked = first_mark_from(view, sequence)?.is_some_and(|mark| mark.sequence == sequence);
    match Gap::around(view, sequence)? {
        Some(gap) if snapshot_through(view, sequence)?.sequence < sequence => gap.refuse(view),
        _ => Ok(is_marked.then_some(sequence)),
    }
}

fn labelled(view: &View, label: &str) -> Result<Option<Sequence>> {
    let newest =
        mark_entries(view, MarkKey::Label(label, SnapshotNumber(u64::MAX)), Direction::Backward)?
            .next();
    let Some((key, _)) = newest.transpose()? else { return Ok(None) };
    let number = SnapshotNumber(Sequence::ending(key).ok_or_else(malformed)?.0);
    if *key != *MarkKey::Label(label, number).encode() {
        return Ok(None);
    }
    numbered(view, number)?.ok_or_else(malformed).map(Some)
}

/// The newest snapshot from `first` through `last`, or else the newest snapshot or commit at or
/// before `first`.
fn newest_at(view: &View, first: Timestamp, last: Timestamp) -> Result<Option<Sequence>> {
    let history = &view.image.root.history;
    let (mut low, mut high, mut newest) = (history.floor.0, history.last_mark.0 + 1, None);
    // Snapshots' times never decrease, so a binary search over sequences finds the newest.
    while low < high {
        let middle = low.midpoint(high);
        let found =
            snapshot_from(view, Sequence(middle))?.filter(|found| found.sequence.0 >= middle);
        match found.map(|found| mark_at(view, found.sequence)).transpose()? {
            Some(mark) if mark.time <= last => (low, newest) = (mark.sequence.next().0, Some(mark)),
            _ => high = middle,
        }
    }
    let commit = mark_entries(view, MarkKey::Commit(first, Sequence::NOW), Direction::Backward)?
        .next()
        .transpose()?
        .and_then(|(key, _)| Sequence::ending(key));
    Ok(match newest {
        Some(snapshot) if snapshot.time > first => Some(snapshot.sequence),
        snapshot => snapshot.map(|snapshot| snapshot.sequence).max(commit),
    })
}

pub(crate) fn as_of<'a>(table: &Table<'a>, point: impl Into<Point>) -> Result<Table<'a>> {
    let point = point.into();
    let sequence = resolve_in_table(table, &point)?;
    if point == Point::Beginning {
        check_not_replaced_since(table, sequence)?;
    }
    Ok(table.at(sequence))
}

pub(crate) fn oldest_position(table: &Table<'_>) -> Result<Position> {
    let oldest = first_mark_from(table.view, resolve_in_table(table, &Point::Beginning)?)?;
    oldest.map(|mark| position_of(table.view, &mark)).ok_or_else(|| not_kept(table))
}

pub(crate) fn resolve_in_table(table: &Table<'_>, point: &Point) -> Result<Sequence> {
    match point {
        Point::Now => Ok(Sequence::NOW),
        _ if !table.is_tracked() => Err(not_tracked(table)),
        Point::Beginning => Ok(table.floor()),
        _ => match resolve(table.view, point) {
            // A consumer's position is exempt from the check for a replaced table. The consumer
            // follows the new table from when it was empty, whatever had the name before.
            Ok(sequence) if sequence >= table.floor() => match point {
                Point::Position(_) => Ok(sequence),
                _ => check_not_replaced_since(table, sequence).map(|()| sequence),
            },
            Ok(_) | Err(Error::HistoryFreed { before: None, .. }) => Err(not_kept(table)),
            Err(error) => Err(error),
        },
    }
}

pub(crate) fn check_not_replaced_since(table: &Table<'_>, point: Sequence) -> Result<()> {
    let (mut schema, mut is_replaced) = (Some(table.schema), false);
    // A table has a higher id than the one that it replaced. Checking that ends the loop even in a
    // damaged file.
    while let Some(newer) = schema.filter(|newer| point < newer.created)
        && let Some(older) = newer.replaces.filter(|&older| older < newer.id)
    {
        let slot = table.view.slot_with_id(older);
        (schema, is_replaced) = (slot.map(|slot| &table.view.catalog.schemas()[slot]), true);
    }
    if !is_replaced {
        return Ok(());
    }
    let archive = schema.map(|schema| schema.name.clone());
    Err(Error::TableReplaced { table: table.name().to_owned(), archive })
}

pub(crate) fn not_tracked(table: &Table<'_>) -> Error {
    Error::NotTracked { table: table.name().to_owned() }
}

/// The error for a point before this table's history.
pub(crate) fn not_kept(table: &Table<'_>) -> Error {
    match snapshot_from(table.view, table.floor()) {
        Ok(oldest) => Error::HistoryFreed {
            oldest: oldest.map(|oldest| oldest.number),
            before: None,
            after: None,
        },
        Err(error) => error,
    }
}
