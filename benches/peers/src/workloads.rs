//! The workloads, and the engines that ctisam is set against in each.

use crate::engines::Kind::{
    self, Ctisam, CtisamColumns, CtisamUntracked, Fjall, Lmdb, LmdbByKey, Redb, Sqlite, Surrealkv,
};

/// Each workload is listed with the speed-ups that are reported for it.
pub const WORKLOADS: [(&str, &[Pairing]); 17] = [
    ("days", &[B_TREES, LSM_TREES, UNTRACKED, COLUMNS]),
    ("commit", &[ALL]),
    ("commit_threads", &[B_TREES, LSM_TREES]),
    ("load_sorted", &[ALL]),
    ("load_random", &[ALL]),
    ("point", &[ALL, COLUMNS]),
    ("scan", &[ALL, COLUMNS]),
    ("range", &[ALL]),
    ("branch", &[ALL]),
    ("changes", &[ALL]),
    ("net", &[ALL]),
    ("asof_scan", &[ALL]),
    ("asof_point", &[ALL]),
    ("rollback", &[ALL]),
    ("free", &[ALL]),
    ("size", &[ALL]),
    ("size_compact", &[ALL]),
];

/// One form of ctisam, and the engines whose best figure is divided by its own.
pub struct Pairing {
    pub subject: Kind,
    pub against: &'static str,
    pub peers: &'static [Kind],
}

const ALL: Pairing = against("all", &[Lmdb, LmdbByKey, Redb, Fjall, Sqlite, Surrealkv]);
const B_TREES: Pairing = against("B-trees", &[Lmdb, LmdbByKey, Redb, Sqlite]);
const LSM_TREES: Pairing = against("fjall, surrealkv", &[Fjall, Surrealkv]);
const UNTRACKED: Pairing = against("untracked", &[CtisamUntracked]);
const COLUMNS: Pairing = Pairing { subject: CtisamColumns, against: "bytes", peers: &[Ctisam] };

const fn against(against: &'static str, peers: &'static [Kind]) -> Pairing {
    Pairing { subject: Ctisam, against, peers }
}

pub fn names() -> Vec<&'static str> {
    WORKLOADS.iter().map(|&(name, _)| name).collect()
}
