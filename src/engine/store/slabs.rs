//! The slabs, and how much of each is still linked. The tail's figures are in the root, and
//! those of the full ones in the slabs tree.

use super::Image;
use crate::engine::btree::Direction;
use crate::engine::format::{
    Address, Decoder, Encoder, Extent, Frame, KeyBytes, PageNumber, Placed, Tail, TxnNumber,
};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct SlabUse {
    pub extent: Extent,
    pub written_in: TxnNumber,
    pub live_bytes: u64,
}

impl From<Tail> for SlabUse {
    fn from(tail: Tail) -> Self {
        Self { extent: tail.slab, written_in: tail.written_in, live_bytes: tail.live_bytes }
    }
}

fn decode((key, value): (&[u8], &[u8])) -> Result<SlabUse> {
    let mut value = Decoder(value);
    let mut decode = || {
        let extent = Extent::new(u32::from_be_bytes(key.try_into().ok()?), value.varint()?)?;
        let live_bytes = value.varint().filter(|&live| live < extent.size_bytes())?;
        Some(SlabUse { extent, live_bytes, written_in: TxnNumber(value.varint()?) })
    };
    decode().ok_or_else(|| Error::corrupt("the list of slabs is malformed"))
}

fn miscounted(address: Address) -> Error {
    Error::corrupt(format!("the version at {address} is not counted in any slab"))
}

impl Image {
    /// Every slab but the tail, in file order.
    pub fn full_slabs(&self) -> Result<impl Iterator<Item = Result<SlabUse>>> {
        let entries = self.pages.cursor(self.root.slabs, Direction::Forward, None)?;
        Ok(entries.map(|entry| decode(entry?)))
    }

    pub fn full_slab_at(&self, address: Address) -> Result<SlabUse> {
        let above = address.page().0.saturating_add(1).to_be_bytes();
        let slab = self.pages.below(self.root.slabs, &above)?.map(decode).transpose()?;
        slab.filter(|slab| slab.extent.contains(address)).ok_or_else(|| miscounted(address))
    }

    pub(super) fn save_slab(&mut self, slab: SlabUse) -> Result<()> {
        let mut value = KeyBytes::new();
        value.varint(slab.extent.pages).varint(slab.live_bytes).varint(slab.written_in.0);
        self.pages.insert(&mut self.root.slabs, &slab.extent.first.0.to_be_bytes(), &value)
    }

    pub(super) fn forget_slab(&mut self, first: PageNumber) -> Result<()> {
        self.pages.remove(&mut self.root.slabs, &first.0.to_be_bytes()).map(drop)
    }

    /// Subtracts versions from their slabs' live bytes.
    pub(super) fn count_dead(&mut self, dead: &mut [Placed]) -> Result<()> {
        dead.sort_unstable_by_key(|dead| dead.pointer.address());
        let mut rest = &*dead;
        while let Some(address) = rest.first().map(|dead| dead.pointer.address()) {
            let tail = self.root.tail;
            let in_tail = tail.slab.contains(address);
            let mut slab = match in_tail {
                true => tail.into(),
                false => self.full_slab_at(address)?,
            };
            let inside;
            (inside, rest) = rest.split_at(
                rest.partition_point(|dead| slab.extent.contains(dead.pointer.address())),
            );
            let bytes = inside.iter().map(|dead| u64::from(dead.size_bytes)).sum();
            slab.live_bytes =
                slab.live_bytes.checked_sub(bytes).ok_or_else(|| miscounted(address))?;
            self.root.live_bytes = self.root.live_bytes.saturating_sub(bytes);
            match in_tail {
                true => self.root.tail.live_bytes = slab.live_bytes,
                false => self.save_slab(slab)?,
            }
        }
        Ok(())
    }

    /// The frame at `address`, if there is a valid one that ends inside `slab`.
    pub(super) fn frame_at(&self, address: Address, slab: Extent) -> Option<Frame<'_>> {
        Frame::decode(address, |length| {
            let fits = address.plus(length) <= slab.end().address();
            self.pages.window.bytes(address.0, length).filter(|_| fits)
        })
    }

    /// The frames of a slab of a committed root.
    pub fn frames_in(&self, slab: Extent) -> impl Iterator<Item = Result<Frame<'_>>> {
        let mut next = Some(slab.first.address());
        std::iter::from_fn(move || {
            let address = next.take().filter(|&address| address != self.root.tail.next)?;
            let Some(frame) = self.frame_at(address, slab) else {
                return Some(Err(Error::corrupt(format!(
                    "the frame at {address} fails its checksum"
                ))));
            };
            next = frame.next_slab.is_none().then(|| frame.end());
            Some(Ok(frame))
        })
    }
}
