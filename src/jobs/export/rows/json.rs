//! Values as JSON. Whatever a JSON number would round, or cannot spell, is a string.

use serde::{Serialize, Serializer};

use super::RowFormat;
use crate::jobs::export::{Heading, Output};
use crate::{Error, Result, Value};

/// A row as an object with a member for each column.
pub(crate) struct Object<'a>(pub &'a [Heading], pub &'a [Value<'a>]);

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let names = self.0.iter().map(|heading| &heading.name);
        serializer.collect_map(names.zip(self.1.iter().map(JsonValue)))
    }
}

struct JsonValue<'a>(&'a Value<'a>);

impl Serialize for JsonValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => serializer.serialize_none(),
            Value::Text(text) => serializer.serialize_str(text),
            Value::Bool(value) => serializer.serialize_bool(*value),
            Value::Integer(value) => serializer.serialize_i64(*value),
            Value::Float(value) if value.is_finite() => serializer.serialize_f64(*value),
            other => serializer.collect_str(other),
        }
    }
}

pub(crate) fn write_line(output: &mut Output<'_>, value: &impl Serialize) -> Result<()> {
    let line = serde_json::to_vec(value).map_err(|error| Error::invalid(error.to_string()))?;
    output.line(&line)
}

pub(super) struct Jsonl(Vec<Heading>);

impl Jsonl {
    pub(super) fn new(headings: &[Heading]) -> Self {
        Self(headings.to_vec())
    }
}

impl RowFormat for Jsonl {
    fn write(&mut self, output: &mut Output<'_>, values: &[Value<'_>]) -> Result<()> {
        write_line(output, &Object(&self.0, values))
    }
}
