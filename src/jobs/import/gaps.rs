//! The sequence numbers below the watermark that no import has seen yet.
//!
//! A transaction takes its number when it writes and shows it when it commits, so 4 can appear
//! after 5 was imported. A transaction that aborts leaves its gap for good, so gaps expire.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// Gaps remembered for one table. Past this, the oldest are given up.
pub(super) const MAX_GAPS: usize = 10_000;

/// The numbers from `first` through `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Gap {
    pub first: i64,
    pub last: i64,
    /// When it was first noticed, in microseconds since 1970.
    pub since: i64,
}

/// Takes numbers out of a list of gaps, in one ascending pass.
pub(super) struct Sieve {
    ahead: VecDeque<Gap>,
    behind: VecDeque<Gap>,
    expiry: i64,
    abandoned: u64,
}

impl Sieve {
    /// `gaps` ascend. Those noticed before `expiry` get this one last look.
    pub fn new(gaps: impl IntoIterator<Item = Gap>, expiry: i64) -> Self {
        Self { ahead: gaps.into_iter().collect(), behind: VecDeque::new(), expiry, abandoned: 0 }
    }

    pub fn fill(&mut self, number: i64) {
        while let Some(gap) = self.ahead.front().copied().filter(|gap| gap.first <= number) {
            self.ahead.pop_front();
            if gap.first < number {
                self.keep(Gap { last: gap.last.min(number - 1), ..gap });
            }
            if number < gap.last {
                self.ahead.push_front(Gap { first: number + 1, ..gap });
            }
        }
    }

    /// The gaps that remain, and how many were given up before their time.
    pub fn finish(mut self) -> (Vec<Gap>, u64) {
        while let Some(gap) = self.ahead.pop_front() {
            self.keep(gap);
        }
        (self.behind.into(), self.abandoned)
    }

    fn keep(&mut self, gap: Gap) {
        if gap.since >= self.expiry {
            self.behind.push_back(gap);
        }
        if self.behind.len() > MAX_GAPS {
            self.behind.pop_front();
            self.abandoned += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remaining(gaps: &[(i64, i64, i64)], numbers: &[i64]) -> Vec<(i64, i64)> {
        let gaps = gaps.iter().map(|&(first, last, since)| Gap { first, last, since });
        let mut sieve = Sieve::new(gaps, 10);
        numbers.iter().for_each(|&number| sieve.fill(number));
        sieve.finish().0.iter().map(|gap| (gap.first, gap.last)).collect()
    }

    #[test]
    fn numbers_split_gaps_and_old_gaps_expire() {
        let gaps = [(1, 1, 9), (3, 4, 10), (7, 12, 10)];
        assert_eq!(remaining(&gaps, &[2, 7, 9, 9, 12]), [(3, 4), (8, 8), (10, 11)]);
        let all = [(i64::MIN, i64::MAX, 10)];
        assert_eq!(remaining(&all, &[i64::MIN, i64::MAX]), [(i64::MIN + 1, i64::MAX - 1)]);
    }

    #[test]
    fn only_the_newest_gaps_are_kept() {
        let mut sieve = Sieve::new([Gap { first: 0, last: 30_000, since: 0 }], 0);
        (0..=30_000).step_by(2).for_each(|number| sieve.fill(number));
        let (gaps, abandoned) = sieve.finish();
        assert_eq!((gaps.len(), gaps[0].first, abandoned), (MAX_GAPS, 10_001, 5_000));
    }
}
