//! A table's trees, and its records at any mark.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::Definition;
use super::frames::Version;
use super::{Bytes, File, Tree};

pub struct Table<'a> {
    file: &'a [u8],
    pub id: u64,
    pub definition: Definition,
    /// A tree for each key.
    pub live: Vec<Tree<'a>>,
    pub past: Vec<Tree<'a>>,
    pub changes: Tree<'a>,
    pub records: u64,
    pub floor: u64,
    pub open_counts: [u64; 3],
}

pub struct Change<'a> {
    pub sequence: u64,
    pub kind: u8,
    /// Pointers to versions.
    pub shown: Bytes<'a>,
    pub before: Option<Bytes<'a>>,
    /// The sequences of earlier changes to the record, nearest first.
    pub links: Vec<u64>,
}

impl<'a> Table<'a> {
    pub fn read_all(file: &'a [u8], catalog: &Tree<'a>, floor: u64) -> Vec<Self> {
        let ids: BTreeSet<u32> = catalog.under(b"d").map(|(mut key, _)| key.be32()).collect();
        ids.into_iter().map(|id| Self::read(file, catalog, id, floor)).collect()
    }

    fn read(file: &'a [u8], catalog: &Tree<'a>, id: u32, floor: u64) -> Self {
        let blob = |prefix: &[u8]| catalog.blob(&[prefix, &id.to_be_bytes()].concat());
        let definition = Definition::read(blob(b"d").bytes());
        let blob = blob(b"s");
        let mut state = blob.bytes();
        let mut tree = || Tree::read(file, blob.locate(state.take(8).at));
        let (live, past) = definition.keys.iter().map(|_| (tree(), tree())).unzip();
        let changes = tree();
        let (_highest_sequence, _highest_time) = (state.u64(), state.u64());
        let (records, _active_bytes, untracked) = (state.varint(), state.varint(), state.varint());
        let open_counts = [(); 3].map(|()| state.varint());
        state.finish();
        let (id, floor) = (id.into(), floor.max(untracked));
        Self { file, id, definition, live, past, changes, records, floor, open_counts }
    }

    pub fn trees(&self) -> impl Iterator<Item = &Tree<'a>> {
        self.live.iter().chain(&self.past).chain([&self.changes])
    }

    pub fn version(&self, pointer: Bytes) -> Version<'a> {
        let version = Version::follow(self.file, pointer);
        assert_eq!(version.table, self.id);
        version
    }

    /// Every pointer to a version, those that await purging included.
    pub fn pointers(&self) -> impl Iterator<Item = Bytes<'a>> {
        let in_history = self.all_changes().flat_map(|it| it.before.into_iter().chain([it.shown]));
        self.live[0].entries.iter().map(|entry| entry.1).chain(in_history)
    }

    pub fn versions(&self) -> impl Iterator<Item = Version<'a>> {
        self.pointers().map(|pointer| self.version(pointer))
    }

    pub fn all_changes(&self) -> impl Iterator<Item = Change<'a>> {
        self.changes.under(&[]).map(|(mut key, _)| self.change(key.be64()))
    }

    fn change(&self, sequence: u64) -> Change<'a> {
        let mut value = self.changes.get(&sequence.to_be_bytes()).expect("the change");
        let (kind, shown) = (value.u8(), value.take(8));
        let before = (kind != 1).then(|| value.take(8));
        let depth = value.varint();
        let links = std::iter::from_fn(|| (!value.is_empty()).then(|| sequence - value.varint()));
        let links: Vec<u64> = links.collect();
        assert!(links.len() as u32 <= depth.trailing_zeros() + 1);
        Change { sequence, kind, shown, before, links }
    }

    pub fn record_as_of(&self, id: &[u8], mark: u64) -> Option<Version<'a>> {
        let newest = match self.live[0].get(id).map(|pointer| self.version(pointer)) {
            Some(active) if active.sequence <= mark => return Some(active),
            Some(active) => active.sequence,
            None => Some(self.past[0].get(id)?.be64()).filter(|&deleted| deleted > mark)?,
        };
        let mut change = self.change(newest);
        while let Some(&earlier) = change.links.iter().rfind(|&&link| link > mark) {
            change = self.change(earlier);
        }
        change.before.map(|pointer| self.version(pointer))
    }

    /// The records at a mark in the order of a key, each checked against its entry.
    pub fn scan(&self, key: usize, mark: u64) -> Vec<Version<'a>> {
        let live = self.live[key].under(&[]).map(|entry| (entry, false));
        let past = self.past[key].under(&[]).map(|entry| (entry, true));
        let mut found = BTreeMap::new();
        for ((mut entry, mut value), is_past) in live.chain(past) {
            let (version, id) = if key == 0 {
                let Some(version) = self.record_as_of(entry.rest, mark) else { continue };
                (version, &[][..])
            } else {
                let mut left = entry;
                entry = left.take(left.rest.len() - if is_past { 8 } else { 0 });
                let (id_length, appeared) = (value.size(), value.varint());
                if mark < appeared || (is_past && left.be64() <= mark) {
                    continue;
                }
                let id = &entry.rest[entry.rest.len() - id_length..];
                (self.record_as_of(id, mark).expect("the entry's record"), id)
            };
            let encoded = self.definition.encode(&self.definition.keys[key], &version);
            assert_eq!([&encoded.expect("an entry"), id].concat(), entry.rest);
            assert!(found.insert(entry.rest, version).is_none(), "one entry for a record");
        }
        found.into_values().collect()
    }

    /// The present records by id, with the file's unreplayed frames applied.
    pub fn replayed(&self, file: &File<'a>) -> BTreeMap<Vec<u8>, Version<'a>> {
        let active = self.live[0].under(&[]);
        let mut records: BTreeMap<_, _> =
            active.map(|(id, pointer)| (id.rest.to_vec(), self.version(pointer))).collect();
        for item in file.unreplayed().iter().flatten().flat_map(|frame| frame.items()) {
            let mut fields = item.fields;
            if item.kind >= 3 || fields.varint() != self.id {
                continue;
            }
            if item.kind == 1 {
                let version = Version::of(item);
                let id = self.definition.encode(&self.definition.keys[0], &version);
                records.insert(id.expect("a primary key"), version);
            } else {
                let _sequence = fields.varint();
                records.remove(fields.rest).expect("the record deleted");
            }
        }
        records
    }
}
