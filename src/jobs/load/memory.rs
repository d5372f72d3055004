//! What a table remembers of its loads, beyond its definition.
//!
//! An option that is given holds for that load and is remembered. One that is left out means "as
//! before". Where the table has been loaded in several ways, "as before" is all of them, and a
//! value on which they disagree is refused.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::input::{Choice, Framing, Quoting};
use super::names::Names;
use super::spelling::{Marks, Spelling, strptime_format};
use super::wording::refusal;
use super::{DecimalMark, Mode, Options};
use crate::local_time::Zone;
use crate::remedy::Remedy;
use crate::{Column, ColumnType, Error, Result, Table, TableMut};

const SETTINGS: &str = "ctisam.load";
const LASTING: &str = "ctisam.load.lasting";

#[derive(Clone, Default)]
pub(super) struct Memory {
    pub settings: KeptOptions,
    pub lasting: Lasting,
}

/// What a rollback takes back. Each list of ways has the newest first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
// A setting of a later release that went unread would load wrongly, and then be erased.
#[serde(default, deny_unknown_fields)]
pub(super) struct KeptOptions {
    /// That of the first load.
    pub mode: Option<Mode>,
    /// Whether that load had a scope.
    pub is_scoped: bool,
    pub ignore: Vec<String>,
    pub max_deleted: Option<f64>,
    pub max_changed: Option<f64>,
    pub no_infer: bool,
    /// The ids of the columns that have been given a type, and of those that still lack values.
    pub declared: BTreeSet<u32>,
    pub untyped: BTreeSet<u32>,
    /// The renames that the last load was given.
    pub renames: Vec<(String, String)>,

    pub sheet: Option<String>,
    pub columns: Vec<String>,
    pub delimiter: Option<u8>,
    pub encoding: Option<String>,
    pub quotings: Vec<Quoting>,
    pub trim: bool,
    pub nulls: Vec<String>,
    pub former_nulls: Vec<String>,
    pub decimal_marks: Vec<DecimalMark>,
    pub date_formats: Vec<String>,
    /// The formats that dates have shown while none was given.
    pub shown_date_formats: BTreeSet<String>,
    /// The zone of the values, and one that is known to be meant for snapshots only.
    zone: Option<String>,
    snapshot_zone: Option<String>,
}

/// What outlasts a rollback.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Lasting {
    /// The ids of the columns whose type was inferred. Going back to before a table's first load
    /// leaves its columns, and they must still be able to widen.
    pub inferred: BTreeSet<u32>,
    /// Forgetting these would let the next load store what must never be stored.
    pub exclude: Vec<String>,
}

impl Memory {
    pub fn of(table: Table) -> Result<Self> {
        Ok(Self { settings: property(table, SETTINGS)?, lasting: property(table, LASTING)? })
    }

    /// What `stored` remembers, as `options` amend it.
    pub fn amended(stored: Option<Table>, options: &Options) -> Result<Self> {
        let Self { mut settings, mut lasting } =
            stored.map(Self::of).transpose()?.unwrap_or_default();
        let has_records = stored.map_or(Ok(0), |table| table.count())? > 0;
        let loaded = stored.filter(|_| has_records || settings.mode.is_some());
        if loaded.is_none() {
            settings.mode =
                Some(if options.mode == Mode::Usual { Mode::Full } else { options.mode });
            settings.is_scoped = options.scope.is_some();
            settings.zone = options.zone.as_ref().and_then(Zone::name).or(settings.zone);
        }
        settings.amend(options);
        settings.amend_ways(options, loaded);
        match &options.exclude {
            Some(names) if names.is_empty() => lasting.exclude.clear(),
            given => {
                let all: Names = lasting.exclude.iter().chain(given.iter().flatten()).collect();
                lasting.exclude = all.list().to_vec();
            }
        }
        Ok(Self { settings, lasting })
    }

    pub fn store(&self, table: &mut TableMut) -> Result<()> {
        let old = Self::of(table.as_table())?;
        let unwritable = |error: serde_json::Error| Error::invalid(error.to_string());
        if old.lasting != self.lasting {
            table.set_property(
                LASTING,
                Some(&serde_json::to_vec(&self.lasting).map_err(unwritable)?),
            )?;
        }
        if old.settings != self.settings {
            table.set_tracked_property(
                SETTINGS,
                &serde_json::to_vec(&self.settings).map_err(unwritable)?,
            )?;
        }
        Ok(())
    }

    pub fn is_inferred(&self, column: &Column) -> bool {
        let id = column.id();
        column.kind != ColumnType::Text
            && self.lasting.inferred.contains(&id)
            && !self.settings.declared.contains(&id)
    }

    pub fn mode(&self, options: &Options) -> Result<Mode> {
        match (options.mode, self.settings.mode.unwrap_or(Mode::Full)) {
            (Mode::Usual, _) if options.scope.is_some() => Ok(Mode::Full),
            (Mode::Usual, Mode::Full) if self.settings.is_scoped => Err(refusal(
                "the table's first load had a `scope`, and one without deletes all that it lacks",
                [
                    Remedy::set("scope").when("with the records that the extract stands for"),
                    Remedy::set_to("mode", "full").when("if it is the whole table"),
                ],
            )),
            (Mode::Usual, mode) | (mode, _) => Ok(mode),
        }
    }

    pub fn dialect(&self, options: &Options, key: &[String]) -> Framing {
        fn choice<T>(is_given: bool, value: Option<T>) -> Option<Choice<T>> {
            value.map(if is_given { Choice::Given } else { Choice::Remembered })
        }
        let settings = &self.settings;
        let quotings = in_force(&settings.quotings, quoting(options).is_some());
        Framing {
            key: key.to_vec(),
            columns: settings.columns.clone(),
            columns_are_given: options.columns.as_ref().is_some_and(|it| !it.is_empty()),
            excluded: self.lasting.exclude.iter().collect(),
            sheet: settings.sheet.clone(),
            delimiter: choice(options.delimiter.is_some(), settings.delimiter),
            encoding: choice(options.encoding.is_some(), settings.encoding.clone()),
            quotings: if quotings.is_empty() { vec![Quoting::Standard] } else { quotings.to_vec() },
            trim: settings.trim,
        }
    }

    pub fn spelling(&self, options: &Options) -> Result<Spelling> {
        let settings = &self.settings;
        let marks = match in_force(&settings.decimal_marks, options.decimal_mark.is_some()) {
            [] => Marks::Unset,
            [mark] => Marks::One(*mark),
            _ => Marks::Both,
        };
        // A program that writes JSON puts a point in a string too, whatever earlier files had.
        let is_inherited_comma =
            options.decimal_mark.is_none() && marks == Marks::One(DecimalMark::Comma);
        let is_rival = |zone: &&Zone| {
            options.values_zone.is_none()
                && (zone.name().is_none() || zone.name() != settings.snapshot_zone)
        };
        Ok(Spelling {
            trim: settings.trim,
            nulls: settings.nulls.clone(),
            former_nulls: settings.former_nulls.clone(),
            nulls_are_given: !options.nulls.is_empty(),
            marks,
            string_marks: if is_inherited_comma { Marks::Both } else { marks },
            date_formats: in_force(&settings.date_formats, options.date_format.is_some()).to_vec(),
            zone: options.values_zone.clone().or(settings.zone()?),
            rival_zone: options
                .zone
                .as_ref()
                .filter(is_rival)
                .filter(|zone| zone.name() != settings.zone)
                .cloned(),
        })
    }
}

impl KeptOptions {
    /// Takes over the options of which only the last counts.
    fn amend(&mut self, options: &Options) {
        fn set<T: Clone>(setting: &mut T, given: &Option<T>) {
            given.iter().for_each(|given| setting.clone_from(given));
        }
        self.max_deleted = options.max_deleted.or(self.max_deleted);
        self.max_changed = options.max_changed.or(self.max_changed);
        self.delimiter = options.delimiter.or(self.delimiter);
        self.encoding = options.encoding.clone().or(self.encoding.take());
        self.sheet = options.sheet.clone().or(self.sheet.take()).filter(|name| !name.is_empty());
        set(&mut self.columns, &options.columns);
        set(&mut self.trim, &options.trim);
        set(&mut self.no_infer, &options.infer.map(|infer| !infer));
        if let Some(zone) = &options.values_zone {
            self.zone = zone.name();
            set(&mut self.snapshot_zone, &options.zone.as_ref().map(Zone::name));
        }
    }

    /// Takes over the options whose earlier values still count. A table that has been `loaded`
    /// without one has been loaded in the default way.
    fn amend_ways(&mut self, options: &Options, loaded: Option<Table>) {
        if let Some(mark) = options.decimal_mark {
            let has_fractions =
                |column: &Column| matches!(column.kind, ColumnType::Decimal | ColumnType::Float);
            let has_read_points =
                loaded.is_some_and(|table| table.columns().iter().any(has_fractions));
            add_way(&mut self.decimal_marks, mark, has_read_points.then_some(DecimalMark::Point));
        }
        if let Some(quoting) = quoting(options) {
            add_way(&mut self.quotings, quoting, loaded.map(|_| Quoting::Standard));
        }
        if let Some(format) = &options.date_format {
            let shown = std::mem::take(&mut self.shown_date_formats);
            add_way(&mut self.date_formats, strptime_format(format), shown);
            self.date_formats.retain(|_| !format.is_empty());
        }
        if !options.nulls.is_empty() {
            let forgets = options.nulls.iter().any(String::is_empty);
            self.former_nulls.append(&mut self.nulls);
            self.former_nulls.retain(|null| !forgets && !options.nulls.contains(null));
            self.nulls.extend(options.nulls.iter().filter(|null| !null.is_empty()).cloned());
        }
    }

    pub fn zone(&self) -> Result<Option<Zone>> {
        self.zone.as_deref().map(str::parse).transpose()
    }
}

fn quoting(options: &Options) -> Option<Quoting> {
    (options.no_quotes.then_some(Quoting::Never))
        .or(options.escape.map(Quoting::Escaped))
        .or(options.quotes.then_some(Quoting::Standard))
}

/// Puts `way` first. If it is the first to be given, the `implied` ones were used before it.
fn add_way<T: PartialEq>(ways: &mut Vec<T>, way: T, implied: impl IntoIterator<Item = T>) {
    if ways.is_empty() {
        ways.extend(implied);
    }
    ways.retain(|other| *other != way);
    ways.insert(0, way);
}

/// The way that was given for this load, or else all that the table knows.
fn in_force<T>(ways: &[T], is_given: bool) -> &[T] {
    ways.get(..1).filter(|_| is_given).unwrap_or(ways)
}

fn property<T: DeserializeOwned + Default>(table: Table, name: &str) -> Result<T> {
    let Some(json) = table.property(name)? else { return Ok(T::default()) };
    serde_json::from_slice(&json).map_err(|error| {
        Error::invalid(format!(
            "the table's property {name:?} is a later release's or another program's: {error}"
        ))
    })
}
