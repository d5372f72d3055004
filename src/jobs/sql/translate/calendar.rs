//! SQLite's date and time functions, which take and give text in UTC.
//!
//! Those that tell of the calendar or the clock are handed the time that the query's zone showed,
//! so that `date(at)` is the day that `at >= '2024-01-31'` begins.

use super::align::Alignment;
use super::literal::Constant;
use super::term::Term;
use super::{Translator, unsupported};
use crate::jobs::sql::functions::{CLOCK, DATED, INSTANT};
use crate::jobs::sql::values::Type;
use crate::{Error, Result};

impl Translator<'_> {
    pub(super) fn calendar(&self, name: &str, mut arguments: Vec<Term>) -> Result<Term> {
        let times = match name {
            "strftime" => 1..2,
            "timediff" => 0..2,
            _ => 0..1,
        };
        arguments.resize(arguments.len().max(times.end), Term::constant(self.now));
        let mut modifiers = arguments.split_off(times.end);
        modifiers.iter().try_for_each(|modifier| self.check_modifier(modifier))?;
        let has_zone = self.session.zone().is_some();
        let mut is_in_utc = false;
        for at in times {
            let mut time = self.moment(name, arguments[at].clone(), &mut modifiers)?;
            let is_zoned = time.kind == Type::Timestamp && has_zone;
            // Modifiers move an instant in one way, whichever function then tells of it.
            if is_zoned && name != "datetime" && !modifiers.iter().all(is_subsecond) {
                let subsecond = Constant::Text("subsec".into()).into_term();
                let moved = [time].into_iter().chain(modifiers.clone()).chain([subsecond]);
                time = self.calendar("datetime", moved.collect())?;
                modifiers.retain(is_subsecond);
            }
            is_in_utc = is_zoned
                && match name {
                    "julianday" | "unixepoch" => true,
                    "strftime" => ["%s", "%J"].iter().any(|code| arguments[0].sql.contains(code)),
                    "datetime" => modifiers.iter().all(is_elapsed_time),
                    _ => false,
                };
            arguments[at] =
                if is_zoned && !is_in_utc { Term::call(time.kind, CLOCK, [time]) } else { time };
        }

        let has_fraction = modifiers.iter().any(is_subsecond);
        let spells = arguments[0].literal.as_ref().filter(|_| name == "strftime");
        let spells = spells.and_then(|format| number_spelt_by(format.as_str(), has_fraction));
        let is_system_time = modifiers.iter().any(|modifier| is_one_of(modifier, &["localtime"]));
        let text =
            Term::call(Type::Text, name, arguments.into_iter().chain(modifiers).map(Term::printed));
        // As a float, a count of days would draw the money that it multiplies into floating point.
        let number = |kind| Term { kind: Type::Json, ..text.clone() }.converted(kind);
        Ok(match name {
            "julianday" => number(Type::Decimal),
            "unixepoch" => number(if has_fraction { Type::Decimal } else { Type::Integer }),
            "date" => text.converted(Type::Date),
            // Without its offset, the time that the system's clock showed is no instant.
            "datetime" if is_system_time => text,
            "datetime" if is_in_utc || !has_zone => in_utc(&text),
            "datetime" => Term::call(Type::Timestamp, INSTANT, [in_utc(&text)]),
            _ => Term { spells, ..text },
        })
    }

    /// SQLite gives NULL for a modifier that it cannot read, so it is asked beforehand.
    fn check_modifier(&self, modifier: &Term) -> Result<()> {
        if is_one_of(modifier, &["utc"])
            || is_one_of(modifier, &["localtime"]) && self.session.zone().is_some()
        {
            return Err(unsupported("a change of zone", "times are in the query's own already"));
        }
        let Some(text) = modifier.literal.as_ref().map(Constant::as_str) else { return Ok(()) };
        let trial = "SELECT date(2451545, ?) IS NOT NULL";
        if self.connection.query_one(trial, [text], |row| row.get(0)).unwrap_or(false) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{text:?} is not a modifier like '-30 days' or 'start of month'"
        )))
    }

    /// The date or timestamp that a function works on. Text is read by our grammar, and not by
    /// SQLite's, which gives NULL for what it cannot read.
    fn moment(&self, function: &str, mut term: Term, modifiers: &mut Vec<Term>) -> Result<Term> {
        let unit = modifiers.first().is_some_and(is_unit).then(|| modifiers.remove(0));
        if unit.is_some() || matches!(term.kind, Type::Decimal | Type::Float) {
            let number = self.cast_to(term, Type::Float)?;
            let arguments = [number].into_iter().chain(unit).chain([Term::constant("subsec")]);
            return Ok(in_utc(&Term::call(Type::Text, "datetime", arguments)));
        }
        match term.kind {
            _ if is_one_of(&term, &["now"]) => Ok(Term::constant(self.now)),
            Type::Text if function == "time" => {
                Ok(Term { sql: format!("{DATED}({term})"), ..term }.converted(Type::Timestamp))
            }
            Type::Text if term.literal.is_some() => {
                self.settle(&mut term, Type::Date, Alignment::Choice).map(|()| term)
            }
            Type::Json | Type::Text => Ok(term.converted(Type::Timestamp)),
            Type::Null | Type::Date | Type::Timestamp => Ok(term),
            kind => Err(Error::invalid(format!(
                "a time is needed here, not {kind}; put a date in quotes, or follow a number with \
                 'unixepoch' or 'julianday'"
            ))),
        }
    }
}

fn in_utc(text: &Term) -> Term {
    Term::new(Type::Text, format!("({text} || 'Z')")).converted(Type::Timestamp)
}

fn is_one_of(term: &Term, words: &[&str]) -> bool {
    let text = term.literal.as_ref().map_or("", Constant::as_str);
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// The kind of number that `strftime` gives for a format of nothing but digits, such as `%Y%m`.
fn number_spelt_by(format: &str, has_fraction: bool) -> Option<Type> {
    if matches!(format, "%f" | "%J") || format == "%s" && has_fraction {
        return Some(Type::Decimal);
    }
    let is_digits = |field: &str| {
        let digits = field.strip_prefix(|code| "dGgHIjMmSUuVWwY".contains(code));
        digits.is_some_and(|digits| digits.bytes().all(|it| it.is_ascii_digit()))
    };
    let is_whole = matches!(format, "%s" | "%e" | "%k" | "%l")
        || format.strip_prefix('%').is_some_and(|fields| fields.split('%').all(is_digits));
    is_whole.then_some(Type::Integer)
}

fn is_subsecond(modifier: &Term) -> bool {
    is_one_of(modifier, &["subsec", "subsecond"])
}

/// Whether a modifier says what a number counts.
fn is_unit(modifier: &Term) -> bool {
    is_one_of(modifier, &["unixepoch", "julianday", "auto"])
}

/// Whether a modifier, such as `'+1 hour'` or `n || ' minutes'`, moves a time by a length that no
/// change of the clocks alters.
fn is_elapsed_time(modifier: &Term) -> bool {
    let sql = modifier.sql.to_ascii_lowercase();
    let unit = sql.trim_end_matches([')', '\'', 's']);
    ["hour", "minute", "second", "subsec"].iter().any(|elapsed| unit.ends_with(elapsed))
}
