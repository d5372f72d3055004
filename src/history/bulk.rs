//! Storing many records at once.
//!
//! Nothing can read the table meanwhile, so index entries need not go in as their records arrive.
//! They are gathered, sorted and inserted a leaf at a time, which spares a search and a cache miss
//! for each.

use super::keys::Collision;
use super::{Editor, Intent};
use crate::format::{Encoder, Item, Sequence};
use crate::table::{Body, Change, ChangeKind, Contents, Entry, EntryValue};
use crate::{Error, Result};

/// The memory for gathered entries, over all keys.
const RUN_BYTES: usize = if cfg!(test) { 2 << 10 } else { 32 << 20 };
const HEAD_BYTES: usize = 16;

/// The entries that wait for one key's tree.
#[derive(Default)]
struct Run {
    entries: Vec<Waiting>,
    /// The keys that are longer than a head.
    long_keys: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Waiting {
    /// The start of the key, zero-padded.
    head: [u8; HEAD_BYTES],
    /// A pointer, or for an alternate key the size of the record id.
    value: [u8; 8],
    offset: u32,
    length: u32,
}

impl Waiting {
    #[inline]
    fn key<'a>(&'a self, long_keys: &'a [u8]) -> &'a [u8] {
        self.head
            .get(..self.length as usize)
            .unwrap_or_else(|| &long_keys[self.offset as usize..][..self.length as usize])
    }
}

impl Run {
    /// Returns the memory that the entry takes.
    #[inline]
    fn push(&mut self, key: &[u8], value: [u8; 8]) -> usize {
        let (mut head, shared) = ([0; HEAD_BYTES], key.len().min(HEAD_BYTES));
        head[..shared].copy_from_slice(&key[..shared]);
        self.entries.push(Waiting {
            head,
            value,
            offset: self.long_keys.len() as u32,
            length: key.len() as u32,
        });
        if key.len() <= HEAD_BYTES {
            return size_of::<Waiting>();
        }
        self.long_keys.bytes(key);
        size_of::<Waiting>() + key.len()
    }

    fn sort(&mut self) {
        let head = |entry: &Waiting| u128::from_be_bytes(entry.head);
        self.entries.sort_unstable_by_key(head);
        for tied in self.entries.chunk_by_mut(|a, b| a.head == b.head).filter(|tied| tied.len() > 1)
        {
            tied.sort_unstable_by(|a, b| a.key(&self.long_keys).cmp(b.key(&self.long_keys)));
        }
    }
}

impl Editor {
    /// Stores records, and counts them. Any error fails the transaction, since a duplicate is only
    /// found once later records are in.
    pub fn store_all<'r>(
        &mut self,
        slot: usize,
        records: impl Iterator<Item = Contents<'r>>,
    ) -> Result<u64> {
        self.change(|editor| {
            let mut runs: Vec<Run> =
                editor.table(slot)?.schema.keys.iter().map(|_| Run::default()).collect();
            let (mut buffer, mut count, mut gathered_bytes) = (Vec::new(), 0, 0);
            for contents in records {
                let record = editor.table(slot)?.encode_body(contents.body(), &mut buffer)?;
                gathered_bytes += editor.gather(slot, record, &mut runs)?;
                count += 1;
                if gathered_bytes >= RUN_BYTES {
                    editor.insert_runs(slot, &mut runs)?;
                    gathered_bytes = 0;
                }
            }
            editor.insert_runs(slot, &mut runs).map(|()| count)
        })
    }

    /// Stores a record but for its index entries, and returns the memory that those take.
    fn gather(&mut self, slot: usize, record: &[u8], runs: &mut [Run]) -> Result<usize> {
        let (table, sequence) = (self.table(slot)?, self.next_sequence());
        let filled = table.fill(record, None, self.keeps_filled_keys);
        let version = table.new_version(filled.as_deref().unwrap_or(record), sequence, sequence);
        let id = table.schema.record_id(&version)?;
        if table.deleted(&id)?.is_some() {
            // It carries on a history, and may fold.
            return self.put(slot, Intent::Store, Body::Encoded(record)).map(|_| 0);
        }
        self.check_unlocked(&table, &id)?;
        let mut gathered_bytes = 0;
        for (spec, run) in table.schema.keys.iter().zip(&mut *runs).skip(1) {
            if let Some(entry) = Entry::of(table.schema, spec, Some(&version), &id)? {
                gathered_bytes += run.push(&entry.key, (id.len() as u64).to_le_bytes());
            }
        }
        let lineage = table.is_tracked().then(|| table.lineage_after(None)).transpose()?;
        let highest = filled.as_ref().map(|filled| table.filled_in(filled));

        let (pointer, size_bytes) = self.append(Item::Version(version))?;
        self.history_mut().sequence = sequence;
        self.wants_mark |= lineage.is_some();
        let (pages, state) = self.trees(slot)?;
        state.replace_active(None, Some(size_bytes));
        highest.inspect(|&highest| state.raise_filled(highest));
        match lineage {
            None => state.untracked_through = sequence,
            Some(lineage) => {
                let change = Change {
                    sequence,
                    kind: ChangeKind::Insert,
                    shown: pointer,
                    before: None,
                    lineage,
                };
                pages.insert(&mut state.changes, &sequence.key(), &change.encode())?;
                state.open.count(change.kind, 1);
            }
        }
        self.make_room()?;
        Ok(gathered_bytes + runs[0].push(&id, pointer.to_bytes()))
    }

    fn insert_runs(&mut self, slot: usize, runs: &mut [Run]) -> Result<()> {
        for (key, run) in runs.iter_mut().enumerate() {
            run.sort();
            if key == 0 {
                self.insert_primary(slot, run)?
            } else {
                self.insert_alternate(slot, key, run)?
            }
            run.entries.clear();
            run.long_keys.clear();
        }
        Ok(())
    }

    fn insert_primary(&mut self, slot: usize, run: &Run) -> Result<()> {
        let mut entries =
            run.entries.iter().map(|entry| (entry.key(&run.long_keys), entry.value)).peekable();
        while entries.peek().is_some() {
            let (pages, state) = self.trees(slot)?;
            if let Some(value) = pages.insert_ascending(&mut state.keys[0].live, &mut entries)? {
                let table = self.table(slot)?;
                return Err(table.duplicate(0, &table.linked(&value)?.version));
            }
            self.make_room()?;
        }
        Ok(())
    }

    fn insert_alternate(&mut self, slot: usize, key: usize, run: &Run) -> Result<()> {
        let table = self.table(slot)?;
        let appeared =
            if table.is_tracked() { table.last_mark().next() } else { Sequence::default() };
        let is_unique = table.schema.keys[key].duplicates.is_none();
        let id_bytes = |entry: &Waiting| u64::from_le_bytes(entry.value) as usize;
        let value = |entry: &Waiting| EntryValue { id_bytes: id_bytes(entry), appeared }.encode();
        // An entry of a unique key goes in alone, so that the next is checked against it.
        for entries in run.entries.chunks(if is_unique { 1 } else { usize::MAX }) {
            if is_unique {
                let entry = entries[0].key(&run.long_keys);
                let collision = Collision::at(
                    &self.table(slot)?,
                    key,
                    &entry[..entry.len() - id_bytes(&entries[0])],
                )?;
                self.note_collisions(collision.into_iter().collect());
            }
            let mut entries =
                entries.iter().map(|entry| (entry.key(&run.long_keys), value(entry))).peekable();
            while entries.peek().is_some() {
                let (pages, state) = self.trees(slot)?;
                if pages.insert_ascending(&mut state.keys[key].live, &mut entries)?.is_some() {
                    return Err(Error::corrupt(
                        "an alternate key has an entry for a record that is missing",
                    ));
                }
                self.make_room()?;
            }
        }
        if self.defers_uniqueness { Ok(()) } else { self.check_collisions() }
    }
}
