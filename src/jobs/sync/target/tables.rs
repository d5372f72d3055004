//! A target that is an SQL database. Changes to tables and columns, the rows and the positions
//! all go into one transaction. The positions are kept in the table `_ctisam_sync`.

use std::collections::HashSet;

use super::{Completeness, Delivery, Existing, OutgoingRows, Target, Wrote};
use crate::jobs::remote::{Connection, Raw, Visit, in_table, join, quote};
use crate::jobs::sync::layout::{Pairing, RESERVED, Replica, ReplicaColumn, unfit};
use crate::jobs::sync::plan::{Agenda, Task};
use crate::{ColumnType, Error, Result, Timestamp};

const POSITIONS: &str = "_ctisam_sync";

/// What SQLite and PostgreSQL each do in their own way.
pub(super) trait Dialect {
    /// Declares the columns that identify a row. It must admit NULL.
    const KEY: &str;
    const NAME_BYTES: usize;
    const COLUMNS: usize;
    /// Begins the names of tables that the database keeps for itself.
    const OWN_PREFIX: Option<&str> = None;
    /// The columns that the database gives every table.
    const OWN_COLUMNS: &[&str] = &[];
    /// The types for which it has a choice of form.
    const FORMS: &[ColumnType] = &[];

    fn connection(&mut self) -> &mut dyn Connection;

    /// The SQL for a table of this name.
    fn table(&self, name: &str) -> String;

    fn type_name(slot: &ReplicaColumn) -> &'static str;

    /// Empties a table, and gives it the replica's types and key.
    fn remake(&mut self, replica: &Replica, outdated: &Outdated<'_>) -> Result<()>;

    fn write(&mut self, replica: &Replica, fill: Fill, changes: OutgoingRows<'_, '_>)
    -> Result<()>;
}

/// What a table cannot change while it keeps its rows.
pub(super) struct Outdated<'a> {
    /// The columns whose type changes, as they are to be.
    pub retyped: Vec<&'a ReplicaColumn>,
    /// If the key changes, the present names of the old one's columns.
    pub key: Option<Vec<&'a str>>,
}

impl<'a> Outdated<'a> {
    fn of(old: &'a Replica, new: &'a Replica, pairing: Pairing) -> Self {
        let (old, new) = (&old.layout, &new.layout);
        let is_retyped = |slot: &&ReplicaColumn| {
            old.partner(slot, pairing).is_some_and(|was| !was.has_the_type_of(slot))
        };
        let present_name = |slot| new.partner(slot, pairing).unwrap_or(slot).name.as_str();
        let key: Vec<&str> = old.key_of(&old.columns).map(present_name).collect();
        let is_rekeyed = !new.key_of(&new.columns).map(|slot| &slot.name).eq(&key);
        Self {
            retyped: new.columns.iter().filter(is_retyped).collect(),
            key: is_rekeyed.then_some(key),
        }
    }
}

/// What the rows that are written are to their table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fill {
    Changes,
    /// All of its rows, in place of those that it has.
    Replacement,
    /// All of its rows. This transaction has created or emptied it.
    Empty,
}

pub(super) struct Tables<D> {
    dialect: D,
    /// The tables that have been created or emptied.
    empty: HashSet<String>,
}

impl Replica {
    /// The quoted names of the columns.
    pub fn quoted(&self) -> Vec<String> {
        self.layout.columns.iter().map(|slot| quote(&slot.name)).collect()
    }

    pub(super) fn create_table<D: Dialect>(&self, dialect: &D) -> String {
        let columns = join(self.layout.columns.iter().map(ReplicaColumn::declaration::<D>), ", ");
        let key = join(self.layout.key_of(&self.quoted()).cloned(), ", ");
        format!("CREATE TABLE {} ({columns}, {} ({key}))", dialect.table(&self.name), D::KEY)
    }
}

impl ReplicaColumn {
    pub(super) fn declaration<D: Dialect>(&self) -> String {
        format!("{} {}", quote(&self.name), D::type_name(self))
    }
}

impl<D: Dialect> Tables<D> {
    pub fn open(mut dialect: D) -> Result<Self> {
        let positions = dialect.table(POSITIONS);
        // Looking first spares a role that may not create tables.
        if dialect.connection().describe(&positions)?.is_none() {
            let columns = "name TEXT PRIMARY KEY, synced_at TEXT NOT NULL, state TEXT NOT NULL";
            dialect.connection().execute(&format!("CREATE TABLE {positions} ({columns})"), &[])?;
        }
        Ok(Self { dialect, empty: HashSet::new() })
    }

    fn run(&mut self, sql: String) -> Result<()> {
        self.dialect.connection().execute(&sql, &[])
    }

    /// Renames by way of spare names, so that two names can trade places.
    fn rename(
        &mut self,
        renames: &[(&str, &str)],
        sql: impl Fn(&D, &str, &str) -> String,
    ) -> Result<()> {
        let changed = || renames.iter().filter(|(old, new)| old != new).enumerate();
        for (spare, (old, _)) in changed() {
            self.run(sql(&self.dialect, old, &format!("{RESERVED}{spare}")))?;
        }
        for (spare, (_, new)) in changed() {
            self.run(sql(&self.dialect, &format!("{RESERVED}{spare}"), new))?;
        }
        Ok(())
    }

    fn reshape(&mut self, &Task { ref old, ref new, pairing, .. }: &Task) -> Result<()> {
        let Some(old) = old else {
            self.empty.insert(new.name.clone());
            return self.run(new.create_table(&self.dialect));
        };
        let table = self.dialect.table(&new.name);
        let was = |slot| old.layout.partner(slot, pairing);
        let drop_columns = |this: &mut Self| {
            let mut gone = old
                .layout
                .columns
                .iter()
                .filter(|slot| new.layout.partner(slot, pairing).is_none());
            gone.try_for_each(|slot| {
                this.run(format!("ALTER TABLE {table} DROP COLUMN {}", quote(&slot.name)))
            })
        };
        // By id, another column may need a dropped one's name. By name, one may be in the old key.
        if pairing == Pairing::ById {
            drop_columns(self)?;
        }
        let columns = &new.layout.columns;
        let names = columns.iter().filter_map(|slot| Some((&*was(slot)?.name, &*slot.name)));
        self.rename(&names.collect::<Vec<_>>(), |_, old, new| {
            format!("ALTER TABLE {table} RENAME COLUMN {} TO {}", quote(old), quote(new))
        })?;
        for slot in columns.iter().filter(|slot| was(slot).is_none()) {
            self.run(format!("ALTER TABLE {table} ADD COLUMN {}", slot.declaration::<D>()))?;
        }
        let outdated = Outdated::of(old, new, pairing);
        if outdated.key.is_some() || !outdated.retyped.is_empty() {
            // The table is copied again, as a database would convert values in its own way.
            self.empty.insert(new.name.clone());
            self.dialect.remake(new, &outdated)?;
        }
        if pairing == Pairing::ByName { drop_columns(self) } else { Ok(()) }
    }
}

fn check_limits<D: Dialect>(Replica { name, layout, .. }: &Replica) -> Result<()> {
    let mut names = layout.columns.iter().map(|slot| &slot.name).chain([name]);
    let is_own = |prefix: &&str| name.to_ascii_lowercase().starts_with(prefix);
    // PostgreSQL would cut a long name short without a word.
    let problem = if let Some(long) = names.find(|name| name.len() > D::NAME_BYTES) {
        format!("the name {long:?} is longer than the target's {} bytes; rename it", D::NAME_BYTES)
    } else if let Some(prefix) = D::OWN_PREFIX.filter(is_own) {
        format!("the target keeps names that begin with {prefix} for itself; rename it")
    } else if let Some(slot) = layout.columns.iter().find(|it| D::OWN_COLUMNS.contains(&&*it.name))
    {
        format!("the target keeps the column name {:?} for itself; rename it", slot.name)
    } else if layout.columns.len() > D::COLUMNS {
        format!("it needs {} columns, and the target allows {}", layout.columns.len(), D::COLUMNS)
    } else {
        return Ok(());
    };
    Err(unfit(name, &problem))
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
        let sql = format!("SELECT name, state FROM {}", self.dialect.table(POSITIONS));
        self.dialect.connection().rows(&sql, &[])?.iter().map(read).collect()
    }

    fn find(&mut self, replica: &Replica) -> Result<Existing> {
        let table = self.dialect.table(&replica.name);
        let Some(columns) = self.dialect.connection().describe(&table)? else {
            return Ok(Existing::Nothing);
        };
        let present = |slot: &ReplicaColumn| columns.iter().any(|column| column.name == slot.name);
        Ok(if replica.layout.columns.iter().all(present) {
            Existing::Whole
        } else {
            Existing::Altered
        })
    }

    fn has_forms(&self, kind: ColumnType) -> bool {
        D::FORMS.contains(&kind)
    }

    fn keeps_rows(&self, _: &Replica, _: &Replica) -> bool {
        true
    }

    fn restructure(&mut self, plan: &Agenda) -> Result<()> {
        plan.steps.iter().try_for_each(|step| check_limits::<D>(&step.new))?;
        for Replica { name, .. } in &plan.dropped {
            let table = self.dialect.table(name);
            self.run(format!("DROP TABLE IF EXISTS {table}")).map_err(in_table(name))?;
        }
        let steps = plan.steps.iter();
        let names = steps.filter_map(|step| Some((&*step.old.as_ref()?.name, &*step.new.name)));
        self.rename(&names.collect::<Vec<_>>(), |dialect, old, new| {
            format!("ALTER TABLE {} RENAME TO {}", dialect.table(old), quote(new))
        })?;
        plan.steps.iter().try_for_each(|step| self.reshape(step).map_err(in_table(&step.new.name)))
    }

    fn write(
        &mut self,
        Delivery { replica, extent, changes, .. }: Delivery<'_, '_>,
    ) -> Result<Wrote> {
        let fill = match extent {
            Completeness::Changes => Fill::Changes,
            Completeness::Whole if self.empty.contains(&replica.name) => Fill::Empty,
            Completeness::Whole => Fill::Replacement,
        };
        self.dialect.write(replica, fill, changes).map(|()| Wrote::Everything)
    }

    fn scan(&mut self, replica: &Replica, visit: Visit<'_>) -> Result<()> {
        let (columns, table) = (replica.quoted().join(", "), self.dialect.table(&replica.name));
        let (sql, database) = (format!("SELECT {columns} FROM {table}"), self.dialect.connection());
        let decode = database.decode();
        database.query(&sql, &[], &mut |row| visit(replica.layout.decode(row, decode)))
    }

    fn commit(&mut self, plan: &Agenda) -> Result<()> {
        let (positions, database) = (self.dialect.table(POSITIONS), self.dialect.connection());
        for name in &plan.forgotten {
            let mut parameters = Vec::new();
            let name = database.bind(&name.clone().into(), &mut parameters);
            database
                .execute(&format!("DELETE FROM {positions} WHERE name = {name}"), &parameters)?;
        }
        for Task { new, .. } in &plan.steps {
            let state = serde_json::json!(new).to_string();
            let mut parameters = Vec::new();
            let row = [new.name.clone(), Timestamp::now().to_string(), state];
            let row = row.map(|text| database.bind(&text.into(), &mut parameters)).join(", ");
            database.execute(&format!("INSERT INTO {positions} VALUES ({row})"), &parameters)?;
        }
        database.execute("COMMIT", &[])
    }
}
