//! Torn headers, lost lengths, and writes that were lost or went to the wrong place.

use std::fs;

use ctisam::{Database, Error, Result};

use super::rounds::{RECORD_BYTES, Rounds, TABLE, record, verified_round};

const PAGE_BYTES: usize = 4096;
const SECTOR_BYTES: usize = 512;

/// Opens, reads and verifies a file with these bytes. It panics on a wrong record.
fn round_of(file: &Rounds, bytes: &[u8]) -> Result<u64> {
    verified_round(&Database::open(file.copy_with(bytes))?)
}

/// Whether the damage was noticed, at a place that the error names. If not, it must be harmless.
fn is_noticed(file: &Rounds, bytes: &[u8], round: u64) -> bool {
    match round_of(file, bytes) {
        Err(Error::Corrupt { detail, .. }) => {
            assert!(detail.contains("page ") || detail.contains("byte "), "no place: {detail}");
            true
        }
        found => {
            assert_eq!(found.unwrap(), round);
            false
        }
    }
}

#[test]
fn either_header_alone_gives_every_commit() {
    let file = Rounds::after(20);
    let older = fs::read(&file.path).unwrap();
    let crashed = file.crashed_after(5);
    for intact in [crashed, fs::read(&file.path).unwrap()] {
        for start in [0, PAGE_BYTES] {
            let sectors = (start..start + PAGE_BYTES).step_by(SECTOR_BYTES);
            let parts = sectors.map(|at| at..at + SECTOR_BYTES);
            for part in parts.chain(Some(start..start + PAGE_BYTES)) {
                for filler in [&[0; 2 * PAGE_BYTES][..], &[0xff; 2 * PAGE_BYTES], &older] {
                    let mut bytes = intact.clone();
                    bytes[part.clone()].copy_from_slice(&filler[part.clone()]);
                    assert_eq!(round_of(&file, &bytes).unwrap(), 25, "{part:?}");
                }
            }
        }
    }
}

#[test]
fn opening_repairs_a_header() {
    let file = Rounds::after(3);
    for start in [0, PAGE_BYTES, 0] {
        let mut bytes = fs::read(&file.path).unwrap();
        bytes[start..][..PAGE_BYTES].fill(0);
        fs::write(&file.path, bytes).unwrap();
        assert_eq!(verified_round(&file.open()).unwrap(), 3);
    }
}

#[test]
fn a_file_that_is_cut_short_gives_an_error() {
    let file = Rounds::after(20);
    let crashed = file.crashed_after(12);
    // Frames that are cut off cannot be told from frames that were never written.
    for (intact, rounds) in [(crashed, 20..=32), (fs::read(&file.path).unwrap(), 32..=32)] {
        let mut refusals = 0;
        for length in (0..intact.len()).step_by(PAGE_BYTES).flat_map(|at| [at, at + 1_000]) {
            let path = file.copy_with(&intact[..length]);
            for immutable in [true, false] {
                let database = Database::options().immutable(immutable).open(&path);
                match database.and_then(|database| verified_round(&database)) {
                    Err(Error::Corrupt { .. } | Error::NotADatabase { .. }) => refusals += 1,
                    found => assert!(rounds.contains(&found.unwrap()), "at {length} bytes"),
                }
            }
        }
        assert!(refusals > 100, "{refusals}");
    }
}

#[test]
fn an_older_image_of_a_page_is_noticed() {
    let file = Rounds::after(300);
    let older = fs::read(&file.path).unwrap();
    let newer = file.crashed_after(150);
    let path = file.copy_with(&newer);
    drop(Database::open(&path).unwrap());
    let (newer, mut noticed) = (fs::read(path).unwrap(), 0);
    for at in (0..older.len()).step_by(PAGE_BYTES) {
        let page = at..at + PAGE_BYTES;
        let mut bytes = newer.clone();
        bytes[page.clone()].copy_from_slice(&older[page]);
        noticed += usize::from(bytes != newer && is_noticed(&file, &bytes, 450));
    }
    assert!(noticed > 20, "{noticed}");
}

fn swapped(bytes: &[u8], first: usize, second: usize, length: usize) -> Vec<u8> {
    let mut swapped = bytes.to_vec();
    swapped[first..][..length].copy_from_slice(&bytes[second..][..length]);
    swapped[second..][..length].copy_from_slice(&bytes[first..][..length]);
    swapped
}

#[test]
fn swapped_pages_are_noticed() {
    let file = Rounds::after(20);
    let intact = fs::read(&file.path).unwrap();
    let starts = (2 * PAGE_BYTES..intact.len() - PAGE_BYTES).step_by(PAGE_BYTES);
    let images = starts.map(|at| swapped(&intact, at, at + PAGE_BYTES, PAGE_BYTES));
    assert!(images.filter(|bytes| is_noticed(&file, bytes, 20)).count() > 20);
}

#[test]
fn swapped_versions_are_noticed_by_a_plain_read() {
    let file = Rounds::after(0);
    let intact = fs::read(&file.path).unwrap();
    let [first, second] = [1, 2].map(|number| {
        let record = record(number, 0);
        intact.windows(RECORD_BYTES).position(|bytes| bytes == record).unwrap()
    });
    // Each moves whole, with the header and the checksum that lie between the two records.
    let (size, header) = (second - first, second - first - RECORD_BYTES);
    let bytes = swapped(&intact, first - header, second - header, size);
    assert!(is_noticed(&file, &bytes, 0));
    let view = Database::open(file.copy_with(&bytes)).unwrap().read().unwrap();
    let found = view.table(TABLE).unwrap().read(1);
    assert!(matches!(found, Err(Error::Corrupt { .. })));
}
