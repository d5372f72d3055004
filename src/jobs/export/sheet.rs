//! Values in the cells of a spreadsheet. Text is always a text cell, never a formula or a link, and
//! a number or date that a spreadsheet would change is written as text too.

use rust_xlsxwriter::{Format as CellFormat, Workbook, Worksheet, XlsxError};

use super::Output;
use crate::{Date, Error, Result, Timestamp, Value};

/// The rows that a sheet holds under its header.
pub(super) const ROWS: u32 = 1_048_575;
const CELL_CHARACTERS: usize = 32_767;
/// Excel keeps 15 digits of a number, and shows 30 places.
const DIGITS: usize = 15;
const PLACES: usize = 30;
const COLUMN_WIDTHS: (usize, usize) = (8, 60);
const MICROS_PER_DAY: i64 = 86_400_000_000;
/// A time is a count of days, in which 1970-01-01 is this.
const UNIX_EPOCH_DAY: i64 = 25_569;
/// From this day on, in 2079, the count is too large for its fraction to hold every microsecond.
const FIRST_COARSE_DAY: i64 = 1 << 16;

/// A sheet of rows under a header that stays in view and filters them.
pub(super) struct HeadedSheet {
    columns: Vec<GridColumn>,
    row: u32,
}

struct GridColumn {
    name: String,
    width: usize,
    numbers_as_text: u64,
}

impl HeadedSheet {
    pub fn begin(sheet: &mut Worksheet, names: Vec<String>, header: &CellFormat) -> Result<Self> {
        sheet.set_freeze_panes(1, 0).map_err(failure)?;
        sheet
            .write_row_with_format(0, 0, &names, &header.clone().set_num_format("@"))
            .map_err(failure)?;
        // The filter button takes some of the header's room.
        let column =
            |name: String| GridColumn { width: name.chars().count() + 2, name, numbers_as_text: 0 };
        Ok(Self { columns: names.into_iter().map(column).collect(), row: 0 })
    }

    /// Writes the next row: for each column, a value and the style to show it in.
    pub fn write<'a>(
        &mut self,
        sheet: &mut Worksheet,
        cells: impl IntoIterator<Item = (&'a Value<'a>, &'a Style)>,
    ) -> Result<()> {
        if self.row == ROWS {
            return Err(Error::invalid(format!(
                "a sheet holds only {ROWS} rows; select fewer, or use csv or parquet"
            )));
        }
        self.row += 1;
        for ((place, column), (value, style)) in (0..).zip(&mut self.columns).zip(cells) {
            let text = value.to_string();
            let characters = text.encode_utf16().count();
            if characters > CELL_CHARACTERS {
                return Err(Error::invalid(format!(
                    "row {}, column {:?} has {characters} characters, and a cell holds only \
                     {CELL_CHARACTERS}; use csv or parquet",
                    self.row, column.name
                )));
            }
            column.width = column.width.max(characters);
            let is_number =
                matches!(value, Value::Integer(_) | Value::Decimal(_) | Value::Float(_));
            match (value, style.number(value, &text)) {
                (Value::Null, _) => sheet.write_blank(self.row, place, &style.plain),
                (Value::Bool(value), _) => {
                    sheet.write_boolean_with_format(self.row, place, *value, &style.plain)
                }
                (_, Some((number, format))) => {
                    sheet.write_number_with_format(self.row, place, number, format)
                }
                (_, None) => {
                    column.numbers_as_text += u64::from(is_number);
                    sheet.write_string_with_format(self.row, place, text, &style.text)
                }
            }
            .map_err(failure)?;
        }
        Ok(())
    }

    /// Completes the sheet, and gives a warning for each column whose sum would be short.
    pub fn finish(self, sheet: &mut Worksheet) -> Result<Vec<String>> {
        let (least, most) = COLUMN_WIDTHS;
        for (place, column) in (0..).zip(&self.columns) {
            sheet
                .set_column_width(place, (column.width + 2).clamp(least, most) as f64)
                .map_err(failure)?;
        }
        sheet
            .autofilter(0, 0, self.row, self.columns.len().saturating_sub(1) as u16)
            .map_err(failure)?;
        let warning = |GridColumn { name, numbers_as_text, .. }| {
            format!(
                "in column {name:?}, {numbers_as_text} of the numbers would change in a \
                 spreadsheet; they are written as text, which its sums leave out"
            )
        };
        Ok(self.columns.into_iter().filter(|it| it.numbers_as_text > 0).map(warning).collect())
    }
}

/// One look of a cell, with the number format that each kind of value needs.
pub(super) struct Style {
    plain: CellFormat,
    text: CellFormat,
    date: CellFormat,
    seconds: CellFormat,
    milliseconds: CellFormat,
    /// By the number of places.
    numbers: Vec<CellFormat>,
}

impl Style {
    pub fn new(plain: CellFormat) -> Self {
        let format = |pattern: &str| plain.clone().set_num_format(pattern);
        Self {
            // This format keeps the cell text when someone edits it.
            text: format("@"),
            date: format("yyyy-mm-dd"),
            seconds: format("yyyy-mm-dd hh:mm:ss"),
            milliseconds: format("yyyy-mm-dd hh:mm:ss.000"),
            numbers: (0..=PLACES).map(|places| format(&format!("{:.*}", places, 0.0))).collect(),
            plain,
        }
    }

    /// The same, but text is shown between quotes, which are no part of the cell's value.
    pub fn quoting(self) -> Self {
        Self { text: self.text.set_num_format(r#"\"@\""#), ..self }
    }

    /// The value as a spreadsheet stores it, if that gives it back unchanged. `text` spells it.
    fn number(&self, value: &Value<'_>, text: &str) -> Option<(f64, &CellFormat)> {
        let digits = || text.trim_start_matches(['-', '0', '.']);
        let is_short = |digits: &str| digits.bytes().filter(u8::is_ascii_digit).count() <= DIGITS;
        let fixed = || {
            let places = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
            Some((text.parse().ok()?, self.numbers.get(places).filter(|_| is_short(digits()))?))
        };
        match *value {
            Value::Integer(_) | Value::Decimal(_) => fixed(),
            Value::Float(float) if float.is_normal() || float == 0.0 => fixed().or_else(|| {
                is_short(digits().trim_end_matches('0')).then_some((float, &self.plain))
            }),
            Value::Date(date) if in_calendar(date) => {
                Some(((UNIX_EPOCH_DAY + i64::from(date.days())) as f64, &self.date))
            }
            Value::Timestamp(time) if in_calendar(time.date()) => self.time(time),
            _ => None,
        }
    }

    fn time(&self, time: Timestamp) -> Option<(f64, &CellFormat)> {
        let micros = UNIX_EPOCH_DAY * MICROS_PER_DAY + time.micros();
        let is_exact = micros % 1_000 == 0 || micros < FIRST_COARSE_DAY * MICROS_PER_DAY;
        let format = if micros % 1_000_000 == 0 { &self.seconds } else { &self.milliseconds };
        is_exact.then_some((micros as f64 / MICROS_PER_DAY as f64, format))
    }
}

/// Excel's calendar is wrong before March 1900, which it takes for a leap year.
fn in_calendar(date: Date) -> bool {
    ((1900, 3, 1)..=(9999, 12, 31)).contains(&date.parts())
}

/// For text that is no record's value, such as a message: as much as is sure to fit in a cell.
pub(super) fn abridged(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(CELL_CHARACTERS / 2) {
        text.replace_range(end.., "…");
    }
    text
}

pub(super) fn save(mut workbook: Workbook, output: &mut Output<'_>) -> Result<()> {
    output.lend(|sink| workbook.save_to_writer(sink).map_err(failure))
}

pub(super) fn failure(error: XlsxError) -> Error {
    Error::external("cannot write the workbook", error)
}
