//! The reload benchmark.

fn main() {}
