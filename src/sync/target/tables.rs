//! A target that is an SQL database. Changes to tables and columns, the rows and the positions
//! all go into one transaction. The positions are kept in the table `_ctisam_sync`.

use super::{Changes, Found, Target, Wrote};
use crate::sync::layout::{RESERVED, Replica, Slot};
use crate::sync::plan::{Plan, Step};
use crate::sync::remote::{Connection, Raw, Visit, in_table, join, quote};
use crate::{ColumnType, Error, Result, Timestamp};

/// What SQLite and PostgreSQL each do in their own way.
pub(super) trait Dialect: Connection {
    /// Declares the columns that identify a row. It must admit NULL.
    const KEY: &str;
    /// Removes every row of the table named after it.
    const EMPTY: &str;
    const NAME_BYTES: usize;

    fn type_name(kind: ColumnType) -> &'static str;

    /// Gives columns of an empty table their new types.
    fn retype(&mut self, replica: &Replica, columns: &[&Slot]) -> Result<()>;

    /// See [`Target::write`].
    fn write(&mut self, replica: &Replica, full: bool, changes: Changes<'_, '_>) -> Result<()>;
}

pub(super) struct Tables<D>(D);

impl Replica {
    /// The quoted names of the columns.
    pub fn quoted(&self) -> Vec<String> {
        self.layout.columns.iter().map(|slot| quote(&slot.name)).collect()
    }

    pub(super) fn create_table<D: Dialect>(&self) -> String {
        let columns = join(self.layout.columns.iter().map(Slot::declaration::<D>), ", ");
        let key = join(self.layout.key_of(&self.quoted()).cloned(), ", ");
        format!("CREATE TABLE {} ({columns}, {} ({key}))", quote(&self.name), D::KEY)
    }

    /// Each column of `self`, with the column of `old` that it was, if any.
    fn lineage<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = (&'a Slot, Option<&'a Slot>)> {
        let columns = self.layout.columns.iter();
        columns.map(|slot| (slot, old.layout.columns.iter().find(|was| was.holds == slot.holds)))
    }

    fn retyped<'a>(&'a self, old: &'a Self) -> Vec<&'a Slot> {
        let changed =
            |slot: &Slot, was: Option<&Slot>| was.is_some_and(|was| was.kind != slot.kind);
        self.lineage(old).filter_map(|(slot, was)| changed(slot, was).then_some(slot)).collect()
    }
}

impl Slot {
    pub(super) fn declaration<D: Dialect>(&self) -> String {
        format!("{} {}", quote(&self.name), D::type_name(self.kind))
    }
}

impl<D: Dialect> Tables<D> {
    pub fn open(mut database: D) -> Result<Self> {
        // Looking first spares a role that may not create tables.
        if database.describe("_ctisam_sync")?.is_none() {
            let create = "CREATE TABLE _ctisam_sync \
                (name TEXT PRIMARY KEY, synced_at TEXT NOT NULL, state TEXT NOT NULL)";
            database.execute(create, &[])?;
        }
        Ok(Self(database))
    }

    fn run(&mut self, sql: String) -> Result<()> {
        self.0.execute(&sql, &[])
    }

    /// Renames by way of spare names, so that two names can trade places.
    fn rename(
        &mut self,
        renames: &[(&str, &str)],
        sql: impl Fn(&str, &str) -> String,
    ) -> Result<()> {
        let changed = || renames.iter().filter(|(old, new)| old != new).enumerate();
        for (spare, (old, _)) in changed() {
            self.run(sql(&quote(old), &format!("{RESERVED}{spare}")))?;
        }
        for (spare, (_, new)) in changed() {
            self.run(sql(&format!("{RESERVED}{spare}"), &quote(new)))?;
        }
        Ok(())
    }

    fn reshape(&mut self, Step { old, new, copy }: &Step) -> Result<()> {
        let Some(old) = old else { return self.run(new.create_table::<D>()) };
        let table = quote(&new.name);
        if copy.is_some() {
            self.run(format!("{} {table}", D::EMPTY))?;
        }
        for (slot, _) in old.lineage(new).filter(|(_, becomes)| becomes.is_none()) {
            self.run(format!("ALTER TABLE {table} DROP COLUMN {}", quote(&slot.name)))?;
        }
        let names = new.lineage(old).filter_map(|(slot, was)| Some((&*was?.name, &*slot.name)));
        self.rename(&names.collect::<Vec<_>>(), |old, new| {
            format!("ALTER TABLE {table} RENAME COLUMN {old} TO {new}")
        })?;
        for (slot, _) in new.lineage(old).filter(|(_, was)| was.is_none()) {
            self.run(format!("ALTER TABLE {table} ADD COLUMN {}", slot.declaration::<D>()))?;
        }
        match new.retyped(old).as_slice() {
            [] => Ok(()),
            columns => self.0.retype(new, columns),
        }
    }
}

/// PostgreSQL would cut a long name short without a word.
fn check_lengths<D: Dialect>(replica: &Replica) -> Result<()> {
    let mut names = replica.layout.columns.iter().map(|slot| &slot.name).chain([&replica.name]);
    match names.find(|name| name.len() > D::NAME_BYTES) {
        None => Ok(()),
        Some(name) => Err(Error::invalid(format!(
            "table {:?}: the name {name:?} is longer than the target's {} bytes; rename it",
            replica.name,
            D::NAME_BYTES
        ))),
    }
}

impl<D: Dialect> Target for Tables<D> {
    fn replicas(&mut self) -> Result<Vec<Replica>> {
        let read = |row: &Vec<Raw>| {
            let state = serde_json::from_str::<Replica>(&row[1].to_string());
            state.ok().filter(|replica| row[0].as_str() == Some(&replica.name)).ok_or_else(|| {
                Error::invalid(format!(
                    "the target's _ctisam_sync has a row for table {:?} that cannot be read; if a \
                     later release wrote it, upgrade ctisam; if it is damaged, delete that row and \
                     drop the table, then sync again",
                    row[0].to_string()
                ))
            })
        };
        self.0.rows("SELECT name, state FROM _ctisam_sync", &[])?.iter().map(read).collect()
    }

    fn find(&mut self, replica: &Replica) -> Result<Found> {
        let Some(columns) = self.0.describe(&quote(&replica.name))? else {
            return Ok(Found::Nothing);
        };
        let present = |slot: &Slot| columns.iter().any(|column| column.name == slot.name);
        Ok(if replica.layout.columns.iter().all(present) { Found::Whole } else { Found::Altered })
    }

    fn keeps_rows(&self, old: &Replica, new: &Replica) -> bool {
        // A database would spell widened values in its own way, not in ours.
        new.retyped(old).is_empty()
    }

    fn restructure(&mut self, plan: &Plan) -> Result<()> {
        plan.steps.iter().try_for_each(|step| check_lengths::<D>(&step.new))?;
        for Replica { name, .. } in &plan.dropped {
            self.run(format!("DROP TABLE IF EXISTS {}", quote(name))).map_err(in_table(name))?;
        }
        let steps = plan.steps.iter();
        let names = steps.filter_map(|step| Some((&*step.old.as_ref()?.name, &*step.new.name)));
        self.rename(&names.collect::<Vec<_>>(), |old, new| {
            format!("ALTER TABLE {old} RENAME TO {new}")
        })?;
        plan.steps.iter().try_for_each(|step| self.reshape(step).map_err(in_table(&step.new.name)))
    }

    fn write(&mut self, replica: &Replica, full: bool, changes: Changes<'_, '_>) -> Result<Wrote> {
        self.0.write(replica, full, changes).map(|()| Wrote::Everything)
    }

    fn scan(&mut self, replica: &Replica, visit: Visit<'_>) -> Result<()> {
        let sql = format!("SELECT {} FROM {}", replica.quoted().join(", "), quote(&replica.name));
        let decode = self.0.decode();
        self.0.query(&sql, &[], &mut |row| visit(replica.layout.decode(row, decode)))
    }

    fn commit(&mut self, plan: &Plan) -> Result<()> {
        for name in &plan.forgotten {
            let mut parameters = Vec::new();
            let name = self.0.bind(&name.clone().into(), &mut parameters);
            self.0
                .execute(&format!("DELETE FROM _ctisam_sync WHERE name = {name}"), &parameters)?;
        }
        for Step { new, .. } in &plan.steps {
            let state = serde_json::json!(new).to_string();
            let mut parameters = Vec::new();
            let row = [new.name.clone(), Timestamp::now().to_string(), state];
            let row = row.map(|text| self.0.bind(&text.into(), &mut parameters)).join(", ");
            self.0.execute(&format!("INSERT INTO _ctisam_sync VALUES ({row})"), &parameters)?;
        }
        self.0.execute("COMMIT", &[])
    }
}
