//! The items in a frame: versions, deletions, marks and consumers.
//!
//! ```text
//! checksum: u32 | length of the rest: varint | kind: u8 | fields
//! ```
//!
//! The checksum is seeded with the item's address, so an item is only valid where it was written.

use std::num::NonZeroU64;

use crc32fast::Hasher;

use super::{Address, Decoder, Encoder, Measure, Sequence};

const VERSION: u8 = 1;
const DELETION: u8 = 2;
const MARK: u8 = 3;
const CONSUMER: u8 = 4;

/// A pointer to a version: 48 bits of address, and 16 bits of its checksum, which catch a stale
/// image of a slab that has been reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointer(NonZeroU64);

impl Pointer {
    /// Stands for a version that has not been given its place yet.
    pub const UNPLACED: Self = Self(NonZeroU64::MAX);

    #[inline]
    fn new(address: Address, checksum: u32) -> Self {
        NonZeroU64::new(address.0 | u64::from(checksum) << 48).map_or(Self::UNPLACED, Self)
    }

    #[inline]
    pub fn address(self) -> Address {
        Address(self.0.get() & ((1 << 48) - 1))
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; 8] {
        self.0.get().to_le_bytes()
    }

    #[inline]
    pub fn decode(bytes: &mut Decoder<'_>) -> Option<Self> {
        NonZeroU64::new(bytes.u64()?).map(Self)
    }
}

/// One stored image of a record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Version<'a> {
    pub table: u32,
    /// Which of the table's column lists the contents follow.
    pub layout: u32,
    /// The change that wrote it.
    pub sequence: Sequence,
    /// The change that stored the record, which gives its place among duplicates.
    pub order: Sequence,
    pub contents: &'a [u8],
}

/// Where an item lies, and how much room it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placed {
    pub pointer: Pointer,
    pub size_bytes: u32,
}

/// A version, and where it lies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored<'a> {
    pub version: Version<'a>,
    pub pointer: Pointer,
    pub size_bytes: u32,
}

impl Stored<'_> {
    #[inline]
    pub fn place(&self) -> Placed {
        Placed { pointer: self.pointer, size_bytes: self.size_bytes }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Item<'a> {
    Version(Version<'a>),
    Deletion {
        table: u32,
        sequence: Sequence,
        record_id: &'a [u8],
    },
    /// The history layer gives these bytes their meaning.
    Mark(&'a [u8]),
    /// A consumer's entry in the catalog, or with no value its removal.
    Consumer {
        name: &'a str,
        value: &'a [u8],
    },
}

#[inline(always)]
fn checksum(address: Address, bytes: &[u8]) -> u32 {
    let mut hasher = Hasher::new_with_initial((address.0 ^ address.0 >> 32) as u32);
    hasher.update(bytes);
    hasher.finalize()
}

impl<'a> Item<'a> {
    /// Enough of an item to tell its size.
    pub const PREFIX_BYTES: usize = 9;

    /// Writes what follows the length.
    #[inline(always)]
    fn encode(&self, bytes: &mut impl Encoder) {
        match *self {
            Self::Version(Version { table, layout, sequence, order, contents }) => {
                bytes.u8(VERSION).varint(table).varint(layout);
                bytes.varint(sequence.0).varint(sequence.0.saturating_sub(order.0)).bytes(contents)
            }
            Self::Deletion { table, sequence, record_id } => {
                bytes.u8(DELETION).varint(table).varint(sequence.0).bytes(record_id)
            }
            Self::Mark(mark) => bytes.u8(MARK).bytes(mark),
            Self::Consumer { name, value } => bytes.u8(CONSUMER).text(name).bytes(value),
        };
    }

    #[inline(always)]
    fn length(&self) -> usize {
        let mut length = Measure(0);
        self.encode(&mut length);
        length.0
    }

    /// What [`append_to`](Self::append_to) will add.
    #[inline(always)]
    pub fn encoded_bytes(&self) -> usize {
        let length = self.length();
        Measure(length).u32(0).size(length).0
    }

    /// Appends the item to a buffer whose next byte will lie at `address`.
    #[inline(always)]
    pub fn append_to(&self, buffer: &mut Vec<u8>, address: Address) -> Pointer {
        let start = buffer.len();
        self.encode(buffer.u32(0).size(self.length()));
        let checksum = checksum(address, &buffer[start + 4..]);
        buffer[start..start + 4].copy_from_slice(&checksum.to_le_bytes());
        Pointer::new(address, checksum)
    }

    /// The size of the item that starts with these bytes.
    #[inline(always)]
    pub fn size_bytes(start: &[u8]) -> Option<usize> {
        let mut rest = Decoder(start.get(4..)?);
        let length: u32 = rest.varint()?;
        Some(start.len() - rest.0.len() + length as usize)
    }

    /// The same for bytes that may be anything, if they at least have an item's kind in its place.
    pub fn plausible_size(start: &[u8]) -> Option<usize> {
        let mut rest = Decoder(start.get(4..)?);
        rest.varint::<u32>()?;
        matches!(rest.u8()?, VERSION | DELETION | MARK | CONSUMER)
            .then(|| Self::size_bytes(start))?
    }

    /// Checks and reads an item from exactly its bytes.
    #[inline(always)]
    pub fn decode(bytes: &'a [u8], address: Address) -> Option<(Self, Pointer)> {
        let mut bytes = Decoder(bytes);
        let stored_checksum = bytes.u32()?;
        if checksum(address, bytes.0) != stored_checksum {
            return None;
        }
        bytes.varint::<u32>()?;
        let item = match bytes.u8()? {
            VERSION => {
                let (table, layout) = (bytes.varint()?, bytes.varint()?);
                let sequence = bytes.varint().filter(|&number| number < Sequence::LIMIT)?;
                let order = Sequence(u64::checked_sub(sequence, bytes.varint()?)?);
                Self::Version(Version {
                    table,
                    layout,
                    sequence: Sequence(sequence),
                    order,
                    contents: bytes.0,
                })
            }
            DELETION => Self::Deletion {
                table: bytes.varint()?,
                sequence: Sequence(bytes.varint().filter(|&number| number < Sequence::LIMIT)?),
                record_id: bytes.0,
            },
            MARK => Self::Mark(bytes.0),
            CONSUMER => Self::Consumer { name: bytes.text()?, value: bytes.0 },
            _ => return None,
        };
        Some((item, Pointer::new(address, stored_checksum)))
    }
}
