//! Writing a view, history and all, to a new file with no dead space. Backup and compaction are
//! both this. Active versions go first, in key order, so that a cold scan reads the file in order.
//! The values of a dropped column are left out wherever no retained point can show them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::btree::Direction;
use crate::format::Placed;
use crate::format::{
    Decoder, HEADER_PAGES, History, Item, PageNumber, PageRef, Pointer, Root, Sequence, Version,
};
use crate::history::Editor;
use crate::os::{DataFile, Durability};
use crate::store::Image;
use crate::table::{Change, ChangeKind, Table, TableState, View, past_sequence};
use crate::{Result, Shape};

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
        copy.copy_tree(
            self,
            old.catalog,
            |_, _| true,
            |copy| Ok(&mut copy.view.image.root.catalog),
        )?;
        copy.copy_tree(self, old.marks, |_, _| true, |copy| Ok(&mut copy.view.image.root.marks))?;
        for (slot, table) in self.tables().enumerate() {
            copy.copy_table(slot, &Source::new(table?)?)?;
        }
        copy.commit(Durability::Synced)
    }
}

/// A table that is being copied.
struct Source<'a> {
    table: Table<'a>,
    /// For each dropped column's id, the last retained point before it was dropped, or zero.
    last_shown: BTreeMap<u32, Sequence>,
}

impl<'a> Source<'a> {
    fn new(table: Table<'a>) -> Result<Self> {
        let mut last_shown = BTreeMap::new();
        // A byte record keeps the bytes of a field that loses its name.
        let revisions = table.schema.layouts.revisions().iter();
        for revision in
            revisions.filter(|it| table.shape() == Shape::Columns && !it.dropped.is_empty())
        {
            let mark = table.view.last_mark_before(revision.since)?.unwrap_or_default();
            let point = Some(mark.max(table.floor())).filter(|&point| point < revision.since);
            last_shown.extend(revision.dropped.iter().map(|&id| (id, point.unwrap_or_default())));
        }
        Ok(Self { table, last_shown })
    }
}

impl Editor {
    fn copy_tree(
        &mut self,
        source: &View,
        tree: PageRef,
        is_kept: impl Fn(&[u8], &[u8]) -> bool,
        target: impl Fn(&mut Self) -> Result<&mut PageRef>,
    ) -> Result<()> {
        for entry in source.image.pages.cursor(tree, Direction::Forward, None)? {
            let (key, value) = entry?;
            if !is_kept(key, value) {
                continue;
            }
            let mut root = *target(self)?;
            self.view.image.pages.insert(&mut root, key, value)?;
            *target(self)? = root;
            self.make_room()?;
        }
        Ok(())
    }

    fn copy_table(&mut self, slot: usize, source: &Source<'_>) -> Result<()> {
        let (table, view) = (&source.table, source.table.view);
        let mut state = TableState { active_bytes: 0, ..table.state.clone() };
        state.trees().for_each(|tree| *tree = PageRef::default());
        self.view.states.of(table.id()).get_or_init(|| state);
        // The catalog was copied with the old state, which even an empty table must replace.
        self.trees(slot)?;
        for entry in view.image.pages.cursor(table.state.keys[0].live, Direction::Forward, None)? {
            let (id, value) = entry?;
            let Placed { pointer, size_bytes } =
                self.copy_version(source, table.linked(value)?.version)?;
            let (pages, state) = self.trees(slot)?;
            pages.insert(&mut state.keys[0].live, id, &pointer.to_bytes())?;
            state.active_bytes += u64::from(size_bytes);
            self.make_room()?;
        }
        let floor = view.image.root.history.floor;
        for (key, trees) in table.state.keys.iter().enumerate() {
            if key > 0 {
                self.copy_tree(
                    view,
                    trees.live,
                    |_, _| true,
                    |copy| Ok(&mut copy.trees(slot)?.1.keys[key].live),
                )?;
            }
            let is_retained =
                |entry: &[u8], value: &[u8]| past_sequence(key, (entry, value)) > Some(floor);
            self.copy_tree(view, trees.past, is_retained, |copy| {
                Ok(&mut copy.trees(slot)?.1.keys[key].past)
            })?;
        }
        let mut changes = table.changes_between(floor, Sequence::NOW, Direction::Forward)?;
        while let Some(change) = changes.next_change()? {
            let change = self.copy_change(slot, source, change)?;
            let (pages, state) = self.trees(slot)?;
            pages.insert(&mut state.changes, &change.sequence.key(), &change.encode())?;
            self.make_room()?;
        }
        Ok(())
    }

    /// The change with its versions in the copy. Each version is copied once, and found again
    /// through the copy's own indexes, so no map of addresses has to fit in memory.
    fn copy_change(&mut self, slot: usize, source: &Source<'_>, change: Change) -> Result<Change> {
        let table = &source.table;
        let copy = |copy: &mut Self, pointer| {
            Ok(copy.copy_version(source, table.version(pointer)?.version)?.pointer)
        };
        let before = match (change.before, change.lineage.previous_after(table.floor())) {
            (None, _) => None,
            (Some(_), Some(previous)) => Some(self.table(slot)?.change(previous)?.shown),
            (Some(before), None) => Some(copy(self, before)?),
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
        let shown = shown.map_or_else(|| copy(self, change.shown), Ok)?;
        Ok(Change { before, shown, ..change })
    }

    fn copy_version(&mut self, source: &Source<'_>, version: Version<'_>) -> Result<Placed> {
        if source.last_shown.is_empty() || version.layout == source.table.layout.number {
            return self.append(Item::Version(version));
        }
        let is_shown = |id| source.last_shown.get(&id).is_none_or(|&last| version.sequence <= last);
        let layout = source.table.schema.layout_of(&version)?;
        let contents = layout.map_cells(version.contents, |column, cell| {
            is_shown(column.id).then_some(cell.into())
        })?;
        self.append(Item::Version(Version { contents: &contents, ..version }))
    }
}
