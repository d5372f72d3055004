//! Integers, varints and strings. Fixed-width integers are little-endian.

use std::ops::DerefMut;

use smallvec::{Array, SmallVec};

/// A tree key or a small value. Most fit without an allocation.
pub(crate) type KeyBytes = SmallVec<[u8; 40]>;

/// Something that bytes are appended to.
pub(crate) trait Encoder {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self;

    fn u8(&mut self, value: u8) -> &mut Self;

    #[inline]
    fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    #[inline]
    fn u64(&mut self, value: u64) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    /// Seven bits a byte, low bits first; the high bit says that more follow.
    #[inline]
    fn varint(&mut self, value: impl Into<u64>) -> &mut Self {
        let mut value = value.into();
        while value >= 0x80 {
            self.u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.u8(value as u8)
    }

    #[inline]
    fn size(&mut self, value: usize) -> &mut Self {
        self.varint(value as u64)
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.size(text.len()).bytes(text.as_bytes())
    }

    fn optional_text(&mut self, text: Option<&str>) -> &mut Self {
        match text {
            Some(text) => self.u8(1).text(text),
            None => self.u8(0),
        }
    }
}

impl Encoder for Vec<u8> {
    #[inline]
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.extend_from_slice(bytes);
        self
    }

    #[inline]
    fn u8(&mut self, value: u8) -> &mut Self {
        self.push(value);
        self
    }
}

impl<A: Array<Item = u8>> Encoder for SmallVec<A> {
    #[inline]
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.extend_from_slice(bytes);
        self
    }

    #[inline]
    fn u8(&mut self, value: u8) -> &mut Self {
        self.push(value);
        self
    }
}

/// What a key is built in: [`KeyBytes`], or a `Vec`, which is quicker if it is used again.
pub(crate) trait KeyBuffer: Encoder + Extend<u8> + DerefMut<Target = [u8]> {}

impl<T: Encoder + Extend<u8> + DerefMut<Target = [u8]>> KeyBuffer for T {}

/// Counts the bytes that it is given.
pub(crate) struct Measure(pub usize);

impl Encoder for Measure {
    #[inline]
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0 += bytes.len();
        self
    }

    #[inline]
    fn u8(&mut self, value: u8) -> &mut Self {
        self.bytes(&[value])
    }

    #[inline]
    fn varint(&mut self, value: impl Into<u64>) -> &mut Self {
        self.0 += (value.into() | 1).ilog2() as usize / 7 + 1;
        self
    }
}

/// Reads what an [`Encoder`] wrote. The field is what is left.
#[derive(Clone, Copy)]
pub(crate) struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn bytes(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn flag(&mut self) -> Option<bool> {
        self.u8().filter(|&byte| byte <= 1).map(|byte| byte == 1)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    #[inline(always)]
    pub fn varint<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let mut byte = self.u8()?;
        let (mut value, mut shift) = (u64::from(byte & 0x7f), 0);
        while byte >= 0x80 {
            byte = self.u8()?;
            shift += 7;
            value |= u64::from(byte & 0x7f).checked_shl(shift)?;
        }
        value.try_into().ok()
    }

    pub fn text(&mut self) -> Option<&'a str> {
        let length = self.varint()?;
        str::from_utf8(self.bytes(length)?).ok()
    }

    pub fn optional_text(&mut self) -> Option<Option<String>> {
        Some(if self.flag()? { Some(self.text()?.to_owned()) } else { None })
    }

    /// A count, then that many items. Each takes at least a byte, which bounds the allocation.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.varint().filter(|&count: &usize| count <= self.0.len())?;
        (0..count).map(|_| item(self)).collect()
    }
}
