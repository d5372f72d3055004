//! Time zones, and what a typed time means in one.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Span, ToSpan};

use super::Timestamp;
use super::time_text::{Day, TimeText};
use crate::error::{Error, Result};

const EPOCH: Date = Date::constant(1970, 1, 1);

/// The time zone in which times without an offset are read.
///
/// It parses from a name such as `Europe/Oslo` or `UTC`, or from an offset such as `+02:00`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone(TimeZone);

/// A time as it was typed, for [`Point::Written`](crate::Point::Written). It prints as that text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenTime {
    text: String,
    parsed: TimeText,
    /// `None` leaves the zone to the file.
    zone: Option<Zone>,
}

/// The instants that a written time covers.
pub(crate) enum Period {
    /// A whole day, by its last instant.
    Day { last: Timestamp },
    /// The minute, second or fraction of a second that the last digit stands for.
    Unit { first: Timestamp, last: Timestamp },
}

impl WrittenTime {
    /// `None` for text that is no time. A weekday alone is none, so that it can be a label.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let parsed = TimeText::parse(text)?;
        let is_label = matches!(parsed, TimeText { day: Day::Weekday(_), clock: None });
        (!is_label).then(|| Self { text: text.to_owned(), parsed, zone: None })
    }

    /// Fails if the zone's clocks showed the time twice, or skipped it.
    pub(crate) fn in_zone(self, zone: &Zone) -> Result<Self> {
        self.period(|| Ok(zone.clone()))?;
        Ok(Self { zone: Some(zone.clone()), ..self })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// `default_zone` is asked only if the time has neither an offset nor a zone.
    pub(crate) fn period(&self, default_zone: impl FnOnce() -> Result<Zone>) -> Result<Period> {
        let zone = match &self.zone {
            Some(zone) => zone.clone(),
            None if has_offset(self.parsed) => Zone::utc(),
            None => default_zone()?,
        };
        let just_before = |micros| Timestamp::from_micros(micros - 1);
        let Some(clock) = self.parsed.clock else {
            let next = day_of(self.parsed, zone.now()).saturating_add(1.day());
            return Ok(Period::Day { last: just_before(zone.start_of(next)?.micros()) });
        };
        let first = zone.instant(self.parsed)?;
        Ok(Period::Unit { first, last: just_before(first.micros() + clock.unit_micros) })
    }
}

impl fmt::Display for WrittenTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl Hash for WrittenTime {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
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
        self.instant(TimeText::parse(text).ok_or_else(|| {
            Error::invalid(format!(
                "{text:?} is not a time; write it like 2024-01-31, \"2024-01-31 17:00\", \
                 2024-01-31T17:00:00Z, \"yesterday 17:00\" or \"friday 17:00\""
            ))
        })?)
    }

    /// Reads a local time in this zone. Gives `None` for text that has an offset of its own or is
    /// not exactly a time, and for a time in the calendar's last year, which stands for "no end"
    /// and belongs to no zone.
    pub(crate) fn time_if_local(&self, text: &str) -> Result<Option<Timestamp>> {
        let is_exact = |parsed: TimeText| parsed.clock.is_none_or(|clock| clock.is_exact);
        let local = TimeText::parse(text).filter(|&parsed| !has_offset(parsed) && is_exact(parsed));
        let local = local.filter(|&parsed| day_of(parsed, self.now()).year() < Date::MAX.year());
        local.map(|parsed| self.instant(parsed)).transpose()
    }

    fn instant(&self, parsed: TimeText) -> Result<Timestamp> {
        let day = day_of(parsed, self.now());
        let Some(clock) = parsed.clock else { return self.start_of(day) };
        let local = DateTime::from(day).saturating_add(SignedDuration::from_micros(clock.micros));
        match clock.offset_micros {
            Some(east) => Ok(Timestamp::from_micros(at_offset(local, Offset::UTC).micros() - east)),
            None => self.resolve(local),
        }
    }

    /// The instant that lies an age such as `90d`, `12h`, `6 weeks`, `18mo` or `7y` in the past.
    pub fn ago(&self, age: &str) -> Result<Timestamp> {
        let age = age.trim().to_ascii_lowercase();
        // A unit that could mean months or minutes must not be guessed: an age in months that was
        // read as minutes would free nearly all history.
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

    /// What this zone's clocks showed at `time`, spelt as if they showed UTC.
    pub(crate) fn clock_at(&self, time: Timestamp) -> Result<Timestamp> {
        let (first, last) = (jiff::Timestamp::MIN, jiff::Timestamp::MAX);
        let micros = time.micros().clamp(first.as_microsecond(), last.as_microsecond());
        let instant = jiff::Timestamp::from_microsecond(micros).unwrap_or(last);
        let east = self.known()?.to_offset(instant).duration_since(Offset::UTC);
        Ok(Timestamp::from_micros(time.micros().saturating_add(east.as_micros() as i64)))
    }

    /// The day that this zone's calendars showed at `time`.
    pub(crate) fn date_at(&self, time: Timestamp) -> Result<Date> {
        let clock = jiff::Timestamp::from_microsecond(self.clock_at(time)?.micros());
        Ok(clock.map_or(Date::MIN, |clock| Offset::UTC.to_datetime(clock).date()))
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

fn has_offset(parsed: TimeText) -> bool {
    parsed.clock.is_some_and(|clock| clock.offset_micros.is_some())
}

/// The day that is meant when the zone's clocks show `now`.
fn day_of(parsed: TimeText, now: DateTime) -> Date {
    let (start, days) = match parsed.day {
        Day::Date(date) => (EPOCH, date.days()),
        Day::Today => (now.date(), 0),
        Day::Yesterday => (now.date(), -1),
        Day::Weekday(wanted) => {
            let since_midnight = now.duration_since(now.start_of_day()).as_micros() as i64;
            let is_to_come = parsed.clock.is_some_and(|clock| clock.micros > since_midnight);
            match (now.weekday().to_monday_zero_offset() - wanted as i8).rem_euclid(7) {
                0 if is_to_come => (now.date(), -7),
                back => (now.date(), (-back).into()),
            }
        }
    };
    start.saturating_add(SignedDuration::from_hours(24 * i64::from(days)))
}

fn from_jiff(instant: jiff::Timestamp) -> Timestamp {
    Timestamp::from_micros(instant.as_microsecond())
}

/// Jiff's own instants end just before 9999-12-31, which warehouses use for "no end".
fn at_offset(local: DateTime, offset: Offset) -> Timestamp {
    let since_1970 = local.duration_since(EPOCH.into());
    Timestamp::from_micros((since_1970 - offset.duration_since(Offset::UTC)).as_micros() as i64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Point;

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
            "2024-07-05 11:00:00,000000000 -0400",
            "2024-07-05T17:00+02[Europe/Oslo]",
            "20240705T150000Z",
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
        let period = WrittenTime::parse("2024-03-31").unwrap().period(|| Ok(oslo()));
        assert!(matches!(period, Ok(Period::Day { last }) if last == end));
        assert!(matches!(oslo().point("9999-12-31"), Ok(Point::Written(_))));
        assert_eq!(oslo().time("9999-12-31 23:59").unwrap().to_string(), "9999-12-31T22:59:00Z");

        let skips_midnight = Zone(TimeZone::posix("CST5CDT,M3.2.0/0,M11.1.0/1").unwrap());
        assert_eq!(skips_midnight.time("2024-03-10").unwrap().to_string(), "2024-03-10T05:00:00Z");
    }

    #[test]
    fn a_weekday_is_the_latest_one_past() {
        let friday_noon = "2024-07-05T12:00".parse().unwrap();
        for (text, expected) in [
            ("friday 17:00", "2024-06-28"),
            ("Friday 9:00", "2024-07-05"),
            ("THU 17:00", "2024-07-04"),
            ("saturday 00:00", "2024-06-29"),
            ("yesterday 17:00:30", "2024-07-04"),
        ] {
            assert_eq!(day_of(TimeText::parse(text).unwrap(), friday_noon).to_string(), expected);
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
