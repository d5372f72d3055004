//! Compares a table with its replica, value by value. Memory does not grow with the table.

use std::collections::BTreeSet;

use super::layout::Replica;
use super::target::Target;
use crate::jobs::remote::{Comparison, show};
use crate::{Result, Table, Value};

pub(super) fn compare(
    table: Table<'_>,
    replica: &Replica,
    target: &mut dyn Target,
) -> Result<Comparison> {
    let (table, layout) = (table.as_of(replica.position)?, &replica.layout);
    let mut comparison = Comparison { missing: table.count()?, ..Comparison::default() };
    // The target's own constraint keeps every other key unique.
    let mut keys_with_null = BTreeSet::new();
    target.scan(replica, &mut |values| {
        let key = || layout.key_of(&values);
        let repeated =
            key().any(Value::is_null) && !keys_with_null.insert(key().cloned().collect::<Vec<_>>());
        match layout.find(table, &values)?.filter(|_| !repeated && comparison.missing > 0) {
            None => comparison.extra += 1,
            Some(row) => {
                comparison.missing -= 1;
                if layout.values(row)? == values {
                    return Ok(());
                }
                comparison.different += 1;
            }
        }
        comparison.example.get_or_insert_with(|| show(key()));
        Ok(())
    })?;
    Ok(comparison)
}
