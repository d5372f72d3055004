//! Numbers as spreadsheets and accounting systems write them.

use std::borrow::Cow;

use super::Misfit;
use crate::load::{DecimalMark, Warning};

const GROUPING_SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// `text` with a leading minus sign, a decimal point and no grouping. What is no number at all
/// passes through, for the caller's parser to refuse.
#[inline]
pub fn plain(text: &str, mark: Option<DecimalMark>) -> Result<Cow<'_, str>, Misfit> {
    let is_plain = |byte: u8| byte.is_ascii_digit() || byte == b'.';
    if mark != Some(DecimalMark::Comma)
        && text.strip_prefix('-').unwrap_or(text).bytes().all(is_plain)
    {
        return Ok(text.into());
    }
    respell(text, mark).map(Cow::Owned)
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
    let unsigned = split_sign(text).1;
    unsigned.matches(mark).count() == 1 && is_grouped_by_thousands(unsigned.split(mark))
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

/// Watches whether the points in an extract's numbers could all be grouping thousands. One `1.5`
/// shows that `1.234` is a fraction too.
pub struct PointDoubt {
    pub is_open: bool,
    pub warning: Option<Warning>,
}

impl PointDoubt {
    pub fn see(&mut self, line: u64, text: &str) {
        let number = text.trim();
        if reads_both_ways(number, '.') {
            self.warning
                .get_or_insert_with(|| Warning::PointMayGroup { line, number: number.into() });
        } else if number.contains('.') {
            *self = Self { is_open: false, warning: None };
        }
    }
}
