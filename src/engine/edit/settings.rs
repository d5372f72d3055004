//! Changing a file's settings and its zone.

use super::Editor;
use crate::engine::history::{Settings, file_settings};
use crate::engine::schema::Zone;
use crate::engine::table::CatalogKey;
use crate::error::{Error, Result};
use crate::limits;

fn periods(settings: Settings) -> [Option<u32>; 4] {
    [settings.keep_daily, settings.keep_weekly, settings.keep_monthly, settings.keep_yearly]
}

/// A policy for periods may hold the snapshot before the newest as well as its own.
fn most_held(settings: Settings) -> Option<u64> {
    let retention = settings.retention();
    retention.most().map(|most| most + u64::from(retention.has_periods()))
}

impl Editor {
    pub fn configure(&mut self, settings: Settings) -> Result<()> {
        let old = file_settings(&self.view);
        limits::check(
            "snapshots to retain",
            settings.max_snapshots as usize,
            limits::SNAPSHOTS as usize,
        )?;
        let problem = match settings {
            _ if settings == old => return Ok(()),
            Settings { no_rollback: false, .. } if old.no_rollback => {
                "the file is marked no rollback, for good"
            }
            _ if settings.max_snapshots == 0
                || periods(settings).contains(&Some(0))
                || settings.keep == Some(0) =>
            {
                "a file must retain at least 1 snapshot, and so must each rule for keeping them"
            }
            _ if most_held(settings) > Some(settings.max_snapshots.into()) => {
                "the number of snapshots to keep is above the file's limit; raise the limit too"
            }
            _ => return self.change_structure(|editor| editor.save_settings(settings)),
        };
        Err(Error::invalid(problem))
    }

    fn save_settings(&mut self, settings: Settings) -> Result<()> {
        if settings.retention().has_periods() {
            self.use_format_2();
        }
        let history = self.history_mut();
        history.keep_periods = periods(settings).map(Option::unwrap_or_default);
        let starts_tracking = settings.track_commits && !history.track_commits;
        (history.max_snapshots, history.keep) =
            (settings.max_snapshots, settings.keep.unwrap_or(0));
        (history.track_commits, history.no_rollback) =
            (settings.track_commits, settings.no_rollback);
        self.wants_mark |= starts_tracking && self.history().has_unmarked_changes();
        Ok(())
    }

    pub fn set_zone(&mut self, zone: Option<&Zone>) -> Result<()> {
        let unnamed = || Error::invalid("that time zone has no name; give one like Europe/Oslo");
        let name = zone.map(|zone| zone.name().ok_or_else(unnamed)).transpose()?;
        let (image, key) = (&self.view.image, CatalogKey::Zone.encode());
        if image.pages.get(image.root.catalog, &key)? == name.as_ref().map(String::as_bytes) {
            return Ok(());
        }
        self.change_structure(|editor| {
            editor.use_format_2();
            let (pages, root) = (&mut editor.view.image.pages, &mut editor.view.image.root);
            match name {
                Some(name) => pages.insert(&mut root.catalog, &key, name.as_bytes()),
                None => pages.remove(&mut root.catalog, &key).map(drop),
            }
        })
    }
}
