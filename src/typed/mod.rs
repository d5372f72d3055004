//! Rust structs as column records.
