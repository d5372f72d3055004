//! The casts that a query can ask for.

use sqlite3_parser::ast::{self, Expr, TypeSize};

use super::literal::Constant;
use super::scope::Scope;
use super::term::Term;
use super::{Translator, unsupported};
use crate::jobs::sql::functions::{FIT, convert};
use crate::jobs::sql::values::Type;
use crate::{Error, Result};

impl Translator<'_> {
    pub(super) fn cast(
        &mut self,
        expr: &Expr,
        to: Option<&ast::Type>,
        scope: &Scope,
    ) -> Result<Term> {
        let name = to.map_or("", |to| to.name).to_ascii_lowercase();
        let kind = type_named(&name).ok_or_else(|| {
            let types = "use text, bytes, bool, integer, decimal, real, date or timestamp";
            unsupported(format!("the type {name:?}"), types)
        })?;
        let term = self.expression(expr, scope)?;
        let term = self.cast_to(term, kind)?;
        let (precision, places) = match to.and_then(|to| to.size.as_ref()) {
            Some(TypeSize::MaxSize(precision)) if kind == Type::Decimal => (precision, None),
            Some(TypeSize::TypeSize(precision, places)) if kind == Type::Decimal => {
                (precision, Some(places))
            }
            _ => return Ok(term),
        };
        let mut whole = |expr| self.typed(expr, Type::Integer, scope);
        let places = places.map_or(Ok(Term::constant(0)), |places| whole(places))?;
        Ok(Term::call(kind, FIT, [term, whole(precision)?, places]))
    }

    pub(super) fn cast_to(&self, term: Term, to: Type) -> Result<Term> {
        let from = term.kind;
        let is_possible = from <= Type::Text
            || to == Type::Text
            || from == to
            || from.is_number() && to.is_number()
            || from.is_time() && to.is_time();
        match &term.literal {
            _ if !is_possible => Err(Error::invalid(format!("{from} cannot be cast as {to}"))),
            _ if to == Type::Bool && from.is_number() => self.as_truth(term),
            Some(Constant::Number(_)) if to != Type::Float => {
                Ok(Term { literal: None, ..self.number(term)?.converted(to) })
            }
            Some(literal) => {
                let value = convert(&literal.as_str().into(), to, self.session.zone())?;
                Ok(Term::constant(value).collated_as(&[term]))
            }
            None => Ok(term.converted(to)),
        }
    }
}

fn type_named(name: &str) -> Option<Type> {
    Some(match name {
        "text" | "varchar" | "nvarchar" | "char" | "character" | "character varying" | "clob"
        | "string" => Type::Text,
        "bytes" | "blob" | "bytea" => Type::Bytes,
        "bool" | "boolean" => Type::Bool,
        "integer" | "int" | "bigint" | "smallint" | "tinyint" | "int2" | "int4" | "int8" => {
            Type::Integer
        }
        "decimal" | "numeric" => Type::Decimal,
        "float" | "real" | "double" | "double precision" | "float8" => Type::Float,
        "date" => Type::Date,
        "timestamp" | "timestamptz" | "timestamp with time zone" | "datetime" => Type::Timestamp,
        _ => return None,
    })
}
