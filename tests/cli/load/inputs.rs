//! One extract, saved in many ways.

use super::{Staging, counts};

const SAMPLE: &str = "\
id,name,opened,balance
1,Åse Berg,2021-03-04,1250.50
2,Bo Lind,2022-11-25,-30.00
3,,2020-01-02,
";

fn sample() -> Staging {
    Staging::with(SAMPLE, "--type id=integer,opened=date,balance=decimal")
}

fn each_line(change: impl Fn(&str) -> String) -> String {
    SAMPLE.lines().map(|line| change(line) + "\n").collect()
}

fn with_header(header: &str) -> String {
    SAMPLE.replace("id,name,opened,balance", header)
}

#[test]
fn resavings_change_nothing() {
    let staging = sample();
    let quoted = each_line(|line| format!("\"{}\"", line.replace(',', "\",\"")));
    for resaved in [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        SAMPLE.replace('\n', "\n\n  \n,,,\n"),
        SAMPLE.trim_end().into(),
        SAMPLE.replace(',', ";"),
        SAMPLE.replace(',', "\t"),
        SAMPLE.replace(',', "|"),
        format!("\u{feff}{quoted}"),
        format!("\u{feff}\u{feff}{quoted}"),
        format!("sep=;\n{}", SAMPLE.replace(',', ";")),
        format!("Accounts, by id\n\"Draft\nExported:,today,,\n,,,\n{SAMPLE}"),
        with_header(" ID , Name\t,\u{a0}OPENED,bal\u{feff}ance"),
        with_header("\"id\" , \"name\",\"opened \",\"balance\" "),
        each_line(|line| line.rsplit(',').collect::<Vec<_>>().join(",")),
        each_line(|line| format!(",{line},,")),
        SAMPLE.replace("1250.50", "\"1,250.5\"").replace("-30.00", "(30)"),
        SAMPLE.replace("2021-03-04", "4 Mar 2021").replace("2022-11-25", "25.11.2022"),
    ] {
        let run = staging.load(&resaved, "").ok();
        assert_eq!((counts(&run), &*run.stderr), ([0, 0, 0], ""), "{resaved:?}");
    }
    assert_eq!(staging.rows(), SAMPLE);
}

#[test]
fn ambiguous_resavings_are_refused_until_their_flag_is_given() {
    let staging = sample();
    let latin1: Vec<u8> = SAMPLE.chars().map(|letter| letter as u8).collect();
    let utf16: Vec<u8> = SAMPLE.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (resaved, flag, value) in [
        (latin1.clone(), "--encoding", "latin-1"),
        (utf16.clone(), "--encoding", "utf-16le"),
        (SAMPLE.replace(',', ";").replace('.', ",").into(), "--decimal-comma", ""),
        (SAMPLE.replace("2021-03-04", "3/4/2021").into(), "--date-format", "%m/%d/%Y"),
        (SAMPLE.replace(',', "^").into(), "--delimiter", "^"),
    ] {
        staging.refuses(&resaved, "").says(flag);
        assert_eq!(staging.counts(&resaved, &format!("{flag} {value}")), [0, 0, 0], "{flag}");
    }
    assert_eq!(staging.counts([b"\xff\xfe", &utf16[..]].concat(), ""), [0, 0, 0]);
    staging.refuses(&latin1, "--encoding utf-8").says("line 2, column \"name\": the byte 0xC5");
    staging.refuses(b"id,name\n1,\x81\n", "--encoding shift_jis").says("not Shift_JIS");
    staging.refuses(b"id,a,b\n1,\xc3,\xa5\n", "--evolve").says("line 2, column \"a\"");
}

#[test]
fn a_space_after_each_separator_is_kept_with_a_warning() {
    let staging = Staging::new();
    staging.load("id, v\n1, a\n", "--key id").ok().says("never trimmed");
    assert_eq!(staging.select("--format jsonl"), "{\"id\":\"1\",\"v\":\" a\"}\n");
}

#[test]
fn points_that_could_all_group_thousands_get_a_warning_among_semicolons() {
    let staging = Staging::with("id,n\n1,1.234\n", "--type n=decimal");
    staging.load("id;n\n1;1.234\n2;7\n", "").ok().says("line 2").says("--decimal-comma");
    assert_eq!(staging.load("id;n\n1;1.234\n2;7\n", "--decimal-point").ok().stderr, "");
    assert_eq!(staging.load("id;n\n1;1.234\n2;7.5\n", "").ok().stderr, "");
}

#[test]
fn a_bad_header_is_refused() {
    let staging = sample();
    staging.refuses(with_header("no,name,opened,balance"), "").says("key \"id\"").says("\"no\"");
    staging.refuses(with_header("id,name,NAME,balance"), "").says("two columns");
    staging.refuses(with_header("id,name,,balance"), "--evolve").says("line 2, column 3");
}

#[test]
fn files_that_are_not_text_are_refused_as_such() {
    let staging = sample();
    for (name, cause) in [("out.parquet", "Parquet"), ("out.xlsx", "spreadsheet")] {
        staging.0.ctisam(&format!("select f.ism t --output {name}")).ok();
        staging.refuses(staging.0.read(name), "").says(cause).says("CSV");
    }
    staging.refuses(staging.0.read("f.ism"), "").says("database");
}

#[test]
fn gzip_and_standard_input_are_read() {
    let staging = sample();
    for line in [
        "gzip -k in.csv && ctisam load f.ism t in.csv.gz",
        "ctisam load f.ism t - <in.csv",
        "(head -2 in.csv | gzip; tail -n +3 in.csv | gzip) | ctisam load f.ism t -",
        "ctisam select f.ism t --format jsonl | gzip >IN.JSONL.GZ; ctisam load f.ism t IN.JSONL.GZ",
    ] {
        assert_eq!(counts(&staging.0.shell(&format!("{line} --json")).ok()), [0, 0, 0], "{line}");
    }
    let whole = staging.0.read("in.csv.gz");
    staging.refuses(&whole[..whole.len() - 4], "").says("cut short");
}

#[test]
fn rows_may_straddle_reads() {
    let long = "é\"\"\r\n".repeat(100_000);
    let rows: String = (0..30_000).map(|id| format!("{id:05},\"row \"\"{id}\"\"\"\n")).collect();
    let extract = format!("id,v\n{rows}x,\"{long}\"\n");
    let staging = Staging::with(&extract, "");
    assert!(staging.rows() == extract);
    staging.refuses(extract + "y\n", "").says("line 130003");
}

#[test]
fn jsonl_keeps_digits_and_tells_empty_text_from_null() {
    let staging = Staging::new();
    let extract = r#"{"id":1,"n":0.12345678901234567890123,"v":""}

        {"v":null,"ID":"2"}
        {"id":3,"v":"\u00c5","tags":["a",true]}"#;
    staging.load_named("in.jsonl", extract, "--key id --type id=integer,n=decimal").ok();
    let expected = r#"{"id":1,"n":"0.12345678901234567890123","v":"","tags":null}
{"id":2,"n":null,"v":null,"tags":null}
{"id":3,"n":null,"v":"Å","tags":"[\"a\",true]"}
"#;
    assert_eq!(staging.select("--format jsonl"), expected);
    assert_eq!(staging.counts(expected, "--input-format jsonl"), [0, 0, 0]);
}

#[test]
fn bad_jsonl_is_refused_with_its_line() {
    let staging = Staging::with("id,v\n1,a\n", "");
    for line in [r#"{"id":2,"v":"#, r#"[{"id":2}]"#, r#"{"id":2},"#, r#"{"id":2,"v":1,"V":2}"#] {
        staging.refuses(format!("{{\"id\":1}}\n{line}\n"), "--input-format jsonl").says("line 2");
    }
    staging.refuses("{\"v\":1}\n", "--input-format jsonl").says("key column \"id\"");
    staging.refuses("{\"id\":1}\n", "").says("--input-format jsonl");
}
