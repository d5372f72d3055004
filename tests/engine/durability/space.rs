//! A file in steady use stops growing, with no maintenance.

use ctisam::Database;

use super::rounds::{Rounds, commit_round, round_in, verified_round};

/// Each spell writes several times what the file holds.
const SPELL_ROUNDS: u64 = 500;

/// Plays a spell of rounds, and returns the file's size after it.
fn churn(database: &Database, is_durable: fn(u64) -> bool) -> u64 {
    (0..SPELL_ROUNDS).for_each(|round| _ = commit_round(database, is_durable(round)));
    database.stats().unwrap().file_bytes
}

fn assert_level(database: &Database, is_durable: fn(u64) -> bool) -> u64 {
    let sizes = [(); 3].map(|()| churn(database, is_durable));
    assert!(sizes[2] <= sizes[0] * 11 / 10, "{sizes:?}");
    verified_round(database).unwrap();
    sizes[2]
}

#[test]
fn churn_levels_off_whether_durable_or_not() {
    let habits: [fn(u64) -> bool; 3] = [|_| true, |_| false, |round| round % 7 == 0];
    for is_durable in habits {
        assert_level(&Rounds::after(0).open(), is_durable);
    }
}

#[test]
fn a_long_reader_holds_only_what_it_sees() {
    let file = Rounds::after(SPELL_ROUNDS);
    let database = file.open();
    let view = database.read().unwrap();
    let with_reader = assert_level(&database, |_| false);
    assert_eq!(round_in(&view).unwrap(), SPELL_ROUNDS);
    drop(view);
    assert_eq!(churn(&database, |_| false), with_reader);
}
