//! What the clones of a handle share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};

use crate::engine::btree::Spares;
use crate::engine::format::{Root, TxnNumber};
use crate::engine::os::{DataFile, Deadline, Member, Wait};
use crate::engine::store::{Image, checkpoint, take_over};
use crate::engine::table::{Catalog, View};
use crate::error::{Error, Result};

pub(super) struct Shared {
    pub file: Arc<DataFile>,
    pub member: Arc<Member>,
    pub wait: Wait,
    /// The definitions that were read last.
    pub(super) catalog: RwLock<Option<Arc<Catalog>>>,
    /// The writer lock is one per handle, so its threads queue here first.
    pub(super) writer: Arc<Mutex<WriterMemory>>,
    /// Why cleaning failed after the last commit, until the next write is told.
    pub(super) cleaning_failure: Mutex<Option<Error>>,
    pub(super) has_committed: AtomicBool,
}

/// What a handle's write transactions pass on to one another.
#[derive(Default)]
pub(super) struct WriterMemory {
    pub(super) spares: Spares,
    pub(super) has_written: bool,
    pub(super) clean_after: TxnNumber,
}

impl Shared {
    pub fn new(file: Arc<DataFile>, member: Arc<Member>, wait: Wait) -> Self {
        let (catalog, writer, cleaning_failure, has_committed) = Default::default();
        Self { file, member, wait, catalog, writer, cleaning_failure, has_committed }
    }

    pub fn decode(root: &[u8]) -> Result<Root> {
        Root::decode(root).ok_or_else(|| Error::corrupt("the root in its lock file is malformed"))
    }

    pub fn published(&self) -> Result<Root> {
        Self::decode(&self.member.copy_root())
    }

    /// The view of a committed root, which the caller keeps from being reused.
    pub fn view(&self, root: Root) -> Result<View> {
        let image = Image::new(&self.file, root)?;
        let known =
            self.catalog.read().clone().filter(|catalog| catalog.defined == image.root.defined);
        let catalog = match known {
            Some(catalog) => catalog,
            None => {
                let catalog = Arc::new(Catalog::read(&image)?);
                *self.catalog.write() = Some(catalog.clone());
                catalog
            }
        };
        Ok(View::new(image, catalog))
    }

    /// Takes the writer lock for the handle, and puts right what a dead writer left.
    pub(super) fn lock(&self, deadline: Deadline) -> Result<()> {
        if !self.member.lock_writer(deadline)? {
            return Err(busy());
        }
        let ready =
            self.member.start_writing().and_then(|last_writer_died| match last_writer_died {
                true => self.checkpoint_with(take_over),
                false => Ok(()),
            });
        ready.inspect_err(|_| self.member.unlock_writer())
    }

    /// Checkpoints the published root, under the writer lock.
    pub(super) fn checkpoint_with(
        &self,
        checkpoint: fn(&DataFile, &mut Root) -> Result<()>,
    ) -> Result<()> {
        let mut root = self.published()?;
        checkpoint(&self.file, &mut root)?;
        self.member.publish(&root.encode());
        Ok(())
    }

    fn close(&self) -> Result<()> {
        self.member.check_process()?;
        let is_ours_to_do = self.has_committed.load(Ordering::Relaxed) || self.member.is_alone()?;
        if !is_ours_to_do
            || (self.published()?.replay_bytes == 0 && !self.member.is_anyone_writing())
        {
            return Ok(());
        }
        self.lock(Wait::No.into())?;
        let checkpointed = self.checkpoint_with(checkpoint).map(|()| self.member.finish_writing());
        self.member.unlock_writer();
        checkpointed
    }
}

impl Drop for Shared {
    /// Closing checkpoints, so that the next open has nothing to replay. No commit depends on it.
    fn drop(&mut self) {
        let _ = self.close();
    }
}

pub(super) fn busy() -> Error {
    Error::Busy { reason: "another writer has it; try again, or wait longer" }
}
