//! `from` and `where`: the sources of a select, and the conditions that join and filter them.

use sqlite3_parser::ast::{Expr, FromClause, JoinConstraint, JoinOperator, JoinType};

use super::align::Alignment;
use super::comparison::{Condition, Side};
use super::scope::{Binding, FromNames, Scope};
use super::source::FromItem;
use super::term::Term;
use super::{Translator, clause};
use crate::jobs::sql::text::unquote;
use crate::{Error, Result};

#[derive(Default)]
pub struct Sources<'e> {
    pub joined: Vec<Joined<'e>>,
    /// The conditions of `where`.
    pub filter: Vec<Condition>,
    /// Where in the translator's reads those of this select begin.
    pub first_read: usize,
}

pub struct Joined<'e> {
    pub source: FromItem,
    pub join: JoinType,
    pub on: Vec<Condition>,
    /// An `on` that is not yet translated, since it can use names that come after it.
    written_on: Option<&'e Expr<'e>>,
}

impl Translator<'_> {
    pub(super) fn from<'e>(
        &mut self,
        from: Option<&'e FromClause>,
        outer: &Scope,
    ) -> Result<(Sources<'e>, FromNames)> {
        let mut sources = Sources { first_read: self.reads.len(), ..Sources::default() };
        let mut names = FromNames::default();
        let first =
            from.and_then(|from| from.select).map(|table| (table, JoinOperator::Comma, None));
        let others = from.into_iter().flat_map(|from| from.joins.iter().flatten());
        let others = others.map(|it| (&it.table, it.operator, it.constraint.as_ref()));
        for (table, operator, constraint) in first.into_iter().chain(others) {
            let (source, mut own) = self.source(table, &names.scope(outer), outer)?;
            let join = match operator {
                JoinOperator::TypedJoin(Some(join)) => join,
                _ => JoinType::INNER,
            };
            let (written_on, shared) = match constraint {
                Some(JoinConstraint::On(condition)) => (Some(condition), Vec::new()),
                Some(JoinConstraint::Using(shared)) => {
                    (None, shared.iter().map(|it| unquote(it.0)).collect())
                }
                None if join.contains(JoinType::NATURAL) => (None, common_names(&names, &own)),
                None => (None, Vec::new()),
            };
            let on = shared.iter().map(|name| self.merge(name, join, &mut names, &mut own));
            sources.joined.push(Joined {
                source,
                join,
                on: on.collect::<Result<_>>()?,
                written_on,
            });
            names.tables.append(&mut own.tables);
            names.columns.append(&mut own.columns);
        }
        Ok((sources, names))
    }

    /// Makes one column of the two that `using` names, and gives their equality.
    fn merge(
        &mut self,
        name: &str,
        join: JoinType,
        left: &mut FromNames,
        right: &mut FromNames,
    ) -> Result<Condition> {
        let place = |names: &FromNames| {
            let place = names.columns.iter().position(|column| column.is_named(name));
            place.ok_or_else(|| Error::invalid(format!("both sides of a join need {name:?}")))
        };
        let (at, other) = (place(left)?, right.columns.remove(place(right)?));
        let kept = &mut left.columns[at];
        let mut side = |column: &Binding| {
            Ok::<_, Error>(Side { term: self.read(column)?, reads: column.reads.clone() })
        };
        let sides = [side(kept)?, side(&other)?];
        let mut terms = sides.clone().map(|side| side.term);
        let equality = self.equal(sides).and_then(|equality| {
            if join.contains(JoinType::LEFT | JoinType::RIGHT) {
                let term =
                    Term::call(self.align(&mut terms, Alignment::Choice)?, "coalesce", &terms);
                *kept = Binding::new(kept.name.clone(), term, equality.reads.clone());
            } else if join.contains(JoinType::RIGHT) {
                *kept = other;
            }
            Ok(equality)
        });
        self.blame(&format!("USING ({name})"), equality)
    }

    pub(super) fn join_conditions(
        &mut self,
        sources: &mut Sources,
        filter: Option<&Expr>,
        scope: &Scope,
    ) -> Result<()> {
        for joined in &mut sources.joined {
            if let Some(on) = joined.written_on {
                joined.on = self.conditions(on, scope)?;
            }
        }
        sources.filter = filter.map_or(Ok(Vec::new()), |filter| self.conditions(filter, scope))?;
        Ok(())
    }

    /// Writes both clauses. By now the select must have read every column that it will.
    pub(super) fn finish_from(&mut self, mut sources: Sources) -> Result<String> {
        self.hold_where_needed(&mut sources)?;
        let all = |keyword, conditions: &[Condition]| {
            clause(keyword, conditions.iter().map(|it| &it.term), " AND ")
        };
        let mut sql = String::new();
        for Joined { source, join, on, .. } in &sources.joined {
            let keyword = match (join.contains(JoinType::LEFT), join.contains(JoinType::RIGHT)) {
                _ if sql.is_empty() => "FROM",
                (true, true) => "FULL JOIN",
                (true, false) => "LEFT JOIN",
                (false, true) => "RIGHT JOIN",
                _ if join.contains(JoinType::CROSS) => "CROSS JOIN",
                _ => "JOIN",
            };
            sql += &format!(" {keyword} {} AS {}{}", source.sql, source.alias, all("ON", on));
        }
        Ok(sql + &all("WHERE", &sources.filter))
    }
}

fn common_names(left: &FromNames, right: &FromNames) -> Vec<String> {
    let is_shared =
        |name: &String| left.columns.iter().any(|it| !it.is_hidden && it.is_named(name));
    let shown = right.columns.iter().filter(|column| !column.is_hidden);
    shown.map(|column| column.name.clone()).filter(is_shared).collect()
}
