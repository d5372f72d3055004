//! The work that joins do, counted in steps of SQLite's machine.

use rusqlite::StatementStatus;

use super::{Query, connection};
use crate::{Column, ColumnType, Database, Decimal, KeyDef, TableDef};

const ROWS: i64 = 400;
/// A join of each row with a fifth of the others would take several times as many.
const STEPS_A_ROW: i64 = 150;

#[test]
fn every_kind_of_equality_join_is_linear() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::create(folder.path().join("a.ism")).unwrap();
    let columns = [
        Column::new("id", ColumnType::Integer),
        Column::new("branch", ColumnType::Integer),
        Column::new("name", ColumnType::Text),
        Column::new("amount", ColumnType::Decimal),
    ];
    let keys = TableDef::columns(columns).key(KeyDef::on(["id"]));
    let definition = keys.key(KeyDef::on(["branch"]).allow_duplicates());
    let mut transaction = database.write().unwrap();
    let rows = (0..ROWS).map(|id| (id, id % 5, format!("Name {id}"), Decimal::from(id)));
    transaction.create_table("t", &definition).unwrap().store_all(rows).unwrap();
    transaction.commit().unwrap();

    let check = |from: String| {
        let query = Query::new(format!("select count(*) from {from}"));
        let prepared = query.prepare(database.read().unwrap()).unwrap();
        let connection = connection::open(&prepared.session).unwrap();
        let compiled = connection::compile(&connection, &prepared.session, &prepared.translation);
        let mut statement = compiled.unwrap();
        assert_eq!(statement.query_one([], |row| row.get(0)), Ok(ROWS), "{from}");
        let steps = i64::from(statement.get_status(StatementStatus::VmStep));
        assert!(steps < ROWS * STEPS_A_ROW, "{steps} steps for {from}");
    };
    for on in [
        "a.name = b.name",
        "a.name = b.name collate nocase",
        "a.name collate rtrim = b.name",
        "lower(a.name) = lower(b.name)",
        "a.name = trim(b.name)",
        "upper(a.name) is upper(b.name)",
        "a.branch = b.branch and a.name = b.name",
        "a.branch = b.branch and a.name = b.name collate nocase",
        "a.branch = b.branch and lower(a.name) = lower(b.name)",
        "(a.branch, lower(a.name)) = (b.branch, lower(b.name))",
        "a.amount = b.amount",
        "a.amount = b.id",
        "a.id = b.amount",
        "a.id = b.id + 0",
    ] {
        for other in ["t", "t_changes", "(select * from t)", "(select distinct * from t)"] {
            for join in ["join", "cross join", "left join", "right join", "full join"] {
                check(format!("t a {join} {other} b on {on}"));
            }
            check(format!("t a, {other} b where {on}"));
            check(format!("t a where exists (select 1 from {other} b where {on})"));
            check(format!("t a where (select count(*) from {other} b where {on}) = 1"));
        }
    }
    for from in [
        "t a join (select lower(name) k from t) b on b.k = lower(a.name)",
        "(select lower(name) k from t) a full join (select lower(name) k from t group by 1) b using (k)",
        "t a, t c, t b where lower(a.name) = lower(b.name) and upper(b.name) = upper(c.name)",
        "t a left join (t b join t c on lower(b.name) = lower(c.name)) on upper(a.name) = upper(c.name)",
        "t a join t b on b.branch = a.branch and b.id between a.id and a.id + 4",
        "(with recursive r(n) as (select 0 union all select n + 1 from t join r on t.amount - 1 = n) select * from r)",
    ] {
        check(from.into());
    }
}
