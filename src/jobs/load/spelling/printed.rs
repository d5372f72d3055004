//! Recognises text that is exactly what a value prints as. Most cells are, so this is also the
//! fast way of reading them.

use crate::{ColumnType, Date, Decimal, Timestamp, Value};

/// Sets `value` to the one of this `kind` that prints as `text`. False if there is none.
#[inline]
pub fn read(text: &str, kind: ColumnType, value: &mut Value) -> bool {
    let whole =
        |number: Decimal| i64::try_from(number.mantissa()).ok().filter(|_| number.scale() == 0);
    match kind {
        ColumnType::Integer => number(text).and_then(whole).map(|it| *value = it.into()),
        ColumnType::Decimal => number(text).map(|it| *value = it.into()),
        ColumnType::Date => date(text.as_bytes()).map(|it| *value = it.into()),
        ColumnType::Timestamp => timestamp(text).map(|it| *value = it.into()),
        _ => None,
    }
    .is_some()
}

#[inline]
pub fn number(text: &str) -> Option<Decimal> {
    let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let (mut digits, mut point) = (0u64, None);
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits.wrapping_mul(10).wrapping_add((byte - b'0').into()),
            b'.' if point.is_none() && at + 1 < unsigned.len() => point = Some(at),
            _ => return None,
        }
    }
    let whole_digits = point.unwrap_or(unsigned.len());
    if whole_digits == 0 || whole_digits > 1 && unsigned[0] == b'0' {
        return None;
    }
    let is_negative = unsigned.len() < text.len();
    let number = if unsigned.len() <= u64::MAX.ilog10() as usize {
        let scale = unsigned.len().saturating_sub(whole_digits + 1) as u8;
        Decimal::new(if is_negative { -i128::from(digits) } else { digits.into() }, scale).ok()?
    } else {
        text.parse().ok()?
    };
    (number.mantissa() != 0 || !is_negative).then_some(number)
}

#[inline]
fn date(text: &[u8]) -> Option<Date> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    let (year, month, day) = (digits(&text[..4])?, digits(&text[5..7])?, digits(&text[8..])?);
    jiff::civil::Date::new(year as i16, month as i8, day as i8).ok().map(super::day)
}

fn timestamp(text: &str) -> Option<Timestamp> {
    let (day, clock) = text.as_bytes().split_at_checked(10)?;
    let [b'T', _, _, b':', _, _, b':', _, _, fraction @ .., b'Z'] = clock else { return None };
    let micros = match fraction {
        [] => 0,
        [b'.', micros @ ..] if micros.len() == 6 => digits(micros).filter(|&micros| micros > 0)?,
        _ => return None,
    };
    let field = |at: usize, limit| digits(&clock[at..at + 2]).filter(|&number| number < limit);
    let hours = i64::from(date(day)?.days()) * 24 + field(1, 24)?;
    let seconds = (hours * 60 + field(4, 60)?) * 60 + field(7, 60)?;
    Some(Timestamp::from_micros(seconds * 1_000_000 + micros))
}

#[inline]
fn digits(text: &[u8]) -> Option<i64> {
    let push =
        |number, byte: &u8| byte.is_ascii_digit().then(|| number * 10 + i64::from(byte - b'0'));
    text.iter().try_fold(0, push)
}
