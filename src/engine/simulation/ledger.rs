//! A workload for the storage layer: a fixed set of accounts, overwritten again and again.
//!
//! Its keys are wide, so a few dozen records make a transaction spill. Little history is kept, so
//! slabs are soon cleaned and reused. Its records are all of one size, so a new frame often ends
//! just where a stale one begins.

use std::collections::BTreeMap;
use std::thread;

use fastrand::Rng;

use super::Checked;
use super::reference::Failure;
use super::session::Workload;
use crate::{
    Database, Error, KeyDef, NewSnapshot, Point, Result, Segment, SegmentType, Table, TableDef,
};

pub const TABLE: &str = "ledger";
const ACCOUNTS: u32 = 48;
const CREDITED_BALANCES: [u32; 6] = [5, 11, 12, 19, 26, 33];
pub const KEY_BYTES: usize = 480;
const RECORD_BYTES: usize = 2_000;

pub fn definition() -> TableDef {
    let key =
        |name, offset| KeyDef::new(name, [Segment::bytes(offset, KEY_BYTES, SegmentType::Alpha)]);
    let balance = key("balance", KEY_BYTES).allow_duplicates().modifiable(true);
    TableDef::variable(1 << 20).key(key("account", 0)).key(balance).tracked(true)
}

pub fn record(account: u32, balance: u32) -> Vec<u8> {
    let mut record = vec![b' '; RECORD_BYTES];
    // At the end of each key, so that separators are wide too.
    record[KEY_BYTES - 4..KEY_BYTES].copy_from_slice(&account.to_be_bytes());
    record[2 * KEY_BYTES - 4..2 * KEY_BYTES].copy_from_slice(&balance.to_be_bytes());
    record
}

/// Has another thread find the writer lock taken.
pub fn wait_in_vain(database: &Database) {
    let outcome = thread::scope(|scope| scope.spawn(|| database.write().map(drop)).join());
    assert!(matches!(outcome, Ok(Err(Error::Busy { .. }))));
}

/// Sets these accounts to a balance in one commit, making the table if need be.
pub fn post(
    database: &Database,
    accounts: impl IntoIterator<Item = u32>,
    balance: u32,
    durable: bool,
) -> Result<()> {
    let mut transaction = database.write()?;
    transaction.set_durable(durable);
    let mut table = match transaction.view().table_names().is_empty() {
        true => transaction.create_table(TABLE, &definition())?,
        false => transaction.table(TABLE)?,
    };
    for account in accounts {
        table.put(record(account, balance))?;
    }
    // Set last, a context has the transaction's changes taken back and made again.
    if CREDITED_BALANCES.contains(&balance) {
        transaction.set_context("clerk")?;
    }
    // With someone waiting, a durable commit is staged and then synced.
    if balance % 3 == 1 {
        wait_in_vain(database);
    }
    transaction.commit()
}

#[derive(Clone, Debug)]
pub enum Step {
    Post {
        accounts: Vec<u32>,
        balance: u32,
        durable: bool,
    },
    Snapshot {
        durable: bool,
    },
    /// To the newest snapshot.
    Rollback,
    /// Through the newest snapshot.
    Free,
}

type Balances = BTreeMap<u32, u32>;

#[derive(Clone, Default)]
pub struct Ledger {
    now: Balances,
    at_snapshot: Balances,
}

impl Workload for Ledger {
    type Step = Step;

    fn steps(seed: u64, count: usize) -> Vec<Step> {
        let mut random = Rng::with_seed(seed);
        let draw = |balance| {
            let durable = random.bool();
            let most = match if balance == 0 { 0 } else { random.u8(..16) } {
                0..2 => ACCOUNTS,
                2..6 => ACCOUNTS / 4,
                6..11 => 1,
                11..13 => return Step::Snapshot { durable },
                13 => return Step::Rollback,
                _ => return Step::Free,
            };
            let accounts = (0..most).map(|_| random.u32(..ACCOUNTS)).collect();
            Step::Post { accounts, balance, durable }
        };
        (0..count as u32).map(draw).collect()
    }

    fn is_durable(step: &Step) -> bool {
        !matches!(step, Step::Post { durable: false, .. } | Step::Snapshot { durable: false })
    }

    fn apply(&mut self, database: &Database, step: &Step) -> Checked {
        match *step {
            Step::Post { ref accounts, balance, durable } => {
                self.now.extend(accounts.iter().map(|&account| (account, balance)));
                post(database, accounts.iter().copied(), balance, durable)?;
            }
            Step::Snapshot { durable } => {
                self.at_snapshot = self.now.clone();
                let mut transaction = database.write()?;
                transaction.set_durable(durable);
                transaction.apply_snapshot(&NewSnapshot::new())?;
                transaction.commit()?;
            }
            Step::Rollback => {
                self.now = self.at_snapshot.clone();
                database.rollback(Point::Back(1))?;
            }
            Step::Free => drop(database.free(Point::Back(1))?),
        }
        Ok(())
    }

    fn compare(&self, database: &Database) -> Checked {
        let view = database.read()?;
        if self.now.is_empty() && view.table_names().is_empty() {
            return Ok(());
        }
        compare_table(view.table(TABLE)?, &self.now)?;
        compare_table(view.table(TABLE)?.as_of(Point::Back(1))?, &self.at_snapshot)
    }
}

fn compare_table(table: Table<'_>, balances: &Balances) -> Checked {
    let mut cursor = table.cursor(0)?;
    let expected = balances.iter().map(|(&account, &balance)| Some(record(account, balance)));
    for (number, expected) in expected.chain([None]).enumerate() {
        if cursor.next()?.map(|row| row.bytes()) != expected.as_deref() {
            return Err(Failure::Mismatch(format!("record {number} of the ledger is wrong")));
        }
    }
    Ok(())
}
