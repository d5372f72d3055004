//! Random tables, in PostgreSQL and twice in files: with many keys, and with none of any use.

use ctisam::{ColumnType, Decimal};
use fastrand::Rng;
use postgres::Client;

use super::expressions::Expr;
use crate::sql::Fixture;

const KEYS: [&str; 8] = ["id", "a", "b,n", "c", "n", "s,a", "day", "at"];
pub const DAYS: [&str; 6] =
    ["1969-12-31", "2024-01-31", "2024-02-01", "2024-02-29", "2024-03-31", "2024-10-27"];
pub const CLOCKS: [&str; 5] = ["00:00:00", "11:30:00", "11:30:00.5", "23:00:00", "23:59:59.999999"];
pub const WORDS: [&str; 6] = ["a", "A", "a ", "b", "10", "9"];

pub struct Tables {
    pub keyed: Fixture,
    pub bare: Fixture,
    /// Each with its columns.
    pub all: Vec<(&'static str, Vec<Expr>)>,
}

impl Tables {
    pub fn new(random: &mut Rng, client: &mut Client) -> Self {
        let mut tables = Self { keyed: Fixture::new(), bare: Fixture::new(), all: Vec::new() };
        client.batch_execute("discard temp").unwrap();
        for name in ["t", "u", "v"] {
            let columns = columns(random);
            let row = |id: usize| {
                let cells = columns[1..].iter().map(|column| cell(random, column));
                [id.to_string()].into_iter().chain(cells).collect::<Vec<_>>()
            };
            let rows: Vec<_> = (0..[12, 9, 5][tables.all.len()]).map(row).collect();
            copy_to_postgres(client, name, &columns, &rows);

            let declared = columns.iter().map(|column| format!("{} {}", column.sql, column.kind));
            let declared = format!("place integer, {}", declared.collect::<Vec<_>>().join(", "));
            // The two files also hold their rows in different orders.
            let rows = rows.iter().map(|row| format!("-{}|{}", row[0], row.join("|")));
            let rows = rows.collect::<Vec<_>>().join("; ");
            tables.keyed.create(name, &declared, &KEYS).put(name, &rows);
            tables.bare.create(name, &declared, &["place"]).put(name, &rows);
            tables.all.push((name, columns));
        }
        tables
    }
}

fn columns(random: &mut Rng) -> Vec<Expr> {
    use ColumnType::{Bool, Date, Float, Integer, Text, Timestamp};
    let mut decimal = |name: &str, digits: std::ops::RangeInclusive<u8>| {
        let digits = random.u8(digits);
        let places = if random.bool() { random.u8(..=digits) } else { random.u8(..=digits.min(3)) };
        Expr {
            is_mixed: random.u8(..3) == 0,
            ..Expr::decimal(name.into(), digits - places, places)
        }
    };
    let decimals = [decimal("a", 1..=8), decimal("b", 9..=20), decimal("c", 21..=38)];
    let others =
        [("n", Integer), ("s", Text), ("day", Date), ("at", Timestamp), ("ok", Bool), ("f", Float)];
    let others = others.map(|(name, kind)| Expr::new(name.into(), kind));
    [Expr::new("id".into(), Integer)].into_iter().chain(decimals).chain(others).collect()
}

/// Empty for NULL.
fn cell(random: &mut Rng, column: &Expr) -> String {
    let mut pick = |choices: &[&str]| random.choice(choices).unwrap().to_string();
    let cell = match column.kind {
        ColumnType::Text => pick(&WORDS),
        ColumnType::Bool => pick(&["true", "false"]),
        ColumnType::Float => pick(&["0.1", "-2.5", "1", "0.30000000000000004", "12345.678"]),
        ColumnType::Date => pick(&DAYS),
        ColumnType::Timestamp => format!("{}T{}Z", pick(&DAYS), pick(&CLOCKS)),
        ColumnType::Decimal => {
            let places = if column.is_mixed { random.u8(..=column.places) } else { column.places };
            decimal(random, column.whole, places).to_string()
        }
        _ => random.i8(-3..=6).to_string(),
    };
    if random.u8(..7) == 0 { String::new() } else { cell }
}

/// Half are from a few small values, so that joins and groups meet. The rest have any length.
pub fn decimal(random: &mut Rng, whole: u8, places: u8) -> Decimal {
    let common: Decimal = random
        .choice(["0", "1", "2", "-1", "0.5", "2.5", "-0.05", "0.1"])
        .unwrap()
        .parse()
        .unwrap();
    let fits = |it: &Decimal| it.mantissa().unsigned_abs() < 10u128.pow((whole + places).into());
    let digits = if random.bool() { whole + places } else { random.u8(..=whole + places) };
    let limit = 10i128.pow(digits.into());
    let any = match random.u8(..8) {
        0 => limit - 1,
        1 => 1 - limit,
        _ => random.i128(1 - limit..limit),
    };
    let common = common.rescale(places).filter(fits).filter(|_| random.bool());
    common.unwrap_or(Decimal::new(any, places).unwrap())
}

fn copy_to_postgres(client: &mut Client, name: &str, columns: &[Expr], rows: &[Vec<String>]) {
    let declared = columns.iter().map(|column| match column.kind {
        ColumnType::Timestamp => format!("{} timestamptz", column.sql),
        kind => format!("{} {kind}", column.sql),
    });
    let declared = declared.collect::<Vec<_>>().join(", ");
    let rows = rows.iter().map(|row| format!("('{}')", row.join("', '")).replace("''", "null"));
    let rows = rows.collect::<Vec<_>>().join(", ");
    let sql = format!("create temp table {name} ({declared}); insert into {name} values {rows}");
    client.batch_execute(&sql).unwrap();
}
