use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn untyped(text: &str) -> Cell<'_> {
    Cell { text, kind: Kind::Untyped }
}

fn read(spelling: &Spelling, kind: ColumnType, text: &str) -> Result<String, String> {
    let read = spelling.value(untyped(text), kind).map(|value| value.to_string());
    read.map_err(|misfit| spelling.refusal(untyped(text), "v", kind, misfit).to_string())
}

#[track_caller]
fn reads(spelling: &Spelling, kind: ColumnType, spellings: &[&str], expected: &str) {
    for text in spellings {
        assert_eq!(read(spelling, kind, text).as_deref(), Ok(expected), "{text}");
    }
}

#[track_caller]
fn refuses(spelling: &Spelling, kind: ColumnType, spellings: &[&str], cause: &str) {
    for text in spellings {
        let message = read(spelling, kind, text).expect_err(text);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn numbers_with_one_reading_are_read() {
    let plain = Spelling::default();
    let negative = ["-1234.5", " −1234.5 ", "(1,234.5)", "1 234.5-", "-1'234.5", "-1.2345E3"];
    reads(&plain, ColumnType::Decimal, &negative, "-1234.5");
    reads(&plain, ColumnType::Float, &negative, "-1234.5");
    reads(&plain, ColumnType::Integer, &["1,000,000", "+1000000", "1000000.0", "1e6"], "1000000");

    let comma = Spelling::default().with_mark(DecimalMark::Comma);
    reads(&comma, ColumnType::Decimal, &["1234,5", "1.234,5", "1\u{a0}234,5"], "1234.5");
    reads(&comma, ColumnType::Integer, &["1.000", "1000,0"], "1000");
    refuses(&comma, ColumnType::Decimal, &["1.5", "1,234.5", "0.123"], "decimal_point");

    let point = Spelling::default().with_mark(DecimalMark::Point);
    reads(&point, ColumnType::Integer, &["1,000", "1000.000"], "1000");
}

#[test]
fn other_numbers_are_refused() {
    let plain = Spelling::default();
    refuses(&plain, ColumnType::Decimal, &["1,234", "(1,234)"], "is ambiguous");
    refuses(&plain, ColumnType::Integer, &["1,000", "1.000"], "is ambiguous");
    refuses(&plain, ColumnType::Decimal, &["12,5", "1.234,5", "0,123"], "decimal_comma");
    refuses(&plain, ColumnType::Decimal, &["n/a", "#DIV/0!", "NaN", "-", "$"], "`null`");
    let mixed = ["about 5", "1 2", "--1", "(-1)", "5%", "１２", "-$-5", "$5€", "5 CR"];
    refuses(&plain, ColumnType::Decimal, &mixed, "v=text");
    refuses(&plain, ColumnType::Integer, &["1.5", "9223372036854775808"], "`type`");
    refuses(
        &plain,
        ColumnType::Integer,
        &["1.23457E+11", "1E+15", "1.23457e+11"],
        "a spreadsheet has rounded",
    );
    refuses(&plain, ColumnType::Float, &["1e999"], "`type`");
}

#[test]
fn dates_with_one_reading_are_read() {
    let plain = Spelling::default();
    let spellings = [
        "2024-01-31",
        "20240131",
        "2024/1/31",
        "31.01.2024",
        "1/31/2024",
        "31-JAN-2024",
        "January 31, 2024",
        "2024-01-31T00:00:00",
        "1/31/2024 12:00:00 AM",
    ];
    reads(&plain, ColumnType::Date, &spellings, "2024-01-31");
    reads(&plain, ColumnType::Date, &["0001-01-01", "1/1/0001"], "0001-01-01");
    reads(&plain, ColumnType::Date, &["02/02/2024", "2 Feb 2024"], "2024-02-02");
    refuses(&plain, ColumnType::Date, &["01/02/2024", "1.2.2024 00:00"], "is ambiguous");
    refuses(&plain, ColumnType::Date, &["31/01/24", "2024-02-30"], "date_format");
    refuses(&plain, ColumnType::Date, &["01.02.2024"], "%d.%m.%Y");
    refuses(&plain, ColumnType::Date, &["45322"], "spreadsheet");
    refuses(&plain, ColumnType::Date, &["2024-01-31 17:00"], "timestamp");
}

#[test]
fn a_date_format_settles_the_order() {
    for format in ["%d/%m/%Y", "dd/mm/yyyy"] {
        let spelling =
            Spelling { date_formats: vec![strptime_format(format)], ..Spelling::default() };
        reads(&spelling, ColumnType::Date, &["01/02/2024", "1/2/2024", "2024-02-01"], "2024-02-01");
        reads(&spelling, ColumnType::Timestamp, &["01/02/2024 9:30"], "2024-02-01T09:30:00Z");
        refuses(
            &spelling,
            ColumnType::Date,
            &["01/31/2024", "01/02/24"],
            "in the format \"%d/%m/%Y\"",
        );
    }
}

#[test]
fn times_are_read_in_their_own_offset_or_the_given_zone() {
    let spelling = Spelling { zone: Some("+01:00".parse().unwrap()), ..Spelling::default() };
    let spellings = [
        "2024-01-31T16:00:00Z",
        "2024-01-31 17:00",
        "2024-01-31 11:00:00.0000000 -05:00",
        "2024-01-31 16:00:00+00",
        "2024-01-31 16:00:00 UTC",
        "Jan 31, 2024, 5:00 pm",
    ];
    reads(&spelling, ColumnType::Timestamp, &spellings, "2024-01-31T16:00:00Z");
    refuses(&spelling, ColumnType::Timestamp, &["2024-01-31 17:00:00.0000001"], "microsecond");
    refuses(&spelling, ColumnType::Timestamp, &["2024-01-31 17:00 EST"], "date_format");
}

#[test]
fn the_last_day_of_the_calendar_is_a_time_like_any_other() {
    let plain = Spelling::default();
    let spellings = ["9999-12-31 23:59:59", "9999-12-31T23:59:59Z"];
    reads(&plain, ColumnType::Timestamp, &spellings, "9999-12-31T23:59:59Z");
}

#[test]
fn booleans_and_bytes_are_read() {
    let plain = Spelling::default();
    reads(&plain, ColumnType::Bool, &["TRUE", "y", "1"], "true");
    reads(&plain, ColumnType::Bool, &["False", "NO", "0"], "false");
    reads(&plain, ColumnType::Bytes, &["00FFa1"], "00ffa1");
    refuses(&plain, ColumnType::Bytes, &["abc", "zz"], "bytes");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_is_read_prints_as_a_spelling_of_itself(text in "[-0-9.,:/ ()+eTZ−é]{0,12}") {
        let point = Spelling::default().with_mark(DecimalMark::Point);
        for (kind, _) in ColumnType::ALL {
            if let Ok(printed) = read(&Spelling::default(), kind, &text) {
                prop_assert_eq!(read(&point, kind, &printed), Ok(printed));
            }
        }
    }

    #[test]
    fn a_cell_fits_a_type_if_and_only_if_it_prints_back(
        text in "-?[0-9]{0,3}(\\.[0-9]{0,3})?|-?[0-9]{17,40}(\\.[0-9]{1,3})?|[0-9]{4}-[01][0-9]-[0-3][0-9]\
            (T[0-2][0-9]:[0-6][0-9]:[0-6][0-9](\\.0{3,5}[0-9])?Z)?"
    ) {
        use ColumnType::{Date, Decimal, Integer, Timestamp};
        for kind in [Integer, Decimal, Date, Timestamp].into_iter().filter(|_| !text.is_empty()) {
            let expected = Value::from(&text).convert(kind).filter(|value| value.to_string() == text);
            let mut value = Value::Null;
            let fits = Spelling::default().fit(untyped(&text), kind, &mut value).is_ok();
            prop_assert_eq!(fits.then_some(value), expected);
        }
    }
}
