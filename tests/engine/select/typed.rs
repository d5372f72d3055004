//! Structs as records.

use std::collections::BTreeMap;

use ctisam::{ChangeKind, ColumnType, Date, Decimal, Error, Timestamp, Value, Where};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Fixture, assert_mentions, columns};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Frozen,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Id(u16);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Account<'a> {
    owner: &'a str,
    id: Id,
    balance: Decimal,
    opened: Date,
    seen: Option<Timestamp>,
    status: Status,
    rate: f32,
    large: u64,
    digest: [u8; 2],
    photo: Vec<u8>,
    audited: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Pair<T> {
    id: i64,
    value: T,
}

fn read<T: DeserializeOwned>(fixture: &Fixture, id: i64) -> Result<T, Error> {
    fixture.db.read()?.table("t")?.read(id)?.unwrap().deserialize()
}

fn line(fixture: &Fixture) -> String {
    let show = |row: ctisam::Row<'_>| {
        row.values().unwrap().iter().map(Value::to_string).collect::<Vec<_>>().join("|")
    };
    fixture.show(Where::all(), show).unwrap()
}

#[test]
fn a_struct_is_stored_as_plain_columns_and_comes_back_exactly() {
    let fixture = Fixture::new(&columns(
        "ID:integer,Owner:text,balance:decimal,opened:date,seen:timestamp,status:text,rate:float,\
         large:decimal,digest:bytes,photo:bytes,audited:bool",
    ));
    let account = Account {
        owner: "Fjord Ltd",
        id: Id(7),
        balance: "-123456789012345678901234567890123456.70".parse().unwrap(),
        opened: Date::new(1969, 12, 31).unwrap(),
        seen: Some(Timestamp::from_micros(1)),
        status: Status::Frozen,
        rate: 0.25,
        large: u64::MAX,
        digest: [0, 255],
        photo: vec![1, 2, 3],
        audited: true,
    };
    fixture.change(|table| table.store_struct(&account));
    assert_eq!(
        line(&fixture),
        "7|Fjord Ltd|-123456789012345678901234567890123456.70|1969-12-31|\
         1970-01-01T00:00:00.000001Z|frozen|0.25|18446744073709551615|00ff|010203|true"
    );
    let view = fixture.db.read().unwrap();
    let row = view.table("t").unwrap().read(7).unwrap().unwrap();
    assert_eq!(row.deserialize::<Account>().unwrap(), account);
    let json = serde_json::to_string(&account).unwrap();
    assert_eq!(serde_json::from_str::<Account>(&json).unwrap(), account);
}

#[test]
fn older_records_read_after_fields_are_added() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Newer {
        value: String,
        note: Option<String>,
        #[serde(default)]
        visits: u32,
        #[serde(default)]
        tag: String,
    }
    let fixture = Fixture::with_lines(&columns("id:integer,value:text"), &["1|a"]);
    let expected = Newer { value: "a".into(), note: None, visits: 0, tag: String::new() };
    assert_eq!(read::<Newer>(&fixture, 1).unwrap(), expected);
    fixture.change(|table| {
        table.add_column("visits", ColumnType::Integer)?;
        table.add_column("note", ColumnType::Text)?;
        table.add_column("tag", ColumnType::Text)
    });
    assert_eq!(read::<Newer>(&fixture, 1).unwrap(), expected);
}

#[test]
fn an_older_struct_keeps_the_columns_that_it_does_not_know() {
    #[derive(Serialize)]
    struct Sparse {
        id: i64,
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<i64>,
    }
    let fixture =
        Fixture::with_lines(&columns("id:integer,value:integer,note:text"), &["1|1|kept"]);
    fixture.change(|table| {
        assert!(table.write_struct(&Pair { id: 1, value: 2 })?);
        assert_eq!(table.put_struct(&Pair { id: 1, value: 2 })?, None);
        let absent = Pair { id: 2, value: 5 };
        assert!(matches!(table.write_struct(&absent), Err(Error::NoSuchRecord { .. })));
        assert_eq!(table.put_struct(&absent)?, Some(ChangeKind::Insert));
        Ok(())
    });
    assert_eq!(line(&fixture), "1|2|kept 2|5|");
    fixture.change(|table| table.write_struct(&Sparse { id: 1, value: None }));
    assert_eq!(line(&fixture), "1||kept 2|5|");
}

#[test]
fn maps_and_flattened_structs_are_records_too() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Outer {
        #[serde(flatten)]
        pair: Pair<Decimal>,
        note: Option<String>,
    }
    let fixture = Fixture::new(&columns("id:integer,value:decimal,note:text"));
    let outer = Outer { pair: Pair { id: 1, value: "0.10".parse().unwrap() }, note: None };
    fixture.change(|table| table.store_struct(&outer));
    fixture.change(|table| table.store_struct(&BTreeMap::from([("id", "2"), ("note", "x")])));
    assert_eq!(read::<Outer>(&fixture, 1).unwrap(), outer);
    let json: serde_json::Value = read(&fixture, 2).unwrap();
    assert_eq!(json, serde_json::json!({"id": 2, "value": null, "note": "x"}));
}

#[test]
fn what_does_not_fit_is_refused_by_name() {
    let definition = columns("id:integer,value:decimal");
    let fixture =
        Fixture::with_lines(&definition, &["1|300", "2|1.5", "3|~", "4|9007199254740993"]);
    for (error, part) in [
        (read::<Pair<u8>>(&fixture, 1).unwrap_err(), "300"),
        (read::<Pair<i64>>(&fixture, 2).unwrap_err(), "1.5"),
        (read::<Pair<Status>>(&fixture, 2).unwrap_err(), "1.5"),
        (read::<Pair<f64>>(&fixture, 4).unwrap_err(), "9007199254740993"),
        (read::<Pair<i64>>(&fixture, 3).unwrap_err(), "Option"),
    ] {
        assert_mentions(&error.to_string(), r#"column "value""#);
        assert_mentions(&error.to_string(), part);
    }
    fixture.change(|table| {
        for (outcome, part) in [
            (table.store_struct(&Pair { id: 9, value: "abc" }), r#"column "value": "abc""#),
            (table.store_struct(&Pair { id: 9, value: u128::MAX }), r#"column "value""#),
            (table.store_struct(&Pair { id: 9, value: ["a"] }), "one plain value"),
            (table.store_struct(&Pair { id: 9, value: Pair { id: 1, value: 1 } }), "flatten"),
            (table.store_struct(&BTreeMap::from([("other", 1)])), r#"no column "other""#),
            (table.store_struct(&BTreeMap::from([("id", 1), ("ID", 2)])), "two fields"),
            (table.store_struct(&5), "named fields"),
        ] {
            assert_mentions(&outcome.unwrap_err().to_string(), part);
        }
        Ok(())
    });
    assert_eq!(fixture.ids(Where::all()), "1 2 3 4");
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Contact {
    mail: Option<String>,
    email: Option<String>,
}

#[test]
fn a_field_follows_its_column_through_renames() {
    #[derive(Deserialize)]
    struct Older {
        mail: Option<String>,
    }
    let folder = tempfile::tempdir().unwrap();
    let database = ctisam::Database::create(folder.path().join("f.ism")).unwrap();
    let commit = |change: &dyn Fn(&mut ctisam::WriteTransaction) -> ctisam::Result<()>| {
        let mut transaction = database.write().unwrap();
        change(&mut transaction).unwrap();
        transaction.commit().unwrap();
        database.apply_snapshot().unwrap();
    };
    let read = |point: i32| {
        let view = database.read().unwrap();
        let row = view.table("t").unwrap().as_of(point).unwrap().read(1).unwrap().unwrap();
        assert_eq!(row.to_record().unwrap().deserialize().ok(), row.deserialize::<Contact>().ok());
        (row.deserialize::<Contact>().unwrap().email, row.deserialize::<Older>().unwrap().mail)
    };
    let definition = columns("id:integer,mail:text");
    commit(&|transaction| transaction.create_table("t", &definition)?.store((1, "a@b")).map(drop));
    commit(&|transaction| transaction.table("t")?.rename_column("mail", "email"));
    let address = || Some("a@b".to_owned());
    assert_eq!([read(1), read(2)], [(address(), address()), (address(), address())]);
    // The old name now belongs to another column.
    commit(&|transaction| transaction.table("t")?.add_column("mail", ColumnType::Text));
    assert_eq!([read(1), read(3)], [(address(), None), (address(), None)]);
    commit(&|transaction| transaction.table("t")?.drop_column("email"));
    assert_eq!([read(1).0, read(2).0, read(4).0], [address(), address(), None]);
}

#[test]
fn a_struct_without_the_primary_key_is_refused() {
    let fixture = Fixture::new(&columns("id:integer,mail:text,email:text"));
    fixture.change(|table| {
        let contact = Contact::default();
        let errors = [
            table.store_struct(&contact).err(),
            table.put_struct(&contact).err(),
            table.write_struct(&contact).err(),
        ];
        for error in errors {
            assert_mentions(&error.unwrap().to_string(), "\"id\", a column of the primary key");
        }
        table.as_table().count().map(|count| assert_eq!(count, 0))
    });
}
