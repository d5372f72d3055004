//! A file whose whole contents follow from one number: how many rounds have been committed.
//! Any reader, in any process, can therefore tell whether it sees exactly one commit.

use std::fs;
use std::path::PathBuf;

use ctisam::{
    Database, KeyDef, NewSnapshot, Point, Result, Segment, SegmentType, Table, TableDef, View,
    WriteTransaction,
};
use tempfile::TempDir;

pub const TABLE: &str = "rounds";
pub const RECORD_BYTES: usize = 1_000;
const RECORDS: u64 = 32;
/// A round rewrites one record in this many.
const STRIDE: u64 = 8;
const ROUNDS_PER_SNAPSHOT: u64 = 16;
const SNAPSHOTS_KEPT: u32 = 3;

pub fn definition() -> TableDef {
    let key = |name, offset| KeyDef::new(name, [Segment::bytes(offset, 8, SegmentType::Unsigned)]);
    let round = key("round", 8).allow_duplicates().modifiable(true);
    TableDef::fixed(RECORD_BYTES).key(key("number", 0)).key(round).tracked(true)
}

pub fn record(number: u64, round: u64) -> Vec<u8> {
    let mut record = vec![round as u8; RECORD_BYTES];
    record[..16].copy_from_slice([number, round].map(u64::to_le_bytes).as_flattened());
    record
}

/// A folder with a closed file in it.
pub struct Rounds {
    pub folder: TempDir,
    pub path: PathBuf,
}

impl Rounds {
    pub fn after(rounds: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rounds.ism");
        let database = Database::create(&path).unwrap();
        let mut transaction = database.write().unwrap();
        let mut table = transaction.create_table(TABLE, &definition()).unwrap();
        (0..RECORDS).for_each(|number| drop(table.store(record(number, 0)).unwrap()));
        let mut settings = transaction.view().settings();
        settings.keep = Some(SNAPSHOTS_KEPT);
        transaction.configure(settings).unwrap();
        transaction.apply_snapshot(&NewSnapshot::new()).unwrap();
        transaction.commit().unwrap();
        advance(&database, rounds);
        Self { folder, path }
    }

    pub fn open(&self) -> Database {
        Database::open(&self.path).unwrap()
    }

    /// The file's bytes as a crash would leave them, after more rounds that only frames hold.
    pub fn crashed_after(&self, rounds: u64) -> Vec<u8> {
        let database = self.open();
        (0..rounds).for_each(|_| _ = commit_round(&database, true));
        fs::read(&self.path).unwrap()
    }

    /// Writes another file beside this one.
    pub fn copy_with(&self, bytes: &[u8]) -> PathBuf {
        let path = self.folder.path().join("copy.ism");
        fs::write(&path, bytes).unwrap();
        path
    }
}

fn newest_round(table: Table<'_>) -> Result<u64> {
    let row = table.cursor("round")?.last()?.expect("a record");
    Ok(u64::from_le_bytes(row.bytes()[8..16].try_into().unwrap()))
}

/// Makes the next round's changes, and returns its number.
pub fn play_round(transaction: &mut WriteTransaction) -> u64 {
    let mut table = transaction.table(TABLE).unwrap();
    let round = newest_round(table.as_table()).unwrap() + 1;
    for number in (0..RECORDS).filter(|number| number % STRIDE == round % STRIDE) {
        assert!(table.write(record(number, round)).unwrap());
    }
    if round.is_multiple_of(ROUNDS_PER_SNAPSHOT) {
        transaction.apply_snapshot(&NewSnapshot::new()).unwrap();
    }
    round
}

pub fn commit_round(database: &Database, durable: bool) -> u64 {
    let mut transaction = database.write().unwrap();
    transaction.set_durable(durable);
    let round = play_round(&mut transaction);
    transaction.commit().unwrap();
    round
}

pub fn advance(database: &Database, rounds: u64) {
    (0..rounds).for_each(|_| _ = commit_round(database, false));
}

fn assert_round(table: Table<'_>, round: u64) -> Result<()> {
    let mut cursor = table.cursor(0)?;
    for number in 0..RECORDS {
        let written = round.saturating_sub((round + STRIDE - number % STRIDE) % STRIDE);
        let found = cursor.next()?.map(|row| row.bytes());
        assert!(found == Some(&record(number, written)), "record {number} in round {round}");
    }
    assert!(cursor.next()?.is_none());
    Ok(())
}

/// The round that a view shows. Wrong contents, now or at the newest snapshot, are a panic.
pub fn round_in(view: &View) -> Result<u64> {
    let table = view.table(TABLE)?;
    let round = newest_round(table)?;
    assert_round(table, round)?;
    assert_round(table.as_of(Point::Back(1))?, round - round % ROUNDS_PER_SNAPSHOT)?;
    Ok(round)
}

/// The round of a file that must also verify.
pub fn verified_round(database: &Database) -> Result<u64> {
    let view = database.read()?;
    let round = round_in(&view)?;
    view.verify().map(|()| round)
}
