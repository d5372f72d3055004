//! Splits one row of delimited text into cells, and says whether its quotes were in order.

use std::ops::Range;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

pub struct Splitter {
    parser: Reader,
    quoting: bool,
    /// The cells, unquoted and end to end, in the first `written` bytes.
    output: Vec<u8>,
    written: usize,
    /// Where each cell ends, in the first `count` items.
    ends: Vec<usize>,
    count: usize,
}

impl Splitter {
    pub fn new(delimiter: u8, quoting: bool) -> Self {
        let parser = ReaderBuilder::new().delimiter(delimiter).quoting(quoting).build();
        let mut splitter = Self {
            parser,
            quoting,
            output: vec![0; 1024],
            written: 0,
            ends: vec![0; 64],
            count: 0,
        };
        splitter.reset();
        splitter
    }

    /// Forgets a row that was left unfinished.
    pub fn reset(&mut self) {
        self.parser.reset();
        // The parser drops a byte-order mark from its first input, which would put the cells out
        // of step with the raw row. A blank line goes first instead.
        self.feed(b"\n");
        self.begin();
    }

    pub fn begin(&mut self) {
        (self.written, self.count) = (0, 0);
    }

    /// Reads on in the row. Gives the bytes taken, the first of a line end among them, and whether
    /// the row is complete. Empty input stands for the end of the stream.
    pub fn feed(&mut self, input: &[u8]) -> (usize, bool) {
        let mut taken = 0;
        loop {
            let (output, ends) = (&mut self.output[self.written..], &mut self.ends[self.count..]);
            let (result, read, written, count) =
                self.parser.read_record(&input[taken..], output, ends);
            taken += read;
            self.written += written;
            self.count += count;
            match result {
                ReadRecordResult::OutputFull => self.output.resize(self.output.len() * 2, 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(self.ends.len() * 2, 0),
                ReadRecordResult::InputEmpty => return (taken, false),
                ReadRecordResult::Record | ReadRecordResult::End => return (taken, true),
            }
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// All the cells, end to end.
    pub fn bytes(&self) -> &[u8] {
        &self.output[..self.written]
    }

    /// The place of each cell in [`bytes`](Self::bytes).
    pub fn places(&self) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        self.ends[..self.count].iter().map(move |&end| std::mem::replace(&mut start, end)..end)
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.places().map(|place| &self.output[place])
    }

    /// Whether the parser took quotes out of `raw`, the row without its line end.
    pub fn was_quoted(&self, raw: &[u8]) -> bool {
        self.quoting && raw.len() + 1 != self.written + self.count
    }

    /// The first cell of `raw` that opens a quote and does not end with the closing one.
    ///
    /// The parser accepts anything, so such a quote would swallow the rows after it unnoticed.
    pub fn misquoted(&self, raw: &[u8]) -> Option<usize> {
        let (mut at, mut first_doubled) = (0, None);
        for (place, cell) in self.cells().enumerate() {
            if raw.get(at) == Some(&b'"') {
                let doubled = cell.iter().filter(|&&byte| byte == b'"').count();
                first_doubled = first_doubled.or((doubled > 0).then_some(place));
                at += doubled + 2;
                if raw.get(at + cell.len() - 1) != Some(&b'"') {
                    return Some(place);
                }
            }
            at += cell.len() + 1;
        }
        (at != raw.len() + 1).then(|| first_doubled.unwrap_or(0))
    }
}
