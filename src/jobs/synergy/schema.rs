//! The statements of a repository schema that decide where fields lie.
//!
//! A statement runs until a line begins with the keyword of another. Keys, relations, prompts
//! and the like are passed over. Values are checked when a structure is laid out, so a fault in
//! one structure does not stand in the way of the others.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::path::{Path, PathBuf};

use super::layout::{self, FieldList};
use super::{SCHEMA_BYTES, decode, in_file, numbered_lines, read_source, refuse};
use crate::{Error, Result};

/// The attributes that are kept, each with the word that follows it.
const ATTRIBUTES: [&str; 10] = [
    "TYPE",
    "SIZE",
    "PRECISION",
    "STORED",
    "DIMENSION",
    "OVERLAY",
    "TEMPLATE",
    "PARENT",
    "REFERENCE",
    "STRUCT",
];
/// Words that are followed by a name or by the rest of a keyword, as in `Coerced Type` and
/// `ODBC Name SIZE`. What follows them is no attribute.
const QUALIFIERS: [&str; 9] =
    ["COERCED", "NOCOERCED", "USER", "NOUSER", "NAME", "FORMAT", "ENUM", "FONT", "PROMPTFONT"];

/// A Synergy repository schema (`.scm`, `.sch`): the structures that name a record's fields.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(super) templates: BTreeMap<String, Declaration>,
    /// The Field, Group and Endgroup statements of each structure.
    pub(super) structures: BTreeMap<String, Structure>,
    path: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(super) struct Structure {
    pub line: usize,
    pub members: Vec<Declaration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StatementKind {
    Structure,
    Template,
    Field,
    Group,
    Endgroup,
    Other,
}

/// Names and values are in capitals.
#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub line: usize,
    pub kind: StatementKind,
    pub name: String,
    attributes: Vec<(&'static str, String)>,
}

impl Schema {
    /// Reads the schema file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let schema =
            Self::parse(read_source(path, SCHEMA_BYTES)?).map_err(|error| in_file(path, error))?;
        Ok(Self { path: Some(path.to_owned()), ..schema })
    }

    /// Reads a schema from text or bytes.
    pub fn parse(source: impl AsRef<[u8]>) -> Result<Self> {
        let text = decode(source.as_ref(), SCHEMA_BYTES)?.to_ascii_uppercase();
        let mut schema =
            Self { templates: BTreeMap::new(), structures: BTreeMap::new(), path: None };
        let mut structure = None;
        let mut words = words(&text).peekable();
        while let Some(statement) = Declaration::parse(&mut words)? {
            schema.add(statement, &mut structure)?;
        }
        if schema.structures.is_empty() {
            return Err(Error::invalid("no Structure is defined; check that this is a schema"));
        }
        Ok(schema)
    }

    /// The names of the structures, in capitals and in alphabetical order.
    pub fn structures(&self) -> impl ExactSizeIterator<Item = &str> {
        self.structures.keys().map(String::as_str)
    }

    pub(super) fn layout(&self, structure: &str) -> Result<FieldList> {
        layout::of_structure(self, structure).map_err(|error| match &self.path {
            Some(path) => in_file(path, error),
            None => error,
        })
    }

    fn add(&mut self, statement: Declaration, structure: &mut Option<String>) -> Result<()> {
        let (line, name) = (statement.line, statement.name.clone());
        let earlier_line = match statement.kind {
            StatementKind::Other => None,
            StatementKind::Template => {
                self.templates.insert(name.clone(), statement).map(|old| old.line)
            }
            StatementKind::Structure => {
                *structure = Some(name.clone());
                let empty = Structure { line, members: Vec::new() };
                self.structures.insert(name.clone(), empty).map(|old| old.line)
            }
            StatementKind::Field | StatementKind::Group | StatementKind::Endgroup => {
                let owner = structure.as_ref().and_then(|name| self.structures.get_mut(name));
                let owner = owner.ok_or_else(|| refuse(line, "a Structure must come first"))?;
                owner.members.push(statement);
                None
            }
        };
        earlier_line.map_or(Ok(()), |earlier| {
            Err(refuse(line, format!("{name} was already defined on line {earlier}; remove one")))
        })
    }
}

impl Declaration {
    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| *name == attribute).map(|(_, value)| &**value)
    }

    fn parse<'a>(words: &mut Peekable<impl Iterator<Item = Word<'a>>>) -> Result<Option<Self>> {
        let Some(first) = words.next() else { return Ok(None) };
        let kind = first.begins().unwrap_or(StatementKind::Other);
        let mut statement =
            Self { line: first.line, kind, name: String::new(), attributes: Vec::new() };
        if !matches!(kind, StatementKind::Endgroup | StatementKind::Other) {
            let name = words.next_if(|name| name.line == first.line && is_name(name.text));
            let cause = "needs a name of up to 100 letters, digits, _ and $";
            let name = name.ok_or_else(|| refuse(first.line, format!("{} {cause}", first.text)))?;
            statement.name = name.text.to_owned();
        }
        while let Some(word) = words.next_if(|word| !statement.ends_before(word)) {
            if QUALIFIERS.contains(&word.text) {
                words.next_if(|next| next.line == word.line);
            } else if let Some(&attribute) = ATTRIBUTES.iter().find(|&&name| name == word.text) {
                // A group overlays whatever came before it, and names nothing.
                let has_value = (kind, attribute) != (StatementKind::Group, "OVERLAY");
                let value = words.next_if(|next| has_value && !statement.ends_before(next));
                statement.set(attribute, value.map_or("", |value| value.text));
            } else if let Some(attribute) = word.text.strip_prefix("NO") {
                statement.unset(attribute);
            }
        }
        Ok(Some(statement))
    }

    fn set(&mut self, attribute: &'static str, value: &str) {
        self.attributes.retain(|(name, _)| *name != attribute);
        self.attributes.push((attribute, value.to_owned()));
    }

    /// `Noprecision` and `Nodimension` override a template.
    fn unset(&mut self, attribute: &str) {
        match attribute {
            "PRECISION" => self.set("PRECISION", "0"),
            "DIMENSION" => self.set("DIMENSION", "1"),
            _ => {}
        }
    }

    /// `Template` and `Format` begin statements of their own, but are attributes of a field too.
    fn ends_before(&self, word: &Word) -> bool {
        let is_member = matches!(self.kind, StatementKind::Field | StatementKind::Group);
        match word.text {
            "TEMPLATE" if is_member && self.get("TYPE").or(self.get("TEMPLATE")).is_none() => false,
            "FORMAT" if !word.line_has_type => false,
            _ => word.begins().is_some(),
        }
    }
}

fn is_name(text: &str) -> bool {
    text.len() <= 100
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte))
}

/// A word, or a string with its quotes, so that no string equals a keyword.
struct Word<'a> {
    line: usize,
    text: &'a str,
    /// Whether it is first on a line that does not continue a list.
    is_first: bool,
    /// Whether the third word of its line is `Type`, as in a Format statement.
    line_has_type: bool,
}

impl Word<'_> {
    fn begins(&self) -> Option<StatementKind> {
        Some(match self.text {
            _ if !self.is_first => return None,
            "STRUCTURE" => StatementKind::Structure,
            "TEMPLATE" => StatementKind::Template,
            "FIELD" => StatementKind::Field,
            "GROUP" => StatementKind::Group,
            "ENDGROUP" => StatementKind::Endgroup,
            "ALIAS" | "ENUMERATION" | "FILE" | "FORMAT" | "KEY" | "RELATION" | "TAG" => {
                StatementKind::Other
            }
            _ => return None,
        })
    }
}

fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    let mut in_list = false;
    numbered_lines(text).flat_map(move |(line, text)| {
        let continues_list = in_list;
        if let Some(last) = split_words(text).last() {
            in_list = last.ends_with(',');
        }
        let line_has_type = split_words(text).nth(2) == Some("TYPE");
        split_words(text).enumerate().map(move |(index, text)| {
            let is_first = index == 0 && !continues_list;
            Word { line, text, is_first, line_has_type }
        })
    })
}

/// The words of a line, up to a `;` comment.
fn split_words(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let end = match rest.chars().next()? {
            ';' => return None,
            quote @ ('"' | '\'') => rest[1..].find(quote).map(|at| at + 2),
            _ => rest.find(|character: char| character.is_whitespace() || character == ';'),
        };
        let word;
        (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some(word)
    })
}
