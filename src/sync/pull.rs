//! Writes a consumer's batch for a pipeline that applies it by its own means.

use super::chosen_tables;
use super::lag::reaches;
use crate::export::{ChangeWriter, Layout, Output, Report};
use crate::{Batch, Result, Where};

/// Writes the batch's changes to every tracked table, each row with its `table`. Acknowledge
/// [`Batch::to`] once they are safely applied.
///
/// A consumer's first batch is a full copy, as inserts. So are the rows of a table whose tracking
/// began since its last one.
pub fn write_batch(output: Output<'_>, batch: &Batch, layout: Layout) -> Result<Report> {
    if let Some(from) = batch.from() {
        batch.view().position(from)?;
    }
    let mut parts = Vec::new();
    for table in chosen_tables(batch.view(), &[])? {
        if !reaches(table, batch.to())? {
            continue;
        }
        let (is_copy, rows) = match batch.from() {
            Some(from) if reaches(table, from)? => (false, Where::net_change(from, batch.to())),
            _ => (true, Where::snapshot(batch.to())),
        };
        parts.push((table.name(), is_copy, table.select(rows)?));
    }
    let columns: Vec<_> = parts.iter().map(|(name, _, rows)| (*name, rows.columns())).collect();
    let mut writer = ChangeWriter::for_tables(output, layout, &columns)?;
    for (name, is_copy, rows) in parts {
        for row in rows {
            writer.write(name, &row?, is_copy)?;
        }
    }
    writer.finish()
}
