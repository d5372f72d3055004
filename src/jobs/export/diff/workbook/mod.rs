//! A diff as a workbook: a summary, then a sheet for each table in which records differ.

mod summary;

use std::collections::HashSet;

use rust_xlsxwriter::{
    Color, Format as CellFormat, FormatAlign, FormatBorder, Workbook, Worksheet,
};

use super::outline::{Outline, TableOutline};
use super::{Detail, Diff, too_large};
use crate::jobs::export::changes::Change;
use crate::jobs::export::sheet::{self, HeadedSheet, Style, failure};
use crate::jobs::export::{Output, Report};
use crate::{CTState, ChangeKind, Result, Value};
use summary::Summary;

const SUMMARY: &str = "Summary";
/// Excel keeps this name for a sheet of its own.
const RESERVED: &str = "History";
const NAME_CHARACTERS: usize = 31;
const WRAPS_FROM: usize = 50;
const A4: u8 = 9;
/// More would be shrunk past reading.
const PAIRS_ACROSS_A_PAGE: usize = 3;
const HEADER: Color = Color::RGB(0xE8_ECF1);
const RULE: Color = Color::RGB(0xD9_DEE5);
const OLD: Color = Color::RGB(0xFB_D9D6);
const NEW: Color = Color::RGB(0xCF_EED8);

pub(super) fn write(mut output: Output<'_>, diff: &Diff<'_>) -> Result<Report> {
    let outline = Outline::of(diff)?;
    let mut report = Report { rows: outline.total.total(), ..Report::default() };
    let listed: Vec<_> = (outline.tables.iter())
        .filter(|table| diff.detail == Detail::Records && table.tally.counts.total() > 0)
        .collect();
    listed.iter().try_for_each(|table| check_size(table))?;
    let mut workbook = Workbook::new();
    Summary::write(add_sheet(&mut workbook, SUMMARY)?, &outline).map_err(failure)?;
    let mut taken = HashSet::from([SUMMARY, RESERVED].map(str::to_lowercase));
    for table in listed {
        let name = sheet_name(table.part.name(), &mut taken);
        let warnings = write_table(add_sheet(&mut workbook, &name)?, table)?;
        report.warnings.extend(warnings.iter().map(|it| format!("sheet {name:?}: {it}")));
    }
    sheet::save(workbook, &mut output)?;
    output.finish().map(|()| report)
}

fn check_size(table: &TableOutline<'_, '_>) -> Result<()> {
    let (name, records) = (table.part.name(), table.tally.counts.total());
    if records <= sheet::ROWS.into() {
        return Ok(());
    }
    Err(too_large(format_args!(
        "{records} records of table {name:?} differ, and a sheet holds only {} rows",
        sheet::ROWS
    )))
}

fn add_sheet<'w>(workbook: &'w mut Workbook, name: &str) -> Result<&'w mut Worksheet> {
    let sheet =
        workbook.add_worksheet_with_constant_memory().and_then(|sheet| sheet.set_name(name));
    let sheet = sheet.map_err(failure)?;
    Ok(sheet.set_paper_size(A4).set_landscape().set_footer("&L&A&RPage &P of &N"))
}

/// The table's name as far as a sheet can have it, with a number if that is `taken`.
fn sheet_name(table: &str, taken: &mut HashSet<String>) -> String {
    let is_barred = |it: char| it.is_control() || it > '\u{fffd}' || "'*/:?[\\]".contains(it);
    let allowed = table.replace(is_barred, "_");
    let (mut suffix, mut number) = (String::new(), 1);
    loop {
        let name: String = allowed.chars().take(NAME_CHARACTERS - suffix.len()).collect();
        if taken.insert((name.clone() + &suffix).to_lowercase()) {
            return name + &suffix;
        }
        number += 1;
        suffix = format!(" ({number})");
    }
}

fn header() -> CellFormat {
    CellFormat::new().set_bold().set_background_color(HEADER).set_border_bottom(FormatBorder::Thin)
}

/// A row a record: the kind of change, the key, the changed columns by name, and then each column
/// before and after. Those that changed anywhere come first, where they are seen without scrolling.
fn write_table(sheet: &mut Worksheet, table: &TableOutline<'_, '_>) -> Result<Vec<String>> {
    let columns = &table.part.columns;
    let others: HashSet<usize> = columns.others().collect();
    let is_paired = |place: &usize| others.contains(place) || table.tally.cells[*place] > 0;
    let mut paired: Vec<usize> = (0..columns.headings.len()).filter(is_paired).collect();
    paired.sort_by_key(|&place| table.tally.cells[place] == 0);
    sheet.set_print_fit_to_pages(paired.len().div_ceil(PAIRS_ACROSS_A_PAGE).max(1) as u16, 0);
    let key = columns.key.iter().map(|&place| columns.name(place).to_owned());
    let mut names: Vec<String> = ["Change".into()].into_iter().chain(key).collect();
    names.push("Changed columns".into());
    for &place in &paired {
        names.extend(["before", "after"].map(|side| format!("{} ({side})", columns.name(place))));
    }
    let mut grid = HeadedSheet::begin(sheet, names, &header())?;
    let last_key = columns.key.len() as u16;
    (sheet.set_freeze_panes(1, last_key + 1))
        .and_then(|sheet| sheet.set_repeat_rows(0, 0)?.set_repeat_columns(0, last_key))
        .map_err(failure)?;

    let fill = |color| CellFormat::new().set_background_color(color);
    let [plain, old, new] = [CellFormat::new(), fill(OLD), fill(NEW)].map(Look::new);
    for change in table.part.changes_by_key(CTState::INSERT | CTState::UPDATE | CTState::DELETE)? {
        let change = change?;
        let changed: Vec<&str> = change.changed.iter().map(|&place| columns.name(place)).collect();
        let mut cells = vec![plain.cell(&kind(&change).into())];
        cells.extend(columns.key.iter().map(|&place| plain.cell(&change.record[place])));
        cells.push(
            plain.cell(&(!changed.is_empty()).then(|| sheet::abridged(changed.join(", "))).into()),
        );
        for &place in &paired {
            let (before, value) = (change.old(place), &change.record[place]);
            cells.extend(match change.kind {
                Some(ChangeKind::Insert) => [plain.cell(&Value::Null), new.cell(value)],
                Some(ChangeKind::Delete) => [old.cell(value), plain.cell(&Value::Null)],
                _ if before == value => [plain.cell(before), plain.cell(value)],
                _ => [old.cell(before), new.cell(value)],
            });
        }
        grid.write(sheet, cells.iter().map(|(value, style)| (value, *style)))?;
    }
    grid.finish(sheet)
}

fn kind(change: &Change<'_>) -> &'static str {
    match change.kind {
        Some(ChangeKind::Update) => "updated",
        Some(ChangeKind::Delete) => "deleted",
        _ => "inserted",
    }
}

/// Shows values so that two which differ do not look alike.
struct Look {
    usual: Style,
    wrapping: Style,
    quoting: Style,
}

impl Look {
    fn new(format: CellFormat) -> Self {
        // A fill hides the grid lines, so the cell draws its own.
        let format = format
            .set_border(FormatBorder::Thin)
            .set_border_color(RULE)
            .set_align(FormatAlign::Top);
        let wrapping = || Style::new(format.clone().set_text_wrap());
        Self { wrapping: wrapping(), quoting: wrapping().quoting(), usual: Style::new(format) }
    }

    fn cell<'a>(&self, value: &Value<'a>) -> (Value<'a>, &Style) {
        match value {
            // A cell cannot hold empty text, and a blank one stands for NULL.
            _ if value.as_bytes().is_some_and(<[u8]>::is_empty) => ("\"\"".into(), &self.usual),
            Value::Text(text) if text.trim() != text => (value.clone(), &self.quoting),
            // On one line, a long value from before would run on into a blank cell for after.
            Value::Text(text) if text.len() > WRAPS_FROM || text.contains('\n') => {
                (value.clone(), &self.wrapping)
            }
            // A spreadsheet shows no more than milliseconds.
            Value::Timestamp(time) if time.micros() % 1_000 != 0 => {
                (time.to_string().into(), &self.usual)
            }
            _ => (value.clone(), &self.usual),
        }
    }
}
