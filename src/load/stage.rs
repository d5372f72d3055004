//! Turns an extract's rows into the table's records, sorted by key. The table is not touched.

use std::sync::mpsc::{self, Receiver, Sender};
use std::{panic, thread};

use super::input::{Batch, Rows, Unloaded, on_line, refuse_cell};
use super::report::quoted;
use super::sort::{Sorted, Sorter};
use super::spelling::{DayOrder, PointDoubt, Spelling};
use super::target::Target;
use super::{Options, Report, Warning};
use crate::schema::PartSource;
use crate::{Column, ColumnType, Error, Result, Value};

const SORT_BYTES: usize = 192 << 20;
/// Batches that may wait between the thread that splits and the one that converts.
const WAITING_BATCHES: usize = 2;

pub(super) fn records(mut input: Unloaded, target: &Target, report: &mut Report) -> Result<Sorted> {
    let (mut sorter, mut record) = (Sorter::new(SORT_BYTES), Vec::new());
    while let Some(line) = input.read(&mut record)? {
        let key = target.key_of_record(&record).map_err(on_line(line))?;
        sorter.push(&key, line, &record)?;
        report.rows += 1;
    }
    report.warn(input.warning);
    sorter.finish()
}

/// Splits the rows on this thread, while another converts them.
pub(super) fn rows(
    input: &mut dyn Rows,
    target: &Target,
    options: &Options,
    report: &mut Report,
) -> Result<Sorted> {
    let mut converter = Converter::new(input, target, options);
    let (send_full, full) = mpsc::sync_channel(WAITING_BATCHES);
    let (send_spent, spent) = mpsc::channel();
    thread::scope(|scope| {
        let converting =
            thread::Builder::new().spawn_scoped(scope, || converter.run(full, send_spent));
        let converting =
            converting.map_err(|error| Error::external("cannot start a thread", error))?;
        let read = loop {
            let mut batch: Batch = spent.try_recv().unwrap_or_default();
            let has_more = batch.refill(input);
            if send_full.send(batch).is_err() || !matches!(has_more, Ok(true)) {
                break has_more;
            }
        };
        drop(send_full);
        // If both failed, the converter's row comes first in the extract.
        converting.join().unwrap_or_else(|payload| panic::resume_unwind(payload)).and(read)
    })?;
    report.rows = converter.rows;
    report.warn(input.warnings());
    report.warn(converter.point_doubt.warning);
    report.warn(converter.empty_keys);
    converter.sorter.finish()
}

struct Converter<'a> {
    target: &'a Target,
    spelling: Spelling<'a>,
    /// For each of the extract's columns, its place in the table.
    places: Vec<usize>,
    key_places: Vec<usize>,
    sorter: Sorter,
    rows: u64,
    empty_keys: Option<Warning>,
    point_doubt: PointDoubt,
    /// For each of the table's columns, if it holds dates that no format settles.
    day_orders: Vec<Option<DayOrder>>,
}

impl<'a> Converter<'a> {
    fn new(input: &dyn Rows, target: &'a Target, options: &'a Options) -> Self {
        let (header, columns) = (input.columns(), &target.layout().columns);
        let mut places = vec![0; header.list().len()];
        for (place, column) in columns.iter().enumerate() {
            if let Some(in_header) = header.place(&column.name) {
                places[in_header] = place;
            }
        }
        let is_in_key = |&place: &usize| {
            let mut sources = target.primary().parts.iter().map(|part| part.source);
            sources.any(
                |source| matches!(source, PartSource::Column { id, .. } if id == columns[place].id),
            )
        };
        let day_order = |column: &Column| {
            let has_dates = matches!(column.kind, ColumnType::Date | ColumnType::Timestamp);
            (has_dates && options.date_format.is_none()).then(DayOrder::default)
        };
        Self {
            target,
            spelling: Spelling::new(options),
            places,
            key_places: (0..columns.len()).filter(is_in_key).collect(),
            sorter: Sorter::new(SORT_BYTES),
            rows: 0,
            empty_keys: None,
            day_orders: columns.iter().map(day_order).collect(),
            point_doubt: PointDoubt {
                is_open: options.decimal_mark.is_none() && input.suggests_decimal_comma(),
                warning: None,
            },
        }
    }

    fn run(&mut self, full: Receiver<Batch>, spent: Sender<Batch>) -> Result<()> {
        let mut record = Vec::new();
        for batch in full {
            self.convert(&batch, &mut record)?;
            // The reader takes it back only to spare an allocation.
            spent.send(batch).ok();
        }
        Ok(())
    }

    fn convert(&mut self, batch: &Batch, record: &mut Vec<u8>) -> Result<()> {
        let layout = self.target.layout();
        let mut values = vec![Value::Null; layout.columns.len()];
        for (line, cells) in batch.rows(self.places.len()) {
            for (cell, &place) in cells.zip(&self.places) {
                let Some(text) = cell else {
                    values[place] = Value::Null;
                    continue;
                };
                let Column { name, kind, .. } = &layout.columns[place];
                let refuse = |misfit| {
                    refuse_cell(line, quoted(name), &self.spelling.explain(text, *kind, misfit))
                };
                self.spelling.read(text, *kind, &mut values[place]).map_err(refuse)?;
                if let Some(order) = &mut self.day_orders[place] {
                    order.see(line, text).map_err(refuse)?;
                }
                if self.point_doubt.is_open
                    && matches!(kind, ColumnType::Decimal | ColumnType::Float)
                {
                    self.point_doubt.see(line, text);
                }
            }
            let is_empty = |value: &Value| value.is_null() || value.as_str() == Some("");
            if self.key_places.iter().any(|&place| is_empty(&values[place])) {
                self.note_empty_key(line);
            }
            layout.encode(&values, record)?;
            let key = self.target.key_of_record(record).map_err(on_line(line))?;
            self.sorter.push(&key, line, record)?;
            self.rows += 1;
        }
        Ok(())
    }

    fn note_empty_key(&mut self, line: u64) {
        match &mut self.empty_keys {
            Some(Warning::EmptyKey { rows, .. }) => *rows += 1,
            other => *other = Some(Warning::EmptyKey { rows: 1, first_line: line }),
        }
    }
}
