//! A sliding window on an extract's bytes, after decompression and decoding.

use std::io::{self, Cursor, ErrorKind, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::Choice;
use crate::jobs::load::Extract;
use crate::jobs::load::wording::{quoted, refusal};
use crate::remedy::Remedy;
use crate::{Error, Result};

const STEP_BYTES: usize = 256 << 10;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// An extract that is text, in a known encoding.
pub struct Text<'e, 'a> {
    extract: &'e mut Extract<'a>,
    /// `None` is UTF-8.
    encoding: Option<&'static Encoding>,
}

impl<'e, 'a> Text<'e, 'a> {
    /// A byte-order mark overrides `label`.
    pub fn new(extract: &'e mut Extract<'a>, label: Option<&Choice<String>>) -> Result<Self> {
        let mut window = TextWindow::raw(extract)?.unzipped()?;
        let marked = Encoding::for_bom(window.peek(3)?).map(|(encoding, _)| encoding);
        let labelled = match label {
            Some(Choice::Given(label) | Choice::Remembered(label)) => encoding_named(label)?,
            None => UTF_8,
        };
        // Any bytes can be read in most of the old encodings, so no error would show the mistake.
        if let (Some(Choice::Remembered(label)), None) = (label, marked)
            && labelled != UTF_8
            && window.is_utf8_beyond_ascii()?
        {
            return Err(refusal(
                format!("it looks like UTF-8, but the table was last loaded as {}", quoted(label)),
                [
                    Remedy::set_to("encoding", "utf-8").when("if it is that"),
                    Remedy::set_to("encoding", label),
                ],
            ));
        }
        drop(window);
        let encoding = Some(marked.unwrap_or(labelled)).filter(|&encoding| encoding != UTF_8);
        Ok(Self { extract, encoding })
    }

    /// The text from its start, as UTF-8 without a byte-order mark.
    pub fn window(&mut self) -> Result<TextWindow<'_>> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).utf8_passthru(true).strip_bom(true);
        let window =
            TextWindow::raw(self.extract)?.unzipped()?.through(|bytes| decoder.build(bytes));
        Ok(TextWindow { encoding: self.encoding, ..window })
    }
}

pub struct TextWindow<'a> {
    name: String,
    reader: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    start: usize,
    /// The encoding that the bytes were decoded from, unless that is UTF-8.
    encoding: Option<&'static Encoding>,
}

impl<'a> TextWindow<'a> {
    /// The extract's bytes as they are, from the first.
    pub fn raw(extract: &'a mut Extract<'_>) -> Result<Self> {
        let name = extract.name().to_owned();
        let reader = Box::new(extract.bytes()?);
        Ok(Self { name, reader, buffer: Vec::new(), start: 0, encoding: None })
    }

    /// The same stream, decompressed if it is gzip.
    pub fn unzipped(mut self) -> Result<Self> {
        let is_zipped = self.peek(GZIP_MAGIC.len())? == GZIP_MAGIC;
        Ok(if is_zipped { self.through(MultiGzDecoder::new) } else { self })
    }

    fn through<R: Read + 'a>(self, filter: impl FnOnce(Box<dyn Read + 'a>) -> R) -> Self {
        let mut buffered = Cursor::new(self.buffer);
        buffered.set_position(self.start as u64);
        let reader = Box::new(filter(Box::new(buffered.chain(self.reader))));
        Self { reader, buffer: Vec::new(), start: 0, ..self }
    }

    pub fn encoding_name(&self) -> Option<&'static str> {
        self.encoding.map(Encoding::name)
    }

    /// What has been read and not yet consumed.
    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    pub fn consume(&mut self, length: usize) {
        self.start += length;
    }

    /// Makes [`rest`](Self::rest) longer. False at the end of the stream. It grows by a share of
    /// its length, so that a long row which is tried again each time takes linear time.
    pub fn grow(&mut self) -> Result<bool> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let step = STEP_BYTES.max(self.buffer.len() / 2);
        self.buffer.reserve_exact(step);
        let read = self.reader.by_ref().take(step as u64).read_to_end(&mut self.buffer);
        Ok(read.map_err(|error| self.unreadable(error))? > 0)
    }

    /// The next `length` bytes, or all that are left.
    #[inline]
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

    /// Bytes of this stream as text, or else the offset at which they stop being text.
    #[inline]
    pub fn text<'b>(&self, bytes: &'b [u8]) -> Result<&'b str, (usize, Error)> {
        let text = str::from_utf8(bytes).map_err(|error| {
            let at = error.valid_up_to();
            let remedy = Remedy::set_to("encoding", "windows-1252")
                .when("if Windows wrote it in a western language, or else name its own encoding");
            (at, refusal(format!("the byte 0x{:02X} is not UTF-8", bytes[at]), [remedy]))
        })?;
        // The decoder has no strict mode: it leaves this character for what it cannot read.
        match self.encoding.and_then(|encoding| Some((encoding, text.find('\u{fffd}')?))) {
            Some((encoding, at)) => {
                let remedy = Remedy::set("encoding").when("with the name of the file's own");
                Err((at, refusal(format!("this is not {}", encoding.name()), [remedy])))
            }
            None => Ok(text),
        }
    }

    /// Whether the stream has more than ASCII, and goes on from there as UTF-8.
    fn is_utf8_beyond_ascii(&mut self) -> Result<bool> {
        loop {
            self.consume(Encoding::ascii_valid_up_to(self.rest()));
            if !self.rest().is_empty() {
                let sample = self.peek(STEP_BYTES)?;
                let is_cut = |error: std::str::Utf8Error| error.error_len().is_none();
                return Ok(str::from_utf8(sample)
                    .map_or_else(|error| is_cut(error) && sample.len() == STEP_BYTES, |_| true));
            }
            if !self.grow()? {
                return Ok(false);
            }
        }
    }

    fn unreadable(&self, error: io::Error) -> Error {
        use ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        if matches!(error.kind(), InvalidData | InvalidInput | UnexpectedEof) {
            return Error::invalid(format!("it is damaged or cut short ({error}); fetch it again"));
        }
        Error::io("read", Path::new(&self.name))(error)
    }
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(label).or_else(|| known(&label.replace('-', ""))).ok_or_else(|| {
        Error::invalid(format!(
            "{} is not a known encoding, such as windows-1252, latin1, utf-16le or shift_jis",
            quoted(label)
        ))
    })
}
