//! Extracts whose columns change.

use super::Staging;

#[test]
fn text_is_kept_exactly() {
    let staging = Staging::with("id,v\n004,NA\n4, a \n5,\n", "");
    let rows = staging.select("--format jsonl");
    let expected = r#"{"id":"004","v":"NA"} {"id":"4","v":" a "} {"id":"5","v":null} "#;
    assert_eq!(rows.replace('\n', " "), expected);
    assert_eq!(staging.counts("id,v\n004,NA\n4, a \n5,-\n", "--null NA --null -"), [0, 1, 0]);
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
fn a_new_and_a_missing_column_need_rename_or_evolve() {
    let staging = Staging::with("id,name\n1,a\n", "");
    staging.refuses("id,title\n1,a\n", "").says("--rename name=title").says("--evolve");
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
    staging.0.ctisam("select f.ism t --as-of 1").exits(5).says(&archived[0]);
}

#[test]
fn a_name_with_a_comma_stands_in_quotes() {
    let staging = Staging::new();
    staging.load("\"a,b\",c\n1,2\n", r#"--key '"a,b"' --type '"a,b=integer"'"#).ok();
    assert_eq!(staging.select("--format jsonl"), "{\"a,b\":1,\"c\":2}\n");
}

#[test]
fn a_full_load_may_lack_a_column_only_with_evolve() {
    let staging = Staging::with("id,v,w\n1,a,x\n2,b,\n", "");
    staging.refuses("id,v\n1,a\n2,b\n", "--force").says("it lacks \"w\"").says("--evolve");
    staging.load("id,v\n1,a\n2,b\n", "--evolve").ok().says("column \"w\" is missing");
    assert_eq!(staging.rows(), "id,v,w\n1,a,\n2,b,\n");
    let later = staging.load("id,v,u\n1,a,\n2,b,\n", "").ok();
    assert_eq!(later.stderr, "", "a column that is long gone is no sign of a rename");
    assert_eq!(staging.counts("id,v,w\n1,a,x\n2,b,\n", ""), [0, 1, 0]);
    assert_eq!(staging.select("--as-of 1"), "id,v,w\n1,a,x\n2,b,\n");
}

#[test]
fn an_upsert_leaves_absent_columns_as_they_are() {
    let staging = Staging::with("id,v,w\n1,a,x\n2,b,y\n", "");
    assert_eq!(staging.counts("id,w\n1,\n2,y\n3,z\n", "--mode upsert"), [1, 1, 0]);
    assert_eq!(staging.rows(), "id,v,w\n1,a,\n2,b,y\n3,,z\n");
    assert_eq!(staging.counts("id,w\n2,y\n", "--mode append"), [0, 0, 0]);
    staging.refuses("id,u\n1,a\n", "--mode upsert").says("looks like a rename");
}

#[test]
fn two_columns_can_swap_their_names_and_the_flags_may_stay() {
    let (staging, swapped) = (Staging::with("id,a,b\n1,x,5\n", "--ignore a"), "id,b,a\n1,x,5\n");
    for _ in 0..2 {
        assert_eq!(staging.counts(swapped, "--rename a=b --rename b=a --type a=integer"), [0; 3]);
        assert_eq!(staging.rows(), swapped);
    }
    assert_eq!(staging.counts("id,b,a\n1,y,5\n", ""), [0; 3], "the ignored column is now b");
    assert_eq!(staging.counts("id,b,c\n1,5,x\n", "--rename a=b --rename b=c"), [0; 3]);
    assert_eq!(staging.select("--as-of 1"), "id,a,b\n1,x,5\n");
}

#[test]
fn an_excluded_column_never_reaches_the_file() {
    let extract = "id,ssn,card,v\n1,hush-1,hush-2,a\n";
    let staging = Staging::new();
    staging.refuses(extract, "--key id --exclude snn").says("\"snn\"");
    staging.refuses(extract, "--key id --exclude id").says("key");
    staging.load(extract, "--key id --exclude SSN,card").ok();
    assert_eq!(staging.counts(extract, "--exclude ssn"), [0, 0, 0]);
    staging.refuses(extract.replace("ssn", "social"), "").says("--exclude social");
    staging.0.ctisam("rollback f.ism --to 0 --yes").ok();
    assert_eq!(staging.counts(extract, ""), [1, 0, 0]);
    assert_eq!(staging.rows(), "id,v\n1,a\n");
    assert!(!staging.0.read("f.ism").windows(4).any(|bytes| bytes == b"hush"));

    staging.refuses(extract, "--exclude v").says("its history will keep");
    assert_eq!(staging.counts(extract, "--exclude ''"), [0, 1, 0]);
}
