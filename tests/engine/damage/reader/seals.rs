//! Forging checksums, so that damage gets past them to the code behind.

use super::frames::{ADDRESS_MASK, Frame, item_checksum};
use super::{File, HEADER_CHECKSUM, PAGE, pages};

/// Where an intact file keeps each checksum, innermost first.
pub struct Seals(Vec<Seal>);

#[derive(Clone, Copy)]
enum Seal {
    Item(usize),
    Frame(usize),
    VersionPointer(usize),
    PagePointer(usize),
    Header(usize),
}

impl Seals {
    pub fn of(file: &File) -> Self {
        let mut frames = file.frames();
        frames.extend(file.unreplayed().into_iter().flatten());
        let items = frames.iter().flat_map(Frame::items);
        let mut seals: Vec<Seal> = items.map(|item| Seal::Item(item.range.start)).collect();
        seals.extend(frames.iter().map(|frame| Seal::Frame(frame.range.start)));
        let pointers = file.tables.iter().flat_map(|table| table.pointers());
        seals.extend(pointers.map(|pointer| Seal::VersionPointer(pointer.at)));
        let tree_pages = file.trees().flat_map(|tree| &tree.pages);
        seals.extend(tree_pages.map(|page| Seal::PagePointer(page.pointer)));
        seals.extend([Seal::Header(0), Seal::Header(PAGE)]);
        Self(seals)
    }

    /// Recomputes every checksum in a changed copy of the file. Lengths and pointers are taken as
    /// they now are, and one that leads outside the file is left alone.
    pub fn reseal(&self, file: &mut [u8]) {
        for seal in &self.0 {
            seal.renew(file);
        }
    }
}

impl Seal {
    fn renew(self, file: &mut [u8]) -> Option<()> {
        let number = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
        let (at, width, checksum) = match self {
            Self::Item(at) => {
                let rest = file.get(at + 4..)?;
                let varint = &rest[..=rest.iter().take(5).position(|&byte| byte < 0x80)?];
                let length = varint.iter().rfold(0, |high, &it| high << 7 | usize::from(it & 0x7f));
                (at, 4, item_checksum(at, rest.get(..varint.len() + length)?))
            }
            Self::Frame(at) => (at, 4, crc32fast::hash(file.get(at + 4..at + number(at + 4)?)?)),
            Self::VersionPointer(at) => {
                let address = (number(at)? | number(at + 4)? << 32) & ADDRESS_MASK as usize;
                (at + 6, 2, number(address)? as u32)
            }
            Self::PagePointer(at) => (at + 4, 4, crc32fast::hash(file.get(pages(number(at)?, 1))?)),
            Self::Header(at) => {
                (at + HEADER_CHECKSUM, 4, crc32fast::hash(file.get(at..at + HEADER_CHECKSUM)?))
            }
        };
        file.get_mut(at..at + width)?.copy_from_slice(&checksum.to_le_bytes()[..width]);
        Some(())
    }
}
