//! Where libpq looks on this system. All that the connections know of an operating system is here.

use std::fs::Metadata;
use std::path::PathBuf;

#[cfg(unix)]
mod this {
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    pub const HOME_VARIABLE: &str = "HOME";
    pub const PASSWORD_FILE: &str = ".pgpass";
    pub const SERVICE_FILE: &str = ".pg_service.conf";
    pub const CERTIFICATE_FOLDER: &str = ".postgresql";

    /// The folder of the server's socket: that of the Linux distributions, or PostgreSQL's own.
    pub fn default_host() -> &'static str {
        Some("/var/run/postgresql").filter(|folder| Path::new(folder).is_dir()).unwrap_or("/tmp")
    }

    pub fn is_private(file: &super::Metadata) -> bool {
        file.permissions().mode() & 0o077 == 0
    }
}

#[cfg(windows)]
mod this {
    pub const HOME_VARIABLE: &str = "APPDATA";
    pub const PASSWORD_FILE: &str = "postgresql/pgpass.conf";
    pub const SERVICE_FILE: &str = "postgresql/.pg_service.conf";
    pub const CERTIFICATE_FOLDER: &str = "postgresql";

    pub fn default_host() -> &'static str {
        "localhost"
    }

    /// The user's folder is taken to be private.
    pub fn is_private(_: &super::Metadata) -> bool {
        true
    }
}

pub(super) use this::{CERTIFICATE_FOLDER, PASSWORD_FILE, SERVICE_FILE, default_host, is_private};

/// Looks up an environment variable.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) fn home(environment: Environment<'_>) -> Option<PathBuf> {
    environment(this::HOME_VARIABLE).map(PathBuf::from).or_else(std::env::home_dir)
}
