//! The first sheet of a workbook: a few small tables, one under the other.

use rust_xlsxwriter::{Format as CellFormat, FormatAlign, Worksheet, XlsxError};

use super::header;
use crate::Value;
use crate::jobs::export::diff::outline::{Outline, TableOutline, in_words, name_of};
use crate::jobs::export::log::sha256;
use crate::jobs::export::sheet;

type Result<T> = std::result::Result<T, XlsxError>;

pub(super) struct Summary<'w> {
    sheet: &'w mut Worksheet,
    row: u32,
}

impl<'w> Summary<'w> {
    pub fn write(sheet: &'w mut Worksheet, outline: &Outline<'_, '_>) -> Result<()> {
        sheet.set_screen_gridlines(false).set_print_fit_to_pages(1, 0);
        sheet.set_column_range_width(0, 1, 32)?.set_column_range_width(2, 5, 16)?;
        let title = CellFormat::new().set_bold().set_font_size(16);
        sheet.write_string_with_format(0, 0, outline.title, &title)?.set_row_height(0, 24)?;
        sheet.write_string(1, 0, format!("{}. All times are in UTC.", outline.colophon))?;
        let mut summary = Self { sheet, row: 2 };
        let ends = outline.ends.iter();
        let ends =
            ends.map(|end| vec![end.side.into(), end.time.as_ref().into(), (&end.name).into()]);
        summary.table("Points compared", &["Point", "Time", "Name"], ends)?;
        summary.tables(&outline.tables)?;
        summary.steps(outline)?;
        // The last column is room for the texts that run on.
        summary.sheet.set_column_width(6, 50)?.set_print_area(0, 0, summary.row, 6).map(drop)
    }

    fn tables(&mut self, tables: &[TableOutline<'_, '_>]) -> Result<()> {
        let counts = tables.iter().map(|table| {
            [&[table.part.name().into()], &table.figures().map(Value::from)[..]].concat()
        });
        let names = ["Table", "Before", "Inserted", "Updated", "Deleted", "After"];
        self.table("Records by table", &names, counts)?;
        let cells = tables.iter().flat_map(|table| {
            let row = |(name, count): (&str, u64)| {
                vec![table.part.name().into(), name.to_owned().into(), count.into()]
            };
            table.changed_columns().into_iter().map(row)
        });
        self.table("Changed cells by column", &["Table", "Column", "Cells"], cells)?;
        let notes = tables.iter().flat_map(|table| {
            table.part.notes.iter().map(|note| vec![table.part.name().into(), note.into()])
        });
        self.table("Changes to the tables themselves", &["Table", "Change"], notes)
    }

    fn steps(&mut self, outline: &Outline<'_, '_>) -> Result<()> {
        let steps = outline.steps.iter().map(|step| {
            let snapshot = step.snapshot.as_ref();
            let name = snapshot.map_or("After the last snapshot".into(), name_of);
            let texts = snapshot.iter().flat_map(|it| [&it.message, &it.source]).flatten();
            let notes = texts.map(String::as_str).collect::<Vec<_>>().join("; ");
            let start = [name.into(), snapshot.map(|it| in_words(it.time)).into()];
            [&start[..], &step.figures().map(Value::from), &[notes.into()]].concat()
        });
        let names = ["Snapshot", "Time", "Inserted", "Updated", "Deleted", "Notes"];
        self.table("Changes by snapshot, where a record counts each time", &names, steps)?;
        let snapshots = outline.steps.iter().filter_map(|step| step.snapshot.as_ref());
        let inputs = snapshots.flat_map(|snapshot| {
            snapshot.inputs.iter().map(|input| {
                let (file, table) = ((&input.name).into(), input.table.as_ref().into());
                vec![
                    name_of(snapshot).into(),
                    file,
                    input.size_bytes.into(),
                    table,
                    sha256(input).into(),
                ]
            })
        });
        self.table("Inputs", &["Snapshot", "File", "Bytes", "Table", "SHA-256"], inputs)
    }

    /// Writes a table of texts and counts, unless it has no rows.
    fn table<'a>(
        &mut self,
        title: &str,
        names: &[&str],
        rows: impl IntoIterator<Item = Vec<Value<'a>>>,
    ) -> Result<()> {
        let mut rows = rows.into_iter().peekable();
        let Some(first) = rows.peek() else { return Ok(()) };
        let bold = CellFormat::new().set_bold().set_font_size(12);
        self.sheet.write_string_with_format(self.row + 1, 0, title, &bold)?;
        let top = CellFormat::new().set_align(FormatAlign::Top);
        let (count, last) = (
            top.clone().set_num_format("#,##0"),
            top.set_num_format("@").set_align(FormatAlign::Left).set_indent(1),
        );
        // The last text of a row runs on to the right, where the others would be cut off.
        let wrapped = last.clone().set_text_wrap();
        for ((column, name), value) in (0..).zip(names).zip(first) {
            let format = match value {
                Value::Integer(_) => header().set_align(FormatAlign::Right),
                _ => header().set_indent(1),
            };
            self.sheet.write_string_with_format(self.row + 2, column, *name, &format)?;
        }
        self.row += 3;
        for values in rows {
            for (column, value) in (0..).zip(values) {
                let (row, text) = (self.row, sheet::abridged(value.to_string()));
                let format = if usize::from(column) + 1 == names.len() { &last } else { &wrapped };
                match value {
                    Value::Integer(it) => self.sheet.write_with_format(row, column, it, &count),
                    _ => self.sheet.write_with_format(row, column, text, format),
                }?;
            }
            self.row += 1;
        }
        Ok(())
    }
}
