//! Column names as extracts spell them: letter case, padding and byte-order marks mean nothing.

use std::collections::HashMap;

/// A header cell without what surrounds the name.
pub(super) fn clean(cell: &str) -> String {
    let unmarked = cell.replace('\u{feff}', "");
    let name = unmarked.trim();
    // A mark or a space before the opening quote hides the quotes from the CSV parser.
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

/// A list of distinct names, in which a name is found by any of its spellings.
#[derive(Default)]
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
