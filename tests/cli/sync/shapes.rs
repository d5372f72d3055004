//! Every column type, record shape and kind of primary key.

use ctisam::{Column, ColumnType, FieldType, KeyDef, Segment, SegmentType, TableDef, Value};

use super::rig::{Kind, Rig, pairs};

against!([sqlite, postgres, parquet, delta] {
    every_type_arrives_exactly,
    dates_before_the_year_1_and_after_9999_arrive,
    a_key_may_have_null_parts,
    a_key_may_have_duplicates,
    a_decimal_key_is_one_key_however_it_is_spelled,
    byte_records_without_fields_are_one_column,
    a_field_that_is_not_valid_is_null_beside_its_whole_record,
    fields_that_come_and_go_show_the_bytes_that_were_there,
});

fn typed(kind: ColumnType, text: &str) -> Value<'_> {
    Value::from(text).convert(kind).unwrap()
}

/// The rows of a table that is matched by record id, without that last column.
fn without_ids(rig: &Rig) -> Vec<String> {
    assert_eq!(rig.their_columns("t").last().unwrap(), "_ctisam_id");
    rig.theirs("t").iter().map(|row| row.rsplit_once('|').unwrap().0.into()).collect()
}

fn every_type_arrives_exactly(kind: Kind) {
    use ColumnType::{Bool, Bytes, Date, Decimal, Float, Integer, Text, Timestamp};
    let kinds = [Integer, Text, Bytes, Bool, Decimal, Float, Date, Timestamp];
    let columns = kinds.map(|kind| Column::new(kind.to_string(), kind));
    let rig = Rig::new(kind);
    rig.create("t", &TableDef::columns(columns).key(KeyDef::on(["integer"])));
    let put = |texts: [&str; 8]| {
        let values: Vec<Value> =
            kinds.iter().zip(texts).map(|(&kind, it)| typed(kind, it)).collect();
        rig.change("t", |t| t.put(&values));
    };
    let big = "-123456789012345678901234567890123456.78";
    put([
        "-9223372036854775808",
        "é",
        "\0\\",
        "true",
        big,
        "0.1",
        "1969-12-31",
        "2024-01-02 03:04:05.000006",
    ]);
    rig.synced(if kind == Kind::Sqlite { "--text-decimals t.decimal" } else { "" });
    if matches!(kind, Kind::Sqlite | Kind::Postgres) {
        let (truth, time) = match kind {
            Kind::Sqlite => ("1", "2024-01-02T03:04:05.000006Z"),
            _ => ("t", "2024-01-02 03:04:05.000006+00"),
        };
        let row = format!("-9223372036854775808|é|005c|{truth}|{big}|0.1|1969-12-31|{time}");
        assert_eq!(rig.theirs("t"), [row]);
    } else {
        let row = format!(
            "-9223372036854775808|é|005c|True|{big}|0.1|1969-12-31|2024-01-02 03:04:05.000006+00:00"
        );
        assert_eq!(rig.theirs("t"), [row]);
    }
    for (id, float) in
        ["1", "2", "3", "4", "5"].iter().zip(["NaN", "inf", "-inf", "5e-324", "1e308"])
    {
        put([id, "", "", "false", "0.10", float, "0001-01-01", "9999-12-31 23:59:59.999999"]);
    }
    rig.change("t", |t| t.put(vec![Value::Null; 8]));
    assert_eq!(rig.synced(""), [6, 0, 0]);
}

fn dates_before_the_year_1_and_after_9999_arrive(kind: Kind) {
    let rig = Rig::new(kind);
    let columns = [Column::new("day", ColumnType::Date), Column::new("at", ColumnType::Timestamp)];
    rig.create("t", &TableDef::columns(columns).key(KeyDef::on(["day"])));
    let day = |year| Value::from(ctisam::Date::new(year, 2, 29).unwrap());
    for year in [0, -44, 10_000] {
        rig.change("t", |t| t.put(&[day(year), day(year).convert(ColumnType::Timestamp).unwrap()]));
        assert_eq!(rig.synced(""), [1, 0, 0]);
    }
    rig.change("t", |t| t.delete(day(-44)));
    assert_eq!(rig.synced(""), [0, 0, 1]);
    if kind == Kind::Postgres {
        assert_eq!(rig.theirs("t")[0], "0001-02-29 BC|0001-02-29 00:00:00+00 BC");
    }
}

fn a_key_may_have_null_parts(kind: Kind) {
    let rig = Rig::new(kind);
    let columns = ["a", "b", "v"].map(|name| Column::new(name, ColumnType::Text));
    rig.create("t", &TableDef::columns(columns).key(KeyDef::on(["b", "a"])));
    let parts = [None, Some(""), Some("x")];
    let keys = || parts.into_iter().flat_map(|a| parts.map(|b| (a, b)));
    for (value, expected) in [("1", [9, 0, 0]), ("2", [0, 9, 0])] {
        for (a, b) in keys() {
            rig.change("t", |t| t.put(&[Value::from(a), b.into(), value.into()]));
        }
        assert_eq!(rig.synced(""), expected);
        rig.assert_equal("t");
    }
    rig.change("t", |t| t.delete(vec![Value::Null, Value::Null]));
    rig.change("t", |t| t.delete(vec![Value::Null, "x".into()]));
    assert_eq!(rig.synced(""), [0, 0, 2]);
    rig.assert_equal("t");
}

fn a_key_may_have_duplicates(kind: Kind) {
    let rig = Rig::new(kind);
    rig.create("t", &TableDef::columns(pairs().columns).key(KeyDef::on(["id"]).allow_duplicates()));
    let mut ids = Vec::new();
    for _ in 0..3 {
        rig.change("t", |t| t.store(&[Value::from(1), "same".into()]).map(|id| ids.push(id)));
    }
    rig.synced("");
    rig.change("t", |t| {
        t.delete_id(&ids[0]).and(t.write_id(&ids[1], &[Value::from(1), "x".into()]))
    });
    assert_eq!(rig.synced(""), [0, 1, 1]);
    assert_eq!(without_ids(&rig), ["1|same", "1|x"]);
}

fn a_decimal_key_is_one_key_however_it_is_spelled(kind: Kind) {
    let rig = Rig::new(kind);
    let columns = [Column::new("id", ColumnType::Decimal), Column::new("v", ColumnType::Text)];
    rig.create("t", &TableDef::columns(columns).key(KeyDef::on(["id"])));
    for (id, value) in [("1.5", "a"), ("1.50", "b")] {
        rig.change("t", |t| t.put(&[typed(ColumnType::Decimal, id), value.into()]));
        rig.synced("");
    }
    assert_eq!(without_ids(&rig), [if kind == Kind::Sqlite { "1.5|b" } else { "1.50|b" }]);
}

fn byte_records() -> TableDef {
    TableDef::fixed(7).key(KeyDef::new("code", [Segment::bytes(0, 1, SegmentType::NoCase)]))
}

fn byte_records_without_fields_are_one_column(kind: Kind) {
    let rig = Rig::new(kind);
    rig.create("t", &byte_records());
    rig.change("t", |t| t.store(b"a\0\0\0\0\0\xff").and(t.store(b"b      ")));
    rig.synced("");
    rig.change("t", |t| t.put(b"A111111").and(t.delete("b")));
    assert_eq!(rig.synced(""), [0, 1, 1]);
    assert_eq!(rig.their_columns("t"), ["record", "_ctisam_id"]);
    assert_eq!(without_ids(&rig), ["41313131313131"]);
}

fn a_field_that_is_not_valid_is_null_beside_its_whole_record(kind: Kind) {
    let rig = Rig::new(kind);
    let fields = byte_records().field("name", 0, 3, FieldType::Alpha);
    rig.create("t", &fields.field("price", 3, 4, FieldType::Zoned(2)));
    rig.change("t", |t| t.store(b"ab 125p").and(t.store(b"b  1?50")).and(t.store(b"c\xe9 0100")));
    rig.sync("--verify").ok().says("2 records with a field that is not valid");
    let expected = ["ab|-12.50|~", "b|~|622020313f3530", "~|1.00|63e92030313030"];
    let whole = |row: &str| row.replace("-12.50", "-12.5").replace("1.00", "1");
    let expected = expected.map(|row| if kind == Kind::Sqlite { whole(row) } else { row.into() });
    assert_eq!(without_ids(&rig), expected);
}

fn fields_that_come_and_go_show_the_bytes_that_were_there(kind: Kind) {
    let rig = Rig::new(kind);
    let fields = byte_records().field("name", 0, 3, FieldType::Alpha);
    rig.create("t", &fields);
    rig.change("t", |t| t.store(b"ab cdef"));
    rig.synced("");
    let added = fields.field("rest", 3, 4, FieldType::Alpha).columns.pop();
    rig.change("t", |t| t.add_columns(added));
    rig.synced("");
    assert!(rig.theirs("t")[0].contains("cdef"));
    rig.change("t", |t| t.drop_column("name").and(t.drop_column("rest")));
    rig.synced("");
    assert!(rig.theirs("t")[0].contains("61622063646566"));
}
