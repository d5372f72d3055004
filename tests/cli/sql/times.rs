//! Dates and timestamps stay what they are through expressions.

use ctisam::sql::Query;

use super::Fixture;

fn times() -> Fixture {
    let fixture = Fixture::new();
    fixture.create("t", "id integer, d date, at timestamp, s text", &["id", "d", "at"]).put(
        "t",
        "1|2023-12-31|2024-01-31T11:30:00Z|2023-12-31; 2|2024-01-01|2024-03-30T23:30:00.25Z|; \
         3|2024-02-01||2024-02-01 10:00",
    );
    fixture
}

#[test]
fn they_compare_as_instants_wherever_they_come_from() {
    times().check(&[
        ("select id from t where at < '2024-01-31 12:00:00+00'", "1"),
        (
            "select min(at) > '2024-01-31 13:00', min(at) > '2024-01-31 12:00+01' from t",
            "false|true",
        ),
        ("select min(at) collate timestamp > '2024-01-31 11:00' from t", "true"),
        ("select id from t where coalesce(at, d) between '2024-02-01' and '2024-2-1 00:01'", "3"),
        ("select id from t where d between '2024-01-01 00:00' and '2024-01-31 23:59'", "2"),
        ("select id from t where d = '2024-01-01T00:00:00Z'", "2"),
        ("select id from t where d > '2023-12-31 12:00' and d < '2024-02-01 00:00:00'", "2"),
        ("select id from t where d = s", "1"),
        ("select id from t where s collate timestamp > '2024-02-01T09:00Z'", "3"),
        ("select id from t where d like '2024-01%'", "2"),
    ]);
}

#[test]
fn what_is_no_date_is_refused_beside_one() {
    let fixture = times();
    fixture.refuses(&[
        ("select id from t where d >= '01.02.2024'", "\"01.02.2024\" is not a date"),
        ("select id from t where d >= '2024-01'", "is not a date"),
        ("select id from t where at > date('2024-02-30')", "is not a date"),
        ("select coalesce(d, 'never') from t", "cast the date as text"),
        ("select id from t where d = 2024-01-31", "put a date in quotes"),
        ("select id from t where d = date(2024-01-31)", "put a date in quotes"),
        ("select id from t where d > date('now', '-30 dais')", "is not a modifier"),
        ("select at + 1 from t", "datetime(x, '+1 hour')"),
        ("select d * 2 from t", "only whole days"),
        ("select sum(d) from t", "a number is needed"),
        ("select count(*) over (order by at range 60 preceding) from t", "unixepoch(x)"),
    ]);
    fixture.put("t", "4|2024-01-01||soon").fails(&[("select id from t where d = s", "\"soon\"")]);
}

#[test]
fn they_are_computed_with() {
    times().check(&[
        ("select d + 1, 1 + d, d - 31, d - '2023-12-01' from t where id = 1", "2024-01-01|2024-01-01|2023-11-30|30"),
        ("select date(at, 'start of month'), datetime(d, '+90 minutes') from t where id = 1", "2024-01-01|2023-12-31T01:30:00Z"),
        ("select strftime('%Y-%m', d), time(at), time('07:15'), date(s) from t where id = 1", "2023-12|11:30:00|07:15:00|2023-12-31"),
        ("select unixepoch(at), datetime(1706700600, 'unixepoch') = at from t where id = 1", "1706700600|true"),
        ("select date(julianday(d) + 1), date('now') = current_date from t where id = 1", "2024-01-01|true"),
        ("select count(*) over (order by d range 1 preceding) from t", "1; 2; 1"),
        (
            "with recursive days(d) as (
                select '2023-12-30' union all select date(d, '+1 day') from days where d < '2024-01-01')
             select d, id from days left join t using (d)",
            "2023-12-30|; 2023-12-31|1; 2024-01-01|2",
        ),
    ]);
}

/// In Oslo, the second row's time is 00:30 on the day that the clocks go forward.
#[test]
fn the_calendar_is_that_of_the_zone() {
    let fixture = times();
    for (expression, expected) in [
        ("date(at), cast(at as date), time(at)", "2024-03-31|2024-03-31|00:30:00"),
        ("strftime('%d %H', at), strftime('%s', at), unixepoch(at)", "31 00|1711841400|1711841400"),
        ("at >= date(at), cast(d as timestamp)", "true|2023-12-31T23:00:00Z"),
        ("datetime(at, '+1 day')", "2024-03-31T22:30:00Z"),
        (
            "datetime(at, '+24 hours'), datetime(at, (12 * id) || ' hours')",
            "2024-03-31T23:30:00Z|2024-03-31T23:30:00Z",
        ),
        ("date(1711841400, 'unixepoch')", "2024-03-31"),
    ] {
        let text = format!("select {expression} from t where id = 2");
        let query = Query::new(text).zone("Europe/Oslo".parse().unwrap());
        assert_eq!(fixture.run(query).unwrap(), expected, "{expression}");
    }
    let query = Query::new("select id from t where at > '2024-10-27 02:30'");
    let error = fixture.run(query.zone("Europe/Oslo".parse().unwrap())).unwrap_err();
    assert!(error.to_string().contains("is ambiguous"), "{error}");
}

#[test]
fn digits_out_of_strftime_are_a_number_beside_one() {
    let fixture = times();
    fixture.check(&[
        ("select id from t where strftime('%m', d) = 2", "3"),
        ("select id from t where strftime('%m', d) in (1, '02') order by id", "2; 3"),
        ("select id from t where strftime('%H', at) >= 17", "2"),
        ("select (strftime('%m', d) + 2) / 3 from t", "4; 1; 1"),
        ("select strftime('%s', at) - strftime('%s', date(at)) from t", "41400; 84600; "),
        ("select case m when 1 then 'Jan' end from (select strftime('%m', d) m from t)", "; Jan; "),
        ("select strftime('%m', d), strftime('%Y%m', d) - 1 from t where id = 3", "02|202401"),
    ]);
    let month = Query::new("select id from t where strftime('%m', d) = ?").bind("2");
    assert_eq!(fixture.run(month).unwrap(), "3");
    fixture.refuses(&[("select strftime('%Y-%m', d) + 1 from t", "text is not a number")]);
}

#[test]
fn a_julian_day_keeps_money_exact_and_can_bound_a_window() {
    times().check(&[
        (
            "select round(19.90 * 0.05 * (julianday(d) - julianday('2023-12-31')), 2) from t",
            "0.00; 1.00; 31.84",
        ),
        ("select count(*) over (order by julianday(d) range 1 preceding) from t", "1; 2; 1"),
        ("select count(*) over (order by cast(id as real) range 1.5 preceding) from t", "1; 2; 2"),
    ]);
}

#[test]
fn modifiers_go_by_the_zone_in_every_function_and_across_a_change_of_the_clocks() {
    let fixture = times();
    for (expression, expected) in [
        ("unixepoch('2024-01-31 12:00', 'start of day')", "1706655600"),
        ("strftime('%s', '2024-01-31 12:00', 'start of day')", "1706655600"),
        ("time('2024-03-31 00:30', '+3 hours')", "04:30:00"),
        ("datetime('2024-03-30 02:30', '+1 day')", "2024-03-31T01:30:00Z"),
        ("datetime('2024-10-26 02:30', '+1 day')", "2024-10-27T00:30:00Z"),
        ("datetime('2024-10-26 03:00', '+1 day')", "2024-10-27T02:00:00Z"),
        ("time('2024-01-31T12:00Z' || ''), time('7:15' || '')", "13:00:00|07:15:00"),
    ] {
        let query = Query::new(format!("select {expression}"));
        let query = query.zone("Europe/Oslo".parse().unwrap());
        assert_eq!(fixture.run(query).unwrap(), expected, "{expression}");
    }
    fixture.fails(&[("select time('so' || 'on')", "\"soon\" is not a date or time")]);
}
