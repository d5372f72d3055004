//! The commands that serve consumers.

use std::process::ExitCode;

use crate::{Context, Result};

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _context: &Context) -> Result<ExitCode> {
        match self {}
    }
}
