//! What an XDL or FDL file says about a table and the file that holds it.

use std::path::Path;

use super::entries::{Section, Sections};
use super::{
    DEFINITION_BYTES, Schema, decode, in_file, key, make_distinct, quoted, read_source, refuse,
};
use crate::{Error, Result, Shape, TableDef, WriteTransaction, limits};

/// An ISAM file as its XDL or OpenVMS FDL file defines it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// The records and keys. The table is tracked if `TRACK_CHANGES` is `yes`.
    pub table: TableDef,
    /// Whether `ROLLBACK` is `no`. That marks the whole file, for good.
    pub no_rollback: bool,
    /// What was accepted but may be a mistake, such as an unknown keyword.
    pub warnings: Vec<String>,
}

impl Definition {
    /// Reads the XDL or FDL file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let is_named_par = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("par"));
        Self::parse(read_source(path, DEFINITION_BYTES)?)
            .map_err(|error| in_file(path, if is_named_par { parameter_file() } else { error }))
    }

    /// Reads XDL or FDL from text or bytes.
    pub fn parse(source: impl AsRef<[u8]>) -> Result<Self> {
        let text = decode(source.as_ref(), DEFINITION_BYTES)?;
        Self::parse_text(&text).map_err(|error| {
            let is_commented_as_par =
                text.contains("ISAM PAR File") || text.contains(";Number of keys");
            if is_commented_as_par { parameter_file() } else { error }
        })
    }

    fn parse_text(text: &str) -> Result<Self> {
        let Sections { file, keys, unknown, .. } = Sections::parse(text)?;
        let is_fdl = keys.values().any(key::is_fdl);
        let mut table = shape(&file, is_fdl)?.tracked(file.is_yes("TRACK_CHANGES", false)?);
        for (expected, (&number, section)) in keys.iter().enumerate() {
            if number != expected {
                let cause = format!("there is a KEY {number} but no KEY {expected}; renumber it");
                return Err(refuse(section.line, cause));
            }
            table.keys.push(key::build(number, section, record_bytes(&table))?);
        }
        check_key_count(&file, keys.len())?;
        make_distinct(table.keys.iter_mut().map(|key| &mut key.name));
        // FDL has scores of keywords for tuning RMS, so an unknown one there is no sign of a slip.
        let warnings = unknown.iter().filter(|_| !is_fdl).map(|(line, word)| {
            format!("line {line}: {} is not an XDL keyword and is ignored", quoted(word))
        });
        let no_rollback = !file.is_yes("ROLLBACK", true)?;
        Ok(Self { table, no_rollback, warnings: warnings.collect() })
    }

    /// Names the record's fields after those of a structure. The keys stay as they are.
    pub fn name_fields(&mut self, schema: &Schema, structure: &str) -> Result<()> {
        let layout = schema.layout(structure)?;
        let record_bytes = record_bytes(&self.table);
        let sizes = format!(
            "structure {structure:?} has {} bytes and the record {record_bytes}",
            layout.size_bytes
        );
        if layout.size_bytes > record_bytes {
            return Err(Error::invalid(format!("{sizes}; check that it describes this file")));
        }
        if layout.size_bytes < record_bytes && matches!(self.table.shape, Shape::Fixed(_)) {
            self.warnings.push(format!("{sizes}, so the rest of the record has no field"));
        }
        self.table.columns = layout.columns;
        Ok(())
    }

    /// Creates the table, and marks the file *no rollback* if the definition says so.
    pub fn create(&self, transaction: &mut WriteTransaction, table: &str) -> Result<()> {
        transaction.create_table(table, &self.table)?;
        if self.no_rollback {
            super::operation::forbid_rollback(transaction)?;
        }
        Ok(())
    }
}

/// What `ipar` writes unless it is asked for XDL.
fn parameter_file() -> Error {
    Error::invalid("this is a parameter file (.par), not XDL; `ipar -x` writes the XDL")
}

fn record_bytes(table: &TableDef) -> usize {
    match table.shape {
        Shape::Fixed(size) | Shape::Variable(size) => size,
        Shape::Columns => 0,
    }
}

fn shape(file: &Section, is_fdl: bool) -> Result<TableDef> {
    let size = file.get("SIZE").ok_or_else(|| {
        Error::invalid("no SIZE is given for the RECORD; check that this is an XDL or FDL file")
    })?;
    let is_fixed = match file.get("FORMAT") {
        Some(format) => {
            format.choice(&[("fixed", true), ("variable", false), ("multiple", false)])?
        }
        None => !is_fdl,
    };
    match (is_fixed, size.number()?) {
        (true, 0) => Err(refuse(size.line, "the SIZE of a fixed record must be at least 1")),
        (true, size) => Ok(TableDef::fixed(size)),
        (false, 0) => Ok(TableDef::variable(limits::RECORD_BYTES)),
        (false, size) => Ok(TableDef::variable(size)),
    }
}

/// `KEYS` is optional, but it shows up a file that was cut short.
fn check_key_count(file: &Section, found: usize) -> Result<()> {
    match file.get("KEYS") {
        Some(keys) if keys.number()? != found => {
            let cause = format!("KEYS is {}, but the file defines {found}", keys.number()?);
            Err(refuse(keys.line, format!("{cause}; check that it is complete")))
        }
        _ if found == 0 => Err(Error::invalid("no KEY is defined; add KEY 0, the primary key")),
        _ => Ok(()),
    }
}
