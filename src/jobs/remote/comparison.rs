//! The result of comparing a copy with its original.

/// How a copy of a table differs from the original. All counts are zero if the two are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// Rows that the copy lacks.
    pub missing: u64,
    /// Rows that only the copy has.
    pub extra: u64,
    /// Rows that both have, with other values.
    pub different: u64,
    /// The key of one row that differs.
    pub example: Option<String>,
}

impl Comparison {
    /// Whether both sides hold the same rows.
    pub fn is_equal(&self) -> bool {
        self.missing + self.extra + self.different == 0
    }
}
