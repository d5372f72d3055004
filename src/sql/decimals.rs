//! Exact decimals in a database that has none.
//!
//! A decimal of up to 15 significant digits has a float of its own, which orders the same way
//! and converts back without loss. SQLite is given that float, so every expression treats the
//! decimal as a number. A longer decimal would be rounded. Meeting one marks its column *long*
//! and restarts the query, with the column as text under a collation that compares by value.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use parking_lot::Mutex;

use crate::{Column, Decimal, Table};

pub(super) const COLLATION: &str = "decimal";
const FLOAT_DIGITS: u32 = f64::DIGITS;
/// The last power of ten that a float holds exactly.
const EXACT_POWER: u8 = 22;
/// The places of a column until a value is read.
const UNREAD: u8 = u8::MAX;

/// What a query has learnt about one decimal column.
pub(super) struct DecimalColumn {
    /// Its place in [`DecimalColumns`].
    pub number: usize,
    identity: (u32, u32),
    name: String,
    is_long: AtomicBool,
    /// The fewest places of any value read. A float forgets them.
    places: AtomicU8,
}

impl DecimalColumn {
    pub fn is_long(&self) -> bool {
        self.is_long.load(Relaxed)
    }

    /// The float of a value that was read. If it has none, the column is long from now on.
    pub fn float(&self, number: Decimal) -> Option<f64> {
        self.places.fetch_min(number.scale(), Relaxed);
        let float = exact_float(number);
        if float.is_none() {
            self.is_long.store(true, Relaxed);
        }
        float
    }
}

#[derive(Default)]
pub(super) struct DecimalColumns {
    columns: Mutex<Vec<Arc<DecimalColumn>>>,
    is_sum_rounded: AtomicBool,
}

impl DecimalColumns {
    pub fn of(&self, table: Table, column: &Column) -> Arc<DecimalColumn> {
        let mut columns = self.columns.lock();
        let identity = (table.id(), column.id());
        let known = columns.iter().position(|known| known.identity == identity);
        let number = known.unwrap_or(columns.len());
        if known.is_none() {
            let name = format!("{}.{}", table.name(), column.name);
            let (is_long, places) = (false.into(), UNREAD.into());
            columns.push(Arc::new(DecimalColumn { number, identity, name, is_long, places }));
        }
        Arc::clone(&columns[number])
    }

    pub fn long_count(&self) -> usize {
        self.columns.lock().iter().filter(|column| column.is_long()).count()
    }

    pub fn note_rounded_sum(&self) {
        self.is_sum_rounded.store(true, Relaxed);
    }

    pub fn warnings(&self) -> Vec<String> {
        let columns = self.columns.lock();
        let long = columns.iter().filter(|column| column.is_long()).map(|column| {
            format!(
                "{} has values of more than 15 digits, so SQL read it as exact text; to compare \
                 or sort an expression of it, add 0, as in max(x) + 0 > 100",
                column.name
            )
        });
        // Nobody expects a sum of floats to be exact.
        let has_read_any = columns.iter().any(|column| column.places.load(Relaxed) != UNREAD);
        let rounded = (has_read_any && self.is_sum_rounded.load(Relaxed))
            .then(|| "a sum of more than 15 digits was rounded; decimal_sum keeps them all".into());
        long.chain(rounded).collect()
    }

    /// Gives a result back the trailing zeros that all the values of its column had.
    pub fn with_places(&self, column: usize, number: Decimal) -> Decimal {
        let places =
            self.columns.lock().get(column).map_or(0, |column| column.places.load(Relaxed));
        number.rescale(places.max(number.scale())).unwrap_or(number)
    }
}

/// The float that stands for this number alone, if it has few enough digits.
pub(super) fn exact_float(number: Decimal) -> Option<f64> {
    let mut digits = number.mantissa().unsigned_abs();
    while digits >= 10u128.pow(FLOAT_DIGITS) {
        digits = digits.is_multiple_of(10).then_some(digits / 10)?;
    }
    Some(nearest_float(number))
}

pub(super) fn nearest_float(number: Decimal) -> f64 {
    let (mantissa, scale) = (number.mantissa(), number.scale());
    if mantissa.unsigned_abs() < 1 << f64::MANTISSA_DIGITS && scale <= EXACT_POWER {
        // Both operands are exact, so the one division rounds correctly.
        return mantissa as f64 / 10u128.pow(scale.into()) as f64;
    }
    number.to_string().parse().unwrap_or(f64::NAN)
}

/// The shortest decimal that reads as this float.
pub(super) fn shortest(float: f64) -> Option<Decimal> {
    Decimal::parse(&float.to_string())
}

/// The float to 15 digits, which is the exact product of two short decimals if that is short too.
pub(super) fn rounded(float: f64) -> Option<Decimal> {
    shortest(format!("{float:.*e}", FLOAT_DIGITS as usize - 1).parse().ok()?)
}

/// Numbers by value, and after them any other text.
pub(super) fn compare(left: &str, right: &str) -> Ordering {
    Decimal::parse(left).ok_or(left).cmp(&Decimal::parse(right).ok_or(right))
}
