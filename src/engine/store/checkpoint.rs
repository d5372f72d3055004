//! Reading and writing the two headers.
//!
//! They are written one after the other, each synchronously, so a power cut tears at most one.
//! Both hold the same root afterwards, so damage to one loses nothing.

use crate::engine::format::{
    FORMAT_VERSION, HEADER_PAGES, Header, HistoryState, PAGE_BYTES, PageNumber, Root,
};
use crate::engine::os::{DataFile, Durability, Purpose, random};
use crate::error::{Error, Result};
use crate::limits;

/// The root of an empty file.
pub(crate) fn new_root() -> Root {
    let history =
        HistoryState { max_snapshots: limits::DEFAULT_SNAPSHOTS, ..HistoryState::default() };
    Root { file_id: random(), end: PageNumber(HEADER_PAGES), history, ..Root::default() }
}

/// The root of the last checkpoint, and the header page that it was found in.
pub(crate) fn read_header(file: &DataFile, purpose: Purpose) -> Result<(Root, PageNumber)> {
    let length = file.length_bytes()?.min(PageNumber(HEADER_PAGES).address().0);
    let mut pages = [[0; PAGE_BYTES]; HEADER_PAGES as usize];
    if let Some(bytes) = file.window(length)?.bytes(0, length as usize) {
        pages.as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
    }
    let path = file.path().to_owned();
    match pages.map(|page| Header::decode(&page, purpose)) {
        [Header::Newer(version), _] | [_, Header::Newer(version)] => {
            Err(Error::NewerFormat { path, version })
        }
        [Header::Valid(first), Header::Valid(second)] if second.generation > first.generation => {
            Ok((*second, PageNumber(1)))
        }
        [Header::Valid(root), _] => Ok((*root, PageNumber(0))),
        [_, Header::Valid(root)] => Ok((*root, PageNumber(1))),
        [Header::Foreign, Header::Foreign] => Err(Error::NotADatabase { path }),
        // A later format may check its headers in another way.
        [Header::Damaged(version), _] if version > FORMAT_VERSION => {
            Err(Error::NewerFormat { path, version })
        }
        _ => Err(Error::corrupt("both headers fail their checksums")),
    }
}

/// Writes `root` to these header pages, in turn.
pub(super) fn write_headers(file: &DataFile, root: &Root, pages: &[PageNumber]) -> Result<()> {
    let header = Header::encode(root);
    pages
        .iter()
        .try_for_each(|page| file.write_commit(page.address().0, &header, Durability::Synced))
}

/// Starts a new run of frames. The new salt rules out every frame that lies past the tail.
pub(super) fn renew(root: &mut Root) {
    root.generation += 1;
    root.salt = random();
    root.checkpoint = root.transaction;
    root.replay_bytes = 0;
    root.unsynced = false;
}

/// Makes a root durable in itself, with no need of frames.
pub(crate) fn checkpoint(file: &DataFile, root: &mut Root) -> Result<()> {
    file.sync()?;
    renew(root);
    write_headers(file, root, &[PageNumber(0), PageNumber(1)])
}

/// Puts the last checkpoint that was published back in the headers, after a writer died, and returns
/// their generation. That writer may have left a header that nobody saw, and whose pages the next
/// transaction would overwrite.
pub(crate) fn restore_headers(file: &DataFile, mut checkpointed: Root) -> Result<u64> {
    file.sync()?;
    checkpointed.generation = read_header(file, Purpose::Changing)?.0.generation + 1;
    write_headers(file, &checkpointed, &safe_order(file)?).map(|()| checkpointed.generation)
}

/// A dead writer may have left half a header, so the one that is known to be good goes last.
fn safe_order(file: &DataFile) -> Result<[PageNumber; 2]> {
    read_header(file, Purpose::Changing).map(|(_, good)| [PageNumber(1 - good.0), good])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::os::{Host, NewFile};

    #[test]
    fn the_header_that_is_written_last_on_taking_over_is_the_good_one() {
        let folder = tempfile::tempdir().unwrap();
        let new = NewFile::create(Host::default(), &folder.path().join("f.ism")).unwrap();
        let (file, mut root) = (new.file(), new_root());
        for (torn, order) in [(0, [0, 1]), (1, [1, 0])] {
            checkpoint(file, &mut root).unwrap();
            file.write(PageNumber(torn).address().0 + 512, &[0xff; 512]).unwrap();
            assert_eq!(safe_order(file).unwrap(), order.map(PageNumber));
        }
    }
}
