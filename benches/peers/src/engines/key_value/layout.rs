//! What differs between the two ways of keeping before-images.

use anyhow::Result;

use super::image::Image;
use super::store::{Reader, Table, Writer};
use crate::ledger::Fingerprint;

pub trait Layout {
    /// Notes that `new`, stamped with the open snapshot, has replaced the live record `old`.
    fn save(writer: &mut impl Writer, key: u64, old: Option<Image>, new: &[u8]) -> Result<()>;

    /// Undoes a day's [`Layout::save`], but for [`Table::BySnapshot`], which is cut as a range.
    fn unsave(
        writer: &mut impl Writer,
        key: u64,
        day: u32,
        was_live: bool,
        restored: &[u8],
    ) -> Result<()>;

    /// What freeing through `day` deletes beside a range of [`Table::BySnapshot`], in key order.
    fn expired<R: Reader>(
        reader: &R,
        day: u32,
    ) -> Result<(Table, Vec<impl AsRef<[u8]> + use<Self, R>>)>;

    /// Visits the key and before-image of each record that changed on `day`.
    fn each_change(
        reader: &impl Reader,
        day: u32,
        visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()>;

    fn read_as_of(reader: &impl Reader, key: u64, day: u32) -> Result<Option<Fingerprint>>;

    /// The records that have changed since `day`, as they were then, in key order.
    fn superseded(reader: &impl Reader, day: u32) -> Result<Vec<(u64, Option<Fingerprint>)>>;
}
