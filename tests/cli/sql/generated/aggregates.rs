//! Random groups, aggregates and windows.

use ctisam::ColumnType::{self, Decimal, Integer};

use super::expressions::{Expr, Generator};
use super::queries::{Source, list};

/// The digits that a sum can add, over as many rows as a join can have.
const SUM_DIGITS: u8 = 5;

impl Generator<'_> {
    pub fn grouped(&mut self, source: Source) -> Source {
        let kinds = self.kinds();
        let mut columns: Vec<_> =
            kinds.iter().filter_map(|&kind| self.key(kind, &source.columns)).collect();
        columns.iter().for_each(|key| self.picks_among(key));
        if columns.is_empty() {
            columns.push(source.columns[0].clone());
            self.picks_among(&columns[0]);
        }
        let keys: Vec<_> = columns.iter().map(Expr::to_string).collect();
        for _ in 0..3 {
            let kind = self.kind();
            columns.push(self.aggregate(kind, &source.columns, ""));
        }
        let sql =
            format!("{} group by {}{}", source.sql, list(&keys), self.filter("having", &columns));
        Source { sql, columns, identity: Some(keys) }
    }

    pub fn aggregate(&mut self, kind: ColumnType, scope: &[Expr], over: &str) -> Expr {
        let own = if kind == Integer { self.kind() } else { kind };
        let value = self.expr(own, scope, 1);
        let distinct = if over.is_empty() { self.pick(&["", "", "distinct "]) } else { "" };
        // PostgreSQL allows no aggregate in the filter of a window.
        let is_plain = scope.iter().all(|column| !column.sql.contains('('));
        let filter = if is_plain && self.one_in(5) {
            format!(" filter (where {})", self.test(scope, 0))
        } else {
            String::new()
        };
        let call = |function: &str| format!("{function}({distinct}{value}){filter}{over}");
        let sum = Expr { whole: value.whole + SUM_DIGITS, ..value.spelt(call("sum")) };
        let result = match (kind, self.random.u8(..5)) {
            (Integer, _) => return Expr { whole: SUM_DIGITS, ..Expr::new(call("count"), Integer) },
            (Decimal, 0..=1) if sum.fits() && distinct.is_empty() => return sum,
            (Decimal, 0..=1) if sum.fits() => sum,
            (Decimal, 2) if sum.fits() && value.whole + value.places <= 10 => {
                Expr::decimal(format!("round({}, 2)", call("avg")), value.whole + 1, 2)
            }
            _ => value.spelt(call(self.pick(&["min", "max"]))),
        };
        self.picks_among(&value);
        result
    }

    pub fn window(&mut self, source: &Source) -> Expr {
        let (kind, scope) = (self.kind(), &source.columns);
        let [partition, order] = [(); 2].map(|()| {
            let kind = self.kind();
            self.key(kind, scope).unwrap_or_else(|| scope[0].clone())
        });
        let partition =
            if self.random.bool() { format!("partition by {partition}") } else { String::new() };
        let spec = format!("{partition} order by {order} {}", self.direction());
        let Some(identity) = source.identity.as_ref().filter(|_| !self.one_in(3)) else {
            if self.one_in(4) {
                return Expr::new(
                    format!("{}() over ({spec})", self.pick(&["rank", "dense_rank"])),
                    Integer,
                );
            }
            let frame = self.pick(&[
                "",
                "groups 1 preceding",
                "groups between 1 following and 2 following",
                "range between current row and unbounded following",
            ]);
            return self.aggregate(kind, scope, &format!(" over ({spec} {frame})"));
        };
        let spec =
            format!("{spec}, {}", list(identity.iter().map(|key| format!("{key} nulls last"))));
        let frame = self.pick(&[
            "rows 2 preceding",
            "rows between 3 preceding and 1 preceding",
            "rows between 2 following and 3 following",
            "rows between current row and 1 following",
            "rows between 1 preceding and 1 following",
            "rows between 1 following and unbounded following",
            "rows between 2 preceding and 2 following exclude current row",
        ]);
        let (value, default) = (self.expr(kind, scope, 1), self.expr(kind, scope, 0));
        match self.random.u8(..6) {
            0 => value.or(
                &default,
                format!("{}({value}, 1, {default}) over ({spec})", self.pick(&["lag", "lead"])),
            ),
            1 => value.spelt(format!(
                "{}({value}) over ({spec} {frame})",
                self.pick(&["first_value", "last_value"])
            )),
            _ => self.aggregate(kind, scope, &format!(" over ({spec} {frame})")),
        }
    }
}
