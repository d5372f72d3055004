//! XDL and FDL, from text to a table's definition.

use ctisam::SegmentType::*;
use ctisam::synergy::Definition;
use ctisam::{Database, DuplicateOrder, KeyDef, Segment, Shape, TableDef};

const ORDERS: &str = r#"! Orders; one record each
FILE
    NAME "DAT:orders!;.ism"
    KEYS 4
    TRACK_CHANGES yes
    ROLLBACK no
RECORD
    SIZE 60
    FORMAT fixed
KEY 0
    START 1
    LENGTH 8
    TYPE sequence
    SEED 1000
    NAME "ID"
KEY 1
    START 9:15:25
    LENGTH 6:10:4
    TYPE decimal:nocase:integer
    ORDER ascending:descending:ascending
    DUPLICATES yes
    DUPLICATE_ORDER lifo
    MODIFIABLE yes   ! as the customer asked
    NAME "ID"
KEY 2
    START 29
    LENGTH 5
    NULL replicate
    VALUE_NULL "*"
KEY 3
    START 41
    LENGTH 8
    TYPE ctimestamp
"#;

fn orders() -> TableDef {
    let customer = [
        Segment::bytes(8, 6, Zoned),
        Segment::bytes(14, 10, NoCase).descending(),
        Segment::bytes(24, 4, Signed),
    ];
    let fixed = |name, segment| KeyDef::new(name, [segment]).modifiable(false);
    TableDef::fixed(60)
        .key(fixed("ID", Segment::bytes(0, 8, Sequence)).seed(1000))
        .key(KeyDef::new("ID_2", customer).duplicates(DuplicateOrder::Lifo))
        .key(fixed("KEY2", Segment::bytes(28, 5, Alpha)).null_byte(b'*'))
        .key(fixed("KEY3", Segment::bytes(40, 8, CreationTime)))
}

#[test]
fn every_keyword_reaches_the_table() {
    let definition = Definition::parse(ORDERS).unwrap();
    assert_eq!(definition.table, orders());
    assert!(definition.no_rollback);
    assert_eq!(definition.warnings, [""; 0]);
}

#[test]
fn how_the_file_was_saved_or_typed_changes_nothing() {
    let utf16 = format!("\u{feff}{ORDERS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let shortened = r#"fi; tr y; ro n; rec; si 60; f f
        key 0; st 1; l 8; t se; seed 1000; na ID
        k 1; st 9 : 15 : 25; l 6:10:4; t de:n:inte; o a:d:a; duplicates y; duplicate_ l; m y; na 'ID'
        k 3; st 41; l 8; t c
        k 2; st 29; l 5; null r; v 0x2A"#;
    let variants: [Vec<u8>; 7] = [
        ORDERS.replace('\n', "\r\n").into(),
        ORDERS.replace('\n', "\r").into(),
        ORDERS.replace('\n', " \t\n\n").replace("    ", "\t").into(),
        format!("\u{feff}{ORDERS}\u{1a}").into(),
        [b"! Gr\xf6\xdfe\n", ORDERS.as_bytes()].concat(),
        utf16,
        shortened.into(),
    ];
    for variant in variants {
        let definition = Definition::parse(&variant).unwrap();
        assert_eq!(definition.table, orders(), "{}", variant.escape_ascii());
        assert!(definition.no_rollback);
    }
}

#[test]
fn fdl_has_its_own_words_and_defaults() {
    let definition = Definition::parse(
        r#"IDENT "made by hand"
        SYSTEM; SOURCE OpenVMS
        FILE; ORGANIZATION indexed
        RECORD; CARRIAGE_CONTROL carriage_return; SIZE 40
        AREA 0; POSITION none; ALLOCATION 16
        KEY 0; NAME ""; SEG0_POSITION 0; SEG0_LENGTH 4; TYPE dbin4
        KEY 1; SEG0_LENGTH 2; SEG0_POSITION 10; SEG1_LENGTH 3; SEG1_POSITION 4; CHANGES yes
            NULL_KEY yes; NULL_VALUE ' '; TYPE string
        KEY 2; POSITION 20; LENGTH 2; TYPE int2; DUPLICATES no; NULL_KEY yes
        ANALYSIS_OF_KEY 0; DEPTH 1; DUPLICATES_PER_SIDR 0"#,
    )
    .unwrap();
    let split = [Segment::bytes(10, 2, Alpha), Segment::bytes(4, 3, Alpha)];
    let expected = TableDef::variable(40)
        .tracked(false)
        .key(KeyDef::new("KEY0", [Segment::bytes(0, 4, Unsigned).descending()]).modifiable(false))
        .key(KeyDef::new("KEY1", split).allow_duplicates().null_byte(b' '))
        .key(KeyDef::new("KEY2", [Segment::bytes(20, 2, Signed)]).modifiable(false).null_byte(0));
    assert_eq!(definition.table, expected);
    assert_eq!((definition.no_rollback, definition.warnings.len()), (false, 0));
}

fn with_second_key(entries: &str) -> ctisam::Result<Definition> {
    Definition::parse(format!(
        "FILE\nRECORD; SIZE 2000\nKEY 0; START 1; LENGTH 4\nKEY 1\n{entries}"
    ))
}

#[test]
fn null_values_become_a_byte() {
    for (entries, byte) in [
        ("NULL replicate", Some(b' ')),
        ("NULL replicate; VALUE_NULL 255", Some(255)),
        ("NULL replicate; VALUE_NULL \"0\"", Some(b'0')),
        ("NULL replicate; VALUE_NULL ';'", Some(b';')),
        ("NULL noreplicate; VALUE_NULL \"????\"", Some(b'?')),
        ("NULL noreplicate; VALUE_NULL \" \"", Some(b' ')),
        ("NULL noreplicate; VALUE_NULL 0; TYPE decimal", Some(b'0')),
        ("NULL noreplicate; VALUE_NULL 0; TYPE integer", Some(0)),
        ("NULL replicating", Some(b' ')),
        ("NULL rep", Some(b' ')),
        ("NULL nonreplicating; VALUE_NULL \"????\"", Some(b'?')),
        ("NULL short", None),
        ("NULL no; VALUE_NULL 32", None),
    ] {
        let definition = with_second_key(&format!("START 5; LENGTH 4; {entries}")).unwrap();
        assert_eq!(definition.table.keys[1].null_byte, byte, "{entries}");
    }
}

#[test]
fn a_bad_key_is_refused_with_its_line_and_cause() {
    for (entries, message) in [
        ("LENGTH 4", "line 4: KEY 1 has no START"),
        ("START 4", "line 4: KEY 1 has no LENGTH"),
        ("START 0\nLENGTH 4", "line 5: START counts from 1"),
        ("START 1\nLENGTH 0", "line 6: a segment's length must be at least 1"),
        ("START 1999\nLENGTH 3", "line 6: the segment ends at byte 2001, past the record's SIZE"),
        ("START 1\nLENGTH 1001", "line 4: too many bytes in a key"),
        ("START 1\nLENGTH 99999999999999999999", "line 6: LENGTH needs a whole number"),
        ("START 1,5\nLENGTH 2,2", "line 5: START needs a whole number"),
        ("START 1:5\nLENGTH 2", "line 6: 2 starts and 1 lengths"),
        ("START 1:2:3:4:5:6:7:8:9\nLENGTH 1", "line 5: a key has at most 8 segments"),
        ("START 1; LENGTH 4\nORDER a:d", "line 6: ORDER has 2 items for 1 segments"),
        ("START 1; LENGTH 3; TYPE integer", "line 5: an integer segment has 1, 2, 4 or 8 bytes"),
        ("START 1; LENGTH 4; TYPE timestamp", "line 5: a sequence or timestamp segment has 8"),
        ("START 1; LENGTH 4\nTYPE float", "line 6: TYPE is \"float\"; write one of alpha, nocase"),
        ("START 1; LENGTH 4\nTYPE i", "line 6: TYPE is \"i\"; write one of integer, int1"),
        ("START 1; LENGTH 4\nDUPLICATES", "line 6: DUPLICATES is \"\"; write one of yes, no"),
        ("START 1; LENGTH 4\nDUP yes", "line 6: \"DUP\" could be DUPLICATES or DUPLICATE_ORDER"),
        ("START 1\nSTART 2", "line 6: START was already given on line 5"),
        ("KEY 1", "line 5: KEY 1 was already given on line 4"),
        ("KEY 255", "line 5: keys are numbered 0 to 254"),
        ("START 1; LENGTH 4\nKEY 3", "line 6: there is a KEY 3 but no KEY 2"),
        ("START 1; LENGTH 4\nKEYS 3", "line 6: KEYS is 3, but the file defines 2"),
        ("POSITION 0; LENGTH 4\nTYPE decimal", "line 6: FDL's decimal is packed"),
        ("START 1; LENGTH 4; NULL norep\nVALUE_NULL NONE", "line 6: VALUE_NULL is \"NONE\", but"),
        ("START 1; LENGTH 8; TYPE seq\nSEED x", "line 6: SEED needs a whole number"),
    ] {
        let error = with_second_key(entries).unwrap_err().to_string();
        assert!(error.starts_with(message), "{entries}: {error}");
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let key = "KEY 0; START 1; LENGTH 1";
    for (text, message) in [
        (String::new(), "no SIZE is given"),
        ("id,name\n1,a\n".into(), "no SIZE is given"),
        ("RECORD; SIZE 10".into(), "no KEY is defined"),
        (format!("SIZE 0\n{key}"), "line 1: the SIZE of a fixed record"),
        (format!("SIZE 2000000000\n{key}"), "line 1: SIZE needs a whole number up to"),
        (format!("SIZE 9\nSTART 1\n{key}"), "line 2: START belongs under a KEY line"),
        (format!("SIZE 9\n{key}; MODIFIABLE yes"), "line 2: KEY 0 is the primary key"),
        (format!("SIZE 9\nFORMAT stream\n{key}"), "line 2: FORMAT is \"stream\""),
        ("parts.ism, fixed\n12 ;Record size\n1 ;Number of keys".into(), "this is a parameter file"),
        (" ".repeat((4 << 20) + 1), "it is over the limit of 4 MiB"),
    ] {
        let error = Definition::parse(&text).unwrap_err().to_string();
        assert!(error.starts_with(message), "{message}: {error}");
    }
}

#[test]
fn an_unknown_keyword_is_ignored_with_a_warning() {
    let definition = with_second_key("START 1; LENGTH 4\nDUPLICATS yes").unwrap();
    assert_eq!(definition.table.keys[1].duplicates, None);
    assert_eq!(definition.warnings, ["line 6: \"DUPLICATS\" is not an XDL keyword and is ignored"]);
}

#[test]
fn records_of_several_sizes_are_variable() {
    let parse = |record| Definition::parse(format!("{record}; KEY 0; ST 1; LE 1")).unwrap();
    assert_eq!(parse("SIZE 9; FORMAT multiple").table.shape, Shape::Variable(9));
    assert_eq!(parse("SIZE 0; FORMAT var").table.shape, Shape::Variable(1 << 30));
}

/// A refusal by the engine could not name a line.
#[test]
fn the_engine_takes_whatever_the_parser_does() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::create(folder.path().join("any.ism")).unwrap();
    let extra =
        ["0\n", "8\n", "1073741824\n", "-1\n", "timestamp\n", "sequence:", "é", "'", ";", "9:"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..3_000 {
        let text = super::mutated(&mut random, &ORDERS.replace("    ", ""), &extra);
        if let Ok(definition) = Definition::parse(&text) {
            let created = definition.create(&mut database.write().unwrap(), "any");
            assert!(created.is_ok(), "{created:?}\n{text}");
            accepted += 1;
        }
    }
    assert!((300..2_700).contains(&accepted), "{accepted}");
}

#[test]
fn a_keys_number_may_follow_without_a_space() {
    let parse = |key| Definition::parse(format!("SIZE 9; {key}0; ST 1; LE 1; {key}1; ST 2; LE 3"));
    assert_eq!(parse("key").unwrap(), parse("KEY ").unwrap());
}
