//! How a file keeps its history, and the zone in which its points are read.

use crate::engine::schema::Zone;
use crate::engine::table::{CatalogKey, View};
use crate::error::{Error, Result};

/// How a file keeps its history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// How many applied snapshots the file retains before it refuses another.
    pub max_snapshots: u32,
    /// If set, applying a snapshot frees all but this many, though never past a consumer.
    pub keep: Option<u32>,
    /// Whether every commit is a mark, so that no committed change is folded away.
    pub track_commits: bool,
    /// Whether rollback is refused. Once set, it stays.
    pub no_rollback: bool,
}

pub(crate) fn file_settings(view: &View) -> Settings {
    let history = &view.image.root.history;
    Settings {
        max_snapshots: history.max_snapshots,
        keep: Some(history.keep).filter(|&keep| keep > 0),
        track_commits: history.track_commits,
        no_rollback: history.no_rollback,
    }
}

pub(crate) fn file_zone(view: &View) -> Result<Option<Zone>> {
    let name = view.image.pages.get(view.image.root.catalog, &CatalogKey::Zone.encode())?;
    let known = |name| {
        let name = String::from_utf8_lossy(name);
        name.parse().map_err(|_| {
            Error::invalid(format!(
                "the file's time zone, {name:?}, is not known on this system; give the time \
                 an offset, or the file another zone"
            ))
        })
    };
    name.map(known).transpose()
}

pub(crate) fn zone_or_local(view: &View) -> Result<Zone> {
    Ok(file_zone(view)?.unwrap_or_else(Zone::local))
}
