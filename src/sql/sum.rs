//! `sum` and `decimal_sum`, which add decimals without rounding along the way.
//!
//! `sum` replaces SQLite's own. It adds true floats as floats, and its result is a number even if
//! that rounds the total, so that it always compares as one. `decimal_sum` reads every float as a
//! decimal of 15 digits and never rounds the total: past 15 digits, it gives text.

use std::sync::Arc;

use rusqlite::functions::{Aggregate, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::Value as Answer;
use rusqlite::{Connection, Result};

use super::decimals::{self, DecimalColumns};
use super::session::Session;
use super::values;
use crate::{Decimal, Error, Value};

pub(super) fn register(connection: &Connection, session: &Arc<Session>) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    let reads_long_decimals = session.decimals.long_count() > 0;
    for (name, always_exact) in [("sum", false), ("decimal_sum", true)] {
        let sum = Sum { session: Arc::clone(session), always_exact, reads_long_decimals };
        connection.create_window_function(name, 1, flags, sum)?;
    }
    Ok(())
}

struct Sum {
    session: Arc<Session>,
    always_exact: bool,
    /// Text may then come from a long decimal column, whose total must not be rounded.
    reads_long_decimals: bool,
}

/// The counts go down again as rows leave a window.
#[derive(Default)]
struct Total {
    exact: Decimal,
    floats: f64,
    /// What rounding has taken from `floats` so far.
    lost: f64,
    terms: i64,
    float_terms: i64,
    fractional_terms: i64,
    /// Terms that oblige the total to be exact.
    exacting_terms: i64,
}

impl Total {
    /// Neumaier's compensated addition, as in SQLite's own `sum`.
    fn add_float(&mut self, float: f64) {
        let sum = self.floats + float;
        let is_larger = self.floats.abs() >= float.abs();
        let (large, small) = if is_larger { (self.floats, float) } else { (float, self.floats) };
        if sum.is_finite() {
            self.lost += (large - sum) + small;
        }
        self.floats = sum;
    }

    fn answer(&self, columns: &DecimalColumns) -> Answer {
        let nearest = decimals::nearest_float(self.exact);
        let is_whole = self.fractional_terms == 0;
        let whole = self.exact.rescale(0).and_then(|whole| whole.mantissa().try_into().ok());
        match whole {
            _ if self.terms == 0 => Answer::Null,
            _ if self.float_terms > 0 || self.floats + self.lost != 0.0 => {
                Answer::Real(nearest + self.floats + self.lost)
            }
            Some(whole) if is_whole => Answer::Integer(whole),
            _ if decimals::exact_float(self.exact).is_some() => Answer::Real(nearest),
            _ if is_whole || self.exacting_terms > 0 => Answer::Text(self.exact.to_string()),
            _ => {
                columns.note_rounded_sum();
                Answer::Real(nearest)
            }
        }
    }
}

impl Sum {
    /// Adds the argument if `sign` is 1, and takes it away if it is -1.
    fn apply(&self, context: &Context, total: &mut Total, sign: i64) -> Result<()> {
        let value = values::plain(context.get_raw(0));
        let is_exacting =
            self.always_exact || (self.reads_long_decimals && value.as_str().is_some());
        let (number, float) = match &value {
            Value::Null => return Ok(()),
            Value::Text(text) if text.trim().is_empty() => return Ok(()),
            Value::Text(text) => (Decimal::parse(text.trim()), text.trim().parse().ok()),
            &Value::Integer(whole) => (Some(whole.into()), Some(whole as f64)),
            &Value::Float(float) if self.always_exact => (decimals::rounded(float), Some(float)),
            &Value::Float(float) => {
                let is_short = |&number: &Decimal| decimals::exact_float(number).is_some();
                (decimals::shortest(float).filter(is_short), Some(float))
            }
            _ => (None, None),
        };
        let operation = if sign > 0 { Decimal::checked_add } else { Decimal::checked_sub };
        match (number.and_then(|number| operation(total.exact, number)), float) {
            (Some(exact), _) => total.exact = exact,
            (None, Some(float)) if !is_exacting && !float.is_nan() => {
                total.add_float(float * sign as f64);
                total.float_terms += sign;
            }
            (None, _) => {
                let cause = if float.is_some() { "past 38 digits" } else { "which is no number" };
                let shown: String = value.to_string().chars().take(60).collect();
                let message =
                    format!("a sum cannot add {shown:?}, {cause}; leave it out with WHERE");
                return Err(self.session.fail(Error::invalid(message)));
            }
        }
        let is_whole = value.as_float().is_none() && number.is_some_and(|it| it.scale() == 0);
        total.terms += sign;
        total.fractional_terms += sign * i64::from(!is_whole);
        total.exacting_terms += sign * i64::from(is_exacting);
        Ok(())
    }
}

impl Aggregate<Total, Answer> for Sum {
    fn init(&self, _: &mut Context<'_>) -> Result<Total> {
        Ok(Total::default())
    }

    fn step(&self, context: &mut Context<'_>, total: &mut Total) -> Result<()> {
        self.apply(context, total, 1)
    }

    fn finalize(&self, _: &mut Context<'_>, mut total: Option<Total>) -> Result<Answer> {
        self.value(total.as_mut())
    }
}

impl WindowAggregate<Total, Answer> for Sum {
    fn value(&self, total: Option<&mut Total>) -> Result<Answer> {
        Ok(total.map_or(Answer::Null, |total| total.answer(&self.session.decimals)))
    }

    fn inverse(&self, context: &mut Context<'_>, total: &mut Total) -> Result<()> {
        self.apply(context, total, -1)
    }
}
