//! Tables from Synergy DBMS definitions, and the operations of its change-tracking utility.
//!
//! A [`Definition`] comes from an XDL or OpenVMS FDL file and gives the record size and the keys.
//! A repository [`Schema`] can add the names and types of the fields. Any bytes are safe to parse:
//! a bad definition is refused with its line and cause, in time and memory bounded by the table
//! [`limits`](crate::limits), 4 MiB for a definition and 32 MiB for a schema.
//!
//! ```
//! use ctisam::synergy::{Definition, Schema};
//!
//! let mut parts = Definition::parse("FILE; RECORD; SIZE 12; KEY 0; START 1; LENGTH 6")?;
//! let schema = Schema::parse(
//!     "Structure PART   DBL ISAM
//!      Field CODE    Type ALPHA     Size 6
//!      Field PRICE   Type DECIMAL   Size 6   Precision 2",
//! )?;
//! parts.name_fields(&schema, "part")?;
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let db = ctisam::Database::create(folder.path().join("parts.ism"))?;
//! let mut tx = db.write()?;
//! parts.create(&mut tx, "parts")?;
//! tx.table("parts")?.store(b"WASHER000015")?;
//! tx.commit()?;
//!
//! let view = db.read()?;
//! assert_eq!(view.table("parts")?.read("WASHER")?.unwrap().get("PRICE")?.to_string(), "0.15");
//! # Ok::<(), ctisam::Error>(())
//! ```

mod definition;
mod entries;
mod key;
mod layout;
mod operation;
mod schema;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use definition::Definition;
pub use operation::{Operation, Outcome};
pub use schema::Schema;

use crate::{Error, Result};

/// Bytes in an XDL or FDL file.
const DEFINITION_BYTES: usize = 4 << 20;
/// Bytes in a schema file.
const SCHEMA_BYTES: usize = 32 << 20;

/// Reads one byte past the limit at most, which is enough for [`decode`] to refuse the file.
fn read_source(path: &Path, limit_bytes: usize) -> Result<Vec<u8>> {
    let mut source = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit_bytes as u64 + 1).read_to_end(&mut source))
        .map_err(Error::io("read", path))?;
    Ok(source)
}

/// Keywords and names are ASCII, so a description in another code page does no harm.
fn decode(source: &[u8], limit_bytes: usize) -> Result<Cow<'_, str>> {
    if source.len() > limit_bytes {
        let limit_mib = limit_bytes >> 20;
        return Err(Error::invalid(format!(
            "it is over the limit of {limit_mib} MiB; check that it is the right file"
        )));
    }
    Ok(encoding_rs::UTF_8.decode(source).0)
}

/// Each line with its number, whether lines end in LF, CRLF or CR.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

fn refuse(line: usize, cause: impl Display) -> Error {
    Error::invalid(format!("line {line}: {cause}"))
}

fn in_file(path: &Path, error: Error) -> Error {
    Error::invalid(format!("{path:?}: {error}"))
}

/// Text from the file, made short and harmless enough for a message.
fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

/// A size, position or count. No sum or product of two can overflow a `u64`.
fn number(line: usize, keyword: &str, text: &str) -> Result<usize> {
    let limit = crate::limits::RECORD_BYTES;
    text.trim().parse().ok().filter(|&number| number <= limit).ok_or_else(|| {
        refuse(line, format!("{keyword} needs a whole number up to {limit}, not {}", quoted(text)))
    })
}

/// Synergy lets names repeat where ctisam does not: the second `ID` becomes `ID_2`.
fn make_distinct<'a>(names: impl Iterator<Item = &'a mut String>) {
    let mut uses = HashMap::<String, usize>::new();
    for name in names {
        loop {
            let count = uses.entry(name.to_ascii_uppercase()).or_default();
            *count += 1;
            if *count == 1 {
                break;
            }
            *name = format!("{name}_{count}");
        }
    }
}
