//! Values of any length, as numbered chunks under one key. A short chunk is the last.
//!
//! No blob's key may be the start of another's.

use std::borrow::Cow;

use super::Pages;
use crate::engine::format::{Encoder, KeyBytes, PageRef};
use crate::error::{Error, Result};

const CHUNK_BYTES: usize = 1_000;

fn chunk_key(key: &[u8], chunk: u32) -> KeyBytes {
    let mut bytes = KeyBytes::from_slice(key);
    bytes.bytes(&chunk.to_be_bytes());
    bytes
}

impl Pages {
    pub fn blob(&self, root: PageRef, key: &[u8]) -> Result<Option<Cow<'_, [u8]>>> {
        let Some(mut chunk) = self.get(root, &chunk_key(key, 0))? else { return Ok(None) };
        let (mut blob, mut number) = (Cow::Borrowed(chunk), 0);
        while chunk.len() == CHUNK_BYTES {
            number += 1;
            let next = self.get(root, &chunk_key(key, number))?;
            chunk = next.ok_or_else(|| Error::corrupt("a long catalog value is cut short"))?;
            blob.to_mut().extend_from_slice(chunk);
        }
        Ok(Some(blob))
    }

    pub fn insert_blob(&mut self, root: &mut PageRef, key: &[u8], blob: &[u8]) -> Result<()> {
        let last = blob.len() / CHUNK_BYTES;
        for (number, chunk) in blob.chunks(CHUNK_BYTES).chain([&[][..]]).take(last + 1).enumerate()
        {
            self.insert(root, &chunk_key(key, number as u32), chunk)?;
        }
        self.remove_range(root, &chunk_key(key, last as u32 + 1), &chunk_key(key, u32::MAX))
    }

    pub fn remove_blob(&mut self, root: &mut PageRef, key: &[u8]) -> Result<()> {
        self.remove_range(root, &chunk_key(key, 0), &chunk_key(key, u32::MAX))
    }
}
