//! The one grammar for a typed date or time.
//!
//! ```text
//! day      2024-01-31   2024-1-5   20240131   today   yesterday   friday   fri
//! clock    17:00   17:00:05   17:00:05.25   5pm   5:30 PM   T1700   T170005
//! offset   Z   UTC   +01   +01:00   -0500   +01:00[Europe/Oslo]
//! ```
//!
//! It only says what was written. Values, points in history, labels and extracts each decide which
//! of that they accept, and in what zone a time without an offset lies.

use super::time::{Date, MICROS_PER_SECOND};

const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A day, with or without a time of day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeText {
    pub day: Day,
    pub clock: Option<Clock>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Day {
    Date(Date),
    Today,
    Yesterday,
    /// Counted from Monday, which is 0.
    Weekday(u8),
}

/// A time of day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    /// Since midnight.
    pub micros: i64,
    /// The unit of the last digit that was written, from a microsecond up to a minute.
    pub unit_micros: i64,
    /// False if digits past the microsecond were cut off.
    pub is_exact: bool,
    /// East of UTC.
    pub offset_micros: Option<i64>,
}

impl TimeText {
    pub fn parse(text: &str) -> Option<Self> {
        let mut rest = Rest(text.trim());
        let day = rest.day()?;
        if rest.0.is_empty() {
            return Some(Self { day, clock: None });
        }
        let is_iso = rest.skip("t");
        let clock = (is_iso || rest.skip_spaces()).then(|| rest.clock(is_iso))??;
        // Which day is "today" would depend on the offset.
        let is_settled = clock.offset_micros.is_none() || matches!(day, Day::Date(_));
        is_settled.then_some(Self { day, clock: Some(clock) })
    }
}

impl Clock {
    /// Reads a time of day that follows a date of some other spelling.
    #[cfg_attr(not(feature = "load"), allow(dead_code))]
    pub fn parse(text: &str) -> Option<Self> {
        Rest(text.trim()).clock(false)
    }
}

/// The text that is still to be read.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    /// Passes over `word`, in any letter case, if it comes next.
    fn skip(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(word));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn skip_spaces(&mut self) -> bool {
        let before = self.0.len();
        self.0 = self.0.trim_start();
        self.0.len() < before
    }

    /// Takes the leading ASCII characters of one class.
    fn run_of(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'a str {
        let run;
        (run, self.0) = self.0.split_at(self.0.bytes().take_while(is_wanted).count());
        run
    }

    fn digits(&mut self) -> &'a str {
        self.run_of(u8::is_ascii_digit)
    }

    fn day(&mut self) -> Option<Day> {
        let (year, month, day) = match self.digits() {
            "" => return named_day(self.run_of(u8::is_ascii_alphabetic)),
            all if all.len() == 8 => (&all[..4], &all[4..6], &all[6..]),
            year => (
                year,
                self.skip("-").then(|| self.digits())?,
                self.skip("-").then(|| self.digits())?,
            ),
        };
        let is_plain = year.len() == 4 && month.len().max(day.len()) <= 2;
        let date = Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?);
        date.filter(|_| is_plain).map(Day::Date)
    }

    /// Reads hours, then any minutes and seconds, with colons or with two digits for each.
    fn fields(&mut self) -> Option<(i64, Option<i64>, Option<i64>)> {
        let first = self.digits();
        let (hour, mut joined) = match first.len() {
            1 | 2 => (first, ""),
            4 | 6 => first.split_at(2),
            _ => return None,
        };
        let mut next = || {
            let field = match joined.split_at_checked(2) {
                Some((field, rest)) => {
                    joined = rest;
                    field
                }
                None if first.len() <= 2 && self.skip(":") => self.digits(),
                None => return Some(None),
            };
            field.parse().ok().filter(|&number| field.len() == 2 && number < 60).map(Some)
        };
        Some((hour.parse().ok()?, next()?, next()?))
    }

    /// Reads to the end. Without a colon, `am` or `pm`, digits are a time only after ISO's `T`.
    fn clock(&mut self, is_iso: bool) -> Option<Clock> {
        let start = self.0;
        let (mut hour, minute, second) = self.fields()?;
        let has_colon = start[..start.len() - self.0.len()].contains(':');
        let (mut micros, mut is_exact) = (0, true);
        let mut unit_micros = second.map_or(MICROS_PER_MINUTE, |_| MICROS_PER_SECOND);
        if second.is_some() && (self.skip(".") || self.skip(",")) {
            for digit in Some(self.digits()).filter(|digits| !digits.is_empty())?.bytes() {
                if unit_micros == 1 {
                    is_exact &= digit == b'0';
                } else {
                    unit_micros /= 10;
                    micros += unit_micros * i64::from(digit - b'0');
                }
            }
        }
        self.skip_spaces();
        let is_afternoon = self.skip("pm");
        if is_afternoon || self.skip("am") {
            hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * i64::from(is_afternoon))?;
            self.skip_spaces();
        } else if !(has_colon || is_iso) {
            return None;
        }
        micros += micros_in((hour, minute, second))?;
        let offset_micros = if self.0.is_empty() { None } else { Some(self.offset()?) };
        Some(Clock { micros, unit_micros, is_exact, offset_micros })
    }

    /// Reads to the end. A zone's name may follow in brackets, and adds nothing to the offset.
    fn offset(&mut self) -> Option<i64> {
        let micros = if self.skip("z") || self.skip("utc") {
            0
        } else if self.skip("+") {
            micros_in(self.fields()?)?
        } else {
            -micros_in(self.skip("-").then(|| self.fields())??)?
        };
        (self.0.is_empty() || self.0.starts_with('[') && self.0.ends_with(']')).then_some(micros)
    }
}

fn micros_in((hour, minute, second): (i64, Option<i64>, Option<i64>)) -> Option<i64> {
    let within = minute.unwrap_or(0) * MICROS_PER_MINUTE + second.unwrap_or(0) * MICROS_PER_SECOND;
    (hour < 24).then_some(hour * MICROS_PER_HOUR + within)
}

fn named_day(word: &str) -> Option<Day> {
    let is = |name: &str| word.eq_ignore_ascii_case(name);
    let weekday = WEEKDAYS.iter().position(|name| is(name) || is(&name[..3]));
    (weekday.map(|number| Day::Weekday(number as u8)))
        .or(is("today").then_some(Day::Today))
        .or(is("yesterday").then_some(Day::Yesterday))
}
