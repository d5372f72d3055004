//! The pages that are vacant and reusable: a bitmap, in chunks, in the space tree. Chunks with no vacant
//! page are left out.

use byteorder::{ByteOrder, LittleEndian};

use super::Image;
use crate::engine::btree::Direction;
use crate::engine::format::{Extent, HEADER_PAGES, PageNumber};
use crate::error::{Error, Result};

const PREFIX: u8 = b'f';
const CHUNK_WORDS: usize = 32;
const CHUNK_PAGES: u32 = 64 * CHUNK_WORDS as u32;
/// How far one search for a run looks: 8 GiB of the file, at the least.
const SEARCH_CHUNKS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PageState {
    Vacant,
    Taken,
}

struct Chunk {
    first: u32,
    words: [u64; CHUNK_WORDS],
}

fn key(page: u32) -> [u8; 5] {
    let [a, b, c, d] = (page / CHUNK_PAGES).to_be_bytes();
    [PREFIX, a, b, c, d]
}

impl Chunk {
    fn decode(key: &[u8], value: &[u8]) -> Result<Self> {
        let number = key[1..].try_into().ok().map(u32::from_be_bytes);
        let first = number
            .filter(|&number| number < u32::MAX / CHUNK_PAGES && value.len() == 8 * CHUNK_WORDS);
        let first =
            first.ok_or_else(|| Error::corrupt("the vacant-page map is malformed"))? * CHUNK_PAGES;
        let mut words = [0; CHUNK_WORDS];
        LittleEndian::read_u64_into(value, &mut words);
        Ok(Self { first, words })
    }

    /// The vacant runs, cut at word boundaries.
    fn runs(self) -> impl Iterator<Item = Extent> {
        self.words.into_iter().zip((self.first..).step_by(64)).flat_map(|(mut word, first)| {
            std::iter::from_fn(move || {
                let skipped = (word != 0).then(|| word.trailing_zeros())?;
                let pages = (word >> skipped).trailing_ones();
                word &= u64::MAX.checked_shl(skipped + pages).unwrap_or(0);
                Some(Extent { first: PageNumber(first + skipped), pages })
            })
        })
    }
}

impl Image {
    fn chunks_from(&self, page: PageNumber) -> Result<impl Iterator<Item = Result<Chunk>>> {
        let entries = self.pages.cursor(self.root.space, Direction::Forward, Some(&key(page.0)))?;
        Ok(entries.map_while(|entry| match entry {
            Ok((key, value)) => key.starts_with(&[PREFIX]).then(|| Chunk::decode(key, value)),
            Err(error) => Some(Err(error)),
        }))
    }

    /// Calls `each` with the vacant runs in order, some of them adjacent, until it says to stop.
    pub(super) fn vacant_runs(&self, mut each: impl FnMut(Extent) -> Result<bool>) -> Result<()> {
        for chunk in self.chunks_from(PageNumber(0))? {
            for run in chunk?.runs() {
                if !each(run)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Looks for a vacant run of at least `least` pages, and gives at most `most` of it. The search
    /// is bounded, and goes on next time from where it stopped.
    pub(super) fn find_run(&mut self, least: u32, most: u32) -> Result<Option<Extent>> {
        let (mut run, mut reached) = (Extent::default(), self.root.search_start);
        let ahead = self.chunks_from(self.root.search_start)?;
        let behind = self.chunks_from(PageNumber(0))?.take(if reached.0 < CHUNK_PAGES {
            0
        } else {
            usize::MAX
        });
        'search: for chunk in ahead.chain(behind).take(SEARCH_CHUNKS) {
            let chunk = chunk?;
            reached = PageNumber(chunk.first);
            for next in chunk.runs() {
                if next.first == run.end() && run.pages < most {
                    run.pages += next.pages;
                } else if run.pages >= least {
                    break 'search;
                } else {
                    run = next;
                }
            }
        }
        let found = (run.pages >= least).then_some(Extent { pages: run.pages.min(most), ..run });
        self.root.search_start = found.map_or(reached, Extent::end);
        Ok(found)
    }

    /// Marks extents as vacant or as taken. Each page must be the other at present. Sorted extents
    /// are the quickest.
    pub(super) fn set_vacant(&mut self, extents: &[Extent], state: PageState) -> Result<()> {
        let mut open: Option<Chunk> = None;
        for extent in extents {
            if extent.first.0 < HEADER_PAGES || extent.end() > self.root.end {
                return Err(Error::corrupt(format!(
                    "{} is listed as vacant but is outside the file",
                    extent.first
                )));
            }
            for page in extent.first.0..extent.end().0 {
                let first = page - page % CHUNK_PAGES;
                if let Some(finished) = open.take_if(|chunk| chunk.first != first) {
                    self.save_chunk(&finished)?;
                }
                let chunk = match &mut open {
                    Some(chunk) => chunk,
                    None => open.insert(self.load_chunk(first)?),
                };
                let (word, bit) =
                    (&mut chunk.words[(page - first) as usize / 64], 1 << (page % 64));
                if (*word & bit != 0) == (state == PageState::Vacant) {
                    return Err(Error::corrupt(format!("{} is in use twice", PageNumber(page))));
                }
                *word ^= bit;
            }
        }
        open.map_or(Ok(()), |chunk| self.save_chunk(&chunk))
    }

    fn load_chunk(&self, first: u32) -> Result<Chunk> {
        match self.pages.get(self.root.space, &key(first))? {
            Some(value) => Chunk::decode(&key(first), value),
            None => Ok(Chunk { first, words: [0; CHUNK_WORDS] }),
        }
    }

    fn save_chunk(&mut self, chunk: &Chunk) -> Result<()> {
        if chunk.words == [0; CHUNK_WORDS] {
            return self.pages.remove(&mut self.root.space, &key(chunk.first)).map(drop);
        }
        let mut value = [0; 8 * CHUNK_WORDS];
        LittleEndian::write_u64_into(&chunk.words, &mut value);
        self.pages.insert(&mut self.root.space, &key(chunk.first), &value)
    }
}
