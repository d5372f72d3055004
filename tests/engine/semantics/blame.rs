//! The list of commits, and the change behind each value.

use ctisam::{ColumnType, Error, NewSnapshot, Point, SetBy, Value, Where, field};

use super::support::{Scratch, TABLE, assert_fails, contents, play};

fn commit_as(file: &Scratch, context: &str, script: &str) {
    file.commit(|it| it.set_context(context).and_then(|()| play(it, script)));
}

/// As in `a in 1: 1+0+0`.
fn commits(file: &Scratch) -> Vec<String> {
    let line = |summary: ctisam::Result<ctisam::CommitSummary>| {
        let summary = summary.unwrap();
        let ctisam::Counts { inserts, updates, deletes, .. } = summary.total();
        let snapshot = summary.snapshot.map_or("open".into(), |number| number.to_string());
        format!(
            "{} in {snapshot}: {inserts}+{updates}+{deletes}",
            summary.commit.context.unwrap_or_default()
        )
    };
    file.read().unwrap().commits().unwrap().map(line).collect()
}

fn points(file: &Scratch) -> Vec<String> {
    file.read()
        .unwrap()
        .commits()
        .unwrap()
        .map(|it| it.unwrap().commit.point().to_string())
        .collect()
}

/// What set each value of record A.
fn blame(file: &Scratch) -> Vec<String> {
    let view = file.read().unwrap();
    let line = |blame: ctisam::Blame<'_>| {
        let origin = match blame.set_by {
            SetBy::Change(it) => {
                format!(
                    "{} by {}",
                    it.row().kind().unwrap(),
                    it.audit().unwrap().context.unwrap_or_default()
                )
            }
            SetBy::Folded(it, gap) => format!("in {} to {}", gap.first, it.snapshot().unwrap()),
            other => format!("{other:?}"),
        };
        format!("{} {origin}{}", blame.value, if blame.is_thinned_since { "?" } else { "" })
    };
    view.table(TABLE)
        .unwrap()
        .read("A")
        .unwrap()
        .unwrap()
        .blame()
        .unwrap()
        .into_iter()
        .map(line)
        .collect()
}

#[test]
fn commits_that_are_kept_apart_are_listed_and_are_points() {
    let file = Scratch::after("store A=1");
    commit_as(&file, "a", "write A=2, store B=1");
    file.play("store C=1, snapshot");
    commit_as(&file, "b", "delete B, snapshot");
    commit_as(&file, "c", "write A=3");
    assert_eq!(commits(&file), ["a in 1: 1+1+0", "b in 2: 0+0+1", "c in open: 0+1+0"]);
    let points = points(&file);
    assert_eq!(file.contents(Where::snapshot(&points[0])).unwrap(), "A=2 B=1");
    assert_eq!(file.contents(Where::changes(&points[1], &points[2])).unwrap(), "A=3");

    file.rollback(&points[1]).unwrap();
    file.free(1).unwrap();
    assert_eq!(commits(&file), ["b in 2: 0+0+1"]);
    assert_fails!(file.contents(Where::snapshot(&points[0])), Error::HistoryFreed { .. });
    for unknown in [&points[2], "commit:18446744073709551615"] {
        assert_fails!(file.contents(Where::snapshot(unknown)), Error::NoSuchSnapshot { .. });
    }
    let label = NewSnapshot::new().label("commit:7");
    assert_fails!(file.write().unwrap().apply_snapshot(&label), Error::Invalid { .. });
}

#[test]
fn a_file_that_tracks_commits_lists_each_once() {
    let file = Scratch::after("snapshot");
    file.configure(|settings| settings.track_commits = true);
    for script in ["store A=1", "snapshot", "write A=2, snapshot", "delete A"] {
        file.play(script);
    }
    assert_eq!(commits(&file), [" in 2: 1+0+0", " in 3: 0+1+0", " in open: 0+0+1"]);
}

#[test]
fn commits_go_with_a_thinned_snapshot_even_where_a_consumer_stands() {
    let file = Scratch::after("store A=1, snapshot");
    commit_as(&file, "a", "write A=2");
    file.next_batch("reader").unwrap();
    commit_as(&file, "b", "write A=3, snapshot");
    commit_as(&file, "c", "write A=4, snapshot");
    let points = points(&file);
    file.thin(2).unwrap();
    assert_eq!(commits(&file), ["c in 3: 0+1+0"]);
    for point in &points[..2] {
        assert_fails!(file.contents(Where::snapshot(point)), Error::HistoryFreed { .. });
    }
    file.commit(|it| it.undo(&points[2]));
    assert_eq!(file.contents(Where::all()).unwrap(), "A=3");
}

#[test]
fn blame_claims_only_what_history_still_knows() {
    let file = Scratch::after("snapshot");
    commit_as(&file, "a", "store A=1, snapshot");
    commit_as(&file, "b", "write A=2, snapshot");
    file.play("store B=1, snapshot, store C=1, snapshot, store D=1, snapshot");
    file.change(|it| it.add_column("note", ColumnType::Text));
    assert_eq!(blame(&file), ["A insert by a", "2 update by b", " Nothing"]);
    file.thin(3).unwrap();
    assert_eq!(blame(&file), ["A insert by a?", "2 in 3 to 4", " Nothing?"]);
    file.thin(5).unwrap();
    assert_eq!(blame(&file)[1], "2 in 3 to 4?");
    file.free(6).unwrap();
    assert_eq!(blame(&file), ["A Untracked", "2 Untracked", " Nothing"]);
}

#[test]
fn blame_of_a_record_that_came_back_or_of_the_past_stops_there() {
    let file = Scratch::after("snapshot");
    commit_as(&file, "a", "store A=1, snapshot");
    commit_as(&file, "b", "delete A");
    commit_as(&file, "c", "store A=1");
    assert_eq!(blame(&file), ["A insert by c", "1 insert by c"]);
    let view = file.read().unwrap();
    let table = view.table(TABLE).unwrap();
    let past = table.as_of(2).unwrap().read("A").unwrap().unwrap().blame().unwrap();
    assert!(matches!(past[1].set_by, SetBy::Change(it) if it.snapshot().unwrap().0 == 2));
    assert_fails!(table.history("A").unwrap()[1].row().blame(), Error::Invalid { .. });
}

#[test]
fn a_condition_chooses_whole_histories() {
    let file = Scratch::after("store A=1, store B=2, store C=3, snapshot, write A=3, delete C");
    let view = file.read().unwrap();
    let table = view.table(TABLE).unwrap();
    let found = table.histories_where(Vec::<Value>::new(), field("value").eq(3)).unwrap();
    let versions: Vec<_> = found.flat_map(Result::unwrap).map(|it| contents(it.row())).collect();
    assert_eq!(versions, ["A=1", "A=3", "C=3", "C=3"]);
    assert_fails!(table.histories_where("A", Where::snapshot(Point::Now)), Error::Invalid { .. });
}
