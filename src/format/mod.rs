//! The file's bytes: pure functions that encode and decode them. `docs/format.md` is the contract.
//!
//! Decoding trusts nothing. It gives `None` for bytes that make no sense, and never panics.

mod codec;
mod frame;
mod header;
mod item;
mod numbers;
mod page;

pub(crate) use codec::{Decoder, Encoder, KeyBuffer, KeyBytes, Measure};
pub(crate) use frame::{FRAME_HEADER_BYTES, Frame, UNSALTED};
#[cfg(feature = "export")]
pub(crate) use header::MAGIC;
pub(crate) use header::{
    FORMAT_VERSION, HEADER_PAGES, Header, History, LOOSE_PAGES, LoosePage, Root, Tail,
};
pub(crate) use item::{Item, Placed, Pointer, Stored, Version};
pub(crate) use numbers::{Address, Extent, PAGE_BYTES, PageNumber, Sequence, TxnNumber};
pub(crate) use page::{ENTRY_SPACE_BYTES, Node, NodeMut, Page, PageRef, entry_bytes};
