//! Sorts any number of rows by key within a fixed amount of memory.
//!
//! Rows gather end to end in one buffer. Whenever it is full it is written, in order, to an
//! unnamed temporary file, and those runs are merged at the end. Equal keys keep their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::hint::black_box;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::mem;

use byteorder::{ByteOrder, LittleEndian};

use super::scratch_failed;
use crate::Result;

/// The memory for an extract's rows, and for each of the lesser things that a load sorts.
pub(super) const ROWS_BYTES: usize = 192 << 20;
pub(super) const LESSER_BYTES: usize = 8 << 20;

/// An entry is the lengths of its key and gaps (2 bytes each) and of its record (4), its line (8),
/// then those three.
const HEAD_BYTES: usize = 16;
const RUN_BUFFER_BYTES: usize = 128 << 10;
/// How many entries are fetched into the processor's cache together.
const READ_AHEAD: usize = 32;
const CACHE_LINE_BYTES: usize = 64;

/// One row: its key, the line that it came from, and its record.
#[derive(Default)]
pub(super) struct Entry(Vec<u8>);

impl Entry {
    pub fn key(&self) -> &[u8] {
        key_of(&self.0)
    }

    pub fn line(&self) -> u64 {
        LittleEndian::read_u64(&self.0[8..])
    }

    pub fn record(&self) -> &[u8] {
        &self.0[HEAD_BYTES + self.key().len() + self.gaps().len()..]
    }

    /// A bit for each column that the row leaves as it is. Empty if there is none.
    pub fn gaps(&self) -> &[u8] {
        &self.0[HEAD_BYTES + self.key().len()..][..LittleEndian::read_u16(&self.0[2..]).into()]
    }
}

fn key_of(entry: &[u8]) -> &[u8] {
    &entry[HEAD_BYTES..][..LittleEndian::read_u16(entry).into()]
}

fn length_of(entry: &[u8]) -> usize {
    let short_at = |offset: usize| usize::from(LittleEndian::read_u16(&entry[offset..]));
    HEAD_BYTES + short_at(0) + short_at(2) + LittleEndian::read_u32(&entry[4..]) as usize
}

/// An entry in the buffer, with enough of its key to settle most comparisons.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    abbreviation: u64,
    offset: u32,
    length: u32,
}

impl Slot {
    fn entry(self, buffer: &[u8]) -> &[u8] {
        &buffer[self.offset as usize..][..self.length as usize]
    }
}

pub(super) struct Sorter {
    budget_bytes: usize,
    buffer: Vec<u8>,
    count: usize,
    /// How many leading bytes all the keys in the buffer share.
    shared_bytes: usize,
    runs: Vec<File>,
}

impl Sorter {
    pub fn new(budget_bytes: usize) -> Self {
        Self { budget_bytes, buffer: Vec::new(), count: 0, shared_bytes: 0, runs: Vec::new() }
    }

    pub fn push(&mut self, key: &[u8], line: u64, record: &[u8]) -> Result<()> {
        self.push_with_gaps(key, line, record, &[])
    }

    pub fn push_with_gaps(
        &mut self,
        key: &[u8],
        line: u64,
        record: &[u8],
        gaps: &[u8],
    ) -> Result<()> {
        let length = HEAD_BYTES + key.len() + gaps.len() + record.len();
        let slot_bytes = (self.count + 1) * size_of::<Slot>();
        if self.count > 0 && self.buffer.len() + length + slot_bytes > self.budget_bytes {
            self.spill().map_err(scratch_failed)?;
        }
        if self.buffer.capacity() - self.buffer.len() < length {
            // Doubling, but never past the budget.
            let room = self.budget_bytes.saturating_sub(self.buffer.len());
            self.buffer.reserve_exact(self.buffer.len().min(room).max(length));
        }
        self.shared_bytes = match self.count {
            0 => key.len(),
            _ => {
                let shared = &key_of(&self.buffer)[..self.shared_bytes];
                shared.iter().zip(key).take_while(|(one, other)| one == other).count()
            }
        };
        self.buffer.extend((key.len() as u16).to_le_bytes());
        self.buffer.extend((gaps.len() as u16).to_le_bytes());
        self.buffer.extend((record.len() as u32).to_le_bytes());
        self.buffer.extend(line.to_le_bytes());
        self.buffer.extend_from_slice(key);
        self.buffer.extend_from_slice(gaps);
        self.buffer.extend_from_slice(record);
        self.count += 1;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sorted> {
        if self.runs.is_empty() {
            return Ok(Sorted::Buffer { slots: self.sort(), buffer: self.buffer, next: 0 });
        }
        // The last rows go to disk too, which leaves their memory to the transaction.
        self.spill().map_err(scratch_failed)?;
        let mut heads = BinaryHeap::new();
        for file in self.runs {
            let reader = BufReader::with_capacity(RUN_BUFFER_BYTES, file);
            let mut run = Run { reader, head: Entry::default() };
            if run.advance().map_err(scratch_failed)? {
                heads.push(Reverse(run));
            }
        }
        Ok(Sorted::Runs(heads))
    }

    fn sort(&self) -> Vec<Slot> {
        let mut slots = Vec::with_capacity(self.count);
        let mut offset = 0;
        while offset < self.buffer.len() {
            let entry = &self.buffer[offset..];
            let abbreviation = abbreviate(&key_of(entry)[self.shared_bytes..]);
            let length = length_of(entry);
            slots.push(Slot { abbreviation, offset: offset as u32, length: length as u32 });
            offset += length;
        }
        slots.sort_unstable_by_key(|slot| slot.abbreviation);
        for tied in slots.chunk_by_mut(|one, other| one.abbreviation == other.abbreviation) {
            tied.sort_unstable_by_key(|slot| (key_of(slot.entry(&self.buffer)), slot.offset));
        }
        slots
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut run = BufWriter::with_capacity(RUN_BUFFER_BYTES, tempfile::tempfile()?);
        for slots in self.sort().chunks(READ_AHEAD) {
            read_ahead(&self.buffer, slots);
            slots.iter().try_for_each(|slot| run.write_all(slot.entry(&self.buffer)))?;
        }
        let mut file = run.into_inner()?;
        file.rewind()?;
        self.runs.push(file);
        self.buffer.clear();
        self.count = 0;
        Ok(())
    }
}

/// The first eight bytes of `key`, as a number of the same order.
fn abbreviate(key: &[u8]) -> u64 {
    let mut bytes = [0; 8];
    bytes.iter_mut().zip(key).for_each(|(byte, from)| *byte = *from);
    u64::from_be_bytes(bytes)
}

/// Touches the start of each entry. Sorted entries lie scattered over the buffer, and cache misses
/// that are taken together overlap.
fn read_ahead(buffer: &[u8], slots: &[Slot]) {
    for slot in slots {
        let entry = slot.entry(buffer);
        black_box([0, 1, 2].map(|line| entry[(line * CACHE_LINE_BYTES).min(entry.len() - 1)]));
    }
}

/// The rows, in order of key and then of line.
pub(super) enum Sorted {
    Buffer { buffer: Vec<u8>, slots: Vec<Slot>, next: usize },
    Runs(BinaryHeap<Reverse<Run>>),
}

impl Sorted {
    /// Puts the next row in `entry`. False after the last.
    pub fn next(&mut self, entry: &mut Entry) -> Result<bool> {
        match self {
            Self::Buffer { buffer, slots, next } => {
                let Some(slot) = slots.get(*next) else { return Ok(false) };
                if next.is_multiple_of(READ_AHEAD) {
                    read_ahead(buffer, &slots[*next..slots.len().min(*next + READ_AHEAD)]);
                }
                slot.entry(buffer).clone_into(&mut entry.0);
                *next += 1;
            }
            Self::Runs(heads) => {
                let Some(mut least) = heads.peek_mut() else { return Ok(false) };
                mem::swap(entry, &mut least.0.head);
                if !least.0.advance().map_err(scratch_failed)? {
                    PeekMut::pop(least);
                }
            }
        }
        Ok(true)
    }
}

/// A sorted file, which orders by the next row in it.
pub(super) struct Run {
    reader: BufReader<File>,
    head: Entry,
}

impl Run {
    fn advance(&mut self) -> io::Result<bool> {
        if self.reader.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let entry = &mut self.head.0;
        entry.resize(HEAD_BYTES, 0);
        self.reader.read_exact(entry)?;
        entry.resize(length_of(entry), 0);
        self.reader.read_exact(&mut entry[HEAD_BYTES..])?;
        Ok(true)
    }
}

impl Ord for Run {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (self.head.key(), self.head.line()).cmp(&(other.head.key(), other.head.line()))
    }
}

impl PartialOrd for Run {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Run {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_stably_in_memory_and_through_runs() {
        let mut random = fastrand::Rng::with_seed(1);
        for (prefix, budget_bytes) in [("", 1 << 20), ("account-", 1 << 20), ("", 4_000), ("a", 1)]
        {
            let rows = (0..300).map(|line| {
                let tail = (0..random.usize(..14)).map(|_| u8::from(random.u8(..8) == 0));
                (prefix.bytes().chain(tail).collect(), line, vec![line as u8; line as usize])
            });
            let mut expected: Vec<(Vec<u8>, u64, Vec<u8>)> = rows.collect();
            let mut sorter = Sorter::new(budget_bytes);
            for (key, line, record) in &expected {
                sorter.push(key, *line, record).unwrap();
            }
            assert_eq!(sorter.runs.is_empty(), budget_bytes == 1 << 20);

            let (mut sorted, mut entry) = (sorter.finish().unwrap(), Entry::default());
            let mut found = Vec::new();
            while sorted.next(&mut entry).unwrap() {
                found.push((entry.key().to_vec(), entry.line(), entry.record().to_vec()));
            }
            expected.sort();
            assert_eq!(found, expected);
        }
    }
}
