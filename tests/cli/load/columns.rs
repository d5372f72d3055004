//! Types, and extracts whose columns change.

use super::Staging;

#[test]
fn typed_columns_compare_by_value_and_text_by_its_letters() {
    let staging = Staging::with("id,v\n1,1.5\n", "--type v=decimal");
    assert_eq!(staging.counts("id,v\n1,1.50\n", ""), [0, 0, 0]);
    assert_eq!(Staging::with("id,v\n1,1.5\n", "").counts("id,v\n1,1.50\n", ""), [0, 1, 0]);
}

#[test]
fn text_is_kept_exactly() {
    let staging = Staging::with("id,v\n004,NA\n4, a \n5,\n", "");
    let rows = staging.select("--format jsonl");
    let expected = r#"{"id":"004","v":"NA"} {"id":"4","v":" a "} {"id":"5","v":null} "#;
    assert_eq!(rows.replace('\n', " "), expected);
    assert_eq!(staging.counts("id,v\n004,NA\n4, a \n5,-\n", "--null NA --null -"), [0, 1, 0]);
}

#[test]
fn a_misfit_is_refused_with_its_line_its_column_and_a_flag() {
    let staging = Staging::with("id,n,day\n1,5,2024-01-31\n", "--type n=integer,day=date");
    for (row, column, flag) in [
        ("2,n/a,", "n", "--null \"n/a\""),
        ("2,1.5,", "n", "--type"),
        ("2,\"1,0\",", "n", "--decimal-comma"),
        ("2,,01/02/2024", "day", "--date-format"),
    ] {
        let place = format!("line 3, column \"{column}\"");
        staging.refuses(format!("id,n,day\n1,5,\n{row}\n"), "").says(&place).says(flag);
    }
}

#[test]
fn times_without_an_offset_are_in_the_given_zone_or_utc() {
    let staging = Staging::with("id,at\n1,2024-01-31 17:00\n", "--type at=timestamp");
    let run = staging.0.shell("TZ=EST5 ctisam load f.ism t in.csv --json").ok();
    assert_eq!(super::counts(&run), [0, 0, 0]);
    assert_eq!(staging.counts("id,at\n1,2024-01-31 18:00\n", "--tz +01:00"), [0, 0, 0]);
    assert_eq!(staging.counts("id,at\n1,2024-01-31 18:00\n", ""), [0, 0, 0], "it is remembered");
    assert_eq!(staging.counts("id,at\n1,2024-01-31 17:00\n", "--tz UTC"), [0, 0, 0]);
    assert_eq!(staging.counts("id,at\n1,2024-01-31 17:00\n", ""), [0, 0, 0]);
}

#[test]
fn types_widen_and_never_narrow() {
    let staging = Staging::with("id,v\n1,5\n2,6\n", "--type v=integer");
    assert_eq!(staging.counts("id,v\n1,5.0\n2,6.5\n", "--type v=decimal"), [0, 1, 0]);
    staging.refuses("id,v\n1,5\n", "--type v=integer").says("never narrow");
    staging.refuses("id,v\n1,5\n", "--type w=integer").says("\"w\"");
    assert_eq!(staging.counts("id,v\n1,5\n2,6.5\n3,n/a\n", "--type v=text"), [1, 0, 0]);
}

#[test]
fn a_new_column_changes_the_rows_that_have_a_value_in_it() {
    let staging = Staging::with("id,v\n1,a\n2,b\n", "");
    assert_eq!(staging.counts("w,id,v\n7,1,a\n,2,b\n", "--type w=integer"), [0, 1, 0]);
    assert_eq!(staging.counts("w,id,v\n07,1,a\n,2,b\n", ""), [0, 0, 0]);
    assert_eq!(staging.select("--as-of 1"), "id,v\n1,a\n2,b\n");
}

#[test]
fn a_table_can_grow_to_the_most_columns_in_one_load() {
    let staging = Staging::with("id\n1\n", "");
    let header: String = (1..ctisam::limits::COLUMNS).map(|number| format!(",c{number}")).collect();
    let extract = format!("id{header}\n1{header}\n");
    assert_eq!(staging.counts(&extract, ""), [0, 1, 0]);
    assert!(staging.rows() == extract);
}

#[test]
fn a_missing_column_becomes_null_and_can_come_back() {
    let staging = Staging::with("id,v,w\n1,a,x\n2,b,\n", "");
    staging.load("id,v\n1,a\n2,b\n", "").ok().says("column \"w\" is missing");
    assert_eq!(staging.rows(), "id,v,w\n1,a,\n2,b,\n");
    let later = staging.load("id,v,u\n1,a,\n2,b,\n", "").ok();
    assert_eq!(later.stderr, "", "a column that is long gone is no sign of a rename");
    assert_eq!(staging.counts("id,v,w\n1,a,x\n2,b,\n", ""), [0, 1, 0]);
    assert_eq!(staging.select("--as-of 1"), "id,v,w\n1,a,x\n2,b,\n");
}

#[test]
fn a_new_and_a_missing_column_need_rename_or_evolve() {
    let staging = Staging::with("id,name\n1,a\n", "");
    staging.refuses("id,title\n1,a\n", "").says("--rename \"name=title\"").says("--evolve");
    staging.refuses("id,title\n1,a\n", "--rename name=typo").says("\"typo\"");
    assert_eq!(staging.counts("id,title\n1,a\n", "--evolve --dry-run"), [0, 1, 0]);
    for _ in 0..2 {
        assert_eq!(staging.counts("no,title\n1,a\n", "--rename Name=title --rename id=no"), [0; 3]);
    }
    assert_eq!(staging.rows(), "no,title\n1,a\n");
    assert_eq!(staging.select("--as-of 1"), "id,name\n1,a\n");
}

#[test]
fn a_difference_in_ignored_columns_alone_is_no_change() {
    let staging = Staging::with("id,v,at\n1,a,mon\n2,b,mon\n", "--ignore at");
    assert_eq!(staging.counts("id,v,at\n1,a,tue\n2,x,tue\n", ""), [0, 1, 0]);
    assert_eq!(staging.rows(), "id,v,at\n1,a,mon\n2,x,tue\n");
    let renamed = "id,v,day\n1,a,wed\n2,x,wed\n";
    assert_eq!(staging.counts(renamed, "--rename at=day"), [0, 0, 0]);
    staging.refuses(renamed, "--ignore id").says("key");
    assert_eq!(staging.counts(renamed, ""), [0, 0, 0]);
    assert_eq!(staging.counts(renamed, "--ignore ''"), [0, 2, 0]);
}

#[test]
fn an_index_is_added_once_and_kept() {
    let staging = Staging::with("id,city,v\n1,Rome,b\n2,Oslo,b\n", "--index city");
    staging.load("id,city,v\n1,Rome,b\n2,Oslo,b\n3,Oslo,a\n", "--index CITY --index city,v").ok();
    assert_eq!(staging.select("--by city"), "id,city,v\n2,Oslo,b\n3,Oslo,a\n1,Rome,b\n");
    assert_eq!(staging.select("--by 2"), "id,city,v\n3,Oslo,a\n2,Oslo,b\n1,Rome,b\n");
}

#[test]
fn another_key_needs_rekey_which_archives_the_table() {
    let extract = "id,code,n\n1,b,10\n2,a,9\n";
    let staging = Staging::with(extract, "--type n=integer --index n");
    staging.refuses(extract, "--key code").says("--rekey");
    staging.refuses(extract, "--type id=integer").says("--rekey");
    assert!(staging.load(extract, "--key ID --rekey").ok().json()["archived_as"].is_null());

    let archived = ["--key code", "--key id,code"].map(|key| {
        let report = staging.load(extract, &format!("{key} --rekey")).ok().json();
        report["archived_as"].as_str().unwrap().to_owned()
    });
    assert!(archived[0].starts_with("t_20") && archived[0] != archived[1], "{archived:?}");
    let past = staging.0.ctisam(&format!("select f.ism {} --as-of 1", archived[0])).ok();
    assert_eq!(past.stdout, extract);
    assert_eq!(staging.select("--by n"), "id,code,n\n2,a,9\n1,b,10\n");
}

#[test]
fn a_name_with_a_comma_stands_in_quotes() {
    let staging = Staging::new();
    staging.load("\"a,b\",c\n1,2\n", r#"--key '"a,b"' --type '"a,b=integer"'"#).ok();
    assert_eq!(staging.select("--format jsonl"), "{\"a,b\":1,\"c\":\"2\"}\n");
}

#[test]
fn a_forgotten_type_is_given_with_rekey() {
    let extract = "id,n\n1,007\n";
    let staging = Staging::with(extract, "");
    staging.refuses(extract, "--type n=integer").says("--rekey");
    let archived =
        || staging.load(extract, "--type n=integer --rekey").ok().json()["archived_as"].take();
    assert!(archived().is_string());
    assert!(archived().is_null(), "a script may keep the flags");
    assert_eq!(staging.rows(), "id,n\n1,7\n");
}

#[test]
fn a_column_keeps_to_one_order_of_day_and_month() {
    let staging = Staging::with(
        "id,a,b\n1,13/01/2024,1/13/2024\n2,13 Jan 2024,2024-01-13\n",
        "--type a=date,b=timestamp",
    );
    let mixed = "id,a,b\n1,13/01/2024,\n2,01/13/2024,\n";
    staging.refuses(mixed, "").says("line 3, column \"a\"").says("from line 2");
}

#[test]
fn a_new_zone_that_changes_rows_draws_a_warning() {
    let extract = "id,at\n1,2024-01-31 17:00\n";
    let staging = Staging::with(extract, "--type at=timestamp");
    staging.load(extract, "--tz +01:00").ok().says("read in UTC, and are now read in +01:00");
    assert_eq!(staging.load("id,at\n1,2024-01-31 18:00\n", "--tz +01:00").ok().stderr, "");
}

#[test]
fn info_shows_what_a_table_remembers() {
    let staging = Staging::with("id,v\n1,a\n", "--ignore v --max-deleted 10 --tz +01:00");
    let expected = serde_json::json!({"ignore": ["v"], "max_deleted": 10.0, "max_changed": null, "tz": "+01:00"});
    assert_eq!(staging.0.ctisam("info f.ism --json").ok().json()["tables"][0]["load"], expected);
    let shown = staging.0.ctisam("info f.ism").ok().stdout;
    assert!(
        shown.contains("loads with --ignore [\"v\"]") && !shown.contains("max-changed"),
        "{shown}"
    );
}
