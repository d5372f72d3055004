//! Creating, changing and dropping tables. None of it rewrites a record.

use std::sync::Arc;

use super::Editor;
use crate::btree::Direction;
use crate::format::{KeyBytes, PageRef, Pointer};
use crate::schema::{KeySpec, Schema};
use crate::table::{Catalog, CatalogKey, Change, Table, TableState};
use crate::{Column, Error, KeyDef, KeyRef, Result, Shape, TableDef, limits};

/// Entries to read before acting on them, while dropping a table.
const DROP_BATCH: usize = 4096;

impl Editor {
    fn schema(&self, slot: usize) -> Schema {
        Schema::clone(&self.view.catalog.schemas()[slot])
    }

    fn catalog_mut(&mut self) -> &mut Catalog {
        self.has_changed_tables = true;
        let root = &mut self.view.image.root;
        root.defined = root.transaction;
        let catalog = Arc::make_mut(&mut self.view.catalog);
        catalog.defined = root.transaction;
        catalog
    }

    /// The commit writes it, once, however often it changes until then.
    pub(super) fn save_schema(&mut self, slot: usize, schema: Schema) -> Result<()> {
        // The state is read by the old list of keys, so it must be in memory first.
        self.trees(slot)?;
        self.redefined_tables.insert(schema.id);
        self.catalog_mut().set(slot, schema);
        Ok(())
    }

    fn check_name_is_free(&self, name: &str, own_slot: Option<usize>) -> Result<()> {
        limits::check_name("table", name)?;
        match self.view.slot_named(name) {
            Ok(slot) if Some(slot) != own_slot => {
                Err(Error::TableExists { table: name.to_owned() })
            }
            _ => Ok(()),
        }
    }

    pub fn create_table(&mut self, name: &str, definition: &TableDef) -> Result<usize> {
        self.check_name_is_free(name, None)?;
        let id = self.view.image.root.tables_ever.saturating_add(1);
        limits::check("tables ever created", id as usize, u32::MAX as usize - 1)?;
        let mut schema = Schema::new(id, name, definition, self.next_sequence())?;
        self.change_structure(|editor| {
            editor.view.image.root.tables_ever = id;
            editor.history_mut().sequence = schema.created;
            if schema.tracked && editor.begin_tracking()? {
                // The first tracked table is there at the beginning.
                schema.created = editor.history().floor;
            }
            editor.view.states.of(id).get_or_init(|| TableState::new(schema.keys.len()));
            let slot = editor.view.slots().end;
            editor.catalog_mut().set(slot, schema.clone());
            editor.save_schema(slot, schema).map(|()| slot)
        })
    }

    pub fn rename_table(&mut self, slot: usize, name: &str) -> Result<()> {
        self.check_name_is_free(name, Some(slot))?;
        let schema = Schema { name: name.to_owned(), ..self.schema(slot) };
        self.change_structure(|editor| editor.save_schema(slot, schema))
    }

    /// Renames a table to `archive`, and creates one that takes its name from here on.
    pub fn replace_table(
        &mut self,
        old: usize,
        archive: &str,
        definition: &TableDef,
    ) -> Result<usize> {
        self.check_name_is_free(archive, None)?;
        let Schema { id, name, .. } = self.schema(old);
        // Checked first, so that a refusal leaves the old table as it is.
        Schema::new(id, &name, definition, self.next_sequence())?;
        self.rename_table(old, archive)?;
        self.change(|editor| {
            let new = editor.create_table(&name, definition)?;
            let schema = Schema { replaces: Some(id), ..editor.schema(new) };
            editor.save_schema(new, schema).map(|()| new)
        })
    }

    pub fn track(&mut self, slot: usize) -> Result<()> {
        let schema = self.schema(slot);
        if schema.tracked {
            return Ok(());
        }
        self.change_structure(|editor| {
            editor.begin_tracking()?;
            editor.save_schema(slot, Schema { tracked: true, ..schema })
        })
    }

    pub fn drop_table(&mut self, slot: usize) -> Result<()> {
        let table = self.table(slot)?;
        if table.is_tracked() && self.history().no_rollback {
            return Err(Error::NoRollback);
        }
        if !self.claims.as_ref().map_or(Ok(true), |claims| claims.claim_table(table.id()))? {
            return Err(Error::Locked { table: table.name().to_owned() });
        }
        let id = table.id();
        self.change_structure(|editor| {
            editor.bury_all(
                slot,
                |state| state.keys[0].live,
                |table, entry| Ok(vec![table.linked(entry.1)?.pointer]),
            )?;
            editor.bury_all(
                slot,
                |state| state.changes,
                |_, entry| Ok(Change::decode(entry)?.owned().collect()),
            )?;
            let (pages, state) = editor.trees(slot)?;
            state.trees().try_for_each(|tree| pages.clear(tree))?;
            editor.catalog_mut().remove(slot);
            let image = &mut editor.view.image;
            for key in [CatalogKey::Definition(id), CatalogKey::State(id)] {
                image.pages.remove_blob(&mut image.root.catalog, &key.encode())?;
            }
            let [first, next] = [id, id + 1].map(CatalogKey::property_prefixes);
            first.iter().zip(&next).try_for_each(|(first, next)| {
                image.pages.remove_range(&mut image.root.catalog, first, next)
            })
        })
    }

    /// Buries the versions that the entries of one of a table's trees keep alive.
    fn bury_all(
        &mut self,
        slot: usize,
        tree: impl Fn(&TableState) -> PageRef,
        owned: impl Fn(&Table<'_>, (&[u8], &[u8])) -> Result<Vec<Pointer>>,
    ) -> Result<()> {
        let mut next = Some(KeyBytes::new());
        while let Some(from) = next {
            let table = self.table(slot)?;
            let mut entries =
                self.view.image.pages.cursor(tree(table.state), Direction::Forward, Some(&from))?;
            let mut dead = Vec::new();
            for entry in entries.by_ref().take(DROP_BATCH) {
                for pointer in owned(&table, entry?)? {
                    dead.push(table.version(pointer)?.place());
                }
            }
            next = entries.key().map(KeyBytes::from_slice);
            drop(entries);
            dead.into_iter().try_for_each(|place| self.bury(place))?;
        }
        Ok(())
    }

    pub fn add_key(&mut self, slot: usize, key: &KeyDef) -> Result<()> {
        let mut schema = self.schema(slot);
        let added = self.next_sequence();
        let spec = schema.compile_key(key, added)?;
        let built = self.build_keys(slot, std::slice::from_ref(&spec))?;
        let is_filled = spec.filled_segments().next().is_some();
        schema.keys.push(spec);
        self.change_structure(|editor| {
            editor.history_mut().sequence = added;
            editor.trees(slot)?.1.keys.extend(built);
            editor.save_schema(slot, schema)?;
            if is_filled { editor.catch_up_filled(slot) } else { Ok(()) }
        })
    }

    /// Moves the table's counters past what its records hold under a key that is new.
    fn catch_up_filled(&mut self, slot: usize) -> Result<()> {
        let table = self.table(slot)?;
        let mut highest = (i64::MIN, 0);
        for row in table.scan(0, None, None, Direction::Forward)? {
            let (sequence, micros) = table.filled_in(row?.bytes());
            highest = (highest.0.max(sequence), highest.1.max(micros));
        }
        self.trees(slot)?.1.raise_filled(highest);
        Ok(())
    }

    pub fn drop_key(&mut self, slot: usize, key: &KeyRef) -> Result<()> {
        let (number, mut schema) = (self.table(slot)?.key_number(key)?, self.schema(slot));
        if number == 0 {
            return Err(schema.invalid("the primary key cannot be dropped"));
        }
        schema.keys.remove(number);
        self.change_structure(|editor| {
            let trees = editor.trees(slot)?.1.keys.remove(number);
            editor.clear_keys(vec![trees])?;
            editor.save_schema(slot, schema)
        })
    }

    /// Starts a new layout with the columns as `edit` leaves them.
    pub fn alter_columns(
        &mut self,
        slot: usize,
        edit: impl FnOnce(&Schema, &mut Vec<Column>) -> Result<()>,
    ) -> Result<()> {
        let (mut schema, since) = (self.schema(slot), self.next_sequence());
        let mut columns = schema.layout().columns.clone();
        edit(&schema, &mut columns)?;
        if columns == schema.layout().columns {
            return Ok(());
        }
        schema.set_columns(columns, since)?;
        let tracked = schema.tracked;
        self.follow_layout(slot, schema)?;
        self.history_mut().sequence = since;
        self.wants_mark |= tracked;
        if !tracked {
            self.trees(slot)?.1.untracked_through = since;
        }
        Ok(())
    }

    /// Saves a schema whose layouts have changed, rebuilding the keys whose types change with them.
    pub(super) fn follow_layout(&mut self, slot: usize, mut schema: Schema) -> Result<()> {
        let mut retyped: Vec<(usize, KeySpec)> = Vec::new();
        for (number, key) in
            schema.keys.iter().enumerate().filter(|_| schema.shape == Shape::Columns)
        {
            match key.typed_by(schema.layout()) {
                None => {
                    return Err(schema.invalid(format_args!(
                        "key {:?} would lose one of its columns; drop the key first",
                        key.name
                    )));
                }
                Some(typed) if typed == *key => {}
                Some(_) if number == 0 => {
                    return Err(schema.invalid("a column of the primary key cannot change its type, as record ids would change"));
                }
                Some(typed) => retyped.push((number, typed)),
            }
        }
        let (numbers, specs): (Vec<usize>, Vec<KeySpec>) = retyped.into_iter().unzip();
        let built = self.build_keys(slot, &specs)?;
        self.change_structure(|editor| {
            for ((number, spec), trees) in numbers.into_iter().zip(specs).zip(built) {
                schema.keys[number] = spec;
                let old = std::mem::replace(&mut editor.trees(slot)?.1.keys[number], trees);
                editor.clear_keys(vec![old])?;
            }
            editor.save_schema(slot, schema)
        })
    }
}
