//! Splits one row of delimited text into cells.
//!
//! It is strict where CSV libraries are lenient: a quote that is not closed at the end of its cell
//! would swallow the rows after it unnoticed.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::limits;

/// How a cell can hold a separator, a line end or a quote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quoting {
    /// In quotes, within which a quote is doubled.
    Standard,
    /// The same, or after this character. Before any other, the character stands for itself.
    Escaped(u8),
    /// It cannot, and a quote is a character like any other.
    Never,
}

/// What stands between a separator and the cell after it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Padding {
    Nothing,
    OneSpace,
    Blanks,
}

#[derive(Clone, Copy)]
pub struct Splitter {
    pub delimiter: u8,
    pub quoting: Quoting,
    pub padding: Padding,
}

/// Where a cell lies in its row.
#[derive(Clone)]
pub struct Span {
    /// The cell without its quotes and padding.
    pub place: Range<usize>,
    /// The first byte after the separator.
    pub start: usize,
    pub has_escapes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Split {
    /// A row of this many bytes, without its line end.
    Row(usize),
    /// The cell after those found opens a quote, and does not end with the closing one.
    Misquoted,
    TooWide,
    /// The row goes on after the text that was given.
    Unfinished,
}

impl Splitter {
    /// Puts into `spans` the cells of the row with which `text` begins. `is_all` says that no more
    /// text will follow.
    pub fn split(self, text: &[u8], is_all: bool, spans: &mut Vec<Span>) -> Split {
        spans.clear();
        let mut start = 0;
        while spans.len() <= limits::COLUMNS {
            let first = match self.padding {
                Padding::OneSpace if start > 0 && text.get(start) == Some(&b' ') => start + 1,
                Padding::Blanks => self.after_blanks(text, start),
                _ => start,
            };
            let (span, end) = if self.quoting != Quoting::Never && text.get(first) == Some(&b'"') {
                let Some(span) = self.quoted(text, start, first + 1) else {
                    return if is_all { Split::Misquoted } else { Split::Unfinished };
                };
                let end = self.after_blanks(text, span.place.end + 1);
                (span, end)
            } else {
                let span = self.bare(text, start, first);
                let end = span.place.end;
                (span, end)
            };
            match text.get(end) {
                None if !is_all => return Split::Unfinished,
                Some(&byte) if byte == self.delimiter => spans.push(span),
                None | Some(b'\r' | b'\n') => {
                    spans.push(span);
                    return if spans.len() > limits::COLUMNS {
                        Split::TooWide
                    } else {
                        Split::Row(end)
                    };
                }
                Some(_) => return Split::Misquoted,
            }
            start = end + 1;
        }
        Split::TooWide
    }

    fn after_blanks(self, text: &[u8], from: usize) -> usize {
        let is_blank = |&&byte: &&u8| matches!(byte, b' ' | b'\t') && byte != self.delimiter;
        from + text[from..].iter().take_while(is_blank).count()
    }

    #[inline]
    fn bare(self, text: &[u8], start: usize, first: usize) -> Span {
        let (mut end, mut has_escapes) = (first, false);
        if let Quoting::Escaped(_) = self.quoting {
            while text.get(end).is_some_and(|&byte| !self.ends_cell(byte)) {
                let is_escape = self.is_escape(&text[end..]);
                (end, has_escapes) = (end + 1 + usize::from(is_escape), has_escapes || is_escape);
            }
        } else {
            end += self.bare_length(&text[first..]);
        }
        Span { place: first..end, start, has_escapes }
    }

    /// Looks at eight bytes at a time. Cells are too short for a call of `memchr` to pay.
    #[inline]
    fn bare_length(self, text: &[u8]) -> usize {
        const ONES: u64 = u64::MAX / 0xff;
        let mut rest = text;
        while let Some((word, after)) = rest.split_first_chunk() {
            // The lowest bit that this sets is in the first byte that equals `byte`.
            let marks = |byte: u8| {
                let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
                differences.wrapping_sub(ONES) & !differences & (ONES << 7)
            };
            match marks(self.delimiter) | marks(b'\r') | marks(b'\n') {
                0 => rest = after,
                found => return text.len() - rest.len() + found.trailing_zeros() as usize / 8,
            }
        }
        text.len() - rest.len() + rest.iter().take_while(|&&byte| !self.ends_cell(byte)).count()
    }

    /// `None` if the quote is not closed.
    fn quoted(self, text: &[u8], start: usize, first: usize) -> Option<Span> {
        let escape = if let Quoting::Escaped(escape) = self.quoting { escape } else { b'"' };
        let (mut end, mut has_escapes) = (first, false);
        loop {
            end += memchr::memchr2(b'"', escape, &text[end..])?;
            match &text[end..] {
                rest if rest.starts_with(b"\"\"") || self.is_escape(rest) => {
                    (end, has_escapes) = (end + 2, true);
                }
                [b'"', ..] => return Some(Span { place: first..end, start, has_escapes }),
                _ => end += 1,
            }
        }
    }

    #[inline]
    fn ends_cell(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\r' || byte == b'\n'
    }

    /// Whether `text` begins with the escape character and one that needs it.
    fn is_escape(self, text: &[u8]) -> bool {
        let (Quoting::Escaped(escape), &[first, second, ..]) = (self.quoting, text) else {
            return false;
        };
        first == escape && (second == escape || second == b'"' || self.ends_cell(second))
    }

    /// The text of a cell of `row`.
    #[inline]
    pub fn cell<'a>(self, row: &'a str, span: &Span) -> Cow<'a, str> {
        let mut rest = &row[span.place.clone()];
        if !span.has_escapes {
            return rest.into();
        }
        let is_quoted = row[span.start..span.place.start].ends_with('"');
        let mut text = String::with_capacity(rest.len());
        while !rest.is_empty() {
            let is_pair = self.is_escape(rest.as_bytes()) || is_quoted && rest.starts_with("\"\"");
            let mut characters = rest[usize::from(is_pair)..].chars();
            text.extend(characters.next());
            rest = characters.as_str();
        }
        text.into()
    }
}
