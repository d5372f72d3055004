//! Columns that have another name in the extract than in the table.

use super::names::{self, Names};
use super::report::Warning;
use super::wording::quoted;
use crate::{Error, Result, TableMut};

/// Renames that take effect together, so that two columns can swap their names.
///
/// A script may keep giving them. That is plain where an old name is gone, but a swap could be made
/// again, so renames that pass a name on are skipped if the last load was given the same.
pub(super) struct Renames<'a> {
    pairs: &'a [(String, String)],
    are_made: bool,
}

impl<'a> Renames<'a> {
    pub fn new(pairs: &'a [(String, String)], last_given: &[(String, String)]) -> Self {
        let passes_on = |(old, new): &(String, String)| {
            !names::same(old, new) && pairs.iter().any(|(other, _)| names::same(other, new))
        };
        Self { pairs, are_made: pairs == last_given && pairs.iter().any(passes_on) }
    }

    /// The name that one of the table's columns will have.
    pub fn of_column(&self, name: &'a str) -> &'a str {
        if self.are_made { name } else { self.apply_to(name) }
    }

    /// The name that an option means. It may use a column's old name, unless another takes that.
    pub fn of_option(&self, name: &'a str) -> &'a str {
        let is_new = self.pairs.iter().any(|(_, new)| names::same(new, name));
        if is_new { name } else { self.apply_to(name) }
    }

    fn apply_to(&self, name: &'a str) -> &'a str {
        let rename = self.pairs.iter().find(|(old, _)| names::same(old, name));
        rename.map_or(name, |(_, new)| new)
    }

    /// Refuses a new name that the extract does not have.
    pub fn check(&self, header: &Names) -> Result<()> {
        let lacking = self.pairs.iter().find(|(_, new)| !header.contains(new));
        lacking.map_or(Ok(()), |(_, new)| {
            Err(Error::invalid(format!(
                "`rename` gives {}, which the extract does not have; it goes from the table's name \
                 to the extract's",
                quoted(new)
            )))
        })
    }

    /// Renames the table's columns, to the header's own spelling.
    pub fn make(&self, table: &mut TableMut, header: &Names) -> Result<Option<Warning>> {
        if self.are_made {
            return Ok(Some(Warning::new(
                "the last load made these renames, so they are not made again; to swap two \
                 columns back, give the renames in the other order",
            )));
        }
        let columns = table.as_table().columns().to_vec();
        let mut waiting = Vec::new();
        for (old, new) in self.pairs {
            let column = match names::place(&columns, old, "rename") {
                Ok(place) => &columns[place],
                Err(_) if names::place(&columns, new, "rename").is_ok() => continue,
                Err(error) => return Err(error),
            };
            // Each first steps aside, to a name that no header can have.
            let aside = format!(" {}", column.id());
            table.rename_column(&column.name, &aside)?;
            waiting.push((aside, header.place(new).map_or(new, |place| &header.list()[place])));
        }
        waiting.iter().try_for_each(|(aside, new)| table.rename_column(aside, new)).map(|()| None)
    }
}
