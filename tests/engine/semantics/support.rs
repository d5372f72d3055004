//! A scratch file, and a short notation for changing its table and for the rows that come back.

use std::ops::Deref;
use std::path::PathBuf;

use ctisam::{
    CTInfo, Column, ColumnType, Database, KeyDef, NewSnapshot, Row, Select, Settings, TableDef,
    TableMut, Value, WriteTransaction,
};
use tempfile::TempDir;

/// The name of a scratch file's table.
pub const TABLE: &str = "items";

/// Asserts that a call fails with an error of this pattern.
macro_rules! assert_fails {
    ($result:expr, $error:pat $(if $guard:expr)?) => {
        match $result.map(drop) {
            Err($error) $(if $guard)? => {}
            other => panic!("expected {}, found {other:?}", stringify!($error)),
        }
    };
}
pub(super) use assert_fails;

/// A text `name`, which is the primary key, and an integer `value`.
pub fn items() -> TableDef {
    let columns =
        [Column::new("name", ColumnType::Text), Column::new("value", ColumnType::Integer)];
    TableDef::columns(columns).key(KeyDef::on(["name"]))
}

pub fn item(name: &str, value: i64) -> [Value<'_>; 2] {
    [name.into(), value.into()]
}

pub struct Scratch {
    database: Database,
    folder: TempDir,
}

impl Deref for Scratch {
    type Target = Database;

    fn deref(&self) -> &Database {
        &self.database
    }
}

impl Scratch {
    pub fn with(definition: &TableDef) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::create(folder.path().join("scratch.ism")).unwrap();
        let file = Self { database, folder };
        file.commit(|transaction| transaction.create_table(TABLE, definition).map(drop));
        file
    }

    /// A table of [`items`] after [`play`]ing the script.
    pub fn after(script: &str) -> Self {
        let file = Self::with(&items());
        file.play(script);
        file
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("scratch.ism")
    }

    pub fn reopen(self) -> Self {
        let path = self.path();
        drop(self.database);
        Self { database: Database::open(path).unwrap(), folder: self.folder }
    }

    pub fn commit<T>(&self, work: impl FnOnce(&mut WriteTransaction) -> ctisam::Result<T>) -> T {
        let mut transaction = self.write().unwrap();
        let result = work(&mut transaction).unwrap();
        transaction.commit().unwrap();
        result
    }

    pub fn change<T>(&self, work: impl FnOnce(&mut TableMut<'_>) -> ctisam::Result<T>) -> T {
        self.commit(|transaction| work(&mut transaction.table(TABLE)?))
    }

    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        self.commit(|transaction| {
            let mut settings = transaction.view().settings();
            change(&mut settings);
            transaction.configure(settings)
        });
    }

    /// Commits the script as one transaction.
    pub fn play(&self, script: &str) {
        self.commit(|transaction| play(transaction, script));
    }

    /// The rows selected, as in `Update A=2, before 1 (0x62)`.
    pub fn rows(&self, select: impl Into<Select>) -> Vec<String> {
        self.select(select, |row| {
            let kind = row.kind().map(|kind| format!("{kind:?} ")).unwrap_or_default();
            let before = row.before().unwrap().map(|old| format!(", before {}", value(old)));
            let state = row.ct_info().unwrap().state().bits();
            format!("{kind}{}{} ({state:#04x})", contents(row), before.unwrap_or_default())
        })
        .unwrap()
    }

    /// The contents of the rows selected, as in `A=2 B=1`.
    pub fn contents(&self, select: impl Into<Select>) -> ctisam::Result<String> {
        Ok(self.select(select, contents)?.join(" "))
    }

    pub fn select<T>(
        &self,
        select: impl Into<Select>,
        read: impl Fn(Row<'_>) -> T,
    ) -> ctisam::Result<Vec<T>> {
        self.read()?.table(TABLE)?.select(select)?.map(|row| row.map(&read)).collect()
    }

    pub fn snapshot_numbers(&self) -> Vec<u64> {
        self.read().unwrap().snapshots().unwrap().iter().map(|it| it.number.0).collect()
    }

    pub fn verify(&self) {
        self.read().unwrap().verify().unwrap();
    }
}

/// Runs commands such as `store A=1, write A=2, delete A, snapshot, snapshot LABEL`.
pub fn play(transaction: &mut WriteTransaction, script: &str) -> ctisam::Result<()> {
    for command in script.split(',') {
        match command.trim().split([' ', '=']).collect::<Vec<_>>()[..] {
            ["snapshot"] => transaction.apply_snapshot(&NewSnapshot::new()).map(drop)?,
            ["snapshot", label] => {
                transaction.apply_snapshot(&NewSnapshot::new().label(label)).map(drop)?;
            }
            ["store", name, value] => {
                transaction.table(TABLE)?.store(&item(name, value.parse().unwrap()))?;
            }
            ["write", name, value] => {
                transaction.table(TABLE)?.write(&item(name, value.parse().unwrap()))?;
            }
            ["delete", name] => assert!(transaction.table(TABLE)?.delete(name)?),
            _ => panic!("{command:?} is not a command"),
        }
    }
    Ok(())
}

fn value(row: Row<'_>) -> String {
    row.value(1).unwrap().to_string()
}

pub fn contents(row: Row<'_>) -> String {
    format!("{}={}", row.value(0).unwrap(), value(row))
}

/// A version, as in `B=2 (0x44)`.
pub fn version(info: &CTInfo<'_>) -> String {
    format!("{} ({:#04x})", contents(info.row()), info.state().bits())
}
