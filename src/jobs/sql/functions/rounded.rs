//! Arithmetic on what was computed from a rounded quotient.
//!
//! A quotient that does not end has about 20 digits, so the product of two would pass 38. It is not
//! exact anyway, so such a result gives up its last places where an exact one would be an error.

use crate::Decimal;
use crate::limits::DECIMAL_DIGITS;

/// A result that would keep fewer places is an error after all.
const FEWEST_PLACES: u8 = 10;

pub fn add(left: Decimal, right: Decimal) -> Option<Decimal> {
    (FEWEST_PLACES..left.scale().max(right.scale())).rev().find_map(|places| {
        let cut = |number: Decimal| number.round(places.min(number.scale()).into());
        cut(left)?.checked_add(cut(right)?)
    })
}

pub fn multiply(left: Decimal, right: Decimal) -> Option<Decimal> {
    const HALF: u128 = 10u128.pow(DECIMAL_DIGITS / 2);
    const WHOLE: u128 = HALF * HALF;
    let [one, other] = [left, right].map(|number| number.mantissa().unsigned_abs());
    // The product is `high * WHOLE + low`, worked out from halves whose own products fit.
    let middle = (one / HALF) * (other % HALF) + (one % HALF) * (other / HALF);
    let low = (one % HALF) * (other % HALF) + (middle % HALF) * HALF;
    let (high, low) = ((one / HALF) * (other / HALF) + middle / HALF + low / WHOLE, low % WHOLE);

    let scale = u32::from(left.scale() + right.scale());
    let excess = high.checked_ilog10().map_or(0, |log| log + 1);
    let dropped = excess.max(scale.saturating_sub(DECIMAL_DIGITS));
    let unit = 10u128.pow(dropped);
    let kept = high * (WHOLE / unit) + (low + unit / 2) / unit;
    // Rounding up may have carried into one more digit.
    let (kept, dropped) = if kept == WHOLE { (kept / 10, dropped + 1) } else { (kept, dropped) };
    let places = scale.checked_sub(dropped).filter(|&places| places >= FEWEST_PLACES.into())?;
    let sign = left.mantissa().signum() * right.mantissa().signum();
    Decimal::new(sign * kept as i128, places as u8).ok()
}
