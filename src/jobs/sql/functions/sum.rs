//! The exact sum and the average of integers or decimals, over a group or a moving window.

use std::sync::Arc;

use rusqlite::Result;
use rusqlite::functions::{Aggregate, Context, WindowAggregate};

use super::arithmetic::{Arithmetic, exact};
use super::{accuracy, number, rounded};
use crate::jobs::sql::session::Session;
use crate::jobs::sql::values::{Accuracy, Sql};
use crate::limits::DECIMAL_DIGITS;
use crate::{Decimal, Error};

pub struct Sum {
    pub session: Arc<Session>,
    pub outcome: Aggregated,
}

pub enum Aggregated {
    Sum,
    Average,
}

pub struct Total {
    sum: Decimal,
    terms: i64,
    /// `Rounded` once any term has been.
    accuracy: Accuracy,
    /// How many terms have each number of places. The sum has the most of any that is still in
    /// the window.
    terms_by_scale: [i64; DECIMAL_DIGITS as usize + 1],
}

impl Total {
    fn plus(&self, term: Decimal) -> Option<Decimal> {
        let may_round = self.accuracy == Accuracy::Rounded;
        self.sum.checked_add(term).or_else(|| rounded::add(self.sum, term).filter(|_| may_round))
    }
}

impl Sum {
    fn too_long(&self) -> rusqlite::Error {
        self.session.fail(Error::invalid(
            "a sum goes past 38 digits; round what it adds, or cast that as real",
        ))
    }
}

impl Aggregate<Total, Sql<'static>> for Sum {
    fn init(&self, _: &mut Context<'_>) -> Result<Total> {
        let (sum, accuracy) = (Decimal::default(), Accuracy::Exact);
        Ok(Total { sum, terms: 0, accuracy, terms_by_scale: [0; _] })
    }

    fn step(&self, context: &mut Context<'_>, total: &mut Total) -> Result<()> {
        let Some(term) = exact(&number(context, 0)) else { return Ok(()) };
        total.accuracy = total.accuracy.max(accuracy(context, 0));
        total.sum = total.plus(term).ok_or_else(|| self.too_long())?;
        total.terms += 1;
        total.terms_by_scale[usize::from(term.scale())] += 1;
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, mut total: Option<Total>) -> Result<Sql<'static>> {
        self.value(total.as_mut())
    }
}

impl WindowAggregate<Total, Sql<'static>> for Sum {
    fn value(&self, total: Option<&mut Total>) -> Result<Sql<'static>> {
        let Some(total) = total.filter(|total| total.terms > 0) else { return Ok(Sql::Null) };
        let (sum, terms) = (total.sum.into(), total.terms.into());
        match self.outcome {
            Aggregated::Sum => Ok(total.accuracy.mark(Sql::of(sum))),
            Aggregated::Average => Arithmetic::Divide
                .apply_with(&sum, &terms, total.accuracy)
                .map_err(|error| self.session.fail(error)),
        }
    }

    fn inverse(&self, context: &mut Context<'_>, total: &mut Total) -> Result<()> {
        let Some(term) = exact(&number(context, 0)) else { return Ok(()) };
        total.terms -= 1;
        total.terms_by_scale[usize::from(term.scale())] -= 1;
        let scale = total.terms_by_scale.iter().rposition(|&terms| terms > 0).unwrap_or(0);
        let sum = Decimal::default().checked_sub(term).and_then(|opposite| total.plus(opposite));
        let sum = sum.and_then(|sum| sum.round(sum.scale().min(scale as u8).into()));
        total.sum = sum.ok_or_else(|| self.too_long())?;
        Ok(())
    }
}
