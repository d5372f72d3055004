//! Read transactions.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::Shared;
use crate::engine::os::{Pin, Unchanging};
use crate::engine::table::View;
use crate::error::Result;

/// The file as it was at one commit, whatever is written, rolled back or freed afterwards.
/// Its methods are those of [`View`].
///
/// While it lives, the space of what it can see is not reused.
pub struct ReadTransaction {
    view: Arc<View>,
    /// One of these two keeps what the view shows from being overwritten.
    _pin: Option<Pin>,
    _hold: Option<Arc<Unchanging>>,
}

impl ReadTransaction {
    pub(super) fn pin(shared: &Shared) -> Result<Self> {
        if shared.member.is_this_thread_writing() {
            // A read beside a write transaction shows what that began with.
            shared.await_staged(shared.wait.into())?;
        }
        let (pin, root) = shared.member.pin()?;
        Ok(Self { view: shared.view(Shared::decode(&root)?)?.into(), _pin: Some(pin), _hold: None })
    }

    pub(super) fn immutable(view: Arc<View>, hold: Arc<Unchanging>) -> Self {
        Self { view, _pin: None, _hold: Some(hold) }
    }
}

impl Deref for ReadTransaction {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}

impl fmt::Debug for ReadTransaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReadTransaction").field(&self.view).finish()
    }
}
