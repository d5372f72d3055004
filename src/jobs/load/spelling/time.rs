//! Dates and times as people and their programs write them. A value is read only if it has one
//! reading, so the order of day and month is never guessed, nor the century.

use jiff::SignedDuration;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::Misfit;
use crate::engine::raw::{Clock, Day, TimeText};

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
#[derive(Clone, Copy, PartialEq)]
pub struct Written {
    pub date: Date,
    pub time: Option<Time>,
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

/// Reads `text` by `formats` if there are any, and else in any spelling that has one reading.
pub fn read(text: &str, formats: &[String]) -> Result<Written, Misfit> {
    if let Some(written) = only_one(formats.iter().filter_map(|format| by_format(text, format)))? {
        return Ok(written);
    }
    // With a format, eight digits may be in another order than ISO's.
    let iso = || (formats.is_empty() || text.contains('-')).then(|| by_iso(text))?;
    if let Some(written) = iso() {
        return Ok(written);
    }
    let (day, clock) = split_clock(text);
    let date = match only_one(formats.iter().filter_map(|format| by_format(day, format)))? {
        Some(written) => written.date,
        None if formats.is_empty() || day.contains(char::is_alphabetic) => by_parts(day)?,
        None => return Err(Misfit::WrongType),
    };
    let clock = (!clock.is_empty()).then(|| Clock::parse(clock).ok_or(Misfit::WrongType));
    with_clock(date, clock.transpose()?).ok_or(Misfit::WrongType)
}

/// What all the `readings` agree on, if there are any.
pub fn only_one(mut readings: impl Iterator<Item = Written>) -> Result<Option<Written>, Misfit> {
    let first = readings.next();
    if readings.all(|other| Some(other) == first) { Ok(first) } else { Err(Misfit::AmbiguousDate) }
}

pub fn by_iso(text: &str) -> Option<Written> {
    let TimeText { day: Day::Date(date), clock } = TimeText::parse(text)? else { return None };
    let (year, month, day) = date.parts();
    with_clock(Date::new(year as i16, month as i8, day as i8).ok()?, clock)
}

pub fn by_format(text: &str, format: &str) -> Option<Written> {
    let parsed = BrokenDownTime::parse(format, text).ok()?;
    if let Some(instant) = parsed.timestamp() {
        let utc = Offset::UTC.to_datetime(instant);
        return Some(Written {
            date: utc.date(),
            time: Some(utc.time()),
            offset: Some(Offset::UTC),
        });
    }
    let date = parsed.to_date().ok()?;
    let time = Some(parsed.to_time().ok()?).filter(|_| parsed.hour().is_some());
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
        return Some(Written { date, time: None, offset: None });
    };
    // One nanosecond stands for whatever was finer than a microsecond.
    let nanos = clock.micros * 1_000 + i64::from(!clock.is_exact);
    let time = Time::midnight().checked_add(SignedDuration::from_nanos(nanos)).ok()?;
    let offset =
        clock.offset_micros.map(|micros| Offset::from_seconds((micros / 1_000_000) as i32));
    Some(Written { date, time: Some(time), offset: offset.transpose().ok()? })
}
