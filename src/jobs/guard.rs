//! Refuses a load or an import that changes more of a table than a healthy source would.

use crate::remedy::Remedy;
use crate::{Counts, Error, Result};

const DEFAULT_MAX_DELETED: f64 = 50.0;
/// In a smaller table, a few ordinary deletes would be a large share.
pub(super) const DEFAULT_FROM_ROWS: u64 = 10;

/// The limits on one run. Shares are percentages of the rows that there were.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Guard {
    pub max_deleted: Option<f64>,
    pub max_changed: Option<f64>,
    /// Lifts the limit on deletes.
    pub allow_empty: bool,
    /// Lifts every limit.
    pub force: bool,
}

impl Guard {
    pub fn validate(&self) -> Result<()> {
        let mut given = [self.max_deleted, self.max_changed].into_iter().flatten();
        if given.any(|percent| !(0.0..=100.0).contains(&percent)) {
            return Err(Error::invalid("`max_deleted` and `max_changed` take 0 to 100 percent"));
        }
        Ok(())
    }

    /// Judges the `counts` of a run on the `stored` rows of a `whole`, such as "table".
    pub fn check(&self, counts: Counts, stored: u64, whole: &str) -> Result<()> {
        let default = (stored >= DEFAULT_FROM_ROWS).then_some(DEFAULT_MAX_DELETED);
        let max_deleted = self.max_deleted.or(default).filter(|_| !self.allow_empty);
        let limits = [
            ("delete", counts.deletes, "max_deleted", max_deleted),
            ("update", counts.updates, "max_changed", self.max_changed),
        ];
        for (verb, count, option, limit) in limits {
            let percent = 100.0 * count as f64 / stored.max(1) as f64;
            if let Some(limit) = limit.filter(|&limit| percent > limit && !self.force) {
                let rows = if stored == 1 { "row" } else { "rows" };
                let problem = format!(
                    "it would {verb} {count} of the {whole}'s {stored} {rows} ({percent:.1}%), and \
                     `{option}` is {limit}%"
                );
                return Err(Error::invalid(problem).with_remedy(force()));
            }
        }
        Ok(())
    }
}

pub(super) fn force() -> Remedy {
    Remedy::set("force").when("if that is right")
}
