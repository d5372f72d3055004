//! Synergy's change-tracking utility.

fn main() {}
