//! Times, points and ages as people type them.
//!
//! Nothing is guessed: a local time that the clocks passed twice, or skipped, is an error that
//! says how to settle it.
//!
//! ```
//! use ctisam::local_time::Zone;
//!
//! let zone: Zone = "+01:00".parse()?;
//! assert_eq!(zone.time("2024-01-31 17:00")?.to_string(), "2024-01-31T16:00:00Z");
//! # Ok::<(), ctisam::Error>(())
//! ```

use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{Span, ToSpan};

use crate::{Error, Point, Result, Timestamp};

const CLOCK_FORMATS: [&str; 4] = ["%H:%M", "%H:%M:%S%.f", "%I:%M%p", "%I%p"];

/// The time zone in which times without an offset are read.
///
/// It parses from a name such as `Europe/Oslo` or `UTC`, or from an offset such as `+02:00`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone(TimeZone);

/// What a text says, before a zone is applied.
enum Spelling {
    Instant(jiff::Timestamp),
    Local(DateTime),
    Day(Date),
}

impl Zone {
    /// The system's zone, which the `TZ` variable overrides.
    pub fn local() -> Self {
        Self(TimeZone::system())
    }

    /// Coordinated Universal Time.
    pub fn utc() -> Self {
        Self(TimeZone::UTC)
    }

    /// Reads RFC 3339, or a day with or without a time of day. A day is a date, `today`,
    /// `yesterday` or a weekday, meaning the latest one past. Alone, it stands for its start.
    pub fn time(&self, text: &str) -> Result<Timestamp> {
        match spelling(text, self.now()) {
            Some(Spelling::Instant(instant)) => Ok(from_jiff(instant)),
            Some(Spelling::Local(local)) => self.resolve(local),
            Some(Spelling::Day(day)) => self.start_of(day),
            None => Err(Error::invalid(format!(
                "{text:?} is not a time; write it like 2024-01-31, \"2024-01-31 17:00\", \
                 2024-01-31T17:00:00Z, \"yesterday 17:00\" or \"friday 17:00\""
            ))),
        }
    }

    /// The same, or `None` for text that has an offset of its own or is no time.
    pub(crate) fn time_if_local(&self, text: &str) -> Result<Option<Timestamp>> {
        match spelling(text, self.now()) {
            Some(Spelling::Local(_) | Spelling::Day(_)) => self.time(text).map(Some),
            Some(Spelling::Instant(_)) | None => Ok(None),
        }
    }

    /// Reads any name of a point in history. A [`time`](Self::time) that is only a day stands for
    /// that day's end. A weekday without a time of day is a label, as is any other text.
    pub fn point(&self, text: &str) -> Result<Point> {
        let plain = Point::from(text);
        if !matches!(plain, Point::Label(_) | Point::Time(_)) || weekday(text.trim()).is_some() {
            return Ok(plain);
        }
        Ok(match spelling(text, self.now()) {
            None => plain,
            Some(Spelling::Day(day)) => {
                let next = self.start_of(day.saturating_add(1.day()))?;
                Point::Time(Timestamp::from_micros(next.micros() - 1))
            }
            Some(_) => Point::Time(self.time(text)?),
        })
    }

    /// The instant that lies an age such as `90d`, `12h`, `6 weeks`, `18mo` or `7y` in the past.
    pub fn ago(&self, age: &str) -> Result<Timestamp> {
        let age = age.trim().to_ascii_lowercase();
        // Months taken for minutes would free nearly everything.
        if age.strip_suffix('m').is_some_and(|count| count.trim().parse::<u64>().is_ok()) {
            return Err(Error::invalid(format!(
                "{age:?} could be minutes or months; write {age}in or {age}o"
            )));
        }
        let span = age.parse::<Span>().ok().filter(|span| !span.is_negative());
        let now = jiff::Timestamp::now().to_zoned_datetime(self.0.clone());
        let then = span.and_then(|span| now.checked_sub(span).ok()).ok_or_else(|| {
            Error::invalid(format!("{age:?} is not an age like 12h, 90d, 6w, 18mo or 7y"))
        })?;
        Ok(from_jiff(then.timestamp()))
    }

    /// The text that parses back to this zone, if it has a name or a fixed offset.
    pub fn name(&self) -> Option<String> {
        let text = jiff::fmt::temporal::DateTimePrinter::new().time_zone_to_string(&self.0).ok();
        text.filter(|text| text.parse::<Self>().is_ok())
    }

    /// The one instant at which this zone's clocks showed `local`.
    pub(crate) fn resolve(&self, local: DateTime) -> Result<Timestamp> {
        let candidates = self.known()?.to_ambiguous_timestamp(local);
        let zone = self.0.iana_name().unwrap_or("the local zone");
        let (problem, before, after) = match candidates.offset() {
            AmbiguousOffset::Fold { before, after } => {
                (format!("is ambiguous: the clocks in {zone} showed it twice"), before, after)
            }
            AmbiguousOffset::Gap { before, after } => {
                (format!("does not exist: the clocks in {zone} skipped it"), before, after)
            }
            AmbiguousOffset::Unambiguous { offset } => return Ok(at_offset(local, offset)),
        };
        let spell = |offset: Offset| Pieces::from(local).with_offset(offset);
        Err(Error::invalid(format!(
            "{local} {problem}; give an offset, as in {} or {}",
            spell(before),
            spell(after)
        )))
    }

    /// A day has one start even where the clocks change at midnight.
    fn start_of(&self, day: Date) -> Result<Timestamp> {
        let (AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Gap { before: offset, .. }
        | AmbiguousOffset::Fold { before: offset, .. }) =
            self.known()?.to_ambiguous_timestamp(day.into()).offset();
        Ok(at_offset(day.into(), offset))
    }

    /// A system that names no zone is in UTC, but a misspelt `TZ` must not pass for that.
    fn known(&self) -> Result<&TimeZone> {
        match std::env::var_os("TZ").filter(|name| self.0.is_unknown() && !name.is_empty()) {
            None => Ok(&self.0),
            Some(name) => Err(Error::invalid(format!(
                "the TZ variable, {name:?}, is not a time zone like Europe/Oslo or UTC; correct \
                 it, or give the time an offset"
            ))),
        }
    }

    fn now(&self) -> DateTime {
        self.0.to_datetime(jiff::Timestamp::now())
    }
}

impl FromStr for Zone {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // POSIX rules are left out on purpose: there, `UTC+2` lies west of Greenwich.
        let zone = if text.starts_with(['+', '-']) {
            DateTimeParser::new().parse_time_zone(text)
        } else {
            TimeZone::get(text)
        };
        zone.map(Self).map_err(|_| {
            Error::invalid(format!("{text:?} is not a time zone like Europe/Oslo, UTC or +02:00"))
        })
    }
}

fn spelling(text: &str, now: DateTime) -> Option<Spelling> {
    let text = text.trim();
    let in_utc = text.strip_suffix("UTC").map(|time| format!("{}Z", time.trim_end()));
    if let Ok(instant) = in_utc.as_deref().unwrap_or(text).parse() {
        return Some(Spelling::Instant(instant));
    }
    if let Ok(pieces) = Pieces::parse(text) {
        let (day, plain) = (pieces.date(), pieces.time_zone_annotation().is_none());
        let local = pieces.time().map(|time| Spelling::Local(day.to_datetime(time)));
        return (plain && pieces.offset().is_none()).then(|| local.unwrap_or(Spelling::Day(day)));
    }
    let (day, time) = match text.split_once(char::is_whitespace) {
        Some((day, time)) => (day, Some(clock(time)?)),
        None => (text, None),
    };
    let day = match day.to_ascii_lowercase().as_str() {
        "today" => now.date(),
        "yesterday" => now.date().yesterday().ok()?,
        other => match weekday(other) {
            Some(wanted) if wanted == now.weekday() && time <= Some(now.time()) => now.date(),
            Some(wanted) => now.date().nth_weekday(-1, wanted).ok()?,
            None => Date::strptime("%Y-%m-%d", other).ok().filter(|day| day.year() >= 1000)?,
        },
    };
    Some(time.map_or(Spelling::Day(day), |time| Spelling::Local(day.to_datetime(time))))
}

fn clock(text: &str) -> Option<Time> {
    let text: String = text.split_whitespace().collect();
    CLOCK_FORMATS.iter().find_map(|format| Time::strptime(format, &text).ok())
}

fn weekday(text: &str) -> Option<Weekday> {
    ["%A", "%a"].iter().find_map(|format| jiff::fmt::strtime::parse(format, text).ok()?.weekday())
}

fn from_jiff(instant: jiff::Timestamp) -> Timestamp {
    Timestamp::from_micros(instant.as_microsecond())
}

/// Jiff's own instants end just before 9999-12-31, which warehouses use for "no end".
fn at_offset(local: DateTime, offset: Offset) -> Timestamp {
    let since_1970 = local.duration_since(Date::constant(1970, 1, 1).into());
    Timestamp::from_micros((since_1970 - offset.duration_since(Offset::UTC)).as_micros() as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn oslo() -> Zone {
        Zone(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap())
    }

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2024-07-05 17:00",
            "2024-07-05T17:00:00",
            " 2024-7-5  5 PM ",
            "2024-07-05 5:00pm",
            "2024-07-05T15:00:00Z",
            "2024-07-05 15:00 UTC",
            "2024-07-05 11:00-04:00",
        ] {
            assert_eq!(oslo().time(text).unwrap().to_string(), "2024-07-05T15:00:00Z", "{text}");
        }
        for text in ["", "05/07/2024", "24-07-05", "2024-02-30", "2024-07-05 25:00", "friday 17"] {
            assert!(oslo().time(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_day_is_its_start_as_a_time_and_its_end_as_a_point() {
        assert_eq!(oslo().time("2024-03-31").unwrap().to_string(), "2024-03-30T23:00:00Z");
        let end = "2024-03-31T21:59:59.999999Z".parse().unwrap();
        assert_eq!(oslo().point("2024-03-31").unwrap(), Point::Time(end));
        assert!(matches!(oslo().point("9999-12-31"), Ok(Point::Time(_))));
        assert_eq!(oslo().time("9999-12-31 23:59").unwrap().to_string(), "9999-12-31T22:59:00Z");

        let skips_midnight = Zone(TimeZone::posix("CST5CDT,M3.2.0/0,M11.1.0/1").unwrap());
        assert_eq!(skips_midnight.time("2024-03-10").unwrap().to_string(), "2024-03-10T05:00:00Z");
    }

    #[test]
    fn a_weekday_is_the_latest_one_past() {
        let friday_noon = "2024-07-05T12:00".parse().unwrap();
        for (text, expected) in [
            ("friday 17:00", "2024-06-28T17:00:00"),
            ("Friday 9:00", "2024-07-05T09:00:00"),
            ("THU 17:00", "2024-07-04T17:00:00"),
            ("saturday 00:00", "2024-06-29T00:00:00"),
            ("yesterday 17:00:30", "2024-07-04T17:00:30"),
        ] {
            let Some(Spelling::Local(local)) = spelling(text, friday_noon) else {
                panic!("{text}")
            };
            assert_eq!(local.to_string(), expected);
        }
    }

    #[test]
    fn a_repeated_or_skipped_time_is_refused_with_both_readings() {
        let twice = oslo().point("2024-10-27 02:30").unwrap_err().to_string();
        assert!(twice.contains("02:30:00+02:00 or 2024-10-27T02:30:00+01:00"), "{twice}");
        assert!(oslo().time("2024-03-31 02:30").unwrap_err().to_string().contains("skipped"));
    }

    #[test]
    fn ages_count_back_from_now() {
        for (age, hours) in [("90d", 2160), ("2 Weeks", 336), ("12h", 12), ("120min", 2)] {
            let then = Zone::utc().ago(age).unwrap();
            assert_eq!((Timestamp::now().micros() - then.micros()) / 3_600_000_000, hours);
        }
        for age in ["", "90", "3m", "-1d", "99999y"] {
            assert!(Zone::utc().ago(age).is_err(), "{age}");
        }
    }
}
