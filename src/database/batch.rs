//! Serving consumers: a batch of changes, offered until it is acknowledged.

use super::{Database, ReadTransaction};
use crate::{Position, Result, View};

/// The net change of all tables between two positions, or for a new consumer, their contents.
#[derive(Debug)]
pub struct Batch {
    from: Option<Position>,
    to: Position,
    view: ReadTransaction,
}

impl Batch {
    /// Where the consumer stands. `None` if it has never synced, and needs a full copy.
    pub fn from(&self) -> Option<Position> {
        self.from
    }

    /// Where the batch ends: the position to acknowledge.
    pub fn to(&self) -> Position {
        self.to
    }

    /// A view that has the batch's history, whatever is freed meanwhile.
    pub fn view(&self) -> &View {
        &self.view
    }
}

impl Database {
    /// A consumer's next batch. The same one is offered again until it is acknowledged. A name that
    /// is new becomes a consumer that has never synced.
    ///
    /// It uses up no snapshot number. It fails with `HistoryFreed` or `Diverged` if the consumer was
    /// stranded by force; [`set_consumer`](Self::set_consumer) with `None` starts it again.
    pub fn next_batch(&self, consumer: &str) -> Result<Batch> {
        let (from, to) = self.transact(|transaction| transaction.editor.offer_batch(consumer))?;
        Ok(Batch { from, to, view: self.read()? })
    }

    /// Moves a consumer to the end of the batch that it was offered. Repeating it is harmless.
    pub fn acknowledge(&self, consumer: &str, position: Position) -> Result<()> {
        self.transact(|transaction| transaction.editor.acknowledge(consumer, position))
    }

    /// Puts a consumer at any retained position, or with `None` back to never synced, and forgets
    /// any batch that it was offered. It is for a consumer that keeps its own position.
    pub fn set_consumer(&self, consumer: &str, position: Option<Position>) -> Result<()> {
        self.transact(|transaction| transaction.editor.set_consumer(consumer, position))
    }

    /// Forgets a consumer, which then holds back no history.
    pub fn drop_consumer(&self, consumer: &str) -> Result<()> {
        self.transact(|transaction| transaction.editor.drop_consumer(consumer))
    }
}
