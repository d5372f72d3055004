//! Searching a whole file for definitions and records that no intact tree leads to.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::engine::btree::{Direction, KeyRange, Pages};
use crate::engine::edit::entry_moves;
use crate::engine::format::{
    Address, Decoder, Encoder, FRAME_HEADER_BYTES, Frame, Item, KeyBytes, Node, PAGE_BYTES,
    PageRef, Pointer, TxnNumber, Version,
};
use crate::engine::schema::Schema;
use crate::engine::store::Image;
use crate::engine::table::{Catalog, CatalogKey, Table};
use crate::error::Result;

/// Bytes that merely look like the start of an item cost a checksum each. Past this many times the
/// file's length, only small ones are tried, which keeps the search linear.
const WASTE_RATIO: usize = 16;
const SMALL_ITEM_BYTES: usize = 4096;
const LIKELY_TRANSACTIONS: Range<u64> = 1..1 << 40;

pub(super) struct Scavenger<'a> {
    image: &'a Image,
    file: &'a [u8],
}

impl<'a> Scavenger<'a> {
    pub fn new(image: &'a Image) -> Self {
        let window = &image.pages.window;
        Self { image, file: window.bytes(0, window.length_bytes() as usize).unwrap_or_default() }
    }

    /// The newest definition of each table in any page that looks like a leaf of the catalog.
    pub fn definitions(&self) -> Catalog {
        let mut chunks = BTreeMap::new();
        let leaves = self
            .file
            .as_chunks::<PAGE_BYTES>()
            .0
            .iter()
            .map(Node)
            .filter(|node| node.level() == 0 && node.is_well_formed());
        for (leaf, index) in
            leaves.flat_map(|leaf| (0..leaf.count()).map(move |index| (leaf, index)))
        {
            if let Some(key) = CatalogKey::definition_chunk(leaf.key(index)) {
                let found = (leaf.written_in(), leaf.value(index));
                chunks
                    .entry(key)
                    .and_modify(|newest| *newest = std::cmp::max(*newest, found))
                    .or_insert(found);
            }
        }
        let mut blobs: BTreeMap<u32, Vec<u8>> = BTreeMap::new();
        chunks
            .into_iter()
            .for_each(|((id, _), (_, chunk))| _ = blobs.entry(id).or_default().bytes(chunk));
        let schemas = blobs
            .iter()
            .filter_map(|(&id, blob)| Schema::decode(id, blob))
            .map(Into::into)
            .collect();
        Catalog::new(TxnNumber::default(), schemas)
    }

    /// Whether any frame since the last checkpoint belongs to a commit after `last`.
    pub fn has_commit_after(&self, last: TxnNumber) -> bool {
        let past_headers = self.file.get(2 * PAGE_BYTES..).unwrap_or_default();
        Frame::search(past_headers, Address::default(), self.image.root.salt)
            .any(|claim| claim.transaction > last)
    }

    /// Every valid item, wherever it lies.
    fn items(&self) -> impl Iterator<Item = (Item<'a>, Pointer)> + use<'a> {
        let (file, mut offset, mut expected) = (self.file, 0, 0);
        // Counted apart, so that look-alikes elsewhere cannot cost a large record its turn.
        let (mut wasted_in_frames, mut wasted_elsewhere) = (0, 0);
        std::iter::from_fn(move || {
            while let Some(rest) = file.get(offset..) {
                if let Some(bytes) = Item::plausible_size(rest).and_then(|size| rest.get(..size)) {
                    let in_frame = offset == expected || opens_frame(&file[..offset], bytes.len());
                    let wasted =
                        if in_frame { &mut wasted_in_frames } else { &mut wasted_elsewhere };
                    if bytes.len() <= SMALL_ITEM_BYTES || *wasted / WASTE_RATIO <= file.len() {
                        if let Some(found) = Item::decode(bytes, Address(offset as u64)) {
                            offset += bytes.len();
                            expected = offset;
                            return Some(found);
                        }
                        *wasted += bytes.len();
                    }
                    if in_frame && offset >= expected {
                        expected = offset + bytes.len();
                    }
                }
                offset += 1;
            }
            None
        })
    }

    /// Calls `each` with the newest version of every record whose id is in one of the ascending
    /// `gaps`, unless a later deletion, or what is left of the `table`, rules it out.
    pub fn records(
        &self,
        schema: &Schema,
        table: Option<&Table<'_>>,
        gaps: &[KeyRange],
        mut each: impl FnMut(&Version<'_>) -> Result<()>,
    ) -> Result<()> {
        // A tree that is never written: by id, the newest sequence and, for a version, its pointer.
        let (mut scratch, mut newest) =
            (Pages::new(self.image.pages.window.clone()), PageRef::default());
        for (item, pointer) in self.items() {
            let (id, sequence, pointer) = match item {
                Item::Version(version) if version.table == schema.id => {
                    match schema.record_id(&version) {
                        Ok(id) if table.is_none_or(|table| may_be_active(table, &id, &version)) => {
                            (id, version.sequence, Some(pointer))
                        }
                        _ => continue,
                    }
                }
                // The deletions of a tracked table are in its index, if they still stand.
                Item::Deletion { table: owner, sequence, record_id } if owner == schema.id => {
                    match table {
                        Some(table)
                            if sequence > table.floor()
                                && matches!(table.deleted(record_id), Ok(None)) =>
                        {
                            continue;
                        }
                        _ => (record_id.into(), sequence, None),
                    }
                }
                _ => continue,
            };
            let gap = gaps.get(gaps.partition_point(|gap| gap.low <= id).wrapping_sub(1));
            let mut value = KeyBytes::from_slice(&sequence.key());
            pointer.inspect(|pointer| _ = value.bytes(&pointer.to_bytes()));
            if gap.is_some_and(|gap| gap.contains(&id))
                && id.len() < PAGE_BYTES / 3
                && scratch.get(newest, &id)? < Some(&value)
            {
                scratch.insert(&mut newest, &id, &value)?;
            }
        }
        for entry in scratch.cursor(newest, Direction::Forward, None)? {
            if let Some(pointer) = Pointer::decode(&mut Decoder(&entry?.1[8..])) {
                each(&self.image.version(pointer)?.version)?;
            }
        }
        Ok(())
    }
}

/// Whether these bytes end in what could be the header of a frame with room for an item.
fn opens_frame(before: &[u8], item_bytes: usize) -> bool {
    before.last_chunk::<FRAME_HEADER_BYTES>().is_some_and(|header| {
        let (length, claim) = (Decoder(&header[4..]).u32(), Frame::unchecked(Address(0), header));
        length.is_some_and(|length| length as usize >= FRAME_HEADER_BYTES + item_bytes)
            && claim.is_some_and(|claim| LIKELY_TRANSACTIONS.contains(&claim.transaction.0))
    })
}

/// False if any index that can still be read says that this is not the active version.
fn may_be_active(table: &Table<'_>, id: &[u8], version: &Version<'_>) -> bool {
    let pages = &table.view.image.pages;
    let lacks = |tree, key: &[u8]| matches!(pages.get(tree, key), Ok(None));
    let is_unknown = version.sequence > table.view.image.root.history.sequence
        || (version.sequence > table.floor()
            && lacks(table.state.changes, &version.sequence.key()));
    let entries = entry_moves(table, id, None, Some(version)).unwrap_or_default();
    !is_unknown
        && !matches!(table.deleted(id), Ok(Some(_)))
        && !entries.iter().any(|entry| {
            entry.to.as_ref().is_some_and(|to| lacks(table.state.keys[entry.key].live, &to.key))
        })
}
