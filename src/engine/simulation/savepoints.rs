//! Savepoints under budgets so small that drafts and frames are written out between them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::power::Checker;
use super::reference::{self, Model, Step};
use super::session::Workload;
use super::{Checked, LONG_SESSION_STEPS, setting, simulate, with_small_budgets};
use crate::{Column, ColumnType, Database, KeyDef, TableDef, WriteTransaction, field};

#[derive(Clone, Default)]
struct BackAndForth(Model);

impl Workload for BackAndForth {
    type Step = Step;

    fn steps(seed: u64, count: usize) -> Vec<Step> {
        Step::with_savepoints(seed, count)
    }

    fn is_durable(step: &Step) -> bool {
        Model::is_durable(step)
    }

    fn apply(&mut self, database: &Database, step: &Step) -> Checked {
        self.0.apply(database, step)
    }

    fn compare(&self, database: &Database) -> Checked {
        self.0.compare(database)
    }
}

#[test]
fn savepoints_survive_power_cuts() {
    simulate::<BackAndForth>(600, LONG_SESSION_STEPS, Checker::cut_power);
}

/// `verify` accounts for every page and every live byte, and an old reader would see a page that
/// was used again too soon.
#[test]
fn savepoints_keep_space_accounted_for() {
    for seed in 0..4 * setting("CTISAM_CRASH_SCALE", 1) {
        let folder = tempfile::tempdir().unwrap();
        let database = with_small_budgets().open(folder.path().join("f.ism")).unwrap();
        let mut model = Model::default();
        for step in Step::with_savepoints(seed, 14) {
            let before = database.read().unwrap();
            let applied = reference::apply(&database, &mut model, &step);
            applied.unwrap_or_else(|failure| panic!("seed {seed}: {failure}"));
            before.verify().unwrap();
            database.read().unwrap().verify().unwrap();
        }
        model.compare(&database).unwrap_or_else(|failure| panic!("seed {seed}: {failure}"));
    }
}

/// With few keys the pages stay in the arena. With many they are written out on both sides of the
/// savepoint.
#[test]
fn pages_that_a_savepoint_leads_to_are_not_used_again() {
    for (keys, changed) in [(300, 1), (4_000, 4_000)] {
        let folder = tempfile::tempdir().unwrap();
        let database = with_small_budgets().open(folder.path().join("f.ism")).unwrap();
        let columns =
            [Column::new("key", ColumnType::Text), Column::new("round", ColumnType::Integer)];
        let definition = TableDef::columns(columns).key(KeyDef::on(["key"])).tracked(false);
        let put = |transaction: &mut WriteTransaction, keys: Range<i64>, round: i64| {
            let mut table = transaction.table("t")?;
            keys.into_iter().try_for_each(|key| table.put((format!("{key:090}"), round)).map(drop))
        };
        database.transaction(|it| it.create_table("t", &definition).map(drop)).unwrap();
        database.transaction(|it| put(it, 0..keys, 0)).unwrap();
        database.transaction(|it| put(it, 0..changed, 1)).unwrap();
        for round in 2..if changed == 1 { 80 } else { 3 } {
            let mut transaction = database.write().unwrap();
            put(&mut transaction, keys - changed..keys, round).unwrap();
            let savepoint = transaction.savepoint().unwrap();
            put(&mut transaction, 0..changed, -1).unwrap();
            transaction.rollback_to(&savepoint).unwrap();
            transaction.commit().unwrap();
            let view = database.read().unwrap();
            view.verify().unwrap();
            assert_eq!(
                view.table("t").unwrap().count_where(field("round").ge(0)).unwrap(),
                keys as u64
            );
        }
    }
}

/// Each batch rewrites the whole index. At every moment some savepoint is open, but none of them
/// leads to what the batches before the last have left.
#[test]
fn pages_that_no_savepoint_leads_to_are_used_again() {
    let file_bytes = |with_savepoints: bool| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("f.ism");
        let database = with_small_budgets().open(&path).unwrap();
        let definition =
            TableDef::columns([Column::new("key", ColumnType::Text)]).key(KeyDef::on(["key"]));
        let mut transaction = database.write().unwrap();
        transaction.create_table("t", &definition).unwrap();
        let _outer = with_savepoints.then(|| transaction.savepoint().unwrap());
        let random = &mut fastrand::Rng::with_seed(1);
        for batch in 0..40 {
            let savepoint = with_savepoints.then(|| transaction.savepoint().unwrap());
            let mut table = transaction.table("t").unwrap();
            (0..200).for_each(|_| _ = table.store((format!("{:090}", random.u64(..)),)).unwrap());
            if let Some(savepoint) = savepoint.filter(|_| batch % 10 == 9) {
                transaction.rollback_to(&savepoint).unwrap();
            }
        }
        transaction.commit().unwrap();
        database.read().unwrap().verify().unwrap();
        std::fs::metadata(path).unwrap().len()
    };
    let (without, with) = (file_bytes(false), file_bytes(true));
    assert!(with < 2 * without, "{with} bytes with savepoints, and {without} without");
}

/// Savepoints are made, dropped and gone back to in any order, with pages written out between.
#[test]
fn every_open_savepoint_keeps_its_pages() {
    for seed in 0..3 * setting("CTISAM_CRASH_SCALE", 1) {
        let folder = tempfile::tempdir().unwrap();
        let database = with_small_budgets().open(folder.path().join("f.ism")).unwrap();
        let definition =
            TableDef::columns([Column::new("key", ColumnType::Text)]).key(KeyDef::on(["key"]));
        let mut transaction = database.write().unwrap();
        transaction.create_table("t", &definition).unwrap();
        let random = &mut fastrand::Rng::with_seed(seed);
        let (mut keys, mut saved) = (BTreeSet::new(), Vec::new());
        for _ in 0..120 {
            match random.u8(..8) {
                0..2 => saved.push((transaction.savepoint().unwrap(), keys.clone())),
                2 if !saved.is_empty() => _ = saved.remove(random.usize(..saved.len())),
                3 if !saved.is_empty() => {
                    saved.truncate(1 + random.usize(..saved.len()));
                    let (savepoint, then) = &saved[saved.len() - 1];
                    transaction.rollback_to(savepoint).unwrap();
                    keys.clone_from(then);
                }
                _ => {
                    let mut table = transaction.table("t").unwrap();
                    for key in (0..100).map(|_| format!("{:0400}", random.u64(..))) {
                        table.store((key.as_str(),)).unwrap();
                        keys.insert(key);
                    }
                }
            }
        }
        transaction.commit().unwrap();
        let view = database.read().unwrap();
        view.verify().unwrap();
        let table = view.table("t").unwrap();
        assert_eq!(table.count().unwrap(), keys.len() as u64);
        assert!(
            keys.iter().all(|key| table.read((key.as_str(),)).unwrap().is_some()),
            "seed {seed}"
        );
    }
}
