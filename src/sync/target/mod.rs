//! What a sync asks of the place that it writes to.

mod folder;
mod manifest;
mod postgres;
mod sqlite;
mod tables;

use folder::Folder;
use tables::Tables;

use super::layout::{Change, Replica};
use super::plan::Plan;
use super::remote::postgres::Postgres;
use super::remote::sqlite::Sqlite;
use super::remote::{Endpoint, Place, Visit};
use crate::{Result, Wait};

pub(super) type Changes<'a, 'row> = &'a mut dyn Iterator<Item = Result<Change<'row>>>;

/// What a target has under a table's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Found {
    Nothing,
    /// A table with every column of the replica asked about.
    Whole,
    /// A table that lacks one.
    Altered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wrote {
    Everything,
    /// The changes do not fit beside the rows that are here. Never the answer to a full copy.
    NeedsFullCopy,
}

/// An open target. It keeps every other sync out, and nothing done to it counts until
/// [`commit`](Target::commit), which stores the rows and the positions as one.
pub(super) trait Target {
    /// The tables that earlier syncs left here, from any file.
    fn replicas(&mut self) -> Result<Vec<Replica>>;

    fn find(&mut self, replica: &Replica) -> Result<Found>;

    /// Whether rows that are here already can take on the name and columns of `new`.
    fn keeps_rows(&self, old: &Replica, new: &Replica) -> bool;

    /// Gives every table of the plan its new name and columns, and empties those that are to be
    /// copied in full.
    fn restructure(&mut self, plan: &Plan) -> Result<()>;

    /// Applies at most one change to each row. With `full`, they are the whole table.
    fn write(&mut self, replica: &Replica, full: bool, changes: Changes<'_, '_>) -> Result<Wrote>;

    /// Reads a table back, with what has been written.
    fn scan(&mut self, replica: &Replica, visit: Visit<'_>) -> Result<()>;

    fn commit(&mut self, plan: &Plan) -> Result<()>;
}

pub(super) fn open(endpoint: &Endpoint, wait: Wait) -> Result<Box<dyn Target>> {
    Ok(match &endpoint.0 {
        Place::Sqlite(path) => Box::new(Tables::open(Sqlite::writing(path, wait)?)?),
        Place::Postgres(server) => Box::new(Tables::open(Postgres::writing(server, wait)?)?),
        Place::Parquet(path) => Box::new(Folder::open(path, wait)?),
    })
}
