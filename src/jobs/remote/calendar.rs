//! Reads dates and times of any year. Our own grammar takes only years of four digits, but a column
//! holds far more, and so do the other databases.

use crate::{ColumnType, Date, Timestamp, Value};

/// The calendar repeats after this many years, days and microseconds.
const CYCLE_YEARS: i64 = 400;
const CYCLE_DAYS: i64 = 146_097;
const CYCLE_MICROS: i64 = CYCLE_DAYS * 86_400_000_000;

/// Reads ISO text as a date or a timestamp. Years before 1 count down from 0, or end in `BC`.
pub(super) fn read(text: &str, kind: ColumnType) -> Option<Value<'static>> {
    let before_christ = text.strip_suffix(" BC");
    let text = before_christ.unwrap_or(text);
    let (year, rest) = text.split_at(text.get(4..)?.find('-')? + 4);
    let year = i64::from(year.parse::<i32>().ok()?);
    let year = if before_christ.is_some() { 1 - year } else { year };
    let cycles = year.div_euclid(CYCLE_YEARS);
    let early: Timestamp = format!("{:04}{rest}", year.rem_euclid(CYCLE_YEARS)).parse().ok()?;
    Some(match Value::from(early).convert(kind)? {
        Value::Date(date) => {
            Date::from_days((i64::from(date.days()) + cycles * CYCLE_DAYS).try_into().ok()?).into()
        }
        _ => {
            let micros = i128::from(early.micros()) + i128::from(cycles) * i128::from(CYCLE_MICROS);
            Timestamp::from_micros(micros.try_into().ok()?).into()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_date_and_time_reads_back_as_it_prints() {
        let dates = [i32::MIN, -800_000, -719_529, -719_528, 0, 2_932_897, i32::MAX];
        let times = [i64::MIN, -62_167_219_200_000_001, 1, i64::MAX];
        let dates = dates.map(|days| Value::from(Date::from_days(days)));
        let times = times.map(|micros| Value::from(Timestamp::from_micros(micros)));
        for value in dates.into_iter().chain(times) {
            assert_eq!(read(&value.to_string(), value.column_type().unwrap()), Some(value));
        }
        assert_eq!(read("0001-02-29 BC", ColumnType::Date), Date::new(0, 2, 29).map(Value::from));
        assert_eq!(read("01-02-03", ColumnType::Date), None);
    }
}
