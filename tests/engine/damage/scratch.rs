//! A place for a file that is about to be damaged.

use std::path::PathBuf;

use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    /// In memory where there is such a file system: thousands of files are opened, and each syncs.
    pub fn new() -> Self {
        Self(tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap())
    }

    pub fn holding(bytes: &[u8]) -> Self {
        let scratch = Self::new();
        std::fs::write(scratch.path(), bytes).unwrap();
        scratch
    }

    pub fn path(&self) -> PathBuf {
        self.beside("file.ism")
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}
