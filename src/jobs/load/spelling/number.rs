//! Numbers as spreadsheets and accounting systems write them.

use std::borrow::Cow;

use super::{Marks, Misfit};
use crate::jobs::load::DecimalMark;

const GROUPING_SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// Signs and codes that may stand before or after an amount. One that ends in another comes first.
const CURRENCIES: [&str; 40] = [
    "US$", "NZ$", "HK$", "R$", "A$", "C$", "$", "€", "£", "¥", "￥", "₹", "₽", "₩", "₺", "₪", "₫",
    "₴", "zł", "Kč", "Ft", "kr.", "kr", "AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR",
    "GBP", "INR", "JPY", "MXN", "NOK", "PLN", "SEK", "USD", "ZAR",
];

/// `text` with a leading minus sign, a decimal point, and no grouping or currency. What is no
/// number at all passes through, for the caller's parser to refuse.
pub fn plain(text: &str, marks: Marks) -> Result<Cow<'_, str>, Misfit> {
    let is_plain = |byte: u8| byte.is_ascii_digit() || byte == b'.';
    if !marks.has_comma() && text.strip_prefix('-').unwrap_or(text).bytes().all(is_plain) {
        return Ok(text.into());
    }
    let (sign, unsigned) = split_sign(text);
    let Some((_, amount)) = split_currency(unsigned) else {
        return respell_by(text, marks).map(Cow::Owned);
    };
    let amount = format!("{sign}{amount}");
    let has_comma = || respell(&amount, Some(DecimalMark::Comma)).is_ok();
    match respell_by(&amount, marks) {
        Err(Misfit::OtherDecimalMark) if marks == Marks::Unset && has_comma() => {
            Err(Misfit::CommaAmount)
        }
        other => other.map(Cow::Owned),
    }
}

/// The same for text that is no more than digits with their marks. An ordinary space groups them
/// only before a fraction, since `123 456 789` is more often a code than a number.
pub fn ungrouped(text: &str, marks: Marks) -> Result<Cow<'_, str>, Misfit> {
    let is_part = |letter: char| {
        letter.is_ascii_digit() || ".,".contains(letter) || GROUPING_SPACES.contains(&letter)
    };
    if !text.strip_prefix('-').unwrap_or(text).chars().all(is_part) {
        return Err(Misfit::WrongType);
    }
    let plain = plain(text, marks)?;
    if text.contains(' ') && !plain.contains('.') { Err(Misfit::WrongType) } else { Ok(plain) }
}

/// The currency of an amount, if it names one.
#[inline]
pub fn currency(text: &str) -> Option<&'static str> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    if text.trim_start_matches('-').starts_with(is_digit) && text.ends_with(is_digit) {
        return None;
    }
    split_currency(split_sign(text).1).map(|(currency, _)| currency)
}

fn split_currency(text: &str) -> Option<(&'static str, &str)> {
    CURRENCIES.into_iter().find_map(|currency| {
        let amount = text.strip_prefix(currency).or_else(|| text.strip_suffix(currency))?;
        Some((currency, amount.trim()))
    })
}

/// Whether the exponent of a [`plain`] number makes up digits, and is written as spreadsheets and
/// `printf` write what they have rounded: `1.23457E+11`, or with six digits `1.23457e+11`.
pub fn looks_rounded(plain: &str) -> bool {
    let Some((mantissa, exponent)) = plain.split_once(['E', 'e']) else { return false };
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let exponent = exponent.strip_prefix('+').and_then(|digits| digits.parse::<usize>().ok());
    exponent.is_some_and(|exponent| exponent > places)
        && (plain.contains('E') || places == 5)
        && mantissa.parse::<f64>().is_ok()
}

fn respell_by(text: &str, marks: Marks) -> Result<String, Misfit> {
    match marks {
        Marks::Unset => respell(text, None),
        Marks::One(mark) => respell(text, Some(mark)),
        Marks::Both => {
            match [DecimalMark::Point, DecimalMark::Comma].map(|it| respell(text, Some(it))) {
                [Ok(one), Ok(other)] if one != other => Err(Misfit::AmbiguousNumber),
                [one, other] => one.or(other),
            }
        }
    }
}

fn respell(text: &str, mark: Option<DecimalMark>) -> Result<String, Misfit> {
    let (sign, unsigned) = split_sign(text);
    let (point, grouping) = if mark == Some(DecimalMark::Comma) { (',', '.') } else { ('.', ',') };
    let (whole, fraction) = match unsigned.split_once(point) {
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (unsigned, None),
    };
    let groups =
        || whole.split(|character| character == grouping || GROUPING_SPACES.contains(&character));
    if !is_grouped_by_thousands(groups()) || fraction.is_some_and(|part| part.contains(grouping)) {
        let has_other_mark = unsigned.contains(grouping) && unsigned.starts_with(char::is_numeric);
        return Err(if has_other_mark { Misfit::OtherDecimalMark } else { Misfit::WrongType });
    }
    if mark.is_none() && reads_both_ways(unsigned, ',') {
        return Err(Misfit::AmbiguousNumber);
    }
    let fraction = fraction.into_iter().flat_map(|digits| [".", digits]);
    Ok(std::iter::once(sign).chain(groups()).chain(fraction).collect())
}

/// Whether `mark` in `text` could start a fraction as well as group thousands, as in `1,234`.
pub fn reads_both_ways(text: &str, mark: char) -> bool {
    let amount = amount(text);
    amount.matches(mark).count() == 1 && is_grouped_by_thousands(amount.split(mark))
}

/// `text` without its sign and its currency.
pub fn amount(text: &str) -> &str {
    let unsigned = split_sign(text).1;
    currency(text).and_then(|_| split_currency(unsigned)).map_or(unsigned, |it| split_sign(it.1).1)
}

/// Takes off a minus sign in any of its places: `-5`, `5-`, `(5)`.
fn split_sign(text: &str) -> (&'static str, &str) {
    let negated = (text.strip_prefix(['-', '−']))
        .or_else(|| text.strip_suffix('-'))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    negated.map_or(("", text), |unsigned| ("-", unsigned))
}

/// True also of a single group, whatever it holds.
fn is_grouped_by_thousands<'a>(mut groups: impl Iterator<Item = &'a str>) -> bool {
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups.next().unwrap_or_default().trim_start_matches('+');
    let can_lead = (1..=3).contains(&first.len()) && digits(first) && !first.starts_with('0');
    groups.all(|group| can_lead && group.len() == 3 && digits(group))
}
