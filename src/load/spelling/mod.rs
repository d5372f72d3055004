//! Reads a cell's text as a value of its column's type. Any spelling with one reading is accepted;
//! one with two is refused, naming the flag that settles it.

mod number;
mod time;

use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;

use super::report::quoted;
use super::{DecimalMark, Options};
use crate::local_time::Zone;
use crate::{ColumnType, Date, Decimal, Timestamp, Value};
pub(super) use number::PointDoubt;
pub(super) use time::DayOrder;
use time::Written;

const EPOCH: DateTime = jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0);
/// Databases write 9999-12-31 for "never", which no zone should move past the calendar's end.
const LAST_YEAR: i16 = 9999;

/// From 1927 to 2173, as spreadsheets count days.
const SPREADSHEET_DAYS: std::ops::Range<f32> = 10_000.0..100_000.0;

/// Why a cell is no value of its column.
#[derive(Debug)]
pub(super) enum Misfit {
    WrongType,
    OtherDecimalMark,
    AmbiguousNumber,
    AmbiguousDate,
    /// A reason in words, complete with what to do.
    Other(String),
}

pub(super) struct Spelling<'a> {
    nulls: &'a [String],
    decimal_mark: Option<DecimalMark>,
    date_format: Option<String>,
    zone: Option<&'a Zone>,
}

impl<'a> Spelling<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            nulls: &options.nulls,
            decimal_mark: options.decimal_mark,
            date_format: options.date_format.as_deref().map(time::strptime_format),
            zone: options.zone.as_ref(),
        }
    }

    /// Sets `value` in place: moving one out of a `Result` costs more than reading most cells.
    #[inline]
    pub fn read<'t>(
        &self,
        text: &'t str,
        kind: ColumnType,
        value: &mut Value<'t>,
    ) -> Result<(), Misfit> {
        use Misfit::WrongType;
        let text = if kind == ColumnType::Text || self.is_null(text) { text } else { text.trim() };
        let number = || number::plain(text, self.decimal_mark);
        match kind {
            _ if self.is_null(text) => *value = Value::Null,
            ColumnType::Text => *value = text.into(),
            _ if text.is_empty() => *value = Value::Null,
            ColumnType::Bytes => *value = hexadecimal(text).ok_or(WrongType)?.into(),
            ColumnType::Bool => *value = boolean(text).ok_or(WrongType)?.into(),
            ColumnType::Integer => *value = text.parse().or_else(|_| self.integer(text))?.into(),
            ColumnType::Decimal => *value = Decimal::parse(&number()?).ok_or(WrongType)?.into(),
            ColumnType::Float => *value = float(&number()?).ok_or(WrongType)?.into(),
            ColumnType::Date => *value = self.date(text)?.into(),
            ColumnType::Timestamp => *value = self.timestamp(text)?.into(),
        }
        Ok(())
    }

    #[inline]
    fn is_null(&self, text: &str) -> bool {
        self.nulls.iter().any(|null| null == text)
    }

    /// A whole number that is written as more than its digits.
    fn integer(&self, text: &str) -> Result<i64, Misfit> {
        if self.decimal_mark.is_none() && number::reads_both_ways(text, '.') {
            return Err(Misfit::AmbiguousNumber);
        }
        let decimal = Decimal::parse(&number::plain(text, self.decimal_mark)?);
        let whole = decimal.and_then(|decimal| decimal.rescale(0)?.mantissa().try_into().ok());
        if whole.is_some() && text.contains("E+") {
            let problem = "looks like a long number that a spreadsheet has rounded; format the \
                cells as numbers and save again, or make the column a decimal with --type";
            return Err(Misfit::Other(problem.into()));
        }
        whole.ok_or(Misfit::WrongType)
    }

    fn date(&self, text: &str) -> Result<Date, Misfit> {
        let Written { date, time, .. } = time::read(text, self.date_format.as_deref())?;
        if time != Time::midnight() {
            return Err(Misfit::Other(
                "has a time of day; make the column a timestamp with --type".into(),
            ));
        }
        Ok(Date::from_days((date.duration_since(EPOCH.date()).as_hours() / 24) as i32))
    }

    fn timestamp(&self, text: &str) -> Result<Timestamp, Misfit> {
        let Written { date, time, offset } = time::read(text, self.date_format.as_deref())?;
        if time.subsec_nanosecond() % 1_000 != 0 {
            let problem =
                "is finer than a microsecond; round it, or make the column text with --type";
            return Err(Misfit::Other(problem.into()));
        }
        let local = date.to_datetime(time);
        let offset = match (offset, self.zone) {
            (None, Some(zone)) if date.year() < LAST_YEAR => {
                let unsettled = |error| Misfit::Other(format!("is no one time in --tz: {error}"));
                return zone.resolve(local).map_err(unsettled);
            }
            _ => offset.unwrap_or(Offset::UTC),
        };
        let since_epoch = local.duration_since(EPOCH) - offset.duration_since(Offset::UTC);
        Ok(Timestamp::from_micros(since_epoch.as_micros() as i64))
    }

    /// What is wrong with `text`, and what to do.
    pub fn explain(&self, text: &str, kind: ColumnType, misfit: Misfit) -> String {
        let as_null = format!("if it stands for no value, give --null {}", quoted(text));
        let problem = match (misfit, kind) {
            (Misfit::Other(problem), _) => problem,
            (Misfit::AmbiguousDate, _) => {
                let mark = text.chars().find(|mark| "/.-".contains(*mark)).unwrap_or('/');
                format!(
                    "is ambiguous; give --date-format %d{mark}%m{mark}%Y if the day comes first, \
                     or --date-format %m{mark}%d{mark}%Y"
                )
            }
            (Misfit::WrongType, ColumnType::Date | ColumnType::Timestamp)
                if text.parse::<f32>().is_ok_and(|days| SPREADSHEET_DAYS.contains(&days)) =>
            {
                "looks like a spreadsheet's day number; format the cells as dates and save again"
                    .into()
            }
            (Misfit::AmbiguousNumber, _) => {
                "is ambiguous; give --decimal-point for 1,234.5 or --decimal-comma for 1.234,5"
                    .into()
            }
            (Misfit::OtherDecimalMark, _) if self.decimal_mark == Some(DecimalMark::Comma) => {
                "is not a number like 1.234,5; leave out --decimal-comma if it has a point".into()
            }
            (Misfit::OtherDecimalMark, _) => {
                "is not a number like 1,234.5; for 1.234,5 give --decimal-comma".into()
            }
            (Misfit::WrongType, ColumnType::Date | ColumnType::Timestamp) => {
                match &self.date_format {
                    Some(format) => format!(
                        "does not match --date-format {}; write the format with % fields, as in \
                     \"%d-%b-%y %H:%M\", or {as_null}",
                        quoted(format)
                    ),
                    None => format!(
                        "is not a {kind} in a known spelling; give its own with --date-format, as in \
                     %d/%m/%y, or {as_null}"
                    ),
                }
            }
            (Misfit::WrongType, _) => {
                format!("does not fit the type {kind}; widen the column with --type, or {as_null}")
            }
        };
        format!("{} {problem}", quoted(text))
    }
}

fn boolean(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_among(["true", "t", "yes", "y", "1"]);
    (is_true || is_among(["false", "f", "no", "n", "0"])).then_some(is_true)
}

/// Digits too large for a float would parse as infinity.
fn float(text: &str) -> Option<f64> {
    text.parse().ok().filter(|float: &f64| float.is_finite() || !text.contains(char::is_numeric))
}

fn hexadecimal(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let pairs = text.as_bytes().chunks(2);
    pairs.map(|pair| Some((digit(pair[0])? * 16 + digit(*pair.get(1)?)?) as u8)).collect()
}

#[cfg(test)]
mod tests;
