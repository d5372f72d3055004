//! Plain rows of values, in any format that has columns.

use std::collections::HashSet;

use super::{Format, Output, csv, json, table};
use crate::{Column, ColumnType, Error, FieldType, Result, Value};

/// The name and type of an output column.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heading {
    /// Its name.
    pub name: String,
    /// Its type, or `None` if the values decide.
    pub kind: Option<ColumnType>,
    /// The places of a Parquet decimal. They grow to as many as any value has.
    pub scale: u8,
}

impl Heading {
    /// A column of this type.
    pub fn new(name: impl Into<String>, kind: ColumnType) -> Self {
        Self { kind: Some(kind), ..Self::untyped(name) }
    }

    /// A column whose type is that of its values, such as an SQL expression.
    pub fn untyped(name: impl Into<String>) -> Self {
        Self { name: name.into(), kind: None, scale: 0 }
    }

    /// Sets the fewest places that a Parquet decimal gets, so that several files can agree.
    #[must_use]
    pub fn scale(self, scale: u8) -> Self {
        Self { scale, ..self }
    }

    /// A column that we add to a table's own. It is ours that gives way if a name is taken.
    pub(super) fn beside(own: &[Self], name: &str, kind: ColumnType) -> Self {
        let mut name = name.to_owned();
        while own.iter().any(|heading| heading.name.eq_ignore_ascii_case(&name)) {
            name.insert(0, '_');
        }
        Self::new(name, kind)
    }
}

impl From<&Column> for Heading {
    fn from(column: &Column) -> Self {
        let heading = Self::new(&column.name, column.kind);
        match column.field.map(|field| field.kind) {
            Some(FieldType::Zoned(places)) => heading.scale(places),
            _ => heading,
        }
    }
}

/// What a writer wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Written {
    /// The number of rows.
    pub rows: u64,
    /// The columns; for Parquet, with the types and scales that the file has.
    pub headings: Vec<Heading>,
    /// What the reader would not expect, such as a column that had to become text.
    pub warnings: Vec<String>,
}

/// One format's way of writing rows.
pub(super) trait Encoder {
    fn write(&mut self, output: &mut Output<'_>, values: &[Value<'_>]) -> Result<()>;

    fn finish(self: Box<Self>, _output: &mut Output<'_>, _written: &mut Written) -> Result<()> {
        Ok(())
    }
}

/// Writes rows of values under a list of headings.
///
/// A value need not have its column's type. In Parquet, where it must, the column takes the
/// narrowest type that holds every value exactly.
pub struct RowWriter<'a> {
    output: Output<'a>,
    encoder: Box<dyn Encoder>,
    written: Written,
}

impl<'a> RowWriter<'a> {
    /// Begins the output. A name that repeats gets a number: `id`, `id_2`.
    pub fn new(
        mut output: Output<'a>,
        headings: impl IntoIterator<Item = impl Into<Heading>>,
    ) -> Result<Self> {
        let headings = distinct(headings.into_iter().map(Into::into));
        let encoder: Box<dyn Encoder> = match output.format {
            Format::Table => Box::new(table::Table::new(&headings)),
            Format::Csv => Box::new(csv::Csv::begin(&mut output, &headings, ',')?),
            Format::Tsv => Box::new(csv::Csv::begin(&mut output, &headings, '\t')?),
            Format::Jsonl => Box::new(json::Jsonl::new(&headings)),
            #[cfg(feature = "parquet")]
            Format::Parquet => Box::new(super::parquet::Parquet::new(&headings)),
            #[cfg(feature = "xlsx")]
            Format::Xlsx => Box::new(super::xlsx::Xlsx::begin(&headings)?),
            format @ (Format::Fixed | Format::Binary) => {
                return Err(Error::invalid(format!(
                    "the {format} format holds only whole byte records, and these rows are \
                     columns; use csv or jsonl"
                )));
            }
        };
        Ok(Self { output, encoder, written: Written { headings, ..Written::default() } })
    }

    /// Writes a row of one value for each heading.
    pub fn write(&mut self, values: &[Value<'_>]) -> Result<()> {
        let (found, expected) = (values.len(), self.written.headings.len());
        if found != expected {
            return Err(Error::invalid(format!("a row has {found} values for {expected} columns")));
        }
        self.encoder.write(&mut self.output, values)?;
        self.written.rows += 1;
        Ok(())
    }

    /// Completes the output. Without this call, a file is not written.
    pub fn finish(mut self) -> Result<Written> {
        self.encoder.finish(&mut self.output, &mut self.written)?;
        self.output.finish()?;
        Ok(self.written)
    }
}

fn distinct(headings: impl Iterator<Item = Heading>) -> Vec<Heading> {
    let mut taken = HashSet::new();
    let rename = |heading: Heading| {
        let (mut name, mut number) = (heading.name.clone(), 1);
        while !taken.insert(name.to_ascii_lowercase()) {
            number += 1;
            name = format!("{}_{number}", heading.name);
        }
        Heading { name, ..heading }
    };
    headings.map(rename).collect()
}
