//! Comparisons, `between` and `in`, of single values or of rows.

use sqlite3_parser::ast::{Expr, Operator};

use super::align::Alignment;
use super::expression::{column, truth_word};
use super::query::{Role, Translated};
use super::scope::{Read, Scope};
use super::term::{Searchable, Term};
use super::{Translator, list, unsupported};
use crate::jobs::sql::values::Type;
use crate::{Error, Result};

/// A condition, with what a join needs to know of it.
pub struct Condition {
    pub term: Term,
    pub reads: Vec<Read>,
    /// The pairs of values that it requires to be equal.
    pub equalities: Vec<Equality>,
}

pub struct Equality {
    pub sides: [Side; 2],
    /// Whether it is `IS`, for which NULL equals NULL.
    pub matches_null: bool,
}

#[derive(Clone)]
pub struct Side {
    pub term: Term,
    pub reads: Vec<Read>,
}

/// A value, or a row of them.
struct Comparand {
    values: Vec<Side>,
    /// The subquery whose columns they are.
    from: Option<String>,
}

impl Comparand {
    fn of(rows: Translated, reads: Vec<Read>) -> Self {
        let columns = rows.columns.into_iter();
        let values = columns.map(|column| Side { term: column.term, reads: reads.clone() });
        Self { values: values.collect(), from: Some(rows.sql) }
    }

    fn date_column(&self) -> Option<Term> {
        let [Side { term, .. }] = &self.values[..] else { return None };
        (term.kind == Type::Date && term.search != Searchable::No).then(|| term.clone())
    }

    fn sql(&self) -> String {
        let values = list(self.values.iter().map(|value| value.term.compared()));
        match &self.from {
            Some(subquery) => format!("(SELECT {values} FROM ({subquery}))"),
            None if self.values.len() > 1 => format!("({values})"),
            None => values,
        }
    }
}

impl Translator<'_> {
    /// The conditions that `and` joins in a `where` or an `on`.
    pub(super) fn conditions(&mut self, expr: &Expr, scope: &Scope) -> Result<Vec<Condition>> {
        let (mut waiting, mut conditions) = (vec![expr], Vec::new());
        while let Some(expr) = waiting.pop() {
            let first = self.reads.len();
            match expr {
                Expr::Binary(left, Operator::And, right) => waiting.extend([right, left]),
                Expr::Parenthesized(exprs) if exprs.len() == 1 => waiting.push(&exprs[0]),
                Expr::Binary(left, operator @ (Operator::Equals | Operator::Is), right) => {
                    let condition = self.comparison(left, *operator, right, scope);
                    conditions.push(self.blame(expr, condition)?);
                }
                _ => {
                    let (term, equalities) = (self.truth(expr, scope)?, Vec::new());
                    conditions.push(Condition { term, reads: self.reads_since(first), equalities });
                }
            }
        }
        Ok(conditions)
    }

    pub(super) fn comparison(
        &mut self,
        left: &Expr,
        operator: Operator,
        right: &Expr,
        scope: &Scope,
    ) -> Result<Condition> {
        let mut operands = [self.operand(left, scope)?, self.operand(right, scope)?];
        let is_truth_test = matches!(operator, Operator::Is | Operator::IsNot)
            && truth_word(right).is_some()
            && column(right, scope).is_none();
        if is_truth_test {
            let value = &mut operands[0].values[0];
            value.term = self.as_truth(value.term.clone())?;
        }
        self.compare(operator, operands)
    }

    /// The equality that `USING` stands for.
    pub(super) fn equal(&mut self, sides: [Side; 2]) -> Result<Condition> {
        self.compare(
            Operator::Equals,
            sides.map(|side| Comparand { values: vec![side], from: None }),
        )
    }

    fn compare(&mut self, operator: Operator, mut operands: [Comparand; 2]) -> Result<Condition> {
        let (symbol, purpose) = match operator {
            Operator::Equals => ("=", Alignment::Equality),
            Operator::NotEquals => ("<>", Alignment::Equality),
            Operator::Is => ("IS", Alignment::Equality),
            Operator::IsNot => ("IS NOT", Alignment::Equality),
            Operator::Less => ("<", Alignment::Order),
            Operator::LessEquals => ("<=", Alignment::Order),
            Operator::Greater => (">", Alignment::Order),
            _ => (">=", Alignment::Order),
        };
        let days = operands.each_ref().map(Comparand::date_column);
        self.align_rows(&mut operands, purpose)?;
        let [left, right] = operands;
        let sides = [(&left, &days[0]), (&right, &days[1])];
        let by_days = match operator {
            Operator::Less | Operator::LessEquals => self.by_days(sides[0], sides[1])?,
            Operator::Greater | Operator::GreaterEquals => self.by_days(sides[1], sides[0])?,
            _ => String::new(),
        };
        let term =
            Term::new(Type::Bool, format!("({} {symbol} {}{by_days})", left.sql(), right.sql()));
        let reads =
            left.values.iter().chain(&right.values).flat_map(|it| it.reads.clone()).collect();
        let matches_null = operator == Operator::Is;
        let is_equality = (matches_null || operator == Operator::Equals)
            && left.from.is_none()
            && right.from.is_none();
        let pairs = left.values.into_iter().zip(right.values).filter(|_| is_equality);
        let equalities = pairs.map(|pair| Equality { sides: pair.into(), matches_null }).collect();
        Ok(Condition { term, reads, equalities })
    }

    /// `between`, or `in` with a list, a subquery or a table.
    pub(super) fn membership(&mut self, expr: &Expr, scope: &Scope) -> Result<Term> {
        let (subject, is_negated, others, purpose) = match expr {
            Expr::Between { lhs, not, start, end } => {
                let bounds = vec![self.operand(start, scope)?, self.operand(end, scope)?];
                (lhs, not, bounds, Alignment::Order)
            }
            Expr::InList { lhs, not, rhs: Some([Expr::Subquery(select)]) }
            | Expr::InSelect { lhs, not, rhs: select } => {
                let rows = self.query(select, scope, Role::Inner)?;
                (lhs, not, vec![Comparand::of(rows, Vec::new())], Alignment::Equality)
            }
            Expr::InList { lhs, not, rhs } => {
                let items = rhs.unwrap_or_default().iter().map(|item| self.operand(item, scope));
                (lhs, not, items.collect::<Result<_>>()?, Alignment::Equality)
            }
            Expr::InTable { lhs, not, rhs, args } => {
                let rows = self.whole_table(rhs, args.unwrap_or_default(), scope)?;
                (lhs, not, vec![Comparand::of(rows, Vec::new())], Alignment::Equality)
            }
            _ => return Err(unsupported("this test", "use BETWEEN or IN")),
        };
        let mut operands = vec![self.operand(subject, scope)?];
        operands.extend(others);
        let days: Vec<_> = operands.iter().take(3).map(Comparand::date_column).collect();
        self.align_rows(&mut operands, purpose)?;
        let test = match &operands[1..] {
            [low, high] if purpose == Alignment::Order && !is_negated => {
                let subject = (&operands[0], &days[0]);
                let from = self.by_days((low, &days[1]), subject)?;
                let to = self.by_days(subject, (high, &days[2]))?;
                format!("BETWEEN {} AND {}{from}{to}", low.sql(), high.sql())
            }
            [low, high] if purpose == Alignment::Order => {
                format!("BETWEEN {} AND {}", low.sql(), high.sql())
            }
            [rows @ Comparand { from: Some(_), .. }] => format!("IN {}", rows.sql()),
            items => format!("IN ({})", list(items.iter().map(Comparand::sql))),
        };
        let not = if *is_negated { "NOT " } else { "" };
        Ok(Term::new(Type::Bool, format!("({} {not}{test})", operands[0].sql())))
    }

    /// A date column that was made a timestamp for a comparison can search no key. So this gives
    /// a further condition that the comparison implies, on the days alone. Each operand comes with
    /// the date column that it was, if any.
    fn by_days(
        &mut self,
        earlier: (&Comparand, &Option<Term>),
        later: (&Comparand, &Option<Term>),
    ) -> Result<String> {
        if earlier.1.is_none() && later.1.is_none()
            || later.0.values[0].term.kind != Type::Timestamp
        {
            return Ok(String::new());
        }
        let [earlier, later] = [earlier, later].map(|(operand, column)| {
            column.clone().unwrap_or_else(|| operand.values[0].term.clone().converted(Type::Date))
        });
        let sql = format!(" AND {earlier} <= {later}");
        self.repeat(&sql)?;
        Ok(sql)
    }

    fn operand(&mut self, expr: &Expr, scope: &Scope) -> Result<Comparand> {
        let mut side = |expr| {
            let first = self.reads.len();
            Ok(Side { term: self.expression(expr, scope)?, reads: self.reads_since(first) })
        };
        let values = match expr {
            Expr::Parenthesized(exprs) if exprs.len() == 1 => {
                return self.operand(&exprs[0], scope);
            }
            Expr::Parenthesized(exprs) => exprs.iter().map(side).collect::<Result<_>>()?,
            Expr::Subquery(select) => {
                let first = self.reads.len();
                let (rows, reads) =
                    (self.query(select, scope, Role::Inner)?, self.reads_since(first));
                match &rows.columns[..] {
                    [only] => {
                        vec![Side { term: only.term.in_subquery(&rows.sql), reads }]
                    }
                    _ => return Ok(Comparand::of(rows, reads)),
                }
            }
            _ => vec![side(expr)?],
        };
        Ok(Comparand { values, from: None })
    }

    fn align_rows(&self, operands: &mut [Comparand], purpose: Alignment) -> Result<()> {
        let width = operands[0].values.len();
        if operands.iter().any(|operand| operand.values.len() != width) {
            return Err(Error::invalid("rows of different lengths are compared"));
        }
        (0..width).try_for_each(|at| {
            self.align(operands.iter_mut().map(|it| &mut it.values[at].term), purpose).map(drop)
        })
    }
}
