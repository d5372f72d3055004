//! Files that are built under a temporary name, so that their own name never shows them incomplete.
//!
//! The builder holds a lock on the file. One that nobody has locked was left by a process that was
//! killed, and can be removed.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::access::PRIVATE_MODE;
use super::file::{folder_of, open_regular};
use super::{Access, DataFile, Host, OnInterruption, random};
use crate::error::{Error, Result};

const PREFIX: &str = ".ctisam-";
const SUFFIX: &str = ".tmp";

/// A file under a temporary name. Dropping it removes whatever still has that name.
pub struct Unfinished {
    pub file: File,
    pub path: PathBuf,
    _on_interruption: OnInterruption,
}

impl Unfinished {
    /// Starts a file in the folder of `target`, with an `access` or else the usual one.
    fn create(target: &Path, access: Option<&Access>) -> io::Result<Self> {
        let _held_off = OnInterruption::hold_off();
        loop {
            let path = folder_of(target).join(format!("{PREFIX}{:016x}{SUFFIX}", random()));
            let doomed = path.clone();
            let _on_interruption = OnInterruption::new(move || _ = fs::remove_file(&doomed));
            let mode = access.map_or(0o666, |_| PRIVATE_MODE);
            let file =
                File::options().read(true).write(true).create_new(true).mode(mode).open(&path)?;
            let unfinished = Self { file, path, _on_interruption };
            // Where locks do not work, nobody can take the file for abandoned either.
            _ = unfinished.file.lock();
            // Before it was locked, another process may have done just that.
            if unfinished.path.try_exists()? {
                access.map(|access| access.give_to(&unfinished.file)).transpose()?;
                return Ok(unfinished);
            }
        }
    }

    /// The same for a file that may grow large, so it first clears away what killed processes left.
    pub fn beside(target: &Path, access: Option<&Access>) -> io::Result<Self> {
        for entry in fs::read_dir(folder_of(target)).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let tag =
                name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
            if tag.is_some_and(|tag| tag.len() == 16 && u64::from_str_radix(tag, 16).is_ok())
                && let Ok(Some(file)) = open_regular(&entry.path(), File::options().read(true))
                && file.try_lock().is_ok()
            {
                _ = fs::remove_file(entry.path());
            }
        }
        Self::create(target, access)
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

/// A data file that is being built.
pub(crate) struct NewFile {
    file: Arc<DataFile>,
    unfinished: Unfinished,
}

impl NewFile {
    /// Starts the empty file that will be `path`.
    pub fn create(host: Host, path: &Path) -> Result<Self> {
        Self::from(Unfinished::create(path, None), host, path)
    }

    /// Starts a copy, which nobody can read who cannot read its `original`.
    pub fn copy_of(original: &DataFile, path: &Path) -> Result<Self> {
        Self::from(Unfinished::beside(path, Some(&original.access()?)), original.host.clone(), path)
    }

    /// Starts the file that will replace `original`, for exactly the same users.
    pub fn replacing(original: &DataFile) -> Result<Self> {
        let new = Self::copy_of(original, original.path())?;
        if new.file.access()? != original.access()? {
            return Err(Error::invalid(format!(
                "{:?} would change its owner, group or permissions if this user replaced it; do \
                 this as its owner, who must be in its group, or as root",
                original.path()
            )));
        }
        Ok(new)
    }

    fn from(unfinished: io::Result<Unfinished>, host: Host, path: &Path) -> Result<Self> {
        let make = |unfinished: Unfinished| {
            let file = DataFile::new(host, unfinished.file.try_clone()?, path.to_owned())?.into();
            Ok(Self { file, unfinished })
        };
        unfinished.and_then(make).map_err(Error::io("create", path))
    }

    pub fn file(&self) -> &Arc<DataFile> {
        &self.file
    }

    /// Gives the synced file its name, which must be free.
    pub fn install(self) -> Result<()> {
        let path = self.file.path();
        self.file
            .host
            .disk
            .rename(&self.unfinished.path, path)
            .map_err(Error::io("create", path))?;
        self.file.sync_folder()
    }

    /// Puts the synced file in the place of the one that has its name.
    pub fn install_over(self) -> Result<()> {
        let path = self.file.path();
        self.file
            .host
            .disk
            .replace(&self.unfinished.path, path)
            .map_err(Error::io("replace", path))?;
        self.file.sync_folder()
    }
}
