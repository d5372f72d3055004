//! Before-images keyed (snapshot, key), so that a day's history is written in one place. Each
//! image's stamp leads to the one before it, from the live row or from the table of deleted keys.

use anyhow::{Context, Result};

use super::image::{Image, branch, contents, grouped, stamp, ungrouped};
use super::layout::Layout;
use super::store::{Reader, Table, Writer};
use crate::ledger::{Fingerprint, leading_u64};

pub struct BySnapshot;

impl Layout for BySnapshot {
    fn save(writer: &mut impl Writer, key: u64, old: Option<Image>, new: &[u8]) -> Result<()> {
        let old = match old {
            Some(old) => old,
            None => {
                writer.swap(Table::Deleted, &key.to_be_bytes(), None)?.unwrap_or(Image::absent(0))
            }
        };
        if branch(new).is_none() {
            writer.set(Table::Deleted, &key.to_be_bytes(), Some(new))?;
        }
        if stamp(&old) < stamp(new) {
            writer.set(Table::BySnapshot, &grouped(stamp(new), key), Some(&old))?;
        }
        Ok(())
    }

    fn unsave(
        writer: &mut impl Writer,
        key: u64,
        _: u32,
        was_live: bool,
        restored: &[u8],
    ) -> Result<()> {
        if branch(restored).is_none() && stamp(restored) > 0 {
            writer.set(Table::Deleted, &key.to_be_bytes(), Some(restored))?;
        } else if !was_live {
            writer.set(Table::Deleted, &key.to_be_bytes(), None)?;
        }
        Ok(())
    }

    fn expired<R: Reader>(reader: &R, day: u32) -> Result<(Table, Vec<impl AsRef<[u8]> + use<R>>)> {
        let mut keys = Vec::new();
        for entry in reader.entries(Table::Deleted, &[0; 8])? {
            let (key, image) = entry?;
            if stamp(&image) <= day {
                keys.push(leading_u64(key.as_ref()).to_be_bytes());
            }
        }
        Ok((Table::Deleted, keys))
    }

    fn each_change(
        reader: &impl Reader,
        day: u32,
        visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        reader.each_in_group(Table::BySnapshot, day, visit)
    }

    fn read_as_of(reader: &impl Reader, key: u64, day: u32) -> Result<Option<Fingerprint>> {
        let newest = match reader.get(Table::Live, &key.to_be_bytes())? {
            None => reader.get(Table::Deleted, &key.to_be_bytes())?,
            live => live,
        };
        let Some(mut image) = newest else { return Ok(None) };
        while stamp(&image) > day {
            let older = reader.get(Table::BySnapshot, &grouped(stamp(&image), key))?;
            image = older.context("a before-image is missing")?;
        }
        Ok(contents(key, &image))
    }

    /// One pass and a merge of the days' runs beat walking a chain for each record.
    fn superseded(reader: &impl Reader, day: u32) -> Result<Vec<(u64, Option<Fingerprint>)>> {
        let mut images = Vec::new();
        for entry in reader.entries(Table::BySnapshot, &grouped(day + 1, 0))? {
            let (place, image) = entry?;
            if stamp(&image) <= day {
                let (_, key) = ungrouped(place.as_ref());
                images.push((key, contents(key, &image)));
            }
        }
        images.sort_by_key(|&(key, _)| key);
        Ok(images)
    }
}
