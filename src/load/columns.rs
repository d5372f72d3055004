//! Brings a table's columns and keys in line with an extract: creates, renames, widens, adds.
//!
//! No column is ever dropped or moved, so a stored record's values keep their places.

use super::names::{self, Names};
use super::report::{listed, quoted};
use super::{Options, Report, Warning};
use crate::btree::Direction;
use crate::{
    Column, ColumnType, Error, KeyDef, Result, SegmentSource, Table, TableDef, TableMut, Timestamp,
    WriteTransaction,
};

/// The column that `flag` names.
pub(super) fn column<'a>(columns: &'a [Column], name: &str, flag: &str) -> Result<&'a Column> {
    columns.iter().find(|column| names::same(&column.name, name)).ok_or_else(|| {
        let (name, all) = (quoted(name), listed(columns.iter().map(|column| &column.name)));
        Error::invalid(format!("{flag} names {name}, which is not among the columns {all}"))
    })
}

pub(super) fn key_columns(key: &KeyDef) -> impl Iterator<Item = &str> {
    key.segments.iter().filter_map(|segment| match &segment.source {
        SegmentSource::Column(name) => Some(name.as_str()),
        SegmentSource::Bytes { .. } => None,
    })
}

/// The primary key of a load, by the names that the extract uses.
pub(super) struct LoadKey {
    pub columns: Vec<String>,
    /// Whether the existing table is archived, and a new one takes its place.
    pub replaces: bool,
}

impl LoadKey {
    pub fn new(stored: Option<Table>, options: &Options) -> Result<Self> {
        let renamed = |name: &str| options.renamed(name).to_owned();
        let given: Vec<String> = options.key.iter().map(|name| renamed(name)).collect();
        let Some(table) = stored else {
            if given.is_empty() {
                let problem =
                    "the table is new, so name the columns that identify a row with --key";
                return Err(Error::invalid(problem));
            }
            return Ok(Self { columns: given, replaces: false });
        };
        let definition = table.definition();
        let own: Vec<String> = key_columns(&definition.keys[0]).map(renamed).collect();
        let columns = if given.is_empty() { own.clone() } else { given };
        let folded = |key: &[String]| key.iter().map(|name| names::fold(name)).collect::<Vec<_>>();
        let is_retyped = |name: &str| {
            let kind = column(table.columns(), name, "--key").ok().map(|column| column.kind);
            given_type(options, options.renamed(name)).is_some_and(|given| Some(given) != kind)
        };
        let change = match key_columns(&definition.keys[0]).find(|name| is_retyped(name)) {
            _ if folded(&own) != folded(&columns) => {
                format!("the table's key is {}, not {}", listed(own), listed(&columns))
            }
            Some(name) => format!("--type would change the key column {}", quoted(name)),
            None => {
                return Ok(Self { columns, replaces: options.rekey && narrows(table, options) });
            }
        };
        if options.rekey {
            return Ok(Self { columns, replaces: true });
        }
        Err(Error::invalid(format!(
            "{change}; give --rekey to archive the table with its history and start a new one"
        )))
    }
}

/// Whether a given type is one that its column cannot widen to.
fn narrows(table: Table, options: &Options) -> bool {
    table.columns().iter().any(|column| {
        let given = given_type(options, options.renamed(&column.name));
        given.is_some_and(|given| !column.kind.widens_to(given))
    })
}

fn given_type(options: &Options, name: &str) -> Option<ColumnType> {
    let mut types = options.types.iter().rev();
    types.find(|(given, _)| names::same(options.renamed(given), name)).map(|&(_, kind)| kind)
}

/// Renames table `name` to `name_20240131`, or with `_2`, `_3`… if that is taken.
pub(super) fn archive(transaction: &mut WriteTransaction, name: &str) -> Result<String> {
    let (year, month, day) = Timestamp::now().date().parts();
    let dated = format!("{name}_{year:04}{month:02}{day:02}");
    let mut archived = dated.clone();
    for attempt in 2.. {
        match transaction.rename_table(name, &archived) {
            Err(Error::TableExists { .. }) => archived = format!("{dated}_{attempt}"),
            other => return other.map(|()| archived),
        }
    }
    Ok(archived)
}

/// Creates the table, with the types and indexes of the `archived` one that it replaces.
pub(super) fn create(
    transaction: &mut WriteTransaction,
    name: &str,
    header: &Names,
    key: &LoadKey,
    archived: Option<Table>,
    options: &Options,
) -> Result<()> {
    let archived = archived.map(|table| table.definition());
    let inherited = |name: &str| {
        let mut columns = archived.iter().flat_map(|table| &table.columns);
        Some(columns.find(|column| names::same(options.renamed(&column.name), name))?.kind)
    };
    // Without even a header, the flags are all that is known of the columns.
    let named: Names = key.columns.iter().chain(options.named_columns()).collect();
    let header = if header.list().is_empty() { &named } else { header };
    options.renames.iter().try_for_each(|(_, new)| new_name(header, new).map(drop))?;
    let columns = header.list().iter().map(|name| {
        let kind = given_type(options, name).or_else(|| inherited(name));
        Column::new(name, kind.unwrap_or(ColumnType::Text))
    });
    let definition = TableDef::columns(columns);
    let primary = key_on(&definition.columns, &key.columns, "--key")?;
    let mut table = transaction.create_table(name, &definition.key(primary))?;
    for index in archived.iter().flat_map(|table| &table.keys[1..]) {
        let columns: Vec<&str> = key_columns(index).map(|name| options.renamed(name)).collect();
        if columns.iter().all(|name| header.contains(name)) {
            add_index(&mut table, &columns)?;
        }
    }
    add_given(&mut table, options)
}

/// Changes the existing `table`, which was `stored` before this transaction, to fit `header`.
pub(super) fn evolve(
    table: &mut TableMut,
    stored: Table,
    header: &Names,
    options: &Options,
    report: &mut Report,
) -> Result<()> {
    for (old, new) in &options.renames {
        rename(table, header, old, new)?;
    }
    let columns = table.as_table().columns().to_vec();
    let known: Names = columns.iter().map(|column| &column.name).collect();
    let added: Vec<&String> = header.list().iter().filter(|name| !known.contains(name)).collect();
    let is_absent =
        |&place: &usize| !header.list().is_empty() && !header.contains(&columns[place].name);
    let missing = holding_values(stored, (0..columns.len()).filter(is_absent).collect())?;
    let missing: Vec<&String> = missing.into_iter().map(|place| &columns[place].name).collect();
    if let ([old, ..], [new, ..], false) = (&missing[..], &added[..], options.evolve) {
        return Err(Error::invalid(format!(
            "it lacks {} and adds {}, which looks like a rename; give --rename {} for each renamed \
             column, or --evolve if they are different columns",
            listed(&missing),
            listed(&added),
            quoted(&format!("{old}={new}"))
        )));
    }
    for name in missing {
        report.warn([Warning::MissingColumn { column: name.clone() }]);
    }
    let kind = |name: &str| given_type(options, name).unwrap_or(ColumnType::Text);
    table.add_columns(added.iter().map(|name| Column::new(*name, kind(name))))?;
    report.added_columns = added.into_iter().cloned().collect();
    add_given(table, options)
}

/// A rename that an earlier load made is no error, so that a script may keep the flag.
fn rename(table: &mut TableMut, header: &Names, old: &str, new: &str) -> Result<()> {
    let columns = table.as_table().columns();
    let old = match column(columns, old, "--rename") {
        Ok(column) => column.name.clone(),
        Err(error) => return column(columns, new, "--rename").map(drop).map_err(|_| error),
    };
    table.rename_column(&old, new_name(header, new)?)
}

/// The extract's own spelling of the name that a rename gives.
fn new_name<'a>(header: &'a Names, new: &str) -> Result<&'a str> {
    header.place(new).map(|place| header.list()[place].as_str()).ok_or_else(|| {
        Error::invalid(format!(
            "--rename gives {}, which the extract does not have; OLD=NEW goes from the table's \
             name to the extract's",
            quoted(new)
        ))
    })
}

/// Those of the columns at `places` that hold a value in some record. A column that an earlier
/// load emptied is no news when it stays away.
fn holding_values(table: Table, mut places: Vec<usize>) -> Result<Vec<usize>> {
    let mut holding = Vec::new();
    let mut rows = table.scan(0, None, None, Direction::Forward)?;
    while let Some(row) = rows.next().filter(|_| !places.is_empty()) {
        let values = row?.values()?;
        holding.extend(places.extract_if(.., |&mut place| !values[place].is_null()));
    }
    holding.sort_unstable();
    Ok(holding)
}

/// Applies the types and indexes that `options` give.
fn add_given(table: &mut TableMut, options: &Options) -> Result<()> {
    for (name, kind) in &options.types {
        let Column { name, kind: own, .. } =
            column(table.as_table().columns(), options.renamed(name), "--type")?.clone();
        if !own.widens_to(*kind) {
            return Err(Error::invalid(format!(
                "column {} is {own} and cannot become {kind}: a type may widen, never narrow; \
                 leave out --type, or give --rekey to archive the table and start a new one",
                quoted(&name)
            )));
        }
        if own != *kind {
            table.widen_column(&name, *kind)?;
        }
    }
    options.indexes.iter().try_for_each(|columns| add_index(table, columns))
}

fn add_index(table: &mut TableMut, columns: &[impl AsRef<str>]) -> Result<()> {
    let definition = table.as_table().definition();
    let index = key_on(&definition.columns, columns, "--index")?.allow_duplicates();
    if definition.keys.iter().any(|key| key.segments == index.segments) {
        return Ok(());
    }
    table.add_key(&index)
}

fn key_on(columns: &[Column], names: &[impl AsRef<str>], flag: &str) -> Result<KeyDef> {
    let name_of = |name: &_| Ok(&column(columns, AsRef::as_ref(name), flag)?.name);
    Ok(KeyDef::on(names.iter().map(name_of).collect::<Result<Vec<_>>>()?))
}
