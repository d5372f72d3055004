//! The syntax that XDL and FDL share: sections of `KEYWORD value` entries.
//!
//! Abbreviations are spelt out here, so the rest of the module sees whole keywords, each at most
//! once a section.

use std::collections::BTreeMap;

use super::{number, numbered_lines, quoted, refuse};
use crate::{Result, limits};

/// Keywords that have no effect are listed too, since they decide what an abbreviation can mean.
const FILE_KEYWORDS: &str = "NAME KEYS TRACK_CHANGES ROLLBACK ADDRESSING PAGE_SIZE DENSITY \
    ERASE_ON_DELETE NETWORK_ENCRYPT SIZE_LIMIT RECORD_LIMIT STORED_GRFA RESILIENT FULLRESILIENT \
    TEXT TEXT_ALLOCATION";
const RECORD_KEYWORDS: &str = "SIZE FORMAT COMPRESS_DATA STATIC_RFA PORT_INT";
const KEY_KEYWORDS: &str = "START LENGTH TYPE ORDER NAME DUPLICATES DUPLICATE_ORDER MODIFIABLE \
    NULL VALUE_NULL SEED DENSITY POSITION CHANGES NULL_KEY NULL_VALUE \
    SEG0_POSITION SEG1_POSITION SEG2_POSITION SEG3_POSITION \
    SEG4_POSITION SEG5_POSITION SEG6_POSITION SEG7_POSITION \
    SEG0_LENGTH SEG1_LENGTH SEG2_LENGTH SEG3_LENGTH \
    SEG4_LENGTH SEG5_LENGTH SEG6_LENGTH SEG7_LENGTH";
/// The sections of an FDL file that say nothing about records or keys.
const OTHER_SECTIONS: &str = "ACCESS ANALYSIS_OF_AREA ANALYSIS_OF_KEY AREA CONNECT DATE JOURNAL \
    NETWORK SHARING SYSTEM";
/// Unknown keywords that are reported. A file with more is hardly a definition.
const UNKNOWN_REPORTED: usize = 20;

/// One keyword and its value.
#[derive(Clone, Copy)]
pub(super) struct Keyword<'a> {
    pub line: usize,
    pub keyword: &'static str,
    pub value: &'a str,
}

impl<'a> Keyword<'a> {
    pub fn number(self) -> Result<usize> {
        number(self.line, self.keyword, self.value)
    }

    /// The value without its quotes, if it has them.
    pub fn string(self) -> Option<&'a str> {
        ['"', '\''].iter().find_map(|&quote| self.value.strip_prefix(quote)?.strip_suffix(quote))
    }

    /// The items of a colon list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.value.split(':').map(move |item| Self { value: item.trim(), ..self })
    }

    /// The meaning of the one choice that the value spells or abbreviates.
    pub fn choice<T: Copy>(self, choices: &[(&'static str, T)]) -> Result<T> {
        let names = || choices.iter().map(|&(name, _)| name);
        let found = spellings(self.value, names());
        let chosen = choices.iter().find(|(name, _)| found == [*name]);
        chosen.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let wanted = if found.is_empty() { names().collect() } else { found };
            let (keyword, value) = (self.keyword, quoted(self.value));
            refuse(self.line, format!("{keyword} is {value}; write one of {}", wanted.join(", ")))
        })
    }

    pub fn is_yes(self) -> Result<bool> {
        self.choice(&[("yes", true), ("no", false), ("true", true), ("false", false)])
    }
}

/// The entries of one key, or those of the file and its record.
#[derive(Default)]
pub(super) struct Section<'a> {
    /// Where it begins.
    pub line: usize,
    entries: Vec<Keyword<'a>>,
}

impl<'a> Section<'a> {
    pub fn get(&self, keyword: &str) -> Option<Keyword<'a>> {
        self.entries.iter().copied().find(|entry| entry.keyword == keyword)
    }

    pub fn is_yes(&self, keyword: &str, default: bool) -> Result<bool> {
        self.get(keyword).map_or(Ok(default), Keyword::is_yes)
    }

    fn add(&mut self, entry: Keyword<'a>) -> Result<()> {
        // A file may list any number of portable integers.
        match self.get(entry.keyword) {
            None => self.entries.push(entry),
            Some(_) if entry.keyword == "PORT_INT" => {}
            Some(first) => return Err(repeated(entry.line, entry.keyword, first.line)),
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
enum Within {
    #[default]
    File,
    Record,
    Key(usize),
    Other,
}

/// A whole definition, sorted into sections.
#[derive(Default)]
pub(super) struct Sections<'a> {
    pub file: Section<'a>,
    pub keys: BTreeMap<usize, Section<'a>>,
    /// Words that are no keyword, with their lines.
    pub unknown: Vec<(usize, &'a str)>,
    place: Within,
}

impl<'a> Sections<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut sections = Self::default();
        for (line, text) in numbered_lines(text) {
            for entry in split_entries(text) {
                let (word, value) = split_entry(entry);
                sections.take(line, word, value.trim())?;
            }
        }
        Ok(sections)
    }

    fn take(&mut self, line: usize, word: &'a str, value: &'a str) -> Result<()> {
        let has_only_a_number = value.bytes().all(|byte| byte.is_ascii_digit());
        if has_only_a_number && listed(OTHER_SECTIONS, word).is_some() {
            self.place = Within::Other;
            return Ok(());
        }
        let Some(keyword) = self.keyword(line, word, value)? else {
            if !matches!(self.place, Within::Other) && self.unknown.len() < UNKNOWN_REPORTED {
                self.unknown.push((line, word));
            }
            return Ok(());
        };
        let entry = Keyword { line, keyword, value };
        match (keyword, self.place) {
            ("FILE", _) => self.place = Within::File,
            ("RECORD", _) => self.place = Within::Record,
            ("KEY", _) => self.begin_key(entry)?,
            (_, Within::Key(key)) if listed(KEY_KEYWORDS, keyword).is_some() => {
                self.keys.entry(key).or_default().add(entry)?;
            }
            _ if listed(FILE_KEYWORDS, keyword).or(listed(RECORD_KEYWORDS, keyword)).is_some() => {
                self.file.add(entry)?;
            }
            _ => return Err(refuse(line, format!("{keyword} belongs under a KEY line; add one"))),
        }
        Ok(())
    }

    /// What `word` stands for. Only a keyword of the present section can be abbreviated.
    fn keyword(&self, line: usize, word: &str, value: &str) -> Result<Option<&'static str>> {
        let whole = [FILE_KEYWORDS, RECORD_KEYWORDS, KEY_KEYWORDS]
            .iter()
            .find_map(|keywords| listed(keywords, word));
        let own = match self.place {
            Within::Other => "",
            _ if whole.is_some() => return Ok(whole),
            Within::File => FILE_KEYWORDS,
            Within::Record => RECORD_KEYWORDS,
            Within::Key(_) => KEY_KEYWORDS,
        };
        let candidates = if value.is_empty() { "FILE RECORD" } else { own };
        match spellings(word, candidates.split(' ').chain(["KEY"]))[..] {
            [] => Ok(None),
            [keyword] => Ok(Some(keyword)),
            ref several => {
                let (word, several) = (quoted(word), several.join(" or "));
                Err(refuse(line, format!("{word} could be {several}; write more of it")))
            }
        }
    }

    fn begin_key(&mut self, entry: Keyword<'a>) -> Result<()> {
        let key = entry.number()?;
        if key >= limits::KEYS {
            let last = limits::KEYS - 1;
            return Err(refuse(entry.line, format!("keys are numbered 0 to {last}, not {key}")));
        }
        self.place = Within::Key(key);
        match self.keys.insert(key, Section { line: entry.line, entries: Vec::new() }) {
            Some(first) => Err(repeated(entry.line, &format!("KEY {key}"), first.line)),
            None => Ok(()),
        }
    }
}

fn repeated(line: usize, what: &str, first_line: usize) -> crate::Error {
    refuse(line, format!("{what} was already given on line {first_line}; remove one"))
}

fn listed(keywords: &'static str, word: &str) -> Option<&'static str> {
    keywords.split(' ').find(|keyword| keyword.eq_ignore_ascii_case(word))
}

/// The name that `word` spells in full, or else all those that begin with it.
fn spellings(word: &str, names: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    let begins = |name: &&str| name.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
    let found: Vec<_> = names.filter(begins).collect();
    match found.iter().find(|name| name.len() == word.len()) {
        Some(whole) => vec![whole],
        None => found,
    }
}

/// An entry's keyword and value. A key's number may follow its keyword without a space.
fn split_entry(entry: &str) -> (&str, &str) {
    let word = entry.trim_end_matches(|letter: char| letter.is_ascii_digit());
    if word.eq_ignore_ascii_case("KEY") {
        return entry.split_at(word.len());
    }
    entry.split_once(char::is_whitespace).unwrap_or((entry, ""))
}

/// Splits a line at each `;` and stops at a `!`, except inside quotes.
fn split_entries(line: &str) -> impl Iterator<Item = &str> {
    let mut open_quote = None;
    let mut in_comment = false;
    line.split_inclusive(move |character| {
        match (open_quote, character) {
            (None, ';' | '!') => return true,
            (None, '"' | '\'') => open_quote = Some(character),
            (Some(quote), _) if quote == character => open_quote = None,
            _ => {}
        }
        false
    })
    .take_while(move |entry| !std::mem::replace(&mut in_comment, entry.ends_with('!')))
    .map(|entry| entry.trim_end_matches([';', '!']).trim())
    .filter(|entry| !entry.is_empty())
}
