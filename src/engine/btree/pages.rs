//! Where a transaction finds its pages: in the mapped file, in the arena, or among its own drafts.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::Slots;
use super::journal::{Epoch, Journal};
use crate::engine::format::{Node, NodeMut, PAGE_BYTES, Page, PageNumber, PageRef, TxnNumber};
use crate::engine::os::{Arena, MappedPage, Window};
use crate::error::{Error, Result};

/// Buffers kept between transactions: 16 MiB.
const MOST_SPARES: usize = 4096;

pub(super) enum Buffer {
    Heap(Box<Page>),
    Slot(usize, MappedPage),
}

impl Buffer {
    #[inline(always)]
    fn page(&self) -> &Page {
        match self {
            Self::Heap(page) => page,
            Self::Slot(_, page) => page.bytes(),
        }
    }

    #[inline(always)]
    fn page_mut(&mut self) -> &mut Page {
        match self {
            Self::Heap(page) => page,
            Self::Slot(_, page) => page.bytes_mut(),
        }
    }
}

pub(super) struct Draft {
    pub buffer: Buffer,
    /// Where the last insert went, which shows keys arriving in order.
    pub last_insert: Option<usize>,
    /// No savepoint that was made by then needs another copy of it.
    pub copied_in: Epoch,
}

/// Page buffers that wait to be used again.
#[derive(Default)]
pub(crate) struct Spares(Vec<Box<Page>>);

/// A stored page that this transaction no longer uses.
#[derive(Clone)]
pub(crate) struct Released {
    pub page: PageNumber,
    /// No root before this one leads to it.
    pub written_in: TxnNumber,
    /// No savepoint after this one does.
    pub epoch: Epoch,
}

pub(crate) struct Pages {
    pub window: Window,
    /// `None` where no page can be in it.
    pub arena: Option<Arena>,
    /// For a write transaction, in a file that has an arena.
    pub slots: Option<Box<Slots>>,
    pub(super) drafts: Vec<Draft>,
    /// The indexes of drafts that are in no tree.
    pub(super) idle: Vec<usize>,
    pub(super) journal: Journal,
    spares: Spares,
    pub released: Vec<Released>,
}

#[cold]
pub(super) fn damaged(page: PageRef, problem: &str) -> Error {
    Error::corrupt(format!("{} {problem}", page.page))
}

impl Pages {
    pub fn new(window: Window) -> Self {
        let (drafts, idle, journal, spares, released) = Default::default();
        Self { window, arena: None, slots: None, drafts, idle, journal, spares, released }
    }

    pub fn lend(&mut self, spares: Spares) {
        self.spares = spares;
    }

    /// Gives up every buffer. The trees that have drafts can no longer be read.
    pub fn take_spares(&mut self) -> Spares {
        let mut spares = std::mem::take(&mut self.spares);
        spares.0.extend(self.drafts.drain(..).filter_map(|draft| match draft.buffer {
            Buffer::Heap(page) => Some(page),
            Buffer::Slot(..) => None,
        }));
        spares.0.truncate(MOST_SPARES);
        self.idle.clear();
        spares
    }

    /// How many pages are changed and not yet written.
    #[inline]
    pub fn draft_count(&self) -> usize {
        self.drafts.len().saturating_sub(self.idle.len())
    }

    #[inline(always)]
    pub(super) fn node(&self, page: PageRef) -> Result<Node<'_>> {
        let node = self.unchecked(page).ok_or_else(|| damaged(page, "lies outside the file"))?;
        // A reused page has a new checksum, so processes need not tell each other about reuse.
        let is_known =
            |verified: &AtomicU32| verified.load(Relaxed) == page.checksum && page.checksum != 0;
        if !page.is_in_memory()
            && !self.window.verified_checksum(page.page.address().0).is_some_and(is_known)
        {
            verify(page, node.0)?;
            self.trust(page);
        }
        Ok(node)
    }

    #[inline(always)]
    pub(super) fn child(&self, parent: Node<'_>, index: usize) -> Result<Node<'_>> {
        let page = parent.child(index);
        let child = self.node(page)?;
        if Some(child.level()) != parent.level().checked_sub(1) {
            return Err(damaged(page, "is at the wrong level of its tree"));
        }
        Ok(child)
    }

    /// A page as it stands, which is good enough to guide a prefetch.
    #[inline(always)]
    pub(super) fn unchecked(&self, page: PageRef) -> Option<Node<'_>> {
        match page.draft() {
            Some(index) => self.drafts.get(index).map(|draft| Node(draft.buffer.page())),
            None => committed(&self.window, self.arena.as_ref(), page).map(Node),
        }
    }

    #[inline]
    pub(super) fn draft(&self, index: usize) -> Node<'_> {
        Node(self.drafts[index].buffer.page())
    }

    #[inline]
    pub(super) fn draft_mut(&mut self, index: usize) -> NodeMut<'_> {
        NodeMut(self.drafts[index].buffer.page_mut())
    }

    #[inline]
    pub(super) fn last_insert(&mut self, index: usize) -> &mut Option<usize> {
        &mut self.drafts[index].last_insert
    }

    /// A draft with any contents.
    fn take_draft(&mut self) -> usize {
        if let Some(index) = self.pop_idle() {
            self.drafts[index].last_insert = None;
            return index;
        }
        let buffer = match self.slots.as_mut().and_then(|slots| slots.open()) {
            Some((slot, page)) => Buffer::Slot(slot, page),
            None => Buffer::Heap(self.spares.0.pop().unwrap_or_else(|| Box::new([0; PAGE_BYTES]))),
        };
        self.drafts.push(Draft { buffer, last_insert: None, copied_in: self.journal.now });
        self.drafts.len() - 1
    }

    pub(super) fn new_draft(&mut self, level: u8) -> usize {
        let index = self.take_draft();
        self.draft_mut(index).reset(level);
        index
    }

    /// The draft of a page, which is copied and released if it has none. The caller repoints
    /// whatever led to it.
    #[inline]
    pub(super) fn touch(&mut self, page: PageRef) -> Result<usize> {
        self.node(page)?;
        page.draft().map_or_else(|| self.copy(page), Ok)
    }

    /// The same for a page that has been checked, and is no draft.
    pub(super) fn copy(&mut self, page: PageRef) -> Result<usize> {
        let index = self.take_draft();
        if let Some(original) = committed(&self.window, self.arena.as_ref(), page) {
            self.drafts[index].buffer.page_mut().copy_from_slice(original);
        }
        // The page may have been verified long ago, and editing relies on its bounds.
        if !self.draft(index).has_sound_bounds() {
            return Err(damaged(page, "has changed since it was checked"));
        }
        self.release(page, self.draft(index).written_in());
        Ok(index)
    }

    /// Gives up a page, wherever it is.
    #[inline(always)]
    pub(super) fn release(&mut self, page: PageRef, written_in: TxnNumber) {
        match (page.draft(), page.arena_slot()) {
            (Some(draft), _) => self.discard(draft),
            (_, Some(slot)) => self.slots.iter_mut().for_each(|slots| slots.released.push(slot)),
            _ => self.released.push(Released { page: page.page, written_in, epoch: self.epoch() }),
        }
    }

    #[inline(never)]
    pub(super) fn discard(&mut self, index: usize) {
        debug_assert!(self.idle.last() != Some(&index), "a draft is given up once");
        self.idle.push(index);
    }

    /// Spares this process from checking a page again.
    pub fn trust(&self, page: PageRef) {
        if let Some(verified) = self.window.verified_checksum(page.page.address().0) {
            verified.store(page.checksum, Relaxed);
        }
    }
}

#[inline(always)]
fn committed<'a>(window: &'a Window, arena: Option<&'a Arena>, page: PageRef) -> Option<&'a Page> {
    match page.arena_slot() {
        Some(slot) => arena?.page(slot),
        None if page.is_empty() => None,
        None => window.bytes(page.page.address().0, PAGE_BYTES)?.first_chunk(),
    }
}

#[inline(never)]
pub(super) fn verify(page: PageRef, bytes: &Page) -> Result<()> {
    if crc32fast::hash(bytes) != page.checksum {
        return Err(damaged(page, "fails its checksum"));
    }
    if !Node(bytes).is_well_formed() {
        return Err(damaged(page, "is not a tree page"));
    }
    Ok(())
}
