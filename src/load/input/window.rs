//! A sliding window on an extract's bytes, after decompression and decoding.

use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::load::report::quoted;
use crate::{Error, Result};

const STEP_BYTES: u64 = 256 << 10;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

pub struct Window<'a> {
    name: &'a str,
    reader: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    start: usize,
    /// The encoding that the bytes were decoded from, unless that is UTF-8.
    encoding: Option<&'static Encoding>,
}

impl<'a> Window<'a> {
    /// The bytes as they are.
    pub fn new(name: &'a str, reader: impl Read + 'a) -> Self {
        Self { name, reader: Box::new(reader), buffer: Vec::new(), start: 0, encoding: None }
    }

    /// The same stream, decompressed if it is gzip.
    pub fn unzipped(mut self) -> Result<Self> {
        if !self.peek(GZIP_MAGIC.len())?.starts_with(GZIP_MAGIC) {
            return Ok(self);
        }
        Ok(Self::new(self.name, MultiGzDecoder::new(self.into_reader())))
    }

    /// The same stream as UTF-8, without a byte-order mark, which overrides `label`.
    pub fn decoded(mut self, label: Option<&str>) -> Result<Self> {
        let labelled = label.map(encoding_named).transpose()?;
        let marked = Encoding::for_bom(self.peek(3)?).map(|(encoding, _)| encoding);
        let encoding = marked.or(labelled).filter(|&encoding| encoding != UTF_8);
        let name = self.name;
        let reader = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(self.into_reader());
        Ok(Self { encoding, ..Self::new(name, reader) })
    }

    fn into_reader(self) -> impl Read + 'a {
        let mut buffered = Cursor::new(self.buffer);
        buffered.set_position(self.start as u64);
        buffered.chain(self.reader)
    }

    pub fn name(&self) -> &'a str {
        self.name
    }

    /// What has been read and not yet consumed.
    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    pub fn consume(&mut self, length: usize) {
        self.start += length;
    }

    /// Makes [`rest`](Self::rest) longer. False at the end of the stream.
    pub fn grow(&mut self) -> Result<bool> {
        self.buffer.drain(..self.start);
        self.start = 0;
        self.buffer.reserve(STEP_BYTES as usize);
        let read = self.reader.by_ref().take(STEP_BYTES).read_to_end(&mut self.buffer);
        Ok(read.map_err(|error| self.unreadable(error))? > 0)
    }

    /// The next `length` bytes, or all that are left.
    pub fn peek(&mut self, length: usize) -> Result<&[u8]> {
        while self.rest().len() < length && self.grow()? {}
        Ok(self.rest().get(..length).unwrap_or(self.rest()))
    }

    /// The length of the next line, with its line feed; 0 at the end of the stream. The search
    /// stops once it has passed `limit`.
    pub fn line_length(&mut self, limit: usize) -> Result<usize> {
        let mut searched = 0;
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.rest()[searched..]) {
                return Ok(searched + end + 1);
            }
            searched = self.rest().len();
            if searched > limit || !self.grow()? {
                return Ok(searched);
            }
        }
    }

    /// Bytes of this stream as text, or where they stop being text and what to do about it.
    pub fn text<'b>(&self, bytes: &'b [u8]) -> Result<&'b str, (usize, String)> {
        let advice = "name the file's encoding with --encoding, such as --encoding windows-1252";
        let text = str::from_utf8(bytes).map_err(|error| {
            let at = error.valid_up_to();
            (at, format!("the byte 0x{:02X} is not UTF-8; {advice}", bytes[at]))
        })?;
        // The decoder has no strict mode: it leaves this character for what it cannot read.
        match self.encoding.and_then(|encoding| Some((encoding, text.find('\u{fffd}')?))) {
            Some((encoding, at)) => Err((at, format!("this is not {}; {advice}", encoding.name()))),
            None => Ok(text),
        }
    }

    fn unreadable(&self, error: io::Error) -> Error {
        use ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        if matches!(error.kind(), InvalidData | InvalidInput | UnexpectedEof) {
            return Error::invalid(format!("it is damaged or cut short ({error}); fetch it again"));
        }
        Error::io("read", Path::new(self.name))(error)
    }
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(label).or_else(|| known(&label.replace('-', ""))).ok_or_else(|| {
        Error::invalid(format!(
            "{} is not a known encoding; give --encoding a name such as windows-1252, latin1, \
             utf-16le or shift_jis",
            quoted(label)
        ))
    })
}
