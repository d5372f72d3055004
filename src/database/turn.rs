//! What the clones of a handle share, and one turn at the writer lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use parking_lot::{ArcMutexGuard, Mutex, RawMutex, RwLock};

use crate::btree::Spares;
use crate::format::{Root, TxnNumber};
use crate::history::Editor;
use crate::os::{DataFile, Deadline, Member, RecordLocks};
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
    /// Holds no lock, and so sees everyone's.
    pub record_locks: Arc<RecordLocks>,
    pub wait: Wait,
    /// The definitions that were read last.
    catalog: RwLock<Option<Arc<Catalog>>>,
    /// The writer lock is one per handle, so its threads queue here first.
    writer: Arc<Mutex<WriterMemory>>,
    writing_thread: Mutex<Option<ThreadId>>,
    has_committed: AtomicBool,
}

/// What a handle's write transactions pass on to one another.
#[derive(Default)]
struct WriterMemory {
    spares: Spares,
    clean_after: TxnNumber,
}

impl Shared {
    pub fn new(file: Arc<DataFile>, member: Member, wait: Wait) -> Result<Self> {
        let record_locks = RecordLocks::new(&file)?.into();
        let (catalog, writer, writing_thread, has_committed) = Default::default();
        Ok(Self {
            file,
            member: member.into(),
            record_locks,
            wait,
            catalog,
            writer,
            writing_thread,
            has_committed,
        })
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
        ready.inspect_err(|_| self.member.unlock_writer(false))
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
        let checkpointed = self.checkpoint_with(checkpoint);
        self.member.unlock_writer(checkpointed.is_ok());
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
        let thread = Some(thread::current().id());
        if *shared.writing_thread.lock() == thread {
            return Err(Error::Busy {
                reason: "this thread has a write transaction open; end that first",
            });
        }
        let memory = match deadline.0 {
            Some(end) => shared.writer.try_lock_arc_until(end).ok_or_else(busy)?,
            None => shared.writer.lock_arc(),
        };
        shared.lock(deadline)?;
        *shared.writing_thread.lock() = thread;
        Ok(Self { shared: shared.clone(), memory: Some(memory) })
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
    pub fn commit(&mut self, editor: &mut Editor, durable: bool) -> Result<()> {
        self.shared.member.check_process()?;
        let committed = editor.commit(durable);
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
            self.shared.checkpoint_with(checkpoint)
        } else {
            Ok(())
        }
    }

    /// Cleans, if the commit that led to `root` and added `added_bytes` calls for it. That commit
    /// stands whatever happens here, so a failure is not its caller's: one that matters poisons
    /// the file, and damage is for `verify` to report.
    pub fn tidy_up(&mut self, root: &Root, added_bytes: u64) {
        let is_due =
            self.memory.as_ref().is_some_and(|memory| root.transaction >= memory.clean_after);
        if is_due
            && needs_cleaning(root)
            && self.clean(CLEANING_BYTES + 2 * added_bytes).is_err()
            && let Some(memory) = &mut self.memory
        {
            memory.clean_after = TxnNumber(root.transaction.0 + CLEANING_PAUSE);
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
        self.commit(&mut editor, true)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *self.shared.writing_thread.lock() = None;
        // A panic may have come between a commit and its publication.
        self.shared.member.unlock_writer(!thread::panicking());
        // To the thread that has waited longest, not back to this one.
        if let Some(memory) = self.memory.take() {
            ArcMutexGuard::unlock_fair(memory);
        }
    }
}
