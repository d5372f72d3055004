//! The entries of alternate keys, live and retired.
//!
//! An entry appears and leaves at a *stamp*: any sequence that lies between the same two marks as
//! its change. The change's own number will not do while it is open, because folding moves it.

use crate::engine::format::{Decoder, Encoder, KeyBytes, Sequence, Version};
use crate::engine::schema::{KeySpec, Schema};
use crate::error::{Error, Result};

/// A record's key in an alternate index: its value, its place among duplicates, then its id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KeyEntry {
    pub key: KeyBytes,
    value_bytes: usize,
}

impl KeyEntry {
    /// The entry that a version has under a key, unless that is a null key.
    #[inline]
    pub fn of(
        schema: &Schema,
        spec: &KeySpec,
        version: Option<&Version<'_>>,
        id: &[u8],
    ) -> Result<Option<Self>> {
        let Some(version) = version else { return Ok(None) };
        let mut key = KeyBytes::new();
        if !spec.encode(schema.layout_of(version)?, version.contents, &mut key)? {
            return Ok(None);
        }
        let value_bytes = key.len();
        spec.encode_order(version.order, &mut key);
        key.bytes(id);
        Ok(Some(Self { key, value_bytes }))
    }

    /// The part that duplicates share.
    #[inline]
    pub fn value(&self) -> &[u8] {
        &self.key[..self.value_bytes]
    }

    /// Its key in the retired tree.
    pub fn retired_key(&self, left: Sequence) -> KeyBytes {
        let mut key = self.key.clone();
        key.bytes(&left.key());
        key
    }
}

/// What an alternate entry holds, live or retired.
#[derive(Clone, Copy)]
pub(crate) struct EntryValue {
    /// How much of the entry's key is the record id.
    pub id_bytes: usize,
    /// Zero if it has been there since before tracking.
    pub appeared: Sequence,
}

impl EntryValue {
    #[inline]
    pub fn encode(self) -> KeyBytes {
        let mut bytes = KeyBytes::new();
        bytes.size(self.id_bytes).varint(self.appeared.0);
        bytes
    }

    #[inline]
    pub fn decode(value: &[u8]) -> Result<Self> {
        let mut value = Decoder(value);
        let mut decode =
            || Some(Self { id_bytes: value.varint()?, appeared: Sequence(value.varint()?) });
        decode().ok_or_else(|| Error::corrupt("an entry of an alternate key is malformed"))
    }

    #[inline]
    pub fn record_id(self, key: &[u8]) -> &[u8] {
        &key[key.len().saturating_sub(self.id_bytes)..]
    }
}

/// When an entry came into the past tree of a key: a deletion's sequence is its value, and a
/// retired entry's stamp ends its key.
pub(crate) fn past_sequence(key_number: usize, (key, value): (&[u8], &[u8])) -> Option<Sequence> {
    Sequence::ending(if key_number == 0 { value } else { key })
}
