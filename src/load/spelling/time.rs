//! Dates and times as people and their programs write them. A value is read only if it has one
//! reading, so the order of day and month is never guessed, nor the century.

use jiff::SignedDuration;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::Misfit;
use crate::schema::time_text::{Clock, Day, TimeText};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// What a cell says, before any time zone is applied.
pub struct Written {
    pub date: Date,
    pub time: Time,
    pub offset: Option<Offset>,
}

/// `format` for `strptime`, which it is already unless it is spelled like `DD/MM/YYYY`.
pub fn strptime_format(format: &str) -> String {
    if format.contains('%') {
        return format.to_owned();
    }
    let fields = [("YYYY", "%Y"), ("YY", "%y"), ("MMM", "%b"), ("MM", "%m"), ("DD", "%d")];
    fields.iter().fold(format.to_uppercase(), |format, (from, to)| format.replace(from, to))
}

/// Reads `text` by `format` if there is one, and else in any spelling that has one reading.
pub fn read(text: &str, format: Option<&str>) -> Result<Written, Misfit> {
    if let Some(written) = format.and_then(|format| by_format(text, format)) {
        return Ok(written);
    }
    // With a format, eight digits may be in another order than ISO's.
    let iso = || (format.is_none() || text.contains('-')).then(|| by_iso(text))?;
    if let Some(written) = iso() {
        return Ok(written);
    }
    let (day, clock) = split_clock(text);
    let date = match format {
        Some(format) => by_format(day, format).ok_or(Misfit::WrongType)?.date,
        None => by_parts(day)?,
    };
    let clock = (!clock.is_empty()).then(|| Clock::parse(clock).ok_or(Misfit::WrongType));
    with_clock(date, clock.transpose()?).ok_or(Misfit::WrongType)
}

/// Watches that a column keeps to one order of day and month. Each value may have one reading while
/// the column mixes two conventions.
#[derive(Default)]
pub struct DayOrder {
    /// The first line that showed an order, and whether its day comes first.
    first: Option<(u64, bool)>,
}

impl DayOrder {
    pub fn see(&mut self, line: u64, text: &str) -> Result<(), Misfit> {
        let Some(order) = is_day_first(text) else { return Ok(()) };
        let (first_line, first_order) = *self.first.get_or_insert((line, order));
        if order == first_order {
            return Ok(());
        }
        Err(Misfit::Other(format!(
            "has its day and month the other way round from line {first_line}; correct the \
             extract, so that the column keeps to one order"
        )))
    }
}

/// Whether the day comes first in a date such as `13/01/2024` or `1/13/2024`, if that shows.
fn is_day_first(text: &str) -> Option<bool> {
    let starts_with_year = text.bytes().take(3).all(|byte| byte.is_ascii_digit());
    if starts_with_year {
        return None;
    }
    let mut parts = text.trim().split(['-', '/', '.', ' ']);
    let mut number = || parts.next().filter(|part| part.len() <= 2)?.parse::<u8>().ok();
    let (first, second) = (number()?, number()?);
    (first.max(second) > 12).then_some(first > 12)
}

fn by_iso(text: &str) -> Option<Written> {
    let TimeText { day: Day::Date(date), clock } = TimeText::parse(text)? else { return None };
    let (year, month, day) = date.parts();
    with_clock(Date::new(year as i16, month as i8, day as i8).ok()?, clock)
}

fn by_format(text: &str, format: &str) -> Option<Written> {
    let parsed = BrokenDownTime::parse(format, text).ok()?;
    if let Some(instant) = parsed.timestamp() {
        let utc = Offset::UTC.to_datetime(instant);
        return Some(Written { date: utc.date(), time: utc.time(), offset: Some(Offset::UTC) });
    }
    let (date, time) = (parsed.to_date().ok()?, parsed.to_time().ok()?);
    // `%Y` would take the 24 of 31/01/24 for the year 24.
    let year_is_whole = date.year() >= 1000 || text.contains(&format!("{:04}", date.year()));
    let zone_is_settled = parsed.offset().is_some() || parsed.iana_time_zone().is_none();
    (year_is_whole && zone_is_settled).then_some(Written { date, time, offset: parsed.offset() })
}

/// Parts the date from the time of day, which begins with the digits before the first colon.
fn split_clock(text: &str) -> (&str, &str) {
    let Some((before, _)) = text.split_once(':') else { return (text, "") };
    let day = before.trim_end_matches(|character: char| character.is_ascii_digit());
    (day.trim_end_matches([' ', ',', 'T']), &text[day.len()..])
}

fn by_parts(text: &str) -> Result<Date, Misfit> {
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let [Some(first), Some(second), Some(third), None] = [(); 4].map(|()| parts.next()) else {
        return Err(Misfit::WrongType);
    };
    let date = |year: &str, month: &str, day: &str| {
        let year = year.parse().ok().filter(|_| year.len() == 4)?;
        Date::new(year, month_number(month)?, day.parse().ok()?).ok()
    };
    match (date(third, second, first), date(third, first, second)) {
        (Some(day_first), Some(month_first)) if day_first != month_first => {
            Err(Misfit::AmbiguousDate)
        }
        (day_first, month_first) => {
            day_first.or(month_first).or(date(first, second, third)).ok_or(Misfit::WrongType)
        }
    }
}

fn month_number(text: &str) -> Option<i8> {
    let abbreviates = |name: &&str| {
        text.len() >= 3
            && name.get(..text.len()).is_some_and(|name| name.eq_ignore_ascii_case(text))
    };
    text.parse().ok().or_else(|| Some(MONTHS.iter().position(abbreviates)? as i8 + 1))
}

fn with_clock(date: Date, clock: Option<Clock>) -> Option<Written> {
    let Some(clock) = clock else {
        return Some(Written { date, time: Time::midnight(), offset: None });
    };
    // One nanosecond stands for whatever was finer than a microsecond.
    let nanos = clock.micros * 1_000 + i64::from(!clock.is_exact);
    let time = Time::midnight().checked_add(SignedDuration::from_nanos(nanos)).ok()?;
    let offset =
        clock.offset_micros.map(|micros| Offset::from_seconds((micros / 1_000_000) as i32));
    Some(Written { date, time, offset: offset.transpose().ok()? })
}
