//! Particular accidents that random workloads would seldom arrange.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;

use fastrand::Rng;

use super::drive::{Image, Luck};
use super::ledger::{self, KEY_BYTES, TABLE, post, record};
use super::machine::{FILE_NAME, Machine};
use super::process::{Fault, Process, unless_killed};
use super::state::State;
use crate::{
    Column, ColumnType, Database, Error, KeyDef, NewSnapshot, Point, Result, Segment, SegmentType,
    TableDef, WriteTransaction,
};

pub fn state(database: &Database) -> State {
    State::of(database).unwrap()
}

pub fn recovered(image: Image) -> State {
    state(&Machine::boot(image, 0).open().unwrap())
}

/// A machine with an open ledger of `accounts`.
pub fn ledger(image: Image, accounts: u32) -> (Machine, Database) {
    let machine = Machine::boot(image, 0);
    let database = machine.open().unwrap();
    post(&database, 0..accounts, 0, true).unwrap();
    (machine, database)
}

pub fn contents(image: &mut Image) -> &mut Vec<u8> {
    image.get_mut(OsStr::new(FILE_NAME)).unwrap()
}

#[test]
fn a_backup_appears_whole_or_not_at_all() {
    let (machine, database) = ledger(Image::new(), 60);
    let (start, expected) = (machine.after_cut(Luck::All), state(&database));
    let backup_in = |mut image: Image| {
        assert_eq!(recovered(image.clone()), expected);
        *contents(&mut image) = image.remove(OsStr::new("backup.ism"))?;
        Some(recovered(image))
    };
    for fault in [Fault::Once(ErrorKind::Other), Fault::Death] {
        for call in 0.. {
            let machine = Machine::boot(start.clone(), call as u64);
            let _first = machine.open().unwrap();
            let process = Process::start(&machine, Some((fault, call)));
            let database = process.options().open(machine.path()).unwrap();
            let destination = machine.path().with_file_name("backup.ism");
            let outcome = unless_killed(|| database.backup(destination));
            if !process.is_struck() {
                outcome.unwrap().unwrap();
                assert_eq!(backup_in(machine.after_cut(Luck::Nothing)), Some(expected));
                break;
            }
            for luck in [Luck::All, Luck::Sectors(8)] {
                assert!(backup_in(machine.after_cut(luck)).is_none_or(|found| found == expected));
            }
        }
    }
}

#[test]
fn a_full_disk_leaves_reading_and_freeing() {
    let (machine, _database) = ledger(Image::new(), 8);
    let mut start = machine.after_cut(Luck::All);
    let day = |database: &Database, balance| {
        let mut transaction = database.write()?;
        for account in 0..4 {
            transaction.table(TABLE)?.put(record(account, balance))?;
        }
        transaction.apply_snapshot(&NewSnapshot::new())?;
        transaction.commit()
    };
    for room_pages in (40..200).step_by(9) {
        let machine = Machine::boot(start.clone(), 0);
        let capacity_bytes = contents(&mut start).len() as u64 + room_pages * 4096;
        machine.hardware.lock().capacity_bytes = capacity_bytes;
        let database = machine.open().unwrap();
        // Every other disk has no room for an arena either.
        machine.hardware.lock().lock_capacity_bytes = [0, u64::MAX][room_pages as usize % 2];
        let failure = |days| Some((days, day(&database, days + 1).err()?));
        let (days, error) = (0..).find_map(failure).unwrap();
        assert!(error.is_disk_full(), "{error}");
        assert_eq!(database.read().unwrap().snapshot_count(), days);
        let before = state(&database);

        let crashed = Machine::boot(machine.after_any_cut(), 0);
        crashed.hardware.lock().capacity_bytes = capacity_bytes;
        assert_eq!(state(&crashed.open().unwrap()), before, "{room_pages} pages");

        database.free(Point::Back(1)).unwrap();
        assert_eq!(database.read().unwrap().snapshot_count(), 0);
        assert_eq!(recovered(machine.after_any_cut()), state(&database));
        machine.hardware.lock().capacity_bytes = u64::MAX;
        day(&database, days + 1).unwrap();
        assert_eq!(recovered(machine.after_any_cut()), state(&database));
    }
}

#[test]
fn a_free_that_a_full_disk_poisons_says_that_the_disk_is_full() {
    let (machine, database) = ledger(Image::new(), 8);
    database.apply_snapshot().unwrap();
    drop(database);
    let (start, mut poisonings) = (machine.after_cut(Luck::All), 0);
    for call in 0.. {
        let machine = Machine::boot(start.clone(), 0);
        let _first = machine.open().unwrap();
        let process = Process::start(&machine, Some((Fault::Once(ErrorKind::StorageFull), call)));
        let database = process.options().open(machine.path()).unwrap();
        let outcome = database.free(Point::Back(1));
        if !process.is_struck() {
            break;
        }
        if let Err(error) = outcome {
            assert!(error.is_disk_full(), "call {call}: {error}");
            poisonings += usize::from(matches!(database.write(), Err(Error::Poisoned)));
        }
    }
    assert!(poisonings > 0);
}

#[test]
fn a_disk_with_no_room_for_the_lock_file_can_still_be_read() {
    let (machine, database) = ledger(Image::new(), 8);
    let full = Machine::boot(machine.after_cut(Luck::All), 0);
    full.hardware.lock().lock_capacity_bytes = 0;
    let error = full.open().unwrap_err();
    assert!(matches!(error, Error::Io { action: "create the lock file", .. }), "{error}");
    let immutable = Database::options().immutable(true).open(full.path()).unwrap();
    assert_eq!(immutable.read().unwrap().table(TABLE).unwrap().count().unwrap(), 8);
    drop(immutable);
    full.hardware.lock().lock_capacity_bytes = u64::MAX;
    assert_eq!(state(&full.open().unwrap()), state(&database));
}

/// One header is bad on the disk. After a failed write, the cache shows it as good all the same.
#[test]
fn recovery_never_tears_the_only_good_header() {
    let (machine, database) = ledger(Image::new(), 2);
    for has_frames in [false, true] {
        if has_frames {
            post(&database, [0], 1, true).unwrap();
        }
        for (header, is_cached) in [(0, false), (0, true), (1, false), (1, true)] {
            let mut intact = machine.after_cut(Luck::All);
            let mut image = intact.clone();
            contents(&mut image)[header * 4096..][..4096].fill(0);
            let damaged = Machine::boot(image, 0);
            if is_cached {
                fs::write(damaged.path(), contents(&mut intact)).unwrap();
            }
            damaged.hardware.lock().luck = Some(Luck::Torn);
            damaged.imagine_cuts(1);
            damaged.open().unwrap();
            for cut in damaged.take_cuts() {
                assert_eq!(recovered(cut), state(&database));
            }
        }
    }
}

/// A record that does not fit closes the tail early. Replay claims that slab at its full size,
/// so what was left of it must not become another slab before the next checkpoint.
#[test]
fn the_unused_end_of_a_slab_is_held_for_replay() {
    let mut random = Rng::with_seed(0);
    for _ in 0..24 {
        let (machine, database) = ledger(Image::new(), 2);
        for account in 0..8 {
            let mut record = record(account, 1);
            record.resize([2_000, 9_000, 14_000, 26_000][random.usize(..4)], 0);
            let mut transaction = database.write().unwrap();
            transaction.table(TABLE).unwrap().put(&record).unwrap();
            transaction.commit().unwrap();
            assert_eq!(recovered(machine.after_any_cut()), state(&database));
        }
    }
}

/// Records too large for what is left of the tail have it shortened, which replay knows nothing of.
#[test]
fn large_records_survive_a_cut_at_every_call() {
    let (machine, database) = ledger(Image::new(), 2);
    machine.imagine_cuts(1);
    for account in 2..14 {
        let mut record = record(account, 1);
        record.resize([2_000, 30_000, 2_000][account as usize % 3], 0);
        let before = state(&database);
        let mut transaction = database.write().unwrap();
        transaction.table(TABLE).unwrap().put(&record).unwrap();
        transaction.commit().unwrap();
        let after = state(&database);
        for cut in machine.take_cuts() {
            assert!([before, after].contains(&recovered(cut)));
        }
        assert_eq!(recovered(machine.after_any_cut()), after);
    }
}

/// Each of these is the first thing of format 2 that its file gets.
#[test]
fn a_file_moves_to_format_2_in_one_step() {
    let changes: [fn(&mut WriteTransaction) -> Result<()>; 5] = [
        |transaction| transaction.set_zone(Some(&"Europe/Oslo".parse()?)),
        |transaction| {
            transaction.apply_snapshot(&NewSnapshot::new().input("a", 1, [1; 32])).map(drop)
        },
        |transaction| transaction.table("texts")?.set_tracked_property("p", b"value"),
        |transaction| transaction.replace_table(TABLE, "old", &ledger::definition()).map(drop),
        |transaction| {
            transaction
                .table("texts")?
                .convert_column("b", ColumnType::Integer, |_| Ok(1_000.into()))
        },
    ];
    for change in changes {
        let (machine, database) = ledger(Image::new(), 2);
        let mut transaction = database.write().unwrap();
        let columns = ["a", "b"].map(|name| Column::new(name, ColumnType::Text));
        let definition = TableDef::columns(columns).key(KeyDef::on(["a"]));
        transaction.create_table("texts", &definition).unwrap().store(("a", "1.000")).unwrap();
        transaction.commit().unwrap();
        let shown =
            |database: &Database| (state(database), database.stats().unwrap().format_version);
        let before = shown(&database);
        machine.imagine_cuts(1);
        let mut transaction = database.write().unwrap();
        change(&mut transaction).and_then(|()| transaction.commit()).unwrap();
        let after = shown(&database);
        assert!(before.0 != after.0 && (before.1, after.1) == (1, 2));
        let reopened = |cut| shown(&Machine::boot(cut, 0).open().unwrap());
        assert!(
            machine.take_cuts().into_iter().all(|cut| [before, after].contains(&reopened(cut)))
        );
        assert_eq!(reopened(machine.after_any_cut()), after);
    }
}

/// A checkpoint midway would change the salt, and so disown the frames that are still to come.
#[test]
fn a_replay_that_is_cut_short_loses_no_commit() {
    let (machine, database) = ledger(Image::new(), 2);
    for balance in 1..=3 {
        post(&database, [0], balance, true).unwrap();
    }
    let recovering = Machine::boot(machine.after_cut(Luck::All), 0);
    recovering.imagine_cuts(1);
    recovering.open().unwrap();
    let cuts = recovering.take_cuts();
    assert!(!cuts.is_empty());
    for cut in cuts {
        assert_eq!(recovered(cut), state(&database));
    }
}

/// A reader holds some free pages while small commits go on, and then lets a slab have them.
/// Replay meets no reader, and has to write its trees out before it comes to that slab.
#[test]
fn a_replay_that_spills_keeps_off_the_slabs_that_it_has_still_to_read() {
    const ACCOUNTS: u32 = 256;
    const ROOM_BYTES: u64 = 64 << 10;
    let (machine, database) = ledger(Image::new(), ACCOUNTS);
    let root = || database.read().unwrap().image.root.clone();
    let room_bytes = || root().tail.slab.end().address().0 - root().tail.next.0;
    let mut transaction = database.write().unwrap();
    // Many keys, so that dropping it frees many pages and few versions.
    let key = |name| KeyDef::new(name, [Segment::bytes(0, KEY_BYTES, SegmentType::Alpha)]);
    let keys = ["a", "b", "c", "d", "e", "f"].map(key);
    let definition = keys.into_iter().fold(TableDef::fixed(KEY_BYTES), TableDef::key);
    let mut spare = transaction.create_table("spare", &definition).unwrap();
    for account in 0..64 {
        spare.store(&record(account, 0)[..KEY_BYTES]).unwrap();
    }
    transaction.commit().unwrap();
    for account in (ACCOUNTS..).take_while(|_| room_bytes().abs_diff(ROOM_BYTES) > 4096) {
        post(&database, [account], 0, false).unwrap();
    }
    // So that few versions die, and the cleaner makes no checkpoint.
    database.apply_snapshot().unwrap();

    let reader = database.read().unwrap();
    let mut transaction = database.write().unwrap();
    transaction.drop_table("spare").unwrap();
    transaction.commit().unwrap();
    let start = root();
    let mut accounts = (0..ACCOUNTS).step_by(8).cycle().zip(1..);
    let mut post_until = |is_done: &dyn Fn() -> bool| {
        for (account, balance) in accounts.by_ref().take_while(|_| !is_done()) {
            post(&database, [account], balance, true).unwrap();
        }
    };
    post_until(&|| room_bytes() < 8 << 10);
    drop(reader);
    post_until(&|| root().tail.written_in != start.tail.written_in);
    assert_eq!(root().checkpoint, start.checkpoint, "all of that is left to replay");
    assert!(root().tail.slab.end() <= start.end, "the new slab reuses pages");
    assert_eq!(recovered(machine.after_cut(Luck::All)), state(&database));
}

#[test]
fn an_empty_durable_commit_secures_those_before_it() {
    let (machine, database) = ledger(Image::new(), 8);
    let before = state(&database);
    post(&database, [1], 1, false).unwrap();
    assert_eq!(recovered(machine.after_cut(Luck::Nothing)), before);
    database.write().unwrap().commit().unwrap();
    assert_eq!(recovered(machine.after_cut(Luck::Nothing)), state(&database));
}

/// The second of two commits outlives the first. Once another commit of the same size has taken
/// the first's place, the second's frame has the right address and the right number.
#[test]
fn neither_a_stale_frame_nor_a_record_that_holds_one_is_replayed() {
    let (machine, database) = ledger(Image::new(), 2);
    let (start, before) = (machine.after_cut(Luck::All), state(&database));
    post(&database, [0], 1, false).unwrap();
    post(&database, [1], 2, false).unwrap();
    let (mut stale, first) = (machine.after_cut(Luck::All), record(0, 1));
    let at = contents(&mut stale).windows(first.len()).position(|bytes| bytes == first).unwrap();

    let (machine, disguise) = (Machine::boot(start, 0), &contents(&mut stale)[at..][..5_000]);
    let database = machine.open().unwrap();
    let mut transaction = database.write().unwrap();
    transaction.table(TABLE).unwrap().put(disguise).unwrap();
    transaction.commit().unwrap();
    let mut disguised = machine.after_cut(Luck::All);
    assert_eq!(&contents(&mut disguised)[at..][..disguise.len()], disguise);

    for mut image in [stale, disguised] {
        contents(&mut image)[at..][..512].fill(0);
        let machine = Machine::boot(image, 0);
        let database = machine.open().unwrap();
        assert_eq!(state(&database), before);
        post(&database, [0], 3, false).unwrap();
        assert_eq!(recovered(machine.after_cut(Luck::All)), state(&database));
    }
}

#[test]
fn a_small_commit_writes_little_however_scattered_the_free_space() {
    const ACCOUNTS: u32 = 16_000;
    let (machine, database) = ledger(Image::new(), ACCOUNTS);
    database.apply_snapshot().unwrap();
    // Runs of accounts that are two leaves long, so that every other few pages come free.
    let mut transaction = database.write().unwrap();
    for account in (0..ACCOUNTS).filter(|account| account / 16 % 2 == 0) {
        let key = &record(account, 0)[..KEY_BYTES];
        assert!(transaction.table(TABLE).unwrap().delete(key).unwrap());
    }
    transaction.commit().unwrap();
    assert!(database.stats().unwrap().free_bytes > 2_000 * 4096);
    for balance in 1..=100 {
        machine.hardware.lock().written_bytes = 0;
        post(&database, [ACCOUNTS - 1], balance, false).unwrap();
        let written_pages = machine.hardware.lock().written_bytes / 4096;
        assert!(written_pages <= 64, "commit {balance} wrote {written_pages} pages");
    }
    state(&database);
}
