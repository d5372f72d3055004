//! Taking the storage side of a transaction back to a savepoint.
//!
//! The root is small, and is copied. The lists of a transaction may be long, but they only grow until
//! something is written out early. So a savepoint notes their lengths, and copies them only then.
//! What was written out and then taken back is in pages that are vacant again, as if the whole
//! transaction had been dropped, and its frames are unsalted.

use std::collections::BTreeMap;

use super::log::{FrameEnd, OpenFrame};
use super::space::Hold;
use super::{Image, Writer};
use crate::engine::btree::{Epoch, Released};
use crate::engine::format::{Extent, PageNumber, Placed, Root};
use crate::error::Result;

/// What a list held at a savepoint.
pub(crate) enum SavedList<T> {
    /// Its first entries, this many, which have not been touched since.
    Start(usize),
    Copy(Vec<T>),
}

impl<T: Clone> SavedList<T> {
    pub fn of(list: &[T]) -> Self {
        Self::Start(list.len())
    }

    /// Call this before doing anything to the list but add to its end.
    pub fn keep(&mut self, list: &[T]) {
        if let Self::Start(length) = *self {
            *self = Self::Copy(list[..length].to_vec());
        }
    }

    pub fn restore(&self, list: &mut Vec<T>) {
        match self {
            Self::Start(length) => list.truncate(*length),
            Self::Copy(copy) => list.clone_from(copy),
        }
    }
}

struct Saved {
    epoch: Epoch,
    root: Root,
    frames: SavedList<OpenFrame>,
    frames_end: Option<FrameEnd>,
    dead: SavedList<Placed>,
    released: SavedList<Released>,
    reusable: SavedList<PageNumber>,
    waiting: SavedList<(Hold, Extent)>,
}

#[derive(Default)]
pub(super) struct Savepoints {
    /// Oldest first.
    saved: Vec<Saved>,
    /// For each page that was sealed under a savepoint, the epoch then. Pages past that savepoint's
    /// end are left out, since their numbers say as much.
    sealed: BTreeMap<PageNumber, Epoch>,
}

impl Savepoints {
    pub fn keep_frames(&mut self, frames: &[OpenFrame]) {
        self.saved.iter_mut().for_each(|saved| saved.frames.keep(frames));
    }

    pub fn keep_dead(&mut self, dead: &[Placed]) {
        self.saved.iter_mut().for_each(|saved| saved.dead.keep(dead));
    }
}

impl Writer {
    pub fn push_savepoint(&mut self, image: &mut Image) {
        image.pages.push_savepoint();
        self.savepoints.saved.push(Saved {
            epoch: image.pages.epoch(),
            root: image.root.clone(),
            frames: SavedList::of(&image.frames),
            frames_end: image.frames.last().map(OpenFrame::end),
            dead: SavedList::of(&self.dead),
            released: SavedList::of(&image.pages.released),
            reusable: SavedList::of(&self.space.reusable),
            waiting: SavedList::of(&self.space.waiting),
        });
    }

    /// Forgets the savepoint that has `depth` older ones.
    pub fn remove_savepoint(&mut self, image: &mut Image, depth: usize) {
        image.pages.remove_savepoint(depth);
        self.savepoints.saved.remove(depth);
        if self.savepoints.saved.is_empty() {
            self.savepoints.sealed = BTreeMap::new();
        }
    }

    /// Goes back to the newest savepoint, which stays. A checkpoint that has become necessary stays
    /// so, since frames that were written out would otherwise lie among those to be replayed.
    pub fn restore_savepoint(&mut self, image: &mut Image) {
        let Some(saved) = self.savepoints.saved.last() else { return };
        image.pages.restore_savepoint();
        image.root.clone_from(&saved.root);
        saved.frames.restore(&mut image.frames);
        if let Some((frame, end)) = image.frames.last_mut().zip(saved.frames_end) {
            frame.cut_back(end);
        }
        saved.dead.restore(&mut self.dead);
        saved.released.restore(&mut image.pages.released);
        saved.reusable.restore(&mut self.space.reusable);
        saved.waiting.restore(&mut self.space.waiting);
    }

    /// Takes pages to seal trees into, but none that a savepoint's trees may still lead to. Those were
    /// sealed before it and released after it.
    pub(super) fn take_pages(
        &mut self,
        image: &mut Image,
        count: usize,
    ) -> Result<Vec<PageNumber>> {
        let Savepoints { saved, sealed } = &mut self.savepoints;
        let Some(end) = saved.last().map(|newest| newest.root.end) else {
            return self.space.take_pages(image, count);
        };
        for saved in &mut *saved {
            saved.released.keep(&image.pages.released);
            saved.reusable.keep(&self.space.reusable);
            saved.waiting.keep(&self.space.waiting);
        }
        // The pages of earlier commits wait in any case, for the root that this one began with.
        let transaction = image.root.transaction;
        let is_needed = |released: &mut Released| {
            let before_release = saved.partition_point(|saved| saved.epoch <= released.epoch);
            released.written_in == transaction
                && saved[..before_release].last().is_some_and(|saved| {
                    released.page < saved.root.end
                        && sealed.get(&released.page).is_none_or(|&epoch| epoch < saved.epoch)
                })
        };
        let needed: Vec<_> = image.pages.released.extract_if(.., is_needed).collect();
        let pages = self.space.take_pages(image, count);
        image.pages.released.extend(needed);
        let reused = pages.iter().flatten().filter(|&&page| page < end);
        sealed.extend(reused.map(|&page| (page, image.pages.epoch())));
        pages
    }
}
