//! The extract's columns that are stored, and how each gets its type.

use super::input::{Cell, Kind, RowBatch};
use super::spelling::{Misfit, Spelling, give_null};
use super::wording::{Unit, quoted, within};
use crate::remedy::Remedy;
use crate::{ColumnType, Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Typing {
    /// The type stands, and a value that is none of it is refused.
    Declared,
    /// An earlier load inferred the type, and it widens if a value does not fit.
    Inferred,
    /// This load is inferring the type.
    Choosing,
    /// The column has had no value yet, and is text until it does.
    Open,
}

pub(super) struct ExtractField {
    pub name: String,
    /// Its place among each row's cells.
    pub cell: usize,
    pub kind: ColumnType,
    pub typing: Typing,
    /// The value for which it was last widened.
    pub misfit: Option<Widening>,
}

pub(super) struct Widening {
    /// Like `line 3, column "n": "n/a"`.
    pub place_and_value: String,
    pub as_null: Option<Remedy>,
}

impl ExtractField {
    pub fn refusal(
        &self,
        spelling: &Spelling,
        unit: Unit,
        number: u64,
        cell: Cell,
        misfit: Misfit,
    ) -> Error {
        within(unit.cell(number, &self.name), spelling.refusal(cell, &self.name, self.kind, misfit))
    }

    /// Whether it is this load that has taken the column for decimals.
    pub fn is_new_decimal(&self) -> bool {
        self.kind == ColumnType::Decimal
            && (self.typing == Typing::Choosing || self.misfit.is_some())
    }

    /// The type that the column needs to hold `cell` too.
    fn kind_with(&self, cell: Cell, spelling: &Spelling) -> Result<Option<ColumnType>, Misfit> {
        use ColumnType::{Date, Decimal, Integer, Text, Timestamp};
        let is_choosing = self.typing == Typing::Choosing;
        let wider: &[ColumnType] = match self.kind {
            _ if self.typing == Typing::Open => return spelling.narrowest(cell),
            // A format with types has said that this is text. Once the column has a type, it may
            // be a decimal or a date, which many programs write as strings.
            _ if is_choosing && cell.kind == Kind::Typed(Text) => return spelling.narrowest(cell),
            kind if spelling.fits(cell, kind)? => return Ok(None),
            Integer | Decimal if !is_choosing && spelling.is_rounded(cell) => {
                return Err(Misfit::Rounded);
            }
            Integer => &[Decimal],
            // A stored date becomes its midnight in UTC, and in text it would print otherwise.
            Date if cell.own_type() == Some(Timestamp)
                && (is_choosing || spelling.zone.is_none()) =>
            {
                &[Timestamp]
            }
            _ => &[],
        };
        spelling.first_fitting(cell, wider).map(Some)
    }
}

/// Chooses and widens the types of `fields` until the rows of `batch` fit them.
pub(super) fn survey(
    fields: &mut [ExtractField],
    batch: &RowBatch,
    spelling: &Spelling,
    unit: Unit,
) -> Result<()> {
    for row in batch.rows() {
        for field in fields.iter_mut() {
            let is_settled = field.typing == Typing::Declared
                || field.kind == ColumnType::Text && field.typing != Typing::Open;
            if is_settled {
                continue;
            }
            let cell = row.cell(field.cell);
            let needed = field.kind_with(cell, spelling);
            let refuse = |misfit| field.refusal(spelling, unit, row.number, cell, misfit);
            let Some(kind) = needed.map_err(refuse)? else { continue };
            field.kind = kind;
            if field.typing == Typing::Inferred {
                let place_and_value =
                    format!("{}: {}", unit.cell(row.number, &field.name), quoted(cell.text));
                field.misfit = Some(Widening { place_and_value, as_null: give_null(cell) });
            } else {
                field.typing = Typing::Choosing;
            }
        }
    }
    Ok(())
}
