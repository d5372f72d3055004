//! What delimited text and sheets share: rows of cells under a row of names.

use std::borrow::Cow;

use super::{Kind, Sink};
use crate::Result;
use crate::jobs::load::names::{self, Names};
use crate::jobs::load::report::Warning;
use crate::jobs::load::wording::{Unit, quoted, refusal};
use crate::remedy::Remedy;

/// How far down the header may lie, blank rows not counted.
pub const SEARCHED_ROWS: usize = 100;

/// Whether a row with these cells is the header of an extract with this `key`.
pub fn is_header(cells: &[String], key: &[String]) -> bool {
    let names: Names = cells.iter().collect();
    key.iter().all(|column| names.contains(column))
}

/// Whether the first row of an extract is a header, though `columns` were named for one without.
/// The order of its columns is then its own.
pub fn has_own_header(first_row: &[String], columns: &[String]) -> Result<bool> {
    let names: Names = first_row.iter().collect();
    let found = columns.iter().filter(|column| names.contains(column)).count();
    if found < columns.len() && found * 2 > columns.len() {
        let problem = "it begins with a header, whose names are not quite the `columns`";
        return Err(refusal(problem, [Remedy::set_to("columns", "").when("to go by the header")]));
    }
    Ok(found == columns.len())
}

#[derive(Clone)]
pub struct Grid {
    /// The header's cells, some of which may be empty.
    cells: Vec<String>,
    is_all_named: bool,
    unit: Unit,
    /// Whether a row has repeated the header.
    was_repeated: bool,
}

impl Grid {
    /// `number` is that of the row which holds the names.
    pub fn new(cells: &[String], unit: Unit, number: u64) -> Result<Self> {
        let cells: Vec<String> = cells.iter().map(|cell| names::clean(cell)).collect();
        let mut seen = Names::default();
        for name in cells.iter().filter(|name| !name.is_empty()) {
            if seen.contains(name) {
                let problem = format!("two columns are named {}; rename one", quoted(name));
                return Err(unit.refuse(number, problem));
            }
            seen.insert(name);
        }
        Ok(Self {
            is_all_named: seen.list().len() == cells.len(),
            cells,
            unit,
            was_repeated: false,
        })
    }

    pub fn names(&self) -> Names {
        self.cells.iter().filter(|name| !name.is_empty()).collect()
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// How many cells a row needs to reach the last name.
    pub fn named_width(&self) -> usize {
        self.cells.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether a row of this `width` that begins with `first` needs none of the checks of
    /// [`add_row`](Self::add_row).
    #[inline]
    pub fn is_plain(&self, width: usize, first: &str) -> bool {
        self.is_all_named && width == self.cells.len() && !is_name(first, &self.cells[0])
    }

    /// Adds a row that is not blank, and has at least the [`named_width`](Self::named_width).
    pub fn add_row<'a>(
        &mut self,
        number: u64,
        cells: impl Iterator<Item = (Cow<'a, str>, Kind)>,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut repeats_header = self.cells.len() > 1;
        for (place, (text, kind)) in cells.enumerate() {
            match self.cells.get(place).filter(|name| !name.is_empty()) {
                Some(name) => {
                    repeats_header = repeats_header && is_name(&text, name);
                    sink.cell(&text, kind);
                }
                None if text.trim().is_empty() || place == 0 && is_row_number(&text) => {}
                None => {
                    let (row, column) = (self.unit.at(number), place + 1);
                    let problem =
                        "a value stands in a column without a name; name it in the header";
                    let problem = format!("{row}, column {column}: {problem}");
                    sink.malformed_row(number, || refusal(problem, []));
                    return Ok(());
                }
            }
        }
        if !repeats_header {
            return sink.end_row(number);
        }
        sink.drop_row();
        if !std::mem::replace(&mut self.was_repeated, true) {
            let row = self.unit.at(number);
            sink.warn([Warning::new(format!("{row} repeats the header, which is not loaded"))]);
        }
        Ok(())
    }
}

/// The header of a file that was joined on may bring its byte-order mark, which hides its quotes.
#[inline]
fn is_name(cell: &str, name: &str) -> bool {
    cell.strip_prefix('\u{feff}').map_or(cell, |rest| rest.trim_matches('"')) == name
}

/// Data-frame libraries write their rows' numbers in a first column without a name. `007` is a code.
fn is_row_number(text: &str) -> bool {
    text.trim().parse::<u64>().is_ok_and(|number| number.to_string() == text.trim())
}
