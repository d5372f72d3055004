//! Keys are used, and using them changes no answer.

use ctisam::sql::Query;
use ctisam::{FieldType, KeyDef, Segment, SegmentType, TableDef};

use super::Fixture;

#[test]
fn conditions_orders_and_joins_use_the_keys() {
    let fixture = Fixture::new();
    fixture.create("t", "id integer, a text, b date, c text", &["id", "a,b"]);
    let rows: Vec<_> = (0..200).map(|id| format!("{id}|a{id}|2024-01-31|c")).collect();
    fixture.put("t", &rows.join("; ")).create("p", "price decimal", &["price"]);
    fixture.put("p", &(0..200).map(|price| price.to_string()).collect::<Vec<_>>().join("; "));
    for (query, expected) in [
        ("select * from t where id = 5", "key 0, 0 = ?"),
        ("select * from t where id = '5.0'", "key 0, 0 = ?"),
        ("select * from t where id in (select value from json_each('[1, 2.5]'))", "key 0, 0 = ?"),
        ("select * from t x cross join t y on x.c = y.id", "key 0, 0 = ?"),
        ("select * from t where a = 'x' and b < '2024-01-01 00:00'", "key 1, 1 = ?, 2 < ?"),
        ("select * from p where price between 1 and 2.5 order by price", "key 0 forward, 0 >= ?"),
        ("with x as (select * from p) select * from x order by 1 desc", "key 0 backward"),
        ("select * from t join p on p.price = t.id * 1.5", "key 0, 0 = ?"),
        ("select * from t join p on t.id = cast(p.price as integer)", "key 0, 0 = ?"),
        ("select * from t(0) where a = 'x' and b > '2024-01-01'", "key 1"),
        ("select * from t order by a desc, b desc limit 3", "key 1 backward"),
        ("select * from t where a = 'x' and b < '2024-01-01' order by b desc", "key 1 backward"),
        ("select * from t where a = 'x' and b < '2024-01-01 12:00'", "key 1, 1 = ?, 2 <= ?"),
        (
            "select * from t where a = 'x' and b between '2024-01-01' and current_timestamp",
            "2 >= ?, 2 <= ?",
        ),
        ("select * from t_history where id = 5", "key 0"),
        ("select * from t_changes c join t on t.a = c.c", "key 1, 1 = ?"),
        ("select * from t where c = 'x'", "scan, 3 = ?"),
    ] {
        let plan = fixture.rows(&format!("explain query plan {query}"));
        assert!(plan.contains(expected) && !plan.contains("TEMP B-TREE"), "{query}: {plan}");
    }
}

/// Read row against row, each of these would take tens of millions of steps.
#[test]
fn a_join_without_a_key_reads_each_table_about_once() {
    let fixture = Fixture::new();
    fixture.create(
        "t",
        "id integer, n integer, code text, branch integer",
        &["id", "code", "branch"],
    );
    let rows: Vec<_> = (0..8_000).map(|id| format!("{id}|{}|{id:05}|{}", id / 2, id % 2)).collect();
    fixture.put("t", &rows.join("; ")).check(&[
        ("select count(*) from t a join t b on a.n = b.n", "16000"),
        ("select count(*) from t a join t b on a.branch = b.branch and a.n = b.n", "8000"),
        ("select count(*) from t a cross join t b on b.code = a.n", "8000"),
        ("select count(*) from t a where exists (select 1 from t b where b.n = a.id)", "4000"),
        ("select sum((select count(*) from t_changes c where c.id = t.n)) from t", "8000"),
    ]);
}

const COLUMNS: [(&str, &[&str]); 7] = [
    ("n integer", &["-1", "0", "4", "10"]),
    ("s text", &["4", "004", "10", "a", "A", "a "]),
    ("d decimal", &["-1.5", "4.00", "4.5", "10"]),
    ("f float", &["-0.0", "4", "4.5", "NaN"]),
    ("b bool", &["true", "false"]),
    ("day date", &["2024-01-31", "2024-02-01"]),
    ("at timestamp", &["2024-01-31T00:00:00Z", "2024-01-31T00:00:00.5Z", "2024-02-01T12:00:00Z"]),
];
const LITERALS: [&str; 16] = [
    "4",
    "-1",
    "1",
    "0",
    "4.5",
    "4.0",
    "'4'",
    "'004'",
    "'a'",
    "'a' collate nocase",
    "null",
    "x'34'",
    "'2024-01-31'",
    "'2024-02'",
    "'2024-02-01 13:00+01:00'",
    "1e999",
];

/// A materialized copy has the same types, and SQLite searches it unaided. What is refused or fails
/// on the copy is passed over.
#[test]
fn every_plan_agrees_with_sqlite_on_a_copy() {
    let mut random = fastrand::Rng::with_seed(4);
    let fixture = Fixture::new();
    let columns = COLUMNS.map(|(column, _)| column).join(", ");
    fixture.create("t", &format!("id integer, {columns}"), &["id", "n,s", "s", "d", "f", "at"]);
    for _ in 0..2 {
        let mut row = |id: usize| {
            let cell = |(_, cells): (_, &[&'static str])| {
                *cells.get(random.usize(..=cells.len())).unwrap_or(&"")
            };
            format!("{id}|{}", COLUMNS.map(cell).join("|"))
        };
        fixture.put("t", &(0..16).map(&mut row).collect::<Vec<_>>().join("; ")).snapshot();
    }
    let names = ["id", "n", "s", "d", "f", "b", "day", "at"];
    let mut found_rows = 0;
    for _ in 0..900 {
        let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
        let operators = ["=", "=", "=", "is", "<", "<=", ">", ">="];
        let source = pick(&["t", "t", "t(1)", "t_changes", "t_net_changes(1)", "t_history"]);
        let mut literal_test =
            || format!("y.{} {} {}", pick(&names), pick(&operators), pick(&LITERALS));
        let (first, second) = (literal_test(), literal_test());
        let join = format!("y.{} {} x.{}", pick(&names), pick(&operators), pick(&names));
        let order = format!("y.{} {}", pick(&["id", "n", "s", "d", "at"]), pick(&["asc", "desc"]));
        let query = match pick(&["one", "two", "join", "join"]) {
            "one" => format!("select y.id from SOURCE y where {first} order by {order}, y.id"),
            "two" => format!(
                "select y.id from SOURCE y where {first} {} {second} order by +y.id",
                pick(&["and", "or"])
            ),
            _ => format!(
                "select x.id, y.id from t x {} join SOURCE y on {join} order by 1, 2",
                pick(&["cross", "left", "right"])
            ),
        };
        let copy = format!("with copy as materialized (select * from {source} limit -1)");
        let on_copy = Query::new(format!("{copy} {}", query.replace("SOURCE", "copy")));
        let Ok(expected) = fixture.run(on_copy) else { continue };
        fixture.check(&[(&query.replace("SOURCE", source), &expected)]);
        found_rows += usize::from(!expected.is_empty());
    }
    assert!(found_rows > 150, "{found_rows}");
}

#[test]
fn a_key_gives_the_order_that_sqlite_would() {
    let fixture = Fixture::new();
    fixture.create("t", "id integer, s text, at timestamp", &["id", "s", "at"]);
    fixture.put("t", "1|b|2024-01-01T00:00:00.5Z; 2||2024-01-01T00:00:00Z; 3|C|").check(&[
        ("select id from t order by s", "2; 3; 1"),
        ("select id from t order by s desc nulls first", "2; 1; 3"),
        ("select id from t order by s collate nocase", "2; 1; 3"),
        ("select id from t where s in ('b', 'C') order by s desc", "1; 3"),
        ("select id from t order by at desc", "1; 2; 3"),
        ("select id from t order by at desc, s", "1; 2; 3"),
    ]);
}

#[test]
fn byte_records_show_their_fields_or_the_whole_record() {
    let fixture = Fixture::new();
    let key = KeyDef::new("code", [Segment::bytes(0, 2, SegmentType::Alpha)]).allow_duplicates();
    let bare = TableDef::fixed(5).key(key);
    let named =
        bare.clone().field("code", 0, 2, FieldType::Alpha).field("n", 2, 3, FieldType::Zoned(1));
    for (name, definition) in [("bare", bare), ("named", named)] {
        fixture.change(|transaction| {
            let mut table = transaction.create_table(name, &definition)?;
            [b"b 01u", b"a 100", b"a 020"].iter().try_for_each(|it| table.store(*it).map(drop))
        });
    }
    fixture.check(&[
        ("select record from bare where record like 'a%'", "a 100; a 020"),
        ("select op from bare_changes where record = 'b 01u'", "insert"),
        ("select n from named where code = 'a' or code = 'b' order by n", "-1.5; 2.0; 10.0"),
        ("select count(*) from named where code = 'a longer one'", "0"),
        ("select count(*) from named where code < 'a longer one'", "2"),
        ("select sum(n) from named_history where code = 'a'", "12.0"),
        ("select count(*) from named where code < 'a '", "2"),
    ]);
    fixture.change(|transaction| transaction.table("named")?.store(b"c 1?3").map(drop)).check(&[
        ("select * from named where code = 'c'", "c|1?3"),
        ("select code, n from named where n > 5", "a|10.0"),
        ("select sum(n) from named where code < 'c'", "10.5"),
    ]);
    fixture.fails(&[("select max(n) from named", "has \"1?3\" in \"n\", which is no decimal")]);
}

#[test]
fn the_latest_row_before_a_time_is_the_same_with_a_key_or_without() {
    for keys in [&["id"][..], &["id", "currency,day"]] {
        let fixture = Fixture::new();
        fixture.create("rates", "id integer, currency text, day date", keys).put(
            "rates",
            "1|EUR|2024-01-03; 2|USD|2024-01-02; 3|EUR|2024-01-01; 4|USD|2024-01-04; 5|EUR|",
        );
        for (condition, expected) in [
            ("currency = 'EUR' and day < '2024-01-03 00:01'", "1; 3"),
            ("currency = 'EUR' and day < datetime('2024-01-03')", "3"),
            ("currency = 'EUR' and day > '2024-01-01 12:00'", "1"),
            ("currency = 'EUR' and not day > '2024-01-01 12:00'", "3"),
            ("currency = 'eur' collate nocase", "1; 3; 5"),
            ("currency in ('EUR', 'USD')", "4; 1; 2; 3; 5"),
            ("currency in (select currency from rates)", "4; 1; 2; 3; 5"),
            ("(currency = 'EUR' or currency = 'USD')", "4; 1; 2; 3; 5"),
            ("day between '2024-01-01 12:00' and '2024-01-03 12:00'", "1; 2"),
            ("day not between '2024-01-01 12:00' and '2024-01-03 12:00'", "4; 3"),
        ] {
            let query = format!("select id from rates where {condition} order by day desc");
            fixture.check(&[(&query, expected)]);
        }
        fixture.check(&[(
            "select r.id from (select 'EUR' c union select 'USD') cross join rates r on currency = c
             order by day desc",
            "4; 1; 2; 3; 5",
        )]);
    }
}
