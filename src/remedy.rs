//! What a caller can change so that a refused job goes through.

use std::fmt;

/// An option of a job that settles a refusal, from [`Error::remedies`](crate::Error::remedies). A
/// program puts it in its own words, such as a flag.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remedy {
    /// The option, in lower case with underscores, as in `date_format`.
    pub option: &'static str,
    /// What to do with it.
    pub step: Step,
    /// When that is right, as in "if the day comes first". Empty if it always is.
    pub when: &'static str,
}

/// What a [`Remedy`] does with its option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Turn it on.
    Set,
    /// Give it this value.
    SetTo(String),
    /// Do not give it.
    LeaveOut,
}

impl Remedy {
    /// Turn an option on.
    pub fn set(option: &'static str) -> Self {
        Self { option, step: Step::Set, when: "" }
    }

    /// Give an option a value.
    pub fn set_to(option: &'static str, value: impl Into<String>) -> Self {
        Self { step: Step::SetTo(value.into()), ..Self::set(option) }
    }

    /// Do not give an option.
    pub fn leave_out(option: &'static str) -> Self {
        Self { step: Step::LeaveOut, ..Self::set(option) }
    }

    /// Says when it is right.
    #[must_use]
    pub fn when(self, when: &'static str) -> Self {
        Self { when, ..self }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { option, step, when } = self;
        match step {
            Step::Set => write!(f, "set `{option}`"),
            Step::SetTo(value) => write!(f, "set `{option}` to {value:?}"),
            Step::LeaveOut => write!(f, "leave out `{option}`"),
        }?;
        if when.is_empty() { Ok(()) } else { write!(f, " {when}") }
    }
}
