//! How a file keeps its history, and the zone in which its points are read.

use super::Retention;
use crate::engine::schema::Zone;
use crate::engine::table::{CatalogKey, View};
use crate::error::{Error, Result};

/// How a file keeps its history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// How many applied snapshots the file retains before it refuses another.
    pub max_snapshots: u32,
    /// If this or any of the next four is set, applying a snapshot frees those that none of them keeps,
    /// as a [`Retention`] does in the file's zone. This one keeps so many of the newest.
    pub keep: Option<u32>,
    /// Keeps the last snapshot of each of so many days.
    pub keep_daily: Option<u32>,
    /// The same for weeks.
    pub keep_weekly: Option<u32>,
    /// The same for months.
    pub keep_monthly: Option<u32>,
    /// The same for years.
    pub keep_yearly: Option<u32>,
    /// Whether every commit is a mark, so that no committed change is folded away.
    pub track_commits: bool,
    /// Whether rollback is refused. Once set, it stays.
    pub no_rollback: bool,
}

impl Settings {
    /// The five settings that say what to keep.
    pub fn retention(&self) -> Retention {
        let &Self { keep, keep_daily, keep_weekly, keep_monthly, keep_yearly, .. } = self;
        Retention {
            last: keep,
            daily: keep_daily,
            weekly: keep_weekly,
            monthly: keep_monthly,
            yearly: keep_yearly,
        }
    }
}

pub(crate) fn file_settings(view: &View) -> Settings {
    let history = &view.image.root.history;
    let [keep_daily, keep_weekly, keep_monthly, keep_yearly] =
        history.keep_periods.map(|count| Some(count).filter(|&count| count > 0));
    Settings {
        keep_daily,
        keep_weekly,
        keep_monthly,
        keep_yearly,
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
