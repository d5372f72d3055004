//! A frame: the items of one commit that lie in one slab.
//!
//! ```text
//! checksum: u32 | length: u32 | salt: u64 | transaction: u64 | next slab: u32, u32 | items
//! ```
//!
//! A frame that names a next slab is the last in its own, and its commit goes on there. Any
//! other ends its commit, and the next frame follows it directly.

use super::{Address, Decoder, Encoder, Extent, Item, KeyBytes, Placed, TxnNumber};

pub(crate) const FRAME_HEADER_BYTES: usize = 32;
/// The salt of a frame that must never be replayed. No header has it.
pub(crate) const UNSALTED: u64 = 0;
/// The transaction number's top byte is zero, or for a durable commit this plus its lag.
const DURABLE: u8 = 0x80;
pub(crate) const MOST_LAG: u8 = DURABLE - 1;
const NUMBER_BITS: u32 = 56;
const SALT_OFFSET: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub address: Address,
    pub salt: u64,
    pub transaction: TxnNumber,
    /// For a durable commit, how many of those just before it were still waiting for their sync when
    /// it was written. All earlier ones were on the disk.
    pub lag: Option<u8>,
    pub next_slab: Option<Extent>,
    /// The whole frame.
    pub bytes: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Fills in the header that `bytes` leaves room for.
    pub fn seal(
        bytes: &mut [u8],
        salt: u64,
        transaction: TxnNumber,
        lag: Option<u8>,
        next_slab: Option<Extent>,
    ) {
        let next = next_slab.unwrap_or_default();
        let mut header = KeyBytes::new();
        header
            .u32(bytes.len() as u32)
            .u64(salt)
            .u64(transaction.0 | u64::from(lag.map_or(0, |lag| DURABLE + lag)) << NUMBER_BITS)
            .u32(next.first.0)
            .u32(next.pages);
        bytes[4..FRAME_HEADER_BYTES].copy_from_slice(&header);
        let checksum = crc32fast::hash(&bytes[4..]);
        bytes[..4].copy_from_slice(&checksum.to_le_bytes());
    }

    /// Checks and reads the frame at `address`. `read` gives that many bytes from there.
    pub fn decode(address: Address, read: impl Fn(usize) -> Option<&'a [u8]>) -> Option<Self> {
        let claimed = Self::unchecked(address, read(FRAME_HEADER_BYTES)?)?;
        let mut header = Decoder(claimed.bytes);
        let (checksum, length) = (header.u32()?, header.u32()? as usize);
        let bytes = read(length).filter(|_| length >= FRAME_HEADER_BYTES)?;
        (crc32fast::hash(&bytes[4..]) == checksum).then_some(Self { bytes, ..claimed })
    }

    /// What a frame's header claims.
    pub fn unchecked(address: Address, header: &'a [u8]) -> Option<Self> {
        let mut fields = Decoder(header.get(SALT_OFFSET..)?);
        let (salt, number) = (fields.u64()?, fields.u64()?);
        let next_slab =
            Some(Extent::new(fields.u32()?, fields.u32()?)?).filter(|next| next.pages > 0);
        let transaction = TxnNumber(number % (1 << NUMBER_BITS));
        let lag = ((number >> NUMBER_BITS) as u8).checked_sub(DURABLE);
        Some(Self { address, salt, transaction, lag, next_slab, bytes: header })
    }

    /// The claims of whatever looks like a frame with this salt, in `bytes` that lie at `address`.
    pub fn search(bytes: &'a [u8], address: Address, salt: u64) -> impl Iterator<Item = Self> {
        let mut start = 0;
        std::iter::from_fn(move || {
            start +=
                memchr::memmem::find(bytes.get(start + SALT_OFFSET..)?, &salt.to_le_bytes())? + 1;
            Some(Self::unchecked(
                address.plus(start - 1),
                bytes.get(start - 1..)?.get(..FRAME_HEADER_BYTES)?,
            ))
        })
        .flatten()
    }

    pub fn end(&self) -> Address {
        self.address.plus(self.bytes.len())
    }

    /// Each item with its place, or the address of the first that is not valid.
    pub fn items(self) -> impl Iterator<Item = Result<(Item<'a>, Placed), Address>> {
        let mut rest = &self.bytes[FRAME_HEADER_BYTES..];
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let address = self.address.plus(self.bytes.len() - rest.len());
            let item = Item::size_bytes(rest).and_then(|size_bytes| {
                let (item, pointer) = Item::decode(rest.split_off(..size_bytes)?, address)?;
                Some((item, Placed { pointer, size_bytes: size_bytes as u32 }))
            });
            if item.is_none() {
                rest = &[];
            }
            Some(item.ok_or(address))
        })
    }
}
