//! An Excel workbook of one sheet.

use rust_xlsxwriter::{Format as CellFormat, Workbook};

use super::RowFormat;
use crate::jobs::export::sheet::{self, HeadedSheet, Style, failure};
use crate::jobs::export::{Heading, Output, Report};
use crate::{Result, Value};

pub(super) struct Xlsx {
    workbook: Workbook,
    grid: HeadedSheet,
    style: Style,
}

impl Xlsx {
    pub(super) fn begin(headings: &[Heading]) -> Result<Self> {
        let names = headings.iter().map(|heading| heading.name.clone()).collect();
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet_with_constant_memory().map_err(failure)?;
        let grid = HeadedSheet::begin(sheet, names, &CellFormat::new().set_bold())?;
        Ok(Self { workbook, grid, style: Style::new(CellFormat::new()) })
    }
}

impl RowFormat for Xlsx {
    fn write(&mut self, _: &mut Output<'_>, values: &[Value<'_>]) -> Result<()> {
        let sheet = self.workbook.worksheet_from_index(0).map_err(failure)?;
        self.grid.write(sheet, values.iter().map(|value| (value, &self.style)))
    }

    fn finish(mut self: Box<Self>, output: &mut Output<'_>, report: &mut Report) -> Result<()> {
        let sheet = self.workbook.worksheet_from_index(0).map_err(failure)?;
        report.warnings = self.grid.finish(sheet)?;
        sheet::save(self.workbook, output)
    }
}
