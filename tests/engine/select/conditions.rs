//! What conditions mean, and how their text is read.

use ctisam::{Error, FieldType, KeyDef, Segment, SegmentType, TableDef, Where, byte_range, field};

use super::{Fixture, assert_mentions, columns, when};

fn companies() -> Fixture {
    Fixture::with_lines(
        &columns("id:integer,name:text,code:text,price:decimal,Date added:date,listed:bool"),
        &[
            "1|O'Neil & Co|004|1.50|2019-12-31|true",
            "2|Ålesund Fisk|4|-3|2020-01-01|false",
            "3|100% Juice|~|~|2024-02-29|~",
            "4|~|10|20|~|true",
        ],
    )
}

#[test]
fn conditions_as_people_type_them() {
    let companies = companies();
    for (text, ids) in [
        ("name = 'O''Neil & Co'", "1"),
        (r#""Date added" >= '2020-01-01'"#, "2 3"),
        ("`date ADDED` < 2020-01-01", "1"),
        (r#""Date added" = DATE '2024-02-29'"#, "3"),
        (r#""Date added" like '202_-%'"#, "2 3"),
        ("PRICE==1.5", "1"),
        ("price>-3\n\tAND price<=2e1", "1 4"),
        ("id = 2.0", "2"),
        ("code = 004", "1"),
        ("code in (4, '10')", "2 4"),
        ("code < '4'", "1 4"),
        ("id = 1 or id = 2 and listed = false", "1 2"),
        ("(id = 1 or id = 2) and listed = false", "2"),
        ("not id = 1 and not not id != 2", "3 4"),
        ("id not between 2 and 3 and listed = TRUE", "1 4"),
        ("name ilike 'åLE%'", "2"),
        ("name like 'åLE%'", ""),
        ("name like '_lesund%'", "2"),
        ("name = 'ålesund fisk' collate nocase", "2"),
        ("name collate nocase contains 'JUICE'", "3"),
        ("name like '%!%%' escape '!'", "3"),
        ("name contains '%'", "3"),
        ("name not starts with 'O'", "2 3"),
        ("id in ()", ""),
    ] {
        assert_eq!(companies.ids(when(text)), ids, "{text}");
    }
}

#[test]
fn null_is_neither_true_nor_false() {
    let companies = companies();
    for (text, ids) in [
        ("price = 20 or price <> 20", "1 2 4"),
        ("not (price > 0 and id < 3)", "2 3 4"),
        ("not (price > 0 or id < 2)", "2"),
        ("price = null or not price = null", ""),
        ("price in (20, null)", "4"),
        ("price not in (20, null)", ""),
        ("price not in ()", "1 2 3 4"),
        ("price not between null and 2", "4"),
        ("name not like '%'", ""),
        ("price is null", "3"),
        ("price is not null", "1 2 4"),
    ] {
        assert_eq!(companies.ids(when(text)), ids, "{text}");
    }
}

#[test]
fn a_value_that_does_not_convert_exactly_is_refused() {
    let companies = companies();
    for (condition, part) in [
        (when("id > 1.5"), r#""id" holds integer values, and "1.5" is not exactly one"#),
        (when("id = 9223372036854775808"), "fits 64 bits"),
        (when("price = '1,5'"), r#""1,5""#),
        (when(r#""Date added" = '31/12/2019'"#), "like '2024-01-31'"),
        (when("listed in (true, 'yes')"), "true or false"),
        (when("code > 5"), "write '5' in quotes"),
        (field("code").between(1, 5), "numeric type"),
        (field("id").eq(0.1), "integer"),
        (when("nmae = 'x'"), r#"no column "nmae""#),
        (when("bytes(0, 1) = 'x'"), "not byte records"),
        (when("name like 'x!' escape '!'"), "ends in its escape"),
    ] {
        assert_mentions(&companies.refusal(condition), part);
    }
}

#[test]
fn a_mistake_in_the_text_is_pointed_at() {
    let message = |text: &str| text.parse::<Where>().unwrap_err().to_string();
    assert!(message("név = Oslo").ends_with("\n  név = Oslo\n        ^"));
    for (text, place, part) in [
        ("", 1, "a column's name"),
        ("branch = Oslo", 10, "single quotes"),
        (r#"branch = "Oslo""#, 10, "single quotes"),
        ("branch = ‘Oslo’", 10, "curly quotes"),
        ("branch = 'Oslo", 10, "never closed"),
        ("Date added > 1", 6, "double quotes"),
        ("a = 1 && b = 2", 7, "`and`"),
        ("a = 1 b = 2", 7, "`and`"),
        ("(a = 1", 7, "`)`"),
        ("a = 1 and", 10, "a column's name"),
        ("a in (1 2)", 9, "`,`"),
        ("a between 1 or 2", 13, "`and`"),
        ("a is 1", 6, "`null`"),
        ("a = 31/12/2019", 5, "2024-01-31"),
        ("a = x'0'", 6, "hexadecimal"),
        ("lower(a) = 'x'", 1, "collate nocase"),
        ("bytes(-1, 2) = 'x'", 7, "number of bytes"),
    ] {
        assert_mentions(&message(text), &format!("at character {place}:"));
        assert_mentions(&message(text), part);
    }
    let long = message(&format!("a = '{}\u{1b}[2J' ?", "x".repeat(5000)));
    assert!(long.len() < 400 && !long.contains('\u{1b}'), "{long}");
}

#[test]
fn no_text_panics_the_parser() {
    let pieces = [
        "a",
        " ",
        "'",
        "\"",
        "(",
        ")",
        "not ",
        " in ",
        " like ",
        "=",
        "<",
        "1",
        "-",
        ".",
        "é",
        ",",
        "x",
        "bytes",
        " and ",
        " between ",
        " escape ",
        "2020-01-01",
        "T",
        ":",
        " is ",
        "null",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let parsed = (0..20_000).filter(|_| {
        let text: String = (0..random.usize(..8)).map(|_| random.choice(pieces).unwrap()).collect();
        format!("a{text}").parse::<Where>().is_ok()
    });
    assert!(parsed.count() > 0);
}

#[test]
fn long_chains_work_and_deep_trees_are_refused() {
    let companies = companies();
    let terms = || (3..50_000).map(|id| field("id").eq(id));
    assert_eq!(companies.ids(terms().reduce(Where::or).unwrap()), "3 4");
    assert_eq!(companies.ids(terms().reduce(|all, term| term.or(all)).unwrap()), "3 4");
    assert_eq!(companies.ids(when(&format!("{}id = 1", "not ".repeat(100_000)))), "1");

    let nest =
        |levels| (0..levels).fold(field("id").eq(1), |inner, _| !inner.or(field("id").eq(9)));
    assert_eq!(companies.ids(nest(48)), "1");
    assert_mentions(&companies.refusal(nest(100_000)), "levels in a condition");
    assert_eq!(companies.ids(when(&format!("{}id = 1{}", "(".repeat(100), ")".repeat(100)))), "1");
    for text in ["(".repeat(100_000), " ".repeat(2 << 20)] {
        assert!(matches!(text.parse::<Where>(), Err(Error::Limit { .. })));
    }
}

#[test]
fn many_wildcards_do_not_multiply_the_work() {
    let line = format!("1|{}", "a".repeat(20_000));
    let fixture = Fixture::with_lines(&columns("id:integer,text:text"), &[&line]);
    assert_eq!(fixture.ids(field("text").like("%a".repeat(200) + "%b")), "");
    assert_eq!(fixture.ids(field("text").like("%a_".repeat(200))), "1");
    assert_mentions(&fixture.refusal(field("text").like("%".repeat(5000))), "bytes in a pattern");
}

#[test]
fn byte_ranges_need_no_layout() {
    let key = KeyDef::new("code", [Segment::bytes(0, 4, SegmentType::Alpha)]);
    let fixture = Fixture::new(&TableDef::variable(7).key(key));
    for record in [&b"ab  06r"[..], b"abc 015", b"caf\xe9", b"x   ???"] {
        fixture.change(|table| table.store(record));
    }
    let found = |condition| fixture.show(condition, |row| row.bytes().escape_ascii().to_string());
    let quantity = || byte_range(4, 3, FieldType::Zoned(0));
    assert_eq!(found(when("bytes(0, 4) = 'ab'")).unwrap(), "ab  06r");
    assert_eq!(found(when("bytes(0, 4) = 'ab      '")).unwrap(), "ab  06r");
    assert_eq!(found(when("bytes(0, 4) = x'636166e9'")).unwrap(), r"caf\xe9");
    assert_eq!(found(when("bytes(0, 4) ilike 'CAF_'")).unwrap(), r"caf\xe9");
    assert_eq!(found(quantity().eq(-62)).unwrap(), "ab  06r");
    assert_eq!(found(!quantity().eq(-62)).unwrap(), "abc 015");
    assert_eq!(found(quantity().is_null()).unwrap(), r"caf\xe9");
    for (offset, length, kind) in
        [(5, 3, FieldType::Alpha), (usize::MAX, 2, FieldType::Alpha), (0, 3, FieldType::Signed)]
    {
        assert_mentions(&fixture.refusal(byte_range(offset, length, kind).is_null()), "bytes(");
    }
}
