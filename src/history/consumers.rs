//! Consumers: names with a position in history, which free and rollback respect.

use super::{Editor, Point, Position};
use crate::btree::Direction;
use crate::format::{Decoder, Encoder, Sequence};
use crate::table::{CatalogKey, View};
use crate::{Error, Result, limits};

/// Someone who follows the file's changes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Consumer {
    /// Its name.
    pub name: String,
    /// How far it has acknowledged. `None` if it has never synced.
    pub position: Option<Position>,
    /// The end of the batch that it has been offered and has not acknowledged.
    pub offered: Option<Position>,
}

/// Whether a free or a rollback may leave a consumer without the history that it needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stranding {
    Refused,
    Allowed,
}

impl View {
    /// Every consumer, by name.
    pub fn consumers(&self) -> Result<Vec<Consumer>> {
        let entries = self.image.pages.prefixed(
            self.image.root.catalog,
            Direction::Forward,
            CatalogKey::CONSUMERS,
        )?;
        entries.map(|entry| self.decode_consumer(entry?)).collect()
    }

    pub(crate) fn consumer(&self, name: &str) -> Result<Option<Consumer>> {
        let key = CatalogKey::Consumer(name).encode();
        let value = self.image.pages.get(self.image.root.catalog, &key)?;
        value.map(|value| self.decode_consumer((&key, value))).transpose()
    }

    fn decode_consumer(&self, (key, value): (&[u8], &[u8])) -> Result<Consumer> {
        let mut value = Decoder(value);
        let mut position = || {
            let position = Position {
                file_id: self.image.root.file_id,
                sequence: value.u64()?,
                mark_id: value.u64()?,
            };
            Some(Some(position).filter(|position| position.sequence > 0))
        };
        let mut decode = || {
            let name = str::from_utf8(key.strip_prefix(CatalogKey::CONSUMERS)?).ok()?.to_owned();
            Some(Consumer { name, position: position()?, offered: position()? })
        };
        decode().ok_or_else(|| Error::corrupt("the list of consumers is malformed"))
    }

    /// The positions that consumers stand on or have been offered. One that a forced free or
    /// rollback has stranded holds nothing any more.
    pub(super) fn consumer_holds(&self) -> Result<Vec<(String, Sequence)>> {
        let mut holds = Vec::new();
        for Consumer { name, position, offered } in self.consumers()? {
            for position in [position, offered].into_iter().flatten() {
                match self.resolve_tracked(&Point::Position(position)) {
                    Ok(sequence) => holds.push((name.clone(), sequence)),
                    Err(Error::HistoryFreed { .. } | Error::Diverged) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(holds)
    }

    pub(super) fn check_consumers(&self, is_in_the_way: impl Fn(Sequence) -> bool) -> Result<()> {
        match self.consumer_holds()?.into_iter().find(|(_, position)| is_in_the_way(*position)) {
            Some((consumer, _)) => Err(Error::ConsumerInTheWay { consumer }),
            None => Ok(()),
        }
    }
}

impl Editor {
    fn known_consumer(&self, name: &str) -> Result<Consumer> {
        self.view.consumer(name)?.ok_or_else(|| Error::NoSuchConsumer { consumer: name.to_owned() })
    }

    /// The ends of a consumer's next batch. A new one that ends at the present gets a mark, unless
    /// nothing has happened since the last.
    pub fn offer_batch(&mut self, name: &str, end: &Point) -> Result<(Option<Position>, Position)> {
        limits::check_name("consumer", name)?;
        self.check_tracking()?;
        let (from, offered) =
            self.view.consumer(name)?.map_or((None, None), |known| (known.position, known.offered));
        for position in [from, offered].into_iter().flatten() {
            self.view.position(position)?;
            if position.sequence > self.view.position(end)?.sequence {
                return Err(Error::invalid(format!(
                    "consumer {name:?} has had changes that came after {end}; choose a later point"
                )));
            }
        }
        if let Some(offered) = offered {
            return Ok((from, offered));
        }
        if *end == Point::Now {
            self.stop_folding()?;
        }
        let to = self.view.position(end)?;
        if from != Some(to) {
            self.save_consumer(name, from, Some(to))?;
        }
        Ok((from, to))
    }

    pub fn acknowledge(&mut self, name: &str, position: Position) -> Result<()> {
        let consumer = self.known_consumer(name)?;
        self.view.position(position)?;
        if consumer.offered == Some(position) {
            self.save_consumer(name, Some(position), None)
        } else if consumer.position == Some(position) {
            Ok(())
        } else {
            Err(Error::invalid(format!(
                "consumer {name:?} is not waiting to acknowledge that position; fetch its next batch"
            )))
        }
    }

    pub fn set_consumer(&mut self, name: &str, position: Option<Position>) -> Result<()> {
        limits::check_name("consumer", name)?;
        position.map(|position| self.view.position(position)).transpose()?;
        if self
            .view
            .consumer(name)?
            .is_some_and(|known| (known.position, known.offered) == (position, None))
        {
            return Ok(());
        }
        self.save_consumer(name, position, None)
    }

    pub fn drop_consumer(&mut self, name: &str) -> Result<()> {
        self.known_consumer(name)?;
        let key = CatalogKey::Consumer(name).encode();
        self.change_structure(|Self { view, .. }| {
            view.image.pages.remove(&mut view.image.root.catalog, &key).map(drop)
        })
    }

    fn save_consumer(
        &mut self,
        name: &str,
        position: Option<Position>,
        offered: Option<Position>,
    ) -> Result<()> {
        let (key, mut value) = (CatalogKey::Consumer(name).encode(), Vec::new());
        for position in [position, offered] {
            let (sequence, mark_id) =
                position.map_or((0, 0), |position| (position.sequence, position.mark_id));
            value.u64(sequence).u64(mark_id);
        }
        self.change_structure(|Self { view, .. }| {
            view.image.pages.insert(&mut view.image.root.catalog, &key, &value)
        })
    }
}
