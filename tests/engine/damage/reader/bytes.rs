//! The notation of the format page.

use std::ops::Range;

/// What is left to read, and where in the file it starts.
#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    pub rest: &'a [u8],
    pub at: usize,
}

impl<'a> Bytes<'a> {
    pub fn from(file: &'a [u8], at: usize) -> Self {
        Self { rest: &file[at..], at }
    }

    pub fn range(self) -> Range<usize> {
        self.at..self.at + self.rest.len()
    }

    pub fn is_empty(self) -> bool {
        self.rest.is_empty()
    }

    pub fn take(&mut self, length: usize) -> Self {
        let taken = Self { rest: &self.rest[..length], at: self.at };
        *self = Self { rest: &self.rest[length..], at: self.at + length };
        taken
    }

    fn array<const N: usize>(&mut self) -> [u8; N] {
        self.take(N).rest.try_into().unwrap()
    }

    pub fn u8(&mut self) -> u8 {
        self.take(1).rest[0]
    }

    pub fn u16(&mut self) -> u16 {
        u16::from_le_bytes(self.array())
    }

    pub fn u32(&mut self) -> u32 {
        u32::from_le_bytes(self.array())
    }

    pub fn u64(&mut self) -> u64 {
        u64::from_le_bytes(self.array())
    }

    pub fn be32(&mut self) -> u32 {
        u32::from_be_bytes(self.array())
    }

    pub fn be64(&mut self) -> u64 {
        u64::from_be_bytes(self.array())
    }

    pub fn varint(&mut self) -> u64 {
        let byte = self.u8();
        u64::from(byte & 0x7f) | if byte < 0x80 { 0 } else { self.varint() << 7 }
    }

    pub fn size(&mut self) -> usize {
        self.varint() as usize
    }

    pub fn flag(&mut self) -> bool {
        [false, true][usize::from(self.u8())]
    }

    pub fn text(&mut self) -> String {
        let length = self.size();
        String::from_utf8(self.take(length).rest.to_vec()).unwrap()
    }

    pub fn optional_text(&mut self) -> Option<String> {
        self.flag().then(|| self.text())
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.varint()).map(|_| read(self)).collect()
    }

    pub fn finish(self) {
        assert!(self.is_empty(), "bytes that the format does not explain, at {}", self.at);
    }
}
