//! Finding the commits that came after the last checkpoint. It follows the chain of frames, and
//! never scans the file.

use std::collections::BTreeSet;

use super::checkpoint::{renew, write_headers};
use super::{Image, Writer};
use crate::engine::format::{
    Address, Extent, FRAME_HEADER_BYTES, Frame, HEADER_PAGES, PageNumber, Root, TxnNumber,
};
use crate::engine::os::DataFile;
use crate::error::{Error, Result};

/// How many seeming frames past a break in the chain are worth checking.
const MOST_CLAIMS: usize = 64;

/// The file as the last checkpoint left it, with all of its length in view.
pub(crate) struct Unreplayed {
    image: Image,
}

impl Unreplayed {
    pub fn new(file: &DataFile, root: Root) -> Result<Self> {
        file.window(root.end.address().0)?;
        Self::however_short(file, root)
    }

    /// The same for a file that may have been cut short.
    pub fn however_short(file: &DataFile, root: Root) -> Result<Self> {
        Ok(Self {
            image: Image::through(file.window(file.length_bytes()?)?, root, file.host.tuning),
        })
    }

    /// The frames of the commits that are whole, in order. The chain may end in a commit that a
    /// crash cut short, but not in one that a later, durable commit shows to have been whole.
    pub fn frames(&self) -> Result<Vec<Frame<'_>>> {
        match self.follow_chain() {
            (frames, None) => Ok(frames),
            (_, Some(broken)) => Err(Error::corrupt(format!(
                "the frame at {broken} fails its checksum, and commits follow it"
            ))),
        }
    }

    /// The same frames, and where the chain breaks if that is damage.
    pub fn follow_chain(&self) -> (Vec<Frame<'_>>, Option<Address>) {
        let root = &self.image.root;
        let (mut slab, mut address) = (root.tail.slab, root.tail.next);
        let (mut frames, mut whole, mut transaction) = (Vec::new(), 0, root.transaction.0 + 1);
        let mut visited = BTreeSet::from([slab.first]);
        while let Some(frame) = self.image.frame_at(address, slab)
            && (frame.salt, frame.transaction.0) == (root.salt, transaction)
        {
            frames.push(frame);
            match frame.next_slab {
                Some(next) if next.first.0 >= HEADER_PAGES && visited.insert(next.first) => {
                    (slab, address) = (next, next.first.address());
                }
                None if slab.contains(frame.end().plus(FRAME_HEADER_BYTES - 1)) => {
                    (whole, transaction, address) = (frames.len(), transaction + 1, frame.end());
                }
                _ => break,
            }
        }
        frames.truncate(whole);
        (
            frames,
            self.has_durable_frame_after(TxnNumber(transaction), address, slab).then_some(address),
        )
    }

    /// Looks through the rest of a slab, and the next one if a frame there seems to name it.
    fn has_durable_frame_after(
        &self,
        transaction: TxnNumber,
        address: Address,
        slab: Extent,
    ) -> bool {
        let claims = |address: Address, slab: Extent| {
            let window = &self.image.pages.window;
            let length =
                slab.end().address().0.min(window.length_bytes()).saturating_sub(address.0);
            let bytes = window.bytes(address.0, length as usize).unwrap_or_default();
            Frame::search(bytes, address, self.image.root.salt)
                .take(MOST_CLAIMS)
                .map(move |claim| (claim, slab))
        };
        let next = claims(address, slab).find_map(|(claim, _)| claim.next_slab);
        let all = claims(address, slab)
            .chain(next.into_iter().flat_map(|next| claims(next.first.address(), next)));
        all.filter(|(claim, _)| {
            claim.lag.is_some_and(|lag| claim.transaction.0 > transaction.0 + u64::from(lag))
        })
        .any(|(claim, slab)| self.image.frame_at(claim.address, slab).is_some())
    }

    /// An image to replay the frames into.
    pub fn image(&self) -> Image {
        Image::through(self.image.pages.window.clone(), self.image.root.clone(), self.image.tuning)
    }

    /// Makes sure of the header that was found. After a failed write, the cache that it was read
    /// from may hold bytes that the disk does not, and the other copy may be the only good one
    /// there. Writing a header over itself cannot tear a good copy, so that comes first.
    pub fn secure_header(&self, file: &DataFile, found_in: PageNumber) -> Result<()> {
        write_headers(file, &self.image.root, &[found_in])
    }

    /// With nothing to replay, moves on to a new salt, and returns that root.
    pub fn renew(self, file: &DataFile, found_in: PageNumber) -> Result<Root> {
        let mut root = self.image.root;
        renew(&mut root);
        write_headers(file, &root, &[PageNumber(1 - found_in.0), found_in]).map(|()| root)
    }

    /// Replaces the other header, whose pages a replay may reuse, and writes the frames again, since
    /// they too may be in the cache alone.
    pub fn rewrite(
        &self,
        file: &DataFile,
        frames: &[Frame<'_>],
        found_in: PageNumber,
    ) -> Result<()> {
        write_headers(file, &self.image.root, &[PageNumber(1 - found_in.0)])?;
        for neighbours in frames.chunk_by(|frame, next| frame.end() == next.address) {
            let bytes: Vec<u8> =
                neighbours.iter().map(|frame| frame.bytes).collect::<Vec<_>>().concat();
            file.write(neighbours[0].address.0, &bytes)?;
        }
        Ok(())
    }
}

impl Writer {
    /// Prepares to replay `frames` as one transaction. Their slabs are claimed before anything
    /// else is, or a tree page could land on them.
    pub fn adopt(&mut self, image: &mut Image, frames: &[Frame<'_>]) -> Result<()> {
        let slabs: Vec<Extent> = frames.iter().filter_map(|frame| frame.next_slab).collect();
        // Only the unwritten end of a slab can lie past the end of the file.
        let limit = 2 * image.pages.window.length_bytes() + (2 << 20);
        if slabs.iter().any(|slab| slab.end().address().0 > limit) {
            return Err(Error::corrupt("a frame names a slab far past the end of the file"));
        }
        self.require_checkpoint();
        self.use_reserve();
        if let Some(last) = frames.last() {
            image.root.transaction = last.transaction;
        }
        self.space.claim(image, &slabs)
    }

    /// Moves the tail past a frame that has been replayed.
    pub fn pass(&mut self, image: &mut Image, frame: &Frame<'_>) -> Result<()> {
        image.root.tail.next = frame.end();
        frame.next_slab.map_or(Ok(()), |slab| self.move_tail(image, slab))
    }
}
