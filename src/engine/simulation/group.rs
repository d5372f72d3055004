//! Several processes whose commits share syncs, in a seeded order, with a fault at every call.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::thread;

use fastrand::Rng;

use super::cases::{contents, ledger, recovered, state};
use super::drive::{Image, Luck};
use super::ledger::{KEY_BYTES, TABLE, record, wait_in_vain};
use super::machine::Machine;
use super::power::Checker;
use super::process::{Fault, Process, unless_killed};
use super::state::State;
use super::{Checked, setting};
use crate::engine::database::Staged;
use crate::{Database, Error, Lock, Result, Wait};

const COMMITS: u32 = 14;
const ACCOUNTS: u32 = 24;
const GROUP_POINTS: u64 = 1_500;

/// A closed ledger of format 2, in which commits can queue without a checkpoint.
fn start() -> Image {
    let (machine, database) = ledger(Image::new(), ACCOUNTS);
    database.set_consumer("c", None).unwrap();
    drop(database);
    machine.after_cut(Luck::All)
}

/// Commit `number`, up to where it would wait for its sync.
fn stage(database: &Database, number: u32) -> Result<Staged> {
    let mut transaction = database.write()?;
    transaction.set_durable(number != 11);
    for account in (number..).step_by(5).take(1 + number as usize % 4) {
        transaction.table(TABLE)?.put(record(account % ACCOUNTS, number))?;
    }
    wait_in_vain(database);
    transaction.stage()
}

/// The state before any commit, and after each.
fn states(start: &Image) -> Vec<State> {
    let machine = Machine::boot(start.clone(), 0);
    let database = machine.open().unwrap();
    let after = |number| stage(&database, number).and_then(Staged::wait).map(|()| state(&database));
    [Ok(state(&database))].into_iter().chain((1..=COMMITS).map(after)).map(Result::unwrap).collect()
}

/// Two processes commit, the first of them with a fault ahead. False if that never strikes.
fn play(
    checker: &mut Checker,
    seed: u64,
    fault: (Fault, usize),
    start: &Image,
    states: &[State],
) -> Checked<bool> {
    let (machine, mut random) = (checker.boot(start.clone()), Rng::with_seed(seed));
    let (bystander, process) = (machine.open()?, Process::start(&machine, Some(fault)));
    let victim = process.options().open(machine.path())?;
    machine.imagine_cuts(4);
    let (mut waiting, mut begun, mut durable) = (VecDeque::new(), 0, 0);
    while !process.is_struck() && (begun < COMMITS || !waiting.is_empty()) {
        let (before, mut returned) = (durable, 0);
        let outcome = unless_killed(|| {
            if begun < COMMITS && (waiting.is_empty() || random.u8(..3) > 0) {
                begun += 1;
                waiting.push_back((begun, stage([&victim, &bystander][random.usize(..2)], begun)?));
            } else if let Some((number, staged)) = waiting.remove(random.usize(..waiting.len())) {
                staged.wait()?;
                returned = number as usize;
            }
            Ok::<_, Error>(())
        });
        assert!(matches!(outcome, Some(Ok(()))) || process.is_struck(), "{outcome:?}");
        let shown = State::of(&bystander)?.among(&states[returned.max(before)..=begun as usize])?;
        // What a reader has seen is on the disk, but for the commit that does not ask for that.
        durable = match states.iter().position(|&state| state == shown) {
            Some(11) => 10,
            number => number.unwrap_or(0),
        };
        checker.check_later_cuts(machine.take_cuts(), &states[before..=begun as usize])?;
        checker.check_later_cuts(
            vec![machine.after_cut(Luck::Nothing)],
            &states[durable..=begun as usize],
        )?;
    }
    let is_struck = process.is_struck();
    for (number, staged) in waiting {
        match unless_killed(|| staged.wait()) {
            Some(Ok(())) if number != 11 => durable = durable.max(number as usize),
            Some(Err(error)) => {
                assert!(matches!(error, Error::Poisoned | Error::Io { .. }), "{error}")
            }
            _ => {}
        }
    }
    unless_killed(|| drop(victim));
    checker.faults += u64::from(is_struck);
    machine.take_cuts();
    let allowed = states[durable..=begun as usize].to_vec();
    checker.check_later_cuts(vec![machine.after_any_cut()], &allowed)?;
    let database = match bystander.write().map(drop) {
        Err(Error::Poisoned) if fault.0 != Fault::Death => {
            drop(bystander);
            machine.open()?
        }
        usable => usable.map(|()| bystander)?,
    };
    State::of(&database)?.among(&allowed)?;
    checker.carry_on(&machine, &database, allowed).map(|()| is_struck)
}

#[test]
fn commits_that_share_syncs_survive_every_fault() {
    let (start, points) = (start(), GROUP_POINTS * setting("CTISAM_CRASH_SCALE", 1));
    let (states, mut seed) = (states(&start), setting("CTISAM_CRASH_SEED", 0));
    let mut checker = Checker::new(seed);
    while checker.points() < points {
        for fault in [Fault::Death, Fault::Once(ErrorKind::Other)] {
            for call in 0.. {
                let is_struck = play(&mut checker, seed, (fault, call), &start, &states);
                if !is_struck
                    .unwrap_or_else(|it| panic!("seed {seed}, {fault:?} at call {call}: {it}"))
                {
                    break;
                }
            }
        }
        println!("seed {seed}: {checker}; {} of {points} points", checker.points());
        seed += 1;
    }
}

#[test]
fn one_sync_serves_all_who_wait_and_none_is_seen_before_it() {
    let machine = Machine::boot(start(), 0);
    let process = Process::start(&machine, None);
    let database = process.options().open(machine.path()).unwrap();
    let (before, reader) = (state(&database), database.read().unwrap());
    let waiting = [4, 8, 12].map(|number| stage(&database, number).unwrap());
    assert_eq!(state(&database), before);
    drop(reader);
    let calls = process.calls();
    waiting.into_iter().for_each(|staged| staged.wait().unwrap());
    assert_eq!(process.calls(), calls + 1);
    assert_ne!(state(&database), before);
    assert_eq!(recovered(machine.after_cut(Luck::Nothing)), state(&database));
}

/// Each of these would otherwise act on a record that a commit has already replaced.
#[test]
fn lockers_and_writers_read_what_is_staged() {
    fn read(database: &Database) -> Vec<u8> {
        let view = database.read().unwrap();
        view.table(TABLE)
            .unwrap()
            .read(&record(4, 0)[..KEY_BYTES])
            .unwrap()
            .unwrap()
            .bytes()
            .to_vec()
    }
    let ways: [fn(&Database) -> Vec<u8>; 3] = [
        |database| {
            let (mut locker, key) = (database.locker().unwrap(), &record(4, 0)[..KEY_BYTES]);
            locker.read(TABLE, key, Lock::Manual, Wait::No).unwrap().unwrap().bytes().to_vec()
        },
        |database| database.write().map(|_beside| read(database)).unwrap(),
        |database| database.write().map(drop).map(|()| read(database)).unwrap(),
    ];
    for way in ways {
        let machine = Machine::boot(start(), 0);
        let (first, second) = (machine.open().unwrap(), machine.open().unwrap());
        let _never_awaited = stage(&first, 4).unwrap();
        assert_eq!(way(&second), record(4, 4));
    }
}

/// Frames that shared a sync may land in any order, but those before them were on the disk.
#[test]
fn damage_before_a_group_is_not_taken_for_a_crash() {
    let machine = Machine::boot(start(), 0);
    let database = machine.open().unwrap();
    stage(&database, 4).unwrap().wait().unwrap();
    let durable = state(&database);
    let _waiting = [8, 12].map(|number| stage(&database, number).unwrap());
    let without = |numbers: &[u32]| {
        let mut image = machine.after_cut(Luck::All);
        for &number in numbers {
            let (bytes, lost) = (contents(&mut image), record(number, number));
            let at = bytes.windows(lost.len()).position(|found| found == lost).unwrap();
            bytes[at] ^= 1;
        }
        Machine::boot(image, 0).open().map(|database| state(&database))
    };
    assert_eq!(without(&[8]).unwrap(), durable);
    assert!(matches!(without(&[4, 8]), Err(Error::Corrupt { .. })));
}

#[test]
fn a_process_that_is_stopped_in_a_sync_hangs_nobody_who_will_not_wait() {
    let machine = Machine::boot(start(), 0);
    let process = Process::start(&machine, None);
    let (stopped, other) =
        (process.options().open(machine.path()).unwrap(), machine.open().unwrap());
    let mut locker = other.locker().unwrap();
    let mut lock =
        |account| locker.read(TABLE, &record(account, 0)[..KEY_BYTES], Lock::Manual, Wait::No);
    lock(20).unwrap();
    let (staged, calls) = (stage(&stopped, 4).unwrap(), process.calls());
    thread::scope(|scope| {
        let _disk = machine.hardware.lock();
        scope.spawn(|| staged.wait().unwrap());
        while process.calls() == calls {
            thread::yield_now();
        }
        assert!(matches!(lock(21), Err(Error::Busy { .. })));
        drop(other.write().unwrap());
        assert!(matches!(other.write().unwrap().commit(), Err(Error::Busy { .. })));
    });
    assert!(lock(21).unwrap().is_some());
}
