//! Compares a whole file with the model. Nothing here writes to either.

use std::collections::BTreeMap;

use ctisam::{Counts, Database, Point, Position, View};
use fastrand::Rng;

use super::failure::{Checked, Failure, Refusal, outcome, same};
use super::history::{History, Tally};
use super::model::{Mark, Model, Settings};
use super::table::{Table, Tick};
use super::views::Pair;

/// Verifies the file, and compares every table at every mark, on every key.
pub fn compare(database: &Database, model: &Model) -> Result<(), Failure> {
    let view = database.read()?;
    view.verify()?;
    check(&view, model, 0, |now, _| {
        let ranges = (0..now).flat_map(|at| [(at, at + 1), (0, at), (at, now)]);
        Sample { moments: (0..=now).collect(), ranges: ranges.collect(), walks: true }
    })
}

/// Compares the present, and one past point and one range that `seed` picks. It is quick enough
/// to follow every step.
pub fn spot_check(view: &View, model: &Model, seed: u64) -> Result<(), Failure> {
    check(view, model, seed, |now, random| {
        let (from, walks) = (random.usize(..=now), random.u8(..4) == 0);
        Sample { moments: vec![now, from], ranges: vec![(from, random.usize(from..=now))], walks }
    })
}

/// What to look at in one table's history.
struct Sample {
    moments: Vec<usize>,
    ranges: Vec<(usize, usize)>,
    walks: bool,
}

fn check(
    view: &View,
    model: &Model,
    seed: u64,
    sample: impl Fn(usize, &mut Rng) -> Sample,
) -> Checked {
    let mut names = view.table_names();
    let mut expected: Vec<&str> = model.tables.iter().map(|table| &*table.name).collect();
    names.sort_unstable();
    expected.sort_unstable();
    same("tables", names, expected)?;
    let ctisam::Settings { max_snapshots, keep, track_commits, no_rollback, .. } = view.settings();
    same("settings", Settings { max_snapshots, keep, track_commits, no_rollback }, model.settings)?;
    check_snapshots(view, model)?;
    check_consumers(view, model)?;

    let mut random = Rng::with_seed(seed);
    for table in &model.tables {
        let history = History::of(model, table);
        let pair = Pair { engine: view.table(&table.name)?, table, history };
        let sample = sample(pair.history.now(), &mut random);
        check_definition(pair.engine, table, model)
            .and_then(|()| check_counts(view, model, &pair))
            .and_then(|()| check_sample(&pair, sample, &mut random))
            .map_err(Failure::at(format_args!("table {}", table.name)))?;
    }
    Ok(())
}

fn check_sample(pair: &Pair<'_>, mut sample: Sample, random: &mut Rng) -> Checked {
    let now = pair.history.now();
    sample.moments.dedup();
    for moment in sample.moments {
        let place = format_args!("moment {moment} of {now}");
        pair.check_moment(moment, random).map_err(Failure::at(place))?;
    }
    if !pair.table.tracked {
        return Ok(());
    }
    for (from, to) in sample.ranges {
        let place = format_args!("moments {from} to {to} of {now}");
        pair.check_range(from, to, random).map_err(Failure::at(place))?;
    }
    if sample.walks { pair.check_walks() } else { Ok(()) }
}

fn check_definition(engine: ctisam::Table<'_>, table: &Table, model: &Model) -> Checked {
    same("tracked", engine.is_tracked(), table.tracked)?;
    same("shape", engine.shape(), table.style.shape)?;
    let keys = engine.definition().keys;
    let expected = table.keys.iter().map(|key| &key.definition.name);
    same("keys", keys.iter().map(|key| &key.name).collect::<Vec<_>>(), expected.collect())?;
    let mut too_early = model.marks.iter().filter(|mark| mark.tick < table.untracked_change);
    if !table.tracked {
        outcome(engine.as_of(Point::Beginning), &[Refusal::NotTracked])?;
    } else if let Some(point) = too_early.next_back().and_then(Mark::point) {
        outcome(engine.as_of(point), &[Refusal::HistoryFreed])?;
    }
    Ok(())
}

fn check_snapshots(view: &View, model: &Model) -> Checked {
    let snapshots = view.snapshots()?;
    let found = snapshots
        .iter()
        .map(|snapshot| (Some(snapshot.number.0), &snapshot.label, snapshot.pinned));
    let expected = model.snapshots().map(|mark| (mark.number, &mark.label, mark.pinned));
    same("snapshots", found.collect::<Vec<_>>(), expected.collect())?;
    same("snapshot count", view.snapshot_count(), model.snapshot_count())?;
    same("times never fall", snapshots.is_sorted_by_key(|snapshot| snapshot.time), true)?;
    let mut newest_by_label: BTreeMap<&String, Option<u64>> =
        model.snapshots().filter_map(|mark| Some((mark.label.as_ref()?, mark.number))).collect();
    let gaps = snapshots.iter().filter_map(|it| {
        it.thinned_after.map(|gap| [it.number, gap.first, gap.last].map(|it| Some(it.0)))
    });
    let expected =
        model.gaps().map(|(before, run)| [before.number, run[0].number, run[run.len() - 1].number]);
    same("gaps", gaps.collect::<Vec<_>>(), expected.collect())?;
    for Mark { number, label, .. } in &model.thinned {
        outcome(view.snapshot(number.expect("a snapshot")), &[Refusal::HistoryFreed])?;
        if let Some(label) = label
            && newest_by_label.get(label) < Some(number)
        {
            outcome(view.snapshot(label), &[Refusal::HistoryFreed])?;
            newest_by_label.remove(label);
        }
    }
    for (label, number) in newest_by_label {
        same(label, Some(view.snapshot(label.as_str())?.number.0), number)?;
    }
    for (back, mark) in (1..).zip(model.snapshots().rev()) {
        let found = view.snapshot(Point::Back(back))?.number.0;
        same(format_args!("snapshot -{back}"), Some(found), mark.number)?;
    }
    Ok(())
}

pub fn tally_of(counts: Counts) -> Tally {
    [counts.inserts, counts.updates, counts.deletes]
}

fn check_counts(view: &View, model: &Model, pair: &Pair<'_>) -> Checked {
    let own = |counts: &[(String, Counts)]| {
        let found = counts.iter().find(|(name, _)| *name == pair.table.name);
        found.map_or([0; 3], |(_, counts)| tally_of(*counts))
    };
    let ticks: Vec<Tick> = model.snapshots().map(|mark| mark.tick).collect();
    for (snapshot, span) in view.snapshots()?.iter().skip(1).zip(ticks.windows(2)) {
        let what = format_args!("counts of snapshot {}", snapshot.number.0);
        same(what, own(&snapshot.counts), pair.history.tally(span[0], Some(span[1])))?;
    }
    let open = pair.history.tally(ticks.last().copied().unwrap_or(0), None);
    same("open counts", own(&view.open_counts()?), open)
}

fn check_consumers(view: &View, model: &Model) -> Checked {
    let mut consumers = view.consumers()?;
    consumers.sort_by(|a, b| a.name.cmp(&b.name));
    let names: Vec<&String> = consumers.iter().map(|consumer| &consumer.name).collect();
    same("consumers", names, model.consumers.keys().collect())?;
    let check = |what: &str, found: Option<Position>, mark: &Option<Mark>| match mark {
        Some(Mark { position: None, .. }) => same(what, found.is_some(), true),
        _ => same(what, found, mark.as_ref().and_then(|mark| mark.position)),
    };
    for (found, expected) in consumers.iter().zip(model.consumers.values()) {
        check("a consumer's position", found.position, &expected.position)?;
        check("a consumer's offer", found.offered, &expected.offered)?;
    }
    Ok(())
}
