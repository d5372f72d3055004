//! Which key is searched, and that its bounds are exact.

use ctisam::{
    ColumnType, FieldType, KeyDef, Segment, SegmentType, Select, TableDef, Value, Where, field,
};

use super::{Fixture, columns, when};

fn segment(name: &str, descending: bool) -> Segment {
    if descending { Segment::column(name).descending() } else { Segment::column(name) }
}

/// Checks that `text` searches key 1 and finds `ids`, given in ascending order of that key's
/// values, whichever way the key runs and whichever way it is read.
#[track_caller]
fn assert_bounds(fixture: &Fixture, descending: bool, text: &str, ids: &str) {
    assert!(fixture.plan(when(text)).starts_with(r#"search key "k""#), "{text}");
    let upward = if descending { when(text).by(1).reverse() } else { when(text).by(1) };
    assert_eq!(fixture.ids(upward.clone()), ids, "{text}");
    assert_eq!(fixture.ids(upward.reverse()), ids.chars().rev().collect::<String>(), "{text}");
}

#[test]
fn every_bound_is_exact_around_zero_and_duplicates() {
    for descending in [false, true] {
        let key = KeyDef::new("k", [segment("n", descending)]).allow_duplicates();
        let (first, second) = if descending { ("d|1", "c|1") } else { ("c|1", "d|1") };
        let order = ctisam::DuplicateOrder::Fifo;
        let fixture = Fixture::with_lines(
            &columns("id:text,n:integer").key(key.duplicates(order)),
            &["z|~", "a|-1", "b|0", first, second, "e|2"],
        );
        for (text, ids) in [
            ("n = 1", "c d"),
            ("n < 1", "a b"),
            ("n <= 1", "a b c d"),
            ("n > 1", "e"),
            ("n >= 1", "c d e"),
            ("n > -1", "b c d e"),
            ("n < 0", "a"),
            ("n < -1", ""),
            ("n > 2", ""),
            ("n between 0 and 1", "b c d"),
            ("n between 1 and 0", ""),
            ("n > 0 and n < 2", "c d"),
            ("n not between 0 and 1", "a e"),
            ("n in (2, -1, 2, 7)", "a e"),
            ("n is null or n = 2", "z e"),
        ] {
            assert_bounds(&fixture, descending, text, ids);
        }
    }
}

#[test]
fn segments_do_not_run_into_each_other() {
    for descending in [false, true] {
        let key = KeyDef::new("k", [segment("x", descending), segment("y", descending)]);
        let fixture = Fixture::with_lines(
            &columns("id:text,x:text,y:text").key(key),
            &["1|a|", "2|a|bc", "3|a\0|bc", "4|ab|c", "5|abc|"],
        );
        for (text, ids) in [
            ("x = 'a'", "1 2"),
            ("x = 'a' and y = 'bc'", "2"),
            ("x = 'ab' and y = 'c'", "4"),
            ("x = 'a' and y > ''", "2"),
            ("x = 'a' and y < 'bc'", "1"),
            ("x > 'a'", "3 4 5"),
            ("x <= 'ab'", "1 2 3 4"),
            ("x like 'ab%'", "4 5"),
            ("x in ('a', 'ab') and y >= 'bc'", "2 4"),
        ] {
            assert_bounds(&fixture, descending, text, ids);
        }
    }
}

#[test]
fn a_value_longer_than_any_key_is_only_compared() {
    let fixture = Fixture::with_lines(&columns("id:text"), &["a", "b", "c"]);
    let long = "b".repeat(5000);
    assert_eq!(fixture.ids(field("id").is_in([&long, "a"])), "a");
    assert_eq!(fixture.ids(field("id").lt(&long)), "a b");
    assert_eq!(fixture.ids(field("id").starts_with(&long[..2000])), "");
}

#[test]
fn a_snapshot_compares_by_the_types_that_it_had() {
    let definition = columns("id:text,n:integer").key(KeyDef::on(["n"]));
    let fixture = Fixture::with_lines(&definition, &["a|9", "b|10", "c|100"]);
    fixture.db.apply_snapshot().unwrap();
    let then = || Where::snapshot(1).and(when("n < 20"));
    for (wider, plan) in [(ColumnType::Decimal, "search"), (ColumnType::Text, "scan")] {
        fixture.change(|table| table.widen_column("n", wider));
        assert_eq!(fixture.ids(then()), "a b");
        assert_eq!(fixture.ids(Where::snapshot(1).order_by("n")), "a b c");
        assert!(fixture.plan(then()).starts_with(plan));
    }
    assert_eq!(fixture.ids(when("n < '20'")), "b c");
}

#[test]
fn the_narrowest_key_is_searched() {
    let definition = columns("id:integer,city:text,age:integer,mail:text")
        .key(KeyDef::on(["city"]).allow_duplicates())
        .key(KeyDef::on(["city", "age"]).allow_duplicates())
        .key(KeyDef::on(["mail"]));
    let fixture = Fixture::new(&definition);
    fixture.db.apply_snapshot().unwrap();
    let plans: [(Select, &str); 13] = [
        (Where::all().into(), r#"scan key "id""#),
        (when("age = 1 or city = 'a'").into(), r#"scan key "id""#),
        (when("city = 'a'").into(), r#"search key "city" in 1 range, from city = 'a'"#),
        (when("city = 'a'").by("mail"), r#"scan key "mail""#),
        (
            when("city = 'a' and age > 3 and id > 0").into(),
            r#"search key "city,age" in 1 range, from city = 'a', age > 3; then sort"#,
        ),
        (
            when("city in ('a', 'b') and age in (1, 2, 3)").any_order(),
            r#"search key "city,age" in 6 ranges, from city in a list of 2, age in a list of 3"#,
        ),
        (
            when("city = 'a' and age = 1 and mail = 'm'").into(),
            r#"search key "mail" in 1 range, from mail = 'm'"#,
        ),
        (
            when("id > 0 and mail like 'm%x'").any_order(),
            r#"search key "mail" in 1 range, from mail starts with 'm'"#,
        ),
        (when("id = 1 and id = 2").into(), r#"search key "id" in 0 ranges, from id = 1, id = 2"#),
        (
            Where::snapshot(1).and(when("city = 'a'")).into(),
            r#"search key "city" in 1 range, from city = 'a'"#,
        ),
        (Where::all().order_by("city").order_by("age").limit(1), r#"scan key "city,age""#),
        (Where::all().order_by("age"), r#"scan key "id"; then sort"#),
        (Where::net_change(0, 1).and(when("id = 1")).into(), "scan the changes"),
    ];
    for (select, plan) in plans {
        assert_eq!(fixture.plan(select), plan);
    }
}

#[test]
fn fields_narrow_the_segments_that_they_coincide_with() {
    let key =
        |name, offset, length, kind| KeyDef::new(name, [Segment::bytes(offset, length, kind)]);
    let definition = TableDef::fixed(12)
        .field("region", 0, 2, FieldType::Alpha)
        .field("code", 2, 2, FieldType::Alpha)
        .field("price", 4, 3, FieldType::Zoned(1))
        .field("name", 7, 3, FieldType::Alpha)
        .field("agent", 10, 2, FieldType::Alpha)
        .key(key("id", 0, 4, SegmentType::Alpha))
        .key(key("price", 4, 3, SegmentType::Zoned))
        .key(key("name", 7, 3, SegmentType::NoCase))
        .key(key("agent", 10, 2, SegmentType::Alpha).null_byte(b' '));
    let fixture = Fixture::new(&definition);
    for record in [b"N a 01rAsh  ", b"N b 005elmx ", b"S a 120Oaky "] {
        fixture.change(|table| table.store(record));
    }
    for (text, plan, names) in [
        (
            "region = 'N' and code > 'a'",
            r#"search key "id" in 1 range, from region = 'N', code"#,
            "elm",
        ),
        ("bytes(0, 4) = 'S a'", r#"search key "id""#, "Oak"),
        ("price between -1.2 and 0.5", r#"search key "price""#, "Ash elm"),
        ("name ilike 'EL%'", r#"search key "name""#, "elm"),
        ("name = 'ash'", r#"search key "name""#, ""),
        ("name > 'Z'", "scan", "elm"),
        ("agent >= 'x'", r#"search key "agent""#, "elm Oak"),
        ("agent <= 'x'", "scan", "Ash elm"),
    ] {
        assert!(fixture.plan(when(text)).starts_with(plan), "{text}: {}", fixture.plan(when(text)));
        assert_eq!(
            fixture.show(when(text), |row| row.get("name").unwrap().to_string()).unwrap(),
            names
        );
    }
}

#[test]
fn an_alpha_key_finds_every_spelling_of_a_number() {
    for kind in [SegmentType::Alpha, SegmentType::NoCase] {
        let definition = TableDef::fixed(32)
            .field("id", 0, 1, FieldType::Alpha)
            .field("n", 1, 3, FieldType::Zoned(0))
            .field("day", 4, 8, FieldType::Date)
            .field("wide", 12, 20, FieldType::Zoned(2))
            .key(KeyDef::new("id", [Segment::bytes(0, 1, kind)]))
            .key(KeyDef::new("k", [Segment::bytes(1, 11, kind).descending()]).allow_duplicates())
            .key(KeyDef::new("wide", [Segment::bytes(12, 20, kind)]).allow_duplicates());
        let fixture = Fixture::new(&definition);
        let numbers = ["010", " 10", " 1 ", "01p", " 1P", "000", "   ", "0 p", "100"];
        for (id, number) in ('a'..).zip(numbers) {
            let day = if id == 'b' { "2 24 131" } else { "20240201" };
            let record = format!("{id}{number}{day}{:>20}", u8::from(id == 'c'));
            fixture.change(|table| table.store(record.as_bytes()));
        }
        for (text, plan, ids) in [
            ("n = 10", r#"search key "k" in 4 ranges"#, "a b c"),
            ("n = -10", r#"search key "k" in 2 ranges"#, "d"),
            ("n in (0, 100, 1000)", r#"search key "k" in 16 ranges"#, "f g h i"),
            ("n = 10 and day = '2024-01-31'", r#"search key "k" in 16 ranges"#, "b"),
            ("n > 10", "scan", "i"),
            ("n not in (0, 10)", "scan", "d i"),
            ("wide = 0.01", "scan", "c"),
        ] {
            assert!(fixture.plan(when(text)).starts_with(plan), "{}", fixture.plan(when(text)));
            assert_eq!(fixture.ids(when(text)), ids, "{text}");
        }
    }
}

#[test]
fn a_search_too_wide_to_sort_still_gives_every_row_in_order() {
    const RECORDS: i64 = 100_200;
    let fixture =
        Fixture::new(&columns("id:integer,n:integer").key(KeyDef::on(["n"])).tracked(false));
    fixture.change(|table| {
        (0..RECORDS).try_for_each(|id| table.store(&[Value::from(id), (-id).into()]).map(drop))
    });
    let view = fixture.db.read().unwrap();
    let rows = view.table("t").unwrap().select(field("n").lt(-99)).unwrap();
    assert!(rows.map(|row| row.unwrap().value(0).unwrap().as_integer().unwrap()).eq(100..RECORDS));
}
