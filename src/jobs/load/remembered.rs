//! What a table remembers of its loads, as callers see it.

use super::Options;
use super::input::Quoting;
use super::memory::Memory;
use crate::{Result, Table};

/// What a table remembers of its loads, beyond its definition.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Remembered {
    /// The options that a load inherits, each as it was last given.
    pub options: Options,
    /// The columns whose type was inferred, and so may widen.
    pub inferred: Vec<String>,
    /// Which of `decimal_mark`, `date_format`, `nulls` and `quotes` have been set in several ways.
    pub unsettled: Vec<&'static str>,
}

/// The options that a load of `table` inherits from earlier ones.
pub fn remembered(table: &Table<'_>) -> Result<Options> {
    Ok(Remembered::of(table)?.options)
}

impl Remembered {
    /// What `table` remembers.
    pub fn of(table: &Table<'_>) -> Result<Self> {
        let memory = Memory::of(*table)?;
        let inferred = table.columns().iter().filter(|column| memory.is_inferred(column));
        let inferred = inferred.map(|column| column.name.clone()).collect();
        let Memory { settings, lasting } = memory;
        let has_several = [
            ("decimal_mark", settings.decimal_marks.len() > 1),
            ("date_format", settings.date_formats.len() > 1),
            ("nulls", !settings.former_nulls.is_empty()),
            ("quotes", settings.quotings.len() > 1),
        ];
        let unsettled = has_several.into_iter().filter_map(|(name, has)| has.then_some(name));
        let filled = |names: Vec<String>| Some(names).filter(|names| !names.is_empty());
        let (zone, quoting) = (settings.zone()?, settings.quotings.first().copied());
        let options = Options {
            mode: settings.mode.unwrap_or_default(),
            infer: settings.no_infer.then_some(false),
            ignore: filled(settings.ignore),
            exclude: filled(lasting.exclude),
            max_deleted: settings.max_deleted,
            max_changed: settings.max_changed,
            sheet: settings.sheet,
            columns: filled(settings.columns),
            delimiter: settings.delimiter,
            no_quotes: quoting == Some(Quoting::Never),
            escape: if let Some(Quoting::Escaped(escape)) = quoting { Some(escape) } else { None },
            encoding: settings.encoding,
            trim: settings.trim.then_some(true),
            nulls: settings.nulls,
            date_format: settings.date_formats.into_iter().next(),
            decimal_mark: settings.decimal_marks.first().copied(),
            values_zone: zone.clone(),
            zone,
            ..Options::default()
        };
        Ok(Self { options, inferred, unsettled: unsettled.collect() })
    }
}
