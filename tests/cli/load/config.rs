//! Several extracts as one load.

use crate::support::Sandbox;

const JOB: &str = r#"
[[table]]
name = "accounts"
input = "accounts.csv"
key = "id"
type = { balance = "decimal" }
decimal-comma = true
max_deleted = 10
index = [["branch", "id"], "balance"]

[[table]]
name = "moves"
input = "moves.jsonl"
key = ["account", "no"]
mode = "append"
tz = "Europe/Oslo"
expect_sum = ["amount=5"]
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("in")).unwrap();
    sandbox.write("in/night.toml", JOB);
    sandbox.write("in/accounts.csv", "id;branch;balance\n1;Oslo;1.250\n2;Rome;0,5\n");
    sandbox.write("in/moves.jsonl", r#"{"account":1,"no":1,"amount":5}"#);
    sandbox
}

#[test]
fn the_tables_share_one_snapshot_that_lists_their_inputs() {
    let sandbox = sandbox();
    let report =
        sandbox.ctisam("load f.ism --config in/night.toml --label night --json").ok().json();
    assert_eq!(
        [&report["snapshot"], &report["inserted"], &report["tables"][1]["inserted"]],
        [1, 3, 1]
    );
    let rows = sandbox.ctisam("select f.ism accounts --as-of night --by balance").ok().stdout;
    assert_eq!(rows, "id,branch,balance\n2,Rome,0.5\n1,Oslo,1250\n");
    let view = ctisam::Database::open(sandbox.path("f.ism")).unwrap().read().unwrap();
    let inputs: Vec<String> = view
        .snapshot(1)
        .unwrap()
        .inputs
        .into_iter()
        .map(|it| it.name + " " + &it.table.unwrap())
        .collect();
    assert_eq!(
        (view.snapshot_count(), inputs),
        (1, vec!["accounts.csv accounts".into(), "moves.jsonl moves".into()])
    );
}

#[test]
fn one_refusal_undoes_them_all_and_its_hint_is_an_entry() {
    let sandbox = sandbox();
    let load = |flags: &str| sandbox.ctisam(&format!("load f.ism --config in/night.toml {flags}"));
    load("--dry-run").ok().says("moves: 1 row read");
    assert!(!sandbox.path("f.ism").exists());
    load("").ok();
    sandbox.write("in/accounts.csv", "id;branch;balance\n1;Oslo;7\n");
    sandbox.write("in/moves.jsonl", r#"{"account":1,"no":1,"amount":5,"note":"x"}"#);
    load("").exits(3).says("into \"accounts\"").says("set force = true");
    load("--force").exits(3).says("into \"moves\"").says("set mode = \"upsert\"");
    assert!(sandbox.ctisam("select f.ism accounts").ok().stdout.contains("Rome"));

    sandbox.write(
        "in/night.toml",
        JOB.replace("\"append\"", "\"upsert\"").replace("index", "force = true\nindex"),
    );
    load("").ok().says("snapshot 2: 2 rows read, 0 inserted, 2 updated, 1 deleted");
}

#[test]
fn a_bad_job_file_is_refused_with_its_cause() {
    let sandbox = sandbox();
    for (old, new, cause) in [
        ("mode", "mood", "[[table]] 2: \"mood\" is no flag"),
        ("\"append\"", "\"apend\"", "possible values"),
        ("= true", "= \"yes\"", "true or false"),
        ("name = \"moves\"", "", "name = "),
        ("\"moves\"", "\"ACCOUNTS\"", "twice"),
        ("[[table]]\nname = \"accounts\"", "dry_run = true\n[[table]]", "outside any [[table]]"),
        ("max_deleted = 10", "max_deleted =", "line 8"),
        ("[[table]]", "[[tables]]", "no [[table]]"),
    ] {
        sandbox.write("in/night.toml", JOB.replace(old, new));
        sandbox.ctisam("load f.ism --config in/night.toml").exits(3).says(cause);
    }
    for arguments in ["t in.csv --config in/night.toml", "--config in/night.toml --key id", "t"] {
        sandbox.ctisam(&format!("load f.ism {arguments}")).exits(2);
    }
    assert!(!sandbox.path("f.ism").exists());
}

#[test]
fn false_takes_back_a_switch_that_the_table_remembers() {
    let sandbox = sandbox();
    sandbox.ctisam("load f.ism --config in/night.toml").ok();
    sandbox.write("in/night.toml", JOB.replace("comma = true", "comma = false"));
    sandbox.write("in/accounts.csv", "id;branch;balance\n1;Oslo;1.250\n2;Rome;2\n");
    sandbox.ctisam("load f.ism --config in/night.toml").ok();
    let rows = sandbox.ctisam("select f.ism accounts").ok().stdout;
    assert_eq!(rows, "id,branch,balance\n1,Oslo,1.250\n2,Rome,2\n");
}
