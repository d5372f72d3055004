//! The library, through its public API.

mod damage;
mod durability;
mod model;
mod select;
mod semantics;
