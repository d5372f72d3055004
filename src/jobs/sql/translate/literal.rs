//! Literals and parameters, which take their type from what they stand beside.

use sqlite3_parser::ast;

use super::term::Term;
use super::{Translator, unsupported};
use crate::jobs::sql::functions::convert;
use crate::jobs::sql::text::unquote;
use crate::jobs::sql::values::Type;
use crate::{ColumnType, Date, Error, Result, Value};

#[derive(Clone)]
pub enum Constant {
    /// As it was spelt, so that `004` can still equal the text `004`.
    Number(String),
    Text(String),
    /// Text that was bound to a `?`.
    Parameter(String),
}

impl Constant {
    pub fn as_str(&self) -> &str {
        let (Self::Number(text) | Self::Text(text) | Self::Parameter(text)) = self;
        text
    }

    /// With the type that it has on its own.
    pub fn into_term(self) -> Term {
        let text = Term::constant(self.as_str());
        let term = match &self {
            // One of more than 38 digits fails when it is used, unless that is as a float.
            Self::Number(spelling) => {
                number(spelling).map_or_else(|_| text.converted(Type::Decimal), Term::constant)
            }
            Self::Text(_) | Self::Parameter(_) => text,
        };
        Term { spells: self.spells(), literal: Some(self), ..term }
    }

    /// Quotes around a number say that it is text, but a parameter can be given in no other way.
    fn spells(&self) -> Option<Type> {
        match self {
            Self::Text(text) | Self::Parameter(text)
                if text.contains('-') && text.parse::<Date>().is_ok() =>
            {
                Some(Type::Date)
            }
            Self::Parameter(text) => number(text).ok().as_ref().map(Type::of),
            Self::Number(_) | Self::Text(_) => None,
        }
    }
}

impl Translator<'_> {
    pub(super) fn literal(&self, literal: &ast::Literal) -> Result<Term> {
        let now = || Term::constant(self.now);
        Ok(match literal {
            ast::Literal::Numeric(spelling) => {
                let spelling = spelling.to_ascii_lowercase().replace('_', "");
                match spelling.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16)) {
                    Some(Ok(bits)) => Term::constant(bits as i64),
                    _ => Constant::Number(spelling).into_term(),
                }
            }
            ast::Literal::String(quoted) => Constant::Text(unquote(quoted)).into_term(),
            ast::Literal::Blob(digits) => Term::new(Type::Bytes, format!("x'{digits}'")),
            ast::Literal::Null => Term::constant(Value::Null),
            ast::Literal::CurrentTimestamp => now(),
            ast::Literal::CurrentDate => now().converted(Type::Date),
            ast::Literal::CurrentTime => self.calendar("time", vec![now()])?,
            ast::Literal::Keyword(word) => return Err(unsupported(word, "quote it")),
        })
    }

    pub(super) fn parameter(&self, number: &str) -> Result<Term> {
        let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        Ok(match index.and_then(|index| self.session.query.parameters.get(index)) {
            Some(Value::Text(text)) => Constant::Parameter(text.to_string()).into_term(),
            Some(Value::Integer(whole)) => Constant::Number(whole.to_string()).into_term(),
            Some(value) => Term::constant(value.clone()),
            None => return Err(unsupported("this kind of parameter", "write ?")),
        })
    }

    /// The value of a literal that stands beside a `kind`. Nothing is rounded, so beside an integer
    /// it may be a decimal, and beside a date a timestamp.
    pub(super) fn read_beside(&self, literal: &Constant, kind: Type) -> Result<Value<'static>> {
        let text = literal.as_str();
        let read_as = |kind| convert(&text.into(), kind, self.session.zone());
        match (literal, kind) {
            (_, Type::Text | Type::Float) => read_as(kind),
            (Constant::Number(_), _) | (_, Type::Integer | Type::Decimal) => number(text),
            (Constant::Parameter(_), Type::Bytes) => hexadecimal(text),
            (_, Type::Date) => text
                .parse::<Date>()
                .ok()
                .map_or_else(|| read_as(Type::Timestamp), |it| Ok(it.into())),
            _ => read_as(kind),
        }
    }
}

/// An integer if it is spelt as one, and otherwise a decimal.
fn number(text: &str) -> Result<Value<'static>> {
    let whole = Value::from(text.trim()).convert(ColumnType::Integer).map(Value::into_owned);
    whole.map_or_else(|| convert(&text.into(), Type::Decimal, None), Ok)
}

/// Bytes as they print.
fn hexadecimal(text: &str) -> Result<Value<'static>> {
    hex::decode(text).map(Value::from).map_err(|_| {
        Error::invalid(format!(
            "{text:?} is not bytes in hexadecimal, like 00ff; for the bytes of a text, write \
             cast(? as blob)"
        ))
    })
}
