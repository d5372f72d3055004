//! The sync benchmark.

fn main() {}
