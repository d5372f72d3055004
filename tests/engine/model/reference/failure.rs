//! The two ways in which a run can end badly, and the checks that find them.

use std::fmt::{self, Debug, Display};

use ctisam::Error;

/// Why a step or a comparison stopped.
#[derive(Debug)]
pub enum Failure {
    /// The engine gave an error that the model did not expect, as it must when its disk fails.
    Engine { error: Error, place: String },
    /// The engine gave a wrong answer.
    Mismatch(String),
}

impl Failure {
    /// For `map_err`: says where the failure was met.
    pub fn at(outer: impl Display) -> impl FnOnce(Self) -> Self {
        move |failure| match failure {
            Self::Engine { error, place } => {
                Self::Engine { error, place: format!("{outer}: {place}") }
            }
            Self::Mismatch(detail) => Self::Mismatch(format!("{outer}: {detail}")),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine { error, place: String::new() }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Engine { error, place } => write!(f, "{place}unexpected error: {error}"),
            Self::Mismatch(detail) => f.write_str(detail),
        }
    }
}

pub type Checked<T = ()> = Result<T, Failure>;

/// An error that the model expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    ConsumerInTheWay,
    Diverged,
    Duplicate,
    HistoryFreed,
    Invalid,
    NoRollback,
    NoSuchConsumer,
    NoSuchRecord,
    NoSuchSnapshot,
    NotTracked,
    Pinned,
    SnapshotLimit,
    TableExists,
}

impl Refusal {
    fn of(error: &Error) -> Option<Self> {
        Some(match error {
            Error::ConsumerInTheWay { .. } => Self::ConsumerInTheWay,
            #[allow(clippy::unneeded_struct_pattern, reason = "it is, outside the crate")]
            Error::Diverged { .. } => Self::Diverged,
            Error::Duplicate { .. } => Self::Duplicate,
            Error::HistoryFreed { .. } => Self::HistoryFreed,
            Error::Invalid { .. } => Self::Invalid,
            Error::NoRollback => Self::NoRollback,
            Error::NoSuchConsumer { .. } => Self::NoSuchConsumer,
            Error::NoSuchRecord { .. } => Self::NoSuchRecord,
            Error::NoSuchSnapshot { .. } => Self::NoSuchSnapshot,
            Error::NotTracked { .. } => Self::NotTracked,
            Error::Pinned { .. } => Self::Pinned,
            Error::SnapshotLimit { .. } => Self::SnapshotLimit,
            Error::TableExists { .. } => Self::TableExists,
            _ => return None,
        })
    }
}

/// The refusals whose condition holds.
pub fn reasons<const N: usize>(conditions: [(bool, Refusal); N]) -> Vec<Refusal> {
    conditions.into_iter().filter_map(|(holds, refusal)| holds.then_some(refusal)).collect()
}

/// A call must succeed if there is no reason to refuse it, and else fail for one of the reasons.
pub fn outcome<T>(result: Result<T, Error>, reasons: &[Refusal]) -> Checked<Option<T>> {
    match result {
        Ok(value) if reasons.is_empty() => Ok(Some(value)),
        Ok(_) => Err(Failure::Mismatch(format!("succeeded in spite of {reasons:?}"))),
        Err(error) => match Refusal::of(&error) {
            Some(refusal) if reasons.contains(&refusal) => Ok(None),
            Some(_) => Err(Failure::Mismatch(format!("expected {reasons:?}, found {error:?}"))),
            None => Err(error.into()),
        },
    }
}

pub fn same<T: PartialEq + Debug>(what: impl Display, engine: T, model: T) -> Checked {
    if engine == model {
        return Ok(());
    }
    let (engine, model) = (abridged(&engine), abridged(&model));
    Err(Failure::Mismatch(format!("{what}:\nengine: {engine}\n model: {model}")))
}

/// As [`same`], showing only the first row that differs.
pub fn same_rows<T: PartialEq + Debug>(what: impl Display, engine: &[T], model: &[T]) -> Checked {
    let at = engine.iter().zip(model).take_while(|(ours, theirs)| ours == theirs).count();
    let (found, expected) = (engine.len(), model.len());
    let what = format_args!("{what}, row {at} (engine has {found}, model {expected})");
    same(what, engine.get(at), model.get(at))
}

/// Debug output without the padding that makes keys and records long.
fn abridged(value: &impl Debug) -> String {
    let text = format!("{value:?}").replace(&"~".repeat(10), "").replace(&"126, ".repeat(10), "");
    text.chars().take(2_000).collect()
}
