//! The names of points in history, and what each resolves to.

use std::fmt;
use std::str::FromStr;

use super::marks::{Mark, MarkKey, malformed};
use crate::btree::Direction;
use crate::format::Sequence;
use crate::local_time::{Period, WrittenTime};
use crate::table::{Table, View};
use crate::{Error, Result, Timestamp};

/// A snapshot's number. The first one applied is 1, and no number is ever used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SnapshotNumber(pub u64);

impl fmt::Display for SnapshotNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A point in history.
///
/// It converts from a number, where -1 is the newest snapshot, from a time, and from text that
/// spells a number, a [time](Self::Written), `beginning`, `now` or else a label.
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
                number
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
        }
    }
}

/// How far a consumer has read: an opaque token that prints and parses as text.
///
/// It is tied to one history. From another file, or from a past that has been rolled back or
/// restored over, it is [`Diverged`](Error::Diverged).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub(super) file_id: u64,
    pub(super) sequence: u64,
    pub(super) mark_id: u64,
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

impl View {
    /// The position of a point. For the present, that of the newest mark.
    pub fn position(&self, point: impl Into<Point>) -> Result<Position> {
        let sequence = self.resolve_tracked(&point.into())?.min(self.image.root.history.last_mark);
        Ok(self.position_of(&self.mark_at(sequence)?))
    }

    pub(super) fn position_of(&self, mark: &Mark) -> Position {
        Position { file_id: self.image.root.file_id, sequence: mark.sequence.0, mark_id: mark.id }
    }

    /// The mark that a point names, or [`Sequence::NOW`]. The file must have some history.
    pub(super) fn resolve_tracked(&self, point: &Point) -> Result<Sequence> {
        let history = &self.image.root.history;
        let unknown = || Error::NoSuchSnapshot { point: point.to_string() };
        if history.floor == Sequence::default() {
            return Err(if matches!(point, Point::Position(_)) {
                Error::Diverged
            } else {
                unknown()
            });
        }
        let oldest = || self.snapshot_through(history.floor).map(|oldest| oldest.number.0);
        let freed = |oldest| Error::HistoryFreed { oldest: Some(SnapshotNumber(oldest)) };
        // A point that is not there was freed only if it lies in the part that was.
        let missing = |is_earlier: bool| {
            let oldest = oldest()?;
            Err(if is_earlier && oldest > 0 { freed(oldest) } else { unknown() })
        };
        let by_time = |first, last: Timestamp| {
            let found = self.newest_at(first, last)?;
            found.map_or_else(|| missing(last.micros() >= history.first_micros), Ok)
        };
        match *point {
            Point::Now => Ok(Sequence::NOW),
            Point::Beginning => Ok(history.floor),
            Point::Number(number) => match self.details(SnapshotNumber(number))? {
                Some(details) => Ok(details.sequence),
                None => missing(number < oldest()?),
            },
            Point::Back(0) => Err(unknown()),
            Point::Back(count) => {
                let mut newest_first = self.snapshots_from(Sequence::NOW, Direction::Backward)?;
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
            Point::Label(ref label) => self.labelled(label)?.ok_or_else(unknown),
            Point::Time(time) => by_time(time, time),
            Point::Written(ref written) => match self.labelled(written.as_str())? {
                // A file of format 1 may have a label, such as `friday 5pm`, that reads as a time.
                Some(labelled) => Ok(labelled),
                None => match written.period(|| self.zone_or_local())? {
                    Period::Day { last } => by_time(last, last),
                    Period::Unit { first, last } => by_time(first, last),
                },
            },
            Point::Position(position) if position.file_id != self.image.root.file_id => {
                Err(Error::Diverged)
            }
            Point::Position(position) if position.sequence < history.floor.0 => {
                Err(freed(oldest()?))
            }
            Point::Position(position) => {
                let mark = self.first_mark_from(Sequence(position.sequence))?;
                mark.filter(|mark| self.position_of(mark) == position)
                    .map(|mark| mark.sequence)
                    .ok_or(Error::Diverged)
            }
        }
    }

    fn labelled(&self, label: &str) -> Result<Option<Sequence>> {
        let newest = self
            .mark_entries(MarkKey::Label(label, SnapshotNumber(u64::MAX)), Direction::Backward)?
            .next();
        let Some((key, _)) = newest.transpose()? else { return Ok(None) };
        let number = SnapshotNumber(Sequence::ending(key).ok_or_else(malformed)?.0);
        if *key != *MarkKey::Label(label, number).encode() {
            return Ok(None);
        }
        Ok(Some(self.details(number)?.ok_or_else(malformed)?.sequence))
    }

    /// The newest snapshot from `first` through `last`, or else the newest snapshot or commit at or
    /// before `first`.
    fn newest_at(&self, first: Timestamp, last: Timestamp) -> Result<Option<Sequence>> {
        let history = &self.image.root.history;
        let (mut low, mut high, mut newest) = (history.floor.0, history.last_mark.0 + 1, None);
        // Snapshots' times never decrease.
        while low < high {
            let middle = low.midpoint(high);
            let found =
                self.snapshot_from(Sequence(middle))?.filter(|found| found.sequence.0 >= middle);
            match found.map(|found| self.mark_at(found.sequence)).transpose()? {
                Some(mark) if mark.time <= last => {
                    (low, newest) = (mark.sequence.next().0, Some(mark))
                }
                _ => high = middle,
            }
        }
        let commit = self
            .mark_entries(MarkKey::Commit(first, Sequence::NOW), Direction::Backward)?
            .next()
            .transpose()?
            .and_then(|(key, _)| Sequence::ending(key));
        Ok(match newest {
            Some(snapshot) if snapshot.time > first => Some(snapshot.sequence),
            snapshot => snapshot.map(|snapshot| snapshot.sequence).max(commit),
        })
    }
}

impl<'a> Table<'a> {
    /// The table as it stood at a point, with the columns that it had then.
    pub fn as_of(&self, point: impl Into<Point>) -> Result<Table<'a>> {
        let point = point.into();
        let sequence = self.resolve(&point)?;
        if point == Point::Beginning {
            self.check_not_replaced_since(sequence)?;
        }
        Ok(self.at(sequence))
    }

    /// The oldest position from which this table's changes can still be read.
    pub fn oldest_position(&self) -> Result<Position> {
        let oldest = self.view.first_mark_from(self.resolve(&Point::Beginning)?)?;
        oldest.map(|mark| self.view.position_of(&mark)).ok_or_else(|| self.not_kept())
    }

    pub(crate) fn resolve(&self, point: &Point) -> Result<Sequence> {
        match point {
            Point::Now => Ok(Sequence::NOW),
            _ if !self.is_tracked() => Err(self.not_tracked()),
            Point::Beginning => Ok(self.floor()),
            _ => match self.view.resolve_tracked(point) {
                // A consumer follows a table from when it was empty, whatever it replaced.
                Ok(sequence) if sequence >= self.floor() => match point {
                    Point::Position(_) => Ok(sequence),
                    _ => self.check_not_replaced_since(sequence).map(|()| sequence),
                },
                Ok(_) | Err(Error::HistoryFreed { .. }) => Err(self.not_kept()),
                Err(error) => Err(error),
            },
        }
    }

    pub(crate) fn check_not_replaced_since(&self, point: Sequence) -> Result<()> {
        let (mut schema, mut is_replaced) = (Some(self.schema), false);
        // Ids fall along the chain of tables that replaced one another.
        while let Some(newer) = schema.filter(|newer| point < newer.created)
            && let Some(older) = newer.replaces.filter(|&older| older < newer.id)
        {
            let slot = self.view.slot_with_id(older);
            (schema, is_replaced) = (slot.map(|slot| &self.view.catalog.schemas()[slot]), true);
        }
        if !is_replaced {
            return Ok(());
        }
        let archive = schema.map(|schema| schema.name.clone());
        Err(Error::TableReplaced { table: self.name().to_owned(), archive })
    }

    pub(super) fn not_tracked(&self) -> Error {
        Error::NotTracked { table: self.name().to_owned() }
    }

    /// The error for a point before this table's history.
    pub(super) fn not_kept(&self) -> Error {
        match self.view.snapshot_from(self.floor()) {
            Ok(oldest) => Error::HistoryFreed { oldest: oldest.map(|oldest| oldest.number) },
            Err(error) => error,
        }
    }
}
