//! Refuses a name that could mean a total or what it adds up.
//!
//! After `select sum(amount) as amount`, SQLite takes `having amount > 0` and `order by abs(amount)`
//! to speak of the column, and gives it the value of any one row of the group.

use super::scope::{Binding, Read};
use crate::{Error, Result};

/// How the select that is being translated has used its columns.
#[derive(Default)]
pub struct Uses {
    /// By a name without a table, outside any aggregate and the clauses that come before grouping.
    pub bare: Vec<Read>,
    /// Inside an aggregate other than `min` and `max`, for which SQLite picks the matching row.
    pub totalled: Vec<Read>,
    pub grouped: Vec<Read>,
}

impl Uses {
    /// Takes note of a call without `OVER`. `bare` is how many such uses came before it.
    pub fn called(&mut self, function: &str, bare: usize, reads: &[Read]) {
        let is_total = matches!(
            function,
            "sum" | "decimal_sum" | "total" | "avg" | "count" | "group_concat" | "string_agg"
        );
        if is_total {
            self.totalled.extend(reads);
        }
        if is_total || matches!(function, "min" | "max") || function.contains("_group_") {
            self.bare.truncate(bare);
        }
    }

    pub fn check(&self, aliases: &[Binding], columns: &[Binding]) -> Result<()> {
        let is_in_doubt = |column: &&Binding| {
            matches!(&column.reads[..], [read]
            if self.totalled.contains(read)
                && self.bare.contains(read)
                && !self.grouped.contains(read)
                && aliases.iter().any(|alias| {
                    alias.is_named(&column.name)
                        && alias.reads.contains(read)
                        && alias.term.sql != column.term.sql
                }))
        };
        columns.iter().find(is_in_doubt).map_or(Ok(()), |Binding { name, .. }| {
            Err(Error::invalid(format!(
                "{name:?} names both a total and a column, of which any one row would be taken; \
                 give the total another name"
            )))
        })
    }
}
