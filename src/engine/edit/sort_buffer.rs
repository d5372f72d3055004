//! Index entries that wait to be inserted in key order.
//!
//! Sorting a long run outright misses the cache at every level. So the entries are first dealt into
//! buckets by the leading bits in which their keys differ, and each bucket is sorted in the cache.
//! Dealing keeps their order, so the duplicates of an alternate key often need no sorting at all.

use crate::engine::btree::wide_head;
use crate::engine::format::Encoder;
use crate::engine::tuning::Tuning;
use crate::error::Result;

const HEAD_BYTES: usize = 16;
const MOST_BUCKET_BITS: u32 = 12;

/// The entries that wait for one key's tree.
#[derive(Default)]
pub(super) struct SortBuffer {
    entries: Vec<Gathered>,
    /// The keys that are longer than a head.
    long_keys: Vec<u8>,
    /// The bits in which any two heads differ.
    differing: u128,
    /// False while each head is above the one before.
    is_shuffled: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Gathered {
    /// The start of the key, zero-padded.
    head: [u8; HEAD_BYTES],
    /// A pointer, or for an alternate key the size of the record id.
    pub value: [u8; 8],
    offset: u32,
    length: u32,
}

impl Gathered {
    #[inline]
    fn head(&self) -> u128 {
        u128::from_be_bytes(self.head)
    }
}

impl SortBuffer {
    #[inline]
    pub fn push(&mut self, key: &[u8], value: [u8; 8]) {
        let (head, offset) = (wide_head(key), self.long_keys.len() as u32);
        if let Some(last) = self.entries.last() {
            self.differing |= head ^ last.head();
            self.is_shuffled |= head <= last.head();
        }
        self.entries.push(Gathered {
            head: head.to_be_bytes(),
            value,
            offset,
            length: key.len() as u32,
        });
        if key.len() > HEAD_BYTES {
            self.long_keys.bytes(key);
        }
    }

    #[inline]
    pub fn key<'a>(&'a self, entry: &'a Gathered) -> &'a [u8] {
        let (offset, length) = (entry.offset as usize, entry.length as usize);
        entry.head.get(..length).unwrap_or_else(|| &self.long_keys[offset..][..length])
    }

    #[inline]
    pub fn size_bytes(&self) -> usize {
        self.entries.len() * size_of::<Gathered>() + self.long_keys.len()
    }

    #[inline]
    pub fn is_ascending(&self) -> bool {
        !self.is_shuffled
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.long_keys.clear();
        (self.differing, self.is_shuffled) = (0, false);
    }

    /// Calls `each` with all the entries in key order, from one to `most` at a time.
    pub fn in_order(
        &self,
        tuning: &Tuning,
        most: usize,
        mut each: impl FnMut(&[Gathered]) -> Result<()>,
    ) -> Result<()> {
        if self.is_ascending() {
            return self.entries.chunks(most).try_for_each(each);
        }
        let bits =
            (self.entries.len() / tuning.bucket_entries).max(1).ilog2().min(MOST_BUCKET_BITS);
        let shift = (u128::BITS - self.differing.leading_zeros()).saturating_sub(bits.max(1));
        let bucket = |entry: &Gathered| (entry.head() >> shift) as usize % (1 << bits);

        let mut ends = vec![0; 1 << bits];
        self.entries.iter().for_each(|entry| ends[bucket(entry)] += 1);
        // Each bucket's end begins at its start, and moves up as the bucket fills.
        ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        let mut dealt = vec![0u32; self.entries.len()];
        for (index, entry) in (0..).zip(&self.entries) {
            let end = &mut ends[bucket(entry)];
            dealt[*end] = index;
            *end += 1;
        }

        let (mut sorted, mut start) = (Vec::new(), 0);
        for end in ends {
            sorted.clear();
            sorted.extend(dealt[start..end].iter().map(|&index| self.entries[index as usize]));
            self.sort(&mut sorted);
            sorted.chunks(most).try_for_each(&mut each)?;
            start = end;
        }
        Ok(())
    }

    fn sort(&self, entries: &mut [Gathered]) {
        entries.sort_unstable_by_key(Gathered::head);
        for tied in entries.chunk_by_mut(|a, b| a.head == b.head).filter(|tied| tied.len() > 1) {
            tied.sort_unstable_by(|a, b| self.key(a).cmp(self.key(b)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_come_back_in_key_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, shared, longest) in (0..200).map(|count| (count, count % 19, 1 + count % 23)) {
            let mut run = SortBuffer::default();
            let mut keys: Vec<Vec<u8>> = (0..count).map(|_| vec![7; shared]).collect();
            for key in &mut keys {
                key.extend((0..random.usize(..=longest)).map(|_| [0, 1, 255][random.usize(..3)]));
                run.push(key, [0; 8]);
            }
            let mut found = Vec::new();
            let collect = |entries: &[Gathered]| {
                found.extend(entries.iter().map(|entry| run.key(entry).to_vec()));
                Ok(())
            };
            run.in_order(&Tuning { bucket_entries: 4, ..Tuning::USUAL }, 5, collect).unwrap();
            keys.sort();
            assert_eq!(found, keys);
        }
    }
}
