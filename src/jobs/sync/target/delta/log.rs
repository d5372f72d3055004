//! A table's `_delta_log`: reading it as of its newest version, and adding a version.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::actions::{Action, Add, Metadata, Protocol, Remove};
use super::checkpoint;
use crate::jobs::sync::target::disk;
use crate::{Error, Result};

pub(super) const FOLDER: &str = "_delta_log";
pub(super) const COMMIT: &str = "json";
pub(super) const CHECKPOINT: &str = "checkpoint.parquet";
const POINTER: &str = "_last_checkpoint";
const VERSION_DIGITS: usize = 20;

/// What the commits add up to. Files are listed by their paths.
#[derive(Default)]
pub(super) struct Log {
    pub folder: PathBuf,
    /// `None` until the first commit.
    pub version: Option<u64>,
    /// The versions that have a checkpoint, oldest first.
    pub checkpoints: Vec<u64>,
    pub protocol: Protocol,
    pub metadata: Metadata,
    pub files: BTreeMap<String, Add>,
    pub tombstones: BTreeMap<String, Remove>,
    transactions: BTreeMap<String, Json>,
}

/// The version that a file of the log belongs to, and the rest of its name.
pub(super) fn split_name(name: &str) -> Option<(u64, &str)> {
    let (digits, kind) =
        name.split_once('.').filter(|(digits, _)| digits.len() == VERSION_DIGITS)?;
    Some((digits.parse::<i64>().ok()?.try_into().ok()?, kind))
}

impl Log {
    /// Reads the newest checkpoint and the commits after it. A listing is cheap on a local disk.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut log = Self { folder: folder.into(), ..Self::default() };
        for (version, kind) in disk::names_in(folder)?.iter().filter_map(|name| split_name(name)) {
            log.checkpoints.extend((kind == CHECKPOINT).then_some(version));
            log.version = log.version.max([COMMIT, CHECKPOINT].contains(&kind).then_some(version));
        }
        log.checkpoints.sort_unstable();
        let (Some(newest), start) = (log.version, log.checkpoints.last().copied()) else {
            return Ok(log);
        };
        if let Some(path) = start.map(|version| log.path(version, CHECKPOINT)) {
            checkpoint::read(&path, |row| log.replay(&path, Ok(row)))?;
        }
        for version in start.map_or(0, |start| start + 1)..=newest {
            let path = log.path(version, COMMIT);
            let text = fs::read(&path).map_err(Error::io("read", &path))?;
            let mut lines = serde_json::Deserializer::from_slice(&text).into_iter();
            lines.try_for_each(|line| log.replay(&path, line))?;
        }
        Ok(log)
    }

    pub fn path(&self, version: u64, kind: &str) -> PathBuf {
        self.folder.join(format!("{version:0VERSION_DIGITS$}.{kind}"))
    }

    fn replay(&mut self, path: &Path, json: serde_json::Result<Json>) -> Result<()> {
        let action = json.and_then(|json| Action::read(json).transpose());
        let action =
            action.map_err(|error| Error::external(format!("cannot read {path:?}"), error))?;
        action.into_iter().for_each(|action| self.apply(action));
        Ok(())
    }

    fn apply(&mut self, action: Action) {
        match action {
            Action::CommitInfo(_) => {}
            Action::Protocol(protocol) => self.protocol = protocol,
            Action::MetaData(metadata) => self.metadata = metadata,
            Action::Add(add) => {
                self.tombstones.remove(&add.path);
                self.files.insert(add.path.clone(), add);
            }
            Action::Remove(remove) => {
                self.files.remove(&remove.path);
                self.tombstones.insert(remove.path.clone(), remove);
            }
            Action::Txn(progress) => {
                self.transactions.insert(progress["appId"].to_string(), progress);
            }
        }
    }

    /// Adds a version. Of all who try for one number, the first to create its file has it. If that
    /// was another writer, the actions move to the next number, provided that what they were made
    /// from still holds.
    pub fn commit(&mut self, actions: Vec<Action>) -> Result<()> {
        let lines = actions.iter().map(|action| format!("{}\n", serde_json::json!(action)));
        let text: String = lines.collect();
        disk::create_folder(&self.folder)?;
        loop {
            let next = self.version.map_or(0, |version| version + 1);
            if disk::create(&self.path(next, COMMIT), text.as_bytes())? {
                self.version = Some(next);
                actions.into_iter().for_each(|action| self.apply(action));
                return Ok(());
            }
            let newer = Self::read(&self.folder)?;
            let is_same = (newer.protocol, &newer.metadata) == (self.protocol, &self.metadata);
            if !is_same || !newer.files.keys().eq(self.files.keys()) {
                let reason = "another program changed a Delta table during the sync; sync again";
                return Err(Error::Busy { reason });
            }
            *self = newer;
        }
    }

    /// Writes what the commits add up to, so that readers need not go through them.
    pub fn checkpoint(&mut self, version: u64) -> Result<()> {
        let mut actions =
            vec![Action::Protocol(self.protocol), Action::MetaData(self.metadata.clone())];
        actions.extend(self.transactions.values().cloned().map(Action::Txn));
        let added = self.files.values().map(|it| Add { data_change: false, ..it.clone() });
        let removed =
            self.tombstones.values().map(|it| Remove { data_change: false, ..it.clone() });
        actions.extend(added.map(Action::Add).chain(removed.map(Action::Remove)));
        let rows: Vec<Json> = actions.iter().map(|action| serde_json::json!(action)).collect();
        // If this checkpoint is there already, that one is as good.
        if disk::create(&self.path(version, CHECKPOINT), &checkpoint::write(&rows)?)? {
            self.checkpoints.push(version);
        }
        let pointer = serde_json::json!({"version": version, "size": rows.len()});
        disk::replace(&self.folder.join(POINTER), pointer.to_string().as_bytes())
    }

    /// The version of the checkpoint that other readers are told to start from.
    pub fn announced_checkpoint(&self) -> Option<u64> {
        let pointer = fs::read(self.folder.join(POINTER)).ok()?;
        serde_json::from_slice::<Json>(&pointer).ok()?["version"].as_u64()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn add(path: &str) -> Vec<Action> {
        let add = json!({"path": path, "partitionValues": {}, "size": 1, "modificationTime": 1, "dataChange": true});
        vec![Action::Add(serde_json::from_value(add).unwrap())]
    }

    #[test]
    fn a_commit_that_loses_its_number_moves_on_only_if_the_table_is_unchanged() {
        let folder = tempfile::tempdir().unwrap();
        let read = || Log::read(folder.path()).unwrap();
        let mut ours = read();
        ours.commit(add("a")).unwrap();
        read().commit(vec![Action::Txn(json!({"appId": "theirs", "version": 7}))]).unwrap();
        ours.commit(add("b")).unwrap();
        assert_eq!((ours.version, ours.transactions.len()), (Some(2), 1));

        read().commit(add("theirs")).unwrap();
        assert!(matches!(ours.commit(add("c")), Err(Error::Busy { .. })));
        assert_eq!(read().files.keys().collect::<Vec<_>>(), ["a", "b", "theirs"]);
    }
}
