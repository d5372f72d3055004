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
mod correct;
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

use std::{env, io};

pub use correct::{Correction, Pending};
pub use extract::Extract;
pub use options::{DecimalMark, Format, Mode, OnDuplicate, Options};
pub use policy::{guard, remembered};
pub use report::{Progress, Report};

use report::Warning;

use crate::{Database, Error, Result};

/// The most bytes in one row of delimited text or JSONL.
const ROW_BYTES: usize = 64 << 20;

/// Loads `extract` into `table`, creating that if need be.
///
/// Input that is malformed, ambiguous or stopped by a guard is [`Error::Invalid`]. Its message says
/// where, and names the option that settles it as the command line spells it.
///
/// Run under [`with_file`](crate::OpenOptions::with_file), a first load that is refused leaves no file.
pub fn load(db: &Database, table: &str, extract: Extract, options: &Options) -> Result<Report> {
    let name = extract.name.clone();
    job::run(db, table, extract, options).map_err(|error| match error {
        Error::Invalid { message, remedies } => {
            Error::Invalid { message: format!("cannot load {name:?}: {message}"), remedies }
        }
        other => other,
    })
}

fn scratch_failed(error: io::Error) -> Error {
    Error::io("keep a temporary file in TMPDIR,", &env::temp_dir())(error)
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/load.md")]
struct Guide;
