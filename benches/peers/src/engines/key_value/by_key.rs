//! Before-images keyed (key, snapshot), with a (snapshot, key) index. Writes are scattered, but
//! any version is one seek away and history reads in key order.

use anyhow::{Context, Result};

use super::image::{Image, contents, grouped, stamp, unversioned, versioned};
use super::layout::Layout;
use super::store::{Reader, Table, Writer};
use crate::ledger::Fingerprint;

pub struct ByKey;

impl Layout for ByKey {
    fn save(writer: &mut impl Writer, key: u64, old: Option<Image>, new: &[u8]) -> Result<()> {
        let open = stamp(new);
        let is_saved = match &old {
            Some(old) => stamp(old) == open,
            None => writer.get(Table::ByKey, &versioned(key, open))?.is_some(),
        };
        if !is_saved {
            let old = old.unwrap_or(Image::absent(0));
            writer.set(Table::ByKey, &versioned(key, open), Some(&old))?;
            writer.set(Table::BySnapshot, &grouped(open, key), Some(&[]))?;
        }
        Ok(())
    }

    fn unsave(writer: &mut impl Writer, key: u64, day: u32, _: bool, _: &[u8]) -> Result<()> {
        writer.set(Table::ByKey, &versioned(key, day), None)
    }

    fn expired<R: Reader>(reader: &R, day: u32) -> Result<(Table, Vec<impl AsRef<[u8]> + use<R>>)> {
        let mut keys = Vec::new();
        for snapshot in 1..=day {
            reader.each_in_group(Table::BySnapshot, snapshot, |key, _| {
                keys.push(versioned(key, snapshot));
                Ok(())
            })?;
        }
        keys.sort();
        Ok((Table::ByKey, keys))
    }

    fn each_change(
        reader: &impl Reader,
        day: u32,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        reader.each_in_group(Table::BySnapshot, day, |key, _| {
            let before = reader.get(Table::ByKey, &versioned(key, day))?;
            visit(key, &before.context("a before-image is missing")?)
        })
    }

    fn read_as_of(reader: &impl Reader, key: u64, day: u32) -> Result<Option<Fingerprint>> {
        let live = reader.get(Table::Live, &key.to_be_bytes())?;
        if let Some(image) = live.filter(|image| stamp(image) <= day) {
            return Ok(contents(key, &image));
        }
        let start = versioned(key, day + 1);
        let next = reader.entries(Table::ByKey, &start)?.next().transpose()?;
        let own = next.filter(|(place, _)| unversioned(place.as_ref()).0 == key);
        Ok(own.and_then(|(_, image)| contents(key, &image)))
    }

    fn superseded(reader: &impl Reader, day: u32) -> Result<Vec<(u64, Option<Fingerprint>)>> {
        let mut images: Vec<(u64, _)> = Vec::new();
        for entry in reader.entries(Table::ByKey, &versioned(0, 0))? {
            let (place, image) = entry?;
            let (key, snapshot) = unversioned(place.as_ref());
            if snapshot > day && images.last().is_none_or(|last| last.0 != key) {
                images.push((key, contents(key, &image)));
            }
        }
        Ok(images)
    }
}
