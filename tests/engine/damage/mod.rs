//! Damaged files: what reads, `verify` and `salvage` make of them.
//!
//! The random tests are seeded. `CTISAM_DAMAGE_SCALE` multiplies the number of their cases.

mod answers;
mod forgery;
pub mod format;
mod random;
pub mod reader;
mod salvage;
mod sample;
mod scratch;
mod verify;

pub use scratch::Scratch;

fn scaled(cases: u64) -> u64 {
    cases * std::env::var("CTISAM_DAMAGE_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// A copy of a file with the bytes at these offsets inverted.
fn flipped(bytes: &[u8], offsets: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    offsets.into_iter().for_each(|at| bytes[at] ^= 0xff);
    bytes
}
