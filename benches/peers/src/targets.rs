//! The workloads, and the speed-up that ctisam aims for in each.

use crate::engines::Kind::{self, CtisamUntracked, Fjall, Lmdb, LmdbByKey, Redb, Sqlite};

pub struct Target {
    pub workload: &'static str,
    pub against: Rivals,
    /// The least speed-up that counts as met.
    pub reach: f64,
    pub goal: f64,
}

pub struct Rivals {
    pub name: &'static str,
    pub engines: &'static [Kind],
}

const ALL: Rivals = Rivals { name: "all", engines: &[Lmdb, LmdbByKey, Redb, Fjall, Sqlite] };
const B_TREES: Rivals = Rivals { name: "B-trees", engines: &[Lmdb, LmdbByKey, Redb, Sqlite] };
const FJALL: Rivals = Rivals { name: "fjall", engines: &[Fjall] };
const UNTRACKED: Rivals = Rivals { name: "untracked", engines: &[CtisamUntracked] };

const fn target(workload: &'static str, against: Rivals, reach: f64, goal: f64) -> Target {
    Target { workload, against, reach, goal }
}

pub const TARGETS: [Target; 19] = [
    target("days", B_TREES, 5.0, 10.0),
    target("days", FJALL, 1.5, 3.0),
    target("days", UNTRACKED, 0.87, 1.0),
    target("commit", B_TREES, 0.8, 1.3),
    target("commit_threads", B_TREES, 2.0, 2.0),
    target("load_sorted", ALL, 0.9, 2.0),
    target("load_random", ALL, 1.5, 3.0),
    target("point", ALL, 0.9, 1.5),
    target("scan", ALL, 0.9, 2.0),
    target("range", ALL, 0.8, 1.5),
    target("branch", ALL, 0.9, 1.5),
    target("changes", ALL, 5.0, 20.0),
    target("net", ALL, 2.0, 5.0),
    target("asof_scan", ALL, 0.9, 1.5),
    target("asof_point", ALL, 0.9, 1.5),
    target("rollback", ALL, 1.0, 3.0),
    target("free", ALL, 0.7, 2.0),
    target("size", ALL, 0.7, 1.0),
    target("size_compact", ALL, 0.9, 1.1),
];

pub fn workloads() -> Vec<&'static str> {
    let mut names: Vec<_> = TARGETS.iter().map(|target| target.workload).collect();
    names.dedup();
    names
}
