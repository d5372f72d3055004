//! Decimals are numbers in every expression, and are never rounded on the way through.

use ctisam::sql::Query;
use ctisam::{Decimal, Value};

use super::Fixture;

fn prices(rows: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.create("t", "id integer, price decimal", &["id", "price"]).put("t", rows);
    fixture
}

#[test]
fn they_compare_and_sort_as_numbers_and_keep_their_places() {
    prices("1|10.00; 2|9.50; 3|100.25; 4|-2.10; 5|; 6|0.10").check(&[
        ("select price from t order by price", "; -2.10; 0.10; 9.50; 10.00; 100.25"),
        ("select price from t where price > 9.5 order by -price", "100.25; 10.00"),
        ("select id from t where price in (10, '9.5', 0.1) order by id", "1; 2; 6"),
        ("select id from t where coalesce(price, 0) between 0 and 9 order by id", "5; 6"),
        ("select min(price), max(price), max(price) > 1000 from t", "-2.1|100.25|0"),
        ("select price / 4 from t where id = 1", "2.5"),
        ("with m as materialized (select * from t) select price / 4 from m where id = 1", "2.5"),
    ]);
}

#[test]
fn sums_are_exact() {
    prices("1|0.10; 2|0.20; 3|19.99; 4|; 5|-20.29").check(&[
        ("select sum(price), sum(price) = 0.3 from t where id < 3", "0.3|1"),
        ("select sum(price), decimal_sum(price) from t", "0|0"),
        ("select sum(price) from t where id = 4", ""),
        ("select decimal_sum(price * 3) from t where id in (1, 3)", "60.27"),
        (
            "select sum(price) over (order by id rows 1 preceding) from t",
            "0.1; 0.3; 20.19; 19.99; -20.29",
        ),
        ("select id from t group by id having sum(price) > 5", "3"),
        ("select sum(id), typeof(sum(id)), sum(distinct id / 2) from t", "15|integer|3"),
        ("select sum(value) from json_each('[\"0.1\", \" 0.2\", \"\"]')", "0.3"),
        ("select sum(1.0 / 3) from t where id < 4", "1"),
        ("select sum(1e300) from t where id < 3", &2e300.to_string()),
        ("select sum(9223372036854775807) from t where id < 3", "18446744073709551614"),
    ]);
    let fixture = prices("1|90000000000000.1; 2|0.001");
    fixture.sandbox.ctisam("sql a.ism 'select sum(price) from t'").ok().says("was rounded");
    fixture.check(&[
        ("select decimal_sum(price) from t", "90000000000000.101"),
        ("select typeof(sum(price)) from t", "real"),
    ]);
}

#[test]
fn a_sum_refuses_what_it_cannot_add() {
    let fixture = prices(&format!("1|{0}; 2|{0}", "9".repeat(38)));
    let error = |query| fixture.run(Query::new(query)).unwrap_err().to_string();
    assert!(error("select sum(price) from t").contains("past 38 digits"));
    assert!(error("select sum('1,234.50')").contains("\"1,234.50\", which is no number"));
}

#[test]
fn long_decimals_lose_no_digit() {
    let [low, high] = ["12345678901234567890123456.01", "12345678901234567890123456.02"];
    let fixture = prices(&format!("1|9.50; 2|10; 3|{high}; 4|{low}; 5|-{low}; 6|9.5"));
    fixture.check(&[
        ("select id, price from t where id < 5", &format!("1|9.50; 2|10; 3|{high}; 4|{low}")),
        ("select id from t order by price, id desc", "5; 6; 1; 2; 4; 3"),
        (&format!("select id from t where price = '{low}'"), "4"),
        ("select id from t where price > 9.5 order by id", "2; 3; 4"),
        ("select count(distinct price), max(price) from t", &format!("5|{high}")),
        ("select sum(price) from t", "12345678901234567890123485.02"),
        ("select a.id, b.id from t a join t b on a.price = b.price and a.id < b.id", "1|6"),
    ]);
    let bound =
        Query::new("select id from t where price = ?").bind(high.parse::<Decimal>().unwrap());
    assert_eq!(fixture.run(bound).unwrap(), "3");
    fixture.sandbox.ctisam("sql a.ism 'select * from t'").ok().says("t.price has values of more");
}

#[test]
fn any_short_decimal_is_found_by_its_literal_and_adds_up() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut number = || {
        let limit = 10i128.pow(random.u32(1..=15));
        Decimal::new(random.i128(1 - limit..limit), random.u8(..12)).unwrap()
    };
    let numbers: Vec<Decimal> = (0..300).map(|_| number()).collect();
    let rows: Vec<_> = numbers.iter().enumerate().map(|(id, it)| format!("{id}|{it}")).collect();
    let fixture = prices(&rows.join("; "));
    for (id, number) in numbers.iter().enumerate() {
        let found =
            fixture.rows(&format!("select price from t where id = {id} and price = {number}"));
        assert_eq!(found, number.to_string());
    }
    let total = numbers.iter().fold(Decimal::default(), |sum, it| sum.checked_add(*it).unwrap());
    let summed = Value::from(fixture.rows("select decimal_sum(price) from t"));
    assert_eq!(summed.convert(ctisam::ColumnType::Decimal), Some(total.into()));
}
