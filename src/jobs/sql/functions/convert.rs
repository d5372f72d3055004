//! Casts, those that a query asks for and those that bring two values to one type.

use std::borrow::Cow;

use crate::engine::raw;
use crate::jobs::sql::values::Type;
use crate::local_time::Zone;
use crate::{ColumnType, Date, Decimal, Error, Result, Timestamp, Value};

/// The characters of a value that an error shows.
const SHOWN: usize = 60;
const DAY_MICROS: i64 = 86_400_000_000;

/// The value as a `to`. Days begin, and times without an offset lie, in `zone` or else in UTC.
pub fn convert(value: &Value, to: Type, zone: Option<&Zone>) -> Result<Value<'static>> {
    let Some(kind) = to.stored() else { return Ok(value.clone().into_owned()) };
    let converted = match (value, to) {
        (Value::Text(text), Type::Timestamp) => instant(text, zone)?.map(Value::from),
        (Value::Text(text), Type::Date) => match text.parse::<Date>().ok() {
            None => instant(text, zone)?.map(|time| day_of(time, zone)).transpose()?,
            date => date,
        }
        .map(Value::from),
        (Value::Text(text), Type::Bool) => truth(text.trim()).map(Value::from),
        (Value::Text(text), Type::Integer) => {
            text.trim().parse::<Decimal>().ok().and_then(truncate)
        }
        (Value::Text(text), Type::Decimal | Type::Float) => Value::from(text.trim()).convert(kind),
        (Value::Date(date), Type::Timestamp) if zone.is_some() => {
            instant(&date.to_string(), zone)?.map(Value::from)
        }
        (&Value::Timestamp(time), Type::Date) => Some(day_of(time, zone)?.into()),
        (&Value::Integer(days), Type::Date) => {
            let date = days.try_into().ok().map(|days| Value::Date(Date::from_days(days)));
            date.filter(|date| date.convert(ColumnType::Timestamp).is_some())
        }
        (&Value::Bool(truth), _) if to.is_number() && to != Type::Bool => {
            Value::Integer(truth.into()).convert(kind)
        }
        (&Value::Integer(whole), Type::Bool) => Some((whole != 0).into()),
        (&Value::Integer(whole), Type::Float) => Some((whole as f64).into()),
        (&Value::Decimal(number), Type::Integer) => truncate(number),
        (Value::Decimal(number), Type::Float) => number.to_string().parse().ok().map(Value::Float),
        (&Value::Float(float), Type::Integer) => {
            (float.abs() < i64::MAX as f64).then_some(Value::Integer(float as i64))
        }
        // Like PostgreSQL, this keeps the 15 digits that a float is sure to have right.
        (Value::Float(float), Type::Decimal) => {
            let rounded = format!("{float:.*e}", f64::DIGITS as usize - 1).parse().ok();
            rounded.and_then(|rounded| Value::Float(rounded).convert(kind))
        }
        (Value::Text(_) | Value::Bytes(_) | Value::Null, _) => value.convert(kind),
        (_, Type::Bytes) => Some(value.to_string().into_bytes().into()),
        _ => value.convert(kind),
    };
    converted.map(Value::into_owned).ok_or_else(|| refusal(value, kind))
}

/// Reads a time exactly as a condition of a select does.
fn instant(text: &str, zone: Option<&Zone>) -> Result<Option<Timestamp>> {
    let local = zone.map_or(Ok(None), |zone| raw::time_if_local(zone, text))?;
    Ok(local.or_else(|| text.parse::<Timestamp>().ok()))
}

pub fn clock_at(time: Timestamp, zone: Option<&Zone>) -> Result<Timestamp> {
    zone.map_or(Ok(time), |zone| raw::clock_at(zone, time))
}

/// The instant at which the zone's clocks showed `clock`. The query worked that time out, so nobody
/// can be asked for an offset: where the clocks changed, the one from before the change holds.
pub fn instant_at(clock: Timestamp, zone: Option<&Zone>) -> Result<Timestamp> {
    let with_offset_from = |days: i64| {
        let near = Timestamp::from_micros(clock.micros() + days * DAY_MICROS);
        let east = clock_at(near, zone)?.micros() - near.micros();
        Ok::<_, Error>(Timestamp::from_micros(clock.micros() - east))
    };
    let (before, after) = (with_offset_from(-1)?, with_offset_from(1)?);
    let is_after = clock_at(before, zone)? != clock && clock_at(after, zone)? == clock;
    Ok(if is_after { after } else { before })
}

/// Our grammar has no time of day without a day, so it gets the one that SQLite would give it.
pub fn dated(text: Cow<str>) -> String {
    let is_time_of_day = text.trim_start().find(':').is_some_and(|colon| colon <= 2);
    if is_time_of_day { format!("2000-01-01 {}", text.trim_start()) } else { text.into_owned() }
}

pub fn json_text(json: Cow<str>) -> Option<String> {
    Some(match &*json {
        "null" => return None,
        "true" => "1".to_owned(),
        "false" => "0".to_owned(),
        _ => serde_json::from_str(&json).unwrap_or_else(|_| json.into_owned()),
    })
}

fn day_of(time: Timestamp, zone: Option<&Zone>) -> Result<Date> {
    Ok(clock_at(time, zone)?.date())
}

fn truth(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

fn truncate(number: Decimal) -> Option<Value<'static>> {
    let whole = number.mantissa() / 10i128.pow(number.scale().into());
    whole.try_into().ok().map(Value::Integer)
}

fn refusal(value: &Value, kind: ColumnType) -> Error {
    let wanted = match kind {
        ColumnType::Text | ColumnType::Bytes => "text in UTF-8",
        ColumnType::Bool => "true or false",
        ColumnType::Integer if value.as_decimal().is_some() => {
            "within a 64-bit integer; keep it a decimal, as in sum(cast(x as decimal))"
        }
        ColumnType::Integer => "a number within a 64-bit integer",
        ColumnType::Decimal => "a number of at most 38 digits, like -12.50",
        ColumnType::Float => "a number like -12.5 or 1e-9",
        ColumnType::Date => "a date like 2024-01-31",
        ColumnType::Timestamp => "a date or time like 2024-01-31 or 2024-01-31T17:00:00Z",
    };
    let shown: String = value.to_string().chars().take(SHOWN).collect();
    Error::invalid(format!("{shown:?} is not {wanted}"))
}
