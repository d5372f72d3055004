//! Costs that must follow the job, and not what else the file has or who else has it open.

use std::path::Path;

use anyhow::{Result, ensure};
use ctisam::{Column, ColumnType, Database, KeyDef, Lock, TableDef, Wait, Where};

use super::Line;
use crate::machine::timed;

const RECORDS: i64 = 200_000;

/// Seconds, on a new file of `RECORDS` records, at one size of the job.
type Cost = fn(&Database, &Path, i64) -> Result<f64>;

/// The id, the words, the cost, and the larger and the smaller size.
const COSTS: [(&str, &str, Cost, [i64; 2]); 6] = [
    ("locks", "Taking locks", locks, [100_000, 10_000]),
    ("columns", "Adding a column a call", columns, [1_000, 100]),
    ("tables", "Opening one table among", tables, [10_000, 10]),
    ("handles", "A commit beside idle readers", handles, [256, 1]),
    ("queue", "The first record as of -1, behind deleted ones", queue, [100_000, 10_000]),
    ("terms", "A select with `or` between terms", terms, [10_000, 1_000]),
];

pub fn all(path: &Path, _: u64) -> Result<Vec<Line>> {
    let measure = |cost: Cost, size| {
        let database = Database::create(path)?;
        let mut transaction = database.write()?;
        transaction.create_table("t", &pairs())?.store_all((0..RECORDS).map(|id| (id, 0)))?;
        transaction.commit()?;
        database.apply_snapshot()?;
        let seconds = cost(&database, path, size)?;
        drop(database);
        std::fs::remove_file(path)?;
        anyhow::Ok(seconds)
    };
    let line = |(id, what, cost, [large, small]): (_, &str, _, [i64; 2])| {
        let what = format!("{what}: {large} and {small}");
        Ok(Line::times(id, what, measure(cost, large)?, measure(cost, small)?))
    };
    COSTS.into_iter().map(line).collect()
}

fn pairs() -> TableDef {
    let columns = ["id", "value"].map(|name| Column::new(name, ColumnType::Integer));
    TableDef::columns(columns).key(KeyDef::on(["id"]))
}

/// The mean time of one of these many calls.
fn each(calls: i64, mut call: impl FnMut(i64) -> Result<()>) -> Result<f64> {
    Ok(timed(|| (0..calls).try_for_each(&mut call))?.0 / calls as f64)
}

fn locks(database: &Database, _: &Path, count: i64) -> Result<f64> {
    let mut locker = database.locker()?;
    Ok(count as f64
        * each(count, |id| Ok(locker.read("t", id, Lock::Manual, Wait::No).map(drop)?))?)
}

fn columns(database: &Database, _: &Path, count: i64) -> Result<f64> {
    let mut transaction = database.write()?;
    let add =
        |number| Ok(transaction.table("t")?.add_column(&format!("c{number}"), ColumnType::Text)?);
    Ok(count as f64 * each(count, add)?)
}

fn tables(database: &Database, _: &Path, count: i64) -> Result<f64> {
    let mut transaction = database.write()?;
    for number in 1..=count {
        transaction.create_table(&format!("t{number}"), &pairs())?;
    }
    transaction.commit()?;
    let last = format!("t{count}");
    each(100_000, |_| Ok(database.read()?.table(&last).map(drop)?))
}

fn handles(database: &Database, path: &Path, count: i64) -> Result<f64> {
    let _readers =
        (0..count).map(|_| Database::open(path)?.read()).collect::<Result<Vec<_>, _>>()?;
    each(2_000, |id| {
        let mut transaction = database.write()?;
        transaction.table("t")?.write((id, 1))?;
        Ok(transaction.commit()?)
    })
}

fn queue(database: &Database, _: &Path, deleted: i64) -> Result<f64> {
    for (ids, is_closed) in [(0..deleted, true), (deleted..deleted + 10, false)] {
        let mut transaction = database.write()?;
        ids.into_iter().try_for_each(|id| transaction.table("t")?.delete(id).map(drop))?;
        transaction.commit()?;
        is_closed.then(|| database.apply_snapshot()).transpose()?;
    }
    each(10_000, |_| {
        let view = database.read()?;
        let first = view.table("t")?.as_of(-1)?.cursor(0)?.first()?;
        ensure!(
            first.map(|row| row.get_as("id")).transpose()? == Some(deleted),
            "the wrong record"
        );
        Ok(())
    })
}

fn terms(database: &Database, _: &Path, count: i64) -> Result<f64> {
    let text = (0..count).map(|id| format!("id={}", 7 * id)).collect::<Vec<_>>().join(" or ");
    each(10, |_| {
        let found = database.read()?.table("t")?.count_where(text.parse::<Where>()?)?;
        ensure!(found == count as u64, "the wrong records");
        Ok(())
    })
}
