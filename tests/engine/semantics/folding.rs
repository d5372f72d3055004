//! How the changes to one record between two marks become one.

use ctisam::{Point, Where};

use super::support::{Scratch, play};

/// The changes that a script makes to a table holding `A=1`. They must be the same while open and
/// once applied, and whether the commands share a transaction or not.
fn folded(script: &str) -> Vec<String> {
    let [together, apart] = [(); 2].map(|()| Scratch::after("store A=1, snapshot"));
    together.play(script);
    script.split(',').for_each(|command| apart.play(command));
    let open = together.rows(Where::changes(1, Point::Now));
    for file in [together, apart] {
        file.apply_snapshot().unwrap();
        assert_eq!(file.rows(Where::changes(1, 2)), open);
        assert_eq!(file.read().unwrap().snapshot(2).unwrap().total().total(), open.len() as u64);
        file.verify();
    }
    open
}

#[test]
fn insert_then_update_is_an_insert() {
    assert_eq!(folded("store B=1, write B=2"), ["Insert B=2 (0x01)"]);
}

#[test]
fn insert_then_delete_is_nothing() {
    assert_eq!(folded("store B=1, delete B"), [""; 0]);
}

#[test]
fn two_updates_are_one_from_the_first_contents_to_the_last() {
    assert_eq!(folded("write A=2, write A=3"), ["Update A=3, before 1 (0x42)"]);
}

#[test]
fn update_then_delete_shows_the_contents_at_deletion() {
    assert_eq!(folded("write A=2, delete A"), ["Delete A=2, before 1 (0x44)"]);
}

#[test]
fn delete_then_insert_is_an_update() {
    assert_eq!(folded("delete A, store A=2"), ["Update A=2, before 1 (0x42)"]);
}

#[test]
fn a_folded_change_takes_the_place_of_the_later_one() {
    assert_eq!(
        folded("write A=2, store B=1, write A=3"),
        ["Insert B=1 (0x01)", "Update A=3, before 1 (0x42)"]
    );
}

#[test]
fn an_update_to_the_same_contents_is_not_reported_and_sets_no_flag() {
    for script in ["write A=1", "write A=2, write A=1", "delete A, store A=1"] {
        assert_eq!(folded(script), [""; 0]);
        let file = Scratch::after(&format!("store A=1, snapshot, {script}"));
        assert_eq!(file.rows(Where::snapshot(1)), ["A=1 (0x01)"]);
    }
}

#[test]
fn folding_stops_at_a_snapshot_inside_a_transaction() {
    let file = Scratch::after("store A=1, snapshot, delete A");
    assert_eq!(
        file.rows(Where::changes(0, Point::Now)),
        ["Insert A=1 (0x11)", "Delete A=1, before 1 (0x44)"]
    );
}

#[test]
fn tracked_commits_stop_folding_and_keep_their_context() {
    let file = Scratch::after("store A=1, snapshot");
    file.configure(|settings| settings.track_commits = true);
    for (context, script) in [("teller 1", "write A=2, write A=3"), ("teller 2", "write A=1")] {
        file.commit(|transaction| {
            transaction.set_context(context)?;
            play(transaction, script)
        });
    }
    file.apply_snapshot().unwrap();

    assert_eq!(
        file.rows(Where::changes(1, 2)),
        ["Update A=3, before 1 (0x62)", "Update A=1, before 3 (0x42)"]
    );
    assert_eq!(file.rows(Where::net_change(1, 2)), [""; 0]);
    assert_eq!(file.snapshot_numbers(), [0, 1, 2]);
    let commit = |row: ctisam::Row<'_>| row.ct_info().unwrap().commit().unwrap().unwrap();
    let commits = file.select(Where::changes(1, 2), commit).unwrap();
    let contexts: Vec<_> = commits.iter().map(|commit| commit.context.as_deref()).collect();
    assert_eq!(contexts, [Some("teller 1"), Some("teller 2")]);
    assert!(commits[0].sequence < commits[1].sequence && commits[0].time <= commits[1].time);
}
