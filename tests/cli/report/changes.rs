//! `changes` in each layout, `diff` and `history`.

use ctisam::ColumnType::{Integer, Text};
use ctisam::{FieldType, KeyDef, Segment, SegmentType, TableDef, Value};
use serde_json::json;

use super::formats::byte_records;
use super::{account, bank, columns, commit, day, filled, members};
use crate::support::Sandbox;

#[test]
fn the_envelope_has_exactly_its_members() {
    let rows = bank().ctisam("changes f.ism t --from 1 --to -2 --format jsonl").ok().jsonl();
    let expected = json!({
        "op": "update", "snapshot": 2, "sequence": rows[0]["sequence"].as_u64().unwrap(), "state": 66,
        "record": {"id": -1, "branch": "Rome", "balance": "11.00"},
        "before": {"id": -1, "branch": "Rome", "balance": "10.00"},
        "changed": ["balance"],
        "time": "2024-01-02T17:00:00Z", "context": null, "commit": null,
    });
    assert_eq!(rows[0].to_string(), expected.to_string());
    assert_eq!([&rows[1]["op"], &rows[1]["changed"]], [&json!("delete"), &json!([])]);
    assert_eq!([&rows[2]["op"], &rows[2]["before"]], [&json!("insert"), &json!(null)]);
}

#[test]
fn ranges_kinds_and_conditions_combine() {
    let bank = bank();
    for (flags, member, expected) in [
        ("", "/snapshot", "1 1 1 2 2 2 3 null"),
        ("--from 1", "/op", "update delete insert insert update"),
        ("--from 1 --net", "/op", "update insert update update"),
        ("--from day1 --type insert,DELETE", "/record/id", "2 4 2"),
        ("--where 'id = 2 or id = 4' --type insert --limit 2", "/record/branch", "Oslo Oslo"),
    ] {
        let run = bank.ctisam(&format!("changes f.ism t --format jsonl {flags}")).ok();
        assert_eq!(members(&run, member), expected, "{flags}");
    }
    bank.ctisam("changes f.ism t --from 2 --to 1").exits(3);
    bank.ctisam("changes f.ism t --update-old").exits(2);
    bank.ctisam("changes f.ism t --layout debezium --format csv").exits(2);
}

/// One insert, one delete and two updates of a third record, in four commits.
fn four_commits() -> Sandbox {
    let bank = bank();
    bank.ctisam("snapshot f.ism").ok();
    bank.ctisam("config f.ism --track commits").ok();
    commit(&bank, |tx| _ = tx.table("t").unwrap().store(&account(5, "Kyiv", "1")).unwrap());
    commit(&bank, |tx| _ = tx.table("t").unwrap().delete(4).unwrap());
    commit(&bank, |tx| _ = tx.table("t").unwrap().write(&account(2, "Lima", "7")).unwrap());
    commit(&bank, |tx| {
        tx.set_context("teller 9").unwrap();
        tx.table("t").unwrap().write(&account(2, "Baku", "8")).unwrap();
    });
    bank
}

#[test]
fn cdc_has_sql_servers_operations_and_masks() {
    let bank = four_commits();
    let cdc = |flags| bank.ctisam(&format!("changes f.ism t --from -1 --layout cdc {flags}")).ok();
    let header = "__$start_lsn,__$seqval,__$operation,__$update_mask,id,branch,balance\n";
    assert!(cdc("").stdout.starts_with(header));
    assert_eq!(members(&cdc("--format jsonl"), "/__$operation"), "2 1 4 4");
    assert_eq!(members(&cdc("--format jsonl --net"), "/__$operation"), "2 1 4");
    let all = cdc("--format jsonl --update-old");
    assert_eq!(members(&all, "/__$operation"), "2 1 3 4 3 4");
    assert_eq!(members(&all, "/__$update_mask"), "0x07 0x07 0x04 0x04 0x06 0x06");
    assert_eq!(members(&all, "/balance"), "1 40 0 7 7 8");
    let lsn: Vec<_> = all.jsonl().iter().map(|row| row["__$start_lsn"].as_u64().unwrap()).collect();
    assert!(lsn[0] < lsn[1] && lsn[1] < lsn[2] && lsn[2] == lsn[3] && lsn[3] < lsn[4], "{lsn:?}");
}

#[test]
fn the_ninth_column_is_the_low_bit_of_the_masks_first_byte() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i"].map(|name| (name, Integer));
    let mut row = [1; 9].map(Value::from);
    let sandbox = filled(&columns(&names), [&row]);
    day(&sandbox, 1, |_| {});
    (row[1], row[8]) = (2.into(), 2.into());
    day(&sandbox, 2, |table| _ = table.write(&row).unwrap());
    let run = sandbox.ctisam("changes f.ism t --layout cdc --format jsonl").ok();
    assert_eq!(members(&run, "/__$update_mask"), "0x01FF 0x0102");
}

#[test]
fn debezium_envelopes_carry_the_commit() {
    let bank = four_commits();
    let run = bank.ctisam("changes f.ism t --from -1 --layout debezium").ok();
    assert_eq!(members(&run, "/op"), "c d u u");
    assert_eq!(members(&run, "/source/context"), "null null null teller 9");
    let rows = run.jsonl();
    assert!(rows[0]["before"].is_null() && rows[1]["after"].is_null());
    assert_eq!(rows[1]["before"]["id"], 4);
    assert_eq!([&rows[3]["before"]["branch"], &rows[3]["after"]["branch"]], ["Lima", "Baku"]);
    assert_eq!([&rows[3]["source"]["db"], &rows[3]["source"]["table"]], ["f", "t"]);
    let second_day = bank.ctisam("changes f.ism t --from 1 --limit 1 --layout debezium").ok();
    assert_eq!(second_day.json()["ts_ms"], 1_704_214_800_000_i64);
}

#[test]
fn diff_shows_cells_as_old_and_new() {
    let bank = bank();
    let expected = "t\n\
        ~ id=-1\n    balance: 10.00 → 11.00\n\
        + id=4  branch=Oslo  balance=40\n\
        ~ id=2\n    branch: Oslo → Lima\n    balance: 20.50 → 0\n\
        ~ id=3\n    balance: NULL → 3\n  \
        1 inserted, 3 updated, 0 deleted\n";
    assert_eq!(bank.ctisam("diff f.ism --from 1 --to now").ok().stdout, expected);
    let newest = bank.ctisam("diff f.ism t").ok().says("snapshot 2 with snapshot 3");
    assert!(newest.says("1 open change").stdout.contains("+ id=2  branch=Lima"));
    let coloured = bank.ctisam("diff f.ism --from 1 --to 2 --color always").ok().stdout;
    assert!(coloured.contains("\x1b[31m- id=2  branch=Oslo  balance=20.50\x1b[0m"), "{coloured}");
}

#[test]
fn history_and_diff_follow_changed_columns() {
    let bank = bank();
    day(&bank, 4, |table| {
        table.rename_column("branch", "city").unwrap();
        table.drop_column("balance").unwrap();
        table.add_column("op", Text).unwrap();
        table.write(&[Value::from(2), "Lima".into(), " x".into()]).unwrap();
    });
    let diff = bank.ctisam("diff f.ism").ok().stdout;
    for line in ["branch renamed to city", "op added", "balance dropped", "op: NULL → \" x\""] {
        assert!(diff.contains(line), "{diff}");
    }
    let history = bank.ctisam("history f.ism t 2 --format jsonl").ok();
    assert_eq!(members(&history, "/record/city"), "Oslo Oslo Lima Lima");
    let header = |command| bank.ctisam(command).ok().stdout.lines().next().unwrap().to_owned();
    assert_eq!(header("changes f.ism t"), "_op,snapshot,sequence,id,city,op,changed");
    assert_eq!(header("changes f.ism t --to 3"), "op,snapshot,sequence,id,branch,balance,changed");
    assert_eq!(header("select f.ism t --as-of 3"), "id,branch,balance");
    assert_eq!(header("history f.ism t --scd2"), "id,city,op,valid_from,valid_to,is_current");
}

#[test]
fn changes_of_several_tables_share_their_columns() {
    let bank = bank();
    commit(&bank, |tx| {
        let mut other = tx.create_table("u", &columns(&[("note", Text), ("ID", Text)])).unwrap();
        other.store(&[Value::from("n"), "x".into()]).unwrap();
    });
    let csv = bank.ctisam("diff f.ism --from -1 --to now --format csv").ok().stdout;
    let lines: Vec<&str> = csv.lines().collect();
    assert_eq!(lines[0], "table,op,snapshot,sequence,id,branch,balance,note,changed");
    assert!(
        lines[1].starts_with("t,update,,") && lines[1].ends_with(",3,Bern,3,,balance"),
        "{csv}"
    );
    assert!(lines[2].starts_with("u,insert,,") && lines[2].ends_with(",x,,,n,"), "{csv}");
    let jsonl = bank.ctisam("diff f.ism --from -1 --to now --format jsonl").ok();
    assert_eq!(members(&jsonl, "/table"), "t u");
}

#[test]
fn history_walks_through_deletes_and_freed_changes() {
    let bank = bank();
    let ops =
        |key| members(&bank.ctisam(&format!("history f.ism t {key} --format jsonl")).ok(), "/op");
    assert_eq!(ops("2"), "insert delete insert");
    assert_eq!(ops("-1"), "insert update");
    bank.ctisam("history f.ism t 99").ok().says("no record");
    bank.ctisam("history f.ism t").exits(2);
    bank.ctisam("free f.ism --through 1").ok();
    assert_eq!(ops("-1"), "untracked update");
}

#[test]
fn an_empty_key_part_finds_null_or_else_empty_text() {
    for stored in [Value::Null, Value::from("")] {
        let sandbox = filled(&columns(&[("k", Text)]), [[stored]]);
        assert_eq!(
            members(&sandbox.ctisam("history f.ism t '' --format jsonl").ok(), "/op"),
            "insert"
        );
    }
}

#[test]
fn a_numeric_field_under_an_alpha_key_is_found_as_select_shows_it() {
    let sandbox = Sandbox::new();
    commit(&sandbox, |tx| {
        let definition = TableDef::fixed(3)
            .field("id", 0, 3, FieldType::Zoned(0))
            .key(KeyDef::new("id", [Segment::bytes(0, 3, SegmentType::Alpha)]));
        tx.create_table("t", &definition).unwrap().store(b"007").unwrap();
    });
    for key in ["7", "007"] {
        let history = sandbox.ctisam(&format!("history f.ism t {key} --format jsonl")).ok();
        assert_eq!(members(&history, "/record/id"), "7");
    }
}

#[test]
fn scd2_periods_chain_and_end_at_deletes() {
    let bank = bank();
    day(&bank, 4, |_| {});
    let expected = "id,branch,balance,valid_from,valid_to,is_current\n\
        -1,Rome,10.00,2024-01-01T17:00:00Z,2024-01-02T17:00:00Z,false\n\
        -1,Rome,11.00,2024-01-02T17:00:00Z,,true\n\
        2,Oslo,20.50,2024-01-01T17:00:00Z,2024-01-02T17:00:00Z,false\n\
        2,Lima,0,2024-01-03T17:00:00Z,,true\n\
        3,Bern,,2024-01-01T17:00:00Z,2024-01-04T17:00:00Z,false\n\
        3,Bern,3,2024-01-04T17:00:00Z,,true\n\
        4,Oslo,40,2024-01-02T17:00:00Z,,true\n";
    let scd2 = || bank.ctisam("history f.ism t --scd2 --tz Asia/Tokyo").ok().stdout;
    assert_eq!(scd2(), expected);
    bank.ctisam("free f.ism --through 1").ok();
    assert_eq!(scd2(), expected);
}

#[test]
fn scd2_has_an_end_for_every_version_but_the_current_ones() {
    for sandbox in [bank(), four_commits()] {
        for row in sandbox.ctisam("history f.ism t --scd2 --format jsonl").ok().jsonl() {
            assert_eq!(row["valid_to"].is_null(), row["is_current"] == true, "{row}");
            assert!(row["valid_from"].is_string() && row["valid_from"] != row["valid_to"], "{row}");
        }
    }
}

/// In snapshot 4, account 2 is changed by two commits with a context, and then reverted; account 4
/// is deleted and comes back.
fn several_changes_in_one_snapshot() -> Sandbox {
    let bank = bank();
    for balance in ["7", "8"] {
        commit(&bank, |tx| {
            tx.set_context(&format!("teller {balance}")).unwrap();
            let mut table = tx.table("t").unwrap();
            table.write(&account(2, "Lima", balance)).unwrap();
            table.delete(4).unwrap();
        });
    }
    commit(&bank, |tx| _ = tx.revert(3).unwrap());
    day(&bank, 4, |table| _ = table.write(&account(4, "Oslo", "44")).unwrap());
    day(&bank, 5, |table| _ = table.write(&account(2, "Lima", "9")).unwrap());
    bank
}

#[test]
fn several_changes_in_one_snapshot_each_follow_from_the_one_before() {
    let bank = several_changes_in_one_snapshot();
    let changes =
        |flags| bank.ctisam(&format!("changes f.ism t --from 3 --where 'id = 2' {flags}")).ok();
    let native = changes("--format jsonl");
    assert_eq!(members(&native, "/snapshot"), "4 4 4 5");
    assert_eq!(members(&native, "/before/balance"), "0 7 8 0");
    assert_eq!(members(&native, "/record/balance"), "7 8 0 9");
    assert_eq!(changes("--format jsonl --net --to 4").stdout, "");

    let cdc = changes("--layout cdc --format jsonl").jsonl();
    assert!(cdc.iter().map(|row| row["__$start_lsn"].as_u64().unwrap()).is_sorted_by(|a, b| a < b));
    let debezium = changes("--layout debezium");
    assert_eq!(members(&debezium, "/source/context"), "teller 7 teller 8 null null");
    assert!(debezium.jsonl().iter().map(|row| row["ts_ms"].as_i64().unwrap()).is_sorted());
}

#[test]
fn scd2_has_no_empty_period_and_agrees_with_each_snapshot() {
    let bank = several_changes_in_one_snapshot();
    let versions = bank.ctisam("history f.ism t --scd2 --format jsonl").ok().jsonl();
    let time = |row: &serde_json::Value, name| row[name].as_str().unwrap_or("9999").to_owned();
    assert!(versions.iter().all(|row| time(row, "valid_from") < time(row, "valid_to")));
    let record =
        |row: &serde_json::Value| ["id", "branch", "balance"].map(|name| row[name].clone());
    for day in 1..=5 {
        let at = format!("2024-01-0{day}T17:00:00Z");
        let valid = versions
            .iter()
            .filter(|it| (time(it, "valid_from")..time(it, "valid_to")).contains(&at));
        let table = bank.ctisam(&format!("select f.ism t --as-of {day} --format jsonl")).ok();
        assert!(valid.map(record).eq(table.jsonl().iter().map(record)), "day {day}");
    }
}

#[test]
fn byte_records_with_no_fields_show_as_one_column() {
    let sandbox = byte_records(TableDef::fixed(3), &[b"a1 "]);
    day(&sandbox, 1, |_| {});
    day(&sandbox, 2, |table| _ = table.write(b"a\xff2").unwrap());
    let diff = sandbox.ctisam("diff f.ism").ok().stdout;
    assert!(diff.contains("~ key=a\n    record: \"a1 \" → a\\xff2\n"), "{diff}");
    let history = sandbox.ctisam("history f.ism t a --format jsonl").ok();
    assert_eq!(members(&history, "/record/record"), "a1  61ff32");
    assert_eq!(members(&history, "/changed"), "[] [record]");
}

#[test]
fn a_table_has_no_history_from_before_it_was_tracked() {
    let bank = bank();
    commit(&bank, |tx| {
        let definition = columns(&[("id", Integer)]).tracked(false);
        tx.create_table("u", &definition).unwrap().store(&[Value::from(1)]).unwrap();
    });
    for command in ["changes f.ism u", "diff f.ism u", "history f.ism u --scd2"] {
        assert_eq!(bank.ctisam(command).exits(3).says("not tracked").stdout, "");
    }
    bank.ctisam("diff f.ism").ok();
    commit(&bank, |tx| tx.table("u").unwrap().track().unwrap());
    assert_eq!(bank.ctisam("diff f.ism").exits(5).stdout, "");
    let since_tracked = || {
        let row = bank.ctisam("history f.ism u --scd2 --format jsonl").ok().json();
        assert!(row["valid_from"].as_str() >= Some("2024-01-04"), "{row}");
    };
    since_tracked();
    day(&bank, 4, |_| {});
    since_tracked();
}
