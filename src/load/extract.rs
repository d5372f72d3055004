//! Where an extract comes from.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::{Format, Progress};
use crate::{Error, Result};

/// The input of a load: a file or any other stream, compressed with gzip or not. It is read once.
pub struct Extract<'a> {
    pub(super) name: String,
    pub(super) reader: Box<dyn Read + 'a>,
    pub(super) size_bytes: Option<u64>,
    pub(super) progress: Box<dyn Fn(Progress) + 'a>,
}

impl<'a> Extract<'a> {
    /// The file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(Error::io("open", path))?;
        let metadata = file.metadata().map_err(Error::io("read", path))?;
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        Ok(Self {
            size_bytes: metadata.is_file().then_some(metadata.len()),
            ..Self::new(name, file)
        })
    }

    /// A stream. The snapshot records `name` as its source, and an extension in it sets the format.
    pub fn new(name: impl Into<String>, reader: impl Read + 'a) -> Self {
        let (name, reader) = (name.into(), Box::new(reader));
        Self { name, reader, size_bytes: None, progress: Box::new(|_| {}) }
    }

    /// Has the load call `progress` now and then.
    #[must_use]
    pub fn on_progress(self, progress: impl Fn(Progress) + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    pub(super) fn is_named_gzip(&self) -> bool {
        self.name.to_ascii_lowercase().ends_with(".gz")
    }

    pub(super) fn format_by_name(&self) -> Option<Format> {
        let name = self.name.to_ascii_lowercase();
        match name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.')?.1 {
            "csv" | "tsv" => Some(Format::Csv),
            "jsonl" | "ndjson" | "json" => Some(Format::Jsonl),
            _ => None,
        }
    }
}

impl fmt::Debug for Extract<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extract").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A reader that reports how far it has come.
pub(super) struct Metered<'a, R> {
    reader: R,
    done: u64,
    total: Option<u64>,
    progress: &'a dyn Fn(Progress),
}

impl<'a, R> Metered<'a, R> {
    pub fn new(reader: R, total: Option<u64>, progress: &'a dyn Fn(Progress)) -> Self {
        Self { reader, done: 0, total, progress }
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.done += length as u64;
        (self.progress)(Progress::Reading { done: self.done, total: self.total });
        Ok(length)
    }
}
