//! Inserting and removing: splits on the way up, merges when a page runs low.

use smallvec::SmallVec;

use super::Pages;
use super::pages::damaged;
use crate::format::{ENTRY_SPACE_BYTES, KeyBytes, Node, Page, PageRef, entry_bytes};
use crate::{Error, Result};

/// How full keys that arrive in order leave a page. The rest absorbs later inserts without a split.
const ORDERED_FILL_BYTES: usize = ENTRY_SPACE_BYTES * 15 / 16;
/// Below this, a page merges with a neighbour if the two fit in one.
const LOW_BYTES: usize = ENTRY_SPACE_BYTES / 3;

/// The drafts above a page, each with the index of the child that was taken.
type Path = SmallVec<[(usize, usize); 6]>;

impl Pages {
    /// Makes drafts of the pages from the root down to the leaf for `key`, and returns that leaf.
    #[inline]
    fn descend(&mut self, root: &mut PageRef, key: &[u8], path: &mut Path) -> Result<usize> {
        let mut draft = if root.is_empty() { self.new_draft(0) } else { self.touch(*root)? };
        *root = PageRef::to_draft(draft);
        while self.draft(draft).level() > 0 {
            let index = self.draft(draft).route(key);
            path.push((draft, index));
            draft = self.touch_child(draft, index)?;
        }
        Ok(draft)
    }

    #[inline]
    fn touch_child(&mut self, parent: usize, index: usize) -> Result<usize> {
        self.child(self.draft(parent), index)?;
        let page = self.draft(parent).child(index);
        if let Some(draft) = page.draft() {
            return Ok(draft);
        }
        let draft = self.touch(page)?;
        self.draft_mut(parent).overwrite(index, &PageRef::to_draft(draft).to_bytes());
        Ok(draft)
    }

    /// Sets the value of a key. Together they may take up to half a page.
    pub fn insert(&mut self, root: &mut PageRef, key: &[u8], value: &[u8]) -> Result<()> {
        if entry_bytes(key, value) > ENTRY_SPACE_BYTES / 2 {
            return Err(Error::corrupt("an index entry is larger than any record can make it"));
        }
        let mut path = Path::new();
        let leaf = self.descend(root, key, &mut path)?;
        let index = match self.draft(leaf).search(key) {
            Ok(index) if self.draft_mut(leaf).overwrite(index, value) => return Ok(()),
            Ok(index) => {
                self.draft_mut(leaf).remove(index..index + 1);
                index
            }
            Err(index) => index,
        };
        self.insert_at(root, &path, leaf, index, (key, value))
    }

    #[inline]
    fn insert_at(
        &mut self,
        root: &mut PageRef,
        path: &[(usize, usize)],
        draft: usize,
        index: usize,
        entry: (&[u8], &[u8]),
    ) -> Result<()> {
        let previous = self.last_insert(draft).replace(index);
        if self.draft_mut(draft).insert(index, entry.0, entry.1) {
            return Ok(());
        }
        let is_last = |&(draft, index): &(usize, usize)| index + 1 >= self.draft(draft).count();
        let in_order = previous.is_some_and(|previous| previous + 1 == index)
            || (index == self.draft(draft).count() && path.iter().all(is_last));
        let (separator, right) = self.split(draft, index, entry, in_order)?;
        let right = PageRef::to_draft(right).to_bytes();
        if let Some((&(parent, index), above)) = path.split_last() {
            return self.insert_at(root, above, parent, index + 1, (&separator, &right));
        }
        let level = self.draft(draft).level().checked_add(1);
        let top = self.new_draft(level.ok_or_else(|| damaged(*root, "tops too deep a tree"))?);
        self.draft_mut(top).push(&[], &root.to_bytes());
        self.draft_mut(top).push(&separator, &right);
        *root = PageRef::to_draft(top);
        Ok(())
    }

    /// Shares a full page's entries, and a new one at `index`, with a new page to its right.
    /// Returns that page and the key that separates the two.
    #[inline(never)]
    fn split(
        &mut self,
        left: usize,
        index: usize,
        entry: (&[u8], &[u8]),
        in_order: bool,
    ) -> Result<(KeyBytes, usize)> {
        let full: Page = *self.draft(left).0;
        let full = Node(&full);
        let mut entries: Vec<_> = (0..full.count()).map(|i| (full.key(i), full.value(i))).collect();
        entries.insert(index, entry);
        let cut = split_point(&entries, in_order.then_some(index));
        let (Some(last), Some(first)) = (entries.get(cut.wrapping_sub(1)), entries.get(cut)) else {
            return Err(Error::corrupt("a tree page holds an entry that is too large"));
        };
        let separator = KeyBytes::from_slice(match full.level() {
            0 => shortest_separator(last.0, first.0),
            _ => std::mem::take(&mut entries[cut].0),
        });
        self.draft_mut(left).reset(full.level());
        let right = self.new_draft(full.level());
        for (i, (key, value)) in entries.iter().enumerate() {
            if !self.draft_mut(if i < cut { left } else { right }).push(key, value) {
                return Err(Error::corrupt("a tree page holds an entry that is too large"));
            }
        }
        *self.last_insert(left) = (index < cut).then_some(index);
        *self.last_insert(right) = index.checked_sub(cut);
        Ok((separator, right))
    }

    /// Removes a key, and returns its value if it was there.
    pub fn remove(&mut self, root: &mut PageRef, key: &[u8]) -> Result<Option<KeyBytes>> {
        if root.is_empty() {
            return Ok(None);
        }
        let mut path = Path::new();
        let leaf = self.descend(root, key, &mut path)?;
        let Ok(index) = self.draft(leaf).search(key) else { return Ok(None) };
        let value = KeyBytes::from_slice(self.draft(leaf).value(index));
        self.draft_mut(leaf).remove(index..index + 1);
        self.rebalance(root, path, leaf).map(|()| Some(value))
    }

    /// Removes the keys from `first` through `last`, a leaf at a time.
    pub fn remove_range(&mut self, root: &mut PageRef, first: &[u8], last: &[u8]) -> Result<()> {
        while let Some((key, _)) = self.at_or_above(*root, first)?.filter(|(key, _)| *key <= last) {
            let (key, mut path) = (KeyBytes::from_slice(key), Path::new());
            let leaf = self.descend(root, &key, &mut path)?;
            let node = self.draft(leaf);
            let start = node
                .search(&key)
                .map_err(|_| Error::corrupt("a key is in the wrong page of its tree"))?;
            let end = node.search(last).map_or_else(|above| above, |index| index + 1);
            self.draft_mut(leaf).remove(start..end.max(start + 1));
            self.rebalance(root, path, leaf)?;
        }
        Ok(())
    }

    /// After a removal from `draft`: drops it if it is empty, merges it if it is low, and so on up.
    fn rebalance(&mut self, root: &mut PageRef, mut path: Path, mut draft: usize) -> Result<()> {
        while let Some((parent, index)) = path.pop() {
            if self.draft(draft).used_bytes() >= LOW_BYTES {
                return Ok(());
            }
            if self.draft(draft).count() == 0 {
                self.discard(draft);
                self.remove_child(parent, index);
            } else if !(index > 0 && self.merge(parent, index - 1)? || self.merge(parent, index)?) {
                return Ok(());
            }
            draft = parent;
        }
        loop {
            let top = self.draft(draft);
            if top.count() > 1 || (top.count() == 1 && top.level() == 0) {
                return Ok(());
            }
            let only_child = (top.count() == 1).then(|| self.touch_child(draft, 0)).transpose()?;
            self.discard(draft);
            *root = only_child.map(PageRef::to_draft).unwrap_or_default();
            let Some(child) = only_child else { return Ok(()) };
            draft = child;
        }
    }

    fn remove_child(&mut self, parent: usize, index: usize) {
        let mut branch = self.draft_mut(parent);
        branch.remove(index..index + 1);
        if index == 0 && branch.node().count() > 0 {
            let first = branch.node().child(0);
            branch.remove(0..1);
            branch.insert(0, &[], &first.to_bytes());
        }
    }

    /// Merges the child after `index` into the one at `index`, if they fit with room to spare.
    fn merge(&mut self, parent: usize, index: usize) -> Result<bool> {
        let branch = self.draft(parent);
        if index + 1 >= branch.count() {
            return Ok(false);
        }
        let (left, right) = (self.child(branch, index)?, self.child(branch, index + 1)?);
        // A branch's first key is empty: the separator comes down to take its place.
        let first_key = KeyBytes::from_slice(if right.level() == 0 {
            right.key(0)
        } else {
            branch.key(index + 1)
        });
        if left.used_bytes() + right.used_bytes() + first_key.len() - right.key(0).len()
            > ORDERED_FILL_BYTES
        {
            return Ok(false);
        }
        let (left, right) =
            (self.touch_child(parent, index)?, self.touch_child(parent, index + 1)?);
        let moved: Page = *self.draft(right).0;
        let moved = Node(&moved);
        for i in 0..moved.count() {
            self.draft_mut(left)
                .push(if i == 0 { &first_key } else { moved.key(i) }, moved.value(i));
        }
        self.discard(right);
        self.remove_child(parent, index + 1);
        Ok(true)
    }
}

/// How many entries stay on the left. Halves suit random inserts. Where keys arrive in order, the
/// cut follows the `newest`, so that the pages left behind are nearly full.
fn split_point(entries: &[(&[u8], &[u8])], newest: Option<usize>) -> usize {
    let size = |&(key, value): &(&[u8], &[u8])| entry_bytes(key, value);
    let total: usize = entries.iter().map(size).sum();
    let (wanted_bytes, most) =
        newest.map_or((total / 2, usize::MAX), |index| (ORDERED_FILL_BYTES, index + 1));
    let (mut cut, mut left_bytes) = (0, 0);
    for next_bytes in entries[..entries.len() - 1].iter().map(size) {
        let must = cut == 0 || total - left_bytes > ENTRY_SPACE_BYTES;
        if !must && (cut >= most || left_bytes + next_bytes > wanted_bytes) {
            break;
        }
        (cut, left_bytes) = (cut + 1, left_bytes + next_bytes);
    }
    cut
}

/// The shortest start of `first` that is above `last`.
fn shortest_separator<'a>(last: &[u8], first: &'a [u8]) -> &'a [u8] {
    let shared = last.iter().zip(first).take_while(|(a, b)| a == b).count();
    first.get(..=shared).unwrap_or(first)
}
