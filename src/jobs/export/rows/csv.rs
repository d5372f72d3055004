//! CSV and TSV that tell NULL from empty text, as PostgreSQL's do. The `csv` crate cannot.

use std::fmt::Write;

use super::RowFormat;
use crate::jobs::export::{Heading, Output};
use crate::{Result, Value};

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
/// Alone on a line and unquoted, this ends the data for PostgreSQL's `COPY`.
const END_OF_DATA: &str = r"\.";

pub(super) struct Csv {
    line: String,
}

impl Csv {
    pub(super) fn begin(output: &mut Output<'_>, headings: &[Heading]) -> Result<Self> {
        let names: Vec<Value<'_>> = headings.iter().map(|heading| (&heading.name).into()).collect();
        let mut csv = Self { line: String::new() };
        csv.write(output, &names)?;
        Ok(csv)
    }
}

impl RowFormat for Csv {
    fn write(&mut self, output: &mut Output<'_>, values: &[Value<'_>]) -> Result<()> {
        let (line, delimiter) = (&mut self.line, output.delimiter);
        line.clear();
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                line.push(delimiter.into());
            }
            // Readers skip a blank line, which would lose the row, so a lone NULL is quoted.
            if value.is_null() && values.len() > 1 {
                continue;
            }
            let start = line.len();
            match value {
                Value::Text(text) if output.escape_formulas && text.starts_with(FORMULA_STARTS) => {
                    line.extend(["'", text]);
                }
                Value::Text(text) => line.push_str(text),
                other => _ = write!(line, "{other}"),
            }
            let is_special = |byte| byte == delimiter || matches!(byte, b'"' | b'\n' | b'\r');
            let cell = &line[start..];
            if cell.is_empty() || cell == END_OF_DATA || cell.bytes().any(is_special) {
                let escaped = cell.replace('"', "\"\"");
                line.truncate(start);
                line.extend(["\"", &escaped, "\""]);
            }
        }
        output.line(line.as_bytes())
    }
}
