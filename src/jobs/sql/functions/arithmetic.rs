//! Arithmetic that fails where SQLite's would round, turn to a float or give NULL.

use super::rounded;
use crate::jobs::sql::values::{Accuracy, Sql};
use crate::{Decimal, Error, Result, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    pub const ALL: [Self; 5] =
        [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::Remainder];

    pub fn function(self) -> &'static str {
        ["exact_add", "exact_sub", "exact_mul", "exact_div", "exact_rem"][self as usize]
    }

    /// Takes two floats, or any two of integer and decimal. With anything else, it gives NULL.
    pub fn apply(self, left: &Value, right: &Value) -> Result<Value<'static>> {
        let result = match (left, right) {
            (&Value::Float(left), &Value::Float(right)) => self.of_floats(left, right),
            (&Value::Integer(left), &Value::Integer(right)) => self.of_integers(left, right),
            _ => match (exact(left), exact(right)) {
                (Some(left), Some(right)) => self.of_decimals(left, right),
                _ => Some(Value::Null),
            },
        };
        result.ok_or_else(|| self.failure(left, right))
    }

    /// The same for SQLite, given whether either operand has been rounded.
    pub fn apply_with(self, left: &Value, right: &Value, given: Accuracy) -> Result<Sql<'static>> {
        let decimals = || exact(left).zip(exact(right));
        let result = self.apply(left, right).or_else(|error| {
            let operands = decimals().filter(|_| given == Accuracy::Rounded);
            let result = operands.and_then(|(left, right)| self.of_rounded(left, right));
            result.map(Value::from).ok_or(error)
        })?;
        let is_rounded_quotient = self == Self::Divide
            && result
                .as_decimal()
                .zip(decimals())
                .is_some_and(|(quotient, (left, right))| quotient.checked_mul(right) != Some(left));
        Ok(if is_rounded_quotient { Accuracy::Rounded } else { given }.mark(Sql::of(result)))
    }

    fn of_rounded(self, left: Decimal, right: Decimal) -> Option<Decimal> {
        match self {
            Self::Add => rounded::add(left, right),
            Self::Subtract => rounded::add(left, Decimal::default().checked_sub(right)?),
            Self::Multiply => rounded::multiply(left, right),
            Self::Divide | Self::Remainder => None,
        }
    }

    fn of_floats(self, left: f64, right: f64) -> Option<Value<'static>> {
        Some(Value::Float(match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            _ if right == 0.0 => return None,
            Self::Divide => left / right,
            Self::Remainder => left % right,
        }))
    }

    fn of_integers(self, left: i64, right: i64) -> Option<Value<'static>> {
        Some(Value::Integer(match self {
            Self::Add => left.checked_add(right)?,
            Self::Subtract => left.checked_sub(right)?,
            Self::Multiply => left.checked_mul(right)?,
            Self::Divide => left.checked_div(right)?,
            Self::Remainder => (right != 0).then(|| left.wrapping_rem(right))?,
        }))
    }

    fn of_decimals(self, left: Decimal, right: Decimal) -> Option<Value<'static>> {
        Some(Value::Decimal(match self {
            Self::Add => left.checked_add(right)?,
            Self::Subtract => left.checked_sub(right)?,
            Self::Multiply => left.checked_mul(right)?,
            Self::Divide => left.checked_div(right)?,
            Self::Remainder => left.checked_rem(right)?,
        }))
    }

    fn failure(self, left: &Value, right: &Value) -> Error {
        let is_zero = exact(right).is_none_or(|right| right.mantissa() == 0);
        let problem = match (self, left, right) {
            (Self::Divide | Self::Remainder, ..) if is_zero => {
                "divides by zero; to get NULL, divide by nullif(x, 0)"
            }
            (_, Value::Integer(_), Value::Integer(_)) => {
                "goes past a 64-bit integer; cast one side as decimal"
            }
            _ => "goes past 38 digits; round it earlier, or cast one side as real",
        };
        let symbol = ['+', '-', '*', '/', '%'][self as usize];
        Error::invalid(format!("{left} {symbol} {right} {problem}"))
    }
}

pub fn exact(value: &Value) -> Option<Decimal> {
    value.as_decimal().or_else(|| value.as_integer().map(Decimal::from))
}

pub fn abs(number: Value, accuracy: Accuracy) -> Result<Sql<'static>> {
    let is_negative = exact(&number).is_some_and(|number| number.mantissa() < 0);
    let operation = if is_negative { Arithmetic::Subtract } else { Arithmetic::Add };
    operation.apply_with(&Value::Integer(0), &number, accuracy)
}

pub fn round(number: &Value, places: &Value) -> Result<Value<'static>> {
    if let (&Value::Float(float), Some(places)) = (number, places.as_integer()) {
        let unit = 10f64.powi(places.unsigned_abs().min(f64::MAX_10_EXP as u64) as i32);
        let rounded =
            if places < 0 { (float / unit).round() * unit } else { (float * unit).round() / unit };
        return Ok(Value::Float(if rounded.is_finite() { rounded + 0.0 } else { float }));
    }
    let (Some(number), Some(places)) = (exact(number), places.as_integer()) else {
        return Ok(Value::Null);
    };
    let rounded = number.round(places.clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    rounded.map(Value::from).ok_or_else(|| {
        Error::invalid(format!("{number} goes past 38 digits at {places} places; ask for fewer"))
    })
}

#[derive(Clone, Copy)]
pub enum Toward {
    Floor,
    Ceiling,
}

/// The nearest whole number on that side, in the number's own type.
pub fn whole_number(number: Value, toward: Toward) -> Value<'static> {
    match (number, toward) {
        (Value::Float(float), Toward::Floor) => Value::Float(float.floor()),
        (Value::Float(float), Toward::Ceiling) => Value::Float(float.ceil() + 0.0),
        (Value::Decimal(number), _) => {
            let (digits, unit) = (number.mantissa(), 10i128.pow(number.scale().into()));
            let whole = match toward {
                Toward::Floor => digits.div_euclid(unit),
                Toward::Ceiling => -(-digits).div_euclid(unit),
            };
            Decimal::new(whole, 0).ok().into()
        }
        (other, _) => other.into_owned(),
    }
}

pub fn fit(number: &Value, precision: i64, places: i64) -> Result<Value<'static>> {
    let rounded = round(number, &places.into())?;
    let log = rounded.as_decimal().and_then(|it| it.mantissa().unsigned_abs().checked_ilog10());
    if log.is_some_and(|log| i64::from(log) >= precision) {
        return Err(Error::invalid(format!(
            "{number} does not fit decimal({precision}, {places}); give it more digits"
        )));
    }
    Ok(rounded)
}
