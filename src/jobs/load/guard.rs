//! Limits on how much of a table one change may touch.

use super::Options;
use super::memory::{KeptOptions, Memory};
use super::wording::{counted, refusal};
use crate::jobs::guard::Guard;
use crate::remedy::Remedy;
use crate::{Counts, Result, Table};

/// Refuses a change to `table` whose `counts` pass the limits that its loads keep to: those that
/// it remembers, or else the default. `table` is as it was before the change, and `force` lifts the
/// limits, as [`Options::force`] does.
pub fn guard(table: &Table<'_>, counts: Counts, force: bool) -> Result<()> {
    let options = Options { force, ..Options::default() };
    check_shares(&Memory::of(*table)?.settings, counts, table.count()?, &options)
}

/// Refuses `counts` that are too large a share of the `stored` rows, which are those in scope.
pub(super) fn check_shares(
    settings: &KeptOptions,
    counts: Counts,
    stored: u64,
    options: &Options,
) -> Result<()> {
    let (&KeptOptions { max_deleted, max_changed, .. }, &Options { allow_empty, force, .. }) =
        (settings, options);
    let whole = if options.scope.is_some() { "scope" } else { "table" };
    Guard { max_deleted, max_changed, allow_empty, force }.check(counts, stored, whole)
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
