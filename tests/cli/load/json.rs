//! JSONL, and JSON arrays.

use super::{Staging, counts};

impl Staging {
    #[track_caller]
    fn load_json(&self, extract: &str, flags: &str) -> [u64; 3] {
        counts(&self.load_named("in.json", extract, &format!("--key id {flags}")).ok())
    }
}

#[test]
fn numbers_keep_their_digits_and_empty_text_is_not_null() {
    let staging = Staging::new();
    let extract = r#"{"id":1,"n":0.12345678901234567890123,"v":""}

        {"v":null,"ID":"2"}
        {"id":3,"v":"\u00c5","tags":["a",true]}"#;
    staging.load_json(extract, "--type id=integer");
    let expected = r#"{"id":1,"n":"0.12345678901234567890123","v":"","tags":null}
{"id":2,"n":null,"v":null,"tags":null}
{"id":3,"n":null,"v":"Å","tags":"[\"a\",true]"}
"#;
    assert_eq!(staging.select("--format jsonl"), expected);
    assert_eq!(staging.counts(expected, "--input-format jsonl"), [0, 0, 0]);
    assert_eq!(staging.types(), "id=integer,n=decimal,v=text,tags=text");
}

#[test]
fn members_bring_their_own_types() {
    let extract = r#"{"id":1,"whole":5,"small":1e-05,"yes":true,"zip":"123","mixed":1}
        {"id":2,"whole":-7,"small":2,"yes":false,"zip":"456","mixed":"2"}"#;
    let staging = Staging::new();
    staging.load_json(extract, "");
    assert_eq!(staging.types(), "id=text,whole=integer,small=decimal,yes=bool,zip=text,mixed=text");
    assert_eq!(staging.load_json(&extract.replace("false", "\"maybe\""), ""), [0, 1, 0]);
    assert_eq!(
        staging.rows(),
        "id,whole,small,yes,zip,mixed\n1,5,0.00001,true,123,1\n2,-7,2,maybe,456,2\n"
    );
}

#[test]
fn a_remembered_decimal_comma_does_not_reach_json() {
    let staging = Staging::with("id;n\n1;1,25\n", "--type n=decimal --decimal-comma");
    assert_eq!(staging.load_json(r#"{"id":1,"n":1.250}"#, ""), [0, 0, 0]);
    staging.refuses_named("in.json", r#"{"id":1,"n":"1.250"}"#, "").says("ambiguous");
}

#[test]
fn the_order_and_spacing_within_a_member_are_no_change() {
    let staging = Staging::new();
    staging.load_json(r#"{"id":1,"o":{"a":1,"b":[{"x":"å","y":1.50}]}}"#, "");
    let respelled = r#"{"id":1,"o":{"b": [ {"y": 1.50, "x": "\u00e5"} ], "a": 1}}"#;
    assert_eq!(staging.load_json(respelled, ""), [0, 0, 0]);
    assert_eq!(staging.load_json(&respelled.replace("1}", "2}"), ""), [0, 1, 0]);
    let deep = format!("{{\"id\":1,\"o\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    staging.refuses_named("in.json", deep, "").says("too deep");
}

#[test]
fn members_that_come_and_go_are_no_rename() {
    let staging = Staging::new();
    staging.load_json(r#"[{"id":1,"v":"a","note":"x"},{"id":2,"v":"b"}]"#, "");
    assert_eq!(
        staging.load_json(r#"[{"id":1,"v":"a"},{"id":2,"v":"b","tag":"y"}]"#, ""),
        [0, 2, 0]
    );
    staging
        .refuses_named("in.json", r#"[{"id":1,"w":"a"},{"id":2,"w":"b"}]"#, "")
        .says("--rename v=w");
    staging.refuses_named("in.json", r#"[{"id":1},{"id":2}]"#, "").says("it lacks \"v\"");
}

#[test]
fn an_upsert_leaves_what_an_object_does_not_mention() {
    let staging = Staging::with("id,v,w\n1,a,x\n2,b,y\n", "");
    let patches = r#"[{"id":1,"v":null},{"id":2,"w":"z","new":5}]"#;
    assert_eq!(staging.load_json(patches, "--mode upsert"), [0, 2, 0]);
    assert_eq!(staging.rows(), "id,v,w,new\n1,,x,\n2,b,z,5\n");
}

#[test]
fn an_array_is_read_across_reads_in_any_layout() {
    let items: Vec<String> =
        (0..20_000).map(|id| format!("{{\"id\":{id},\"n\":-{id}.5e0,\"v\":\"],é\"}}")).collect();
    let staging = Staging::new();
    assert_eq!(staging.load_json(&items.join("\n"), ""), [20_000, 0, 0]);
    assert_eq!(staging.load_json(&format!("[{}]", items.join(",")), ""), [0, 0, 0]);
    let pretty = format!("\u{feff} [\r\n{}\r\n]\r\n", items.join(" ,\r\n").replace(":", ":\n  "));
    assert_eq!(staging.load_json(&pretty, ""), [0, 0, 0]);
}

#[test]
fn bad_json_is_refused_with_its_place() {
    let staging = Staging::with("id,v\n1,a\n", "");
    for line in [r#"{"id":2,"v":"#, r#"[{"id":2}]"#, r#"{"id":2},"#, r#"{"id":2,"v":1,"V":2}"#] {
        staging
            .refuses_named("in.json", format!("{{\"id\":1,\"v\":\"a\"}}\n{line}\n"), "")
            .says("line 2");
    }
    for rest in ["", ",", ",{\"id\":2", ",5]", ",]", "{\"id\":2}]", ",{\"id\":x}]"] {
        staging
            .refuses_named("in.json", format!("[{{\"id\":1,\"v\":\"a\"}}{rest}"), "")
            .says("row 2");
    }
    staging.refuses_named("in.json", "[{\"id\":1},]", "").says("expected value");
    staging.refuses_named("in.json", "[][]", "").says("more follows");
    staging.refuses_named("in.json", "[ ]", "").says("no rows");
    staging.refuses_named("in.json", r#"{"id":1,"v":"a"}"#, "--columns id").says("no meaning");
    staging.refuses_named("in.json", r#"[{"id":1,"v":1},{"id":1,"v":2}]"#, "").says("rows 1 and 2");
    staging.refuses_named("in.json", "{\"v\":1}\n", "").says("key column \"id\"");
    staging.refuses("{\"id\":1,\"v\":\"a\"}\n", "").says("--input-format jsonl");
}

#[test]
fn a_stray_text_that_would_respell_a_column_is_named_as_the_cause() {
    let (staging, rows) = (Staging::new(), "{\"id\":1,\"v\":1e-05}\n{\"id\":2,\"v\":2e-05}\n");
    staging.load_named("in.jsonl", rows, "--key id").ok();
    let extract = format!("{rows}{{\"id\":3,\"v\":\"n/a\"}}");
    staging.refuses_named("in.jsonl", &extract, "").says("line 3").says("give --null n/a");
    staging.load_named("in.jsonl", &extract, "--null n/a").ok();
    assert_eq!(staging.rows(), "id,v\n1,0.00001\n2,0.00002\n3,\n");
}
