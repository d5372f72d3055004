//! Exact decimals of up to 38 digits. Nothing here rounds.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use crate::limits::DECIMAL_DIGITS;
use crate::{Error, Result};

/// An exact decimal number: `mantissa / 10^scale`, with at most 38 digits.
///
/// It prints with the places it was given, and compares by value.
///
/// ```
/// # use ctisam::Decimal;
/// let price: Decimal = "1.50".parse()?;
/// assert_eq!(price, Decimal::new(15, 1)?);
/// assert_eq!(price.to_string(), "1.50");
/// # Ok::<(), ctisam::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
pub struct Decimal {
    mantissa: i128,
    scale: u8,
}

impl Decimal {
    /// The number `mantissa / 10^scale`. Fails past 38 digits or 38 places.
    pub fn new(mantissa: i128, scale: u8) -> Result<Self> {
        Self::checked(mantissa, scale).ok_or_else(|| {
            Error::invalid(format!("{mantissa}e-{scale} has more than {DECIMAL_DIGITS} digits"))
        })
    }

    pub(crate) fn checked(mantissa: i128, scale: u8) -> Option<Self> {
        let fits = mantissa.unsigned_abs() < 10u128.pow(DECIMAL_DIGITS);
        (fits && u32::from(scale) <= DECIMAL_DIGITS).then_some(Self { mantissa, scale })
    }

    /// Not a `From`, which would leave the type of the literal in `Decimal::from(1)` in doubt.
    pub(super) fn of_u64(whole: u64) -> Self {
        Self { mantissa: whole.into(), scale: 0 }
    }

    /// The digits, without the point.
    pub fn mantissa(self) -> i128 {
        self.mantissa
    }

    /// How many of the digits follow the point.
    pub fn scale(self) -> u8 {
        self.scale
    }

    /// The same number with `scale` places, unless that would lose or overflow digits.
    pub fn rescale(self, scale: u8) -> Option<Self> {
        let factor = 10i128.checked_pow(scale.abs_diff(self.scale).into())?;
        if scale >= self.scale {
            Self::checked(self.mantissa.checked_mul(factor)?, scale)
        } else {
            (self.mantissa % factor == 0).then(|| Self { mantissa: self.mantissa / factor, scale })
        }
    }

    /// The exact sum, unless it needs more than 38 digits.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        let sum = self.rescale(scale)?.mantissa.checked_add(other.rescale(scale)?.mantissa)?;
        Self::checked(sum, scale)
    }

    /// The exact difference, unless it needs more than 38 digits.
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.checked_add(Self { mantissa: -other.mantissa, ..other })
    }

    /// The exact product, with the places of both, unless it needs more than 38 digits or places.
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        Self::checked(self.mantissa.checked_mul(other.mantissa)?, self.scale + other.scale)
    }

    /// Sign, exponent and left-aligned digits: equal numbers give equal bytes, in numeric order.
    pub(crate) fn sortable(self) -> [u8; 18] {
        let magnitude = self.mantissa.unsigned_abs();
        let mut bytes = [0; 18];
        bytes[0] = (self.mantissa.signum() + 1) as u8;
        if let Some(log) = magnitude.checked_ilog10() {
            bytes[1] = 128 + log as u8 - self.scale;
            let aligned = magnitude * 10u128.pow(DECIMAL_DIGITS - 1 - log);
            bytes[2..].copy_from_slice(&aligned.to_be_bytes());
        }
        if self.mantissa < 0 {
            bytes[1..].iter_mut().for_each(|byte| *byte = !*byte);
        }
        bytes
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (number, exponent) = match text.split_once(['e', 'E']) {
            Some((number, exponent)) => (number, exponent.parse::<i8>().ok()?),
            None => (text, 0),
        };
        let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let digits = whole.chars().chain(fraction.chars()).try_fold(0i128, |sum, digit| {
            sum.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())
        })?;
        let mantissa = if number.starts_with('-') { -digits } else { digits };
        let scale = i64::from(u8::try_from(fraction.len()).ok()?) - i64::from(exponent);
        let shift = 10i128.checked_pow((-scale).max(0) as u32)?;
        Self::checked(mantissa.checked_mul(shift)?, scale.max(0).try_into().ok()?)
    }
}

impl From<i64> for Decimal {
    fn from(whole: i64) -> Self {
        Self { mantissa: whole.into(), scale: 0 }
    }
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a decimal of at most 38 digits, like -12.50"))
        })
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = usize::from(self.scale);
        let mut digits = format!("{:01$}", self.mantissa.unsigned_abs(), places + 1);
        if places > 0 {
            digits.insert(digits.len() - places, '.');
        }
        f.pad_integral(self.mantissa >= 0, "", &digits)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.scale == other.scale {
            return self.mantissa.cmp(&other.mantissa);
        }
        self.sortable().cmp(&other.sortable())
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.sortable().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_by_value_and_prints_as_given() {
        let ascending = ["-100", "-99.5", "-0.001", "0.00", "0.001", "0.01", "1", "1.50", "10"];
        let parsed = ascending.map(|text| text.parse::<Decimal>().unwrap());
        assert!(parsed.windows(2).all(|pair| pair[0].sortable() < pair[1].sortable()));
        assert_eq!(parsed.map(|number| number.to_string()), ascending);
        assert_eq!(Decimal::parse("1.5e2"), Some(150.into()));
    }

    #[test]
    fn multiplies_exactly_or_not_at_all() {
        let product = |a: &str, b: &str| Decimal::parse(a)?.checked_mul(Decimal::parse(b)?);
        assert_eq!(product("19.90", "-0.5").unwrap().to_string(), "-9.950");
        assert_eq!(product("1e19", "1e18"), Decimal::parse("1e37"));
        for (a, b) in [("1e19", "1e19"), ("1e37", "1e37"), ("1e-38", "0.1")] {
            assert_eq!(product(a, b), None, "{a} by {b}");
        }
    }

    #[test]
    fn refuses_what_it_would_have_to_round() {
        assert!(Decimal::parse(&"9".repeat(38)).is_some());
        for text in ["", ".", "-", "1,5", "--1", "1e99", &"9".repeat(39)] {
            assert_eq!(Decimal::parse(text), None, "{text}");
        }
        assert_eq!(Decimal::parse("1.25").unwrap().rescale(1), None);
    }
}
