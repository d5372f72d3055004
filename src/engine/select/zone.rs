//! Local times in a condition.

use super::condition::{Expression, Where};
use super::operand::{Literal, Operand, Reference, Test};
use crate::engine::schema::{Column, ColumnType, Value, Zone};
use crate::error::Result;

impl Where {
    /// Reads in `zone`, and not in UTC, each text without an offset that is compared with a
    /// timestamp among `columns`. A date alone is that day's start.
    pub fn in_zone(mut self, zone: &Zone, columns: &[Column]) -> Result<Self> {
        localize(&mut self.node, zone, columns)?;
        Ok(self)
    }
}

fn localize(node: &mut Expression, zone: &Zone, columns: &[Column]) -> Result<()> {
    let is_timestamp = |operand: &Operand| {
        let Reference::Named(name) = &operand.place else { return false };
        let named = columns.iter().find(|column| column.name.eq_ignore_ascii_case(name));
        named.is_some_and(|column| column.kind == ColumnType::Timestamp)
    };
    let literals = match node {
        Expression::Join(_, terms) => {
            return terms.iter_mut().try_for_each(|term| localize(term, zone, columns));
        }
        Expression::Not(node) => return localize(node, zone, columns),
        Expression::Test(operand, Test::Compare(_, literal)) if is_timestamp(operand) => {
            std::slice::from_mut(literal)
        }
        Expression::Test(operand, Test::In(literals)) if is_timestamp(operand) => literals,
        _ => return Ok(()),
    };
    for literal in literals {
        if let Literal::Value(Value::Text(text)) = literal
            && let Some(time) = zone.time_if_local(text)?
        {
            *literal = Literal::Value(time.into());
        }
    }
    Ok(())
}
