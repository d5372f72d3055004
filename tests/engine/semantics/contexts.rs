//! Who made a change.

use ctisam::{Error, NewSnapshot, Point, Timestamp, Where};

use super::support::{Scratch, TABLE, assert_fails, contents, item, play};

fn commit_as(file: &Scratch, context: &str, script: &str) {
    file.commit(|transaction| {
        transaction.set_context(context)?;
        play(transaction, script)
    });
}

/// Every change, as in `Update A=2 by a`.
fn credits(file: &Scratch) -> Vec<String> {
    let credit = |row: ctisam::Row<'_>| {
        let context = row.ct_info().unwrap().commit().unwrap().and_then(|commit| commit.context);
        let before = row.before().unwrap().map(|old| format!(" from {}", contents(old)));
        let by = context.map(|context| format!(" by {context}")).unwrap_or_default();
        format!("{:?} {}{}{by}", row.kind().unwrap(), contents(row), before.unwrap_or_default())
    };
    file.select(Where::changes(Point::Beginning, Point::Now), credit).unwrap()
}

#[test]
fn each_change_keeps_the_context_of_its_own_commit() {
    for tracks_commits in [false, true] {
        let file = Scratch::after("store A=1");
        file.configure(|settings| settings.track_commits = tracks_commits);
        commit_as(&file, "a", "write A=2");
        commit_as(&file, "b", "write A=3, store B=1");
        file.play("store C=1");
        commit_as(&file, "c", "store D=1, snapshot, store E=1");
        let expected = [
            "Insert A=1",
            "Update A=2 from A=1 by a",
            "Update A=3 from A=2 by b",
            "Insert B=1 by b",
            "Insert C=1",
            "Insert D=1 by c",
            "Insert E=1 by c",
        ];
        assert_eq!(credits(&file.reopen()), expected);
    }
}

#[test]
fn a_commit_that_changes_a_setting_takes_no_credit() {
    let file = Scratch::after("store A=1");
    file.commit(|transaction| {
        transaction.set_context("c")?;
        let mut settings = transaction.view().settings();
        settings.track_commits = true;
        transaction.configure(settings)
    });
    assert_eq!(credits(&file), ["Insert A=1"]);
}

#[test]
fn a_commit_with_a_context_keeps_its_time() {
    let file = Scratch::after("snapshot");
    let start = Timestamp::now();
    commit_as(&file, "a", "store A=1");
    let end = Timestamp::now();
    file.apply_snapshot().unwrap();
    let time = |row: ctisam::Row<'_>| row.ct_info().unwrap().commit().unwrap().unwrap().time;
    assert!((start..=end).contains(&file.select(Where::all(), time).unwrap()[0]));
}

#[test]
fn a_context_alone_commits_nothing_and_none_can_follow_a_snapshot() {
    let file = Scratch::after("store A=1");
    file.commit(|transaction| transaction.set_context("idle"));
    file.play("write A=2");
    assert_eq!(credits(&file), ["Insert A=2"]);
    let mut transaction = file.write().unwrap();
    transaction.apply_snapshot(&NewSnapshot::new()).unwrap();
    assert_fails!(transaction.set_context("late"), Error::Invalid { .. });
}

#[test]
fn a_context_that_is_set_last_gives_the_same_history_as_one_that_is_set_first() {
    for seed in 0..300 {
        let history = |is_late: bool| {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut churn = |transaction: &mut ctisam::WriteTransaction| {
                let mut table = transaction.table(TABLE)?;
                (0..random.u8(1..7)).try_for_each(|_| {
                    let name = ["A", "B", "C"][random.usize(..3)];
                    match random.i64(0..4) {
                        0 => table.delete(name).map(drop),
                        value => table.put(&item(name, value)).map(drop),
                    }
                })
            };
            let file = Scratch::after("store A=1, store B=2, snapshot");
            file.commit(&mut churn);
            file.commit(|transaction| {
                if !is_late {
                    transaction.set_context("a")?;
                }
                churn(transaction)?;
                transaction.set_context("a")
            });
            file.verify();
            // What a deletion shows may be a version that no commit ever held.
            let comparable = |credit: String| match credit.strip_prefix("Delete") {
                Some(rest) => format!("Delete{}", &rest[" A=1".len()..]),
                None => credit,
            };
            let mut credits: Vec<_> = credits(&file).into_iter().map(comparable).collect();
            credits.sort();
            (credits, file.contents(Where::all()).unwrap())
        };
        assert_eq!(history(true), history(false), "seed {seed}");
    }
}
