//! SQL over the tables, through the library and the command.

mod command;
mod decimals;
mod dialect;
mod generated;
mod history;
mod plans;
mod times;
mod types;

use ctisam::sql::Query;
use ctisam::{Column, ColumnType, Database, KeyDef, TableDef, Value};

use crate::support::Sandbox;

struct Fixture {
    sandbox: Sandbox,
    database: Database,
}

impl Fixture {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        Self { database: Database::create(sandbox.path("a.ism")).unwrap(), sandbox }
    }

    /// Columns are like `id integer, name text`, and keys like `id` or `name,id`.
    fn create(&self, table: &str, columns: &str, keys: &[&str]) -> &Self {
        let columns = columns.split(", ").map(|column| column.rsplit_once(' ').unwrap());
        let columns = columns.map(|(name, kind)| Column::new(name, kind.parse().unwrap()));
        let mut definition = TableDef::columns(columns);
        for key in keys {
            let key = KeyDef::on(key.split(','));
            let is_primary = definition.keys.is_empty();
            definition = definition.key(if is_primary { key } else { key.allow_duplicates() });
        }
        self.change(|transaction| transaction.create_table(table, &definition).map(drop))
    }

    fn change(
        &self,
        change: impl FnOnce(&mut ctisam::WriteTransaction) -> ctisam::Result<()>,
    ) -> &Self {
        let mut transaction = self.database.write().unwrap();
        change(&mut transaction).unwrap();
        transaction.commit().unwrap();
        self
    }

    /// Stores or writes rows like `1|a; 2|`, where an empty cell is NULL.
    fn put(&self, table: &str, rows: &str) -> &Self {
        self.change(|transaction| {
            let mut table = transaction.table(table)?;
            let kinds: Vec<ColumnType> =
                table.as_table().columns().iter().map(|it| it.kind).collect();
            let value = |(cell, &kind): (&str, &ColumnType)| {
                let text = Value::from(Some(cell).filter(|cell| !cell.is_empty()));
                text.convert(kind).unwrap().into_owned()
            };
            rows.split("; ").try_for_each(|row| {
                table.put(row.split('|').zip(&kinds).map(value).collect::<Vec<_>>()).map(drop)
            })
        })
    }

    fn snapshot(&self) -> &Self {
        self.database.apply_snapshot().unwrap();
        self
    }

    /// The rows, spelt as `put` takes them.
    fn run(&self, query: Query) -> ctisam::Result<String> {
        let mut rows = Vec::new();
        query.prepare(self.database.read()?)?.for_each(|row| {
            rows.push(row.iter().map(Value::to_string).collect::<Vec<_>>().join("|"));
            Ok(())
        })?;
        Ok(rows.join("; "))
    }

    #[track_caller]
    fn rows(&self, query: &str) -> String {
        match self.run(Query::new(query)) {
            Ok(rows) => rows,
            Err(error) => panic!("{query}: {error}"),
        }
    }

    /// Each query is refused before it gives any row, with a message that has this text.
    #[track_caller]
    fn refuses(&self, cases: &[(&str, &str)]) {
        for (query, expected) in cases {
            let error = Query::new(*query).prepare(self.database.read().unwrap()).expect_err(query);
            assert!(error.to_string().contains(expected), "{query}: {error}");
        }
    }

    /// The same for queries that fail when they meet a value.
    #[track_caller]
    fn fails(&self, cases: &[(&str, &str)]) {
        for (query, expected) in cases {
            let error = self.run(Query::new(*query)).expect_err(query);
            assert!(error.to_string().contains(expected), "{query}: {error}");
        }
    }

    #[track_caller]
    fn check(&self, cases: &[(&str, &str)]) {
        for (query, expected) in cases {
            assert_eq!(self.rows(query), *expected, "{query}");
        }
    }
}
