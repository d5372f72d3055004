//! A table's columns in Delta's types.
//!
//! A Delta decimal has one scale for its whole column, where ours have one each. A full copy takes
//! the least that holds every value, and a change that needs another makes a full copy.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value as Json, json};

use crate::jobs::sync::layout::{Replica, ReplicaColumn, ReplicaColumns, StandIn, unfit};
use crate::limits::DECIMAL_DIGITS;
use crate::{ColumnType, Result, Value};

/// The places of each decimal column that has any, by its name.
pub(super) type Scales = BTreeMap<String, u8>;

pub(super) fn scale_of(slot: &ReplicaColumn, scales: &Scales) -> u8 {
    scales.get(&slot.name).copied().unwrap_or(0)
}

/// The type that the files hold a column in.
pub(super) fn stored_type(slot: &ReplicaColumn) -> ColumnType {
    match (slot.kind, slot.form) {
        (ColumnType::Decimal, StandIn::Printed) => ColumnType::Text,
        (kind, _) => kind,
    }
}

fn fields(layout: &ReplicaColumns, scales: &Scales) -> Vec<Json> {
    let field = |slot: &ReplicaColumn| {
        let decimal = format!("decimal({DECIMAL_DIGITS},{})", scale_of(slot, scales));
        let kind = match stored_type(slot) {
            ColumnType::Text => "string",
            ColumnType::Bytes => "binary",
            ColumnType::Bool => "boolean",
            ColumnType::Integer => "long",
            ColumnType::Decimal => &decimal,
            ColumnType::Float => "double",
            ColumnType::Date => "date",
            ColumnType::Timestamp => "timestamp",
        };
        json!({"name": slot.name, "type": kind, "nullable": true, "metadata": {}})
    };
    layout.columns.iter().map(field).collect()
}

pub(super) fn write(layout: &ReplicaColumns, scales: &Scales) -> String {
    json!({"type": "struct", "fields": fields(layout, scales)}).to_string()
}

/// Whether a schema is the one that we would write, but for comments and the like. A constraint
/// that others have added makes it another, as we would not check it.
pub(super) fn matches(schema: &str, layout: &ReplicaColumns, scales: &Scales) -> bool {
    let (schema, ours) =
        (serde_json::from_str::<Json>(schema).unwrap_or_default(), fields(layout, scales));
    let is_same = |(theirs, own): (&Json, &Json)| {
        ["name", "type", "nullable"].iter().all(|part| theirs[part] == own[part])
            && theirs["metadata"]["delta.invariants"].is_null()
    };
    let theirs = schema["fields"].as_array();
    theirs.is_some_and(|it| it.len() == ours.len() && it.iter().zip(&ours).all(is_same))
}

/// Delta ignores the case of every letter, and we only that of ASCII.
pub(super) fn check_names(Replica { name, layout, .. }: &Replica) -> Result<()> {
    let mut seen = HashSet::new();
    match layout.columns.iter().find(|slot| !seen.insert(slot.name.to_lowercase())) {
        None => Ok(()),
        Some(slot) => Err(unfit(
            name,
            &format!("{:?} differs from another column only in letter case", slot.name),
        )),
    }
}

/// The most digits that the decimals of some rows have, before and after the point.
pub(super) struct Digits {
    whole: Vec<u32>,
    places: Vec<u8>,
}

impl Digits {
    pub fn new(layout: &ReplicaColumns) -> Self {
        Self { whole: vec![0; layout.columns.len()], places: vec![0; layout.columns.len()] }
    }

    pub fn add(&mut self, values: &[Value<'_>]) {
        for ((value, whole), places) in values.iter().zip(&mut self.whole).zip(&mut self.places) {
            let Value::Decimal(number) = value else { continue };
            let digits = number.mantissa().unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
            *whole = digits.saturating_sub(number.scale().into()).max(*whole);
            *places = number.scale().max(*places);
        }
    }

    /// The least scales that have room for the places.
    pub fn scales(&self, layout: &ReplicaColumns) -> Scales {
        let columns = layout.columns.iter().zip(&self.places);
        let scaled =
            columns.filter(|(slot, places)| slot.form == StandIn::Sortable && **places > 0);
        scaled.map(|(slot, places)| (slot.name.clone(), *places)).collect()
    }

    /// A column whose values do not all fit these scales, if there is one.
    pub fn misfit<'a>(
        &self,
        layout: &'a ReplicaColumns,
        scales: &Scales,
    ) -> Option<&'a ReplicaColumn> {
        let fits = |index: usize, scale: u8| {
            self.places[index] <= scale && self.whole[index] + u32::from(scale) <= DECIMAL_DIGITS
        };
        let mut slots = layout.columns.iter().enumerate();
        let found = slots.find(|(index, slot)| {
            slot.form == StandIn::Sortable && !fits(*index, scale_of(slot, scales))
        });
        found.map(|(_, slot)| slot)
    }
}
