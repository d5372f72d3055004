//! A whole query: its `with`, the selects that it combines, their order and its limit.

use sqlite3_parser::ast::{
    CommonTableExpr, CompoundOperator, Expr, Materialized, OneSelect, ResultColumn, Select,
    SortedColumn,
};

use super::align::Alignment;
use super::literal::Constant;
use super::scope::{Binding, Read, Scope};
use super::select::{Arm, position};
use super::term::{Collated, Searchable, Term};
use super::window::direction;
use super::{Translator, clause, unsupported};
use crate::jobs::sql::text::{quote_name, unquote};
use crate::jobs::sql::values::Type;
use crate::{Error, Result};

/// The rounds in which the types of a recursive query must settle. Each can only widen one.
const RETYPINGS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Its rows are what the user gets.
    Result,
    Inner,
    /// It is the body of the named query at this place.
    Named(usize),
}

/// A translated query. In its SQL, and in the terms here, its columns are named `c0`, `c1` and so on.
pub struct Translated {
    pub sql: String,
    pub columns: Vec<Binding>,
}

impl From<Arm> for Translated {
    fn from(arm: Arm) -> Self {
        Self { sql: arm.sql(), columns: columns_of(&[arm]) }
    }
}

/// A query that `with` names.
pub struct Cte {
    pub name: String,
    /// Its quoted name in the translation, which hides no other.
    pub sql: String,
    /// The names that it gives its columns, if any.
    names: Vec<String>,
    /// Empty until its first select is typed.
    pub columns: Vec<Binding>,
    /// The columns of enclosing queries that it uses.
    pub reads: Vec<Read>,
    pub progress: Stage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Begun,
    /// It has named itself.
    Recursive,
    Done,
}

impl Cte {
    fn set_columns(&mut self, mut columns: Vec<Binding>) {
        columns.iter_mut().zip(&self.names).for_each(|(column, name)| column.name = name.clone());
        self.columns = columns;
    }
}

impl Translator<'_> {
    pub(super) fn query(
        &mut self,
        query: &Select,
        outer: &Scope,
        role: Role,
    ) -> Result<Translated> {
        let in_scope = self.ctes.len();
        let with = self.with(query.with.as_ref().map_or(&[], |with| with.ctes), outer)?;
        let order = query.order_by.unwrap_or_default();
        let mut rows = match query.body.compounds {
            None => Translated::from(self.select(&query.body.select, order, outer, role)?),
            Some(_) => self.compound(query, outer, role)?,
        };
        rows.sql.insert_str(0, &with);
        if let Some(limit) = query.limit {
            rows.sql += &format!(" LIMIT {}", self.typed(&limit.expr, Type::Integer, outer)?);
            if let Some(offset) = &limit.offset {
                rows.sql += &format!(" OFFSET {}", self.typed(offset, Type::Integer, outer)?);
            }
        }
        self.ctes.truncate(in_scope);
        Ok(rows)
    }

    fn with(&mut self, definitions: &[CommonTableExpr], outer: &Scope) -> Result<String> {
        let first = self.ctes.len();
        for definition in definitions {
            let name = unquote(definition.tbl_name.0);
            let names = definition.columns.unwrap_or_default().iter();
            self.ctes.push(Cte {
                sql: quote_name(&format!("{name}#{}", self.ctes.len())),
                name,
                names: names.map(|column| unquote(column.col_name.0)).collect(),
                columns: Vec::new(),
                reads: Vec::new(),
                progress: Stage::Begun,
            });
        }
        let mut written = Vec::new();
        for (at, definition) in (first..).zip(definitions) {
            let (enclosing, first_read) = (self.sources, self.reads.len());
            let rows = self.query(definition.select, outer, Role::Named(at))?;
            let mut reads = self.reads_since(first_read);
            reads.retain(|read| read.source < enclosing);
            let cte = &mut self.ctes[at];
            (cte.reads, cte.progress) = (reads, Stage::Done);
            cte.set_columns(rows.columns);
            let hint = match definition.materialized {
                Materialized::Any => "",
                Materialized::Yes => "MATERIALIZED ",
                Materialized::No => "NOT MATERIALIZED ",
            };
            written.push(format!("{} AS {hint}({}) ", cte.sql, rows.sql));
        }
        Ok(clause("WITH", written, ", "))
    }

    fn compound(&mut self, query: &Select, outer: &Scope, role: Role) -> Result<Translated> {
        let others = query.body.compounds.as_deref().unwrap_or_default();
        let first = self.select(&query.body.select, &[], outer, Role::Inner)?;
        // A recursive query is typed again until its columns have the types that it assumed. A text
        // literal may yet turn out to be a date or a number, so nothing is assumed of it.
        let mut assumed = columns_of(std::slice::from_ref(&first));
        for (column, own) in assumed.iter_mut().zip(&first.columns) {
            if matches!(own.term.literal, Some(Constant::Text(_) | Constant::Parameter(_))) {
                (column.term.kind, column.term.spells) = (Type::Null, None);
            }
        }
        for _ in 0..RETYPINGS {
            if let Role::Named(at) = role {
                self.ctes[at].set_columns(assumed.clone());
            }
            let mut arms = vec![first.clone()];
            for other in others {
                arms.push(self.select(&other.select, &[], outer, Role::Inner)?);
            }
            self.align_arms(&mut arms)?;
            let (mut sql, columns) = (arms[0].sql_to_compare(), columns_of(&arms));
            for (other, arm) in others.iter().zip(&arms[1..]) {
                sql += &format!(" {} {}", keyword(other.operator), arm.sql_to_compare());
            }
            let is_recursive =
                matches!(role, Role::Named(at) if self.ctes[at].progress == Stage::Recursive);
            let is_same = |(one, other): (&Binding, &Binding)| {
                let traits = |term: &Term| (term.kind, term.collation(), term.spells);
                traits(&one.term) == traits(&other.term)
            };
            if !is_recursive || assumed.iter().zip(&columns).all(is_same) {
                let order = query.order_by.unwrap_or_default().iter();
                let keys = order.map(|sorted| self.compound_sort_key(sorted, query, &arms));
                sql += &clause("ORDER BY", keys.collect::<Result<Vec<_>>>()?, ", ");
                return Ok(Translated { sql, columns });
            }
            self.repeat(&sql)?;
            assumed = columns;
        }
        Err(Error::invalid("the types of a recursive query do not settle; cast its first select"))
    }

    fn align_arms(&mut self, arms: &mut [Arm]) -> Result<()> {
        let width = arms[0].columns.len();
        if arms.iter().any(|arm| arm.columns.len() != width) {
            return Err(Error::invalid("selects that are combined need as many columns each"));
        }
        for at in 0..width {
            let terms = arms.iter_mut().map(|arm| &mut arm.columns[at].term);
            if let Err(error) = self.align(terms, Alignment::Choice) {
                self.culprit = Some(arms[0].columns[at].name.clone());
                return Err(error);
            }
        }
        Ok(())
    }

    /// Such a key is one of the columns, by its position, its name or its expression.
    fn compound_sort_key(
        &self,
        sorted: &SortedColumn,
        query: &Select,
        arms: &[Arm],
    ) -> Result<String> {
        let (key, collation) = match &sorted.expr {
            Expr::Collate(key, collation) => (*key, Some(collation)),
            key => (key, None),
        };
        let others = query.body.compounds.iter().flatten().map(|other| &other.select);
        let mut selects = [&query.body.select].into_iter().chain(others).zip(arms);
        let found =
            position(key).or_else(|| selects.find_map(|(select, arm)| place_in(select, arm, key)));
        let found = found.and_then(|at| Some((at, &arms[0].columns.get(at)?.term)));
        let (at, term) = found
            .ok_or_else(|| unsupported(format!("ORDER BY {key}"), "give the column's number"))?;
        let collate = match collation {
            Some(name) => self.with_collation(term.clone(), name)?.collate_clause(),
            None => String::new(),
        };
        Ok(format!("{}{collate}{}", at + 1, direction(sorted)))
    }
}

/// The column of a select that an expression names or repeats.
fn place_in(select: &OneSelect, arm: &Arm, key: &Expr) -> Option<usize> {
    let named = |name| arm.columns.iter().position(|column| column.is_named(&unquote(name)));
    let OneSelect::Select { columns, .. } = select else { return None };
    let mut before_any_star = columns.iter().map_while(|column| match column {
        ResultColumn::Expr(written, _) => Some(written.to_string()),
        _ => None,
    });
    let repeated = before_any_star.position(|it| it.eq_ignore_ascii_case(&key.to_string()));
    match key {
        Expr::Id(name) => named(name.0).or(repeated),
        Expr::Qualified(_, name) => repeated.or_else(|| named(name.0)),
        _ => repeated,
    }
}

/// The columns that selects of the same types give to the query around them.
fn columns_of(arms: &[Arm]) -> Vec<Binding> {
    let column = |(at, Binding { name, term, .. }): (usize, &Binding)| {
        let searches = arms.iter().map(|arm| arm.columns[at].term.search);
        let is_spelt_alike = arms.iter().all(|arm| arm.columns[at].term.spells == term.spells);
        let term = Term {
            spells: term.spells.filter(|_| is_spelt_alike),
            origin: term.origin.clone().filter(|_| arms.len() == 1),
            search: searches.fold(Searchable::Column, Searchable::min),
            collated: match term.collated {
                Collated::Explicit(collation) => Collated::Inherited(collation),
                other => other,
            },
            ..Term::new(term.kind, format!("c{at}"))
        };
        Binding::new(name.clone(), term, Vec::new())
    };
    arms[0].columns.iter().enumerate().map(column).collect()
}

fn keyword(operator: CompoundOperator) -> &'static str {
    match operator {
        CompoundOperator::Union => "UNION",
        CompoundOperator::UnionAll => "UNION ALL",
        CompoundOperator::Except => "EXCEPT",
        CompoundOperator::Intersect => "INTERSECT",
    }
}
