//! Repository schemas, from text to named fields.

use ctisam::FieldType::{self, *};
use ctisam::synergy::{Definition, Schema};

const REPOSITORY: &str = r#";  SYNERGY DATA LANGUAGE OUTPUT
Format PHONE   Type NUMERIC   "(XXX) XXX-XXXX"
Enumeration PART
   Members WHOLE 1,
           FIELD 2, GROUP 3
Template MONEY   Type DECIMAL   Size 7   Precision 2
Template PRICE   Parent MONEY
   Description "Size 99; Type ALPHA"

Structure PLACE   DBL ISAM
Field CITY   Type ALPHA   Size 10
Field SIZE   Type INTEGER   Size 2   Coerced Type BOOLEAN

Structure ORDER   DBL ISAM
Field CODE   Type ALPHA   Size 6   ODBC Name SIZE
   Format PHONE
   Long Description
      "Field GHOST   Type ALPHA   Size 5"
Field SERIAL   Type DECIMAL   Size 4   Overlay CODE:2
Field TOTAL   Template PRICE   Size 9
Field UNITS
   Template PRICE   Noprecision
Field PLACED   Type DATE   Size 8   Stored YYYYMMDD
Group WHEN   Type ALPHA   Overlay
   Field YEAR   Type DECIMAL   Size 4
Endgroup
Field DUE   Type DATE   Size 6   Stored YYMMDD
Field GRID   Type ALPHA   Size 1   Dimension 2:2
Group LINE   Type ALPHA   Size 5   Dimension 2
   Field ITEM   Type USER   Size 3   User Type "DECIMAL"
Endgroup
Group SHIP   Reference PLACE   Type ALPHA
Field BILL   Type STRUCT   Size 12   Struct PLACE
Field SHIP_CITY   Type ALPHA   Size 2   Stored BINARY   Dimension 1
Field STAMP   Type AUTOTIME   Size 8
Key CODE   ACCESS   Order ASCENDING   Dups NO
   Segment FIELD   CODE
Alias OTHER   Structure ORDER
   Alias KEY   Field CODE
File ORDER   DBL ISAM   "DAT:order.ism"
   Assign ORDER
"#;

type Fields = Vec<(String, usize, usize, FieldType)>;

fn fields(schema: &str, structure: &str) -> ctisam::Result<Fields> {
    let mut definition = Definition::parse("SIZE 0; FORMAT variable; KEY 0; START 1; LENGTH 1")?;
    definition.name_fields(&Schema::parse(schema)?, structure)?;
    let fields = definition.table.columns.into_iter().map(|column| {
        let field = column.field.unwrap();
        (column.name, field.offset, field.length, field.kind)
    });
    Ok(fields.collect())
}

#[test]
fn offsets_follow_from_order_overlays_arrays_and_groups() {
    let expected = [
        ("CODE", 0, 6, Alpha),
        ("SERIAL", 2, 4, Zoned(0)),
        ("TOTAL", 6, 9, Zoned(2)),
        ("UNITS", 15, 7, Zoned(0)),
        ("PLACED", 22, 8, Date),
        ("WHEN_YEAR", 22, 4, Zoned(0)),
        ("DUE", 30, 6, Zoned(0)),
        ("GRID_1_1", 36, 1, Alpha),
        ("GRID_1_2", 37, 1, Alpha),
        ("GRID_2_1", 38, 1, Alpha),
        ("GRID_2_2", 39, 1, Alpha),
        ("LINE_1_ITEM", 40, 3, Alpha),
        ("LINE_2_ITEM", 45, 3, Alpha),
        ("SHIP_CITY", 50, 10, Alpha),
        ("SHIP_SIZE", 60, 2, Signed),
        ("BILL_CITY", 62, 10, Alpha),
        ("BILL_SIZE", 72, 2, Signed),
        ("SHIP_CITY_2", 74, 2, Binary),
        ("STAMP", 76, 8, Timestamp),
    ]
    .map(|(name, offset, length, kind)| (name.to_owned(), offset, length, kind));
    let unindented: Vec<_> = REPOSITORY.lines().map(str::trim).collect();
    for text in [
        REPOSITORY.to_owned(),
        REPOSITORY.to_lowercase(),
        REPOSITORY.replace('\n', "\r\n").replace("   ", "\t"),
        format!("\u{feff}Our repository\n{}", unindented.join("\n\n")),
    ] {
        assert_eq!(fields(&text, "Order").unwrap(), expected, "{text}");
    }
}

#[test]
fn a_bad_structure_is_refused_with_its_line_and_cause() {
    let field = "Field A Type ALPHA Size 4";
    for (members, message) in [
        ("".into(), "line 1: this has no fields"),
        ("Field".into(), "line 2: FIELD needs a name"),
        ("Field A Type ALPHA".into(), "line 2: A needs a Size"),
        ("Field A Size 4".into(), "line 2: A needs a Type"),
        ("Field A Type ALPHA Size four".into(), "line 2: SIZE needs a whole number"),
        ("Field A Type FLOAT Size 4".into(), "line 2: A has Type \"FLOAT\""),
        ("Field A Type INTEGER Size 3".into(), "line 2: A needs a Size of 1, 2, 4 or 8"),
        ("Field A Type DECIMAL Size 3 Precision 4".into(), "line 2: A needs a Size up to 38"),
        ("Field A Template T".into(), "line 2: A uses Template \"T\", which is not defined"),
        ("Group A Reference T".into(), "line 2: A uses Structure \"T\", which is not defined"),
        (format!("{field} Overlay B:1"), "line 2: A overlays \"B\", which is no earlier field"),
        (format!("{field} Dimension 0"), "line 2: A needs a Dimension of at least 1"),
        (format!("Group G\n{field}"), "line 2: this Group has no Endgroup"),
        (format!("{field}\nEndgroup"), "line 3: this Endgroup has no Group"),
        (format!("Group G Size 3\n{field}\nEndgroup"), "line 2: G has Size 3, but its members"),
        (format!("{field}\nStructure S"), "line 3: S was already defined on line 1"),
        ("Group A Reference S".into(), "line 1: this is nested over 32 deep"),
        ("Field A Template T\nTemplate T Parent T".into(), "line 2: A has over 32 templates"),
        (format!("{field} Dimension 999999:999999"), "line 2: too many fields"),
        ("Field A Type ALPHA Size 1000000000 Dimension 2".into(), "line 2: too many bytes"),
        ("Group G\n".repeat(100_000), "line 34: this is nested over 32 deep"),
    ] {
        let error = fields(&format!("Structure S\n{members}"), "S").unwrap_err().to_string();
        assert!(error.starts_with(message), "{message}: {error}");
    }
}

#[test]
fn references_that_double_at_each_level_are_refused_at_the_limit() {
    let level =
        |n| format!("Structure S{}\nGroup A Reference S{n}\nGroup B Reference S{n}\n", n + 1);
    let levels: String = (0..30).map(level).collect();
    let schema = format!("Structure S0\nField F Type ALPHA Size 1\n{levels}");
    assert_eq!(fields(&schema, "S12").unwrap().len(), 4_096);
    assert!(fields(&schema, "S30").unwrap_err().to_string().contains("too many fields"));
}

#[test]
fn a_fault_in_one_structure_leaves_the_others_usable() {
    let schema = "Structure BAD\nField A Template NONE\nStructure GOOD\nField A Type ALPHA Size 1";
    assert_eq!(fields(schema, "good").unwrap().len(), 1);
    let error = fields(schema, "goods").unwrap_err().to_string();
    assert_eq!(error, "there is no structure \"goods\"; name one of GOOD, BAD");
}

#[test]
fn damaged_schemas_give_fields_or_a_message() {
    let extra = ["0 ", "4096 ", "1073741824 ", "\"", "é ", "Endgroup\n", "Overlay ", "ORDER "];
    let mut random = fastrand::Rng::with_seed(2);
    let text = REPOSITORY.replace("   ", " ");
    let outcomes = (0..2_000).map(|_| fields(&super::mutated(&mut random, &text, &extra), "order"));
    let accepted = outcomes.flatten().inspect(|fields| assert!(!fields.is_empty())).count();
    assert!((200..1_800).contains(&accepted), "{accepted}");
}
