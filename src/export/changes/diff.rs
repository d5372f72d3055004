//! The net change for people: a line a record, and under an update a line a changed cell.

use anstyle::{AnsiColor, Style};

use super::{ChangeWriter, Layout};
use crate::export::printable::printable_bytes;
use crate::export::{Format, Heading, Output, Report, printable, records};
use crate::{ChangeKind, Column, Point, Result, Row, Rows, SegmentSource, Table, Value, Where};

const NEW: Style = AnsiColor::Green.on_default();
const OLD: Style = AnsiColor::Red.on_default();
const CHANGED: Style = AnsiColor::Yellow.on_default();

/// One table's part of a diff.
struct Part<'a> {
    before: Table<'a>,
    after: Table<'a>,
    rows: Rows<'a>,
}

/// Writes the net change of `tables` between two points.
///
/// In [`Format::Table`] it is for people to read, and includes changes to the columns. In any
/// other format it is rows in the native [`Layout`], each beginning with its `table`.
pub fn diff(
    mut output: Output<'_>,
    tables: &[Table<'_>],
    from: impl Into<Point>,
    to: impl Into<Point>,
) -> Result<Report> {
    let (from, to) = (from.into(), to.into());
    // Every table is asked first, so that one with too short a history gives no partial answer.
    let mut parts = Vec::new();
    for table in tables {
        let rows = table.select(Where::net_change(from.clone(), to.clone()))?;
        parts.push(Part {
            before: table.as_of(from.clone())?,
            after: table.as_of(to.clone())?,
            rows,
        });
    }
    if output.format != Format::Table {
        return as_rows(output, parts);
    }
    let mut report = Report::default();
    for part in parts {
        report.rows += for_people(&mut output, part)?;
    }
    output.finish()?;
    Ok(report)
}

fn as_rows(output: Output<'_>, parts: Vec<Part<'_>>) -> Result<Report> {
    let tables: Vec<_> =
        parts.iter().map(|part| (part.after.name(), part.after.columns())).collect();
    let mut writer = ChangeWriter::for_tables(output, Layout::Native, &tables)?;
    for part in parts {
        for row in part.rows {
            writer.write(part.after.name(), &row?, false)?;
        }
    }
    writer.finish()
}

fn for_people(output: &mut Output<'_>, part: Part<'_>) -> Result<u64> {
    let bold = output.style(Style::new().bold());
    output.safe_line(&format!("{bold}{}{bold:#}", printable(part.after.name())))?;
    for change in column_changes(part.before.columns(), part.after.columns()) {
        output.safe_line(&format!("  {}", printable(&change)))?;
    }
    let printer = Printer::new(&part.after)?;
    let (mut inserted, mut updated, mut deleted) = (0, 0, 0);
    for row in part.rows {
        let row = row?;
        match (row.kind(), row.before()?) {
            (Some(ChangeKind::Update), Some(before)) => {
                updated += 1;
                printer.update(output, &before, &row)?;
            }
            (Some(ChangeKind::Delete), before) => {
                deleted += 1;
                // What the reader last saw, not what the record held at its deletion.
                printer.whole(output, '-', OLD, &before.unwrap_or(row))?;
            }
            _ => {
                inserted += 1;
                printer.whole(output, '+', NEW, &row)?;
            }
        }
    }
    output.safe_line(&format!("  {inserted} inserted, {updated} updated, {deleted} deleted"))?;
    Ok(inserted + updated + deleted)
}

fn column_changes(before: &[Column], after: &[Column]) -> Vec<String> {
    let mut changes = Vec::new();
    for new in after {
        let Some(old) = before.iter().find(|old| old.id() == new.id()) else {
            changes.push(format!("column {} added", new.name));
            continue;
        };
        if old.name != new.name {
            changes.push(format!("column {} renamed to {}", old.name, new.name));
        }
        if old.kind != new.kind {
            changes.push(format!("column {} widened from {} to {}", new.name, old.kind, new.kind));
        }
    }
    let dropped = before.iter().filter(|old| after.iter().all(|new| new.id() != old.id()));
    changes.extend(dropped.map(|old| format!("column {} dropped", old.name)));
    changes
}

struct Printer {
    headings: Vec<Heading>,
    key: Vec<KeyPart>,
}

#[derive(PartialEq)]
enum KeyPart {
    Column(usize),
    Bytes { offset: usize, length: usize },
}

impl Printer {
    fn new(table: &Table<'_>) -> Result<Self> {
        let definition = table.definition();
        let part = |source: &SegmentSource| match *source {
            SegmentSource::Column(ref name) => table.column_index(name).map(KeyPart::Column),
            SegmentSource::Bytes { offset, length, .. } => {
                let named = table.columns().iter().position(|column| {
                    column
                        .field
                        .is_some_and(|field| (field.offset, field.length) == (offset, length))
                });
                Ok(named.map_or(KeyPart::Bytes { offset, length }, KeyPart::Column))
            }
        };
        let segments = definition.keys.iter().take(1).flat_map(|primary| &primary.segments);
        let key = segments.map(|segment| part(&segment.source)).collect::<Result<_>>()?;
        Ok(Self { headings: records::headings(table.columns()), key })
    }

    /// The key, then every other value that is not NULL.
    fn whole(
        &self,
        output: &mut Output<'_>,
        sign: char,
        style: Style,
        row: &Row<'_>,
    ) -> Result<()> {
        let values = records::values(row)?;
        let mut cells = self.key_cells(row, &values);
        for (column, value) in values.iter().enumerate() {
            if !value.is_null() && !self.key.contains(&KeyPart::Column(column)) {
                cells.push(self.cell(column, value));
            }
        }
        let style = output.style(style);
        output.safe_line(&format!("{style}{sign} {}{style:#}", cells.join("  ")))
    }

    fn update(&self, output: &mut Output<'_>, before: &Row<'_>, after: &Row<'_>) -> Result<()> {
        let (old_values, new_values) = (records::values(before)?, records::values(after)?);
        let [changed, old, new] = [CHANGED, OLD, NEW].map(|style| output.style(style));
        let key = self.key_cells(after, &new_values).join("  ");
        output.safe_line(&format!("{changed}~ {key}{changed:#}"))?;
        let mut cell = |name: &str, was: &Value<'_>, is: &Value<'_>| {
            let (name, was, is) = (printable(name), shown(was), shown(is));
            output.safe_line(&format!("    {name}: {old}{was}{old:#} → {new}{is}{new:#}"))
        };
        let columns = records::changed(after)?;
        if columns.is_empty() {
            // The bytes that differ lie outside every named field.
            return cell("record", &before.bytes().into(), &after.bytes().into());
        }
        columns.into_iter().try_for_each(|column| {
            cell(&self.headings[column].name, &old_values[column], &new_values[column])
        })
    }

    fn key_cells(&self, row: &Row<'_>, values: &[Value<'_>]) -> Vec<String> {
        let cell = |part: &KeyPart| match *part {
            KeyPart::Column(column) => self.cell(column, &values[column]),
            KeyPart::Bytes { offset, length } => {
                shown(&row.bytes().get(offset..offset + length).into())
            }
        };
        self.key.iter().map(cell).collect()
    }

    fn cell(&self, column: usize, value: &Value<'_>) -> String {
        format!("{}={}", printable(&self.headings[column].name), shown(value))
    }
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
