//! Windows and sort orders. A named window is written out wherever it is used.

use sqlite3_parser::ast::{
    Expr, FrameBound, FrameClause, FrameExclude, FrameMode, Name, NullsOrder, Over, SortOrder,
    SortedColumn, Window,
};

use super::scope::Scope;
use super::term::Term;
use super::{Translator, clause, unsupported};
use crate::jobs::sql::values::Type;
use crate::{Error, Result};

impl Translator<'_> {
    pub(super) fn sort_keys(
        &mut self,
        order: &[SortedColumn],
        scope: &Scope,
    ) -> Result<Vec<String>> {
        let key =
            |it: &SortedColumn| Ok(self.expression(&it.expr, scope)?.compared() + &direction(it));
        order.iter().map(key).collect()
    }

    pub(super) fn window(&mut self, over: &Over, scope: &Scope) -> Result<String> {
        let mut window = match over {
            Over::Window(window) => window,
            Over::Name(name) => named(name, scope)?,
        };
        let (mut partition, mut order, frame) =
            (window.partition_by, window.order_by, &window.frame_clause);
        for _ in scope.windows {
            let Some(base) = &window.base else { break };
            window = named(base, scope)?;
            (partition, order) = (partition.or(window.partition_by), order.or(window.order_by));
        }
        let partition = self.expressions(partition.unwrap_or_default(), scope)?;
        let order = order.unwrap_or_default();
        let mut keys = self.expressions(order.iter().map(|it| &it.expr), scope)?;
        // SQLite works out a range's distances itself, and a Julian day is a float to it anyway.
        if let ([key], [SortedColumn { expr: Expr::FunctionCall { name, .. }, .. }]) =
            (&mut keys[..], order)
            && name.0.eq_ignore_ascii_case("julianday")
        {
            *key = key.clone().converted(Type::Float);
        }
        let sorted = keys.iter().zip(order).map(|(key, it)| key.compared() + &direction(it));
        let mut sql = clause("PARTITION BY", partition.iter().map(Term::compared), ", ");
        sql += &clause("ORDER BY", sorted, ", ");
        if let Some(frame) = frame {
            sql += &self.frame(frame, keys.first().map_or(Type::Null, |key| key.kind), scope)?;
        }
        self.repeat(&sql)?;
        Ok(sql)
    }

    fn frame(&mut self, frame: &FrameClause, key: Type, scope: &Scope) -> Result<String> {
        let (mode, offset) = match (frame.mode, key) {
            (FrameMode::Rows, _) => ("ROWS", Some(Type::Integer)),
            (FrameMode::Groups, _) => ("GROUPS", Some(Type::Integer)),
            (FrameMode::Range, Type::Integer | Type::Date) => ("RANGE", Some(Type::Integer)),
            (FrameMode::Range, Type::Float) => ("RANGE", Some(Type::Float)),
            (FrameMode::Range, _) => ("RANGE", None),
        };
        let mut bound = |bound: &FrameBound| {
            let (distance, side) = match bound {
                FrameBound::CurrentRow => return Ok("CURRENT ROW".to_owned()),
                FrameBound::UnboundedPreceding => return Ok("UNBOUNDED PRECEDING".to_owned()),
                FrameBound::UnboundedFollowing => return Ok("UNBOUNDED FOLLOWING".to_owned()),
                FrameBound::Preceding(distance) => (distance, "PRECEDING"),
                FrameBound::Following(distance) => (distance, "FOLLOWING"),
            };
            let offset = offset.ok_or_else(|| {
                let advice = "order by an integer, a date or a float, such as unixepoch(x)";
                unsupported(format!("a RANGE with a distance over {key}"), advice)
            })?;
            let distance = self.expression(distance, scope)?;
            let digits = distance.literal.as_ref().filter(|_| offset == Type::Float);
            // SQLite takes no call here, and a float constant is one.
            let distance = match digits.and_then(|digits| digits.as_str().parse::<f64>().ok()) {
                Some(float) if float.is_finite() => format!("{float:e}"),
                _ => self.expect(distance, offset)?.sql,
            };
            Ok::<_, Error>(format!("{distance} {side}"))
        };
        let start = bound(&frame.start)?;
        let end = bound(frame.end.as_ref().unwrap_or(&FrameBound::CurrentRow))?;
        let exclude = match frame.exclude {
            None | Some(FrameExclude::NoOthers) => "",
            Some(FrameExclude::CurrentRow) => " EXCLUDE CURRENT ROW",
            Some(FrameExclude::Group) => " EXCLUDE GROUP",
            Some(FrameExclude::Ties) => " EXCLUDE TIES",
        };
        Ok(format!(" {mode} BETWEEN {start} AND {end}{exclude}"))
    }
}

fn named<'s>(name: &Name, scope: &Scope<'s>) -> Result<&'s Window<'s>> {
    let found = scope.windows.iter().rfind(|it| it.name == *name);
    found.map(|it| &it.window).ok_or_else(|| Error::invalid(format!("no such window: {name}")))
}

pub fn direction(sorted: &SortedColumn) -> String {
    let order = if sorted.order == Some(SortOrder::Desc) { " DESC" } else { "" };
    let nulls = match sorted.nulls {
        Some(NullsOrder::First) => " NULLS FIRST",
        Some(NullsOrder::Last) => " NULLS LAST",
        None => "",
    };
    format!("{order}{nulls}")
}
