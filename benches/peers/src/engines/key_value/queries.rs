//! The read workloads, on any store and either layout.

use anyhow::{Context, Result};

use super::image::contents;
use super::layout::Layout;
use super::store::{Reader, Table};
use crate::ledger::{Digest, Fingerprint, Query, RANGE_ROWS, leading_u64};

pub fn answer<L: Layout>(reader: &impl Reader, query: &Query) -> Result<Digest> {
    let mut digest = Digest::default();
    match query {
        Query::Points(keys) => {
            for &key in keys {
                add(&mut digest, read(reader, key)?);
            }
        }
        Query::Scan => range(reader, 0, usize::MAX, &mut digest)?,
        Query::Ranges(starts) => {
            starts.iter().try_for_each(|&start| range(reader, start, RANGE_ROWS, &mut digest))?;
        }
        Query::Branches(branches) => {
            for &branch in branches {
                reader.each_in_group(Table::Branch, branch, |key, _| {
                    digest.row(read(reader, key)?.context("an indexed record is missing")?);
                    Ok(())
                })?;
            }
        }
        Query::Changes(day) => L::each_change(reader, *day, |key, before| {
            digest.change(contents(key, before), L::read_as_of(reader, key, *day)?);
            Ok(())
        })?,
        Query::NetSince(day) => merge::<L>(reader, *day, |key, then, now| {
            if let Some(then) = then {
                digest.change(then, contents(key, now));
            }
        })?,
        Query::ScanAsOf(day) => merge::<L>(reader, *day, |key, then, now| {
            add(&mut digest, then.unwrap_or_else(|| contents(key, now)));
        })?,
        Query::PointsAsOf(day, keys) => {
            for &key in keys {
                add(&mut digest, L::read_as_of(reader, key, *day)?);
            }
        }
    }
    Ok(digest)
}

#[inline]
fn add(digest: &mut Digest, row: Option<Fingerprint>) {
    if let Some(row) = row {
        digest.row(row);
    }
}

fn read(reader: &impl Reader, key: u64) -> Result<Option<Fingerprint>> {
    Ok(reader.get(Table::Live, &key.to_be_bytes())?.and_then(|image| contents(key, &image)))
}

fn range(reader: &impl Reader, start: u64, rows: usize, digest: &mut Digest) -> Result<()> {
    for entry in reader.entries(Table::Live, &start.to_be_bytes())?.take(rows) {
        let (key, image) = entry?;
        add(digest, contents(leading_u64(key.as_ref()), &image));
    }
    Ok(())
}

/// Visits, in key order, each record that is live or has changed since `day`: its key, what it was
/// then if it has changed, and its live image, which is empty if there is none.
///
/// Thirty days change over a quarter of the records, so a scan beats a lookup for each.
fn merge<L: Layout>(
    reader: &impl Reader,
    day: u32,
    mut visit: impl FnMut(u64, Option<Option<Fingerprint>>, &[u8]),
) -> Result<()> {
    let mut changed = L::superseded(reader, day)?.into_iter().peekable();
    for entry in reader.entries(Table::Live, &[0; 8])? {
        let (key, image) = entry?;
        let key = leading_u64(key.as_ref());
        while let Some((gone, then)) = changed.next_if(|next| next.0 < key) {
            visit(gone, Some(then), &[]);
        }
        visit(key, changed.next_if(|next| next.0 == key).map(|(_, then)| then), &image);
    }
    changed.for_each(|(gone, then)| visit(gone, Some(then), &[]));
    Ok(())
}
