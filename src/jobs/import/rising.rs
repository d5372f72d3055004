//! Reads a watermark column: one that rises with every change of its row.
//!
//! The source compares its own numbers and times. Text is compared here, by what it means, because
//! `2024-01-05 10:00:00` sorts before `2024-01-05T09:00:00Z`, and `10` before `9`.
//!
//! A time that is still to come is never the watermark, since every change until then would stay
//! below it. Its row is read again in each run.

use super::dialect::{Class, Source};
use super::job::TableJob;
use super::source::SourceTable;
use crate::jobs::remote::{Raw, show};
use crate::{ColumnType, Error, Result, Timestamp, Value};

/// The digits of a second that a timestamp holds.
const PLACES: usize = 6;

/// The rows that may have changed.
pub(super) enum Candidates {
    /// Those whose quoted column is at least this, as the source compares.
    AtLeast(String, Raw),
    Keys(Vec<Vec<Raw>>),
    /// The old watermark cannot tell.
    Unknown,
}

pub(super) struct Rising {
    /// The column's highest value that is not in the future, in the source's own spelling.
    pub highest: Raw,
    pub changed: Candidates,
}

impl Rising {
    /// Rows at the `old` watermark itself count as changed, since more may have joined them.
    pub fn read(
        database: &mut dyn Source,
        job: &TableJob,
        source: &SourceTable,
        name: &str,
        old: Option<Raw>,
    ) -> Result<Self> {
        let (main, column) = (&source.main, source.main.column(name)?);
        let now = Value::Timestamp(Timestamp::now());
        let (mut sql, mut bound) = (format!("SELECT max({column}) FROM {}", main.quoted), vec![]);
        let kind = main.columns[main.index(name)?].kind;
        let holds_times = matches!(kind, ColumnType::Date | ColumnType::Timestamp);
        if holds_times {
            sql += &format!(" WHERE {column} <= {}", database.bind(&now, &mut bound));
        }
        let highest = database.rows(&sql, &bound)?.concat().pop().unwrap_or_default();
        let is_parsed = main.declared(database, name)?.class == Class::Parsed;
        // In SQLite any column can hold text, which sorts above every number.
        let has_text = highest.as_str().is_some() && !(is_parsed && database.enforces_types());
        if has_text && job.type_of(name) != Some(ColumnType::Text) {
            let old = old.as_ref().and_then(meaning).filter(|old| !is_after(old, &now));
            return Self::scan(database, source, &column, old, &now);
        }
        let old = old.filter(|old| !holds_times || meaning(old).is_some_and(|it| it <= now));
        let old = old.filter(|old| old.as_str().is_some() == highest.as_str().is_some());
        Ok(Self {
            highest,
            changed: old.map_or(Candidates::Unknown, |it| Candidates::AtLeast(column, it)),
        })
    }

    fn scan(
        database: &mut dyn Source,
        source: &SourceTable,
        column: &str,
        old: Option<Raw>,
        now: &Raw,
    ) -> Result<Self> {
        let (key, from) = (source.quoted_key.join(", "), &source.main.quoted);
        let refuse = |values: String| {
            Error::invalid(format!(
                "the watermark column {column} holds {values}, so its order is unknown; it must \
                 hold only numbers or only times like 2024-01-31 17:00:00, or if it does sort as \
                 text, say so in the job with types = {{ {column} = \"text\" }}"
            ))
        };
        let (mut highest, mut top, mut keys) = (Raw::Null, Raw::Null, Vec::new());
        let mut first = None;
        let sql = format!("SELECT {key}, {column} FROM {from} WHERE {column} IS NOT NULL");
        database.query(&sql, &[], &mut |mut row| {
            let raw = row.pop().unwrap_or_default();
            let rank = meaning(&raw).ok_or_else(|| refuse(show([&raw])))?;
            let (kind, example) = first.get_or_insert_with(|| (rank.column_type(), show([&raw])));
            if *kind != rank.column_type() {
                return Err(refuse(format!("both {example} and {}", show([&raw]))));
            }
            if old.as_ref().is_some_and(|old| rank >= *old) {
                keys.push(row);
            }
            if rank > top && !is_after(&rank, now) {
                (highest, top) = (raw, rank);
            }
            Ok(())
        })?;
        let is_comparable = old.is_some_and(|old| old.column_type() == top.column_type());
        Ok(Self {
            highest,
            changed: if is_comparable { Candidates::Keys(keys) } else { Candidates::Unknown },
        })
    }
}

fn is_after(rank: &Raw, time: &Raw) -> bool {
    rank.column_type() == time.column_type() && rank > time
}

/// The number or the instant that a value stands for.
fn meaning(raw: &Raw) -> Option<Raw> {
    raw.convert(ColumnType::Decimal).or_else(|| {
        let text = raw.as_str()?;
        let Some((whole, rest)) = text.split_once('.') else { return instant(text) };
        // Cutting off further digits keeps the order, and at worst has a row read again.
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        instant(&format!("{whole}.{}{}", &rest[..digits.min(PLACES)], &rest[digits..]))
    })
}

fn instant(text: &str) -> Option<Raw> {
    text.parse().ok().map(Value::Timestamp)
}
