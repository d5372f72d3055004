//! Matching text: wildcards, letter case and padding.
//!
//! A match takes at most the pattern's length times the text's, whatever the wildcards.

use std::cmp::Ordering;

use crate::error::{Error, Result};
use crate::limits::{self, PATTERN_BYTES};

/// The one form into which `like`, `contains` and `starts with` are all translated.
#[derive(Debug)]
pub(super) struct Pattern(Vec<PatternPart>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum PatternPart {
    Byte(u8),
    OneCharacter,
    AnyRun,
}

impl Pattern {
    pub(super) fn like(pattern: &str, escape: Option<char>, no_case: bool) -> Result<Self> {
        limits::check("bytes in a pattern", pattern.len(), PATTERN_BYTES)?;
        let mut pieces = Vec::new();
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            let plain = match character {
                _ if Some(character) == escape => characters.next().ok_or_else(|| {
                    Error::invalid(format!(
                        "the pattern {pattern:?} ends in its escape character; write that twice"
                    ))
                })?,
                '%' | '_' => {
                    pieces.push(if character == '%' {
                        PatternPart::AnyRun
                    } else {
                        PatternPart::OneCharacter
                    });
                    continue;
                }
                _ => character,
            };
            let plain = if no_case { capital(plain) } else { plain };
            pieces.extend(plain.encode_utf8(&mut [0; 4]).bytes().map(PatternPart::Byte));
        }
        Ok(Self(pieces))
    }

    pub(super) fn starting_with(prefix: &[u8]) -> Result<Self> {
        limits::check("bytes in a pattern", prefix.len(), PATTERN_BYTES)?;
        Ok(Self(
            prefix.iter().copied().map(PatternPart::Byte).chain([PatternPart::AnyRun]).collect(),
        ))
    }

    pub(super) fn containing(part: &[u8]) -> Result<Self> {
        let mut pattern = Self::starting_with(part)?;
        pattern.0.insert(0, PatternPart::AnyRun);
        Ok(pattern)
    }

    /// The bytes that every match starts with.
    pub(super) fn prefix(&self) -> Vec<u8> {
        let byte = |piece: &PatternPart| {
            if let PatternPart::Byte(byte) = piece { Some(*byte) } else { None }
        };
        self.0.iter().map_while(byte).collect()
    }

    /// Whether all of `text` matches. Unless it `is_utf8`, each byte is a character.
    pub(super) fn matches(&self, text: &[u8], is_utf8: bool) -> bool {
        let (mut piece, mut at) = (0, 0);
        // On a mismatch only the latest `%` is retried with more text, since it can absorb whatever
        // an earlier one could.
        let mut retry = None;
        loop {
            match (self.0.get(piece), text.get(at)) {
                (None, None) => return true,
                (Some(PatternPart::AnyRun), _) if piece + 1 == self.0.len() => return true,
                (Some(PatternPart::AnyRun), _) => retry = Some((piece, at)),
                (Some(PatternPart::Byte(wanted)), Some(byte)) if wanted == byte => at += 1,
                (Some(PatternPart::OneCharacter), Some(_)) => {
                    let continues = |byte: &&u8| is_utf8 && **byte & 0xc0 == 0x80;
                    at += 1 + text[at + 1..].iter().take_while(continues).count();
                }
                _ => match retry {
                    Some((run, end)) if end < text.len() => {
                        (piece, at) = (run, end + 1);
                        retry = Some((piece, at));
                    }
                    _ => return false,
                },
            }
            piece += 1;
        }
    }
}

/// The capital of a letter, if that is one letter. ASCII and other letters never turn into each
/// other, so on ASCII this agrees with a nocase key.
fn capital(letter: char) -> char {
    let mut capitals = letter.to_uppercase();
    match (capitals.next(), capitals.next()) {
        (Some(capital), None) if capital.is_ascii() == letter.is_ascii() => capital,
        _ => letter,
    }
}

/// The text in capitals. Bytes that are not UTF-8 stay as they are.
pub(super) fn capitals(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_uppercase();
    }
    let mut folded = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        folded.extend(chunk.valid().chars().map(capital).collect::<String>().bytes());
        folded.extend(chunk.invalid());
    }
    folded
}

/// Compares as if the shorter were padded with spaces, which is how an alpha key sorts.
#[inline]
pub(super) fn compare_padded(left: &[u8], right: &[u8]) -> Ordering {
    let shared = left.len().min(right.len());
    let against_spaces = |rest: &[u8]| {
        rest.iter().find(|&&byte| byte != b' ').map_or(Ordering::Equal, |byte| byte.cmp(&b' '))
    };
    left[..shared]
        .cmp(&right[..shared])
        .then_with(|| against_spaces(&left[shared..]))
        .then_with(|| against_spaces(&right[shared..]).reverse())
}
