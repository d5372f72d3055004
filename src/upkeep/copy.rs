//! Writing a view, history and all, to a new file with no dead space. Backup and compaction are
//! both this. Active versions go first, in key order, so that a cold scan reads the file in order.

use std::sync::Arc;

use crate::Result;
use crate::btree::Direction;
use crate::format::{
    Decoder, HEADER_PAGES, History, Item, PageNumber, PageRef, Pointer, Root, Sequence,
};
use crate::history::Editor;
use crate::os::DataFile;
use crate::store::Image;
use crate::table::{Change, ChangeKind, Table, TableState, View, past_sequence};

impl View {
    /// Writes everything in this view to an empty file, and syncs it.
    pub(crate) fn copy_to(&self, file: &Arc<DataFile>) -> Result<()> {
        let old = &self.image.root;
        let root = Root {
            transaction: old.transaction,
            checkpoint: old.transaction,
            file_id: old.file_id,
            is_format_2: old.is_format_2,
            defined: old.defined,
            tables_ever: old.tables_ever,
            history: History { purged: old.history.floor, ..old.history },
            end: PageNumber(HEADER_PAGES),
            ..Root::default()
        };
        file.grow(root.end.address().0)?;
        let mut copy = Editor::new(
            file.clone(),
            View::new(Image::new(file, root)?, self.catalog.clone()),
            Vec::new(),
        );
        copy.store.require_checkpoint();
        copy.copy_tree(self, old.catalog, |_, _| true, |view| Some(&mut view.image.root.catalog))?;
        copy.copy_tree(self, old.marks, |_, _| true, |view| Some(&mut view.image.root.marks))?;
        for (slot, table) in self.tables().enumerate() {
            copy.copy_table(slot, &table?)?;
        }
        copy.commit(true)
    }
}

impl Editor {
    fn copy_tree(
        &mut self,
        source: &View,
        tree: PageRef,
        is_kept: impl Fn(&[u8], &[u8]) -> bool,
        target: impl Fn(&mut View) -> Option<&mut PageRef>,
    ) -> Result<()> {
        for entry in source.image.pages.cursor(tree, Direction::Forward, None)? {
            let (key, value) = entry?;
            let Some(mut root) = target(&mut self.view).copied().filter(|_| is_kept(key, value))
            else {
                continue;
            };
            self.view.image.pages.insert(&mut root, key, value)?;
            target(&mut self.view).into_iter().for_each(|target| *target = root);
            self.make_room()?;
        }
        Ok(())
    }

    fn copy_table(&mut self, slot: usize, table: &Table<'_>) -> Result<()> {
        let mut state = TableState { is_dirty: true, ..table.state.clone() };
        state.trees().for_each(|tree| *tree = PageRef::default());
        self.view.states[slot] = state.into();
        let (source, floor) = (table.view, table.view.image.root.history.floor);
        for entry in
            source.image.pages.cursor(table.state.keys[0].live, Direction::Forward, None)?
        {
            let (id, value) = entry?;
            let (pointer, _) = self.append(Item::Version(table.linked(value)?.version))?;
            let (pages, state) = self.trees(slot)?;
            pages.insert(&mut state.keys[0].live, id, &pointer.to_bytes())?;
            self.make_room()?;
        }
        for (key, trees) in table.state.keys.iter().enumerate() {
            if key > 0 {
                self.copy_tree(
                    source,
                    trees.live,
                    |_, _| true,
                    |view| Some(&mut view.states[slot].get_mut()?.keys[key].live),
                )?;
            }
            let is_retained =
                |entry: &[u8], value: &[u8]| past_sequence(key, (entry, value)) > Some(floor);
            self.copy_tree(source, trees.past, is_retained, |view| {
                Some(&mut view.states[slot].get_mut()?.keys[key].past)
            })?;
        }
        let mut changes = table.changes_between(floor, Sequence::NOW, Direction::Forward)?;
        while let Some(change) = changes.next_change()? {
            let change = self.copy_change(slot, table, change)?;
            let (pages, state) = self.trees(slot)?;
            pages.insert(&mut state.changes, &change.sequence.key(), &change.encode())?;
            self.make_room()?;
        }
        Ok(())
    }

    /// The change with its versions in the copy. Each version is copied once, and found again
    /// through the copy's own indexes, so no map of addresses has to fit in memory.
    fn copy_change(&mut self, slot: usize, table: &Table<'_>, change: Change) -> Result<Change> {
        let before = match (change.before, change.lineage.previous_after(table.floor())) {
            (None, _) => None,
            (Some(_), Some(previous)) => Some(self.table(slot)?.change(previous)?.shown),
            (Some(before), None) => Some(self.copy_version(table, before)?),
        };
        let mut shown = before.filter(|_| change.before == Some(change.shown));
        if change.kind != ChangeKind::Delete {
            let id = table.schema.record_id(&table.version(change.shown)?.version)?;
            let active = |table: &Table<'_>| {
                let value = table.view.image.pages.get(table.state.keys[0].live, &id);
                value.map(|value| value.and_then(|value| Pointer::decode(&mut Decoder(value))))
            };
            if active(table)? == Some(change.shown) {
                shown = active(&self.table(slot)?)?;
            }
        }
        let shown = shown.map_or_else(|| self.copy_version(table, change.shown), Ok)?;
        Ok(Change { before, shown, ..change })
    }

    fn copy_version(&mut self, table: &Table<'_>, pointer: Pointer) -> Result<Pointer> {
        Ok(self.append(Item::Version(table.version(pointer)?.version))?.0)
    }
}
