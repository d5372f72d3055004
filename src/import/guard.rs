//! Refuses a run that changes more of a table than a healthy source would.

use crate::remedy::Remedy;
use crate::{Counts, Error, Result};

const DEFAULT_MAX_DELETED: f64 = 50.0;
/// In a smaller table, a few ordinary deletes would be a large share.
const DEFAULT_FROM_ROWS: u64 = 10;

/// The limits on one run. Shares are percentages of the rows that the table had.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Guard {
    pub max_deleted: Option<f64>,
    pub max_changed: Option<f64>,
    /// Lifts the limit on deletes, and lets the table be left without rows.
    pub allow_empty: bool,
    /// Lifts every limit.
    pub force: bool,
}

impl Guard {
    pub fn validate(&self) -> Result<()> {
        let mut given = [self.max_deleted, self.max_changed].into_iter().flatten();
        if given.any(|percent| !(0.0..=100.0).contains(&percent)) {
            return Err(Error::invalid("max_deleted and max_changed take 0 to 100 percent"));
        }
        Ok(())
    }

    /// Judges the `counts` of a run on a table that had `stored` rows.
    pub fn check(&self, counts: Counts, stored: u64) -> Result<()> {
        if self.force {
            return Ok(());
        }
        if stored > 0 && counts.deletes == stored && counts.inserts == 0 && !self.allow_empty {
            return Err(Error::invalid("it would leave the table with no rows")
                .with_remedy(Remedy::set("allow_empty"))
                .with_remedy(Remedy::set("force").when("if the source is right")));
        }
        let default = (stored >= DEFAULT_FROM_ROWS).then_some(DEFAULT_MAX_DELETED);
        let max_deleted = self.max_deleted.or(default).filter(|_| !self.allow_empty);
        check_share("delete", counts.deletes, stored, max_deleted)?;
        check_share("update", counts.updates, stored, self.max_changed)
    }
}

fn check_share(verb: &str, count: u64, stored: u64, limit: Option<f64>) -> Result<()> {
    let percent = 100.0 * count as f64 / stored.max(1) as f64;
    let Some(limit) = limit.filter(|&limit| percent > limit) else { return Ok(()) };
    let problem = format!(
        "it would {verb} {count} of the table's {stored} rows ({percent:.1}%), and the limit is \
         {limit}%"
    );
    Err(Error::invalid(problem).with_remedy(Remedy::set("force").when("if the source is right")))
}
