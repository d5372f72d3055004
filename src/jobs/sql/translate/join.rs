//! Keeps an equality join linear where SQLite could only compare every row with every other.
//!
//! A table finds its rows by the value of a plain column, but not by that of an expression. So the
//! sources are gone through in an order in which they could be joined, and one that would have to
//! be searched by an expression is [`Held`] in memory instead.

use std::collections::BTreeSet;

use sqlite3_parser::ast::JoinType;

use super::comparison::{Condition, Side};
use super::from::Sources;
use super::scope::Read;
use super::source::{FromItem, Nature};
use super::term::{Searchable, Term};
use super::{Translator, clause, list};
use crate::Result;
use crate::jobs::sql::functions::FINGERPRINT;
use crate::jobs::sql::tables::{Held, TableContent};
use crate::jobs::sql::text::{free_name, quote_name};
use crate::jobs::sql::values::{Collation, Type};

/// An equality by which one source can be searched.
struct Equijoin<'s> {
    /// The side that reads that source and nothing else.
    own: &'s Side,
    other: &'s Side,
    matches_null: bool,
}

/// What holding a source takes.
struct Holding {
    /// Its place in the join.
    at: usize,
    own_fingerprint: Term,
    other_fingerprint: Term,
    /// A `WHERE` that leaves out rows which cannot be joined.
    filter: String,
}

impl Sources<'_> {
    fn has_any(&self, join: JoinType) -> bool {
        self.joined.iter().any(|joined| joined.join.intersects(join))
    }

    /// Whether no outer join can put NULLs in the place of this source's row. Then it does not
    /// matter which clause a condition on it stands in.
    fn is_always_present(&self, at: usize) -> bool {
        !self.has_any(JoinType::RIGHT) && !self.joined[at].join.contains(JoinType::LEFT)
    }

    /// The conditions that decide whether a row of this source is joined.
    fn conditions_on(&self, at: usize) -> Vec<&Condition> {
        if !self.is_always_present(at) {
            return self.joined[at].on.iter().collect();
        }
        let inner = self.joined.iter().filter(|joined| !joined.join.contains(JoinType::LEFT));
        inner.flat_map(|joined| &joined.on).chain(&self.filter).collect()
    }

    /// The places of the sources that are read, and `None` if an enclosing query is.
    fn places(&self, reads: &[Read]) -> BTreeSet<Option<usize>> {
        let place = |read: &Read| {
            let place = self.joined.iter().position(|it| it.source.number == read.source);
            (place.is_some() || read.source < self.joined[0].source.number).then_some(place)
        };
        reads.iter().filter_map(place).collect()
    }

    fn links(&self, at: usize) -> Vec<Equijoin<'_>> {
        let equalities = self.conditions_on(at).into_iter().flat_map(|it| &it.equalities);
        let links = equalities.flat_map(|equality| {
            let ([left, right], matches_null) = (&equality.sides, equality.matches_null);
            [(left, right), (right, left)].map(|(own, other)| Equijoin { own, other, matches_null })
        });
        links.filter(|link| self.places(&link.own.reads) == [Some(at)].into()).collect()
    }

    /// The source whose rows drive the join, unless that is simply the first. If an expression of
    /// another gives the first one's unique key, it is that other, and neither has to be held.
    fn driver(&self) -> Option<usize> {
        let recursion = self.joined.iter().position(|it| it.source.nature == Nature::Recursion);
        let is_correlated = |it: &&Condition| self.places(&it.reads).contains(&None);
        if recursion.is_some()
            || self.has_any(JoinType::OUTER | JoinType::CROSS)
            || self.conditions_on(0).iter().any(is_correlated)
        {
            return recursion;
        }
        let links = self.links(0).into_iter().filter(|it| it.own.term.search == Searchable::Unique);
        let mut others = links.map(|link| self.places(&link.other.reads));
        others.find(|places| places.len() == 1)?.pop_first()?
    }

    fn holds(&self) -> Vec<Holding> {
        let all_links: Vec<_> = (0..self.joined.len()).map(|at| self.links(at)).collect();
        let (mut known, mut holds) = (BTreeSet::from([None, self.driver()]), Vec::new());
        loop {
            let usable = |at: usize| {
                all_links[at].iter().filter(|link| self.places(&link.other.reads).is_subset(&known))
            };
            let joining = |at| usable(at).filter(|link| !self.places(&link.other.reads).is_empty());
            let mut waiting = (0..self.joined.len()).filter(|&at| !known.contains(&Some(at)));
            let linked = waiting.clone().find(|&at| joining(at).next().is_some());
            let Some(at) = linked.or(waiting.next()) else { return holds };

            let joined = &self.joined[at];
            // SQLite indexes a subquery by its plain columns, but not for a right or a full join.
            let is_unindexed =
                joined.source.nature == Nature::Subquery && joined.join.contains(JoinType::RIGHT);
            if joining(at).any(|link| is_unindexed || link.own.term.search == Searchable::No)
                && !usable(at).any(|link| link.own.term.search == Searchable::Unique)
                && matches!(joined.source.nature, Nature::Table | Nature::Subquery)
            {
                holds.push(self.hold(at, &joining(at).collect::<Vec<_>>()));
            }
            known.insert(Some(at));
        }
    }

    fn hold(&self, at: usize, links: &[&Equijoin]) -> Holding {
        let keeps_every_row = self.joined[at].join.contains(JoinType::RIGHT);
        let is_own =
            |it: &&Condition| !keeps_every_row && self.places(&it.reads) == [Some(at)].into();
        let own = self.conditions_on(at).into_iter().filter(is_own);
        Holding {
            at,
            own_fingerprint: fingerprint(links, |link| link.own),
            other_fingerprint: fingerprint(links, |link| link.other),
            filter: clause("WHERE", own.map(|condition| &condition.term), " AND "),
        }
    }
}

fn fingerprint<'s>(links: &[&Equijoin<'s>], side: fn(&Equijoin<'s>) -> &'s Side) -> Term {
    let arguments = links.iter().map(|link| {
        let term = &side(link).term;
        let value =
            if link.matches_null { format!("coalesce({term}, 0)") } else { term.to_string() };
        format!("{value}, {}", term.collation().unwrap_or(Collation::Binary) as i64)
    });
    Term::call(Type::Integer, FINGERPRINT, arguments.take(Held::COLUMNS / 2))
}

impl Translator<'_> {
    pub(super) fn hold_where_needed(&mut self, sources: &mut Sources) -> Result<()> {
        let holds = if sources.joined.is_empty() { Vec::new() } else { sources.holds() };
        for hold in holds {
            for sql in [&hold.own_fingerprint.sql, &hold.other_fingerprint.sql, &hold.filter] {
                self.repeat(sql)?;
            }
            let is_always_present = sources.is_always_present(hold.at);
            let joined = &mut sources.joined[hold.at];
            let Some(term) = self.hold(&mut joined.source, &hold, sources.first_read) else {
                continue;
            };
            let conditions = if is_always_present { &mut sources.filter } else { &mut joined.on };
            conditions.push(Condition { term, reads: Vec::new(), equalities: Vec::new() });
        }
        Ok(())
    }

    /// Puts held rows in the place of the source, and gives the condition that searches them.
    fn hold(&mut self, source: &mut FromItem, hold: &Holding, first_read: usize) -> Option<Term> {
        let reads =
            self.reads_since(first_read).into_iter().filter(|it| it.source == source.number);
        let used: Vec<_> = reads.map(|read| source.columns[read.column].clone()).collect();
        if used.len() > Held::COLUMNS {
            return None;
        }
        let is_free = |name: &str| !used.iter().any(|own| own.eq_ignore_ascii_case(name));
        let added = ["rows", "fingerprint"].map(|name| free_name(name.to_owned(), is_free));
        let is_free = |name: &str| TableContent::named(self.session, name).is_none();
        let name = free_name(format!("held#{}", source.number), is_free);

        let (held, alias) = (quote_name(&name), &source.alias);
        let values = list(used.iter().map(|column| format!("{alias}.{}", quote_name(column))));
        let Holding { own_fingerprint, other_fingerprint, filter, .. } = hold;
        source.sql = format!(
            "main.{held}((SELECT {held}({own_fingerprint}, {values}) FROM {} AS {alias}{filter}))",
            source.sql
        );
        let search = format!("({alias}.{} = {other_fingerprint})", quote_name(&added[1]));
        self.held.push(Held::new(name, added.into_iter().chain(used).collect()));
        Some(Term::new(Type::Bool, search))
    }
}
