//! Brings terms that stand beside each other to one type, or refuses them.

use super::Translator;
use super::literal::Constant;
use super::term::{Collated, Searchable, Term};
use crate::jobs::sql::functions::{NARROW, convert};
use crate::jobs::sql::values::Type;
use crate::{Error, Result, Value};

/// Why terms must have one type.
#[derive(Clone, Copy, PartialEq)]
pub enum Alignment {
    Equality,
    Order,
    /// Any of them may be the result, as in `case`, `coalesce` or `union`.
    Choice,
}

impl Translator<'_> {
    /// Gives all the terms one type and one collation, and returns the type.
    pub(super) fn align<'t>(
        &self,
        terms: impl IntoIterator<Item = &'t mut Term>,
        purpose: Alignment,
    ) -> Result<Type> {
        let mut terms: Vec<_> = terms.into_iter().collect();
        let collated = collation(&terms);
        read_spelt_numbers(&mut terms, purpose);
        let widest = |terms: &[&mut Term], counts: fn(&Term) -> bool| {
            let mut kinds = terms.iter().filter(|term| counts(term)).map(|term| term.kind);
            kinds.try_fold(Type::Null, |one, other| common(one, other, purpose))
        };
        let mut beside = widest(&terms, |term| term.literal.is_none())?;
        let is_parameter = |term: &&mut Term| matches!(term.literal, Some(Constant::Parameter(_)));
        if (beside, purpose) == (Type::Json, Alignment::Order) && terms.iter().any(is_parameter) {
            return Err(Error::invalid(
                "neither JSON nor a parameter has a type; cast one of them",
            ));
        }
        if beside <= Type::Json {
            beside = widest(&terms, |term| matches!(term.literal, Some(Constant::Number(_))))?;
        }
        if beside != Type::Null {
            let settled = terms.iter_mut().try_for_each(|term| self.settle(term, beside, purpose));
            settled.map_err(|error| match purpose {
                Alignment::Choice => {
                    Error::invalid(format!("{error}; or cast the {beside} as text"))
                }
                _ => error,
            })?;
        }
        let kind = widest(&terms, |_| true)?;
        if (kind, purpose) == (Type::Decimal, Alignment::Equality) && seeks_integer(&terms) {
            for term in terms.into_iter().filter(|term| term.kind != Type::Integer) {
                *term = Term::call(Type::Integer, NARROW, [term.clone().converted(kind)]);
            }
            return Ok(Type::Integer);
        }
        for term in terms {
            *term = Term { collated, ..term.clone().converted(kind) };
        }
        Ok(kind)
    }

    /// Makes a literal a constant. In a comparison, it takes the very type of its neighbour if it
    /// can, so that a column stays as it is and its key can be searched.
    pub(super) fn settle(&self, term: &mut Term, beside: Type, purpose: Alignment) -> Result<()> {
        let Some(literal) = &term.literal else { return Ok(()) };
        if let (Constant::Number(_), Type::Text, Alignment::Order) = (literal, beside, purpose) {
            return Err(mismatch(beside, term.kind, purpose));
        }
        let mut value = self.read_beside(literal, beside)?;
        let own = Type::of(&value);
        let as_type = |value: &Value, kind| convert(value, kind, self.session.zone()).ok();
        if purpose != Alignment::Choice && common(own, beside, purpose).is_ok() {
            let is_same = |it: &Value| as_type(it, own).as_ref() == Some(&value);
            value = as_type(&value, beside).filter(is_same).unwrap_or(value);
        }
        let literal = term.literal.take().filter(|_| beside == Type::Text);
        let spells = term.spells.filter(|_| beside == Type::Text);
        *term = Term { literal, spells, collated: term.collated, ..Term::constant(value) };
        Ok(())
    }

    /// A term where only one type will do, such as the places of `round`.
    pub(super) fn expect(&self, mut term: Term, kind: Type) -> Result<Term> {
        if term.spells == Some(kind) {
            term = term.into_spelt();
        }
        self.settle(&mut term, kind, Alignment::Equality)?;
        if term.kind > Type::Json && common(term.kind, kind, Alignment::Choice).ok() != Some(kind) {
            let found = term.kind;
            return Err(Error::invalid(format!("{kind} is needed here, not {found}; cast it")));
        }
        Ok(term.converted(kind))
    }
}

/// Beside a number, text that is sure to spell one is that number, so that the month `02` equals 2.
fn read_spelt_numbers(terms: &mut [&mut Term], purpose: Alignment) {
    let spells_number = |term: &Term| term.spells.is_some_and(Type::is_number);
    let is_number = |term: &Term| {
        term.kind.is_number()
            || purpose != Alignment::Choice && term.literal.is_some() && spells_number(term)
    };
    let is_text = |term: &Term| term.kind == Type::Text && term.literal.is_none();
    if terms.iter().any(|term| is_number(term))
        && terms.iter().all(|term| !is_text(term) || spells_number(term))
    {
        terms.iter_mut().for_each(|term| **term = term.clone().into_spelt());
    }
}

/// Whether an integer column is the best of the terms to search by. It must then stay as it is.
fn seeks_integer(terms: &[&mut Term]) -> bool {
    let search = |term: &Term, kind| if term.kind == kind { term.search } else { Searchable::No };
    match terms {
        [one, other] if other.kind == Type::Integer => other.search > search(one, Type::Decimal),
        [one, others @ ..] => {
            others.iter().all(|other| search(one, Type::Integer) > search(other, Type::Decimal))
        }
        [] => false,
    }
}

/// The type that two others are both converted to.
fn common(one: Type, other: Type, purpose: Alignment) -> Result<Type> {
    let (low, high) = (one.min(other), one.max(other));
    // Text and JSON may hold a fraction, or a time of day.
    let any_number = high.max(Type::Decimal);
    match (low, high) {
        (Type::Null, _) => Ok(high),
        (Type::Json, Type::Integer) => Ok(any_number),
        (Type::Json, Type::Date) => Ok(Type::Timestamp),
        (Type::Json, _) => Ok(high),
        _ if low == high || low.is_time() || low.is_number() && high.is_number() => Ok(high),
        (Type::Text, _) if high.is_time() && purpose != Alignment::Choice => Ok(Type::Timestamp),
        (Type::Text, Type::Bool) if purpose == Alignment::Equality => Ok(high),
        (Type::Text, _) if high.is_number() && purpose == Alignment::Equality => Ok(any_number),
        _ => Err(mismatch(low, high, purpose)),
    }
}

fn mismatch(low: Type, high: Type, purpose: Alignment) -> Error {
    Error::invalid(match (low, purpose) {
        (_, Alignment::Choice) => {
            format!("one result cannot be both {low} and {high}; cast one of them, perhaps as text")
        }
        (Type::Text, _) if high.is_number() => {
            "text is compared with a number, and in text 9 comes after 10; quote the number to \
             compare as text, or cast the text as decimal"
                .to_owned()
        }
        _ if low.is_number() && high.is_time() => {
            format!("a {high} is compared with a number; put a date in quotes, like '2024-01-31'")
        }
        _ => format!("{low} cannot be compared with {high}; cast one of them"),
    })
}

/// The first explicit collation, or else the first inherited one.
fn collation(terms: &[&mut Term]) -> Collated {
    let given = || terms.iter().map(|term| term.collated);
    let explicit = given().find(|collated| matches!(collated, Collated::Explicit(_)));
    explicit.or(given().find(|&it| it != Collated::Default)).unwrap_or(Collated::Default)
}
