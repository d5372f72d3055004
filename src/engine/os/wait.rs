//! How long to wait for something that another holds.

use std::time::{Duration, Instant};

/// How long a call waits for the file or for a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wait {
    /// Not at all.
    No,
    /// At most this long.
    For(Duration),
    /// For as long as it takes.
    #[default]
    Forever,
}

impl From<Duration> for Wait {
    fn from(limit: Duration) -> Self {
        Self::For(limit)
    }
}

/// The end of a wait that has begun.
#[derive(Clone, Copy)]
pub(crate) struct Deadline(pub Option<Instant>);

impl From<Wait> for Deadline {
    fn from(wait: Wait) -> Self {
        Self(match wait {
            Wait::No => Some(Instant::now()),
            Wait::For(limit) => Instant::now().checked_add(limit),
            Wait::Forever => None,
        })
    }
}

impl Deadline {
    pub fn is_never(self) -> bool {
        self.0.is_none()
    }

    /// The same, except that a wait without a limit is no wait at all.
    pub fn bounded(self) -> Self {
        Self(self.0.or_else(|| Some(Instant::now())))
    }

    /// The same, but a second from now at the earliest.
    pub fn with_grace(self) -> Self {
        Self(self.0.map(|end| end.max(Instant::now() + Duration::from_secs(1))))
    }

    /// How long to pause before looking again: at most `longest`, and `None` once time is up.
    pub fn pause(self, longest: Duration) -> Option<Duration> {
        let Some(end) = self.0 else { return Some(longest) };
        Some(end.checked_duration_since(Instant::now())?.min(longest))
            .filter(|left| !left.is_zero())
    }
}
