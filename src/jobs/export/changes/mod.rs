//! Changes, in the layouts that their readers expect.

mod change;
mod envelope;

pub(super) use change::{Change, time_of};

use super::audit::{AUDIT, audit_values};
use super::records::{self, integer};
use super::{Format, Heading, Output, Report, RowWriter};
use crate::{CTInfo, ChangeKind, Column, ColumnType, Error, Result, Row, Rows, Table, Value};

/// The shape of a change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// In JSONL, an envelope of `op`, `snapshot`, `sequence`, `state`, `record`, `before` and
    /// `changed`. In other formats `op`, `snapshot`, `sequence`, the columns and `changed`. An
    /// [audit](Output::audit) adds to both.
    #[default]
    Native,
    /// The columns of SQL Server's change data capture, then the table's.
    Cdc {
        /// Whether an update also gives a row of its old values.
        update_old: bool,
    },
    /// Debezium's envelope, in JSONL only.
    Debezium {
        /// What `source.db` says.
        database: String,
    },
}

/// Writes `rows`, which were selected from `table` with [`Where::changes`](crate::Where::changes)
/// or [`Where::net_change`](crate::Where::net_change).
pub fn changes(
    output: Output<'_>,
    table: &Table<'_>,
    rows: Rows<'_>,
    layout: Layout,
) -> Result<Report> {
    let name = table.name();
    let mut writer = ChangeWriter::for_table(output, layout, name, rows.columns())?;
    for row in rows {
        writer.write(name, &row?, false)?;
    }
    writer.finish()
}

/// Writes the `versions` that [`Table::history`] gave, in the native [`Layout`].
pub fn history(output: Output<'_>, table: &Table<'_>, versions: &[CTInfo<'_>]) -> Result<Report> {
    histories(output, table, [Ok(versions.to_vec())])
}

/// Writes the histories of several records, as from [`Table::histories_where`], one after another.
pub fn histories<'a>(
    output: Output<'_>,
    table: &Table<'_>,
    histories: impl IntoIterator<Item = Result<Vec<CTInfo<'a>>>>,
) -> Result<Report> {
    let name = table.name();
    let mut writer = ChangeWriter::for_table(output, Layout::Native, name, table.columns())?;
    for versions in histories {
        versions?.iter().try_for_each(|version| writer.write(name, &version.row(), false))?;
    }
    writer.finish()
}

pub(crate) struct ChangeWriter<'a> {
    target: ChangeOutput<'a>,
    layout: Layout,
    tables: Vec<ChangedTable>,
    names_table: bool,
}

enum ChangeOutput<'a> {
    Envelopes {
        output: Output<'a>,
        rows: u64,
    },
    /// `width` counts the columns of all tables together.
    Rows {
        writer: RowWriter<'a>,
        width: usize,
        is_audited: bool,
    },
}

/// A table whose changes are written.
struct ChangedTable {
    name: String,
    headings: Vec<Heading>,
    /// Where each column lies among those of all tables.
    places: Vec<usize>,
}

impl ChangedTable {
    fn changed_names(&self, change: &Change<'_>) -> Vec<&str> {
        change.changed.iter().map(|&column| self.headings[column].name.as_str()).collect()
    }

    /// The table's values in their places among the `width` columns of all tables.
    fn spread<'a>(&self, values: &[Value<'a>], width: usize) -> Vec<Value<'a>> {
        let mut all = vec![Value::Null; width];
        for (value, &place) in values.iter().zip(&self.places) {
            all[place] = value.clone();
        }
        all
    }

    fn native_row<'a>(&self, change: &Change<'a>, width: usize) -> Vec<Value<'a>> {
        let [snapshot, sequence] =
            [change.snapshot(), change.sequence()].map(|number| number.map(integer).into());
        let mut row = vec![change.op().into(), snapshot, sequence];
        row.extend(self.spread(&change.record, width));
        let changed = self.changed_names(change);
        row.push((!changed.is_empty()).then(|| changed.join(",")).into());
        row
    }

    fn cdc_rows<'a>(
        &self,
        change: &Change<'a>,
        width: usize,
        update_old: bool,
    ) -> Result<Vec<Vec<Value<'a>>>> {
        let commit = Value::from(change.commit()?.map(|commit| integer(commit.sequence)));
        let (sequence, mask) = (change.sequence().map(integer), Value::from(update_mask(change)));
        let row = |operation: i32, values: &[Value<'a>]| {
            let start = [commit.clone(), sequence.clone().into(), operation.into(), mask.clone()];
            start.into_iter().chain(self.spread(values, width)).collect()
        };
        Ok(match change.kind {
            Some(ChangeKind::Delete) => vec![row(1, &change.record)],
            Some(ChangeKind::Insert) | None => vec![row(2, &change.record)],
            Some(ChangeKind::Update) => {
                let old = change.before.iter().filter(|_| update_old);
                old.map(|old| row(3, old)).chain([row(4, &change.record)]).collect()
            }
        })
    }
}

/// One bit a column, the first column's lowest, spelled as SQL Server shows it.
fn update_mask(change: &Change<'_>) -> String {
    let columns = change.record.len();
    let set = match change.kind {
        Some(ChangeKind::Update) => change.changed.clone(),
        _ => (0..columns).collect(),
    };
    let mut mask = vec![0u8; columns.div_ceil(8)];
    for column in set {
        mask[column / 8] |= 1 << (column % 8);
    }
    mask.reverse();
    format!("0x{}", Value::from(mask).to_string().to_ascii_uppercase())
}

impl<'a> ChangeWriter<'a> {
    /// For the changes of several tables. Each row begins with its `table`, and a format with
    /// columns has those of all the tables, shared where their names are the same.
    pub fn for_tables(
        output: Output<'a>,
        layout: Layout,
        tables: &[(&str, &[Column])],
    ) -> Result<Self> {
        Self::begin(output, layout, tables, true)
    }

    fn for_table(output: Output<'a>, layout: Layout, name: &str, own: &[Column]) -> Result<Self> {
        let audit = output.audit || output.format == Format::Jsonl && layout == Layout::Native;
        Self::begin(output.audit(audit), layout, &[(name, own)], false)
    }

    fn begin(
        output: Output<'a>,
        layout: Layout,
        tables: &[(&str, &[Column])],
        names_table: bool,
    ) -> Result<Self> {
        let mut all = Vec::new();
        let source = |(name, columns): &(&str, &[Column])| {
            let headings = records::headings(columns);
            let places = headings.iter().map(|heading| place_of(heading, &mut all)).collect();
            ChangedTable { name: (*name).into(), headings, places }
        };
        let tables = tables.iter().map(source).collect();
        let target = match (&layout, output.format) {
            (Layout::Native | Layout::Debezium { .. }, Format::Jsonl) => {
                ChangeOutput::Envelopes { output, rows: 0 }
            }
            (Layout::Debezium { .. }, format) => {
                return Err(Error::invalid(format!(
                    "Debezium's envelopes are jsonl, not {format}"
                )));
            }
            _ => {
                let (mut headings, is_audited) =
                    (flat_headings(&layout, &all, names_table), output.audit);
                let audit = AUDIT.iter().filter(|_| is_audited);
                headings.extend(audit.map(|&(name, kind)| Heading::beside(&all, name, kind)));
                let writer = RowWriter::new(output, headings)?;
                ChangeOutput::Rows { writer, width: all.len(), is_audited }
            }
        };
        Ok(Self { target, layout, tables, names_table })
    }

    /// Writes a change or, with `is_copy`, a record of a full copy: an insert, or for Debezium a read.
    pub fn write(&mut self, name: &str, row: &Row<'_>, is_copy: bool) -> Result<()> {
        self.write_change(name, &if is_copy { Change::copied(row) } else { Change::of(row) }?)
    }

    pub(super) fn write_change(&mut self, name: &str, change: &Change<'_>) -> Result<()> {
        let width = change.record.len();
        let table =
            self.tables.iter().find(|table| table.name == name && table.places.len() == width);
        let table = table.ok_or_else(|| {
            Error::invalid(format!("the writer was not given table {name:?} with these columns"))
        })?;
        let name = self.names_table.then_some(name);
        match &mut self.target {
            ChangeOutput::Envelopes { output, rows } => {
                *rows += 1;
                match &self.layout {
                    Layout::Debezium { database } => {
                        envelope::debezium(output, table, change, name, database)
                    }
                    _ => envelope::native(output, table, change, name),
                }
            }
            ChangeOutput::Rows { writer, width, is_audited } => {
                let audit = is_audited.then(|| change.audit()).transpose()?.map(audit_values);
                let rows = match self.layout {
                    Layout::Cdc { update_old } => table.cdc_rows(change, *width, update_old)?,
                    _ => vec![table.native_row(change, *width)],
                };
                rows.into_iter().try_for_each(|mut row| {
                    row.splice(..0, name.map(Value::from));
                    row.extend(audit.iter().flatten().cloned());
                    writer.write(&row)
                })
            }
        }
    }

    /// Completes the output. Without this call, a file is not written.
    pub fn finish(self) -> Result<Report> {
        match self.target {
            ChangeOutput::Rows { writer, .. } => writer.finish(),
            ChangeOutput::Envelopes { output, rows } => {
                output.finish().map(|()| Report { rows, ..Report::default() })
            }
        }
    }
}

/// Finds or adds the column of this name in `all`.
fn place_of(heading: &Heading, all: &mut Vec<Heading>) -> usize {
    let Some(place) = all.iter().position(|other| other.name.eq_ignore_ascii_case(&heading.name))
    else {
        all.push(heading.clone());
        return all.len() - 1;
    };
    if all[place].kind != heading.kind {
        all[place].kind = None;
    }
    place
}

fn flat_headings(layout: &Layout, own: &[Heading], names_table: bool) -> Vec<Heading> {
    use ColumnType::{Integer, Text};
    let (first, last): (&[_], &[_]) = match layout {
        Layout::Cdc { .. } => (
            &[
                ("__$start_lsn", Integer),
                ("__$seqval", Integer),
                ("__$operation", Integer),
                ("__$update_mask", Text),
            ],
            &[],
        ),
        _ => (&[("op", Text), ("snapshot", Integer), ("sequence", Integer)], &[("changed", Text)]),
    };
    let added = |&(name, kind): &(&str, ColumnType)| Heading::beside(own, name, kind);
    let first = names_table.then_some(&("table", Text)).into_iter().chain(first);
    first.map(added).chain(own.iter().cloned()).chain(last.iter().map(added)).collect()
}
