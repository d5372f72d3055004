//! Conditions as the caller states them, before they meet a table.
//!
//! A chain of `and`s or of `or`s is one level however long it is, and a tree that would pass
//! [`CONDITION_DEPTH`] is never built. So everything that walks a condition may recurse.

use std::ops::Not;

use super::operand::{Operand, Test};
use crate::engine::history::{CTState, Point};
use crate::limits::CONDITION_DEPTH;

/// Which rows a select keeps, and from which view of the table.
///
/// A select has at most one of [`snapshot`](Self::snapshot), [`changes`](Self::changes) and
/// [`net_change`](Self::net_change), joined to the rest by [`and`](Self::and). With none, it reads
/// the records as they stand. As in SQL, a comparison with NULL is neither true nor false, so
/// neither it nor its negation keeps the row.
///
/// ```
/// use ctisam::{Where, field};
///
/// let built = field("branch").eq("Oslo").and(!field("balance").between(0, 100));
/// let parsed: Where = "branch = 'Oslo' and balance not between 0 and 100".parse()?;
/// let yesterday = Where::snapshot(-1).and(parsed);
/// # Ok::<(), ctisam::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Where {
    pub(super) node: Expression,
    depth: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Expression {
    Join(Join, Vec<Expression>),
    Not(Box<Expression>),
    View(Box<ViewOf>),
    ChangeType(CTState),
    Test(Operand, Test),
    /// Stands for a tree that was too deep to keep. A select refuses it.
    TooDeep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Join {
    And,
    Or,
}

/// The views that choose where rows come from.
#[derive(Clone, Debug)]
pub(super) enum ViewOf {
    Snapshot(Point),
    Changes(Point, Point),
    NetChange(Point, Point),
}

impl Where {
    /// Every row.
    pub fn all() -> Self {
        Self::leaf(Expression::Join(Join::And, Vec::new()))
    }

    /// The table as it stood at `point`, with the columns and names that it had then.
    pub fn snapshot(point: impl Into<Point>) -> Self {
        Self::view(ViewOf::Snapshot(point.into()))
    }

    /// Every change after `from` and up to `to`, oldest first.
    pub fn changes(from: impl Into<Point>, to: impl Into<Point>) -> Self {
        Self::view(ViewOf::Changes(from.into(), to.into()))
    }

    /// The difference between the table at `from` and at `to`: one row a record, in the order of
    /// each record's last change.
    pub fn net_change(from: impl Into<Point>, to: impl Into<Point>) -> Self {
        Self::view(ViewOf::NetChange(from.into(), to.into()))
    }

    /// The rows whose state has any of these bits. [`CTState::UNTRACKED`] has no bit: given alone,
    /// it keeps the rows that are no insert, update or delete. Join it to others with
    /// [`or`](Self::or).
    pub fn change_type(state: CTState) -> Self {
        Self::leaf(Expression::ChangeType(state))
    }

    /// The rows that meet both conditions.
    pub fn and(self, other: Self) -> Self {
        self.join(Join::And, other)
    }

    /// The rows that meet either condition.
    pub fn or(self, other: Self) -> Self {
        self.join(Join::Or, other)
    }

    pub(super) fn leaf(node: Expression) -> Self {
        Self { node, depth: 0 }
    }

    fn view(view: ViewOf) -> Self {
        Self::leaf(Expression::View(Box::new(view)))
    }

    fn nested(node: Expression, depth: usize) -> Self {
        Self { node: if depth > CONDITION_DEPTH { Expression::TooDeep } else { node }, depth }
    }

    fn join(self, join: Join, other: Self) -> Self {
        let (mut long, long_depth) = self.into_terms(join);
        let (mut short, short_depth) = other.into_terms(join);
        // Terms commute, and moving the shorter list keeps a fold from either side linear.
        if long.len() < short.len() {
            std::mem::swap(&mut long, &mut short);
        }
        long.append(&mut short);
        Self::nested(Expression::Join(join, long), long_depth.max(short_depth))
    }

    /// The terms that this condition brings to a `join`, and the depth of a join of them.
    fn into_terms(self, join: Join) -> (Vec<Expression>, usize) {
        match self.node {
            Expression::Join(own, terms) if own == join => (terms, self.depth.max(1)),
            node => (vec![node], self.depth + 1),
        }
    }
}

impl Not for Where {
    type Output = Self;

    /// The rows for which the condition is false.
    fn not(self) -> Self {
        match self.node {
            Expression::Not(node) => Self { node: *node, depth: self.depth - 1 },
            node => Self::nested(Expression::Not(Box::new(node)), self.depth + 1),
        }
    }
}
