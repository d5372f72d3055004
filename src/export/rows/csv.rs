//! CSV and TSV that tell NULL from empty text, as PostgreSQL's do. The `csv` crate cannot.

use std::fmt::Write;

use super::Encoder;
use crate::export::{Heading, Output};
use crate::{Result, Value};

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub(super) struct Csv {
    line: String,
    separator: char,
}

impl Csv {
    pub(super) fn begin(
        output: &mut Output<'_>,
        headings: &[Heading],
        separator: char,
    ) -> Result<Self> {
        let names: Vec<Value<'_>> = headings.iter().map(|heading| (&heading.name).into()).collect();
        let mut csv = Self { line: String::new(), separator };
        csv.write(output, &names)?;
        Ok(csv)
    }

    fn text(&mut self, text: &str) {
        if text.is_empty() || text.contains([self.separator, '"', '\n', '\r']) {
            self.line.extend(["\"", &text.replace('"', "\"\""), "\""]);
        } else {
            self.line.push_str(text);
        }
    }
}

impl Encoder for Csv {
    fn write(&mut self, output: &mut Output<'_>, values: &[Value<'_>]) -> Result<()> {
        self.line.clear();
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.line.push(self.separator);
            }
            match value {
                Value::Text(text) if output.escape_formulas && text.starts_with(FORMULA_STARTS) => {
                    self.text(&format!("'{text}"));
                }
                Value::Text(text) => self.text(text),
                Value::Bytes(bytes) if bytes.is_empty() => self.text(""),
                // Readers skip a blank line, which would lose the row.
                Value::Null if values.len() == 1 => self.text(""),
                other => _ = write!(self.line, "{other}"),
            }
        }
        output.line(self.line.as_bytes())
    }
}
