//! The bytes of keys and values.

use crate::ledger::{
    BRANCH_BYTES, Fingerprint, KEY_BYTES, RECORD_BYTES, Record, leading_u32, leading_u64,
};

const STAMP_BYTES: usize = 4;
const IMAGE_BYTES: usize = STAMP_BYTES + RECORD_BYTES - KEY_BYTES;

/// A stamp, which is the snapshot that made this version, and then the record less its key.
/// A stamp alone says that the record did not exist.
#[derive(Clone, Copy)]
pub struct Image {
    bytes: [u8; IMAGE_BYTES],
    length: usize,
}

impl Image {
    pub fn copy(source: &[u8]) -> Self {
        let mut bytes = [0; IMAGE_BYTES];
        bytes[..source.len()].copy_from_slice(source);
        Self { bytes, length: source.len() }
    }

    pub fn absent(stamp: u32) -> Self {
        Self::copy(&stamp.to_be_bytes())
    }

    pub fn new(stamp: u32, record: &Record) -> Self {
        let mut image = Self { length: IMAGE_BYTES, ..Self::absent(stamp) };
        image.bytes[STAMP_BYTES..].copy_from_slice(&record[KEY_BYTES..]);
        image
    }
}

impl AsRef<[u8]> for Image {
    fn as_ref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl std::ops::Deref for Image {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.as_ref()
    }
}

pub fn stamp(image: &[u8]) -> u32 {
    leading_u32(image)
}

/// The branch, if the record exists.
#[inline]
pub fn branch(image: &[u8]) -> Option<u32> {
    (image.len() == IMAGE_BYTES).then(|| leading_u32(&image[STAMP_BYTES..]))
}

/// The record's fingerprint, if it exists.
#[inline]
pub fn contents(key: u64, image: &[u8]) -> Option<Fingerprint> {
    branch(image).map(|branch| Fingerprint::new(key, branch, &image[STAMP_BYTES + BRANCH_BYTES..]))
}

/// A key of a table that groups records by branch or by snapshot.
pub fn grouped(group: u32, key: u64) -> [u8; 12] {
    twelve_bytes(u128::from(group) << 64 | u128::from(key))
}

pub fn ungrouped(bytes: &[u8]) -> (u32, u64) {
    (leading_u32(bytes), leading_u64(&bytes[4..]))
}

/// A key of the table that keeps each record's versions together.
pub fn versioned(key: u64, snapshot: u32) -> [u8; 12] {
    twelve_bytes(u128::from(key) << 32 | u128::from(snapshot))
}

pub fn unversioned(bytes: &[u8]) -> (u64, u32) {
    (leading_u64(bytes), leading_u32(&bytes[KEY_BYTES..]))
}

pub fn snapshot_key(snapshot: u32) -> [u8; 8] {
    u64::from(snapshot).to_be_bytes()
}

fn twelve_bytes(number: u128) -> [u8; 12] {
    *number.to_be_bytes().last_chunk().expect("sixteen bytes")
}
