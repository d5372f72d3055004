//! The engine's budgets: how much it keeps in memory, and how much work it lets gather.
//!
//! None of them changes an answer or the format. The crash tests run the same code with small ones,
//! so that a few records reach every path that millions otherwise would.

pub(crate) struct Tuning {
    /// Changed tree pages that a transaction keeps in memory. Past them it writes them out early.
    pub draft_pages: usize,
    /// Changed tree pages that commits keep in shared memory. Past them, all go to the file.
    pub arena_pages: usize,
    /// Frames that a transaction keeps in memory. Past them its commit is a checkpoint.
    pub frame_bytes: usize,
    /// Frames that recovery may have to replay. The pages that a checkpoint holds need no budget of
    /// their own, since they are at most one copy of the trees.
    pub replay_bytes: u64,
    /// Dead versions that are subtracted from their slabs at a time.
    pub dead_versions: usize,
    /// Less dead space than this is not worth the checkpoint that cleaning ends in.
    pub least_dead_bytes: u64,
    /// Index entries that a bulk store gathers, over all keys, before it sorts and inserts them.
    pub sorted_bytes: usize,
    /// The same for primary keys that arrive in order, which go in while they are still in the cache.
    pub ascending_bytes: usize,
    /// About how many of those entries are sorted together, where keys are spread evenly.
    pub bucket_entries: usize,
    /// Values of unique keys that wait to be checked. Past them, their whole keys are checked instead.
    pub collisions: usize,
    /// Sequences for which one pass over the changes notes each record's origin, at eight bytes each.
    pub origins: u64,
}

impl Tuning {
    pub const USUAL: Self = Self {
        draft_pages: 24 << 10,
        arena_pages: 28 << 10,
        frame_bytes: 8 << 20,
        replay_bytes: 64 << 20,
        dead_versions: 1 << 18,
        least_dead_bytes: 512 << 10,
        sorted_bytes: 32 << 20,
        ascending_bytes: 128 << 10,
        bucket_entries: 256,
        collisions: 1 << 17,
        origins: 8 << 20,
    };
}
