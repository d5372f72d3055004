//! A table's history, worked out by comparing each of its full copies with the one before.

use std::collections::BTreeMap;

use ctisam::{ChangeKind, RecordId};

use super::model::{Mark, Model};
use super::schema::{Column, Shown, show};
use super::table::{Identity, Image, Table, Tick, Version};

/// Inserts, updates and deletes.
pub type Tally = [u64; 3];

pub fn tally(kinds: impl IntoIterator<Item = ChangeKind>) -> Tally {
    let mut tally = [0; 3];
    kinds.into_iter().for_each(|kind| tally[kind_bit(Some(kind)).ilog2() as usize] += 1);
    tally
}

fn kind_bit(kind: Option<ChangeKind>) -> u8 {
    match kind {
        None => 0x00,
        Some(ChangeKind::Insert) => 0x01,
        Some(ChangeKind::Update) => 0x02,
        Some(_) => 0x04,
    }
}

/// All that a row and its `CTInfo` say.
#[derive(Clone, Debug, PartialEq)]
pub struct Described {
    pub id: RecordId,
    pub values: Shown,
    pub state: u8,
    pub snapshot: Option<u64>,
    pub older: Option<(u8, Shown)>,
    pub newer: Option<u8>,
}

/// A row of Changes or NetChange.
#[derive(Debug, PartialEq)]
pub struct Change {
    pub kind: Option<ChangeKind>,
    pub before: Option<Shown>,
    pub row: Described,
}

/// One retained version of a record, or its deletion.
struct Link<'a> {
    kind: Option<ChangeKind>,
    version: &'a Version,
    /// The first moment that shows it.
    moment: usize,
}

/// Moments are numbered from the table's oldest valid mark. The last one is now.
pub struct History<'a> {
    pub marks: Vec<Mark>,
    pub images: Vec<&'a Image>,
    chains: BTreeMap<&'a Identity, Vec<Link<'a>>>,
}

impl<'a> History<'a> {
    pub fn of(model: &'a Model, table: &'a Table) -> Self {
        let mark = |(&tick, _): (&Tick, _)| {
            let known = model.marks.iter().find(|mark| mark.tick == tick);
            known.cloned().unwrap_or(Mark { tick, ..Mark::default() })
        };
        let marks: Vec<Mark> = table
            .past
            .range(table.untracked_change..)
            .filter(|_| table.tracked)
            .map(mark)
            .collect();
        let past = marks.iter().map(|mark| &*table.past[&mark.tick]);
        let images: Vec<&Image> = past.chain([&table.now]).collect();
        let mut chains: BTreeMap<_, Vec<Link<'a>>> = BTreeMap::new();
        for (moment, image) in images.iter().enumerate() {
            let previous = moment.checked_sub(1).map(|previous| &images[previous].records);
            for (identity, version) in &image.records {
                let kind = match previous.map(|records| records.get(identity)) {
                    None => None,
                    Some(None) => Some(ChangeKind::Insert),
                    Some(Some(old)) if old.changed == version.changed => continue,
                    Some(Some(_)) => Some(ChangeKind::Update),
                };
                chains.entry(identity).or_default().push(Link { kind, version, moment });
            }
            for (identity, version) in image.deleted.iter().filter(|_| moment > 0) {
                let kind = Some(ChangeKind::Delete);
                chains.entry(identity).or_default().push(Link { kind, version, moment });
            }
        }
        Self { marks, images, chains }
    }

    pub fn now(&self) -> usize {
        self.marks.len()
    }

    /// The changes after one tick, up to a mark's tick or to now.
    pub fn tally(&self, after: Tick, through: Option<Tick>) -> Tally {
        let within = |link: &&Link<'_>| {
            link.version.changed > after && through.is_none_or(|end| link.version.changed < end)
        };
        tally(self.chains.values().flatten().filter(within).filter_map(|link| link.kind))
    }

    /// Every record's whole history, oldest first, in primary-key order.
    pub fn chains(&self) -> Vec<Vec<Described>> {
        let columns = &self.images[self.now()].columns;
        let whole = |chain: &Vec<Link<'_>>| {
            (0..chain.len())
                .map(|at| self.describe(chain, at, at.checked_sub(1), columns))
                .collect()
        };
        self.chains.values().map(whole).collect()
    }

    /// The table at a moment, in primary-key order.
    pub fn snapshot(&self, moment: usize) -> Vec<Described> {
        let row = |identity: &Identity| {
            let chain = &self.chains[identity];
            let at = standing(chain, moment).expect("the image holds the record");
            self.describe(chain, at, at.checked_sub(1), &self.images[moment].columns)
        };
        self.images[moment].records.keys().map(row).collect()
    }

    pub fn changes(&self, from: usize, to: usize) -> Vec<Change> {
        let columns = &self.images[to].columns;
        let mut changes = BTreeMap::new();
        for chain in self.chains.values() {
            for (at, link) in chain.iter().enumerate() {
                if from < link.moment && link.moment <= to {
                    let row = self.describe(chain, at, at.checked_sub(1), columns);
                    changes.insert(link.version.changed, change(link.kind, row));
                }
            }
        }
        changes.into_values().collect()
    }

    pub fn net_change(&self, from: usize, to: usize) -> Vec<Change> {
        let columns = &self.images[to].columns;
        let mut changes = BTreeMap::new();
        for (&identity, chain) in &self.chains {
            let at = |moment: usize| {
                Some(show(columns, &self.images[moment].records.get(identity)?.contents))
            };
            let kind = match (at(from), at(to)) {
                (before, after) if before == after => continue,
                (None, _) => Some(ChangeKind::Insert),
                (_, None) => Some(ChangeKind::Delete),
                _ => Some(ChangeKind::Update),
            };
            let last = chain.iter().rposition(|link| link.moment <= to).expect("it changed");
            let mut row = self.describe(chain, last, standing(chain, from), columns);
            row.state = row.state & 0xf0 | kind_bit(kind);
            changes.insert(chain[last].version.changed, change(kind, row));
        }
        changes.into_values().collect()
    }

    fn describe(
        &self,
        chain: &[Link<'_>],
        at: usize,
        older: Option<usize>,
        columns: &[Column],
    ) -> Described {
        let link = &chain[at];
        let plain_state = |at: usize| state(chain, at, at > 0);
        let closing = self.marks[link.moment..].iter().find_map(|mark| mark.number);
        Described {
            id: link.version.id.clone(),
            values: show(columns, &link.version.contents),
            state: state(chain, at, older.is_some()),
            snapshot: closing.filter(|_| link.kind.is_some()),
            older: older.map(|at| (plain_state(at), show(columns, &chain[at].version.contents))),
            newer: (at + 1 < chain.len()).then(|| plain_state(at + 1)),
        }
    }
}

/// Which link is the record at a moment, if it existed then.
fn standing(chain: &[Link<'_>], moment: usize) -> Option<usize> {
    let at = chain.iter().rposition(|link| link.moment <= moment)?;
    (chain[at].kind != Some(ChangeKind::Delete)).then_some(at)
}

fn state(chain: &[Link<'_>], at: usize, has_older: bool) -> u8 {
    let modified_by = match chain.get(at + 1).and_then(|next| next.kind) {
        Some(ChangeKind::Delete) => 0x10,
        Some(ChangeKind::Update) => 0x20,
        _ => 0x00,
    };
    kind_bit(chain[at].kind) | modified_by | if has_older { 0x40 } else { 0x00 }
}

fn change(kind: Option<ChangeKind>, row: Described) -> Change {
    let superseded = row.older.as_ref().filter(|_| kind != Some(ChangeKind::Insert));
    Change { kind, before: superseded.map(|(_, values)| values.clone()), row }
}
