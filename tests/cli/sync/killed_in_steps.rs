//! A sync to a folder, killed before each of the calls by which it changes the folder.

use std::os::unix::process::ExitStatusExt;

use ctisam::{ColumnType, Value};
use serde_json::json;

use super::rig::{Kind, Rig, pairs};

/// Every way in which a name comes or goes. A file is whole before it gets its name.
const CALLS: [&str; 8] =
    ["?mkdir", "?mkdirat", "?rename", "?renameat", "renameat2", "?unlink", "unlinkat", "?rmdir"];

/// Prints the rows of each table in each lake, as `deltalake` reads them.
const READ_LAKES: &str = "
import deltalake, glob, json, os, sys
def rows(table):
    return sorted(list(row.values()) for row in deltalake.DeltaTable(table).to_pyarrow_table().to_pylist())
def lake(folder):
    tables = {os.path.dirname(os.path.dirname(it)) for it in glob.glob(folder + '/*/_delta_log/0*')}
    return {os.path.basename(table): rows(table) for table in sorted(tables)}
print(json.dumps([lake(folder) for folder in sys.argv[1:]]), flush=True)
os._exit(0)";

#[test]
#[ignore = "needs deltalake and strace: source .ci/services"]
fn a_kill_at_each_step_leaves_each_table_old_or_new_and_the_next_run_finishes() {
    let rig = Rig::filled(Kind::Delta);
    for name in ["dropped", "renamed"] {
        rig.create(name, &pairs());
        rig.put(name, &[(7, name)]);
    }
    rig.synced("--retain 0s");
    rig.set_delta_property("delta.checkpointInterval", "1");
    rig.synced("");
    rig.create("new", &pairs());
    rig.put("new", &[(5, "e")]);
    rig.transact(|tx| tx.drop_table("dropped").and(tx.rename_table("renamed", "moved")));
    rig.change("t", |t| {
        t.add_column("n", ColumnType::Integer)?;
        t.delete(1)?;
        t.put(&[Value::from(3), "c".into(), 9.into()])
    });
    let old = json!({"t": [[1, "a"], [2, "b"]], "dropped": [[7, "dropped"]], "renamed": [[7, "renamed"]]});
    let new =
        json!({"t": [[2, "b", null], [3, "c", 9]], "new": [[5, "e"]], "moved": [[7, "renamed"]]});

    let steps = kill_at_each_step(&rig, |step| {
        rig.sandbox.shell(&format!("cp -a lake killed-{step}")).ok();
        rig.synced("");
        let left =
            rig.sandbox.shell("find lake -name '.*' -o -name 'ctisam-*' -o -name '_ctisam*'");
        // Each of the three tables has its marker and one file.
        assert_eq!(left.stdout.lines().count(), 6, "{step}: {}", left.stdout);
        rig.sandbox.shell(&format!("mv lake finished-{step}")).ok();
    });
    assert!(steps.len() > 20, "{steps:?}");
    let read = |stage: &str| {
        let lakes: Vec<_> = steps.iter().map(|step| format!("{stage}-{step}")).collect();
        let read = rig.python(READ_LAKES, &lakes.iter().map(String::as_str).collect::<Vec<_>>());
        read.json().as_array().unwrap().clone().into_iter().zip(&steps)
    };
    for (lake, step) in read("killed") {
        let tables = lake.as_object().unwrap();
        let has = |name| tables.contains_key(name);
        assert!(has("t") && (has("renamed") || has("moved")), "{step}: {lake}");
        assert!(
            tables.iter().all(|(name, rows)| *rows == old[name] || *rows == new[name]),
            "{step}: {lake}"
        );
    }
    read("finished").for_each(|(lake, step)| assert_eq!(lake, new, "{step}"));
}

#[test]
#[ignore = "needs strace: source .ci/services"]
fn what_a_killed_first_sync_leaves_is_known_to_be_ours() {
    for kind in [Kind::Parquet, Kind::Delta] {
        let rig = Rig::filled(kind);
        rig.sandbox.shell("mkdir lake").ok();
        let steps = kill_at_each_step(&rig, |_| _ = rig.synced(""));
        assert!(steps.len() > 3, "{steps:?}");
    }
}

/// Kills one and the same sync at each step, and has `check` look at what it left. Returns the
/// steps' names.
fn kill_at_each_step(rig: &Rig, check: impl Fn(&str)) -> Vec<String> {
    rig.sandbox.shell("mkdir start && cp -a f.ism lake start").ok();
    let mut steps = Vec::new();
    for call in CALLS {
        for count in 1.. {
            rig.sandbox.shell("rm -rf f.ism* lake && cp -a start/* .").ok();
            let kill = format!("-o /dev/null -e inject={call}:signal=KILL:when={count}");
            let sync = format!("{kill} ctisam sync f.ism --to {}", rig.url);
            let output = rig.sandbox.command("strace", &sync).output().unwrap();
            if output.status.signal().is_none() {
                assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
                break;
            }
            let step = format!("{}-{count}", call.trim_start_matches('?'));
            check(&step);
            steps.push(step);
        }
    }
    steps
}
