//! The segments, and how much of each is still linked. The tail's figures are in the root, and
//! those of the full ones in the segments tree.

use super::Image;
use crate::btree::Direction;
use crate::format::{
    Address, Decoder, Encoder, Extent, Frame, KeyBytes, PageNumber, Placed, Tail, TxnNumber,
};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) struct SegmentUse {
    pub extent: Extent,
    pub born: TxnNumber,
    pub live_bytes: u64,
}

impl From<Tail> for SegmentUse {
    fn from(tail: Tail) -> Self {
        Self { extent: tail.segment, born: tail.born, live_bytes: tail.live_bytes }
    }
}

fn decode((key, value): (&[u8], &[u8])) -> Result<SegmentUse> {
    let mut value = Decoder(value);
    let mut decode = || {
        let extent = Extent::new(u32::from_be_bytes(key.try_into().ok()?), value.varint()?)?;
        let live_bytes = value.varint().filter(|&live| live < extent.size_bytes())?;
        Some(SegmentUse { extent, live_bytes, born: TxnNumber(value.varint()?) })
    };
    decode().ok_or_else(|| Error::corrupt("the list of segments is malformed"))
}

fn miscounted(address: Address) -> Error {
    Error::corrupt(format!("the version at {address} is not counted in any segment"))
}

impl Image {
    /// Every segment but the tail, in file order.
    pub fn full_segments(&self) -> Result<impl Iterator<Item = Result<SegmentUse>>> {
        let entries = self.pages.cursor(self.root.segments, Direction::Forward, None)?;
        Ok(entries.map(|entry| decode(entry?)))
    }

    pub fn full_segment_at(&self, address: Address) -> Result<SegmentUse> {
        let above = address.page().0.saturating_add(1).to_be_bytes();
        let segment = self.pages.below(self.root.segments, &above)?.map(decode).transpose()?;
        segment
            .filter(|segment| segment.extent.contains(address))
            .ok_or_else(|| miscounted(address))
    }

    pub(super) fn save_segment(&mut self, segment: SegmentUse) -> Result<()> {
        let mut value = KeyBytes::new();
        value.varint(segment.extent.pages).varint(segment.live_bytes).varint(segment.born.0);
        self.pages.insert(&mut self.root.segments, &segment.extent.first.0.to_be_bytes(), &value)
    }

    pub(super) fn forget_segment(&mut self, first: PageNumber) -> Result<()> {
        self.pages.remove(&mut self.root.segments, &first.0.to_be_bytes()).map(drop)
    }

    /// Subtracts versions from their segments' live bytes.
    pub(super) fn count_dead(&mut self, dead: &mut [Placed]) -> Result<()> {
        dead.sort_unstable_by_key(|dead| dead.pointer.address());
        let mut rest = &*dead;
        while let Some(address) = rest.first().map(|dead| dead.pointer.address()) {
            let tail = self.root.tail;
            let in_tail = tail.segment.contains(address);
            let mut segment = match in_tail {
                true => tail.into(),
                false => self.full_segment_at(address)?,
            };
            let inside;
            (inside, rest) = rest.split_at(
                rest.partition_point(|dead| segment.extent.contains(dead.pointer.address())),
            );
            let bytes = inside.iter().map(|dead| u64::from(dead.size_bytes)).sum();
            segment.live_bytes =
                segment.live_bytes.checked_sub(bytes).ok_or_else(|| miscounted(address))?;
            self.root.live_bytes = self.root.live_bytes.saturating_sub(bytes);
            match in_tail {
                true => self.root.tail.live_bytes = segment.live_bytes,
                false => self.save_segment(segment)?,
            }
        }
        Ok(())
    }

    /// The frame at `address`, if there is a valid one that ends inside `segment`.
    pub(super) fn frame_at(&self, address: Address, segment: Extent) -> Option<Frame<'_>> {
        Frame::decode(address, |length| {
            let fits = address.plus(length) <= segment.end().address();
            self.pages.window.bytes(address.0, length).filter(|_| fits)
        })
    }

    /// The frames of a segment of a committed root.
    pub fn frames_in(&self, segment: Extent) -> impl Iterator<Item = Result<Frame<'_>>> {
        let mut next = Some(segment.first.address());
        std::iter::from_fn(move || {
            let address = next.take().filter(|&address| address != self.root.tail.next)?;
            let Some(frame) = self.frame_at(address, segment) else {
                return Some(Err(Error::corrupt(format!(
                    "the frame at {address} fails its checksum"
                ))));
            };
            next = frame.next_segment.is_none().then(|| frame.end());
            Some(Ok(frame))
        })
    }
}
