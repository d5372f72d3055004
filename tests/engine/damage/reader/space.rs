//! Free space, and the account of every page.

use super::{File, PAGE};

impl File<'_> {
    fn free_pages(&self) -> Vec<usize> {
        let mut free = Vec::new();
        let mut loose = self.field(272);
        for _ in 0..loose.u32() {
            free.push(loose.u32() as usize);
            let (_pinned_from, _freed) = (loose.u64(), loose.u64());
        }
        for (mut key, bitmap) in self.space.under(b"f") {
            let first = key.be32() as usize * 2048;
            let set = (0..2048).filter(|bit| bitmap.rest[bit / 8] >> (bit % 8) & 1 == 1);
            free.extend(set.map(|bit| first + bit));
        }
        for (_, mut runs) in self.space.under(b"w") {
            let mut end = 0;
            while !runs.is_empty() {
                let first = end + runs.size();
                end = first + runs.size();
                free.extend(first..end);
            }
        }
        free
    }

    /// Asserts that each page has exactly one use, and that the counts of bytes are right.
    pub fn audit(&self) {
        let segments = self.all_segments();
        let mut used = self.free_pages();
        used.extend(self.trees().flat_map(|tree| &tree.pages).map(|page| page.number));
        used.extend(segments.iter().flat_map(|it| it.range.start / PAGE..it.range.end / PAGE));
        used.sort_unstable();
        let end = self.field(64).u32() as usize;
        assert_eq!(used, Vec::from_iter(2..end), "the pages accounted for");
        assert!(self.bytes.len() >= end * PAGE);

        let versions = self.tables.iter().flat_map(|table| table.versions());
        let live: std::collections::HashSet<_> = versions.map(|version| version.range).collect();
        for segment in &segments {
            let inside = live.iter().filter(|version| segment.range.contains(&version.start));
            assert_eq!(inside.map(|version| version.len()).sum::<usize>(), segment.live_bytes);
        }
        let total = segments.iter().map(|segment| segment.range.len() as u64).sum();
        let live = live.iter().map(|version| version.len() as u64).sum();
        assert_eq!((self.field(144).u64(), self.field(152).u64()), (total, live));
    }
}
