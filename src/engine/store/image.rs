//! The file as one transaction sees it.

use super::log::OpenFrame;
use crate::engine::btree::Pages;
use crate::engine::format::{Address, Item, Pointer, Root, Stored};
use crate::engine::os::{Arena, DataFile, Window};
use crate::engine::tuning::Tuning;
use crate::error::{Error, Result};

const CACHE_LINE_BYTES: u64 = 64;
/// Enough for a typical record. The processor's own prefetcher takes over in a longer one.
const PREFETCH_LINES: u64 = 3;

pub(crate) struct Image {
    pub root: Root,
    pub pages: Pages,
    pub tuning: &'static Tuning,
    /// False once a writer has begun: the root then no longer accounts for every page.
    pub is_committed: bool,
    /// A writer's frames that are not in the file yet.
    pub(super) frames: Vec<OpenFrame>,
}

impl Image {
    pub fn new(file: &DataFile, root: Root) -> Result<Self> {
        let mut image = Self::through(file.window(root.end.address().0)?, root, file.host.tuning);
        if !image.root.is_checkpoint() {
            image.pages.arena = Arena::of(file)?;
        }
        Ok(image)
    }

    pub(super) fn through(window: Window, root: Root, tuning: &'static Tuning) -> Self {
        Self { root, pages: Pages::new(window), tuning, is_committed: true, frames: Vec::new() }
    }

    /// Reads a version and checks it, without copying it.
    #[inline(always)]
    pub fn version(&self, pointer: Pointer) -> Result<Stored<'_>> {
        let address = pointer.address();
        let bytes = self.item_bytes(address).ok_or_else(|| damaged(address))?;
        match Item::decode(bytes, address) {
            Some((Item::Version(version), found)) if found == pointer => {
                Ok(Stored { version, pointer, size_bytes: bytes.len() as u32 })
            }
            _ => Err(damaged(address)),
        }
    }

    #[inline(always)]
    fn item_bytes(&self, address: Address) -> Option<&[u8]> {
        if let Some(rest) = self.frames.iter().find_map(|frame| frame.bytes_from(address)) {
            return rest.get(..Item::size_bytes(rest)?);
        }
        let window = &self.pages.window;
        window.bytes(address.0, Item::size_bytes(window.bytes(address.0, Item::PREFIX_BYTES)?)?)
    }

    /// Starts fetching a version that will be read soon.
    #[inline(always)]
    pub fn prefetch(&self, pointer: Pointer) {
        for line in 0..PREFETCH_LINES {
            self.pages.window.prefetch(pointer.address().0 + line * CACHE_LINE_BYTES);
        }
    }
}

#[cold]
fn damaged(address: Address) -> Error {
    Error::corrupt(format!("the record version at {address} fails its checksum"))
}
