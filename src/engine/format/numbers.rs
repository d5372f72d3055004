//! The numbers that the file is addressed and ordered by.

use std::fmt;

pub(crate) const PAGE_BYTES: usize = 4096;

/// A page of the file, counted from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PageNumber(pub u32);

/// A byte of the file, counted from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address(pub u64);

/// Counts commits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TxnNumber(pub u64);

/// Orders the changes and marks of all tables in time. None is used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sequence(pub u64);

/// A run of pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Extent {
    pub first: PageNumber,
    pub pages: u32,
}

impl PageNumber {
    #[inline]
    pub fn address(self) -> Address {
        Address(u64::from(self.0) * PAGE_BYTES as u64)
    }
}

impl Address {
    #[inline]
    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.saturating_add(bytes as u64))
    }

    pub fn page(self) -> PageNumber {
        PageNumber((self.0 / PAGE_BYTES as u64) as u32)
    }
}

impl Sequence {
    /// Later than every change: the present, as a point in history.
    pub const NOW: Self = Self(u64::MAX);
    /// No stored sequence or transaction number reaches this.
    pub const LIMIT: u64 = 1 << 56;

    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    #[inline]
    pub fn key(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }

    /// Reads the last eight bytes of a tree key.
    #[inline]
    pub fn ending(key: &[u8]) -> Option<Self> {
        key.last_chunk().map(|bytes| Self(u64::from_be_bytes(*bytes)))
    }
}

impl Extent {
    /// The extent, if its end is a page number too.
    pub fn new(first: u32, pages: u32) -> Option<Self> {
        first.checked_add(pages).map(|_| Self { first: PageNumber(first), pages })
    }

    pub fn end(self) -> PageNumber {
        PageNumber(self.first.0.saturating_add(self.pages))
    }

    pub fn bytes(self) -> std::ops::Range<u64> {
        self.first.address().0..self.end().address().0
    }

    pub fn size_bytes(self) -> u64 {
        u64::from(self.pages) * PAGE_BYTES as u64
    }

    pub fn contains(self, address: Address) -> bool {
        (self.first.address()..self.end().address()).contains(&address)
    }
}

impl From<PageNumber> for Extent {
    fn from(first: PageNumber) -> Self {
        Self { first, pages: 1 }
    }
}

impl fmt::Display for PageNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "page {}", self.0)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "byte {}", self.0)
    }
}
