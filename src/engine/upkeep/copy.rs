//! Writing a view, history and all, to a new file with no dead space. Backup and compaction are
//! both this. Active versions go first, in key order, so that a cold scan reads the file in order.
//! The values of a dropped column are left out wherever no retained point can show them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::engine::btree::Direction;
use crate::engine::edit::Editor;
use crate::engine::format::{
    Decoder, HEADER_PAGES, HistoryState, Item, PageNumber, PageRef, Placed, Pointer, Root,
    Sequence, Version,
};
use crate::engine::history::{changes_between, last_mark_before};
use crate::engine::os::DataFile;
use crate::engine::schema::Shape;
use crate::engine::store::Image;
use crate::engine::table::{Change, ChangeKind, Table, TableState, View, past_sequence};
use crate::error::Result;

/// Writes everything in this view to an empty file, and syncs it.
pub(crate) fn copy_view(view: &View, file: &Arc<DataFile>) -> Result<()> {
    let old = &view.image.root;
    let root = Root {
        transaction: old.transaction,
        checkpoint: old.transaction,
        file_id: old.file_id,
        is_format_2: old.is_format_2,
        defined: old.defined,
        tables_ever: old.tables_ever,
        history: HistoryState { purged: old.history.floor, ..old.history },
        end: PageNumber(HEADER_PAGES),
        ..Root::default()
    };
    file.grow(root.end.address().0)?;
    let mut copy = Editor::new(
        file.clone(),
        View::new(Image::new(file, root)?, view.catalog.clone()),
        Vec::new(),
    );
    copy.store.require_checkpoint();
    copy_tree(
        &mut copy,
        view,
        old.catalog,
        |_, _| true,
        |copy| Ok(&mut copy.view.image.root.catalog),
    )?;
    copy_tree(&mut copy, view, old.marks, |_, _| true, |copy| Ok(&mut copy.view.image.root.marks))?;
    for (slot, table) in view.tables().enumerate() {
        copy_table(&mut copy, slot, &CopiedTable::new(table?)?)?;
    }
    copy.checkpoint()
}

/// A table that is being copied.
struct CopiedTable<'a> {
    table: Table<'a>,
    /// For each dropped column's id, the last retained point before it was dropped, or zero.
    last_shown: BTreeMap<u32, Sequence>,
}

impl<'a> CopiedTable<'a> {
    fn new(table: Table<'a>) -> Result<Self> {
        let mut last_shown = BTreeMap::new();
        // A byte record keeps the bytes of a field that loses its name.
        let revisions = table.schema.layouts.revisions().iter();
        for revision in
            revisions.filter(|it| table.shape() == Shape::Columns && !it.dropped.is_empty())
        {
            let mark = last_mark_before(table.view, revision.since)?.unwrap_or_default();
            let point = Some(mark.max(table.floor())).filter(|&point| point < revision.since);
            last_shown.extend(revision.dropped.iter().map(|&id| (id, point.unwrap_or_default())));
        }
        Ok(Self { table, last_shown })
    }
}

fn copy_tree(
    copy: &mut Editor,
    source: &View,
    tree: PageRef,
    is_kept: impl Fn(&[u8], &[u8]) -> bool,
    target: impl Fn(&mut Editor) -> Result<&mut PageRef>,
) -> Result<()> {
    for entry in source.image.pages.cursor(tree, Direction::Forward, None)? {
        let (key, value) = entry?;
        if !is_kept(key, value) {
            continue;
        }
        let mut root = *target(copy)?;
        copy.view.image.pages.insert(&mut root, key, value)?;
        *target(copy)? = root;
        copy.make_room()?;
    }
    Ok(())
}

fn copy_table(copy: &mut Editor, slot: usize, source: &CopiedTable<'_>) -> Result<()> {
    let (table, view) = (&source.table, source.table.view);
    let mut state = TableState { active_bytes: 0, ..table.state.clone() };
    state.trees().for_each(|tree| *tree = PageRef::default());
    copy.view.states.of(table.id()).get_or_init(|| state);
    // The catalog was copied with the old state, which even an empty table must replace.
    copy.trees(slot)?;
    for entry in view.image.pages.cursor(table.state.keys[0].live, Direction::Forward, None)? {
        let (id, value) = entry?;
        let Placed { pointer, size_bytes } =
            copy_version(copy, source, table.linked(value)?.version)?;
        let (pages, state) = copy.trees(slot)?;
        pages.insert(&mut state.keys[0].live, id, &pointer.to_bytes())?;
        state.active_bytes += u64::from(size_bytes);
        copy.make_room()?;
    }
    let floor = view.image.root.history.floor;
    for (key, trees) in table.state.keys.iter().enumerate() {
        if key > 0 {
            copy_tree(
                copy,
                view,
                trees.live,
                |_, _| true,
                |copy| Ok(&mut copy.trees(slot)?.1.keys[key].live),
            )?;
        }
        let is_retained =
            |entry: &[u8], value: &[u8]| past_sequence(key, (entry, value)) > Some(floor);
        copy_tree(copy, view, trees.past, is_retained, |copy| {
            Ok(&mut copy.trees(slot)?.1.keys[key].past)
        })?;
    }
    let mut changes = changes_between(table, floor, Sequence::NOW, Direction::Forward)?;
    while let Some(change) = changes.next_change()? {
        let change = copy_change(copy, slot, source, change)?;
        let (pages, state) = copy.trees(slot)?;
        pages.insert(&mut state.changes, &change.sequence.key(), &change.encode())?;
        copy.make_room()?;
    }
    Ok(())
}

/// The change with its versions in the copy. Each version is copied once, and found again
/// through the copy's own indexes, so no map of addresses has to fit in memory.
fn copy_change(
    copy: &mut Editor,
    slot: usize,
    source: &CopiedTable<'_>,
    change: Change,
) -> Result<Change> {
    let table = &source.table;
    let copied = |copy: &mut Editor, pointer| {
        Ok(copy_version(copy, source, table.version(pointer)?.version)?.pointer)
    };
    let before = match (change.before, change.lineage.previous_after(table.floor())) {
        (None, _) => None,
        (Some(_), Some(previous)) => Some(copy.table(slot)?.change(previous)?.shown),
        (Some(before), None) => Some(copied(copy, before)?),
    };
    let mut shown = before.filter(|_| change.before == Some(change.shown));
    if change.kind != ChangeKind::Delete {
        let id = table.schema.record_id(&table.version(change.shown)?.version)?;
        let active = |table: &Table<'_>| {
            let value = table.view.image.pages.get(table.state.keys[0].live, &id);
            value.map(|value| value.and_then(|value| Pointer::decode(&mut Decoder(value))))
        };
        if active(table)? == Some(change.shown) {
            shown = active(&copy.table(slot)?)?;
        }
    }
    let shown = shown.map_or_else(|| copied(copy, change.shown), Ok)?;
    Ok(Change { before, shown, ..change })
}

fn copy_version(
    copy: &mut Editor,
    source: &CopiedTable<'_>,
    version: Version<'_>,
) -> Result<Placed> {
    if source.last_shown.is_empty() || version.layout == source.table.layout.number {
        return copy.append(Item::Version(version));
    }
    let is_shown = |id| source.last_shown.get(&id).is_none_or(|&last| version.sequence <= last);
    let layout = source.table.schema.layout_of(&version)?;
    let contents = layout
        .map_cells(version.contents, |column, cell| is_shown(column.id).then_some(cell.into()))?;
    copy.append(Item::Version(Version { contents: &contents, ..version }))
}
