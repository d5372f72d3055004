//! The types of arithmetic, on numbers and on dates.

use super::Translator;
use super::align::Alignment;
use super::literal::Constant;
use super::term::Term;
use crate::jobs::sql::functions::Arithmetic;
use crate::jobs::sql::values::Type;
use crate::{Error, Result};

impl Translator<'_> {
    pub(super) fn arithmetic(
        &self,
        operation: Arithmetic,
        mut operands: [Term; 2],
    ) -> Result<Term> {
        if operands
            .iter()
            .any(|operand| operand.kind.is_time() || operand.spells == Some(Type::Date))
        {
            return self.date_arithmetic(operation, operands);
        }
        if operands.iter().any(|operand| operand.kind == Type::Float) {
            operands
                .iter_mut()
                .try_for_each(|it| self.settle(it, Type::Float, Alignment::Choice))?;
        }
        let [left, right] = operands.map(|operand| self.number(operand));
        let mut operands = [left?, right?];
        let kind = operands[0].kind.max(operands[1].kind);
        // Our functions take an integer beside a decimal as it is.
        if kind == Type::Float {
            operands = operands.map(|operand| operand.converted(kind));
        }
        Ok(Term::call(kind, operation.function(), operands))
    }

    /// A date and a number of days, or the days between two dates.
    fn date_arithmetic(&self, operation: Arithmetic, mut operands: [Term; 2]) -> Result<Term> {
        for operand in &mut operands {
            let is_date = operand.spells == Some(Type::Date);
            *operand = operand.clone().into_spelt();
            self.settle(
                operand,
                if is_date { Type::Date } else { Type::Integer },
                Alignment::Choice,
            )?;
        }
        let days = Term::call(Type::Integer, operation.function(), &operands);
        match (operation, operands.map(|operand| operand.kind)) {
            (Arithmetic::Subtract, [Type::Date | Type::Null, Type::Date]) => Ok(days),
            (Arithmetic::Add | Arithmetic::Subtract, [Type::Date, Type::Integer | Type::Null])
            | (Arithmetic::Add, [Type::Integer | Type::Null, Type::Date]) => {
                Ok(days.converted(Type::Date))
            }
            _ => Err(Error::invalid(
                "only whole days can be added to a date, and only dates subtracted; for the rest, \
                 write datetime(x, '+1 hour') or unixepoch(x) - unixepoch(y)",
            )),
        }
    }

    pub(super) fn negate(&self, term: Term) -> Result<Term> {
        if let Some(Constant::Number(spelling)) = &term.literal {
            let opposite = spelling.strip_prefix('-').map_or(format!("-{spelling}"), str::to_owned);
            return Ok(Constant::Number(opposite).into_term());
        }
        self.arithmetic(Arithmetic::Subtract, [Term::constant(0), self.number(term)?])
    }

    /// The term as an integer, a decimal or a float.
    pub(super) fn number(&self, term: Term) -> Result<Term> {
        let mut term = term.into_spelt();
        self.settle(&mut term, Type::Decimal, Alignment::Choice)?;
        match term.kind {
            Type::Null | Type::Bool => Ok(term.converted(Type::Integer)),
            Type::Json => Ok(term.converted(Type::Decimal)),
            kind if kind.is_number() => Ok(term),
            Type::Text => Err(Error::invalid("text is not a number; cast it as decimal")),
            kind => Err(Error::invalid(format!("a number is needed here, not {kind}"))),
        }
    }
}
