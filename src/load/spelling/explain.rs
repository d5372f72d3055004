//! Says why a cell was refused. An option is offered only after it has been tried on the cell.

use super::{Misfit, Spelling};
use crate::load::DecimalMark;
use crate::load::input::{Cell, Kind};
use crate::load::wording::{give_type, quoted, refusal};
use crate::local_time::Zone;
use crate::remedy::Remedy;
use crate::{ColumnType, Error, Value};
use ColumnType::{Date, Decimal, Float, Integer, Text, Timestamp};

/// From 1927 to 2173, as spreadsheets count days.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 10_000.0..100_000.0;
/// The day that a spreadsheet counts as 0, in days from 1970.
const SPREADSHEET_EPOCH: f64 = -25_569.0;

/// The orders of a date's parts that are offered, each with when it is right.
const DATE_ORDERS: [([&str; 3], &str); 8] = [
    (["%d", "%m", "%Y"], "if the day comes first"),
    (["%m", "%d", "%Y"], "if the month comes first"),
    (["%Y", "%m", "%d"], "if the year comes first"),
    (["%d", "%m", "%y"], "if the day comes first"),
    (["%m", "%d", "%y"], "if the month comes first"),
    (["%y", "%m", "%d"], "if the year comes first"),
    (["%d", "%b", "%y"], "if the day comes first"),
    (["%b", "%d", "%y"], "if the month comes first"),
];

impl Spelling {
    /// What is wrong with a cell of `column`, and what settles it.
    pub fn refusal(&self, cell: Cell, column: &str, kind: ColumnType, misfit: Misfit) -> Error {
        let reads = |spelling: &Self, kind| spelling.value(cell, kind).is_ok();
        let mut respellings: Vec<Remedy> = (self.respellings(cell, kind).into_iter())
            .filter_map(|(remedy, spelling)| reads(&spelling, kind).then_some(remedy))
            .collect();
        let as_text = give_type(column, Text).when("to keep it as it is written");
        let wider = [(Integer, Decimal), (Integer, Float), (Decimal, Float), (Date, Timestamp)];
        let wider = wider.into_iter().find(|&(own, wider)| own == kind && reads(self, wider));
        let wider = wider.map(|(_, wider)| give_type(column, wider));
        let (problem, remedies): (String, Vec<Remedy>) = match misfit {
            Misfit::AmbiguousNumber | Misfit::AmbiguousDate if !respellings.is_empty() => {
                ("is ambiguous".into(), respellings)
            }
            Misfit::AmbiguousNumber | Misfit::AmbiguousDate => {
                let format = Remedy::set("date_format").when("with the format of this extract");
                let mark = Remedy::set("decimal_point").when("if a point starts the fraction");
                (
                    "is ambiguous".into(),
                    vec![if misfit == Misfit::AmbiguousDate { format } else { mark }],
                )
            }
            Misfit::FormerNull => (
                "has stood for no value in some of the table's extracts, and not in others".into(),
                vec![
                    Remedy::set_to("null", cell.text.trim()).when("if it does here"),
                    Remedy::set_to("null", "").when("if only an empty cell does"),
                ],
            ),
            Misfit::Rounded => (
                "looks like a long number that a spreadsheet has rounded; format the cells as \
                 numbers and save again"
                    .into(),
                vec![give_type(column, Float).when("if the numbers are not exact"), as_text],
            ),
            Misfit::HasTimeOfDay => ("has a time of day".into(), vec![wider.unwrap_or(as_text)]),
            Misfit::TooFine => ("is finer than a microsecond".into(), vec![as_text]),
            Misfit::NoOneTime(cause) => (format!("is no one time: {cause}"), vec![as_text]),
            Misfit::OtherZone => {
                let name = |zone: &Option<Zone>| {
                    zone.as_ref().and_then(Zone::name).unwrap_or("UTC".into())
                };
                let (own, rival) = (name(&self.zone), name(&self.rival_zone));
                (
                    format!(
                        "has no offset, and the table's times are in {own}, but `tz` is {rival}"
                    ),
                    vec![
                        Remedy::set_to("values_tz", own).when("if they still are"),
                        Remedy::set_to("values_tz", rival)
                            .when("to read them in that zone from now on"),
                    ],
                )
            }
            _ if matches!(kind, Date | Timestamp) && day_number(cell.text).is_some() => (
                "looks like a spreadsheet's day number; format the cells as dates and save again"
                    .into(),
                vec![as_text],
            ),
            _ => {
                respellings.extend(wider);
                if respellings.is_empty() {
                    let is_unknown_date =
                        matches!(kind, Date | Timestamp) && give_null(cell).is_none();
                    let format = Remedy::set("date_format").when("with its format, if it has one");
                    respellings.extend(give_null(cell).into_iter().chain([as_text]));
                    respellings.extend(is_unknown_date.then_some(format));
                }
                (format!("does not fit the type {kind}{}", self.describe(kind)), respellings)
            }
        };
        refusal(format!("{} {problem}", quoted(cell.text)), remedies)
    }

    /// If `text` is just another way of writing `old`, of a column whose inferred type it does not
    /// fit, what would read it as that. A sign or a zero in front may be part of a code.
    pub fn remedies_if_respelled(
        &self,
        text: &str,
        column: &str,
        old: &Value,
    ) -> Option<Vec<Remedy>> {
        let (cell, kind) = (Cell { text, kind: Kind::Untyped }, old.column_type()?);
        let is_code = text.starts_with('+') || text.starts_with('0') && text.parse::<u64>().is_ok();
        let fits_as_old = |spelling: &Self| {
            let mut value = Value::Null;
            spelling.fit(cell, kind, &mut value).is_ok() && value == *old
        };
        if is_code || fits_as_old(self) {
            return None;
        }
        if old.as_date().is_some_and(|date| day_number(text) == Some(date.days().into())) {
            return Some(Vec::new());
        }
        let mut others = self.respellings(cell, kind);
        others.push((Remedy::set("trim"), Self { trim: true, ..self.clone() }));
        let reads_as_old = |spelling: &Self| spelling.value(cell, kind).is_ok_and(|it| it == *old);
        let can_be_read = reads_as_old(self) || others.iter().any(|(_, other)| reads_as_old(other));
        others.retain(|(_, other)| fits_as_old(other));
        match others.is_empty() {
            true => can_be_read.then(|| vec![give_type(column, kind).when("to read any spelling")]),
            false => Some(others.into_iter().map(|(remedy, _)| remedy).collect()),
        }
    }

    /// The options that change how this `kind` is spelled, each with the spelling that it gives.
    fn respellings(&self, cell: Cell, kind: ColumnType) -> Vec<(Remedy, Self)> {
        match kind {
            Integer | Decimal | Float => vec![
                (
                    Remedy::set("decimal_comma").when("for numbers like 1.234,5"),
                    self.with_mark(DecimalMark::Comma),
                ),
                (
                    Remedy::set("decimal_point").when("for numbers like 1,234.5"),
                    self.with_mark(DecimalMark::Point),
                ),
            ],
            Date | Timestamp => {
                let mark =
                    cell.text.trim().matches(['/', '.', '-', ' ']).next().unwrap_or_default();
                let respelling = |(parts, when): ([&str; 3], &'static str)| {
                    let format = parts.join(mark);
                    let remedy = Remedy::set_to("date_format", &format).when(when);
                    (remedy, Self { date_formats: vec![format], ..self.clone() })
                };
                // Every format falls back on ISO, so one that is offered must be needed.
                let is_iso = super::time::by_iso(cell.text).is_some() && mark == "-";
                DATE_ORDERS.into_iter().filter(|_| !is_iso).map(respelling).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The setting by which a value of this `kind` was read, if there is one.
    fn describe(&self, kind: ColumnType) -> String {
        match (kind, &self.date_formats[..]) {
            (Date | Timestamp, [format, ..]) => format!(" in the format {}", quoted(format)),
            (Integer | Decimal | Float, _)
                if self.marks == super::Marks::One(DecimalMark::Comma) =>
            {
                " with a decimal comma".into()
            }
            _ => String::new(),
        }
    }
}

/// The remedy of reading the cell as NULL, unless a digit shows that it holds something.
pub fn give_null(cell: Cell) -> Option<Remedy> {
    let has_digits = cell.text.contains(|letter: char| letter.is_numeric() && letter != '0');
    (!has_digits).then(|| Remedy::set_to("null", cell.text).when("if it stands for no value"))
}

/// The days since 1970, if `text` could be a spreadsheet's number for a day.
fn day_number(text: &str) -> Option<f64> {
    let days = text.trim().parse().ok().filter(|days| SPREADSHEET_DAYS.contains(days))?;
    Some(days + SPREADSHEET_EPOCH)
}
