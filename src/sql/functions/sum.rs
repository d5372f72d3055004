//! The exact sum and the average of integers or decimals, over a group or a moving window.

use std::sync::Arc;

use rusqlite::Result;
use rusqlite::functions::{Aggregate, Context, WindowAggregate};

use super::arithmetic::{Operation, exact};
use super::number;
use crate::limits::DECIMAL_DIGITS;
use crate::sql::session::Session;
use crate::sql::values::Sql;
use crate::{Decimal, Error};

pub struct Sum {
    pub session: Arc<Session>,
    pub outcome: Outcome,
}

pub enum Outcome {
    Sum,
    Average,
}

pub struct Total {
    sum: Decimal,
    terms: i64,
    /// How many terms have each number of places. The sum has the most of any that is still in
    /// the window.
    terms_by_scale: [i64; DECIMAL_DIGITS as usize + 1],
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
        Ok(Total { sum: Decimal::default(), terms: 0, terms_by_scale: [0; _] })
    }

    fn step(&self, context: &mut Context<'_>, total: &mut Total) -> Result<()> {
        let Some(term) = exact(&number(context, 0)) else { return Ok(()) };
        total.sum = total.sum.checked_add(term).ok_or_else(|| self.too_long())?;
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
        let result = match self.outcome {
            Outcome::Sum => Ok(total.sum.into()),
            Outcome::Average => Operation::Divide.apply(&total.sum.into(), &total.terms.into()),
        };
        result.map(Sql::of).map_err(|error| self.session.fail(error))
    }

    fn inverse(&self, context: &mut Context<'_>, total: &mut Total) -> Result<()> {
        let Some(term) = exact(&number(context, 0)) else { return Ok(()) };
        total.terms -= 1;
        total.terms_by_scale[usize::from(term.scale())] -= 1;
        let scale = total.terms_by_scale.iter().rposition(|&terms| terms > 0).unwrap_or(0);
        let sum = total.sum.checked_sub(term).and_then(|sum| sum.rescale(scale as u8));
        total.sum = sum.ok_or_else(|| self.too_long())?;
        Ok(())
    }
}
