//! Decimals are exact, in value and in places, or the query fails.

use ctisam::Decimal;
use ctisam::sql::Query;

use super::Fixture;

fn prices(rows: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.create("t", "id integer, price decimal", &["id", "price"]).put("t", rows);
    fixture
}

#[test]
fn they_compare_and_sort_as_numbers_and_keep_their_places() {
    prices("1|10.00; 2|9.5; 3|100.25; 4|-2.10; 5|; 6|0.10; 7|9.50").check(&[
        ("select price from t order by price, id", "; -2.10; 0.10; 9.5; 9.50; 10.00; 100.25"),
        ("select price from t where price > 9.5 order by -price", "100.25; 10.00"),
        ("select id from t where price in (10, '9.5', 0.1) order by id", "1; 2; 6; 7"),
        ("select id from t where coalesce(price, 0) between 0 and 9 order by id", "5; 6"),
        ("select min(price), max(price), max(price) > 1000 from t", "-2.10|100.25|false"),
        ("select count(distinct price), max(price) + 0 > 100 from t", "5|true"),
        ("select count(*) from (select price from t union select 9.500 union select 10)", "6"),
        (
            "select max(price, 9.75), nullif(price, 9.500), sign(-price) from t where id = 2",
            "9.75||-1",
        ),
    ]);
}

#[test]
fn arithmetic_is_that_of_postgresql() {
    prices("1|19.90").check(&[
        ("select 0.10 + 0.20 = 0.30, 0.1 + 0.20, 1.50 - 1.5, 1.5 * 1.50", "true|0.30|0.00|2.250"),
        ("select round(price * 0.05, 2), round(-2.5), round(price, 3), round(155, -1) from t", "1.00|-3|19.900|160"),
        ("select price % 3, -price % 0.007, abs(-price) from t", "1.90|-0.006|19.90"),
        ("select price / 4, 10.00 / 4, 1 / 3.0, 7 / 2 from t", "4.975|2.50|0.33333333333333333333|3"),
        ("select 12345678901234567891 / 2", "6172839450617283945.5"),
        ("select 1e37 - 0.5", &format!("{}.5", "9".repeat(37))),
        ("select cast(price as decimal(4, 1)), cast(price as integer), cast('1.50' as decimal) from t", "19.9|19|1.50"),
        ("select cast(cast(0.1 as real) * 3 as decimal), cast(0.1 as real) * 3", "0.3|0.30000000000000004"),
    ]);
}

#[test]
fn sums_are_exact_and_have_the_places_of_their_terms() {
    prices("1|0.10; 2|0.2; 3|19.995; 4|; 5|-20.295; 6|1; 7|2").check(&[
        ("select sum(price), sum(price) = 0.3, avg(price) from t where id < 3", "0.30|true|0.15"),
        (
            "select sum(price), decimal_sum(price), total(price) from t where id < 6",
            "0.000|0.000|0.000",
        ),
        ("select sum(price), avg(price), total(price) from t where id = 4", "||0"),
        ("select decimal_sum(price * 3) from t where id in (1, 3)", "60.285"),
        (
            "select sum(price) over (order by id rows 1 preceding) from t",
            "0.10; 0.30; 20.195; 19.995; -20.295; -19.295; 3",
        ),
        ("select sum(id), typeof(sum(id)), sum(distinct id / 2), avg(id) from t", "28|integer|6|4"),
        ("select sum(value) from json_each('[\"0.1\", \" 0.2\", \"\", 0.3]')", "0.6"),
        ("select sum(cast(price as text)) from t where id < 3", "0.30"),
        ("select decimal_sum(cast(0.1 as real) * 3), sum(cast(1e300 as real)) > 0", "0.3|true"),
        ("select decimal_sum(9223372036854775807) from t where id < 3", "18446744073709551614"),
    ]);
}

#[test]
fn what_would_be_rounded_or_made_up_is_an_error() {
    prices(&format!("1|{0}; 2|{0}", "9".repeat(38))).fails(&[
        ("select sum(price) from t", "past 38 digits"),
        ("select price + 1 from t", "past 38 digits"),
        ("select price / 0.1 from t", "past 38 digits"),
        ("select 1e-30 / 3", "past 38 digits"),
        ("select round(price, 1) from t", "past 38 digits"),
        ("select cast(99.95 as decimal(3, 1))", "does not fit decimal(3, 1)"),
        ("select id from t where price = 1e38", "at most 38 digits"),
        ("select 1e38", "at most 38 digits"),
        ("select price / 0 from t", "divide by nullif(x, 0)"),
        ("select id % 0 from t", "divides by zero"),
        ("select cast(1 as real) / 0", "divides by zero"),
        ("select 9223372036854775807 + id from t", "past a 64-bit integer"),
        ("select sum(9223372036854775807) from t", "keep it a decimal"),
        ("select sum('1,234.50')", "\"1,234.50\" is not a number"),
    ]);
}

#[test]
fn a_value_that_is_not_asked_for_cannot_fail() {
    prices("1|0; 2|4").check(&[
        ("select case when price <> 0 then 1 / price end from t", "; 0.25"),
        ("select case when id > 5 then 1 / 0 else id end from t", "1; 2"),
        ("select id from t where price <> 0 and 1 / price < 1", "2"),
        ("select sum(1 / price) filter (where price <> 0) over () from t", "0.25; 0.25"),
        ("select b.id from t a join t b on a.price = 16 / b.price where b.price <> 0", "2"),
    ]);
}

#[test]
fn long_decimals_are_numbers_like_any_other() {
    prices("1|5; 2|6; 3|500; 4|600; 5|1234567890123456.78; 6|7")
        .check(&[("select id from t where coalesce(price, 0) > 100", "3; 4; 5")]);
    let [low, high] = ["12345678901234567890123456.01", "12345678901234567890123456.02"];
    let fixture = prices(&format!("1|9.50; 2|10; 3|{high}; 4|{low}; 5|-{low}; 6|9.5"));
    fixture.check(&[
        ("select id, price from t where id < 5", &format!("1|9.50; 2|10; 3|{high}; 4|{low}")),
        ("select id from t order by +price, id desc", "5; 6; 1; 2; 4; 3"),
        (&format!("select id from t where price in ('{low}', {high}) order by 1"), "3; 4"),
        ("select sum(price) from t", "12345678901234567890123485.02"),
        ("select a.id, b.id from t a join t b on a.price = b.price and a.id < b.id", "1|6"),
    ]);
    let bound =
        Query::new("select id from t where price = ?").bind(high.parse::<Decimal>().unwrap());
    assert_eq!(fixture.run(bound).unwrap(), "3");
    assert_eq!(fixture.sandbox.ctisam("sql a.ism 'select * from t'").ok().stderr, "");
}

#[test]
fn they_print_exactly_in_text_and_json() {
    let fixture = prices("1|1.005; 2|-1234567890123456789.995");
    fixture.check(&[
        ("select printf('%.2f', price) from t", "1.01; -1234567890123456790.00"),
        ("select printf('%,.1f', price) from t", "1.0; -1,234,567,890,123,456,790.0"),
        (
            "select printf('%%[%7.2f][%-6.0f][%+08.4f][%f] %s %d %.1e', p, p, p, id, p, p, p)
             from (select id, price p from t where id = 1)",
            "%[   1.01][1     ][+01.0050][1.000000] 1.005 1 1.0e+00",
        ),
        (
            "select price || '', length(price), price like '1.0%' from t where id = 1",
            "1.005|5|true",
        ),
        ("select json_group_array(price) from t", "[1.005,-1234567890123456789.995]"),
    ]);
    fixture.refuses(&[("select printf('%.' || id || 'f', price) from t", "as one string")]);
}

/// The long results are PostgreSQL's, rounded to 38 digits.
#[test]
fn what_comes_of_a_rounded_quotient_gives_up_places_to_fit() {
    let fixture = prices("1|2174.59; 2|-484.18; 3|70000.01");
    fixture.check(&[
        ("select price / 3 * (0.012 / 365) from t where id = 1", "0.02383112328767123287585474958904109589"),
        ("select -(1 / 3.0) * abs(-2000 / 3.0) * 1.00001", "-222.22444444444444445333342222222222222"),
        ("select 1e20 - 1 / 3.0", "99999999999999999999.666666666666666667"),
        (
            "select round(sum((price - mean) * (price - mean)) / 3, 12)
             from t, (select avg(price) mean from t)",
            "1063930855.116155555556",
        ),
        (
            "select round(sum(price / 7 * (price / 7)) over (order by id rows 1 preceding), 12) from t",
            "96506.972818367347; 101291.264091836735; 100004812.862704081632",
        ),
        (
            "with recursive loan(n, owed) as (
                select 0, 250000.00
                union all select n + 1, owed * (1 + 0.05 / 12) - 1500 from loan where n < 120)
             select round(owed, 12) from loan where n = 120",
            "178828.955254068866",
        ),
    ]);
    fixture.fails(&[
        ("select 1e30 + 1 / 3.0", "past 38 digits"),
        ("select 1e15 / 7.0 * (1e15 / 3.0) * 1.0000001", "past 38 digits"),
        ("select 1 / 4.0 * 1e-37", "past 38 digits"),
    ]);
}

#[test]
fn any_number_rounds_to_tens_and_to_the_whole_number_on_either_side() {
    prices("1|-2.50; 2|7.01; 3|").check(&[
        ("select floor(price), ceil(price), ceiling(id) from t", "-3|-2|1; 7|8|2; ||3"),
        ("select floor(cast(-0.5 as real)), ceil(cast(-0.5 as real))", "-1|0"),
        ("select round(cast(1250 as real), -2), round(cast(1.25 as real), 2 - 1)", "1300|1.3"),
    ]);
}
