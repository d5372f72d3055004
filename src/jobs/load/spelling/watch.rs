//! What only a whole column shows. Each value may have one reading while together they mix two
//! conventions.

use super::number;
use crate::jobs::load::input::Cell;
use crate::jobs::load::wording::{Unit, give_type, quoted, refusal};
use crate::{ColumnType, Result};

/// Sees that a column keeps to one currency, or to one order of day and month.
pub struct Watch {
    of_dates: bool,
    unit: Unit,
    /// The first row that showed a convention, and which: a currency or a date format.
    first: Option<(u64, &'static str)>,
}

impl Watch {
    /// `None` for a type that has no conventions.
    pub fn new(kind: ColumnType, unit: Unit) -> Option<Self> {
        use ColumnType::{Date, Decimal, Float, Integer, Timestamp};
        let of_dates = matches!(kind, Date | Timestamp);
        (of_dates || matches!(kind, Integer | Decimal | Float)).then_some(Self {
            of_dates,
            unit,
            first: None,
        })
    }

    #[inline]
    pub fn see(&mut self, number: u64, text: &str, column: &str) -> Result<()> {
        let shown = match self.of_dates {
            true => shown_date_format(text),
            false => number::currency(text.trim()),
        };
        let Some(shown) = shown else { return Ok(()) };
        let (first_number, first) = *self.first.get_or_insert((number, shown));
        let problem = match self.of_dates {
            true if first[..2] != shown[..2] => "has its day and month the other way round from",
            false if first != shown => "is in another currency than",
            _ => return Ok(()),
        };
        let (text, earlier) = (quoted(text), self.unit.at(first_number));
        let remedy =
            give_type(column, ColumnType::Text).when("to keep the values as they are written");
        Err(refusal(format!("{text} {problem} {earlier}; correct the extract"), [remedy]))
    }

    /// The format that the column's dates showed, if any did.
    pub fn date_format(&self) -> Option<&'static str> {
        self.first.filter(|_| self.of_dates).map(|(_, format)| format)
    }
}

/// The format of a date such as `13/01/2024` or `1/13/2024`, if that shows.
#[inline]
fn shown_date_format(text: &str) -> Option<&'static str> {
    let starts_with_year = text.bytes().take(3).all(|byte| byte.is_ascii_digit());
    if starts_with_year {
        return None;
    }
    let marks = ['-', '/', '.', ' '];
    let mut parts = text.trim().split(marks);
    let mut number = || parts.next().filter(|part| part.len() <= 2)?.parse::<u8>().ok();
    let (first, second) = (number()?, number()?);
    let [day_first, month_first] = match text.trim().matches(marks).next()? {
        "-" => ["%d-%m-%Y", "%m-%d-%Y"],
        "." => ["%d.%m.%Y", "%m.%d.%Y"],
        "/" => ["%d/%m/%Y", "%m/%d/%Y"],
        _ => ["%d %m %Y", "%m %d %Y"],
    };
    (first.max(second) > 12).then_some(if first > 12 { day_first } else { month_first })
}

/// Watches whether the points in an extract's numbers could all be grouping thousands. One `1.5`
/// shows that `1.234` is a fraction too.
pub enum PointDoubt {
    Settled,
    /// With the first such number and its place, once there is one.
    Open(Option<String>),
}

impl PointDoubt {
    #[inline]
    pub fn see(&mut self, unit: Unit, number: u64, cell: Cell) {
        let Self::Open(first) = self else { return };
        let text = cell.text.trim();
        if number::reads_both_ways(text, '.') {
            first.get_or_insert_with(|| format!("{} on {}", quoted(text), unit.at(number)));
        } else if number::amount(text).contains('.') {
            *self = Self::Settled;
        }
    }

    pub fn problem(&self) -> Option<String> {
        let Self::Open(Some(first)) = self else { return None };
        Some(format!("every point in the file could group thousands, as in {first}"))
    }
}
