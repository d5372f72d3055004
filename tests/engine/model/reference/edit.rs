//! Stores, writes and deletes, made through each of the calls that can make them.

use ctisam::ChangeKind;
use fastrand::Rng;

use super::failure::{Checked, Refusal, outcome, same};
use super::invent::pick;
use super::schema::{Shown, contents_of};
use super::steps::Edit;
use super::table::{Identity, Table, Version};
use super::transaction::Transaction;

/// How a record is handed to the engine.
#[derive(Clone, Debug, PartialEq)]
enum Call {
    Store,
    Write,
    Put,
    WriteId(Identity),
}

impl Transaction {
    pub fn edit(&mut self, at: usize, edit: Edit, random: &mut Rng) -> Checked {
        let table = &self.model.tables[at];
        let (edit, among) = match edit {
            Edit::Churn => (pick(random, &[Edit::Write, Edit::Delete, Edit::Restore]), 3),
            edit => (edit, usize::MAX),
        };
        let (style, columns) = (&table.style, &table.now.columns);
        let by_key = table.keys[0].is_unique();
        let image = match edit {
            Edit::Restore => table.past.values().nth_back(pick(random, &[0, 0, 1, 3])),
            _ => None,
        };
        let records = image.map_or(&table.now.records, |image| &image.records);
        let chosen = records.iter().nth(random.usize(..records.len().clamp(1, among)));
        let Some((identity, version)) = chosen.filter(|_| !matches!(edit, Edit::Store)) else {
            return self.submit(at, Call::Store, style.record(random, columns));
        };
        let mut values = table.show(&version.contents);
        if !matches!(edit, Edit::Restore) || random.u8(..4) == 0 {
            values = style.variation(random, columns, values, &table.keys[0]);
        }
        let call = match edit {
            Edit::Delete => return self.delete(at, identity.clone(), by_key && random.bool()),
            Edit::Put | Edit::Restore if by_key => Call::Put,
            _ if !table.now.records.contains_key(identity) => Call::Store,
            _ if by_key && random.bool() => Call::Write,
            _ => Call::WriteId(identity.clone()),
        };
        self.submit(at, call, values)
    }

    fn submit(&mut self, at: usize, call: Call, values: Shown) -> Checked {
        let tick = self.model.tick();
        let table = &mut self.model.tables[at];
        let contents = contents_of(&table.now.columns, values.clone());
        let own_identity = table.identity(&contents, tick);
        let over = match &call {
            Call::Store => None,
            Call::WriteId(identity) => Some(identity.clone()),
            _ => own_identity.clone().filter(|identity| table.now.records.contains_key(identity)),
        };
        let mut objections = table.objections(&contents, over.as_ref(), self.deferred);
        objections.extend((call == Call::Write && over.is_none()).then_some(Refusal::NoSuchRecord));

        let mut engine = self.engine.table(&table.name)?;
        let record: ctisam::Contents<'_> = match values[0].as_bytes() {
            Some(bytes) if !table.style.has_columns() => bytes.into(),
            _ => (&values).into(),
        };
        let updated = |changed: bool| changed.then_some(ChangeKind::Update);
        let mut new_id = None;
        let result = match &call {
            Call::Store => engine.store(record).map(|id| {
                new_id = Some(id);
                Some(ChangeKind::Insert)
            }),
            Call::Write => engine.write(record).map(updated),
            Call::Put => engine.put(record),
            Call::WriteId(over) => {
                engine.write_id(&table.now.records[over].id, record).map(updated)
            }
        };
        let Some(kind) = outcome(result, &objections)? else { return Ok(()) };

        if let Some(identity) = over {
            let old = &table.now.records[&identity];
            same("a write's effect", kind, updated(table.show(&old.contents) != values))?;
            if kind.is_some() {
                table.set(identity, Version { contents, changed: tick, ..old.clone() });
            }
            return Ok(());
        }
        same("a store's effect", kind, Some(ChangeKind::Insert))?;
        let id = match new_id {
            Some(id) => id,
            None => engine.view().id_for(primary_key(table, &contents))?,
        };
        let identity = own_identity.expect("the record was accepted");
        table.set(identity, Version { id, contents, stored: tick, changed: tick });
        Ok(())
    }

    /// Deletes the record, then finds that it cannot be deleted again.
    fn delete(&mut self, at: usize, identity: Identity, by_key: bool) -> Checked {
        let tick = self.model.tick();
        let table = &mut self.model.tables[at];
        let mut engine = self.engine.table(&table.name)?;
        let version = &table.now.records[&identity];
        for exists in [true, false] {
            let deleted = if by_key {
                engine.delete(primary_key(table, &version.contents))?
            } else {
                engine.delete_id(&version.id)?
            };
            same("a delete's effect", deleted, exists)?;
        }
        table.remove(&identity, tick);
        Ok(())
    }
}

fn primary_key(table: &Table, contents: &super::schema::Contents) -> Shown {
    let key = &table.keys[0];
    key.argument(&key.segments(&table.now.columns, contents).expect("the record was accepted"))
}
