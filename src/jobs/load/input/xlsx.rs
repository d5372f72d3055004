//! One sheet of an xlsx workbook, read cell by cell. Only the workbook's texts are held in memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxCellReader};

use super::grid::{self, Grid, SEARCHED_ROWS};
use super::{Framing, Heading, Kind, RowInput, Sink, damaged, no_key, unless_damaged};
use crate::jobs::load::names;
use crate::jobs::load::wording::Unit::Row;
use crate::jobs::load::wording::{listed, quoted, refusal};
use crate::remedy::Remedy;
use crate::{ColumnType, Error, Result, limits};

const FORMAT: &str = "an xlsx workbook";
/// How many times its size a workbook may unpack to. Real ones stay under 50.
const EXPANSION: u64 = 200;
/// The same for the text of its cells, of which many may share one stored text.
const TEXT_EXPANSION: u64 = 1_000;
/// A workbook counts as having at least this size, so that a tiny one is not held to a ratio.
const LEAST_BYTES: u64 = 16 << 10;
/// The most that the parts which are held in memory may unpack to.
const HELD_BYTES: u64 = 512 << 20;
const MILLIS_PER_DAY: f64 = 86_400_000.0;
/// The days from 1900 to the end of 9999.
const CALENDAR_DAYS: f64 = 2_958_466.0;

type Book = Xlsx<BufReader<File>>;

pub struct Workbook {
    book: Book,
    text_limit_bytes: u64,
    sheet: Sheet,
    /// Whether a formula's 0 only stands in for a value, as from libraries that compute nothing.
    has_stand_ins: bool,
    header: Heading,
}

#[derive(Default)]
struct Sheet {
    name: String,
    header_cells: Vec<String>,
    /// Counted from 1, or 0 if the sheet has no header.
    header_row: u64,
}

impl Workbook {
    pub fn open(file: File, dialect: &Framing) -> Result<Self> {
        unless_damaged(FORMAT, || {
            let size_bytes = file.metadata().map_err(unreadable)?.len().max(LEAST_BYTES);
            check_parts(&file, size_bytes * EXPANSION)?;
            let is_stale = asks_to_be_computed(&file);
            let mut book = Xlsx::new(BufReader::new(file)).map_err(unreadable)?;
            let text_limit_bytes = size_bytes * TEXT_EXPANSION;
            let sheet = choose_sheet(&mut book, text_limit_bytes, dialect)?;
            let header = Heading::new(sheet.grid()?.names(), Row);
            header.check_key(&dialect.key)?;
            let has_stand_ins = is_stale
                && !SheetRows::new(&mut book, &sheet.name, text_limit_bytes)?.show_results()?;
            Ok(Self { book, text_limit_bytes, sheet, has_stand_ins, header })
        })
    }
}

impl Sheet {
    fn grid(&self) -> Result<Grid> {
        Grid::new(&self.header_cells, Row, self.header_row)
    }
}

impl RowInput for Workbook {
    fn header(&self) -> &Heading {
        &self.header
    }

    fn read(&mut self, sink: &mut Sink) -> Result<()> {
        unless_damaged(FORMAT, || {
            let mut grid = self.sheet.grid()?;
            let mut rows = SheetRows::new(&mut self.book, &self.sheet.name, self.text_limit_bytes)?;
            while let Some(SheetRow { number, mut cells, uncomputed, zero }) = rows.next()? {
                match uncomputed.or(zero.filter(|_| self.has_stand_ins)) {
                    _ if number <= self.sheet.header_row => {}
                    Some(column) => sink.malformed_row(number, || {
                        Error::invalid(format!(
                            "row {number}, column {column}: the formula has no value; open the \
                             workbook in a spreadsheet and save it"
                        ))
                    }),
                    None => {
                        cells.resize(cells.len().max(grid.named_width()), EMPTY);
                        grid.add_row(number, cells.into_iter(), sink)?;
                    }
                }
            }
            Ok(())
        })
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    damaged(FORMAT, cause)
}

fn expands_too_much(times: u64) -> Error {
    Error::invalid(format!(
        "it expands to over {times} times its size, which passes the limit; if it is a real \
         workbook, save the sheet as CSV"
    ))
}

/// Refuses a workbook that would unpack to more than `limit_bytes`, or whose parts do not have the
/// sizes and checksums that it states.
fn check_parts(file: &File, limit_bytes: u64) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(|error| {
        let advice = "an old .xls or a workbook with a password must be saved as plain xlsx";
        Error::invalid(format!("{}; {advice}", unreadable(error).to_string().trim_end_matches('?')))
    })?;
    let (mut all_bytes, mut held_bytes) = (0u64, 0);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(unreadable)?;
        let size_bytes = part.size();
        all_bytes = all_bytes.saturating_add(size_bytes);
        if all_bytes > limit_bytes {
            return Err(expands_too_much(EXPANSION));
        }
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        held_bytes += if name.ends_with("sharedstrings.xml") || name.ends_with("styles.xml") {
            size_bytes
        } else {
            0
        };
        if held_bytes > HELD_BYTES {
            let limit = HELD_BYTES >> 20;
            let problem = format!("its texts pass the limit of {limit} MiB; save the sheet as CSV");
            return Err(Error::invalid(problem));
        }
        if io::copy(&mut part.take(size_bytes + 1), &mut io::sink()).map_err(unreadable)?
            > size_bytes
        {
            return Err(unreadable("a part is longer than it says"));
        }
    }
    Ok(())
}

/// Whether the workbook tells a spreadsheet to compute its formulas on opening it.
fn asks_to_be_computed(file: &File) -> bool {
    let read = || {
        let mut archive = zip::ZipArchive::new(BufReader::new(file)).ok()?;
        io::read_to_string(archive.by_name("xl/workbook.xml").ok()?.take(HELD_BYTES)).ok()
    };
    read().is_some_and(|xml| xml.contains(r#"fullCalcOnLoad="1""#))
}

/// The sheet that was named, or else the only visible one with a header that holds the key.
fn choose_sheet(book: &mut Book, text_limit_bytes: u64, dialect: &Framing) -> Result<Sheet> {
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let choose = |problem: &str, names: Vec<&String>| {
        let remedy = names.first().map(|name| Remedy::set_to("sheet", *name).when("or another"));
        refusal(format!("{problem}: {}", listed(names)), remedy)
    };
    let is_wanted = |sheet: &&calamine::Sheet| match &dialect.sheet {
        Some(name) => names::same(name, &sheet.name),
        None => sheet.visible == SheetVisible::Visible,
    };
    if !sheets.iter().any(|sheet| is_wanted(&sheet)) {
        let wanted = dialect.sheet.as_deref().map_or("that is visible".into(), quoted);
        let names = sheets.iter().map(|sheet| &sheet.name).collect();
        return Err(choose(&format!("it has no sheet {wanted}, only these"), names));
    }
    let (mut found, mut widest) = (Vec::new(), Vec::new());
    for name in sheets.iter().filter(is_wanted).map(|sheet| &sheet.name) {
        let mut rows = SheetRows::new(book, name, text_limit_bytes)?;
        for _ in 0..SEARCHED_ROWS {
            let Some(SheetRow { number, cells, .. }) = rows.next()? else { break };
            let cells: Vec<String> = cells.into_iter().map(|(text, _)| text.into()).collect();
            let Framing { key, columns, .. } = dialect;
            if !columns.is_empty() && !grid::has_own_header(&cells, columns)? {
                found.push(Sheet {
                    name: name.clone(),
                    header_cells: columns.clone(),
                    header_row: 0,
                });
                break;
            } else if grid::is_header(&cells, key) {
                found.push(Sheet { name: name.clone(), header_cells: cells, header_row: number });
                break;
            } else if cells.len() > widest.len() {
                widest = cells;
            }
        }
    }
    match found.len() {
        0 if widest.is_empty() => {
            let name = sheets.iter().find(is_wanted).map(|sheet| sheet.name.clone());
            Ok(Sheet { name: name.unwrap_or_default(), ..Sheet::default() })
        }
        0 => Err(no_key(
            &format!("no sheet has a header with the key {}", listed(&dialect.key)),
            &widest,
        )),
        1 => Ok(found.remove(0)),
        _ => {
            Err(choose("several sheets could be meant", found.iter().map(|it| &it.name).collect()))
        }
    }
}

type SheetCell<'a> = (Cow<'a, str>, Kind);

const EMPTY: SheetCell = (Cow::Borrowed(""), Kind::Null);

#[derive(Default)]
struct SheetRow<'a> {
    number: u64,
    cells: Vec<SheetCell<'a>>,
    /// The first column, counted from 1, with a formula that was saved without its value.
    uncomputed: Option<usize>,
    /// The first with a formula whose value is 0.
    zero: Option<usize>,
}

/// The rows of a sheet that are not blank.
struct SheetRows<'a> {
    cells: Option<XlsxCellReader<'a, BufReader<File>>>,
    row: SheetRow<'a>,
    text_bytes_left: u64,
    /// Whether a formula so far has had a value other than 0.
    has_results: bool,
}

impl<'a> SheetRows<'a> {
    fn new(book: &'a mut Book, sheet: &str, text_limit_bytes: u64) -> Result<Self> {
        let cells = Some(book.worksheet_cells_reader(sheet).map_err(unreadable)?);
        Ok(Self {
            cells,
            row: SheetRow::default(),
            text_bytes_left: text_limit_bytes,
            has_results: false,
        })
    }

    /// Whether the first rows show that the formulas have been computed.
    fn show_results(mut self) -> Result<bool> {
        for _ in 0..2 * SEARCHED_ROWS {
            self.next()?;
        }
        Ok(self.has_results)
    }

    fn next(&mut self) -> Result<Option<SheetRow<'a>>> {
        while let Some(cells) = &mut self.cells {
            let cell = cells.next_cell_with_formula_metadata().map_err(unreadable)?;
            let number = cell.as_ref().map_or(u64::MAX, |cell| u64::from(cell.pos.0) + 1);
            let ended = (number != self.row.number).then(|| {
                std::mem::replace(&mut self.row, SheetRow { number, ..SheetRow::default() })
            });
            match cell {
                Some(cell) if cell.value != DataRef::Empty => {
                    if cell.formula.is_some() && cell.value == DataRef::Float(0.0) {
                        self.row.zero.get_or_insert(cell.pos.1 as usize + 1);
                    } else {
                        self.has_results |= cell.formula.is_some();
                    }
                    self.put(cell.pos.1 as usize, cell.value)?
                }
                Some(cell) if cell.formula.is_some() => {
                    self.row.uncomputed.get_or_insert(cell.pos.1 as usize + 1);
                }
                Some(_) => {}
                None => self.cells = None,
            }
            let is_filled = |row: &SheetRow| {
                row.uncomputed.is_some()
                    || row.cells.iter().any(|(text, _)| !text.trim().is_empty())
            };
            if let Some(row) = ended.filter(is_filled) {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    fn put(&mut self, place: usize, value: DataRef<'a>) -> Result<()> {
        let SheetRow { number, cells, .. } = &mut self.row;
        limits::check("cells in a row", place + 1, limits::COLUMNS).map_err(Row.blame(*number))?;
        let (text, kind) = typed(value);
        let left = self.text_bytes_left.checked_sub(text.len() as u64);
        self.text_bytes_left = left.ok_or_else(|| expands_too_much(TEXT_EXPANSION))?;
        cells.resize(cells.len().max(place + 1), EMPTY);
        cells[place] = if text.is_empty() { EMPTY } else { (text, Kind::Typed(kind)) };
        Ok(())
    }
}

fn typed(value: DataRef<'_>) -> (Cow<'_, str>, ColumnType) {
    use ColumnType::{Bool, Date, Integer, Text, Timestamp};
    let (text, kind) = match value {
        DataRef::SharedString(text) => return (text.into(), Text),
        DataRef::String(text) | DataRef::DurationIso(text) => (text, Text),
        DataRef::Int(whole) => (whole.to_string(), Integer),
        DataRef::Float(float) => number(float),
        DataRef::Bool(value) => (value.to_string(), Bool),
        DataRef::DateTime(time) => moment(time),
        DataRef::DateTimeIso(text) => match text.strip_suffix("T00:00:00").unwrap_or(&text) {
            day if !day.contains(':') => (day.into(), Date),
            time if time.contains('T') => (text, Timestamp),
            _ => (text, Text),
        },
        DataRef::Error(error) => (error.to_string(), Text),
        DataRef::Empty => (String::new(), Text),
    };
    (text.into(), kind)
}

/// A spreadsheet computes in binary and shows 15 digits, so 19.99 * 3 is stored as
/// 59.96999999999999. Where those 15 end in zeros, the digits past them are such noise.
fn number(float: f64) -> (String, ColumnType) {
    let shown = format!("{float:.14e}");
    let is_noisy = float.fract() != 0.0 && shown.contains("000e");
    let text = shown.parse().ok().filter(|_| is_noisy).unwrap_or(float + 0.0).to_string();
    let kind = if text.parse::<i64>().is_ok() { ColumnType::Integer } else { ColumnType::Decimal };
    (text, kind)
}

/// A date, a local time, or as text a time of day or a duration.
fn moment(time: ExcelDateTime) -> (String, ColumnType) {
    let clock = |millis: u64| {
        let (seconds, millis) = (millis / 1_000, millis % 1_000);
        let fraction = if millis == 0 { String::new() } else { format!(".{millis:03}") };
        format!("{:02}:{:02}:{:02}{fraction}", seconds / 3_600, seconds / 60 % 60, seconds % 60)
    };
    let days = time.as_f64();
    if time.is_duration() || (0.0..1.0).contains(&days) {
        let sign = if days < 0.0 { "-" } else { "" };
        let millis = (days.abs() * MILLIS_PER_DAY).round() as u64;
        return (format!("{sign}{}", clock(millis)), ColumnType::Text);
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    // The library moves what lies outside the calendar to its nearest end.
    if !(0.0..CALENDAR_DAYS).contains(&days) {
        return number(days);
    }
    let date = format!("{year:04}-{month:02}-{day:02}");
    let seconds = (u64::from(hour) * 60 + u64::from(minute)) * 60 + u64::from(second);
    match seconds * 1_000 + u64::from(milli) {
        0 => (date, ColumnType::Date),
        millis => (format!("{date} {}", clock(millis)), ColumnType::Timestamp),
    }
}
