//! The states of the tables that a transaction has used, by table id.
//!
//! It is a tree that grows through shared references, so that a transaction pays only for the
//! tables that it opens, however many the file has.

use std::sync::OnceLock;

use super::TableState;

const BRANCHES: u32 = 4;

/// Ids are handed out level by level: the root is table 1, its children are 2 to 5, and so on.
#[derive(Default)]
pub(crate) struct States {
    state: OnceLock<TableState>,
    children: [OnceLock<Box<States>>; BRANCHES as usize],
}

/// The branches that lead from the root to a table.
#[inline]
fn path(id: u32) -> impl Iterator<Item = usize> {
    let mut rest = id.wrapping_sub(1);
    std::iter::from_fn(move || {
        let place = rest.checked_sub(1)?;
        rest = place / BRANCHES;
        Some((place % BRANCHES) as usize)
    })
}

impl States {
    /// The place for a table's state, which is empty until that has been read.
    #[inline]
    pub fn of(&self, id: u32) -> &OnceLock<TableState> {
        &path(id).fold(self, |node, branch| node.children[branch].get_or_init(Box::default)).state
    }

    /// The same, for a place that [`of`](Self::of) has made.
    #[inline]
    pub fn of_mut(&mut self, id: u32) -> Option<&mut OnceLock<TableState>> {
        let node =
            path(id).try_fold(self, |node, branch| Some(&mut **node.children[branch].get_mut()?));
        node.map(|node| &mut node.state)
    }

    /// Every state that has been read.
    pub fn all_mut(&mut self) -> Vec<&mut TableState> {
        let (mut nodes, mut states) = (vec![self], Vec::new());
        while let Some(Self { state, children }) = nodes.pop() {
            states.extend(state.get_mut());
            nodes.extend(children.iter_mut().filter_map(|child| Some(&mut **child.get_mut()?)));
        }
        states
    }
}
