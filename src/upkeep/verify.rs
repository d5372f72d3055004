//! Checking a whole file: every checksum, and that every page and every live byte is accounted for
//! exactly once. Each table's indexes are checked in `verify_table`.

use std::collections::BTreeMap;

use crate::format::{Address, Extent, HEADER_PAGES, PageNumber, PageRef, Stored};
use crate::store::{Image, SegmentUse};
use crate::table::View;
use crate::{Error, Result};

/// Progress is reported after about this many bytes.
const REPORT_BYTES: u64 = 1 << 20;

/// What the check has found so far.
pub(super) struct Audit<'a> {
    image: &'a Image,
    /// A bit for each page.
    claimed: Vec<u64>,
    /// Each segment, with the live bytes that have not been found yet.
    segments: BTreeMap<Address, SegmentUse>,
    progress: &'a mut dyn FnMut(u64, u64),
    done_bytes: u64,
}

impl View {
    /// Checks every checksum, every index against its records, and that each page is accounted for
    /// exactly once. [`Error::Corrupt`] names the first fault and its place.
    pub fn verify(&self) -> Result<()> {
        self.verify_with_progress(|_, _| {})
    }

    /// Like [`verify`](Self::verify), calling `progress` with the work done and the total.
    pub fn verify_with_progress(&self, mut progress: impl FnMut(u64, u64)) -> Result<()> {
        let (image, root) = (&self.image, &self.image.root);
        let claimed = vec![0; (root.end.0 as usize).div_ceil(64)];
        let mut audit = Audit {
            image,
            claimed,
            segments: BTreeMap::new(),
            progress: &mut progress,
            done_bytes: 0,
        };
        audit.list_segments().map_err(|error| error.within("the segments"))?;
        let trees = [
            ("the catalog", root.catalog),
            ("the snapshots", root.marks),
            ("the segments", root.segments),
            ("the free space", root.space),
        ];
        for (name, tree) in trees {
            audit.tree(tree).map_err(|error| error.within(name))?;
        }
        self.consumers()?;
        self.verify_marks()?;
        for table in self.tables() {
            table?.verify(&mut audit)?;
        }
        // A write transaction's pages and frames are not all in their places yet.
        if image.is_committed {
            audit.check_segments()?;
            audit.check_pages()?;
        }
        let total = audit.total_bytes();
        (audit.progress)(total, total);
        Ok(())
    }

    fn verify_marks(&self) -> Result<()> {
        let (snapshots, history) = (self.snapshots()?, &self.image.root.history);
        let Some(beginning) = snapshots.first() else { return Ok(()) };
        let in_order = snapshots.is_sorted_by(|a, b| a.number < b.number && a.time <= b.time);
        if !in_order
            || snapshots.len() - 1 != history.snapshots as usize
            || self.position(beginning.number)?.sequence() != history.floor.0
        {
            return Err(Error::corrupt("the list of snapshots disagrees with the header"));
        }
        self.position(crate::Point::Now).map(drop)
    }
}

impl Audit<'_> {
    /// Each page counts once, and each live version once more.
    fn total_bytes(&self) -> u64 {
        self.image.root.end.address().0 + self.image.root.live_bytes
    }

    fn advance(&mut self, bytes: u64) {
        let before = self.done_bytes / REPORT_BYTES;
        self.done_bytes += bytes;
        if self.done_bytes / REPORT_BYTES > before {
            let total = self.total_bytes();
            (self.progress)(self.done_bytes.min(total), total);
        }
    }

    fn claim(&mut self, extent: Extent) -> Result<()> {
        if extent.end() > self.image.root.end {
            return Err(Error::corrupt(format!("{} lies past the end of the file", extent.first)));
        }
        for page in extent.first.0..extent.end().0 {
            let (word, bit) = (&mut self.claimed[page as usize / 64], 1 << (page % 64));
            if *word & bit != 0 {
                return Err(Error::corrupt(format!("{} is in use twice", PageNumber(page))));
            }
            *word |= bit;
        }
        self.advance(extent.size_bytes());
        Ok(())
    }

    pub fn tree(&mut self, root: PageRef) -> Result<()> {
        let image = self.image;
        image.pages.visit(root, &mut |page, born| match image.is_committed {
            false => Ok(()),
            true if born > image.root.transaction => {
                Err(Error::corrupt(format!("{} is newer than its root", page.page)))
            }
            true => self.claim(page.page.into()),
        })
    }

    fn list_segments(&mut self) -> Result<()> {
        let tail = Some(self.image.root.tail).filter(|tail| tail.segment.pages > 0);
        for segment in self.image.full_segments()?.chain(tail.map(|tail| Ok(tail.into()))) {
            let segment = segment?;
            self.segments.insert(segment.extent.first.address(), segment);
        }
        let sum = |measure: fn(&SegmentUse) -> u64| {
            self.segments.values().map(measure).fold(0, u64::saturating_add)
        };
        let totals =
            (sum(|segment| segment.extent.size_bytes()), sum(|segment| segment.live_bytes));
        if totals != (self.image.root.segment_bytes, self.image.root.live_bytes) {
            return Err(Error::corrupt("their sizes disagree with the header"));
        }
        Ok(())
    }

    /// Accounts for a version that an index keeps alive.
    pub fn version(&mut self, stored: &Stored<'_>) -> Result<()> {
        let (address, size_bytes) = (stored.pointer.address(), u64::from(stored.size_bytes));
        let segment = self.segments.range_mut(..=address).next_back().map(|(_, segment)| segment);
        match segment
            .filter(|segment| segment.extent.contains(address) && segment.live_bytes >= size_bytes)
        {
            Some(segment) => segment.live_bytes -= size_bytes,
            None => {
                return Err(Error::corrupt(format!(
                    "the version at {address} is not counted in any segment"
                )));
            }
        }
        self.advance(size_bytes);
        Ok(())
    }

    fn check_segments(&mut self) -> Result<()> {
        for SegmentUse { extent, live_bytes, .. } in
            std::mem::take(&mut self.segments).into_values()
        {
            if live_bytes > 0 {
                return Err(Error::corrupt(format!(
                    "the segment at {} counts {live_bytes} bytes that nothing links to",
                    extent.first
                )));
            }
            self.claim(extent)?;
            self.image.frames_in(extent).try_for_each(|frame| frame.map(drop))?;
        }
        Ok(())
    }

    fn check_pages(&mut self) -> Result<()> {
        self.claim(Extent { first: PageNumber(0), pages: HEADER_PAGES })?;
        self.image.free_extents(|extent| self.claim(extent))?;
        match (0..self.image.root.end.0)
            .find(|&page| self.claimed[page as usize / 64] & 1 << (page % 64) == 0)
        {
            Some(page) => {
                Err(Error::corrupt(format!("{} is neither in use nor free", PageNumber(page))))
            }
            None => Ok(()),
        }
    }
}
