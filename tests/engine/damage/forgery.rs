//! Changes a sample, forges its checksums, and puts the result through everything.
//!
//! Such a file may give any answer or any error. It may not cause a panic, a hang or a huge
//! allocation, nor make a file grow out of all proportion.

use ctisam::{ColumnType, Database, KeyDef, Wait};

use super::answers::answers;
use super::sample::{Sample, commit, work};
use super::scratch::Scratch;

pub const EDIT_BYTES: usize = 5;
const LARGEST_FILE_BYTES: u64 = 64 << 20;

/// The first byte picks the sample and the order of the writes. Each five after it are an edit.
pub fn run(input: &[u8]) {
    let Some((&choice, edits)) = input.split_first() else { return };
    let sample = if choice % 2 == 0 { Sample::closed() } else { Sample::crashed() };
    let mut bytes = sample.bytes.clone();
    for &[part, low, high, how, value] in edits.as_chunks::<EDIT_BYTES>().0 {
        let part = &sample.parts[usize::from(part) % sample.parts.len()];
        let at = part.start + usize::from(u16::from_le_bytes([low, high])) % part.len();
        edit(&mut bytes[at..], how, value);
    }
    sample.seals.reseal(&mut bytes);
    exercise(&bytes, choice / 2);
}

fn edit(bytes: &mut [u8], how: u8, value: u8) {
    let width = bytes.len().min(1 << (value % 4));
    match how % 8 {
        0 | 1 => bytes[0] = value,
        2 => bytes[0] ^= 1 << (value % 8),
        3 => bytes[0] = bytes[0].wrapping_add(1 + value % 4),
        4 => bytes[0] = bytes[0].wrapping_sub(1 + value % 4),
        5 => bytes[..width].fill(0),
        6 => bytes[..width].fill(0xff),
        // A neighbour's field is a likelier value than a random one, above all for a pointer.
        _ => {
            let from = usize::from(value);
            if from + 8 <= bytes.len() {
                bytes.copy_within(from..from + 8, 0);
            }
        }
    }
}

type Write = fn(&Database) -> ctisam::Result<()>;

const WRITES: [Write; 8] = [
    |database| commit(database, |transaction| work(transaction, 9)),
    |database| database.acknowledge("mirror", database.next_batch("mirror")?.to()),
    |database| commit(database, |transaction| transaction.revert(3).map(drop)),
    |database| {
        commit(database, |transaction| {
            let mut accounts = transaction.table("accounts")?;
            accounts.add_key(&KeyDef::on(["opened"]).allow_duplicates())?;
            accounts.add_column("extra", ColumnType::Text)?;
            accounts.drop_key(1)
        })
    },
    |database| database.force_rollback(3).map(drop),
    |database| database.force_free(3).map(drop),
    |database| commit(database, |transaction| work(transaction, 0)),
    |database| {
        commit(database, |transaction| {
            transaction.table("notes")?.track()?;
            transaction.drop_table("parts")
        })
    },
];

pub fn exercise(bytes: &[u8], first_write: u8) {
    let scratch = Scratch::holding(bytes);
    let _ = Database::salvage(scratch.path(), scratch.beside("salvaged.ism"));
    let Ok(database) = Database::options().wait(Wait::No).open(scratch.path()) else { return };
    if let Ok(view) = database.read() {
        let _ = (answers(&view), view.verify(), database.stats());
    }
    for write in WRITES.iter().cycle().skip(first_write.into()).take(WRITES.len() / 2) {
        let _ = write(&database);
    }
    drop(database);
    let size = std::fs::metadata(scratch.path()).unwrap().len();
    assert!(size <= LARGEST_FILE_BYTES, "the file grew to {size} bytes");
    let _ = Database::compact(scratch.path(), Wait::No);
}
