//! Messages and exit codes, the same for `ctisam` and `ctutl`.

use std::fmt::Display;
use std::io::{self, Write};

use ctisam::export::printable;
use ctisam::{Error, ErrorKind, Snapshot, View};

pub const FAILED: u8 = 1;
pub const USAGE: u8 = 2;
pub const REFUSED: u8 = 3;
const BUSY: u8 = 4;
const NO_SUCH_POINT: u8 = 5;
pub const DAMAGED: u8 = 6;

pub const LIMIT_ADVICE: &str = "free old snapshots with `ctisam free FILE --keep N`, or see \
    `ctisam config FILE` with --keep N or --max-snapshots N";

/// The exit code that scripts see for this error.
pub fn code(error: &Error) -> u8 {
    match error.kind() {
        ErrorKind::Refused => REFUSED,
        ErrorKind::Busy => BUSY,
        ErrorKind::NoSuchPoint => NO_SUCH_POINT,
        ErrorKind::Damaged => DAMAGED,
        _ => FAILED,
    }
}

/// Writes a message to standard error, with its control characters spelled out. If nobody is
/// listening, the work still goes on.
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", printable_lines(message));
}

/// Like [`printable`], but lines stay lines.
pub fn printable_lines(text: impl Display) -> String {
    text.to_string().split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// The snapshots that a file's policy may free, to tell afterwards which it has.
pub struct Freeable(Vec<Snapshot>);

impl Freeable {
    pub fn of(view: &View) -> Self {
        let has_policy = view.settings().retention().most().is_some();
        Self(has_policy.then(|| view.snapshots().ok()).flatten().unwrap_or_default())
    }

    pub fn note(&self, view: &View) -> Option<String> {
        let gone = gone(&self.0, &view.snapshots().ok()?);
        (!gone.is_empty()).then(|| format!("freed {gone}, which the file is not set to keep"))
    }
}

/// The applied snapshots of one list that are none in a later one, like `7 snapshots (3 "eve", 4 to 9)`.
pub fn gone(before: &[Snapshot], after: &[Snapshot]) -> String {
    let applied = after.get(1..).unwrap_or_default();
    let is_gone =
        |it: &&Snapshot| applied.binary_search_by_key(&it.number, |it| it.number).is_err();
    let gone: Vec<&Snapshot> = before.iter().skip(1).filter(is_gone).collect();
    let runs = gone
        .chunk_by(|a, b| a.number.0 + 1 == b.number.0 && a.label.is_none() && b.label.is_none());
    let spell = |run: &[&Snapshot]| match (run[0], run[run.len() - 1]) {
        (Snapshot { number, label: Some(label), .. }, _) => format!("{number} {label:?}"),
        (first, last) if first.number < last.number => {
            format!("{} to {}", first.number, last.number)
        }
        (only, _) => only.number.to_string(),
    };
    match (gone.len(), runs.map(spell).collect::<Vec<_>>().join(", ")) {
        (0, nothing) => nothing,
        (1, one) => format!("1 snapshot ({one})"),
        (count, list) => format!("{count} snapshots ({list})"),
    }
}

/// What to warn of after applying a snapshot: that the file is at 90% of its limit.
pub fn limit_warning(view: &View) -> Option<String> {
    let (count, settings) = (view.snapshot_count(), view.settings());
    let limit = settings.max_snapshots;
    let levels_off = settings.retention().most().is_some_and(|most| u64::from(count) <= most);
    (u64::from(count) * 10 >= u64::from(limit) * 9 && !levels_off)
        .then(|| format!("the file holds {count} of its {limit} snapshots; {LIMIT_ADVICE}"))
}
