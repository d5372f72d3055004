//! Generated tables and queries, on which PostgreSQL is the judge. Both are given the same text.
//!
//! `CTISAM_TEST_QUERIES` sets how many queries there are, and `CTISAM_TEST_SEED` where they start.

mod aggregates;
mod arithmetic;
mod expressions;
mod queries;
mod tables;

use ctisam::sql::Query;
use ctisam::{ColumnType, Decimal, Value};
use postgres::error::SqlState;
use postgres::types::Type;
use postgres::{Client, NoTls, SimpleQueryMessage};

use super::Fixture;
use expressions::Generator;
use tables::Tables;

const QUERIES_A_SEED: u64 = 100;

type Rows = Vec<Vec<Value<'static>>>;

/// A session whose temporary tables no other test sees.
fn connect() -> Client {
    let server = std::env::var("CTISAM_TEST_POSTGRES").expect("source .ci/services");
    let mut client = Client::connect(&format!("{server}/postgres"), NoTls).unwrap();
    client.batch_execute("set jit = off").unwrap();
    client
}

fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |number| number.parse().unwrap())
}

/// A query, and how closely its answers must agree.
struct Case {
    /// Text between `«` and `»` is a parameter for us, and a string for PostgreSQL.
    sql: String,
    is_ordered: bool,
    /// False if it picks one of several equal decimals, such as 1.5 and 1.50, as `distinct` does.
    has_fixed_places: bool,
    /// Whether its last column is a quotient, which for us may have more digits.
    ends_in_quotient: bool,
}

impl Case {
    /// `None` for a full join whose condition PostgreSQL cannot plan.
    fn ask_postgres(&self, client: &mut Client) -> Option<(Vec<ColumnType>, Rows)> {
        let sql = self.sql.replace(['«', '»'], "'");
        let statement = client.prepare(&sql).unwrap_or_else(|error| panic!("{sql}\n{error:?}"));
        let kinds = statement.columns().iter().map(|column| match *column.type_() {
            Type::BOOL => ColumnType::Bool,
            Type::INT4 | Type::INT8 => ColumnType::Integer,
            Type::NUMERIC => ColumnType::Decimal,
            Type::FLOAT8 => ColumnType::Float,
            Type::DATE => ColumnType::Date,
            Type::TIMESTAMPTZ => ColumnType::Timestamp,
            _ => ColumnType::Text,
        });
        let kinds: Vec<_> = kinds.collect();
        let messages = match client.simple_query(&sql) {
            Err(error) if error.code() == Some(&SqlState::FEATURE_NOT_SUPPORTED) => return None,
            messages => messages.unwrap_or_else(|error| panic!("{sql}\n{error:?}")),
        };
        let rows = messages.iter().filter_map(|message| {
            let SimpleQueryMessage::Row(row) = message else { return None };
            let value = |(at, &kind)| match (row.get(at), kind) {
                (Some(truth), ColumnType::Bool) => Value::Bool(truth == "t"),
                (cell, kind) => {
                    let value = Value::from(cell).convert(kind);
                    value.unwrap_or_else(|| panic!("{sql}\n{cell:?}")).into_owned()
                }
            };
            Some(kinds.iter().enumerate().map(value).collect())
        });
        let rows = self.in_order(rows.collect());
        Some((kinds, rows))
    }

    fn ask(&self, fixture: &Fixture, zone: &str) -> ctisam::Result<(Vec<ColumnType>, Rows)> {
        let parts: Vec<_> = self.sql.split(['«', '»']).collect();
        let text = parts.iter().copied().step_by(2).collect::<Vec<_>>().join("?");
        let mut query =
            parts.iter().copied().skip(1).step_by(2).fold(Query::new(text), Query::bind);
        if zone != "UTC" {
            query = query.zone(zone.parse()?);
        }
        let statement = query.prepare(fixture.database.read()?)?;
        let kinds = statement.headings().iter().map(|heading| heading.kind.unwrap()).collect();
        let mut rows = Rows::new();
        statement.for_each(|row| {
            rows.push(row.iter().cloned().map(Value::into_owned).collect());
            Ok(())
        })?;
        Ok((kinds, self.in_order(rows)))
    }

    /// Rows that are equal but for their places may come in either order.
    fn in_order(&self, mut rows: Rows) -> Rows {
        let by_places = |one: &Vec<_>, other: &Vec<_>| {
            let places = |value: &Value| value.as_decimal().map(Decimal::scale);
            one.iter().map(places).cmp(other.iter().map(places))
        };
        if !self.is_ordered {
            rows.sort();
        }
        rows.chunk_by_mut(|one, other| one == other).for_each(|equal| equal.sort_by(by_places));
        rows
    }

    fn agrees(&self, ours: &Rows, theirs: &Rows) -> bool {
        let is_same_row = |(ours, theirs): (&Vec<Value>, &Vec<Value>)| {
            let quotient = self.ends_in_quotient.then(|| ours.len() - 1);
            ours.iter().zip(theirs).enumerate().all(|(at, pair)| match pair {
                (Value::Decimal(ours), Value::Decimal(theirs)) if quotient == Some(at) => {
                    ours == theirs || ours.round(theirs.scale().into()) == Some(*theirs)
                }
                (ours, theirs) if self.has_fixed_places => {
                    ours == theirs
                        && ours.as_decimal().map(Decimal::scale)
                            == theirs.as_decimal().map(Decimal::scale)
                }
                (ours, theirs) => ours == theirs,
            })
        };
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_same_row)
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn queries_agree_with_postgresql_with_keys_and_without() {
    let (first, wanted) = (setting("CTISAM_TEST_SEED", 0), setting("CTISAM_TEST_QUERIES", 1_500));
    let mut client = connect();
    let (mut asked, mut refused, mut with_rows, mut with_places) = (0, 0, 0, 0);
    for seed in first..first + wanted.div_ceil(QUERIES_A_SEED) {
        let mut random = fastrand::Rng::with_seed(seed);
        let zone = random.choice(["UTC", "UTC", "Europe/Oslo", "America/St_Johns"]).unwrap();
        client.batch_execute(&format!("set timezone = '{zone}'")).unwrap();
        let tables = Tables::new(&mut random, &mut client);
        let mut generator = Generator::new(random, &tables);
        for _ in 0..QUERIES_A_SEED {
            let (case, (kinds, expected)) = loop {
                let case = generator.case();
                if let Some(answer) = case.ask_postgres(&mut client) {
                    break (case, answer);
                }
            };
            let mut is_refused = false;
            for (fixture, keys) in [(&tables.keyed, "with keys"), (&tables.bare, "without keys")] {
                let context = format!("seed {seed}, in {zone}, {keys}: {}", case.sql);
                match case.ask(fixture, zone) {
                    Ok((own_kinds, rows)) => {
                        assert_eq!(own_kinds, kinds, "{context}");
                        assert!(case.agrees(&rows, &expected), "{context}\n{rows:?}\n{expected:?}");
                    }
                    Err(error) => {
                        println!("{context}\n{error}");
                        is_refused = true;
                    }
                }
            }
            asked += 1;
            refused += u64::from(is_refused);
            with_rows += u64::from(!expected.is_empty());
            with_places += u64::from(case.has_fixed_places);
        }
    }
    println!(
        "{asked} queries: {refused} refused, {with_rows} with rows, {with_places} with fixed places"
    );
    assert!(refused * 100 < asked && with_rows * 3 > asked && with_places * 3 > asked);
}
