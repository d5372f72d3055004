//! The `load` command.

mod byte_records;
mod columns;
mod guards;
mod inputs;
mod modes;
mod public_data;

use crate::support::{Run, Sandbox};

/// Table `t` of the file `f.ism`, in a sandbox of its own.
struct Staging(Sandbox);

impl Staging {
    fn new() -> Self {
        Self(Sandbox::new())
    }

    /// After a first load, keyed by `id`.
    #[track_caller]
    fn with(extract: &str, flags: &str) -> Self {
        let staging = Self::new();
        staging.load(extract, &format!("--key id {flags}")).ok();
        staging
    }

    fn load(&self, extract: impl AsRef<[u8]>, flags: &str) -> Run {
        self.load_named("in.csv", extract, flags)
    }

    fn load_named(&self, name: &str, extract: impl AsRef<[u8]>, flags: &str) -> Run {
        self.0.write(name, extract);
        self.0.ctisam(&format!("load f.ism t {name} --json {flags}"))
    }

    /// Loads, and gives the inserts, updates and deletes.
    #[track_caller]
    fn counts(&self, extract: impl AsRef<[u8]>, flags: &str) -> [u64; 3] {
        counts(&self.load(extract, flags).ok())
    }

    /// Asserts that the load is refused, and leaves the table and its history as they were.
    #[track_caller]
    fn refuses(&self, extract: impl AsRef<[u8]>, flags: &str) -> Run {
        let state = || (self.rows(), self.0.ctisam("log f.ism").ok().stdout);
        let before = state();
        let run = self.load(extract, flags).exits(3);
        assert_eq!(state(), before);
        run
    }

    #[track_caller]
    fn rows(&self) -> String {
        self.select("")
    }

    #[track_caller]
    fn select(&self, flags: &str) -> String {
        self.0.ctisam(&format!("select f.ism t {flags}")).ok().stdout
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if !std::thread::panicking() && self.0.path("f.ism").exists() {
            self.0.ctisam("verify f.ism").ok();
        }
    }
}

#[track_caller]
fn counts(run: &Run) -> [u64; 3] {
    let report = run.json();
    ["inserted", "updated", "deleted"].map(|name| report[name].as_u64().unwrap())
}
