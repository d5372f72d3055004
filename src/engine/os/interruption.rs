//! What to remove if the program is told to stop while files are half made.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::ReentrantMutex;

type Actions = BTreeMap<u64, Box<dyn Fn() + Send>>;

/// Unset until a program asks for it, so that others share no lock, which a fork could leave held.
static ACTIONS: OnceLock<ReentrantMutex<RefCell<Actions>>> = OnceLock::new();

/// Lets a program that handles Ctrl-C leave nothing half made behind.
///
/// Without it, or after a kill, the next backup, compaction or output into a folder removes what an
/// earlier one left there.
#[derive(Debug)]
pub struct Interruption(());

impl Interruption {
    /// From now on, keeps track of the files that this process is in the middle of making.
    pub fn prepare() -> Self {
        ACTIONS.get_or_init(ReentrantMutex::default);
        Self(())
    }

    /// Removes unfinished backups and outputs, a data file that
    /// [`with_file`](crate::OpenOptions::with_file) created and that has no table yet, and lock files
    /// that nobody else uses. No commit is lost.
    ///
    /// Call it from an ordinary thread, and then end the process: any other thread that opens or
    /// closes a file after this waits for ever.
    pub fn clean_up(self) {
        let actions = ACTIONS.get_or_init(ReentrantMutex::default).lock();
        actions.take().values().rev().for_each(|action| action());
        std::mem::forget(actions);
    }
}

/// Something that [`Interruption::clean_up`] does, for as long as this lives.
pub(crate) struct OnInterruption(u64);

impl OnInterruption {
    /// Keeps an interruption waiting until the result is dropped, so that it cannot come between
    /// making a file and saying how to remove it.
    pub fn hold_off() -> impl Sized {
        ACTIONS.get().map(ReentrantMutex::lock)
    }

    pub fn new(action: impl Fn() + Send + 'static) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let number = NUMBERS.fetch_add(1, Ordering::Relaxed);
        if let Some(actions) = ACTIONS.get() {
            actions.lock().borrow_mut().insert(number, Box::new(action));
        }
        Self(number)
    }
}

impl Drop for OnInterruption {
    fn drop(&mut self) {
        if let Some(actions) = ACTIONS.get() {
            let _action = actions.lock().borrow_mut().remove(&self.0);
        }
    }
}
