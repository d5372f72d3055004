//! Letting history go, from its old end or from its middle, and pinning what must stay.

use super::writer_lock::WriterLock;
use super::{Database, WriteTransaction};
use crate::engine::edit::Pinning;
use crate::engine::history::{FreePlan, Point, Stranding};
use crate::engine::os::Wait;
use crate::error::{Error, Result};
use crate::snapshot_number::SnapshotNumber;

/// On a full disk, free purges this many changes a transaction, so that the reserve suffices.
const PURGE_STEPS: [usize; 4] = [usize::MAX, 4096, 64, 1];

impl Database {
    /// Drops the changes up to a snapshot, which becomes the beginning, and says how many
    /// snapshots that frees. A point between snapshots means the one before it.
    ///
    /// It is refused if a consumer has not reached the snapshot.
    pub fn free(&self, through: impl Into<Point>) -> Result<u64> {
        self.free_through(through.into(), Stranding::Refused)
    }

    /// Like [`free`](Self::free), but consumers that are behind will need a full copy.
    pub fn force_free(&self, through: impl Into<Point>) -> Result<u64> {
        self.free_through(through.into(), Stranding::Allowed)
    }

    fn free_through(&self, mut point: Point, stranding: Stranding) -> Result<u64> {
        let (mut steps, mut freed) = (PURGE_STEPS.as_slice(), 0);
        let mut disk_full = None;
        loop {
            let cause = disk_full.take();
            let step = self.transact(|WriteTransaction { editor, .. }| {
                editor.store.use_reserve();
                let snapshots = editor.free(&point, stranding)?;
                editor.purge(steps[0])?;
                Ok((snapshots, editor.history().purged == editor.history().floor))
            });
            match step {
                // The attempt before did the poisoning, so its error is the one that says why.
                Err(Error::Poisoned) => return Err(cause.unwrap_or(Error::Poisoned)),
                Ok((snapshots, true)) => {
                    self.give_space_back();
                    return Ok(freed + u64::from(snapshots));
                }
                Ok((snapshots, false)) => {
                    (freed, point) = (freed + u64::from(snapshots), Point::Beginning)
                }
                Err(error) if error.is_disk_full() && steps.len() > 1 => {
                    (steps, disk_full) = (&steps[1..], Some(error))
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Removes one snapshot from the middle of history, with the marks of its commits. Its changes fold
    /// into the next snapshot, and every other point reads as before. A consumer's does too.
    ///
    /// It costs in proportion to the changes of those two snapshots. The beginning and the newest
    /// snapshot cannot be thinned.
    pub fn thin(&self, snapshot: impl Into<Point>) -> Result<()> {
        self.thin_one(&snapshot.into()).inspect(|()| self.give_space_back())
    }

    fn thin_one(&self, snapshot: &Point) -> Result<()> {
        self.transact(|WriteTransaction { editor, .. }| editor.thin(snapshot))
    }

    /// Carries out a plan, and says how many snapshots went. Each that is thinned has a transaction of
    /// its own, and a pin or a consumer that has come in the way since is an error.
    pub fn free_planned(&self, plan: &FreePlan) -> Result<u64> {
        let floor = plan.beginning.map(|floor| self.free_through(floor.into(), plan.stranding));
        let freed = floor.transpose()?.unwrap_or(0) + plan.thinned.len() as u64;
        plan.thinned.iter().try_for_each(|&snapshot| self.thin_one(&snapshot.into()))?;
        self.give_space_back();
        Ok(freed)
    }

    /// The history is freed whatever happens here, and closing tries again.
    fn give_space_back(&self) {
        if let Ok(shared) = self.shared() {
            _ = WriterLock::take(shared, Wait::No.into()).and_then(|_lock| shared.punch_vacant());
        }
    }

    /// Pins a snapshot, and returns its number. No policy or free then removes it, and no rollback
    /// passes it, even by force.
    pub fn pin(&self, snapshot: impl Into<Point>) -> Result<SnapshotNumber> {
        self.transact(|it| Ok(it.editor.set_pinned(&snapshot.into(), Pinning::On)?.number))
    }

    /// Takes a snapshot's pin away, if it has one, and returns its number.
    pub fn unpin(&self, snapshot: impl Into<Point>) -> Result<SnapshotNumber> {
        self.transact(|it| Ok(it.editor.set_pinned(&snapshot.into(), Pinning::Off)?.number))
    }
}
