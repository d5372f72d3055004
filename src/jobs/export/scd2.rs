//! A table's whole history as a slowly changing dimension of type 2.

use std::ops::Range;

use super::changes::time_of;
use super::{Heading, Output, Report, RowWriter, records};
use crate::{CTInfo, ChangeKind, ColumnType, Error, Result, Timestamp, View};

/// Writes the retained versions, by key and oldest first: the columns, `valid_from`, `valid_to`
/// (exclusive, and NULL while current) and `is_current`.
///
/// A version begins at the time of its snapshot or, in a file that tracks commits, of its commit.
/// One that is older than the retained history begins where that does, and one that is still open
/// begins now. One that gave way to the next at the very time that it began has no period, and is
/// left out. Nothing is known of the times whose snapshots have been thinned, so every period is cut
/// around those.
pub fn scd2(output: Output<'_>, view: &View, table: &str) -> Result<Report> {
    let table = view.table(table)?;
    let histories = table.histories()?;
    let now = Timestamp::now();
    let beginning = match table.oldest_position() {
        // The table's tracking began in the open snapshot.
        Err(Error::HistoryFreed { .. }) => now,
        oldest => view.snapshot(oldest?)?.time,
    };
    let clock = SnapshotTimes { beginning, now, by_commit: view.settings().track_commits };
    let thinned = view.snapshots()?.into_iter().filter_map(|snapshot| snapshot.thinned_after);
    let unknown: Vec<_> = thinned.map(|gap| gap.since..gap.until.unwrap_or(now)).collect();
    let own = records::headings(table.columns());
    let period = [
        Heading::beside(&own, "valid_from", ColumnType::Timestamp),
        Heading::beside(&own, "valid_to", ColumnType::Timestamp),
        Heading::beside(&own, "is_current", ColumnType::Bool),
    ];
    let mut writer = RowWriter::new(output, own.into_iter().chain(period))?;
    for history in histories {
        let history = history?;
        let starts = clock.starts(&history)?;
        for (index, version) in history.iter().enumerate() {
            let (start, end) = (starts[index], starts.get(index + 1).copied());
            if version.row().kind() == Some(ChangeKind::Delete) {
                continue;
            }
            for (start, end) in known_parts(start, end, &unknown) {
                let mut row = records::values(&version.row())?;
                row.extend([start.into(), end.into(), end.is_none().into()]);
                writer.write(&row)?;
            }
        }
    }
    writer.finish()
}

/// The parts of a period that lie outside the `unknown` times, which ascend.
fn known_parts(
    mut start: Timestamp,
    end: Option<Timestamp>,
    unknown: &[Range<Timestamp>],
) -> Vec<(Timestamp, Option<Timestamp>)> {
    let (mut parts, is_before_end) = (Vec::new(), |time| end.is_none_or(|end| time < end));
    let later = &unknown[unknown.partition_point(|gap| gap.end <= start)..];
    for gap in later.iter().take_while(|gap| is_before_end(gap.start)).filter(|gap| !gap.is_empty())
    {
        parts.extend((start < gap.start).then_some((start, Some(gap.start))));
        start = start.max(gap.end);
    }
    parts.extend(is_before_end(start).then_some((start, end)));
    parts
}

struct SnapshotTimes {
    beginning: Timestamp,
    now: Timestamp,
    by_commit: bool,
}

impl SnapshotTimes {
    /// When each version began. The times never decrease, so no two periods overlap.
    fn starts(&self, history: &[CTInfo<'_>]) -> Result<Vec<Timestamp>> {
        let mut latest = self.beginning;
        let start = |version: &CTInfo<'_>| {
            if version.row().kind().is_some() {
                let commit = if self.by_commit { version.commit()? } else { None };
                latest = latest.max(time_of(version, commit.as_ref()).unwrap_or(self.now));
            }
            Ok(latest)
        };
        history.iter().map(start).collect()
    }
}
