//! Finding a key.
//!
//! A search that halves a page misses the cache at nearly every step. But the separators above a
//! page bound its keys, so the key's place between them is a good guess at its place in the page.
//! Where keys are spread evenly, as counters and hashes are, a search then reads two or three cache
//! lines. Where they are not, the guess costs two comparisons before halving takes over.

use std::cmp::Ordering;

use super::Pages;
use super::pages::damaged;
use crate::engine::format::{Node, PageRef};
use crate::engine::os::prefetch;
use crate::error::Result;

/// How far from the guess the second comparison is made.
const GUESS_MARGIN: usize = 3;
const CACHE_LINE_BYTES: usize = 64;

/// A key on its way down a tree.
pub(super) struct Search<'k> {
    key: &'k [u8],
    /// The first sixteen bytes of the key and of the separators on either side, as numbers.
    head: u128,
    low: u128,
    high: Option<u128>,
}

/// A lookup that has been through the branches, and has yet to read its leaf.
#[derive(Clone, Copy)]
pub(crate) struct Lookup {
    leaf: PageRef,
    /// The key's likely place in the leaf, in 65,536ths.
    place: u16,
    /// How many times its entry has been prefetched.
    prefetches: u8,
}

/// The first sixteen bytes of a key, zero-padded, as a number.
#[inline(always)]
pub(crate) fn wide_head(key: &[u8]) -> u128 {
    let word = |bytes: &[u8; 8]| u128::from(u64::from_be_bytes(*bytes));
    match (key.first_chunk(), key[..key.len().min(16)].last_chunk()) {
        (Some(first), Some(last)) => {
            word(first) << 64 | word(last) << (8 * 16usize.saturating_sub(key.len()))
        }
        _ => key
            .iter()
            .zip((0..16).rev())
            .fold(0, |head, (&byte, place)| head | u128::from(byte) << (8 * place)),
    }
}

/// Orders two keys whose first eight bytes, zero-padded, are equal.
#[inline(always)]
fn compare_past_heads(found: &[u8], key: &[u8]) -> Ordering {
    let shared = found.len().min(key.len());
    let word = |bytes: &[u8]| bytes[..shared].last_chunk().map(|word| u64::from_be_bytes(*word));
    match shared {
        ..=8 => found.len().cmp(&key.len()),
        9..=16 => word(found).cmp(&word(key)).then(found.len().cmp(&key.len())),
        _ => found.cmp(key),
    }
}

#[inline(always)]
fn guess(node: Node<'_>, place: u16) -> usize {
    (node.count() * usize::from(place)) >> 16
}

impl<'k> Search<'k> {
    #[inline(always)]
    pub fn new(key: &'k [u8]) -> Self {
        Self { key, head: wide_head(key), low: 0, high: None }
    }

    /// With nothing above it, a key is most likely the newest of an ascending series.
    #[inline(always)]
    fn place(&self) -> u16 {
        let Some(span) = self.high.map(|high| high.wrapping_sub(self.low)) else { return u16::MAX };
        let excess_bits = 96u32.saturating_sub(span.leading_zeros());
        let (offset, span) = (
            (self.head.wrapping_sub(self.low) >> excess_bits) as u32,
            (span >> excess_bits) as u32,
        );
        ((u64::from(offset) << 16) / (u64::from(span) + 1)) as u16
    }

    /// The index of the key in a page, or else of the first greater one.
    #[inline(always)]
    pub fn find(&self, node: Node<'_>) -> Result<usize, usize> {
        self.find_from(node, guess(node, self.place()))
    }

    #[inline]
    pub fn find_from(&self, node: Node<'_>, guess: usize) -> Result<usize, usize> {
        let head = (self.head >> 64) as u64;
        let (mut low, mut high, mut next, mut margin) = (0, node.count(), guess, GUESS_MARGIN);
        while low < high {
            match node
                .head(next)
                .cmp(&head)
                .then_with(|| compare_past_heads(node.key(next), self.key))
            {
                Ordering::Equal => return Ok(next),
                Ordering::Less => (low, next) = (next + 1, next + margin),
                Ordering::Greater => (high, next) = (next, next.wrapping_sub(margin)),
            }
            if !(low..high).contains(&next) {
                next = (low + high) / 2;
            }
            margin = 0;
        }
        Err(low)
    }

    /// The index of the child of a branch that would hold the key.
    #[inline(always)]
    pub fn route(&mut self, branch: Node<'_>) -> usize {
        let index = self.find(branch).unwrap_or_else(|greater| greater.saturating_sub(1));
        if index > 0 {
            self.low = branch.wide_head(index);
        }
        if index + 1 < branch.count() {
            self.high = Some(branch.wide_head(index + 1));
        }
        index
    }
}

/// A lookup has three steps, and each starts fetching what the next will read. Taking many
/// lookups through each step together overlaps their cache misses.
impl Pages {
    #[inline]
    pub fn get(&self, root: PageRef, key: &[u8]) -> Result<Option<&[u8]>> {
        if root.is_empty() {
            return Ok(None);
        }
        let mut lookup = self.begin_lookup(root, key)?;
        self.prefetch_entry(&mut lookup);
        self.finish_lookup(lookup, key)
    }

    /// Like `get`, for a key that is about to change. Its leaf will be copied, so all of that is
    /// fetched at once.
    #[inline]
    pub fn get_to_change(&self, root: PageRef, key: &[u8]) -> Result<Option<&[u8]>> {
        let mut lookup = self.begin_lookup(root, key)?;
        if lookup.leaf.draft().is_none() {
            self.prefetch_page(lookup.leaf);
        } else {
            self.prefetch_entry(&mut lookup);
        }
        self.finish_lookup(lookup, key)
    }

    #[inline]
    pub(super) fn prefetch_page(&self, page: PageRef) {
        if let Some(node) = self.unchecked(page) {
            (0..node.0.len()).step_by(CACHE_LINE_BYTES).for_each(|offset| prefetch(node.0, offset));
        }
    }

    #[inline]
    pub fn begin_lookup(&self, root: PageRef, key: &[u8]) -> Result<Lookup> {
        let (mut search, mut leaf) = (Search::new(key), root);
        if !root.is_empty() {
            let mut node = self.node(root)?;
            while node.level() > 1 {
                node = self.child(node, search.route(node))?;
            }
            if node.level() == 1 {
                leaf = node.child(search.route(node));
            }
        }
        self.unchecked(leaf).inspect(|leaf| prefetch(leaf.0, 0));
        Ok(Lookup { leaf, place: search.place(), prefetches: 0 })
    }

    /// Fetches the likely entry: first by an estimate, along with its bounds, and then by those.
    /// False once there is nothing more to fetch.
    #[inline(always)]
    pub fn prefetch_entry(&self, lookup: &mut Lookup) -> bool {
        let Some(leaf) = self.unchecked(lookup.leaf).filter(|_| lookup.prefetches < 2) else {
            return false;
        };
        let index = guess(leaf, lookup.place);
        let (bounds, estimate) = leaf.likely_offsets(index);
        let entry = if lookup.prefetches == 0 { estimate } else { leaf.bytes_end(index) };
        for offset in
            [bounds, entry, entry.wrapping_sub(CACHE_LINE_BYTES), entry + CACHE_LINE_BYTES]
        {
            prefetch(leaf.0, offset);
        }
        lookup.prefetches += 1;
        true
    }

    #[inline]
    pub fn finish_lookup(&self, lookup: Lookup, key: &[u8]) -> Result<Option<&[u8]>> {
        if lookup.leaf.is_empty() {
            return Ok(None);
        }
        let leaf = self.node(lookup.leaf)?;
        if leaf.level() > 0 {
            return Err(damaged(lookup.leaf, "is at the wrong level of its tree"));
        }
        Ok(Search::new(key)
            .find_from(leaf, guess(leaf, lookup.place))
            .ok()
            .map(|index| leaf.value(index)))
    }
}
