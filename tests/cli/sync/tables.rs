//! Tables and columns that come, go and change between syncs.

use ctisam::{ColumnType, Value};

use super::rig::{Kind, Rig, pairs};

against!([sqlite, postgres, parquet, delta] {
    columns_are_added_renamed_widened_and_dropped,
    a_column_is_converted_to_any_type,
    a_long_name_is_no_obstacle_to_the_other_tables,
    a_table_joins_leaves_and_comes_back,
    tables_trade_names_and_are_dropped_and_made_again,
    a_table_is_synced_once_it_is_tracked,
    two_files_share_a_target_but_not_a_table,
    names_and_values_stay_text,
});

fn sent_for_a_rename(kind: Kind) -> [u64; 3] {
    if matches!(kind, Kind::Parquet | Kind::Delta) { [2, 0, 0] } else { [0, 0, 0] }
}

fn columns_are_added_renamed_widened_and_dropped(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.synced("");
    rig.change("t", |t| {
        t.add_column("n", ColumnType::Integer)?;
        t.put(&[Value::from(1), "a".into(), 7.into()])
    });
    assert_eq!(rig.synced(""), if kind == Kind::Parquet { [2, 0, 0] } else { [0, 1, 0] });
    assert_eq!(rig.theirs("t"), ["1|a|7", "2|b|~"]);

    rig.change("t", |t| {
        let renames = [("v", "spare"), ("n", "v"), ("spare", "n"), ("id", "key")];
        renames.iter().try_for_each(|(old, new)| t.rename_column(old, new))
    });
    assert_eq!(rig.synced(""), sent_for_a_rename(kind));
    assert_eq!(rig.their_columns("t"), ["key", "n", "v"]);

    rig.change("t", |t| {
        t.widen_column("v", ColumnType::Text)?;
        t.drop_column("n")?;
        t.add_column("n", ColumnType::Text)?;
        t.put(&[Value::from(2), "007".into(), Value::Null])
    });
    assert_eq!(rig.synced(""), [2, 0, 0]);
    assert_eq!(rig.their_columns("t"), ["key", "v", "n"]);
    assert_eq!(rig.theirs("t"), ["1|7|~", "2|007|~"]);
}

fn a_column_is_converted_to_any_type(kind: Kind) {
    let rig = Rig::new(kind);
    rig.create("t", &pairs());
    rig.put("t", &[(1, "007"), (2, "10")]);
    rig.synced("");
    for to in [ColumnType::Integer, ColumnType::Decimal] {
        rig.change("t", |t| {
            t.convert_column("v", to, |it| Ok(it.convert(to).unwrap().into_owned()))
        });
        assert_eq!(rig.synced(""), [2, 0, 0]);
        assert_eq!(rig.theirs("t"), ["1|7", "2|10"]);
    }
}

fn a_long_name_is_no_obstacle_to_the_other_tables(kind: Kind) {
    let (rig, name) = (Rig::filled(kind), "я".repeat(50));
    rig.create(&name, &pairs());
    rig.put(&name, &[(1, "x")]);
    if kind == Kind::Postgres {
        rig.sync("").exits(3).says("63 bytes").says("--tables");
        assert_eq!(rig.synced("--tables t"), [2, 0, 0]);
    } else {
        assert_eq!(rig.synced(""), [3, 0, 0]);
        rig.assert_equal(&name);
    }
}

fn a_table_joins_leaves_and_comes_back(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.create("u", &pairs());
    rig.put("u", &[(1, "old")]);
    rig.synced("--tables t");
    assert_eq!(rig.synced(""), [1, 0, 0]);
    rig.put("u", &[(2, "missed")]);
    assert_eq!(rig.synced("--tables T,t"), [0, 0, 0]);
    assert_eq!(rig.theirs("u"), ["1|old"]);
    assert_eq!(rig.synced(""), [1, 0, 0]);
    rig.assert_equal("u");
    rig.sync("--tables v").exits(3).says("no table \"v\"");
}

fn tables_trade_names_and_are_dropped_and_made_again(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.create("u", &pairs());
    rig.synced("");
    rig.transact(|tx| {
        let renames = [("t", "spare"), ("u", "t"), ("spare", "u")];
        renames.iter().try_for_each(|(old, new)| tx.rename_table(old, new))
    });
    assert_eq!(rig.synced(""), sent_for_a_rename(kind));
    assert_eq!((rig.theirs("t").len(), rig.theirs("u").len()), (0, 2));

    rig.transact(|tx| tx.drop_table("t").and(tx.drop_table("u")));
    rig.create("u", &pairs());
    rig.put("u", &[(5, "new")]);
    rig.sync("").ok().says("t: dropped");
    assert_eq!(rig.their_tables(), ["u"]);
    assert_eq!(rig.theirs("u"), ["5|new"]);
}

fn a_table_is_synced_once_it_is_tracked(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.synced("");
    rig.create("u", &pairs().tracked(false));
    rig.put("u", &[(1, "untracked")]);
    rig.sync("--tables u").exits(3).says("not tracked");
    rig.sync("").ok().says("\"u\" is not tracked");
    rig.put("u", &[(2, "untracked")]);
    rig.change("u", |u| u.track());
    assert_eq!(rig.synced(""), [2, 0, 0]);
    rig.assert_equal("u");
}

fn two_files_share_a_target_but_not_a_table(kind: Kind) {
    let rig = Rig::filled(kind);
    rig.synced("");
    rig.sandbox.write("u.csv", "id,v\n7,g\n");
    rig.ctisam("load g.ism u u.csv --key id").ok();
    let sync_other = || rig.ctisam(&format!("sync g.ism --to {}", rig.url));
    sync_other().ok();
    assert_eq!(rig.synced(""), [0, 0, 0]);
    assert_eq!(rig.their_tables(), ["t", "u"]);
    rig.ctisam("load g.ism t u.csv --key id").ok();
    sync_other().exits(5).says("another file");
    rig.assert_equal("t");
}

fn names_and_values_stay_text(kind: Kind) {
    let rig = Rig::new(kind);
    let name = "../x\"; DROP TABLE 'y' -- é*";
    rig.create(name, &pairs());
    rig.change(name, |t| t.rename_column("v", "a \"b\", ?1 $1 \\"));
    let values = ["'); DROP TABLE t; --", "\\N", "\\.", "a\tb\r\nc\\", "", "NULL", "007", "Å😀"];
    let rows: Vec<(i64, &str)> = (0..).zip(values).collect();
    rig.put(name, &rows);
    rig.synced("");
    rig.assert_equal(name);
    rig.put(name, &(1..).zip(values).collect::<Vec<_>>());
    assert_eq!(rig.synced(""), [1, 7, 0]);
    rig.assert_equal(name);
    assert!(!rig.files("").iter().any(|file| file.starts_with('x')));
}
