//! Random queries: joins, set operations, subqueries and named queries.

use ctisam::ColumnType::{self, Bool, Date, Decimal, Integer, Timestamp};

use super::Case;
use super::expressions::{Expr, Generator};

/// Something to select from.
pub struct Source {
    pub sql: String,
    pub columns: Vec<Expr>,
    /// Expressions that tell its rows apart, if any are known.
    pub identity: Option<Vec<String>>,
}

/// A query, whose columns are named `c0`, `c1` and so on.
struct Select {
    sql: String,
    columns: Vec<Expr>,
}

pub fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn named(columns: &[Expr]) -> String {
    list(columns.iter().enumerate().map(|(at, column)| format!("{column} as c{at}")))
}

impl Generator<'_> {
    pub(super) fn case(&mut self) -> Case {
        (self.subqueries, self.has_fixed_places) = (self.random.u8(..4), true);
        let kinds = self.kinds();
        let (ends_in_quotient, is_ordered) = (self.one_in(8), self.one_in(3));
        let mut select = if ends_in_quotient { self.quotients() } else { self.query(&kinds) };
        if is_ordered && !ends_in_quotient {
            select = self.ordered(select);
        }
        let (is_ordered, has_fixed_places) =
            (is_ordered && !ends_in_quotient, self.has_fixed_places);
        Case { sql: select.sql, is_ordered, has_fixed_places, ends_in_quotient }
    }

    pub fn kinds(&mut self) -> Vec<ColumnType> {
        (0..self.random.u8(1..4))
            .map(|_| if self.one_in(12) { Bool } else { self.kind() })
            .collect()
    }

    fn alias(&mut self) -> String {
        self.aliases += 1;
        format!("x{}", self.aliases)
    }

    pub fn direction(&mut self) -> String {
        format!("{} nulls {}", self.pick(&["asc", "desc"]), self.pick(&["first", "last"]))
    }

    /// In an order that leaves no ties, and perhaps cut short.
    fn ordered(&mut self, Select { mut sql, columns }: Select) -> Select {
        let keys: Vec<_> = (0..columns.len())
            .map(|at| {
                let key = if self.random.bool() { format!("c{at}") } else { (at + 1).to_string() };
                format!("{key} {}", self.direction())
            })
            .collect();
        sql += &format!(" order by {}", list(keys));
        if self.random.bool() {
            sql += &format!(" limit {} offset {}", self.random.u8(1..9), self.random.u8(..3));
            columns.iter().for_each(|column| self.picks_among(column));
        }
        Select { sql, columns }
    }

    fn query(&mut self, kinds: &[ColumnType]) -> Select {
        match self.random.u8(..10) {
            0 | 1 => self.combined(kinds),
            2 if self.subqueries > 0 => self.with(kinds),
            _ => {
                let source = self.joined();
                self.select(source, kinds)
            }
        }
    }

    fn combined(&mut self, kinds: &[ColumnType]) -> Select {
        let operator = self.pick(&["union", "union all", "except", "intersect"]);
        let related: Vec<_> = kinds.iter().map(|&kind| self.related(kind)).collect();
        let mut arms = [kinds, &related].map(|kinds| {
            let source = self.table();
            self.select(source, kinds)
        });
        self.random.shuffle(&mut arms);
        let [one, other] = arms;
        let columns = one.columns.iter().zip(&other.columns).map(|(a, b)| a.or(b, String::new()));
        let columns: Vec<_> = columns.collect();
        columns.iter().filter(|_| operator != "union all").for_each(|it| self.picks_among(it));
        Select { sql: format!("{} {operator} {}", one.sql, other.sql), columns }
    }

    fn with(&mut self, kinds: &[ColumnType]) -> Select {
        let name = self.alias();
        let body = if self.one_in(4) { self.recursive(&name) } else { self.subquery() };
        let mut source = self.named_source(&name, &body);
        if self.random.bool() {
            let again =
                if self.random.bool() { self.named_source(&name, &body) } else { self.table() };
            source = self.join(source, again);
        }
        let select = self.select(source, kinds);
        let hint = self.pick(&["", "", "materialized "]);
        Select {
            sql: format!("with recursive {name} as {hint}({}) {}", body.sql, select.sql),
            ..select
        }
    }

    /// Interest, day by day.
    fn recursive(&mut self, name: &str) -> Select {
        let start = self.table();
        let amount = self.column(Decimal, &start.columns).filter(|it| it.whole + it.places < 30);
        let amount = amount.unwrap_or(Expr::decimal("10.00".into(), 2, 2));
        let day = self.expr(Date, &start.columns, 0);
        let next = format!("select round(c0 * 1.015, 2), c1 + 1, c2 + 1 from {name} where c2 < 2");
        let sql = format!(
            "select {amount} as c0, {day} as c1, 0 as c2 from {} union all {next}",
            start.sql
        );
        let grown = amount.or(&Expr::decimal(String::new(), amount.whole + 1, 2), String::new());
        Select { sql, columns: vec![grown, day, Expr::new(String::new(), Integer)] }
    }

    fn subquery(&mut self) -> Select {
        self.subqueries = self.subqueries.saturating_sub(1);
        let kinds = [vec![Decimal], self.kinds()].concat();
        let select = self.query(&kinds);
        if self.one_in(6) { self.ordered(select) } else { select }
    }

    fn named_source(&mut self, sql: &str, select: &Select) -> Source {
        let alias = self.alias();
        let columns =
            select.columns.iter().enumerate().map(|(at, it)| it.spelt(format!("{alias}.c{at}")));
        Source { sql: format!("{sql} {alias}"), columns: columns.collect(), identity: None }
    }

    fn table(&mut self) -> Source {
        let ((name, columns), alias) = (self.pick(&self.tables.all), self.alias());
        let columns = columns.iter().map(|column| column.spelt(format!("{alias}.{column}")));
        let identity = Some(vec![format!("{alias}.id")]);
        Source { sql: format!("{name} {alias}"), columns: columns.collect(), identity }
    }

    fn source(&mut self) -> Source {
        if self.subqueries == 0 || self.random.bool() {
            return self.table();
        }
        let select = self.subquery();
        self.named_source(&format!("({})", select.sql), &select)
    }

    fn joined(&mut self) -> Source {
        let mut source = self.source();
        for _ in 0..self.pick(&[0, 0, 0, 1, 1, 1, 2]) {
            let mut other = self.source();
            if self.one_in(12) {
                let third = self.table();
                other = self.join(other, third);
                other.sql = format!("({})", other.sql);
            }
            source = self.join(source, other);
        }
        source
    }

    /// An expression with no subquery, that uses a column of the scope if it has one of the type.
    pub fn key(&mut self, kind: ColumnType, scope: &[Expr]) -> Option<Expr> {
        let (saved, depth) = (std::mem::take(&mut self.subqueries), self.random.u8(..2));
        let key = self.expr(kind, scope, depth);
        self.subqueries = saved;
        let uses_column = scope.iter().any(|column| key.sql.contains(&column.sql));
        if uses_column { Some(key) } else { self.column(kind, scope) }
    }

    fn equality(&mut self, left: &[Expr], right: &[Expr]) -> String {
        loop {
            let kind = self.kind();
            let mut kinds = [kind, self.related(kind)];
            self.random.shuffle(&mut kinds);
            if let (Some(one), Some(other)) =
                (self.column(kinds[0], left), self.column(kinds[1], right))
            {
                let [one, other] = [one, other]
                    .map(|it| self.key(it.kind, std::slice::from_ref(&it)).unwrap_or(it));
                return if self.random.bool() {
                    format!("{one} = {other}")
                } else {
                    format!("{other} = {one}")
                };
            }
            if self.one_in(20) {
                return "true".into();
            }
        }
    }

    fn join(&mut self, left: Source, right: Source) -> Source {
        let join = self.pick(&["join", "join", "left join", "right join", "full join"]);
        let mut on = self.equality(&left.columns, &right.columns);
        let columns = [&left.columns[..], &right.columns].concat();
        match self.random.u8(..6) {
            _ if on == "true" => {}
            0 => on += &format!(" and {}", self.equality(&left.columns, &right.columns)),
            1 => on += &format!(" and {}", self.test(&columns, 0)),
            2 => on += &format!(" and {}", self.test(&right.columns, 0)),
            _ => {}
        }
        let identity =
            left.identity.zip(right.identity).map(|(left, right)| [left, right].concat());
        Source { sql: format!("{} {join} {} on {on}", left.sql, right.sql), columns, identity }
    }

    pub fn filter(&mut self, keyword: &str, scope: &[Expr]) -> String {
        let depth = self.random.u8(..3);
        if self.random.bool() {
            format!(" {keyword} {}", self.test(scope, depth))
        } else {
            String::new()
        }
    }

    fn select(&mut self, mut source: Source, kinds: &[ColumnType]) -> Select {
        source.sql += &self.filter("where", &source.columns);
        let (is_grouped, is_windowed) = (self.one_in(3), self.one_in(5));
        let saved = self.subqueries;
        if is_grouped || is_windowed {
            self.subqueries = 0;
        }
        if is_grouped {
            source = self.grouped(source);
        }
        if is_windowed {
            source.columns = (0..3).map(|_| self.window(&source)).collect();
        }
        let depth = self.random.u8(..3);
        let mut columns: Vec<_> =
            kinds.iter().map(|&kind| self.expr(kind, &source.columns, depth)).collect();
        if is_grouped || is_windowed {
            self.subqueries = saved;
        }
        let distinct = self.pick(&["", "", "", "distinct "]);
        columns.iter_mut().filter(|_| !distinct.is_empty()).for_each(|it| self.picks_among(it));
        Select { sql: format!("select {distinct}{} from {}", named(&columns), source.sql), columns }
    }

    /// A table, with a condition that may tie it to the enclosing query.
    fn correlated(&mut self, outer: &[Expr]) -> Source {
        self.subqueries -= 1;
        let mut source = self.source();
        let saved = std::mem::take(&mut self.subqueries);
        source.sql += &match self.random.u8(..3) {
            0 => self.filter("where", &[outer, &source.columns].concat()),
            _ => format!(" where {}", self.equality(outer, &source.columns)),
        };
        self.subqueries = saved;
        source
    }

    pub fn scalar_subquery(&mut self, kind: ColumnType, outer: &[Expr]) -> Expr {
        let source = self.correlated(outer);
        let saved = std::mem::take(&mut self.subqueries);
        let value = self.aggregate(kind, &source.columns, "");
        self.subqueries = saved;
        value.spelt(format!("(select {value} from {})", source.sql))
    }

    pub fn subquery_test(&mut self, value: &Expr, outer: &[Expr]) -> String {
        let (source, not) = (self.correlated(outer), self.pick(&["", "not "]));
        let kind = if value.kind == Date {
            self.pick(&[Date, Timestamp])
        } else {
            self.related(value.kind)
        };
        let (inner, second) = (self.expr(kind, &source.columns, 1), self.kind());
        match self.random.u8(..4) {
            0 => format!("{not}exists (select 1 from {})", source.sql),
            1 => {
                let (own, its) =
                    (self.expr(second, outer, 0), self.expr(second, &source.columns, 0));
                format!("({value}, {own}) {not}in (select {inner}, {its} from {})", source.sql)
            }
            _ => format!("{value} {not}in (select {inner} from {})", source.sql),
        }
    }

    /// Quotients or averages as they come, after columns that tell the rows apart.
    fn quotients(&mut self) -> Select {
        let source = self.table();
        // PostgreSQL's quotient must stay within 38 digits and places too.
        let short = |generator: &mut Self, whole| loop {
            let number = generator.expr(Decimal, &source.columns, 1);
            if number.whole <= whole && number.places <= 6 {
                return number;
            }
        };
        self.subqueries = 0;
        let (one, other) = (short(self, 20), short(self, 9));
        let (id, group) = (&source.columns[0], &source.columns[4]);
        let sql = match self.random.u8(..3) {
            0 => format!("select {group}, avg({one}) from {} group by 1", source.sql),
            1 => format!(
                "select {id}, avg({group}) over (order by {id} rows 2 preceding) from {}",
                source.sql
            ),
            _ => format!("select {id}, {one} / nullif({other}, 0) from {}", source.sql),
        };
        Select { sql, columns: Vec::new() }
    }
}
