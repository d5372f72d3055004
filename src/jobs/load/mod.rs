//! Makes a table equal to an extract, and records the difference as a snapshot.
//!
//! A load is one transaction: it happens whole, or is refused and changes nothing. It sorts the
//! extract by key, in bounded memory, then walks it beside the table and writes only what differs.
//! Where an extract has two readings, or looks like a failed export, it is refused.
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

// In the order of the work: `job` holds the transaction, and `memory` adds what the table remembers
// to the options. `input` finds rows and cells, and `spelling` reads a cell as a value. `table` fits
// the columns to the extract, and has `stage` sort its rows. `merge` writes the differences, which
// `resaved` and `guard` may still refuse. Only `raw` reaches into the engine.
mod columns;
mod correct;
mod evolve;
mod extract;
mod fields;
mod guard;
mod input;
mod job;
mod memory;
mod merge;
mod names;
mod options;
mod plan;
mod records;
mod remembered;
mod renames;
mod report;
mod resaved;
mod rows;
mod sort;
mod spelling;
mod stage;
mod stored;
mod table;
mod target;
mod totals;
mod wording;

use std::{env, io};

pub use correct::{Correction, Pending};
pub use extract::Extract;
pub use guard::guard;
pub use options::{DecimalMark, Format, Mode, OnDuplicate, Options};
pub use remembered::{Remembered, remembered};
pub use report::{Progress, Report, Retyped};

use crate::{Database, Error, Result};

/// Loads `extract` into `table`, creating that if need be.
///
/// Input that is malformed, ambiguous or stopped by a guard is [`Error::Invalid`]. Its message says
/// where, and its [remedies](Error::remedies) are the options that settle it.
///
/// Run under [`with_file`](crate::OpenOptions::with_file), a first load that is refused leaves no file.
pub fn load(db: &Database, table: &str, extract: Extract, options: &Options) -> Result<Report> {
    let mut reports = load_all(db, [Part::new(table, extract, options.clone())])?;
    Ok(reports.remove(0))
}

/// Loads several tables under one snapshot, or none of them, and gives a report for each.
///
/// The first part's options describe the snapshot. If any part is a dry run or applies no snapshot,
/// that holds for all.
pub fn load_all<'a>(
    db: &Database,
    parts: impl IntoIterator<Item = Part<'a>>,
) -> Result<Vec<Report>> {
    job::run(db, parts.into_iter().collect())
}

/// One table's part in [`load_all`].
#[derive(Debug)]
pub struct Part<'a> {
    table: String,
    extract: Extract<'a>,
    options: Options,
}

impl<'a> Part<'a> {
    /// What [`load`] takes for one table.
    pub fn new(table: impl Into<String>, extract: Extract<'a>, options: Options) -> Self {
        Self { table: table.into(), extract, options }
    }
}

fn scratch_failed(error: io::Error) -> Error {
    Error::io("keep a temporary file in TMPDIR,", &env::temp_dir())(error)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/load.md")]
struct Guide;
