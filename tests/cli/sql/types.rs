//! Every expression has a type. Literals and parameters take theirs from their neighbours.

use ctisam::ColumnType::{self, Bool, Date, Decimal, Float, Integer, Text, Timestamp};
use ctisam::sql::Query;

use super::Fixture;

fn accounts() -> Fixture {
    let fixture = Fixture::new();
    let columns = "code text, n integer, bal decimal, open bool, raw bytes, f float, doc text";
    fixture.create("t", columns, &["code"]).put(
        "t",
        r#"004|4|100.10|true|ab|0.5|{"a":1.10,"b":"x"}; 10|9|9.20|false|c|2|{"a":5}; 9|||||NaN|"#,
    );
    fixture
}

#[test]
fn a_computed_column_has_its_type() {
    let fixture = accounts();
    let cases: [(&str, Option<ColumnType>); 14] = [
        ("sum(bal)", Some(Decimal)),
        ("avg(n)", Some(Decimal)),
        ("sum(n) / 2", Some(Integer)),
        ("sum(open)", Some(Integer)),
        ("n * 1.5", Some(Decimal)),
        ("coalesce(n, bal)", Some(Decimal)),
        ("bal * f", Some(Float)),
        ("n > 1", Some(Bool)),
        ("bal || 'x'", Some(Text)),
        ("date('now') + 1", Some(Date)),
        ("(select max(snapshot_time) from t_changes)", Some(Timestamp)),
        ("lag(bal) over ()", Some(Decimal)),
        ("doc ->> 'a'", None),
        ("null", None),
    ];
    for (expression, kind) in cases {
        let query = Query::new(format!("select {expression} from t"));
        let statement = query.prepare(fixture.database.read().unwrap()).unwrap();
        let heading = &statement.headings()[0];
        assert_eq!((&*heading.name, heading.kind), (expression, kind));
    }
}

#[test]
fn a_parameter_takes_the_type_of_its_neighbour() {
    let fixture = accounts();
    for (rest, parameter, expected) in [
        ("group by code having sum(bal) > ?", "100", "004"),
        ("group by code having sum(bal) > ? + 0", "100", "004"),
        ("where ? < n * 1", "4.5", "10"),
        ("where bal = ? * 2", "4.6", "10"),
        ("where open = ?", "true", "004"),
        ("where open = ?", "0", "10"),
        ("where raw = ?", "6162", "004"),
        ("where raw = cast(? as blob)", "c", "10"),
        ("where f in (?, 7)", "0.5", "004"),
        ("where code = ?", "004", "004"),
        ("where code > ?", "10", "9"),
        ("where n in (select value from json_each(?))", "[9, 11]", "10"),
        ("limit ?", "1", "004"),
    ] {
        let query = Query::new(format!("select code from t {rest}")).bind(parameter);
        assert_eq!(fixture.run(query).unwrap(), expected, "{rest}");
    }
    for (rest, message) in [
        ("n = ?", "is not a number"),
        ("open = ?", "true or false"),
        ("raw = ?", "hexadecimal"),
        ("doc ->> 'a' > ?", "cast one of them"),
    ] {
        let query = Query::new(format!("select code from t where {rest}")).bind("yes");
        let error = query.prepare(fixture.database.read().unwrap()).unwrap_err();
        assert!(error.to_string().contains(message), "{rest}: {error}");
    }
    let numbered = Query::new("select :a, ?, (select ? from t where ?2 = 'b'), :a, ?1, ?");
    let bound = ["a", "b", "c\0'", "d"].into_iter().fold(numbered, Query::bind);
    assert_eq!(fixture.run(bound).unwrap(), "a|b|c\0'|a|a|d");
}

#[test]
fn text_equals_a_number_in_one_way_with_a_key_or_without() {
    let fixture = accounts();
    for code in ["code", "+code"] {
        let found = |test| fixture.rows(&format!("select code from t where {code} {test}"));
        assert_eq!([found("= 004"), found("= 4"), found("in (9, 10.0)")], ["004", "", "9"]);
        assert_eq!(found("= cast(4 as integer)"), "004");
        assert_eq!(found("in (select n from t)"), "004; 9");
    }
    fixture.fails(&[("select code from t where doc = n", "is not a number")]);
}

#[test]
fn what_cannot_be_typed_is_refused_with_its_place() {
    accounts().refuses(&[
        ("select n from t where n = 1 and code > 100", "in `code > 100`: text is compared"),
        ("select n from t where code between n and 5", "9 comes after 10"),
        ("select n from t where max(code) > 1.5 or 1", "misuse of aggregate"),
        ("select code + 1 from t", "cast it as decimal"),
        ("select n from t where code", "bool is needed"),
        ("select coalesce(code, bal) from t", "both text and decimal"),
        ("select code from t union select n from t", "in `code`: one result cannot be both"),
        ("select n from t where raw = code", "cannot be compared"),
        ("select bal & 1 from t", "integer is needed"),
        ("select cast(bal as money) from t", "the type \"money\""),
        ("select cast(n as date) from t", "cannot be cast"),
        ("select cast('12abc' as integer)", "is not a number"),
        ("select exact_add(1, 2)", "the function exact_add"),
        ("select count(*) over (order by bal range 1 preceding) from t", "over decimal"),
        ("with a as (select * from t), t as (select 1) select * from a", "before WITH defines it"),
    ]);
}

#[test]
fn bools_count_as_numbers_and_numbers_as_conditions() {
    accounts().check(&[
        ("select code from t where open = 1 or open < 0", "004"),
        ("select code from t where open < 2", "004; 10"),
        ("select sum(open), sum(bal > 5), max(open) from t", "1|2|true"),
        ("select code from t where bal - 9.2 and n", "004"),
        (
            "select n is true, bal is not true, open is false from t",
            "true|false|false; true|false|true; false|true|false",
        ),
        ("select code from t where f is null", "9"),
    ]);
}

#[test]
fn a_value_from_json_is_read_as_its_neighbour() {
    accounts().check(&[
        ("select doc ->> 'a' + 0.2, doc ->> 'b' || 'y' from t where n = 4", "1.30|xy"),
        ("select code from t where json_extract(doc, '$.a') > 2", "10"),
        ("select code from t where doc ->> 'b' = 'x'", "004"),
        (
            "select json_object('b', bal, 'o', open, 'f', f) from t where n = 4",
            r#"{"b":100.10,"o":true,"f":0.5}"#,
        ),
    ]);
}

#[test]
fn a_number_out_of_json_keeps_its_digits_or_fails() {
    let fixture = accounts();
    let long = r#"'{"a":1234567890123456.78}'"#;
    fixture.check(&[
        (&format!("select {long} ->> 'a' + 0"), "1234567890123456.78"),
        (&format!("select cast(json_extract({long}, '$.a') as decimal)"), "1234567890123456.78"),
        ("select sum(doc ->> 'a'), printf('%.2f', '[1.005]' ->> 0) from t", "6.10|1.01"),
        (r#"select '["\u0031.50"]' ->> 0 + ('[true]' ->> 0), '[null]' ->> 0 + 1"#, "2.50|"),
    ]);
    fixture
        .fails(&[(&format!("select sum(value) from json_each({long})"), "may have lost digits")]);
}

#[test]
fn a_parameter_or_a_quoted_date_can_come_through_a_named_query() {
    let fixture = accounts();
    for (query, parameter, expected) in [
        ("with p as (select ? least) select code from t, p where bal > least", "10", "004"),
        ("with p as (select ? wanted) select code from t, p where code = wanted", "004", "004"),
        ("with p as (select ? wanted) select code from t, p where code = wanted", "4", ""),
        ("select code from t where bal > (select ?) * 2", "4.7", "004"),
        ("select ? - 7", "2024-03-01", "2024-02-23"),
        (
            "with p(day) as (values ('2024-03-01'), (?)) select day + 1 from p",
            "2024-02-29",
            "2024-03-02; 2024-03-01",
        ),
    ] {
        assert_eq!(fixture.run(Query::new(query).bind(parameter)).unwrap(), expected, "{query}");
    }
}

#[test]
fn a_value_that_does_not_fit_is_reported_with_its_column() {
    accounts().fails(&[
        ("select sum(doc) from t", "in column \"doc\": "),
        ("select date(x) from (select code x from t)", "in column \"code\": \"004\" is not a date"),
    ]);
}
