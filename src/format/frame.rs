//! A frame: the items of one commit that lie in one segment.
//!
//! ```text
//! checksum: u32 | length: u32 | salt: u64 | transaction: u64 | next segment: u32, u32 | items
//! ```
//!
//! A frame that names a next segment is the last in its own, and its commit goes on there. Any
//! other ends its commit, and the next frame follows it directly.

use super::{Address, Decoder, Encoder, Extent, Item, KeyBytes, Pointer, TxnNumber};

pub(crate) const FRAME_HEADER_BYTES: usize = 32;
/// The salt of a frame that must never be replayed. No header has it.
pub(crate) const UNSALTED: u64 = 0;

#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub address: Address,
    pub salt: u64,
    pub transaction: TxnNumber,
    pub next_segment: Option<Extent>,
    /// The whole frame.
    pub bytes: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Fills in the header that `bytes` leaves room for.
    pub fn seal(bytes: &mut [u8], salt: u64, transaction: TxnNumber, next_segment: Option<Extent>) {
        let next = next_segment.unwrap_or_default();
        let mut header = KeyBytes::new();
        header
            .u32(bytes.len() as u32)
            .u64(salt)
            .u64(transaction.0)
            .u32(next.first.0)
            .u32(next.pages);
        bytes[4..FRAME_HEADER_BYTES].copy_from_slice(&header);
        let checksum = crc32fast::hash(&bytes[4..]);
        bytes[..4].copy_from_slice(&checksum.to_le_bytes());
    }

    /// Checks and reads the frame at `address`. `read` gives that many bytes from there.
    pub fn decode(address: Address, read: impl Fn(usize) -> Option<&'a [u8]>) -> Option<Self> {
        let mut header = Decoder(read(FRAME_HEADER_BYTES)?);
        let (checksum, length) = (header.u32()?, header.u32()? as usize);
        let (salt, transaction) = (header.u64()?, TxnNumber(header.u64()?));
        let next_segment =
            Some(Extent::new(header.u32()?, header.u32()?)?).filter(|next| next.pages > 0);
        let bytes = read(length).filter(|_| length >= FRAME_HEADER_BYTES)?;
        let frame = Self { address, salt, transaction, next_segment, bytes };
        (crc32fast::hash(&bytes[4..]) == checksum).then_some(frame)
    }

    pub fn end(&self) -> Address {
        self.address.plus(self.bytes.len())
    }

    /// Each item with its pointer and size, or the address of the first that is not valid.
    pub fn items(self) -> impl Iterator<Item = Result<(Item<'a>, Pointer, u32), Address>> {
        let mut rest = &self.bytes[FRAME_HEADER_BYTES..];
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let address = self.address.plus(self.bytes.len() - rest.len());
            let item = Item::size_bytes(rest).and_then(|size_bytes| {
                let (item, pointer) = Item::decode(rest.split_off(..size_bytes)?, address)?;
                Some((item, pointer, size_bytes as u32))
            });
            if item.is_none() {
                rest = &[];
            }
            Some(item.ok_or(address))
        })
    }
}
