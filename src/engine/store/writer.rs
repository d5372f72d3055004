//! Turning a transaction's drafts and frames into a committed root.

use std::sync::Arc;

use super::space::Space;
use super::{Image, checkpoint};
use crate::engine::format::{PAGE_BYTES, PageNumber, PageRef, Placed, TxnNumber};
use crate::engine::os::{DataFile, Durability};
use crate::error::{Error, Result};

/// The most neighbouring pages that go into one write. Linux caches a long write as one unit, and
/// every later write to one page of it then costs in proportion to the whole.
const JOINED_BYTES: usize = 16 << 10;
/// Past the pages in use, the file keeps this many, and a page in every [`RESERVE_RATIO`], so that
/// history can still be freed on a full disk.
const RESERVE_PAGES: u64 = 32;
const RESERVE_RATIO: u64 = 512;
/// The file grows by this fraction at a time.
const GROWTH_RATIO: u64 = 64;

/// The storage side of one write transaction.
pub(crate) struct Writer {
    pub(super) file: Arc<DataFile>,
    pub(super) space: Space,
    pub(super) dead: Vec<Placed>,
    /// The buffer of a frame that has been written.
    pub(super) spare_frame: Vec<u8>,
    needs_checkpoint: bool,
    may_use_reserve: bool,
}

impl Writer {
    /// Starts the transaction after the image's root, while readers hold `pins`.
    pub fn begin(file: Arc<DataFile>, image: &mut Image, pins: Vec<TxnNumber>) -> Self {
        let space = Space::new(image, pins);
        image.root.transaction.0 += 1;
        image.is_committed = false;
        Self {
            file,
            space,
            dead: Vec::new(),
            spare_frame: Vec::new(),
            needs_checkpoint: false,
            may_use_reserve: false,
        }
    }

    /// Says that replaying this transaction's frames would not reproduce it.
    pub fn require_checkpoint(&mut self) {
        self.needs_checkpoint = true;
    }

    #[inline]
    pub fn needs_checkpoint(&self) -> bool {
        self.needs_checkpoint
    }

    pub fn use_reserve(&mut self) {
        self.may_use_reserve = true;
    }

    /// Whether the drafts should be [written](Self::write_trees) to make room.
    #[inline]
    pub fn is_over_budget(image: &Image) -> bool {
        image.pages.draft_count() > image.tuning.draft_pages
    }

    /// Whether drafts that will not change again are worth writing at once. A checkpoint would
    /// have to wait for them, and their buffers are better used again than new ones faulted in.
    pub fn is_worth_writing_ahead(&self, image: &Image) -> bool {
        self.needs_checkpoint && image.pages.draft_count() > image.tuning.draft_pages / 48
    }

    /// Sets the disk to work on all that has been written.
    pub fn start_sync(&self, image: &Image) {
        self.file.start_sync(0, image.root.end.address().0 as usize);
    }

    /// Grows the file, and the image's window on it, to hold every page that has been taken.
    pub(super) fn cover(&self, image: &mut Image) -> Result<()> {
        let used = image.root.end.address().0;
        if image.pages.window.length_bytes() == used {
            return Ok(());
        }
        let pages = u64::from(image.root.end.0);
        let reserve = if self.may_use_reserve { 0 } else { RESERVE_PAGES + pages / RESERVE_RATIO };
        let needed = used + reserve * PAGE_BYTES as u64;
        if !self.file.reaches(needed)? {
            // Growing ahead spares small commits from syncing a new length each.
            let ahead = if self.needs_checkpoint { 0 } else { pages / GROWTH_RATIO };
            match self.file.grow(needed + ahead * PAGE_BYTES as u64) {
                Err(error) if error.is_disk_full() && ahead > 0 => self.file.grow(needed)?,
                result => result?,
            }
        }
        image.pages.window = self.file.window(used)?;
        Ok(())
    }

    /// Writes the drafts of these trees, without a sync, and updates their roots.
    pub fn write_trees(&mut self, image: &mut Image, roots: &mut [&mut PageRef]) -> Result<()> {
        let count =
            roots.iter().map(|root| image.pages.drafts_in(**root)).sum::<Result<usize>>()?;
        let pages = self.space.take_pages(image, count)?;
        self.write_to(image, roots, pages)
    }

    fn write_to(
        &mut self,
        image: &mut Image,
        roots: &mut [&mut PageRef],
        pages: Vec<PageNumber>,
    ) -> Result<()> {
        self.cover(image)?;
        let mut run = Vec::with_capacity(JOINED_BYTES.min(pages.len() * PAGE_BYTES));
        let mut pages = pages.into_iter().peekable();
        for root in roots {
            image.pages.seal(root, image.root.transaction, &mut |bytes| {
                let page = pages.next().ok_or_else(|| Error::corrupt("a page is in two trees"))?;
                let goes_on = pages.peek() == Some(&PageNumber(page.0 + 1))
                    && run.len() + PAGE_BYTES < JOINED_BYTES;
                let start = page.address().0 - run.len() as u64;
                if goes_on || !run.is_empty() {
                    run.extend_from_slice(bytes);
                }
                if !goes_on {
                    self.file.write(start, if run.is_empty() { bytes } else { &run })?;
                    run.clear();
                }
                Ok(page)
            })?;
        }
        if pages.next().is_some() { Err(Error::corrupt("a page is in two trees")) } else { Ok(()) }
    }

    /// Writes the drafts of the trees that hang from the root, but for the space tree.
    pub fn write_root_trees(&mut self, image: &mut Image) -> Result<()> {
        let mut trees = [image.root.catalog, image.root.marks, image.root.slabs];
        self.write_trees(image, &mut trees.each_mut())?;
        [image.root.catalog, image.root.marks, image.root.slabs] = trees;
        Ok(())
    }

    /// Commits, once the tables' trees are written. The image's root is then ready to publish.
    pub fn commit(&mut self, image: &mut Image, durability: Durability) -> Result<()> {
        self.count_dead(image)?;
        self.write_root_trees(image)?;
        let pages = self.space.settle(image)?;
        let mut space = image.root.space;
        self.write_to(image, &mut [&mut space], pages)?;
        image.root.space = space;
        debug_assert!(self.dead.is_empty(), "the slabs tree was written with every count in it");

        // A durable frame is worthless behind one that may be lost.
        self.needs_checkpoint |= image.frames.is_empty()
            || (durability == Durability::Synced && image.root.unsynced)
            || image.root.replay_bytes + image.buffered_bytes() as u64 > image.tuning.replay_bytes;
        self.write_frames(image, durability)?;
        debug_assert!(
            self.needs_checkpoint || durability == Durability::Unsynced || !image.root.unsynced,
            "a synced frame follows only frames that are on the disk"
        );
        if self.needs_checkpoint { checkpoint(&self.file, &mut image.root) } else { Ok(()) }
    }
}
