//! The library, through its public API.

mod durability;
mod model;
mod select;
mod semantics;
