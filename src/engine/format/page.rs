//! A page of a B+tree.
//!
//! ```text
//! level, 0, count | bounds: 2 × count + 1 | zeros | … value 1, key 1, value 0, key 0 | written_in
//!      4 bytes        2 bytes each →                ← entries, in key order            8 bytes
//! ```
//!
//! Entries are packed in order, with no gaps: key `i` ends at bound `2i` and starts at bound
//! `2i + 1`, where its value ends. An insert moves bytes, which costs less than tracking holes.
//! In a branch each value is a [`PageRef`], and the first key is empty.

use std::ops::Range;

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use super::{Decoder, HEADER_PAGES, PAGE_BYTES, PageNumber, TxnNumber};

pub(crate) type Page = [u8; PAGE_BYTES];

const BOUNDS_START: usize = 4;
const ENTRIES_END: usize = PAGE_BYTES - 8;
/// Room for entries and their bounds. No entry may take more than half, so that a split always works.
pub(crate) const ENTRY_SPACE_BYTES: usize = ENTRIES_END - BOUNDS_START - 2;
const MOST_ENTRIES: usize = ENTRY_SPACE_BYTES / 4;

/// What an entry takes of [`ENTRY_SPACE_BYTES`].
#[inline]
pub(crate) fn entry_bytes(key: &[u8], value: &[u8]) -> usize {
    4 + key.len() + value.len()
}

/// A pointer to a page. Its checksum catches a stale or misplaced page as well as a damaged one.
/// The default is the empty tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PageRef {
    pub page: PageNumber,
    pub checksum: u32,
}

/// A reference with this page number, which is a header's, is never in the file. In place of a
/// checksum it has the index of a draft, or that of a slot of the arena plus `FIRST_SLOT`.
const IN_MEMORY: PageNumber = PageNumber(1);
const FIRST_SLOT: u32 = 1 << 31;

impl PageRef {
    /// Whether it is a draft or in the arena. No page in the file points to such a one.
    #[inline]
    pub fn is_in_memory(self) -> bool {
        self.page == IN_MEMORY
    }

    #[inline]
    pub fn draft(self) -> Option<usize> {
        (self.is_in_memory() && self.checksum < FIRST_SLOT).then_some(self.checksum as usize)
    }

    #[inline]
    pub fn arena_slot(self) -> Option<usize> {
        self.checksum.checked_sub(FIRST_SLOT).filter(|_| self.is_in_memory()).map(|it| it as usize)
    }

    #[inline]
    pub fn to_arena(slot: usize) -> Self {
        Self { page: IN_MEMORY, checksum: FIRST_SLOT | slot as u32 }
    }

    #[inline]
    pub fn to_draft(index: usize) -> Self {
        Self { page: IN_MEMORY, checksum: index as u32 }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.page.0 == 0
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; 8] {
        (u64::from(self.page.0) | u64::from(self.checksum) << 32).to_le_bytes()
    }

    #[inline]
    fn from_word(word: u64) -> Self {
        Self { page: PageNumber(word as u32), checksum: (word >> 32) as u32 }
    }

    /// Reads the root of a committed tree.
    pub fn decode(bytes: &mut Decoder<'_>) -> Option<Self> {
        Some(Self::from_word(bytes.u64()?)).filter(|root| root.draft().is_none())
    }
}

/// Reads a page. Whatever its bytes, no method panics.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a>(pub &'a Page);

impl<'a> Node<'a> {
    /// Zero for a leaf, and one more than its children's for a branch.
    #[inline]
    pub fn level(self) -> u8 {
        self.0[0]
    }

    #[inline]
    pub fn count(self) -> usize {
        usize::from(LittleEndian::read_u16(&self.0[2..])).min(MOST_ENTRIES)
    }

    /// The transaction that wrote the page.
    pub fn written_in(self) -> TxnNumber {
        TxnNumber(LittleEndian::read_u64(&self.0[ENTRIES_END..]))
    }

    #[inline(always)]
    fn bound(self, index: usize) -> usize {
        let at = BOUNDS_START + 2 * index.min(2 * MOST_ENTRIES);
        LittleEndian::read_u16(&self.0[at..]).into()
    }

    #[inline(always)]
    fn between(self, index: usize) -> &'a [u8] {
        self.0.get(self.bound(index + 1)..self.bound(index)).unwrap_or_default()
    }

    #[inline(always)]
    pub fn key(self, index: usize) -> &'a [u8] {
        self.between(2 * index)
    }

    #[inline(always)]
    pub fn value(self, index: usize) -> &'a [u8] {
        self.between(2 * index + 1)
    }

    #[inline]
    pub fn child(self, index: usize) -> PageRef {
        PageRef::from_word(Decoder(self.value(index)).u64().unwrap_or(0))
    }

    /// What the entries before `index` take of the entry space.
    #[inline]
    pub fn bytes_before(self, index: usize) -> usize {
        4 * index + ENTRIES_END.saturating_sub(self.bound(2 * index))
    }

    #[inline]
    pub fn used_bytes(self) -> usize {
        self.bytes_before(self.count())
    }

    /// The first eight bytes of a key, zero-padded, as a number. The `written_in` field keeps the load
    /// inside the page.
    #[inline(always)]
    pub fn head(self, index: usize) -> u64 {
        let (end, start) = (self.bound(2 * index), self.bound(2 * index + 1).min(ENTRIES_END));
        let missing_bits = 8 * 8usize.saturating_sub(end.wrapping_sub(start)) as u32;
        BigEndian::read_u64(&self.0[start..]) & u64::MAX.checked_shl(missing_bits).unwrap_or(0)
    }

    /// The same with sixteen bytes, for any key of a branch but its first.
    #[inline(always)]
    pub fn wide_head(self, index: usize) -> u128 {
        let (end, start) = (self.bound(2 * index), self.bound(2 * index + 1).min(PAGE_BYTES - 16));
        let missing_bits = 8 * 16usize.saturating_sub(end.wrapping_sub(start)) as u32;
        BigEndian::read_u128(&self.0[start..]) & u128::MAX.checked_shl(missing_bits).unwrap_or(0)
    }

    /// The offset at which an entry ends.
    #[inline(always)]
    pub fn bytes_end(self, index: usize) -> usize {
        self.bound(2 * index)
    }

    /// Where an entry's bounds lie, and where its bytes would if all were the size of the first few.
    /// It reads only the start of the page, so it can direct a prefetch.
    #[inline(always)]
    pub fn likely_offsets(self, index: usize) -> (usize, usize) {
        let sampled_bytes = ENTRIES_END.saturating_sub(self.bound(2 * 8));
        (BOUNDS_START + 4 * index, ENTRIES_END.saturating_sub(index * sampled_bytes / 8))
    }

    /// Whether the bounds are in order and in the page, which is all that [`NodeMut`] needs.
    pub fn has_sound_bounds(self) -> bool {
        let count = self.count();
        let bounds = &self.0[BOUNDS_START..][..4 * count + 2];
        let pairs = bounds.chunks_exact(2).zip(bounds[2..].chunks_exact(2));
        let rising = pairs.fold(false, |rising, (earlier, later)| {
            rising | (LittleEndian::read_u16(later) > LittleEndian::read_u16(earlier))
        });
        !rising
            && count > 0
            && usize::from(LittleEndian::read_u16(&self.0[2..])) == count
            && self.bound(0) == ENTRIES_END
            && self.bound(2 * count) >= BOUNDS_START + bounds.len()
    }

    /// Whether this is a page that the engine could have written.
    pub fn is_well_formed(self) -> bool {
        let ascends = |i| self.head(i - 1) < self.head(i) || self.key(i - 1) < self.key(i);
        let is_child = |i| self.value(i).len() == 8 && self.child(i).page.0 >= HEADER_PAGES;
        self.has_sound_bounds()
            && (1..self.count()).all(ascends)
            && (self.level() == 0 || self.key(0).is_empty() && (0..self.count()).all(is_child))
    }
}

/// Changes a page whose bounds are sound.
pub(crate) struct NodeMut<'a>(pub &'a mut Page);

impl NodeMut<'_> {
    #[inline]
    pub fn node(&self) -> Node<'_> {
        Node(self.0)
    }

    pub fn reset(&mut self, level: u8) {
        self.0.fill(0);
        self.0[0] = level;
        self.set_bound(0, ENTRIES_END);
    }

    pub fn set_written_in(&mut self, written_in: TxnNumber) {
        LittleEndian::write_u64(&mut self.0[ENTRIES_END..], written_in.0);
    }

    #[inline]
    fn set_bound(&mut self, index: usize, bound: usize) {
        LittleEndian::write_u16(&mut self.0[BOUNDS_START + 2 * index..], bound as u16);
    }

    /// Moves the bounds of the entries from `from` on to entry `to`, adding `shift` to each.
    #[inline]
    fn move_bounds(&mut self, from: usize, to: usize, shift: u16) {
        let count = self.node().count();
        let place = |entry| BOUNDS_START + 2 + 4 * entry;
        self.0.copy_within(place(from)..place(count), place(to));
        for bound in self.0[place(to)..place(count + to - from)].chunks_exact_mut(2) {
            LittleEndian::write_u16(bound, LittleEndian::read_u16(bound).wrapping_add(shift));
        }
        LittleEndian::write_u16(&mut self.0[2..], (count + to - from) as u16);
    }

    /// Inserts an entry before the one at `index`, if there is room.
    #[must_use]
    #[inline(always)]
    pub fn insert(&mut self, index: usize, key: &[u8], value: &[u8]) -> bool {
        let node = self.node();
        debug_assert!(index <= node.count());
        if node.used_bytes() + entry_bytes(key, value) > ENTRY_SPACE_BYTES {
            return false;
        }
        let size = key.len() + value.len();
        let (lowest, end) = (node.bound(2 * node.count()), node.bound(2 * index));
        if index == node.count() {
            LittleEndian::write_u16(&mut self.0[2..], index as u16 + 1);
        } else {
            self.0.copy_within(lowest..end, lowest - size);
            self.move_bounds(index, index + 1, (size as u16).wrapping_neg());
        }
        self.0[end - key.len()..end].copy_from_slice(key);
        self.0[end - size..end - key.len()].copy_from_slice(value);
        self.set_bound(2 * index + 1, end - key.len());
        self.set_bound(2 * index + 2, end - size);
        true
    }

    #[must_use]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> bool {
        self.insert(self.node().count(), key, value)
    }

    pub fn remove(&mut self, entries: Range<usize>) {
        debug_assert!(entries.start <= entries.end && entries.end <= self.node().count());
        let node = self.node();
        let (count, lowest) = (node.count(), node.bound(2 * node.count()));
        let (start, end) = (node.bound(2 * entries.end), node.bound(2 * entries.start));
        self.0.copy_within(lowest..start, lowest + end - start);
        self.move_bounds(entries.end, entries.start, (end - start) as u16);
        let bounds_end = BOUNDS_START + 2 + 4 * count;
        self.0[bounds_end - 4 * entries.len()..bounds_end].fill(0);
        self.0[lowest..lowest + end - start].fill(0);
    }

    /// Overwrites a value, if the new one is of the same length.
    #[must_use]
    #[inline]
    pub fn overwrite(&mut self, index: usize, value: &[u8]) -> bool {
        let place = self.node().bound(2 * index + 2)..self.node().bound(2 * index + 1);
        let fits = place.len() == value.len();
        if fits {
            self.0[place].copy_from_slice(value);
        }
        fits
    }
}
