//! Column names as extracts spell them: letter case, padding and byte-order marks mean nothing.

use std::collections::HashMap;

use super::wording::{listed, quoted};
use crate::{Column, Error, KeyDef, Result, SegmentSource};

/// A header cell without what surrounds the name.
pub(super) fn clean(cell: &str) -> String {
    let unmarked = cell.replace('\u{feff}', "");
    let name = unmarked.trim();
    // A mark before the opening quote hides the quotes from the splitter.
    let unquoted = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| !cell.starts_with('"')).unwrap_or(name).trim().to_owned()
}

/// The form in which equal names are equal strings.
pub(super) fn fold(name: &str) -> String {
    clean(name).to_lowercase()
}

pub(super) fn same(one: &str, other: &str) -> bool {
    fold(one) == fold(other)
}

/// The place of the column that `option` names.
pub(super) fn place(columns: &[Column], name: &str, option: &str) -> Result<usize> {
    let found = columns.iter().position(|column| same(&column.name, name));
    found.ok_or_else(|| unknown(option, name, columns.iter().map(|column| &column.name)))
}

/// The refusal of an `option` that names none of the `columns`.
pub(super) fn unknown<'a>(
    option: &str,
    name: &str,
    columns: impl IntoIterator<Item = &'a String>,
) -> Error {
    let (name, all) = (quoted(name), listed(columns));
    Error::invalid(format!("`{option}` names {name}, which is not among the columns {all}"))
}

pub(super) fn of_key(key: &KeyDef) -> impl Iterator<Item = &str> {
    key.segments.iter().filter_map(|segment| match &segment.source {
        SegmentSource::Column(name) => Some(name.as_str()),
        SegmentSource::Bytes { .. } => None,
    })
}

/// A list of distinct names, in which a name is found by any of its spellings.
#[derive(Clone, Default)]
pub(super) struct Names {
    names: Vec<String>,
    places: HashMap<String, usize>,
}

impl Names {
    /// The name's place in the list, at the end if it is new.
    pub fn insert(&mut self, name: &str) -> usize {
        *self.places.entry(fold(name)).or_insert_with(|| {
            self.names.push(clean(name));
            self.names.len() - 1
        })
    }

    pub fn place(&self, name: &str) -> Option<usize> {
        // Most names come in their folded form, which spares the work of folding them.
        self.places.get(name).or_else(|| self.places.get(&fold(name))).copied()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.place(name).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn list(&self) -> &[String] {
        &self.names
    }
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut list = Self::default();
        for name in names {
            list.insert(name.as_ref());
        }
        list
    }
}
