//! Queries: conditions, the planner and rows.
//!
//! A select gives the rows that a scan of its view would give once filtered, in the same order,
//! whichever key is searched. The planner only has to find ranges that hold every match: each row
//! in them is still put to the whole condition.
//!
//! A [`Where`], built or parsed, is bound to a table's columns as a `Filter`. `bounds` turns that
//! into ranges of each key, `plan` picks a key, and `rows` reads it.

mod bounds;
mod condition;
mod filter;
mod modify;
mod operand;
mod parse;
mod pattern;
mod piece;
mod plan;
mod predicate;
mod query;
mod ranges;
mod rows;
mod sort;
mod spellings;
mod terms;
mod zone;

pub use condition::Where;
pub use operand::{Operand, byte_range, field};
pub use plan::Plan;
pub use query::Select;
pub use rows::Rows;
