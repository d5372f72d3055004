//! Byte records as an ISAM unloads them: one a line, or end to end.
//!
//! A record may hold any byte, so a carriage return at the end of a line is dropped only where it
//! cannot be, or by the rest of the file is not, the record's own.

use std::ops::Range;

use super::{Window, refuse};
use crate::load::{Format, Warning};
use crate::{Error, FieldType, Result, SegmentSource, SegmentType, Shape, TableDef};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// What DOS programs put after the last line.
const END_OF_FILE: &[u8] = b"\x1a";
/// How much of the file shows which line end it uses.
const SAMPLED_BYTES: usize = 1 << 20;

pub struct Unloaded<'a> {
    window: Window<'a>,
    format: Format,
    size_bytes: usize,
    is_fixed: bool,
    /// The parts of a record that are known not to be text.
    binary: Vec<Range<usize>>,
    crlf: bool,
    line: u64,
    /// Whether every record so far had its full size.
    all_whole: bool,
    pub(in crate::load) warning: Option<Warning>,
}

impl<'a> Unloaded<'a> {
    pub fn open(mut window: Window<'a>, format: Format, table: &TableDef) -> Result<Self> {
        let (size_bytes, is_fixed) = match table.shape {
            Shape::Fixed(size_bytes) => (size_bytes, true),
            Shape::Variable(max_bytes) if format == Format::Fixed => (max_bytes, false),
            _ => return Err(Error::invalid("binary input needs a table of fixed-length records")),
        };
        let binary = binary_ranges(table);
        let begins_as_text =
            format == Format::Fixed && !binary.iter().any(|range| range.start == 0);
        if begins_as_text && window.peek(BYTE_ORDER_MARK.len())? == BYTE_ORDER_MARK {
            window.consume(BYTE_ORDER_MARK.len());
        }
        let crlf = uses_crlf(window.peek(SAMPLED_BYTES)?, is_fixed.then_some(size_bytes));
        Ok(Self {
            window,
            format,
            size_bytes,
            is_fixed,
            binary,
            crlf,
            line: 0,
            all_whole: true,
            warning: None,
        })
    }

    /// Puts the next record in `record`, and gives its line, or in binary input its number.
    pub fn read(&mut self, record: &mut Vec<u8>) -> Result<Option<u64>> {
        record.clear();
        while record.is_empty() {
            if self.window.peek(1)?.is_empty() {
                return Ok(None);
            }
            self.line += 1;
            match self.format {
                Format::Binary => self.read_binary(record)?,
                _ => self.read_line(record)?,
            }
        }
        if self.is_fixed {
            record.resize(self.size_bytes, b' ');
        }
        Ok(Some(self.line))
    }

    fn read_binary(&mut self, record: &mut Vec<u8>) -> Result<()> {
        record.extend(self.window.peek(self.size_bytes)?);
        self.window.consume(record.len());
        if record.len() == self.size_bytes {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "record {} has only {} of its {} bytes; the file is cut short, is another table's, or \
             has line ends and needs --input-format fixed",
            self.line,
            record.len(),
            self.size_bytes
        )))
    }

    fn read_line(&mut self, record: &mut Vec<u8>) -> Result<()> {
        let size = self.size_bytes;
        let length = self.window.line_length(size + 2)?;
        let line = &self.window.rest()[..length];
        if line == END_OF_FILE && self.line > 1 && size > 1 {
            self.window.consume(length);
            return Ok(());
        }
        let has_end = line.ends_with(b"\n");
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let could_be_whole = if self.is_fixed { line.len() == size } else { line.len() <= size };
        let keeps_return = could_be_whole && !self.crlf && line.len() > 1;
        let line = line.strip_suffix(b"\r").filter(|_| !keeps_return).unwrap_or(line);
        if line.len() > size {
            let problem = format!(
                "the line is longer than a record's {size} bytes; check the table, or give \
                 --input-format binary if the records have no line ends"
            );
            return Err(refuse(self.line, problem));
        }
        // Padding would invent a number, and the likelier cause is a 0x0A inside one.
        let cut = |range: &Range<usize>| range.contains(&line.len());
        if self.is_fixed && !line.is_empty() && self.binary.iter().any(cut) {
            let problem = format!(
                "the line ends after {} of {size} bytes, at a binary field; if records hold line \
                 feeds, unload them without line ends and give --input-format binary",
                line.len()
            );
            return Err(refuse(self.line, problem));
        }
        if self.is_fixed && (1..size).contains(&line.len()) {
            if self.all_whole && self.line > 1 && !has_end {
                self.warning = Some(Warning::CutShort { line: self.line });
            }
            self.all_whole = false;
        }
        record.extend(line);
        self.window.consume(length);
        Ok(())
    }
}

/// Whether every line of `sample` ends in CR LF, and that CR is not simply the last byte of
/// records that all have their `full_size`.
fn uses_crlf(sample: &[u8], full_size: Option<usize>) -> bool {
    let lines = || {
        sample.split_inclusive(|&byte| byte == b'\n').filter_map(|line| line.strip_suffix(b"\n"))
    };
    lines().all(|line| line.ends_with(b"\r")) && lines().any(|line| Some(line.len()) != full_size)
}

fn binary_ranges(table: &TableDef) -> Vec<Range<usize>> {
    let fields = table.columns.iter().filter_map(|column| column.field).filter_map(|field| {
        let is_text =
            matches!(field.kind, FieldType::Alpha | FieldType::Zoned(_) | FieldType::Date);
        (!is_text).then_some(field.offset..field.offset + field.length)
    });
    let segments = table.keys.iter().flat_map(|key| &key.segments).filter_map(|segment| {
        let SegmentSource::Bytes { offset, length, kind } = segment.source else { return None };
        let is_text = matches!(kind, SegmentType::Alpha | SegmentType::NoCase | SegmentType::Zoned);
        (!is_text).then_some(offset..offset + length)
    });
    fields.chain(segments).collect()
}
