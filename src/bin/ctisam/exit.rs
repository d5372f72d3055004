//! Messages and exit codes, the same for `ctisam` and `ctutl`.

use std::fmt::Display;
use std::io::{self, Write};

use ctisam::export::printable;
use ctisam::{Error, ErrorKind, View};

pub const FAILED: u8 = 1;
pub const USAGE: u8 = 2;
pub const REFUSED: u8 = 3;
const BUSY: u8 = 4;
const NO_SUCH_POINT: u8 = 5;
pub const DAMAGED: u8 = 6;

pub const LIMIT_ADVICE: &str = "free old snapshots with `ctisam free FILE --keep N`, or see \
    `ctisam config FILE` with --keep N or --max-snapshots N; `ctisam consumers FILE` shows who \
    holds history back";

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

/// What to warn of if a consumer stops `--keep` from freeing.
pub fn keep_warning(view: &View) -> Option<String> {
    let (consumer, keep) = (view.keep_held_by().ok()??, view.settings().keep?);
    Some(format!(
        "consumer {consumer:?} still needs the oldest history, so the file holds {} of its {} \
         snapshots though it is set to keep {keep}; let that consumer catch up, or drop it with \
         `ctisam consumers FILE --drop NAME`",
        view.snapshot_count(),
        view.settings().max_snapshots,
    ))
}

/// What to warn of after applying a snapshot: that nothing could be freed, or 90% of the limit.
pub fn limit_warning(view: &View) -> Option<String> {
    if let Some(warning) = keep_warning(view) {
        return Some(warning);
    }
    let (count, settings) = (view.snapshot_count(), view.settings());
    let limit = settings.max_snapshots;
    let levels_off = settings.keep.is_some_and(|keep| count <= keep);
    (u64::from(count) * 10 >= u64::from(limit) * 9 && !levels_off)
        .then(|| format!("the file holds {count} of its {limit} snapshots; {LIMIT_ADVICE}"))
}
