//! A diff for a terminal: a line a record, and under an update a line a changed cell.

use anstyle::{AnsiColor, Style};

use super::columns::Columns;
use super::part::{TableDiff, Tally};
use super::{Detail, Diff};
use crate::jobs::export::changes::Change;
use crate::jobs::export::printable::printable_bytes;
use crate::jobs::export::{Output, Report, printable};
use crate::{ChangeKind, Counts, Result, Value};

const NEW: Style = AnsiColor::Green.on_default();
const OLD: Style = AnsiColor::Red.on_default();
const CHANGED: Style = AnsiColor::Yellow.on_default();

pub(super) fn write(mut output: Output<'_>, diff: &Diff<'_>) -> Result<Report> {
    let mut report = Report::default();
    for part in &diff.parts {
        report.rows += write_part(&mut output, part, diff.detail)?.total();
    }
    output.finish().map(|()| report)
}

fn write_part(output: &mut Output<'_>, part: &TableDiff<'_>, detail: Detail) -> Result<Counts> {
    let bold = output.style(Style::new().bold());
    output.safe_line(&format!("{bold}{}{bold:#}", printable(part.name())))?;
    part.notes.iter().try_for_each(|note| output.safe_line(&format!("  {}", printable(note))))?;
    let mut tally = Tally::new(part);
    for change in part.changes()? {
        let change = change?;
        tally.add(&change);
        match (detail, change.kind) {
            (Detail::CountsOnly, _) => {}
            (_, Some(ChangeKind::Update)) => update(output, &part.columns, &change)?,
            (_, Some(ChangeKind::Delete)) => whole(output, &part.columns, '-', OLD, &change)?,
            _ => whole(output, &part.columns, '+', NEW, &change)?,
        }
    }
    let Counts { inserts, updates, deletes } = tally.counts;
    output.safe_line(&format!("  {inserts} inserted, {updates} updated, {deletes} deleted"))?;
    if detail == Detail::CountsOnly {
        for (place, count) in tally.cells.iter().enumerate().filter(|(_, count)| **count > 0) {
            let name = printable(part.columns.name(place));
            output.safe_line(&format!("    {name}: {count} changed"))?;
        }
    }
    Ok(tally.counts)
}

/// The key, then every other value that is not NULL.
fn whole(
    output: &mut Output<'_>,
    columns: &Columns,
    sign: char,
    style: Style,
    change: &Change<'_>,
) -> Result<()> {
    let others = columns.others().filter(|&place| !change.record[place].is_null());
    let cells = cells(columns, columns.key.iter().copied().chain(others), change);
    let style = output.style(style);
    output.safe_line(&format!("{style}{sign} {cells}{style:#}"))
}

fn update(output: &mut Output<'_>, columns: &Columns, change: &Change<'_>) -> Result<()> {
    let [changed, old, new] = [CHANGED, OLD, NEW].map(|style| output.style(style));
    let key = cells(columns, columns.key.iter().copied(), change);
    output.safe_line(&format!("{changed}~ {key}{changed:#}"))?;
    change.changed.iter().try_for_each(|&place| {
        let name = printable(columns.name(place));
        let (was, is) = (shown(change.old(place)), shown(&change.record[place]));
        output.safe_line(&format!("    {name}: {old}{was}{old:#} → {new}{is}{new:#}"))
    })
}

fn cells(columns: &Columns, places: impl Iterator<Item = usize>, change: &Change<'_>) -> String {
    let cell =
        |place| format!("{}={}", printable(columns.name(place)), shown(&change.record[place]));
    places.map(cell).collect::<Vec<_>>().join("  ")
}

/// Quotes mark the values in which a difference could not be seen otherwise.
fn shown(value: &Value<'_>) -> String {
    let text = match value.as_bytes() {
        Some(bytes) => printable_bytes(bytes),
        None if value.is_null() => return "NULL".into(),
        None => return value.to_string(),
    };
    let is_plain =
        !text.is_empty() && text.trim() == text && text != "NULL" && !text.contains("  ");
    if is_plain { text } else { format!("\"{text}\"") }
}
