//! JSON objects, one a line or all in an array. A member may first appear in the last object, so a
//! first pass collects the names. Numbers keep their digits.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::window::{Text, TextWindow};
use super::{Framing, Heading, Kind, ROW_BYTES, RowInput, Sink, row_too_long};
use crate::jobs::load::Extract;
use crate::jobs::load::names::{self, Names};
use crate::jobs::load::wording::{Unit, quoted, within};
use crate::{ColumnType, Error, Result, limits};

/// How deep objects and arrays may lie within a member.
const DEPTH: usize = 64;

pub struct Json<'e, 'a> {
    text: Text<'e, 'a>,
    header: Heading,
}

impl<'e, 'a> Json<'e, 'a> {
    pub fn open(extract: &'e mut Extract<'a>, dialect: &Framing) -> Result<Self> {
        let mut text = Text::new(extract, dialect.encoding.as_ref())?;
        let mut columns = Names::default();
        let unit = each_object(text.window()?, |unit, number, members| {
            for (JsonName(name), _) in &members {
                if columns.contains(name) {
                    continue;
                }
                if names::clean(name).is_empty() {
                    return Err(unit.refuse(number, "a member has no name; give it one"));
                }
                limits::check("columns", columns.insert(name) + 1, limits::COLUMNS)?;
            }
            Ok(())
        })?;
        let header = Heading { is_sparse: true, ..Heading::new(columns, unit) };
        header.check_key(&dialect.key)?;
        Ok(Self { text, header })
    }
}

impl RowInput for Json<'_, '_> {
    fn header(&self) -> &Heading {
        &self.header
    }

    fn read(&mut self, sink: &mut Sink) -> Result<()> {
        let columns = &self.header.names;
        let add_row = |unit: Unit, number, members: Members| {
            let refuse =
                |name: &str, problem| within(unit.cell(number, name), Error::invalid(problem));
            let mut values = vec![None; columns.list().len()];
            for (JsonName(name), value) in members {
                let place = columns.place(&name);
                let place =
                    place.ok_or_else(|| refuse(&name, "the file changed as it was read"))?;
                if values[place].replace(value).is_some() {
                    return Err(refuse(
                        &name,
                        "the object has two members of this name; rename one",
                    ));
                }
            }
            for (name, value) in columns.list().iter().zip(values) {
                let (text, kind) = value
                    .map_or(Ok(("".into(), Kind::Absent)), cell)
                    .map_err(|problem| refuse(name, problem))?;
                sink.cell(&text, kind);
            }
            sink.end_row(number)
        };
        each_object(self.text.window()?, add_row).map(drop)
    }
}

fn cell(value: &RawValue) -> Result<(Cow<'_, str>, Kind), &'static str> {
    let text = value.get();
    let (text, kind) = match text.as_bytes()[0] {
        b'n' => return Ok(("".into(), Kind::Null)),
        b't' | b'f' => (text.into(), ColumnType::Bool),
        b'"' => (parse::<JsonName>(text)?.0, ColumnType::Text),
        b'{' | b'[' => (canonical(value, DEPTH)?.into(), ColumnType::Text),
        _ if text.parse::<i64>().is_ok() => (text.into(), ColumnType::Integer),
        _ => (text.into(), ColumnType::Decimal),
    };
    Ok((text, Kind::Typed(kind)))
}

/// The one spelling of a value: without spaces, and with members in the order of their names.
fn canonical(value: &RawValue, depth: usize) -> Result<String, &'static str> {
    let text = value.get();
    let depth = depth.checked_sub(1).ok_or("objects and arrays lie too deep within each other")?;
    let string = |text: &str| serde_json::Value::from(text).to_string();
    Ok(match text.as_bytes()[0] {
        b'"' => string(&parse::<JsonName>(text)?.0),
        b'[' => {
            let items = parse::<Vec<_>>(text)?.into_iter().map(|item| canonical(item, depth));
            format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(","))
        }
        b'{' => {
            let ParsedObject(mut members) = parse(text)?;
            members.sort_by(|(one, _), (other, _)| one.0.cmp(&other.0));
            let members = members.iter().map(|(JsonName(name), value)| {
                Ok(format!("{}:{}", string(name), canonical(value, depth)?))
            });
            format!("{{{}}}", members.collect::<Result<Vec<_>, &str>>()?.join(","))
        }
        _ => text.into(),
    })
}

/// For text that is known to be JSON, in which only a string can still be wrong.
fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, &'static str> {
    serde_json::from_str(text).map_err(|_| "a string holds an escape that is no character")
}

/// Calls `take` with each object that has members, and its line or its place in the array.
fn each_object(
    mut window: TextWindow,
    mut take: impl FnMut(Unit, u64, Members) -> Result<()>,
) -> Result<Unit> {
    let is_array = window.peek(1 << 16)?.trim_ascii_start().starts_with(b"[");
    let unit = if is_array { Unit::Row } else { Unit::Line };
    for number in 1.. {
        let length = match unit {
            Unit::Row => next_item(&mut window, number)?,
            Unit::Line => window.line_length(ROW_BYTES)?,
        };
        match length {
            0 => break,
            1..=ROW_BYTES => {}
            _ => return Err(row_too_long(unit, number)),
        }
        let text = window.text(&window.rest()[..length]);
        let text = text.map_err(|(_, error)| unit.blame(number)(error))?;
        let text = text.trim_start_matches('\u{feff}').trim_end();
        if !text.is_empty() {
            let parsed = serde_json::from_str(text);
            let ParsedObject(members) =
                parsed.map_err(|error| malformed(unit, number, text, &error))?;
            if !members.is_empty() {
                take(unit, number, members)?;
            }
        }
        window.consume(length);
    }
    Ok(unit)
}

/// Moves to item `number` of an array and gives its length, or 0 after the last.
fn next_item(window: &mut TextWindow, number: u64) -> Result<usize> {
    let mut mark = next_mark(window)?;
    if mark == Some(if number == 1 { b'[' } else { b',' }) {
        window.consume(1);
        mark = next_mark(window)?;
        if number > 1 || mark != Some(b']') {
            return value_length(window, number);
        }
    }
    window.consume(mark.map_or(0, |_| 1));
    match (mark, next_mark(window)?) {
        (Some(b']'), None) => Ok(0),
        (Some(b']'), _) => Err(Error::invalid("more follows the end of the array; keep to one")),
        _ => Err(Unit::Row.refuse(number, "the array is cut short, or a comma is missing")),
    }
}

/// Moves to the next byte that is not white space.
fn next_mark(window: &mut TextWindow) -> Result<Option<u8>> {
    while window.peek(1)?.first().is_some_and(u8::is_ascii_whitespace) {
        window.consume(1);
    }
    Ok(window.rest().first().copied())
}

fn value_length(window: &mut TextWindow, number: u64) -> Result<usize> {
    let mut is_all = false;
    loop {
        let rest = window.rest();
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
        // Where the window cuts a number off, it may look wrong rather than unfinished.
        let may_be_cut = !is_all && rest.last().is_some_and(|last| b"-+.eE".contains(last));
        match values.next() {
            Some(Ok(IgnoredAny)) => return Ok(values.byte_offset()),
            Some(Err(error)) if !error.is_eof() && !may_be_cut => {
                return Err(malformed(Unit::Row, number, &String::from_utf8_lossy(rest), &error));
            }
            _ if is_all => return Err(Unit::Row.refuse(number, "the array is cut short")),
            _ if rest.len() > ROW_BYTES => return Ok(rest.len()),
            _ => is_all = !window.grow()?,
        }
    }
}

fn malformed(unit: Unit, number: u64, text: &str, error: &serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.as_bytes().get(error.column().saturating_sub(1)..).unwrap_or_default();
    let (cause, rest) = (quoted(cause), quoted(&String::from_utf8_lossy(rest)));
    let rule = "the file must hold one JSON object a line, or one array of objects";
    unit.refuse(number, format!("{cause} at {rest}; {rule}"))
}

/// An object's members in their order, repeated names included.
type Members<'a> = Vec<(JsonName<'a>, &'a RawValue)>;

struct ParsedObject<'a>(Members<'a>);

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize)]
struct JsonName<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Deserialize<'a> for ParsedObject<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for ParsedObject<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
