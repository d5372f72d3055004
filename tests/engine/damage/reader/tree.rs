//! Tree pages and blobs.

use super::{Bytes, PAGE, pages};

const CHUNK: usize = 1000;

#[derive(Default)]
pub struct Tree<'a> {
    /// Each page comes after its children, so the first is a leaf and the last is the root.
    pub pages: Vec<Page>,
    pub entries: Vec<(Bytes<'a>, Bytes<'a>)>,
}

pub struct Page {
    pub number: usize,
    pub level: u8,
    /// The offset of the pointer to this page.
    pub pointer: usize,
}

impl<'a> Tree<'a> {
    /// Reads the whole tree whose pointer is at this offset.
    pub fn read(file: &'a [u8], pointer: usize) -> Self {
        let mut tree = Self::default();
        if Bytes::from(file, pointer).u32() != 0 {
            tree.descend(file, pointer);
        }
        assert!(tree.entries.is_sorted_by(|a, b| a.0.rest < b.0.rest), "keys ascend");
        tree
    }

    /// Returns the page's level.
    fn descend(&mut self, file: &'a [u8], pointer: usize) -> u8 {
        let mut fields = Bytes::from(file, pointer);
        let number = fields.u32() as usize;
        assert_eq!(crc32fast::hash(&file[pages(number, 1)]), fields.u32(), "page {number}");
        let mut page = Bytes::from(file, number * PAGE);
        let (level, _reserved, count) = (page.u8(), page.u8(), page.u16());
        let bounds: Vec<usize> = (0..=2 * count).map(|_| page.u16().into()).collect();
        assert!(count > 0 && bounds[0] == 4088);
        let part = |at: usize| {
            Bytes::from(file, number * PAGE + bounds[at + 1]).take(bounds[at] - bounds[at + 1])
        };
        for index in 0..usize::from(count) {
            let (key, value) = (part(2 * index), part(2 * index + 1));
            if level == 0 {
                self.entries.push((key, value));
                continue;
            }
            let first = self.entries.len();
            assert_eq!(self.descend(file, value.at), level - 1);
            assert_eq!(key.is_empty(), index == 0);
            assert!(key.rest <= self.entries[first].0.rest);
            assert!(index == 0 || self.entries[first - 1].0.rest < key.rest);
        }
        self.pages.push(Page { number, level, pointer });
        level
    }

    pub fn get(&self, key: &[u8]) -> Option<Bytes<'a>> {
        let found = self.entries.binary_search_by_key(&key, |entry| entry.0.rest);
        found.ok().map(|index| self.entries[index].1)
    }

    /// The entries whose keys start with the prefix, which is taken off.
    pub fn under(&self, prefix: &[u8]) -> impl Iterator<Item = (Bytes<'a>, Bytes<'a>)> {
        self.entries.iter().copied().filter_map(move |(mut key, value)| {
            (key.rest.starts_with(prefix) && key.take(prefix.len()).rest == prefix)
                .then_some((key, value))
        })
    }

    pub fn blob(&self, key: &[u8]) -> Blob<'a> {
        let mut chunks: Vec<Bytes> = Vec::new();
        while chunks.last().is_none_or(|last| last.rest.len() == CHUNK) {
            let number = (chunks.len() as u32).to_be_bytes();
            chunks.push(self.get(&[key, &number].concat()).expect("the next chunk"));
        }
        Blob { joined: chunks.iter().flat_map(|chunk| chunk.rest).copied().collect(), chunks }
    }
}

pub struct Blob<'a> {
    joined: Vec<u8>,
    chunks: Vec<Bytes<'a>>,
}

impl Blob<'_> {
    pub fn bytes(&self) -> Bytes<'_> {
        Bytes::from(&self.joined, 0)
    }

    /// The offset in the file of a byte of the blob.
    pub fn locate(&self, offset: usize) -> usize {
        self.chunks[offset / CHUNK].at + offset % CHUNK
    }
}
