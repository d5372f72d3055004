//! The engine benchmark.

fn main() {}
