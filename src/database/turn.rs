//! What the clones of a handle share, and one turn at the writer lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use parking_lot::{ArcMutexGuard, Mutex, RawMutex, RwLock};

use crate::btree::Spares;
use crate::format::{Root, TxnNumber};
use crate::history::Editor;
use crate::os::{DataFile, Deadline, Durability, Member};
use crate::store::{Image, checkpoint, take_over};
use crate::table::Catalog;
use crate::upkeep::needs_cleaning;
use crate::{Error, Result, View, Wait};

/// The cleaner moves this much after a commit, and twice what the commit added, so that it keeps up.
const CLEANING_BYTES: u64 = 16 << 20;
/// Commits to let pass after cleaning has failed, as it would on damage or a full disk.
const CLEANING_PAUSE: u64 = 64;

pub(super) struct Shared {
    pub file: Arc<DataFile>,
    pub member: Arc<Member>,
    pub wait: Wait,
    /// The definitions that were read last.
    catalog: RwLock<Option<Arc<Catalog>>>,
    /// The writer lock is one per handle, so its threads queue here first.
    writer: Arc<Mutex<WriterMemory>>,
    /// Why cleaning failed after the last commit, until the next write is told.
    cleaning_failure: Mutex<Option<Error>>,
    has_committed: AtomicBool,
}

/// What a handle's write transactions pass on to one another.
#[derive(Default)]
struct WriterMemory {
    spares: Spares,
    has_written: bool,
    clean_after: TxnNumber,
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
    fn lock(&self, deadline: Deadline) -> Result<()> {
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
    fn checkpoint_with(&self, checkpoint: fn(&DataFile, &mut Root) -> Result<()>) -> Result<()> {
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

fn busy() -> Error {
    Error::Busy { reason: "another writer has it; try again, or wait longer" }
}

/// The right to write, from the writer lock.
pub(super) struct Turn {
    pub shared: Arc<Shared>,
    memory: Option<ArcMutexGuard<RawMutex, WriterMemory>>,
}

impl Turn {
    pub fn take(shared: &Arc<Shared>, deadline: Deadline) -> Result<Self> {
        shared.member.check_process()?;
        if shared.member.is_this_thread_writing() && shared.member.is_writer() {
            let reason = "this thread has a write transaction open; end that first";
            return Err(Error::Busy { reason });
        }
        if shared.member.is_this_thread_writing() && deadline.is_never() {
            return Err(Error::Deadlock);
        }
        let memory = match deadline.0 {
            Some(end) => shared.writer.try_lock_arc_until(end).ok_or_else(busy)?,
            None => shared.writer.lock_arc(),
        };
        shared.lock(deadline)?;
        Ok(Self { shared: shared.clone(), memory: Some(memory) })
    }

    /// Takes a turn for a write transaction, which is where a failure to clean is reported: there
    /// it cannot be taken for a failure to commit. A handle that is closed after one commit would
    /// never hear of it, so a handle's first transaction begins with any cleaning that is overdue.
    pub fn take_to_write(shared: &Arc<Shared>) -> Result<Self> {
        shared.member.check_process()?;
        shared.cleaning_failure.lock().take().map_or(Ok(()), Err)?;
        let mut turn = Self::take(shared, shared.wait.into())?;
        if turn
            .memory
            .as_mut()
            .is_some_and(|memory| !std::mem::replace(&mut memory.has_written, true))
        {
            turn.tidy_up(&shared.published()?, 0);
            shared.cleaning_failure.lock().take().map_or(Ok(()), Err)?;
            // A disk that filled up in the middle of a write has poisoned the file.
            shared.member.check_not_poisoned()?;
        }
        Ok(turn)
    }

    /// Starts a transaction on the published root.
    pub fn begin(&mut self) -> Result<Editor> {
        let Shared { file, member, .. } = &*self.shared;
        let mut view = self.shared.view(self.shared.published()?)?;
        let pins = member.pins(view.image.root.transaction.0)?.into_iter().map(TxnNumber).collect();
        if let Some(memory) = &mut self.memory {
            view.image.pages.lend(std::mem::take(&mut memory.spares));
        }
        Ok(Editor::new(file.clone(), view, pins))
    }

    /// Commits a transaction and publishes it.
    pub fn commit(&mut self, editor: &mut Editor, durability: Durability) -> Result<()> {
        self.shared.member.check_process()?;
        let committed =
            editor.commit(durability).and_then(|()| self.shared.file.check_still_named());
        if committed.is_ok() {
            self.shared.member.publish(&editor.view.image.root.encode());
            *self.shared.catalog.write() = Some(editor.view.catalog.clone());
            self.shared.has_committed.store(true, Ordering::Relaxed);
        }
        if let Some(memory) = &mut self.memory {
            memory.spares = editor.view.image.pages.take_spares();
        }
        committed
    }

    /// Makes durable any earlier commits that are not.
    pub fn sync(&mut self) -> Result<()> {
        self.shared.member.check_process()?;
        if self.shared.published()?.unsynced {
            self.shared.checkpoint_with(checkpoint)?;
            self.shared.file.check_still_named()?;
        }
        Ok(())
    }

    /// Cleans, if the commit that led to `root` and added `added_bytes` calls for it. That commit
    /// stands whatever happens here, so a failure is kept for the next write transaction. A full disk
    /// is none: cleaning can wait, and must not stand in the way of freeing.
    pub fn tidy_up(&mut self, root: &Root, added_bytes: u64) {
        let is_due =
            self.memory.as_ref().is_some_and(|memory| root.transaction >= memory.clean_after);
        if is_due
            && needs_cleaning(root, self.shared.file.host.tuning)
            && let Err(error) = self.clean(CLEANING_BYTES + 2 * added_bytes)
            && let Some(memory) = &mut self.memory
        {
            memory.clean_after = TxnNumber(root.transaction.0 + CLEANING_PAUSE);
            let failure = Some(error).filter(|error| !error.is_disk_full());
            *self.shared.cleaning_failure.lock() =
                failure.map(|it| it.within("while reusing space"));
        }
    }

    fn clean(&mut self, budget_bytes: u64) -> Result<()> {
        let (base, mut editor) =
            (Image::new(&self.shared.file, self.shared.published()?)?, self.begin()?);
        if editor.history().purged < editor.history().floor {
            // The cleaner does not look for links below the floor.
            editor.purge(usize::MAX)?;
        } else {
            editor.clean(&base, budget_bytes)?;
        }
        self.commit(&mut editor, Durability::Synced)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // A panic may have come between a commit and its publication.
        if !thread::panicking() {
            self.shared.member.finish_writing();
        }
        self.shared.member.unlock_writer();
        // To the thread that has waited longest, not back to this one.
        if let Some(memory) = self.memory.take() {
            ArcMutexGuard::unlock_fair(memory);
        }
    }
}
