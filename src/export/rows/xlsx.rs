//! An Excel workbook. Text is always a text cell, never a formula or a link, and a number or date
//! that Excel would change is written as text too.

use rust_xlsxwriter::{Format as CellFormat, Workbook, Worksheet, XlsxError};

use super::Encoder;
use crate::export::{Heading, Output, Report};
use crate::{Date, Error, Result, Value};

const LAST_ROW: u32 = 1_048_575;
const CELL_CHARACTERS: usize = 32_767;
/// Excel keeps 15 digits of a number, and shows 30 places.
const EXACT_BELOW: u128 = 10u128.pow(15);
const PLACES: u8 = 30;
const COLUMN_WIDTHS: (usize, usize) = (8, 60);
/// Excel's number for 1970-01-01.
const UNIX_EPOCH_SERIAL: f64 = 25_569.0;
const MICROS_PER_DAY: f64 = 86_400e6;

pub(super) struct Xlsx {
    workbook: Workbook,
    formats: Formats,
    names: Vec<String>,
    widths: Vec<usize>,
    row: u32,
}

struct Formats {
    text: CellFormat,
    date: CellFormat,
    time: CellFormat,
    /// By the number of places.
    numbers: Vec<CellFormat>,
}

impl Xlsx {
    pub(super) fn begin(headings: &[Heading]) -> Result<Self> {
        let formats = Formats::new();
        let names: Vec<String> = headings.iter().map(|heading| heading.name.clone()).collect();
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet_with_constant_memory().map_err(failure)?;
        sheet.set_freeze_panes(1, 0).map_err(failure)?;
        sheet
            .write_row_with_format(0, 0, &names, &formats.text.clone().set_bold())
            .map_err(failure)?;
        // The filter button takes some of the header's room.
        let widths = names.iter().map(|name| name.chars().count() + 2).collect();
        Ok(Self { workbook, formats, names, widths, row: 0 })
    }

    fn save(mut self, sink: impl std::io::Write + Send) -> Result<(), XlsxError> {
        let sheet = self.workbook.worksheet_from_index(0)?;
        for (column, width) in (0..).zip(&self.widths) {
            sheet.set_column_width(
                column,
                (width + 2).clamp(COLUMN_WIDTHS.0, COLUMN_WIDTHS.1) as f64,
            )?;
        }
        sheet.autofilter(0, 0, self.row, self.widths.len().saturating_sub(1) as u16)?;
        self.workbook.save_to_writer(sink)
    }
}

impl Encoder for Xlsx {
    fn write(&mut self, _: &mut Output<'_>, values: &[Value<'_>]) -> Result<()> {
        if self.row == LAST_ROW {
            return Err(Error::invalid(format!(
                "a sheet holds only {LAST_ROW} rows; select fewer, or use csv or parquet"
            )));
        }
        self.row += 1;
        let sheet = self.workbook.worksheet_from_index(0).map_err(failure)?;
        for (column, value) in values.iter().enumerate() {
            let text = value.to_string();
            let characters = text.encode_utf16().count();
            if characters > CELL_CHARACTERS {
                return Err(Error::invalid(format!(
                    "row {}, column {:?} has {characters} characters, and a cell holds only \
                     {CELL_CHARACTERS}; use csv or parquet",
                    self.row, self.names[column]
                )));
            }
            self.widths[column] = self.widths[column].max(characters);
            self.formats.write(sheet, (self.row, column as u16), value, text).map_err(failure)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, output: &mut Output<'_>, _: &mut Report) -> Result<()> {
        output.lend(|sink| self.save(sink).map_err(failure))
    }
}

impl Formats {
    fn new() -> Self {
        let format = |pattern: &str| CellFormat::new().set_num_format(pattern);
        let number = |places| format(&format!("{:.*}", places, 0.0));
        Self {
            // This format keeps the cell text when someone edits it.
            text: format("@"),
            date: format("yyyy-mm-dd"),
            time: format("yyyy-mm-dd hh:mm:ss"),
            numbers: (0..=PLACES.into()).map(number).collect(),
        }
    }

    fn write(
        &self,
        sheet: &mut Worksheet,
        (row, column): (u32, u16),
        value: &Value<'_>,
        text: String,
    ) -> Result<(), XlsxError> {
        match (value, self.number(value, &text)) {
            (Value::Null, _) => return Ok(()),
            (Value::Bool(value), _) => sheet.write_boolean(row, column, *value),
            (Value::Float(value), _) if value.is_finite() => {
                sheet.write_number(row, column, *value)
            }
            (_, Some((number, format))) => {
                sheet.write_number_with_format(row, column, number, format)
            }
            (_, None) => sheet.write_string_with_format(row, column, text, &self.text),
        }
        .map(drop)
    }

    /// The value as Excel stores it, if Excel gives it back unchanged.
    fn number(&self, value: &Value<'_>, text: &str) -> Option<(f64, &CellFormat)> {
        let exact = |digits: u128, places: u8| {
            let format = self.numbers.get(usize::from(places)).filter(|_| digits < EXACT_BELOW)?;
            Some((text.parse().ok()?, format))
        };
        match value {
            Value::Integer(whole) => exact(whole.unsigned_abs().into(), 0),
            Value::Decimal(number) => exact(number.mantissa().unsigned_abs(), number.scale()),
            Value::Date(date) if in_calendar(*date) => {
                Some((UNIX_EPOCH_SERIAL + f64::from(date.days()), &self.date))
            }
            Value::Timestamp(time) if in_calendar(time.date()) => {
                Some((UNIX_EPOCH_SERIAL + time.micros() as f64 / MICROS_PER_DAY, &self.time))
            }
            _ => None,
        }
    }
}

/// Excel's calendar is wrong before March 1900, which it takes for a leap year.
fn in_calendar(date: Date) -> bool {
    ((1900, 3, 1)..=(9999, 12, 31)).contains(&date.parts())
}

fn failure(error: XlsxError) -> Error {
    Error::external("cannot write the workbook", error)
}
