//! Limits on how much of a table one change may touch.

use super::Options;
use super::memory::{Memory, Settings};
use super::wording::{counted, refusal};
use crate::remedy::Remedy;
use crate::{Counts, Result, Table};

const DEFAULT_MAX_DELETED: f64 = 50.0;
/// In a smaller table, a few ordinary deletes would be a large share.
pub(super) const DEFAULT_FROM_ROWS: u64 = 10;

/// Refuses a change to `table` whose `counts` pass the limits that its loads keep to: those that
/// it remembers, or else the default. `table` is as it was before the change, and `force` lifts the
/// limits, as [`Options::force`] does.
pub fn guard(table: &Table<'_>, counts: Counts, force: bool) -> Result<()> {
    let options = Options { force, ..Options::default() };
    check_shares(&Memory::of(*table)?.settings, counts, table.count()?, &options)
}

/// Refuses `counts` that are too large a share of the `stored` rows, which are those in scope.
pub(super) fn check_shares(
    settings: &Settings,
    counts: Counts,
    stored: u64,
    options: &Options,
) -> Result<()> {
    let default = (stored >= DEFAULT_FROM_ROWS).then_some(DEFAULT_MAX_DELETED);
    let max_deleted = settings.max_deleted.or(default).filter(|_| !options.allow_empty);
    let guards = [
        ("delete", counts.deletes, "max_deleted", max_deleted),
        ("update", counts.updates, "max_changed", settings.max_changed),
    ];
    for (verb, count, option, limit) in guards {
        let percent = 100.0 * count as f64 / stored.max(1) as f64;
        if let Some(limit) = limit.filter(|&limit| percent > limit && !options.force) {
            let whole = if options.scope.is_some() { "scope" } else { "table" };
            let problem = format!(
                "it would {verb} {count} of the {whole}'s {} ({percent:.1}%), and `{option}` is {limit}%",
                counted(stored, "row")
            );
            return Err(refusal(problem, [force()]));
        }
    }
    Ok(())
}

/// Refuses an extract with the wrong number of rows. One without any is more often a failed export
/// than an empty table.
pub(super) fn check_rows(rows: u64, options: &Options) -> Result<()> {
    match options.expect_rows {
        Some(expected) if expected != rows => {
            let problem =
                format!("it has {}, and `expect_rows` is {expected}", counted(rows, "row"));
            Err(refusal(problem, []))
        }
        _ if rows > 0 || options.allow_empty || options.force => Ok(()),
        _ => Err(refusal("it has no rows", [Remedy::set("allow_empty").when("if that is right")])),
    }
}

pub(super) fn force() -> Remedy {
    Remedy::set("force").when("if that is right")
}
