//! An expression after translation: its SQL, and what is known about it.

use std::fmt;
use std::rc::Rc;

use super::list;
use super::literal::Constant;
use crate::Value;
use crate::jobs::sql::functions::{CONVERT, JSON_TEXT};
use crate::jobs::sql::values::{Collation, Sql, Type};

#[derive(Clone)]
pub struct Term {
    /// It needs no brackets to be an operand.
    pub sql: String,
    pub kind: Type,
    /// Set while the term can still take its type from what it stands beside.
    pub literal: Option<Constant>,
    pub collated: Collated,
    pub search: Searchable,
    /// For text that is sure to spell a number or a date, such as a month out of `strftime`, which.
    pub spells: Option<Type>,
    /// For a value out of JSON, the SQL that gives it as text, with the digits that were written.
    pub digits: Option<Rc<str>>,
    /// The name of the table's column that it is, for an error to show.
    pub origin: Option<Rc<str>>,
}

/// The collation that a query has given some text.
#[derive(Clone, Copy, PartialEq)]
pub enum Collated {
    Default,
    /// Inside the subquery that the text comes from.
    Inherited(Collation),
    Explicit(Collation),
}

/// Whether a table can find its rows by the value of a term.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Searchable {
    No,
    /// It is a table's column, perhaps passed on by subqueries.
    Column,
    /// It is a column with a unique key to itself.
    Unique,
}

impl Term {
    pub fn new(kind: Type, sql: String) -> Self {
        Self {
            sql,
            kind,
            literal: None,
            collated: Collated::Default,
            search: Searchable::No,
            spells: None,
            digits: None,
            origin: None,
        }
    }

    pub fn call(
        kind: Type,
        function: &str,
        arguments: impl IntoIterator<Item: fmt::Display>,
    ) -> Self {
        Self::new(kind, format!("{function}({})", list(arguments)))
    }

    pub fn constant<'v>(value: impl Into<Value<'v>>) -> Self {
        let value = value.into();
        let kind = Type::of(&value);
        let hexadecimal = |bytes: &[u8]| format!("x'{}'", Value::from(bytes));
        let sql = match Sql::of(value) {
            Sql::Null => "NULL".to_owned(),
            Sql::Integer(whole) => format!("({whole})"),
            // SQLite does not always read digits as the nearest float.
            Sql::Real(float) => return Self::constant(format!("{float:e}")).converted(kind),
            Sql::Text(text) if text.contains(&0) => format!("({} || '')", hexadecimal(&text)),
            Sql::Text(text) => format!("'{}'", String::from_utf8_lossy(&text).replace('\'', "''")),
            Sql::Decimal(text) => format!("'{}'", String::from_utf8_lossy(&text)),
            Sql::Blob(bytes) => hexadecimal(&bytes),
        };
        Self::new(kind, sql)
    }

    /// The term as another type, by a conversion that is made for each row.
    pub fn converted(self, to: Type) -> Self {
        match (self.kind, to) {
            (from, to) if from == to => self,
            (Type::Null, _) | (Type::Bool, Type::Integer) => Self { kind: to, ..self },
            (from, to) => {
                let wants_digits = matches!(to, Type::Text | Type::Integer | Type::Decimal);
                let (value, from) = match self.digits.as_deref().filter(|_| wants_digits) {
                    Some(digits) => (digits, Type::Text),
                    None => (&*self.sql, from),
                };
                let origin = Self::constant(self.origin.as_deref());
                let sql = format!("{CONVERT}({value}, {}, {}, {origin})", from as i64, to as i64);
                Self { collated: self.collated, ..Self::new(to, sql) }
            }
        }
    }

    /// The number or the date that the text is sure to spell, or else the term itself.
    pub fn into_spelt(self) -> Self {
        match self.spells {
            Some(kind) if self.literal.is_none() => self.converted(kind),
            _ => self,
        }
    }

    /// Marks the value that a path takes out of a document. SQLite reads a number as a float.
    pub fn taken_from(self, [document, path]: [&Self; 2]) -> Self {
        Self { digits: Some(format!("{JSON_TEXT}({document} -> {path})").into()), ..self }
    }

    /// As the value of the subquery `sql`, whose only column it is.
    pub fn in_subquery(&self, sql: &str) -> Self {
        Self { spells: self.spells, ..Self::new(self.kind, format!("({sql})")) }
    }

    /// The term as it prints, for a function of text. SQLite's own types stay as they are.
    pub fn printed(self) -> Self {
        match self.kind {
            Type::Null | Type::Json | Type::Bytes | Type::Integer => self,
            _ => self.converted(Type::Text),
        }
    }

    /// Takes on an explicit collation among its operands, as SQLite's results do.
    pub fn collated_as(self, operands: &[Self]) -> Self {
        let mut given = operands.iter().map(|operand| operand.collated);
        let explicit = given.find(|collated| matches!(collated, Collated::Explicit(_)));
        Self { collated: explicit.unwrap_or(Collated::Default), ..self }
    }

    /// `None` for a type that SQLite does not hold as text.
    pub fn collation(&self) -> Option<Collation> {
        match (self.kind, self.collated) {
            (Type::Text | Type::Json, Collated::Inherited(own) | Collated::Explicit(own)) => {
                Some(own)
            }
            (Type::Text | Type::Json | Type::Decimal, _) => Some(Collation::of(self.kind)),
            _ => None,
        }
    }

    /// What must follow the term wherever SQLite compares, sorts or groups by it.
    ///
    /// Left to itself, SQLite takes a collation from anywhere inside an expression, such as from a
    /// comparison of decimals in a `case`. Plain text has no inside, and is planned better bare.
    pub fn collate_clause(&self) -> String {
        let is_plain = self.search != Searchable::No || self.literal.is_some();
        match self.collation() {
            Some(Collation::Binary) if is_plain && self.collated == Collated::Default => {
                String::new()
            }
            Some(collation) => format!(" COLLATE {}", collation.name()),
            None => String::new(),
        }
    }

    pub fn compared(&self) -> String {
        format!("{self}{}", self.collate_clause())
    }

    /// As a term of `GROUP BY` or `ORDER BY`, where SQLite would take an integer for a position.
    pub fn as_sort_key(&self) -> String {
        let is_integer = self.sql.trim_matches(['(', ')', '+']).parse::<i64>().is_ok();
        if is_integer { "NULL".to_owned() } else { self.compared() }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sql)
    }
}
