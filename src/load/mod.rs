//! Makes a table equal to an extract, and records the difference as a snapshot.
//!
//! A load is one transaction: it happens whole, or is refused and changes nothing. It sorts the
//! extract by key, in bounded memory, then walks it beside the table and writes only what differs.
//!
//! ```
//! use ctisam::Database;
//! use ctisam::load::{Extract, Options, load};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let db = Database::create(folder.path().join("staging.ism"))?;
//! let mut options = Options::default();
//! options.key = vec!["id".into()];
//!
//! let monday = Extract::new("monday.csv", "id,city\n1,Oslo\n2,Rome\n".as_bytes());
//! load(&db, "customers", monday, &options)?;
//!
//! let tuesday = Extract::new("tuesday.csv", "City;ID\nRome;2\nBergen;1\n".as_bytes());
//! let report = load(&db, "customers", tuesday, &options)?;
//! assert_eq!((report.counts.updates, report.unchanged), (1, 1));
//! # Ok::<(), ctisam::Error>(())
//! ```

mod columns;
mod extract;
mod input;
mod job;
mod merge;
mod names;
mod options;
mod policy;
mod report;
mod sort;
mod spelling;
mod stage;
mod target;

use std::path::Path;
use std::{env, io};

pub use extract::Extract;
pub use options::{DecimalMark, Format, Mode, OnDuplicate, Options};
pub use report::{Progress, Report, Warning};

use crate::{Database, Error, Result, Wait};

/// The most bytes in one row of delimited text or JSONL.
pub const ROW_BYTES: usize = 64 << 20;

/// Loads `extract` into `table`, creating that if need be.
///
/// Input that is malformed, ambiguous or stopped by a guard is [`Error::Invalid`]. Its message says
/// where, and names the option that settles it as the command line spells it.
pub fn load(db: &Database, table: &str, extract: Extract, options: &Options) -> Result<Report> {
    let name = extract.name.clone();
    job::run(db, table, extract, options).map_err(|error| match error {
        Error::Invalid { message } => Error::invalid(format!("cannot load {name:?}: {message}")),
        other => other,
    })
}

/// The same, into the file at `path`. If there is none, it comes to be only if the load is kept.
pub fn load_into(
    path: impl AsRef<Path>,
    wait: Wait,
    table: &str,
    extract: Extract,
    options: &Options,
) -> Result<Report> {
    let path = path.as_ref();
    let is_new = !path.exists();
    let db = Database::options().wait(wait).create(true).open(path)?;
    let loaded = load(&db, table, extract, options);
    drop(db);
    if is_new && (loaded.is_err() || options.dry_run) {
        let removed = Database::remove_if_unused(path);
        return loaded.and_then(|report| removed.map(|()| report));
    }
    loaded
}

fn scratch_failed(error: io::Error) -> Error {
    Error::io("keep a temporary file in TMPDIR,", &env::temp_dir())(error)
}
