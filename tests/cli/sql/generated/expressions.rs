//! Random expressions of a given type, in the SQL that we share with PostgreSQL.

use ctisam::ColumnType::{self, Bool, Date, Decimal, Float, Integer, Text, Timestamp};
use fastrand::Rng;

use super::tables::{self, CLOCKS, DAYS, Tables, WORDS};

#[derive(Clone)]
pub struct Expr {
    pub sql: String,
    pub kind: ColumnType,
    /// The most digits that a number has before its point, and after it.
    pub whole: u8,
    pub places: u8,
    /// Whether some of its values have fewer places.
    pub is_mixed: bool,
}

impl Expr {
    pub fn new(sql: String, kind: ColumnType) -> Self {
        Self { sql, kind, whole: if kind == Integer { 4 } else { 0 }, places: 0, is_mixed: false }
    }

    pub fn decimal(sql: String, whole: u8, places: u8) -> Self {
        Self { sql, kind: Decimal, whole, places, is_mixed: false }
    }

    pub fn spelt(&self, sql: String) -> Self {
        Self { sql, ..self.clone() }
    }

    /// One that has the values of this or of `other`.
    pub fn or(&self, other: &Self, sql: String) -> Self {
        let is_mixed = self.is_mixed || other.is_mixed || self.places != other.places;
        let (whole, places) = (self.whole.max(other.whole), self.places.max(other.places));
        let kind = if self.kind == Integer || self.kind == Date { other.kind } else { self.kind };
        Self { sql, kind, whole, places, is_mixed }
    }

    pub fn fits(&self) -> bool {
        self.whole + self.places <= if self.kind == Integer { 9 } else { 38 }
    }
}

impl std::fmt::Display for Expr {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.sql)
    }
}

pub struct Generator<'t> {
    pub random: Rng,
    pub tables: &'t Tables,
    pub aliases: usize,
    /// How many more subqueries the query may get.
    pub subqueries: u8,
    pub has_fixed_places: bool,
}

impl<'t> Generator<'t> {
    pub fn new(random: Rng, tables: &'t Tables) -> Self {
        Self { random, tables, aliases: 0, subqueries: 0, has_fixed_places: true }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.random.choice(choices).unwrap().clone()
    }

    pub fn one_in(&mut self, times: u8) -> bool {
        self.random.u8(..times) == 0
    }

    pub fn kind(&mut self) -> ColumnType {
        self.pick(&[Decimal, Decimal, Decimal, Decimal, Decimal, Integer, Text, Date, Timestamp])
    }

    /// A type that can be compared with this one, and chosen in its place.
    pub fn related(&mut self, kind: ColumnType) -> ColumnType {
        match kind {
            Decimal if self.one_in(5) => Integer,
            Timestamp if self.one_in(4) => Date,
            kind => kind,
        }
    }

    /// To be told of an expression of which one of several equal values is kept.
    pub fn picks_among(&mut self, expr: &Expr) {
        self.has_fixed_places &= !expr.is_mixed;
    }

    pub fn column(&mut self, kind: ColumnType, scope: &[Expr]) -> Option<Expr> {
        let columns: Vec<_> = scope.iter().filter(|column| column.kind == kind).collect();
        self.random.choice(columns).cloned()
    }

    /// Text that reads as a value of this type.
    fn spelling(&mut self, kind: ColumnType) -> Expr {
        let sql = match kind {
            Decimal => {
                let digits = self.pick(&[2, 2, 4, 6, 19, 38]);
                let places = self.random.u8(1..=digits.min(20));
                let number = tables::decimal(&mut self.random, digits - places, places);
                return Expr::decimal(number.to_string(), digits - places, places);
            }
            Text => self.pick(&WORDS).to_owned(),
            Bool => self.random.bool().to_string(),
            Date => self.pick(&DAYS).to_owned(),
            Timestamp if self.one_in(5) => self.pick(&DAYS).to_owned(),
            Timestamp => {
                let offset = self.pick(&["", "", "Z", "+00", "+01:00", "-03:30"]);
                format!("{} {}{offset}", self.pick(&DAYS), self.pick(&CLOCKS))
            }
            _ => return Expr { whole: 1, ..Expr::new(self.random.i8(-2..=5).to_string(), kind) },
        };
        Expr::new(sql, kind)
    }

    fn constant(&mut self, kind: ColumnType) -> Expr {
        let value = self.spelling(kind);
        let name = if kind == Timestamp { "timestamptz".into() } else { kind.to_string() };
        value.spelt(match kind {
            _ if self.one_in(12) => format!("cast(null as {name})"),
            Integer | Decimal | Bool if !self.one_in(6) => format!("({value})"),
            _ => format!("cast('{value}' as {name})"),
        })
    }

    /// What to put beside an expression of this type: another, or a string or a parameter.
    fn neighbour(&mut self, kind: ColumnType, scope: &[Expr], depth: u8) -> Expr {
        let value = self.spelling(kind);
        match self.random.u8(..8) {
            0 => value.spelt(format!("'{value}'")),
            1 => value.spelt(format!("«{value}»")),
            _ => {
                let kind = self.related(kind);
                self.expr(kind, scope, depth)
            }
        }
    }

    pub fn expr(&mut self, kind: ColumnType, scope: &[Expr], depth: u8) -> Expr {
        let depth = depth.checked_sub(1).filter(|_| kind == Bool || !self.one_in(4));
        let built = depth.map(|depth| match (kind, self.random.u8(..10)) {
            (Bool, _) => Expr::new(format!("({})", self.test(scope, depth)), Bool),
            (_, 0..=2) => self.choice(kind, scope, depth),
            (_, 3) if self.subqueries > 0 => self.scalar_subquery(kind, scope),
            (Decimal, _) => self.decimal(scope, depth),
            _ => self.other(kind, scope, depth),
        });
        let column = self.column(kind, scope).filter(|_| !self.one_in(6));
        built.filter(Expr::fits).or(column).unwrap_or_else(|| self.constant(kind))
    }

    fn choice(&mut self, kind: ColumnType, scope: &[Expr], depth: u8) -> Expr {
        let (one, other) = (self.expr(kind, scope, depth), self.neighbour(kind, scope, depth));
        let sql = match self.random.u8(..5) {
            0 | 1 => format!("coalesce({one}, {other})"),
            2 => format!("case when {} then {other} else {one} end", self.test(scope, depth)),
            3 => {
                let kind = self.kind();
                let (base, test) = (self.expr(kind, scope, 0), self.neighbour(kind, scope, 0));
                format!("case {base} when {test} then {one} when {base} then {other} end")
            }
            _ => return one.spelt(format!("nullif({one}, {other})")),
        };
        Expr { kind, ..one.or(&other, sql) }
    }

    fn arithmetic(&mut self, one: Expr, other: Expr) -> Expr {
        let kind = if one.kind == other.kind { one.kind } else { Decimal };
        let is_mixed = one.is_mixed || other.is_mixed;
        let (whole, places) = (one.whole.max(other.whole) + 1, one.places.max(other.places));
        let (sql, whole, places) = match self.random.u8(..7) {
            0 | 1 => (format!("({one} + {other})"), whole, places),
            2 | 3 => (format!("({one} - {other})"), whole, places),
            4 => (format!("({one} % nullif({other}, 0))"), other.whole, places),
            _ => (format!("({one} * {other})"), one.whole + other.whole, one.places + other.places),
        };
        Expr { sql, kind, whole, places, is_mixed }
    }

    fn decimal(&mut self, scope: &[Expr], depth: u8) -> Expr {
        let one = self.expr(Decimal, scope, depth);
        let places = self.random.u8(..5);
        let rounded = |sql| Expr::decimal(sql, one.whole + 1, places);
        match self.random.u8(..16) {
            0 => one.spelt(format!("abs({one})")),
            1 => one.spelt(format!("(- {one})")),
            2 | 3 => rounded(format!("round({one}, {places})")),
            4 => Expr::decimal(format!("round({one}, -{places})"), one.whole + 1, 0),
            5 => Expr::decimal(format!("round({one})"), one.whole + 1, 0),
            6 => rounded(format!("cast({one} as decimal({}, {places}))", one.whole + 1 + places)),
            7 => one.spelt(format!("cast(cast({one} as text) as decimal)")),
            8 => {
                let whole = self.expr(Integer, scope, depth);
                Expr::decimal(format!("cast({whole} as decimal)"), whole.whole, 0)
            }
            9 => match self.column(Float, scope) {
                Some(float) => Expr {
                    is_mixed: true,
                    ..Expr::decimal(format!("cast({float} as decimal)"), 5, 3)
                },
                None => one,
            },
            // With few enough digits, it cannot matter how many of a quotient's there were.
            10 if one.whole + one.places <= 10 => {
                let divisor = self.pick(&["3", "8", "12.0", "0.07", "365.25"]);
                Expr::decimal(format!("round({one} / {divisor}, {places})"), one.whole + 3, places)
            }
            _ => {
                let kind = self.related(Decimal);
                let other = self.expr(kind, scope, depth);
                if self.random.bool() {
                    self.arithmetic(one, other)
                } else {
                    self.arithmetic(other, one)
                }
            }
        }
    }

    fn other(&mut self, kind: ColumnType, scope: &[Expr], depth: u8) -> Expr {
        let (way, days) = (self.random.u8(..4), self.random.u8(..40));
        let mut expr = |kind| self.expr(kind, scope, depth);
        let sql = match (kind, way) {
            (Integer, 0) => {
                return Expr {
                    whole: 6,
                    ..Expr::new(format!("({} - {})", expr(Date), expr(Date)), kind)
                };
            }
            (Integer, 1) => {
                let one = expr(kind);
                return one.spelt(format!("({one} / nullif({}, 0))", expr(kind)));
            }
            (Integer, _) => {
                let (one, other) = (expr(kind), expr(kind));
                return self.arithmetic(one, other);
            }
            (Date, 0) => format!("cast({} as date)", expr(Timestamp)),
            (Date, 1) => format!("date({})", expr(Timestamp)),
            (Date, 2) => format!("({} - {days})", expr(Date)),
            (Date, _) => format!("({days} + {})", expr(Date)),
            (Timestamp, _) => format!("cast({} as timestamptz)", expr(Date)),
            (_, 0) => format!("lower({})", expr(Text)),
            (_, 1) => format!("({} || {})", expr(Text), expr(Date)),
            _ => {
                let number = expr(Decimal);
                if number.is_mixed {
                    format!("upper({})", expr(Text))
                } else {
                    format!("cast({number} as text)")
                }
            }
        };
        Expr::new(sql, kind)
    }

    pub fn test(&mut self, scope: &[Expr], depth: u8) -> String {
        let kind = self.kind();
        let one = self.expr(kind, scope, depth);
        let operator = self.pick(&[
            "=",
            "=",
            "<>",
            "<",
            "<=",
            ">",
            ">=",
            "is distinct from",
            "is not distinct from",
        ]);
        let not = self.pick(&["", "", "not "]);
        let mut other = |depth| self.neighbour(kind, scope, depth);
        let [first, second, third] = [other(depth), other(0), other(0)];
        match (self.random.u8(..16), depth.checked_sub(1)) {
            (0, _) => format!("{one} is {not}null"),
            (1, _) => format!("{one} {not}between {first} and {second}"),
            (2, _) => format!("{one} {not}in ({first}, {second}, {third})"),
            (3, _) => format!("(({one} = {second}) or ({one} {operator} {third}))"),
            (4..=6, Some(depth)) => {
                let (joint, next) = (self.pick(&["and", "or"]), self.test(scope, depth));
                format!("({not}({one} {operator} {first}) {joint} ({next}))")
            }
            (7..=9, _) if self.subqueries > 0 => self.subquery_test(&one, scope),
            (10, _) if kind == Decimal => {
                let float = self.expr(Float, scope, 0);
                format!("({one} {operator} {float})")
            }
            (11, _) => format!("{not}{}", self.expr(Bool, scope, 0)),
            _ if self.one_in(4) => format!("({first} {operator} {one})"),
            _ => format!("({one} {operator} {first})"),
        }
    }
}
