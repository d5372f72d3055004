//! `ctisam create`, and the records that follow it in and out.

use ctisam::Database;

use crate::support::Sandbox;

const XDL: &str = "FILE\nRECORD; SIZE 16\nKEY 0; START 1; LENGTH 3; NAME CODE
KEY 1; START 4; LENGTH 5; TYPE decimal; DUPLICATES yes; DUPLICATE_ORDER lifo; NAME OWED\n";
const SCHEMA: &str = "Structure DEBT\nField CODE Type ALPHA Size 3
Field OWED Type DECIMAL Size 5 Precision 2\nField DUE Type DATE Size 8 Stored YYYYMMDD\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("debts.xdl", XDL);
    sandbox.write("debts.scm", SCHEMA);
    sandbox
}

#[test]
fn fields_show_real_numbers_and_dates_in_key_order() {
    let sandbox = sandbox();
    sandbox
        .ctisam("create a.ism debts --xdl debts.xdl --schema debts.scm")
        .ok()
        .says("2 keys, 3 f");
    sandbox.write("debts.txt", "AAA0025020240229\r\nBBB0012u00000000\r\nCCC00250\r\n");
    sandbox.ctisam("load a.ism debts debts.txt").ok();
    let by_amount = sandbox.ctisam("select a.ism debts --by owed").ok();
    assert_eq!(by_amount.stdout, "CODE,OWED,DUE\nBBB,-1.25,\nCCC,2.50,\nAAA,2.50,2024-02-29\n");
    let unloaded = sandbox.ctisam("select a.ism debts --format fixed").ok();
    assert_eq!(unloaded.stdout, "AAA0025020240229\nBBB0012u00000000\nCCC00250        \n");
}

#[test]
fn tracking_and_rollback_follow_the_definition_and_the_flag() {
    let sandbox = sandbox();
    sandbox.write("kept.xdl", XDL.replace("FILE", "FILE; TRACK_CHANGES yes; ROLLBACK no"));
    let state = |table| {
        let view = Database::open(sandbox.path("a.ism")).unwrap().read().unwrap();
        (view.table(table).unwrap().is_tracked(), view.settings().no_rollback)
    };
    sandbox.ctisam("create a.ism plain --xdl debts.xdl").ok();
    assert_eq!(state("plain"), (false, false));
    sandbox.ctisam("create a.ism flagged --xdl debts.xdl --track").ok();
    assert_eq!(state("flagged"), (true, false));
    sandbox.ctisam("create a.ism kept --xdl kept.xdl").ok().says("no rollback");
    assert_eq!(state("kept"), (true, true));
    sandbox.ctisam("create a.ism kept --xdl debts.xdl").exits(3).says("exists already");
}

#[test]
fn a_refusal_names_the_file_and_leaves_nothing_behind() {
    let sandbox = sandbox();
    sandbox.write("bad.xdl", XDL.replace("START 4", "START 14"));
    sandbox.write("bad.scm", SCHEMA.replace("Size 5", "Size x"));
    sandbox.write("long.scm", SCHEMA.replace("Size 5", "Size 6"));
    let create = |flags| sandbox.ctisam(&format!("create a.ism debts {flags}"));
    create("--xdl bad.xdl").exits(3).says("\"bad.xdl\": line 4: the segment ends at byte 18");
    create("--xdl debts.xdl --schema bad.scm").exits(3).says("\"bad.scm\": line 3: SIZE");
    create("--xdl debts.xdl --schema long.scm").exits(3).says("17 bytes and the record 16");
    sandbox.write("debts.PAR", "debts.ism, fixed\n16\n1\n");
    create("--xdl debts.PAR").exits(3).says("a parameter file (.par)").says("ipar -x");
    create("--xdl debts.scm").exits(3).says("check that this is an XDL or FDL file");
    create("--xdl debts.xdl --schema debts.xdl").exits(3).says("check that this is a schema");
    create("--xdl debts.xdl --schema debts.scm --structure x").exits(3).says("name one of DEBT");
    create("--xdl debts.xdl --structure DEBT").exits(2);
    create("--xdl missing.xdl").exits(1).says("cannot read \"missing.xdl\"");
    for table in ["''".into(), "t".repeat(256)] {
        sandbox.ctisam(&format!("create a.ism {table} --xdl debts.xdl")).exits(3).says("name");
    }
    assert!(!sandbox.path("a.ism").exists() && !sandbox.path("a.ism-lock").exists());
}

#[test]
fn a_bad_record_is_refused_with_its_line() {
    let sandbox = sandbox();
    sandbox.ctisam("create a.ism debts --xdl debts.xdl").ok();
    for second in ["BBB0025020240229!", "BBB00x5020240229", "AAA0000120240229"] {
        sandbox.write("debts.txt", format!("AAA0025020240229\n{second}\n"));
        let refused = sandbox.ctisam("load a.ism debts debts.txt").exits(3);
        assert!(
            ["line 2", "lines 1 and 2"].iter().any(|it| refused.stderr.contains(it)),
            "{refused:?}"
        );
        assert_eq!(sandbox.ctisam("select a.ism debts --format fixed").ok().stdout, "");
    }
}
