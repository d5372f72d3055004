//! SQLite's date and time functions, which take and give text in UTC.
//!
//! Those that tell of the calendar or the clock are handed the time that the query's zone showed,
//! so that `date(at)` is the day that `at >= '2024-01-31'` begins.

use super::align::Purpose;
use super::literal::Literal;
use super::term::Term;
use super::{Translator, unsupported};
use crate::sql::functions::CLOCK;
use crate::sql::values::Type;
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
        let counts_elapsed_time = match name {
            "julianday" | "unixepoch" => true,
            "strftime" => ["%s", "%J"].iter().any(|code| arguments[0].sql.contains(code)),
            "datetime" => modifiers.iter().all(|it| is_unit(it) || is_elapsed_time(it)),
            _ => false,
        };
        let mut is_in_utc = false;
        for time in &mut arguments[times] {
            *time = self.moment(name, time.clone(), &mut modifiers)?;
            is_in_utc = time.kind == Type::Timestamp && counts_elapsed_time;
            if time.kind == Type::Timestamp && !is_in_utc && self.session.zone().is_some() {
                *time = Term::call(Type::Timestamp, CLOCK, [&time]);
            }
        }

        let has = |words: &[&str]| modifiers.iter().any(|modifier| is_one_of(modifier, words));
        let arguments = arguments.into_iter().chain(modifiers.clone()).map(Term::printed);
        let text = Term::call(Type::Text, name, arguments);
        Ok(match name {
            "julianday" => Term { kind: Type::Float, ..text },
            "unixepoch" if has(&["subsec", "subsecond"]) => Term { kind: Type::Float, ..text },
            "unixepoch" => Term { kind: Type::Json, ..text }.converted(Type::Integer),
            "date" => text.converted(Type::Date),
            // Without its offset, the time that the system's clock showed is no instant.
            "datetime" if has(&["localtime"]) => text,
            "datetime" if is_in_utc => in_utc(&text),
            "datetime" => text.converted(Type::Timestamp),
            _ => text,
        })
    }

    /// SQLite gives NULL for a modifier that it cannot read, so it is asked beforehand.
    fn check_modifier(&self, modifier: &Term) -> Result<()> {
        if is_one_of(modifier, &["utc"])
            || is_one_of(modifier, &["localtime"]) && self.session.zone().is_some()
        {
            return Err(unsupported("a change of zone", "times are in the query's own already"));
        }
        let Some(text) = modifier.literal.as_ref().map(Literal::as_str) else { return Ok(()) };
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
            // Our grammar has no time of day without a day.
            Type::Text
                if function == "time"
                    && term
                        .literal
                        .as_ref()
                        .is_none_or(|it| it.as_str().get(2..3) == Some(":")) =>
            {
                Ok(term)
            }
            Type::Text if term.literal.is_some() => {
                self.settle(&mut term, Type::Date, Purpose::Choice).map(|()| term)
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
    let text = term.literal.as_ref().map_or("", Literal::as_str);
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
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
