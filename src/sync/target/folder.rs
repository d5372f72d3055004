//! A target that is a folder of Parquet files: one for each table and batch, and a manifest.
//!
//! The manifest is replaced last, in one rename, and only the files that it lists count. All the
//! files of a table have one schema. When that has to change, a full copy takes their place.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parquet::errors::ParquetError;
use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;

use super::manifest::{Entry, Manifest, Stored, folder_name};
use super::{Changes, Found, Target, Wrote};
use crate::export::{Format, Heading, Output, RowWriter};
use crate::sync::layout::Replica;
use crate::sync::plan::Plan;
use crate::sync::remote::{Raw, Visit, busy, convert, wait_millis};
use crate::{ChangeKind, ColumnType, Date, Decimal, Error, Result, Timestamp, Value, Wait};

const LOCK_POLL: Duration = Duration::from_millis(20);

pub(super) struct Folder {
    root: PathBuf,
    manifest: Manifest,
    /// The number for this run's files.
    batch: u64,
    _lock: File,
}

impl Folder {
    pub fn open(root: &Path, wait: Wait) -> Result<Self> {
        fs::create_dir_all(root).map_err(Error::io("create", root))?;
        let lock = File::open(root).map_err(Error::io("open", root))?;
        let deadline = Instant::now() + Duration::from_millis(wait_millis(wait).into());
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(Error::io("lock", root)(error)),
                Err(_) if Instant::now() >= deadline => return Err(busy()),
                Err(_) => std::thread::sleep(LOCK_POLL),
            }
        }
        let manifest = Manifest::read(root)?;
        let batch = manifest.batch.saturating_add(1);
        let mut folder = Self { root: root.into(), manifest, batch, _lock: lock };
        folder.sweep()?;
        folder.manifest.retired.clear();
        Ok(folder)
    }

    /// Removes files of ours that the manifest does not list: those that a full copy replaced,
    /// and those of a run that was killed.
    fn sweep(&self) -> Result<()> {
        let tables = &self.manifest.tables;
        // After a rename by letter case alone, the old folder and the new may be one.
        let caseless = |path: &Path| path.as_os_str().to_ascii_lowercase();
        let listed = tables.iter().flat_map(|entry| &entry.files);
        let listed: BTreeSet<_> = listed.map(|file| caseless(&self.root.join(file))).collect();
        for name in tables.iter().map(|entry| &entry.replica.name).chain(&self.manifest.retired) {
            let folder = self.root.join(folder_name(name));
            let files = match fs::read_dir(&folder) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                files => files.map_err(Error::io("list", &folder))?,
            };
            for file in files {
                let file = file.map_err(Error::io("list", &folder))?;
                let path = file.path();
                if file.file_name().to_str().is_some_and(is_ours)
                    && !listed.contains(&caseless(&path))
                {
                    fs::remove_file(&path).map_err(Error::io("remove", &path))?;
                }
            }
            // This fails, as it should, unless the folder is empty.
            _ = fs::remove_dir(&folder);
        }
        Ok(())
    }
}

fn is_ours(file_name: &str) -> bool {
    let number = file_name.strip_prefix("batch-").and_then(|rest| rest.strip_suffix(".parquet"));
    number.is_some_and(|number| number.parse::<u64>().is_ok()) || file_name.starts_with(".ctisam-")
}

impl Target for Folder {
    fn replicas(&mut self) -> Result<Vec<Replica>> {
        Ok(self.manifest.tables.iter().map(|entry| entry.replica.clone()).collect())
    }

    fn find(&mut self, replica: &Replica) -> Result<Found> {
        let whole = |entry: &Entry| entry.files.iter().all(|file| self.root.join(file).exists());
        let whole = self.manifest.entry(&replica.name).is_some_and(whole);
        Ok(if whole { Found::Whole } else { Found::Nothing })
    }

    fn keeps_rows(&self, old: &Replica, new: &Replica) -> bool {
        old.name == new.name && old.layout == new.layout
    }

    fn restructure(&mut self, plan: &Plan) -> Result<()> {
        let continued =
            |name: &str| plan.steps.iter().any(|step| step.copy.is_none() && step.new.name == name);
        for name in plan.forgotten.iter().filter(|name| !continued(name)) {
            self.manifest.remove(name);
        }
        Ok(())
    }

    fn write(&mut self, replica: &Replica, full: bool, changes: Changes<'_, '_>) -> Result<Wrote> {
        let folder = self.root.join(folder_name(&replica.name));
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        let file = format!("{}/batch-{:08}.parquet", folder_name(&replica.name), self.batch);
        let earlier = self.manifest.entry(&replica.name).filter(|_| !full);
        let output = Output::file(self.root.join(&file), Format::Parquet)?;
        let mut writer = RowWriter::new(output, headings(replica, earlier))?;
        for change in changes {
            let mut change = change?;
            let op = match change.kind {
                ChangeKind::Insert => "insert",
                ChangeKind::Update => "update",
                ChangeKind::Delete => "delete",
            };
            change.values.extend([op.into(), self.batch.cast_signed().into()]);
            writer.write(&change.values)?;
        }
        let stored: Vec<Stored> = writer.finish()?.headings.iter().map(Stored::of).collect();
        if earlier.is_some_and(|earlier| earlier.stored != stored) {
            return Ok(Wrote::NeedsFullCopy);
        }
        let mut files = earlier.map_or(Vec::new(), |earlier| earlier.files.clone());
        files.push(file);
        self.manifest.put(Entry::new(replica.clone(), stored, files));
        self.manifest.batch = self.batch;
        Ok(Wrote::Everything)
    }

    fn scan(&mut self, replica: &Replica, visit: Visit<'_>) -> Result<()> {
        let files = self.manifest.entry(&replica.name).map_or(&[][..], |entry| &entry.files);
        let layout = &replica.layout;
        // Newest first, so that only the keys of changes are held, not those of the full copy.
        let mut superseded = BTreeSet::new();
        for (index, file) in files.iter().enumerate().rev() {
            read_file(&self.root.join(file), &mut |mut values| {
                let op = values.get(layout.columns.len()).and_then(Value::as_str);
                let is_delete = op == Some("delete");
                values.truncate(layout.columns.len());
                let key: Vec<Raw> = layout.key_of(&values).cloned().collect();
                let newest =
                    if index > 0 { superseded.insert(key) } else { !superseded.contains(&key) };
                if is_delete || !newest {
                    return Ok(());
                }
                visit(layout.decode(values, convert))
            })?;
        }
        Ok(())
    }

    fn commit(&mut self, plan: &Plan) -> Result<()> {
        for step in &plan.steps {
            let mut entries = self.manifest.tables.iter_mut();
            if let Some(entry) = entries.find(|entry| entry.replica.name == step.new.name) {
                entry.replica.position = step.new.position;
            }
        }
        self.manifest.write(&self.root)?;
        self.sweep()
    }
}

fn headings(replica: &Replica, earlier: Option<&Entry>) -> Vec<Heading> {
    let own = replica.layout.columns.iter().map(|slot| (slot.name.as_str(), slot.kind));
    let added = [("_ctisam_op", ColumnType::Text), ("_ctisam_batch", ColumnType::Integer)];
    let heading = |(index, (name, kind))| match earlier.and_then(|it| it.stored.get(index)) {
        Some(&Stored { kind, scale }) => Heading::new(name, kind).scale(scale),
        None => Heading::new(name, kind),
    };
    own.chain(added).enumerate().map(heading).collect()
}

fn read_file(path: &Path, visit: Visit<'_>) -> Result<()> {
    let unreadable = |error: ParquetError| Error::external(format!("cannot read {path:?}"), error);
    let file = File::open(path).map_err(Error::io("open", path))?;
    for row in SerializedFileReader::new(file).map_err(unreadable)? {
        visit(row.map_err(unreadable)?.into_columns().into_iter().map(|it| value(it.1)).collect())?;
    }
    Ok(())
}

/// A type that we never write comes back as text, and so counts as a difference.
fn value(field: Field) -> Raw {
    match field {
        Field::Null => Value::Null,
        Field::Bool(value) => value.into(),
        Field::Long(value) => value.into(),
        Field::Double(value) => value.into(),
        Field::Str(text) => text.into(),
        Field::Bytes(bytes) => bytes.data().to_vec().into(),
        Field::Date(days) => Date::from_days(days).into(),
        Field::TimestampMicros(micros) => Timestamp::from_micros(micros).into(),
        Field::Decimal(number) => {
            let mantissa = number.data().try_into().map(i128::from_be_bytes).ok();
            let parts = mantissa.zip(number.scale().try_into().ok());
            let exact = parts.and_then(|(mantissa, scale)| Decimal::checked(mantissa, scale));
            exact.map_or_else(|| format!("{number:?}").into(), Value::from)
        }
        other => format!("{other:?}").into(),
    }
}
