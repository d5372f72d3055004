//! The definitions and records of Synergex's HarmonyCore and SqlReplication samples.
//!
//! The order of each key is worked out here, from the XDL's text and the file's lines alone.

use std::cmp::Ordering;
use std::fs;
use std::path::{Path, PathBuf};

use ctisam::Database;
use ctisam::synergy::{Definition, Schema};

use crate::support::{Run, Sandbox, shared_data};

fn files(extensions: &[&str]) -> Vec<PathBuf> {
    let folders = ["synergy/HarmonyCore", "synergy/SqlReplication"].map(shared_data);
    let all = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let is_wanted = |path: &PathBuf| {
        extensions.iter().any(|wanted| path.extension().unwrap().eq_ignore_ascii_case(wanted))
    };
    all.map(|entry| entry.unwrap().path()).filter(is_wanted).collect()
}

fn stem(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap()
}

fn run(sandbox: &Sandbox, arguments: &str) -> Run {
    sandbox.ctisam(arguments).ok()
}

/// The value of each `keyword` line of a definition, in lower case.
fn values(definition: &str, keyword: &str) -> Vec<String> {
    let entries = definition.lines().filter_map(|line| line.trim().split_once(char::is_whitespace));
    entries.filter(|entry| entry.0 == keyword).map(|entry| entry.1.trim().to_lowercase()).collect()
}

fn zoned(digits: &[u8]) -> i128 {
    let magnitude = digits.iter().fold(0, |number, byte| number * 10 + i128::from(byte & 0x0f));
    if digits[digits.len() - 1] >= b'p' { -magnitude } else { magnitude }
}

/// Sorts records, given in the order that they were stored, by one KEY section.
fn sorted_by_key(section: &str, mut records: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    let list =
        |keyword| values(section, keyword)[0].split(':').map(String::from).collect::<Vec<_>>();
    let [starts, lengths, types, orders] = ["START", "LENGTH", "TYPE", "ORDER"].map(list);
    let compare = |segment: usize, one: &[u8], other: &[u8]| {
        let start = starts[segment].parse::<usize>().unwrap() - 1;
        let range = start..start + lengths[segment].parse::<usize>().unwrap();
        let (one, other) = (&one[range.clone()], &other[range]);
        let ascending = match types[segment].as_str() {
            "alpha" => one.cmp(other),
            "decimal" => zoned(one).cmp(&zoned(other)),
            unknown => panic!("this test cannot sort {unknown}"),
        };
        if orders[segment] == "descending" { ascending.reverse() } else { ascending }
    };
    if values(section, "DUPLICATE_ORDER") == ["lifo"] {
        records.reverse();
    }
    records.sort_by(|one, other| {
        (0..starts.len()).fold(Ordering::Equal, |order, at| order.then(compare(at, one, other)))
    });
    records
}

fn padded_lines(path: &Path, size_bytes: usize) -> Vec<Vec<u8>> {
    let contents = fs::read(path).unwrap();
    let lines = contents.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    let pad = |line: &[u8]| {
        let mut record = line.strip_suffix(b"\r").unwrap_or(line).to_vec();
        assert!(record.len() <= size_bytes, "{path:?}");
        record.resize(size_bytes, b' ');
        record
    };
    lines.map(pad).collect()
}

#[test]
#[ignore = "needs the public data in ../shared/data"]
fn every_definition_creates_a_table() {
    let sandbox = Sandbox::new();
    let definitions = files(&["xdl", "fdl"]);
    assert_eq!(definitions.len(), 22);
    for (number, path) in definitions.iter().enumerate() {
        let created = run(&sandbox, &format!("create all.ism t{number} --xdl {path:?}"));
        assert!(!created.stderr.contains("warning"), "{created:?}");
        let view = Database::open(sandbox.path("all.ism")).unwrap().read().unwrap();
        let keys = view.table(&format!("t{number}")).unwrap().definition().keys.len();
        assert_eq!(keys, values(&fs::read_to_string(path).unwrap(), "KEY").len(), "{path:?}");
    }
}

#[test]
#[ignore = "needs the public data in ../shared/data"]
fn every_data_file_unloads_to_its_records_in_the_order_of_each_key() {
    let definitions = files(&["xdl"]);
    let (mut loaded, mut keys) = (0, 0);
    for data in files(&["txt", "seq"]) {
        let Some(xdl) = definitions.iter().find(|xdl| stem(xdl) == stem(&data)) else {
            assert_eq!(stem(&data), "sysparams", "only the relative file has no XDL");
            continue;
        };
        let sandbox = Sandbox::new();
        run(&sandbox, &format!("create a.ism t --xdl {xdl:?} --track"));
        run(&sandbox, &format!("load a.ism t {data:?}"));
        let definition = fs::read_to_string(xdl).unwrap();
        let records = padded_lines(&data, values(&definition, "SIZE")[0].parse().unwrap());
        for (key, section) in definition.split("\nKEY ").skip(1).enumerate() {
            let mut expected = sorted_by_key(section, records.clone()).join(&b'\n');
            expected.push(b'\n');
            let unloaded = run(&sandbox, &format!("select a.ism t --by {key} --format fixed"));
            assert!(unloaded.stdout_bytes == expected, "{data:?} by key {key}");
            keys += 1;
        }
        run(&sandbox, "select a.ism t --format fixed --output unloaded.txt");
        let again = run(&sandbox, "load a.ism t unloaded.txt --json").json();
        assert_eq!(["inserted", "updated", "deleted"].map(|count| &again[count]), [0; 3]);
        run(&sandbox, "verify a.ism");
        loaded += 1;
    }
    assert_eq!((loaded, keys), (16, 43));
}

#[test]
#[ignore = "needs the public data in ../shared/data"]
fn fields_show_real_numbers_and_dates() {
    let sandbox = Sandbox::new();
    let folder = shared_data("synergy/HarmonyCore");
    let row = |table: &str, condition: &str| {
        let [xdl, data] = ["xdl", "txt"].map(|kind| folder.join(table).with_extension(kind));
        let schema = folder.join("repository.scm");
        run(&sandbox, &format!("create a.ism {table} --xdl {xdl:?} --schema {schema:?}"));
        run(&sandbox, &format!("load a.ism {table} {data:?}"));
        run(&sandbox, &format!("select a.ism {table} --where '{condition}' --format jsonl")).json()
    };
    assert_eq!(row("items", "ITEM_NUMBER = 15")["QTY_ON_HAND"], -62);
    assert_eq!(row("customers", "CUSTOMER_NUMBER = 1")["CREDIT_LIMIT"], "2000.00");
    assert_eq!(row("orders", "ORDER_NUMBER = 1")["DATE_ORDERED"], "2017-01-02");
    assert_eq!(row("differentpk", "ID = 2")["INTERGERPK"], 0x0d05);
    let query = "select QTY_ON_HAND from items where ITEM_NUMBER = 15";
    assert_eq!(run(&sandbox, &format!("sql a.ism '{query}'")).stdout, "QTY_ON_HAND\n-62\n");
}

#[test]
#[ignore = "needs the public data in ../shared/data"]
fn every_structure_lays_out_and_fills_the_record_of_its_xdl() {
    let definitions = files(&["xdl"]);
    let any = Definition::parse("SIZE 0; FORMAT variable; KEY 0; START 1; LENGTH 1").unwrap();
    let (mut refused, mut matched) = (Vec::new(), 0);
    for path in files(&["scm", "sch"]) {
        let schema = Schema::read(&path).unwrap();
        let is_beside = |xdl: &&PathBuf| xdl.parent() == path.parent();
        for structure in schema.structures() {
            let mut beside = definitions.iter().filter(is_beside);
            let own = beside.find(|xdl| stem(xdl).eq_ignore_ascii_case(structure));
            let mut definition = own.map_or(any.clone(), |xdl| Definition::read(xdl).unwrap());
            if let Err(error) = definition.name_fields(&schema, structure) {
                refused.push(format!("{structure}: {error}"));
            }
            assert_eq!(definition.warnings, [""; 0]);
            matched += usize::from(own.is_some());
        }
    }
    assert_eq!(matched, 18);
    assert!(refused.len() == 1 && refused[0].contains("has no fields"), "{refused:#?}");
}
