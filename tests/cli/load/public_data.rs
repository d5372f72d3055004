//! Successive versions of two public data sets, against differences worked out by other tools.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;

use super::{Staging, counts};
use crate::support::shared_data;

struct Versions {
    folder: PathBuf,
    /// The file of version 1 first.
    names: Vec<String>,
    differences: Vec<HashMap<String, String>>,
}

impl Versions {
    fn of(name: &str) -> Self {
        let folder = shared_data(name);
        let table = |name: &str| -> Vec<HashMap<String, String>> {
            let reader = csv::ReaderBuilder::new().delimiter(b'\t').from_path(folder.join(name));
            reader.unwrap().deserialize().map(Result::unwrap).collect()
        };
        let names = table("versions.tsv").iter().map(|row| row["file"].clone()).collect();
        Self { names, differences: table("expected.tsv"), folder }
    }

    fn read(&self, version: usize) -> String {
        fs::read_to_string(self.folder.join(&self.names[version - 1])).unwrap()
    }

    /// Inserts, updates and deletes.
    fn expected(&self, from: usize, to: usize) -> [u64; 3] {
        let ends = [&self.names[from - 1], &self.names[to - 1]];
        let row = self.differences.iter().find(|row| [&row["from"], &row["to"]] == ends).unwrap();
        ["duckdb_added", "duckdb_changed_all_columns", "duckdb_removed"]
            .map(|column| row[column].parse().unwrap())
    }
}

/// The rows in any order, each as its named values.
fn contents(text: &str) -> BTreeSet<BTreeSet<(String, String)>> {
    let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize::<HashMap<_, String>>();
    rows.map(|row| row.unwrap().into_iter().filter(|(_, value)| !value.is_empty()).collect())
        .collect()
}

fn net_change(staging: &Staging, from: usize) -> [u64; 3] {
    let command = format!("changes f.ism t --net --from {from} --format jsonl");
    let changes = staging.0.ctisam(&command).ok().jsonl();
    ["insert", "update", "delete"]
        .map(|op| changes.iter().filter(|row| row["op"] == op).count() as u64)
}

#[test]
#[ignore = "needs the public data"]
fn fifty_versions_of_the_sp500_give_their_whole_history() {
    let (versions, staging) = (Versions::of("sp500-constituents"), Staging::new());
    assert_eq!(staging.counts(versions.read(6), "--key Symbol"), [503, 0, 0]);
    for version in 7..=55 {
        let expected = versions.expected(version - 1, version);
        assert_eq!(staging.counts(versions.read(version), ""), expected, "{version}");
    }
    assert_eq!(net_change(&staging, 1), [32, 106, 32]);
    for (snapshot, version) in (1..).zip(6..=55) {
        let then = staging.select(&format!("--as-of {snapshot}"));
        assert!(contents(&then) == contents(&versions.read(version)), "{version}");
    }
    assert_eq!(staging.0.ctisam("history f.ism t --scd2 --format jsonl").ok().jsonl().len(), 697);

    assert_eq!(staging.counts(versions.read(56), "--rename Security=Company"), [0, 0, 0]);
    assert_eq!(staging.counts(versions.read(57), "--rename Company=Security"), [0, 0, 0]);
    staging.refuses(versions.read(57), "--key CIK --rekey").says("the same key");
}

#[test]
#[ignore = "needs the public data"]
fn all_sixty_versions_of_the_sp500_load_or_are_refused_for_cause() {
    let (versions, staging) = (Versions::of("sp500-constituents"), Staging::new());
    staging.load(versions.read(1), "--key Symbol --max-changed 50").ok();
    for version in 2..=60 {
        let extract = versions.read(version);
        let (reason, flags) = match version {
            5 => ("--max-changed", "--force"),
            57 => ("it lacks \"Company\"", "--evolve --force"),
            6 | 56 => ("looks like a rename", "--evolve --force"),
            _ => ("", ""),
        };
        if !reason.is_empty() {
            staging.refuses(&extract, "").says(reason);
        }
        assert_eq!(
            staging.counts(&extract, flags),
            versions.expected(version - 1, version),
            "{version}"
        );
        assert!(contents(&staging.rows()) == contents(&extract), "{version}");
    }
}

#[test]
#[ignore = "needs the public data"]
fn currency_codes_load_or_are_refused_for_cause() {
    let (versions, staging) = (Versions::of("currency-codes"), Staging::new());
    let key = "--key Entity,AlphabeticCode,WithdrawalDate";
    staging.load(versions.read(1), key).exits(3).says("no header");
    for version in 2..=3 {
        staging.load(versions.read(version), key).exits(3).says("line 2: the row is ragged");
    }
    staging.load(versions.read(4), key).ok().says("empty in 278 rows");
    for version in 5..=16 {
        let extract = versions.read(version);
        let (reason, flags) = match version {
            9 => ("no rows", "--allow-empty"),
            // Three keys lose a no-break space at their end, and get it back.
            7 | 8 => ("respelled keys", "--force"),
            _ => ("", ""),
        };
        if !reason.is_empty() {
            staging.refuses(&extract, "").says(reason).says(flags);
        }
        if version == 9 {
            assert_eq!(
                staging.counts(versions.read(10), "--dry-run --force"),
                versions.expected(8, 10)
            );
        }
        let run = staging.load(&extract, flags).ok();
        assert_eq!(counts(&run), versions.expected(version - 1, version), "{version}");
        assert!(contents(&staging.rows()) == contents(&extract), "{version}");
    }
    assert_eq!(net_change(&staging, 1), versions.expected(4, 16));
}
