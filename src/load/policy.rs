//! What a table remembers between loads beyond its definition, and the guards that it sets.

use serde::{Deserialize, Serialize};

use super::names::{self, Names};
use super::report::{counted, quoted};
use super::{Options, Warning};
use crate::local_time::Zone;
use crate::remedy::Remedy;
use crate::{Column, ColumnType, Counts, Error, Result, SegmentSource, Table, TableMut};

const PROPERTY: &str = "ctisam.load";
const DEFAULT_MAX_DELETED: f64 = 50.0;
/// In a smaller table, a few ordinary deletes would be a large share.
const DEFAULT_GUARD_FROM_ROWS: u64 = 10;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
// A setting of a later release that went unread would load wrongly, and then be erased.
#[serde(default, deny_unknown_fields)]
pub(super) struct Policy {
    ignore: Vec<String>,
    max_deleted: Option<f64>,
    max_changed: Option<f64>,
    /// Forgetting the zone for one night would move every timestamp, with no error to show it.
    zone: Option<String>,
}

/// What `table` remembers of earlier loads beyond its definition: the [`Options`] `ignore`,
/// `max_deleted`, `max_changed` and `zone`, where they were given.
pub fn remembered(table: &Table<'_>) -> Result<Options> {
    let Policy { ignore, max_deleted, max_changed, zone } = Policy::remembered(*table)?;
    let zone = zone.map(|name| name.parse()).transpose()?;
    let ignore = Some(ignore).filter(|names| !names.is_empty());
    Ok(Options { ignore, max_deleted, max_changed, zone, ..Options::default() })
}

/// Refuses a change to `table` whose `counts` pass the limits that its loads keep to: those that
/// it remembers, or else the default. `table` is as it was before the change, and `force` lifts the
/// limits, as [`Options::force`] does.
pub fn guard(table: &Table<'_>, counts: Counts, force: bool) -> Result<()> {
    let options = Options { force, ..Options::default() };
    Policy::remembered(*table)?.guard(counts, table.count()?, &options)
}

impl Policy {
    /// The policy that `stored` remembers, as `options` amend it.
    pub fn new(stored: Option<Table>, options: &Options) -> Result<Self> {
        let remembered = stored.map(Self::remembered).transpose()?.unwrap_or_default();
        let given = [options.max_deleted, options.max_changed];
        if given.into_iter().flatten().any(|percent| !(0.0..=100.0).contains(&percent)) {
            return Err(Error::invalid("--max-deleted and --max-changed take 0 to 100 percent"));
        }
        let ignore = options.ignore.as_ref().unwrap_or(&remembered.ignore);
        Ok(Self {
            ignore: ignore.iter().map(|name| options.renamed(name).to_owned()).collect(),
            max_deleted: options.max_deleted.or(remembered.max_deleted),
            max_changed: options.max_changed.or(remembered.max_changed),
            zone: options.zone.as_ref().map_or(remembered.zone, Zone::name),
        })
    }

    fn remembered(table: Table) -> Result<Self> {
        let Some(json) = table.property(PROPERTY)? else { return Ok(Self::default()) };
        serde_json::from_slice(&json).map_err(|error| {
            Error::invalid(format!(
                "the table's property {PROPERTY:?} is a later release's or another program's: {error}"
            ))
        })
    }

    pub fn remember(&self, table: &mut TableMut) -> Result<()> {
        if Self::remembered(table.as_table())? == *self {
            return Ok(());
        }
        let json = serde_json::to_vec(self).map_err(|error| Error::invalid(error.to_string()))?;
        table.set_property(PROPERTY, Some(&json))
    }

    /// A warning, if this policy reads the timestamps of `stored` in another zone than before.
    pub fn new_zone(&self, stored: Table) -> Result<Option<Warning>> {
        let zones = [Self::remembered(stored)?.zone, self.zone.clone()];
        let [old, new] = zones.map(|zone| zone.unwrap_or_else(|| "UTC".into()));
        let has_times = stored.columns().iter().any(|column| column.kind == ColumnType::Timestamp);
        Ok((has_times && old != new).then_some(Warning::NewZone { old, new }))
    }

    /// `options`, with the remembered zone unless they give one.
    pub fn complete(&self, options: &Options) -> Result<Options> {
        let remembered = self.zone.as_deref().filter(|_| options.zone.is_none());
        let zone = remembered.map(str::parse).transpose()?.or_else(|| options.zone.clone());
        Ok(Options { zone, ..options.clone() })
    }

    /// For each of the table's columns, whether a difference in it alone is no change.
    pub fn ignored(&self, table: Table, options: &Options) -> Result<Vec<bool>> {
        let primary = &table.definition().keys[0];
        for name in options.ignore.iter().flatten() {
            let Column { name, .. } =
                super::columns::column(table.columns(), options.renamed(name), "--ignore")?;
            let is_it = |source: &SegmentSource| matches!(source, SegmentSource::Column(key) if names::same(key, name));
            if primary.segments.iter().any(|segment| is_it(&segment.source)) {
                let name = quoted(name);
                return Err(Error::invalid(format!("--ignore names {name}, a column of the key")));
            }
        }
        let ignored: Names = self.ignore.iter().collect();
        Ok(table.columns().iter().map(|column| ignored.contains(&column.name)).collect())
    }

    /// Refuses `counts` that are too large a share of the `stored` rows.
    pub fn guard(&self, counts: Counts, stored: u64, options: &Options) -> Result<()> {
        let default = (stored >= DEFAULT_GUARD_FROM_ROWS).then_some(DEFAULT_MAX_DELETED);
        let max_deleted = self.max_deleted.or(default).filter(|_| !options.allow_empty);
        let guards = [
            ("delete", counts.deletes, "--max-deleted", max_deleted),
            ("update", counts.updates, "--max-changed", self.max_changed),
        ];
        for (verb, count, flag, limit) in guards {
            let percent = 100.0 * count as f64 / stored.max(1) as f64;
            if let Some(limit) = limit.filter(|&limit| percent > limit && !options.force) {
                return Err(Error::invalid(format!(
                    "it would {verb} {count} of the table's {} ({percent:.1}%), and {flag} is \
                     {limit}%",
                    counted(stored, "row")
                ))
                .with_remedy(Remedy::set("force").when("if that is right")));
            }
        }
        Ok(())
    }
}

/// To be called for an extract without rows, which a failed export leaves more often than not.
pub(super) fn guard_empty(options: &Options) -> Result<()> {
    if options.allow_empty || options.force {
        return Ok(());
    }
    Err(Error::invalid("it has no rows; if that is right, give --allow-empty"))
}
