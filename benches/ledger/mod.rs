//! The ledger workload, shared by the criterion benchmarks and the comparison with other engines.
//!
//! Everything is seeded, so each engine, in each run, gets the same records, changes and queries.

mod digest;
pub mod file;
pub mod form;

pub use digest::{Digest, Fingerprint};

use fastrand::Rng;

/// A record is a big-endian primary key, a big-endian branch and random bytes.
pub type Record = [u8; RECORD_BYTES];
pub const RECORD_BYTES: usize = 128;
pub const KEY_BYTES: usize = 8;
pub const BRANCH_BYTES: usize = 4;

pub const DAYS: u32 = 30;
/// How many records each range of [`Query::Ranges`] reads.
pub const RANGE_ROWS: usize = 100;

const BRANCHES: u32 = 1_000;
const UPDATES_A_DAY: usize = 10_000;
const INSERTS_A_DAY: usize = 1_000;
const DELETES_A_DAY: usize = 1_000;
const COMMITS_A_DAY: usize = 12;
/// The loaded keys are this far apart, which leaves room for inserts anywhere.
const KEY_STRIDE: u64 = 16;

#[derive(Clone)]
pub enum Change {
    Insert(Record),
    Update(Record),
    Delete(u64),
}

/// The changes between two snapshots.
pub struct Day(Vec<Change>);

impl Day {
    /// The changes of each of the day's transactions.
    pub fn commits(&self) -> impl Iterator<Item = &[Change]> {
        self.0.chunks(self.0.len() / COMMITS_A_DAY)
    }
}

/// A question that every engine answers within one read transaction. Snapshot `n` closes day `n`.
pub enum Query {
    Points(Vec<u64>),
    Scan,
    /// [`RANGE_ROWS`] records from each of these keys.
    Ranges(Vec<u64>),
    Branches(Vec<u32>),
    /// One day's changes, with the contents before and after.
    Changes(u32),
    /// The difference between this snapshot and the present, with the contents before and after.
    NetSince(u32),
    ScanAsOf(u32),
    PointsAsOf(u32, Vec<u64>),
}

/// Draws changes that are valid when applied in the order drawn, and queries on their result.
pub struct Ledger {
    records: u64,
    live_keys: Vec<u64>,
    is_live: Vec<bool>,
    random: Rng,
}

impl Ledger {
    /// A ledger that has just been loaded. It needs more records than a day deletes.
    pub fn new(records: u64) -> Self {
        let is_live = (0..records * KEY_STRIDE).map(|key| key % KEY_STRIDE == 0).collect();
        let live_keys = (0..records).map(|index| index * KEY_STRIDE).collect();
        Self { records, live_keys, is_live, random: Rng::with_seed(1) }
    }

    /// The records that are loaded, in key order.
    pub fn sorted_records(&self) -> Vec<Record> {
        let mut random = Rng::with_seed(2);
        (0..self.records).map(|index| record(index * KEY_STRIDE, &mut random)).collect()
    }

    pub fn shuffled_records(&self) -> Vec<Record> {
        let mut records = self.sorted_records();
        Rng::with_seed(3).shuffle(&mut records);
        records
    }

    pub fn day(&mut self) -> Day {
        let mut draws: Vec<fn(&mut Self) -> Change> = vec![Self::update; UPDATES_A_DAY];
        draws.resize(draws.len() + INSERTS_A_DAY, Self::insert);
        draws.resize(draws.len() + DELETES_A_DAY, Self::delete);
        self.random.shuffle(&mut draws);
        Day(draws.into_iter().map(|draw| draw(self)).collect())
    }

    pub fn days(&mut self, count: u32) -> Vec<Day> {
        (0..count).map(|_| self.day()).collect()
    }

    pub fn update(&mut self) -> Change {
        let key = self.live_keys[self.random.usize(..self.live_keys.len())];
        Change::Update(record(key, &mut self.random))
    }

    /// Any key that is not in use, so now and then one that was deleted.
    fn insert(&mut self) -> Change {
        loop {
            let key = self.random.u64(..self.records * KEY_STRIDE);
            if !std::mem::replace(&mut self.is_live[key as usize], true) {
                self.live_keys.push(key);
                return Change::Insert(record(key, &mut self.random));
            }
        }
    }

    fn delete(&mut self) -> Change {
        let key = self.live_keys.swap_remove(self.random.usize(..self.live_keys.len()));
        self.is_live[key as usize] = false;
        Change::Delete(key)
    }

    /// Random keys of records that exist after the changes drawn so far.
    pub fn keys(&self, count: usize) -> Vec<u64> {
        let mut random = Rng::with_seed(4);
        (0..count).map(|_| self.live_keys[random.usize(..self.live_keys.len())]).collect()
    }

    /// The read workloads by name, for a ledger that has been through [`DAYS`] days.
    pub fn queries(&self) -> [(&'static str, Query); 8] {
        let branches = Rng::with_seed(5).choose_multiple(0..BRANCHES, 200);
        [
            ("point", Query::Points(self.keys(self.records as usize))),
            ("scan", Query::Scan),
            ("range", Query::Ranges(self.keys(10_000))),
            ("branch", Query::Branches(branches)),
            ("changes", Query::Changes(DAYS / 2)),
            ("net", Query::NetSince(0)),
            ("asof_scan", Query::ScanAsOf(1)),
            ("asof_point", Query::PointsAsOf(1, self.keys(100_000))),
        ]
    }
}

/// New contents for a key. The branch follows from the key, so an update keeps it.
pub fn record(key: u64, random: &mut Rng) -> Record {
    let branch = Rng::with_seed(key).u32(..BRANCHES);
    let mut record = [0; RECORD_BYTES];
    random.fill(&mut record);
    record[..KEY_BYTES].copy_from_slice(&key.to_be_bytes());
    record[KEY_BYTES..][..BRANCH_BYTES].copy_from_slice(&branch.to_be_bytes());
    record
}

/// A record's key, branch and payload.
pub fn fields(record: &[u8]) -> (u64, u32, &[u8]) {
    let rest = &record[KEY_BYTES..];
    (leading_u64(record), leading_u32(rest), &rest[BRANCH_BYTES..])
}

pub fn leading_u64(bytes: &[u8]) -> u64 {
    u64::from_be_bytes(*bytes.first_chunk().expect("eight bytes"))
}

pub fn leading_u32(bytes: &[u8]) -> u32 {
    u32::from_be_bytes(*bytes.first_chunk().expect("four bytes"))
}
