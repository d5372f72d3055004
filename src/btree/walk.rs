//! Visiting a whole tree: to write its drafts, to drop it, or to check it.

use super::pages::{damaged, verify};
use super::{Pages, Released};
use crate::Result;
use crate::format::{Page, PageNumber, PageRef, TxnNumber};

impl Pages {
    /// Turns a tree's drafts into stored pages, children first, since a parent holds their
    /// checksums. `place` takes each page's final bytes and says where they will be.
    pub fn seal(
        &mut self,
        root: &mut PageRef,
        born: TxnNumber,
        place: &mut impl FnMut(&Page) -> Result<PageNumber>,
    ) -> Result<()> {
        let Some(draft) = root.draft() else { return Ok(()) };
        if self.node(*root)?.level() > 0 {
            for index in 0..self.draft(draft).count() {
                let mut child = self.draft(draft).child(index);
                if child.draft().is_some() {
                    self.child(self.draft(draft), index)?;
                    self.seal(&mut child, born, place)?;
                    self.draft_mut(draft).overwrite(index, &child.to_bytes());
                }
            }
        }
        self.draft_mut(draft).set_born(born);
        let bytes = self.draft(draft).0;
        *root = PageRef { checksum: crc32fast::hash(bytes), page: place(bytes)? };
        self.trust(*root);
        self.discard(draft);
        Ok(())
    }

    /// How many pages [`seal`](Self::seal) would place.
    pub fn drafts_in(&self, root: PageRef) -> Result<usize> {
        if root.draft().is_none() {
            return Ok(0);
        }
        let node = self.node(root)?;
        let mut count = 1;
        for index in (0..node.count()).take_while(|_| node.level() > 0) {
            if node.child(index).draft().is_some() {
                self.child(node, index)?;
                count += self.drafts_in(node.child(index))?;
            }
        }
        Ok(count)
    }

    /// Empties a tree, releasing all its pages.
    pub fn clear(&mut self, root: &mut PageRef) -> Result<()> {
        let mut pages = Vec::new();
        self.visit(*root, &mut |page, born| {
            pages.push((page, born));
            Ok(())
        })?;
        for (page, born) in pages {
            match page.draft() {
                Some(draft) => self.discard(draft),
                None => self.released.push(Released { page: page.page, born }),
            }
        }
        *root = PageRef::default();
        Ok(())
    }

    /// Calls `each` for every page of a tree, checking its checksum afresh, and that its keys lie
    /// between its parent's separators.
    pub fn visit(
        &self,
        root: PageRef,
        each: &mut impl FnMut(PageRef, TxnNumber) -> Result<()>,
    ) -> Result<()> {
        if root.is_empty() { Ok(()) } else { self.visit_between(root, &[], None, each) }
    }

    fn visit_between(
        &self,
        page: PageRef,
        low: &[u8],
        high: Option<&[u8]>,
        each: &mut impl FnMut(PageRef, TxnNumber) -> Result<()>,
    ) -> Result<()> {
        let node = self.node(page)?;
        if page.draft().is_none() {
            verify(page, node.0)?;
        }
        let keyed = usize::from(node.level() > 0)..node.count();
        let is_outside = |key| key < low || high.is_some_and(|high| key >= high);
        if !keyed.is_empty()
            && (is_outside(node.key(keyed.start)) || is_outside(node.key(keyed.end - 1)))
        {
            return Err(damaged(page, "holds keys that belong elsewhere in its tree"));
        }
        each(page, node.born())?;
        for index in (0..node.count()).take_while(|_| node.level() > 0) {
            self.child(node, index)?;
            let low = if index == 0 { low } else { node.key(index) };
            let high = if index + 1 < node.count() { Some(node.key(index + 1)) } else { high };
            self.visit_between(node.child(index), low, high, each)?;
        }
        Ok(())
    }
}
