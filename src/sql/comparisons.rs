//! Warnings for comparisons that look numeric and that SQLite makes as text.
//!
//! Beside a text column, a number becomes text, so `n > 9` misses `10`. Beside an expression, a text
//! parameter stays text, so `having sum(n) > ?` misses everything. Only the compiled program shows
//! which conversion a comparison makes.

use std::collections::{BTreeSet, HashMap};

use rusqlite::{Connection, Result};

use super::Query;
use crate::Decimal;

/// The bits of a comparison's `p5` that name the type that it converts to. Below text, it is none.
const AFFINITY_MASK: i64 = 0x47;
const TEXT_AFFINITY: i64 = 0x42;
const ARITHMETIC: [&str; 5] = ["Add", "Subtract", "Multiply", "Divide", "Remainder"];

const NUMBER_AS_TEXT: &str = "a number is compared with a text column as text, in which 9 comes \
    after 10; write cast(COLUMN as real) to compare numbers, or quote the value if it is text or a date";

/// One instruction of a compiled statement.
struct Step {
    opcode: String,
    p1: i64,
    p2: i64,
    p3: i64,
    p5: i64,
}

impl Step {
    /// The register in which it leaves a value that a comparison may read.
    fn result(&self) -> Option<i64> {
        match &*self.opcode {
            "Column" | "VColumn" | "Function" | "Concat" => Some(self.p3),
            "String8" | "Copy" | "SCopy" => Some(self.p2),
            opcode => ARITHMETIC.contains(&opcode).then_some(self.p3),
        }
    }
}

enum Constant {
    Number,
    /// Counted from 1.
    Parameter(i64),
}

pub(super) fn warnings(connection: &Connection, query: &Query) -> Vec<String> {
    // A query that is itself an EXPLAIN cannot be explained, and compares nothing.
    let program = program(connection, &query.text).unwrap_or_default();
    let constants = constants(&program);
    let mut warnings = BTreeSet::new();
    for step in &program {
        let is_ordering = match &*step.opcode {
            "Lt" | "Le" | "Gt" | "Ge" => true,
            "Eq" | "Ne" => false,
            _ => continue,
        };
        let affinity = step.p5 & AFFINITY_MASK;
        let operands = [step.p1, step.p3].into_iter().filter_map(|place| constants.get(&place));
        warnings.extend(operands.filter_map(|constant| match *constant {
            Constant::Number if is_ordering && affinity == TEXT_AFFINITY => {
                Some(NUMBER_AS_TEXT.into())
            }
            Constant::Parameter(number) if affinity < TEXT_AFFINITY => unconverted(query, number),
            _ => None,
        }));
    }
    warnings.into_iter().collect()
}

fn unconverted(query: &Query, number: i64) -> Option<String> {
    let text = query.parameters.get(usize::try_from(number - 1).ok()?)?.as_str()?;
    Decimal::parse(text).map(|_| {
        format!(
            "parameter {number} is the text '{text}', which no number equals or exceeds; beside an \
             expression, write ? + 0 for a number or cast(? as text) for text"
        )
    })
}

fn program(connection: &Connection, query: &str) -> Result<Vec<Step>> {
    let mut statement = connection.prepare(&format!("EXPLAIN {query}"))?;
    let steps = statement.raw_query().mapped(|row| {
        let (p1, p2, p3, p5) = (row.get("p1")?, row.get("p2")?, row.get("p3")?, row.get("p5")?);
        Ok(Step { opcode: row.get("opcode")?, p1, p2, p3, p5 })
    });
    steps.collect()
}

/// By register. The first step jumps to the steps that set them, which follow the body.
fn constants(program: &[Step]) -> HashMap<i64, Constant> {
    let start = program.first().map_or(0, |first| first.p2 as usize);
    let (body, setup) = program.split_at_checked(start).unwrap_or_default();
    let mut constants = HashMap::new();
    for step in setup {
        match &*step.opcode {
            "Variable" => constants.insert(step.p2, Constant::Parameter(step.p1)),
            "Integer" | "Int64" | "Real" => constants.insert(step.p2, Constant::Number),
            // Such as a date without its quotes.
            opcode if ARITHMETIC.contains(&opcode) => constants.insert(step.p3, Constant::Number),
            "Cast" => constants.remove(&step.p1),
            _ => step.result().and_then(|register| constants.remove(&register)),
        };
    }
    // The parts of a constant expression pass through registers that the body uses again.
    for register in body.iter().filter_map(Step::result) {
        constants.remove(&register);
    }
    constants
}
