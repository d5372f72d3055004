//! Checksums of answers. They read every byte of every row, and cost little beside any engine.

const ODD_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The checksum of one record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    #[inline]
    pub fn new(key: u64, branch: u32, payload: &[u8]) -> Self {
        let payload: &[u8; 116] = payload.try_into().expect("a whole payload");
        let (words, tail) = payload.as_chunks::<8>();
        let start = key ^ (u64::from(branch) << 32) ^ u64::from(super::leading_u32(tail));
        Self(words.iter().fold(start, |sum, word| sum.wrapping_add(u64::from_le_bytes(*word))))
    }
}

/// The row count and checksum of an answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest {
    rows: u64,
    checksum: u64,
}

impl Digest {
    /// Adds a row. The order of rows counts.
    #[inline]
    pub fn row(&mut self, row: Fingerprint) {
        self.rows += 1;
        self.checksum = mix(self.checksum ^ row.0);
    }

    /// Adds a change, unless it changes nothing. The order of changes does not count: ctisam gives
    /// them in time order, and hand-made history in key order.
    #[inline]
    pub fn change(&mut self, before: Option<Fingerprint>, after: Option<Fingerprint>) {
        if before != after {
            let [before, after] = [before, after].map(|side| side.map_or(0, |row| row.0));
            self.rows += 1;
            self.checksum = self.checksum.wrapping_add(mix(mix(before) ^ after));
        }
    }
}

#[inline]
fn mix(word: u64) -> u64 {
    word.wrapping_mul(ODD_MULTIPLIER).rotate_left(29)
}
