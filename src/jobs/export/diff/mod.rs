//! What differs between two points: as text, as rows, as a web page or as a workbook.
//!
//! A [`TableDiff`] finds the differences in one table. The page and the workbook begin with the same
//! [`Outline`](outline::Outline), which counts them in a first pass, and then list them by key.

mod columns;
mod html;
mod outline;
mod part;
mod replaced;
mod text;
#[cfg(feature = "xlsx")]
mod workbook;

use super::changes::ChangeWriter;
use super::records::integer;
use super::{Format, Heading, Layout, Output, Report, RowWriter};
use crate::engine::raw;
use crate::remedy::Remedy;
use crate::{ColumnType, Error, Point, Result, Snapshot, Table, View};
use part::TableDiff;

/// Writes the net change of `tables` between two points. It is short for [`Diff::new`] and
/// [`Diff::write`].
pub fn diff(
    output: Output<'_>,
    tables: &[Table<'_>],
    from: impl Into<Point>,
    to: impl Into<Point>,
) -> Result<Report> {
    Diff::new(tables, from, to)?.write(output)
}

/// The net change of some tables between two points.
///
/// ```
/// use ctisam::export::{Diff, Format, Output};
/// # use ctisam::{Column, ColumnType, Database, KeyDef, TableDef};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let db = Database::create(folder.path().join("stock.ism"))?;
/// # let columns = [Column::new("item", ColumnType::Text), Column::new("count", ColumnType::Integer)];
/// # let mut tx = db.write()?;
/// # tx.create_table("stock", &TableDef::columns(columns).key(KeyDef::on(["item"])))?
/// #     .store(("bolt", 40))?;
/// # tx.commit()?;
/// let view = db.read()?;
/// let diff = Diff::all(&view, "beginning", "now")?.title("Stock, January");
/// if !diff.is_empty()? {
///     diff.write(Output::file(folder.path().join("january.html"), Format::Html)?)?;
/// }
/// # Ok::<(), ctisam::Error>(())
/// ```
#[derive(Debug)]
pub struct Diff<'a> {
    parts: Vec<TableDiff<'a>>,
    from: Point,
    to: Point,
    title: String,
    detail: Detail,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Detail {
    Records,
    CountsOnly,
}

impl<'a> Diff<'a> {
    /// Compares these tables. If the history of one is too short, there is no partial answer.
    pub fn new(tables: &[Table<'a>], from: impl Into<Point>, to: impl Into<Point>) -> Result<Self> {
        let (from, to) = (from.into(), to.into());
        let parts = tables.iter().map(|table| TableDiff::new(*table, &from, &to));
        Ok(Self::of(parts.collect::<Result<_>>()?, from, to))
    }

    /// Compares every tracked table. One that [replaced](crate::WriteTransaction::replace_table)
    /// another in between is compared with that other, record by record.
    pub fn all(view: &'a View, from: impl Into<Point>, to: impl Into<Point>) -> Result<Self> {
        let (from, to) = (from.into(), to.into());
        let parts = replaced::parts(view, &from, &to)?;
        if parts.is_empty() {
            return Err(nothing_to_compare());
        }
        Ok(Self::of(parts, from, to))
    }

    /// Compares a table across the newest snapshot that loaded or changed it, or else across the
    /// newest of all.
    pub fn latest(table: &Table<'a>) -> Result<Self> {
        let present = table.as_of(Point::Now)?;
        let mut newer: Option<Snapshot> = None;
        for older in raw::view_of(table).snapshots_back_from(Point::Now).into_iter().flatten() {
            let older = older?;
            if let Some(newer) = newer {
                let columns_at = |number| present.as_of(number).map(|past| past.columns());
                let is_touched = outline::touches(&newer, |name| name == table.name())
                    || match (columns_at(older.number), columns_at(newer.number)) {
                        // The table's tracking began here, and nothing has happened to it since.
                        (Err(Error::HistoryFreed { .. }), _) => break,
                        (before, after) => before? != after?,
                    };
                if is_touched {
                    return Self::new(&[present], older.number, newer.number);
                }
            }
            newer = Some(older);
        }
        Self::new(&[present], -2, -1)
    }

    fn of(parts: Vec<TableDiff<'a>>, from: Point, to: Point) -> Self {
        Self { parts, from, to, title: "Changes".into(), detail: Detail::Records }
    }

    /// Sets the heading of a page or a workbook.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Leaves the records out, and gives only the counts.
    #[must_use]
    pub fn stat(self) -> Self {
        Self { detail: Detail::CountsOnly, ..self }
    }

    /// The earlier point.
    pub fn earlier(&self) -> &Point {
        &self.from
    }

    /// The later point.
    pub fn later(&self) -> &Point {
        &self.to
    }

    /// Whether the tables have the same records and the same columns at both points.
    pub fn is_empty(&self) -> Result<bool> {
        for part in &self.parts {
            if !part.notes.is_empty() || part.changes()?.next().transpose()?.is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Writes it. [`Format::Table`], [`Format::Html`] and xlsx are for people to read, and include
    /// changes to the columns. Any other format gets rows that begin with their `table`: changes in
    /// the native [`Layout`] or, after [`stat`](Self::stat), `inserted`, `updated` and `deleted`.
    pub fn write(&self, output: Output<'_>) -> Result<Report> {
        match (output.format, self.detail) {
            (Format::Table, _) => text::write(output, self),
            (Format::Html, _) => html::write(output, self),
            #[cfg(feature = "xlsx")]
            (Format::Xlsx, _) => workbook::write(output, self),
            (_, Detail::Records) => self.write_changes(output),
            (_, Detail::CountsOnly) => self.write_counts(output),
        }
    }

    fn write_changes(&self, output: Output<'_>) -> Result<Report> {
        let tables: Vec<_> =
            self.parts.iter().map(|part| (part.name(), part.after.columns())).collect();
        let mut writer = ChangeWriter::for_tables(output, Layout::Native, &tables)?;
        for part in &self.parts {
            for change in part.native_changes()? {
                writer.write_change(part.name(), &change?)?;
            }
        }
        writer.finish()
    }

    fn write_counts(&self, output: Output<'_>) -> Result<Report> {
        let counts =
            ["inserted", "updated", "deleted"].map(|name| Heading::new(name, ColumnType::Integer));
        let headings = [Heading::new("table", ColumnType::Text)].into_iter().chain(counts);
        let mut writer = RowWriter::new(output, headings)?;
        for part in &self.parts {
            let counts = part.tally()?.counts;
            let [inserted, updated, deleted] =
                [counts.inserts, counts.updates, counts.deletes].map(integer);
            writer.write(&[part.name().into(), inserted, updated, deleted])?;
        }
        writer.finish()
    }
}

/// Refuses a page or a workbook, since one that left records out would mislead.
fn too_large(problem: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{problem}; compare closer points, or use csv or parquet"))
        .with_remedy(Remedy::set("stat").when("for the counts alone"))
}

fn nothing_to_compare() -> Error {
    Error::invalid("no table is tracked, so there is nothing to compare")
}
