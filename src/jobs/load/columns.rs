//! Brings a table's columns and keys in line with an extract: creates, converts, adds.
//!
//! No column is ever dropped or moved, so a stored record's values keep their places.

use std::cell::RefCell;

use super::input::{Cell, Kind};
use super::names;
use super::spelling::Spelling;
use crate::remedy::Remedy;
use crate::{
    Column, ColumnType, Error, KeyDef, Result, Table, TableDef, TableMut, Timestamp, Value, Where,
    WriteTransaction,
};

/// Creates a table in place of the one with this `name`, and gives the name that the old one has
/// now: `name_20240131`, or with `_2`, `_3`… if that is taken.
pub(super) fn replace(
    transaction: &mut WriteTransaction,
    name: &str,
    definition: &TableDef,
) -> Result<String> {
    let (year, month, day) = Timestamp::now().date().parts();
    let dated = format!("{name}_{year:04}{month:02}{day:02}");
    let mut archive = dated.clone();
    for attempt in 2.. {
        match transaction.replace_table(name, &archive, definition) {
            Err(Error::TableExists { .. }) => archive = format!("{dated}_{attempt}"),
            other => return other.map(|_| archive),
        }
    }
    Ok(archive)
}

pub(super) fn key_on(columns: &[Column], key: &[String], option: &str) -> Result<KeyDef> {
    let name_of = |name: &String| Ok(&columns[names::place(columns, name, option)?].name);
    Ok(KeyDef::on(key.iter().map(name_of).collect::<Result<Vec<_>>>()?))
}

/// Adds an alternate key on `columns`, unless the table has one.
pub(super) fn add_index(table: &mut TableMut, columns: &[String]) -> Result<()> {
    let definition = table.as_table().definition();
    let index = key_on(&definition.columns, columns, "index")?.allow_duplicates();
    if definition.keys.iter().any(|key| key.segments == index.segments) {
        return Ok(());
    }
    table.add_key(&index)
}

/// Gives a column another type. Its text, in the present and in history, is read as an extract's is.
pub(super) fn convert(
    table: &mut TableMut,
    name: &str,
    kind: ColumnType,
    spelling: &Spelling,
) -> Result<()> {
    let remedies = RefCell::new(Vec::new());
    let read = |value: &Value| match value.as_str() {
        Some(text) if kind != ColumnType::Text => {
            let cell = Cell { text, kind: Kind::Untyped };
            spelling.value(cell, kind).map(Value::into_owned).map_err(|misfit| {
                remedies.replace(spelling.refusal(cell, name, kind, misfit).remedies().to_vec());
                Error::invalid(format!("that has no one reading as {kind}"))
            })
        }
        _ => {
            let converted =
                value.convert(kind).or_else(|| value.convert(ColumnType::Text)?.convert(kind));
            converted
                .map(Value::into_owned)
                .ok_or_else(|| Error::invalid(format!("that is not exactly of type {kind}")))
        }
    };
    table.convert_column(name, kind, read).map_err(|error| {
        let start_anew = Remedy::set("rekey").when("to archive the table and start a new one");
        remedies.take().into_iter().chain([start_anew]).fold(error, Error::with_remedy)
    })
}

/// Gives a column its first type. False if it has ever had a value, which only something other than
/// a load can have written.
pub(super) fn type_if_empty(table: &mut TableMut, name: &str, kind: ColumnType) -> Result<bool> {
    match table.convert_column(name, kind, |_| Err(Error::invalid("it has a value"))) {
        Err(Error::Invalid { .. }) => Ok(false),
        other => other.map(|()| true),
    }
}

/// For each of the columns at `places`, how many of the records in `scope` have a value in it; and
/// how many records those are.
pub(super) fn count_values(
    table: Table,
    places: &[usize],
    scope: Where,
) -> Result<(Vec<u64>, u64)> {
    let (mut counts, mut records) = (vec![0; places.len()], 0);
    if !places.is_empty() {
        for row in table.select(scope.any_order())? {
            let values = row?.values()?;
            for (count, &place) in counts.iter_mut().zip(places) {
                *count += u64::from(!values[place].is_null());
            }
            records += 1;
        }
    }
    Ok((counts, records))
}
